"""`check_policy`: the tests that every built-in policy passes, for a user's own."""

import itertools
import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acebandits.bandits.bandit import Bandit
from acebandits.contract.bench import HORIZON, Bench, departs, differ, suited
from acebandits.errors import InputError, require, whole_number
from acebandits.jit.arrays import Floats, Matrix
from acebandits.policies.catalogue import PolicyLike, as_policy
from acebandits.policies.elimination import EliminationPolicy
from acebandits.policies.index import IndexPolicy
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.policies.posterior import PosteriorPolicy
from acebandits.policies.weights import WeightsPolicy
from acebandits.results.policy_result import Runs
from acebandits.simulation.assembly import new_engine
from acebandits.simulation.collector import Collector
from acebandits.simulation.fast.selection import can_allocate, can_leap, striding
from acebandits.simulation.job import Job
from acebandits.simulation.options import Options
from acebandits.simulation.parallel.chunks import collect
from acebandits.theory.stopping.custom import CustomBound

_MEANS = (0.5, 0.7, 0.2)
# For each statistical test. There are eleven, so a right policy fails once in over 100,000 seeds.
_FALSE_ALARMS = 9e-7
_GROWTH = 1 / 32  # Of the strides tested. They are far longer than usual, so that short runs show their faults.
_GRID_MEANS, _GRID_PULLS = (0.0, 0.05, 0.3, 0.5, 0.8, 1.0), (1, 2, 3, 8, 20, 100, 1e3, 1e5, 1e7)


class ContractError(AssertionError):
    """A policy failed `check_policy`. `failures` says why, for each check that it failed."""

    def __init__(self, report: "PolicyCheck") -> None:
        super().__init__(str(report))
        self.failures = report.failures


@dataclass(frozen=True, repr=False)
class PolicyCheck:
    policy: str
    passed: tuple[str, ...]
    skipped: tuple[str, ...]
    failures: dict[str, str]

    def __repr__(self) -> str:
        lines = [
            f"{self.policy} {'fails' if self.failures else 'keeps'} the contract.",
            *(f"FAILED   {check}: {why}" for check, why in self.failures.items()),
            *(f"passed   {check}" for check in self.passed),
            *(f"skipped  {check}: it does not apply" for check in self.skipped),
        ]
        return "\n  ".join(lines)


def check_policy(policy: PolicyLike, *, seed: int = 0) -> PolicyCheck:
    """Test a policy against the contract, and raise a `ContractError` that says what is wrong if it fails.

    A right policy fails for fewer than one seed in 100,000.
    """
    chosen, seed = as_policy(policy), whole_number(seed, "the seed", 0, 2**64)
    ready = suited(chosen, len(_MEANS))
    knows, has_bound = ready.knows_probabilities(), callable(getattr(ready, "remaining_bad_rounds", None))
    checks: dict[str, tuple[bool, Callable[[Policy, int], None]]] = {
        "its probabilities are a distribution": (knows, _gives_a_distribution),
        "its pulls follow its probabilities": (knows, _follows_singly),
        "its batches follow its probabilities": (knows and can_allocate(ready), _follows_in_batches),
        "the same seed gives the same runs": (True, _repeats),
        "it is as monotone as it declares": (knows and ready.monotone, _is_monotone),
        "leaps agree with stepping": (can_leap(ready), _leaps_agree),
        "strides agree with stepping": (striding(ready) is not None, _strides_agree),
        "its bound covers the bad rounds to come": (has_bound, _bound_holds),
        "it works with one arm": (True, _takes_one_arm),
        "it works with no feedback yet": (knows, _takes_silence),
        "it works with huge counts": (knows, _takes_huge_counts),
    }
    applied = {name: check for name, (applies, check) in checks.items() if applies}
    failures = {}
    for name, check in applied.items():
        try:
            check(chosen, seed)
        except (FloatingPointError, InputError) as error:
            failures[name] = str(error).rstrip(".") + "."
    passed = tuple(name for name in applied if name not in failures)
    report = PolicyCheck(str(chosen), passed, tuple(name for name in checks if name not in applied), failures)
    if failures:
        raise ContractError(report)
    return report


def _require_distribution(bench: Bench) -> None:
    propensities = bench.probabilities()
    require(
        propensities.min() >= 0 and abs(propensities.sum() - 1) < 1e-9,
        f"after pulls {bench.seen.pulls.tolist()} they are {propensities.tolist()}",
    )


def _gives_a_distribution(policy: Policy, seed: int) -> None:
    for means in (_MEANS, (0.0, 1.0, 1.0)):
        bench = Bench(policy, means, seed)
        for rounds in [1] * 40 + [20] * 20:
            _require_distribution(bench)
            require(
                np.allclose(bench.probabilities(), bench.probabilities(), rtol=0, atol=1e-9),
                "asking for them twice gave two answers; change state only in update or review",
            )
            bench.step(rounds)


def _follows_singly(policy: Policy, seed: int) -> None:
    bench, propensities, pulls = Bench(policy, _MEANS, seed), [], []
    for number, rounds in enumerate([25] * 60 + [500] * 3):
        bench.restart(number)
        for _ in range(rounds):
            propensities.append(bench.probabilities())
            before = bench.run.gap_total
            pulls.append(bench.step())
            require(
                bench.run.probing or abs(bench.run.gap_total - before - propensities[-1] @ bench.run.gaps) < 1e-9,
                f"in round {bench.run.round} it reported a policy gap that its probabilities do not give",
            )
    require(not departs(np.array(propensities), np.array(pulls), 1, _FALSE_ALARMS), _compared(propensities, pulls))


def _follows_in_batches(policy: Policy, seed: int) -> None:
    bench, size, batches = Bench(policy, _MEANS, seed), 50, []
    for number in range(6):
        bench.restart(number)
        for rounds in (1, 3, 6, 20, 70, 400):
            batches.append(bench.batch(size))
            require(batches[-1][1].sum() == size, f"a batch of {size} had {batches[-1][1].sum():g} pulls")
            bench.step(rounds)
    propensities, pulls = np.transpose(batches, (1, 0, 2))
    require(not departs(propensities, pulls, size, _FALSE_ALARMS), _compared(size * propensities, pulls))


def _compared(expected: ArrayLike, pulls: ArrayLike) -> str:
    promised, given = (np.sum(each, axis=0).round().astype(int).tolist() for each in (expected, pulls))
    return f"the arms pulled were too unlikely; in all, it promised about {promised} and pulled {given}"


def _runs(policy: Policy, seed: int, horizon: int, runs: int, *, workers: int = 1, by: str = "steps") -> Runs:
    options = Options(
        epsilons=(), horizon=horizon, runs=runs, seed=seed, leaps=by != "steps", strides=by == "strides", stress=False
    )
    job = Job(Bandit(_MEANS), suited(policy, len(_MEANS)), options, may_pack=False, eager_growth=_GROWTH)
    (collector,) = collect([Collector(job)], workers, lambda _: None)
    found = collector.result().runs
    assert found is not None
    return found


def _repeats(policy: Policy, seed: int) -> None:
    first, second = (_runs(policy, seed, 200, 7, workers=workers).pulls for workers in (1, 2))
    require(
        np.array_equal(first, second),
        "they differed; keep all that it remembers on self, and draw only from the generator that it is given",
    )


def _agrees_with_stepping(policy: Policy, seed: int, way: str, promise: str, runs: int, slack: float) -> None:
    stepped, quick = _runs(policy, seed, HORIZON, runs), _runs(policy, seed + 1, HORIZON, runs, by=way)
    samples = {f"the pulls of arm {arm}": (stepped.pulls[:, arm], quick.pulls[:, arm]) for arm in range(len(_MEANS))}
    for what, (first, second) in (samples | {"the policy gaps": (stepped.gap_total, quick.gap_total)}).items():
        require(
            not differ(first, second, _FALSE_ALARMS, slack),
            f"{what} were {second.mean():.4g} ± {second.std():.2g} with {way} and "
            f"{first.mean():.4g} ± {first.std():.2g} without; remove {promise} = True",
        )


_leaps_agree = partial(_agrees_with_stepping, way="leaps", promise="monotone", runs=1000, slack=0.0)
_strides_agree = partial(_agrees_with_stepping, way="strides", promise="strides", runs=200, slack=2 * _GROWTH)


def _bound_holds(policy: Policy, seed: int) -> None:
    """Where the bound is b, Markov's inequality gives over 10 b more bad rounds a probability of at most a tenth."""
    bandit, epsilon, runs = Bandit(_MEANS), 0.1, 200
    options = Options(epsilons=(epsilon,), horizon=HORIZON, seed=seed, every_round=True, leaps=False, stress=False)
    engine = new_engine(Job(bandit, suited(policy, len(bandit)), options))
    bound = CustomBound(engine.stepper.model.rule_state, engine.run.seen, bandit)
    too_many = 0
    for number in range(runs):
        engine.call("_restart", number)
        engine.call("_count_until", number, number % 20)
        most = engine.run.bad_rounds[0] + 10 * bound.call("remaining", epsilon)
        engine.call("_count_until", number, 200)
        too_many += engine.run.bad_rounds[0] > most
    # By Hoeffding's inequality.
    allowed = runs / 10 + math.sqrt(runs * math.log(1 / _FALSE_ALARMS) / 2)
    require(too_many <= allowed, f"in {too_many} of {runs} runs, over ten times as many came as it allowed")


def _remembering(policy: Policy) -> Policy:
    """A copy that does not forget, so that its rule is shown the totals which a check supposes."""
    vars(policy := copy(policy)).update(dict.fromkeys(forgetting(policy)))
    return policy


def _is_monotone(policy: Policy, seed: int) -> None:
    """Each point of a grid of means and pulls is an arm, so one call scores them all."""
    means, pulls = np.meshgrid(_GRID_MEANS, _GRID_PULLS, indexing="ij")
    # A minimum share would not fit so many arms, and plays no part in the promise.
    vars(policy := _remembering(policy))["min_share"] = 0.0
    bench = Bench(policy, means.ravel(), seed)

    def after(row: Callable[[], Floats], t: float | None = None) -> Matrix:
        bench.suppose(pulls.ravel(), means.ravel(), t)
        bench.probabilities()
        return np.array(row()).reshape(means.shape)

    rule = bench.model.rule_state
    if isinstance(policy, EliminationPolicy):
        margins = [rule.call("margin", bench.seen, float(epoch)) for epoch in (*range(1, 99), 1e3, 1e6, 1e9)]
        require(_rises(-np.array(margins), 0), "its margin rises with the epoch")
    elif isinstance(policy, IndexPolicy):
        times = np.array([2, 3, 5, 10, 30, 101, 1e3 + 1, 1e4, 1e6, 1e8, 1e12])
        scores = np.array([np.where(pulls < t, after(lambda: rule.scores, t), np.nan) for t in times])
        require(_rises(scores, 0), "its index falls as t rises")
        require(_rises(scores, 1), "its index falls as the mean rises")
        require(_rises(-scores, 2), "its index rises with the pulls")
    elif isinstance(policy, PosteriorPolicy):
        posteriors = rule.arm_posteriors
        centres = after(lambda: posteriors.shapes[3, : means.size])
        widths = after(lambda: posteriors.shapes[4, : means.size])
        require(_rises(centres, 0), "its posterior moves down as the mean rises")
        require(_rises(-widths[:, 3:], 1), "its posterior widens as the pulls grow")
        one_way = (_rises(row, 0) or _rises(-row, 0) for row in centres[:, 3:])
        require(all(one_way), "its posterior moves to and fro as the pulls grow")
        bench.seen.squares[:] = bench.seen.sums * means.ravel()
        before = np.array(posteriors.shapes[:2])
        bench.model.call("prepare", bench.seen)
        require(np.array_equal(before, posteriors.shapes[:2]), "its posterior depends on the squares")
    elif isinstance(policy, WeightsPolicy):
        points = itertools.product(_GRID_MEANS, _GRID_MEANS, map(float, _GRID_PULLS))
        logs = [rule.call("log_weight", mean, best, n) if mean <= best else np.nan for mean, best, n in points]
        weights = np.exp(np.minimum(logs, 700)).reshape(len(_GRID_MEANS), len(_GRID_MEANS), -1)
        require(_rises(weights, 0), "its weight falls as the mean rises")
        require(_rises(-weights, 1) and _rises(-weights, 2), "its weight rises with the best mean or the pulls")
        require(np.allclose(weights.diagonal(), 1), "the best arm's weight is not 1")


def _rises(values: NDArray[np.float64], axis: int) -> bool:
    """Whether the values never fall along an axis, beyond rounding. NaN marks a point that cannot occur."""
    ordered = np.moveaxis(values, axis, 0)
    return not ((ordered[1:] < ordered[:-1]) & ~np.isclose(ordered[1:], ordered[:-1], 1e-9, 1e-12)).any()


def _takes_one_arm(policy: Policy, seed: int) -> None:
    bench = Bench(policy, [0.5], seed)
    require(bench.step(50).tolist() == [50], "it did not pull its only arm")
    if policy.knows_probabilities():
        _require_distribution(bench)


def _takes_silence(policy: Policy, seed: int) -> None:
    bench = Bench(policy, _MEANS, seed)
    for waiting in ([0, 0, 0], [1, 0, 0], [4000, 3000, 3000]):
        bench.seen.pending[:] = waiting
        _require_distribution(bench)


def _takes_huge_counts(policy: Policy, seed: int) -> None:
    bench = Bench(_remembering(policy), _MEANS, seed)
    for pulls, means in [([3e11] * 3, _MEANS), ([3e11] * 3, [0.5] * 3), ([1e12, 10, 1e6], [1.0, 0.0, 0.5])]:
        bench.suppose(pulls, means)
        _require_distribution(bench)
        bench.step(5)
