"""Choosing how long explore-then-commit explores, after chapter 6 of Lattimore and Szepesvári, *Bandit Algorithms*.

Rewards are `sigma`-subgaussian, in the units of the gaps.
"""

import math
from typing import Self

from acebandits.errors import require
from acebandits.limits import MAX_HORIZON
from acebandits.policies.builtin.explore_then_commit import ExploreThenCommit
from acebandits.policies.known_noise import KnownNoise
from acebandits.policies.settings import Setting


def m_for_gap(gap: float, horizon: int, sigma: float) -> int:
    """Equation 6.5: nearly the best m for two arms, given their gap and the horizon."""
    require(gap > 0, "equation 6.5 divides by the gap; give a gap above 0.")
    ratio = 2 * sigma / gap
    pulls = min(max(ratio * ratio, 1e-9), horizon)
    return max(1, math.ceil(pulls * math.log(horizon / pulls)))


def m_for_horizon(horizon: int, sigma: float) -> int:
    """An m that needs no gap."""
    return math.ceil(balance(horizon, sigma))


def balance(horizon: int, sigma: float) -> float:
    """The pulls at which the costs of exploring and of a wrong commitment balance, for gaps up to 1."""
    return math.cbrt((sigma * horizon) ** 2 / (2 * math.e))


class PlannedCommitment(KnownNoise, ExploreThenCommit):
    """Give `planned_pulls`. `horizon` is the run's unless given, and `m` is worked out unless given."""

    m: int | None = None  # type: ignore[assignment]
    horizon: int | None = None

    def check(self) -> None:
        self.expect("m", self.m is None or self.m >= 1, "of at least 1")
        self.expect("horizon", self.horizon is None or self.horizon >= 1, "of at least 1")

    def planned_pulls(self, horizon: int, sigma: float, scale: float) -> int:
        """m, for a σ on the [0, 1] scale."""
        raise NotImplementedError

    def suited_to(self, setting: Setting) -> Self:
        policy = super().suited_to(setting)
        require(
            self.horizon or setting.horizon < math.inf,
            f"{self.name} must be told the horizon; write {self.name}:horizon=100000.",
        )
        horizon = self.horizon or int(setting.horizon)
        m = self.m or policy.planned_pulls(horizon, (policy.sd or 0.0) / setting.scale, setting.scale)
        return policy.replaced(horizon=horizon, m=min(m, MAX_HORIZON))
