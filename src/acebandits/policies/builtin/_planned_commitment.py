"""What the variants of explore-then-commit that work out `m` for themselves have in common."""

from typing import Self

from acebandits.limits import MAX_HORIZON
from acebandits.policies.builtin.explore_then_commit import ExploreThenCommit
from acebandits.policies.known_noise import KnownNoise
from acebandits.policies.settings import Horizon, Setting, parameter


class PlannedCommitment(KnownNoise, ExploreThenCommit):
    """Give `planned_pulls`. `horizon` is the run's unless given, and `m` is worked out unless given."""

    m: int | None = parameter(None, least=1)  # type: ignore[assignment]
    horizon: Horizon = parameter(None, least=1)

    def planned_pulls(self, horizon: int, sigma: float, scale: float) -> int:
        """m, for a σ on the [0, 1] scale."""
        raise NotImplementedError

    def suited_to(self, setting: Setting) -> Self:
        policy = super().suited_to(setting)
        m = self.m or policy.planned_pulls(policy.horizon or 1, (policy.sd or 0.0) / setting.scale, setting.scale)
        return policy.replaced(m=min(m, MAX_HORIZON))
