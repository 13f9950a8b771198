"""What a user's policy overrides, remembers and draws at random, read off its bytecode."""

import dataclasses
import dis
import inspect
import random
from collections.abc import Iterable
from functools import cache, cached_property
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from acebandits.numerics.fingerprint import is_ours, module_name, names_used, reached
from acebandits.policies.policy import Policy

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
# These run in Python, before any round is played.
PYTHON_SIDE = {
    *("check", "expect", "replaced", "suited_to", "outlook", "own_outlook", "planned_pulls", "is_built_in"),
    *("can_leap", "can_pack", "can_allocate", "has_memory", "knows_probabilities"),
}
# The engine is built from these. `Player` has the others.
RESERVED = {
    *("prepare", "uniform_share", "probabilities", "probe", "explores", "observe", "pull", "pull_shares"),
    *("steps", "play_pack", "leaps", "pick_alone", "words", "address", "arm_state", "shared_state"),
    *("assign", "call", "link", "native", "entry"),
}
LEARNING = {"update", "review"}
_SUBSCRIPTS = {"BINARY_SUBSCR", "STORE_SUBSCR", "BINARY_SLICE", "STORE_SLICE"}


class Uses(NamedTuple):
    """The attributes that some code treats in each way."""

    assigned: set[str]  # self.x = 1
    indexed: set[str]  # self.x[arm]
    written: set[str]  # self.x[arm] = 1, or anything else that might change an array.
    aliased: set[str]  # y = self.x


def uses(functions: Iterable[Any]) -> Uses:
    return _merged([_uses(function.__code__) for function in functions])


def _merged(parts: list[Uses]) -> Uses:
    return Uses(*(set().union(*(getattr(part, way) for part in parts)) for way in Uses._fields))


@cache
def _uses(code: CodeType) -> Uses:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    found = _merged([_uses(constant) for constant in code.co_consts if isinstance(constant, CodeType)])
    subscripts = {_start(step) for step in steps if step.opname in _SUBSCRIPTS or step.argrepr == "[]"}
    for place, step in enumerate(steps):
        if step.opname == "STORE_ATTR":
            found.assigned.add(step.argval)
        elif step.opname == "LOAD_ATTR":
            first, second = [*(later.opname for later in steps[place + 1 : place + 3]), ""][:2]
            if first.startswith(("STORE_FAST", "SWAP", "RETURN")):
                found.aliased.add(step.argval)
            if _start(step) in subscripts:
                found.indexed.add(step.argval)
            if not (first.startswith("LOAD_") and second == "BINARY_SUBSCR"):
                found.written.add(step.argval)
    return found


def _start(step: dis.Instruction) -> object:
    """Where its expression starts in the source, which is the same for `self.x` and for `self.x[any + thing]`."""
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def is_written_by_user(cls: type) -> bool:
    return cls is not object and (not is_ours(cls) or cls.__module__ == f"{__package__}.plain")


def is_from_a_built_in(member: Any) -> bool:
    """Whether a class or method is one policy's, and so may assume its formulas. A family's assumes none."""
    return module_name(member).startswith("acebandits.policies.builtin.")


def members(classes: Iterable[type]) -> dict[str, Any]:
    """What a class with this resolution order has."""
    found = {name: member for cls in reversed([*classes]) for name, member in vars(cls).items()}
    return {name: member for name, member in found.items() if not name.startswith("__")}


def inherited(policy_class: type) -> dict[str, Any]:
    """The members that a user's class would have if they had written nothing."""
    return members(cls for cls in policy_class.__mro__ if not is_written_by_user(cls))


def function_in(member: Any) -> FunctionType | None:
    for wrapped in ("fget", "__func__", "py_func"):
        member = getattr(member, wrapped, member)
    return member if isinstance(member, FunctionType) else None


class Reading:
    """A hook is a method of theirs that our compiled code calls."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        self.is_wrapper = is_ours(type(policy))
        self.theirs = policy.plain if self.is_wrapper else policy  # The object whose class the user wrote.
        self.inherited = inherited(type(policy))
        self.members = members(type(policy).__mro__)
        self.hooks = {
            name: member
            for name, member in self.members.items()
            if (name == "choose" or isinstance(self.inherited.get(name), FunctionType))
            and name not in PYTHON_SIDE
            and member is not self.inherited.get(name)
            and member is not Policy.remainder
        }
        self.functions = self._reached_from(self.hooks.values())
        self.names = {name for function in self.functions for name in names_used(function.__code__)}
        self.uses = uses(self.functions)

    def _reached_from(self, roots: Iterable[Any]) -> list[FunctionType]:
        """These methods, the user's other methods that they name, and their helper functions."""
        classes = [cls for cls in {*type(self.policy).__mro__, *type(self.theirs).__mro__} if is_written_by_user(cls)]
        found: list[FunctionType] = []
        waiting = [*roots]
        while waiting:
            function = function_in(waiting.pop())
            if function is not None and function not in found:
                found.append(function)
                for name in names_used(function.__code__):
                    waiting += [vars(cls)[name] for cls in classes if name in vars(cls)]
                    if not is_ours(function):
                        waiting += filter(callable, [function.__globals__.get(name)])
        return [function for function in found if not is_ours(function) or self.is_wrapper]

    @cached_property
    def own_state(self) -> dict[str, Any]:
        """The start of each field that the user declared to be remembered."""
        return {
            spec.name: spec.metadata.get("start", 0.0)
            for spec in dataclasses.fields(self.policy)
            if not spec.init and spec.name not in self.inherited
        }

    @cached_property
    def data(self) -> dict[str, Any]:
        """The parameters, constants and other values that the user's methods can find on `self`."""
        given = {spec.name for spec in dataclasses.fields(self.policy) if spec.init}
        state = {spec.name for spec in dataclasses.fields(self.policy)} - given
        of_class = {name for name, member in self.members.items() if not hasattr(member, "__get__")}
        names = (given | of_class) - state | vars(self.policy).keys()
        return {name: getattr(self.policy, name) for name in sorted(names) if hasattr(self.policy, name)}

    @property
    def holds_containers(self) -> bool:
        """Whether the methods use an object that can change unseen."""
        held = {name: value for name, value in self.data.items() if name in self.names} | self.own_state
        return any(
            name in self.uses.written
            if isinstance(value, np.ndarray)
            else not (np.isscalar(value) or isinstance(value, tuple | None) or inspect.isroutine(value))
            for name, value in held.items()
        )

    @cached_property
    def is_random(self) -> bool:
        return "choose" in self.hooks or self._draws(self.functions)

    @cached_property
    def only_draws(self) -> bool:
        """Whether luck enters its choice, so that π_t is not known. Luck in what it learns does no harm."""
        choosing = [hook for name, hook in self.hooks.items() if name not in {*LEARNING, "start"}]
        return "choose" in self.hooks or (self.is_random and self._draws(self._reached_from(choosing)))

    def _draws(self, functions: list[FunctionType]) -> bool:
        values = [*reached(*functions, inside_ours=False)]
        names = {name for value in values if isinstance(value, CodeType) for name in value.co_names}
        held = members(type(self.theirs).__mro__) | getattr(self.theirs, "__dict__", {})
        values += reached(*(held[name] for name in sorted(names & held.keys())), inside_ours=False)
        names |= {name for value in values if isinstance(value, CodeType) for name in value.co_names}
        return (
            "rvs" in names
            or ("random" in names and any(value is np for value in values))
            or any(
                isinstance(getattr(value, "__self__", value), GENERATORS)
                or module_name(value).startswith("numpy.random")
                or value is random
                for value in values
            )
        )
