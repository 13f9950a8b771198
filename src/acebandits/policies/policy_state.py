"""A policy made ready for compiled code: its parameters, with state for a given number of arms."""

import math
from collections.abc import Callable
from copy import copy
from typing import Any

from acebandits.errors import InputError, LimitError, UnsupportedError, require
from acebandits.jit.lanes import padded
from acebandits.jit.structs import StructType, struct_type
from acebandits.limits import MAX_TABLE_ENTRIES
from acebandits.maths.random import Stream
from acebandits.policies.custom.adapting import adapted
from acebandits.policies.custom.compiling import fields_of
from acebandits.policies.custom.interpreter import Interpreter
from acebandits.policies.custom.python_run import streams_of
from acebandits.policies.fields import Slot, Stateful, layout, slots
from acebandits.policies.policy import Policy

_built_in_types: dict[type, StructType] = {}


class PolicyState(Stateful):
    """`self` in a policy's compiled methods.

    A user's policy that draws random numbers is seeded from the key that `rng` has when a run starts.
    """

    def __init__(self, policy: Policy, arm_count: int, rng: Stream | None = None) -> None:
        if policy.is_built_in():
            fields = rule_fields(policy)
            if type(policy) not in _built_in_types:
                _built_in_types[type(policy)] = struct_type(type(policy), layout(fields))
            super().__init__(_built_in_types[type(policy)], fields, arm_count)
            return
        outline = adapted(policy)
        found, fields = outline.found, fields_of(outline)
        assert found.kind
        for name in fields.keys() & {"address", "words", *Stateful.__annotations__, *dir(PolicyState)}:
            raise InputError(f"{policy.name} defines {name}, a name that the engine needs for itself; rename it.")
        entries = sum(math.prod(slot.shape_for(arm_count)) for slot in fields.values())
        require(
            entries <= MAX_TABLE_ENTRIES,
            f"{policy.name} would remember {entries:,} numbers for {arm_count:,} arms, and the limit is "
            f"{MAX_TABLE_ENTRIES:,}; give its tables a smaller size.",
            LimitError,
        )
        super().__init__(found.kind, fields, arm_count)
        self.assign(_arm_count=arm_count, _spare=padded(max(arm_count, 3)))
        vars(self).update(_policy=policy, may_write_while_choosing=not found.only_reads_arrays)
        if found.reason:
            vars(self)["_interpreter"] = interpreter = Interpreter(self, outline, rng)
            self.assign(_callback=id(interpreter))
        elif found.only_draws:
            streams = self._random
            vars(self)["_seeder"] = seeder = lambda: streams.follow(streams_of(rng.key if rng else 0)[0]) or 0.0
            self.assign(_callback=id(seeder))

    def as_policy(self) -> Any:
        """A user's policy object, with the state that it has now."""
        interpreter = vars(self).get("_interpreter")
        policy = copy(interpreter.run.policy if interpreter else self._policy)
        vars(policy).update({name: view.copy()[()] for name, view in self.state_views.items()})
        return policy

    def checkpoint(self, copy_objects: bool) -> Callable[[], None]:
        """A function that puts back what a policy in Python remembers outside its fields."""
        interpreter = vars(self).get("_interpreter")
        return interpreter.checkpoint(copy_objects) if interpreter else lambda: None


def rule_fields(policy: Policy) -> dict[str, Slot]:
    return slots(policy, type(policy)) if policy.is_built_in() else fields_of(adapted(policy))


def require_probabilities(policy: Policy, what: str) -> None:
    require(
        policy.knows_probabilities(),
        f"{policy.name} can only draw an arm, and {what} needs the probability of each arm; "
        "use simulate, or write its probabilities without drawing random numbers.",
        UnsupportedError,
    )


def draws_in_python(policy: Policy) -> bool:
    """Whether counting its bad rounds takes a great many calls to Python."""
    return not policy.knows_probabilities() and bool(adapted(policy).found.reason)


def is_saveable(policy: Policy) -> bool:
    return policy.is_built_in() or not adapted(policy).found.python_state


def require_saveable(policy: Policy) -> None:
    require(
        is_saveable(policy),
        f"{policy.name} remembers things in Python objects, which cannot be saved or retraced; "
        "declare what it remembers with state(), or use simulate.",
        UnsupportedError,
    )
