from acebandits.policies.posterior import BetaPosterior
from acebandits.policies.settings import parameter


class BetaThompson(BetaPosterior):
    """Pulls the arm with the highest draw from Beta(alpha + sum, beta + pulls − sum).

    A reward between 0 and 1 is added as it is. Thompson (1933), "On the likelihood that one unknown
    probability exceeds another in view of the evidence of two samples".
    """

    name = "beta-thompson"
    guarantee = "U-ACE"
    monotone = True

    alpha: float = parameter(1.0, least=1e-6)
    beta: float = parameter(1.0, least=1e-6)

    def posterior(self, pulls: float, total: float, squares: float) -> tuple[float, float]:
        return self.alpha + max(total, 0.0), self.beta + max(pulls - total, 0.0)
