"""Testing by betting: the one inequality behind every interval that stays valid however often one looks.

Stake a share λ < 1 of your wealth on each of a series of steps ξ ≥ -1 whose expected value is not positive.
By Ville's inequality the wealth Π(1 + λξ) ever reaches e^threshold with probability at most e^-threshold. And

    ln(1 + λξ) ≥ λξ - ψ(λ)ξ²,    ψ(λ) = -ln(1 - λ) - λ        (Fan, Grama and Liu 2015, Lemma 4.1)

so sums and sums of squares are enough to tell when it has. The stake, and the centre from which rewards are
measured, come from fixed lists. A union bound shares the error rate over each list, so the best may be picked later.
"""

from typing import Any

import numpy as np

from acebandits.jit.arrays import Array

LARGEST_STAKE = 0.75
# Centres are multiples of 1, 1/4, 1/16, ..., and each gets this share of the error rate.
CENTRE_STEPS = 4.0 ** -np.arange(5)
CENTRE_SHARES = np.array([0.7, 0.15, 0.07, 0.05, 0.03]) / (1 / CENTRE_STEPS + 1)


def ratio(top: Any, bottom: Any, otherwise: float = 0.0) -> Array:
    """`top / bottom` where `bottom` is positive."""
    out = np.full(np.broadcast(top, bottom).shape, otherwise, dtype=float)
    np.divide(top, bottom, out=out, where=np.greater(bottom, 0))
    return out


def margin(slope: Any, spread: Any, threshold: Any, *, tilt: Any = 0.0, curve: Any = 0.0, drop: Any = 1.0) -> Array:
    """How far below its estimate a parameter can lie before some bet against it wins; may be infinite.

    At a distance d below the estimate, Σξ = slope·d and Σξ² = spread + 2·tilt·d + curve·d².
    No step seen is below `-drop`.
    """
    spread = np.maximum(spread, 0.0)
    drop = np.clip(np.minimum(drop, np.sqrt(spread)), 1e-3, 1.0)  # no one step is longer than √Σξ²
    ideal_stake = 1 / (drop + np.sqrt(spread / (2 * (threshold + 3))))
    # The listed stakes halve from the largest. Try the two on either side of the ideal one.
    nearest = np.floor(np.maximum(np.log2(LARGEST_STAKE / ideal_stake), 0))
    least = np.full(np.shape(nearest), np.inf)
    for halvings in (nearest, nearest + 1):
        stake = LARGEST_STAKE * 2.0**-halvings
        share = 4 / ((halvings + 4) * (halvings + 5))  # sums to 1 over all listed stakes
        psi = (-np.log1p(-stake * drop) - stake * drop) / drop**2
        needed = threshold - np.log(share) + psi * spread
        gain = stake * slope - 2 * psi * tilt
        discriminant = gain**2 - 4 * psi * curve * needed
        solvable = (gain > 0) & (discriminant >= 0)
        least = np.minimum(least, ratio(2 * needed, (gain + np.sqrt(abs(discriminant))) * solvable, np.inf))
    return least


def centre(mean: Any, spread: Any, curve: Any, threshold: float) -> tuple[Array, Array]:
    """A listed centre near `mean`, and the threshold raised by the union bound over the list.

    Missing the mean by e adds curve·e² to `spread`, and a finer list costs more: take the centre for which
    the margin is least.
    """
    mean, spread, curve = (np.asarray(x)[..., None] for x in np.broadcast_arrays(mean, spread, curve))
    centres = np.round(mean / CENTRE_STEPS) * CENTRE_STEPS
    thresholds = threshold - np.log(CENTRE_SHARES)
    best = np.argmin((spread + curve * (mean - centres) ** 2 + thresholds) * thresholds, axis=-1)
    return np.take_along_axis(centres, best[..., None], axis=-1)[..., 0], thresholds[best]
