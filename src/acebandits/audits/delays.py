"""Conversions that come later from one arm than from another. Until they are in, the slower arm looks worse."""

from dataclasses import replace

import numpy as np

from acebandits.audits.logs import Log
from acebandits.jit.arrays import Array

FALSE_ALARM_RATE = 0.01
# A decision counts once it is older than this share of each arm's delays.
SHARE_ARRIVED = 0.99
_NEIGHBOURS = 100
_NEAR = 0.75
_SETTLING = 4  # After so many mean delays, 98% of exponential ones are over.


def without_young_decisions(log: Log) -> tuple[Log, tuple[str, ...], bool]:
    """The decisions that had time to convert, a caution, and whether the log is too short to have such decisions."""
    if log.times is None:
        return log, (), False
    decided, converted = log.times
    rows = np.flatnonzero(converted >= decided)
    rows = rows[decided[rows].argsort()]
    arms, delays = log.arms[rows], converted[rows] - decided[rows]
    by_arm = {arm: np.flatnonzero(arms == arm) for arm in np.unique(arms).tolist()}
    if not _differ(delays, list(by_arm.values())):
        return log, (), False
    wait = max(np.quantile(delays[own], SHARE_ARRIVED) for own in by_arm.values())
    mean_delay, slowest = max((delays[own].mean(), arm) for arm, own in by_arm.items())
    ages = np.nanmax(log.times) - decided
    is_young, usual_age = ages < wait, np.nanmedian(ages)
    later = f"Conversions come later from {log.names[slowest]!r} than from other arms"
    # No delay seen can exceed its decision's age. If they come near it without tailing off, more lie beyond.
    if wait > usual_age or (wait > _NEAR * usual_age and _SETTLING * mean_delay > usual_age):
        advice = (
            "Audit it again later, or count only the conversions within a fixed time of their decision. "
            "If all are in, remove the times of conversions."
        )
        return log, (f"{later}, and some take about as long as most decisions have had. {advice}",), True
    caution = f"{later}. The latest {is_young.sum():,} decisions are left out, as they may yet convert."
    mature = replace(log.take(~is_young), units=None if log.units is None else log.units[~is_young])
    return mature, (caution,) if is_young.any() else (), False


def _differ(delays: Array, by_arm: list[Array]) -> bool:
    """By analysis of variance. Later decisions can show only shorter delays, so each is set against its neighbours."""
    from scipy.stats import f_oneway

    if not 1 < len(by_arm) < len(delays):
        return False
    blocks = np.arange(len(delays)) // _NEIGHBOURS
    excess = delays - (np.bincount(blocks, delays) / np.bincount(blocks))[blocks]
    return bool(np.ptp(delays) > 0 and f_oneway(*(excess[own] for own in by_arm)).pvalue < FALSE_ALARM_RATE)
