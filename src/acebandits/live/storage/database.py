"""Durable transactions on SQLite and PostgreSQL, and what to say when they fail."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from acebandits.errors import InputError, import_extra, require
from acebandits.live.storage import schema

Location = str | os.PathLike[str]

PATIENCE = 60  # Seconds to wait for another writer.
_MIGRATION_LOCK = int.from_bytes(b"acebandt")
_REMEDIES = {
    ("SQLITE_FULL", "53100"): "Nothing was changed; free some disk space and try again.",
    ("SQLITE_IOERR",): "The disk may be full or failing; the experiment is whole, so see to it and try again.",
    ("SQLITE_BUSY", "55P03"): "Another process holds it, and nothing was changed; try again.",
    ("SQLITE_NOTADB",): "Give the file that `live create` made.",
    ("SQLITE_CORRUPT",): "Restore it from a backup.",
    ("SQLITE_READONLY", "SQLITE_CANTOPEN"): "Make the file and its folder writable.",
}
_LOST = "The connection was lost. The call took effect in full or not at all; try again."


class StorageError(OSError):
    """The database could not do what was asked. The experiment is whole, and the call may be tried again."""


class Database:
    """`label` names it without any password."""

    def __init__(self, location: Location, *, create: bool) -> None:
        url = _url(os.fspath(location))
        self.is_file = url.get_backend_name() == "sqlite"
        if self.is_file:
            self.label, self.engine = repr(url.database), _sqlite(url.database or "", create)
        else:
            self.label, self.engine = f"the database {url.database or ''!r}", _postgresql(url)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                if self.is_file:  # A reader that later turns writer would fail at once, and not wait.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        except sa.exc.DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None) or ""
            other = _LOST if error.connection_invalidated else "Check the database, and try again."
            remedy = next((text for codes, text in _REMEDIES.items() if code.startswith(codes)), other)
            cause = str(error.orig).partition("\n")[0].rstrip(".")
            raise StorageError(f"cannot use {self.label}: {cause}. {remedy}") from error

    @contextmanager
    def closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.engine.dispose()
            raise

    def revision(self) -> str | None:
        with self.transaction(write=False) as connection:
            if not sa.inspect(connection).has_table(schema.version.name):
                return None
            return connection.scalar(sa.select(schema.version))

    def migrate(self) -> None:
        """Make the tables, or bring them up to date."""
        if (revision := self.revision()) == schema.REVISION:
            return
        from alembic import command, config, script

        settings = config.Config()
        folder = Path(__file__).with_name("migrations")
        settings.set_main_option("script_location", str(folder).replace("%", "%%"))
        known = {step.revision for step in script.ScriptDirectory.from_config(settings).walk_revisions()}
        require(revision in {None, *known}, f"{self.label} was written by a later release; upgrade acebandits.")
        with self.transaction(write=True) as connection:
            if not self.is_file:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")


def _url(location: str) -> sa.URL:
    if "://" not in location:
        return sa.URL.create("sqlite", database=location)
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):  # Their messages may hold the password.
        raise InputError("cannot read that URL; write postgresql://USER:PASSWORD@HOST/DATABASE.") from None
    kind = url.get_backend_name()
    require(
        kind in ("sqlite", "postgresql", "postgres"),
        f"{kind} is not supported; give a file's path or a postgresql:// URL.",
    )
    return url if kind == "sqlite" else url.set(drivername="postgresql+psycopg")


def _sqlite(name: str, create: bool) -> sa.Engine:
    require(name not in ("", ":memory:"), "an experiment needs a file; name one, or use an Agent.")
    path = Path(name).expanduser().resolve()
    require(path.parent.is_dir(), f"there is no folder {str(path.parent)!r}; make it first.")
    require(create or path.exists(), f"there is no file {name!r}; check its name, or create the experiment.")
    require(path.is_file() or not path.exists(), f"{name!r} is not a regular file; name one such as shop.db.")

    def connect() -> sqlite3.Connection:
        uri = f"{path.as_uri()}?mode={'rwc' if create else 'rw'}"
        connection = sqlite3.connect(uri, timeout=PATIENCE, isolation_level=None, check_same_thread=False, uri=True)
        # Every commit waits for the disk itself; on macOS only `fullfsync` does.
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        if create:  # The file remembers this.
            connection.execute("PRAGMA journal_mode = WAL")
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool, hide_parameters=True)


def _postgresql(url: sa.URL) -> sa.Engine:
    # Without these, a server or a client that vanishes is waited for, with the experiment locked, for hours.
    limits = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": f"{PATIENCE}000"}
    import_extra("psycopg", "postgresql")
    engine = sa.create_engine(
        url.set(query=limits | dict(url.query)),
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: Any) -> None:
        connection.execute(
            f"SET lock_timeout = '{PATIENCE}s'; SET idle_in_transaction_session_timeout = '{PATIENCE}s'; "
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.commit()

    return engine
