"""A log's rows, added up into what the status needs: the paired evidence, and the rewards by period."""

from typing import NamedTuple

import numpy as np

from acebandits.audits.logs import Log
from acebandits.audits.split import FALSE_ALARM_RATE, SplitCheck
from acebandits.inference import evidence, movement, silence
from acebandits.inference.betting import ratio
from acebandits.inference.delays import Lags
from acebandits.inference.periods import Periods
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_PAIRED_ARMS

# Rows come in blocks if an arm is repeated this many times on average.
LEAST_BLOCK = 20


class Tally(NamedTuple):
    split: SplitCheck | None
    evidence: Array
    periods: Periods | None  # the rewards that the probabilities cannot pair; None if the rows are not in order of time
    trend: Periods  # all rewards
    pulls: Array  # (stretches, arms)
    fixed_split: Array | None  # each arm's share, if that never changed


def tally_log(log: Log, split: SplitCheck | None, lags: Lags | None, with_trend: bool = True) -> Tally:
    totals, pulls = _evidence(log, split)
    periods, trend = None, movement.NO_TREND
    if not _is_sorted(log):
        times = _times(log.arms)
        periods = _periods(log, totals, np.arange(len(log)) if log.is_complete else times, lags)
        for part in log.stretches() if with_trend else ():
            rewards = np.nan_to_num(part.rewards)
            chosen = part.chosen if split and split.consistent else np.ones(len(rewards))
            trend = trend.added(times[part.rows], part.arms, movement.terms(chosen, 1.0, rewards, rewards**2))
    fixed = unchanging_split(trend.widened(len(log.names))[0]) if log.chosen is None else None
    if log.is_complete and log.is_constant and log.least.max() < 1:
        fixed = log.least / log.least.sum()
    return Tally(split, totals, periods, trend, pulls, fixed)


def _evidence(log: Log, split: SplitCheck | None) -> tuple[Array, Array]:
    """The evidence of the whole log, and the pulls in each stretch."""
    count = len(log.names)
    totals, pulls = evidence.empty(count) if log.by_arm else np.zeros((count, 2, evidence.FIELDS)), []
    for part in log.stretches():
        amounts = evidence.amounts(part.rewards)
        if part.probabilities is not None:
            added = evidence.of_decisions(part.arms, part.probabilities, amounts)
        else:
            weights = np.ones((len(part.arms), 2))
            if log.chosen is not None and not log.implied:
                weights[:, 1] = log.least[part.arms] / part.chosen
            added = evidence.of_weights(count, part.arms, weights, ~(part.chosen < 1), amounts)
        totals += added
        pulls.append(added[:, 0, evidence.PULLS].astype(np.int32))
    return totals if log.by_arm else _paired(log, split, totals), np.array(pulls)


def _paired(log: Log, split: SplitCheck | None, totals: Array) -> Array:
    """With one probability a row, a pull's weight is its own (column 1 of `totals`) times one for each rival."""
    count = len(log.names)
    arms, ones, columns = np.arange(count), np.ones((4, count)), evidence.empty(count).shape[1]
    if log.implied and columns > 1:
        factors = evidence.of_decisions(arms, log.implied.policies[log.implied.of_arm], ones)
    else:  # Weigh by 1/p, scaled by the pair's least probability to be at most 1.
        least = log.least * np.array([split is not None and name not in split.scarce for name in log.names])
        weights = np.column_stack([ones[0], np.minimum(least[:, None], least[: columns - 1]) / log.least[:, None]])
        factors = evidence.of_weights(count, arms, weights, ones[0], ones)
    return np.asarray(totals[:, np.minimum(np.arange(columns), 1)] * factors)


def _periods(log: Log, totals: Array, times: Array, lags: Lags | None) -> Periods:
    periods = Periods(stand_alone=not log.is_complete or len(log.names) > MAX_PAIRED_ARMS)
    blank_is_zero = silence.is_zero(totals, log.reward_range[0], lags)
    for part in log.stretches() if periods.stand_alone or totals[:, 0, evidence.FORCED].any() else ():
        counts = (blank_is_zero | ~np.isnan(part.rewards)) & (periods.stand_alone | (part.chosen == 1))
        # Inverse propensity weights allow for a probability that changes within a period, as with a context.
        weights = counts / (1.0 if log.is_complete or log.chosen is None else np.maximum(part.chosen, 1e-100))
        terms = np.array([weights, weights * np.nan_to_num(part.rewards), weights**2])
        periods = periods.added(times[part.rows], part.arms, terms)
    return periods


def unchanging_split(pulls: Array) -> Array | None:
    """The arms' shares, if these pulls by period and arm could all have come from one split."""
    from scipy.special import chdtrc

    shares = ratio(pulls.sum(axis=0), pulls.sum())
    expected = np.outer(pulls.sum(axis=1), shares)
    degrees = (np.count_nonzero(pulls.any(axis=1)) - 1) * (len(shares) - 1)
    is_fixed = degrees > 0 and chdtrc(degrees, ratio((pulls - expected) ** 2, expected).sum()) > FALSE_ALARM_RATE
    return shares if is_fixed else None


def _times(arms: Array) -> Array:
    """Row numbers. Where rows come in blocks, as when sorted by day and arm, each sweep of the arms shares one."""
    blocks = np.flatnonzero(np.diff(arms, prepend=-1))
    if len(arms) < LEAST_BLOCK * len(blocks):
        return np.arange(len(arms))
    starts, seen = [0], set[int]()
    for row, arm in zip(blocks.tolist(), arms[blocks].tolist(), strict=True):
        if arm in seen:
            starts.append(row)
            seen.clear()
        seen.add(arm)
    return np.repeat(starts, np.diff(starts, append=len(arms)))


def _is_sorted(log: Log) -> bool:
    """Whether the rows are grouped by arm or ordered by reward."""
    if np.count_nonzero(np.diff(log.arms)) < len(log.names):
        return True
    rewards = np.nan_to_num(log.rewards)
    later, earlier = rewards[1:], rewards[:-1]
    return not (later > earlier).any() or not (later < earlier).any()
