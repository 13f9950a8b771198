"""How late each arm's conversions come, so that a slow arm is not taken for a poor one while zeros are outstanding.

A delay is the number of decisions made in the meantime. By Little's law, the share of an arm's conversions that is
still to come is their mean delay over the arm's age. While all rewards are for one batch, as after an email, no
decision is made in the meantime. A delay is then the minutes since the first reward came.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from acebandits.inference.betting import ratio
from acebandits.inference.evidence import PULLS, RECEIVED, SQUARES_2, SUMS, converted
from acebandits.inference.periods import Periods
from acebandits.jit.arrays import Array

_ZEROS = -1  # Their delays are kept as if they were one more arm's.
_LEAST_SEEN = 0.1  # The delays seen are taken to be at least this share of the true ones.
_SETTLING = 4  # After so many mean delays, 98% of exponential ones are over.
# An arm is called slow if it surely lacks this share more than another, or has no conversion where so many were due.
_NOTABLE_SHARE, _NOTABLE_CONVERSIONS = 0.01, 10


class Lags(NamedTuple):
    behind: Array  # `[a, b]` is the greatest share by which arm b's conversions so far understate it beside arm a.
    is_slow: Array  # by arm
    unsettled: float  # The latest decisions, among which the lags could pass for a change in the differences.
    zeros_come_last: bool  # Whether they are so late that most of the missing rewards must be zeros.

    def discounted(self, evidence: Array, periods: Periods | None) -> tuple[Array, Periods | None]:
        """The totals of so many fewer decisions that the doubt about each comparison shows in its variance."""
        conversions = ratio(evidence[..., SUMS] ** 2, evidence[..., SQUARES_2])
        factors = 1 + self.behind.max(axis=0)[:, None] ** 2 * conversions[:, 0].max()
        if periods is not None:
            periods = periods._replace(totals=periods.widened(len(evidence)) / factors.T)
        if evidence.shape[1] > 1:
            doubt, paired = np.maximum(self.behind, self.behind.T), conversions[:, 1:]
            factors = np.hstack([factors, 1 + doubt**2 * np.maximum(paired, paired.T) / 2])
        return evidence / factors[..., None], periods

    def settled(self, trend: Periods) -> Periods:
        kept = max(trend.totals.shape[1] - round(self.unsettled / trend.length), 0)
        return trend._replace(totals=trend.totals[:, :kept])


class Delays:
    """Σxd and Σxd² over each arm's rewards x above 0 and their delays d; and Σd and Σd² over all zeros."""

    def __init__(self) -> None:
        self.restore({})

    def to_dict(self) -> dict[str, Any]:
        delays = [[arm, *sums] for arm, sums in self._sums.items()]
        return {"delays": delays, "reported_at": [self._before, self._last], "first_report": self._first_time}

    def restore(self, saved: dict[str, Any]) -> None:
        self._sums: dict[int, list[float]] = {row[0]: row[-2:] for row in saved.get("delays", ())}
        # The number of decisions at the last late report, and at the last one before another decision was made.
        self._before, self._last = saved.get("reported_at", (0, 0))
        self._first_time = saved.get("first_report", saved.get("now", 0.0))

    def note(self, arm: int, reward: float, number: int, decisions: int, now: float) -> None:
        """A decision that is not the latest has its reward, now that so many have been made."""
        if decisions != self._last:
            if not self._before:  # This report starts the count of minutes, or ends it.
                self._first_time = now
                self._sums.clear()
            self._before, self._last = self._last, decisions
        if number < self._before:
            delay = (self._before + decisions) / 2 - number
        elif self._before or reward <= 0 or not (delay := self._minutes(now)):
            return
        sums = self._sums.setdefault(arm if reward > 0 else _ZEROS, [0.0, 0.0])
        sums[0] += (reward or 1.0) * delay
        sums[1] += (reward or 1.0) * delay * delay

    def lags(self, evidence: Array, ages: Sequence[int], now: float) -> Lags | None:
        """None if no reward is missing. An arm's age is the number of decisions made since it joined."""
        pulls, received, sums = (evidence[:, 0, field] for field in (PULLS, RECEIVED, SUMS))
        if not (received < pulls).any():
            return None
        count, is_one_batch = converted(evidence[:, 0]), not self._before
        total, squares = np.array([self._sums.get(arm, (0.0, 0.0)) for arm in range(len(pulls))]).T
        mean, rates = ratio(total, sums), ratio(sums, pulls)
        variance = ratio(np.maximum(ratio(squares, sums) - mean**2, 0), count)
        # From here on, `[a, b]` is about how much later arm b is than arm a.
        age = self._minutes(now) if is_one_batch else np.minimum.outer(ages, ages)
        has_both = np.outer(count > 0, count > 0) & ~np.eye(len(count), dtype=bool)
        excess, error = mean - mean[:, None], np.sqrt(variance + variance[:, None])
        # No delay seen exceeds the age. If the true ones are far longer, Σd²/Σd tends to half of it, or more.
        share_seen = np.maximum(1 - ratio(2 * ratio(squares, total), age), _LEAST_SEEN)
        later = has_both * np.maximum(excess + 2 * error, 0) / share_seen
        # Nothing shows how late an arm's conversions are until one has come; or, in one batch, until they slow down.
        is_unknown = (count == 0) | (is_one_batch & (share_seen == _LEAST_SEEN))
        behind = np.maximum(ratio(later, age), (count > 0)[:, None] & is_unknown)
        room = ratio(ratio(pulls - received, pulls), np.maximum.outer(rates, rates))  # if every missing reward were 1
        is_later = has_both & (room > _NOTABLE_SHARE) & (excess - 3 * error > _NOTABLE_SHARE * age)
        is_silent = (sums == 0) & (count.sum() * (pulls - received) > _NOTABLE_CONVERSIONS * pulls.sum())
        # By Little's law again, the mean delay of zeros is about the number of them that are outstanding.
        of_zeros = ratio(self._sums.get(_ZEROS, (0.0,))[0], received.sum() - count.sum())
        come_last = of_zeros > max(2 * ratio(total.sum(), sums.sum()), (pulls - received).sum() / 2)
        unsettled = 0.0 if is_one_batch else _SETTLING * float(later.max())
        return Lags(np.minimum(behind, room), is_later.any(axis=0) | is_silent, unsettled, bool(come_last))

    def _minutes(self, now: float) -> float:
        """Whole ones, so that the time that a program takes to send its rewards is no delay."""
        return max(now - self._first_time, 0.0) // 60
