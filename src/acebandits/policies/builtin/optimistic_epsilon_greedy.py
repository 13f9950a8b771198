import math
from typing import Literal

from acebandits.maths.divergence import kl_upper_bound
from acebandits.policies.history import History
from acebandits.policies.index import TimelessIndexPolicy
from acebandits.policies.known_epsilon import KnownEpsilon
from acebandits.policies.settings import scratch


class OptimisticEpsilonGreedy(KnownEpsilon, TimelessIndexPolicy):
    """Pulls a uniform arm with probability ρ = ε/2, and otherwise the arm with the highest KL confidence bound.

    The bound is the highest u such that pulls · kl(mean, u) ≤ L, where L = ln(K/ρ) does not grow with t. The
    policy is this project's own. It has the rate of Theorem 1 of Sukenik and Merlis, with far smaller constants.
    """

    name = "optimistic-epsilon-greedy"
    guarantee = "ε-ACE"
    needs_bounded_rewards = True
    monotone = True

    ties: Literal["split", "first"] = "first"
    rate: float = scratch()
    confidence: float = scratch()

    def start(self, seen: History) -> None:
        self.rate = self.rescaled_epsilon(seen) / 2
        self.confidence = math.log(seen.arm_count / self.rate)

    def index(self, mean: float, pulls: float, t: float) -> float:
        return kl_upper_bound(mean, self.confidence / pulls)

    def exploration(self, seen: History) -> float:
        return self.rate
