"""All that the statistics need to know of an experiment, as one array of totals that simply add.

`evidence[..., a, 0]` holds plain totals over arm a's decisions. `evidence[..., a, 1 + b]` holds the same
with each decision weighed by u = π(b) / (π(a) + π(b)). Arms a and b then expect the same weight at every
decision, so whatever moves both rates together cancels when they are compared. Unlike 1/π(a), u is bounded.

A decision or a reward changes only the row of the arm pulled. Rewards are on the [0, 1] scale here.
"""

from typing import Any

import numpy as np

from acebandits.inference.betting import ratio
from acebandits.jit.arrays import Array, Floats, Matrix
from acebandits.jit.compiler import compiled
from acebandits.limits import MAX_PAIRED_ARMS

# What the fields are called where they are saved. These names are part of the format.
_SAVED_AS = ("pulls", "pulls_2", "forced", "received", "received_2", "sums", "sums_2", "squares_2")
FIELDS = len(_SAVED_AS)
(
    PULLS,  # Σu over decisions
    PULLS_2,  # Σu²
    FORCED,  # Σu over decisions at which no other arm could have been pulled
    RECEIVED,  # Σu over decisions whose reward x is known
    RECEIVED_2,  # Σu²
    SUMS,  # Σux
    SUMS_2,  # Σu²x
    SQUARES_2,  # Σu²x²
) = range(FIELDS)
# Two arms that both owe more than this share of their pulls to forced decisions were not randomised.
FORCED_SHARE = 0.25


def empty(arms: int, most_paired: float = MAX_PAIRED_ARMS) -> Array:
    """The evidence before any decision. Past `most_paired` arms it has plain totals only."""
    return np.zeros((arms, 1 + arms if arms <= most_paired else 1, FIELDS))


def widened(evidence: Array, arms: int, most_paired: float = MAX_PAIRED_ARMS) -> Array:
    """The same evidence, after new arms have brought the number up to `arms`."""
    wider = empty(arms, most_paired)
    kept = min(evidence.shape[1], wider.shape[1])
    wider[: len(evidence), :kept] = evidence[:, :kept]
    return wider


def unpaired(evidence: Array) -> Array:
    """`[..., a, b]` says whether the evidence cannot compare arms a and b over the same times."""
    forced = was_forced(np.moveaxis(evidence[..., 0, :], -1, 0)) | (evidence.shape[-2] == 1)
    return np.asarray(forced[..., :, None] & forced[..., None, :])


@compiled
def was_forced(plain: Array) -> Any:
    """Whether an arm with these plain totals, indexed by field, was not randomised."""
    return plain[FORCED] > FORCED_SHARE * plain[PULLS]


def are_conversions(evidence: Array) -> Array:
    """Whether every reward so far is 0 or 1."""
    whole = evidence[..., 0, :].sum(axis=-2)
    return np.asarray(whole[..., SQUARES_2] >= whole[..., SUMS] * (1 - 1e-12))


def converted(totals: Array) -> Array:
    """The weight of the rewards that are not 0. It is exact for conversions, and otherwise too low."""
    return ratio(totals[..., SUMS] * totals[..., SUMS_2], totals[..., SQUARES_2])


def as_table(evidence: Array) -> Matrix:
    """The form that compiled code takes, with a row for each cell. It shares the memory of a contiguous array."""
    return np.ascontiguousarray(evidence).reshape(-1, FIELDS)


@compiled
def add(totals: Matrix, probabilities: Floats, arm: int, pulls: float, total: float, squares: float) -> None:
    """`of_groups` for compiled code: add pulls of one arm, made with these probabilities, and all their rewards."""
    columns, rivals = len(totals) // len(probabilities), 0
    for b in range(len(probabilities)):
        rivals += b != arm and probabilities[b] > 0
    own = probabilities[arm]  # It is 0 if a policy takes turns within a batch, which leaves nothing to chance.
    forced = 0.0 if rivals and own else pulls
    for column in range(columns):
        u = 1.0
        if column:
            u = probabilities[column - 1] / (own + probabilities[column - 1]) if own else 0.0
        cell, terms = totals[arm * columns + column], _terms(u, pulls, forced, pulls, total, squares)
        for field in range(FIELDS):
            cell[field] += terms[field]


def to_dict(evidence: Array) -> dict[str, Any]:
    return {name: evidence[..., field].tolist() for field, name in enumerate(_SAVED_AS)}


def from_dict(saved: dict[str, Any]) -> Array:
    return np.stack([saved[name] for name in _SAVED_AS], axis=-1, dtype=float) if saved["pulls"] else empty(0)


def amounts(rewards: Array) -> Array:
    """What each decision adds, as four rows: a pull, a reward received unless it is NaN, that and its square."""
    known = ~np.isnan(rewards)
    values = np.where(known, rewards, 0.0)
    return np.array([np.ones(len(rewards)), known, values, values**2])


def of_decisions(arms: Array, probabilities: Array, added: Array, most_paired: float = MAX_PAIRED_ARMS) -> Array:
    """The evidence of decisions: the arm, a row of probabilities and a column of `amounts` for each.

    Those with the same arm and probabilities may be given as one. An unavailable arm has probability 0.
    """
    weights = _weights(probabilities[np.arange(len(arms)), arms, None], probabilities, most_paired)
    return of_weights(probabilities.shape[1], arms, weights, np.count_nonzero(probabilities, axis=1) == 1, added)


def of_weights(count: int, arms: Array, weights: Array, forced: Array, added: Array) -> Array:
    """The same on `count` arms, where each decision's weight in each column of evidence is given."""
    columns = weights.shape[1]
    cells = (arms[:, None].astype(np.intp) * columns + np.arange(columns)).ravel()
    pulls, *of_rewards = added[..., None]
    terms = _terms(weights, pulls, forced[:, None] * pulls, *of_rewards)
    totals = [np.bincount(cells, term.ravel(), count * columns) for term in terms]
    return np.stack(totals, axis=-1).reshape(count, columns, FIELDS)


def of_groups(probabilities: Array, pulls: Array, sums: Array, squares: Array) -> Array:
    """The evidence of a stretch with fixed probabilities and no reward missing. Shapes: (..., arms)."""
    weights = _weights(probabilities[..., :, None], probabilities[..., None, :])
    forced = pulls * (np.count_nonzero(probabilities, axis=-1, keepdims=True) == 1)
    totals = (total[..., None] for total in (pulls, forced, pulls, sums, squares))
    return np.stack(np.broadcast_arrays(*_terms(weights, *totals)), axis=-1)


def _weights(own: Array, rivals: Array, most_paired: float = MAX_PAIRED_ARMS) -> Array:
    plain = np.ones(own.shape)
    if rivals.shape[-1] > most_paired:
        return plain
    return np.concatenate([plain, ratio(rivals, own + rivals)], axis=-1)


@compiled
def _terms(u: Any, pulls: Any, forced: Any, received: Any, sums: Any, squares: Any) -> tuple[Any, ...]:
    """What is added to each field, in their order."""
    u2 = u * u
    return u * pulls, u2 * pulls, u * forced, u * received, u2 * received, u * sums, u2 * sums, u2 * squares
