"""The steps of the proofs in docs/maths.md that can be checked by computing both sides."""

import math

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from acebandits.theory import explore_then_commit as etc
from acebandits.theory import greedy, thompson


def log_odds(z):
    return special.log_ndtr(-z) - special.log_ndtr(z)


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def test_envelope_of_the_gaussian_odds():
    mean, shortfall = np.meshgrid(np.linspace(0, 12, 200), np.linspace(-12, 12, 2001))
    assert (log_odds(mean - shortfall) <= math.log(2) + np.maximum(shortfall, 0) ** 2 - mean**2 / 3).all()


def test_constant_of_the_explicit_form():
    early, _ = integrate.quad(lambda w: 4 * w * np.exp(log_odds(-(0.5**0.5) - w) - 2 * w * w), 0, 30)
    assert math.exp(log_odds(-1)) < early < 13.8
    assert 108 * math.exp(2 / 9) + 3 * early < 177 < thompson.EXPLICIT_C1


@pytest.mark.parametrize(("best", "gap"), [(0.999, 0.6), (0.5, 0.5), (0.97, 0.97)])
def test_summed_odds_equal_the_plain_sum(best, gap):
    total = 0.0
    for k in range(int(600 / gap**2)):
        sums = np.arange(k + 1)
        chances = special.xlogy(sums, best) + special.xlogy(k - sums, 1 - best)
        chances -= special.betaln(sums + 1, k - sums + 1) + math.log(k + 1)
        total += np.exp(chances + log_odds((sums - (k + 1) * (best - gap / 3)) / math.sqrt(k + 1))).sum()
    assert thompson.summed_odds(best, gap) == pytest.approx(total, rel=1e-9)


@pytest.mark.parametrize("best", [0.001, 0.05, 0.5, 1.0])
def test_summed_odds_of_a_tiny_gap_approach_the_normal_limit(best):
    gap, spread = 2e-5, math.sqrt(best * (1 - best))
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    limit, _ = integrate.quad(lambda c: 2 * c * weights @ np.exp(log_odds(c + spread * nodes)), 0, 15)
    assert thompson.summed_odds(best, gap) * gap**2 == pytest.approx(9 * limit / weights.sum(), rel=1e-3)


def test_sharing_sums_between_many_gaps_rounds_up():
    gaps = np.linspace(0.1, 0.9, 200)
    shared = thompson.gaussian_odds(0.9, gaps)[::40]
    exact = thompson.gaussian_odds(0.9, gaps[::40])
    assert (exact <= shared).all()
    assert (shared <= 2 * exact).all()


@pytest.mark.parametrize("best", [0.05, 0.5, 0.9, 1.0])
@pytest.mark.parametrize("share", [0.1, 1.0])
def test_each_term_of_the_beta_odds(best, share):
    third = best * share / 3
    level, terms = best - third, []
    for k in range(150):
        sums = np.arange(k + 1)
        above = special.betaincc(1 + sums, 1 + k - sums, level)
        terms.append(stats.binom.pmf(sums, k, best) @ (1 / above - 1))
        assert terms[-1] <= 3 / third * math.exp(-k * third**2)
    assert sum(terms) <= thompson.beta_odds(np.array([3 * third]))[0]


@pytest.mark.parametrize(("pulls", "total", "level", "zeta"), [(200, 125, 0.5, 1.5), (30, 24, 0.4, 1.0)])
def test_each_term_of_the_gaussian_stopping_bound(pulls, total, level, zeta):
    best, root = 0.6, math.sqrt(pulls + 1)
    g, h = best - level - zeta / (2 * root), total - level * root**2 - zeta * root
    assert g > 0
    assert h >= 0
    for j in range(0, 2000, 20):
        sums = np.arange(j + 1)
        z = (total + sums - level * (root**2 + j)) / math.sqrt(root**2 + j)
        term = stats.binom.pmf(sums, j, best) @ (np.exp(log_odds(z)) * (z < zeta))
        assert term <= 4 * math.exp(-6 * g * h - 1.5 * g * g * j)


@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (0.5, 3), (1, 21), (17, 5), (150.5, 53)])
def test_each_term_of_the_beta_stopping_bound(alpha, beta):
    poor, x, y, d, best, power = 0.3, 0.4, 0.5, 0.1, 0.8, 2

    def likelihood(u):
        return u**alpha * (1 - u) ** beta

    mass = special.beta(alpha, beta)
    if alpha > (alpha + beta) * y:
        mass = min(mass, likelihood(y) / (alpha - (alpha + beta) * y))
    starved = mass / (4 * d * min(likelihood(y + d), likelihood(y + 2 * d)))
    kappa = poor * (y / x) ** power + (1 - poor) * ((1 - y) / (1 - x)) ** power
    for j in range(0, 300, 10):
        sums = np.arange(j + 1)
        below, above = (tail(alpha + sums, beta + j - sums, y) for tail in (special.betainc, special.betaincc))
        assert stats.binom.pmf(sums, j, best) @ (below / above) <= starved * (1 - 8 * d**2) ** j
        assert stats.binom.pmf(sums, j, poor) @ above**power <= (likelihood(y) / likelihood(x)) ** power * kappa**j


@pytest.mark.parametrize("epsilon", [0.9, 0.05, 1e-6])
def test_the_two_facts_behind_paced_imed(epsilon):
    best, k, pulls = np.meshgrid(np.linspace(0.01, 1, 30), np.geomspace(1e-9, 30, 60), np.geomspace(1, 1e9, 60))
    u, evidence = np.sqrt(best * k) / epsilon, pulls * k
    outright = evidence <= np.log1p(u / 4)
    assert (np.log(2 + 4 * u) < math.log(16) + evidence)[~outright].all()
    assert (evidence <= math.log1p(1 / (4 * epsilon)) + k)[outright].all()


@pytest.mark.parametrize("epsilon", [0.9, 0.05, 1e-6])
@pytest.mark.parametrize(("x", "y"), [(0.01, 0.012), (0.4, 0.6), (0.001, 0.9), (0.98, 0.99)])
def test_paced_imed_has_most_outright_pulls_where_the_means_are_closest(x, y, epsilon):
    mean, best = np.meshgrid(np.linspace(x, 0, 50), np.linspace(y, 1 - 1e-9, 400))
    most_pulls = np.log1p(np.sqrt(best * kl(mean, best)) / (4 * epsilon)) / kl(mean, best)
    assert most_pulls.argmax() == 0


@pytest.mark.parametrize(("best", "level"), [(0.6, 0.5), (0.05, 0.045), (0.99, 0.5)])
def test_chance_that_the_best_index_is_low(best, level):
    for k in range(1, 1000, 13):
        means = np.arange(k + 1) / k
        low = (means < level) & (k * kl(means, level) > 4)
        assert stats.binom.pmf(np.arange(k + 1), k, best) @ low <= math.exp(-4 - k * kl(level, best))


@pytest.mark.parametrize(
    ("poor", "best", "epsilon"),
    [(0.4, 0.6, 0.02), (0.04, 0.05, 1e-4), (0.001, 0.999, 0.1), (0.5, 0.5001, 1e-5), (1e-5, 2e-4, 1e-5)],
)
def test_the_optimistic_bound_takes_the_best_pair(poor, best, epsilon):
    def bound(shares):
        x, y = poor + np.sort(shares) * (best - poor)
        level = math.log(4 / epsilon)
        return (1 + level / kl(x, y) + 1 / kl(x, poor)) / (1 - epsilon / 2) + 1 / kl(y, best)

    least = optimize.minimize(bound, [0.2, 0.7], method="Nelder-Mead", bounds=[(1e-3, 0.999)] * 2).fun
    assert greedy.optimistic_bound(np.array([best, poor]), epsilon) == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("horizon", [1, 3, 100, 10**4, 10**9])
def test_explore_then_commit_bounds_imply_one_another(horizon):
    m = etc.m_for_horizon(horizon, 0.5)
    for gap in np.geomspace(1e-5, 1, 300):
        assert etc.tuned_regret_bound(gap, horizon, 0.5) <= etc.gap_free_regret_bound(gap, horizon, 0.5)
        assert etc.loose_regret_bound(gap, m, horizon, 0.5) <= etc.horizon_regret_bound(2, horizon, 0.5)
