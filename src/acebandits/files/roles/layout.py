"""What each row holds: one reward, or totals in one of several forms."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from acebandits.errors import FileError, require
from acebandits.files import names
from acebandits.files.cells import number
from acebandits.files.names import METRICS, PER_VISITOR, SDS, TRIALS, column_key
from acebandits.files.options import FileOptions
from acebandits.files.roles.columns import Columns
from acebandits.files.roles.metrics import find_metric, vote_columns
from acebandits.files.table import InputTable

Form = Literal["means", "successes", "gaussian", "revenue", "votes", "rewards"]


@dataclass(frozen=True)
class Layout:
    """`metric` is the column of results, or "" in a mere list of arms. The others are None where they are not used."""

    form: Form
    metric: str
    trials: str | None = None
    successes: str | None = None
    failures: str | None = None
    sd: str | None = None
    votes: Mapping[str, float] = field(default_factory=dict)
    is_total: bool = False  # whether `metric` is a sum over the row's trials, and not their mean
    is_cost: bool = False

    @property
    def is_log(self) -> bool:
        """Whether each row is one decision. Otherwise the table holds totals."""
        return self.form == "rewards" and self.trials is None

    def __str__(self) -> str:
        if not self.metric:
            return "no results yet"
        metric, trials = repr(self.metric), repr(self.trials)
        counted = f", counted by {trials}" if self.trials else ""
        ratings = sorted(self.votes.items(), key=lambda pair: pair[1])
        return {
            "successes": f"successes from {metric}, "
            + (f"failures from {self.failures!r}" if self.failures else f"trials from {trials}"),
            "means": f"means from {metric}{counted}",
            "gaussian": f"Gaussian rewards with {'totals' if self.is_total else 'means'} from {metric} "
            f"and spread from {self.sd!r}{counted}",
            "revenue": f"{metric} for each of {trials}, with all of an arm's {self.successes!r} worth the same",
            "votes": "votes from " + ", ".join(f"{column!r} (worth {rating:g})" for column, rating in ratings),
            "rewards": f"one {'cost' if self.is_cost else 'reward'} a row from {metric}{counted}",
        }[self.form]


def find_layout(columns: Columns, options: FileOptions, arms_repeat: bool, expects_log: bool) -> Layout:
    table, chosen = columns.table, columns.chosen
    # A log's own figures, such as a visitor's sessions or a decision's probability, are neither trials nor means.
    may_be_log = (arms_repeat or expects_log) and "trials_column" not in chosen and not columns.free(names.PEOPLE)
    has_log_columns = may_be_log and bool(table.matching([*names.UNITS[0], *names.UNITS[1], *names.PROPENSITIES]))
    column, kind = find_metric(columns, options, may_be_log, expects_log)
    if kind == "votes":
        votes = vote_columns(table, options.get("vote_columns"))
        for vote in votes:
            columns.take("vote_columns", vote)
        return Layout("votes", "rating", votes=votes, is_total=True)
    if column != chosen.get(f"{kind}_column"):
        columns.take("metric", column)
    if arms_repeat and kind in ("successes", "reward") and (count := _count_of_each_answer(columns, column)):
        return Layout("rewards", column, columns.take("trials_column", count))
    is_log = may_be_log and kind != "mean" and _is_log(columns, column, kind, has_log_columns, expects_log)
    if is_log or ("reward_column" in chosen and "trials_column" not in chosen):
        return Layout("rewards", column, is_cost=column_key(column) in names.COSTS)

    unusual = filter(names.ends_in_trials, columns.numbers()) if kind == "successes" else ()
    trials = columns.find("trials_column", *TRIALS, unusual)
    require(
        "%" not in (trials or "") or "trials_column" in chosen,
        f"{trials!r} in {table.name} is a share, not a count; add a column of counts, or name one with "
        "`trials_column=`.",
        FileError,
    )
    if kind == "successes" and (trials or columns.free(names.FAILURES)):
        failures = None if trials else columns.find("failures", names.FAILURES)
        return Layout("successes", column, trials, column, failures, is_total=True)
    is_total = kind == "revenue" and column_key(column) not in PER_VISITOR
    if kind == "mean" or (kind == "revenue" and (trials or not is_total)):
        return _with_spread(
            columns, Layout("means" if kind == "mean" else "revenue", column, trials, is_total=is_total)
        )
    is_declared = not trials and expects_log and (has_log_columns or options.get("reward_range") is not None)
    if not is_declared and "reward_column" not in chosen:
        _check_one_reward_a_row(columns, column, kind, trials)
    return Layout("rewards", column, trials, is_cost=kind == "cost")


def _is_log(columns: Columns, column: str, kind: str, has_log_columns: bool, expects_log: bool) -> bool:
    """Whether each row is one decision, whatever counts stand beside it. Units and propensities mark a log."""
    key = column_key(column)
    is_logged = expects_log and any(key in usual for usual in names.LOGGED_REWARDS)
    if key in PER_VISITOR or columns.free(names.FAILURES):
        return False
    if kind != "successes" and (has_log_columns or (is_logged and not columns.free(*TRIALS))):
        return True
    is_named_as_one = key in names.FLAGS or (has_log_columns and key in names.SUCCESS)
    is_named_as_one |= is_logged and not columns.free(names.FREQUENCIES)
    return is_named_as_one and bool(columns.free(*TRIALS)) and _are_single(columns.table, column)


def _count_of_each_answer(columns: Columns, column: str) -> str | None:
    """The column of counts, if each arm has a row for those who converted and another for those who did not."""
    table, chosen, arms = columns.table, columns.chosen, columns.holding("name_column")
    usual = [] if columns.free(*names.UNITS) else columns.free(names.PEOPLE + names.FREQUENCIES)
    usual = columns.holding("trials_column") or usual
    # With just two rows for each arm, any number may be the count: pandas leaves it under a name such as user_id.
    is_paired = set(Counter(table.sample(arms[0])).values()) == {2} and "reward_column" not in chosen
    others = [c for c in columns.spare if is_paired and any(number(cell, ".") > 1 for cell in table.sample(c))]
    if column_key(column) not in (*names.FLAGS, *names.SUCCESS, *METRICS["reward"]) or not (usual or others):
        return None
    if not np.isin(answers := table.numbers(column, blank=True), (0, 1)).all():
        return None
    cells = table.alike([*arms, *columns.holding("by"), *columns.words(), *columns.dates()])
    if not cells.max() + 1 < len(table) == len(np.unique(2 * cells + answers)):
        return None
    require(
        len(usual) == 1,
        f"a row of {table.name} may stand for many visitors; give {columns.advice('trials_column', usual or others)} "
        f"to say how many, or {columns.advice('reward_column', [column])} if each row is one reward.",
        FileError,
    )
    return usual[0]


def _with_spread(columns: Columns, layout: Layout) -> Layout:
    """Means or revenue, with the standard deviation or the conversions that show how rewards vary."""
    column = layout.metric
    sd = columns.find("sd_column", [*SDS, *(f"{column}_{sd}" for sd in SDS), *(f"{sd}_{column}" for sd in SDS)])
    if sd and ("sd_column" in columns.chosen or column_key(column) not in names.RATES):
        return replace(layout, form="gaussian", sd=sd)
    if layout.form == "means":
        return layout
    successes = columns.find("successes_column", METRICS["successes"])
    require(
        layout.trials and successes,
        f"{columns.table.name} does not show how {column!r} varies between visitors; add columns of visitors and "
        "conversions, or of its standard deviation (sd).",
        FileError,
    )
    return replace(layout, successes=successes)


def _check_one_reward_a_row(columns: Columns, column: str, kind: str, trials: str | None) -> None:
    """Refuse what may be totals, whose trials have an unusual name or whose results have a vague one."""
    table = columns.table
    require(
        kind != "successes" or _are_single(table, column),
        f"{table.name} has {column!r} but no column of trials, such as visitors; give "
        f"{columns.advice('trials_column', columns.numbers())}, "
        f"or {columns.advice('reward_column', [column])} if each row is one reward.",
        FileError,
    )
    if trials:  # A row may say how many people gave one rating, and not what their ratings came to.
        is_named_so = column_key(column) in ("rating", "stars") and column_key(trials) in names.FREQUENCIES
        is_clear = is_named_so and not (table.numbers(column) % 1).any()
    else:
        is_clear = bool(kind) or not columns.numbers() or _are_single(table, column)
    if not is_clear:
        ways = " or ".join(columns.advice(f"{each}_column", [column]) for each in METRICS)
        raise FileError(
            f"{table.name} has {column!r} beside {trials or columns.numbers()[0]!r}, so it could be a total, a mean or "
            f"one reward; give {ways}."
        )


def _are_single(table: InputTable, column: str) -> bool:
    values = table.numbers(column, blank=True)
    return not np.any((values < 0) | (values > 1))
