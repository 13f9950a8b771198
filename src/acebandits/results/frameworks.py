"""What a result says in the other frameworks: PAC, Uniform-PAC, ULI, and regret from a profile of counts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from acebandits.errors import UnsupportedError, as_list, require, whole_number
from acebandits.jit.arrays import Floats, Matrix, json_numbers
from acebandits.limits import MAX_HORIZON, MAX_TIMES
from acebandits.reporting.blocks import Heading, Table
from acebandits.reporting.document import Document, Documented
from acebandits.reporting.formats import number
from acebandits.results.data import ResultData
from acebandits.results.policy_result import PolicyResult
from acebandits.results.quantiles import envelopes, tail_quantiles, tail_shares
from acebandits.theory import conversions

_MEANINGS = {
    "bound": "it follows from means alone, and may be far above the least number that holds.",
    "censored": "too many runs were cut off. Set a horizon, or raise the budget.",
    "unsupported": "there are too few runs to tell. Add runs, or raise δ.",
}
_ESTIMATED = "Each run's count is estimated from probes, so these are too. Use every_round for true counts."


@dataclass(frozen=True, eq=False, repr=False)
class Guarantee(Documented):
    """A number for which `claim` holds at each of `at`, and its 95% interval.

    `status` is "finite" for a measured quantile, "bound" for what follows from means, or "infinite". Where it is
    "censored" or "unsupported", `value` is NaN, `high` is infinite, and only `low` is known.
    """

    policy: str
    claim: str
    over: Literal["epsilon", "round"]
    at: Floats
    value: Floats
    low: Floats
    high: Floats
    status: tuple[str, ...]
    estimated: bool = False  # Whether it is a quantile of probed counts, which are themselves estimates.

    def to_dict(self) -> dict[str, Any]:
        """For strict JSON: what is infinite or unknown becomes None."""
        return vars(self) | {name: json_numbers(getattr(self, name)) for name in ("at", "value", "low", "high")}

    def document(self) -> Document:
        rows = [
            [f"{at:,.13g}", *map(number, numbers), status]
            for at, status, *numbers in zip(self.at, self.status, self.value, self.low, self.high, strict=True)
        ]
        table = Table([self.over, "value", "low", "high", "status"], rows)
        notes = [f"{status}: {meaning}" for status, meaning in _MEANINGS.items() if status in self.status]
        if self.estimated:
            notes.append(_ESTIMATED)
        return Document([Heading(self.policy, self.claim), table, *notes])


class Convertible(ResultData):
    """The methods of a `Result` that give a `Guarantee`."""

    def pac(self, policy: int | str | None = None, *, delta: float = 0.05) -> Guarantee:
        """For each ε, the count that N_ε exceeds with probability at most `delta`."""
        return self._pac(policy, conversions.probability(delta), uniform=False)

    def uniform_pac(self, policy: int | str | None = None, *, delta: float = 0.05) -> Guarantee:
        """Counts that N_ε exceeds, at any ε measured, with probability at most `delta`."""
        return self._pac(policy, conversions.probability(delta), uniform=True)

    def uli(self, policy: int | str | None = None, *, delta: float = 0.05) -> Guarantee:
        """A falling ceiling that the policy gap ever exceeds with probability at most `delta`.

        Each value holds for the rounds after the time before, up to its own.
        """
        found, delta = self._one(policy), conversions.probability(delta)
        times = found.curves.regret_times
        claim = f"the policy gap exceeds the value in any round up to {times[-1]:,} with probability at most {delta:g}"
        if found.runs is None:
            # The largest gap in a stretch is at most the sum of its gaps, whose mean is the regret added.
            added = np.diff(found.curves.regret.mean, prepend=0) + self.shortfall(found) * self._largest_gap()
            ceilings = added.clip(min=0) * conversions.ace_to_pac(1, delta / len(times))
            value = _highest_from_here(np.minimum(ceilings, self._largest_gap()))
            return _guarantee(found, claim, "round", times, (value, np.zeros_like(value), value), "bound")
        require(
            not found.sampled,
            f"ULI needs each round's exact policy gap, and that of {found.policy} was sampled only until it was clear "
            "of each ε; use pac or uniform_pac.",
            UnsupportedError,
        )
        require(
            self.options["every_round"] and found.epsilons,
            "ULI needs the policy gap of every round; simulate again with every_round=True and at least one ε.",
        )
        numbers = _from_runs(_highest_from_here(found.runs.paths["peak_gap"]), found.runs.weight, delta, uniform=True)
        return _guarantee(found, claim, "round", times, numbers, "finite")

    def ace_to_pac(self, policy: int | str | None = None, *, delta: float = 0.05) -> Guarantee:
        """The PAC count that follows from E[N_ε] alone: E[N_ε]/δ, by Markov's inequality."""
        found = self.counted_one(policy)
        counts, cut = found.sample_complexity, np.array(found.status) == "censored"
        high = np.where(cut, math.inf, counts.high + self.shortfall(found) * ~_never_bad(found))
        numbers = conversions.ace_to_pac(1, delta) * np.array([counts.mean, counts.low, high])
        claim = f"the bad rounds {self.span} exceed the value with probability at most {delta:g}, by Markov"
        return _guarantee(found, claim, "epsilon", found.epsilons, numbers, "bound", cut)

    def ace_to_regret(
        self, policy: int | str | None = None, *, rounds: Iterable[float] | float | None = None
    ) -> Guarantee:
        """Claim 2: regret is at most the integral of E[N_ε] over ε. By default it is found at the recorded times."""
        found, top = self.counted_one(policy), self._largest_gap()
        given = as_list(found.curves.regret_times if rounds is None else rounds, "rounds", 2 * MAX_TIMES)
        times = [whole_number(time, "a round", 1, min(self.horizon, MAX_HORIZON)) for time in given]
        # The integral is taken as a staircase through the counts.
        indices = [int(index) for index in np.argsort(found.epsilons) if found.epsilons[index] < top]
        edges, counted_until = np.append(np.array(found.epsilons)[indices], top), found.counted_until[indices]
        missing = self.shortfall(found) + np.nan_to_num(found.left_out[indices], posinf=0.0)
        numbers = np.zeros((3, len(times)))
        for column, time in enumerate(times):
            # The count at a later recorded time, or at the end of finished runs, bounds the count now.
            place = min(int(np.searchsorted(found.curves.times, time)), len(found.curves.times) - 1)
            counts = found.curves.sample_complexity[place, indices]
            for row, part in enumerate((counts.mean, counts.low, counts.high + missing)):
                heights = np.append(np.where(time <= counted_until, part, math.inf), 0.0)
                numbers[row, column] = conversions.counts_to_regret(edges, heights, time)
        return _guarantee(found, "regret is at most the value, by Claim 2", "round", times, numbers, "bound")

    def _pac(self, policy: int | str | None, delta: float, *, uniform: bool) -> Guarantee:
        found = self.counted_one(policy)
        which = "at any of these ε" if uniform else "at each ε on its own"
        claim = f"the bad rounds {self.span} exceed the value with probability at most {delta:g}, {which}"
        if found.runs is None:
            # With no runs to rank, Markov's inequality is all there is. A union bound shares δ out.
            each = delta / max(int((~_never_bad(found)).sum()), 1) if uniform else delta
            value = np.minimum(self.ace_to_pac(policy, delta=each).high, self.horizon)
            return _guarantee(found, claim, "epsilon", found.epsilons, (value, np.zeros_like(value), value), "bound")
        runs, cut = found.runs, found.cut_short
        # A run that was stopped as finished has more bad rounds with a chance below the tolerance.
        numbers = _from_runs(runs.sample_complexity, runs.weight, delta, uniform, cut, self.tolerance)
        numbers[:, _never_bad(found)] = 0
        return _guarantee(found, claim, "epsilon", found.epsilons, numbers, "finite", cut.any(axis=0), found.probed)

    def _largest_gap(self) -> float:
        if not self.is_random:
            return self.bandit.largest_gap
        # Gaussian means may leave the reward range.
        drawn = (np.ptp(p.runs.means, axis=1).max() for p in self if p.runs and p.runs.means is not None)
        return float(max(np.ptp(self.settings["bandit"]["reward_range"]), *drawn))


def _never_bad(policy: PolicyResult) -> Any:
    return np.array([verdict == "zero" for verdict, _ in policy.outlooks])


def _from_runs(
    values: Matrix, weight: Floats, delta: float, uniform: bool, cut: Any = False, slack: float = 0.0
) -> Matrix:
    """Rows of value, low and high. A run that was cut off may have gone on to any value above its own."""
    loose, strict = tail_shares(weight, delta)[0], tail_shares(weight, delta - slack)[1]
    worst, shares = np.where(cut, math.inf, values), np.array([delta, strict])
    low = [tail_quantiles(column, weight, np.array(loose)) * (loose < 1) for column in values.T]
    if uniform:
        value, high = envelopes(worst, weight, shares)
    else:
        value, high = np.transpose([tail_quantiles(column, weight, shares) for column in worst.T])
    return np.array([value, low, high])


def _guarantee(
    policy: PolicyResult,
    claim: str,
    over: Literal["epsilon", "round"],
    at: Any,
    found: Any,
    kind: str,
    cut: Any = False,
    estimated: bool = False,
) -> Guarantee:
    """A value with no finite high end is withheld."""
    value, low, high = found
    known, infinite = np.isfinite(high), np.isinf(low)
    status = np.select(
        [known, infinite, np.broadcast_to(cut, known.shape)], [kind, "infinite", "censored"], "unsupported"
    )
    value, high = np.where(known | infinite, value, math.nan), np.where(known, high, math.inf)
    low = np.where(np.isnan(low), 0.0, low)
    return Guarantee(policy.policy, claim, over, np.array(at), value, low, high, tuple(status.tolist()), estimated)


def _highest_from_here(values: Any) -> Any:
    return np.flip(np.maximum.accumulate(np.flip(values, -1), axis=-1), -1)
