"""The options of `simulate`, of its command and of study files. A new one also goes in `simulate`'s signature."""

import secrets
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from acebandits.errors import as_list, finite_number, positive_number, require, whole_number
from acebandits.limits import MAX_EPSILONS, MAX_HORIZON, MAX_RUNS, MAX_TIMES, checked_horizon
from acebandits.option import Option

DETAIL = "Finer control"


def _count(help: str, what: str, least: int = 1, most: int = MAX_HORIZON, group: str | None = None) -> Option:
    return Option(help, partial(whole_number, what=what, least=least, most=most), given=float, group=group)


def _positive(help: str, what: str, group: str | None = None) -> Option:
    return Option(help, partial(positive_number, what=what), given=float, group=group)


def _checked_epsilons(given: Any) -> tuple[float, ...]:
    return tuple(positive_number(epsilon, "ε") for epsilon in as_list(given, "values of ε", MAX_EPSILONS))


def _checked_margin(given: Any) -> float:
    margin = finite_number(given, "`certain_within=`")
    require(margin >= 0, f"`certain_within=` is {margin:g}; give a gap of 0 or more.")
    return margin


@dataclass(frozen=True)
class Keywords:
    """Everything but the bandit and the policy that can change a number."""

    epsilons: Annotated[
        tuple[float, ...] | None,
        Option(
            "The gaps that matter, in units of reward. By default, a grid that suits the arms. With `epsilons=[]` "
            "only regret is measured.",
            _checked_epsilons,
            given=list[float],
            flag="--epsilon",
        ),
    ] = None
    horizon: Annotated[float, Option("The rounds in a run: up to 1e12, or inf.", checked_horizon)] = 100_000
    runs: Annotated[
        int,
        _count(
            "1,000 by default. With `precision=` it is the most allowed: by default 100,000, or as many as fit.",
            "the number of runs",
            most=MAX_RUNS,
        ),
    ] = 1000
    seed: Annotated[
        int,
        Option(
            "The same seed gives the same numbers. Without one, one is drawn and kept in the result.",
            partial(whole_number, what="the seed", least=0, most=2**128),
        ),
    ] = field(default_factory=lambda: secrets.randbelow(10**9))
    precision: Annotated[
        float | None,
        _positive("Add runs until every interval is within this fraction of its mean, such as 0.02.", "the precision"),
    ] = None
    every_round: Annotated[
        bool, Option("Compute a costly policy gap in every round, not in a random sample of rounds.", group=DETAIL)
    ] = False
    leaps: Annotated[
        bool, Option("Skip rounds whose choice is certain. The distribution of a run stays the same.", group=DETAIL)
    ] = True
    strides: Annotated[
        bool,
        Option(
            "Where nothing can be skipped, hold the probabilities for many rounds at once. This is approximate.",
            group=DETAIL,
        ),
    ] = True
    stress: Annotated[
        bool, Option("Use importance sampling, so that intervals allow for rare, costly runs.", group=DETAIL)
    ] = True
    batch: Annotated[int, _count("Update the policy only every so many rounds.", "the batch")] = 1
    delay: Annotated[int, _count("The rounds that pass before a reward is known.", "the delay", least=0)] = 0
    certain_within: Annotated[
        float | None,
        Option(
            "Find when a live status would first be certain that an arm is within this much of the best. It may be 0.",
            _checked_margin,
            given=float,
        ),
    ] = None
    tolerance: Annotated[
        float,
        _positive(
            "With no horizon, stop a run when its expected bad rounds to come are provably fewer than this.",
            "the tolerance",
            DETAIL,
        ),
    ] = 0.001
    budget: Annotated[
        float,
        _positive("With no horizon, cut a run off after this many steps' worth of work.", "the work budget", DETAIL),
    ] = 10_000_000
    regret_horizon: Annotated[
        int, _count("With no horizon, the round at which regret is reported.", "the regret horizon", group=DETAIL)
    ] = 10_000
    times: Annotated[
        tuple[int, ...] | None,
        Option(
            "The rounds at which to record the curves. By default, eight in each decade.",
            partial(as_list, what="times", most=MAX_TIMES),
            given=list[float],
            flag=False,
        ),
    ] = None
    paths: Annotated[
        bool, Option("Keep every run's own curves, and its totals and probabilities at each recorded time.", flag=False)
    ] = False
