"""Stopping bounds for policies that explore at a fixed rate, and otherwise pull the arm with the highest index."""

import math

from acebandits.jit.lanes import Lanes, where, zeros
from acebandits.maths.divergence import bernoulli_kl
from acebandits.maths.threshold import exceeds
from acebandits.policies.builtin.optimistic_epsilon_greedy import OptimisticEpsilonGreedy
from acebandits.policies.builtin.set_epsilon_greedy import SETEpsilonGreedy
from acebandits.policies.index import IndexPolicy
from acebandits.theory.stopping.base import StoppingBound, between, hoeffding_crossings, least


class GreedyBound(StoppingBound):
    """For an index that is the mean reward. A bad round needs the best arm's below a cut, or a bad arm's above it."""

    rule: IndexPolicy

    def remaining(self, epsilon: float) -> float:
        rate, arm_count = self.rule.exploration(self.seen), self.seen.arm_count
        bad_arms, nearest = 0, math.inf  # Those that make a round bad by being the greedy one, and their least gap.
        for gap in self.gaps:
            if exceeds(gap + rate * (self.mean_gap - gap), epsilon):
                bad_arms, nearest = bad_arms + 1, min(nearest, gap)
        if bad_arms == 0:
            return 0.0
        best = self.best_arm()
        cut, rivals = between(self.means[best] - nearest, self.means[best]), zeros()
        for arm in range(arm_count):
            if self.gaps[arm] >= nearest:
                rivals += self.pulls_above(arm, cut)
        sharers = 1 + (arm_count - bad_arms) * self.rule.splits_ties
        return least(arm_count * self.pulls_below(best, cut) / rate + sharers * rivals / (1 - rate))

    def pulls_above(self, arm: int, cut: Lanes) -> Lanes:
        """A bound on the pulls, from now on, at which the arm's index is above the cut."""
        return hoeffding_crossings(cut - self.means[arm], cut * self.seen.pulls[arm] - self.seen.sums[arm], 4.0)

    def pulls_below(self, arm: int, cut: Lanes) -> Lanes:
        return hoeffding_crossings(self.means[arm] - cut, self.seen.sums[arm] - cut * self.seen.pulls[arm], 4.0)


class EliminateThenGreedyBound(GreedyBound):
    rule: SETEpsilonGreedy

    once_greedy = GreedyBound.remaining  # Compiled code has no `super()`.

    def remaining(self, epsilon: float) -> float:
        return math.inf if self.rule.eliminating() else self.once_greedy(epsilon)


class OptimisticBound(GreedyBound):
    rule: OptimisticEpsilonGreedy

    def pulls_above(self, arm: int, cut: Lanes) -> Lanes:
        """Once pulls · kl(x, cut) > L, the index is above the cut only if the mean is above x."""
        found = zeros() + math.inf
        for nearness in (0.2, 0.4, 0.6, 0.8):
            x = self.means[arm] + nearness * (cut - self.means[arm])
            settled = self.seen.pulls[arm] * bernoulli_kl(x, cut) > self.rule.confidence
            found = min(found, where(settled, self.mean_crossings(arm, x, 1.0), math.inf))
        return found

    def pulls_below(self, arm: int, cut: Lanes) -> Lanes:
        return self.mean_crossings(arm, cut, 1.0)
