"""From a document as it came to the text that is read."""
