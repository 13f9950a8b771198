"""How an experiment has gone over time. It reads the tally and a sample of the log, so its cost does not grow."""

from typing import NamedTuple

import numpy as np

from acebandits.inference.betting import ratio
from acebandits.jit.arrays import Array
from acebandits.live.core import Core

_STEPS = 48
_SAMPLE = 24  # Decisions whose probabilities are read in each step.


class TimeSeries(NamedTuple):
    """Tables have a row for each stretch of consecutive decisions, and a column for each arm."""

    arms: tuple[str, ...]
    times: dict[int, float]  # Of the decision at each edge; the last edge has that of the decision before it.
    step_edges: Array  # The numbers of the decisions at which the steps start, and then their count.
    shares: Array  # The mean probability of being chosen, by step.
    period_edges: Array  # The same for the periods, which cover the decisions that count.
    sizes: Array  # The effective number of decisions, by period.
    means: Array  # The mean reward by period, with a missing one as the least possible.


def time_series_of(core: Core) -> TimeSeries:
    names, rules = core.catch_up().names, core.rules
    trend = core.tally().trend
    sizes, means = trend.samples(len(names))
    period_edges = np.minimum(np.arange(len(sizes) + 1) * trend.length, core.counted)
    step_edges = np.unique(np.arange(_STEPS + 1) * core.count // _STEPS)
    samples = np.linspace(step_edges[:-1], step_edges[1:], _SAMPLE, endpoint=False, dtype=int).T.tolist()
    stamped = {edge: min(edge, core.count - 1) for edge in (*step_edges.tolist(), *period_edges.tolist())}
    entries = core.ledger.entries({*stamped.values(), *(number for sample in samples for number in sample)})
    offered = np.zeros((len(samples), len(names)))
    for total, sample in zip(offered, samples, strict=True):
        for number in sample:
            propensities = entries[number].propensities
            total[: len(propensities)] += np.fmax(propensities, 0)
    times = {edge: entries[number].time for edge, number in stamped.items() if number in entries}
    shares = ratio(offered, offered.sum(axis=1, keepdims=True))
    return TimeSeries(names, times, step_edges, shares, period_edges, sizes, rules.low + rules.scale * means)
