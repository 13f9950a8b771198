"""Reading a column of numbers as a whole, which settles what one cell such as 1,234 cannot."""

from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from acebandits.files.cells import MARKS, Cell, is_missing, number, possible_marks, unit
from acebandits.jit.arrays import Floats

if TYPE_CHECKING:
    from acebandits.files.source import Source

# Yes and no, as databases and spreadsheets in other languages write them. Alone, such a word may be a name.
_ANSWERS = "y/n t/f wahr/falsch ja/nein vrai/faux oui/non verdadero/falso verdadeiro/falso vero/falso waar/onwaar"
# Takes a flag for each distinct cell, and a remedy for the first row whose flag is false.
Check = Callable[[np.ndarray, str], None]


class Notation(NamedTuple):
    """What is known of a file's decimal mark."""

    given: str | None  # by the user
    shown: str | None  # by the first rows, if they agree
    has_point: bool  # by the format

    @classmethod
    def of(cls, source: "Source", given: str | None) -> Self:
        shown = {marks[0] for marks in map(possible_marks, set(chain(*source.head))) if len(marks) == 1}
        return cls(given, shown.pop() if len(shown) == 1 else None, source.has_point)

    @property
    def mark(self) -> str | None:
        return self.given or self.shown or ("." if self.has_point else None)

    def parse(self, cells: list[Cell], counts: bool, check: Check) -> Floats:
        """A column's distinct cells as numbers, with NaN for the missing. `counts` says that they should be whole."""
        cells = _as_answers(cells)
        missing = np.array(list(map(is_missing, cells)), dtype=bool)
        readings = {mark: np.array([number(cell, mark) for cell in cells], float) for mark in self.given or MARKS}
        unread = {mark: np.isnan(values) & ~missing for mark, values in readings.items()}
        mark = min(readings, key=lambda mark: (unread[mark].sum(), mark != self.shown))
        check(~unread[mark], f"give a number such as 1234{mark}5")
        if not self.given and not np.any(unread["."] | unread[","]):
            if settled := self._settle(cells, readings, counts):
                mark = settled
            else:
                agree = missing | (readings["."] == readings[","])
                check(agree, 'that could be thousands or decimals, so give `decimal="."` or `decimal=","`')
        _check_units(cells, readings[mark], check)
        return readings[mark]

    def _settle(self, cells: list[Cell], readings: dict[str, Floats], counts: bool) -> str | None:
        """The decimal mark of a column that can be read both ways, if anything settles it."""
        whole = [mark for mark, values in readings.items() if not np.any(values % 1 > 0)]
        if counts and len(whole) == 1:
            return whole[0]
        has_comma = any("," in cell for cell in cells if isinstance(cell, str))
        if self.has_point and not has_comma:  # the format says point, so 0,5 elsewhere is a conflict
            return "." if self.shown != "," else None
        # Nobody writes a count of one as 1,000, or a price of one as $1,000.
        is_money = any(unit(cell) not in ("", "%") for cell in cells)
        return self.shown or ("." if has_comma and (counts or is_money) else None)


def _as_answers(cells: list[Cell]) -> list[Cell]:
    """As 1 and 0 if they are all yes or no."""
    texts = {str(cell).lower() for cell in cells if not is_missing(cell)}
    for yes, no in (pair.split("/") for pair in _ANSWERS.split()):
        if texts <= {yes, no}:
            return [cell if is_missing(cell) else int(str(cell).lower() == yes) for cell in cells]
    return cells


def _check_units(cells: list[Cell], values: Floats, check: Check) -> None:
    units = np.array(list(map(unit, cells)), dtype=str)
    first = next(filter(None, units.tolist()), "")
    check(np.isin(units, ["", first]), f"other rows are in {first}, so convert it")
    if first == "%":
        check((units == "%") | ~(np.abs(values) > 0), "other rows have a % sign, so write it as they do")
