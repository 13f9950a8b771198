"""The experiments of a database: adding, finding and deleting them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from acebandits.errors import ConflictError, NotFoundError, suggestion
from acebandits.live.storage.connection import Connection
from acebandits.live.storage.database import Database, Location
from acebandits.live.storage.erasing import note_remnants
from acebandits.live.storage.upgrade import upgrade

# A deleted experiment keeps an empty row. Or else SQLite would use its id again, which a process may still have open.
EXISTING = "acebandits_experiments WHERE state <> ''"
_ADD = "INSERT INTO acebandits_experiments (name, rules, state) VALUES (?, ?, ?)"
_EMPTY = "UPDATE acebandits_experiments SET name = ?, rules = '', state = '' WHERE id = ?"
_ROWS_AT_ONCE = 2000


@contextmanager
def opened(location: Location | Database, *, create: bool = False) -> Iterator[Database]:
    """The database, up to date. No new connection is kept afterwards, since a server may be about to fork."""
    if isinstance(location, Database):
        yield location
        return
    database = Database(location, create=create)
    try:
        upgrade(database, create=create)
        yield database
    finally:
        database.close()


def add(database: Database, name: str, rules: str, state: str) -> int:
    """Gives the new experiment's id."""
    with database.transaction(write=True) as connection:
        try:
            connection.execute(_ADD, name, rules, state)
        except database.engine.dialect.loaded_dbapi.IntegrityError:
            message = f"{database.label} already holds the experiment {name!r}; open it, or give another name."
            raise ConflictError(message) from None
        return find(database, connection, name)[0]


def find(database: Database, connection: Connection, name: str) -> tuple[int, str, str]:
    """An experiment's id, rules and state."""
    if not (rows := connection.execute("SELECT id, rules, state FROM acebandits_experiments WHERE name = ?", name)):
        others = [other for (other,) in connection.execute(f"SELECT name FROM {EXISTING}")]
        remedy = suggestion(name, others) if others else "create it first."
        raise NotFoundError(f"{database.label} has no experiment {name!r}; {remedy}")
    key, rules, state = rows[0]
    return key, rules, state


def delete(database: Database, name: str) -> None:
    """The experiment goes at once. Its rows go a few at a time, so that other experiments are not held up."""
    with database.transaction(write=True) as connection:
        key = find(database, connection, name)[0]
        connection.execute(_EMPTY, f"\t{key}", key)  # No real name holds a tab.
        connection.execute("DELETE FROM acebandits_evidence WHERE experiment = ?", key)
        deleted = connection.execute("SELECT id FROM acebandits_experiments WHERE state = ''")
    for (gone,) in deleted:  # Those of a call that was cut short, too.
        for table, column in (("acebandits_decisions", "number"), ("acebandits_receipts", "receipt")):
            while (held := _delete_some(database, table, column, gone)) is not None:
                time.sleep(held)


def _delete_some(database: Database, table: str, column: str, key: int) -> float | None:
    """For how long it held the database, or None if no row was left."""
    rows = f"FROM {table} WHERE experiment = ?"
    with database.transaction(write=False) as connection:
        if not (some := connection.execute(f"SELECT {column} {rows} ORDER BY 1 LIMIT {_ROWS_AT_ONCE}", key)):
            return None
    with database.transaction(write=True) as connection:
        start = time.monotonic()
        connection.execute(f"DELETE {rows} AND {column} <= ?", key, some[-1][0])
        if database.is_file:
            note_remnants(connection)
    return time.monotonic() - start
