"""From documents to the corpus that a tree is built from."""
