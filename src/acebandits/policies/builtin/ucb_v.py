from math import log, sqrt

from acebandits.jit import rows
from acebandits.jit.compiler import inlined
from acebandits.policies.history import History
from acebandits.policies.index import IndexPolicy, put_unpulled_first
from acebandits.policies.settings import parameter


class UCBV(IndexPolicy):
    """Pulls the arm with the highest mean + sqrt(2 variance · E / pulls) + 3c E / pulls, where E = zeta · ln t.

    Audibert, Munos and Szepesvári (2009), "Exploration-exploitation tradeoff using variance estimates in
    multi-armed bandits".
    """

    name = "ucb-v"
    guarantee = "neither"
    needs_bounded_rewards = True

    zeta: float = parameter(1.2, above=0)
    c: float = parameter(1.0, above=0)

    @inlined
    def bound(self, pulls: float, total: float, squares: float, level: float) -> float:
        each = 1 / pulls
        mean = total * each
        variance = max(squares * each - mean * mean, 0.0)
        return mean + sqrt(2 * variance * level * each) + 3 * self.c * level * each

    @inlined
    def score_arms(self, seen: History) -> None:
        rows.each(self.scores, self.bound, seen.pulls, seen.sums, seen.squares, self.zeta * log(seen.t))
        put_unpulled_first(seen, self.scores)
