import math

from acebandits.jit.compiler import inlined
from acebandits.policies.families import KnownFamily, upper_bound
from acebandits.policies.index import IndexPolicy
from acebandits.policies.settings import parameter


class KLUCB(KnownFamily, IndexPolicy):
    """Pulls the arm with the highest u such that pulls · kl(mean, u) ≤ ln t + c ln ln t.

    The last term counts from t = 3, where it turns positive. Garivier and Cappé (2011), "The KL-UCB algorithm for
    bounded stochastic bandits and beyond".
    """

    name = "kl-ucb"
    guarantee = "neither"
    needs_bounded_rewards = True
    monotone = True

    c: float = parameter(0.0, least=0, most=100)

    def index(self, mean: float, pulls: float, t: float) -> float:
        return upper_bound(self, mean, confidence_level(t, self.c) / pulls)


@inlined
def confidence_level(t: float, c: float) -> float:
    return math.log(t) + (c * math.log(max(math.log(t), 1.0)) if c else 0.0)
