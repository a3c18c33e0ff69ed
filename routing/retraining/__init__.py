"""Changing a tree while its topic ids hold."""
