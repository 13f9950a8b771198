"""`plan`: which policy, for how long, at what cost."""

import os
from collections.abc import Iterable
from typing import Unpack

import numpy as np

from acebandits.bandits.files import FileOptions
from acebandits.bandits.totals import ArmTotals
from acebandits.errors import require, whole_number
from acebandits.live.confidence.status import checked_control
from acebandits.planning import wording
from acebandits.planning.advice import ACCEPTED_RISK
from acebandits.planning.courses import Course, Stage
from acebandits.planning.inputs import (
    USUAL_SPREAD,
    checked_baseline,
    checked_epsilon,
    checked_runs,
    checked_totals,
    on_one_line,
    percentage,
    positive,
)
from acebandits.planning.lineup import lineup
from acebandits.planning.outcomes import Kind, Outcome
from acebandits.planning.plans import Plan
from acebandits.planning.schedule import Schedule
from acebandits.planning.sizes import Size
from acebandits.planning.worlds import Worlds
from acebandits.policies.catalogue import PolicyLike
from acebandits.simulation.progress import progress_bar


def plan(
    arms: str | os.PathLike[str] | ArmTotals | Iterable[float],
    *,
    per_day: float,
    days: float,
    control: str | None = None,
    lift: str | None = None,
    epsilon: float | None = None,
    update_every: str = "1d",
    value: float | None = None,
    policies: PolicyLike | Iterable[PolicyLike] | None = None,
    ab_days: float | None = None,
    baseline: str | float | None = None,
    spread: str = USUAL_SPREAD,
    cap: float | None = None,
    runs: float | None = None,
    seed: int = 1,
    workers: int | None = None,
    progress: bool | None = None,
    **file_options: Unpack[FileOptions],
) -> Plan:
    """Say what each policy and a plain A/B test would cost on this traffic, and which to run.

    Parameters
    ----------
    arms
        A file of variants, visitors and conversions or revenue, with options such as `metric` as in `read_arms`;
        or what `read_totals` returned; or a list of conversion rates to take as the truth.
    per_day, days
        The visitors a day, and the length of the plan.
    control
        By default the arm named control, baseline or original, or else the first.
    lift, epsilon
        The smallest lift that matters, in one of two forms: a share of the control's mean, "5%" by default; or
        in reward a visitor, such as 0.0015.
    update_every
        The time between updates of the policy, such as "6h" or "7d".
    value
        What a conversion is worth.
    policies
        By default, a few that suit the metric.
    ab_days
        The length of the A/B test. By default, the days that it needs, as far as they fit in the plan.
    baseline
        The conversion rate to expect, such as "3%". Needed only if the file has no conversions yet.
    spread
        By how much variants usually differ, as a standard deviation. The counts outweigh it.
    cap
        For revenue: a greater order counts as this. By default about one order in a hundred is greater.
    runs, seed, workers, progress
        As in `simulate`. There are 1,000 runs by default, and fewer for many arms or updates.
    """
    totals, schedule = checked_totals(arms, file_options), Schedule.of(per_day, days, update_every)
    control = checked_control(totals.names, None if control is None else on_one_line(control))
    seed = whole_number(seed, "the seed", 0, 2**64)
    worlds = Worlds.of(
        totals,
        baseline=None if baseline is None else checked_baseline(baseline),
        spread=percentage(spread, "the spread"),
        cap=None if cap is None else positive(cap, "the cap"),
        runs=checked_runs(runs, schedule, len(totals.names)),
        seed=seed,
    )
    require(value is None or not worlds.orders, "revenue is money already; leave --value out.")
    worth = 1.0 if worlds.orders else None if value is None else positive(value, "the value of a conversion")
    epsilon = checked_epsilon(worlds, control, lift, epsilon)
    test_days = min(Size.of(worlds, schedule, control, epsilon).days, schedule.days)
    if ab_days is not None:
        test_days = whole_number(ab_days, "the length of the A/B test in days", 1, schedule.days)
    entrants = lineup(policies, worlds, schedule, epsilon)

    def outcome(name: str, kind: Kind, policy: str | None, length: int, course: Course) -> Outcome:
        is_wrong = worlds.is_bad(worlds.gaps[np.arange(len(worlds)), course.final_arm], epsilon)
        return Outcome(name, kind, policy, length, course, is_wrong, worth)

    with progress_bar(len(worlds) * (len(entrants) + 1), progress) as on_runs:
        stage = Stage(worlds, schedule, epsilon, seed, workers, on_runs)
        played = [outcome(e.name, "policy", e.text, schedule.days, stage.play(e.policy)) for e in entrants]
        split, leaders = stage.even_split()

    def ab_test(length: int) -> Outcome:
        course = stage.ship(leaders[:, length - 1], split, length)
        return outcome(f"A/B test for {wording.days(length)}", "ab_test", "uniform", length, course)

    tests = [ab_test(test_days)]
    if ab_days is None:  # A policy that beats only a needlessly long test has shown nothing.
        risk = max(ACCEPTED_RISK, tests[0].is_wrong.mean())
        safe = (test for test in map(ab_test, range(1, schedule.days + 1)) if test.is_wrong.mean() <= risk)
        cheapest = min(safe, key=lambda test: test.course.lost[:, -1].mean())
        tests += [cheapest] * (cheapest.test_days != test_days)
    untested = {worlds.leader: "ship", worlds.names.index(control): "keep"} if not worlds.is_known else {}
    no_tests = [
        outcome(f"No test: {verb} {worlds.names[arm]!r}", "no_test", None, 0, stage.ship(np.full(len(worlds), arm)))
        for arm, verb in reversed(untested.items())
    ]
    return Plan(totals, worlds, schedule, control, epsilon, seed, tuple(played), tuple(tests), tuple(no_tests))
