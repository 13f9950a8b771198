"""Turning the class that a user wrote into a policy: its fields, and which of its parents' claims still hold."""

import dataclasses
import inspect
import sys
from copy import deepcopy
from functools import partial
from types import FunctionType
from typing import Any, ClassVar, Literal, get_origin

import numpy as np

from acebandits.errors import require
from acebandits.numerics.arrays import Floats
from acebandits.policies.own import traits
from acebandits.policies.own.reading import PYTHON_SIDE, RESERVED, function_in, inherited, members, uses
from acebandits.policies.policy import Policy
from acebandits.policies.settings import Settings, annotations

_PROMISES = {"monotone", "compile"}
_CLAIMS = {
    "guarantee": "unknown",
    "monotone": False,
    "own_outlook": Settings.own_outlook,
    "outlook": Settings.outlook,
    "remainder": Policy.remainder,
}


def adopt(cls: Any) -> None:
    from acebandits.policies.catalogue import own_name

    parents = [base for base in cls.__bases__ if issubclass(base, Settings)]
    before = members(parents[0].__mro__)
    written = members(base for base in cls.__mro__ if base not in parents[0].__mro__)
    _check_names(cls)
    _declare_fields(cls)
    cls.name = own_name(cls.name, cls.__name__)
    harmless = {"name", "check", "compile", *_CLAIMS, *(spec.name for spec in dataclasses.fields(cls))}
    if (written.keys() & {*before, "choose"}) - harmless:
        for name, claim in _CLAIMS.items():
            if name not in vars(cls):
                setattr(cls, name, claim)
    for name, trait in traits.METHODS.items():
        if name not in vars(cls):
            setattr(cls, name, trait)


def _check_names(cls: Any) -> None:
    ours = inherited(cls)
    family = next(base for base in cls.__mro__ if base.__module__.startswith("acebandits."))
    working = {spec.name for spec in dataclasses.fields(family) if not spec.init}
    for name in {*members([cls]), *inspect.get_annotations(cls)}:
        member = vars(cls).get(name)
        is_method = isinstance(ours.get(name), FunctionType | property)
        clash = (is_method and function_in(member) is None) or (
            name in working and "scratch" not in getattr(member, "metadata", ())
        )
        clash |= name == "probed" and ours["probed"] and not member  # Its family would then report no gaps.
        remedy = "write distribution(self, seen, out)" if name == "probabilities" else "rename it"
        require(
            name not in RESERVED and not clash,
            f"{cls.__name__} defines {name}, a name that {family.__name__} needs for itself; {remedy}.",
        )


def _declare_fields(cls: Any) -> None:
    """Give every parameter and piece of state a type that needs no module to resolve, and make a dataclass."""
    ours, declared = inherited(cls), inspect.get_annotations(cls)
    earlier = {name: kind for base in cls.__bases__[::-1] for name, kind in annotations(base).items()}
    kinds, specs = dict[str, Any](), dict[str, Any]()
    for name in dict.fromkeys([*declared, *members([cls])]):
        value = vars(cls).get(name, dataclasses.MISSING)
        kind = _resolved(declared[name], cls) if name in declared else earlier.get(name)
        constant = name in _PROMISES or (name in ours and name not in cls.__dataclass_fields__)
        if function_in(value) and name not in declared:
            continue
        if constant or ClassVar in (kind, get_origin(kind)):
            kinds[name] = ClassVar[Any]
        elif isinstance(value, dataclasses.Field):
            kinds[name] = (kind or Any) if value.init else _state_type(cls, name, value, kind)
            specs[name] = value
        elif name in declared or not (name.startswith("_") or hasattr(value, "__get__") or callable(value)):
            kinds[name] = kind or _parameter_type(value)
            if type(value).__hash__ is None:  # Each policy gets its own list, dict or array.
                specs[name] = dataclasses.field(default_factory=partial(deepcopy, value), hash=False)
                setattr(cls, name, specs[name])
    cls.__annotations__ = kinds
    optional = all(name in vars(cls) for name in kinds)
    if "__init__" in vars(cls):
        cls.__own_init__ = True
    generated = not hasattr(cls, "__own_init__")
    dataclasses.dataclass(cls, init=generated, kw_only=not optional, unsafe_hash="__hash__" not in vars(cls))
    if not generated:  # Its fields no longer tell two of them apart.
        cls.__eq__, cls.__hash__ = object.__eq__, object.__hash__
    for name, spec in specs.items():  # A second `@dataclass` must find what the first one did.
        setattr(cls, name, spec)


def _resolved(annotation: Any, cls: type) -> Any:
    if not isinstance(annotation, str):
        return annotation
    module = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    try:
        return eval(annotation, {"ClassVar": ClassVar, "Floats": Floats, "Literal": Literal, "np": np, **module})
    except NameError:  # It was imported only for type checkers, or where we cannot see.
        return Any


def _parameter_type(default: Any) -> Any:
    if isinstance(default, bool | float):
        return bool if isinstance(default, bool) else float
    return int | float if isinstance(default, int) else Any


def _state_type(cls: type, name: str, spec: dataclasses.Field[Any], kind: Any) -> Any:
    """With no annotation, state is one number if it is assigned to and never indexed."""
    start = spec.metadata.get("start", 0.0)
    if not isinstance(start, int | float):
        return Any
    if kind is not None:
        return kind if kind in (float, int, bool) or "scratch" in spec.metadata else Floats
    methods = (function_in(member) for key, member in members([cls]).items() if key not in PYTHON_SIDE)
    found = uses(filter(None, methods))
    return _parameter_type(start) if name in found.assigned - found.indexed else Floats
