"""Shaping a tree by the labels of the user. `guide.py` calls the rest."""
