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
from acebandits.jit.arrays import Array

# Delays that differ with the first p-value are allowed for. With the second, the slower arm is named too.
_SUSPECT, _SURE = 0.05, 0.001
_NEIGHBOURS = 100
_SHARE_ARRIVED = 0.99  # A decision is mature once it is older than this share of each arm's delays.
_LEAST_EXPOSED = 0.05  # Delays that fewer decisions are old enough to show count as beyond the log.
# Conversions have not tailed off if this share came in the second half of their decision's life. At most half do.
_STILL_COMING = 1 / 3
_FEW = 10
_TOO_SHORT = (
    "Conversions are still coming, about as long after their decisions as the log can show. Audit it again later, or "
    "count only the conversions within a fixed time of their decision. If all are in, remove the times of conversions."
)


class Lateness(NamedTuple):
    lags: Lags | None
    cautions: tuple[str, ...] = ()
    is_too_short: bool = False


def allow_for_delays(log: Log) -> tuple[Log, Lateness]:
    """The decisions to judge, and what is still to come from them.

    A blank is known to be missing, and the intervals allow for it as a live status does. A 0 that may yet convert
    passes for a final one, so a slow arm's decisions are given time to mature.
    """
    lags, young = _lags(log)
    if lags is None or not lags.zeros_are_open:
        return log, Lateness(lags)
    cautions: tuple[str, ...] = ()
    if lags.is_slow.any() and young.any():
        slow = log.names[int(lags.behind.max(axis=0).argmax())]
        cautions = (
            f"Conversions come later from {slow!r} than from other arms. "
            f"The latest {young.sum():,} decisions are left out, as they may yet convert.",
        )
        lags = _lags(log, ~young)[0] or lags
        log = replace(log.take(~young), units=None if log.units is None else log.units[~young])
    # The allowance is a share of the rewards so far, so it needs rewards that start from 0.
    if lags.behind.max() > (1 / 2 if log.reward_range[0] == 0 else NOTABLE_SHARE):
        return log, Lateness(None, (_TOO_SHORT,), is_too_short=True)
    return log, Lateness(lags, cautions)


def _lags(log: Log, kept: Array | None = None) -> tuple[Lags | None, Array]:
    """Those of the decisions `kept`, or of all; and which decisions are young."""
    count, is_blank, young = len(log.names), np.isnan(log.rewards), np.zeros(len(log), dtype=bool)
    blanks, lags = np.count_nonzero(is_blank), Lags.level(count)
    if blanks:
        older = log.rewards[: len(log) // 2]  # Later rewards may be on their way.
        zeros, overdue = np.count_nonzero(older == 0), np.count_nonzero(np.isnan(older))
        lags = lags._replace(zeros_unsent=skips_zeros(zeros, len(older) - overdue, overdue))
    if log.times is None:
        return lags if lags.zeros_unsent else None, young

    decided, arrived = _on_one_clock(log.times)
    sizes = np.abs(np.nan_to_num(log.rewards) * np.ptp(log.reward_range) + log.reward_range[0]) * ~is_blank
    has_converted = sizes > 1e-12 * np.ptp(log.reward_range)
    lags = lags._replace(zeros_are_open=bool((np.isnan(arrived) & ~has_converted & ~is_blank).any()))
    rows = np.flatnonzero(has_converted & (arrived >= decided))
    if not (len(rows) and (blanks or lags.zeros_are_open)):
        return lags if lags.zeros_unsent else None, young
    rows = rows[decided[rows].argsort()]
    # Rewards may be uploaded together, so a delay runs from the first upload that could have held it.
    uploads = np.sort(arrived[rows])
    arms, delays = log.arms[rows], arrived[rows] - uploads[uploads.searchsorted(decided[rows])]
    ages = max(np.nanmax(decided), uploads[-1]) - decided

    behind, is_slow, unsettled = np.zeros((count, count)), lags.is_slow, 0
    by_arm = [own for own in np.split(arms.argsort(), np.bincount(arms).cumsum()) if len(own)]
    if (p_value := _chance_of_equal(delays, by_arm)) < _SUSPECT:
        known = ages[~np.isnan(ages)]
        weights = sizes[rows] / (1.0 if log.chosen is None else log.chosen[rows])
        judged = known if kept is None else ages[kept & ~np.isnan(ages)]
        seen, doubt = _share_seen(count, arms, delays, weights, np.sort(known), np.sort(judged))
        behind = np.maximum(1 - ratio(seen * (1 - doubt), seen[:, None]), 0) * (1 - np.eye(count))
        is_slow = (seen < (1 - NOTABLE_SHARE) * seen[arms].max()) & (p_value < _SURE)
        wait = max(np.quantile(delays[own], _SHARE_ARRIVED) for own in by_arm)
        young, unsettled = ages < min(wait, 0.75 * np.median(known)), np.count_nonzero(judged < wait)
    # Until conversions tail off, an arm with half the rate looks just like one with twice the delay.
    if np.count_nonzero(delays > ages[rows] / 2) > max(_STILL_COMING * len(rows), _FEW):
        behind, unsettled = 1 - np.eye(count), len(log)
    lags = lags._replace(behind=behind, is_slow=is_slow, unsettled=unsettled)
    if lags.zeros_are_open:
        return lags, young
    pulls, missing, sums = (np.bincount(log.arms, each, count) for each in (None, is_blank, np.nan_to_num(log.rewards)))
    return lags.within(pulls, missing, sums, np.bincount(log.arms[has_converted], minlength=count)), young


def _on_one_clock(times: Array) -> Array:
    """A log that took under a minute was simulated, and its time is the number of decisions made."""
    start = np.nanmin(times, initial=np.inf)
    if start < 1e8 or np.nanmax(times, initial=0) > start + 60:
        return times
    return np.where(np.isnan(times), np.nan, np.sort(times[0]).searchsorted(times, "right"))


def _chance_of_equal(delays: Array, by_arm: list[Array]) -> float:
    """By analysis of variance. Later decisions can show only shorter delays, so each is set against its neighbours."""
    from scipy.stats import f_oneway

    blocks = np.arange(len(delays)) // _NEIGHBOURS
    excess = delays - (np.bincount(blocks, delays) / np.bincount(blocks))[blocks]
    if not 1 < len(by_arm) < len(delays) or np.ptp(excess) == 0:
        return 1.0
    return float(f_oneway(*(excess[own] for own in by_arm)).pvalue)


def _share_seen(count: int, arms: Array, delays: Array, weights: Array, ages: Array, judged: Array) -> Array:
    """By arm, the share of its reward that has come, and a relative standard error of that.

    The conversions are those of decisions with these sorted `ages`, and the share is for the `judged` ones.
    """
    reach = np.quantile(ages, 1 - _LEAST_EXPOSED)
    exposed, seen = (1 - each.searchsorted(np.minimum(delays, reach)) / len(each) for each in (ages, judged))
    weights = weights / exposed
    last, before = delays > reach / 2, (delays > reach / 4) & (delays <= reach / 2)
    in_last, in_before = (np.bincount(arms, weights * part, count) for part in (last, before))
    beyond = ratio(in_last, np.maximum(in_before - in_last, LEAST_SEEN * in_last))  # The sum of a geometric series.
    to_come = weights * (1 - seen + last * beyond[arms])
    so_far, later, variance = (np.bincount(arms, part, count) for part in (weights * seen, to_come, to_come**2))
    return np.array([ratio(so_far, so_far + later, 1.0), ratio(np.sqrt(variance), so_far + later)])
