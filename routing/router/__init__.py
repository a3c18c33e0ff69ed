"""From a document to its path in a tree."""
