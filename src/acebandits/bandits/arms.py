"""The distribution of one arm's rewards, in the user's units.

A new kind is a subclass of `Arm` here, with either its compiled draws in sampler.py or a table as its `drawn_as`.
Everything else asks the arm for its facts.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from acebandits.errors import LimitError, finite_number, positive_number, require
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_POISSON_MEAN, checked_reward

RAREST = 1e-16  # No uniform draw in double precision reaches further into a tail.
_MOST_VALUES_SHOWN = 10
_KINDS: dict[str, type["Arm"]] = {}


class Arm(ABC):
    """A subclass is a frozen dataclass with a `mean`. The defaults assume nothing of it, so are slow but right."""

    can_tilt: ClassVar[bool] = False  # Whether the sampler can tilt it, for importance sampling.

    if TYPE_CHECKING:
        __dataclass_fields__: ClassVar[dict[str, Any]]

        @property
        def mean(self) -> float: ...

    def __init_subclass__(cls) -> None:
        _KINDS.setdefault(cls.__name__, cls)

    @property
    @abstractmethod
    def variance(self) -> float: ...

    @property
    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The least and the greatest reward that can occur."""

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> float:
        """One reward, for code that is not compiled."""

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def drawn_as(self) -> "Arm":
        """What compiled code draws from: this arm, or a `Discrete` table of it."""
        return self

    @property
    def table_size(self) -> int:
        """About how many values `drawn_as` has. It is known without making that table."""
        return len(getattr(self, "values", ()))

    @property
    def spread(self) -> float:
        """Its standard deviation; or a finite stand-in, which sets the default range of unbounded rewards."""
        return math.sqrt(self.variance)

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.support[1] - self.support[0])

    @property
    def extent(self) -> tuple[float, float]:
        """The rewards that a bandit's range must hold, if the arm is bounded."""
        return self.support

    @property
    def sub_gaussian(self) -> float:
        """The σ of a bound on its tails: half the width if it is bounded, or the sd if it is Gaussian, or infinite."""
        return (self.support[1] - self.support[0]) / 2

    @property
    def drawn_support(self) -> tuple[float, float]:
        """The least and the greatest reward that compiled code can draw."""
        return self.support

    @property
    def can_leap(self) -> bool:
        """Leaps bound a sum by Bernstein's inequality, so draws must be bounded or Gaussian."""
        return all(map(math.isfinite, self.drawn_as.drawn_support)) or self.sub_gaussian < math.inf

    @property
    def quick_sums_from(self) -> float:
        """The number of rewards from which the sampler should draw their sum at once, and not each of them."""
        return math.inf

    @property
    def normal_sums_from(self) -> float:
        """The number of rewards from which a stride may take their sum to be normal, if no exact draw applies."""
        return math.inf

    def parameters(self, low: float, scale: float) -> Sequence[float] | Array:
        """What the sampler needs besides the moments and the support, for rewards rescaled to (x − low) / scale."""
        return []

    def to_dict(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **{field.name: getattr(self, field.name) for field in fields(self)}}

    @staticmethod
    def from_dict(values: Mapping[str, Any]) -> "Arm":
        require(values["kind"] in _KINDS, f"this release has no reward law {values['kind']!r}; upgrade acebandits.")
        # The constructor would normalise probabilities again, which can move their last bit.
        arm = object.__new__(_KINDS[values["kind"]])
        for field in fields(arm):
            value = values[field.name]
            vars(arm)[field.name] = tuple(value) if isinstance(value, list) else value
        return arm


@dataclass(frozen=True, init=False)
class Discrete(Arm):
    """Finitely many reward values, such as ratings or observed rewards.

    `weights` are probabilities or counts. Without them each entry of `values` counts once.
    """

    can_tilt = True

    values: tuple[float, ...]
    probabilities: tuple[float, ...]

    def __init__(self, values: ArrayLike, weights: ArrayLike | None = None) -> None:
        points = np.asarray(values, dtype=float)
        mass = np.ones_like(points) if weights is None else np.asarray(weights, dtype=float)
        require(points.ndim == 1 and points.size, "a discrete arm has no values; give a list of rewards.")
        require(mass.shape == points.shape, "a discrete arm needs one weight for each value.")
        require(np.isfinite(points).all(), "a reward is NaN or infinite; give finite rewards.")
        checked_reward(points[np.abs(points).argmax()], "a reward")
        require(
            np.isfinite(mass).all() and mass.min() >= 0 and mass.sum() > 0,
            "a discrete arm's weights must be finite, not negative, and not all 0.",
        )
        distinct, position = np.unique(points, return_inverse=True)
        object.__setattr__(self, "values", tuple(distinct.tolist()))
        object.__setattr__(self, "probabilities", tuple((np.bincount(position, mass) / mass.sum()).tolist()))

    @cached_property
    def mean(self) -> float:
        return math.fsum(value * p for value, p in zip(self.values, self.probabilities, strict=True))

    @cached_property
    def variance(self) -> float:
        return float(np.square(np.subtract(self.values, self.mean)) @ self.probabilities)

    @cached_property
    def support(self) -> tuple[float, float]:
        possible = np.flatnonzero(self.probabilities)
        return self.values[possible[0]], self.values[possible[-1]]

    @property
    def extent(self) -> tuple[float, float]:
        return self.values[0], self.values[-1]  # A rating that nobody gave still belongs to the scale.

    @property
    def quick_sums_from(self) -> float:
        possible = len(self.values) - self.probabilities.count(0.0)
        return min(64.0 * (possible - 1), 1024.0 + 4 * possible)

    def __repr__(self) -> str:
        if len(self.values) > _MOST_VALUES_SHOWN:
            return f"Discrete({len(self.values):,} values from {self.values[0]:g} to {self.values[-1]:g})"
        return f"{self.name}(values={self.values}, probabilities={self.probabilities})"

    def sample(self, rng: np.random.Generator) -> float:
        return float(rng.choice(self.values, p=self.probabilities))

    def parameters(self, low: float, scale: float) -> Sequence[float] | Array:
        """Its possible values in rising order; and then, for each, the probability of that value or more."""
        values, probabilities = np.array([self.values, self.probabilities])[:, np.flatnonzero(self.probabilities)]
        at_least = probabilities[:0:-1].cumsum()[::-1]
        return np.concatenate([(values - low) / scale, [1.0], at_least])


class Bernoulli(Discrete):
    """A reward of 1 with probability `mean`, otherwise 0."""

    def __init__(self, mean: float) -> None:
        p = finite_number(mean, "a mean")
        require(0 <= p <= 1, f"a mean of {p:g} is not a probability; give means from 0 to 1.")
        moments = {"mean": p, "variance": p * (1 - p), "support": (float(p == 1), float(p > 0))}
        vars(self).update(values=(0.0, 1.0), probabilities=(1 - p, p), **moments)

    def __repr__(self) -> str:
        return f"Bernoulli({self.mean})"


class Constant(Discrete):
    """The same reward every time."""

    def __init__(self, value: float) -> None:
        super().__init__([finite_number(value, "a constant reward")])

    def __repr__(self) -> str:
        return f"Constant({self.mean})"


@dataclass(frozen=True)
class Beta(Arm):
    """A Beta(`alpha`, `beta`) reward, stretched over [`low`, `high`]."""

    can_tilt = True

    alpha: float
    beta: float
    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        for name in ("alpha", "beta"):
            shape = finite_number(getattr(self, name), f"a Beta arm's {name}")
            require(shape > 0, f"a Beta arm's {name} is {shape:g}; give a number above 0.")
        require(-math.inf < self.low < self.high < math.inf, "a Beta arm needs finite ends with low < high.")
        checked_reward(max(self.low, self.high, key=abs), "an end of a Beta arm")

    @property
    def mean(self) -> float:
        return self.low + (self.high - self.low) * self.alpha / (self.alpha + self.beta)

    @property
    def variance(self) -> float:
        return (self.mean - self.low) * (self.high - self.mean) / (self.alpha + self.beta + 1)

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def normal_sums_from(self) -> float:
        """Such a sum has a skewness under 1/16, and is about 16 standard deviations or more from either end."""
        a, b = self.alpha, self.beta
        return 256 * max(4 * ((a - b) / (a + b + 2)) ** 2 * (a + b + 1) / a / b, 1.0)

    def sample(self, rng: np.random.Generator) -> float:
        return self.low + (self.high - self.low) * rng.beta(self.alpha, self.beta)

    def parameters(self, low: float, scale: float) -> Sequence[float] | Array:
        """Its shapes; and then room for a tilt, and for the sum of that tilt's series."""
        return [self.alpha, self.beta, 0.0, 1.0]


@dataclass(frozen=True)
class Gaussian(Arm):
    """A normal reward. It is unbounded, so some policies refuse it."""

    can_tilt = True

    mean: float
    sd: float = 1.0

    def __post_init__(self) -> None:
        checked_reward(self.mean, "a mean")
        sd = checked_reward(self.sd, "a standard deviation")
        require(sd > 0, f"a standard deviation is {sd:g}; give a number above 0, or use a constant arm.")

    @property
    def variance(self) -> float:
        return self.sd**2

    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def sub_gaussian(self) -> float:
        return self.sd

    @property
    def quick_sums_from(self) -> float:
        return 32.0

    def sample(self, rng: np.random.Generator) -> float:
        return rng.normal(self.mean, self.sd)


@dataclass(frozen=True)
class Poisson(Arm):
    """A count with this mean, such as a visitor's page views."""

    mean: float

    def __post_init__(self) -> None:
        mean = vars(self)["mean"] = positive_number(self.mean, "a Poisson arm's mean")
        require(
            mean <= MAX_POISSON_MEAN,
            f"a Poisson arm's mean is {mean:g}, and the limit is {MAX_POISSON_MEAN:,}; use a Gaussian arm.",
            LimitError,
        )

    @property
    def variance(self) -> float:
        return self.mean

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def _counts(self) -> range:
        """All those that a draw can reach, and a few more."""
        reach = 9 * math.sqrt(self.mean) + 20
        return range(max(int(self.mean - reach), 0), int(self.mean + reach))

    @property
    def table_size(self) -> int:
        return len(self._counts)

    @cached_property
    def drawn_as(self) -> Arm:
        counts = np.arange(self._counts.start, self._counts.stop)
        logs = np.cumsum(np.log(self.mean / np.maximum(counts, 1)))
        weights = np.exp(logs - logs.max())
        kept = (weights > RAREST / 100) | (counts <= 1)
        return Discrete(counts[kept], weights[kept])

    def sample(self, rng: np.random.Generator) -> float:
        return float(rng.poisson(self.mean))


@dataclass(frozen=True)
class Exponential(Arm):
    """An exponential reward with this mean, which is one over its rate."""

    can_tilt = True

    mean: float

    def __post_init__(self) -> None:
        vars(self)["mean"] = checked_reward(positive_number(self.mean, "an exponential arm's mean"), "a mean")

    @property
    def variance(self) -> float:
        return self.mean**2

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def drawn_support(self) -> tuple[float, float]:
        return 0.0, 37 * self.mean  # A draw is −mean · ln u, and no uniform u is below 2⁻⁵³.

    @property
    def normal_sums_from(self) -> float:
        """Such a sum has a skewness under 1/16."""
        return 1024.0

    def sample(self, rng: np.random.Generator) -> float:
        return rng.exponential(self.mean)
