"""SIMD for compiled code. *Lanes* are a vector of sixteen doubles; a *block* is the part of an array that fills one.

Arithmetic, comparisons, `abs`, `min`, `max` and `math.sqrt` work on lanes as on numbers, and the two mix, so a
formula is written once for both. LLVM maps lanes to whatever vector instructions the processor has.

`load` and `store` always touch sixteen places, so their arrays must come from `padded`.
"""

import math
import operator
from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, registry, types
from numba.extending import intrinsic, lower_builtin, models, register_model

from acebandits.jit.arrays import Floats, Table
from acebandits.jit.compiler import typed_by

LANES = 16
Lanes: TypeAlias = float
Mask: TypeAlias = bool
Result = TypeVar("Result")

_INT = ir.IntType(32)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)


def padded_length(length: int) -> int:
    return (length // LANES + 2) * LANES


def padded_rows(rows: int, length: int, fill: float = 0.0) -> Table:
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


class VectorType(types.Type):
    pass


lanes_type, mask_type = VectorType("lanes"), VectorType("mask")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES if kind == lanes_type else ir.VectorType(ir.IntType(1), LANES))


def _shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(places)), places))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, VectorType):
        return value
    one = builder.insert_element(_DOUBLES(None), context.cast(builder, value, kind, types.float64), _INT(0))
    return _shuffle(builder, one, one, [0] * LANES)


def _llvm(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _operation(function: Any, arity: int, result: Any, emit: Callable[..., Any]) -> None:
    """Define `function` for lanes. Plain numbers among its arguments are broadcast."""

    def signature_of(*kinds: Any) -> Any:
        fits = all(isinstance(kind, VectorType | types.Integer | types.Float) for kind in kinds)
        vector = any(isinstance(kind, VectorType) for kind in kinds)
        masks = {kind == mask_type for kind in kinds} == {function in (operator.and_, operator.or_)}
        return result(*kinds) if fits and vector and masks and len(kinds) == arity else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_broadcast(context, builder, *p) for p in zip(values, signature.args, strict=True)))

    typed_by(function, signature_of)
    for kinds in product((VectorType, types.Number), repeat=arity):
        if VectorType in kinds:
            lower_builtin(function, *kinds)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, b, a), b, a)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _operation(getattr(operator, _prefix + _name), 2, lanes_type, _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _operation(getattr(operator, _name), 2, mask_type, _comparison(_sign))
_operation(operator.and_, 2, mask_type, ir.IRBuilder.and_)
_operation(operator.or_, 2, mask_type, ir.IRBuilder.or_)
_operation(operator.neg, 1, lanes_type, ir.IRBuilder.fneg)
_operation(max, 2, lanes_type, _extreme(">"))
_operation(min, 2, lanes_type, _extreme("<"))
_operation(np.maximum, 2, lanes_type, _extreme(">"))
_operation(np.minimum, 2, lanes_type, _extreme("<"))
for _power in (operator.pow, math.pow, np.power):  # LLVM turns the powers 2 and 0.5 into a product and a root.
    _operation(_power, 2, lanes_type, lambda builder, a, b: _llvm(builder, "llvm.pow.v16f64", a, b))
for _function, _name in {abs: "fabs", math.sqrt: "sqrt", np.sqrt: "sqrt", np.rint: "rint"}.items():
    _operation(_function, 1, lanes_type, lambda builder, a, name=_name: _llvm(builder, f"llvm.{name}.v16f64", a))


def _primitive(result: Any, seen_as: type[Result]) -> Callable[[Callable[..., Any]], Callable[..., Result]]:
    """Turn a function that emits LLVM, given a builder and its arguments, into one that compiled code calls.

    Its result has the Numba type `result`, and type checkers see it as `seen_as`.
    """

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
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


@_primitive(lanes_type, Lanes)
def load(builder: Any, array: Any, start: Any) -> Any:
    return builder.load(_block(builder, array, start), align=8)


@_primitive(types.none, object)
def store(builder: Any, array: Any, start: Any, lanes: Any) -> None:
    builder.store(lanes, _block(builder, array, start), align=8)


@_primitive(types.none, object)
def store_where(builder: Any, mask: Any, array: Any, start: Any, lanes: Any) -> None:
    block = _block(builder, array, start)
    builder.store(builder.select(mask, lanes, builder.load(block, align=8)), block, align=8)


@_primitive(lanes_type, Lanes)
def opaque(builder: Any, lanes: Any) -> Any:
    """The same lanes, behind a barrier that LLVM's optimiser cannot see through."""
    return _llvm(builder, "llvm.arithmetic.fence.v16f64", lanes)


@_primitive(lanes_type, Lanes)
def lane_numbers(builder: Any) -> Any:
    """0, 1, ..., 15."""
    return _DOUBLES([float(number) for number in range(LANES)])


@_primitive(lanes_type, Lanes)
def zeros(builder: Any) -> Any:
    return _DOUBLES(None)


@_primitive(types.float64, float)
def lane(builder: Any, lanes: Any, number: Any) -> Any:
    return builder.extract_element(lanes, number)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))


@_primitive(types.int64, int)
def first_true(builder: Any, mask: Any) -> Any:
    """The number of the first true lane, or 16."""
    return builder.cttz(builder.or_(_bits(builder, mask), ir.IntType(64)(1 << LANES)), cgutils.true_bit)


@_primitive(types.int64, int)
def count_true(builder: Any, mask: Any) -> Any:
    return builder.ctpop(_bits(builder, mask))


@_primitive(types.boolean, bool)
def seldom(builder: Any, condition: Any) -> Any:
    """The condition, marked as unlikely. LLVM then emits a branch, which the processor can predict."""
    return _llvm(builder, "llvm.expect.i1", condition, cgutils.false_bit)


def _fold(builder: Any, lanes: Any, combine: Callable[..., Any]) -> Any:
    while half := lanes.type.count // 2:
        halves = (_shuffle(builder, lanes, lanes, list(range(start, start + half))) for start in (0, half))
        lanes = combine(builder, *halves)
    return builder.extract_element(lanes, _INT(0))


@_primitive(types.float64, float)
def sum_of(builder: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, ir.IRBuilder.fadd)


@_primitive(types.float64, float)
def max_of(builder: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, _extreme(">"))


@_primitive(lanes_type, Lanes)
def running_sum(builder: Any, lanes: Any) -> Any:
    for shift in (1, 2, 4, 8):
        earlier = _shuffle(builder, _DOUBLES(None), lanes, list(range(LANES - shift, 2 * LANES - shift)))
        lanes = builder.fadd(lanes, earlier)
    return lanes


@_primitive(lanes_type, Lanes)
def power_of_two(builder: Any, exponent: Any) -> Any:
    """2 to a whole power from -1022 to 1023."""
    biased = builder.bitcast(builder.fadd(exponent, _DOUBLES([2.0**52 + 1023] * LANES)), _WORDS)
    return builder.bitcast(builder.shl(biased, _WORDS([52] * LANES)), _DOUBLES)


@_primitive(lanes_type, Lanes)
def exponent_of(builder: Any, positive: Any) -> Any:
    """The whole part of the base-2 logarithm."""
    biased = builder.lshr(builder.bitcast(positive, _WORDS), _WORDS([52] * LANES))
    shifted = builder.bitcast(builder.or_(biased, _WORDS([0x433 << 52] * LANES)), _DOUBLES)
    return builder.fsub(shifted, _DOUBLES([2.0**52 + 1023] * LANES))


@intrinsic
def load_each(_: Any, values: Any, start: Any) -> Any:
    """A tuple of arrays and numbers, with the block of each array in its place."""
    result = types.Tuple([lanes_type if isinstance(kind, types.Array) else kind for kind in values])

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = [
            load(builder, context.make_array(kind)(context, builder, value).data, arguments[1])
            if isinstance(kind, types.Array)
            else value
            for value, kind in zip(cgutils.unpack_tuple(builder, arguments[0]), values, strict=True)
        ]
        return context.make_tuple(builder, result, loaded)

    return result(values, start), lower


def where(condition: Mask, if_true: Lanes, if_false: Lanes) -> Lanes:
    """Choose lane by lane, or between two numbers."""
    return if_true if condition else if_false


typed_by(where, lambda *kinds: (lanes_type if {lanes_type, mask_type} & {*kinds} else types.float64)(*kinds))


@lower_builtin(where, types.Any, types.Any, types.Any)
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    options = zip(values[1:], signature.args[1:], strict=True)
    if signature.return_type == lanes_type:
        return builder.select(values[0], *(_broadcast(context, builder, *option) for option in options))
    return builder.select(values[0], *(context.cast(builder, *option, types.float64) for option in options))


def lanewise(method: Callable[..., Result], count: int, *arguments: Lanes) -> Result:
    """A struct's method on the first `count` lanes: vectorised if it compiles for lanes, else one by one."""
    raise TypeError("only compiled code has lanes")


def _call_type(method: Any, kinds: Any) -> Any:
    context = registry.cpu_target.typing_context
    try:
        return method.get_call_type(context, kinds, {})
    except errors.NumbaError:
        return method.get_call_type(context, [types.float64 if k == lanes_type else k for k in kinds], {})


def _lanewise_signature(method: Any, count: Any, *kinds: Any) -> Any:
    result = _call_type(method, kinds).return_type
    widened = types.UniTuple(lanes_type, len(result)) if isinstance(result, types.BaseTuple) else lanes_type
    return widened(method, count, *kinds)


typed_by(lanewise, _lanewise_signature)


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
        return [_broadcast(context, builder, *part) for part in zip(parts, part_kinds, strict=True)]

    if lanes_type in (inner.args[0] if is_starred else inner.args):
        results = call(arguments)
    else:
        slots = [cgutils.alloca_once_value(builder, _DOUBLES(None)) for _ in part_kinds]
        with cgutils.for_range(builder, count) as loop:
            numbers = [builder.extract_element(a, loop.index) if a.type == _DOUBLES else a for a in arguments]
            for slot, part in zip(slots, call(numbers), strict=True):
                number = builder.extract_element(part, _INT(0))
                builder.store(builder.insert_element(builder.load(slot), number, loop.index), slot)
        results = [builder.load(slot) for slot in slots]
    return context.make_tuple(builder, signature.return_type, results) if several else results[0]
