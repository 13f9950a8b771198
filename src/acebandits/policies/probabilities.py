"""A policy's probabilities, given totals."""

import numpy as np
from numpy.typing import ArrayLike

from acebandits.errors import InputError, UnsupportedError, require
from acebandits.jit.arrays import Floats
from acebandits.jit.lanes import padded
from acebandits.policies.catalogue import PolicyLike, as_policy
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy_state import require_probabilities
from acebandits.policies.settings import Setting


def probabilities(
    policy: PolicyLike,
    pulls: ArrayLike,
    sums: ArrayLike,
    squares: ArrayLike | None = None,
    reward_range: tuple[float, float] = (0.0, 1.0),
) -> Floats:
    """The probability with which a policy pulls each arm next, given each arm's pulls and sum of rewards.

    `squares` are the sums of squared rewards, for policies that use the variance; without them, rewards are
    taken to lie at the ends of the range.

    >>> probabilities("beta-thompson", pulls=[10, 10], sums=[9, 5]).round(6)
    array([0.968266, 0.031734])
    """
    chosen = as_policy(policy)
    seen = History.of(pulls, sums, squares, reward_range, bounded=chosen.needs_bounded_rewards)
    require_probabilities(chosen, "this")
    model = model_for(chosen.suited_to(Setting(seen.arm_count, seen.scale, low=reward_range[0])), seen.arm_count)
    require(
        not (chosen.has_memory() or forgetting(chosen)) or not seen.pulls.any(),
        f"{chosen.name} depends on the order of its rewards, not only on their totals; use an Agent.",
        UnsupportedError,
    )
    out = padded(seen.arm_count)
    try:
        model.call("prepare", seen)
        model.call("probabilities", seen, out)
    except FloatingPointError as error:
        raise InputError(f"{chosen} failed: {error}.") from error
    return np.array(out)
