"""CSV and TSV text, which Arrow splits a block at a time. Every cell stays text: no type is guessed."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from acebandits.errors import FileError, LimitError, require
from acebandits.files import arrays
from acebandits.files.cells import SAMPLE_ROWS, Row, as_cell
from acebandits.files.headers import column_names, extent, header_position, is_wordy
from acebandits.files.source import Batch, Scan, Source
from acebandits.limits import MAX_ROW_CHARACTERS

# This bounds the memory in use. It changes nothing in how a file is understood.
BLOCK_CHARACTERS = 2**21
_LINE = re.compile(r"[^\r\n]*(\r\n?|\n)")
_SEPARATORS = "\t;,|"
_VOWPAL_WABBIT = re.compile(r"\d+:-?[\d.e-]+:[\d.e-]+ [^|,;\t]*\|")  # action:cost:probability | features


class _Split(NamedTuple):
    columns: Batch
    uneven: dict[int, Row]  # by position, the rows with fewer or more cells than were asked for
    unfinished: str  # the last row, if the text ends inside quotation marks


def blocks(path: Path, newline: str | None) -> Iterator[str]:
    """The text in blocks of whole lines. Unicode only: a guess among older encodings would garble names unseen."""
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    try:
        with path.open(encoding=encoding, newline=newline) as file:
            while text := file.read(BLOCK_CHARACTERS) + (rest := file.readline(MAX_ROW_CHARACTERS)):
                too_long = f"{path.name} has a line of over {MAX_ROW_CHARACTERS:,} characters; give one row a line."
                require(len(rest) < MAX_ROW_CHARACTERS, too_long, LimitError)
                # Files that were joined end to end have byte order marks inside.
                yield text.replace("\ufeff", "") + ("" if text.endswith(("\n", "\r")) else "\n")
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 15, 0) : error.end + 15].decode(errors="replace")
        raise FileError(
            f"{path.name} is not UTF-8 text, near {near!r}; save it as UTF-8 (in Excel, CSV UTF-8) or as .xlsx."
        ) from None


def open_delimited(path: Path) -> Source:
    lines = list(islice((line[0] for text in blocks(path, "") for line in _LINE.finditer(text)), 2 * SAMPLE_ROWS))
    require("\0" not in "".join(lines), f"{path.name} is not text; save it as CSV UTF-8 or as .xlsx.", FileError)
    require(
        not any(map(_VOWPAL_WABBIT.match, lines[:50])),
        f"{path.name} is in Vowpal Wabbit's text format, which is not read; its JSON logs are, or give a CSV file "
        "with the columns action, cost and probability.",
        FileError,
    )
    possible = [separator for separator in _SEPARATORS if separator in "\t," or separator in "".join(lines[:50])]
    separator = max(possible, key=lambda separator: _fit(_rows(lines[:50], separator), separator))
    rows = _rows(lines, separator)
    if not any(map(extent, rows)):
        list(_scan(path, separator, 1, 0)([0]))  # this names an unclosed quotation mark, if that is the cause
        raise FileError(f"{path.name} is empty; give it a header row and rows of data.")
    at = header_position(rows)
    return Source(column_names(rows, at), _scan(path, separator, len(rows[at]), at + 1), at + 2, separator == ",")


def _scan(path: Path, separator: str, width: int, skipped: int) -> Scan:
    def scan(indices: Sequence[int]) -> Iterator[Batch]:
        done, unfinished = 0, ""
        for text in blocks(path, newline=""):
            columns, uneven, unfinished = _split(unfinished + text, separator, width, indices)
            for at, row in uneven.items():
                # Google Analytics labels its total in a cell past the last column.
                if done + at >= skipped and extent(row) > width and list(row[width:]) != ["Grand total"]:
                    raise FileError(
                        f"{path.name}, row {done + at + 1}: {extent(row)} cells under a header of {width}; "
                        "put quotation marks around any cell that holds the separator."
                    )
            if len(columns[0]) > (first := max(skipped - done, 0)):
                yield [values[first:] for values in columns]
            done += len(columns[0])
            if len(unfinished) > MAX_ROW_CHARACTERS:
                break
        if unfinished:
            raise FileError(f"{path.name}, row {done + 1}: a quotation mark is not closed; close it or remove it.")

    return scan


def _split(text: str, separator: str, width: int, indices: Sequence[int]) -> _Split:
    """Whole lines as columns. A short row is filled up with empty cells."""
    # Arrow would take a quotation mark after a space for part of the cell. This search is thrice as quick as `in`.
    if re.search(' "', text):
        text = re.sub(rf'(?<![^{separator}\r\n]) *("(?:[^"]+|"")*+"?)', r"\1", text)
    # This ending makes a row that is too long, inside quotation marks or outside, so Arrow hands that row back.
    ending = 'x"' + separator * width
    columns, (*uneven, last) = _parse(text + ending, separator, width, indices)
    unfinished = last.text.removesuffix(ending)
    if not uneven:
        return _Split(columns, {}, unfinished)
    # The uneven rows are filled up to one width, parsed again, and put back in their places.
    widest = max(width, *(row.actual_columns for row in uneven))
    filled = "".join(row.text + separator * (widest - row.actual_columns) + "\n" for row in uneven)
    cells, _ = _parse(filled, separator, widest, range(widest))
    places, added, even = np.array([row.number - 1 for row in uneven]), np.arange(len(uneven)), len(columns[0])
    order = arrays.from_numpy(np.insert(np.arange(even), places - added, even + added))
    columns = [pa.concat_arrays([values, cells[at]]).take(order) for values, at in zip(columns, indices, strict=True)]
    rows = zip(uneven, *(values.to_pylist() for values in cells), strict=True)
    by_place: dict[int, Row] = {row.number - 1: list(map(as_cell, own[: row.actual_columns])) for row, *own in rows}
    return _Split(columns, by_place, unfinished)


def _parse(text: str, separator: str, width: int, indices: Sequence[int]) -> tuple[Batch, list[csv.InvalidRow]]:
    """The rows that have `width` cells, and the others."""
    uneven = []

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    data, types = text.encode(), {str(index): pa.string() for index in indices}
    table = csv.read_csv(
        pa.py_buffer(data),
        # With threads, Arrow does not number the rows that it sets aside.
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(width)))),
        csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=types,
            include_columns=list(types),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return [pa.concat_arrays([pa.nulls(0, pa.string()), *column.chunks]) for column in table.columns], uneven


def _rows(lines: list[str], separator: str) -> list[Row]:
    """A few lines as rows, each of its own length."""
    (firsts,), longer, _ = _split("".join(lines) + "\n", separator, 1, [0])
    return [longer.get(at) or [as_cell(cell)] for at, cell in enumerate(firsts.to_pylist())]


def _fit(rows: list[Row], separator: str) -> tuple[bool, int]:
    """How well a separator explains the text: it gives a header of words, then rows of one length."""
    rows = [row for row in rows[header_position(rows) :] if row != [""]]
    if not rows:
        return False, 0
    if len(rows[0]) > 1:
        return is_wordy(rows[0]), sum(len(row) == len(rows[0]) for row in rows)
    # One column of numbers such as 0,5 under one word is not two columns.
    is_column = is_wordy(rows[0]) and not any(map(is_wordy, rows[1:]))
    return False, len(rows) + 1 if is_column else int(separator == ",")
