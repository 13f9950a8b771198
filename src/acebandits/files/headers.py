"""Finding the row that names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from acebandits.files.cells import SAMPLE_ROWS, Cell, Row, possible_marks


def extent(row: Row) -> int:
    """A row's length without its trailing empty cells."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1] != ""), 0)


def is_wordy(row: Row) -> bool:
    return not any(map(possible_marks, set(row)))


def header_position(rows: Sequence[Row]) -> int:
    """Which row names the columns: the first that is as wide as the data, below any title."""
    sample = rows[:SAMPLE_ROWS]
    filled = [sum(cell != "" for cell in row) for row in sample]
    numeric = [not is_wordy(row) for row in sample]
    data = [row for row, has_number in zip(sample, numeric, strict=True) if has_number] or sample
    widths = Counter(filter(None, map(extent, data)))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    wide = [at for at, row in enumerate(sample) if extent(row) >= width and filled[at]]
    if not wide:
        return 0
    header = wide[0]
    for at in wide[1:]:
        if numeric[at] or filled[at] < filled[header] or not any(numeric[at:]):
            break
        # A title as wide as the table ("Exported:, 3 May") shows by a gap below it, a colon or a date.
        # Names of groups of columns show by leaving cells empty.
        is_title = filled[header] < filled[at] or any(re.search(r"\d|:$", str(cell)) for cell in sample[header])
        if at == header + 1 and not is_title:
            break
        header = at
    return header


def column_names(rows: Sequence[Row], at: int) -> Row:
    """The header. Names that repeat follow those of their groups, if the row above has them, as merged cells do."""
    header, uses = rows[at], Counter(rows[at])
    above = [*rows[at - 1], *[""] * len(header)][: len(header)] if at else header
    groups = accumulate(above, _unless_empty)
    named = [f"{group} {name}" if name and uses[name] > 1 else name for group, name in zip(groups, header, strict=True)]
    return named if len(set(filter(None, named))) == len(list(filter(None, header))) and is_wordy(above) else header


def _unless_empty(earlier: Cell, cell: Cell) -> Cell:
    return earlier if cell == "" else cell
