"""From text to vectors: cleaning and encoders."""
