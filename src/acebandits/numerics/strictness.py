"""The compiler for users' code. It mends the places where Numba would silently differ from Python."""

import operator
from typing import Any

from numba.core import errors, ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, find_const, guard
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import ReconstructSSA

HOLDS_NO_FRACTION = "holds whole numbers; declare it as a float"


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckAssignments(AnalysisPass):
    """Numba would round a fraction down to fit a field, without a word."""

    _name = "acebandits_check_assignments"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for step in block.find_insts(ir.SetAttr):
                target, field = state.calltypes[step].args
                if getattr(getattr(getattr(target, "layout", None), "owner", None), "read_only", False):
                    raise errors.TypingError(f"{step.attr} is read-only", step.loc)
                given = state.typemap[step.value.name]
                if isinstance(given, types.Float) and isinstance(field, types.Integer | types.Boolean):
                    raise errors.TypingError(f"{step.attr} {HOLDS_NO_FRACTION}", step.loc)
        return False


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
    """A new variable that holds `number` times 1.0 just before this step."""
    one, product = (block.scope.make_temp(step.loc) for _ in range(2))
    at = block.body.index(step)
    block.body[at:at] = [
        ir.Assign(ir.Const(1.0, step.loc), one, step.loc),
        ir.Assign(ir.Expr.binop(operator.mul, number, one, step.loc), product, step.loc),
    ]
    return product


class StrictCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_FractionalPowers, ReconstructSSA)
        passes.add_pass_after(_CheckAssignments, NopythonTypeInference)
        passes.finalize()
        return [passes]
