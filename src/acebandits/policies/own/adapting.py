"""The struct that plays a user's policy: our methods, with theirs behind guards, compiled if all of them can be."""

import re
import threading
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from acebandits.errors import require
from acebandits.numerics.arrays import Floats
from acebandits.numerics.compiler import compiled_snapshot, reference, snapshot, specialised
from acebandits.numerics.fingerprint import is_ours, is_users
from acebandits.numerics.strictness import HOLDS_NO_FRACTION
from acebandits.numerics.structs import StructType, struct_type
from acebandits.policies.fields import NUMBERS, Slot, layout, slots
from acebandits.policies.history import History
from acebandits.policies.index import IndexPolicy
from acebandits.policies.own import bridges, guards
from acebandits.policies.own.hooks import check_hooks, hook_types, posterior_guard, python_hooks
from acebandits.policies.own.reading import PYTHON_SIDE, Reading, function_in, is_from_a_built_in, is_written_by_user
from acebandits.policies.own.trial import first_failure, reason_not_to_try
from acebandits.policies.policy import Policy
from acebandits.policies.settings import annotations

_verdicts: dict[StructType, tuple[str, str]] = {}
_lock = threading.Lock()


class Adaptation(NamedTuple):
    kind: StructType
    fields: dict[str, Slot]
    reading: Reading
    reason: str = ""  # Why it runs in Python, if it does.
    culprit: str = ""  # The hook that could not be compiled.


def adapted(policy: Any) -> Adaptation:
    reading = Reading(policy)
    check_hooks(reading)
    culprit, reason = "", reason_not_to_try(reading)
    fractional: set[str] = set()
    while not reason:
        fields = _our_fields(reading) | _own_fields(reading, fractional)
        targets = {name: compiled_snapshot(function_in(hook)) for name, hook in reading.hooks.items()}
        kind = _struct(reading, fields, _compiled_members(reading, fields, targets), in_python=False)
        with _lock:
            if kind not in _verdicts:
                _verdicts[kind] = first_failure(reading, kind, targets)
        culprit, reason = _verdicts[kind]
        if not reason:
            return Adaptation(kind, fields, reading)
        # As in Python, `total = 0` holds a fraction once one is added to it.
        whole = re.search(rf"(\w+) {HOLDS_NO_FRACTION}", reason)
        if whole and whole[1] not in fractional and annotations(type(policy)).get(whole[1]) is not int:
            fractional.add(whole[1])
            reason = ""
    fields = _our_fields(reading) | _declared_state(reading, fractional, int_or_float=float)
    fields |= {"_callback": Slot(int), "_shown": Slot(History), "_version": Slot(int, 0, True)}
    return Adaptation(
        _struct(reading, fields, _python_members(reading), in_python=True), fields, reading, reason, culprit
    )


def _our_fields(reading: Reading) -> dict[str, Slot]:
    fields: dict[str, Slot] = {}
    for cls in reversed(type(reading.policy).__mro__[:-1]):
        if not is_written_by_user(cls) and issubclass(cls, Policy):
            fields |= slots(reading.policy, cls)
    for name in reading.uses.assigned & reading.data.keys() & fields.keys():
        fields[name] = fields[name]._replace(remembered=True)
    extra = {"_begun": Slot(bool, False, True), "_spare": Slot(Floats), "_arm_count": Slot(int)}
    return fields | extra


def _declared_state(reading: Reading, fractional: set[str], int_or_float: type) -> dict[str, Slot]:
    fields = {}
    for name, start in reading.own_state.items():
        kind = annotations(type(reading.policy))[name]
        if kind == int | float:
            kind = int_or_float
        if kind is not Any and kind is not None:
            fields[name] = Slot(float if name in fractional else kind, start, kind in (*NUMBERS, Floats))
    return fields


def _own_fields(reading: Reading, fractional: set[str]) -> dict[str, Slot]:
    """Any number that the methods assign to is state too, or one run would inherit it from another."""
    fields = _declared_state(reading, fractional, int_or_float=int)
    for name, value in reading.data.items():
        number = value.item() if isinstance(value, np.generic) else value
        if name in reading.names and name not in reading.inherited and type(number) in NUMBERS:
            kind = float if name in fractional else type(number)
            fields[name] = Slot(kind, number, name in reading.uses.assigned)
    return fields


def _compiled_members(reading: Reading, fields: dict[str, Slot], targets: dict[str, Any]) -> dict[str, Any]:
    own: dict[str, Any] = {}
    for name in sorted(reading.names - fields.keys() - reading.hooks.keys()):
        member = reading.members.get(name)
        if name in reading.data or isinstance(member, staticmethod):
            own[name] = _as_member(getattr(reading.policy, name))
        elif (function := function_in(member)) and not is_ours(function) and not isinstance(member, classmethod):
            own[name] = property(snapshot(function)) if isinstance(member, property) else snapshot(function)
    for name, target in targets.items():
        given, _ = hook_types(reading, name)
        message = (
            f"its {name} raised an error, such as an index outside an array; "
            "set compile = False in its class to see which, and where"
        )
        bridge = bridges.suiting(given)[0]
        own[f"_own_{name}"] = specialised(bridge, name, TARGET=target, MESSAGE=message)
    for name in reading.names & {"probabilities", "distribution"} - reading.hooks.keys():
        own[name] = specialised(bridges.through_spare, name, TARGET=reference(reading.inherited[name]).dispatcher)
        own[name].__annotations__ = bridges.through_spare.__annotations__
    return own


def _as_member(value: Any) -> Any:
    """A value that is not a number, such as a word, an array or a function, as a constant of compiled code."""
    fixed = tuple(value) if isinstance(value, list) else value

    def constant(self: Any) -> Any:
        return fixed

    def call(self: Any, *arguments: Any) -> Any:
        return fixed(*arguments)  # type: ignore[operator]

    is_library_function = callable(value) and not is_users(value)
    return snapshot(call) if is_library_function else property(snapshot(constant))


def _python_members(reading: Reading) -> dict[str, Any]:
    own = {}
    for number, name in enumerate(python_hooks(reading)):
        given, _ = hook_types(reading, name)
        bridge = bridges.suiting(given)[1]
        require(bridge, f"{reading.policy.name} defines {name}, which cannot run in Python; rename it.")
        own[f"_own_{name}"] = specialised(bridge, name, NUMBER=number)
    if "posterior" in reading.hooks:
        own["_python_posterior"] = own["_own_posterior"]
        own["_own_posterior"] = specialised(bridges.posterior_from_python, "pair", NUMBER=posterior_guard(reading)[1])
    if "distribution" in reading.hooks:
        own["_python_distribution"] = own["_own_distribution"]
        own["_own_distribution"] = bridges.distribution_from_python
    return own


def _struct(reading: Reading, fields: dict[str, Slot], own: dict[str, Any], *, in_python: bool) -> StructType:
    ours, hooks = _without_short_cuts(reading), reading.hooks
    members = {name: reading.data.get(name, ours[name]) for name in ours if name not in {*fields, *PYTHON_SIDE}}
    members = {name: m for name, m in members.items() if isinstance(m, FunctionType) or type(m) in NUMBERS}
    members["remainder"] = reading.members["remainder"]
    scores = hooks.keys() & {"index", "level", "width"} and ours.get("survey") is IndexPolicy.survey
    if scores and (in_python or reading.uses.assigned):
        members["survey"] = guards.survey_one_by_one
    learns = bool(hooks.keys() & {"update", "review"} or reading.uses.assigned)
    members["_gets_own_arrays"] = "distribution" in reading.names
    members["_refreshes_all"] = learns and ours["refresh"] not in (Policy.refresh, IndexPolicy.refresh)
    if members["_refreshes_all"]:
        own.setdefault("_own_review", Policy.review)
    for name in [key.removeprefix("_own_") for key in own if key.startswith("_own_")]:
        members[f"_inherited_{name}"] = ours.get(name)
        members[name] = vars(guards.Guards).get(name, own[f"_own_{name}"])
    if "posterior" in hooks:
        members["posterior"] = posterior_guard(reading)[0]
    if "choose" in hooks:
        members["pick"] = guards.pick_by_choosing
        members["distribution"] = guards.no_distribution
    members |= {**own, "_hand_over": bridges.hand_over, "__module__": __name__}
    return struct_type(type("Own", (), members), layout(fields))


def _without_short_cuts(reading: Reading) -> dict[str, Any]:
    """Our methods, with general ones in place of those that assume a formula which the user has replaced."""
    ours, hooks = reading.inherited, reading.hooks.keys()
    general: dict[type, list[str]] = {Policy: [], IndexPolicy: []}
    if hooks & {"distribution", "choose"}:
        general[Policy] += ["pick", "allocate", "approximate"]
    elif hooks and "leap" not in hooks and is_from_a_built_in(ours["pick"]):
        general[Policy] += ["pick", "allocate"]
    if "index" in hooks:
        general[IndexPolicy] += ["survey", "_indices", "refresh", "summarise_lanes", "score_summary"]
    return ours | {name: getattr(parent, name) for parent, names in general.items() for name in names}
