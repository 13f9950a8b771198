from math import sqrt

from acebandits.policies.history import History
from acebandits.policies.known_noise import KnownNoise
from acebandits.policies.posterior import NormalPosterior
from acebandits.policies.settings import scratch

# The centre and spread of a distribution above any reward. Arms that have it share the pulls, ahead of all others.
OUT_OF_REACH = (1e30, 1e28)


class NormalThompson(KnownNoise, NormalPosterior):
    """Pulls the arm with the highest draw from Normal(mean, variance sd² / pulls), after one pull of each.

    That is the posterior for Gaussian rewards of a given variance under a flat prior. Lattimore and Szepesvári
    (2020), "Bandit Algorithms", chapter 36.
    """

    name = "normal-thompson"
    monotone = True

    sigma: float = scratch()

    def start(self, seen: History) -> None:
        self.sigma = self.noise(seen)

    def posterior(self, pulls: float, total: float, squares: float) -> tuple[float, float]:
        return (total / pulls, self.sigma / sqrt(pulls)) if pulls > 0 else OUT_OF_REACH
