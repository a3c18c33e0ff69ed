"""Building a stored tree."""
