"""SciPy's distributions as arms: as one of ours where there is one, and otherwise as a table to draw from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from acebandits.bandits.arms import RAREST, Arm, Beta, Discrete, Exponential, Gaussian, Poisson
from acebandits.errors import UnsupportedError, brief, require
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_POISSON_MEAN

_CELL = 1e-6  # The most that a cell's probability times its width may be, in units of the spread.
_EXACT_STEPS = 4096  # Every whole number this near the median is in the table. Further ones are thinned.
_MOST_VALUES = 200_000


@dataclass(frozen=True)
class Tabulated(Arm):
    """A SciPy distribution, as its own mean, variance and support, and a table to draw from.

    Being only numbers, it is saved, loaded and sent to workers without any of the user's code.
    """

    description: str
    mean: float
    sd: float | None  # None stands for infinity here and in `ends`, as JSON has none.
    ends: tuple[float | None, float | None]
    values: tuple[float, ...]
    probabilities: tuple[float, ...]

    def __repr__(self) -> str:
        return self.description

    @property
    def name(self) -> str:
        return self.description

    @property
    def variance(self) -> float:
        return math.inf if self.sd is None else self.sd**2

    @property
    def support(self) -> tuple[float, float]:
        low, high = self.ends
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def spread(self) -> float:
        """Without a variance, it is the mean distance from the mean."""
        return self.sd or float(np.abs(np.subtract(self.values, self.mean)) @ self.probabilities)

    @cached_property
    def drawn_as(self) -> Arm:
        return Discrete(self.values, self.probabilities)

    def sample(self, rng: np.random.Generator) -> float:
        return self.drawn_as.sample(rng)


def is_scipy(candidate: object) -> bool:
    """Users subclass SciPy's distributions, and its classes are not all public."""
    return any(kind.__module__.startswith("scipy.stats") for kind in type(candidate).__mro__)


def from_scipy(source: Any) -> Arm:
    """As one of our own arms where it is one, since those have exact sums and divergences."""
    frozen = hasattr(source, "dist")
    require(
        hasattr(source, "support"), f"an arm's reward is one number, which a {type(source).__name__} does not give."
    )
    require(
        frozen or not getattr(source, "numargs", 0),
        "a SciPy distribution has no parameters yet; give them, as in scipy.stats.pareto(3).",
    )
    family = (source.dist.name if frozen else getattr(source, "name", type(source).__name__)).lower()
    given = [*map(str, source.args), *(f"{key}={value}" for key, value in source.kwds.items())] if frozen else []
    description = brief(f"{family}({', '.join(given)})" if hasattr(source, "rvs") else source)
    mean = source.mean()
    require(np.ndim(mean) == 0, f"{description} is several distributions; give one for each arm.")
    require(
        np.isfinite(mean),
        f"{description} has no finite mean, so gaps and regret are undefined; check its parameters.",
        UnsupportedError,
    )
    low, high = map(float, source.support())
    # By class, as a user's own distribution may have any name.
    match type(getattr(source, "dist", source)).__name__:
        case "norm_gen" | "Normal" | "StandardNormal":
            return Gaussian(float(mean), float(_method(source, "std", "standard_deviation")()))
        case "expon_gen" if low == 0:
            return Exponential(mean)
        case "poisson_gen" if low == 0 and 0 < mean <= MAX_POISSON_MEAN:
            return Poisson(mean)
        case "beta_gen":
            shapes = dict(zip("ab", source.args, strict=False)) | source.kwds
            return Beta(float(shapes["a"]), float(shapes["b"]), low, high)
    table = Discrete(*_table_of(source))
    if (table.values[0], table.values[-1]) == (low, high):
        return Discrete(table.values, table.probabilities)
    variance = float(_method(source, "var", "variance")())
    sd = math.sqrt(variance) if 0 <= variance < math.inf else None
    ends = low if math.isfinite(low) else None, high if math.isfinite(high) else None
    return Tabulated(description, float(mean), sd, ends, table.values, table.probabilities)


def _method(source: Any, classic: str, newer: str) -> Callable[..., Any]:
    """SciPy's frozen distributions and its newer random variables name their methods differently."""
    found: Callable[..., Any] = getattr(source, classic, None) or getattr(source, newer)
    return found


def _table_of(source: Any) -> tuple[Array, Array]:
    with np.errstate(all="ignore"):
        if hasattr(listed := getattr(source, "dist", source), "xk"):
            return listed.xk + (source.support()[0] - listed.xk[0]), listed.pk
        median = float(source.median())
        values, mass = (
            _lattice(source, median) if hasattr(source, "pmf") and source.pmf(median) > 0 else _cells(source, median)
        )
    require(
        np.isfinite(values).all() and abs(mass.sum() - 1) < 1e-6,
        "SciPy's probabilities for this distribution do not add up to 1; give samples of it to Discrete.",
        UnsupportedError,
    )
    return values[mass > 0], mass[mass > 0]


def _lattice(source: Any, median: float) -> tuple[Array, Array]:
    """A value that is kept stands for those up to half-way to its neighbours."""
    far = np.geomspace(_EXACT_STEPS, 1e15, 8 * _EXACT_STEPS).round()
    steps = np.append(np.arange(_EXACT_STEPS), far)
    if source.pmf(median + np.array([-1, 1]) * _EXACT_STEPS).max() < RAREST**2:
        steps = steps[:_EXACT_STEPS]
    values = np.unique(np.clip(median + np.append(-steps, steps), *source.support()))
    gaps = np.diff(values, prepend=values[0] - 1, append=values[-1] + 1)
    mass = source.pmf(values) * (gaps[:-1] + gaps[1:]) / 2
    kept = np.minimum(np.cumsum(mass), np.cumsum(mass[::-1])[::-1]) > RAREST
    return values[kept], mass[kept]


def _cells(source: Any, median: float) -> tuple[Array, Array]:
    """Each side of the median is worked out from its own tail, which keeps the digits of small probabilities."""
    lower, upper = _method(source, "ppf", "icdf"), _method(source, "isf", "iccdf")
    spread = max(float(upper(0.25) - lower(0.25)), abs(float(source.mean()) - median))
    limit, tails = _CELL * spread, np.geomspace(0.25, RAREST, 16)
    below, below_mass = _side(lambda x: source.cdf(-x), np.append(-median, -lower(tails)), limit)
    above, above_mass = _side(_method(source, "sf", "ccdf"), np.append(median, upper(tails)), limit)
    return np.append(-below, above), np.append(below_mass, above_mass)


def _side(beyond: Callable[[Array], Array], edges: Array, limit: float) -> tuple[Array, Array]:
    """Halve cells until each is small, and give each one's mean, by Simpson's rule, and its probability."""
    edges = np.unique(edges[np.isfinite(edges)])
    low, high, tail = edges[:-1], edges[1:], beyond(edges)
    at_low, at_high = tail[:-1], tail[1:]
    values, masses = [edges[-1:]], [tail[-1:]]
    while len(low):
        require(len(low) < _MOST_VALUES, "this distribution's tails are too heavy to simulate.", UnsupportedError)
        middle, mass = (low + high) / 2, at_low - at_high
        at_middle = np.clip(beyond(middle), at_high, at_low)
        split = (mass * (high - low) > limit) & (low < middle) & (middle < high)
        values.append((low + (high - low) * (1 + 4 * (at_middle - at_high) / mass) / 6)[~split & (mass > 0)])
        masses.append(mass[~split & (mass > 0)])
        low, high = np.append(low[split], middle[split]), np.append(middle[split], high[split])
        at_low, at_high = np.append(at_low[split], at_middle[split]), np.append(at_middle[split], at_high[split])
    return np.concatenate(values), np.concatenate(masses)
