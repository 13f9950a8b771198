"""Random numbers for users' compiled code: a NumPy `Generator`, and the streams behind `np.random` and `random`."""

import ctypes
import random
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic, overload, overload_method, register_jitable, register_model
from numba.np.random.generator_core import NumPyRandomGeneratorTypeModel

from acebandits.jit.arrays import Ints, Matrix
from acebandits.jit.structs import Struct
from acebandits.jit.temporaries import temporary

_PLAIN = types.NumPyRandomGeneratorType("generator")
_POINTERS = ("state", "next_uint64", "next_uint32", "next_double")
_TWISTER_WORDS = 314  # A Mersenne Twister's index, its 624 half-words, and a spare normal draw with its flag.


class GeneratorType(types.NumPyRandomGeneratorType):
    """Numba's, with the common forms that it lacks: parameters that are arrays, and `choice`."""

    def __init__(self) -> None:
        super().__init__("generator")
        self.name = "Generator"


register_model(GeneratorType)(NumPyRandomGeneratorTypeModel)
GENERATOR = GeneratorType()


class RandomStreams(Struct):
    """Two sets of streams. Code draws from the first, and `swap` changes their places."""

    pointers: Ints  # Of each bit generator.
    twisters: Matrix  # The second set's states for `np.random` and `random`. Numba keeps the first set's by thread.

    def __init__(self, _arm_count: int) -> None:
        bits = np.random.PCG64(), np.random.PCG64()
        found = [ctypes.cast(getattr(each.ctypes, name), ctypes.c_void_p).value for each in bits for name in _POINTERS]
        super().__init__(pointers=np.array(found, dtype=np.int64), twisters=np.zeros((2, _TWISTER_WORDS)))
        vars(self).update(bits=bits, home=self.pointers.copy())

    def follow(self, generator: np.random.Generator) -> None:
        """From Python: give the first set this generator's state, and the second one far from it."""
        self.pointers[:] = self.home
        self.bits[0].state = generator.bit_generator.state
        self.bits[1].state = self.bits[0].jumped().state

    def seed_twisters(self) -> None:
        """From the second generator, which leaves the first where `follow` put it."""
        spare = generator_at(self.pointers[len(_POINTERS) :])
        for _ in range(2):
            np.random.seed(int(spare.random() * 2**32))
            random.seed(int(spare.random() * 2**32))
            self.swap()

    def swap(self) -> None:
        for place in range(len(_POINTERS)):
            other = place + len(_POINTERS)
            self.pointers[place], self.pointers[other] = self.pointers[other], self.pointers[place]
        for number, live in enumerate(_live_twisters()):
            for place in range(_TWISTER_WORDS):
                live[place], self.twisters[number, place] = self.twisters[number, place], live[place]


@intrinsic
def _live_twisters(typing_context: Any) -> Any:
    result = types.UniTuple(types.CPointer(types.float64), 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        from numba.cpython import randomimpl  # Slow to import, and needed only to compile.

        states = (randomimpl.get_state_ptr(context, builder, name) for name in ("np", "py"))
        pointer = context.get_value_type(result.dtype)
        return context.make_tuple(builder, result, [builder.bitcast(state, pointer) for state in states])

    return result(), generate


@intrinsic
def generator_at(typing_context: Any, pointers: Any) -> Any:
    """The `Generator` whose bit generator has these `_POINTERS`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(pointers)(context, builder, arguments[0]).data
        bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))(context, builder)
        for place, name in enumerate(_POINTERS):
            setattr(bits, f"fnptr_{name}" if place else name, builder.load(cgutils.gep(builder, data, place)))
        generator = cgutils.create_struct_proxy(GENERATOR)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return GENERATOR(pointers), generate


@intrinsic
def _plain(typing_context: Any, generator: Any) -> Any:
    """The same generator, with Numba's own methods."""
    return _PLAIN(generator), lambda context, builder, signature, arguments: arguments[0]


def _drawing_each(unchecked: Any, allowed: Any, first: Any, second: Any, size: Any, dtype: Any = np.float64) -> Any:
    """Numba's draw takes two numbers, and may never return if they are bad. This one checks, and takes vectors too."""
    unchecked, allowed = register_jitable(unchecked), register_jitable(allowed)

    @register_jitable
    def draw(rng: Any, first: Any, second: Any, size: Any) -> Any:
        if not allowed(first, second):
            raise ValueError("a parameter is out of range")
        return unchecked(_plain(rng), first, second, size)

    if not (isinstance(first, types.Array) or isinstance(second, types.Array)):
        return draw

    @register_jitable
    def fill(out: Any, rng: Any, first: Any, second: Any) -> None:
        for place in range(len(out)):
            out[place] = draw(rng, _entry(first, place, len(out)), _entry(second, place, len(out)), None)

    @register_jitable
    def fill_rows(out: Any, rng: Any, first: Any, second: Any) -> None:
        """As in NumPy, the parameters run along the last axis."""
        for row in np.ndindex(out.shape[:-1]):
            fill(out[row], rng, first, second)

    is_sized, fill_all = _is_given(size), fill_rows if isinstance(size, types.BaseTuple) and len(size) > 1 else fill

    @register_jitable(inline="always")  # So that the array is made on the caller's stack.
    def draw_each(rng: Any, first: Any, second: Any, size: Any) -> Any:
        out = np.empty(size, dtype) if is_sized else temporary(max(np.size(first), np.size(second)), dtype)
        fill_all(out, rng, first, second)
        return out

    return draw_each


def _is_given(argument: Any) -> bool:
    return not (argument is None or isinstance(argument, types.NoneType | types.Omitted))


def _entry(values: Any, place: int, length: int) -> Any:
    raise TypeError("only compiled code broadcasts this way")


@overload(_entry, inline="always")
def _entry_of(values, place, length):  # type: ignore[no-untyped-def]
    def of_vector(values, place, length):  # type: ignore[no-untyped-def]
        if len(values) not in (1, length):
            raise ValueError("the shapes differ")
        return values[min(place, len(values) - 1)]

    return of_vector if isinstance(values, types.Array) else lambda values, place, length: values


# Numba wants each overload to have the same signature as the function that it returns, so these have no annotations.
@overload_method(GeneratorType, "normal", inline="always")
def _normal(rng, loc=0.0, scale=1.0, size=None):  # type: ignore[no-untyped-def]
    draw = _drawing_each(lambda rng, a, b, size: rng.normal(a, b, size), lambda a, b: b >= 0, loc, scale, size)
    return lambda rng, loc=0.0, scale=1.0, size=None: draw(rng, loc, scale, size)


@overload_method(GeneratorType, "beta", inline="always")
def _beta(rng, a, b, size=None):  # type: ignore[no-untyped-def]
    draw = _drawing_each(lambda rng, a, b, size: rng.beta(a, b, size), lambda a, b: a > 0 and b > 0, a, b, size)
    return lambda rng, a, b, size=None: draw(rng, a, b, size)


@overload_method(GeneratorType, "gamma", inline="always")
def _gamma(rng, shape, scale=1.0, size=None):  # type: ignore[no-untyped-def]
    draw = _drawing_each(
        lambda rng, a, b, size: rng.gamma(a, b, size), lambda a, b: a >= 0 and b >= 0, shape, scale, size
    )
    return lambda rng, shape, scale=1.0, size=None: draw(rng, shape, scale, size)


@overload_method(GeneratorType, "binomial", inline="always")
def _binomial(rng, n, p, size=None):  # type: ignore[no-untyped-def]
    draw = _drawing_each(
        lambda rng, n, p, size: rng.binomial(int(n), p, size), lambda n, p: n >= 0 and 0 <= p <= 1, n, p, size, np.int64
    )
    return lambda rng, n, p, size=None: draw(rng, n, p, size)


@overload_method(GeneratorType, "integers")
def _integers(rng, low, high=None, size=None):  # type: ignore[no-untyped-def]
    if not _is_given(high):
        return lambda rng, low, high=None, size=None: _plain(rng).integers(0, int(low), size)
    return lambda rng, low, high=None, size=None: _plain(rng).integers(int(low), int(high), size)


@overload_method(GeneratorType, "choice")
def _choice(rng, a, size=None, replace=True, p=None):  # type: ignore[no-untyped-def]
    def from_range(rng, a, size=None, replace=True, p=None):  # type: ignore[no-untyped-def]
        return _places(rng, a, size, replace, p)

    def from_vector(rng, a, size=None, replace=True, p=None):  # type: ignore[no-untyped-def]
        return np.asarray(a)[_places(rng, len(a), size, replace, p)]

    return from_range if isinstance(a, types.Integer) else from_vector


@register_jitable
def _places(rng: Any, count: int, size: Any, replace: bool, p: Any) -> Any:
    if size is not None:  # noqa: SIM102  (Numba drops a branch only if this test stands alone.)
        if not replace:
            if p is not None or size > count:
                raise ValueError("it cannot draw these without replacement")
            return rng.permutation(count)[:size]
    if p is None:
        return rng.integers(0, count, size)
    edges = np.cumsum(np.asarray(p))
    if len(edges) != count or not abs(edges[-1] - 1) < 1e-8 or np.asarray(p).min() < 0:
        raise ValueError("p is not a distribution over the choices")
    return np.searchsorted(edges / edges[-1], rng.random(size), side="right")
