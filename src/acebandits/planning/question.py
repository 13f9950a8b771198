"""What a plan is asked, and what follows from that before any policy is played."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from acebandits.files.arms.totals import ArmTotals
from acebandits.jit.arrays import Array
from acebandits.live.settings import Options
from acebandits.maths.threshold import exceeds
from acebandits.planning.scenarios import Scenarios
from acebandits.planning.schedule import Schedule

SIGNIFICANCE = 0.05  # Two-sided.
POWER = 0.8


def visitors_per_arm(
    first: float, second: float, *, square_per_mean: float = 1.0, significance: float = SIGNIFICANCE
) -> int:
    """For the two-proportion z-test with a pooled variance, and no continuity correction.

    A reward with mean μ has variance μ (`square_per_mean` − μ), which is μ (1 − μ) for conversions.

    >>> visitors_per_arm(0.03, 0.033)
    53211
    """

    def variance(mean: float) -> float:
        return max(mean * (square_per_mean - mean), 0.0)

    score = NormalDist().inv_cdf
    if_equal = score(1 - significance / 2) * math.sqrt(2 * variance((first + second) / 2))
    if_not = score(POWER) * math.sqrt(variance(first) + variance(second))
    return max(math.ceil(((if_equal + if_not) / (second - first)) ** 2), 1)


@dataclass(frozen=True)
class Size:
    """An even split that tells the control's mean from another."""

    control_mean: float
    other_mean: float
    per_arm: int
    days: float  # Until so many count, in whole days or, in a plan of hours, whole hours.
    # With the 5% shared among all the comparisons with the control (Bonferroni).
    per_arm_corrected: int


@dataclass(frozen=True, eq=False)
class Question:
    totals: ArmTotals
    scenarios: Scenarios  # One for each run.
    posterior: Scenarios  # Many more, for what needs no simulation and so need not rest on a few runs.
    schedule: Schedule
    control: str
    epsilon: float  # The smallest lift that matters, in reward a visitor.
    value: float | None  # Money for each unit of reward.
    seed: int
    # With a warm start: what policies start from, and the options of `live create` that read the same.
    earlier_totals: Options
    warm_start: dict[str, object]

    def is_bad(self, gaps: Array) -> Array:
        return np.asarray(exceeds(gaps / self.scenarios.scale, self.epsilon / self.scenarios.scale))

    @property
    def control_mean(self) -> float:
        return float(self.scenarios.usual_means[self.scenarios.names.index(self.control)])

    @property
    def leader(self) -> str:
        """The arm to ship without any test. One that has never converted could lead only by the prior's skew."""
        expected = np.where(self.totals.means > 0, self.posterior.means.mean(axis=0), 0)
        return self.totals.names[expected.argmax()] if expected.any() else self.control

    def risk_of(self, arm: str) -> float:
        """The chance that it is more than ε below the best."""
        return float(self.is_bad(self.posterior.gaps[:, self.totals.names.index(arm)]).mean())

    @property
    def blind_risk(self) -> float:
        """The same for an arm picked by lot."""
        return float(self.is_bad(self.scenarios.gaps).mean())

    @property
    def required_size(self) -> Size:
        """The fixed A/B test that finds the smallest lift that matters."""
        return self._size(self.epsilon)

    @property
    def size_for_leader(self) -> Size | None:
        """The fixed A/B test that finds the lift of the file's leader, if that is above the control."""
        lift = float(self.scenarios.usual_means[self.scenarios.names.index(self.leader)]) - self.control_mean
        return self._size(lift) if lift > 1e-6 * self.control_mean else None

    def _size(self, lift: float) -> Size:
        """`lift` is in reward a visitor. Where there is no room for it above the control, it is a drop."""
        scenarios, mean, arms = self.scenarios, self.control_mean, len(self.scenarios.names)
        square_per_mean = scenarios.square_per_mean(scenarios.names.index(self.control))
        other = mean + lift if mean + lift <= scenarios.scale else mean - lift
        plain, corrected = (
            visitors_per_arm(mean, other, square_per_mean=square_per_mean, significance=SIGNIFICANCE / tests)
            for tests in (1, arms - 1)
        )
        looks = self.schedule.looks_in((plain * arms + self.schedule.unheard) / self.schedule.per_day)
        return Size(mean, other, plain, self.schedule.in_days(max(looks, 1)), corrected)
