"""Poisson, exponential and SciPy rewards, and the policies and bounds that take their families."""

import math
import pickle

import numpy as np
import pytest
from checks import LEAST_P
from scipy import optimize, special, stats

import acebandits as ace
from acebandits.bandits.bandit import as_arm

DIVERGENCES = {
    "gaussian": lambda p, q: (p - q) ** 2 / (2 * 3**2),
    "poisson": lambda p, q: special.xlogy(p, p / q) + q - p,
    "exponential": lambda p, q: p / q - 1 - math.log(p / q),
}


class Ramp(stats.rv_continuous):
    def _cdf(self, x):
        return x * x


@pytest.mark.parametrize(
    "law",
    [
        stats.pareto(3),
        stats.t(2.5),
        stats.gamma(0.5),
        stats.rv_histogram(([1, 0, 2], [0, 1, 2, 3])),
        Ramp(a=0, b=1)(),
        stats.zipf(4),
        stats.geom(1e-4),
        stats.poisson(1e-9),
        stats.poisson(3),
        stats.poisson(1e6),
        stats.rv_discrete(values=([0.5, 2.25], [0.3, 0.7]))(loc=1),
    ],
)
def test_a_table_has_the_mean_and_the_distribution_of_its_law(law):
    table = as_arm(law).drawn_as
    assert table.mean == pytest.approx(law.mean(), abs=1e-7 * law.std())
    assert table.variance == pytest.approx(law.var(), rel=0.002)
    values, below = np.array(table.values)[::7], np.cumsum(table.probabilities)[::7]
    near = values < 1e5 if hasattr(law, "pmf") and law.mean() < 2 else ...  # SciPy adds up every term of a zipf.
    assert np.abs(law.cdf(values[near]) - below[near]).max() < 0.005


def test_scipy_arms_that_we_have_become_ours():
    given = [stats.norm(1, 2), stats.expon(scale=2), stats.poisson(3), stats.beta(2, b=3, scale=4)]
    wanted = [ace.Gaussian(1, 2), ace.Exponential(2), ace.Poisson(3), ace.Beta(2, 3, 0, 4)]
    assert list(ace.Bandit(given).arms) == wanted
    assert ace.Bandit([stats.bernoulli(0.3), 0.5]).is_bernoulli


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: stats.cauchy(), "has no finite mean"),
        (lambda: stats.pareto(1), r"pareto\(1\) has no finite mean"),
        (lambda: stats.pareto, "has no parameters yet"),
        (lambda: stats.norm([0, 1]), "several distributions"),
        (lambda: stats.multivariate_normal([0, 1]), "one number"),
        (lambda: ace.Poisson(0), "above 0"),
        (lambda: ace.Poisson(2e6), "the limit is 1,000,000"),
        (lambda: ace.Exponential(math.nan), "finite number"),
    ],
)
def test_a_law_that_cannot_be_an_arm_is_refused(make, message):
    with pytest.raises(ace.InputError, match=message):
        ace.Bandit([make()])


def test_the_first_rewards_follow_their_laws():
    laws = [stats.expon(scale=2), stats.pareto(1.5), stats.t(3, loc=2)]
    bandit = ace.Bandit(laws)
    result = ace.simulate(bandit, "ucb1", epsilons=[], horizon=3, runs=5000, seed=1, stress=False, paths=True)
    rewards = result[0].runs.paths["sums"][:, -1] * bandit.scale + bandit.reward_range[0]
    assert min(stats.kstest(column, law.cdf).pvalue for column, law in zip(rewards.T, laws, strict=True)) > LEAST_P


@pytest.mark.parametrize(
    ("arms", "wrong"),
    [
        ([ace.Exponential(2), ace.Exponential(1)], stats.beta(60, 60).cdf(1 / 3)),
        ([ace.Poisson(3), ace.Poisson(2)], stats.skellam(180, 120).cdf(-1)),
    ],
)
def test_importance_sampling_finds_a_rare_wrong_commitment(arms, wrong):
    found = ace.simulate(arms, "explore-then-commit:m=60", epsilons=[], horizon=1e9, runs=2000, workers=1, seed=1)[
        0
    ].regret
    assert abs(found.mean - (60 + wrong * (1e9 - 120))) < 4.5 * found.se < 0.5 * found.mean


def test_a_result_needs_no_scipy_object_to_load_or_to_travel(tmp_path):
    bandit = ace.Bandit([ace.Poisson(3), ace.Exponential(2), stats.pareto(1.5), Ramp(a=0, b=1)()])
    assert b"scipy." not in pickle.dumps(bandit)
    options = {"epsilons": [0.5], "horizon": 1000, "runs": 4, "seed": 1}
    loaded = ace.load(ace.simulate(bandit, "ucb1", **options).save(tmp_path / "result.npz"))
    assert loaded.bandit == bandit
    assert ace.simulate(loaded.bandit, "ucb1", **options).to_dict() == loaded.to_dict()
    assert "not subgaussian" in str(ace.bounds(bandit, "explore-then-commit").to_dict())


@pytest.mark.parametrize("family", DIVERGENCES)
def test_kl_ucb_and_imed_follow_their_formulas(family):
    rng, kl = np.random.default_rng(1), DIVERGENCES[family]
    parameters = f"family={family},sd=3" if family == "gaussian" else f"family={family}"
    for _ in range(40):
        pulls, means = rng.integers(1, 10 ** rng.integers(1, 5), 3), rng.uniform(2, 3, 3) * 10.0 ** rng.integers(-1, 2)
        level = math.log(pulls.sum() + 1)
        bounds = [
            optimize.brentq(lambda u, p, most: kl(p, u) - most, p, 1e9, (p, level / n))
            for n, p in zip(pulls, means, strict=True)
        ]
        scores = [-n * kl(p, means.max()) - math.log(n) for n, p in zip(pulls, means, strict=True)]
        for policy, values in ("kl-ucb", bounds), ("imed", scores):
            found = ace.probabilities(f"{policy}:{parameters}", pulls, pulls * means, reward_range=(0.1, 7))
            assert found[np.argmax(values)] == 1


@pytest.mark.parametrize(
    ("arms", "text", "constant"),
    [
        ([ace.Gaussian(5, 2), ace.Gaussian(4, 2)], "family=gaussian,sd=2", 8),
        ([ace.Poisson(3), ace.Poisson(2)], "family=poisson", 1 / (1 + 2 * math.log(2 / 3))),
        ([ace.Exponential(2), ace.Exponential(1)], "family=exponential", 1 / (math.log(2) - 0.5)),
    ],
)
def test_regret_grows_by_the_lai_robbins_constant(arms, text, constant):
    (limit,) = (bound for bound in ace.bounds(arms).entries if bound.source == "Lai–Robbins")
    assert limit.value == pytest.approx(constant)
    result = ace.simulate(arms, "kl-ucb", epsilons=[0.1], horizon=1e9, times=[1e6], runs=200, seed=1)
    assert (result[0].policy, result[0].outlooks[0][0]) == (f"kl-ucb:{text}", "infinite")
    early, *_, late = result[0].curves.regret.mean
    assert (late - early) / math.log(1e3) == pytest.approx(constant, rel=0.2)


@pytest.mark.parametrize(
    ("arms", "policy", "message"),
    [
        ([stats.pareto(3), stats.pareto(4)], "kl-ucb", r"no divergence for pareto\(3\) and pareto\(4\) rewards"),
        ([ace.Poisson(3), ace.Exponential(1)], "imed", "no divergence for Poisson and Exponential"),
        ([ace.Gaussian(1), ace.Gaussian(2)], "imed:family=poisson", "needs rewards of 0 or more"),
        ([ace.Poisson(3), ace.Poisson(1)], "beta-thompson", "Poisson arms have no bounds"),
        ([ace.Poisson(3), ace.Poisson(1)], "kl-ucb:family=bernoulli", "Poisson arms have no bounds"),
    ],
)
def test_a_policy_that_cannot_take_a_law_says_so(arms, policy, message):
    with pytest.raises(ace.UnsupportedError, match=message):
        ace.simulate(arms, policy)
