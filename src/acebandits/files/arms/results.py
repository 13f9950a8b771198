"""The numbers in each row of results, checked, and their totals by arm."""

from dataclasses import dataclass, field

import numpy as np

from acebandits.errors import FileError, require
from acebandits.files.arms.totals import ArmTotals, Histogram
from acebandits.files.cells import NOTHING
from acebandits.files.names import GOOGLE_ADS, column_key
from acebandits.files.roles.layout import Layout
from acebandits.files.table import InputTable
from acebandits.jit.arrays import Floats, Ints

_FILL_IN = "give a number or remove the row"


@dataclass(eq=False)
class Results:
    """Row i belongs to arm `arms[i]`. `values` are totals or means, as the layout says. A blank has become 0."""

    table: InputTable
    layout: Layout
    arms: Ints
    trials: Floats
    values: Floats
    successes: Floats | None = None
    variances: Floats | None = None
    votes: np.ndarray | None = None  # by rating and row
    remarks: list[str] = field(default_factory=list)  # what the user should know

    @property
    def sums(self) -> Floats:
        return self.values if self.layout.is_total else self.values * self.trials

    @property
    def means(self) -> Floats:
        return np.nan_to_num(_ratio(self.values, self.trials)) if self.layout.is_total else self.values

    def totals(self, names: tuple[str, ...], reward_range: tuple[float, float] | None) -> ArmTotals:
        layout, arms = self.layout, self.arms

        def add_up(values: Floats) -> Floats:
            return np.bincount(arms, values, len(names)).astype(float)

        form, counts, sums = layout.form, add_up(self.trials), add_up(self.sums)
        means, sds, histograms = _ratio(sums, counts), None, None
        successes = None if self.successes is None else add_up(self.successes)
        if form in ("means", "gaussian"):
            # Weighing by shares leaves the mean of an arm with one row exactly as it was typed.
            means = add_up(_ratio(self.trials, counts[arms]) * self.means)
        if self.variances is not None:
            between = self.trials * np.nan_to_num(self.means - means[arms]) ** 2
            squares = add_up(np.maximum(self.trials - 1, 0) * self.variances + between)
            sds = np.sqrt(np.where(counts > 1, _ratio(squares, counts - 1), add_up(self.variances * self.trials)))
        elif self.votes is not None:
            ratings = np.array(list(layout.votes.values()))
            histograms = tuple(Histogram(ratings, row) for row in np.transpose(list(map(add_up, self.votes))))
        elif form == "rewards" and np.any((self.values != 0) & (self.values != 1)):
            by_arm = np.split(arms.argsort(kind="stable"), np.bincount(arms).cumsum()[:-1])
            histograms = tuple(Histogram.of(self.values[rows], self.trials[rows]) for rows in by_arm)
        elif form == "rewards" or (form == "means" and layout.trials and not reward_range):
            form, successes = "successes", sums
        if form in ("means", "gaussian") and not layout.trials:
            require(
                counts.max() == 1,
                f"arm {names[counts.argmax()]!r} has several rows in {self.table.name} and no counts to "
                "weigh them by; add a column count, or use `reward_column=` if each row is one reward.",
                FileError,
            )
            return ArmTotals(form, layout.metric, names, means, sds=sds, reward_range=reward_range)
        metric = layout.metric or "conversions"  # A mere list of arms has none yet.
        return ArmTotals(form, metric, names, means, counts, successes, sds, histograms, reward_range)


def read_results(table: InputTable, layout: Layout, arms: Ints, reward_range: tuple[float, float] | None) -> Results:
    if not layout.metric:
        return Results(table, layout, arms, *np.zeros((3, len(table))))
    if layout.votes:
        votes = np.array([_counts(table, column) for column in layout.votes])
        return Results(table, layout, arms, votes.sum(axis=0), list(layout.votes.values()) @ votes, votes=votes)
    column, trials = layout.metric, _trials(table, layout)
    if layout.successes:
        return _with_successes(table, layout, arms, trials)
    # Where only conversions are marked, removing the other rows would make every rate 100%.
    remedy = "write 0 if there was no reward, or remove the row if it is not known" if layout.is_log else _FILL_IN
    found = Results(table, layout, arms, trials, _filled(table, column, trials > 0, remedy))
    if layout.is_total:
        table.check((trials > 0) | (found.values == 0), column, f"it must be 0 where {layout.trials} is 0")
    if layout.is_cost:
        found.values, found.remarks = 0 - found.values, ["a reward is the negative of a cost"]
    if layout.sd:  # A single observation has no standard deviation, and needs none.
        spread = _filled(table, layout.sd, trials > (1 if layout.trials else 0))
        table.check(spread >= 0, layout.sd, "give 0 or more")
        found.variances = spread if "variance" in layout.sd.lower() else spread**2
    if layout.form == "means":
        found.values, (low, high) = _as_fractions(table, column, found.values), reward_range or (0, 1)
        remedy = f"give means from {low:g} to {high:g} (or with a % sign), a column sd, or a wider `reward_range=`"
        table.check(((low <= found.values) & (found.values <= high)) | (trials == 0), column, remedy)
    return found


def _with_successes(table: InputTable, layout: Layout, arms: Ints, trials: Floats) -> Results:
    column, remarks = str(layout.successes), []
    # Google Ads shares the credit for a conversion among ads.
    is_whole = not (GOOGLE_ADS in table.columns and column_key(column) in ("conversions", "all_conv"))
    successes = _counts(table, column, trials > 0, is_whole)
    table.check(successes >= 0, column, "give 0 or more")
    if layout.failures:
        trials = successes + _counts(table, layout.failures)
    # A click may be dated later than its impression, so only an arm's total must be within its trials.
    is_over, is_possible = successes > trials, np.bincount(arms, trials - successes) >= 0
    remedy = f"that is more than its {layout.trials}, as is the arm's total, so check the two columns"
    table.check(~is_over | is_possible[arms], column, remedy)
    if is_over.any() and trials[is_over].any():  # In a list of events, each click has a row with no trials.
        remarks.append(f"kept {_count(is_over, 'row')} with more {column!r} than {layout.trials!r}")
    if (is_blank := np.isnan(table.numbers(column, blank=True, counts=is_whole)) & (trials > 0)).any():
        table.check(~is_blank | successes.any(), column, "no row has any, so check the column or write 0")
        remarks.append(f"counted {_count(is_blank, 'blank')} in {column!r} as 0")
    values = successes
    if layout.form == "revenue":
        values = _filled(table, layout.metric, successes > 0)
        table.check((values == 0) | (successes > 0), layout.metric, f"it must be 0 where {column} is 0")
    return Results(table, layout, arms, trials, values, successes, remarks=remarks)


def _trials(table: InputTable, layout: Layout) -> Floats:
    """Each row's count: 1 if the file has none, and 0 in an empty row of an arm that is yet to start."""
    if layout.trials is None:
        return np.ones(len(table))
    trials = table.numbers(layout.trials, blank=True, counts=True)
    if np.isnan(trials).any():
        has_result = np.abs(table.numbers(layout.metric, blank=True)) > 0
        table.check(~(np.isnan(trials) & has_result), layout.trials, "give the count")
    return np.nan_to_num(trials)


def _counts(table: InputTable, column: str, needed: np.ndarray | bool = True, is_whole: bool = True) -> Floats:
    """Reports and pivot tables leave a count of none empty or write a dash, but "n/a" does not say none."""
    if np.isnan(values := table.numbers(column, blank=True, counts=is_whole)).any():
        cells, codes = table.labels(column, blank=True)
        table.check(~(np.isnan(values) & needed) | np.isin(cells, NOTHING)[codes], column, _FILL_IN)
    return np.nan_to_num(values)


def _filled(table: InputTable, column: str, needed: np.ndarray, remedy: str = _FILL_IN) -> Floats:
    """A column that may be empty, and then 0, only in rows that do not need it."""
    values = table.numbers(column, blank=True)
    table.check(~(np.isnan(values) & needed), column, remedy)
    return np.nan_to_num(values)


def _as_fractions(table: InputTable, column: str, means: Floats) -> Floats:
    """Under a header such as "CTR (%)", a bare 3.5 is 0.035. So it is under Meta's "CTR (all)"."""
    is_metas = column.casefold() == "ctr (all)"
    if not (is_metas or "%" in column) or any("%" in cell for cell in table.labels(column, blank=True).names):
        return means
    require(
        is_metas or means.max() > 1,
        f"{column!r} in {table.name} could hold percentages or fractions; put a % sign after "
        "each number, or take it out of the header.",
        FileError,
    )
    return means / 100


def _count(mask: np.ndarray, noun: str) -> str:
    return f"1 {noun}" if mask.sum() == 1 else f"{mask.sum():,} {noun}s"


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)
