"""The compiled stopping bounds against the formulas of docs/maths.md, searched plainly over fine grids."""

import math

import numpy as np
import pytest
from scipy import special

import acebandits as ace
from acebandits.policies.history import History
from acebandits.policies.policy_state import PolicyState
from acebandits.theory.finiteness import finiteness

GRID = np.union1d(special.expit(np.linspace(-8, 8, 81)), np.linspace(0.02, 0.98, 100))


def compiled_bound(policy, means, epsilon, pulls, sums):
    bandit, seen = ace.Bandit(means), History.of(pulls, sums, None, (0, 1), bounded=True)
    bound = finiteness(policy, bandit, epsilon).bound
    return bound(PolicyState(policy, len(means)), seen, bandit).call("remaining", epsilon)


def assert_near_the_least(found, least):
    """Never below what a fine search finds. The coarse search may lose a tenth of a small bound's exponent."""
    assert 0.9 * least <= found <= 10 * max(least, least**0.9)


def log_likelihood(wins, losses, u):
    return special.xlogy(wins, u) + special.xlog1py(losses, -u)


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


@np.errstate(all="ignore")
def beta_thompson_bound(prior, means, epsilon, pulls, sums):
    """For two arms, the first of them best."""
    (best, poor), (top, low) = means, [(prior[0] + s, prior[1] + n - s) for n, s in zip(pulls, sums, strict=True)]
    y = (poor + (best - poor) * GRID)[:, None]
    x, d = y - np.linspace(0.01, 1, 2000) * np.minimum(y, 2 * (y - poor)), (best - y) / 3 * np.geomspace(1, 0.01, 20)
    slope = np.maximum(top[0] - sum(top) * y, 0)
    mass = np.minimum(special.betaln(*top), log_likelihood(*top, y) - np.log(slope))
    least = np.minimum(log_likelihood(*top, y + d), log_likelihood(*top, y + 2 * d))
    log_q = (mass - least + np.log(min(best, 0.25) ** 2 / (2 * d**3))).min(axis=1)
    found = []
    for power in (0.25, 0.5, 1, 2, 4):
        kappa = poor * (y / x) ** power + (1 - poor) * ((1 - y) / (1 - x)) ** power
        log_p = power * (log_likelihood(*low, y) - log_likelihood(*low, x)) - np.log1p(-kappa)
        log_p, r = np.where(kappa < 1, log_p, math.inf).min(axis=1), 1 + power
        found.append(((best - poor) * np.min(np.exp(log_p / r) + np.exp(log_q / r)) / epsilon) ** r)
    return min(found)


@np.errstate(all="ignore")
def paced_imed_bound(own, means, epsilon, pulls, sums):
    (best, poor), gap = means, means[0] - means[1]

    def crossings(cut):
        cut = cut[..., None]
        tilt = (special.logit(cut) - special.logit(poor)) * np.linspace(0.1, 2.5, 25)
        decay = 1 - np.exp(-tilt * cut) * (1 - poor + poor * np.exp(tilt))
        return np.where(decay > 0, np.exp(tilt * (sums[1] - cut * pulls[1])) / decay, math.inf).min(axis=-1)

    reach = gap * own / epsilon / math.sqrt(8)
    y = poor + reach + (gap - reach) * GRID
    x, room, top = poor + np.outer(y - poor, GRID), (best - y) ** 2, (sums[0], pulls[0] - sums[0])
    ratio = log_likelihood(*top, np.minimum(y, sums[0] / max(pulls[0], 1))) - log_likelihood(*top, (y + best) / 2)
    starved = 32 * (pulls[0] + 2 / room) ** 3 * np.exp(ratio) / (room * (1 - y))
    k = kl(x, y[:, None])
    outright = np.maximum(1 + np.log1p(np.sqrt(y[:, None] * k) / (4 * own)) / k - pulls[1], 0)
    return np.min(starved + (outright + 3 * crossings(x)).min(axis=1) + gap / epsilon * crossings(y - reach))


STATES = [
    ([0.6, 0.4], [0, 0], [0, 0]),
    ([0.6, 0.4], [20, 1e3], [0, 400]),
    ([0.6, 0.4], [1e5, 150], [60_100, 58]),
    ([0.05, 0.04], [1e9, 20_000], [5e7, 805]),
    ([0.99, 0.5], [1e6, 12], [990_050, 6]),
]


@pytest.mark.parametrize(("means", "pulls", "sums"), STATES)
@pytest.mark.parametrize("prior", [(1, 1), (0.5, 3)])
def test_the_beta_thompson_bound_is_the_formula_near_its_least(prior, means, pulls, sums):
    epsilon = (means[0] - means[1]) / 10
    least = beta_thompson_bound(prior, means, epsilon, pulls, sums)
    found = compiled_bound(ace.BetaThompson(alpha=prior[0], beta=prior[1]), means, epsilon, pulls, sums)
    assert_near_the_least(found, least)


@pytest.mark.parametrize(("means", "pulls", "sums"), STATES)
@pytest.mark.parametrize("stricter", [1, 2])
def test_the_paced_imed_bound_is_the_formula_near_its_least(stricter, means, pulls, sums):
    own = (means[0] - means[1]) / 10
    least = paced_imed_bound(own, means, own / stricter, pulls, sums)
    found = compiled_bound(ace.PacedIMED(epsilon=own), means, own / stricter, pulls, sums)
    assert_near_the_least(found, least)


@pytest.mark.parametrize(("epsilon", "verdict"), [(0.02, "finite"), (0.0072, "finite"), (0.004, "infinite")])
def test_paced_imed_is_finite_down_to_about_a_third_of_its_own_epsilon(epsilon, verdict):
    assert finiteness(ace.PacedIMED(epsilon=0.02), ace.Bandit([0.6, 0.4]), epsilon).verdict == verdict


def test_paced_imed_is_finite_on_click_rates_at_a_small_epsilon():
    (found,) = ace.simulate([0.016, 0.012, 0.008], "paced-imed", epsilons=[4e-5], horizon=math.inf, runs=20, seed=1)
    assert found.status == ("finite",)
