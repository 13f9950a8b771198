"""The upper tail of weighted runs: probabilities, quantiles, and envelopes over many quantities at once."""

import math
from bisect import bisect_left, bisect_right

import numpy as np
from numpy.typing import ArrayLike

from acebandits.errors import finite_number, require
from acebandits.jit.arrays import Array, Floats, Matrix
from acebandits.results.estimates import Estimate

_ERROR = 0.025  # on each side of a 95% interval
_ROUNDING = 1e-12  # Sums of weights are inexact, and a share such as 50 in 1,000 must equal 0.05.
_STEPS_DRAWN = 300
_FEWEST_FOR_A_BAND = 5


def tail_shares(weight: Floats, delta: float) -> tuple[float, float]:
    """The shares of the runs that lie above the low and the high end of the (1 − δ) quantile's interval.

    They are binomial, as if there were only Σw / max w runs: the weighted share varies no more than that.
    The second is negative when even the highest run is too low to be the high end.
    """
    from scipy.special import bdtr

    size = int(weight.sum() / weight.max() + 1e-6)

    def at_most(count: int) -> float:
        return float(bdtr(count, size, max(delta, 0.0)))

    counts = range(size + 1)
    return bisect_left(counts, 1 - _ERROR, key=at_most) / size, (bisect_right(counts, _ERROR, key=at_most) - 1) / size


def weighted_quantiles(values: Array, weight: Floats, levels: ArrayLike) -> Array:
    """At the levels that a user gave, over the runs along the first axis."""
    shares = [finite_number(level, "a quantile") for level in np.ravel(levels)]
    require(shares and 0 <= min(shares) <= max(shares) <= 1, "give quantiles from 0 to 1, such as 0.1 and 0.9.")
    return np.quantile(values, shares, axis=0, weights=weight, method="inverted_cdf")


def tail_quantiles(values: Floats, weight: Floats, shares: Floats) -> Floats:
    """For each share, the least value with at most that share of the weight above it; infinite if it is negative."""
    distinct, _, above = _tail(values, weight)
    return np.append(distinct, math.inf)[np.searchsorted(-above, -shares - _ROUNDING)]


def envelopes(values: Matrix, weight: Floats, shares: Floats) -> Matrix:
    """For each share, a row of heights that a new run passes, in any column, with about that chance.

    A run's depth is the least share of *other* runs that reach its value in a column. Leaving the run out
    matters: an envelope fitted to hold the runs in hand would be passed too often by new ones. Where too many
    runs hold a record of their own, no height is safe, and the row is infinite.
    """
    depth, columns = np.ones(len(weight)), []
    for column in values.T:
        distinct, position, above = _tail(column, weight)
        reaching = np.append(1.0, above[:-1])
        depth = np.minimum(depth, reaching[position] - weight / weight.sum())
        columns.append((distinct, reaching))
    needed = -tail_quantiles(-depth, weight, shares)
    heights = [
        distinct[np.searchsorted(-reaching, _ROUNDING - needed, side="right") - 1] for distinct, reaching in columns
    ]
    return np.where(needed > _ROUNDING, heights, math.inf).T


def survival(values: Floats, weight: Floats) -> tuple[Floats, Estimate]:
    """Steps of P(X > x), few enough to draw, with a band wherever some runs are left to support one."""
    distinct, position, above = _tail(values, weight)
    squares = (weight / weight.sum()) ** 2
    squares_above, runs_above = (_sum_above(np.bincount(position, each)) for each in (squares, None))
    se = np.sqrt(squares_above * (1 - above) ** 2 + np.maximum(squares.sum() - squares_above, 0) * above**2)
    spread = np.where(runs_above >= _FEWEST_FOR_A_BAND, np.exp(1.96 * se / np.maximum(above, 1e-300)), np.nan)
    estimates = np.array([above, se, above / spread, np.minimum(above * spread, 1)])
    # Even steps up the log of the chance, and even steps along the values.
    levels = np.geomspace(1, above[above > 0].min(initial=1), _STEPS_DRAWN)
    along = np.linspace(0, len(above) - 1, _STEPS_DRAWN).astype(int)
    kept = np.union1d(np.searchsorted(-above, -levels).clip(max=len(above) - 1), along)
    # The curve starts at 1, just before the least value.
    return np.append(distinct[0], distinct[kept]), Estimate(*np.column_stack([[1, 0, 1, 1], estimates[:, kept]]))


def _tail(values: Floats, weight: Floats) -> tuple[Floats, np.ndarray, Floats]:
    """The distinct values, each run's position among them, and the share of the weight above each."""
    distinct, position = np.unique(values, return_inverse=True)
    return distinct, position, _sum_above(np.bincount(position, weight)) / weight.sum()


def _sum_above(amounts: np.ndarray) -> Floats:
    return np.append(np.cumsum(amounts[:0:-1])[::-1], 0.0)
