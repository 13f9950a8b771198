from math import sqrt

from acebandits.maths.students import Students
from acebandits.policies.builtin.normal_thompson import OUT_OF_REACH
from acebandits.policies.history import History
from acebandits.policies.known_noise import KnownNoise
from acebandits.policies.posterior import PosteriorPolicy
from acebandits.policies.settings import scratch


class StudentThompson(KnownNoise, PosteriorPolicy):
    """Pulls the arm with the highest draw from a Student t posterior, which allows for an unknown variance.

    After four pulls of each, it has pulls − 2 degrees of freedom, is centred on the mean, and has the scale
    sqrt((squared deviations + sd²) / (pulls (pulls − 2))). Honda and Takemura (2014), "Optimality of Thompson
    sampling for Gaussian bandits depends on priors", with α = −½. We add the first guess `sd`: without it, four
    equal rewards would make an arm certain for ever.
    """

    name = "student-thompson"

    arm_posteriors: Students = scratch()
    guess: float = scratch()

    def start(self, seen: History) -> None:
        self.guess = self.noise(seen) ** 2

    def posterior(self, pulls: float, total: float, squares: float) -> tuple[float, float, float]:
        if pulls < 4:
            return OUT_OF_REACH[0], OUT_OF_REACH[1], 1e6
        mean, freedom = total / pulls, pulls - 2
        deviations = max(squares - total * mean, 0.0) + self.guess
        return mean, sqrt(deviations / (pulls * freedom)), freedom
