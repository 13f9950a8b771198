"""Numba types for SIMD vectors, and their operators. Plain numbers among the operands are broadcast."""

import math
import operator
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model

from acebandits.jit.compiler import typed_by

LANES = 16
INDEX = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, name: str, element: Any) -> None:
        super().__init__(name)
        self.element = element


lanes_type = VectorType("lanes", types.float64)
mask_type = VectorType("mask", types.boolean)
words_type = VectorType("words", types.uint64)


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.element].get_value_type(), LANES))


def shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(places))(places))


def converted(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """A value of the type `kind` as one of the type `wanted`. A number becomes a vector by filling every lane."""
    if kind == wanted or not isinstance(wanted, VectorType):
        return context.cast(builder, value, kind, wanted)
    number = context.cast(builder, value, kind, wanted.element)
    one = builder.insert_element(context.get_constant_null(wanted), number, INDEX(0))
    return shuffle(builder, one, one, [0] * LANES)


def call_llvm(builder: Any, *arguments: Any, name: str) -> Any:
    kind = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def compare(builder: Any, a: Any, b: Any, sign: str) -> Any:
    return builder.fcmp_ordered(sign, a, b)


def extreme(builder: Any, a: Any, b: Any, sign: str = ">") -> Any:
    return builder.select(compare(builder, b, a, sign), b, a)


def _define(function: Any, operands: list[VectorType], emit: Callable[..., Any], result: Any = None) -> None:
    """Let `function` take these vectors. By default it gives another like them."""
    vector = operands[0]

    def signature_of(*kinds: Any) -> Any:
        fits = all(kind == vector or isinstance(kind, types.Integer | types.Float) for kind in kinds)
        return (result or vector)(*kinds) if fits and vector in kinds and len(kinds) == len(operands) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values, signature.args, strict=True)
        return emit(builder, *(converted(context, builder, value, kind, vector) for value, kind in given))

    typed_by(function, signature_of)
    for kinds in product((vector, types.Number), repeat=len(operands)):
        if vector in kinds:
            lower_builtin(function, *kinds)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, "i" + _name)):
        _define(_function, [lanes_type] * 2, partial(getattr(ir.IRBuilder, _instruction), flags=("contract",)))
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), [lanes_type] * 2, partial(compare, sign=_sign), mask_type)
for _function, _sign in {max: ">", min: "<", np.maximum: ">", np.minimum: "<"}.items():
    _define(_function, [lanes_type] * 2, partial(extreme, sign=_sign))
for _function in (operator.pow, math.pow, np.power):  # LLVM turns the powers 2 and 0.5 into a product and a root.
    _define(_function, [lanes_type] * 2, partial(call_llvm, name="llvm.pow.v16f64"))
for _function, _name in {abs: "fabs", math.sqrt: "sqrt", np.sqrt: "sqrt", np.rint: "rint", np.floor: "floor"}.items():
    _define(_function, [lanes_type], partial(call_llvm, name=f"llvm.{_name}.v16f64"))
_define(operator.neg, [lanes_type], ir.IRBuilder.fneg)
_define(operator.and_, [mask_type] * 2, ir.IRBuilder.and_)
_define(operator.or_, [mask_type] * 2, ir.IRBuilder.or_)
for _name, _instruction in {"add": "add", "mul": "mul", "xor": "xor", "lshift": "shl", "rshift": "lshr"}.items():
    _define(getattr(operator, _name), [words_type] * 2, getattr(ir.IRBuilder, _instruction))
