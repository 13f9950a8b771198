"""The compiler for users' code.

It mends the places where Numba would silently differ from Python, lets long loops be interrupted, and proves that
code does none of the things that its structs list in `_watched`. The list is part of a struct's type, so the proof
is cached with the machine code.
"""

import operator
import random
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np
from numba.core import errors, ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, compute_cfg_from_blocks, find_const, guard, resolve_func_from_module
from numba.core.typed_passes import NativeLowering, NopythonTypeInference
from numba.core.untyped_passes import ReconstructSSA

from acebandits.jit.interrupts import poll
from acebandits.jit.temporaries import StackLowering

# What code does to the named attribute of a struct. To alias is to keep it in a variable.
Use = tuple[Literal["read", "alias", "assign", "assign a fraction"], str]
# A `Generator` has methods with the same names and arguments.
_GENERATOR_HAS = (np.random.normal, np.random.standard_normal, np.random.beta, np.random.gamma, np.random.binomial)


class WatchedUseError(Exception):
    """The code does these things, which its struct's type does not allow."""

    def __init__(self, uses: set[Use]) -> None:
        self.uses = uses


class RandomDrawError(Exception):
    """The code draws random numbers, and was compiled to prove that it does not."""


draws_are_forbidden = ContextVar("draws_are_forbidden", default=False)


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckUses(AnalysisPass):
    _name = "acebandits_check_uses"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if draws_are_forbidden.get() and any(map(_is_random, state.typemap.values())):
            raise RandomDrawError
        if any(isinstance(kind, types.ObjModeDispatcher) for kind in state.typemap.values()):
            raise errors.TypingError("objmode could keep an array after its memory is reused")
        steps = [step for block in state.func_ir.blocks.values() for step in block.body]
        if uses := {use for step in steps for use in _watched_uses(state, step)}:
            raise WatchedUseError(uses)
        return False


def _is_random(kind: Any) -> bool:
    if not isinstance(kind, types.Function):
        return isinstance(kind, types.NumPyRandomGeneratorType)
    function = kind.typing_key
    is_method = isinstance(getattr(function, "__self__", None), np.random.RandomState | random.Random)
    return is_method or str(getattr(function, "__module__", "")).startswith("numpy.random")


def _watched_uses(state: Any, step: Any) -> Iterator[Use]:
    uses: list[Use]
    if isinstance(step, ir.SetAttr):
        struct, field = state.calltypes[step].args
        if _listed(struct, "_read_only"):
            raise errors.TypingError(f"{step.attr} is read-only", step.loc)
        if isinstance(state.typemap[step.value.name], types.Float) and isinstance(field, types.Integer | types.Boolean):
            yield "assign a fraction", step.attr  # Numba would round it down without a word.
        source = guard(state.func_ir.get_definition, step.value)
        same_array = isinstance(field, types.Array) and getattr(source, "op", "") == "inplace_binop"
        uses = [] if same_array else [("assign", step.attr)]
    elif isinstance(step, ir.Assign) and getattr(step.value, "op", "") == "getattr":
        struct, name = state.typemap[step.value.value.name], step.value.attr
        uses = [("read", name)] if step.target.is_temp else [("read", name), ("alias", name)]
    else:
        return
    yield from (use for use in uses if use in _listed(struct, "_watched"))


def _listed(kind: Any, name: str) -> Any:
    """A constant of a struct's class; or nothing, for any other type."""
    return getattr(getattr(getattr(kind, "layout", None), "owner", None), name, ())


@register_pass(mutates_CFG=False, analysis_only=False)
class _PollInLoops(FunctionPass):
    _name = "acebandits_poll_in_loops"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        for header in compute_cfg_from_blocks(blocks).loops():
            block, place = blocks[header], blocks[header].loc
            function, result = (block.scope.make_temp(place) for _ in range(2))
            block.insert_before_terminator(ir.Assign(ir.Global("poll", poll, place), function, place))
            block.insert_before_terminator(ir.Assign(ir.Expr.call(function, (), (), place), result, place))
        state.func_ir._definitions = build_definitions(blocks)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _FractionalPowers(FunctionPass):
    """Numba's 2 ** -1 is 0. So a power that may be a fraction is worked out in floats."""

    _name = "acebandits_fractional_powers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for step in [*block.find_insts(ir.Assign)]:
                power = step.value
                if not _may_be_a_fraction(state.func_ir, power):
                    continue
                if power.op == "call":
                    power.args = [_as_float(power.args[0], block, step), power.args[1]]
                elif power.op == "binop":
                    power.lhs = _as_float(power.lhs, block, step)
                else:  # With **=, the base may be an array that must itself change.
                    power.rhs = _as_float(power.rhs, block, step)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


def _may_be_a_fraction(code: Any, value: Any) -> bool:
    """Whether this is a power, by **, **= or pow, whose exponent is not a constant of 0 or more."""
    kind = getattr(value, "op", "")
    if kind in ("binop", "inplace_binop") and value.fn in (operator.pow, operator.ipow):
        exponent = value.rhs
    elif kind == "call" and len(value.args) == 2 and guard(find_const, code, value.func) is pow:
        exponent = value.args[1]
    else:
        return False
    constant = guard(find_const, code, exponent)
    return not (isinstance(constant, int | float) and constant >= 0)


def _as_float(number: Any, block: Any, step: Any) -> Any:
    one = _inserted(ir.Const(1.0, step.loc), block, step)
    return _inserted(ir.Expr.binop(operator.mul, number, one, step.loc), block, step)


def _inserted(value: Any, block: Any, step: Any) -> Any:
    """A new variable that is given this value just before this step."""
    variable = block.scope.make_temp(step.loc)
    block.body.insert(block.body.index(step), ir.Assign(value, variable, step.loc))
    return variable


@register_pass(mutates_CFG=False, analysis_only=False)
class _DrawFromOwnGenerator(FunctionPass):
    """In a method, `np.random.normal` becomes `self._generator.normal`, which is far quicker and takes vectors."""

    _name = "acebandits_draw_from_own_generator"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        has_generator = state.args and _listed(state.args[0], "_generator")
        for block in code.blocks.values():
            for step in [*block.find_insts(ir.Assign)]:
                is_name = isinstance(step.value, ir.Global | ir.FreeVar)
                function = step.value.value if is_name else resolve_func_from_module(code, step.value)
                if function is np.random.seed:
                    raise errors.TypingError("np.random.seed would not reach the generator", step.loc)
                if not any(function is each for each in _GENERATOR_HAS):
                    continue
                if draws_are_forbidden.get():
                    raise RandomDrawError
                if has_generator:
                    this = code.blocks[min(code.blocks)].body[0].target
                    generator = _inserted(ir.Expr.getattr(this, "_generator", step.loc), block, step)
                    step.value = ir.Expr.getattr(generator, function.__name__, step.loc)
        code._definitions = build_definitions(code.blocks)
        return True


class StrictCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        for each in (_FractionalPowers, _PollInLoops, _DrawFromOwnGenerator):
            passes.add_pass_after(each, ReconstructSSA)
        passes.add_pass_after(_CheckUses, NopythonTypeInference)
        passes.passes = [(StackLowering if each is NativeLowering else each, text) for each, text in passes.passes]
        passes.finalize()
        return [passes]
