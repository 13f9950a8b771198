import math

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.maths.simplex import exponentiate
from acebandits.policies.history import History
from acebandits.policies.policy import Policy
from acebandits.policies.settings import Setting, parameter, state


def _tuned_gamma(setting: Setting) -> float:
    tuned = math.sqrt(setting.arm_count * math.log(setting.arm_count) / ((math.e - 1) * setting.horizon))
    return float(f"{min(1.0, tuned):.3g}") or 0.1


class EXP3(Policy):
    """Pulls a uniform arm with probability `gamma`, and otherwise in proportion to exp(gamma · estimate / K).

    An arm's estimate is the sum of reward / probability over its pulls. Unless given, `gamma` is
    sqrt(K ln K / ((e − 1) horizon)) to three figures, or 0.1 with no horizon. Auer, Cesa-Bianchi, Freund and
    Schapire (2002), "The nonstochastic multiarmed bandit problem".
    """

    name = "exp3"
    needs_bounded_rewards = True
    strides = True

    gamma: float | None = parameter(None, above=0, most=1, usual=_tuned_gamma)
    estimates: Floats = state()  # Less the largest, so that an arm added later starts level with the leader.

    @inlined
    def distribution(self, seen: History, out: Floats) -> None:
        exponentiate(self.estimates, self.exploration(seen) / seen.arm_count, out)

    @inlined
    def exploration(self, seen: History) -> float:
        return self.gamma or 0.0

    @inlined
    def update(self, seen: History, arm: int, pulls: float, total: float, chance: float) -> None:
        rows.put(self.estimates, arm, self.estimates[arm] + total / chance)
        rows.shift(self.estimates, -max(self.estimates[arm], 0.0))
