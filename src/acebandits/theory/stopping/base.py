"""What every stopping bound knows, and the pieces that several share."""

import math

from acebandits.bandits.bandit import Bandit
from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import Lanes, lane_numbers, max_of, padded, where, zeros
from acebandits.jit.structs import GenericStruct
from acebandits.policies.history import History
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import PolicyState


class StoppingBound(GenericStruct):
    """A subclass gives `remaining`; this class proves nothing. Means, gaps and ε are on the [0, 1] scale."""

    rule: Policy
    seen: History
    means: Floats
    gaps: Floats
    mean_gap: float

    def __init__(self, rule: PolicyState, seen: History, bandit: Bandit) -> None:
        means, gaps = (padded(len(bandit), row) for row in (bandit.rescale(bandit.means), bandit.gaps / bandit.scale))
        super().__init__({"rule": rule}, seen=seen, means=means, gaps=gaps, mean_gap=gaps.mean())

    def remaining(self, epsilon: float) -> float:
        """A bound on the expected number of bad rounds still to come."""
        return math.inf

    def best_arm(self) -> int:
        """The optimal arm with the most pulls."""
        best = rows.find_largest(self.means)[0]
        for arm in range(len(self.gaps)):
            if self.gaps[arm] == 0 and self.seen.pulls[arm] > self.seen.pulls[best]:
                best = arm
        return best

    def mean_crossings(self, arm: int, cut: Lanes, steepness: float) -> Lanes:
        """χ: Chernoff's bound on the pulls, from now on, at which the arm's mean is across `cut` from the truth.

        A steepness of 1 is Chernoff's usual tilt. One near 2 is sharper once the mean is far from the cut.
        """
        mean, pulls, total = self.means[arm], self.seen.pulls[arm], self.seen.sums[arm]
        if mean <= 0 or mean >= 1:
            return zeros()
        tilt = steepness * math.log(cut * (1 - mean) / (mean * (1 - cut)))
        decay = -math.expm1(math.log1p(mean * math.expm1(tilt)) - tilt * cut)
        return where(decay > 0, math.exp(tilt * (total - cut * pulls)) / decay, math.inf)

    def set_aside(self, largest: float) -> float:
        """Δ₀: the largest gap that is no more than this. The arms up to it cannot make a round bad alone."""
        ignored = 0.0
        for gap in self.gaps:
            if gap <= largest:
                ignored = max(ignored, gap)
        return ignored


@inlined
def between(low: float, high: float) -> Lanes:
    """Sixteen thresholds strictly between two means."""
    return low + (high - low) * (lane_numbers() + 0.5) / 16


@inlined
def approaching(low: float, high: float) -> Lanes:
    """Sixteen thresholds that close in on `high` geometrically. Late in a run the best one is very near it."""
    return high - (high - low) * 0.9 * math.exp(-0.45 * lane_numbers())


@inlined
def log_likelihood_ratio(wins: float, losses: float, u: Lanes, v: Lanes) -> Lanes:
    """ln ℓ(u)/ℓ(v) for ℓ(u) = u^wins (1 − u)^losses. Working from u − v keeps its digits at 1e12 pulls."""
    from_wins = wins * math.log1p((u - v) / v) if wins > 0 else zeros()
    return from_wins + losses * math.log1p((v - u) / (1 - v))


@inlined
def least(bounds: Lanes) -> float:
    return -max_of(where(bounds >= 0, -bounds, -math.inf))


@inlined
def hoeffding_crossings(drift: Lanes, lead: Lanes, steepness: float) -> Lanes:
    """A bound on the pulls, from now on, at which a sum that drifts away from a line is back across it.

    The tilt is `steepness` times the drift. Hoeffding's usual one is 4.
    """
    decay = -math.expm1(-(steepness - steepness * steepness / 8) * drift * drift)
    return where(drift > 0, math.exp(-steepness * drift * lead) / decay, math.inf)
