"""Unlucky starts, caused on purpose.

Rare runs that starve the best arm carry much of E[N_ε], and no interval can allow for runs that were never
seen. So every second run draws the best arm's first n rewards from a law tilted towards low rewards, and each
run is weighed by its likelihood ratio. The estimates keep their target, and their intervals cover.
"""

import math

import numpy as np

from acebandits.bandits.arms import Discrete, Gaussian
from acebandits.bandits.bandit import Bandit
from acebandits.numerics.arrays import Floats, Table
from acebandits.numerics.compiler import inlined
from acebandits.numerics.threshold import exceeds

# How unlikely each start is, in nats: n·KL(tilted law, true law).
_SURPRISES = np.array([1.0, 3.0, 9.0])
NO_STRESS: Table = np.zeros((0, 3))


@inlined
def starts_unluckily(run: int) -> bool:
    return run % 2 == 1


def unlucky_starts(bandit: Bandit, horizon: float) -> Table:
    """A row (log₂ n, θ, ψ) for each start. Its rescaled rewards x have the likelihood ratio exp(θx − ψ)."""
    means = bandit.rescale(bandit.means)
    best = bandit.arms[int(means.argmax())]
    rivals = means[exceeds(means.max() - means, 0.0)]
    if not (len(rivals) and isinstance(best, Discrete | Gaussian) and best.variance > 0):
        return NO_STRESS
    tilts = -np.geomspace(1e-7, 1e3, 101) * bandit.scale / math.sqrt(best.variance)
    log_norms, tilted_means = _tilted(bandit, best, tilts)
    divergences = np.maximum.accumulate(tilts * tilted_means - log_norms)
    # A tilt that leaves no chance of a better reward would make the weights of ordinary runs infinite.
    floor = float(bandit.rescale(best.support[0]))
    usable = tilted_means >= 0.999 * floor + 0.001 * means.max()
    tilts, tilted_means, divergences = (tilts[usable], tilted_means[usable], np.maximum(divergences[usable], 1e-30))
    # Starts longer than this practically never look worse than the runner-up.
    longest = min(16 / np.interp(-rivals.max(), -tilted_means, divergences), horizon)
    starts = {
        (level, float(-np.exp(np.interp(np.log(surprise / 2**level), np.log(divergences), np.log(-tilts)))))
        for level in range(int(math.log2(max(longest, 1))) + 1)
        for surprise in _SURPRISES
    }
    levels, chosen = np.array(sorted(starts)).T
    return np.column_stack([levels, chosen, _tilted(bandit, best, chosen)[0]])


def _tilted(bandit: Bandit, arm: Discrete | Gaussian, tilts: Floats) -> tuple[Floats, Floats]:
    """For each θ: ln E[exp(θx)], and the mean of the tilted law."""
    if isinstance(arm, Gaussian):
        mean, variance = bandit.rescale(arm.mean), arm.variance / bandit.scale**2
        return tilts * (mean + tilts * variance / 2), mean + tilts * variance
    possible = np.array(arm.probabilities) > 0
    values = bandit.rescale(arm.values)[possible]
    weights = np.array(arm.probabilities)[possible] * np.exp(np.outer(tilts, values - values[0]))
    norms = weights.sum(axis=1)
    return np.log(norms) + tilts * values[0], (weights * values).sum(axis=1) / norms
