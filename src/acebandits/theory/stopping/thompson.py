"""Stopping bounds for Thompson sampling."""

import math

from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import Lanes, where, zeros
from acebandits.maths.special import normal_isf
from acebandits.policies.builtin.beta_thompson import BetaThompson
from acebandits.theory.stopping.base import (
    StoppingBound,
    approaching,
    between,
    hoeffding_crossings,
    least,
    log_likelihood_ratio,
)


class GaussianThompsonBound(StoppingBound):
    def remaining(self, epsilon: float) -> float:
        seen, means, best = self.seen, self.means, self.best_arm()
        ignored, others, bound = self.set_aside(0.9 * epsilon), 0, 0.0
        for gap in self.gaps:
            others += 1 if gap > ignored else 0
        for arm in range(seen.arm_count):
            if self.gaps[arm] > ignored and bound < math.inf:
                share = (epsilon - ignored) / (2 * others) / self.gaps[arm]
                z, y = normal_isf(share), between(means[arm], means[best])
                rival = _crossings(y - means[arm], y * (seen.pulls[arm] + 1) - seen.sums[arm], seen.pulls[arm], z)
                lead = seen.sums[best] - y * (seen.pulls[best] + 1)
                starved = _crossings(means[best] - y, lead, seen.pulls[best], z)
                is_ahead = lead >= z * math.sqrt(seen.pulls[best] + 1)
                bound += least(where(is_ahead, rival + 4 * starved, math.inf)) / share
        return bound


class BetaThompsonBound(StoppingBound):
    """For any prior, any bounded rewards and any state."""

    rule: BetaThompson

    def remaining(self, epsilon: float) -> float:
        best, ignored, bound = self.best_arm(), self.set_aside(0.9 * epsilon), math.inf
        for power in (0.25, 0.5, 1.0, 2.0, 4.0):
            r, norm = 1 + power, 0.0
            for arm in range(self.seen.arm_count):
                if self.gaps[arm] > ignored:
                    y = approaching(self.means[arm], self.means[best])
                    lucky, starved = self.log_lucky(arm, y, power), self.log_starved(best, y)
                    norm += self.gaps[arm] * least(math.exp(lucky / r) + math.exp(starved / r))
            bound = min(bound, (norm / (epsilon - ignored)) ** r)
        return bound

    def log_lucky(self, arm: int, y: Lanes, power: float) -> Lanes:
        """ln P, which covers the rounds in which this arm draws above y."""
        mean, found = self.means[arm], zeros() + math.inf
        alpha, beta = self.rule.posterior(self.seen.pulls[arm], self.seen.sums[arm], 0.0)
        for reach in (0.4, 0.7, 0.88, 0.97):
            x = y - reach * (y - mean) * min(1.0, 2 / (1 + power))
            win, loss = power * math.log1p((y - x) / x), power * math.log1p((x - y) / (1 - x))
            decay = -mean * math.expm1(win) - (1 - mean) * math.expm1(loss)
            found = min(found, where(decay > 0, alpha * win + beta * loss - math.log(decay), math.inf))
        return found

    def log_starved(self, best: int, y: Lanes) -> Lanes:
        """ln Q, which covers the rounds in which the best arm draws below y."""
        mean, found = self.means[best], zeros() + math.inf
        alpha, beta = self.rule.posterior(self.seen.pulls[best], self.seen.sums[best], 0.0)
        # M/ℓ(y), by the whole Beta integral, or by the slope of ℓ where that rises.
        whole = math.lgamma(alpha) + math.lgamma(beta) - math.lgamma(alpha + beta)
        slope = max(alpha - (alpha + beta) * y, 0.0)
        mass = min(whole - alpha * math.log(y) - beta * math.log1p(-y), -math.log(slope))
        for part in (1 / 3, 1 / 12):
            d = part * (mean - y)
            ratio = max(log_likelihood_ratio(alpha, beta, y, y + d), log_likelihood_ratio(alpha, beta, y, y + 2 * d))
            found = min(found, mass + ratio + math.log(min(mean, 0.25) ** 2 / (2 * d * d * d)))
        return found


@inlined
def _crossings(drift: Lanes, lead: Lanes, pulls: float, z: float) -> Lanes:
    """ψ(g, h), with the drift and the lead both reduced by z standard deviations of the draw."""
    root = math.sqrt(pulls + 1)
    return hoeffding_crossings(drift - z / (2 * root), lead - z * root, 6.0)
