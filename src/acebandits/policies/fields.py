"""The fields of a policy or a model that compiled code can read, and the memory that holds them."""

import dataclasses
import inspect
import math
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np

from acebandits.jit.arrays import Array, Floats, Ints, Matrix
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import padded, padded_length
from acebandits.jit.structs import Struct, StructType
from acebandits.policies.parameters import annotations

NUMBERS = (float, int, bool)


class Slot(NamedTuple):
    kind: Any
    start: Any = 0
    remembered: bool = False
    shape: tuple[int | str, ...] = ("arms",)  # Of an array: the length of each axis, or "arms".

    @property
    def is_array(self) -> bool:
        return self.kind in (Floats, Matrix)

    def shape_for(self, arm_count: int) -> tuple[int, ...]:
        return () if self.kind in NUMBERS else tuple(arm_count if n == "arms" else int(n) for n in self.shape)

    def start_for(self, arm_count: int) -> Any:
        """A tuple has a start for each arm. Arms beyond it get their mean."""
        if not isinstance(self.start, tuple):
            return self.start
        return (*self.start, *[np.mean(self.start)] * arm_count)[:arm_count]


class Stateful(Struct):
    """A struct made from slots. `state_views` has a view of each remembered field, by name.

    All that is remembered also lies in two flat arrays, for compiled code that copies it without knowing the fields.
    Compiled code sees an array of more than two axes as a `Matrix`, with all but the last axis merged.
    """

    state_views: dict[str, Array]
    state_numbers: Ints  # The bits of the single numbers.
    state_arrays: Floats  # The arrays, each followed by its padding.

    def __init__(self, kind: StructType, fields: dict[str, Slot], arm_count: int) -> None:
        super().__init__(kind)
        shapes = {name: slot.shape_for(arm_count) for name, slot in fields.items()}
        remembered = [name for name, slot in fields.items() if slot.remembered]
        lengths = [padded_length(math.prod(shapes[name])) for name in remembered if shapes[name]]
        arrays = padded(sum(lengths))
        rooms = iter(np.split(arrays, np.cumsum(lengths, dtype=int)))
        for name, slot in fields.items():
            if slot.is_array:
                size = math.prod(shapes[name])
                entries = next(rooms)[:size] if slot.remembered else padded(size)
                entries[:] = slot.start_for(arm_count)
                setattr(self, name, entries if slot.kind == Floats else entries.reshape(-1, shapes[name][-1]))
            else:
                setattr(self, name, slot.start if slot.kind in NUMBERS else slot.kind(arm_count))
        views = {name: self.view_of(name).reshape(shapes[name]) for name in remembered}
        vars(self).update(state_views=views, state_arrays=arrays)
        vars(self).update(state_numbers=self.words[: len(remembered) - len(lengths)])


class Snapshot(Struct):
    """A copy of a struct's numbers and remembered arrays, to put back later."""

    numbers: Ints
    arrays: Floats
    saved_numbers: Ints
    saved_arrays: Floats

    def __init__(self, struct: Stateful, *, with_arrays: bool = True) -> None:
        arrays = struct.state_arrays[: None if with_arrays else 0]
        super().__init__(numbers=struct.words, saved_numbers=struct.words.copy())
        self.assign(arrays=arrays, saved_arrays=arrays.copy())

    def save(self) -> None:
        _copy(self.numbers, self.saved_numbers)
        _copy(self.arrays, self.saved_arrays)

    def restore(self) -> None:
        self.restore_numbers()
        _copy(self.saved_arrays, self.arrays)

    def restore_numbers(self) -> None:
        _copy(self.saved_numbers, self.numbers)

    def arrays_differ(self) -> bool:
        differences = 0
        for place in range(len(self.arrays)):
            now, then = self.arrays[place], self.saved_arrays[place]
            differences += now != then and not (math.isnan(now) and math.isnan(then))
        return differences > 0


@inlined
def _copy(source: Array, out: Array) -> None:
    for place in range(len(out)):
        out[place] = source[place]


def declared_slot(spec: dataclasses.Field[Any], kind: Any, policy: Any) -> Slot:
    """For a field from `state` or `scratch`."""
    given = spec.metadata.get("start", 0), spec.metadata.get("shape", ("arms",))
    start, shape = (each(policy) if callable(each) else each for each in given)
    return Slot(kind, start, "start" in spec.metadata, shape)


def slots(policy: Any, policy_class: type[Any]) -> dict[str, Slot]:
    """The fields that `policy_class` declares, and its properties that are numbers."""
    found = {}
    for spec in dataclasses.fields(policy_class):
        kind = annotations(policy_class)[spec.name]
        numbers = [option for option in get_args(kind) or (kind,) if option in NUMBERS]
        if not spec.init:
            found[spec.name] = declared_slot(spec, kind, policy)
        elif numbers and "of_model" not in spec.metadata:
            found[spec.name] = Slot(numbers[0], getattr(policy, spec.name) or 0)
    for name, member in inspect.getmembers(policy_class, lambda member: isinstance(member, property)):
        if (kind := get_type_hints(member.fget).get("return")) in NUMBERS:
            found[name] = Slot(kind, getattr(policy, name))
    return found


def layout(fields: dict[str, Slot]) -> dict[str, Any]:
    """The type of each, with the single numbers of the state first."""
    order = sorted(fields, key=lambda name: not (fields[name].remembered and fields[name].kind in NUMBERS))
    return {name: fields[name].kind for name in order}
