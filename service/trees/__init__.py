"""Whole trees: listing and deleting them, and reports on their documents and traffic."""
