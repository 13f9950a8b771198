"""Conversions that come later from one arm than from another. Until they are in, the slower arm looks worse.

A conversion with delay d can be seen only in the share S(d) of decisions that are at least that old, so it stands
for 1/S(d) of them. Delays beyond the log are extrapolated: each doubling of the delay is taken to bring the same
multiple of the conversions as the last doubling did. That is exact for a Pareto tail, and too much for lighter ones.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from acebandits.audits.logs import Log
from acebandits.inference.betting import ratio
from acebandits.inference.delays import LEAST_SEEN, NOTABLE_SHARE, Lags, skips_zeros
from acebandits.inference.periods import MOST_PERIODS
from acebandits.jit.arrays import Array

# Delays that differ with the first p-value are allowed for. With the second, the slower arm is named too.
_SUSPECT, _SURE = 0.05, 0.001
_NEIGHBOURS = 100
_BEFORE_THE_END = 0.999
_SHARE_ARRIVED = 0.99  # A decision is mature once it is older than this share of each arm's delays.
_LEAST_EXPOSED = 0.05  # Delays that fewer decisions are old enough to show count as beyond the log.
# Conversions have not tailed off if this share of the older ones came in the second half of their decision's life.
_STILL_COMING = 1 / 3
_FEW = 5
_FEW_ARMS = 0.1  # Among many arms, this share may look very slow by chance.
_TOO_SHORT = (
    "Conversions are still coming, about as long after their decisions as the log can show. Audit it again later, or "
    "count only the conversions within a fixed time of their decision. If all are in, remove the times of conversions."
)


class Lateness(NamedTuple):
    lags: Lags | None
    cautions: tuple[str, ...] = ()
    is_too_short: bool = False


class _Young(NamedTuple):
    rows: Array  # whether each decision is too young to count
    arm: int  # the slowest


class _Conversions(NamedTuple):
    """In the order of their decisions."""

    arms: Array
    delays: Array
    ages: Array  # of their decisions
    weights: Array  # Each one's size over its probability, so that all arms' decisions are of the same ages.

    def tail_off(self) -> bool:
        older = len(self.arms) // 2
        return bool((self.delays[:older] > self.ages[:older] / 2).sum() <= max(_STILL_COMING * older, _FEW))


def allow_for_delays(log: Log) -> tuple[Log, Lateness]:
    """The decisions to judge, and what is still to come from them.

    A blank is known to be missing, and the intervals allow for it as a live status does. A 0 that may yet convert
    passes for a final one, so a slow arm's decisions are given time to mature.
    """
    count, is_blank, (low, high) = len(log.names), np.isnan(log.rewards), log.reward_range
    lags, zero = Lags.level(count), -low / (high - low)
    if is_blank.any():
        older = log.rewards[: len(log) // 2]  # Later rewards may be on their way.
        zeros, overdue = int((older == 0).sum()), int(np.isnan(older).sum())
        lags = lags._replace(zeros_unsent=skips_zeros(zeros, len(older) - overdue, overdue))
    untimed = log, Lateness(lags if lags.zeros_unsent else None)
    if log.times is None or np.isnan(log.times[0]).all():
        return untimed
    decided, arrived = _on_one_clock(log.times)
    lags = lags._replace(zeros_are_open=bool((np.isnan(arrived) & (log.rewards == zero)).any()))
    rows = np.flatnonzero((arrived >= decided) & (log.rewards != zero) & ~is_blank)
    if not (len(rows) and (lags.zeros_are_open or is_blank.any())):
        return untimed

    # The log ends before its very last times, or one that is mistyped would make every decision look old.
    end = max(np.quantile(times, _BEFORE_THE_END, method="lower") for times in (decided, arrived[rows]))
    rows = rows[arrived[rows] <= end]
    rows = rows[decided[rows].argsort()]
    # Rewards may be uploaded together, so a delay runs from the first upload that could have held it.
    uploads = np.sort(arrived[rows])
    delays = arrived[rows] - uploads[uploads.searchsorted(decided[rows])]
    ages = np.maximum(end - decided, 0)
    weights = np.abs(log.rewards[rows] - zero) / (1.0 if log.chosen is None else log.chosen[rows])
    seen = _Conversions(log.arms[rows], delays, ages[rows], weights)
    lags, young = _to_come(lags, seen, ages)
    # Until conversions tail off, an arm with half the rate looks just like one with twice the delay.
    if not seen.tail_off():
        lags = lags._replace(behind=1 - np.eye(count), unsettled=len(log))
    if not lags.zeros_are_open:
        pulls, missing, sums = (
            np.bincount(log.arms, each, count) for each in (None, is_blank, np.nan_to_num(log.rewards))
        )
        return log, Lateness(lags.within(pulls, missing, sums, np.bincount(log.arms, log.rewards > 0, count)))
    # The allowance is a share of the rewards so far, so it needs rewards that start from 0.
    if np.mean(lags.behind.max(axis=0) > (1 / 2 if low == 0 else NOTABLE_SHARE)) > _FEW_ARMS:
        return log, Lateness(None, (_TOO_SHORT,), is_too_short=True)
    if young is None:
        return log, Lateness(lags)
    caution = f"Conversions come later from {log.names[young.arm]!r} than from other arms. "
    caution += f"The latest {young.rows.sum():,} decisions are left out, as they may yet convert."
    mature = replace(log.take(~young.rows), units=None if log.units is None else log.units[~young.rows])
    return mature, Lateness(lags, (caution,))


def _to_come(lags: Lags, seen: _Conversions, ages: Array) -> tuple[Lags, _Young | None]:
    """The lags of decisions with these ages, without any that are too young."""
    count = len(lags.is_slow)
    by_arm = [own for own in np.split(seen.arms.argsort(), np.bincount(seen.arms).cumsum()) if len(own)]
    young = None
    if (p_value := _chance_of_equal(seen.delays, by_arm)) < _SUSPECT:
        judged = known = np.sort(ages)
        wait = max(np.quantile(seen.delays[own], _SHARE_ARRIVED) for own in by_arm)
        shares, errors = _shares_seen(count, seen, known, judged)
        # Leaving out the younger half or more would gain little, as after a mailing.
        least_age = min(wait, 0.75 * known[len(known) // 2])
        if lags.zeros_are_open and p_value < _SURE and _is_slow(shares, seen).any() and known[0] < least_age:
            young, judged = _Young(ages < least_age, int(shares.argmin())), known[known >= least_age]
            shares, errors = _shares_seen(count, seen, known, judged)
        lags = lags._replace(
            behind=np.maximum(1 - ratio(shares * (1 - errors), shares[:, None]), 0) * (1 - np.eye(count)),
            is_slow=_is_slow(shares, seen) & (p_value < _SURE),
            unsettled=judged.searchsorted(wait) + len(judged) / MOST_PERIODS,  # With the period that they start in.
        )
    return lags, young


def _is_slow(shares: Array, seen: _Conversions) -> Array:
    return np.asarray(shares < (1 - NOTABLE_SHARE) * shares[seen.arms].max())


def _on_one_clock(times: Array) -> tuple[Array, Array]:
    """When each decision was made, which its neighbours tell if it is blank; and when its reward came."""
    decided, arrived = times
    if (is_blank := np.isnan(decided)).any():
        decided = np.interp(np.arange(len(decided)), np.flatnonzero(~is_blank), decided[~is_blank])
    # Dates that span under a minute are a simulation's, whose time is the number of decisions made.
    if (start := decided.min()) > 1e8 and np.nanmax(times) < start + 60:
        decided, counts = np.sort(decided).searchsorted([decided, arrived], "right")
        arrived = np.where(np.isnan(arrived), np.nan, counts)
    return decided, arrived


def _chance_of_equal(delays: Array, by_arm: list[Array]) -> float:
    """By analysis of variance. Later decisions can show only shorter delays, so each is set against its neighbours."""
    from scipy.stats import f_oneway

    blocks = np.arange(len(delays)) // _NEIGHBOURS
    excess = delays - (np.bincount(blocks, delays) / np.bincount(blocks))[blocks]
    if not 1 < len(by_arm) < len(delays) or np.ptp(excess) == 0:
        return 1.0
    return float(f_oneway(*(excess[own] for own in by_arm)).pvalue)


def _shares_seen(count: int, conversions: _Conversions, ages: Array, judged: Array) -> Array:
    """By arm, the share of its reward that has come, and a relative standard error of that.

    The conversions are those of decisions with these sorted `ages`, and the share is for the `judged` ones.
    """
    (arms, delays, _, weights), reach = conversions, ages[int((1 - _LEAST_EXPOSED) * len(ages))]
    exposed, seen = (1 - each.searchsorted(np.minimum(delays, reach)) / len(each) for each in (ages, judged))
    weights = weights / exposed
    last, before = delays > reach / 2, (delays > reach / 4) & (delays <= reach / 2)
    in_last, in_before = (np.bincount(arms, weights * part, count) for part in (last, before))
    beyond = ratio(in_last, np.maximum(in_before - in_last, LEAST_SEEN * in_last))  # The sum of a geometric series.
    to_come = weights * (1 - seen + last * beyond[arms])
    so_far, later, variance = (np.bincount(arms, part, count) for part in (weights * seen, to_come, to_come**2))
    return np.array([ratio(so_far, so_far + later, 1.0), ratio(np.sqrt(variance), so_far + later)])
