"""exp and log on lanes, by short polynomials: the C library's versions take one number at a time.

Importing this makes `math.exp`, `math.log`, `math.expm1` and `math.log1p`, and NumPy's, accept lanes.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import registry
from numba.extending import lower_builtin

from acebandits.jit.compiler import Function, inlined, reference, typed_by
from acebandits.jit.lanes import Lanes, bits_of, from_bits, where, zeros
from acebandits.jit.vectors import lanes_type

# ln 2 in two parts, the first short enough that whole multiples of it are exact.
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
_BIASED = 2.0**52 + 1023  # Added to an exponent, this leaves its biased form in a double's lowest bits.
_EXPM1_SERIES = tuple(1 / math.factorial(n) for n in range(1, 15))
_ATANH_SERIES = tuple(1 / n for n in range(1, 21, 2))
_SIN_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(10))


def _on_lanes(name: str) -> Callable[[Function], Function]:
    def define(function: Function) -> Function:
        target = reference(inlined(function))

        def signature_of(*kinds: Any) -> Any:
            context = registry.cpu_target.typing_context
            return target.get_call_type(context, kinds, {}) if kinds == (lanes_type,) else None

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return context.get_function(target, signature)(builder, values)

        for original in (getattr(math, name), getattr(np, name)):
            typed_by(original, signature_of)
            lower_builtin(original, lanes_type)(lower)
        return function

    return define


@inlined
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Two terms at a time, which halves the chain of dependent steps. The number of terms is even."""
    total = coefficients[-2] + coefficients[-1] * x
    for power in range(len(coefficients) - 4, -1, -2):
        total = total * (x * x) + (coefficients[power] + coefficients[power + 1] * x)
    return total


@inlined
def _power_of_two(exponent: Lanes) -> Lanes:
    """2 to a whole power from -1022 to 1023."""
    return from_bits(bits_of(exponent + _BIASED) << 52)


@inlined
def _exponent_of(positive: Lanes) -> Lanes:
    """The whole part of the base-2 logarithm."""
    return from_bits((bits_of(positive) >> 52) ^ bits_of(zeros() + 2.0**52)) - _BIASED


@inlined
def _exp_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """A power of two s and a small r with exp(x) = s(1 + r). Below -709 s is 0, and above 709.4 infinite."""
    x = min(max(x, -709.0), 710.0)
    power = np.rint(x * (1 / math.log(2)))
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    return _power_of_two(power), rest * _polynomial(rest, _EXPM1_SERIES)


@_on_lanes("exp")
def _exp(x: Lanes) -> Lanes:
    scale, rest = _exp_parts(x)
    return scale * (1 + rest)


@_on_lanes("expm1")
def _expm1(x: Lanes) -> Lanes:
    scale, rest = _exp_parts(min(x, 709.0))
    return scale * rest + (scale - 1)


@_on_lanes("log")
def _log(x: Lanes) -> Lanes:
    power = _exponent_of(x * math.sqrt(2))
    near_one = x * _power_of_two(-power)
    ratio = (near_one - 1) / (near_one + 1)
    value = power * math.log(2) + 2 * ratio * _polynomial(ratio * ratio, _ATANH_SERIES)
    return where(x > 0, where(x < math.inf, value, x), where(x == 0, -math.inf, zeros() + math.nan))


@_on_lanes("log1p")
def _log1p(x: Lanes) -> Lanes:
    rounded = 1 + x
    return math.log(rounded) + where(abs(x) < 1, (x - (rounded - 1)) / rounded, 0.0)


@inlined
def point_on_circle(turn: Lanes) -> tuple[Lanes, Lanes]:
    """The cosine and sine of an angle that goes once round as `turn` goes from 0 to 1."""
    half = math.pi * (turn - 0.5)
    sine = half * _polynomial(half * half, _SIN_SERIES)
    return 1 - 2 * sine * sine, 2 * sine * math.sqrt(abs(1 - sine * sine))
