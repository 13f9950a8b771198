"""Turn a guarantee in one framework into a guarantee in another. docs/maths.md defines them all.

A *profile* is a function m with E[N_ε] ≤ m(ε); it may return infinity where nothing is known. `largest_gap`
is 1 for rewards in [0, 1]. With other rewards give it in the units of ε, and regret comes in them too.
"""

import math
from collections.abc import Callable

import numpy as np

from acebandits.errors import finite_number, positive_number, require, whole_number
from acebandits.jit.arrays import Floats
from acebandits.limits import MAX_HORIZON
from acebandits.maths.threshold import exceeds

Profile = Callable[[float], float]


def ace_to_pac(expected_count: float, delta: float) -> float:
    """If E[N_ε] ≤ `expected_count`, then N_ε is above the result with probability at most `delta`."""
    require(expected_count >= 0, f"an expected count is {expected_count}; give a number that is 0 or more.")
    return expected_count / probability(delta)


def ace_to_uniform_pac(profile: Profile, epsilon: float, delta: float, largest_gap: float = 1.0) -> float:
    """m(ε, δ) such that, except with probability `delta`, N_ε ≤ m(ε, δ) for all ε at once. It is ours."""
    share = positive_number(epsilon, "epsilon") / positive_number(largest_gap, "the largest gap")
    delta = probability(delta)
    if share >= 1:
        return 0.0
    halvings = 1 - math.frexp(share)[1]  # ⌈log₂(1/share)⌉, with no rounding
    return halvings * (halvings + 1) * ace_to_pac(profile(math.ldexp(largest_gap, -halvings)), delta)


def uli_to_uniform_pac(
    envelope: Callable[[float, int], float], epsilon: float, delta: float, largest_gap: float = 1.0
) -> float:
    """The number of rounds t with `envelope(delta, t)` above ε, for an envelope that never rises with t.

    It is infinite if the envelope is still above ε at round 2¹⁰⁰.
    """
    scale = positive_number(largest_gap, "the largest gap")
    share, delta = positive_number(epsilon, "epsilon") / scale, probability(delta)

    def is_above(round_number: int) -> bool:
        gap = envelope(delta, round_number)
        require(gap >= 0, f"the envelope is {gap} at round {round_number:,}; it must be 0 or more.")
        return bool(exceeds(gap / scale, share))

    above, below = 0, 1
    while is_above(below):
        if below >= 2**100:
            return math.inf
        above, below = below, 2 * below
    while below - above > 1:
        middle = (above + below) // 2
        above, below = (middle, below) if is_above(middle) else (above, middle)
    return float(above)


def power_law_to_regret(constant: float, exponent: float, horizon: float) -> float:
    """Claim 2: the regret of a policy with E[N_ε] ≤ `constant`/ε^`exponent`, for rewards in [0, 1]."""
    constant, exponent = positive_number(constant, "the constant"), finite_number(exponent, "the exponent")
    require(exponent >= 1, f"the exponent is {exponent:g}; give 1 or more, or use profile_to_regret.")
    rounds = _rounds(horizon)
    if exponent == 1:
        return constant * (1 + max(0, math.log(rounds / constant)))
    return exponent / (exponent - 1) * rounds * math.pow(constant / rounds, 1 / exponent)


def profile_to_regret(profile: Profile, horizon: float, largest_gap: float = 1.0) -> float:
    """Claim 2: regret is at most the integral of min{horizon, profile(ε)} over ε.

    The integral is rounded up, by less than 1%, so the result is itself a bound.
    """
    rounds, top = _rounds(horizon), positive_number(largest_gap, "the largest gap")
    epsilons = np.geomspace(top / (1000 * rounds), top, 4096)
    counts = np.array([profile(epsilon) for epsilon in epsilons.tolist()], dtype=float)
    require((counts >= 0).all(), "the profile is negative or NaN at some epsilon; return a count, or infinity.")
    return counts_to_regret(epsilons, counts, rounds)


def counts_to_regret(epsilons: Floats, counts: Floats, horizon: int) -> float:
    """Claim 2 from bounds on E[N_ε] at rising `epsilons`, the last of which is the largest gap."""
    # N_ε falls as ε grows, so a bound holds from its own ε upwards.
    heights = np.minimum.accumulate(np.concatenate([[horizon], counts[:-1]]))
    return float(heights @ np.diff(epsilons, prepend=0.0))


def probability(delta: float) -> float:
    number = finite_number(delta, "delta")
    require(0 < number < 1, f"delta is {number:g}; give a probability between 0 and 1, such as 0.05.")
    return number


def _rounds(horizon: float) -> int:
    return whole_number(horizon, "the horizon", 1, MAX_HORIZON)
