"""Arithmetic on embeddings: products, nearest neighbours and k-means."""
