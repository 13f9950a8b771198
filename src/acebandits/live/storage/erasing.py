"""Erasing visitors' ids from the tables, and from an SQLite file."""

import time
from uuid import uuid4

from acebandits.live.storage.connection import Connection
from acebandits.live.storage.database import PATIENCE, Database, StorageError
from acebandits.live.storage.waiting import execute_when_free


def erase(database: Database, units: list[str], experiment: int | None = None) -> int:
    """Take these units' ids off their decisions, in one experiment or in all, and say how many decisions that was."""
    # The + 0 makes SQLite use the index of units.
    within, key = ("", ()) if experiment is None else ("experiment + 0 = ? AND", (experiment,))
    where, units = f"WHERE {within} unit IS NOT NULL AND unit", list(set(units))
    with database.transaction(write=True) as connection:
        count = len(connection.execute_for_keys(f"SELECT 1 FROM acebandits_decisions {where}", units, *key))
        connection.execute_for_keys(f"UPDATE acebandits_decisions SET unit = NULL {where}", units, *key)
        if count and database.is_file:
            note_remnants(connection)
        notes = [note for (note,) in connection.execute("SELECT note FROM acebandits_remnants")]
    if notes:  # Those of a call that was cut short, or of a deleted experiment, too.
        _rewrite(database)
        with database.transaction(write=True) as connection:
            connection.execute_for_keys("DELETE FROM acebandits_remnants WHERE note", notes)
    return count


def note_remnants(connection: Connection) -> None:
    """Have the next erasure rewrite the SQLite file."""
    connection.execute("INSERT INTO acebandits_remnants VALUES (?)", uuid4().hex)


def _rewrite(database: Database) -> None:
    """`secure_delete` is not enough: a page that was rearranged keeps stale copies in its unused part."""
    with database.connected() as connection:
        execute_when_free(connection.driver, "VACUUM", PATIENCE, database.claim)
        deadline = time.monotonic() + PATIENCE
        while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise StorageError(f"cannot empty the log of {database.label}, which is being read; try again.")
            time.sleep(0.002)
