"""A digest of code and of everything it refers to, so that compiled code is never stale."""

import builtins
import hashlib
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

import numpy as np

from acebandits.jit.introspection import is_extension_type, own_annotations

_LIBRARIES = {"llvmlite", "numba", "numpy", "pandas", "scipy"}
_STANDARD_FOLDER = sysconfig.get_path("stdlib")
_SIMPLE = (str, int, float, NoneType, complex, bytes, np.generic)
_READABLE = (_SIMPLE, tuple, frozenset, np.ndarray, FunctionType, type, ModuleType)
# Where wrappers such as `partial`, `cache`, `vectorize` and SciPy's frozen distributions keep what they wrap.
_WRAPPED = ("__wrapped__", "_dispatcher", "pyfunc", "func", "args", "keywords", "kwds")


def fingerprint(*subject: Any) -> str:
    """Changes whenever the subject changes, or a function, class or constant that it reaches."""
    digest = hashlib.sha256(_foundations())
    for value in reached(*subject):
        digest.update(_label(value).encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()[:16]


def reached(*subject: Any, inside_ours: bool = True) -> Iterator[Any]:
    """The subject and all that it holds or names, in a fixed order. It does not look inside libraries."""
    visited: dict[Any, Any] = {}
    stack: list[tuple[Any, tuple[str, ...]]] = [(subject, ())]  # With the names that the code around each one uses.
    while stack:
        value, names = stack.pop()
        value = getattr(value, "py_func", value) if callable(value) else value
        yield value
        if isinstance(value, _SIMPLE) or (not inside_ours and is_ours(value)):
            continue
        if not isinstance(value, tuple | frozenset | CodeType):  # Python shares equal ones as it pleases.
            key = (id(value), names if isinstance(value, ModuleType) else ())
            if key in visited:
                continue
            visited[key] = value
        if isinstance(value, FunctionType):
            names = tuple(names_used(value.__code__))
        stack += [(part, names) for part in reversed(_contents(value, names))]


def is_ours(subject: Any) -> bool:
    return module_name(subject).partition(".")[0] == "acebandits"


def is_users(subject: Any) -> bool:
    return not is_ours(subject) and not _is_library(subject)


def module_name(subject: Any) -> str:
    return str(subject.__name__ if isinstance(subject, ModuleType) else getattr(subject, "__module__", None))


def names_used(code: CodeType) -> list[str]:
    """The globals and attributes that code names, in its inner functions too."""
    inner = (names_used(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for names in inner for name in names)]


def _is_library(subject: Any) -> bool:
    package = module_name(subject).partition(".")[0]
    if isinstance(subject, np.ufunc):
        return True
    if package == "builtins" and not isinstance(subject, ModuleType):
        # A class that `exec` made claims this module too, but can be changed, as a built-in one cannot.
        mutable = isinstance(subject, type) and not is_extension_type(subject)
        return not (mutable or isinstance(subject, FunctionType)) or hasattr(builtins, subject.__name__)
    if package in sys.stdlib_module_names and package != "__main__":  # A user's file may be so named too.
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package in sys.modules and (not file.endswith(".py") or file.startswith(_STANDARD_FOLDER))
    return package in _LIBRARIES


@cache
def _foundations() -> bytes:
    # This package compiles operators and attributes, which no function names.
    return b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))


def _label(value: Any) -> str:
    if isinstance(value, _SIMPLE):
        return repr(value)
    if isinstance(value, CodeType):
        return f"{value.co_code.hex()} {value.co_exceptiontable.hex()} {value.co_names} {value.co_varnames}"
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple | list | deque | Mapping | set | frozenset):
        return f"{type(value).__name__} {getattr(value, '_fields', len(value))}"
    if isinstance(name := getattr(value, "__name__", None), str):
        return f"{name} {module_name(value) if _is_library(value) else ''}"
    text = repr(value) if _is_library(type(value)) else ""
    return type(value).__name__ + ("" if " at 0x" in text else text)


def _contents(value: Any, names: tuple[str, ...]) -> list[Any]:
    """What a value holds. Of a module, only what goes by the `names` that the code in hand uses."""
    if isinstance(value, tuple):  # Most values are, and every start-up walks thousands.
        return [*value]
    if isinstance(value, FunctionType | type | ModuleType) and _is_library(value):
        return []
    if isinstance(value, FunctionType):
        cells = []
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # It has not been assigned yet.
                cells.append(cell.cell_contents)
        used = _named(value.__globals__, names)
        if is_ours(value):  # Our compiled code reads only constants; the rest includes registers that grow.
            used = [pair for pair in used if isinstance(getattr(pair[1], "py_func", pair[1]), _READABLE)]
        inlined = hasattr(value, "always_inline")
        return [value.__code__, value.__defaults__, value.__kwdefaults__, inlined, *cells, *used]
    if isinstance(value, type):
        members = sorted(pair for pair in vars(value).items() if _is_written(value, pair[0]))
        return [*members, value.__bases__, *own_annotations(value)]
    if isinstance(value, ModuleType):
        return _named(vars(value), names)
    if isinstance(value, CodeType):
        return [*value.co_consts]
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, staticmethod | classmethod | MethodType):
        return [value.__func__, getattr(value, "__self__", None)]
    if isinstance(value, np.ndarray):
        return [*value.flat] if value.dtype.hasobject else []
    if isinstance(value, list | deque | Mapping):
        return [*value.items()] if isinstance(value, Mapping) else [*value]
    if isinstance(value, set | frozenset):
        return sorted(value, key=fingerprint)
    if not _is_library(type(value)):
        return [type(value), *sorted(getattr(value, "__dict__", {}).items())]
    if callable(value) or hasattr(value, "kwds"):
        return [getattr(value, name) for name in _WRAPPED if hasattr(value, name)]
    return []


def _named(namespace: Mapping[str, Any], names: tuple[str, ...]) -> list[Any]:
    return [(name, namespace[name]) for name in names if name in namespace and not name.startswith("__")]


def _is_written(owner: type, name: str) -> bool:
    """Whether a class's member is its author's, not Python's bookkeeping."""
    inherited = next((vars(base)[name] for base in owner.__mro__[1:] if name in vars(base)), ...)
    member = vars(owner)[name]
    if member is inherited or (isinstance(member, _SIMPLE) and _label(member) == _label(inherited)):
        return False  # A pickled class may come back with these or without.
    if not name.startswith("__"):
        return name != "_abc_impl"
    return name in ("__init__", "__post_init__", "__call__") and not is_ours(owner)
