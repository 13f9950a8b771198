"""Explore-then-commit, after chapter 6 of Lattimore & Szepesvári, *Bandit Algorithms*.

Rewards are `sigma`-subgaussian, in the units of the gaps. The book has σ = 1; rewards in [0, 1] allow σ = ½.
"""

import math
from typing import Any

import numpy as np

from acebandits.errors import require
from acebandits.jit.arrays import Floats
from acebandits.policies.builtin.horizon_explore_then_commit import balance
from acebandits.policies.builtin.horizon_explore_then_commit import m_for_horizon as m_for_horizon
from acebandits.policies.builtin.tuned_explore_then_commit import m_for_gap as m_for_gap


def commit_probability(gap: Any, m: int, sigma: float) -> Any:
    """Equation 6.3: the chance of committing to an arm with this gap is at most this."""
    return np.exp(-m * gap**2 / (4 * sigma**2))


def regret_bound(gaps: Floats, m: int, horizon: int, sigma: float) -> float:
    """Theorem 6.1. For two arms it is the first bound of equation 6.4."""
    committed = horizon - m * len(gaps)
    require(
        committed >= 0,
        f"exploring takes {m * len(gaps):,} rounds, more than the horizon; lower m or raise the horizon.",
    )
    return float(gaps @ (m + committed * commit_probability(gaps, m, sigma)))


def loose_regret_bound(gap: float, m: int, horizon: int, sigma: float) -> float:
    """The second bound of equation 6.4, for two arms."""
    return float(gap * (m + horizon * commit_probability(gap, m, sigma)))


def tuned_regret_bound(gap: float, horizon: int, sigma: float) -> float:
    """Equation 6.6, for two arms and m = `m_for_gap`."""
    pulls = (2 * sigma / gap) ** 2
    return gap * min(horizon, 1 + pulls * (1 + max(0, math.log(horizon / pulls))))


def gap_free_regret_bound(gap: float, horizon: int, sigma: float) -> float:
    """The most that equation 6.6 can be, apart from the one pull that is always needed."""
    return gap + 4 * sigma * math.sqrt(horizon / math.e)


def horizon_regret_bound(arm_count: int, horizon: int, sigma: float) -> float:
    """For gaps up to 1 and m = `m_for_horizon`."""
    return (arm_count - 1) * (3 * balance(horizon, sigma) + 1)
