"""Rows that each count everything up to their date, so that adding them up would count visitors many times."""

import numpy as np

from acebandits.errors import FileError, require
from acebandits.files.arms.results import Results
from acebandits.files.names import PERIODS
from acebandits.files.roles.deciding import Roles
from acebandits.files.table import paired
from acebandits.jit.arrays import Floats, Ints

# Two days' running totals differ about twofold. Two separate days differ less, but half the time they rise.
_GROWTH_OVER_TWO_ROWS = 1.5
_ROUNDED_RATE = 0.95


def latest_rows(roles: Roles, results: Results) -> np.ndarray:
    """Which rows are the latest of their arm and segment."""
    table, dates = roles.table, roles.columns.dates()
    no_counts = f"{table.name} has no counts that could be running totals; leave out `cumulative=`."
    require(counts := _counts(results), no_counts, FileError)
    series, sizes = _series(roles, results.arms), np.sum(counts, axis=0)
    if dates:
        _, firsts, days = np.unique(table.alike(dates, series), return_index=True, return_inverse=True)
        remedy = "this arm has other counts for it above, so pick rows with `where=`, or name segments in words"
        table.check(sizes == sizes[firsts[days]], dates[0], remedy)
    return np.isin(np.arange(len(table)), np.lexsort((sizes, series))[np.bincount(series).cumsum() - 1])


def refuse_if_growing(roles: Roles, results: Results) -> None:
    if not (counts := _counts(results)):
        return
    table, dates, slack = roles.table, roles.columns.dates(), [1.0] * len(counts)
    if results.layout.form == "means":
        counts, slack = [*counts, results.sums.clip(0)], [*slack, _ROUNDED_RATE]
    ways = [series := _series(roles, results.arms)]
    if dates:  # Rows of a series that share a date may be segments that only a number tells apart, such as stores.
        days = table.alike(dates, series)
        order = days.argsort(kind="stable")
        ways.append(paired(series, order.argsort() - np.searchsorted(days[order], days)))
    require(
        not any(_keep_growing(each, np.transpose(counts), slack) for each in ways),
        f"each arm's counts in {table.name} grow from one date or row to the next, so they may be running totals; "
        "give `cumulative=True` to use only the latest, or `cumulative=False` to add them up.",
        FileError,
    )


def _counts(results: Results) -> list[Floats]:
    """The trials, and all else that could only grow. There is nothing if the file does not count them."""
    layout = results.layout
    if results.votes is not None:
        return [results.trials, *results.votes]
    if layout.successes and results.successes is not None:
        return [results.trials, results.successes]
    return [results.trials] if layout.trials and layout.form != "rewards" else []


def _series(roles: Roles, arms: Ints) -> Ints:
    """Numbers the rows alike that follow one arm, in one segment such as a device, through time."""
    table, words = roles.table, roles.columns.words() + roles.columns.holding("by")
    series = table.alike(words, arms)
    # Words that differ in every row of an arm may be its dates: Monday, Tuesday and so on.
    is_dated = any(map(roles.columns.varies, table.matching(PERIODS)))
    is_dated |= np.bincount(arms).max() > 3 and any(table.alike([c], arms).max() + 1 == len(table) for c in words)
    return arms if is_dated and series.max() + 1 == len(table) else series


def _keep_growing(series: Ints, counts: np.ndarray, slack: list[float]) -> bool:
    """Whether most series have several rows, and no count ever falls, going down the file or going up."""
    lengths, rows = np.bincount(series), series.argsort(kind="stable")
    follows = series[rows[1:]] == series[rows[:-1]]
    above, below = counts[rows[:-1][follows]], counts[rows[1:][follows]]
    growth = _GROWTH_OVER_TWO_ROWS if lengths.max() == 2 else 1
    return bool(np.mean(lengths > 1) > 0.5) and any(
        np.all(slack * earlier <= later) and later[:, 0].sum() > growth * earlier[:, 0].sum()
        for earlier, later in ((above, below), (below, above))
    )
