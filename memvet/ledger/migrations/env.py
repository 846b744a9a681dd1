"""Alembic runs this file for each upgrade."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
