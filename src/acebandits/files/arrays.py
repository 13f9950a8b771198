"""Arrow arrays to and from Python and NumPy.

Arrow's own conversions import pandas, which takes three times as long as reading a small file. These do not.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from acebandits.files.cells import as_cell, as_text
from acebandits.jit.arrays import Floats

# A `pyarrow.Array`, for which there are no type stubs.
Values = Any


def from_cells(cells: Iterable[Any]) -> Values:
    """Python values of any kinds, as text that `as_cell` turns back into them."""
    encoded = [as_text(as_cell(cell)).encode(errors="replace") for cell in cells]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded)))


def from_numpy(numbers: np.ndarray) -> Values:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def made(values: str | Floats, start: int, size: int) -> Values:
    """Some rows of a column that is not in the file: a constant text, or numbers."""
    if isinstance(values, str):
        return from_cells([values]).take(from_numpy(np.zeros(size, dtype=np.int8)))
    return from_numpy(values[start : start + size])


def to_numpy(values: Values) -> np.ndarray:
    """Numbers or truth values, none of them null."""
    if pa.types.is_boolean(values.type):
        return np.from_dlpack(values.cast(pa.uint8())).view(bool)
    return np.from_dlpack(values)


def simplified(values: Values) -> Values:
    """Text, numbers and times as they are. Anything else, such as UUIDs or lists, as text."""
    kinds = (pa.types.is_string, pa.types.is_primitive, pa.types.is_decimal)
    return values if any(is_kind(values.type) for is_kind in kinds) else from_cells(values.to_pylist())


def as_texts(values: Values) -> list[str]:
    """In a form that is good only for telling which cells are the same."""
    is_exact = pa.types.is_string(values.type) or pa.types.is_integer(values.type) or pa.types.is_null(values.type)
    return list(_trimmed(values.cast(pa.string()) if is_exact else from_cells(values.to_pylist())).to_pylist())


def rows_equal(columns: Sequence[Values], cells: Sequence[str]) -> np.ndarray:
    """For each row, whether it holds just these cells. A null or NaN is empty text."""
    same = np.ones(len(columns[0]), dtype=bool)
    for values, cell in zip(columns, cells, strict=True):
        if pa.types.is_string(values.type):
            same &= to_numpy(pc.equal(_trimmed(values), from_cells([cell])[0]))
        else:
            same &= to_numpy(values.is_null(nan_is_null=True)) & (cell == "")
        if not same.any():
            break
    return same


def search(values: Values, pattern: re.Pattern[str]) -> list[tuple[int, str]]:
    """The position and text of each cell that matches a regular expression, in any case."""
    if not pa.types.is_string(values.type):
        return []
    # Most arrays have no match, and one search of all their bytes takes a tenth of the time of one for each cell.
    data = values.buffers()[2] or pa.py_buffer(b"")
    joined = pa.StringArray.from_buffers(1, pa.py_buffer(np.array([0, data.size], dtype=np.int32)), data)
    if not pc.match_substring_regex(joined, pattern.pattern, ignore_case=True)[0].as_py():
        return []
    texts = _trimmed(values)
    places = pc.indices_nonzero(pc.match_substring_regex(texts, f"^({pattern.pattern})$", ignore_case=True))
    return list(zip(places.to_pylist(), texts.take(places).to_pylist(), strict=True))


def bare_numbers(values: Values, mark: str | None) -> Floats | None:
    """The values if all are numbers with no sign of currency or thousands, or empty (NaN). Otherwise None.

    `mark` is the decimal mark; where it is unknown, only whole numbers pass.
    """
    if pa.types.is_string(values.type) and mark != ".":
        if pc.any(pc.match_substring(values, ".")).as_py():
            return None
        values = pc.replace_substring(values, ",", ".") if mark == "," else values
    with suppress(pa.ArrowException):
        return _floats(values)
    with suppress(pa.ArrowException):  # spaces around a number, or in place of one
        return _floats(pc.replace_substring_regex(_trimmed(values), "^$", "nan", max_replacements=1))
    return None


def seconds(values: Values) -> Floats | None:
    """Times in ISO 8601, or numbers as they are. An empty cell is NaN. None if there is anything else."""
    if not pa.types.is_temporal(values.type) and (numbers := bare_numbers(values, ".")) is not None:
        return numbers
    for zone in (None, "UTC"):
        with suppress(pa.ArrowException):
            return _floats(values.cast(pa.timestamp("ns", zone)).cast(pa.int64()).cast(pa.float64(), safe=False)) / 1e9
    return None


def _trimmed(texts: Values) -> Values:
    return pc.utf8_trim_whitespace(texts.fill_null(from_cells([""])[0]) if texts.null_count else texts)


def _floats(values: Values) -> Floats:
    floats = values.cast(pa.float64())
    return to_numpy(floats.fill_null(from_numpy(np.array([np.nan]))[0]) if floats.null_count else floats)
