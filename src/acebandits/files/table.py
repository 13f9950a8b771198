"""A table: finding its columns, picking its rows, and reading them as numbers or labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from acebandits.errors import FileError, NotFoundError, require, suggestion
from acebandits.files.cells import SAMPLE_ROWS, Cell, as_cell, is_failed_formula, is_missing, label, normal, number
from acebandits.files.data_rows import data_rows
from acebandits.files.headers import extent, is_wordy
from acebandits.files.names import column_key
from acebandits.files.notation import Notation
from acebandits.files.periods import readings
from acebandits.jit.arrays import Floats, Ints

if TYPE_CHECKING:
    from acebandits.files.source import Source

Filters = Mapping[str, Any] | Iterable[str] | str
_MOST_ROWS_NAMED = 5


class Labels(NamedTuple):
    """Row i is named `names[codes[i]]`. The names are distinct, in order of first appearance."""

    names: tuple[str, ...]
    codes: Ints


@dataclass(frozen=True, eq=False)
class InputTable:
    """Some rows of a file. A column is converted only when asked for, so the others may hold anything."""

    name: str
    left_out: tuple[str, ...]  # where the totals and notes were, such as "shop.csv, row 9"
    _source: "Source"
    _rows: Ints
    _place: Callable[[int], str]  # of a row of the source
    _notation: Notation
    filtered: tuple[str, ...] = ()  # the columns by which rows were picked

    @classmethod
    def of(
        cls, name: str, source: "Source", notation: Notation, kinds: Sequence[type | None] = (), line: str = "row"
    ) -> Self:
        """The source's rows of data. `kinds` is as in `Source.survey`."""

        def place(at: int) -> str:
            return f"{name}, {line} {at + source.first_row}"

        rows, left_out = data_rows(source, kinds, notation.mark, place)
        require(len(rows), f"{name} has no rows under its header; add some.", FileError)
        return cls(name, tuple(map(place, left_out.tolist())), source, rows, place, notation)

    @staticmethod
    def stacked(name: str, header: Sequence[str], parts: Sequence[tuple["InputTable", Sequence[Any]]]) -> "InputTable":
        """The rows of one table after another's. Each gives, for each new column, the name of one of its own,
        a constant text in a list, or an array of numbers. Errors still name the row in the file.
        """
        tables = [table for table, _ in parts]
        first, starts = tables[0], np.cumsum([0, *map(len, tables)])
        given, shown, has_point = zip(*(table._notation for table in tables), strict=True)
        require(len({*shown} - {None}) < 2, f"{name} differ in their decimal marks; save them alike.", FileError)
        notation = Notation(given[0], next(filter(None, shown), None), all(has_point))

        def place(at: int) -> str:
            part = int(np.searchsorted(starts, at, "right")) - 1
            return tables[part].place(at - starts[part])

        def content(table: InputTable, new: Any) -> Any:
            return table._index(new) if isinstance(new, str) else new[0] if isinstance(new, list) else new

        contents = [(table._source, table._rows, [content(table, new) for new in columns]) for table, columns in parts]
        left_out = tuple(dict.fromkeys(row for table in tables for row in table.left_out))
        source = first._source.stacked(header, contents)
        return InputTable(name, left_out, source, np.arange(starts[-1]), place, notation, first.filtered)

    def turned(self, corner: str, column: str | None) -> "InputTable":
        """Rows for columns, under the cells of this column or of the first. `corner` heads what was the header."""
        lines = list(zip(self._source.header, *self._source.rows(self._rows), strict=True))
        lead = self._index(column) if column else next(at for at, line in enumerate(lines) if extent(line))
        # That column, and any of remarks, become blank rows.
        rows = [[""] * len(line) if extent(line) > 1 and is_wordy(line[1:]) else line for line in lines]
        return InputTable.of(
            self.name, self._source.of_rows([corner, *lines[lead][1:]], rows), self._notation, (), "column"
        )

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(filter(None, self._source.header))

    def column(self, name: str) -> str:
        """The column that a user means by `name`, whatever its case and punctuation."""
        matches = [name] * self.columns.count(name) or self.matching([name])
        if not matches:
            raise NotFoundError(f"{self.name} has no column {name!r}; {suggestion(name, self.columns)}")
        require(len(matches) == 1, f"{self.name} has {len(matches)} columns named {name!r}; rename one.", FileError)
        return matches[0]

    def matching(self, names: Iterable[str]) -> list[str]:
        """The columns that have one of these names."""
        keys = set(map(column_key, names))
        return [column for column in self.columns if column_key(column) in keys]

    def hold(self) -> None:
        self._source.hold()

    def sample(self, column: str | None = None) -> Sequence[Cell]:
        """The first cells of a column, to judge it by. By default, of the first that has any."""
        return self._samples[self._index(column)] if column else next(filter(extent, self._samples))

    def keep(self, wanted: np.ndarray) -> Self:
        """The rows where a mask is true, or at some positions."""
        return self if wanted.dtype == bool and wanted.all() else replace(self, _rows=self._rows[wanted])

    def where(self, filters: Filters) -> Self:
        """The rows that match {column: value} or ["column=value", ...]. A column may be given twice."""
        allowed: dict[str, list[str]] = {}
        for column, value in _conditions(filters):
            allowed.setdefault(self.column(column), []).append(label(as_cell(value)))
        table = self
        for column, values in allowed.items():
            names, codes = table.labels(column, blank=True)
            wanted = np.zeros(len(names), dtype=bool)
            for value in values:
                if not (matches := _matches(names, value)):
                    raise NotFoundError(f"no row of {self.name} has {column} = {value!r}; {suggestion(value, names)}")
                wanted[matches] = True
            table = replace(table.keep(wanted[codes]), filtered=(*table.filtered, column))
        return table

    def labels(self, column: str, *, blank: bool = False) -> Labels:
        """A column as text, so 007 and NA stay. Empty cells and failed formulas are errors unless `blank`."""
        cells, codes = self._source.column(self._index(column), self._rows)
        seen: dict[str, int] = {}
        codes = np.array([seen.setdefault(normal(label(cell)), len(seen)) for cell in cells], dtype=np.int64)[codes]
        if not blank:
            self.check(codes != seen.get("", -1), column, "fill it in or remove the row")
            self.check(~np.array(list(map(is_failed_formula, seen)), dtype=bool)[codes], column, "mend its formula")
        return Labels(tuple(seen), codes)

    def alike(self, columns: Iterable[str], groups: Ints | None = None) -> Ints:
        """A number for each row, shared by those that are in one group and have the same text in these columns."""
        groups = np.zeros(len(self), dtype=np.int64) if groups is None else groups
        for column in columns:
            groups = paired(groups, self.labels(column, blank=True).codes)
        return groups

    def numbers(self, column: str, *, blank: bool = False, counts: bool = False) -> Floats:
        """A column as finite numbers. With `blank`, a cell that is empty or says NA is NaN and no error.

        With `counts` they must be whole and not negative, which also settles what 1,234 means.
        """
        index = self._index(column)
        values = self._source.bare_numbers(index, self._rows, self._notation.mark)
        if values is None or (counts and np.any(values > np.floor(values))):
            cells, codes = self._source.column(index, self._rows)
            values = self._notation.parse(cells, counts, lambda ok, fix: self.check(ok[codes], column, fix))[codes]
        self.check(~np.isinf(values), column, "give a finite number")
        if not blank:
            self.check(~np.isnan(values), column, "give a number or remove the row")
        if counts:
            self.check(~((values < 0) | (values % 1 > 0)), column, "give a count: a whole number, 0 or more")
        return values

    def times(self, column: str) -> Floats | None:
        """A column of dates as seconds, or of plain numbers. NaN where it is blank, and None if it is neither."""
        if (in_iso := self._source.seconds(self._index(column), self._rows)) is not None:
            return in_iso
        names, codes = self.labels(column, blank=True)
        is_known, times = ~np.array(list(map(is_missing, names))), np.full(len(names), np.nan)
        # If the day or the month may come first, the wrong reading scatters the dates over the year.
        if not is_known.any() or not (ways := list(readings(list(compress(names, is_known))))):
            return None
        times[is_known] = min(ways, key=np.ptp)
        return times[codes]

    def first_rows(self, column: str) -> Ints | None:
        """For each row, the first that has the same id in this column. None if no id repeats. A blank is no id."""
        index = self._index(column)
        numbers = self._source.bare_numbers(index, self._rows, self._notation.mark)
        if numbers is not None and _all_differ(numbers):  # Texts that differ as numbers differ.
            return None
        hashes = self._source.hashes(index, self._rows)  # They take a tenth of the memory of labels.
        if _all_differ(hashes[hashes != 0]):
            return None
        _, firsts, ids = np.unique(hashes, return_index=True, return_inverse=True)
        return np.where(hashes == 0, np.arange(len(self)), firsts[ids])

    def check_distinct(self, column: str, remedy: str) -> None:
        if (firsts := self.first_rows(column)) is not None:
            self.check(firsts == np.arange(len(self)), column, remedy)

    def place(self, position: int) -> str:
        """The file, and the number that a spreadsheet shows beside the row at this position."""
        return self._place(int(self._rows[position]))

    def note(self, *remarks: str) -> str:
        """A sentence on how the table was read, for the user to check."""
        if places := [place.removeprefix(f"{self.name}, ") for place in self.left_out]:
            shown = places if len(places) <= _MOST_ROWS_NAMED else [*places[:_MOST_ROWS_NAMED], "..."]
            remarks += (f"left out the totals or notes in {', '.join(shown)}",)
        return f"Read {len(self):,} row{'s' if len(self) > 1 else ''} of {self.name}: {'; '.join(remarks)}."

    def check(self, is_fine: np.ndarray, column: str, remedy: str) -> None:
        """Raise an error that names the first row where `is_fine` is false, and its value in `column`."""
        if not is_fine.all():
            position = int(is_fine.argmin())
            cell = self._source.rows(self._rows[[position]])[0][self._index(column)]
            shown = "empty" if cell == "" else repr(label(cell)[:60])
            raise FileError(f"{self.place(position)}: {column} is {shown}; {remedy}.")

    def _index(self, column: str) -> int:
        return self._source.header.index(self.column(column))

    @cached_property
    def _samples(self) -> list[Sequence[Cell]]:
        return list(zip(*self._source.rows(self._rows[:SAMPLE_ROWS]), strict=True))


def paired(first: Ints, second: Ints) -> Ints:
    """Numbers the rows alike that are alike in both."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _all_differ(values: np.ndarray) -> bool:
    """NaN equals nothing."""
    if np.all(values[1:] > values[:-1]):  # Most ids count up, which spares a copy.
        return True
    ordered = values[values == values]
    ordered.sort()
    return bool(np.all(ordered[1:] != ordered[:-1]))


def _conditions(filters: Filters) -> Iterable[tuple[str, Any]]:
    if isinstance(filters, Mapping):
        for column, given in filters.items():
            values = given if isinstance(given, list | tuple | set) else [given]
            require(values, f"no value of {column!r} is allowed, so no row would be kept; give at least one.")
            yield from ((column, value) for value in values)
    else:
        for text in [filters] if isinstance(filters, str) else filters:
            column, equals, value = text.partition("=")
            require(equals, f"{text!r} does not pick rows; write it as column=value.")
            yield column.strip(), value


def _matches(names: Sequence[str], value: str) -> list[int]:
    """Where `value` is among the names: as typed, or else in another case or spelling of the same number."""
    value = normal(value)
    if value in names:
        return [names.index(value)]
    amount = number(value, ".")
    return [at for at, name in enumerate(names) if name.casefold() == value.casefold() or number(name, ".") == amount]
