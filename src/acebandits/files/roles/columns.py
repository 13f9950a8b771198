"""Giving a table's columns their roles, so that none has two."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from acebandits.errors import FileError, require
from acebandits.files.cells import DATE, is_word
from acebandits.files.headers import is_wordy
from acebandits.files.names import CONTEXT_PREFIX, NOT_DATA, PERIODS, choices, column_key
from acebandits.files.table import InputTable


class Columns:
    """A role is known by the option with which a user gives it. `spelling` has a command's own names for those."""

    def __init__(self, table: InputTable, given: Mapping[str, str | None], spelling: Mapping[str, str] | None = None):
        self.table, self.spelling = table, spelling or {}
        self._roles: dict[str, str] = {}
        self.chosen = {role: self.take(role, self.named(name)) for role, name in given.items() if name}  # by the user

    def named(self, name: str) -> str:
        """The column that a user means. A feature of the context needs no prefix."""
        in_context = [] if self.table.matching([name]) else self.table.matching([CONTEXT_PREFIX + name])
        return self.table.column(in_context[0] if in_context else name)

    def take(self, role: str, column: str) -> str:
        other = self._roles.setdefault(self.table.column(column), role)
        both = " and ".join(self.advice(each, [column]) for each in (other, role))
        require(other == role, f"{both} give one column two roles; change one of them.")
        return column

    def holding(self, role: str) -> list[str]:
        return [column for column, held in self._roles.items() if held == role]

    def release(self, role: str) -> None:
        self.chosen.pop(role, None)
        self._roles = {column: held for column, held in self._roles.items() if held != role}

    @property
    def spare(self) -> list[str]:
        """The columns with no role yet."""
        uses = Counter(self.table.columns)
        return [column for column in uses if uses[column] == 1 and column not in self._roles]

    def free(self, *usual: Iterable[str]) -> list[str]:
        """The columns with no role yet and a name in the first of these lists that has any."""
        found = ([column for column in self.table.matching(names) if column not in self._roles] for names in usual)
        return next(filter(None, found), [])

    def find(self, role: str, *usual: Iterable[str]) -> str | None:
        """The column that the user chose, or else the only one with a usual name."""
        if role in self.chosen:
            return self.chosen[role]
        return self.take_only(role, found) if (found := self.free(*usual)) else None

    def take_only(self, role: str, candidates: Sequence[str]) -> str:
        several = f"several columns of {self.table.name} could be meant; give {self.advice(role, candidates)}."
        require(len(set(candidates)) == 1, several, FileError)
        return self.take(role, candidates[0])

    def advice(self, role: str, candidates: Iterable[str] = ()) -> str:
        return choices(self.spelling.get(role, role), candidates)

    def varies(self, column: str) -> bool:
        return len(set(self.table.sample(column))) > 1 or len(self.table.labels(column, blank=True).names) > 1

    def repeats(self, column: str) -> bool:
        cells = self.table.sample(column)
        return len(set(cells)) < len(cells) or len(self.table.labels(column, blank=True).names) < len(self.table)

    def numbers(self) -> list[str]:
        """The spare columns that could hold results."""
        return [column for column, cells in self._data() if not is_wordy(cells)]

    def words(self) -> list[str]:
        """The spare columns that could name arms or segments."""
        return [column for column, cells in self._data() if "" not in cells and any(map(is_word, set(cells)))]

    def dates(self) -> list[str]:
        """The spare columns that tell periods apart."""
        dated = (c for c in self.spare if column_key(c) in PERIODS or DATE.match(str(self.table.sample(c)[0])))
        return list(filter(self.varies, dated))

    def _data(self) -> list[tuple[str, Sequence[str | float]]]:
        """Spare columns and their first cells, but for ids, times and notes."""
        keys = {column: column_key(column) for column in self.spare}
        return [(c, self.table.sample(c)) for c, key in keys.items() if key not in NOT_DATA and not key.endswith("_id")]
