"""Opening a file as a table."""

import math
import os
from collections.abc import Callable
from pathlib import Path

from acebandits.errors import FileError, LimitError, NotFoundError, require
from acebandits.files.cells import MARKS
from acebandits.files.names import choices, usual_type
from acebandits.files.notation import Notation
from acebandits.files.table import InputTable
from acebandits.limits import MAX_FILE_BYTES, MAX_WORKBOOK_BYTES

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(path: str | os.PathLike[str], *, sheet: str | None = None, decimal: str | None = None) -> InputTable:
    """Open a CSV, TSV, xlsx, JSON Lines or Parquet file, without its title, blank rows and totals.

    `sheet` picks a sheet of a workbook. `decimal` is "." or ",", for a file whose numbers do not show which.
    """
    sheets = read_sheets(path, sheet, decimal)
    require(len(sheets) == 1, f"{Path(path).name} has several sheets; give {choices('sheet', sheets)}.", FileError)
    return next(iter(sheets.values()))


def read_sheets(
    path: str | os.PathLike[str],
    sheet: str | None,
    decimal: str | None,
    kept_as: Callable[[str], type | None] = usual_type,
) -> dict[str, InputTable]:
    """The tables in a file. `kept_as` says whether the first pass keeps a column, as float or str, to save time."""
    # Arrow takes a tenth of a second to import, and most commands read no file.
    from acebandits.files import delimited, formats

    require(decimal in (None, *MARKS), f"the decimal mark is {decimal!r}; give '.' or ','.")
    file = _checked(path)
    suffix = file.suffix.lower()
    require(sheet is None or suffix in _WORKBOOKS, f"{file.name} has no sheets; leave out `sheet=`.")
    if suffix in _WORKBOOKS:
        sources = formats.open_sheets(file, sheet)
    elif suffix in (".parquet", ".pq"):
        sources = {"": formats.open_parquet(file)}
    elif suffix in (".jsonl", ".ndjson", ".json"):
        sources = {"": formats.open_json_lines(file)}
    else:
        sources = {"": delimited.open_delimited(file)}
    tables = {}
    for name, source in sources.items():
        title = f"{file.name} ({name})" if len(sources) > 1 else file.name
        tables[name] = InputTable.of(title, source, Notation.of(source, decimal), list(map(kept_as, source.header)))
    return tables


def _checked(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    require(file.exists(), f"there is no file {str(path)!r}; check its name and folder.", NotFoundError)
    require(file.is_file(), f"{str(path)!r} is not a regular file; give a CSV, xlsx or Parquet file.", FileError)
    size, limit = file.stat().st_size, MAX_WORKBOOK_BYTES if file.suffix.lower() in _WORKBOOKS else MAX_FILE_BYTES
    require(
        size <= limit,
        f"{file.name} is {math.ceil(size / 1e6):,} MB and the limit is {limit / 1e6:,.0f} MB; "
        "keep only the rows and columns that you need.",
        LimitError,
    )
    return file
