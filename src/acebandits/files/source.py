"""The cells under a header, whatever the format. They come in batches, so only the columns in use take memory."""

import math
import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from acebandits.errors import LimitError, require
from acebandits.files import arrays
from acebandits.files.arrays import Values
from acebandits.files.cells import SAMPLE_ROWS, Cell, Row, as_cell, label
from acebandits.jit.arrays import Floats, Ints
from acebandits.limits import MAX_FILE_ROWS

# Consecutive rows, as an array for each column.
Batch = Sequence[Values]
# One pass over a file, which gives the columns at these positions.
Scan = Callable[[Sequence[int]], Iterable[Batch]]
# Some rows of a source, and for each new column: the position of one of its own, a constant, or a number for each row.
Part = tuple["Source", Ints, Sequence[int | str | Floats]]


class Source:
    """Arguments named `rows` are positions under the header, from 0 and in order.

    `first_row` is the number that a spreadsheet shows beside the first. `has_point` says that the format, such as
    JSON, has a decimal point.
    """

    def __init__(self, header: Sequence[Cell], scan: Scan, first_row: int = 1, has_point: bool = False) -> None:
        self.header, self._scan = [label(cell) for cell in header], scan
        self.first_row, self.has_point = first_row, has_point
        self._held: dict[int, list[Values]] = {}
        # These grow in place, where joining Arrow's pieces would hold every number twice.
        self._numbers: dict[int, array[float]] = {}
        self._last_start, self._last_batch = math.inf, list[Values]()

    @classmethod
    def of_rows(cls, header: Sequence[Cell], rows: Sequence[Row], first_row: int = 1) -> "Source":
        columns = [arrays.from_cells(row[at] for row in rows) for at in range(len(header))]
        return cls(header, lambda indices: [[columns[index] for index in indices]], first_row)

    @classmethod
    def stacked(cls, header: Sequence[str], parts: Sequence[Part]) -> "Source":
        """The rows of one part after those of another."""

        def scan(indices: Sequence[int]) -> Iterator[Batch]:
            for source, rows, columns in parts:
                wanted, start = [columns[index] for index in indices], 0
                own = [column for column in wanted if isinstance(column, int)]
                for batch in source._batches(own, rows) if own else [[]]:
                    size, read = len(batch[0] if own else rows), iter(batch)
                    yield [next(read) if isinstance(new, int) else arrays.made(new, start, size) for new in wanted]
                    start += size

        return cls(header, scan)

    @cached_property
    def head(self) -> list[Row]:
        return self.rows(np.arange(SAMPLE_ROWS))

    def survey(
        self, kinds: Sequence[type | None], mark: str | None, pattern: re.Pattern[str], ignored: Collection[str] = ()
    ) -> tuple[Ints, dict[int, str]]:
        """The first pass. It gives the rows that are not blank and, by row, a cell that matches the pattern.

        `kinds` says whether to keep each column as float, as str, or not at all, which would take a pass of its own.
        """
        self._held = {index: [] for index, kind in enumerate(kinds) if kind is str}
        self._numbers = numbers = {index: array("d") for index, kind in enumerate(kinds) if kind is float}
        blank, words, start = [np.zeros(0, bool)], dict[int, str](), 0
        for batch in self._scan(range(len(self.header))):
            # A repeat of the header counts as blank, since exports get joined end to end.
            blank.append(arrays.rows_equal(batch, [""] * len(batch)) | arrays.rows_equal(batch, self.header))
            for index, values in enumerate(batch):
                if index in self._held:
                    self._held[index].append(values)
                if index in numbers and (piece := arrays.bare_numbers(values, mark)) is not None:
                    numbers[index].frombytes(piece.tobytes())
                else:
                    numbers.pop(index, None)
                    words |= {start + at: word for at, word in arrays.search(values, pattern) if word not in ignored}
            self._last_start, self._last_batch = start, list(batch)
            start += len(batch[0])
            require(
                start <= MAX_FILE_ROWS, f"a file may have {MAX_FILE_ROWS:,} rows; give totals, or fewer.", LimitError
            )
        return np.flatnonzero(~np.concatenate(blank)), words

    def hold(self) -> None:
        """Keep every cell in memory, for a file that would otherwise be read once for each of its columns."""
        batches = list(self._scan(range(len(self.header))))
        self._scan = lambda indices: ([batch[index] for index in indices] for batch in batches)

    def rows(self, rows: Ints) -> list[Row]:
        batches = self._batches(range(len(self.header)), rows)
        columns = ([map(as_cell, values.to_pylist()) for values in batch] for batch in batches)
        return [row for cells in columns for row in zip(*cells, strict=True)]

    def column(self, index: int, rows: Ints) -> tuple[list[Cell], Ints]:
        """The distinct cells, and which of them each row holds. Text that repeats is thus parsed once."""
        seen: dict[Cell, int] = {}
        codes = array("i")
        for values in self._pieces(index, rows):
            coded = values.dictionary_encode(null_encoding="encode")
            known = [seen.setdefault(as_cell(value), len(seen)) for value in coded.dictionary.to_pylist()]
            codes.frombytes(np.array(known, dtype=np.int32)[arrays.to_numpy(coded.indices)].tobytes())
        return list(seen), np.frombuffer(codes, np.int32)

    def hashes(self, index: int, rows: Ints) -> Ints:
        """Of each cell's text, and 0 if it is empty. Two of ten million share one in about one file in 400,000."""
        texts = chain.from_iterable(map(arrays.as_texts, self._pieces(index, rows)))
        return np.fromiter(map(hash, texts), np.int64, len(rows))

    def bare_numbers(self, index: int, rows: Ints, mark: str | None) -> Floats | None:
        """The quick way to a column of numbers, if they need no parsing of ours. `mark` is as in the survey."""
        if index in self._numbers:
            if len(rows) == len(self._numbers[index]):
                return np.frombuffer(self._numbers[index])
            return np.frombuffer(self._numbers.pop(index))[rows]  # or the column would be in memory twice
        return _joined(arrays.bare_numbers(values, mark) for values in self._pieces(index, rows))

    def seconds(self, index: int, rows: Ints) -> Floats | None:
        return _joined(map(arrays.seconds, self._pieces(index, rows)))

    def _pieces(self, index: int, rows: Ints) -> Iterator[Values]:
        if index not in self._held:
            self._held[index] = [values for [values] in self._scan([index])]
        return (arrays.simplified(values) for [values] in self._batches([index], rows))

    def _batches(self, indices: Sequence[int], rows: Ints) -> Iterator[Batch]:
        """These columns in these rows, from memory if they are there."""
        start, batches = 0, self._scan(indices)
        if len(indices) == 1 and indices[0] in self._held:
            batches = ([values] for values in self._held[indices[0]])
        elif np.all(rows[:1] >= self._last_start):
            start, batches = int(self._last_start), [[self._last_batch[index] for index in indices]]
        for batch in batches:
            size = len(batch[0])
            first, end = np.searchsorted(rows, [start, start + size])
            if end - first == size:
                yield batch
            elif end > first:
                yield [values.take(arrays.from_numpy(rows[first:end] - start)) for values in batch]
            if end == len(rows):
                return
            start += size


def _joined(pieces: Iterable[Floats | None]) -> Floats | None:
    numbers = array("d")
    for piece in pieces:
        if piece is None:
            return None
        numbers.frombytes(piece.tobytes())
    return np.frombuffer(numbers)
