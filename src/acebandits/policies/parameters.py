"""A policy's parameters: which it has, their types, and their text."""

import dataclasses
import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Real
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from acebandits.errors import finite_number, require, suggestion, whole_number
from acebandits.policies.settings import Horizon

# Parameters that choose a model. They are no part of the rule, and a user's class may have its own use for the names.
FORGETTING = ("half_life", "last")

annotations: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def chooses_model(policy: Any, name: str) -> bool:
    """Whether this is one of `FORGETTING`, in our sense."""
    return name in FORGETTING and "of_model" in policy.__dataclass_fields__[name].metadata


def forgetting(policy: Any) -> dict[str, float]:
    """Those of `FORGETTING` that were given."""
    values = {name: getattr(policy, name) for name in FORGETTING if chooses_model(policy, name)}
    return {name: value for name, value in values.items() if value is not None}


def parameters(policy: Any) -> dict[str, Any]:
    """The value of each."""
    return {spec.name: getattr(policy, spec.name) for spec in dataclasses.fields(policy) if spec.init}


@cache
def horizons(policy_class: type) -> list[str]:
    return [name for name, kind in get_type_hints(policy_class, include_extras=True).items() if kind == Horizon]


def arguments(policy_class: type) -> dict[str, Any]:
    """The default of each parameter. With an `__init__` of its own: its arguments, and what a setting fills in."""
    listed = inspect.signature(policy_class).parameters.values()
    named = {p.name: p.default for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    fields = dataclasses.fields(policy_class) if hasattr(policy_class, "suited_to") else ()
    kept = (spec.name for spec in fields if spec.name in named or (spec.init and spec.default is None))
    return dict.fromkeys(kept) | named


def made(policy_class: type, values: dict[str, Any]) -> Any:
    """An object from values for its `arguments`."""
    taken = inspect.signature(policy_class).parameters
    policy = policy_class(**{key: value for key, value in values.items() if key in taken})
    rest = {key: value for key, value in values.items() if key not in taken and value is not None}
    return policy.replaced(**rest) if rest else policy


def converted(policy: Any, name: str) -> Any:
    """A parameter as its declared type, from that type or from text."""
    value, kind, what = getattr(policy, name), annotations(type(policy))[name], f"{policy.name}'s {name}"
    if get_origin(kind) is Literal:
        require(value in get_args(kind), f"{what} cannot be {value!r}; {suggestion(str(value), get_args(kind))}")
        return value
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if value is None and type(None) in kinds:
        return None
    if any(option not in (bool, int, float, type(None)) for option in kinds):  # It need not be a number.
        return literal(value) if isinstance(value, str) and (int in kinds or float in kinds) else value
    if bool in kinds:
        require(str(value).lower() in ("true", "false"), f"{what} is {value}; give true or false.")
        return str(value).lower() == "true"
    if int in kinds and float in kinds:  # A bare `c = 2` may become 0.5, and a bare `m = 100` stays an int.
        number = finite_number(value, what)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    if int in kinds:
        return whole_number(value, what, -(10**15), 10**15)
    is_infinite_by_default = value == policy.__dataclass_fields__[name].default == math.inf
    return value if is_infinite_by_default else finite_number(value, what)


def text_form(name: str, policy: object) -> str:
    values = {key: (getattr(policy, key, usual), usual) for key, usual in arguments(type(policy)).items()}
    changed = [
        parameter_text(key, value)
        for key, (value, usual) in values.items()
        if isinstance(value, Real | str | None) and not (isinstance(usual, Real | str | None) and value == usual)
    ]
    return f"{name}:{','.join(changed)}" if changed else name


def parameter_text(key: str, value: object) -> str:
    return f"{key}={value if isinstance(value, str) else str(value).removesuffix('.0')}"


def literal(text: str) -> Any:
    """The number, truth value or None that text spells; or else the text."""
    for parse in (int, float, lambda word: {"true": True, "false": False, "none": None}[word.lower()]):
        with suppress(ValueError, KeyError):
            return parse(text)
    return text
