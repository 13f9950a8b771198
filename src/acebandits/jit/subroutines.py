"""The compiler for functions that only compiled code calls.

Numba would optimise each one and make machine code of it, and then do both again within each of its callers. Here that
is left to the kernel, which holds them all.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unloaded(JITCodeLibrary):
    """LLVM code that is linked into its callers, and never runs by itself."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class SubroutineCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unloaded(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()
