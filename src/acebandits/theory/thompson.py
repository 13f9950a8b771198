"""Theorem 2 and Corollary 3 of Sukenik & Merlis, for Thompson sampling, and our forms of them.

All forms share one argument, and differ in how they bound Q, the summed odds against the best arm
(Lemma 13). Means, gaps and ε are on the [0, 1] scale.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from acebandits.jit.arrays import Floats
from acebandits.maths.threshold import exceeds

# Q ≤ C₁/Δ². The paper's proof gives 145·sqrt(8)·r₁; docs/maths.md proves that 200 will do.
R1 = math.exp((math.sqrt(24) + math.sqrt(20)) ** 2)
PROVED_C1 = 145 * math.sqrt(8) * R1
EXPLICIT_C1 = 200.0

# Below this gap the sum for Q runs to more than 1e13 pulls, and we settle for C₁/Δ².
_LEAST_SUMMED_GAP = 1e-5
_MOST_SUMS = 32
_DIRECT_TERMS = 256


class Parts(NamedTuple):
    """Lemmas 9, 10 and 11: three ways to pull a poor arm. Their sum is the bound."""

    lucky_rewards: float
    lucky_draw: float
    best_arm_underrated: float


def suboptimal(gaps: Floats) -> Floats:
    """The positive gaps, which are the argument `gaps` of the functions below."""
    return gaps.compress(exceeds(gaps, 0.0))


def constant_form(gaps: Floats, epsilon: float, c1: float) -> Parts:
    """Theorem 2 with Q ≤ c1/Δ², for any rewards in [0, 1]."""
    counted = gaps[_counts(gaps, epsilon)]
    unit = len(gaps) / (epsilon * counted)
    logs = np.log(3 * len(gaps) * counted / epsilon)
    return Parts(16.5 * float(unit.sum()), 114 * float(unit @ logs), 3 * c1 * float(unit.sum()))


def odds_form(gaps: Floats, epsilon: float, odds: Floats) -> Parts:
    """Theorem 2 before its constants are rounded up, given a bound on Q for each gap."""
    kept = _counts(gaps, epsilon)
    counted = gaps[kept]
    weights = 3 * len(gaps) * counted / epsilon
    return Parts(
        float(weights @ (1 + 4.5 / counted**2)),
        float(2 * weights @ np.ceil(18 * np.log(weights) / counted**2)),
        float(weights @ odds[kept]),
    )


def gap_free_as_proved(arm_count: int, epsilon: float) -> float:
    """Corollary 3, with C₂ = 9C₁."""
    return 27 * PROVED_C1 * arm_count**3 / (math.e * epsilon**2)


def gap_free_explicit(arm_count: int, epsilon: float) -> float:
    """Corollary 3 with our C₁."""
    return (16.5 + 3 * EXPLICIT_C1 + 342 / math.e) * (arm_count - 1) ** 3 / epsilon**2


def beta_odds(gaps: Floats) -> Floats:
    """A bound on Q for Beta(1, 1) draws and Bernoulli arms."""
    return 9 / gaps * (1 + 9 / gaps**2)


def gaussian_odds(best: float, gaps: Floats) -> Floats:
    """A bound on Q for Gaussian draws and Bernoulli arms."""
    # Q falls as the gap grows, so many gaps can share the sums of a few smaller ones.
    few = gaps if len(np.unique(gaps)) <= _MOST_SUMS else np.exp2(np.floor(2 * np.log2(gaps)) / 2)
    distinct, position = np.unique(few, return_inverse=True)
    return np.array([summed_odds(best, gap) for gap in distinct.tolist()])[position]


@lru_cache(maxsize=1024)
def summed_odds(best: float, gap: float) -> float:
    """Q for a Bernoulli(`best`) arm: the sum over k of E[r(Z_k)], and a bound of 1e-10 on its tail.

    There are about 700/Δ² terms, but they are smooth in k, so past the first few we add them through a
    spline. That takes some 20 ms for any gap, and agrees with the plain sum to nine digits.
    """
    from scipy.interpolate import make_interp_spline

    if gap < _LEAST_SUMMED_GAP:
        return EXPLICIT_C1 / gap**2
    third, tail = gap / 3, 1e-10
    rate = third**2 / 3
    last = math.ceil((2 * third * best / 3 + math.log(4 / (tail * -math.expm1(-rate)))) / rate)
    start = _DIRECT_TERMS - 0.5
    sparse = np.geomspace(_DIRECT_TERMS / 2, last + 1, math.ceil(20 * math.log(last))).round()
    pulls = np.union1d(np.arange(_DIRECT_TERMS), sparse)
    terms = _expected_odds(pulls, best, best - third)
    spline = make_interp_spline(pulls, terms, k=7)
    # The midpoint rule backwards (Euler–Maclaurin) turns the integral into the sum over whole numbers.
    rest = spline.integrate(start, last + 0.5) + spline(start, nu=1) / 24
    return float(terms[:_DIRECT_TERMS].sum() + rest + tail)


def _expected_odds(pulls: Floats, best: float, threshold: float) -> Floats:
    """E[r(Z_k)] for each k in `pulls`: the odds that the best arm's draw is below `threshold`."""
    from scipy.special import log_ndtr
    from scipy.stats import binom

    k = pulls[:, None]
    # Points half a standard deviation apart sum a smooth bell to rounding error; these span 16 or more.
    stride = np.maximum(1, np.floor(np.sqrt(k * best * (1 - best)) / 2))
    sums = np.round(k * best) + stride * np.arange(-64, 65)
    z = (np.clip(sums, 0, k) - (k + 1) * threshold) / np.sqrt(k + 1)
    terms: Floats = (stride * binom.pmf(sums, k, best) * np.exp(log_ndtr(-z) - log_ndtr(z))).sum(axis=1)
    return terms


def _counts(gaps: Floats, epsilon: float) -> np.ndarray:
    """Which arms have a gap of at least ε/M. Lemma 8 needs no others."""
    return ~np.asarray(exceeds(epsilon, len(gaps) * gaps))
