"""From cleaned text to vectors: finding, exporting and running a model."""
