"""Revenue as a conversion times an order: how often each arm sells, for how much, and how orders vary."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from acebandits.errors import require
from acebandits.files.arms.totals import ArmTotals, Histogram
from acebandits.inference.betting import ratio
from acebandits.jit.arrays import Floats, Matrix

# Where the file does not show it: an order's standard deviation over its mean.
USUAL_VARIATION = 0.75
_ENOUGH_ORDERS = 30
# The default cap is above this share of each arm's orders, and takes at most this share of its revenue.
_UNDER_THE_CAP, _SLIGHT_LOSS = 0.99, 0.02
# A simulated order has one of a few sizes, each the mean of the orders between two of these quantiles.
_BANDS = np.array([0, 0.2, 0.4, 0.6, 0.75, 0.87, 0.94, 0.975, 0.99, 0.997, 0.999, 0.9998, 1])
BAND_SHARES = np.diff(_BANDS)


@dataclass(frozen=True, eq=False)
class Orders:
    """Each array has a row for each arm. Every figure is of capped orders."""

    counts: Floats
    means: Floats  # 0 for an arm with no order.
    variations: Floats  # An order's standard deviation over its mean.
    sizes: Matrix  # The mean order of each band, over the arm's mean order.
    cap: float
    losses: Floats  # The share of the file's revenue that the cap takes.
    measured: bool  # Whether the file shows how orders vary.

    @classmethod
    def of(cls, totals: ArmTotals, visitors: Floats, cap: float | None) -> Self:
        revenue = np.nan_to_num(totals.means) * visitors
        least = min(h.values[0] for h in totals.histograms) if totals.histograms else revenue.min()
        require(least >= 0, f"{totals.metric!r} has values below 0; leave refunds out, or plan on conversions.")
        require(
            revenue.any(),
            f"the file has no {totals.metric} yet, so the size of an order is unknown; plan on conversions, "
            "with `baseline=` and `value=`.",
        )
        arms = _listed(totals.histograms) if totals.histograms else _assumed(totals, revenue, visitors)
        counts = np.array([arm.counts.sum() for arm in arms]).round(6)
        cap = cap or _default_cap(arms, visitors)
        kept = _revenue(arms, cap)
        losses = np.maximum(ratio(revenue - kept, revenue), 0)
        if not totals.histograms:  # The sizes are only assumed, so a slight loss is no reason to change a total.
            kept, losses = np.where(losses > _SLIGHT_LOSS, kept, revenue), np.where(losses > _SLIGHT_LOSS, losses, 0)
        is_shown = counts.sum() >= _ENOUGH_ORDERS
        capped = [Histogram(np.minimum(arm.values, cap), arm.counts) for arm in arms]
        shapes = _shapes(capped, counts, _pooled(capped) if is_shown else _log_normal(USUAL_VARIATION))
        variations, sizes = np.array(list(map(_variation, shapes))), np.array(list(map(_band_sizes, shapes)))
        measured = bool(is_shown) and bool(totals.histograms or totals.sds is not None)
        return cls(counts, ratio(kept, counts), variations, sizes, cap, losses, measured)

    def values(self, means: Matrix) -> np.ndarray:
        """The value of each band, along a new last axis, that gives these mean orders under the cap."""
        # Capping all but the first k bands gives a mean that is linear in the scale, and the true mean is the least
        # of those lines. So the scale that reaches a mean is the greatest of their solutions.
        below, above = (self.sizes * BAND_SHARES).cumsum(axis=-1), 1 - _BANDS[1:]
        scales = ((means[..., None] - self.cap * above) / below).max(axis=-1, keepdims=True)
        return np.asarray(np.minimum(scales * self.sizes, self.cap))


def _listed(rewards: tuple[Histogram, ...]) -> list[Histogram]:
    """Each arm's orders, from every visitor's own revenue."""
    sold = [(arm.values > 0) & (arm.counts > 0) for arm in rewards]
    return [Histogram(arm.values[rows], arm.counts[rows]) for arm, rows in zip(rewards, sold, strict=True)]


def _assumed(totals: ArmTotals, revenue: Floats, visitors: Floats) -> list[Histogram]:
    """Each arm's orders, where the file has only totals: log-normal around the arm's mean order."""
    if totals.sds is None:
        counts, variation = np.where(revenue > 0, np.asarray(totals.successes), 0.0), USUAL_VARIATION
    else:
        counts, variation = _implied(revenue, visitors, np.nan_to_num(totals.sds))
    several, single = _log_normal(variation), Histogram(np.ones(1), np.ones(1))
    shapes = [several if count >= 2 else single for count in counts]
    orders = zip(shapes, ratio(revenue, counts), counts, strict=True)
    return _listed(tuple(Histogram(mean * shape.values, count * shape.counts) for shape, mean, count in orders))


def _implied(revenue: Floats, visitors: Floats, sds: Floats) -> tuple[Floats, float]:
    """Counts of orders, and their variation, that give each visitor's revenue these means and deviations."""
    squares = visitors * sds**2 + revenue**2 / np.maximum(visitors, 1)
    equal_orders = ratio(revenue**2, squares)  # As many as there would be if all were the same size.
    # Where even an order from every visitor would be too noisy, orders must vary less than usual.
    room = float((visitors[revenue > 0] / equal_orders[revenue > 0]).min())
    inflation = max(min(1 + USUAL_VARIATION**2, room), 1.0)
    return np.minimum(equal_orders * inflation, visitors), math.sqrt(inflation - 1)


def _default_cap(arms: list[Histogram], visitors: Floats) -> float:
    """A low cap gives proof sooner. This is the least that takes little from any arm and leaves them in order.

    Only a lone outlier may lose more, and a cap that changes the order cuts nothing else.
    """
    ceiling = _greatest_but_for_an_outlier(arms)
    whole, means = _revenue(arms, ceiling), ratio(_revenue(arms, math.inf), visitors)
    is_ahead = means[:, None] > means * (1 + 1e-9)

    def is_harmless(cap: float) -> bool:
        kept = _revenue(arms, cap)
        capped = ratio(kept, visitors)
        return bool(np.all(kept >= (1 - _SLIGHT_LOSS) * whole) and np.all((capped[:, None] > capped)[is_ahead]))

    least = min(max(_high_quantile(arm) for arm in arms if arm.values.size), ceiling)
    if (count := sum(arm.counts.sum() for arm in arms)) < _ENOUGH_ORDERS:  # Too few to have shown a large order.
        least = max(least, whole.sum() / count * _high_quantile(_log_normal(USUAL_VARIATION)))
    cap = _round_up(least)
    while cap < ceiling and not is_harmless(cap):
        cap = _round_up(min(1.1 * cap, ceiling))
    return cap


def _greatest_but_for_an_outlier(arms: list[Histogram]) -> float:
    """The greatest order, or the next if a single one is over twice all others."""
    values, counts = map(np.concatenate, zip(*arms, strict=True))
    is_high = values >= values.max() / 2
    is_lone = np.count_nonzero(is_high) == 1 < len(values) and 1 <= counts[is_high].sum() < 2
    return float(values[~is_high].max() if is_lone else values.max())


def _shapes(arms: list[Histogram], counts: Floats, usual: Histogram) -> list[Histogram]:
    """An arm with few orders is taken to vary as is usual, unless it has varied more already."""
    return [
        arm if count >= _ENOUGH_ORDERS or (count and _variation(arm) > _variation(usual)) else usual
        for arm, count in zip(arms, counts, strict=True)
    ]


def _pooled(arms: list[Histogram]) -> Histogram:
    """All orders, each over its own arm's mean order."""
    relative = [(values / np.average(values, weights=counts), counts) for values, counts in arms if values.size]
    values, counts = map(np.concatenate, zip(*relative, strict=True))
    order = values.argsort()
    return Histogram(values[order], counts[order])


def _log_normal(variation: float) -> Histogram:
    """1,000 equally likely sizes with a mean of 1."""
    sizes = np.exp(math.sqrt(math.log1p(variation**2)) * ndtri((np.arange(1000) + 0.5) / 1000))
    return Histogram(sizes / sizes.mean(), np.full(1000, 0.001))


def _band_sizes(orders: Histogram) -> Floats:
    """From the Lorenz curve: the share of revenue up to each share of the orders."""
    counts, revenue = (np.append(0, part.cumsum()) for part in (orders.counts, orders.counts * orders.values))
    return np.asarray(np.diff(np.interp(_BANDS, counts / counts[-1], revenue / revenue[-1])) / BAND_SHARES)


def _variation(orders: Histogram) -> float:
    relative = orders.values / np.average(orders.values, weights=orders.counts)
    return math.sqrt(np.average((relative - 1) ** 2, weights=orders.counts))


def _high_quantile(orders: Histogram) -> float:
    return float(np.quantile(orders.values, _UNDER_THE_CAP, weights=orders.counts, method="inverted_cdf"))


def _revenue(arms: list[Histogram], cap: float) -> Floats:
    return np.array([np.minimum(arm.values, cap) @ arm.counts for arm in arms])


def _round_up(amount: float) -> float:
    """To two figures."""
    power = math.floor(math.log10(amount)) - 1
    return float(f"{math.ceil(round(amount / 10.0**power, 9))}e{power}")
