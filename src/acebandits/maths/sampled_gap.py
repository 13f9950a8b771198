"""A policy gap that has no formula, from unbiased samples of it: as many as it takes to place it beside each ε."""

import math

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import padded
from acebandits.jit.structs import Struct
from acebandits.maths.threshold import exceeds

_PRECISION = 0.05  # The least standard error, as a share of ε.
_CLEAR, _CLEAR_WHEN_POOLED, _POOL_IS_BAD = 2.5, 6.0, 4.0  # In standard errors.
_LEAST_POOLED = 16


class SampledGap(Struct):
    """Call `begin`, then `add` while it `wants_more`, then `finish`. Call `restart` before each run.

    Sampling stops when each ε is clear of the mean, or is known to a standard error of `_PRECISION` times ε. Rounds
    closer than that are misjudged in both directions, which leaves a bias of the order of its square.
    """

    epsilons: Floats
    low: float
    high: float
    count: float
    total: float  # Of the samples less `low`, as is `squares`.
    squares: float
    next_look: float
    # By ε, over the run: how many estimates were not clear of it, and their distances from it in standard errors.
    close_calls: Floats
    distance_sums: Floats
    distance_squares: Floats

    def __init__(self, epsilons: Floats) -> None:
        pooled = {name: padded(len(epsilons)) for name in ("close_calls", "distance_sums", "distance_squares")}
        super().__init__(epsilons=epsilons, **pooled)

    def restart(self) -> None:
        for row in (self.close_calls, self.distance_sums, self.distance_squares):
            rows.fill(row, 0.0)

    def begin(self, low: float, high: float) -> None:
        """For samples that lie from `low` to `high`. If no ε does, one is enough."""
        self.low, self.high, self.next_look = low, high, 1.0
        self.count = self.total = self.squares = 0.0

    @inlined
    def add(self, sample: float) -> None:
        self.count += 1
        self.total += sample - self.low
        self.squares += (sample - self.low) ** 2

    @inlined
    def wants_more(self) -> bool:
        return self.count < self.next_look or self._is_unsure()

    def finish(self) -> float:
        """The estimate. As the sample's size depends on it, use it only to compare with ε.

        A gap that stays at ε, as that of uniform exploration may, would be called bad in half the rounds. So once
        a run's close calls are many and alike, they are judged together, and a tie is not bad.
        """
        gap = self.low + self.total / self.count
        for index, epsilon in enumerate(self.epsilons):
            if self._is_close(gap, index):
                distance = (gap - epsilon) / self._error(epsilon)
                self.close_calls[index] += 1
                self.distance_sums[index] += distance
                self.distance_squares[index] += distance**2
                if self._is_pooled(index):
                    is_bad = self.distance_sums[index] > _POOL_IS_BAD * math.sqrt(self.close_calls[index])
                    gap = epsilon + abs(gap - epsilon) if is_bad else min(gap, epsilon)
        return gap

    def _is_unsure(self) -> bool:
        self.next_look = 1.15 * self.count
        gap = self.low + self.total / self.count
        for index, epsilon in enumerate(self.epsilons):
            if self._is_close(gap, index) and self._error(epsilon) > _PRECISION * epsilon:
                return True
        return False

    def _is_close(self, gap: float, index: int) -> bool:
        epsilon, clearance = self.epsilons[index], _CLEAR_WHEN_POOLED if self._is_pooled(index) else _CLEAR
        is_in_range = exceeds(self.high, epsilon) and not exceeds(self.low, epsilon)
        return bool(is_in_range and abs(gap - epsilon) < clearance * self._error(epsilon))

    def _error(self, epsilon: float) -> float:
        """The mean's standard error: as seen, or if more, as it would be at a gap of ε. It allows for two outliers."""
        mean, height = self.total / self.count, epsilon - self.low
        at_epsilon = height * (self.squares / self.total - height) if self.total > 0 else 0.0
        variance = max(self.squares / self.count - mean * mean, at_epsilon, 0.0)
        return math.sqrt((variance + 2 * (self.high - self.low) ** 2 / self.count) / self.count)

    def _is_pooled(self, index: int) -> bool:
        """Whether the close calls vary no more than those of one fixed gap would, by a chi-squared test."""
        count, total, squares = self.close_calls[index], self.distance_sums[index], self.distance_squares[index]
        return bool(count >= _LEAST_POOLED and squares - total * total / count < count + 4 * math.sqrt(2 * count))
