"""The compiler for users' code. It mends the places where Numba would silently differ from Python."""

import operator
from typing import Any

from numba.core import errors, ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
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
    """Numba's 2 ** -1 is 0. So the base is made a float, unless the exponent is a constant that is not negative."""

    _name = "acebandits_fractional_powers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for step in [*block.find_insts(ir.Assign)]:
                power, place = step.value, step.loc
                if getattr(power, "op", "") == "binop" and power.fn is operator.pow:
                    if isinstance(power.static_rhs, int | float) and power.static_rhs >= 0:
                        continue
                    one, base = (block.scope.make_temp(place) for _ in range(2))
                    at = block.body.index(step)
                    block.body[at:at] = [
                        ir.Assign(ir.Const(1.0, place), one, place),
                        ir.Assign(ir.Expr.binop(operator.mul, power.lhs, one, place), base, place),
                    ]
                    power.lhs = base
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


class StrictCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_FractionalPowers, ReconstructSSA)
        passes.add_pass_after(_CheckAssignments, NopythonTypeInference)
        passes.finalize()
        return [passes]
