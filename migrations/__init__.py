"""Alembic revisions, installed as `topictree.migrations`."""
