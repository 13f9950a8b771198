"""Tables of numbers that define a bandit: checking them, and saving them as JSON values."""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from acebandits.errors import InputError, LimitError, require
from acebandits.jit.arrays import Matrix
from acebandits.limits import MAX_REWARD, MAX_TABLE_ENTRIES

_MOST_LISTED = 10_000  # A larger table is saved as bytes, which take far less time and memory than JSON numbers.


def checked_table(given: ArrayLike, what: str, rows: str, columns: str, largest: float = MAX_REWARD) -> Matrix:
    """A copy that cannot be changed. `rows` and `columns` say what each one stands for."""
    wanted = f"give a table of numbers, with a row for each {rows} and a column for each {columns}."
    require_room(getattr(given, "size", 0), what)
    try:
        table = np.array(given, dtype=float, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"cannot read the {what}; {wanted}") from None
    require(table.ndim == 2 and table.size, f"the {what} have the shape {table.shape}; {wanted}")
    require_room(table.size, what)
    for row, column in np.argwhere(~(np.abs(table) <= largest))[:1]:
        raise InputError(
            f"the {what} have {table[row, column]:g} in row {row + 1:,}, column {column + 1:,}; "
            f"give finite numbers within ±{largest:g}."
        )
    table.flags.writeable = False
    return table


def require_room(entries: int, what: str) -> None:
    require(
        entries <= MAX_TABLE_ENTRIES,
        f"the {what} have {entries:,} entries, and the limit is {MAX_TABLE_ENTRIES:,}; use fewer rows.",
        LimitError,
    )


def encoded(table: Matrix) -> Any:
    """A table as a JSON value."""
    if table.size <= _MOST_LISTED:
        return table.tolist()
    data = zlib.compress(table.astype("<f8").tobytes(), 1)
    return {"columns": table.shape[1], "float64_zlib_base64": base64.b64encode(data).decode()}


def decoded(saved: Any) -> Matrix:
    if not isinstance(saved, Mapping):
        return np.array(saved, dtype=float)
    data = zlib.decompressobj().decompress(base64.b64decode(saved["float64_zlib_base64"]), 8 * MAX_TABLE_ENTRIES)
    return np.frombuffer(data, "<f8").reshape(-1, saved["columns"])
