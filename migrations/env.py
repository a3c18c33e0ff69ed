"""Run migrations on the connection that `topictree.service.store.upgrade` has opened and locked."""

from alembic import context

context.configure(**context.config.attributes, render_as_batch=True)
context.run_migrations()
