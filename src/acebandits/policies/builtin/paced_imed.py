from math import log1p, sqrt

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.maths.divergence import kl_to_reach
from acebandits.policies.builtin.imed import ROUNDING, imed_score
from acebandits.policies.history import History, write_means
from acebandits.policies.index import tie_near_the_top
from acebandits.policies.known_epsilon import KnownEpsilon


class PacedIMED(KnownEpsilon):
    """IMED, but an arm that is clearly behind is pulled with so small a probability that the round is not bad.

    The challenger is IMED's choice, with k = kl(its mean, best mean) and u = sqrt(best mean · k)/ε. It is pulled
    outright while pulls · k ≤ ln(1 + u/4). After that it has probability 1/(2 + 4u), and the leader has the rest.
    The policy is this project's own. It has about ln(1/ε) bad rounds, and Lai and Robbins's regret.
    """

    name = "paced-imed"
    guarantee = "ε-ACE"
    needs_bounded_rewards = True

    def distribution(self, seen: History, out: Floats) -> None:
        leader = self.leader(seen)
        challenger = self.challenger(seen, leader, out) if seen.pulls[leader] > 0 else leader
        k = kl_to_reach(seen.mean(challenger), seen.mean(leader))
        u = sqrt(seen.mean(leader) * k) / self.rescaled_epsilon(seen)
        share = 1.0 if seen.pulls[challenger] * k <= log1p(u / 4) else 1 / (2 + 4 * u)
        rows.fill(out, 0.0)
        out[leader] = 1 - share
        out[challenger] = share

    # The stopping bound needs ties to be settled by a fixed rule, not at random.

    @inlined
    def leader(self, seen: History) -> int:
        """The first arm with no reward yet, or else the one with the best mean and then the fewest pulls."""
        leader, best = 0, -1.0
        for arm in range(seen.arm_count):
            if seen.pulls[arm] == 0:
                return arm
            mean = seen.mean(arm)
            if mean > best or (mean == best and seen.pulls[arm] < seen.pulls[leader]):
                leader, best = arm, mean
        return leader

    @inlined
    def challenger(self, seen: History, leader: int, scores: Floats) -> int:
        """The arm with the best score: the leader if it ties, or else the first."""
        best = write_means(seen, scores)
        rows.each(scores, self.score, scores, best, seen.pulls)
        tie_near_the_top(scores, ROUNDING)
        first, _ = rows.find_largest(scores)
        return leader if scores[leader] == scores[first] else first

    @inlined
    def score(self, mean: float, best: float, pulls: float) -> float:
        return imed_score(pulls, kl_to_reach(mean, best))
