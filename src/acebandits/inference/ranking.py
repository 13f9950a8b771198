"""Which arm to ship, and each arm's chance of being the best, from comparing arms only over the same times.

Lifetime means compare arms at different times, so a changing split on moving rates gives Simpson's paradox.
Instead each pair of arms gives an estimate of its difference, and weighted least squares joins the pairs, as in a
network meta-analysis. The prior is normal and pooled: an arm is like the others until its rewards say otherwise.

Rewards are on the [0, 1] scale. Without periods, `posterior` and `leader` take leading array axes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from acebandits.inference.betting import ratio
from acebandits.inference.evidence import RECEIVED, RECEIVED_2, SQUARES_2, SUMS, SUMS_2, unpaired
from acebandits.inference.periods import Periods, common_rate
from acebandits.inference.sequences import Differences, in_full
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_PAIRED_ARMS
from acebandits.policies.probabilities import probabilities

# The prior's standard deviation, as a share of the mean reward. It is widened if the arms are seen to differ more.
PRIOR_SPREAD = 0.3
# An arm's own variance counts as much as the pooled one once it has had about this many conversions.
PRIOR_CONVERSIONS = 20


class _Pairs(NamedTuple):
    """`[..., a, b]` is the weight of the comparison of a with b, and that weight times their difference."""

    weights: Array
    scores: Array
    factors: tuple[Array, Array] | None = None  # U and V, by period and arm, if `weights` is UᵀV off its diagonal

    def solve(self, prior: Any, anchor: Any, right: Array) -> Array:
        """Divide `right` by the precision of the effects. `anchor` fixes their sum, which no difference uses."""
        count, diagonal = self.weights.shape[-1], self.weights.sum(axis=-1, keepdims=True) + prior
        if self.factors is None or count <= MAX_PAIRED_ARMS:
            return np.linalg.solve(np.eye(count) * diagonal - self.weights + anchor, right)
        # By the Woodbury identity, the system to solve is only as large as the number of periods.
        u, v = self.factors
        diagonal = diagonal + (u * v).sum(axis=0)[:, None]
        u, v = np.vstack([u, np.ones(count)]).T / diagonal, np.vstack([v, -anchor * np.ones(count)])
        solution: Array = right / diagonal
        solution += u @ np.linalg.solve(np.eye(len(v)) - v @ u, v @ solution)
        return solution


class Posterior(NamedTuple):
    """A normal distribution of the arms' effects: their mean rewards, less a rate that they share."""

    effects: Array
    covariance: Callable[[], Array]  # It is worked out only if it is wanted.
    drifts: bool  # whether the periods show that the shared rate moved
    doubts: tuple[_Pairs, _Pairs] | None  # comparisons by period and by lifetime means, if those may mislead


class _Pool(NamedTuple):
    """The rewards of all arms together. Each field ends in two axes of length 1."""

    distance: Array  # from the mean to the nearer end of the range
    variance: Array

    @classmethod
    def of(cls, evidence: Array) -> "_Pool":
        counts, sums, squares = (evidence[..., :1, field] for field in (RECEIVED, SUMS, SQUARES_2))
        count, total, square_total, explained = (
            part.sum(axis=-2, keepdims=True) for part in (counts, sums, squares, ratio(sums**2, counts))
        )
        # One coin flip for a typical reward is added, or a few equal rewards would make an arm certain.
        flip = np.maximum(ratio(square_total, total, 1.0) ** 2 / 4, 1e-100)
        count = np.maximum(count, 1)
        variance = (np.maximum(square_total - explained, 0) + flip) / count
        return cls(np.maximum(np.minimum(total, count - total) / count, np.sqrt(variance / count)), variance)

    def samples(self, totals: Array) -> tuple[Array, Array, Array]:
        """The effective size, mean and variance of weighted samples. A small one takes the pooled variance."""
        weight, weight_2 = totals[..., RECEIVED], totals[..., RECEIVED_2]
        size, mean = ratio(weight**2, weight_2), ratio(totals[..., SUMS], weight)
        variance = ratio(totals[..., SQUARES_2] - 2 * mean * totals[..., SUMS_2], weight_2) + mean**2
        prior_size = PRIOR_CONVERSIONS * (1 + self.variance / self.distance**2)
        return size, mean, (size * np.maximum(variance, 0) + prior_size * self.variance) / (size + prior_size)


def posterior(evidence: Array, periods: Periods | None = None, steady: bool | None = None) -> Posterior:
    """Compare arms by their paired evidence where they were randomised, and otherwise by period.

    With no periods, arms that were not randomised are compared by their lifetime means.
    `steady=True` asks that for all arms, and `steady=False` for none.
    """
    pool, count, has_pairs = _Pool.of(evidence), evidence.shape[-3], evidence.shape[-2] > 1
    size, mean, variance = (part.swapaxes(-1, -2) for part in pool.samples(evidence[..., :1, :]))
    by_time = unpaired(evidence) if steady is None else np.full((count, count), steady)
    pairs = _paired(evidence, pool) if has_pairs else _Pairs(*np.zeros((2, count, count)))
    drifts, doubts = False, None

    def by_lifetime() -> _Pairs:
        return _by_period(size / variance, mean, ratio(1, (size / variance).sum(axis=-1, keepdims=True)))

    if periods is None or steady is not None:
        lifetime = by_lifetime()
        mixed = (np.where(by_time, lifetime.weights, pairs.weights), np.where(by_time, lifetime.scores, pairs.scores))
        pairs = _Pairs(*mixed, lifetime.factors if by_time.all() else None)
    elif periods.totals.size:
        sizes, means = periods.samples(count)
        covariance, drifts = common_rate(sizes / variance, means)
        timed = _by_period(sizes / variance, means, covariance)
        if not periods.stand_alone:
            timed = _Pairs(pairs.weights + by_time * timed.weights, pairs.scores + by_time * timed.scores)
        pairs = timed
        # A policy may have shifted its traffic so far that a drift too slight to be seen misleads.
        if drifts or count <= MAX_PAIRED_ARMS:
            doubts = pairs, by_lifetime()
    return Posterior(*_joined(pairs, pool), drifts, doubts)


def allow_for_drift(compared: Differences, found: Posterior) -> Differences:
    """Where steady rates were assumed but are in doubt, stretch the limits to cover the comparison by period too."""
    if found.doubts is None or not compared.steady.any():
        return compared
    (estimate, variance), (_, steady_variance) = map(_least_squares, found.doubts)
    shift = np.where(compared.steady, np.nan_to_num(estimate - compared.estimate), 0)
    widening = np.maximum(np.sqrt(ratio(variance, steady_variance, 1.0)) - 1, 0) * compared.steady
    margin = np.nan_to_num(compared.estimate - compared.so_far)
    low = in_full(compared.so_far + np.minimum(shift - margin * widening, 0), compared.arrived)
    return compared._replace(estimate=compared.estimate + shift * found.drifts, low=low)


def _least_squares(pairs: _Pairs) -> tuple[Array, Array]:
    """`[a, b]` is the difference of two effects, with next to no prior; and its variance."""
    whole, count = pairs.weights.sum() + 1, len(pairs.weights)
    covariance = pairs.solve(1e-12 * whole, whole / count**2, np.eye(count))
    effects, variances = covariance @ pairs.scores.sum(axis=-1), covariance.diagonal()
    return effects[:, None] - effects, np.maximum(variances[:, None] + variances - 2 * covariance, 0)


def leader(found: Posterior, compared: Differences, candidates: Array) -> Array:
    """The index of the candidate with the highest expected reward, of those that no other has certainly beaten."""
    beaten = ((compared.low > 0) & candidates[..., :, None]).any(axis=-2)
    # Effects lie between -1 and 1, so a beaten arm leads only if all are beaten.
    return np.asarray(np.where(candidates, found.effects - 2 * beaten, -np.inf).argmax(axis=-1))


def best_arm_probabilities(effects: Array, covariance: Array, contenders: Array) -> Array:
    """The posterior probability that each of the arms with these indices is the best of them.

    The effects are correlated. They are replaced by independent ones (quasi-variances) that keep the variance of
    every difference from the top arm, which is exact for two arms and for a fixed split.
    """
    if len(contenders) < 2:
        return np.ones(len(contenders))
    effects, covariance = effects[contenders], covariance[np.ix_(contenders, contenders)]
    top = effects.argmax()
    rivals = np.arange(len(effects)) != top
    of_differences = covariance - covariance[top] - covariance[:, top, None] + covariance[top, top]
    variances = of_differences.diagonal().copy()
    closest = variances[rivals].min()
    shared = np.clip(of_differences[np.ix_(rivals, rivals)].min(), 1e-4 * closest, (1 - 1e-4) * closest)
    variances = np.where(rivals, variances - shared, shared) / closest
    # Thompson sampling pulls each arm with just this probability, and n pulls give it a variance of 1/n.
    return probabilities("normal-thompson:sd=1", 1 / variances, (effects - effects[top]) / np.sqrt(closest) / variances)


def _paired(evidence: Array, pool: _Pool) -> _Pairs:
    """The comparisons of randomised decisions, each weighted as if the pair had shared one period with the rest."""
    size, mean, variance = pool.samples(evidence[..., 1:, :])
    own = size / variance * (1 - np.eye(size.shape[-1]))
    rival = own.swapaxes(-1, -2)
    # Pairs that share an arm share its rewards. Dividing by all that ran beside them counts each reward once.
    others = rival.sum(axis=-1, keepdims=True) - rival
    weights = ratio(own * rival, own + rival + np.minimum(others, others.swapaxes(-1, -2)))
    return _Pairs(weights, weights * (mean - mean.swapaxes(-1, -2)))


def _by_period(precisions: Array, means: Array, covariance: Array) -> _Pairs:
    """The comparisons of means by period and arm, given the covariance of the rate that the arms share."""
    shares = covariance @ precisions
    weights, weighted = (part.swapaxes(-1, -2) @ shares for part in (precisions, precisions * means))
    weights[..., np.eye(means.shape[-1], dtype=bool)] = 0.0
    return _Pairs(weights, weighted - weighted.swapaxes(-1, -2), (precisions, shares))


def _joined(pairs: _Pairs, pool: _Pool) -> tuple[Array, Callable[[], Array]]:
    """The mean and the covariance of the effects."""
    count = pairs.weights.shape[-1]
    information, score = (part.sum(axis=-1, keepdims=True) for part in pairs[:2])
    total, chi_square, compared = (
        part.sum(axis=-2, keepdims=True) for part in (information, ratio(score**2, information), information > 0)
    )
    spread_seen = ratio(chi_square - compared, total)  # DerSimonian and Laird's estimate of the effects' variance
    prior = 1 / np.maximum((PRIOR_SPREAD * pool.distance) ** 2, spread_seen)
    solve = partial(pairs.solve, prior + 1e-12 * total, total / count**2)  # The small term keeps it well conditioned.
    return solve(score)[..., 0], lambda: solve(np.eye(count))
