"""A log of decisions, ours or another system's, in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from acebandits.files.cells import normal
from acebandits.files.table import Labels
from acebandits.jit.arrays import Array

# How far from 1 rounding may take a sum of probabilities, as in 0.33, 0.33, 0.33.
ROUNDING = 0.011
_CELLS_AT_ONCE = 100_000


class Stretch(NamedTuple):
    """Consecutive decisions."""

    rows: slice
    arms: Array
    rewards: Array
    chosen: Array  # the probability of the arm pulled; NaN if the log does not say
    probabilities: Array | None  # None unless the log has a column for each arm
    available: Array | None  # None if every arm was


class Implied(NamedTuple):
    """A decision that pulled arm a had the probabilities `policies[of_arm[a]]`."""

    policies: Array
    of_arm: Array


@dataclass(frozen=True)
class Log:
    name: str
    names: tuple[str, ...]
    arms: Array
    rewards: Array  # on the [0, 1] scale; NaN if missing
    reward_range: tuple[float, float]
    chosen: Array | None = None
    by_arm: Sequence[Array] = ()  # each arm's probabilities; NaN where it was unavailable
    units: Array | None = None  # a number for each row's unit; None unless some unit has several rows
    segments: Labels | None = None
    features: Sequence[Array] = ()  # of the context, each as a number for its level
    target: Array | None = None  # what another policy would do in each row: an arm, or a probability for each
    times: Array | None = None  # (of the decision and of its conversion, rows); NaN if unknown

    def __len__(self) -> int:
        return len(self.arms)

    def take(self, rows: Array) -> Self:
        """These rows, each as a unit of its own."""
        return replace(
            self,
            arms=self.arms[rows],
            rewards=self.rewards[rows],
            chosen=None if self.chosen is None else self.chosen[rows],
            by_arm=[column[rows] for column in self.by_arm],
            units=None,
            times=None,
            segments=self.segments and Labels(self.segments.names, self.segments.codes[rows]),
            features=[column[rows] for column in self.features],
            target=None if self.target is None else self.target[rows],
        )

    def by_segment(self) -> Iterator[tuple[str, Self]]:
        if self.segments:
            names, codes = self.segments
            bare, order = replace(self, segments=None, features=(), target=None), codes.argsort(kind="stable")
            parts = zip(names, np.split(order, np.bincount(codes, minlength=len(names)).cumsum()[:-1]), strict=True)
            yield from ((name, bare.take(rows)) for name, rows in parts if len(rows))

    @cached_property
    def rounding(self) -> float:
        """How far a logged probability may be from the true one. A split such as 0.25 and 0.75 is taken as exact."""
        if self.implied and np.ptp(self.least) == 0:
            return 0.0
        columns = self.by_arm or ([] if self.chosen is None else [self.chosen])
        return 0.0 if _are_multiples(columns, 0.05) else half_digit(columns)

    @cached_property
    def least(self) -> Array:
        """The least probability with which each arm was pulled; 1 if it never was."""
        least = np.ones(len(self.names))
        if self.chosen is not None:
            np.minimum.at(least, self.arms, self.chosen)
        return least

    @cached_property
    def is_constant(self) -> bool:
        """Whether each arm was always pulled with the same probability."""
        return self.chosen is not None and all(
            np.array_equal(self.chosen[rows], self.least[self.arms[rows]]) for rows in self._slices()
        )

    @cached_property
    def implied(self) -> Implied | None:
        """The probabilities that follow from a fixed split or a deterministic policy."""
        count = len(self.names)
        if self.by_arm or not self.is_constant:
            return None
        if self.least.min() == 1:
            return Implied(np.eye(count), np.arange(count))
        if abs(self.least.sum() - 1) < max(ROUNDING, count * half_digit([self.least])):
            return Implied(self.least[None] / self.least.sum(), np.zeros(count, dtype=int))
        return None

    @property
    def is_complete(self) -> bool:
        """Whether every arm's probability is known at every decision."""
        return bool(self.by_arm or self.implied)

    def stretches(self) -> Iterator[Stretch]:
        for rows in self._slices():
            arms, probabilities, available = self.arms[rows], None, None
            chosen = np.full(len(arms), np.nan) if self.chosen is None else self.chosen[rows]
            if self.by_arm:
                probabilities = np.stack([column[rows] for column in self.by_arm], axis=1)
                if (blank := np.isnan(probabilities)).any():
                    probabilities[blank], available = 0.0, ~blank
                probabilities /= probabilities.sum(axis=1, keepdims=True)
                chosen = probabilities[np.arange(len(arms)), arms]
            elif self.implied:
                chosen = self.implied.policies[self.implied.of_arm[arms], arms]
            yield Stretch(rows, arms, self.rewards[rows], chosen, probabilities, available)

    def policies(self) -> Iterator[tuple[Array, Array]]:
        """Rows of probabilities, and how many decisions each stands for. Needs a complete log."""
        if self.implied:
            yield self.implied.policies, np.bincount(self.implied.of_arm[self.arms])
        for part in self.stretches() if self.by_arm else ():
            assert part.probabilities is not None
            yield part.probabilities, np.ones(len(part.arms))

    def _slices(self) -> Iterator[slice]:
        """Short enough to stay in the processor's cache, and to plot the course of a small log."""
        width = len(self.names) if self.by_arm or self.target is not None else 4
        size = max(1, len(self) // 5000, min(_CELLS_AT_ONCE // width, len(self) // 60))
        return (slice(start, start + size) for start in range(0, len(self), size))


def as_read(arm: object) -> str:
    """An arm's name as it comes back from a file."""
    return normal(str(arm)).strip()


def half_digit(columns: Sequence[Array]) -> float:
    """Half of the last decimal place, if the numbers have at most four. Fewer than two count as two."""
    return next((step / 2 for step in (1e-2, 1e-3, 1e-4) if _are_multiples(columns, step)), 0.0)


def _are_multiples(columns: Sequence[Array], step: float) -> bool:
    parts = (
        column[at : at + _CELLS_AT_ONCE] / step for column in columns for at in range(0, len(column), _CELLS_AT_ONCE)
    )
    return not any(np.any(np.abs(part - part.round()) > 1e-6) for part in parts)
