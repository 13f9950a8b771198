"""Erasing visitors' ids from the tables, and from an SQLite file without holding up its writers.

SQLite's `secure_delete` overwrites what is deleted. But about one id in a thousand also has a stale copy, in the
unused part of a page that it once was on. So we look for such copies, and rewrite as little as will remove them.
"""

import re
import sqlite3
import struct
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from acebandits.live.storage.database import PATIENCE, Database, StorageError
from acebandits.live.storage.waiting import execute_when_free

_NAMED = "acebandits_decisions WHERE unit IS NOT NULL AND"
# The migration notes that 0.2.0 wrote the file. It may have had no `secure_delete`, and left copies anywhere.
_OLD_FILE = "FROM acebandits_receipts WHERE experiment = 0"
_HEADER_BYTES = {2: 12, 10: 8}  # By a page's first byte: the inner and leaf pages of the decisions and their index.
_NEIGHBOURS = 1000  # On each side of an id in the index. They fill several pages.
_MOST_REWRITES = 200
_TEXT = re.compile(rb"[^\0-\x1f]+")  # An id has no control characters, and SQLite puts one before it.


def erase(database: Database, units: list[str], experiment: int | None = None) -> int:
    """Take these units' ids off their decisions, in one experiment or in all, and say how many decisions that was."""
    # The + 0 makes SQLite use the index of units.
    within, key = ("", ()) if experiment is None else ("experiment + 0 = ? AND", (experiment,))
    where, units = f"WHERE {within} unit IS NOT NULL AND unit", list(set(units))
    with database.transaction(write=True) as connection:
        count = len(connection.execute_for_keys(f"SELECT 1 FROM acebandits_decisions {where}", units, *key))
        connection.execute_for_keys(f"UPDATE acebandits_decisions SET unit = NULL {where}", units, *key)
        is_old = bool(connection.execute(f"SELECT 1 {_OLD_FILE}"))
    if database.is_file:  # Even if no row named them: a call may have been cut short, or an experiment deleted.
        if is_old or not _remove_stale_copies(database, units):
            _vacuum(database)
        _empty_log(database)
    return count


def _remove_stale_copies(database: Database, units: list[str]) -> bool:
    """Whether none is left."""
    stale = _stale_texts(database, units)
    if len(stale) > _MOST_REWRITES:
        return False
    for text in stale:
        _rewrite_neighbours(database, text)
    return not (stale and _stale_texts(database, units))


def _stale_texts(database: Database, units: list[str]) -> list[str]:
    """The texts in unused parts of pages that hold any of these ids. Each starts with an id, perhaps a longer one."""
    texts = {text.decode(errors="replace") for text in set(_TEXT.findall(_unused_bytes(database)))}
    everything = "\0".join(texts)
    found = [unit for unit in units if unit in everything]
    return [text for text in texts if any(unit in text for unit in found)]


def _unused_bytes(database: Database) -> bytes:
    """It reads a backup, since opening and closing the file itself would drop SQLite's locks on it."""
    parts = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "copy.db")
        with database.transaction(write=False) as connection, closing(sqlite3.connect(path)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            connection.driver.backup(copy)
            [(page_bytes,)] = connection.execute("PRAGMA page_size")
        with path.open("rb") as file:
            for page in iter(partial(file.read, page_bytes), b""):
                kind, _, cells, first_cell = struct.unpack_from(">BHHH", page)
                if kind in _HEADER_BYTES:  # After the header come two bytes for each cell, and then the unused part.
                    parts.append(page[_HEADER_BYTES[kind] + 2 * cells : first_cell].strip(b"\0"))
    return b"\0".join(parts)


def _rewrite_neighbours(database: Database, unit: str) -> None:
    """Deleting a stretch of the index frees its pages, and `secure_delete` then wipes them whole."""
    with database.transaction(write=True) as connection:
        start = time.monotonic()
        before = connection.execute(f"SELECT unit FROM {_NAMED} unit < ? ORDER BY 1 DESC LIMIT ?", unit, _NEIGHBOURS)
        query = f"SELECT unit, experiment, number FROM {_NAMED} unit >= ? ORDER BY 1, 2 LIMIT ?"
        rows = connection.execute(query, before[-1][0] if before else "", 2 * _NEIGHBOURS)
        update = "UPDATE acebandits_decisions SET unit = ? WHERE experiment = ? AND number = ?"
        connection.execute_many(update, [(None, experiment, number) for _, experiment, number in rows])
        connection.execute_many(update, rows)
    time.sleep(time.monotonic() - start)  # Other writers get as long a turn.


def _vacuum(database: Database) -> None:
    """The last resort, as writers must wait while the whole file is written anew."""
    with database.connected() as connection:
        execute_when_free(connection.driver, "VACUUM", PATIENCE, database.claim)
    with database.transaction(write=True) as connection:
        connection.execute(f"DELETE {_OLD_FILE}")


def _empty_log(database: Database) -> None:
    deadline = time.monotonic() + PATIENCE
    with database.connected() as connection:
        while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise StorageError(f"cannot empty the log of {database.label}, which is being read; try again.")
            time.sleep(0.002)
