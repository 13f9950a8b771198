"""Means over weighted runs, with 95% intervals that allow for skew."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from acebandits.jit.arrays import Floats, Matrix, json_numbers
from acebandits.jit.structs import Struct
from acebandits.reporting.formats import number, with_interval

STATISTICS = ("mean", "se", "low", "high")
_MOST_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A mean, its standard error and its 95% interval: four numbers, or four arrays that index together."""

    mean: Any
    se: Any
    low: Any
    high: Any

    @classmethod
    def exactly(cls, value: ArrayLike) -> Self:
        mean = np.asarray(value, dtype=float)[()]
        return cls(mean, mean * 0, mean, mean)

    @classmethod
    def of(cls, values: ArrayLike, weights: Floats | None = None) -> "Estimate":
        """From values with one run along the first axis. Without weights, all runs count the same."""
        runs = np.asarray(values, dtype=float)
        table = np.ascontiguousarray(runs.reshape(len(runs), -1))
        moments = Moments(table.shape[1])
        moments.call("add", table, np.ones(len(runs)) if weights is None else np.ascontiguousarray(weights))
        return moments.estimate().map(lambda part: part.reshape(runs.shape[1:])[()])

    def map(self, change: Any) -> "Estimate":
        return Estimate(*map(change, (self.mean, self.se, self.low, self.high)))

    def widened(self, below: ArrayLike, above: ArrayLike) -> "Estimate":
        """With an independent doubt added to each side of the interval."""
        low, high = np.hypot(self.mean - self.low, below), np.hypot(self.high - self.mean, above)
        return Estimate(self.mean, self.se, self.mean - low, self.mean + high)

    def allowing_for_unseen(self, runs: int, fall: Any, rise: Any, most: Any) -> "Estimate":
        """For a mean from 0 to `most`, where a run unlike any seen may be lower by `fall` or higher by `rise`."""
        mean, share = np.maximum(self.mean, 0.0), unseen_share(runs)
        room = np.maximum(most - mean, 0.0)
        wide = self.widened(share * fall, share * np.minimum(rise, room))
        return Estimate(mean, self.se, np.maximum(wide.low, 0.0), np.clip(wide.high, mean, mean + room))

    def stacked(self) -> Floats:
        """One array, with `STATISTICS` along the first axis."""
        return np.array([self.mean, self.se, self.low, self.high], dtype=float)

    def __getitem__(self, index: Any) -> "Estimate":
        return self.map(lambda part: part[index])

    def __repr__(self) -> str:
        return f"Estimate: {self}"

    def __str__(self) -> str:
        if np.ndim(self.mean) > 1 or np.size(self.mean) > _MOST_SHOWN:
            return f"mean, se, low and high, each of shape {np.shape(self.mean)}"
        if np.ndim(self.mean):
            return f"[{', '.join(str(self[place]) for place in range(len(self.mean)))}]"
        if not -math.inf < self.low < self.high < math.inf:
            return number(self.mean)
        return with_interval(self.mean, self.low, self.high)

    def to_dict(self) -> dict[str, Any]:
        """For strict JSON: what is infinite or unknown becomes None."""
        return {name: json_numbers(getattr(self, name)) for name in STATISTICS}


def unseen_share(runs: int) -> float:
    """The rule of three: so many of all possible runs may be unlike any of those that were seen."""
    return min(3 / runs, 1.0)


class Moments(Struct):
    """Running sums for many quantities. Runs are added one by one, so how they are grouped changes no bit."""

    # With w the weight and d the distance from the first run, the rows of `sums` hold the first run and the
    # sums of wd, w²d, w²d², w³d, w³d² and w³d³; then the largest weighted value. `weights` holds the sums of 1, w,
    # w² and w³.
    sums: Matrix
    weights: Floats

    def __init__(self, quantities: int) -> None:
        super().__init__(sums=np.zeros((8, quantities)), weights=np.zeros(4))

    def add(self, values: Matrix, weights: Floats) -> None:
        """Add runs. Columns of `values` past our quantities are left out."""
        sums = self.sums
        origin, first, mixed, second = sums[0], sums[1], sums[2], sums[3]
        low, middle, third, largest = sums[4], sums[5], sums[6], sums[7]
        for run in range(len(weights)):
            w, row = weights[run], values[run]
            if self.weights[0] == 0:
                for column in range(len(origin)):
                    origin[column] = row[column]
            for power in range(4):
                self.weights[power] += w**power
            for column in range(len(origin)):
                term = w * (row[column] - origin[column])
                first[column] += term
                mixed[column] += w * term
                second[column] += term * term
                low[column] += w * w * term
                middle[column] += w * term * term
                third[column] += term * term * term
                largest[column] = max(largest[column], w * row[column])

    @property
    def largest(self) -> Floats:
        return np.asarray(self.sums[7])

    def estimate(self) -> Estimate:
        """The self-normalised mean, with Hall's (1992) interval, which removes the skew of the t statistic."""
        from scipy.special import stdtrit

        runs, weight, weight2, weight3 = self.weights
        origin, first, mixed, second, low, middle, third, _ = self.sums
        shift = first / weight
        mean = origin + shift
        if runs < 2:
            return Estimate(mean, *np.full((3, len(mean)), np.nan))
        squares = np.maximum(second - shift * (2 * mixed - shift * weight2), 0.0)
        cubes = third - shift * (3 * middle - shift * (3 * low - shift * weight3))
        se = np.sqrt(squares * runs / (runs - 1)) / weight
        skew = np.clip(cubes / np.maximum(squares * np.sqrt(squares), 1e-300), -1, 1) / 3

        def end(quantile: float) -> Any:
            root = np.cbrt(1 + 3 * skew * (quantile - skew / 2))
            return mean - se * 3 * (quantile - skew / 2) / (root * root + root + 1)

        quantile = float(stdtrit(runs - 1, 0.975))
        return Estimate(mean, se, end(quantile), end(-quantile))
