from math import log, sqrt

from acebandits.bandits.bandit import Bandit
from acebandits.policies.outlooks import RETURNS_FOR_EVER
from acebandits.policies.radius import RadiusPolicy
from acebandits.policies.settings import Outlook


class UCB1(RadiusPolicy):
    """Pulls the arm with the highest upper confidence bound, mean + sqrt(2 ln t / pulls).

    Auer, Cesa-Bianchi and Fischer (2002), "Finite-time analysis of the multiarmed bandit problem".
    """

    name = "ucb1"
    guarantee = "neither"

    def level(self, t: float) -> float:
        return sqrt(2 * log(t))

    def width(self, pulls: float) -> float:
        return 1 / sqrt(pulls)

    def own_outlook(self, bandit: Bandit, level: float) -> Outlook:
        return RETURNS_FOR_EVER
