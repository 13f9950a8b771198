"""Revenue as a conversion times an order: how often each arm sells, for how much, and how orders vary."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from acebandits.bandits.totals import ArmTotals, Histogram
from acebandits.errors import require
from acebandits.numerics.arrays import Floats, Table

# Where the file does not show it: an order's standard deviation over its mean.
USUAL_VARIATION = 0.75
_ENOUGH_ORDERS = 30
_UNDER_THE_CAP = 0.99
_SLIGHT_LOSS = 0.02  # The usual cap takes about 1% off a mean order.
_QUANTILES = (np.arange(1000) + 0.5) / 1000
# A simulated order has one of a few sizes, each the mean of a band of those quantiles.
_BANDS = np.array([0, 150, 300, 450, 600, 700, 800, 870, 920, 960, 980, 990, 1000])
_BAND_SHARES = np.diff(_BANDS) / len(_QUANTILES)


@dataclass(frozen=True, eq=False)
class Orders:
    counts: Floats
    means: Floats  # 0 for an arm with no order.
    sizes: Floats  # Quantiles of an order over its arm's mean order.
    cap: float
    measured: bool  # Whether `sizes` comes from the file.

    @classmethod
    def of(cls, totals: ArmTotals, visitors: Floats, cap: float | None) -> Self:
        revenue = np.nan_to_num(totals.means) * visitors
        least = min(h.values[0] for h in totals.histograms) if totals.histograms else revenue.min()
        require(least >= 0, f"{totals.metric!r} has values below 0; leave refunds out, or plan on conversions.")
        require(
            revenue.any(),
            f"the file has no {totals.metric} yet, so the size of an order is unknown; plan on conversions, "
            "with --baseline and --value.",
        )
        if totals.histograms:
            return cls._listed(totals.histograms, cap)
        variation = USUAL_VARIATION
        if totals.sds is None:
            counts = np.where(revenue > 0, np.asarray(totals.successes), 0.0)
        else:
            counts, variation = _implied(revenue, visitors, np.nan_to_num(totals.sds))
        sizes, means = _log_normal(variation), _mean_orders(revenue, counts)
        # An arm's one lucky order should not set the cap.
        dearest = means[counts >= min(_ENOUGH_ORDERS, counts.max())].max()
        cap = cap or _round_up(dearest * float(np.quantile(sizes, _UNDER_THE_CAP)))
        return cls(counts, means, sizes, cap, measured=totals.sds is not None)

    @classmethod
    def _listed(cls, histograms: tuple[Histogram, ...], cap: float | None) -> Self:
        """From every visitor's own revenue."""
        values = np.concatenate([h.values for h in histograms])
        weights = np.concatenate([h.counts * (h.values > 0) for h in histograms])
        quantiles = np.quantile(values, _QUANTILES, weights=weights, method="inverted_cdf")
        measured = bool(weights.sum() >= _ENOUGH_ORDERS)
        if not measured:
            quantiles = np.average(values, weights=weights) * _log_normal(USUAL_VARIATION)
        cap = cap or _round_up(float(np.quantile(quantiles, _UNDER_THE_CAP)))
        counts = np.array([h.counts[h.values > 0].sum() for h in histograms])
        revenue = np.array([np.minimum(h.values, cap) @ h.counts for h in histograms])
        sizes = np.minimum(quantiles, cap)
        return cls(counts, _mean_orders(revenue, counts), sizes / sizes.mean(), cap, measured)

    @property
    def variation(self) -> float:
        return float(self.sizes.std())

    def law(self, means: Floats | Table) -> tuple[np.ndarray, Floats]:
        """For these mean orders: the capped values of an order, along a new last axis, and their chances."""
        bands = np.add.reduceat(self.sizes, _BANDS[:-1]) / np.diff(_BANDS)
        return np.minimum(means[..., None] * bands, self.cap), _BAND_SHARES

    def capped(self, means: Floats) -> Floats:
        """These mean orders under the cap. One that it hardly changes stays as the file has it."""
        values, chances = self.law(means)
        return np.where(values @ chances < (1 - _SLIGHT_LOSS) * means, values @ chances, means)


def _implied(revenue: Floats, visitors: Floats, sds: Floats) -> tuple[Floats, float]:
    """Counts of orders, and their variation, that give each visitor's revenue these means and deviations."""
    squares = visitors * sds**2 + revenue**2 / np.maximum(visitors, 1)
    equal_orders = _mean_orders(revenue**2, squares)  # As many as there would be if all were the same size.
    # Where even an order from every visitor would be too noisy, orders must vary less than usual.
    room = float((visitors[revenue > 0] / equal_orders[revenue > 0]).min())
    inflation = max(min(1 + USUAL_VARIATION**2, room), 1.0)
    return np.minimum(equal_orders * inflation, visitors), math.sqrt(inflation - 1)


def _mean_orders(revenue: Floats, counts: Floats) -> Floats:
    return revenue / np.where(counts > 0, counts, 1.0)


def _log_normal(variation: float) -> Floats:
    sizes = np.exp(math.sqrt(math.log1p(variation**2)) * ndtri(_QUANTILES))
    return np.asarray(sizes / sizes.mean())


def _round_up(amount: float) -> float:
    """To two figures."""
    power = math.floor(math.log10(amount)) - 1
    return float(f"{math.ceil(round(amount / 10.0**power, 9))}e{power}")
