"""A policy's parameters: which it has, their types, and their text."""

import dataclasses
import math
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Real
from types import UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from acebandits.errors import finite_number, require, suggestion, whole_number
from acebandits.jit.fingerprint import is_ours
from acebandits.jit.introspection import signature_of
from acebandits.policies.settings import Horizon, Setting

Made = TypeVar("Made")
# Parameters that choose a model. They are no part of the rule, and a user's class may have its own use for the names.
FORGETTING = ("half_life", "last")
_RELATIONS = {"least": operator.ge, "most": operator.le, "above": operator.gt, "below": operator.lt}

annotations: Callable[..., dict[str, Any]] = cache(get_type_hints)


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


def check_limits(policy: Any) -> None:
    """A user's class that declares one of our parameters again, and has its own `check`, sets its own limits."""
    for name, spec in _declared(policy.__class__).items():
        value, limits = getattr(policy, name), spec.metadata["limits"]
        if value is not None and (is_ours(policy.check) or "limits" in policy.__dataclass_fields__[name].metadata):
            policy.expect(name, all(_RELATIONS[kind](value, limit) for kind, limit in limits.items()), _worded(limits))


def _worded(limits: dict[str, float]) -> str:
    if limits.keys() == {"least", "most"}:
        return f"from {limits['least']:g} to {limits['most']:g}"
    words = {"least": "of at least", "most": "at most"}
    return " and ".join(f"{words.get(kind, kind)} {limit:g}" for kind, limit in limits.items())


def filled_in(policy: Any, setting: Setting) -> dict[str, Any]:
    """The values that a setting gives to parameters that were left as None."""
    usual = {name: spec.metadata["usual"] for name, spec in _declared(policy.__class__).items()}
    values = {name: give(setting) for name, give in usual.items() if give and getattr(policy, name) is None}
    for name, kind in annotations(type(policy), include_extras=True).items():
        if kind == Horizon and getattr(policy, name) is None:
            advice = f"write {policy.name}:{name}=100000"
            require(setting.horizon < math.inf, f"{policy.name} must be told the horizon; {advice}.")
            values[name] = int(setting.horizon)
        elif kind == Horizon:
            policy.expect(name, getattr(policy, name) >= 1, "of at least 1")
    return values


@cache
def _declared(policy_class: Any) -> dict[str, dataclasses.Field[Any]]:
    """The fields that came from `parameter`, even if a user's subclass has given one another default."""
    ours = [cls for cls in reversed(policy_class.__mro__) if is_ours(cls)]
    return {spec.name: spec for cls in ours for spec in dataclasses.fields(cls) if "limits" in spec.metadata}


def arguments(policy_class: type) -> dict[str, Any]:
    """The default of each parameter. With an `__init__` of its own: its arguments, and what a setting fills in."""
    listed = signature_of(policy_class).parameters.values()
    named = {p.name: p.default for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    fields = dataclasses.fields(policy_class) if hasattr(policy_class, "suited_to") else ()
    kept = (spec.name for spec in fields if spec.name in named or (spec.init and spec.default is None))
    return dict.fromkeys(kept) | named


def made(policy_class: type[Made], values: dict[str, Any]) -> Made:
    """An object from values for its `arguments`."""
    taken = signature_of(policy_class).parameters
    policy: Any = policy_class(**{key: value for key, value in values.items() if key in taken})
    rest = {key: value for key, value in values.items() if key not in taken and value is not None}
    return cast(Made, policy.replaced(**rest) if rest else policy)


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
