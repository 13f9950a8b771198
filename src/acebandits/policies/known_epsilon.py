"""Policies that are told ε in advance."""

from typing import Self

from acebandits.errors import require
from acebandits.policies.history import History
from acebandits.policies.policy import Policy
from acebandits.policies.settings import Setting, parameter


class KnownEpsilon(Policy):
    """`epsilon` is in the user's units. Left out, it is the ε that is measured, if there is exactly one."""

    epsilon: float | None = parameter(None, above=0)

    def suited_to(self, setting: Setting) -> Self:
        policy = super().suited_to(setting)
        if policy.epsilon is None:
            require(
                len(setting.epsilons) == 1,
                f"{self.name} must be told ε; write {self.name}:epsilon=0.05, or measure at exactly one ε.",
            )
            policy = policy.replaced(epsilon=setting.epsilons[0])
        policy.expect("epsilon", policy.target < setting.scale, f"below {setting.scale:g}, the width of the range")
        return policy

    @property
    def target(self) -> float:
        return self.epsilon or 0.0

    def rescaled_epsilon(self, seen: History) -> float:
        """ε on the [0, 1] scale."""
        return self.target / seen.scale
