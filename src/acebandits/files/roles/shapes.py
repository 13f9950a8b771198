"""Tables whose arms are not in a column: in several files or sheets, or across the top. Each is put in rows."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from acebandits.errors import FileError, require
from acebandits.files.names import ARMS, CONTROLS, EVENTS, FAILURES, KINDS, SDS, TRIALS, choices, column_key
from acebandits.files.options import FileOptions, Paths
from acebandits.files.reading import read_sheets
from acebandits.files.roles.columns import Columns
from acebandits.files.roles.metrics import vote_columns
from acebandits.files.table import InputTable

# The column that holds what was the header. A user gives it as the name column to say that the arms are there.
ACROSS = "column"
ORIGINS = ("file", "sheet")
_FIGURES = {*KINDS, *TRIALS[0], *TRIALS[1], *FAILURES, *SDS}
_ARM_WORDS = "|".join([*CONTROLS, *ARMS[0], *ARMS[1], *ARMS[2], "test", "old", "new", "machine", "bandit", "page"])
_ARM_LIKE = re.compile(rf"({_ARM_WORDS})(_?\d+|_.+)?|[a-h]")
_MOST_FIGURES, _FEW_ROWS = 100, 20


def open_tables(
    paths: Paths, options: FileOptions, kept_as: Callable[[str], type | None]
) -> tuple[InputTable, str | None]:
    """One table, and if it was made of several, the column that says which file or sheet each row is from."""
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    require(len({file.resolve() for file in files}) == len(files) > 0, "give at least one file, and each only once.")
    tables, stems = dict[str, InputTable](), [file.stem for file in files]
    for file in files:
        sheets = read_sheets(file, options.get("sheet"), options.get("decimal"), kept_as)
        headers = {frozenset(map(column_key, table.columns)) for table in sheets.values()}
        are_alike = len(sheets) == 1 or len(headers) == len(files) == 1
        require(are_alike, f"{file.name} has several sheets; give {choices('sheet', sheets)}.", FileError)
        label = file.stem if stems.count(file.stem) == 1 else str(file)
        tables |= sheets if len(files) == 1 else dict.fromkeys([label], *sheets.values())
    first, *others = tables.values()
    if not others:
        return first, None
    name = " and ".join(file.name for file in files) if len(files) < 4 else f"the {len(files)} files"
    shared = [c for c in first.columns if all(len(table.matching([c])) == 1 for table in tables.values())]
    require(shared, f"{name} have no column in common; give them the same header.", FileError)
    origin = ("sheet" if len(files) == 1 else "file") + (" read" if first.matching(ORIGINS) else "")
    parts = [(table, [[label], *shared]) for label, table in tables.items()]
    return InputTable.stacked(name, [origin, *shared], parts), origin


def upright(table: InputTable, options: FileOptions, named: Collection[str]) -> InputTable | None:
    """If the arms are across the top, the table with them in the column `ACROSS`. The user `named` some columns."""
    is_asked = options.get("name_column") == ACROSS and not table.matching([ACROSS])
    columns, by_arm, plain = Columns(table, {}), _figures_by_arm(table), table.matching(_FIGURES - {"total"})
    # With nothing else to name the arms, "Total orders" sums up "A orders" and "B orders".
    are_sums = by_arm and all(column_key(column).startswith("total_") for column in plain) and not columns.words()
    if not is_asked and ((plain and not are_sums) or table.matching(named) or options.get("vote_columns")):
        return None
    has_arms = table.matching(ARMS[0][:3]) or (table.matching(EVENTS) and table.matching(ARMS[0] + ARMS[1]))
    for column in [None, *columns.words()] if len(table) <= _MOST_FIGURES and not has_arms else ():
        keys = [column_key(str(cell)) for cell in table.sample(column)]
        if len(set(keys)) == len(keys) and not set(keys).isdisjoint([*KINDS, *map(column_key, named)]):
            return table.turned(ACROSS, column)
    if not is_asked and (table.matching(ARMS[0] + ARMS[1]) or vote_columns(table, None)):
        return None
    if by_arm:
        return _stacked_arms(columns, by_arm)
    if not (arms := columns.numbers()) or not (is_asked or _are_rewards(columns, arms)):
        return None
    stacked = _stacked_arms(columns, {arm: {"reward": arm} for arm in arms})
    names, codes = stacked.labels("reward", blank=True)  # Some columns may be shorter than others.
    return stacked.keep(codes != names.index("")) if "" in names else stacked


def _figures_by_arm(table: InputTable) -> dict[str, dict[str, str]]:
    """Columns such as "A visitors", "A orders", "B visitors" and "B orders", by arm and then by figure."""
    arms: dict[str, dict[str, str]] = defaultdict(dict)
    for column in table.columns:
        cuts = [(column[: gap.start()], column[gap.end() :]) for gap in re.finditer(r"[\W_]+", column)]
        readings = [(arm, column_key(figure)) for cut in cuts for arm, figure in (cut, cut[::-1]) if arm]
        if known := [(arm, figure) for arm, figure in readings if figure in _FIGURES]:
            arm, figure = min(known, key=lambda reading: len(reading[0]))
            arms[arm.strip(" ()[]")][figure] = column
    arms = {arm: own for arm, own in arms.items() if column_key(arm) != "total"}
    figures = {frozenset(own) for own in arms.values()}
    return arms if len(arms) > 1 and len(figures) == 1 and not figures.pop().isdisjoint(KINDS) else {}


def _are_rewards(columns: Columns, numbers: list[str]) -> bool:
    """Whether these columns are named as arms are, such as "Ad 1" and "Ad 2", or are three or more of 0s and 1s."""
    table, words = columns.table, columns.words()
    are_named_so = len(numbers) > 1 and all(_ARM_LIKE.fullmatch(column_key(column)) for column in numbers)
    if are_named_so and words and len(table) <= _FEW_ROWS:
        require(
            columns.repeats(words[0]) or set(map(str, table.sample(numbers[0]))) <= {"0", "1", ""},
            f"the rows of {table.name} may be figures; give {choices('trials_column', table.labels(words[0]).names)} "
            f"to say which counts the trials, or {choices('name_column', [ACROSS])} if each cell is one reward.",
            FileError,
        )
    are_binary = all(set(map(str, table.sample(column))) <= {"0", "1"} for column in numbers)
    return are_named_so or (are_binary and len(numbers) > 2 and not words)


def _stacked_arms(columns: Columns, arms: dict[str, dict[str, str]]) -> InputTable:
    """The rows once for each arm, with its own figures and the columns that all share."""
    table, figures = columns.table, list(next(iter(arms.values())))
    used = {column for own in arms.values() for column in own.values()}
    used |= set(table.matching(f"total {figure}" for figure in figures))
    others = [column for column in columns.spare if column not in used]
    parts = [(table, [[arm], *(own[figure] for figure in figures), *others]) for arm, own in arms.items()]
    table.hold()
    return InputTable.stacked(table.name, [ACROSS, *figures, *others], parts)
