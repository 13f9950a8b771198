from math import sqrt

from acebandits.policies.history import History
from acebandits.policies.posterior import NormalPosterior
from acebandits.policies.settings import parameter, scratch


class GaussianThompson(NormalPosterior):
    """Pulls the arm with the highest draw from Normal(sum / (pulls + 1), variance sd² / (pulls + 1)).

    Algorithm 2 of Sukenik and Merlis, "Expected Sample Complexity in Multi-Armed Bandits". `sd` is in the user's
    units. Left out, it is the width of the reward range, as in the paper.
    """

    name = "gaussian-thompson"
    guarantee = "U-ACE"
    monotone = True

    sd: float | None = parameter(None, least=1e-12, most=1e15)
    rescaled_sd: float = scratch()

    def start(self, seen: History) -> None:
        self.rescaled_sd = (self.sd or 0.0) / seen.scale

    def posterior(self, pulls: float, total: float, squares: float) -> tuple[float, float]:
        return total / (pulls + 1), (self.rescaled_sd if self.sd else 1.0) / sqrt(pulls + 1)
