"""How late each arm's conversions come, so that a slow arm is not taken for a poor one while zeros are outstanding.

A delay is the number of decisions made in the meantime. By Little's law, the share of an arm's conversions that is
still to come is their mean delay over the arm's age. After a batch, such as an email, no decision is made in the
meantime. So the latest batch's conversions also have a delay in minutes, since its first reward came.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from acebandits.inference.betting import ratio
from acebandits.inference.evidence import PULLS, RECEIVED, SQUARES_2, SUMS, converted
from acebandits.inference.periods import Periods
from acebandits.jit.arrays import Array

_ZEROS = -1  # Their delays are kept as if they were one more arm's.
LEAST_SEEN = 0.1  # The delays seen are taken to be at least this share of the true ones.
_STRAGGLERS = 0.1  # Further decisions start a new batch only once they are this share of the latest.
_SETTLING = 4  # After so many mean delays, 98% of exponential ones are over.
# An arm is called slow if it surely lacks this share more than another, or has no conversion where so many were due.
NOTABLE_SHARE, _NOTABLE_CONVERSIONS = 0.01, 10
_STRAY_ZEROS = 0.1  # Refunds and free orders may bring this share of zeros where none are meant to be sent.
_STRAY_SILENCE = 0.05


def skips_zeros(zeros: float, received: float, overdue: float) -> bool:
    """Whether silence stands for 0: hardly any 0 was sent, though many rewards are overdue."""
    return bool(zeros < _STRAY_ZEROS * min(received, overdue) and overdue > _STRAY_SILENCE * received)


class Answers(NamedTuple):
    """What the evidence does not say of the rewards x that have come. These totals simply add."""

    zeros: int = 0
    end: int = 0  # The number of the first decision after the last that has a reward.
    totals: Array = np.zeros((2, 0))  # Σux and Σu²x² by arm, with the weights of `Delays`

    def added(self, numbers: Array, arms: Array, propensities: Array, added: Array, arm_count: int) -> Self:
        """With more decisions. `added` is their `evidence.amounts`."""
        weighted, answered = (1 - propensities + (propensities == 1)) * added[2], numbers[added[1] > 0]
        totals = np.array([np.bincount(arms, part, arm_count) for part in (weighted, weighted * weighted)])
        totals[:, : self.totals.shape[1]] += self.totals
        zeros = self.zeros + len(answered) - int(np.count_nonzero(added[2] > 0))
        return type(self)(zeros, int(answered.max(initial=self.end - 1)) + 1, totals)


class Lags(NamedTuple):
    behind: Array  # `[a, b]` is the greatest share by which arm b's conversions so far understate it beside arm a.
    is_slow: Array  # by arm
    unsettled: float  # The latest decisions, among which the lags could pass for a change in the differences.
    zeros_come_last: bool = False  # Whether they are so late that most of the missing rewards must be zeros.
    zeros_unsent: bool = False  # Whether they never come.
    zeros_are_open: bool = False  # Whether a 0 may yet become a conversion, as in a log that writes it for silence.

    @classmethod
    def level(cls, arms: int) -> Self:
        return cls(np.broadcast_to(0.0, (arms, arms)), np.zeros(arms, dtype=bool), 0.0)

    def within(self, pulls: Array, missing: Array, sums: Array, count: Array) -> Self:
        """No more than the missing rewards leave room for. `count` is each arm's conversions."""
        rates = ratio(sums, pulls)
        room = ratio(ratio(missing, pulls), np.maximum.outer(rates, rates))  # if every missing reward were 1
        # Nothing shows how late an arm's conversions are until one has come.
        behind = np.minimum(np.maximum(self.behind, np.outer(count > 0, count == 0)), room)
        np.fill_diagonal(behind, 0)
        is_silent = (sums == 0) & (count.sum() * missing > _NOTABLE_CONVERSIONS * pulls.sum())
        return self._replace(behind=behind, is_slow=self.is_slow & (behind.max(axis=0) > NOTABLE_SHARE) | is_silent)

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


class _Excess(NamedTuple):
    """How much later one arm's conversions come than another's. `[a, b]` is for arm b beside arm a."""

    least: Array
    most: Array
    mean: Array  # Σxd/Σx of arm b
    spread: Array  # Σxd²/Σxd by arm, raised by about two standard errors

    @classmethod
    def of(cls, count: Array, sums: Array, total: Array, squares: Array) -> Self:
        """From each arm's number of conversions, Σx, Σxd and Σxd²."""
        mean = ratio(total, sums)
        # A few conversions say little of their own variance, so each arm gets one more at the variance of them all.
        pooled = ratio(squares.sum(), sums.sum()) - ratio(total.sum(), sums.sum()) ** 2
        variance = ratio(np.maximum(ratio(squares, sums) - mean**2 + ratio(pooled, count), 0), count)
        has_both = np.outer(count > 0, count > 0) & ~np.eye(len(count), dtype=bool)
        excess, error = mean - mean[:, None], np.sqrt(variance + variance[:, None])
        least, most = has_both * (excess - 3 * error), has_both * np.maximum(excess + 2 * error, 0)
        return cls(least, most, has_both * mean, ratio(squares, total) * (1 + ratio(1, np.sqrt(count))))

    def share_seen(self, age: Array | float) -> Array:
        """No delay seen exceeds the age. If the true ones are far longer, the spread tends to half of it, or more."""
        return np.asarray(np.maximum(1 - ratio(2 * self.spread, age), LEAST_SEEN))


class Delays:
    """Sums by arm over the rewards x above 0, and their delays d.

    An arm that has lost its traffic has older decisions, which show longer delays. So each x is weighed by the chance
    u that another arm had. Two arms then have the same ages, as in their paired evidence.
    """

    def __init__(self) -> None:
        self.restore({})

    def to_dict(self) -> dict[str, Any]:
        by_arm = {"delays": self._in_decisions, "minutes": self._in_minutes, "latest_batch": self._latest}
        saved = {name: [[arm, *sums] for arm, sums in rows.items()] for name, rows in by_arm.items()}
        times = {"first_report": self._first_time, "first_batch": self._first_length}
        return saved | times | {"reported_at": [self._before, self._last]}

    def restore(self, saved: dict[str, Any]) -> None:
        # Σxd and Σxd²; and Σd and Σd² over all zeros.
        self._in_decisions: dict[int, list[float]] = {row[0]: row[-2:] for row in saved.get("delays", ())}
        # Σx, Σxd and Σxd² of those that came before the next batch; and Σx of the latest batch alone.
        self._in_minutes: dict[int, list[float]] = {arm: sums for arm, *sums in saved.get("minutes", ())}
        self._latest: dict[int, list[float]] = {arm: sums for arm, *sums in saved.get("latest_batch", ())}
        # The latest batch is the decisions from one of these numbers up to the other.
        self._before, self._last = saved.get("reported_at", (0, 0))
        self._first_time = saved.get("first_report", saved.get("now", 0.0))
        self._first_length = saved.get("first_batch", 0.0)  # In minutes, while the latest batch is the second.

    def note(self, arm: int, propensity: float, reward: float, number: int, decisions: int, now: float) -> None:
        """A decision that is not the latest has its reward, now that so many have been made."""
        before, last = self._before, self._last
        if decisions - last > _STRAGGLERS * (last - before):
            self._first_length = self._minutes(now) if last and not before else 0.0
            self._before, self._last, self._first_time, self._latest = last, decisions, now, {}
            before, last = last, decisions
        if number < before:
            delay = (before + decisions) / 2 - number
            key, amount = (arm, reward * (1 - propensity or 1) * delay) if reward else (_ZEROS, delay)
            sums = self._in_decisions.get(key) or self._in_decisions.setdefault(key, [0.0, 0.0])
            sums[0] += amount
            sums[1] += amount * delay
        elif reward and number < last:
            reward *= 1 - propensity or 1
            delay, sums = self._minutes(now), self._in_minutes.setdefault(arm, [0.0, 0.0, 0.0])
            sums[0] += reward
            sums[1] += reward * delay
            sums[2] += reward * delay * delay
            self._latest.setdefault(arm, [0.0])[0] += reward

    def lags(self, evidence: Array, answers: Answers, ages: Sequence[int], now: float) -> Lags | None:
        """None if no reward is missing. An arm's age is the number of decisions made since it joined."""
        pulls, received, sums = (evidence[:, 0, field] for field in (PULLS, RECEIVED, SUMS))
        if not (received < pulls).any():
            return None
        weights, weights_2 = np.pad(answers.totals, ((0, 0), (0, len(pulls) - answers.totals.shape[1])))
        count, age = ratio(weights**2, weights_2), np.minimum.outer(ages, ages)
        total, squares = _columns(self._in_decisions, len(pulls), 2)
        excess = _Excess.of(count, weights, total, squares)
        # Delays end in the middle of a batch, so while that is young they fall short of the age.
        share_seen = excess.share_seen(age - (self._last - self._before) / 4)
        # Until conversions tail off, half the rate looks just like twice the delay, so equal delays do not cancel.
        later = np.maximum(excess.most, excess.mean * (share_seen == LEAST_SEEN)) / share_seen
        surely_behind, behind, unsettled = ratio(excess.least, age), ratio(later, age), _SETTLING * later.max()
        if any(row[1] for row in self._in_minutes.values()):
            least, most, has_settled = self._lacking_in_latest_batch(count, weights, now)
            surely_behind, behind = np.maximum(surely_behind, least), behind + most
            unsettled = max(unsettled, 0 if has_settled else pulls.sum() - self._before)
        # By Little's law again, the mean delay of zeros is about the number of them that are outstanding.
        of_zeros = ratio(self._in_decisions.get(_ZEROS, (0.0,))[0], answers.zeros)
        of_others = ratio(total.sum(), weights.sum())
        come_last = bool(of_zeros > max(2 * of_others, (pulls - received).sum() / 2))
        unsent = skips_zeros(answers.zeros, received.sum(), answers.end - received.sum() - 1.5 * float(of_others))
        found = Lags(behind, surely_behind.max(axis=0) > NOTABLE_SHARE, float(unsettled), come_last, unsent)
        return found.within(pulls, pulls - received, sums, converted(evidence[:, 0]))

    def _lacking_in_latest_batch(self, count: Array, sums: Array, now: float) -> tuple[Array, Array, bool]:
        """The least and the greatest share that this batch adds to `Lags.behind`, and whether its arms are level."""
        timed, total, squares = _columns(self._in_minutes, len(sums), 3)
        excess = _Excess.of(count * ratio(timed, sums), timed, total, squares)
        minutes, share = self._minutes(now), ratio(_columns(self._latest, len(sums), 1)[0], sums)[:, None]
        # A batch that is younger than the delays seen in earlier ones lacks no more than it would at that age.
        age = np.maximum(minutes, ratio(total, timed))
        least, most = share * ratio(excess.least, age), share * ratio(excess.most, age)
        # Until a third batch, decisions cannot show how late conversions are. Nor can minutes, until they slow down.
        if self._first_length or not self._before:
            share_seen = excess.share_seen(max(minutes, self._first_length))
            lacking = ratio(excess.most, minutes + self._first_length) / share_seen
            most = np.maximum(most, ratio(timed, sums)[:, None] * np.where(share_seen == LEAST_SEEN, 1.0, lacking))
        return least, most, bool(least.max() <= NOTABLE_SHARE)

    def _minutes(self, now: float) -> float:
        """Whole ones, so that the time that a program takes to send its rewards is no delay."""
        return max(now - self._first_time, 0.0) // 60


def _columns(by_arm: dict[int, list[float]], arms: int, width: int) -> Array:
    return np.array([by_arm.get(arm, [0.0] * width) for arm in range(arms)]).T
