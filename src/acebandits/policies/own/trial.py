"""Whether a user's methods compile, and if not, why."""

import re
from collections import deque
from pathlib import Path
from types import FunctionType
from typing import Any, get_args

from numba.core import types

from acebandits.numerics.arrays import Floats
from acebandits.numerics.callback import read_only_type
from acebandits.numerics.compiler import kernel, specialised
from acebandits.numerics.structs import StructType, numba_type
from acebandits.policies.history import History
from acebandits.policies.own.hooks import hook_types
from acebandits.policies.own.reading import Reading
from acebandits.policies.settings import annotations

TARGET: Any = None  # Each copy of `_trial` has its own.


def reason_not_to_try(reading: Reading) -> str:
    policy = reading.policy
    if reading.is_wrapper:
        return "it is not a subclass of Policy"
    if not getattr(policy, "compile", True):
        return "it sets compile = False"
    if reading.is_random:
        return "it draws random numbers of its own"
    if "super" in reading.names:
        return "it calls super(); name the parent instead, as in UCB1.index(self, mean, pulls, t)"
    for name, value in (reading.data | reading.own_state).items():
        remembered = name in reading.own_state and not isinstance(value, int | float)
        if name in reading.names and (remembered or isinstance(value, dict | set | deque)):
            return f"it keeps a {type(value).__name__}, {name}"
    for name, hook in reading.hooks.items():
        if not isinstance(hook, FunctionType):
            return f"its {name} is not a plain method"
    for name in sorted(
        reading.uses.assigned - reading.members.keys() - reading.data.keys() - History.__annotations__.keys()
    ):
        return f"{name} is not declared; write {name}: Floats = state(), or float for a single number"
    for name in sorted(reading.uses.assigned & reading.uses.aliased & reading.own_state.keys()):
        if annotations(type(policy))[name] == Floats:
            return f"it replaces the array {name}, which it also holds by another name; assign to {name}[:]"
    return ""


def first_failure(reading: Reading, kind: StructType, targets: dict[str, Any]) -> tuple[str, str]:
    """The first hook that does not compile and why, or two empty strings."""
    for name, target in targets.items():
        given, wanted = hook_types(reading, name)
        kinds = [read_only_type(numba_type(History)) if t is History else numba_type(t) for t in given]
        try:
            entry = kernel(specialised(_trial, name, TARGET=target), kind, types.Tuple(kinds))
        except Exception as error:  # Numba lets many kinds escape.
            return name, f"its {name} cannot be compiled: {_gist(error)}"
        if not _fits(result := entry.nopython_signatures[0].return_type, wanted):
            return name, f"its {name} returns {result}"
    return "", ""


def _trial(self: Any, arguments: tuple[Any, ...]) -> Any:
    return TARGET(self, *arguments)


def _fits(result: Any, wanted: Any) -> bool:
    if get_args(wanted):
        parts = result.types if isinstance(result, types.BaseTuple) else ()
        return len(parts) == len(get_args(wanted)) and all(_fits(part, float) for part in parts)
    number = isinstance(result, types.Float | types.Integer | types.Boolean)
    return result == types.none if wanted is type(None) else number


def _gist(error: Exception) -> str:
    """The one line of Numba's report that names the trouble, and the place."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in")]
    gist = lines[0] if lines else type(error).__name__
    gist = re.sub(r"<(?:built-in )?(?:function|ufunc) '?([\w.]+)[^>]*>", r"\1", gist)
    gist = re.sub(r"( of type Own_\w+|: Cannot determine Numba type.*| found for signature:)", "", gist)
    gist = re.sub(r"type Module\(<module '([\w.]+)'.*", r"\1", gist)
    places = re.findall(r'File "([^"]+)", line (\d+)', text)
    theirs = [(file, line) for file, line in places if "acebandits" not in Path(file).parts[-4:]]
    return gist[:200].rstrip(".:") + "".join(f" ({Path(file).name}, line {line})" for file, line in theirs[:1])
