"""The sequential test: limits on the difference of two arms that hold however often one looks.

The weighted rewards of two arms, each less its true mean, form a martingale S with variance V (see `evidence`). A
difference is ruled out once its S crosses a boundary. There are up to three, which share the error rate:

- a normal mixture of likelihood ratios that suits lifts of any size (Robbins 1970);
- another that is centred on the lift ε, or on the lift that the planned size can find;
- in its place, for a fixed split of planned size, a constant (O'Brien and Fleming 1979) that rises after the plan.

V is estimated, so the error rate is that of the normal limit, with a correction for skewness. See docs/verdicts.md.
Rewards are on the [0, 1] scale.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from acebandits.inference.betting import ratio
from acebandits.inference.evidence import PULLS, PULLS_2, RECEIVED, RECEIVED_2, SQUARES_2, SUMS, SUMS_2, was_forced
from acebandits.inference.periods import Periods
from acebandits.jit.arrays import Array, Floats, Matrix
from acebandits.jit.compiler import compiled
from acebandits.jit.structs import Struct
from acebandits.maths.threshold import exceeds
from acebandits.policies.builtin.fixed_split import FixedSplit
from acebandits.policies.builtin.uniform import Uniform
from acebandits.policies.models.selection import state_of
from acebandits.policies.policy import Policy

CONFIDENCE = 0.95
# A mixture is over the tilt λ in exp(λS − λ²V/2). For conversions the best λ is the log odds ratio of the arms.
USUAL_TILT = 0.25
GREATEST_TILT = 0.6  # A step can be as long as 1, and a greater tilt would strain the normal approximation.
# Shares of the error rate. The mixture that suits any lift has the rest.
TUNED_SHARE = 0.6
SHARE_WITHIN_PLAN = 0.84
SHARE_PAST_PLAN = 0.06


class Planned(NamedTuple):
    """The size of an experiment, settled before it starts."""

    decisions: int
    split: Array | None = None  # Each arm's share, unless that depends on the rewards.
    noise_growth: float = 1.0

    def allowing_for(self, trend: Periods) -> "Planned":
        """Rates that rise bring more noise than the plan's first half foretold, and so bring its end forward.

        Without this, the looks just before the planned size would be more independent than the boundary allows.
        """
        weights, sums = trend.totals[:2].sum(axis=2)
        first_half = max(round(self.decisions / 2 / trend.length), 1)
        early, whole = (ratio(sums[:end].sum(), weights[:end].sum()) for end in (first_half, None))
        if not 0 < early < 1:
            return self
        noise = early * (1 - early)
        by_chance = 2 * abs(1 - 2 * early) * math.sqrt(noise / self.decisions)
        return self._replace(noise_growth=max(float((whole * (1 - whole) - by_chance) / noise), 1.0))


def has_fixed_split(policy: Policy) -> bool:
    return isinstance(policy, Uniform | FixedSplit) and not policy.overrides


def planned_for(policy: Policy, arm_count: int, decisions: int | None) -> Planned | None:
    """The plan of an experiment that runs this policy, with its split if that is fixed."""
    if decisions is None:
        return None
    if not has_fixed_split(policy):
        return Planned(decisions)
    weights = np.ones(arm_count)
    if isinstance(policy, FixedSplit):
        weights *= state_of(policy)["by_arm"].start_for(arm_count)
    return Planned(decisions, policy.min_share + (1 - policy.min_share * arm_count) * weights / weights.sum())


class _Sample(NamedTuple):
    """One arm's rewards x, each with a weight u."""

    weight: float  # Σu
    step: float  # Σu²/Σu
    mean: float
    variance: float  # Σu²(x − mean)²
    size: float  # Of a typical reward that is not 0. A conversion has size 1.


class SequentialTest(Struct):
    """Python and compiled code both call it. `totals` is the evidence as `evidence.as_table` gives it."""

    epsilon: float
    planned_pulls: Floats  # By arm; 0 without a plan.
    # The logarithm of what each mixture must reach, and the z-score needed at the planned size. 0 if it is not in use.
    wide_threshold: float
    tuned_threshold: float
    planned_z: float

    def __init__(
        self, arm_count: int, epsilon: float = 0.0, planned: Planned | None = None, confidence: float = CONFIDENCE
    ) -> None:
        super().__init__(epsilon=epsilon, planned_pulls=np.zeros(arm_count))
        error = (1 - confidence) / max(arm_count * (arm_count - 1), 1)  # For each side of each pair (Bonferroni).
        wide_share = 1.0
        if planned and planned.split is not None:
            self.planned_pulls[:] = planned.decisions * planned.split / planned.noise_growth
            self.planned_z = -NormalDist().inv_cdf(SHARE_WITHIN_PLAN * error / 2)  # The reflection principle.
            wide_share -= SHARE_WITHIN_PLAN + SHARE_PAST_PLAN
        elif planned or epsilon:
            # An adaptive split compares two arms about half as sharply as an even one.
            self.planned_pulls[:] = planned.decisions / arm_count / 2 if planned else 0.0
            self.tuned_threshold = -math.log(TUNED_SHARE * error)
            wide_share -= TUNED_SHARE
        self.wide_threshold = -math.log(2 * wide_share * error)  # It is symmetric, so it serves both sides.

    def certain_arm(self, totals: Matrix) -> int:
        """The first arm that is certainly within ε of the best, or -1. Like a status, with no reward missing."""
        count = len(self.planned_pulls)
        columns = len(totals) // count
        for a in range(count):
            for b in range(count):
                steady = columns == 1 or (was_forced(totals[a * columns]) and was_forced(totals[b * columns]))
                if b != a and exceeds(-self.lower_limit(totals, a, b, steady), self.epsilon):
                    break
            else:
                return a
        return -1

    def lower_limits(self, totals: Matrix, steady: bool, out: Matrix) -> None:
        """Of several experiments, one under another. `out` has a row for each arm a of each, and a column for b."""
        count = len(self.planned_pulls)
        size = len(totals) // len(out) * count
        for row in range(len(out)):
            one, a = totals[row // count * size : (row // count + 1) * size], row % count
            for b in range(count):
                out[row, b] = 0.0 if a == b else self.lower_limit(one, a, b, steady)

    def lower_limit(self, totals: Matrix, a: int, b: int, steady: bool) -> float:
        """On arm a's mean less arm b's. A missing reward of a counts as 0, and one of b as 1.

        If rates are `steady`, plain means are compared. Whatever the split, their difference then behaves as it
        does under a fixed one (Robbins and Siegmund 1974).
        """
        columns = len(totals) // len(self.planned_pulls)
        of_a, of_b = totals[a * columns + (0 if steady else 1 + b)], totals[b * columns + (0 if steady else 1 + a)]
        if not min(of_a[PULLS_2], of_b[PULLS_2]) > 1e-100:
            return -1.0
        both = of_a[PULLS] + of_b[PULLS]
        own = _sample(of_a, 0.0, of_b[PULLS] / both if steady else 1.0)
        rival = _sample(of_b, 1.0, of_a[PULLS] / both if steady else 1.0)
        # To lower the difference by d, each mean moves by its share of the noise. That adds weight·d to S.
        weight = (own.step + rival.step) / (own.step / own.weight + rival.step / rival.weight)
        planned_weight = 1 / (1 / self.planned_pulls[a] + 1 / self.planned_pulls[b])
        # Each arm is given one more reward of the greatest size, or a few equal rewards would look certain.
        variance = own.variance + rival.variance + own.step**2 + rival.step**2
        noise, size = variance / weight, max(own.size, rival.size)
        # Means that moved so would have another variance. With 2/3 of that, skewness does no harm (Delyon 2009).
        skew = rival.step**2 * (1 - 2 * rival.mean) - own.step**2 * (own.size - 2 * own.mean)
        height = 0.0
        for _ in range(4 if skew > 0 else 1):
            height = self._boundary(variance + 2 / 3 * skew * height, noise, size, weight, planned_weight)
        return max(own.mean - rival.mean - height / weight, -1.0)

    def _boundary(self, variance: float, noise: float, size: float, weight: float, planned_weight: float) -> float:
        """The least S that crosses. `noise` is the variance of one reward."""
        height = _mixture_boundary(variance, 0.0, min(USUAL_TILT / size, GREATEST_TILT), self.wide_threshold)
        if self.planned_z:
            done = weight / planned_weight
            return min(height, self.planned_z * math.sqrt(variance / done) * max(2 * done - 1, 1.0))
        if self.tuned_threshold:
            to_plan = math.sqrt(2 * self.tuned_threshold / (noise * planned_weight))
            tilt = min(to_plan if planned_weight else self.epsilon / noise, GREATEST_TILT)
            return min(height, _mixture_boundary(variance, tilt, tilt / 3, self.tuned_threshold))
        return height


@compiled
def _mixture_boundary(variance: float, centre: float, spread: float, threshold: float) -> float:
    """The S at which the mean of exp(λS − λ²V/2), over a normal λ of this centre and spread, is e^threshold."""
    growth = 1 + spread**2 * variance
    needed = centre**2 * variance + growth * (2 * threshold + math.log(growth))
    return needed / (centre + math.sqrt(centre**2 + spread**2 * needed))


@compiled
def _sample(cell: Floats, missing_as: float, factor: float) -> _Sample:
    """From one cell of the evidence, with every weight multiplied by `factor`."""
    filled_2 = missing_as * (cell[PULLS_2] - cell[RECEIVED_2])
    mean = (cell[SUMS] + missing_as * (cell[PULLS] - cell[RECEIVED])) / cell[PULLS]
    sums_2, squares_2 = cell[SUMS_2] + filled_2, cell[SQUARES_2] + filled_2
    variance = max(squares_2 - 2 * mean * sums_2 + mean**2 * cell[PULLS_2], 0.0)
    size = squares_2 / sums_2 if squares_2 > 0 and sums_2 > 0 else 1.0
    return _Sample(factor * cell[PULLS], factor * cell[PULLS_2] / cell[PULLS], mean, factor**2 * variance, size)
