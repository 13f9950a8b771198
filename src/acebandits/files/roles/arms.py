"""Which column names the arms."""

from collections.abc import Iterator

import numpy as np

from acebandits.errors import FileError, require
from acebandits.files.names import ARMS, CONTROLS, LOGGED_ARMS, PERIODS, choices, column_key, usual_type
from acebandits.files.roles.columns import Columns

# What a user gives as the name column to say that there is none.
EACH_ROW = "row"
_MOST_NUMBERED_ARMS = 10


def find_arms(columns: Columns, origin: str | None, expects_log: bool) -> str | None:
    """None if each row is an arm. `origin` is the column that says which file or sheet a row is from."""
    if "name_column" in columns.chosen:
        return columns.chosen["name_column"]
    origin = columns.take("origin", origin) if origin in columns.spare else None
    found = next(filter(None, _candidates(columns, expects_log)), [])
    if len(found) > 1:  # A name and an id may stand for the same arms.
        first, *others = (columns.table.labels(column, blank=True).codes for column in found)
        found = found[:1] if all(np.array_equal(first, codes) for codes in others) else found
    if origin and len(found) < 2:
        found = [_with_origin(columns, next(iter(found), None), origin)]
    columns.release("origin")
    found = found or _unusual(columns)
    return columns.take_only("name_column", found) if found else None


def on_arms(columns: Columns) -> str:
    """Advice that lists the columns of words, and those of a few numbers or ids that repeat."""
    candidates = columns.words()
    for column in columns.spare:
        cells = columns.table.sample(column)
        are_few = 1 < len(set(cells)) <= min(_MOST_NUMBERED_ARMS, len(cells) - 1)
        if are_few and usual_type(column) is not float and column_key(column) not in PERIODS:
            candidates.append(column)
    return f"no column such as variant; give {columns.advice('name_column', dict.fromkeys(candidates))}"


def _candidates(columns: Columns, expects_log: bool) -> Iterator[list[str]]:
    """Lists of columns, the likeliest first."""

    def named(names: list[str]) -> list[str]:
        return sorted(columns.free(names), key=lambda column: names.index(column_key(column)))

    yield from map(named, [*LOGGED_ARMS, ARMS[0]] if expects_log else ARMS[:1])
    # One campaign, or the group that `where=` picked, is not what is being compared.
    yield from (list(filter(columns.varies, named(names))) for names in ARMS[1:3])
    if len(by_values := [column for column in columns.words() if _holds_a_control(columns, column)]) == 1:
        yield by_values
    yield from (list(filter(columns.varies, named(names))) for names in ARMS[3:])
    if not any(map(columns.varies, columns.words())):  # There is just one arm.
        yield from ([column] for names in ARMS[1:] for column in named(names) if column not in columns.table.filtered)


def _holds_a_control(columns: Columns, column: str) -> bool:
    """Whether it has a value such as "control", or just A, B and so on."""
    if not columns.repeats(column):
        return False
    values = sorted(map(column_key, columns.table.labels(column, blank=True).names[:1000]))
    return len(values) > 1 and (not set(values).isdisjoint(CONTROLS) or values == list("abcdef"[: len(values)]))


def _with_origin(columns: Columns, column: str | None, origin: str) -> str:
    """Each file or sheet is an arm, unless a column says otherwise."""
    table = columns.table
    parts, others = table.labels(origin), [column] if column else columns.words()
    within = [other for other in others if table.alike([other], parts.codes).max() >= len(parts.names)]
    if not within:
        return column if column and columns.varies(column) else origin
    # Files are listed on purpose, but a second sheet may be a copy or a summary of the first.
    is_sheet = origin.startswith("sheet")
    if column and not is_sheet and column_key(column) in (*ARMS[0], *ARMS[1]):
        return column
    one = f", or read only one with {choices('sheet', parts.names)}" if is_sheet else ""
    advice = columns.advice("name_column", [origin, *within])
    raise FileError(f"it is not clear what names the arms in {table.name}; give {advice}{one}.")


def _unusual(columns: Columns) -> list[str]:
    """The first column of words, provided that it names each row."""
    words = [column for column in columns.words() if len(columns.table) == 1 or columns.varies(column)]
    words.sort(key=lambda column: column_key(column).endswith(("status", "state", "delivery")))
    require(
        not columns.repeats(words[0]) if words else not columns.dates(),
        f"{columns.table.name} has {on_arms(columns)} to say which names the arms, "
        f"or {columns.advice('name_column', [EACH_ROW])} to make each row an arm.",
        FileError,
    )
    return words[:1]
