"""Lists of events, with a row for each view and another for each click."""

from collections.abc import Sequence

import numpy as np

from acebandits.errors import FileError, require
from acebandits.files.cells import is_word
from acebandits.files.names import EVENT_UNITS, EVENTS, EXPOSURES, KINDS, METRICS, TIMES, TRIALS, UNITS, column_key
from acebandits.files.options import FileOptions
from acebandits.files.roles.columns import Columns
from acebandits.files.roles.layout import Layout
from acebandits.files.roles.metrics import meant_by
from acebandits.files.table import InputTable
from acebandits.jit.arrays import Ints

_AMOUNTS = [*METRICS["revenue"], "value"]
_STEPS = ["step", "stage", "funnel_step", "funnel_stage"]


def event_column(table: InputTable, arm: str | None, figures: Sequence[str]) -> str | None:
    """The column that says what happened in each row, if that is all that the table says of results."""
    results = table.matching(KINDS)
    if any(column_key(column) not in _AMOUNTS for column in results + table.matching(figures)):
        return None
    for column in table.matching([*EVENTS, "action", "type", "activity", *_STEPS]):
        events = table.labels(column, blank=True).names
        is_funnel = column_key(column) in _STEPS and all(map(is_word, events))
        is_named_so = (column_key(column) in EVENTS or is_funnel) and not results
        if column_key(column) != column_key(arm or "") and len(events) > 1 and (is_named_so or _exposures(events)):
            return column
    return None


def from_events(columns: Columns, event: str, arm: str, options: FileOptions) -> tuple[InputTable, Layout, str]:
    """A log with a row for each unit shown an arm or, without units, totals. Also says how events were counted."""
    table = columns.table
    events, codes = table.labels(event)
    ids = [column for column in columns.free(EVENT_UNITS) if table.first_rows(column) is not None]
    ids.sort(key=lambda column: EVENT_UNITS.index(column_key(column)))
    unit = next(iter(columns.free(*UNITS) + ids), None)
    shown = _one(columns, "trials_column", options.get("trials_column"), _exposures(events) or events, events)
    outcomes = [name for name in events if name != shown] + (columns.free(_AMOUNTS) if unit else [])
    asked = options.get("metric") or options.get("successes_column") or options.get("reward_column")
    metric = _one(columns, "metric", asked or options.get("revenue_column"), outcomes, outcomes)
    is_shown = codes == events.index(shown)
    amounts = 1.0 * (codes == events.index(metric)) if metric in events else table.numbers(metric, blank=True)
    if unit is None:
        count = columns.find("count", *TRIALS, ["value"] if column_key(event) == "metric" else [])
        # With a row for each figure, and not for each event, results have about as many rows as showings.
        figures = columns.numbers() if not count and 2 * np.sum(amounts) > is_shown.sum() else []
        require(
            not figures,
            f"{table.name} has {', '.join(map(repr, figures[:3]))} beside {event!r}; put the numbers of events in "
            "one column named count, or remove the numbers if each row is one event.",
            FileError,
        )
        weights = table.numbers(count, counts=True) if count else 1.0
        new = {shown: weights * is_shown, metric: weights * amounts}
        layout = Layout("successes", metric, shown, metric, is_total=True)
        how = f"counted the events in {event!r}" + (f" by {count!r}" if count else "")
    else:
        rows, pairs = _by_unit(table, unit, arm, is_shown)
        sums = np.bincount(pairs, np.nan_to_num(amounts))[pairs[rows]].astype(float)
        new = {metric: np.minimum(sums, 1) if metric in events else sums}
        if (timed := columns.free(*TIMES)) and (times := table.times(timed[0])) is not None:
            firsts = np.full(pairs.max() + 1, np.nan)
            np.fmin.at(firsts, pairs, np.where(np.abs(amounts) > 0, times, np.nan))
            new["reward_time"] = firsts[pairs[rows]]
        table = table.keep(rows)
        layout = Layout("rewards", metric)
        how = f"made a row for each {unit!r} with a {shown!r} in {event!r}"
    wanted = {arm, *columns.spare, *columns.chosen.values()} - {event, *new}
    kept = [column for column in table.columns if column in wanted]
    header = ["unit" if column == unit and column in ids else column for column in kept]
    return InputTable.stacked(table.name, [*header, *new], [(table, [*kept, *new.values()])]), layout, how


def _exposures(events: Sequence[str]) -> list[str]:
    return [name for name in events if column_key(name) in EXPOSURES or column_key(name) in TRIALS[0]]


def _one(columns: Columns, role: str, asked: str | None, usual: Sequence[str], possible: Sequence[str]) -> str:
    found = meant_by(asked, possible) if asked else usual
    what = "shows an arm" if role == "trials_column" else "is the result"
    doubt = f"it is not clear which event in {columns.table.name} {what}"
    require(len(found) == 1, f"{doubt}; give {columns.advice(role, found or possible)}.", FileError)
    return found[0]


def _by_unit(table: InputTable, unit: str, arm: str, is_shown: np.ndarray) -> tuple[Ints, Ints]:
    """The first row that shows each unit each arm, and for every row a number for its unit and arm."""
    units, (names, arms) = table.labels(unit).codes, table.labels(arm, blank=True)
    if "" in names:  # A purchase is often logged without the arm: it belongs to the first that the unit saw.
        seen, firsts = np.unique(units[is_shown], return_index=True)
        first_arm = np.full(units.max() + 1, names.index(""))
        first_arm[seen] = arms[is_shown][firsts]
        arms = np.where(arms == names.index(""), first_arm[units], arms)
    pairs = np.unique(units * len(names) + arms, return_inverse=True)[1]
    rows = np.sort(np.flatnonzero(is_shown)[np.unique(pairs[is_shown], return_index=True)[1]])
    return rows, pairs
