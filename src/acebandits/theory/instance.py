"""A bandit as the theorems see it."""

import math
from collections.abc import Iterator
from functools import cached_property

from acebandits.bandits.bandit import Bandit
from acebandits.jit.arrays import Floats
from acebandits.maths.threshold import exceeds
from acebandits.theory import thompson
from acebandits.theory.bound import Statement

# Each statement with its value, or with the reason it has none. `obstacle or value` gives just that.
Findings = Iterator[tuple[Statement, float | str]]


class Instance:
    """Means, gaps and ε on the [0, 1] scale. What is slow is worked out once."""

    def __init__(self, bandit: Bandit, horizon: float) -> None:
        self.bandit, self.horizon, self.scale, self.arm_count = bandit, horizon, bandit.scale, len(bandit)
        self.means: Floats = bandit.rescale(bandit.means)
        self.gaps: Floats = bandit.gaps / bandit.scale
        self.positive_gaps = thompson.suboptimal(self.gaps)
        self.least_gap = float(self.positive_gaps.min()) if self.positive_gaps.size else 0.0
        # Obstacles: why a statement that needs this does not apply, or "" if it does.
        self.unbounded = "" if bandit.is_bounded else "the rewards are unbounded"
        self.not_bernoulli = "" if bandit.is_bernoulli else "the arms are not Bernoulli"
        self.heavy_tails = "the rewards are not subgaussian" if self.sigma == math.inf else ""
        self.endless = "the horizon is infinite" if horizon == float("inf") else ""

    def bad_arms(self, epsilon: float) -> int:
        return int(exceeds(self.gaps, epsilon).sum())

    @cached_property
    def sigma(self) -> float:
        """Every arm is subgaussian with this parameter."""
        return max(0.5 if arm.is_bounded else arm.sub_gaussian / self.scale for arm in self.bandit.arms)

    @cached_property
    def gaussian_odds(self) -> Floats:
        return thompson.gaussian_odds(float(self.means.max()), self.positive_gaps)
