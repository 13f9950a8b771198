"""All that a policy has learned of every arm, by field name. This is what is saved."""

import base64
import math
from typing import Any

import numpy as np

from acebandits.errors import InputError
from acebandits.jit.arrays import Array, Ints
from acebandits.policies.fields import NUMBERS, Slot

_LONGEST_LIST = 100


class Memory:
    """It starts blank. `fields` are those that the policy's rule and model remember."""

    def __init__(self, fields: dict[str, Slot], arm_count: int) -> None:
        self.t, self.arm_count, self._fields = 1.0, arm_count, fields
        self.totals = {name: np.zeros(arm_count) for name in ("pulls", "sums", "squares", "pending")}
        self.state = {
            name: np.full(
                slot.shape_for(arm_count), slot.start_for(arm_count), slot.kind if slot.kind in NUMBERS else float
            )
            for name, slot in fields.items()
        }

    def part(self, name: str, arms: Ints) -> Any:
        """The index of what a field holds about these arms."""
        if len(arms) == self.arm_count:
            return ...
        axes = zip(self._fields[name].shape, self.state[name].shape, strict=False)
        return np.ix_(*(arms if axis == "arms" else range(length) for axis, length in axes))

    def to_dict(self) -> dict[str, Any]:
        return {
            "t": self.t,
            "totals": {name: _encoded(row) for name, row in self.totals.items()},
            "arm_state": {name: _encoded(field) for name, field in self.state.items() if field.ndim},
            "shared_state": {name: _encoded(field) for name, field in self.state.items() if not field.ndim},
        }

    def restore(self, saved: dict[str, Any], policy: str) -> None:
        """Arms and fields that are newer than what was saved stay as they are."""
        self.t = float(saved["t"])
        for fields, values in (
            (self.totals, saved["totals"]),
            (self.state, saved["arm_state"] | saved["shared_state"]),
        ):
            for name, value in values.items():
                entries = _decoded(value)
                if name not in fields or entries.ndim != fields[name].ndim:
                    raise InputError(f"{policy} was saved with a field {name!r} that it now lacks; put it back.")
                fields[name][tuple(map(slice, entries.shape))] = entries


def _encoded(field: Array) -> Any:
    """An experiment saves its state at every step, and a long array is far quicker to write as bytes."""
    if field.ndim < 2 and field.size <= _LONGEST_LIST:
        # JSON has no infinity, which a log-weight may well be, so that is written as text.
        return (field if all(map(math.isfinite, field.flat)) else field.astype(str)).tolist()
    kind, entries = "float64", field.astype("<f8", copy=False)
    if field.size > _LONGEST_LIST**2 and 0 <= field.min() <= field.max() < 256:
        small = field.astype("u1")
        if np.array_equal(small, field):  # As in a sliding window of conversions.
            kind, entries = "uint8", small
    return {"shape": list(field.shape), f"{kind}_base64": base64.b64encode(entries.data).decode()}


def _decoded(value: Any) -> Array:
    if not isinstance(value, dict):
        return np.array(value)
    text, kind = (value["uint8_base64"], "u1") if "uint8_base64" in value else (value["float64_base64"], "<f8")
    return np.frombuffer(base64.b64decode(text), kind).reshape(value["shape"])
