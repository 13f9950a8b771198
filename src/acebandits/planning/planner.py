"""`plan`: which policy, for how long, at what cost."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from acebandits.errors import LimitError, as_list, require, whole_number
from acebandits.files.arms.totals import ArmTotals
from acebandits.files.options import FileOptions
from acebandits.inference.status import checked_control
from acebandits.limits import MAX_PLANNED_STEPS, MAX_POLICIES
from acebandits.live.warm_start import read_warm_start
from acebandits.planning import inputs
from acebandits.planning.advice import ACCEPTED_RISK
from acebandits.planning.outcomes import Kind, Outcome
from acebandits.planning.question import Question
from acebandits.planning.report import Plan
from acebandits.planning.runs import MOVING, Runs, learns_one_by_one, play
from acebandits.planning.scenarios import Scenarios
from acebandits.planning.schedule import Schedule
from acebandits.policies.builtin.uniform import Uniform
from acebandits.policies.catalogue import Policies, labelled_policies
from acebandits.policies.policy import Policy
from acebandits.policies.settings import Setting
from acebandits.simulation.parallel.chunks import worker_count
from acebandits.simulation.parallel.progress import progress_bar

# About this share of the traffic is split evenly under a floor.
_EVEN_TRAFFIC = 0.2
_POSTERIOR_DRAWS = 2000
# A policy after its name in the plan, and the text that gives a live experiment the very same one.
Candidate = tuple[str, str, Policy]


def plan(
    arms: str | os.PathLike[str] | ArmTotals | Iterable[float],
    *,
    per_day: float,
    days: float | None = None,
    hours: float | None = None,
    control: str | None = None,
    lift: str | None = None,
    epsilon: float | None = None,
    update_every: str | None = None,
    window: str | None = None,
    warm_start: bool = False,
    value: float | None = None,
    policies: Policies | None = None,
    ab_days: float | None = None,
    baseline: str | float | None = None,
    spread: str = "15%",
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
    per_day, days, hours
        The visitors a day, and the length of the plan in days or else in hours.
    control
        By default the arm named control, baseline or original, or else the first.
    lift, epsilon
        The smallest lift that matters, in one of two forms: a share of the control's mean, "5%" by default; or
        in reward a visitor, such as 0.0015.
    update_every
        The time between updates of the policy, such as "5m" or "7d". By default a day, or ten minutes in a plan of
        hours.
    window
        How long each visitor has to convert, such as "2d". Nothing is learnt from a visitor until then.
    warm_start
        Whether policies start from the counts in the file.
    value
        What a conversion is worth.
    policies
        One, several, or a mapping from labels to policies. By default, a few that suit the metric.
    ab_days
        The length of the A/B test. By default, the days that it needs, as far as they fit in the plan.
    baseline
        The conversion rate to expect, such as "3%". Needed only if the file has no conversions yet.
    spread
        By how much variants usually differ, as a standard deviation. The counts outweigh it.
    cap
        For revenue: a greater order counts as this. By default, high enough to keep the variants in order.
    runs, seed, workers, progress
        As in `simulate`. There are 1,000 runs by default, and fewer for many arms or updates.
    """
    totals = inputs.checked_totals(arms, file_options)
    names, schedule = totals.names, Schedule.of(per_day, days, hours, update_every, window)
    control = checked_control(names, None if control is None else inputs.on_one_line(control))
    seed = whole_number(seed, "the seed", 0, 2**64)
    draw = partial(
        Scenarios,
        totals,
        baseline=None if baseline is None else inputs.checked_baseline(baseline),
        spread=inputs.percentage(spread, "the spread"),
        cap=None if cap is None else inputs.positive(cap, "the cap"),
        seed=seed,
    )
    scenarios = draw(runs=inputs.checked_runs(runs, schedule, len(names)))
    require(value is None or not scenarios.orders, "revenue is money already; leave `value=` out.")
    value = 1.0 if scenarios.orders else None if value is None else inputs.positive(value, "the value of a conversion")
    require(not warm_start or isinstance(arms, str | os.PathLike), "a warm start reads a file; give the arms as one.")
    question = Question(
        totals=totals,
        scenarios=scenarios,
        posterior=draw(runs=_POSTERIOR_DRAWS),
        schedule=schedule,
        control=control,
        epsilon=inputs.checked_epsilon(scenarios, control, lift, epsilon),
        value=value,
        seed=seed,
        earlier_totals=read_warm_start(str(arms), list(names), **file_options)[1] if warm_start else {},
        warm_start={"warm_start": arms, **file_options} if warm_start else {},
    )
    ab_looks = None if ab_days is None else schedule.checked_test_length(ab_days)
    candidates = _candidates(question, policies)
    with progress_bar(None, progress) as on_runs:
        return _compare(question, candidates, ab_looks, partial(play, question, worker_count(workers), on_runs))


def _compare(question: Question, candidates: list[Candidate], ab_looks: int | None, run: Callable[..., Runs]) -> Plan:
    schedule, names = question.schedule, question.scenarios.names

    def tried(kind: Kind, name: str, text: str, policy: Policy, looks: int) -> Outcome:
        steady = Outcome(name, kind, text, schedule.in_days(looks), run(policy, looks), question.value)
        return replace(steady, under={key: replace(steady, runs=run(policy, looks, key)) for key in MOVING})

    def ab_test(looks: int) -> Outcome:
        return tried("ab_test", f"A/B test for {schedule.length(schedule.in_days(looks))}", "uniform", Uniform(), looks)

    def no_test(arm: str) -> Outcome:
        name = f"No test: {'keep' if arm == question.control else 'ship'} {arm!r}"
        return Outcome(name, "no_test", None, 0, run(Uniform(), 0, untested=names.index(arm)), question.value)

    policies = tuple(tried("policy", *candidate, schedule.looks) for candidate in candidates)
    planned = ab_looks or min(schedule.looks_in(question.required_size.days), schedule.looks)
    ab_tests = [ab_test(planned)]
    if ab_looks is None:  # A policy that beats only a needlessly long test has shown nothing.
        longest = ab_tests[0].runs if planned == schedule.looks else run(Uniform(), schedule.looks)
        if (cheapest := _cheapest_safe_length(schedule, longest, planned)) != planned:
            ab_tests.append(ab_test(cheapest))
    # Where the rates were given as the truth, there is nothing to guess.
    guesses = dict.fromkeys([] if question.totals.counts is None else [question.control, question.leader])
    return Plan(**vars(question), policies=policies, ab_tests=tuple(ab_tests), no_tests=tuple(map(no_test, guesses)))


def _cheapest_safe_length(schedule: Schedule, longest: Runs, planned: int) -> int:
    """Of an A/B test, in looks. `longest` lasts for the whole plan."""
    losses = longest.lost_so_far + longest.top_gap * (schedule.visitors - schedule.look_times)
    is_safe = longest.top_is_wrong <= max(ACCEPTED_RISK, longest.top_is_wrong[planned - 1])
    return 1 + int(np.where(is_safe & (schedule.look_times > schedule.unheard), losses, np.inf).argmin())


def _candidates(question: Question, policies: Policies | None) -> list[Candidate]:
    scenarios, candidates = question.scenarios, []
    setting = Setting(
        len(scenarios.names), scenarios.scale, epsilons=(question.epsilon,), horizon=question.schedule.visitors
    )
    if policies is None:
        policies = _usual_policies(scenarios)
    elif not isinstance(policies, Mapping):
        policies = as_list(policies, "policies", MAX_POLICIES)
    as_given = policies.values() if isinstance(policies, Mapping) else policies
    for labelled, given in zip(labelled_policies(policies), as_given, strict=True):
        suited = labelled.policy.suited_to(setting)
        require(
            not learns_one_by_one(suited) or len(scenarios) * question.schedule.visitors <= MAX_PLANNED_STEPS,
            f"{labelled} learns from one visitor at a time, and the limit is {MAX_PLANNED_STEPS:,} over all runs; "
            "give fewer `runs=`, or another policy.",
            LimitError,
        )
        text = str(suited) if suited.is_built_in() else given if isinstance(given, str) else f"YOUR_FILE.py:{suited}"
        candidates.append((str(labelled), text, suited))
    return candidates


def _usual_policies(scenarios: Scenarios) -> dict[str, str]:
    """The live default, and then from the least loss on steady rates to the soonest proof (benchmarks/plan.py)."""
    # Beta Thompson sampling takes every order to be as noisy as one at the cap, and so explores too much.
    thompson = "student-thompson" if scenarios.orders else "beta-thompson"
    floor = float(f"{_EVEN_TRAFFIC / len(scenarios.names):.1g}")
    return {
        "tracking Thompson sampling": "tracking-thompson",
        "Thompson sampling": thompson,
        f"Thompson sampling with a {100 * floor:g}% floor": f"{thompson}:min_share={floor}",
        "top-two Thompson sampling": "top-two-thompson",
    }
