import math
import os

import numpy as np
import pytest
from checks import assert_agrees, oracle
from hypothesis import given
from hypothesis import strategies as st
from interrupting import awaits_a_run, ctrl_c_once

import acebandits as ace
from acebandits.simulation.parallel import chunks

SMALL = oracle("exact_small")
ORACLE_POLICIES = {
    "gaussian_ts": "gaussian-thompson",
    "beta_ts": "beta-thompson",
    "eps_greedy": "epsilon-greedy:ties=first",
    "ucb1": "ucb1:ties=first",
    "etc": "explore-then-commit:m=5",
}
MEANS = st.lists(st.integers(0, 100).map(lambda percent: percent / 100), min_size=1, max_size=5)
POLICIES = st.sampled_from(sorted(ORACLE_POLICIES.values()))


@pytest.mark.parametrize("every_round", [False, True])
@pytest.mark.parametrize(
    ("means", "count", "regret"), [([1, 0], 55.222446832, 4.932294894), ([1, 0, 1], 64.980835182, 4.069112012)]
)
def test_the_papers_experiment(means, count, regret, every_round):
    (found,) = ace.simulate(
        means, "gaussian-thompson", epsilons=[0.018], horizon=100, runs=100_000, seed=1, every_round=every_round
    )
    assert_agrees(found.sample_complexity, count)
    assert_agrees(found.regret, regret)


@pytest.mark.parametrize("case", SMALL["cases"] + SMALL["tie_cases"], ids=lambda c: f"{c['policy']} {c['means']}")
def test_small_exact_cases(case):
    policy = ORACLE_POLICIES[case["policy"]]
    (found,) = ace.simulate(case["means"], policy, epsilons=SMALL["eps"], horizon=SMALL["T"], runs=40_000, seed=2)
    for name in ("regret", "sample_complexity", "lenient_regret"):
        assert_agrees(getattr(found, name), case[name])


@given(MEANS, POLICIES)
def test_regret_is_the_expected_sum_of_policy_gaps(means, policy):
    runs = ace.simulate(means, policy, epsilons=[0.1], horizon=60, runs=2000, seed=3)[0].runs
    np.testing.assert_allclose(runs.regret, runs.pulls @ (max(means) - np.array(means)), atol=1e-9)
    assert_agrees(ace.Estimate.of(runs.regret - runs.gap_total, runs.weight), 0)


@given(MEANS, POLICIES, st.integers(1, 3000))
def test_counts_integrate_to_the_summed_gap_and_are_monotone(means, policy, horizon):
    levels = np.arange(1, 501) / 500
    runs = ace.simulate(means, policy, epsilons=levels, horizon=horizon, runs=4, seed=4, paths=True)[0].runs
    counts, area = runs.sample_complexity, runs.sample_complexity.sum(axis=1) / 500
    assert (area <= runs.gap_total + 1e-9).all()
    assert (runs.gap_total <= area + horizon / 500 + 1e-9).all()
    assert (np.diff(counts, axis=1) <= 0).all()
    assert (np.diff(runs.paths["sample_complexity"], axis=1) >= 0).all()
    assert (counts <= np.minimum(horizon, runs.gap_total[:, None] / levels + 1e-9)).all()
    assert not counts[:, levels >= round(max(means) - min(means), 2)].any()
    assert (runs.pulls.sum(axis=1) == horizon).all()


@given(MEANS, st.sampled_from(["ucb1:ties=first", "explore-then-commit:m=5"]))
def test_a_deterministic_policys_count_is_its_lenient_regret(means, policy):
    runs = ace.simulate(means, policy, epsilons=[0.01, 0.1, 0.3], horizon=5000, runs=10, seed=5)[0].runs
    np.testing.assert_array_equal(runs.sample_complexity, runs.lenient_regret)


@given(MEANS, POLICIES)
def test_lenient_regret_is_the_expected_probability_on_bad_arms(means, policy):
    options = {"epsilons": [0.105], "horizon": 20, "times": range(1, 21), "paths": True}
    runs = ace.simulate(means, policy, runs=1000, seed=6, **options)[0].runs
    bad = max(means) - np.array(means) > 0.105
    expected = runs.paths["probabilities"][:, :-1, bad].sum(axis=(1, 2))
    pulled = runs.lenient_regret[:, 0] - runs.paths["lenient_regret"][:, 0, 0]
    assert_agrees(ace.Estimate.of(pulled - expected, runs.weight), 0)


def test_one_seed_gives_the_same_numbers_however_the_work_is_split(monkeypatch):
    policies = list(ORACLE_POLICIES.values())
    options = {"epsilons": [0.05, 0.01], "horizon": 3000, "runs": 60, "seed": 7}
    together = ace.simulate([0.5, 0.45, 0.3], policies, workers=1, **options).to_dict(curves=True)
    monkeypatch.setattr(chunks, "_CHUNK_NUMBERS", 1)
    for policy, expected in zip(policies, together["results"], strict=True):
        alone = ace.simulate([0.5, 0.45, 0.3], policy, workers=3, **options)
        assert alone.to_dict(curves=True)["results"] == [expected]


def test_a_run_does_not_depend_on_how_many_there_are_and_no_two_are_alike():
    bandit = ace.Bandit([ace.Gaussian(0.5), ace.Gaussian(0.4)])
    few, many = (ace.simulate(bandit, "ucb1", horizon=50, runs=n, seed=8, paths=True)[0].runs for n in (10, 1000))
    np.testing.assert_array_equal(few.paths["sums"], many.paths["sums"][:10])
    assert len(np.unique(many.paths["sums"][:, -1, 0])) == 1000


def test_a_drawn_seed_is_reported_and_numpys_state_is_untouched():
    before = np.random.get_state()[1].copy()
    first = ace.simulate([0.6, 0.4], "ucb1", horizon=100, runs=10)
    assert ace.simulate([0.6, 0.4], "ucb1", horizon=100, runs=10, seed=first.seed).to_dict() == first.to_dict()
    assert ace.simulate([0.6, 0.4], "ucb1", horizon=100, runs=10).seed != first.seed
    assert (np.random.get_state()[1] == before).all()


def test_regret_counts_gaps_and_not_noise():
    (found,) = ace.simulate([0.9, 0.5], "explore-then-commit:m=2", horizon=4, runs=5, seed=1)
    assert found.curves.regret.mean == pytest.approx([0, 0.4, 0.4, 0.8])
    assert found.curves.policy_gap.mean == pytest.approx([0, 0.4, 0, 0.4])


@pytest.mark.parametrize("policy", ["beta-thompson", "ucb1", "set-epsilon-greedy"])
def test_results_are_in_the_users_units(policy):
    def measure(low, scale):
        arms = [ace.Discrete(low + scale * np.array([0, 0.5, 1]), votes) for votes in ([1, 2, 9], [5, 3, 1])]
        return ace.simulate(arms, policy, epsilons=[0.1 * scale], horizon=30_000, runs=20, seed=9, stress=False)[0]

    plain, stars = measure(0, 1), measure(1, 4)
    np.testing.assert_array_equal(stars.runs.sample_complexity, plain.runs.sample_complexity)
    np.testing.assert_allclose(stars.runs.regret, 4 * plain.runs.regret)


@pytest.mark.parametrize("leaps", [False, True])
@pytest.mark.parametrize("policy", ["epsilon-greedy", "ucb1", "explore-then-commit:m=3"])
def test_rounding_breaks_no_ties(policy, leaps):
    """In doubles the mean of 0.1, 0.2 and 0.3 is not 0.2."""
    arms = [ace.Discrete([0.1, 0.2, 0.3], votes) for votes in ([1, 2, 1], [1, 1, 2])]
    truth = ace.exact(arms, policy, epsilons=[0.005], horizon=12)[0].sample_complexity.mean
    (found,) = ace.simulate(arms, policy, epsilons=[0.005], horizon=12, runs=200_000, seed=1, leaps=leaps)
    assert_agrees(found.sample_complexity, truth)


@pytest.mark.parametrize("policy", ORACLE_POLICIES.values())
@pytest.mark.parametrize("means", [[0.3], [0.5, 0.5, 0.5]])
def test_with_no_worse_arm_there_are_no_bad_rounds(means, policy):
    (found,) = ace.simulate(means, policy, horizon=1000, runs=4, seed=1)
    assert found.regret.mean == 0
    assert not found.sample_complexity.mean.any()
    assert found.pulls.mean.sum() == pytest.approx(1000)


@pytest.mark.parametrize("policy", ORACLE_POLICIES.values())
def test_ten_thousand_arms(policy):
    (found,) = ace.simulate(np.linspace(0, 1, 10_000), policy, epsilons=[0.01], horizon=50, runs=2, seed=1)
    assert found.sample_complexity.mean == 50
    assert found.pulls.mean.sum() == pytest.approx(50)


def test_bounded_policies_refuse_gaussian_arms():
    with pytest.raises(ace.InputError, match="needs bounded rewards, and Gaussian arms have no bounds"):
        ace.simulate([ace.Gaussian(0), ace.Gaussian(1)], "ucb-v")


def test_default_epsilons_span_the_gaps():
    assert ace.simulate([0.6, 0.4], "ucb1", horizon=5, runs=2).epsilons == (0.1, 0.05, 0.02)


def test_precision_adds_runs_until_the_interval_is_tight():
    options = {"epsilons": [0.05], "horizon": 300, "seed": 1, "precision": 0.02}
    (found,) = ace.simulate([0.6, 0.4], "epsilon-greedy", **options)
    count = found.sample_complexity[0]
    assert 0.012 < (count.high - count.low) / 2 / count.mean <= 0.02
    short = ace.simulate([0.6, 0.4], "epsilon-greedy", runs=600, **options)
    assert len(short[0].runs) == 600
    assert "used its budget of 600 runs" in str(short)


def test_a_result_too_large_for_memory_is_refused():
    with pytest.raises(ace.InputError, match="GB"):
        ace.simulate(np.linspace(0, 1, 10_000), "ucb1", runs=10**7)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_long_job_says_so_and_ctrl_c_stops_it(caplog):
    with ctrl_c_once(awaits_a_run):
        ace.simulate([0.6, 0.4], "ucb1", horizon=1e12, leaps=False)
    assert "To shorten it, leave out `leaps=False`, ask for fewer runs" in caplog.text


def test_intervals_of_a_skewed_mean_cover():
    samples = np.random.default_rng(0).exponential(size=(100, 20_000))
    estimate = ace.Estimate.of(samples, np.ones(100))
    np.testing.assert_allclose(estimate.se, samples.std(axis=0, ddof=1) / math.sqrt(100))
    # The plain interval misses on the high side 4.6% of the time, and on the low side 1.1%.
    assert 0.018 < np.mean(estimate.high < 1) < 0.036
    assert 0.018 < np.mean(estimate.low > 1) < 0.036
