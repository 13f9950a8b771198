from math import log

from acebandits.jit import rows
from acebandits.jit.compiler import inlined
from acebandits.policies.families import KnownFamily, divergence_to_reach
from acebandits.policies.history import History, write_means
from acebandits.policies.index import IndexPolicy, put_unpulled_first, tie_near_the_top

# Unlike histories often tie, as kl(0, ½) does with ln 2, and rounding must not part them.
ROUNDING = 1e-13


class IMED(KnownFamily, IndexPolicy):
    """Pulls the arm with the lowest pulls · kl(mean, best mean) + ln(pulls).

    Honda and Takemura (2015), "Non-asymptotic analysis of a new bandit algorithm for semi-bounded rewards". Their
    divergence is kl for Bernoulli rewards; for other bounded rewards kl is smaller, so this explores more.
    """

    name = "imed"
    guarantee = "neither"
    needs_bounded_rewards = True

    @inlined
    def score(self, mean: float, best: float, pulls: float) -> float:
        return imed_score(pulls, divergence_to_reach(self, mean, best))

    @inlined
    def score_arms(self, seen: History) -> None:
        best = write_means(seen, self.scores)
        rows.each(self.scores, self.score, self.scores, best, seen.pulls)
        put_unpulled_first(seen, self.scores)
        tie_near_the_top(self.scores, ROUNDING)


@inlined
def imed_score(pulls: float, divergence: float) -> float:
    return -(pulls * divergence + log(pulls))
