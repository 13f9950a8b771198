"""The stopping bound for paced IMED."""

import math

from acebandits.jit.lanes import Lanes, zeros
from acebandits.maths.divergence import bernoulli_kl
from acebandits.policies.builtin.paced_imed import PacedIMED
from acebandits.theory.stopping.base import StoppingBound, approaching, least, log_likelihood_ratio

# A paced round overstates the challenger's estimated gap by this factor, which is the room that the proof has.
PACING_MARGIN = math.sqrt(8)


class PacedIMEDBound(StoppingBound):
    """For any bounded rewards and any state, at any ε above the policy's own divided by `PACING_MARGIN`."""

    rule: PacedIMED

    def remaining(self, epsilon: float) -> float:
        bound, tried = math.inf, -1.0
        for fraction in (0.0, 0.3, 0.6):
            ignored = self.set_aside(fraction * epsilon)
            if ignored > tried:
                bound, tried = min(bound, self.without(ignored, epsilon - ignored)), ignored
        return bound

    def without(self, ignored: float, allowance: float) -> float:
        """The bound that leaves out the arms with gaps up to `ignored`, and allows the others the rest of ε."""
        seen, own, best = self.seen, self.rule.rescaled_epsilon(self.seen), self.best_arm()
        reach, nearest = own / allowance / PACING_MARGIN, 1.0
        if reach >= 1:
            return math.inf
        for gap in self.gaps:
            if gap > ignored:
                nearest = min(nearest, gap)
        y = approaching(self.means[best] - nearest * (1 - reach), self.means[best])
        bound = self.poor_leader(best, y)
        for arm in range(seen.arm_count):
            if self.gaps[arm] > ignored:
                paced = self.gaps[arm] / allowance * self.crossings(arm, y - reach * self.gaps[arm])
                bound += self.pulled_outright(arm, y) + paced
        return least(bound)

    def pulled_outright(self, arm: int, y: Lanes) -> Lanes:
        """The rounds in which this arm is pulled outright or leads, while the best mean reward is at least y."""
        mean, pulls = self.means[arm], self.seen.pulls[arm]
        # The best x is about the highest at which the arm has had all its outright pulls, which Newton's method
        # finds. Early in a run there is none, and halfway will do.
        middle = settled = (mean + y) / 2
        for _ in range(5):
            k, slope = bernoulli_kl(settled, y), math.log(settled * (1 - y) / (y * (1 - settled)))
            settled -= (k - 1.01 * self.evidence_needed(k, y) / max(pulls - 1, 1.0)) / slope
            settled = max(settled, 0.9 * mean + 0.1 * y)
        found = zeros() + math.inf
        for x in (middle, settled):
            k = bernoulli_kl(x, y)
            found = min(found, max(1 + self.evidence_needed(k, y) / k - pulls, 0.0) + 3 * self.crossings(arm, x))
        return found

    def evidence_needed(self, k: Lanes, best: Lanes) -> Lanes:
        """The pulls · k up to which the policy pulls a challenger outright."""
        return math.log1p(math.sqrt(best * k) / (4 * self.rule.rescaled_epsilon(self.seen)))

    def crossings(self, arm: int, cut: Lanes) -> Lanes:
        found = zeros() + math.inf
        for steepness in (1.0, 1.6, 1.9):
            found = min(found, self.mean_crossings(arm, cut, steepness))
        return found

    def poor_leader(self, best: int, y: Lanes) -> Lanes:
        """F, which covers the rounds in which every arm's mean reward is below y."""
        pulls, wins, room = self.seen.pulls[best], self.seen.sums[best], self.means[best] - y
        ratio = log_likelihood_ratio(wins, pulls - wins, min(y, wins / max(pulls, 1.0)), y + room / 2)
        growth = 3 * math.log(pulls + 2 / (room * room))
        return 16 * self.seen.arm_count * math.exp(growth + ratio - math.log(room * room * (1 - y)))
