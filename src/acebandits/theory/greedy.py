"""Our bounds for optimistic and plain ε-greedy, proved in docs/maths.md. All is on the [0, 1] scale."""

import math

import numpy as np

from acebandits.jit.arrays import Floats
from acebandits.maths.divergence import kl
from acebandits.maths.threshold import exceeds


def optimistic_bound(means: Floats, epsilon: float, split_ties: bool = False) -> float:
    """E[N_ε] of optimistic ε-greedy is at most this."""
    best, rate = float(means.max()), epsilon / 2
    poor, repeats = np.unique(means[exceeds(best - means, epsilon / 2)], return_counts=True)
    log_wait = math.log(len(means) / rate)
    wait = (1 + len(means) - repeats.sum() if split_ties else 1) / (1 - rate)

    def cost(log_widths: np.ndarray) -> np.ndarray:
        """Each arm's term, when x and y cut its gap into parts e^first : 1 : e^second."""
        below, above = np.exp(log_widths)
        middle = (best - poor) / (below + 1 + above)
        x, y = poor + below * middle, best - above * middle
        # Where rounding has merged two of the points there is no bound, and the search looks elsewhere.
        with np.errstate(divide="ignore", invalid="ignore"):
            terms = wait * (1 + log_wait / kl(x, y) + 1 / kl(x, poor)) + 1 / kl(y, best)
        return np.where((poor < x) & (x < y) & (y < best), terms, np.inf)

    # Every x and y give a valid bound, so a short compass search, for all arms at once, is enough.
    point = np.full((2, len(poor)), -math.log(log_wait + 1) / 3)
    least, step = cost(point), np.ones(len(poor))
    for _ in range(24):
        before = least
        for direction in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            trial = point + np.outer(direction, step)
            value = cost(trial)
            point, least = np.where(value < least, trial, point), np.minimum(value, least)
        step[least == before] /= 2
        if not (step > 0.01).any():
            break
    return float(repeats @ least)


def fixed_rate_bound(gaps: Floats, epsilon: float, rate: float, split_ties: bool = True) -> float:
    """E[N_ε] of ε-greedy at a rate above 0 is at most this: its stopping bound, before any pull."""
    bad = gaps[exceeds((1 - rate) * gaps + rate * gaps.mean(), epsilon)]
    if len(bad) in (0, len(gaps)):
        return math.inf if len(bad) else 0.0
    wait = (1 + len(gaps) - len(bad) if split_ties else 1) / (1 - rate)
    margins = bad.min() * np.linspace(0, 1, 33)[1:-1]
    best_looks_poor = len(gaps) / rate / -np.expm1(-2 * margins**2)
    poor_look_good = wait / -np.expm1(-2 * np.subtract.outer(bad, margins) ** 2)
    return float((best_looks_poor + poor_look_good.sum(axis=0)).min())
