"""Workbooks, JSON Lines and Parquet: the formats that store a number as a number."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from acebandits.errors import FileError, NotFoundError, require, suggestion
from acebandits.files import arrays
from acebandits.files.cells import SAMPLE_ROWS, Row, as_cell, as_text
from acebandits.files.delimited import blocks
from acebandits.files.headers import column_names, extent, header_position, is_wordy
from acebandits.files.source import Batch, Source

_PARQUET_ROWS_AT_ONCE = 20_000


def open_sheets(path: Path, sheet: str | None) -> dict[str, Source]:
    """The named sheet, or else the visible ones that hold numbers."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    def read(name: str) -> list[Row]:
        cells = book.get_sheet_by_name(name, load_merged_cells=False)
        rows: list[Any] = cells.to_python(skip_empty_area=False, preserve_errors=True)
        for row in rows:  # In place, or the sheet would be in memory twice.
            row[:] = [value.value if isinstance(value, CellError) else as_cell(value) for value in row]
        return rows

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise NotFoundError(f"{path.name} has no sheet {sheet!r}; {suggestion(sheet, names)}")
            shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            sheets = {name: read(name) for name in ([sheet] if sheet else shown or names)}
    except CalamineError as error:
        raise FileError(f"{path.name} is not a readable workbook ({error}); save it again.") from None
    filled = {name: rows for name, rows in sheets.items() if any(map(extent, rows))}
    require(filled, f"{path.name} is empty; give it a header row and rows of data.", FileError)
    numeric = {name: rows for name, rows in filled.items() if not all(map(is_wordy, rows[:SAMPLE_ROWS]))}
    return {name: _under_header(rows) for name, rows in (numeric or filled).items()}


def _under_header(rows: list[Row]) -> Source:
    at = header_position(rows)
    return Source.of_rows(column_names(rows, at), rows[at + 1 :], first_row=at + 2)


def open_json_lines(path: Path) -> Source:
    """Held in memory, since any line may bring a new column."""
    tables, dates = list[pa.Table](), set[str]()
    for text in blocks(path, newline=None):
        table = _parse_json(text, dates)
        if table is None:
            table = _parse_json(_quoted(text, path, sum(map(len, tables)) + 1), dates)
        require(table is not None, f"{path.name} is not JSON Lines; give one object a line.", FileError)
        tables.append(table)
    header = list(dict.fromkeys(name for table in tables for name in table.column_names))
    require(header, f"{path.name} is empty; give it one JSON object a line.", FileError)

    def scan(indices: Sequence[int]) -> Iterator[Batch]:
        for table in tables:
            columns = {name: table[name].chunk(0) for name in table.column_names}
            yield [columns.get(header[index], pa.nulls(len(table))) for index in indices]

    return Source(header, scan, has_point=True)


def _parse_json(text: str, dates: set[str]) -> pa.Table | None:
    """A row for each line, or None if Arrow's one type for each field cannot hold its values exactly.

    `dates` gathers the fields of text that Arrow would turn into times.
    """
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    data, as_strings = text.encode(), pa.schema([(name, pa.string()) for name in sorted(dates)])
    with suppress(pa.ArrowException):
        table = read_json(
            pa.py_buffer(data), ReadOptions(use_threads=False, block_size=len(data) + 1), ParseOptions(as_strings)
        )
        if found := {field.name for field in table.schema if pa.types.is_timestamp(field.type)}:
            if (as_written := _parse_json(text, dates | found)) is None:
                return None
            dates |= found
            return as_written.select(table.column_names)  # in the order of the file
        floats = (arrays.bare_numbers(column.chunk(0), ".") for column in table.columns if column.type == pa.float64())
        is_rounded = any(numbers is None or np.any(np.abs(numbers) >= 2**53) for numbers in floats)
        return None if is_rounded or len(table) != text.count("\n") else table
    return None


def _quoted(text: str, path: Path, first_row: int) -> str:
    """The same lines with every value as a string."""
    lines = []
    for number, line in enumerate(text.split("\n")[:-1], first_row):
        try:
            fields = json.loads(line.strip() or "{}").items()
        except (ValueError, AttributeError, RecursionError):
            raise FileError(f"{path.name}, row {number}: not a JSON object; give one object a line.") from None
        lines.append(json.dumps({key: as_text(as_cell(value)) for key, value in fields}) + "\n")
    return "".join(lines)


def open_parquet(path: Path) -> Source:
    from pyarrow.parquet import ParquetFile

    with _explained(path), ParquetFile(path) as file:
        header = file.schema_arrow.names

    def scan(indices: Sequence[int]) -> Iterator[Batch]:
        names = [header[index] for index in indices]
        with _explained(path), ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(_PARQUET_ROWS_AT_ONCE, columns=names):
                yield [_unpacked(batch.column(name)) for name in names]

    require(len(set(header)) == len(header) > 0, f"{path.name} needs columns, each with its own name.", FileError)
    return Source(header, scan, has_point=True)


def _unpacked(values: arrays.Values) -> arrays.Values:
    """Parquet's ways of storing text, as the one way."""
    values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    return values.cast(pa.string()) if values.type in (pa.large_string(), pa.string_view()) else values


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = " ".join(str(error).split())[:200]
        raise FileError(f"{path.name} cannot be read ({cause}); mend it or export it again.") from None
