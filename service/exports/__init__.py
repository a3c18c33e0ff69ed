"""Trees as files."""
