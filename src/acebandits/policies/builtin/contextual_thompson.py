import math

from acebandits.policies.builtin.normal_thompson import OUT_OF_REACH
from acebandits.policies.posterior import NormalPosterior
from acebandits.policies.settings import parameter


class ContextualThompson(NormalPosterior):
    """Thompson sampling on a linear model of the context for each arm, which allows for a drift that they share.

    The noise, and how much segments differ, are learnt. In units of the posterior's standard deviation, draws lie
    `optimism` above its mean and vary by `spread`. Plain Thompson sampling has 0 and 1, and explores more than pays.
    """

    name = "contextual-thompson"

    optimism: float = parameter(0.75, least=0, most=1e3)
    spread: float = parameter(0.5, least=1e-3, most=1e3)

    def has_memory(self) -> bool:
        return True

    def takes_contexts(self) -> bool:
        return True

    def posterior(self, pulls: float, total: float, squares: float) -> tuple[float, float]:
        if pulls == 0:
            return OUT_OF_REACH
        mean = total / pulls
        deviation = math.sqrt(max(squares / pulls - mean * mean, 1e-30) / pulls)
        return mean + self.optimism * deviation, self.spread * deviation
