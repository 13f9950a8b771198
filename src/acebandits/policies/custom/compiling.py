"""The struct that plays a user's policy: its parent's fields and methods, and its own hooks behind validation."""

from typing import Any

import numpy as np

from acebandits.errors import require
from acebandits.jit.arrays import Floats
from acebandits.jit.callback import read_only_view
from acebandits.jit.compiler import reference, snapshot, specialised
from acebandits.jit.fingerprint import is_ours, is_users
from acebandits.jit.generators import RandomStreams
from acebandits.jit.strictness import Use
from acebandits.jit.structs import StructType, struct_type
from acebandits.policies.custom import calls, validation
from acebandits.policies.custom.outline import LEARNING, Outline, Unshaped, function_in, members, runs_compiled
from acebandits.policies.fields import NUMBERS, Slot, declared_slot, layout, slots
from acebandits.policies.history import History


def fields_of(outline: Outline) -> dict[str, Slot]:
    """Any number that the hooks assign to is state too, or one run would inherit it from another."""
    found, fields = outline.found, dict[str, Slot]()
    for parent in reversed(outline.parents):
        fields |= slots(outline.policy, parent)
    for name in found.uses["assign"] & outline.values.keys() & fields.keys():
        fields[name] = fields[name]._replace(remembered=True)
    fields |= {"_begun": Slot(bool, False, True), "_spare": Slot(Floats), "_arm_count": Slot(int)}
    for name in outline.state:
        if (kind := _state_type(outline, name)) is not Any:
            slot = declared_slot(outline.specs[name], kind, outline.policy)
            fields[name] = slot._replace(remembered=slot.is_array or kind in NUMBERS)
    if found.reason:
        return fields | {"_callback": Slot(int), "_shown": Slot(History), "_version": Slot(int, 0, True)}
    if found.only_draws or any(isinstance(value, np.random.Generator) for value in outline.values.values()):
        fields |= {"_callback": Slot(int), "_random": Slot(RandomStreams)}
    for name, value in outline.values.items():
        number = value.item() if isinstance(value, np.generic) else value
        if name not in outline.inherited and type(number) in NUMBERS:
            needs_a_float = name in found.uses["assign a fraction"] or abs(number) >= 2**63
            fields[name] = Slot(float if needs_a_float else type(number), number, name in found.uses["assign"])
    return fields


def _state_type(outline: Outline, name: str) -> Any:
    """As in Python, a total that starts at 0 holds a fraction once one is added to it."""
    found, kind = outline.found, outline.specs[name].type
    gets_a_fraction = name in found.uses["assign a fraction"]
    if kind is not Unshaped:
        return float if kind is bool and gets_a_fraction else kind
    if name not in found.single_numbers:
        return Floats
    kind = type(outline.state[name])
    stays_whole = kind is bool or (kind is int and not found.reason)  # Only the compiler can prove it of an int.
    return kind if stays_whole and not gets_a_fraction else float


def watched_in_history(outline: Outline) -> tuple[Use, ...]:
    return () if "pending" in outline.found.uses["read"] else (("read", "pending"),)


def compiled_struct(outline: Outline, targets: dict[str, Any]) -> StructType:
    """`targets` are the hooks, ready to compile."""
    found, fields = outline.found, fields_of(outline)
    own: dict[str, Any] = {}
    for name, member in (outline.written | outline.values).items():
        if name in fields or name in targets or name in outline.state or function_in(outline.inherited.get(name)):
            continue
        if name in outline.values or isinstance(member, staticmethod):
            own[name] = _as_member(getattr(outline.policy, name))
        elif (function := function_in(member)) and not is_ours(function) and not isinstance(member, classmethod):
            own[name] = property(snapshot(function)) if isinstance(member, property) else snapshot(function)
    view = read_only_view(watched_in_history(outline))
    for name, target in targets.items():
        message = (
            f"its {name} raised an error, such as an index outside an array; "
            "set compile = False in its class to see which, and where"
        )
        own[f"_own_{name}"] = specialised(calls.to_compiled, name, TARGET=target, MESSAGE=message, READ_ONLY=view)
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
    return _struct(outline, fields, own)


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


def python_struct(outline: Outline) -> StructType:
    own = members([calls.PythonDraws])
    for number, name in enumerate(python_hooks(outline)):
        call = calls.to_python_with_history if "seen" in outline.signature(name)[0] else calls.to_python
        own[f"_python_{name}"] = specialised(call, name, NUMBER=number)
        own[f"_own_{name}"] = calls.LONG_RESULTS.get(name, own[f"_python_{name}"])
    return _struct(outline, fields_of(outline), own)


def _struct(outline: Outline, fields: dict[str, Slot], own: dict[str, Any]) -> StructType:
    """`own` has the user's members, with each hook as `_own_<hook>`."""
    ours, hooks, found = _without_short_cuts(outline), outline.hooks.keys(), outline.found
    space = {name: outline.values.get(name, member) for name, member in ours.items() if name not in fields}
    space = {name: member for name, member in space.items() if runs_compiled(member) or type(member) in NUMBERS}

    assigns = bool(found.uses["assign"]) or any(fields[name].kind in NUMBERS for name in outline.state.keys() & fields)
    has_formula = hooks & {"index", "level", "width"} and ours["score_arms"] is outline.family("score_arms").score_arms
    if has_formula and (found.reason or found.only_draws or assigns):
        space["score_arms"] = validation.score_one_by_one

    # A parent that keeps each arm's formula from one pull to the next must work it out again if the policy learns.
    caches_formulas = ours["refresh"] is not outline.family("index" if "index" in ours else "refresh").refresh
    space["_refreshes_all"] = caches_formulas and bool(assigns or hooks & LEARNING)
    if space["_refreshes_all"]:
        own.setdefault("_own_review", outline.family("review").review)

    for name in [key.removeprefix("_own_") for key in own if key.startswith("_own_")]:
        space[f"_inherited_{name}"] = ours.get(name)
        space[name] = outline.validated(name) or own[f"_own_{name}"]
    if "choose" in hooks:
        space["distribution"] = validation.no_distribution
    space |= {"_seed": calls.do_nothing, **own, "__module__": __name__}
    return struct_type(type("Custom", (), space), layout(fields))


def _without_short_cuts(outline: Outline) -> dict[str, Any]:
    """Our methods, with general ones in place of those that assume a formula which the user has replaced."""
    ours, hooks = dict(outline.inherited), outline.hooks.keys()
    if hooks & {"distribution", "choose"}:
        ours["approximate"] = outline.family("distribution").approximate
    if "index" in hooks:
        ours |= {name: getattr(outline.family("index"), name) for name in ("score_arms", "score_block", "refresh")}
    return ours
