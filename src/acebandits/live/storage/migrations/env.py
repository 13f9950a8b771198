"""Alembic runs this inside the transaction of `Database.migrate`, so a migration happens whole or not at all."""

from alembic import context

from acebandits.live.storage import schema

context.configure(
    connection=context.config.attributes["connection"], version_table=schema.version.name, transactional_ddl=True
)
context.run_migrations()
