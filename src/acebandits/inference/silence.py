"""What can be said while rewards are missing, when most of them are zeros that come late or never.

A conversion is reported at once, and its absence is not. To allow for each silence being a conversion would hide
any lift. But if a reward's delay does not depend on its arm, the conversions so far show which arm is ahead.
"""

import numpy as np

from acebandits.inference.betting import ratio
from acebandits.inference.delays import Lags
from acebandits.inference.evidence import PULLS, PULLS_2, RECEIVED, RECEIVED_2, SUMS, are_conversions, converted
from acebandits.jit.arrays import Array

# Totals do not count zeros. Revenue that includes them has E[x]²/E[x²] under this, and orders alone seldom have.
SPARSE = 1 / 8
GREATEST_Z = 3.0  # Arms whose shares of silence differ by more are taken to have different delays.


def as_zeros(evidence: Array) -> Array:
    """The evidence if every missing reward were 0."""
    filled = evidence.copy()
    filled[..., [RECEIVED, RECEIVED_2]] = evidence[..., [PULLS, PULLS_2]]
    return filled


def zeros_are_unsent(evidence: Array, lags: Lags | None = None) -> Array:
    """Whether an experiment has evidently been told only of conversions or orders."""
    whole = evidence[..., 0, :].sum(axis=-2)
    pulls, received = whole[..., PULLS], whole[..., RECEIVED]
    only_ones = (whole[..., SUMS] > received - 0.5) & (received > 0) & (received < pulls)
    # A few rewards may be slow scores instead. Silence as 0 ranks those rightly too, but a mean would misrank orders.
    only_orders = _is_dense(whole) & (received < pulls / 4)
    return np.asarray(np.where(are_conversions(evidence), only_ones, only_orders) | bool(lags and lags.zeros_unsent))


def is_zero(evidence: Array, floor: float, lags: Lags | None = None) -> Array:
    """Whether estimates should count silence as 0, because zeros evidently come last or never."""
    return np.asarray((floor == 0) & (zeros_are_unsent(evidence, lags) | bool(lags and lags.zeros_come_last)))


def is_even(evidence: Array, cells: Array, lags: Lags | None) -> Array:
    """`[..., a, b]` says whether the missing rewards of two arms look like zeros that are equally late.

    `cells[..., a, b]` are arm a's totals in its comparison with b.
    """
    are_unsent = zeros_are_unsent(evidence, lags)[..., None, None]
    if are_unsent.all():
        return are_unsent
    missing, others = cells[..., PULLS] - cells[..., RECEIVED], cells[..., PULLS] - converted(cells)
    shares, pooled = ratio(missing, others), ratio(_both(missing), _both(others))
    variances = pooled * (1 - pooled) * _both(ratio(cells[..., PULLS_2], cells[..., PULLS] * others))
    is_alike = (shares - shares.swapaxes(-1, -2)) ** 2 <= GREATEST_Z**2 * variances
    mostly_zeros = are_conversions(evidence) | ~_is_dense(evidence[..., 0, :].sum(axis=-2))
    return np.asarray(is_alike & mostly_zeros[..., None, None] | are_unsent)


def least_arrived(cells: Array) -> Array:
    """`[..., a, b]` is the least share of two arms' total reward that can have arrived."""
    return ratio(_both(cells[..., SUMS]), _both(cells[..., SUMS] + cells[..., PULLS] - cells[..., RECEIVED]))


def _both(of_each: Array) -> Array:
    return np.asarray(of_each + of_each.swapaxes(-1, -2))


def _is_dense(totals: Array) -> Array:
    return np.asarray(converted(totals) > SPARSE * totals[..., RECEIVED])
