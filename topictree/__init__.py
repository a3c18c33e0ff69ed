"""Topic trees."""
