"""The struct that plays a user's policy: its parent's fields and methods, and its own hooks behind validation."""

from typing import Any

import numpy as np

from acebandits.errors import require
from acebandits.jit.arrays import Floats, Table
from acebandits.jit.callback import read_only_view
from acebandits.jit.compiler import reference, snapshot, specialised
from acebandits.jit.fingerprint import is_ours, is_users
from acebandits.jit.generators import RandomStreams
from acebandits.jit.strictness import Use
from acebandits.jit.structs import StructType, struct_type
from acebandits.policies.custom import calls, validation
from acebandits.policies.custom.outline import (
    LEARNING,
    Behaviour,
    Outline,
    Unshaped,
    function_in,
    members,
    runs_compiled,
)
from acebandits.policies.fields import NUMBERS, Slot, layout, slots
from acebandits.policies.history import History


def fields_of(outline: Outline, found: Behaviour) -> dict[str, Slot]:
    """Any number that the hooks assign to is state too, or one run would inherit it from another."""
    fields: dict[str, Slot] = {}
    for parent in reversed(outline.parents):
        fields |= slots(outline.policy, parent)
    for name in found.uses["assign"] & outline.values.keys() & fields.keys():
        fields[name] = fields[name]._replace(remembered=True)
    fields |= {"_begun": Slot(bool, False, True), "_spare": Slot(Floats), "_arm_count": Slot(int)}
    fractional = found.uses["assign a fraction"]  # As in Python, `total = 0` holds a fraction once one is added to it.
    for name, start in outline.state.items():
        kind = outline.policy.__dataclass_fields__[name].type
        if kind is Unshaped and name in found.single_numbers:
            kind = type(start) if type(start) is bool or (type(start) is int and not found.reason) else float
        if kind is Table:
            fields[name] = Slot(
                Table, start, True, ("arms", outline.policy.__dataclass_fields__[name].metadata["size"])
            )
        elif kind is not Any:
            kind = Floats if kind is Unshaped else float if name in fractional and kind is not int else kind
            fields[name] = Slot(kind, start, kind in (*NUMBERS, Floats))
    if found.reason:
        return fields | {"_callback": Slot(int), "_shown": Slot(History), "_version": Slot(int, 0, True)}
    if found.only_draws or any(isinstance(value, np.random.Generator) for value in outline.values.values()):
        fields |= {"_callback": Slot(int), "_random": Slot(RandomStreams)}
    for name, value in outline.values.items():
        number = value.item() if isinstance(value, np.generic) else value
        if name not in outline.inherited and type(number) in NUMBERS:
            kind = float if name in fractional or abs(number) >= 2**63 else type(number)
            fields[name] = Slot(kind, number, name in found.uses["assign"])
    return fields


def watched_in_history(found: Behaviour) -> tuple[Use, ...]:
    return () if "pending" in found.uses["read"] else (("read", "pending"),)


def compiled_struct(outline: Outline, found: Behaviour, targets: dict[str, Any]) -> StructType:
    """`targets` are the hooks, ready to compile."""
    fields = fields_of(outline, found)
    own: dict[str, Any] = {}
    for name, member in (outline.written | outline.values).items():
        if name in fields or name in targets or name in outline.state or function_in(outline.inherited.get(name)):
            continue
        if name in outline.values or isinstance(member, staticmethod):
            own[name] = _as_member(getattr(outline.policy, name))
        elif (function := function_in(member)) and not is_ours(function) and not isinstance(member, classmethod):
            own[name] = property(snapshot(function)) if isinstance(member, property) else snapshot(function)
    view = read_only_view(watched_in_history(found))
    for name, target in targets.items():
        message = (
            f"its {name} raised an error, such as an index outside an array; "
            "set compile = False in its class to see which, and where"
        )
        call = calls.suiting(outline.signature(name)[0])[0]
        own[f"_own_{name}"] = specialised(call, name, TARGET=target, MESSAGE=message, VIEW=view)
    # These methods of ours write whole blocks of lanes, so would overrun an array that the user made.
    fillers = [n for n, m in outline.inherited.items() if runs_compiled(m) and Floats in m.__annotations__.values()]
    for name in found.uses["read"].intersection(fillers) - targets.keys():
        require(name == "distribution", f"{outline.policy.name} calls {name}, which it cannot use.")
        own[name] = specialised(calls.through_spare, name, TARGET=reference(outline.inherited[name]).dispatcher)
        own[name].__annotations__ = calls.through_spare.__annotations__
    watched: list[Use] = [("read", name) for name in fillers]
    watched += [("assign", name) for name, slot in fields.items() if name not in outline.state or slot.kind == Floats]
    watched += [("alias", name) for name in found.uses["assign"] if fields[name].kind == Floats]
    own["_watched"] = tuple(sorted((way, name) for way, name in watched if name not in found.uses[way]))
    if found.only_draws:
        own = {"_own_start": outline.family("start").start, **own, **members([calls.CompiledDraws])}
    return _struct(outline, found, fields, own)


def _as_member(value: Any) -> Any:
    """A value that is not a field, such as a word, an array or a function, as a constant of compiled code."""
    if isinstance(value, np.random.Generator):
        return calls.CompiledDraws._generator
    fixed = tuple(value) if isinstance(value, list) else value

    def constant(self: Any) -> Any:
        return fixed

    def call(self: Any, *arguments: Any) -> Any:
        return fixed(*arguments)  # type: ignore[operator]

    is_library_function = callable(value) and not is_users(value)
    return snapshot(call) if is_library_function else property(snapshot(constant))


def python_hooks(outline: Outline) -> list[str]:
    """In the order of the numbers by which compiled code calls them."""
    return sorted({*outline.hooks, "start"})


def python_struct(outline: Outline, found: Behaviour) -> StructType:
    own = members([calls.PythonDraws])
    for number, name in enumerate(python_hooks(outline)):
        given, result = outline.signature(name)
        call = calls.suiting(given)[1]
        require(call, f"{outline.policy.name} defines {name}, which cannot run in Python; rename it.")
        own[f"_own_{name}"] = specialised(call, name, NUMBER=number)
        if name == "posterior":
            own["_python_posterior"] = own["_own_posterior"]
            own["_own_posterior"] = specialised(calls.posterior_from_python, "pair", NUMBER=len(result.__args__))
        if name == "distribution":
            own["_python_distribution"], own["_own_distribution"] = own["_own_distribution"], calls.weights_from_python
    return _struct(outline, found, fields_of(outline, found), own)


def _struct(outline: Outline, found: Behaviour, fields: dict[str, Slot], own: dict[str, Any]) -> StructType:
    ours, hooks = _without_short_cuts(outline), outline.hooks.keys()
    space = {name: outline.values.get(name, member) for name, member in ours.items() if name not in fields}
    space = {name: member for name, member in space.items() if runs_compiled(member) or type(member) in NUMBERS}
    assigns = bool(found.uses["assign"]) or any(fields[name].kind in NUMBERS for name in outline.state.keys() & fields)
    has_formula = hooks & {"index", "level", "width"} and ours["score_arms"] is outline.family("score_arms").score_arms
    if has_formula and (found.reason or found.only_draws or assigns):
        space["score_arms"] = validation.score_one_by_one
    caches_formulas = ours["refresh"] is not outline.family("index" if "index" in ours else "refresh").refresh
    space["_refreshes_all"] = caches_formulas and bool(assigns or hooks & LEARNING)
    if space["_refreshes_all"]:
        own.setdefault("_own_review", outline.family("review").review)
    for name in [key.removeprefix("_own_") for key in own if key.startswith("_own_")]:
        space[f"_inherited_{name}"] = ours.get(name)
        space[name] = vars(validation.Validated).get(name, own[f"_own_{name}"])
    if "posterior" in hooks:
        space["posterior"] = validation.POSTERIORS[fields["laws"].kind.__name__]
    if "choose" in hooks:
        space["distribution"] = validation.no_distribution
    space |= {"_seed": calls.do_nothing, **own, "_hand_over": calls.hand_over, "__module__": __name__}
    return struct_type(type("Custom", (), space), layout(fields))


def _without_short_cuts(outline: Outline) -> dict[str, Any]:
    """Our methods, with general ones in place of those that assume a formula which the user has replaced."""
    ours, hooks = dict(outline.inherited), outline.hooks.keys()
    if hooks & {"distribution", "choose"}:
        ours["approximate"] = outline.family("distribution").approximate
    if "index" in hooks:
        ours |= {name: getattr(outline.family("index"), name) for name in ("score_arms", "score_block", "refresh")}
    return ours
