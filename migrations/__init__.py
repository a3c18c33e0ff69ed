"""Alembic revisions, installed as `service.migrations`."""
