"""The Python library's own classes."""
