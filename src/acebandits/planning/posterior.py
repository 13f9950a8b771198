"""What the counts leave possible, as draws with a row for each run and a column for each arm.

Arms are variants of one thing, so they scatter around a common centre. The centre and the amount of scatter are
both learnt from the counts. An arm with few visitors then resembles the others, and one with many is left alone.
"""

import numpy as np
from scipy.special import betaln, expit, logit

from acebandits.jit.arrays import Floats, Matrix

# The scatter is log-normal beforehand: its median is the `spread`, and 95% of it lies within a factor of 4.
_DOUBT_OF_SPREAD = 0.7
_SPREAD_SCORES = np.linspace(-5, 5, 41)
_MOST_SCATTER = 3.0
# In standard errors. Closely spaced near the middle, where all the mass is when the arms are alike.
_CENTRE_SCORES = np.sinh(np.linspace(-3.7, 3.7, 149))


def draw_rates(
    conversions: Floats, visitors: Floats, spread: float, centre: float | None, runs: int, rng: np.random.Generator
) -> Matrix:
    """Conversion rates. Each is Beta around the centre, with the scatter as about the deviation of its logit.

    Unless it is given, the centre has Jeffreys' prior.
    """
    scatters, log_prior = (part[:, None] for part in _scatters(spread))
    if centre is None:
        centres, log_cells = _centres(conversions, visitors, scatters)
        log_prior = log_prior + log_cells + np.log(centres * (1 - centres)) / 2
    else:
        centres = np.array([[centre]])
    alpha, beta = (1 / (scatters**2 * share)[..., None] for share in (1 - centres, centres))
    failures = visitors - conversions
    log_fit = (betaln(alpha + conversions, beta + failures) - betaln(alpha, beta)).sum(axis=-1)
    cells = _choose(log_prior + log_fit, runs, rng)
    return np.asarray(rng.beta(alpha[cells] + conversions, beta[cells] + failures))


def draw_order_values(
    means: Floats, orders: Floats, variation: Floats, spread: float, runs: int, rng: np.random.Generator
) -> Matrix:
    """Mean order values, whose logarithms are normal around a centre with a flat prior.

    `variation` is a single order's standard deviation over its mean, by arm. Some arm must have an order.
    """
    scatters, log_prior = (part[:, None] for part in _scatters(spread))
    seen = orders > 0
    logs = np.log(np.where(seen, means, 1.0))
    precisions = seen / np.log1p(np.maximum(variation, 1e-6) ** 2 / np.where(seen, orders, 1.0))
    weights = precisions / (1 + precisions * scatters**2)
    whole = weights.sum(axis=1, keepdims=True)
    centres = weights @ logs[:, None] / whole
    misfits = weights * (logs - centres) ** 2 + np.log1p(precisions * scatters**2)
    cells = _choose(log_prior - (misfits.sum(axis=1, keepdims=True) + np.log(whole)) / 2, runs, rng)
    centre, pull = rng.normal(centres[cells], whole[cells] ** -0.5)[:, None], scatters[cells][:, None] ** -2
    known = precisions + pull
    return np.asarray(np.exp(rng.normal((precisions * logs + pull * centre) / known, known**-0.5)))


def _scatters(spread: float) -> tuple[Floats, Floats]:
    """A grid of scatters, and the log of each one's prior weight."""
    scatters = np.minimum(spread * np.exp(_DOUBT_OF_SPREAD * _SPREAD_SCORES), _MOST_SCATTER)
    return scatters, -(_SPREAD_SCORES**2) / 2


def _centres(conversions: Floats, visitors: Floats, scatters: Matrix) -> tuple[Matrix, Matrix]:
    """For each scatter, a grid around the likely centre, and the log of each cell's width in logits."""
    pooled = (conversions.sum() + 0.5) / (visitors.sum() + 1)
    information = visitors * pooled * (1 - pooled)
    weights = information / (1 + information * scatters**2)
    whole = weights.sum(axis=1, keepdims=True)
    rates = (conversions + pooled) / (visitors + 1)
    logits = logit(weights @ rates[:, None] / whole) + _CENTRE_SCORES / np.sqrt(whole)
    return expit(np.clip(logits, -30, 30)), np.log(np.gradient(logits, axis=1))


def _choose(log_weights: Matrix, runs: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    weights = np.exp(log_weights - log_weights.max()).ravel()
    return np.unravel_index(rng.choice(len(weights), runs, p=weights / weights.sum()), log_weights.shape)
