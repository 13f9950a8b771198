"""How compiled code reaches a user's: by a call into Python, or compiled too, with structs that it cannot change."""

import re
from collections.abc import Container
from functools import cache
from textwrap import shorten
from typing import Any, get_args

from numba.core import cgutils, types
from numba.extending import lower_builtin

from acebandits.jit.compiler import kernel, snapshot, specialised, typed_by
from acebandits.jit.strictness import RandomDrawError, Use, WatchedUseError, draws_are_forbidden
from acebandits.jit.structs import StructType, numba_type, struct_type
from acebandits.jit.vectors import lanes_type


def call_python(address: int, *arguments: Any) -> float:
    """Call the function whose `id` is `address`, holding the GIL. Arguments that are not numbers arrive as None."""
    raise TypeError("only compiled code calls back")


# Python cannot take lanes. Refusing them makes `lanewise` call for one arm at a time.
typed_by(call_python, lambda *kinds: None if lanes_type in kinds else types.float64(*map(types.unliteral, kinds)))


@lower_builtin(call_python, types.VarArg(types.Any))
def _call_python(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    python = context.get_python_api(builder)
    gil = python.gil_ensure()
    boxes = {types.float64: python.float_from_double, types.int64: python.long_from_longlong}
    arguments = [
        boxes[kind](value) if kind in boxes else python.make_none()
        for value, kind in zip(values[1:], signature.args[1:], strict=True)
    ]
    answer = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), arguments)
    for argument in arguments:
        python.decref(argument)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
        python.gil_release(gil)
        context.call_conv.return_exc(builder)
    number = python.float_as_double(answer)
    python.decref(answer)
    python.gil_release(gil)
    return number


@cache
def read_only_view(watched: tuple[Use, ...]) -> Any:
    """A function for compiled code that gives each struct in a tuple its `read_only_type`."""

    def view(values: Any) -> Any:
        raise TypeError(f"only compiled code can watch for {watched}")

    def signature_of(kinds: Any) -> Any:
        return types.Tuple([read_only_type(k, watched) if isinstance(k, StructType) else k for k in kinds])(kinds)

    typed_by(view, signature_of)
    lower_builtin(view, types.BaseTuple)(lambda context, builder, signature, values: values[0])
    return view


@cache
def read_only_type(kind: StructType, watched: tuple[Use, ...]) -> StructType:
    """The same struct, with only those methods that its class lists as `readers`, and their indices checked."""
    layout = kind.layout
    if getattr(layout.owner, "_read_only", False):
        return kind
    members: dict[str, Any] = {"__module__": __name__, "_read_only": True, "_watched": watched}
    for name in getattr(layout.owner, "readers", ()):
        members[name] = snapshot(getattr(layout.owner, name))
    fields = {
        name: held.copy(readonly=True) if isinstance(held, types.Array) else held
        for name, (held, _) in layout.fields.items()
    }
    return struct_type(type(layout.owner.__name__, (), members), fields)


def with_read_only(kind: StructType, arrays: Container[str]) -> StructType:
    """The same struct and methods, for proving that code writes to none of these arrays."""
    fields = {
        name: held.copy(readonly=True) if name in arrays else held for name, (held, _) in kind.layout.fields.items()
    }
    return struct_type(kind.layout.owner, fields)


def why_not_compiled(method: Any, kinds: list[Any], wanted: Any, *, may_draw: bool) -> str:
    """Try a user's method on arguments of these types. The answer, if there is one, is only for people to read."""
    this, *given = (types.none if kind is None else numba_type(kind) for kind in kinds)
    if (key := (method.__name__, this, *given)) not in _outcomes:
        setting = draws_are_forbidden.set(not may_draw)
        try:
            entry = kernel(specialised(_attempt, method.__name__, TARGET=method), this, types.Tuple(given))
            _outcomes[key] = entry.nopython_signatures[0].return_type
        except Exception as error:  # Numba lets many kinds escape.
            _outcomes[key] = error
        finally:
            draws_are_forbidden.reset(setting)
    outcome = _outcomes[key]
    if isinstance(outcome, WatchedUseError | RandomDrawError):
        raise outcome.with_traceback(None)
    if isinstance(outcome, Exception):
        report = re.sub(r"\x1b\[\d+m", "", str(outcome)).splitlines()
        headline = next((line for line in report if line and not line.startswith("Failed in")), repr(outcome))
        return f"cannot be compiled: {shorten(headline, 100, placeholder=' …').rstrip('.:')}"
    return "" if _fits(outcome, wanted) else f"returns {outcome}"


_outcomes: dict[tuple[Any, ...], Any] = {}  # A method's name holds its fingerprint.
TARGET: Any = None  # Each copy of `_attempt` has its own.


def _attempt(self: Any, arguments: tuple[Any, ...]) -> Any:
    return TARGET(self, *arguments)


def _fits(result: Any, wanted: Any) -> bool:
    if get_args(wanted):
        parts = result.types if isinstance(result, types.BaseTuple) else ()
        return len(parts) == len(get_args(wanted)) and all(_fits(part, float) for part in parts)
    number = isinstance(result, types.Float | types.Integer | types.Boolean)
    return result == types.none if wanted is None else number
