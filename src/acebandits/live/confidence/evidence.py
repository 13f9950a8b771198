"""All that the statistics need to know of an experiment, as one array of totals that simply add.

`evidence[..., a, 0]` holds plain totals over arm a's decisions. `evidence[..., a, 1 + b]` holds the same
with each decision weighed by u = π(b) / (π(a) + π(b)). Arms a and b then expect the same weight at every
decision, so whatever moves both rates together cancels when they are compared. Unlike 1/π(a), u is bounded.

A decision or a reward changes only the row of the arm pulled. Rewards are on the [0, 1] scale here.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from acebandits.limits import MAX_PAIRED_ARMS
from acebandits.live.confidence.betting import ratio
from acebandits.numerics.arrays import Array

FIELDS = 8
(
    PULLS,  # Σu over decisions
    PULLS_2,  # Σu²
    FORCED,  # Σu over decisions at which no other arm had a chance
    RECEIVED,  # Σu over decisions whose reward x is known
    RECEIVED_2,  # Σu²
    SUMS,  # Σux
    SUMS_2,  # Σu²x
    SQUARES_2,  # Σu²x²
) = range(FIELDS)


def empty(arms: int) -> Array:
    """The evidence before any decision. Past `MAX_PAIRED_ARMS` it has plain totals only."""
    return np.zeros((arms, 1 + arms if arms <= MAX_PAIRED_ARMS else 1, FIELDS))


def widened(evidence: Array, arms: int) -> Array:
    """The same evidence, after new arms have brought the number up to `arms`."""
    wider = empty(arms)
    kept = min(evidence.shape[1], wider.shape[1])
    wider[: len(evidence), :kept] = evidence[:, :kept]
    return wider


def of_decisions(arms: Array, probabilities: Array, rewards: Array) -> Array:
    """The evidence of decisions: the index of each arm pulled, and a row of probabilities for each.

    An arm that was unavailable has probability 0. A reward that is not known is NaN.
    """
    weights = _weights(probabilities[np.arange(len(arms)), arms, None], probabilities)
    forced = np.count_nonzero(probabilities, axis=1) == 1
    return tally(probabilities.shape[1], arms, weights, rewards, forced)


def of_totals(arms: Array, probabilities: Array, totals: Array) -> Array:
    """The evidence of groups of decisions, each with one arm and one row of probabilities.

    `totals` has four rows: new decisions, rewards received, their sum and the sum of their squares.
    """
    weights = _weights(probabilities[np.arange(len(arms)), arms, None], probabilities)
    forced = np.count_nonzero(probabilities, axis=1, keepdims=True) == 1
    pulls, *of_rewards = totals[..., None]
    return _by_arm(probabilities.shape[1], arms, weights, pulls, forced * pulls, *of_rewards)


def of_groups(probabilities: Array, pulls: Array, sums: Array, squares: Array) -> Array:
    """The evidence of a stretch with fixed probabilities and no reward missing. Shapes: (..., arms)."""
    weights = _weights(probabilities[..., :, None], probabilities[..., None, :])
    forced = pulls * (np.count_nonzero(probabilities, axis=-1, keepdims=True) == 1)
    totals = (total[..., None] for total in (pulls, forced, pulls, sums, squares))
    return np.stack(np.broadcast_arrays(*_terms(weights, *totals)), axis=-1)


def tally(count: int, arms: Array, weights: Array, rewards: Array, forced: Array) -> Array:
    """Evidence on `count` arms from decisions whose weights are given, one column of evidence each."""
    known = ~np.isnan(rewards)[:, None]
    values = np.where(known, rewards[:, None], 0.0)
    return _by_arm(count, arms, weights, 1.0, forced[:, None], known, values, values**2)


def _by_arm(count: int, arms: Array, weights: Array, *amounts: Any) -> Array:
    columns = weights.shape[1]
    cells = (arms[:, None].astype(np.intp) * columns + np.arange(columns)).ravel()
    totals = [np.bincount(cells, term.ravel(), count * columns) for term in _terms(weights, *amounts)]
    return np.stack(totals, axis=-1).reshape(count, columns, FIELDS)


def _weights(own: Array, rivals: Array) -> Array:
    plain = np.ones(own.shape)
    if rivals.shape[-1] > MAX_PAIRED_ARMS:
        return plain
    return np.concatenate([plain, ratio(rivals, own + rivals)], axis=-1)


def _terms(u: Any, pulls: Any, forced: Any, received: Any, sums: Any, squares: Any) -> Iterator[Array]:
    """What is added to each field, in their order."""
    u2 = u * u
    yield u * pulls
    yield u2 * pulls
    yield u * forced
    yield u * received
    yield u2 * received
    yield u * sums
    yield u2 * sums
    yield u2 * squares
