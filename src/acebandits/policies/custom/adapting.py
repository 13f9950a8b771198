"""Finding out what a user's policy does, and so whether it runs compiled or in Python."""

import inspect
import threading
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from acebandits.jit.arrays import Matrix
from acebandits.jit.callback import read_only_type, why_not_compiled, with_read_only
from acebandits.jit.compiler import compiled_snapshot
from acebandits.jit.fingerprint import fingerprint
from acebandits.jit.strictness import RandomDrawError, WatchedUseError
from acebandits.jit.structs import StructType, numba_type
from acebandits.policies.custom.compiling import compiled_struct, fields_of, python_struct, watched_in_history
from acebandits.policies.custom.outline import (
    LEARNING,
    MAY_CHANGE_STATE,
    Behaviour,
    Outline,
    is_from_a_built_in,
    our_classes,
)
from acebandits.policies.custom.rehearsal import rehearse, single_numbers
from acebandits.policies.history import History

_behaviours: dict[tuple[Any, ...], Behaviour] = {}
_lock = threading.RLock()


def adapted(policy: Any) -> Outline:
    """With what was `found`, which is kept until the policy's values or code change, as they may in a notebook."""
    outline = Outline(policy)
    code = [*outline.written.items()]
    key = *outline.parents, fingerprint(code, outline.values, outline.state, str(type(policy).__annotations__))
    with _lock:
        if key not in _behaviours:
            _find_out(outline)
        outline.found = _behaviours.setdefault(key, outline.found)
    return outline


def suits_leaps(policy: Any) -> bool:
    """`monotone` cannot give leaps to a built-in that has none, nor to a policy that draws or runs in Python."""
    parent = our_classes(type(policy))[0]
    if is_from_a_built_in(parent) and not parent.monotone:
        return False
    outline = adapted(policy)
    found = outline.found
    return not (found.reason or found.only_draws) and all(
        _is_followed_by_leaps(outline, name) for name in outline.hooks
    )


def _is_followed_by_leaps(outline: Outline, hook: str) -> bool:
    """Leaps follow a family's formulas, and an index policy's rate of exploration if that is constant."""
    if hook == "exploration":
        is_constant = "seen" not in outline.found.uses["read"]
        return is_constant and "index" in outline.inherited and "margin" not in outline.inherited
    given, result = outline.signature(hook)
    return hook in ("posterior", "margin", "last_epoch") or {*given.values(), result} == {float}


def _find_out(outline: Outline) -> None:
    outline.check()
    outline.check_assigned([])
    outline.found = found = Behaviour(single_numbers=single_numbers(outline))
    if getattr(outline.policy, "uses_pending", False):
        found.uses["read"].add("pending")
    if "choose" in outline.hooks or getattr(outline.policy, "draws_at_random", False):
        found.drawing_hooks.add("choose")
        found.uses_standard_random = "choose" not in outline.hooks
    while not (found.reason or found.kind):
        try:
            found.reason = _reason_not_to_compile(outline) or _compile(outline)
        except WatchedUseError as error:  # Allow for it, and try again.
            for way, name in error.uses:
                found.uses[way].add(name)
    if found.reason:
        _watch_in_python(outline)
    outline.check_assigned(found.uses["assign"])


def _reason_not_to_compile(outline: Outline) -> str:
    if outline.is_wrapper:
        return "it is not a subclass of Policy"
    if not getattr(outline.policy, "compile", True):
        return "it sets compile = False"
    for name, hook in outline.hooks.items():
        if not isinstance(hook, FunctionType):
            return f"its {name} is not a plain method"
    for name in sorted(outline.found.uses["assign a fraction"]):
        if fields_of(outline)[name].kind is not float:
            return f"{name} holds whole numbers; declare it as a float"
    for name in sorted(outline.found.uses["alias"]):  # Compiled code copies entries, which the other name would see.
        return f"it replaces the array {name}, which it also holds by another name; assign to {name}[:]"
    return ""


def _compile(outline: Outline) -> str:
    """Give the reason for a failure. With none, it has set `found.kind`, or has found a draw and must try again."""
    found, targets = outline.found, {name: compiled_snapshot(hook) for name, hook in outline.hooks.items()}
    kind = compiled_struct(outline, targets)
    history = read_only_type(numba_type(History), watched_in_history(outline))

    def attempt(name: str, this: StructType) -> str:
        given, wanted = outline.signature(name)
        kinds = [history if each is History else each for each in given.values()]
        return why_not_compiled(targets[name], [this, *kinds], wanted, may_draw=found.only_draws)

    for name in sorted(targets, key=MAY_CHANGE_STATE.__contains__):  # A draw matters most in the choice.
        try:
            failure = attempt(name, kind)
        except RandomDrawError:
            found.drawing_hooks.add(name)
            if found.only_draws:
                return ""
            failure = "draws random numbers of its own"  # Live use could not retrace them.
        if failure:
            code = outline.hooks[name].__code__
            found.culprit = name
            return f"its {name} {failure} ({Path(code.co_filename).name}, line {code.co_firstlineno})"
    # Only leaps need to know. An exploration rate is constant if it compiles with None for its history.
    may_leap = "exploration" in targets and getattr(outline.policy, "monotone", False)
    if may_leap and why_not_compiled(targets["exploration"], [kind, None], float, may_draw=found.only_draws):
        found.uses["read"].add("seen")
    arrays = {name: slot.kind for name, slot in fields_of(outline).items() if slot.is_array and slot.remembered}
    if found.only_draws and Matrix in arrays.values() and not found.uses["assign"] & arrays.keys():
        frozen = with_read_only(kind, arrays)
        found.only_reads_arrays = not any(attempt(name, frozen) for name in targets.keys() - MAY_CHANGE_STATE)
    found.kind = kind
    return ""


def _watch_in_python(outline: Outline) -> None:
    rehearse(outline)
    found, fields = outline.found, fields_of(outline)
    outside = (found.uses["assign"] | found.uses["change"] | outline.state.keys()) - fields.keys()
    held = [value for name, value in outline.values.items() if name not in fields]
    # A rehearsal may miss a rare change to an object, and a generator's state is never saved.
    may_learn_unseen = outline.hooks.keys() & LEARNING and (found.drawing_hooks or not all(map(_is_constant, held)))
    found.python_state = bool(outside or may_learn_unseen)
    found.kind = python_struct(outline)
    if found.culprit and (undeclared := sorted(outside - outline.values.keys() - outline.state.keys())):
        name = undeclared[0]
        found.reason = f"{name} is not declared; write {name}: ace.Floats = ace.state(), or float for a single number"


def _is_constant(value: Any) -> bool:
    """The interpreter makes arrays read-only, unless the policy is known to have state in Python."""
    return np.isscalar(value) or isinstance(value, tuple | np.ndarray | None) or inspect.isroutine(value)
