"""The builder and the router."""
