"""Names and keywords for topics."""
