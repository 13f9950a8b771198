"""Totals by arm, and perhaps by period and segment. Arms are compared within each period."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from acebandits.audits.contexts import read_segments
from acebandits.audits.options import AuditOptions
from acebandits.audits.split import check_counts
from acebandits.audits.tally import Tally, unchanging_split
from acebandits.errors import FileError, LimitError, require
from acebandits.files.arms.files import pool
from acebandits.files.arms.totals import ArmTotals
from acebandits.files.options import FileOptions
from acebandits.files.periods import TIME_OF_DAY, time_order
from acebandits.files.roles.deciding import Roles
from acebandits.files.table import InputTable, Labels
from acebandits.inference import evidence, movement
from acebandits.inference.betting import ratio
from acebandits.inference.periods import Periods
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_COMPARED_ARMS, MAX_PAIRED_ARMS

_MOST_PERIODS = 10_000


@dataclass(frozen=True)
class Totals:
    """Each cell is one arm in one period and segment. Rewards are on the [0, 1] scale."""

    name: str
    names: tuple[str, ...]
    reward_range: tuple[float, float]
    cells: Array  # (segment, period and arm; cells)
    moments: Array  # (pulls, sum of rewards and sum of their squares; cells)
    segments: tuple[str, ...]
    period: str | None  # the column that gave them
    lacks_spread: bool

    def by_segment(self) -> Iterator[tuple[str, Self]]:
        for code, name in enumerate(self.segments):
            if self.moments[0, (own := self.cells[0] == code)].any():
                yield name, replace(self, cells=self.cells[:, own], moments=self.moments[:, own], segments=())

    def tally(self, expected: Array | None) -> Tally:
        """An arm's share of a period's traffic stands for its probability, so the weights balance exactly."""
        count, (_, periods, arms) = len(self.names), self.cells
        moments = np.zeros((periods.max() + 1, count, 3))
        np.add.at(moments, (periods, arms), self.moments.T)
        pulls, sums, squares = moments[moments[..., 0].any(axis=1)].transpose(2, 0, 1)
        sizes = pulls.sum(axis=1, keepdims=True)
        shares = pulls / sizes
        totals = sum(map(evidence.of_groups, shares, pulls, sums, squares), evidence.empty(count))
        starts = np.repeat(sizes.cumsum() - sizes[:, 0], count).astype(np.int64)
        arms = np.tile(np.arange(count), len(pulls))
        alone = Periods(stand_alone=count > MAX_PAIRED_ARMS)
        terms = np.array([pulls, sums, pulls]) * (alone.stand_alone | (shares == 1))
        trend = movement.terms(np.where(pulls > 0, shares, 1), pulls, sums, squares).reshape(4, -1)
        return Tally(
            None if expected is None else check_counts(pulls.sum(axis=0), expected),
            totals,
            alone.added(starts, arms, terms.reshape(3, -1)),
            movement.NO_TREND.added(starts, arms, trend) if self.period else movement.NO_TREND,
            pulls,
            unchanging_split(pulls),
        )


def read_totals(roles: Roles, reading: FileOptions, options: AuditOptions) -> tuple[Totals, str]:
    """The totals, and a note on how they were read. To minimise, each reward is negated."""
    name = roles.table.name
    is_plain = str(options.target) == "uniform" and not options.features and not options.probability
    require(is_plain, f"{name} holds totals, and only a log of decisions can value another policy.")
    results, by_group = pool(roles, reading)
    whole = by_group[""]
    require(
        whole.counts is not None and whole.counts.any(), f"{name} counts no visitors; add a column of them.", FileError
    )
    count = len(whole.names)
    require(count <= MAX_COMPARED_ARMS, f"{name} has {count:,} arms; the limit is {MAX_COMPARED_ARMS:,}.", LimitError)
    low, high = _range(whole, name)
    period, periods = _periods(results.table, [] if reading.get("cumulative") else roles.columns.dates())
    segments = read_segments(results.table, roles.columns.chosen.get("by")) or Labels((), np.zeros_like(periods))
    cells, cell_of_row = np.unique([segments.codes, periods, results.arms], axis=1, return_inverse=True)
    parts = replace(results, arms=cell_of_row.ravel()).totals(("",) * cells.shape[1], None)
    assert parts.counts is not None
    pulls, means = parts.counts, np.nan_to_num(parts.means)
    sums = _carried(pulls, pulls * (means - low) / (high - low), cells[2])
    squares = sums  # Rewards at the ends of the range vary the most.
    if parts.squares is not None:
        squares = np.minimum((parts.squares - low * pulls * (2 * means - low)) / (high - low) ** 2, sums)
    if options.minimise:
        sums, squares, (low, high) = pulls - sums, pulls - 2 * sums + squares, (0 - high, 0 - low)
    moments, lacks_spread = np.array([pulls, sums, squares]), whole.form in ("revenue", "means")
    totals = Totals(name, whole.names, (low, high), cells, moments, segments.names, period, lacks_spread)
    return totals, roles.note(*results.remarks, *([f"arms compared within each {period!r}"] if period else []))


def _range(totals: ArmTotals, name: str) -> tuple[float, float]:
    seen = np.concatenate([values for values, _ in totals.histograms or ()] or [totals.means])
    needs = f"give the least and greatest possible reward with `reward_range=(LOW, HIGH)`, as {name} has"
    require(totals.reward_range or totals.form not in ("revenue", "gaussian"), f"{needs} only means or totals.")
    low, high = totals.reward_range or ((seen.min(), seen.max()) if totals.form == "votes" else (0.0, 1.0))
    require(not np.any((seen < low) | (seen > high)), f"{needs} rewards outside {low:g} to {high:g}.")
    return float(low), float(high)


def _carried(pulls: Array, sums: Array, arms: Array) -> Array:
    """A click dated later than its impression can overfill a cell. The arm's other cells take the excess."""
    excess, room = np.maximum(sums - pulls, 0), np.maximum(pulls - sums, 0)
    return np.asarray(sums - excess + room * ratio(np.bincount(arms, excess), np.bincount(arms, room))[arms])


def _periods(table: InputTable, dates: list[str]) -> tuple[str | None, Array]:
    """The first column of periods, and each row's place in time. Times of day are ignored."""
    for column in dates:
        names, codes = table.labels(column, blank=True)
        days = [TIME_OF_DAY.sub("", name) for name in names]
        if 1 < len(distinct := list(dict.fromkeys(days))) <= _MOST_PERIODS:
            places = {distinct[at]: place for place, at in enumerate(time_order(distinct))}
            return column, np.array([places[day] for day in days])[codes]
    return None, np.zeros(len(table), dtype=np.int64)
