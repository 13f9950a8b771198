"""Checking what a plan is asked, and filling in what it is not."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from acebandits.bandits.bandit import arm_names
from acebandits.errors import LimitError, as_list, finite_number, require, whole_number
from acebandits.files.arms.files import read_totals
from acebandits.files.arms.totals import ArmTotals
from acebandits.files.options import FileOptions
from acebandits.limits import MAX_PLANNED_ARMS, MAX_PLANNED_RUNS
from acebandits.live.decision import arm_names as live_names
from acebandits.planning.scenarios import Scenarios
from acebandits.planning.schedule import Schedule

_RUNS, _FEWEST_RUNS = 1000, 200


def checked_totals(arms: str | os.PathLike[str] | ArmTotals | Iterable[float], options: FileOptions) -> ArmTotals:
    if isinstance(arms, str | os.PathLike):
        totals = read_totals(arms, **options)
    else:
        require(not options, f"{next(iter(options), '')} is no option here; give a file's path, or leave it out.")
        if isinstance(arms, ArmTotals):
            totals = arms
        else:
            require(isinstance(arms, Iterable), f"{arms!r} is not a file or a list of rates; give one of those.")
            rates = np.array([finite_number(rate, "a rate") for rate in as_list(arms, "variants", MAX_PLANNED_ARMS)])
            totals = ArmTotals("means", "mean", arm_names(None, len(rates)), rates)
    count = len(totals.names)
    require(
        count > 1,
        "with only one variant there is nothing to compare; add a row for each variant that you want to try, "
        "with 0 visitors if it is new.",
    )
    require(
        count <= MAX_PLANNED_ARMS,
        f"{count:,} variants are too many to plan, and the limit is {MAX_PLANNED_ARMS}; pick some with `where=`.",
        LimitError,
    )
    return replace(totals, names=live_names(map(on_one_line, totals.names)))


def on_one_line(name: str) -> str:
    """A cell may hold line breaks, which the name of a live arm may not."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", str(name))


def checked_runs(given: float | None, schedule: Schedule, arms: int) -> int:
    if given is not None:
        return whole_number(given, "the number of runs", 20, MAX_PLANNED_RUNS)
    work = len(schedule.update_times) * arms * (1 + arms / 20) + schedule.looks * arms**2 / 4
    return min(max(int(5e5 / work) // 100 * 100, _FEWEST_RUNS), _RUNS)


def checked_epsilon(scenarios: Scenarios, control: str, lift: str | None, epsilon: float | None) -> float:
    require(lift is None or epsilon is None, "`lift=` and `epsilon=` both give the smallest lift; give only one.")
    mean = float(scenarios.usual_means[scenarios.names.index(control)])
    if epsilon is None:
        require(mean > 0, "the control never converts, so a lift cannot be a share of it; give `epsilon=`.")
        lift = "5%" if lift is None else lift
        share = percentage(lift, "the lift", " of the control's mean, or an amount with `epsilon=`")
        epsilon = float(f"{share * mean:.4g}")
    epsilon = positive(epsilon, "epsilon")
    require(
        1e-9 <= epsilon / scenarios.scale < 1 and epsilon <= max(mean, scenarios.scale - mean),
        f"no variant can differ measurably by {epsilon:g} from the control's {mean:.3g}; give a lift such as 5%.",
    )
    return epsilon


def percentage(text: str, what: str, alternative: str = "") -> float:
    """The % sign is required: a bare 0.05 or 5 could mean several things."""
    require(str(text).strip().endswith("%"), f"{what} is {text}; give a percentage, such as 5%{alternative}.")
    return positive(str(text).strip()[:-1], what) / 100


def checked_baseline(given: str | float) -> float:
    rate = percentage(str(given), "the baseline") if "%" in str(given) else positive(given, "the baseline")
    require(rate < 1, f"the baseline is {given}; give a conversion rate below 100%, such as 3%.")
    return rate


def positive(given: Any, what: str) -> float:
    number = finite_number(given, what)
    require(1e-12 <= number <= 1e15, f"{what} is {number:g}; give a number above 0, of an everyday size.")
    return number
