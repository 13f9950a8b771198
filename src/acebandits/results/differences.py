"""One policy minus another. They share common random numbers, so much of the noise cancels."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from acebandits.jit.arrays import Floats
from acebandits.reporting.blocks import Heading, Table
from acebandits.reporting.document import Document, Documented
from acebandits.reporting.formats import number
from acebandits.results.data import ResultData
from acebandits.results.estimates import Estimate, unseen_share
from acebandits.results.policy_result import PolicyResult

_ROUNDING = 1e-10  # Means that agree to this share of their size differ only by rounding.


@dataclass(frozen=True, eq=False, repr=False)
class Difference(Documented):
    """`first` minus `second`, so a negative number favours `first`. Counts have one entry for each ε.

    `status` is "finite"; "infinite", if one count is infinite and the other is not; or else "censored" or
    "unknown". In the last two the mean is NaN, and the interval is open on each side that cannot be known.
    """

    first: str
    second: str
    epsilons: tuple[float, ...]
    status: tuple[str, ...]
    sample_complexity: Estimate
    regret: Estimate
    lenient_regret: Estimate

    def to_dict(self) -> dict[str, Any]:
        """For strict JSON, with "lower" naming the policy that an interval favours, or None."""

        def entry(estimate: Estimate) -> dict[str, Any]:
            return {**estimate.to_dict(), "lower": self.lower(estimate)}

        numbered = list(enumerate(self.epsilons))
        return {
            "first": self.first,
            "second": self.second,
            "regret": entry(self.regret),
            "sample_complexity": [
                {"epsilon": epsilon, **entry(self.sample_complexity[index]), "status": self.status[index]}
                for index, epsilon in numbered
            ],
            "lenient_regret": [
                {"epsilon": epsilon, **entry(self.lenient_regret[index])} for index, epsilon in numbered
            ],
        }

    def lower(self, estimate: Estimate) -> str | None:
        """The policy that one of our estimates favours, if its whole interval does."""
        return self.first if estimate.high < 0 else self.second if estimate.low > 0 else None

    def document(self) -> Document:
        measures = [(f"bad rounds at ε = {e:g}", self.sample_complexity[i]) for i, e in enumerate(self.epsilons)]
        rows = [[name, in_words(e), self.lower(e) or ""] for name, e in [*measures, ("regret", self.regret)]]
        return Document(
            [Heading(f"{self.first} minus {self.second}"), Table(["measure", "difference", "lower for"], rows)]
        )


def difference(result: ResultData, first: PolicyResult, second: PolicyResult) -> Difference:
    def paired(name: str, first_short: float, second_short: float) -> Estimate:
        found = _paired(first, second, name)
        return replace(found, low=found.low - second_short, high=found.high + first_short)

    # Either policy's numbers may be a little short of the truth. Stopping early takes nothing from regret.
    short = np.array([result.shortfall(first), result.shortfall(second)])
    dropped = short if first.runs is None else np.zeros(2)
    regret, lenient = paired("regret", *dropped * np.ptp(result.means)), paired("lenient_regret", *dropped)
    epsilons, status, parts = first.epsilons and second.epsilons, [], paired("sample_complexity", *short).stacked()
    for index in range(len(epsilons)):
        verdict, parts[:, index] = _allowing_for_status(parts[:, index], first, second, index)
        status.append(verdict)
    return Difference(first.policy, second.policy, epsilons, tuple(status), Estimate(*parts), regret, lenient)


def in_words(estimate: Estimate) -> str:
    """A difference, of which only one end may be known."""
    if math.isfinite(estimate.mean):
        return str(estimate)
    if math.isinf(estimate.mean):
        return "infinitely more" if estimate.mean > 0 else "infinitely fewer"
    if math.isfinite(estimate.low) and math.isfinite(estimate.high):
        return f"{number(estimate.low)} to {number(estimate.high)}"
    if math.isfinite(estimate.low):
        return f"at least {number(estimate.low)}"
    return f"at most {number(estimate.high)}" if math.isfinite(estimate.high) else "unknown"


def _paired(first: PolicyResult, second: PolicyResult, name: str) -> Estimate:
    """The two have different weights and perhaps numbers of runs, so it is their influence values that pair up."""
    if name != "regret" and first.epsilons != second.epsilons:  # One of them has regret alone.
        return Estimate.exactly(np.zeros(0))
    means = [getattr(policy.curves, name).mean[-1] for policy in (first, second)]
    noise = _ROUNDING * np.maximum(*means)
    gap = np.where(abs(means[0] - means[1]) > noise, means[0] - means[1], 0.0)
    if first.runs is None or second.runs is None:
        return Estimate.exactly(gap)
    count = max(len(first.runs), len(second.runs))
    influence = np.zeros((count, *gap.shape))
    for sign, runs, mean in zip((1, -1), (first.runs, second.runs), means, strict=True):
        shares = runs.weight / runs.weight.sum()
        influence[: len(runs)] += sign * count * (shares * (getattr(runs, name) - mean).T).T
    spread = Estimate.of(np.where(abs(influence) > noise, influence, 0.0))
    paired = Estimate(gap[()], spread.se, gap + spread.low - spread.mean, gap + spread.high - spread.mean)
    # A run unlike any seen may favour either policy: by as much as the means, or as any pair was seen to differ.
    own = [getattr(policy.curves, name)[-1] for policy in (first, second)]
    uncertain = ((own[0].high > own[0].low) | (own[1].high > own[1].low)) & (first is not second)
    doubts = []
    for sign, policy in ((-1, second), (1, first)):
        farthest = np.maximum((sign * influence).max(axis=0), policy.unseen.get(name, 0.0))
        doubts.append(unseen_share(len(policy.runs or ())) * np.maximum(np.maximum(*means), farthest) * uncertain)
    return paired.widened(*doubts)


def _allowing_for_status(parts: Floats, first: PolicyResult, second: PolicyResult, index: int) -> tuple[str, Any]:
    statuses = first.status[index], second.status[index]
    if "infinite" in statuses:
        other, sign = (second, 1) if statuses[0] == "infinite" else (first, -1)
        if other.status[index] == "finite" or other.outlooks[index][0] == "finite":
            return "infinite", (sign * math.inf, math.nan, sign * math.inf, sign * math.inf)
        return "unknown", (math.nan, math.nan, -math.inf, math.inf)
    # Each count may be short by what its cut-off runs left out.
    low, high = parts[2] - second.left_out[index], parts[3] + first.left_out[index]
    if "censored" in statuses:
        return "censored", (math.nan, math.nan, low, high)
    return "finite", (*parts[:2], low, high)
