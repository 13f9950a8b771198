"""The truths that a plan draws from a file."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import acebandits as ace
from acebandits.files.arms.totals import ArmTotals, Histogram
from acebandits.planning.orders import Orders
from acebandits.planning.posterior import draw_order_values, draw_rates
from acebandits.planning.question import visitors_per_arm
from acebandits.planning.scenarios import Scenarios


def scenarios_of(folder, text, cap=None, **options):
    (folder / "arms.csv").write_text(text)
    totals = ace.read_totals(folder / "arms.csv", **options)
    return Scenarios(totals, baseline=None, spread=0.15, cap=cap, runs=4000, seed=1)


def test_the_textbook_size():
    assert visitors_per_arm(0.03, 0.033) == visitors_per_arm(0.033, 0.03) == 53_211


def test_the_required_size_has_its_power():
    size, rng = visitors_per_arm(0.03, 0.033), np.random.default_rng(1)
    first, second = rng.binomial(size, [[0.03], [0.033]], (2, 100_000)) / size
    pooled = (first + second) / 2
    power = np.mean(abs(second - first) > 1.96 * np.sqrt(2 * pooled * (1 - pooled) / size))
    assert power == pytest.approx(0.8, abs=0.006)


def test_arms_with_few_visitors_resemble_the_others(tmp_path):
    scenarios = scenarios_of(tmp_path, "variant,visitors,conversions\na,50000,1500\nb,50000,1560\nnew,0,0\nlucky,2,1\n")
    known, _, new, lucky = scenarios.beliefs
    assert (known.low, known.high) == pytest.approx((0.0286, 0.0315), abs=0.0002)
    assert 0.015 < new.low < 0.027 < 0.034 < new.high < 0.055
    assert new.mean < lucky.mean < 0.04
    assert scenarios.usual_means[0] == 0.03


def test_many_visitors_outweigh_the_prior(tmp_path):
    scenarios = scenarios_of(tmp_path, "variant,visitors,conversions\na,1e8,1e5\nb,1e8,9e7\nc,1e6,0\n")
    assert scenarios.means.mean(axis=0) == pytest.approx([0.001, 0.9, 0], abs=1e-5)


def test_rates_match_importance_sampling_from_the_prior():
    rng, conversions, visitors = np.random.default_rng(1), np.array([2.0, 11, 0]), np.array([60.0, 70, 0])
    scatters = np.minimum(0.3 * np.exp(0.7 * rng.normal(size=(400_000, 1))), 3)
    centres = rng.beta(0.5, 0.5, scatters.shape).clip(1e-9, 1 - 1e-9)
    rates = rng.beta(1 / (scatters**2 * (1 - centres)), 1 / (scatters**2 * centres), (len(centres), 3))
    weights = (rates**conversions * (1 - rates) ** (visitors - conversions)).prod(axis=1)
    drawn = draw_rates(conversions, visitors, 0.3, None, 100_000, rng)
    for share in (0.1, 0.5, 0.9):
        expected = np.quantile(rates, share, axis=0, weights=weights, method="inverted_cdf")
        assert np.quantile(drawn, share, axis=0) == pytest.approx(expected, rel=0.05)


def test_true_order_values_rank_evenly_among_the_draws():
    rng, orders, ranks = np.random.default_rng(1), np.array([20.0, 200, 0]), []
    for _ in range(600):
        truth = 50 * np.exp(0.15 * np.exp(0.7 * rng.normal()) * rng.normal(size=3))
        seen = truth * np.exp(rng.normal(size=3) * 0.75 / np.sqrt(orders.clip(1)))
        ranks.append((draw_order_values(seen, orders, 0.75, 0.15, 400, rng) < truth).mean(axis=0))
    assert stats.kstest(ranks, "uniform").pvalue.min() > 1e-5


def test_revenue_is_unsure_of_both_rate_and_order(tmp_path):
    text = "variant,visitors,conversions,revenue\na,10000,300,15000\nb,10000,200,20000\nnew,0,0,0\n"
    scenarios = scenarios_of(tmp_path, text, metric="revenue")
    assert scenarios.means.mean(axis=0)[:2] == pytest.approx([1.5, 2.0], rel=0.03)
    doubts = [np.log(part[:, 0]).std() for part in (scenarios.rates, scenarios.means / scenarios.rates)]
    assert doubts == pytest.approx([(0.97 / 300) ** 0.5, 0.75 / 300**0.5], rel=0.1)
    assert scenarios.scale == 380
    assert scenarios.order_values.max() <= 380
    wanted = np.geomspace([5, 10, 20], [300, 379, 500], 50)
    assert scenarios.orders.values(wanted) @ scenarios.band_shares == pytest.approx(np.minimum(wanted, 380))


def test_a_column_of_deviations_sets_the_noise(tmp_path):
    text = "variant,visitors,revenue,revenue sd\na,1e6,1.5e6,12\nb,1e6,1.6e6,12\n"
    scenarios = scenarios_of(tmp_path, text, cap=1e4)
    mean = scenarios.means[0, 0]
    assert (mean, (mean * scenarios.square_per_mean(0) - mean**2) ** 0.5) == pytest.approx((1.5, 12), rel=0.04)


def test_one_huge_order_sets_neither_the_cap_nor_the_winner(tmp_path):
    rows = [
        f"{arm},{20 + row % 41 if row < sales else 0}" for arm, sales in (("a", 100), ("b", 200)) for row in range(2000)
    ]
    scenarios = scenarios_of(tmp_path, "\n".join(["variant,revenue", *rows, "a,1000000"]))
    assert scenarios.scale == 60
    assert scenarios.beliefs[1].chance_best > 0.99


def rows_of(**arms):
    """A file with a row for each visitor, from each arm's {revenue: visitors}."""
    rows = (f"{arm},{value}\n" * count for arm, orders in arms.items() for value, count in orders.items())
    return "variant,revenue\n" + "".join(rows)


PREMIUM = {"control": {0: 48_500, 50: 1500}, "premium": {0: 48_600, 50: 1379, 1500: 21}}


@pytest.mark.parametrize(
    ("text", "means"),
    [
        (rows_of(**PREMIUM), [1.5, 2.009]),
        (rows_of(a={0: 7000, 50: 3000}, b={0: 7200, 50: 2798, 40_000: 2}), [15, 21.99]),
        (rows_of(a={10: 10_000}, b={9.9: 9990, 115: 10}), [10, 10.0051]),
        ("variant,visitors,conversions,revenue\na,10000,300,15000\nb,10000,20,40000\n", [1.5, 4]),
        ("variant,visitors,revenue,revenue sd\na,50000,75000,8.5\nb,50000,150000,150\n", [1.5, 3]),
    ],
    ids=["a premium tier", "two great orders", "a near tie", "few dear orders", "a great deviation"],
)
def test_the_default_cap_leaves_the_better_variant_ahead(tmp_path, text, means):
    scenarios = scenarios_of(tmp_path, text, metric="revenue")
    assert scenarios.observed_means == pytest.approx(means, rel=0.0005)
    assert scenarios.observed_means[1] > scenarios.observed_means[0]
    assert scenarios.means.mean(axis=0).argmax() == 1 or means[1] < 1.01 * means[0]


def test_each_variant_keeps_its_own_orders(tmp_path):
    scenarios = scenarios_of(tmp_path, rows_of(**PREMIUM))
    assert scenarios.scale == 1500
    assert scenarios.means.mean(axis=0) == pytest.approx([1.5, 2.009], rel=0.03)
    squares = [scenarios.square_per_mean(arm) for arm in (0, 1)]
    assert squares == pytest.approx([50, (1379 * 50**2 + 21 * 1500**2) / 100_450], rel=0.25)


def test_a_default_cap_that_changes_the_order_cuts_a_lone_order():
    rng, changes = np.random.default_rng(1), 0
    for _ in range(300):
        arms = [np.ceil(10 * rng.pareto(rng.uniform(0.7, 3), rng.integers(1, 400)) + 1) for _ in range(3)]
        histograms = tuple(Histogram(*np.unique(arm, return_counts=True)) for arm in arms)
        visitors, revenue = np.full(3, 400.0), np.array([arm.sum() for arm in arms])
        totals = ArmTotals("rewards", "revenue", tuple("abc"), revenue / 400, visitors, histograms=histograms)
        cap = Orders.of(totals, visitors, None).cap
        capped = np.array([arm.clip(max=cap).sum() for arm in arms])
        if np.any((revenue[:, None] > revenue) & (capped[:, None] <= capped)):
            changes += 1
            assert np.sum(np.concatenate(arms) > cap) == 1
    assert changes


@pytest.mark.parametrize("logit", [-14, 14])
def test_extreme_rates_stay_in_range(logit):
    visitors = np.array([1e6, 1e6, 0])
    rates = draw_rates((expit(logit) * visitors).round(), visitors, 0.15, None, 1000, np.random.default_rng(1))
    assert np.median(rates, axis=0) == pytest.approx(expit(logit), abs=2e-6)
