"""Theorem 1 of Sukenik & Merlis, for SET-ε-G, and its lemmas. Gaps and ε are on the [0, 1] scale."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from acebandits.jit.arrays import Floats
from acebandits.maths.threshold import exceeds
from acebandits.policies.builtin.set_epsilon_greedy import epochs_to_resolve


class Parts(NamedTuple):
    """Where the bad rounds come from. Their sum is the bound."""

    phase_one: float = 0.0
    failed_phase_one: float = 0.0
    phase_two: float = 0.0


def failure_probability(arm_count: int, epsilon: float) -> float:
    """q: the chance that some confidence interval of Phase I ever misses is at most this."""
    return epsilon**2 / (16 * arm_count)


def epochs_bound(gap: Any, arm_count: int, epsilon: float) -> Any:
    """Lemma 2: an upper bound on n(gap)."""
    return np.ceil(2048 / gap**2 * np.log(1024 * arm_count / (epsilon * gap)))


def decay_rate(gap: Any, arm_count: int, epsilon: float) -> Any:
    """λ of Lemma 4: in round s of Phase II the arm is greedy with probability at most 6 exp(−λ(s − 1))."""
    return epsilon * gap**2 / (32 * arm_count)


def capped_sum(cap: float, rate: Any, start: float = 1.0) -> Any:
    """The sum over j ≥ 0 of min{cap, start·exp(−rate·j)}."""
    capped_terms = np.ceil(math.log(start / cap) / rate)
    return cap * capped_terms + start * np.exp(-rate * capped_terms) / -np.expm1(-rate)


def capped_sum_bound(cap: float, rate: Any) -> Any:
    """Lemma 5: an upper bound on `capped_sum(cap, rate)`."""
    return cap + cap / rate * (2 - math.log(cap))


def sharp_form(gaps: Floats, epsilon: float) -> Parts:
    """Theorem 1 with the exact numbers of epochs and the exact sum over Phase II."""
    return _theorem_1(gaps, epsilon, _epochs, lambda q, rates: capped_sum(q, rates, start=6))


def closed_form(gaps: Floats, epsilon: float) -> Parts:
    """Theorem 1 through Lemmas 2 and 5, as the paper proves it."""
    return _theorem_1(gaps, epsilon, epochs_bound, lambda q, rates: 6 * capped_sum_bound(q, rates))


def _theorem_1(gaps: Floats, epsilon: float, epochs: Callable[..., Any], phase_two: Callable[..., Any]) -> Parts:
    bad, risky, count = gaps[exceeds(gaps, epsilon)], gaps[exceeds(gaps, 3 * epsilon / 4)], len(gaps)
    if not bad.size:
        return Parts()
    q = failure_probability(count, epsilon)
    return Parts(
        float(epochs(bad, count, epsilon).sum()),
        float(q * count * epochs(epsilon / 4, count, epsilon)),
        float(phase_two(q, decay_rate(risky, count, epsilon)).sum()),
    )


def forced_epochs(arm_count: int, epsilon: float) -> int:
    """The epochs that every arm takes part in, whatever the rewards: none can go while 6β_n ≥ 1."""
    return epochs_to_resolve(4 / 3, arm_count, epsilon)


@np.vectorize
def _epochs(gap: float, arm_count: int, epsilon: float) -> float:
    """n(gap), or Lemma 2's bound where the search gives up at the end of 64-bit integers."""
    found = epochs_to_resolve(gap, arm_count, epsilon)
    return float(found if found < 2**62 else epochs_bound(gap, arm_count, epsilon))
