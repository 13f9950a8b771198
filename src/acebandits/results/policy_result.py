"""What was found for one policy. Everything is in the user's units."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acebandits.errors import InputError, suggestion
from acebandits.jit.arrays import Array, Floats, Ints, Matrix
from acebandits.reporting.blocks import Heading, Table
from acebandits.reporting.document import Document, Documented
from acebandits.reporting.formats import plural
from acebandits.results.estimates import Estimate
from acebandits.results.measures import MEASURES
from acebandits.results.quantiles import weighted_quantiles

Status = Literal["finite", "infinite", "censored"]


class _ByMeasure(SimpleNamespace):
    """It has an attribute for each of its measures."""

    def __repr__(self) -> str:
        shapes = (
            f"{name} {list(np.shape(value.mean if isinstance(value, Estimate) else value))}"
            for name, value in vars(self).items()
            if name != "paths"
        )
        return f"{type(self).__name__}({', '.join(shapes)})"

    def measures(self) -> dict[str, Any]:
        """In the table's order. An exact or an older result may lack some."""
        return {name: vars(self)[name] for name in MEASURES if name in vars(self)}


class Curves(_ByMeasure):
    """An `Estimate` of each measure, by time and then by any ε or arm.

    With no horizon, only N_ε goes past the regret horizon.
    """

    times: Ints

    @property
    def regret_times(self) -> Ints:
        return self.times[: len(self.regret.mean)]


class Runs(_ByMeasure):
    """Each run's final value of each measure, with the run along the first axis. Any average must use `weight`.

    Where the policy gap was probed, a run's `sample_complexity` is an unbiased estimate.
    """

    weight: Floats
    rounds: Floats  # The round that the run reached.
    censored: NDArray[np.bool_]  # By run and ε.
    paths: dict[str, Array]  # By run and time: every measure with `paths`, or "peak_gap" with `every_round`.
    means: Matrix | None = None  # The true mean of each arm, where every run drew its own bandit.
    best_pulls: Floats | None = None  # The pulls of each round's best arm, where the means vary.

    def arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def __len__(self) -> int:
        return len(self.weight)


@dataclass(frozen=True, eq=False, repr=False)
class PolicyResult(Documented):
    policy: str
    epsilons: tuple[float, ...]
    status: tuple[Status, ...]
    # For each ε, what is proved about E[N_ε] over all time ("zero", "finite", "infinite" or "unknown"), and why.
    outlooks: tuple[tuple[str, str], ...]
    curves: Curves
    runs: Runs | None = None  # None for an exact result.
    probed: bool = False
    sampled: bool = False  # Whether the policy gap was estimated from samples, for want of a formula.
    strided: bool = False  # Whether any run took strides, which are approximate.
    ignores_context: bool = False  # Whether the bandit has contexts that the policy cannot read.
    dropped_mass: float = 0.0  # The probability of the states that an exact result left out.
    # By measure: the least that the final interval allows a run unlike any seen to add.
    unseen: dict[str, Any] = field(default_factory=dict)
    # For each ε, a bound on what the runs that were cut off left out of the mean count, or None if there is none.
    remainders: tuple[float | None, ...] = ()

    @cached_property
    def sample_complexity(self) -> Estimate:
        """E[N_ε] for each ε. The interval's upper end includes any bound on what cut-off runs left out."""
        counts: Estimate = self.curves.sample_complexity[-1].map(lambda part: np.where(self._infinite, math.inf, part))
        return replace(counts, high=counts.high + np.nan_to_num(self.left_out, posinf=0.0))

    @cached_property
    def left_out(self) -> Floats:
        """For each ε, the most that cutting runs off can have taken from the count. Infinite if nothing bounds it."""
        bounds = self.remainders or [0.0 if status == "finite" else None for status in self.status]
        return np.array([math.inf if bound is None else bound for bound in bounds])

    @property
    def cut_short(self) -> NDArray[np.bool_]:
        """By run and ε, whether the count may lack something. No run waits for a count whose mean is infinite."""
        assert self.runs is not None
        return self.runs.censored | self._infinite

    @cached_property
    def counted_until(self) -> Floats:
        """For each ε, the last round up to which no run's count lacks anything."""
        if self.runs is None:
            return np.full(len(self.epsilons), math.inf)
        cut = self.cut_short & np.array([status != "finite" for status in self.status], dtype=bool)
        return np.asarray(np.where(cut, self.runs.rounds[:, None], math.inf).min(axis=0))

    @property
    def _infinite(self) -> NDArray[np.bool_]:
        return np.array([status == "infinite" for status in self.status], dtype=bool)

    def __getattr__(self, name: str) -> Estimate:
        """The final estimate of any other measure, such as `regret`, `lenient_regret`, `policy_gap` or `pulls`."""
        if name not in MEASURES or name not in vars(self.curves):
            raise AttributeError(self._lacks(name), name=name, obj=self)
        curve: Estimate = getattr(self.curves, name)
        return curve[-1]

    def curve(self, measure: str) -> Estimate:
        """A measure over time, by a name that a user gave."""
        if measure not in self.curves.measures():
            raise InputError(self._lacks(measure))
        found: Estimate = getattr(self.curves, measure)
        return found

    @staticmethod
    def _lacks(name: str) -> str:
        known = [each for each, measure in MEASURES.items() if measure.estimated]
        if name not in known:
            return f"there is no measure {name!r}; {suggestion(name, known)}"
        option = MEASURES[name].option
        return f"this result has no {name}; simulate again" + (f" with `{option}=`." if option else ".")

    def document(self) -> Document:
        measures = self.curves.measures()
        counts = enumerate(zip(self.epsilons, self.status, strict=True))
        rows = [["sample_complexity", f"{e:g}", str(self.sample_complexity[i]), status] for i, (e, status) in counts]
        rows += [[name, "", str(getattr(self, name)), ""] for name in measures if MEASURES[name].axis is None]
        others = [name for name in measures if MEASURES[name].axis and name != "sample_complexity"]
        heading = Heading(self.policy, plural(len(self.runs), "run") if self.runs else "exact values")
        table = Table(["measure", "ε", "mean (95% interval)", ""], rows, text_columns=2)
        return Document([heading, table, f"It also has {', '.join(others)}, curves and runs."])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.curves.measures()]

    @property
    def precision(self) -> float:
        """The widest half-interval, relative to its mean, among the finite counts; or that of regret if none."""
        counts = self.curves.sample_complexity[-1]
        judged = counts[np.isfinite(self.sample_complexity.mean) & (counts.mean > 0)]
        if not len(judged.mean):
            judged = self.regret
        return float(np.max((judged.high - judged.low) / np.maximum(2 * judged.mean, 1e-300)))

    def certainty_quantiles(self, levels: ArrayLike) -> Floats:
        """The rounds by which these shares of runs were certain. It is infinite where too few ever were."""
        self.curve("chance_certain")
        assert self.runs is not None
        rounds = np.where(self.runs.chance_certain > 0, self.runs.rounds_to_certainty, math.inf)
        return weighted_quantiles(rounds, self.runs.weight, levels)
