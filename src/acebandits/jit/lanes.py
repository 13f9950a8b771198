"""SIMD for compiled code. *Lanes* are a vector of sixteen doubles; a *block* is the part of an array that fills one.

Arithmetic, comparisons, `abs`, `min`, `max` and `math.sqrt` work on lanes as on numbers, and the two mix, so a
formula is written once for both. LLVM maps lanes to whatever vector instructions the processor has.

`load` and `store` always touch sixteen places, so their arrays must come from `padded`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, registry, types
from numba.extending import lower_builtin

from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.compiler import primitive, typed_by
from acebandits.jit.vectors import INDEX, call_llvm, converted, extreme, lanes_type, mask_type, shuffle, words_type
from acebandits.jit.vectors import LANES as LANES

Lanes: TypeAlias = float
Mask: TypeAlias = bool
Words: TypeAlias = int  # Sixteen unsigned integers of 64 bits, or one. They have +, *, ^, << and >>.
Result = TypeVar("Result")

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)


def padded_length(length: int) -> int:
    return (length // LANES + 2) * LANES


def padded_rows(rows: int, length: int, fill: float = 0.0) -> Matrix:
    """Rows that start on cache lines, and have room for a block of lanes from any place up to `length`."""
    width = padded_length(length)
    memory = np.full(rows * width + 8, fill)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + rows * width].reshape(rows, width)


def padded(length: int, fill: Any = 0.0) -> Floats:
    """An array of this length with spare places after it."""
    array: Floats = padded_rows(1, length)[0, :length]
    array[:] = fill
    return array


def _instruction(result: Any, seen_as: type[Result]) -> Callable[[Callable[..., Any]], Callable[..., Result]]:
    """Turn a function that emits LLVM, given a builder and its arguments, into one that compiled code calls.

    Its result has the Numba type `result`, and type checkers see it as `seen_as`.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                for value, kind in zip(values, signature.args, strict=True)
            ]
            value = emit(builder, *arguments)
            return context.get_dummy_value() if result == types.none else value

        typed_by(emit, lambda *kinds: result(*kinds))
        lower_builtin(emit, types.VarArg(types.Any))(lower)
        return emit

    return define


def _block(builder: Any, array: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(array, [start]), _DOUBLES.as_pointer())


@_instruction(lanes_type, Lanes)
def load(builder: Any, array: Any, start: Any) -> Any:
    return builder.load(_block(builder, array, start), align=8)


@_instruction(lanes_type, Lanes)
def gather(builder: Any, array: Any, places: Any) -> Any:
    """The entries at sixteen places, which are words."""
    lanes = _DOUBLES(None)
    for number in map(INDEX, range(LANES)):
        entry = builder.load(builder.gep(array, [builder.extract_element(places, number)]))
        lanes = builder.insert_element(lanes, entry, number)
    return lanes


@_instruction(types.none, object)
def store(builder: Any, array: Any, start: Any, lanes: Any) -> None:
    builder.store(lanes, _block(builder, array, start), align=8)


@_instruction(words_type, Words)
def load_words(builder: Any, array: Any, start: Any) -> Any:
    return builder.bitcast(load(builder, array, start), _WORDS)


@_instruction(types.none, object)
def store_where(builder: Any, mask: Any, array: Any, start: Any, lanes: Any) -> None:
    store(builder, array, start, builder.select(mask, lanes, load(builder, array, start)))


@_instruction(lanes_type, Lanes)
def opaque(builder: Any, lanes: Any) -> Any:
    """The same lanes, behind a barrier that LLVM's optimiser cannot see through."""
    return call_llvm(builder, lanes, name="llvm.arithmetic.fence.v16f64")


@_instruction(lanes_type, Lanes)
def lane_numbers(builder: Any) -> Any:
    """0, 1, ..., 15."""
    return _DOUBLES([float(number) for number in range(LANES)])


@_instruction(lanes_type, Lanes)
def zeros(builder: Any) -> Any:
    return _DOUBLES(None)


@_instruction(types.float64, float)
def lane(builder: Any, lanes: Any, number: Any) -> Any:
    return builder.extract_element(lanes, number)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))


@_instruction(types.int64, int)
def first_true(builder: Any, mask: Any) -> Any:
    """The number of the first true lane, or 16."""
    return builder.cttz(builder.or_(_bits(builder, mask), ir.IntType(64)(1 << LANES)), cgutils.true_bit)


@_instruction(types.int64, int)
def count_true(builder: Any, mask: Any) -> Any:
    return builder.ctpop(_bits(builder, mask))


@_instruction(types.boolean, bool)
def seldom(builder: Any, condition: Any) -> Any:
    """The condition, marked as unlikely. LLVM then emits a branch, which the processor can predict."""
    return call_llvm(builder, condition, cgutils.false_bit, name="llvm.expect.i1")


def _fold(builder: Any, lanes: Any, combine: Callable[..., Any]) -> Any:
    while half := lanes.type.count // 2:
        halves = (shuffle(builder, lanes, lanes, list(range(start, start + half))) for start in (0, half))
        lanes = combine(builder, *halves)
    return builder.extract_element(lanes, INDEX(0))


@_instruction(types.float64, float)
def sum_of(builder: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, ir.IRBuilder.fadd)


@_instruction(types.float64, float)
def max_of(builder: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, extreme)


@_instruction(lanes_type, Lanes)
def running_sum(builder: Any, lanes: Any) -> Any:
    for shift in (1, 2, 4, 8):
        earlier = shuffle(builder, _DOUBLES(None), lanes, list(range(LANES - shift, 2 * LANES - shift)))
        lanes = builder.fadd(lanes, earlier)
    return lanes


@primitive(lambda kind: words_type if kind in (lanes_type, words_type) else types.uint64, Words)
def as_words(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Whole numbers as words, for arithmetic that wraps around."""
    if signature.args[0] == lanes_type:
        return builder.fptosi(values[0], _WORDS)
    return context.cast(builder, values[0], signature.args[0], signature.return_type)


@_instruction(words_type, Words)
def bits_of(builder: Any, lanes: Any) -> Any:
    return builder.bitcast(lanes, _WORDS)


@primitive(lambda kind: lanes_type if kind == words_type else types.float64, Lanes)
def from_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@primitive(lambda kinds, _: types.Tuple([lanes_type if isinstance(k, types.Array) else k for k in kinds]), tuple)
def load_each(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Given a tuple of arrays and numbers, and a start: the tuple with the block of each array in its place."""
    loaded = [
        load(builder, context.make_array(kind)(context, builder, value).data, values[1])
        if isinstance(kind, types.Array)
        else value
        for value, kind in zip(cgutils.unpack_tuple(builder, values[0]), signature.args[0], strict=True)
    ]
    return context.make_tuple(builder, signature.return_type, loaded)


def where(condition: Mask, if_true: Lanes, if_false: Lanes) -> Lanes:
    """Choose lane by lane, or between two numbers."""
    return if_true if condition else if_false


typed_by(where, lambda *kinds: (lanes_type if {lanes_type, mask_type} & {*kinds} else types.float64)(*kinds))


@lower_builtin(where, types.Any, types.Any, types.Any)
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    options = zip(values[1:], signature.args[1:], strict=True)
    return builder.select(values[0], *(converted(context, builder, *each, signature.return_type) for each in options))


def lanewise(method: Callable[..., Result], count: int, *arguments: Lanes) -> Result:
    """A struct's method on the first `count` lanes: vectorised if it compiles for lanes, else one by one."""
    raise TypeError("only compiled code has lanes")


def _call_type(method: Any, kinds: Any) -> Any:
    context = registry.cpu_target.typing_context
    try:
        return method.get_call_type(context, kinds, {})
    except errors.NumbaError:
        return method.get_call_type(context, [types.float64 if k == lanes_type else k for k in kinds], {})


def _lanewise_type(method: Any, count: Any, *kinds: Any) -> Any:
    result = _call_type(method, kinds).return_type
    return types.UniTuple(lanes_type, len(result)) if isinstance(result, types.BaseTuple) else lanes_type


typed_by(lanewise, lambda *kinds: _lanewise_type(*kinds)(*kinds))


@lower_builtin(lanewise, types.VarArg(types.Any))
def _lanewise(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (method, _, *kinds), (this, count, *arguments) = signature.args, values
    inner = _call_type(method, kinds)
    several = isinstance(inner.return_type, types.BaseTuple)
    part_kinds = list(inner.return_type) if several else [inner.return_type]
    is_starred = isinstance(inner.args[0], types.BaseTuple)  # The method takes `*arguments`.

    def call(given: Any) -> list[Any]:
        given = [context.make_tuple(builder, inner.args[0], given)] if is_starred else given
        result = context.get_function(method, inner)(builder, [this, *given])
        parts = cgutils.unpack_tuple(builder, result) if several else [result]
        return [converted(context, builder, *part, lanes_type) for part in zip(parts, part_kinds, strict=True)]

    if lanes_type in (inner.args[0] if is_starred else inner.args):
        results = call(arguments)
    else:
        slots = [cgutils.alloca_once_value(builder, _DOUBLES(None)) for _ in part_kinds]
        with cgutils.for_range(builder, count) as loop:
            numbers = [builder.extract_element(a, loop.index) if a.type == _DOUBLES else a for a in arguments]
            for slot, part in zip(slots, call(numbers), strict=True):
                number = builder.extract_element(part, INDEX(0))
                builder.store(builder.insert_element(builder.load(slot), number, loop.index), slot)
        results = [builder.load(slot) for slot in slots]
    return context.make_tuple(builder, signature.return_type, results) if several else results[0]
