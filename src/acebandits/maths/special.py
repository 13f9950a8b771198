"""Special functions."""

import math

from acebandits.jit.compiler import compiled

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@compiled
def stirling_error(x: float) -> float:
    """ln Γ(x) less Stirling's formula. Ratios of huge factorials keep their accuracy when written with it."""
    if x < 12:
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - LOG_ROOT_TWO_PI
    inverse = 1 / x
    s = inverse * inverse
    return inverse * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s * (1 / 1188)))))


@compiled
def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


@compiled
def normal_isf(tail: float) -> float:
    """The z that a standard normal exceeds with probability `tail`, from above; 0 if `tail` is at least ½."""
    if tail >= 0.5:
        return 0.0
    z = math.sqrt(-2 * math.log(2 * tail))
    for _ in range(4):  # Newton's method on the concave log of the tail never crosses the root.
        mass = normal_cdf(-z)
        z += math.log(mass / tail) * mass * math.exp(z * z / 2 + LOG_ROOT_TWO_PI)
    return z
