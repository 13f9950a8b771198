from math import log, sqrt

from acebandits.policies.elimination import EliminationPolicy
from acebandits.policies.history import History
from acebandits.policies.known_noise import KnownNoise
from acebandits.policies.settings import parameter


class SuccessiveElimination(KnownNoise, EliminationPolicy):
    """Pulls the active arms in turn, and drops an arm once its confidence interval is below another's.

    After n pulls the radius is sd · sqrt(2 ln(2K n(n + 1) / delta) / n), so the best arm is lost with probability
    at most `delta`. Even-Dar, Mannor and Mansour (2006), "Action elimination and stopping conditions for the
    multi-armed bandit and reinforcement learning problems", with the radius for sub-Gaussian rewards.
    """

    name = "successive-elimination"
    guarantee = "neither"

    delta: float = parameter(0.05, above=0, below=1)

    def margin(self, seen: History, epoch: float) -> float:
        return 2 * self.noise(seen) * sqrt(2 * log(2 * seen.arm_count * epoch * (epoch + 1) / self.delta) / epoch)
