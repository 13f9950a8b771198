"""`exact`: the same findings as `simulate`, with no sampling."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from acebandits.bandits.arms import Arm, Discrete
from acebandits.bandits.bandit import Bandit
from acebandits.bandits.linear import Linear
from acebandits.errors import InputError, LimitError, require
from acebandits.exact_values.recursion import Recursion
from acebandits.limits import MAX_RESULT_BYTES, MAX_STATE_BYTES
from acebandits.maths.threshold import exceeds
from acebandits.policies.catalogue import Policies, labelled_policies
from acebandits.policies.linear import reads_arm_features
from acebandits.policies.models.selection import model_class
from acebandits.policies.policy_state import require_probabilities, require_saveable
from acebandits.results.estimates import Estimate
from acebandits.results.policy_result import Curves, PolicyResult
from acebandits.results.result import Result
from acebandits.simulation.job import Job
from acebandits.simulation.options import Options
from acebandits.simulation.parallel.progress import progress_bar
from acebandits.simulation.random_bandits import as_source
from acebandits.simulation.simulate import result_of

_OPTIONS = ("epsilons", "horizon", "tolerance", "budget", "times")
_MOST_ROUNDS_ALL_RECORDED = 1000
_BYTES_PER_RECORD = 40  # For each time, and each ε or arm, with the estimates that are made from it.
# Compiled code hands back after about this many words of state, so that Ctrl-C is heard.
_WORK_BETWEEN_PAUSES = 2**21
# The growth of fewer states than this says little about what is to come.
_FEWEST_TO_EXTRAPOLATE = 5000


def exact(
    bandit: Bandit | Iterable[Arm | float],
    policies: Policies,
    *,
    epsilons: Iterable[float] | float | None = None,
    horizon: float = 100,
    tolerance: float = 1e-10,
    budget: float = 2e8,
    times: Iterable[int] | None = None,
    progress: bool | None = None,
) -> Result:
    """Work out E[N_ε(T)], regret, lenient regret, the policy gap and the pulls, over all states that can be reached.

    Parameters
    ----------
    bandit
        A `Bandit` whose arms have finitely many rewards, or a list of Bernoulli means.
    policies
        Policy objects, or their text forms such as "epsilon-greedy:rate=0.05".
    epsilons
        The values of ε at which to count bad rounds. By default, a grid that suits the gaps. Empty for regret alone.
    horizon
        The number of rounds.
    tolerance
        Unlikely states are left out, but never so many that a count is lower by more than this.
    budget
        The most states to visit for one policy, over all the rounds.
    times
        The rounds at which to record the curves. By default all of up to 1,000, or else eight in each decade.
    progress
        Whether to show a progress bar. By default, only in a terminal.

    >>> exact([1, 0], "gaussian-thompson", epsilons=0.018, horizon=100)[0].sample_complexity.mean.round(6)
    array([55.222447])
    """
    given = {name: value for name, value in locals().items() if name in _OPTIONS}
    return Problem(bandit, policies, **given).solve(progress)


class Problem:
    """`exact`'s arguments, all checked before any work is done."""

    def __init__(self, bandit: Bandit | Iterable[Arm | float], policies: Policies, **given: Any) -> None:
        self.bandit = _discrete(bandit)
        options = Options(**given).for_bandit(self.bandit)
        require(
            options.horizon < math.inf,
            "exact values need a last round; give a horizon such as 100, or use simulate, which needs none.",
        )
        require(options.tolerance < 1, f"the tolerance is {options.tolerance:g}; give a number below 1.")
        self.horizon = int(options.horizon)
        self.settings = {name: value for name, value in options.to_dict().items() if name in _OPTIONS}
        if options.times is None and self.horizon <= _MOST_ROUNDS_ALL_RECORDED:
            options = replace(options, times=tuple(range(1, self.horizon + 1)))
        labelled = labelled_policies(policies)
        chosen, self.labels = [each.policy for each in labelled], [each.label for each in labelled]
        for policy in chosen:
            require_probabilities(policy, "an exact answer")
            require(
                not any(slot.remembered for slot in model_class(policy).own_fields(policy).values()),
                f"what {policy} remembers depends on the order of all its rewards, so its states cannot be listed; "
                "use simulate.",
            )
            require(
                not (isinstance(self.bandit, Linear) and reads_arm_features(policy)),
                f"exact values do not cover {policy.name} on arms with features; use simulate.",
            )
            require_saveable(policy)
        self.jobs = [Job.of(self.bandit, policy, options) for policy in chosen]
        size = sum(_BYTES_PER_RECORD * len(job.times) * (len(job.epsilons) + len(self.bandit)) for job in self.jobs)
        require(
            size <= MAX_RESULT_BYTES,
            f"the result would take {math.ceil(size / 1e9):,} GB, and the limit is {MAX_RESULT_BYTES / 1e9:.0f} GB; "
            "ask for fewer arms, policies, times or values of ε.",
            LimitError,
        )

    def solve(self, progress: bool | None = None) -> Result:
        with progress_bar(self.horizon * len(self.jobs), progress, "Rounds") as on_rounds:
            results = [_result(job, _solved(job, on_rounds)) for job in self.jobs]
        return result_of(self.bandit, results, self.settings, self.labels)


def _discrete(given: Bandit | Iterable[Arm | float]) -> Bandit:
    bandit = as_source(given)
    if not isinstance(bandit, Bandit):
        raise InputError("exact values need one fixed bandit; give its means, or use simulate.")
    for name, arm in zip(bandit.names, bandit.arms, strict=True):
        require(
            isinstance(arm, Discrete),
            f"arm {name!r} has {arm.name} rewards, so its states cannot be listed; "
            "give arms with finitely many rewards, or use simulate.",
        )
    require(bandit.is_bounded, "exact values need a Linear bandit's rewards to be from 0 to 1; use simulate.")
    return bandit


def _solved(job: Job, on_rounds: Callable[[int], None]) -> Recursion:
    recursion = Recursion(job)
    forecast, outcomes = _Forecast(job, recursion), len(recursion.likelihoods)
    visits = 1 + _WORK_BETWEEN_PAUSES // (recursion.even.width * (16 + outcomes))
    while (before := recursion.round) < job.options.horizon:
        try:
            crowded = recursion.call("advance", min(forecast.next_look, int(job.options.horizon)), visits)
        except FloatingPointError as error:
            raise InputError(f"{job.policy} failed in round {recursion.round + 1:,}: {error}.") from error
        on_rounds(recursion.round - before)
        if crowded:
            following = recursion.tables()[1]
            needed = following.count + outcomes
            forecast.insist(needed <= forecast.room, "more states than fit in memory")
            following.reserve(needed)
        elif forecast.next_look == recursion.round < job.options.horizon:
            forecast.look()
    return recursion


class _Forecast:
    """Watches the number of states grow, to refuse a hopeless job long before it has used its memory or budget."""

    def __init__(self, job: Job, recursion: Recursion) -> None:
        self.job, self.recursion = job, recursion
        self.room = 2 ** int(math.log2(MAX_STATE_BYTES / (2 * recursion.even.bytes_each)))
        self.rounds, self.counts, self.next_look = [1], [1], 1

    def look(self) -> None:
        now, count = self.recursion.round + 1, self.recursion.tables()[0].count
        self.rounds.append(now)
        self.counts.append(count)
        self.next_look = now + now // 16
        horizon = self.job.options.horizon
        # Growth slows as unlikely states are dropped, so the further the horizon, the less of it is counted on.
        distance = math.log(horizon / now)
        power = self._power / (1 + distance / 2)
        peak = count * math.exp(power * distance)
        visits = self.recursion.visited + count + (peak * horizon - count * now) / (power + 1)
        self.insist(peak <= self.room, "more states than fit in memory")
        self.insist(visits <= self.job.options.budget, f"more than its budget of {self.job.options.budget:.3g} states")

    @property
    def _power(self) -> float:
        """The p for which the states have lately grown like t^p."""
        if self.counts[-1] < _FEWEST_TO_EXTRAPOLATE:
            return 0.0
        earlier = max(int(np.searchsorted(self.rounds, 0.7 * self.rounds[-1])) - 1, 0)
        growth = math.log(self.counts[-1] / self.counts[earlier])
        return max(growth / math.log(self.rounds[-1] / self.rounds[earlier]), 0.0)

    def insist(self, fits: bool, need: str) -> None:
        if fits:
            return
        job = self.job
        why = ", as it depends on the order of its rewards" if job.policy.has_memory() else ""
        raise LimitError(
            f"{job.policy} would need {need} for {job.options.horizon:,} rounds: it has {self.counts[-1]:,} by round "
            f"{self.rounds[-1]:,}{why}; shorten the horizon, or use simulate."
        )


def _result(job: Job, recursion: Recursion) -> PolicyResult:
    bandit, epsilon_count = job.bandit, len(job.epsilons)
    counts, pulls = np.split(recursion.records, [epsilon_count], axis=1)
    regret = pulls @ bandit.gaps
    curves = {
        "sample_complexity": counts,
        "regret": regret,
        "lenient_regret": pulls @ exceeds(recursion.gaps[:, None], recursion.epsilons),
        "policy_gap": np.diff(regret, prepend=0) / np.diff(job.times, prepend=0),
        "pulls": pulls,
        "simple_regret": recursion.errors[:, 0] * bandit.scale,
        "chance_wrong": recursion.errors[:, 1],
    }
    return PolicyResult(
        policy=str(job.policy),
        epsilons=job.epsilons,
        status=tuple("finite" for _ in job.epsilons),
        outlooks=tuple((found.verdict, found.reason) for found in job.finiteness),
        curves=Curves(times=job.times, **{name: Estimate.exactly(curve) for name, curve in curves.items()}),
        dropped_mass=recursion.dropped,
    )
