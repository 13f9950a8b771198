"""Conversions that come later from one arm than from another. Until they are in, the slower arm looks worse."""

from dataclasses import replace

import numpy as np

from acebandits.audits.logs import Log
from acebandits.jit.arrays import Array

FALSE_ALARM_RATE = 0.01
# A decision counts once it is older than this share of each arm's delays.
SHARE_ARRIVED = 0.99
_NEIGHBOURS = 100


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
    waits = {arm: np.quantile(delays[own], SHARE_ARRIVED) for arm, own in by_arm.items()}
    slowest = max(by_arm, key=lambda arm: delays[by_arm[arm]].mean())
    is_young = decided > np.nanmax(log.times) - max(waits.values())
    later = f"Conversions come later from {log.names[slowest]!r} than from other arms"
    # The delays seen cannot exceed the log's length. If they come near it, more may lie beyond.
    if is_young.mean() > 0.5:
        advice = "Audit it again later, or count only the conversions within a fixed time of their decision."
        return log, (f"{later}, and some take over half as long as the log has run. {advice}",), True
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
