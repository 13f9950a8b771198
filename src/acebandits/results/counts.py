"""One policy's count of bad rounds at one ε, with all that qualifies it."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from acebandits.results.policy_result import PolicyResult
from acebandits.results.trends import Trend, trend

_TRENDS = {"settled": "; looks settled", "growing": "; still growing", "heavy-tailed": "; may be infinite"}


class Count:
    """`is_fixed` says whether every round of every run met the same bandit."""

    def __init__(self, policy: PolicyResult, epsilon_index: int, horizon: float, *, is_fixed: bool) -> None:
        self.policy, self.epsilon_index, self._horizon, self._is_fixed = policy, epsilon_index, horizon, is_fixed
        self.epsilon, self.status = policy.epsilons[epsilon_index], policy.status[epsilon_index]
        self.all_time, self.reason = policy.outlooks[epsilon_index]
        self.estimate, self.remainder = policy.sample_complexity[epsilon_index], float(policy.left_out[epsilon_index])
        self._curve = policy.curves.sample_complexity.mean[:, epsilon_index]
        # Whether there is a horizon, and the second half of the rounds added over 1%.
        late = self._added_since(policy.curves.times[-1] / 2)
        self.still_rising = bool(horizon < math.inf and late > 0.01 * self._curve[-1])

    @property
    def rises_later(self) -> bool:
        """Whether the runs or a proof show that there are more bad rounds after the horizon."""
        return self.still_rising or (self._horizon < math.inf and self.all_time == "infinite")

    @property
    def remark(self) -> str:
        """What to write beside the number."""
        if self.status == "censored":
            return "or more" + (_TRENDS.get(self.trend.kind, "") if self.trend else "")
        if self.rises_later:
            return "still rising, for ever" if self.all_time == "infinite" else "still rising"
        return ""

    @cached_property
    def trend(self) -> Trend | None:
        """What the runs show about all time. None where a proof says, with no runs, or if the bandit is not fixed."""
        runs, times = self.policy.runs, self.policy.curves.times
        if runs is None or self.all_time != "unknown" or not self._is_fixed:
            return None
        until, counts = self.policy.counted_until[self.epsilon_index], runs.sample_complexity[:, self.epsilon_index]
        return trend(times, self._curve, until, counts, runs.rounds, runs.weight)

    def censoring(self) -> dict[str, float]:
        """The share of runs that were cut off, their median round, and what the last tenfold rise in rounds added."""
        assert self.policy.runs is not None
        cut = self.policy.runs.censored[:, self.epsilon_index]
        share, reached = np.average(cut, weights=self.policy.runs.weight), np.median(self.policy.runs.rounds[cut])
        added = self._added_since(reached / 10)
        return {"share": float(share), "round_reached": float(reached), "last_decade_added": added}

    def to_dict(self) -> dict[str, Any]:
        found = {"epsilon": self.epsilon, **self.estimate.to_dict(), "status": self.status, "all_time": self.all_time}
        if self._horizon < math.inf:
            found["still_rising"] = self.still_rising
        if self.status == "censored":
            found["censored"] = self.censoring()
        if 0 < self.remainder < math.inf:
            found["remainder"] = self.remainder
        if self.trend:
            found["trend"] = self.trend.to_dict()
        return found

    def _added_since(self, time: float) -> float:
        """After the last recorded time that is not later than this."""
        earlier = np.searchsorted(self.policy.curves.times, int(time), side="right")
        return float(self._curve[-1] - (self._curve[earlier - 1] if earlier else 0))
