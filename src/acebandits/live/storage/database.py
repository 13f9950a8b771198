"""Durable transactions on SQLite and PostgreSQL, and what to say when they fail."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from acebandits.errors import InputError, NotFoundError, require
from acebandits.live.storage import forks
from acebandits.live.storage.connection import Connection
from acebandits.live.storage.location import read_location
from acebandits.live.storage.waiting import execute_when_free

Location = str | os.PathLike[str]

PATIENCE = 60  # Seconds to wait for another writer.
_REMEDIES = {
    ("SQLITE_FULL", "53100"): "Nothing was changed; free some disk space and try again.",
    ("SQLITE_IOERR",): "The disk may be full or failing; the experiment is whole, so see to it and try again.",
    ("SQLITE_BUSY", "55P03"): "Another process holds it, and nothing was changed; try again.",
    ("SQLITE_NOTADB",): "Give the file in which the experiment was created.",
    ("SQLITE_CORRUPT",): "Restore it from a backup.",
    ("SQLITE_READONLY", "SQLITE_CANTOPEN"): "Make the file and its folder writable.",
    ("22P05",): "Its encoding cannot hold that text, and nothing was changed; use a UTF8 database.",
}
_LOST = "The connection was lost. The call took effect in full or not at all; try again."
# All are local to the transaction, since a pooler such as PgBouncer lends the session to others afterwards.
_BEGIN = (
    "BEGIN ISOLATION LEVEL {}; SET LOCAL lock_timeout = {}; SET LOCAL idle_in_transaction_session_timeout = {}; "
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
)


class StorageError(OSError):
    """The database could not do what was asked. The experiment is whole, and the call may be tried again."""


class LostConnectionError(StorageError):
    """A commit may have been made, though its reply never came."""


class Database:
    """`label` names it without any password."""

    def __init__(self, location: Location, *, create: bool) -> None:
        place = read_location(os.fspath(location))
        self.is_file = isinstance(place, str)
        if isinstance(place, str):
            path = _checked_path(place, create)
            self.label, self.engine, self.claim = repr(place), _sqlite(path, create), Path(f"{path}-waiting")
        else:
            self.label, self.engine = f"the database {place.get('dbname', '')!r}", _postgresql(place)
        forks.guard(self)

    @contextmanager
    def transaction(self, *, write: bool, patience: float = PATIENCE, on: Sequence[int] = ()) -> Iterator[Connection]:
        """A reader sees one snapshot, and neither waits for a writer nor delays one.

        It begins by reading the states of the experiments that it is `on`. A writer locks them, always in one order.
        """
        for may_retry in (True, False):
            try:
                with self.connected() as connection:
                    self._begin(connection, write, patience, on)
                    may_retry = False
                    yield connection
                    if self.is_file:  # It waits for readers only in a copy that is not in WAL mode.
                        execute_when_free(connection.driver, "COMMIT", patience)
                    else:
                        connection.driver.commit()
                    return
            except LostConnectionError:
                self.close()  # The idle connections are probably lost too, as after a restart of the server.
                if not may_retry:
                    raise

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        """What is left uncommitted is rolled back, and any error of the database becomes a `StorageError`."""
        forks.notice()
        try:
            with closing(self.engine.raw_connection()) as pooled:
                connection = Connection(pooled)
                try:
                    yield connection
                except BaseException as error:
                    if self.is_file or isinstance(error, InputError):
                        raise
                    is_lost = connection.driver.closed
                    pooled.invalidate()  # It may be in the middle of a statement.
                    if is_lost and isinstance(error, Exception):
                        raise LostConnectionError(self._explained(error, _LOST)) from error
                    raise
        except (sa.exc.DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            raise StorageError(self._explained(error, "Check the database, and try again.")) from error

    def check(self) -> None:
        with self.transaction(write=False, patience=1) as connection:
            connection.execute("SELECT 1 FROM acebandits_version")

    def close(self) -> None:
        """A later transaction connects again."""
        forks.notice()
        self.engine.pool.dispose()  # The pool stays, so that the next call closes a connection that is now in use.

    def before_fork(self, until_after: ExitStack) -> None:
        self.close()

    def in_child(self) -> None:
        # Closing a socket would end the parent's session. But until a file is closed, SQLite believes that this
        # process holds the parent's locks on it.
        self.engine.dispose(close=self.is_file)

    def _begin(self, connection: Connection, write: bool, patience: float, on: Sequence[int]) -> None:
        query = f"SELECT id, state FROM acebandits_experiments WHERE id IN ({','.join(map(str, on))})" if on else ""
        if not self.is_file:
            isolation = "READ COMMITTED" if write else "REPEATABLE READ"
            begin = _BEGIN.format(isolation, max(round(1000 * patience), 1), 1000 * PATIENCE)
            query = f"{begin}; {query} ORDER BY id FOR UPDATE" if on and write else f"{begin}; {query}"
        elif write:  # A reader that later turns writer would fail at once, and not wait.
            execute_when_free(connection.driver, "BEGIN IMMEDIATE", patience, self.claim)
        else:
            connection.execute("BEGIN")
            execute_when_free(connection.driver, "PRAGMA schema_version", patience)  # This takes the snapshot.
        rows = connection.execute(query)
        connection.states = dict(rows) if on else {}

    def _explained(self, error: Exception, usual_remedy: str) -> str:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
        remedy = next((text for codes, text in _REMEDIES.items() if code.startswith(codes)), usual_remedy)
        first_line = str(cause).partition("\n")[0].rstrip(".")
        return f"cannot use {self.label}: {first_line}. {remedy}"


def _checked_path(name: str, create: bool) -> Path:
    require(name not in ("", ":memory:"), "an experiment needs a file; name one, or use an Agent.")
    require(sqlite3.sqlite_version_info >= (3, 9), f"SQLite {sqlite3.sqlite_version} is too old; use 3.9 or later.")
    path = Path(name).expanduser().resolve()
    require(path.parent.is_dir(), f"there is no folder {str(path.parent)!r}; make it first.")
    require(
        create or path.exists(), f"there is no file {name!r}; check its name, or create the experiment.", NotFoundError
    )
    # In this order, as another caller may create the file between the two looks.
    require(not path.exists() or path.is_file(), f"{name!r} is not a regular file; name one such as shop.db.")
    return path


def _sqlite(path: Path, create: bool) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        uri = f"{path.as_uri()}?mode={'rwc' if create else 'rw'}"
        connection = sqlite3.connect(
            uri, timeout=0, isolation_level=None, check_same_thread=False, cached_statements=512, uri=True
        )
        # Every commit waits for the disk itself; on macOS only `fullfsync` does.
        for setting in ("synchronous = FULL", "fullfsync = ON"):
            execute_when_free(connection, f"PRAGMA {setting}", PATIENCE)
        if create:  # The file remembers this.
            execute_when_free(connection, "PRAGMA journal_mode = WAL", PATIENCE)
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool)


def _postgresql(parameters: dict[str, Any]) -> sa.Engine:
    # Without these, a server or a client that vanishes is waited for, with the experiment locked, for hours.
    limits = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 1000 * PATIENCE}
    # A prepared statement belongs to one session, and a pooler may give each transaction another.
    fixed = {"prepare_threshold": None, "client_encoding": "UTF8"}
    return sa.create_engine(
        "postgresql+psycopg://",
        connect_args=limits | parameters | fixed,
        isolation_level="AUTOCOMMIT",  # We send BEGIN with the settings, which saves a round trip.
    )
