"""Posterior scenarios: true rates drawn to fit the file, one set for each run, which every policy then meets."""

from typing import NamedTuple

import numpy as np

from acebandits.errors import require
from acebandits.files.arms.totals import ArmTotals
from acebandits.planning.orders import BAND_SHARES, Orders
from acebandits.planning.posterior import draw_order_values, draw_rates

# With this many conversions, an arm's own rate is a fair figure to quote.
_ENOUGH_CONVERSIONS = 25


class Belief(NamedTuple):
    """An arm's mean reward, the range that holds it in 95% of the runs, and its chance of being the best."""

    name: str
    mean: float
    low: float
    high: float
    chance_best: float


class Scenarios:
    """`rates`, mean rewards `means` and their `gaps` are by run and arm. `order_values` are also by band of size."""

    def __init__(
        self, totals: ArmTotals, *, baseline: float | None, spread: float, cap: float | None, runs: int, seed: int
    ) -> None:
        require(
            totals.form != "votes" and totals.reward_range is None,
            "a plan is for conversions or revenue; for ratings and other ranges of reward, use simulate.",
        )
        is_revenue, visitors = totals.form not in ("means", "successes"), totals.counts
        require(is_revenue or cap is None, '`cap=` is for revenue; leave it out, or give `metric="revenue"`.')
        self.names = totals.names
        self.orders: Orders | None = None  # Without them, each conversion counts as 1.
        self.order_values, self.band_shares = np.ones((runs, len(self.names), 1)), np.ones(1)
        self.observed_means = totals.means  # The file's own, under the cap. NaN for an arm with no visitors.
        self.usual_means = totals.means  # One figure for each arm: the observed one, given enough conversions.
        if visitors is None:
            require(not is_revenue, f"{totals.metric!r} comes with no counts; add a column of visitors.")
            require(baseline is None, "every arm's rate is given already; leave `baseline=` out.")
            self.rates = np.tile(totals.bandit().means, (runs, 1))
        else:
            self.orders = orders = Orders.of(totals, visitors, cap) if is_revenue else None
            conversions, rng = orders.counts if orders else np.asarray(totals.successes), np.random.default_rng(seed)
            require(
                conversions.any() or baseline,
                f"the file has no {'conversions' if visitors.any() else 'visitors'} yet, so nothing shows how often "
                'visitors convert; give the rate that you expect, such as `baseline="3%"`.',
            )
            self.rates = draw_rates(conversions, visitors, spread, baseline, runs, rng)
            expected = self.rates.mean(axis=0)
            if baseline:
                expected = np.where(conversions > 0, expected, baseline)
            if orders:
                mean_orders = draw_order_values(orders.means, orders.counts, orders.variations, spread, runs, rng)
                expected *= np.minimum(np.median(mean_orders, axis=0), orders.cap)
                self.order_values, self.band_shares = orders.values(mean_orders), BAND_SHARES
                self.observed_means = totals.means * (1 - orders.losses)
            self.usual_means = np.where(conversions >= _ENOUGH_CONVERSIONS, self.observed_means, expected)
        self.scale = self.orders.cap if self.orders else 1.0  # The greatest reward.
        self.means = self.rates * (self.order_values @ self.band_shares)
        self.gaps = self.means.max(axis=1, keepdims=True) - self.means

    def __len__(self) -> int:
        return len(self.rates)

    @property
    def beliefs(self) -> list[Belief]:
        is_best = self.gaps == 0
        shares = (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0)
        figures = np.vstack([self.means.mean(axis=0), np.quantile(self.means, [0.025, 0.975], axis=0), shares])
        return [Belief(name, *row) for name, row in zip(self.names, figures.T.tolist(), strict=True)]

    def square_per_mean(self, arm: int) -> float:
        """E[x²] / E[x] of an arm's reward, which does not depend on how often visitors convert."""
        values = self.order_values[:, arm]
        return float(np.median((values**2 @ self.band_shares) / (values @ self.band_shares)))
