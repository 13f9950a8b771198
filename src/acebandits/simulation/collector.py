"""Gathering a job's runs, in order, into its result."""

import math
from bisect import bisect_right
from typing import Any

import numpy as np

from acebandits.errors import LimitError, require
from acebandits.jit.arrays import Array, Matrix
from acebandits.limits import MAX_RESULT_BYTES
from acebandits.maths.threshold import exceeds
from acebandits.results.estimates import Estimate, Moments
from acebandits.results.measures import MEASURES
from acebandits.results.policy_result import Curves, PolicyResult, Runs, Status
from acebandits.simulation.engine import BEST_PULLS, ROUNDS, STRIDED, WEIGHT
from acebandits.simulation.job import Job
from acebandits.simulation.options import MOST_RUNS_FOR_PRECISION
from acebandits.theory.finiteness import Finiteness

_OF_PULLS_ALONE = ("sample_complexity", "regret", "lenient_regret", "policy_gap", "pulls")
_FIRST_RUNS_FOR_PRECISION = 500
_SMALL_REMAINDER = 0.1  # As a share of the interval's width.


class Collector:
    """Its whole state is `moments`, which holds the curves, and `kept`, which holds what each run keeps."""

    def __init__(self, job: Job) -> None:
        self.job = job
        options = job.options
        self.wanted = options.runs if options.precision is None else min(options.runs, _FIRST_RUNS_FOR_PRECISION)
        self.done = 0
        self.kept: list[Matrix] = []
        self._regret_records = int(np.searchsorted(job.times, options.regret_horizon)) + 1
        self.moments = Moments(job.records_length)
        self._places = self._split(np.arange(job.records_length))
        self._kept_places = self._places_to_keep()
        ending = np.arange(-job.ending_length, 0)
        self._kept_columns = np.concatenate([*map(np.ravel, self._kept_places.values()), ending])

    def _split(self, flat: Array) -> dict[str, Array]:
        """A row's entries by name, with time as the first axis, and ε in the user's order."""
        job = self.job
        pieces = np.split(flat.reshape(len(job.times), -1), np.cumsum(list(job.columns.values()))[:-1], axis=1)
        along: dict[str | None, Any] = {"epsilon": self._ranks, "arm": slice(None), None: 0}
        return {
            name: piece[: None if name == "sample_complexity" else self._regret_records, along[MEASURES[name].axis]]
            for name, piece in zip(job.columns, pieces, strict=True)
        }

    @property
    def _ranks(self) -> Array:
        return np.argsort(np.argsort(self.job.epsilons, kind="stable"))

    def _places_to_keep(self) -> dict[tuple[str, bool], Array]:
        """Keyed by name, and by whether it is a whole path or only its end."""
        options = self.job.options
        paths = (
            list(self._places) if options.paths else ["peak_gap"] if options.every_round and self.job.epsilons else []
        )
        places = {(name, False): self._places[name][-1] for name in self._places if MEASURES[name].per_run}
        if self.job.random:
            places["means", False] = self.job.records_length + np.arange(len(self.job.bandit))
        return places | {(name, True): self._places[name] for name in paths}

    def add(self, rows: Matrix) -> None:
        """Take the next runs."""
        self.fold(rows)
        self.review()

    def fold(self, rows: Matrix) -> None:
        self.moments.call("add", rows, rows[:, WEIGHT].copy())
        # Indexing would lay one chunk out by column, and NumPy's sums round differently with the layout.
        self.kept.append(rows.take(self._kept_columns, axis=1))
        self.done += len(rows)

    def review(self) -> None:
        """With `precision`, the last of the runs wanted may call for more."""
        precision, most = self.job.options.precision, self.job.options.runs
        if precision and self.done == self.wanted < most and (reached := self.result().precision) > precision:
            growth = min(max(1.1 * (reached / precision) ** 2, 1.25), 4)
            self.wanted = min(2 * math.ceil(self.wanted * growth / 2), most)

    def result(self) -> PolicyResult:
        job, runs = self.job, self._runs()
        estimates = self.moments.estimate()
        gap = largest_gap(job, runs)
        curves = {name: self._curve(estimates, name, gap) for name in self._places if MEASURES[name].estimated}
        times = job.times
        if job.options.horizon == math.inf:  # Nothing happens after the last run has stopped.
            times = times[: np.searchsorted(times, runs.rounds.max()) + 1]
            curves["sample_complexity"] = curves["sample_complexity"][: len(times)]
        remainders = np.average(self._remainders(), axis=0, weights=runs.weight)
        counts = curves["sample_complexity"][-1]
        small = remainders <= np.fmax(_SMALL_REMAINDER * (counts.high - counts.low), job.options.tolerance)
        return PolicyResult(
            policy=str(job.policy),
            epsilons=job.epsilons,
            status=tuple(map(self._status, job.finiteness, small)),
            remainders=tuple(float(bound) if bound < math.inf else None for bound in remainders),
            outlooks=tuple((found.verdict, found.reason) for found in job.finiteness),
            curves=Curves(times=times, **curves),
            runs=runs,
            unseen={
                name: (stakes(job, name, gap)[1][len(self._places[name]) - 1] * self._unit(name)).tolist()
                for name in ("sample_complexity", "regret", "lenient_regret")
            },
            strided=bool(self.kept[0][:, STRIDED].any()),
            sampled=job.sampled,
            ignores_context=job.contextual is not None and not job.policy.takes_contexts(),
            probed=job.sampled or (job.probes and not job.options.every_round),
        )

    def _curve(self, estimates: Estimate, name: str, largest_gap: float) -> Estimate:
        places = self._places[name]
        found, (most, least_rise) = estimates[places], stakes(self.job, name, largest_gap)
        # The interval allows for a kind of run too rare to have come up. Such a run may add nothing, or as much as
        # any run did; importance sampling brings out the costlier ones.
        fall, rise = found.mean, np.maximum(self.moments.largest[places], least_rise[: len(places)])
        most = most[: len(places)]
        if MEASURES[name].axis == "arm":
            # What one arm loses the others gain, so the smaller share sets the doubt in both.
            fall = rise = np.maximum(np.minimum(found.mean, most - found.mean), least_rise[: len(places)])
        if self.job.is_deterministic and (
            name in _OF_PULLS_ALONE or not any(arm.variance for arm in self.job.bandit.arms)
        ):
            fall = rise = np.zeros_like(rise)
        return found.allowing_for_unseen(self.done, fall, rise, most).map(lambda part: part * self._unit(name))

    def _unit(self, name: str) -> float:
        return self.job.bandit.scale if name in MEASURES and MEASURES[name].in_rewards else 1.0

    def _status(self, proved: Finiteness, small_remainder: np.bool_) -> Status:
        if self.job.options.horizon == math.inf and proved.verdict == "infinite":
            return "infinite"
        return "finite" if small_remainder else "censored"

    def _remainders(self) -> Matrix:
        """By run and ε, a bound on the bad rounds that a cut-off run left out; 0 for a run that finished."""
        return self.kept[0][:, self._ranks - self.job.ending_length]

    def _runs(self) -> Runs:
        kept = np.concatenate(self.kept) if len(self.kept) > 1 else self.kept[0]
        self.kept = [kept]
        ends: dict[str, Any] = {}
        paths: dict[str, Any] = {}
        start = 0
        for (name, whole), places in self._kept_places.items():
            values = kept[:, start : start + places.size].reshape(len(kept), *places.shape)
            (paths if whole else ends)[name] = values if self._unit(name) == 1 else values * self._unit(name)
            start += places.size
        proved = np.array([found.verdict == "infinite" for found in self.job.finiteness], dtype=bool)
        censored = (self._remainders() > 0) & ~proved
        if self.job.varying:
            ends["best_pulls"] = kept[:, BEST_PULLS]
        return Runs(weight=kept[:, WEIGHT], rounds=kept[:, ROUNDS], censored=censored, paths=paths, **ends)


def largest_gap(job: Job, runs: Runs) -> float:
    """On the [0, 1] scale, which the means of Gaussian arms may leave."""
    if runs.means is None:
        return (job.varying or job.bandit).largest_gap / job.bandit.scale
    return max(float(np.ptp(runs.means, axis=1).max() / job.bandit.scale), float(len(job.bandit) > 1))


def stakes(job: Job, name: str, gap: float) -> tuple[Array, Array]:
    """By time: the most that a curve can be, and the least that we allow a run unlike any seen to add to it."""
    measure, epsilons, rounds = MEASURES[name], np.divide(job.epsilons, job.bandit.scale), job.times.astype(float)
    one_round: Any = gap if measure.in_rewards else 1.0
    if measure.axis:
        one_round = exceeds(gap, epsilons) if measure.axis == "epsilon" else [one_round]
    most = np.multiply.outer(rounds if measure.covers == "all" else np.ones(len(rounds)), one_round)
    least_rise = (most.T / rounds).T if measure.covers == "stretch" else np.broadcast_to(one_round, most.shape)
    least_rise = least_rise * (len(job.bandit) > 1)
    if job.random and job.commitment and measure.covers == "all" and measure.axis != "arm":
        # No tilt of the rewards brings out a bandit that was never drawn. On one with a gap of Δ, the policy commits
        # wrongly with probability up to exp(−mΔ²/4σ²), and Δ times that is at most σ√(2/em).
        noise = max(0.25, *((arm.spread / job.bandit.scale) ** 2 for arm in job.bandit.arms)) / job.commitment
        worst = math.sqrt(2 * noise / math.e) if measure.in_rewards else np.exp(-(epsilons**2) / (4 * noise))
        committed = np.maximum(rounds - job.commitment * len(job.bandit), 0.0)
        least_rise = least_rise + np.multiply.outer(committed, worst) * (least_rise > 0)
    return most, least_rise


def runs_that_fit(jobs: list[Job]) -> int:
    """The jobs' most runs. The default for `precision` comes down to what fits; any other excess is refused."""
    runs = jobs[0].options.runs
    if jobs[0].options.precision and runs == MOST_RUNS_FOR_PRECISION:
        choices = range(_FIRST_RUNS_FOR_PRECISION, runs + 1, _FIRST_RUNS_FOR_PRECISION)
        fitting = bisect_right(choices, MAX_RESULT_BYTES, key=lambda most: total_bytes(jobs, most))
        runs = choices[max(fitting - 1, 0)]
    require(
        (size := total_bytes(jobs, runs)) <= MAX_RESULT_BYTES,
        f"the result would take {math.ceil(size / 1e9):,} GB, and the limit is {MAX_RESULT_BYTES / 1e9:.0f} GB; "
        "ask for fewer runs, arms, policies, times or values of ε.",
        LimitError,
    )
    return runs


def total_bytes(jobs: list[Job], runs: int | None = None) -> int:
    """About how much memory the jobs' results take. One is made at a time, and then takes about half as much."""
    sizes = [bytes_needed(job, runs) for job in jobs]
    return (sum(sizes) + max(sizes)) // 2


def bytes_needed(job: Job, runs: int | None = None) -> int:
    """About how much memory the job's result takes while it is being made."""
    per_run = job.row_length - job.records_length + sum(job.columns.values())
    per_run += job.records_length if job.options.paths else len(job.times) * job.options.every_round
    # The runs are copied once to join them up. The sums, and the steps from them to intervals, take many rows.
    return 8 * (2 * (runs or job.options.runs) * per_run + 30 * job.row_length)
