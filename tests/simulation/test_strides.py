import math

import numpy as np
import pytest
from checks import STANDARD_ERRORS, assert_agrees

import acebandits as ace
from acebandits.policies.catalogue import as_policy
from acebandits.policies.naming import names
from acebandits.simulation.fast.selection import striding

RATINGS = [ace.Discrete([1, 2, 3, 4, 5], votes) for votes in ([1, 1, 2, 3, 3], [1, 2, 3, 2, 2], [3, 3, 2, 1, 1])]
CASES = {"tied": ([0.6, 0.6, 0.4], 0.02), "clicks": ([0.05, 0.03, 0.04], 0.004), "ratings": (RATINGS, 0.1)}
GROWTH = 1 / 32


@pytest.fixture
def discrepancy(monkeypatch):
    """How far strides are from exact play, in regret and N_ε, as a multiple of what chance and their length allow."""
    # With each reward drawn by itself, both sides get the same ones, and most of the noise cancels.
    monkeypatch.setattr(ace.Discrete, "quick_sums_from", math.inf)
    monkeypatch.setattr("acebandits.simulation.job.fits_a_pack", lambda *_: False)

    def measure(policy, case, growth=GROWTH, horizon=3000, runs=100, **options):
        monkeypatch.setattr("acebandits.simulation.job.striding", lambda chosen: striding(chosen).eager(growth))
        bandit, epsilon = CASES[case]
        options |= {"epsilons": [epsilon], "horizon": horizon, "runs": runs, "seed": 1, "workers": 1}
        strided, exact = (ace.simulate(bandit, policy, strides=on, **options)[0] for on in (True, False))
        assert not exact.strided
        assert strided.strided or policy == "uniform"  # Its leaps are always quicker.
        assert (strided.runs.pulls.sum(axis=1) == horizon).all()
        first, second = (
            np.c_[found.runs.regret, found.runs.sample_complexity] * found.runs.weight[:, None]
            for found in (strided, exact)
        )
        allowed = STANDARD_ERRORS * (first - second).std(axis=0) / math.sqrt(runs) + GROWTH * second.mean(axis=0)
        return (abs((first - second).mean(axis=0)) / (allowed + 1e-9)).max()

    return measure


@pytest.mark.parametrize("policy", [name for name in names() if striding(as_policy(name))])
def test_strides_agree_with_exact_play(policy, discrepancy):
    assert max(discrepancy(policy, case) for case in CASES) < 1


def test_strides_that_are_far_too_long_are_caught(discrepancy):
    assert discrepancy("imed", "tied", growth=4.0, runs=600) > 1


@pytest.mark.parametrize(
    ("policy", "batch", "delay"),
    [("gaussian-thompson", 1, 15), ("gaussian-thompson:min_share=0.01", 70, 100), ("epsilon-greedy", 8, 3)],
)
def test_strides_agree_with_batches_and_delays(policy, batch, delay, discrepancy):
    assert discrepancy(policy, "tied", horizon=1000 * batch + 1000 * delay + 7, runs=30, batch=batch, delay=delay) < 1


def test_probes_see_a_gap_that_swings_within_a_stride():
    """In a long stride one challenger has all the probability, and far fewer rounds would look bad."""
    options = {"epsilons": [0.052], "runs": 12, "seed": 8, "stress": False}
    stepped, strided = (
        ace.simulate([0.6, 0.5, 0.4], "top-two-thompson", horizon=horizon, strides=on, **options)[0]
        for horizon, on in ((30_000, False), (10**7, True))
    )
    # The share of bad rounds settles early, at about 0.67. A run's has a standard deviation under 0.1.
    difference = strided.sample_complexity.mean[0] / 10**7 - stepped.sample_complexity.mean[0] / 30_000
    assert abs(difference) < STANDARD_ERRORS * 0.1 * math.sqrt(2 / 12)


def test_a_batch_goes_whole_to_the_arm_that_an_index_chooses():
    (found,) = ace.simulate([0.6, 0.6, 0.4], "imed", epsilons=[], horizon=1e9, runs=8, batch=50, seed=2)
    assert found.strided
    assert found.runs.pulls[:, 2].min() > 100
    # Only the first batches, in which scores tie, are shared.
    early = ace.simulate([0.6, 0.6, 0.4], "imed", epsilons=[], horizon=5000, runs=8, batch=50, seed=2)[0]
    assert ((found.runs.pulls - early.runs.pulls) % 50 == 0).all()


@pytest.mark.parametrize("off", [{"strides": False}, {"leaps": False}, {"every_round": True}])
def test_a_result_says_whether_it_used_strides(off):
    options = {"epsilons": [0.02], "horizon": 100_000, "runs": 2, "seed": 3}
    usual, exact = (ace.simulate([0.6, 0.6, 0.4], "imed", **options, **more) for more in ({}, off))
    assert [result.to_dict()["results"][0]["strided"] for result in (usual, exact)] == [True, False]
    assert ["Strides were used" in str(result) for result in (usual, exact)] == [True, False]


def test_workers_change_no_bit():
    first, second = (
        ace.simulate([0.6, 0.6, 0.4], "gaussian-thompson", horizon=1e6, runs=40, seed=4, workers=workers)[0].runs
        for workers in (1, 2)
    )
    np.testing.assert_array_equal(first.pulls, second.pulls)
    np.testing.assert_array_equal(first.sample_complexity, second.sample_complexity)


def test_a_floor_costs_its_share_over_the_longest_horizon():
    bandit = [ace.Beta(3, 2), ace.Beta(3, 2), ace.Beta(2, 3)]
    (found,) = ace.simulate(bandit, "gaussian-thompson:min_share=0.01", epsilons=[0.001], horizon=1e12, runs=4, seed=5)
    np.testing.assert_allclose(found.runs.pulls[:, 2], 1e10, rtol=1e-4)
    np.testing.assert_allclose(found.runs.sample_complexity, 1e12, rtol=1e-9)


def test_long_sums_of_beta_rewards_keep_their_moments():
    arm, pulls = ace.Beta(0.5, 4), 10**7
    (found,) = ace.simulate([arm], "uniform", epsilons=[], horizon=pulls, runs=2000, seed=6, paths=True)
    errors = (found.runs.paths["sums"][:, -1, 0] - pulls * arm.mean) / math.sqrt(pulls * arm.variance)
    assert found.strided
    assert_agrees(ace.Estimate.of(np.c_[errors, errors**2]), [0, 1])
    np.testing.assert_allclose(found.runs.paths["squares"][:, -1] / pulls, arm.variance + arm.mean**2, rtol=0.01)


class Periodic(ace.IndexPolicy):
    """Greedy, but it explores in every `period`-th round."""

    period = 1
    strides = True

    def index(self, mean, pulls, t):
        return mean + 1 / math.sqrt(pulls)

    def exploration(self, seen):
        return 0.0 if seen.t % self.period else min(1.0, self.period / 20)


def test_a_users_policy_strides_if_it_says_so_and_the_claim_is_tested():
    assert ace.simulate([0.6, 0.6, 0.4], Periodic(), horizon=1e9, runs=2, seed=7)[0].strided
    assert "strides agree with stepping" in ace.check_policy(Periodic()).passed
    with pytest.raises(ace.ContractError, match="remove strides = True"):
        ace.check_policy(Periodic(period=20))


def test_a_subclass_that_changes_the_rule_must_say_so_again():
    class Changed(Periodic):
        def index(self, mean, pulls, t):
            return mean

    assert striding(Changed()) is None


def test_costly_probes_do_not_make_strides_of_one_round_seem_to_pay():
    means = np.linspace(0.1, 0.9, 300)
    assert not ace.simulate(means, "top-two-thompson", epsilons=0.01, horizon=9000, runs=1, seed=1)[0].strided
