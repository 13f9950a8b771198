"""What is known of each arm once its rows are added up, and the bandit that this suggests."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from acebandits.bandits.arms import Arm, Constant, Discrete, Gaussian
from acebandits.bandits.bandit import Bandit, gaussian_range
from acebandits.errors import FileError, require
from acebandits.jit.arrays import Floats

if TYPE_CHECKING:
    from acebandits.files.roles.layout import Form


class Histogram(NamedTuple):
    """How often each reward was seen."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, rewards: Floats, weights: Floats) -> Self:
        values, which = np.unique(rewards, return_inverse=True)
        return cls(values, np.bincount(which, weights).astype(float))


@dataclass(frozen=True, eq=False)
class ArmTotals:
    """The evidence on each arm. Unlike in a bandit, an arm may have no observations; its mean is then NaN.

    `counts` is None if the file gives none. `successes` counts the trials that had any reward, for the forms
    "successes" and "revenue". `sds` belongs to "gaussian", and `histograms` to "votes" and "rewards".
    `metric` is the column of results, and `columns` says how each column was read.
    """

    form: "Form"
    metric: str
    names: tuple[str, ...]
    means: Floats
    counts: Floats | None = None
    successes: Floats | None = None
    sds: Floats | None = None
    histograms: tuple[Histogram, ...] | None = None
    reward_range: tuple[float, float] | None = None
    columns: str = ""

    def __repr__(self) -> str:
        return f"<ArmTotals: {self.form} of {self.metric!r} for {len(self.names):,} arms>"

    @property
    def note(self) -> str:
        """Which columns were used and how, for the user to check."""
        if self.reward_range or (ends := self._range() or (0, 1)) == (0, 1):
            return self.columns
        return (
            f"{self.columns} Policies take {ends[0]:.4g} to {ends[1]:.4g} as the reward range: "
            "the means, and the largest standard deviation to either side."
        )

    @property
    def squares(self) -> Floats | None:
        """The sum of each arm's squared rewards, where the file shows how they vary and they are not just 0 or 1."""
        if self.histograms is not None:
            return np.array([counts @ values**2 for values, counts in self.histograms])
        if self.sds is None or self.counts is None:
            return None
        return np.nan_to_num(self.counts * (self.sds**2 + self.means**2))

    def bandit(self) -> Bandit:
        """The bandit that takes the evidence at face value."""
        for name, mean in zip(self.names, self.means.tolist(), strict=True):
            require(
                not math.isnan(mean),
                f"arm {name!r} has no observations yet, so its mean is unknown; add some or leave it out.",
                FileError,
            )
        return Bandit(self._arms(), self.names, self._range(), self.counts)

    def part(self, arms: slice) -> Self:
        """The totals of some of the arms."""
        names = ("names", "means", "counts", "successes", "sds", "histograms")
        fields: dict[str, Any] = {name: getattr(self, name) for name in names}
        return replace(self, **{name: values[arms] for name, values in fields.items() if values is not None})

    def _arms(self) -> list[Arm | float]:
        means = self.means.tolist()
        if self.histograms is not None:
            return [Discrete(values.tolist(), counts.tolist()) for values, counts in self.histograms]
        if self.sds is not None:
            pairs = zip(means, self.sds.tolist(), strict=True)
            return [Gaussian(mean, sd) if sd else Constant(mean) for mean, sd in pairs]
        if self.form == "revenue" and self.successes is not None and self.counts is not None:
            rates = (self.successes / self.counts).tolist()
            return [
                Discrete([0, mean / rate], [1 - rate, rate]) if rate else Constant(0)
                for mean, rate in zip(means, rates, strict=True)
            ]
        if self.form != "means" or self.reward_range is None:
            return list(means)
        # Of an arm known only by its mean, each reward is at one end of the range.
        low, high = self.reward_range
        for mean in means:
            require(
                low <= mean <= high, f"a mean of {mean:g} is outside the reward range {low:g} to {high:g}; widen it."
            )
        return [Discrete([low, high], [high - mean, mean - low]) for mean in means]

    def _range(self) -> tuple[float, float] | None:
        if self.reward_range or self.sds is None or not np.any(self.sds > 0):
            return self.reward_range
        return gaussian_range(self.means[~np.isnan(self.means)].tolist(), self.sds[self.sds > 0].tolist())
