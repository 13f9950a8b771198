"""One choice, and the text that names arms and visitors."""

import json
import math
import re
from array import array
from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from typing import Any, TypeAlias

from acebandits.errors import ConflictError, InputError, LimitError, require
from acebandits.files.cells import normal
from acebandits.limits import MAX_COMPARED_ARMS

# Each arm's probability, or NaN if it was unavailable. Decisions share one for as long as it holds.
Propensities: TypeAlias = "array[float]"
Label = str | int
Context = dict[str, Any] | None  # What was known of the visitor, as JSON can hold it.

_LONGEST_LABEL = 500
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Decision:
    """`arm` was drawn from `probabilities`. Report its reward under `id`.

    `is_stand_in` marks an answer that is no new decision, and is not logged: the visitor's own arm is not available,
    or the experiment has ended. A returning visitor still counts for their own arm.
    """

    # There is no __init__, as calling one would take a tenth of the time of a choice.
    __slots__ = ("_names", "_propensities", "_values", "arm", "id")
    is_stand_in = False

    id: str
    arm: str
    _names: tuple[str, ...]
    _propensities: Propensities
    _values: dict[str, str]

    @property
    def value(self) -> Any:
        """What the arm stands for; by default, its name."""
        return arm_value(self._values, self.arm)

    @property
    def probability(self) -> float:
        return self._propensities[self._names.index(self.arm)]

    @property
    def probabilities(self) -> dict[str, float]:
        """By arm. One that was retired or unavailable has 0."""
        pairs = zip(self._names, self._propensities, strict=False)  # Arms may have been added since.
        return {name: 0.0 if math.isnan(share) else share for name, share in pairs}

    def to_dict(self) -> dict[str, Any]:
        return as_dicts([self])[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(id={self.id!r}, arm={self.arm!r}, probability={self.probability!r})"


class StandIn(Decision):
    __slots__ = ()
    is_stand_in = True


def as_dicts(decisions: Iterable[Decision]) -> list[dict[str, Any]]:
    """Consecutive decisions with the same probabilities share one dict of them, as there may be thousands of arms."""
    dicts, shared = [], None
    for each in decisions:
        if each._propensities is not shared:
            shared, probabilities = each._propensities, each.probabilities
        chosen = {"id": each.id, "arm": each.arm, "value": each.value, "probability": probabilities[each.arm]}
        dicts.append(chosen | {"probabilities": probabilities, "is_stand_in": each.is_stand_in})
    return dicts


def arm_value(values: dict[str, str], name: str) -> Any:
    """Values are kept as JSON, so that each caller gets a copy."""
    return json.loads(values[name]) if name in values else name


def private_error(kind: type[InputError], message: str, private: str, instead: str) -> InputError:
    """An error whose message has a visitor's id or reward in place of {}. A server sends only its `discreet` form."""
    error = kind(message.replace("{}", private, 1))
    vars(error)["discreet"] = message.replace("{}", instead, 1)
    return error


def as_text(label: Label, what: str) -> str:
    if not isinstance(label, str | Integral):
        raise private_error(InputError, f"{what} is {{}}; give text or a whole number.", repr(label), "of another type")
    text = str(label)
    if not text.strip() or len(text) > _LONGEST_LABEL or _UNPRINTABLE.search(text):
        message = f"{what} is {{}}; give 1 to {_LONGEST_LABEL} characters, with no control characters."
        raise private_error(InputError, message, repr(text[:60]), "not valid")
    return text


def spelling(label: Label, what: str) -> str:
    """The one form of a name, which is also what comes back from a file that holds it."""
    is_ascii = isinstance(label, str) and label.isascii() and label.isprintable() and len(label) <= _LONGEST_LABEL
    if is_ascii and (name := str(label).strip()):  # The usual case, which needs none of the slower steps.
        return name
    return normal(as_text(label, what)).strip()


def several(items: Iterable[Any] | None, what: str, most: int | None = None) -> list[Any]:
    """Text would otherwise pass for a list of its letters. Of an endless list, no more than `most` is read."""
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"{what} is {items!r}; give a list.")
    listed = list(islice(items, most and most + 1))
    if most and len(listed) > most:
        raise LimitError(f"there are too many {what}; give from 1 to {most:,}.")
    return listed


def unit_names(units: Iterable[Label], most: int | None = None) -> list[str]:
    return [spelling(unit, "a unit") for unit in several(units, "units", most)]


def arm_names(arms: Iterable[Label]) -> tuple[str, ...]:
    require(not isinstance(arms, set | frozenset), "a set of arms has no fixed order; give a list.")
    names: dict[str, str] = {}
    for arm in several(arms, "arms", MAX_COMPARED_ARMS):
        key = spelling(arm, "an arm's name")
        require(key not in names, f"there are two arms named {key!r}; give each its own name.", ConflictError)
        names[key] = str(arm)
    require(names, f"there are 0 arms; give from 1 to {MAX_COMPARED_ARMS:,}.")
    return tuple(names.values())
