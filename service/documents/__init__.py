"""A tree's documents: adding, reading, embedding and erasing them."""
