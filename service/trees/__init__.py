"""Whole trees: listing and deleting them, their settings, and drift in their traffic."""
