"""One way of spending the traffic, summed up over the runs. Every interval is a 95% one for the simulation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv

from acebandits.jit.arrays import Array
from acebandits.planning.runs import Runs
from acebandits.results.estimates import Estimate

Kind = Literal["policy", "ab_test", "no_test"]


class Day(NamedTuple):
    """A quantile of the day of certainty and its interval. None is "not within the plan"."""

    day: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    kind: Kind
    policy: str | None  # What to run live; None without a test.
    test_days: float  # For how long traffic is split.
    runs: Runs = field(repr=False)
    value: float | None  # Money for each unit of reward.
    # The same on fewer runs, by how the rates move.
    under: Mapping[str, "Outcome"] = field(default_factory=dict, repr=False)

    @cached_property
    def lost(self) -> Estimate:
        """Reward lost against the best arm: conversions, or revenue."""
        return Estimate.of(self.runs.lost)

    @property
    def at_worst(self) -> "Outcome":
        """Under the rates, steady or moving, on which it loses most."""
        return max([self, *self.under.values()], key=mean_loss)

    @property
    def conversions_lost(self) -> Estimate:
        return Estimate.of(self.runs.conversions_lost)

    @property
    def money_lost(self) -> Estimate | None:
        return None if self.value is None else self.lost.map(lambda part: part * self.value)

    @property
    def bad_days(self) -> Estimate:
        return Estimate.of(self.runs.bad_days)

    @cached_property
    def chance_wrong(self) -> Estimate:
        return share_of(self.runs.is_wrong)

    @property
    def chance_certain(self) -> Estimate:
        return share_of(np.isfinite(self.runs.certain_day))

    @property
    def needs_steady_rates(self) -> bool:
        """Whether its proof is that of a status which is told that rates are steady."""
        return bool(self.runs.is_unpaired.mean() > 0.5)

    def certain_by(self, share: float) -> Day:
        """The day by which an ε-good arm is certain in this share of the runs."""
        days = np.sort(self.runs.certain_day)
        days = np.concatenate([[min(days[0], 1)], days, [np.inf]])
        runs = len(days) - 2
        low, high = np.searchsorted(bdtr(np.arange(runs + 1), runs, share), [0.025, 0.975])
        ranks = [math.ceil(round(share * runs, 6)), low, high + 1]
        return Day(*(None if day == np.inf else int(day) if day.is_integer() else day for day in days[ranks].tolist()))

    def saving_over(self, other: "Outcome") -> Estimate:
        """How much less reward it loses, compared on the runs that both played."""
        both = min(len(self.runs.lost), len(other.runs.lost))
        return Estimate.of(other.runs.lost[:both] - self.runs.lost[:both])

    def safety_over(self, other: "Outcome") -> Estimate:
        """How much less often it ends on a bad arm, compared run by run."""
        return Estimate.of(other.runs.is_wrong.astype(float) - self.runs.is_wrong)

    def to_dict(self, ab_test: "Outcome") -> dict[str, Any]:
        return {
            "name": self.name,
            "policy": self.policy,
            "test_days": self.test_days,
            "conversions_lost": self.conversions_lost.to_dict(),
            "money_lost": None if self.money_lost is None else self.money_lost.to_dict(),
            "bad_days": self.bad_days.to_dict(),
            "chance_wrong": self.chance_wrong.to_dict(),
            "chance_certain": self.chance_certain.to_dict(),
            "needs_steady_rates": self.needs_steady_rates,
            "days_until_certain": {"median": self.certain_by(0.5)._asdict(), "p90": self.certain_by(0.9)._asdict()},
            "saving_over_ab_test": self.saving_over(ab_test).to_dict(),
            "under": {
                key: {"lost": moving.lost.to_dict(), "chance_wrong": moving.chance_wrong.to_dict()}
                for key, moving in self.under.items()
            },
        }


def mean_loss(outcome: Outcome) -> float:
    return float(outcome.lost.mean)


def share_of(events: Array) -> Estimate:
    """With Clopper and Pearson's interval, which is not empty when no run had the event."""
    runs, hits = len(events), int(events.sum())
    share = hits / runs
    low = float(betaincinv(hits, runs - hits + 1, 0.025)) if hits else 0.0
    high = float(betaincinv(hits + 1, runs - hits, 0.975)) if hits < runs else 1.0
    return Estimate(share, math.sqrt(share * (1 - share) / runs), low, high)
