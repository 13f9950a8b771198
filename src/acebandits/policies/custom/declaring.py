"""Turning the class that a user wrote into a policy: its fields, and which of its parents' claims still hold."""

import dataclasses
import sys
from collections.abc import Sequence
from copy import copy, deepcopy
from functools import partial
from typing import Any, ClassVar, ForwardRef, Literal, get_args, get_origin

import numpy as np

from acebandits.errors import require
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.fingerprint import names_used
from acebandits.jit.introspection import own_annotations
from acebandits.policies.custom.outline import Unshaped, function_in, members, our_classes
from acebandits.policies.naming import custom_name
from acebandits.policies.parameters import FORGETTING, annotations, chooses_model

_PROMISES = {"monotone", "strides", "compile", "draws_at_random", "uses_pending"}
_PROOFS = ("finiteness", "remaining_bad_rounds")  # Optional methods, which no class of ours has.
_CLAIMS = {"guarantee": "unknown", "monotone": False, "strides": False}


def adopt(cls: Any, parents: Sequence[type]) -> None:
    """Make a user's class a policy. `parents` are those of its bases that are policies."""
    before = members(parents[0].__mro__)
    written = members(base for base in cls.__mro__ if base not in parents[0].__mro__)
    _check_names(cls)
    _declare_fields(cls)
    cls.name = custom_name(cls.name, cls.__name__)
    harmless = {"name", "check", *_PROMISES, *_PROOFS, *_CLAIMS, *(spec.name for spec in dataclasses.fields(cls))}
    replaced = (written.keys() & {*before, "choose"}) - harmless
    cls.overrides = frozenset(replaced).union(*(getattr(parent, "overrides", ()) for parent in parents)) - {"overrides"}
    if replaced:  # What was proved of a parent's formulas no longer holds.
        withdrawn = _CLAIMS | {name: None for name in _PROOFS if callable(getattr(cls, name, None))}
        for name in sorted(withdrawn.keys() - vars(cls).keys()):
            setattr(cls, name, withdrawn[name])


def _check_names(cls: Any) -> None:
    """It may override its parent's hooks, but not its private methods, nor its working fields."""
    parent, ours = our_classes(cls)[0], members(our_classes(cls))
    working = {spec.name for spec in dataclasses.fields(parent) if not spec.init}
    for name in {*members([cls]), *own_annotations(cls)} & ours.keys():
        member, method = vars(cls).get(name), function_in(ours[name])
        if method:
            clash = name[0] == "_" or function_in(member) is None
        else:
            clash = name in working and "scratch" not in getattr(member, "metadata", ())
        clash |= name == "probed" and ours["probed"] and not member  # Its family would then report no gaps.
        require(not clash, f"{cls.__name__} defines {name}, a name that {parent.__name__} needs for itself; rename it.")


def _declare_fields(cls: Any) -> None:
    """Give every parameter and piece of state a type that needs no module to resolve, and make a dataclass."""
    ours, declared = members(our_classes(cls)), own_annotations(cls)
    earlier = {name: kind for base in cls.__bases__[::-1] for name, kind in annotations(base).items()}
    taken = _forgetting_names_in_use(cls)
    earlier = {name: kind for name, kind in earlier.items() if name not in taken}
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
            kinds[name] = (kind or Any) if value.init else _state_type(value, kind)
            specs[name] = value
        elif name in declared or not (name.startswith("_") or hasattr(value, "__get__") or callable(value)):
            kinds[name] = kind or _parameter_type(value)
            if type(value).__hash__ is None:  # Each policy gets its own list, dict or array.
                specs[name] = dataclasses.field(default_factory=partial(deepcopy, value), hash=False)
                setattr(cls, name, specs[name])
    optional = all(name in vars(cls) for name in kinds)
    cls.__annotations__ = kinds | {name: ClassVar[Any] for name in taken if name not in kinds}
    if "__init__" in vars(cls):
        cls.__own_init__ = True
    generated = not hasattr(cls, "__own_init__")
    dataclasses.dataclass(cls, init=generated, kw_only=not optional, unsafe_hash="__hash__" not in vars(cls))
    if generated and optional and taken & kinds.keys():
        _keep_declared_order(cls)
    if not generated:  # Its fields no longer tell two of them apart.
        cls.__eq__, cls.__hash__ = object.__eq__, object.__hash__
    for name, spec in specs.items():  # A second `@dataclass` must find what the first one did.
        setattr(cls, name, spec)


def _forgetting_names_in_use(cls: Any) -> set[str]:
    """A class that declares or mentions `half_life` or `last` has its own meaning for it, and does not get ours."""
    used = set(own_annotations(cls))
    for base in (base for base in cls.__mro__ if base is cls or not hasattr(base, "suited_to")):
        for name, member in vars(base).items():
            function = function_in(member)
            used.update([name], names_used(function.__code__) if function else ())
    return {name for name in FORGETTING if name in used and chooses_model(cls, name)}


def _keep_declared_order(cls: Any) -> None:
    """A field that replaces an inherited one takes its place among the positional arguments, so move it back."""
    fields, own = dataclasses.fields(cls), list(cls.__annotations__)
    ordered = sorted(fields, key=lambda spec: own.index(spec.name) if spec.name in own else -1)
    specs = [(spec.name, spec.type, copy(spec)) for spec in ordered]
    twin = dataclasses.make_dataclass(cls.__name__, specs, namespace={"__post_init__": cls.__post_init__})
    cls.__init__ = vars(twin)["__init__"]


def _resolved(annotation: Any, cls: type) -> Any:
    if any(isinstance(part, ForwardRef) for part in (annotation, *get_args(annotation))):
        return Any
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


def _state_type(spec: dataclasses.Field[Any], kind: Any) -> Any:
    if not isinstance(spec.metadata.get("start", 0.0), int | float):
        return Any
    if len(spec.metadata.get("shape", ())) > 1:
        return Matrix
    if kind is None:
        return Unshaped
    return kind if kind in (float, int, bool, Unshaped) or "scratch" in spec.metadata else Floats
