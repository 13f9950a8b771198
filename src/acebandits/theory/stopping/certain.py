"""Stopping bounds that are 0 once no bad arm can be pulled again, and infinite until then."""

import math

from acebandits.maths.threshold import exceeds
from acebandits.policies.elimination import EliminationPolicy
from acebandits.theory.stopping.base import StoppingBound


class EliminatedBound(StoppingBound):
    rule: EliminationPolicy

    def remaining(self, epsilon: float) -> float:
        for arm in range(len(self.gaps)):
            if self.rule.active[arm] and exceeds(self.gaps[arm], epsilon):
                return math.inf
        return 0.0


class PerfectArmBound(StoppingBound):
    def remaining(self, epsilon: float) -> float:
        """The best arm always pays 1, so an arm that has once paid less is never pulled again."""
        for arm in range(len(self.gaps)):
            if self.gaps[arm] > 0 and self.seen.sums[arm] >= self.seen.pulls[arm]:
                return math.inf
        return 0.0
