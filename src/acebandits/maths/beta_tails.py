"""Tails and quantiles of Beta distributions with both parameters at least 1, on the logit scale."""

import math

from acebandits.jit.compiler import compiled, inlined
from acebandits.jit.lanes import Lanes, max_of, where, zeros
from acebandits.maths.argmax import UNRESOLVED, Shape
from acebandits.maths.posteriors import Betas

# At the mode, the continued fraction needs about the cube root of a + b.
_MOST_TERMS = 2**21


@compiled
def _tail_over_density(a: Lanes, b: Lanes, x: Lanes) -> Lanes:
    """The mass below the logit x over the density there. It is quick left of the mode, and slow far right of it.

    This is the continued fraction of the incomplete beta function, summed by Steed's method.
    """
    p, m = 1 / (1 + math.exp(-x)), 0.0
    total = term = ratio = 0 * p + 1
    for _ in range(_MOST_TERMS):
        top, bottom = -(a + m) * (a + b + m) * p * ratio, (a + 2 * m) * (a + 2 * m + 1)
        shrink = 1 / (top + bottom)
        odd_term, m = -term * top * shrink, m + 1
        top, bottom = m * (b - m) * p * bottom * shrink, (a + 2 * m - 1) * (a + 2 * m)
        shrink = 1 / (top + bottom)
        term, ratio = -odd_term * top * shrink, bottom * shrink
        total = total + odd_term + term
        if not max_of(zeros() + (abs(odd_term) + abs(term) - 1e-11 * total)) > 0:
            return total / a
    raise FloatingPointError(UNRESOLVED)


@compiled
def log_cdf(posteriors: Betas, shape: Shape, x: Lanes) -> Lanes:
    left = x < shape.centre
    a, b = where(left, shape.a, shape.b), where(left, shape.b, shape.a)
    tail = posteriors.fall(shape, x) + shape.height + math.log(_tail_over_density(a, b, where(left, x, -x)))
    return where(left, tail, math.log1p(-math.exp(tail)))


@compiled
def upper_quantile(posteriors: Betas, shape: Shape, surprisal: float) -> tuple[float, float]:
    """The logit with mass exp(-surprisal) ≤ ½ above it, and how fast that logit rises with the surprisal."""
    x = shape.centre + _rough_offset(shape.a, shape.b, surprisal)
    for _ in range(100):  # The log of the tail is concave, so Newton's method cannot go astray.
        length = _tail_over_density(shape.b, shape.a, -x)
        excess = posteriors.fall(shape, x) + shape.height + math.log(length) + surprisal
        if not abs(excess) > 3e-3:
            # One step of Halley's method cubes what is left.
            bend = excess * (1 + posteriors.slope(shape, x) * length)
            return x + excess * length / (1 + bend / 2), length / (1 + bend)
        x += excess * length
    raise FloatingPointError(UNRESOLVED)


@inlined
def _rough_offset(a: float, b: float, surprisal: float) -> float:
    """Abramowitz and Stegun's 26.2.23 for the normal quantile, and 26.5.22 to turn it into a Beta one."""
    s = math.sqrt(2 * surprisal)
    z = s - (2.515517 + s * (0.802853 + s * 0.010328)) / (1 + s * (1.432788 + s * (0.189269 + s * 0.001308)))
    first, second, kurtosis = 1 / (2 * a - 1), 1 / (2 * b - 1), (z * z - 3) / 6
    h = 2 / (first + second)
    return 2 * (z * math.sqrt(h + kurtosis) / h + (second - first) * (kurtosis + 5 / 6 - 2 / (3 * h)))
