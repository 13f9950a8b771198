from math import log, sqrt

from acebandits.policies.index import RadiusPolicy
from acebandits.policies.settings import parameter


class UCB1(RadiusPolicy):
    """Pulls the arm with the highest upper confidence bound, mean + sqrt(c ln t / pulls).

    Auer, Cesa-Bianchi and Fischer (2002), "Finite-time analysis of the multiarmed bandit problem".
    """

    name = "ucb1"
    guarantee = "neither"

    c: float = parameter(2.0, least=0, most=1e6)

    def level(self, t: float) -> float:
        return sqrt(self.c * log(t))

    def width(self, pulls: float) -> float:
        return 1 / sqrt(pulls)
