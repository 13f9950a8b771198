"""How our code is compiled, in one place.

A `@compiled` function stays plain Python, and is also compiled when compiled code calls it. A `kernel` is an
entry point: it is compiled with all that it calls, and kept on disk under a name that holds its fingerprint.
"""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import cache
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event, types
from numba.core.compiler import Compiler
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from acebandits.jit.arrays import Floats
from acebandits.jit.cache import DiskCache
from acebandits.jit.fingerprint import fingerprint, is_ours, is_users, names_used
from acebandits.jit.strictness import StrictCompiler
from acebandits.jit.subroutines import SubroutineCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")


class FunctionReference(types.Dispatcher):
    """The Numba type of a compiled function. It compiles once, not again for each literal argument."""

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return super().get_call_type(context, tuple(map(types.unliteral, args)), kws)


register_model(FunctionReference)(models.OpaqueModel)
_alive: list[Any] = []  # Numba's types hold their functions weakly.


class _CompileNotice(event.Listener):
    """Explains the wait, once in a process. Numba does not call it for code that it finds on disk."""

    given = False
    remedy = "Later runs will start at once."

    def on_start(self, _: Any) -> None:
        if not self.given:
            self.given = True
            logging.getLogger("acebandits").warning("Compiling for this machine. %s", self.remedy)

    def on_end(self, _: Any) -> None:
        pass


class _Registrar(event.Listener):
    """Tells Numba of our functions once it has something to compile. Code that is found on disk needs none of them."""

    def on_start(self, _: Any) -> None:
        while _unregistered:
            function = _unregistered.pop()
            infer_global(function, reference(function))

    def on_end(self, _: Any) -> None:
        pass


_notice = _CompileNotice()
_unregistered: list[Any] = []
event.register("numba:compile", _Registrar())


def compiled(function: Function) -> Function:
    """Let compiled code call this function."""
    _unregistered.append(function)
    return function


def inlined(function: Function) -> Function:
    """The same as `compiled`, for a function or method that a hot loop cannot afford to call."""
    function.always_inline = True  # type: ignore[attr-defined]
    return compiled(function)


def reference(function: Any) -> FunctionReference:
    # The formulas of users' policies are hot, and seldom long.
    inline = getattr(function, "always_inline", is_users(function))
    _alive.append(_dispatcher(function, no_cpython_wrapper=True, forceinline=inline))
    return FunctionReference(_alive[-1])


@cache
def kernel(function: Any, *argument_types: Any) -> Any:
    """`function` compiled for these Numba types. It releases the GIL."""
    # The name identifies the code, both on disk and among the symbols that this process has loaded.
    name = "_".join([function.__name__, fingerprint(function), *(getattr(t, "tag", "") for t in argument_types)])
    dispatcher = _dispatcher(_copy(function, name, function.__globals__), nogil=True)
    try:
        dispatcher._cache = DiskCache(dispatcher.py_func)
    except RuntimeError:  # With nowhere to write, compile each time.
        _notice.remedy = "To do so only once, set NUMBA_CACHE_DIR to a writable folder."
    with event.install_listener("numba:compile", _notice), _collection_paused():
        dispatcher.compile(argument_types)
    dispatcher.disable_compile()
    return dispatcher


@contextmanager
def _collection_paused() -> Iterator[None]:
    """Python's cycle collector would take a sixth of the time of compiling."""
    resume = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if resume:
            gc.enable()


def typed_by(function: Any, signature_of: Callable[..., Any]) -> None:
    """Give Numba the signature of `function` for argument types, or None where this rule does not apply."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, args: Any, kws: Any) -> Any:
            return signature_of(*args)

    infer_global(function, types.Function(Template))


def primitive(result_of: Callable[..., Any], seen_as: type[Result]) -> Callable[[Any], Callable[..., Result]]:
    """Turn one of Numba's lowering functions into a function that compiled code calls.

    `result_of` gives the Numba type of its result from those of its arguments. Type checkers see `seen_as`.
    """

    def define(lower: Any) -> Any:
        typed_by(lower, lambda *kinds: result_of(*kinds)(*kinds))
        return lower_builtin(lower, types.VarArg(types.Any))(lower)

    return define


def specialised(template: Any, name: str, **constants: Any) -> Any:
    """One of our functions with other values for some of its globals. Unlike a closure, it can be cached."""
    copy = _copy(template, name, {**template.__globals__, **constants})
    copy.__name__ = copy.__qualname__ = f"{name}_{fingerprint(copy)}"
    copy.always_inline = True
    return copy


def snapshot(function: Any) -> Any:
    """A user's function, with what it reads as that is now, and with compiled forms of the helpers that it calls."""
    return compiled_snapshot(function).py_func


def compiled_snapshot(function: Any) -> Any:
    return _frozen_function(function, {})


def _frozen_function(function: Any, done: dict[Any, Any]) -> Any:
    if function not in done:
        names, cells = names_used(function.__code__), function.__closure__ or ()
        namespace = {"__name__": "__main__"}  # Numba imports a function's module, and only this is sure to exist.
        name = f"{function.__name__}_{fingerprint(function)}"
        own_cells = tuple(CellType() for _ in cells)
        copy = FunctionType(function.__code__, namespace, name, function.__defaults__, own_cells)
        copy.__qualname__, copy.__kwdefaults__ = name, function.__kwdefaults__
        done[function] = _jit(copy, no_cpython_wrapper=True, forceinline=not done)
        for own, cell in zip(own_cells, cells, strict=True):
            own.cell_contents = _frozen(cell.cell_contents, names, done)
        used = function.__globals__.keys() & names
        namespace.update({name: _frozen(function.__globals__[name], names, done) for name in used})
    return done[function]


def _frozen(value: Any, names: list[str], done: dict[Any, Any]) -> Any:
    plain = getattr(value, "py_func", value) if callable(value) else value
    if isinstance(plain, FunctionType) and is_users(plain):
        return _frozen_function(plain, done)  # Even if it was jitted: that kept old constants and checks no index.
    if isinstance(value, np.ndarray):
        return value.copy()
    is_namespace = isinstance(value, type) and not issubclass(value, tuple | Enum | BaseException)
    if not (is_namespace or isinstance(value, ModuleType)) or not (is_users(value) or is_ours(value)):
        return value
    if (key := (value, *names)) not in done:
        done[key] = ModuleType("__main__")
        for name in set(names) & set(dir(value)):
            member = getattr(value, name)
            if not (isinstance(member, FunctionType) and is_ours(member) and is_namespace):
                setattr(done[key], name, _frozen(member, names, done))
            elif Floats not in member.__annotations__.values():  # Ours would write past a user's array.
                setattr(done[key], name, _jit(member, no_cpython_wrapper=True))
    return done[key]


def _dispatcher(function: Any, **options: bool) -> Any:
    return _jit(function if is_ours(function) else snapshot(function), **options)


def _jit(function: Any, **options: bool) -> Any:
    # Our code allocates nothing, so it skips reference counting. Users' code may, and gets its indices checked.
    ours = is_ours(function)
    our_compiler = SubroutineCompiler if options.get("no_cpython_wrapper") else Compiler
    return numba.njit(
        function,
        _nrt=not ours,
        boundscheck=not ours,
        error_model="numpy",
        no_cfunc_wrapper=True,
        pipeline_class=our_compiler if ours else StrictCompiler,
        **options,
    )


def _copy(function: Any, name: str, namespace: dict[str, Any]) -> Any:
    copy = FunctionType(function.__code__, namespace, name, function.__defaults__, function.__closure__)
    copy.__qualname__, copy.__module__ = name, function.__module__
    return copy
