"""Making the tables, and bringing them up to date."""

from pathlib import Path

import sqlalchemy as sa

from acebandits.errors import NotFoundError, UnsupportedError, require
from acebandits.live.storage.database import Database

REVISION = "2"  # The last migration. Knowing it saves importing Alembic to open a database that is up to date.
_TABLES = {f"acebandits_{name}" for name in ("version", "experiments", "evidence", "decisions", "receipts", "remnants")}
_MIGRATION_LOCK = int.from_bytes(b"acebandt")


def upgrade(database: Database, *, create: bool) -> None:
    """Apply the migrations that are due, all or none. Tables that a failed `create` left out are made too."""
    with database.transaction(write=False) as connection:
        tables = _TABLES.intersection(sa.inspect(sa.Connection(database.engine, connection.pooled)).get_table_names())
        stamps = connection.execute("SELECT * FROM acebandits_version") if "acebandits_version" in tables else []
    revision = stamps[0][0] if stamps else None
    require(tables or create, f"{database.label} holds no experiment; create one first.", NotFoundError)
    if revision == REVISION and tables == _TABLES:
        return
    from alembic import migration, operations, script

    steps = list(script.ScriptDirectory(str(Path(__file__).with_name("migrations"))).walk_revisions())[::-1]
    known = [step.revision for step in steps]
    require(
        revision in (None, *known),
        f"{database.label} was written by a later release; upgrade acebandits.",
        UnsupportedError,
    )
    with database.transaction(write=True) as connection:
        if not database.is_file:
            connection.execute("SELECT pg_advisory_xact_lock(?)", _MIGRATION_LOCK)
        # Alembic's commands keep their connection in a global, which threads would share. This context is our own.
        context = migration.MigrationContext.configure(sa.Connection(database.engine, connection.pooled))
        for step in steps:  # Each does only what is not done yet.
            step.module.upgrade(operations.Operations(context))
        connection.execute("DELETE FROM acebandits_version")
        connection.execute("INSERT INTO acebandits_version VALUES (?)", REVISION)
