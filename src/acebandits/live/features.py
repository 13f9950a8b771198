"""What is known about a visitor: the features that an experiment declares, and the context of one decision."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from numbers import Real
from typing import Any

import numpy as np

from acebandits.errors import InputError, LimitError, brief, prefixed, require, suggestion
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_FEATURE_STATE, MAX_FEATURES, MIN_REWARD_RANGE, checked_reward
from acebandits.live.decision import Context, several, spelling
from acebandits.live.settings import mapping

Category = str | int | bool
_PARTS = 3  # A number's range is cut into this many segments,
_MOST_NUMBERS_CUT = 10  # unless there are more numbers than this.
_KINDS = {str: "text", int: "a whole number", bool: "true or false", float: "a finite number"}


class Features:
    """Each is a list of categories, or a pair of numbers that is a range.

    A model sees a column for each category, which is 0 or 1, and one for each number, scaled to run from 0 to 1.
    """

    def __init__(self, declared: Mapping[Any, Any] | str | None) -> None:
        self.declared: dict[str, list[Any]] = {}  # As JSON can hold them.
        self._numbers: dict[str, tuple[int, float, float]] = {}  # The column, the low end and the width.
        self._categories: dict[str, dict[Category, int]] = {}  # The column of each.
        self.width = 0
        for name, values in mapping(declared or {}, "the features").items():
            require(isinstance(name, str), f"a feature is named {brief(name)}; give text.")
            require(spelling(name, "a feature's name") == name, f"the feature {name!r} has stray spaces; drop them.")
            with prefixed(f"the feature {name!r}: "):
                self._declare(name, values)
            require(
                self.width <= MAX_FEATURES,
                f"the features have over {MAX_FEATURES} numbers and categories in all; merge the rare categories.",
                LimitError,
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Features) and self.declared == other.declared

    def _declare(self, name: str, values: Any) -> None:
        require(not isinstance(values, Mapping | set | frozenset), "give a list of categories, or a range as a pair.")
        given = [_plain(value) for value in several(values, "its categories or range", MAX_FEATURES)]
        if len(given) == 2 and all(type(value) in (int, float) for value in given):
            low, high = (checked_reward(end, "an end of its range") for end in given)
            require(low < high, f"its range is {low:g} to {high:g}; give the lower end first.")
            require(high - low >= MIN_REWARD_RANGE, "its range is too narrow to scale; use smaller units.")
            self.declared[name], self._numbers[name] = [low, high], (self.width, low, high - low)
            self.width += 1
            return
        require(
            {*map(type, given)} in ({str}, {int}, {bool}),
            "give categories that are all text, all whole numbers or true and false; or a range as a pair of numbers.",
        )
        self.declared[name] = [spelling(value, "a category") if isinstance(value, str) else value for value in given]
        self._categories[name] = {value: column for column, value in enumerate(self.declared[name], self.width)}
        require(len(self._categories[name]) == len(given), "a category is listed twice; list each once.")
        self.width += len(given)

    def require_room(self, arm_count: int) -> None:
        require(
            arm_count * self.width**2 <= MAX_FEATURE_STATE,
            f"{arm_count:,} arms can have at most {math.isqrt(MAX_FEATURE_STATE // arm_count)} numbers and categories, "
            f"not {self.width}; use fewer arms or fewer features.",
            LimitError,
        )

    def checked(self, context: Mapping[str, Any] | None) -> Context:
        """A copy that JSON can hold, without the features that are None."""
        if context is None:
            return None
        if not isinstance(context, dict | Mapping):
            raise InputError(f'the context is {brief(context)!r}; give features by name, as in {{"device": "mobile"}}.')
        found, numbers, categories = {}, self._numbers, self._categories
        for name, value in context.items():
            is_category = type(value) is str and value in categories.get(name, ())
            is_usual = is_category or (type(value) is float and name in numbers and math.isfinite(value))
            if is_usual or (value := self._checked_value(name, _plain(value))) is not None:
                found[name] = value
        return found or None

    def _checked_value(self, name: str, value: Any) -> Any:
        if name not in self.declared:
            remedy = suggestion(str(name), self.declared) if self.declared else "declare the features at the start."
            raise InputError(f"there is no feature {brief(name)!r}; {remedy}")
        if value is None:
            return None
        kind = type(self.declared[name][0])  # That of a range is float.
        if kind is float and type(value) in (int, float):
            if abs(value) < 1e308:
                return value
        elif kind is str and type(value) is str:
            return spelling(value, f"the feature {name!r}") if value.strip() else None
        elif kind is int and type(value) is float and value.is_integer():  # Some languages have only floats.
            return int(value)
        elif type(value) is kind:
            return value
        shown = repr(brief(value)) if isinstance(value, str) else brief(value)
        raise InputError(f"the feature {name!r} is {shown}; give {_KINDS[kind]}, or leave it out if it is unknown.")

    def write(self, context: Context, columns: "memoryview[float]") -> None:
        """A checked context as a model sees it. A missing feature, or a category that was not declared, is NaN."""
        known = context or {}
        for name, (column, low, width) in self._numbers.items():
            share = (known.get(name, math.nan) - low) / width
            columns[column] = 0.0 if share < 0 else 1.0 if share > 1 else share
        for name, places in self._categories.items():
            place = places.get(known.get(name))  # type: ignore[arg-type]
            others = math.nan if place is None else 0.0
            for column in places.values():
                columns[column] = others
            if place is not None:
                columns[place] = 1.0

    def centre(self) -> list[float]:
        """The columns of an average visitor, before any has been seen."""
        columns = [0.5] * self.width
        for places in self._categories.values():
            for column in places.values():
                columns[column] = 1 / len(places)
        return columns

    @cached_property
    def segments(self) -> dict[str, tuple[str, Any]]:
        """By name: the segment's feature, and its category or the middle of its part of the range."""
        found: dict[str, tuple[str, Any]] = {}
        for name, values in self.declared.items():
            if name in self._categories:
                found |= {f"{name}: {value}": (name, value) for value in values}
            elif len(self._numbers) <= _MOST_NUMBERS_CUT:
                parts = pairwise(self._edges(name).tolist())
                found |= {f"{name}: {low:.15g} to {high:.15g}": (name, (low + high) / 2) for low, high in parts}
        return found

    def members(self, contexts: Sequence[Context]) -> Iterator[tuple[str, Array]]:
        """The name of each segment, and which of the contexts are in it."""
        for name, group in groupby(self.segments, lambda segment: self.segments[segment][0]):
            values: list[Any] = [context.get(name) if context else None for context in contexts]
            if places := self._categories.get(name):
                parts = np.array([places.get(value, -1) for value in values]) - min(places.values())
            else:
                numbers = np.array(values, dtype=float)
                parts = np.where(np.isnan(numbers), -1, np.digitize(numbers, self._edges(name)[1:-1]))
            yield from ((segment, parts == part) for part, segment in enumerate(group))

    def _edges(self, name: str) -> Array:
        _, low, width = self._numbers[name]
        return np.linspace(low, low + width, _PARTS + 1).round(2 - math.floor(math.log10(width)))


def _plain(value: Any) -> Any:
    """NumPy's scalars, fractions and enumerations of text or numbers as Python's own types."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bool) or not isinstance(value, str | Real):
        return value
    return str.__str__(value) if isinstance(value, str) else int(value) if isinstance(value, int) else float(value)
