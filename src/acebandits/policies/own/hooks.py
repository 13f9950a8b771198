"""The signatures of hooks, and the mistakes that can be seen without running them."""

import inspect
import random
from types import FunctionType
from typing import Any, get_type_hints

import numpy as np

from acebandits.errors import require
from acebandits.numerics.fingerprint import reached
from acebandits.policies.history import History
from acebandits.policies.index import IndexPolicy
from acebandits.policies.own import guards
from acebandits.policies.own.reading import GENERATORS, RESERVED, Reading
from acebandits.policies.settings import annotations

_POSTERIORS = {
    "Normals": (guards.normal_posterior, 2),
    "Betas": (guards.beta_posterior, 2),
    "Students": (guards.student_posterior, 3),
}


def hook_types(reading: Reading, name: str) -> tuple[list[Any], Any]:
    """The types of a hook's arguments, and of its result."""
    if name == "choose":
        return [History, np.random.Generator], int
    if name == "posterior":
        return [float] * 3, tuple[(float,) * posterior_guard(reading)[1]]  # type: ignore[misc]
    *given, result = get_type_hints(reading.inherited[name]).values()
    return given, result


def posterior_guard(reading: Reading) -> tuple[Any, int]:
    return _POSTERIORS[annotations(type(reading.policy))["laws"].__name__]


def python_hooks(reading: Reading) -> list[str]:
    """In the order of the numbers by which compiled code calls them."""
    return sorted({*reading.hooks, "start"})


def check_hooks(reading: Reading) -> None:
    policy, ours = reading.policy, reading.inherited
    for name in reading.hooks:
        wanted = ["self", "seen", "rng"] if name == "choose" else [*inspect.signature(ours[name]).parameters]
        try:
            inspect.signature(getattr(policy, name)).bind(*wanted[1:])
        except TypeError:
            require(False, f"{policy.name}'s {name} has the wrong arguments; write {name}({', '.join(wanted)}).")
    written = {name for name, member in reading.members.items() if not _is_abstract(member)}
    excused = "choose" in written or "distribution" in reading.hooks
    for name, member in ours.items():
        scored = name == "index" and reading.members["survey"] is not IndexPolicy.survey
        if name not in written and not scored and not (excused and name in ("index", "distribution")):
            listed = ", ".join(inspect.signature(member).parameters)
            require(False, f"{policy.name} has no {name} method; write {name}({listed}).")
    require(
        "posterior" not in reading.hooks or "posterior" in ours["refresh"].__code__.co_names,
        f"{policy.name}'s parent never calls posterior; subclass NormalPosterior or BetaPosterior instead.",
    )
    working = {name for name, spec in policy.__dataclass_fields__.items() if not spec.init and name in ours}
    remembered = {name for name in working if "start" in policy.__dataclass_fields__[name].metadata}
    taken = {name for name, member in ours.items() if isinstance(member, FunctionType | property)} | RESERVED
    mistaken = vars(policy).keys() & (taken | working) | reading.uses.assigned & (
        taken | working - remembered - {"scores"}
    )
    for name in sorted(mistaken):
        require(reading.is_wrapper, f"{policy.name} sets {name}, a name that the engine needs; rename it.")
    shared = reached(*reading.functions, inside_ours=False)
    require(
        not reading.is_random or not any(isinstance(value, GENERATORS) and _is_own(value) for value in shared),
        f"{policy.name} draws from a generator that all runs would share; keep it on self, where each run seeds it.",
    )


def _is_own(generator: Any) -> bool:
    """False for the hidden ones behind `np.random` and `random`, which each run seeds."""
    return generator is not np.random.random.__self__ and generator is not random.random.__self__  # type: ignore[attr-defined]


def _is_abstract(member: Any) -> bool:
    return isinstance(member, FunctionType) and member.__code__.co_names == ("NotImplementedError",)
