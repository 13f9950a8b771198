import math

import numpy as np
import pytest
from checks import LEAST_P
from scipy import stats

import acebandits as ace
from acebandits.policies.catalogue import as_policy
from acebandits.simulation.fast import pack_steppers
from acebandits.simulation.job import Job
from acebandits.simulation.options import Options
from acebandits.simulation.parallel import progress
from acebandits.simulation.playing import engine_for, play_runs
from acebandits.simulation.random_bandits import as_source


def packed_and_alone(bandit, policy, **options):
    return [ace.simulate(bandit, policy, seed=7, leaps=leaps, **options)[0].runs for leaps in (True, False)]


@pytest.mark.parametrize(("horizon", "longest_pack"), [(50, 50), (250, 250), (600, 20), (600, 300)])
@pytest.mark.parametrize(
    "arms",
    [
        [0.3, 0.6, 0.55],
        [ace.Discrete([1, 2, 3], [1, 1, 1]), ace.Discrete([1, 2, 3], [2, 3, 4])],
        [ace.Gaussian(0.5), ace.Gaussian(0.2)],
        [0.9, 0.1],
    ],
)
def test_a_run_in_a_pack_is_the_run_that_it_would_be_alone(arms, horizon, longest_pack, monkeypatch):
    """150 runs fill packs of every width, and half of them start unluckily, some for longer than the pack lasts."""
    monkeypatch.setattr("acebandits.simulation.fast.pack.LONGEST", longest_pack)
    options = {"epsilons": [0.02, 0.1], "horizon": horizon, "runs": 150, "paths": True}
    packed, alone = packed_and_alone(arms, "ucb1:ties=first", **options)
    assert len(set(alone.weight)) > 20
    np.testing.assert_allclose(packed.weight, alone.weight, rtol=1e-12)
    for name, path in alone.paths.items():
        np.testing.assert_allclose(packed.paths[name], path, atol=1e-10, err_msg=name)


@pytest.mark.parametrize(
    ("forgetting", "timing"), [("", {"delay": 9}), (",last=25", {"batch": 7, "delay": 12}), (",half_life=12", {})]
)
@pytest.mark.parametrize(
    "bandit",
    [[0.3, 0.6, 0.55], [ace.Gaussian(0.5), ace.Gaussian(0.2)], [ace.Exponential(2), ace.Exponential(1)]],
)
def test_so_is_one_whose_rewards_come_late_or_are_forgotten(bandit, forgetting, timing):
    policy, options = f"ucb1:ties=first{forgetting}", {"horizon": 600, "runs": 150, "paths": True, **timing}
    assert Job.of(as_source(bandit), as_policy(policy), Options(horizon=600, **timing)).packs
    packed, alone = packed_and_alone(bandit, policy, epsilons=[0.02, 0.1], **options)
    assert len(set(alone.weight)) > 20
    np.testing.assert_allclose(packed.weight, alone.weight, rtol=1e-12)
    for name, path in alone.paths.items():
        np.testing.assert_allclose(packed.paths[name], path, atol=1e-9, err_msg=name)


@pytest.mark.parametrize(("c", "batch"), [(0, 1), (2, 400)])
def test_an_arm_that_has_faded_away_in_a_pack_is_as_if_unpulled(c, batch):
    policy = ace.UCB1(c=c, ties="first", half_life=1)
    packed, alone = packed_and_alone([ace.Gaussian(9), ace.Gaussian(6)] * 2, policy, horizon=2400, batch=batch, runs=4)
    np.testing.assert_array_equal(packed.pulls, alone.pulls)


def test_a_pack_that_lasts_to_the_end_stops_when_it_is_told():
    job = Job.of(ace.Bandit([0.5, 0.4]), as_policy("ucb1:last=25"), Options(horizon=1e9, seed=1))
    play_runs(job, 0, 1, stop=np.ones(1, dtype=np.int64))
    pack = engine_for(job).pack
    pack.call("restart", 1, 0)
    pack.call("advance", 1000)
    assert pack.round == 0


@pytest.mark.parametrize("bandit", [[0.049, 0.04, 0.036, 0.044], [0.5, 0.49], [1, 0, 1], ace.RandomBernoulli(17)])
def test_kl_ucbs_own_stepper_makes_the_choices_of_its_familys(bandit, monkeypatch):
    """Low rates tie in most rounds, so the two must also use the same random numbers to break ties."""
    options = {"epsilons": [0.005], "horizon": 1500, "runs": 150, "seed": 3, "paths": True}
    own = ace.simulate(bandit, "kl-ucb:c=3", **options)[0].runs
    monkeypatch.setattr(pack_steppers, "KLPackStepper", pack_steppers.IndexPackStepper)
    general = ace.simulate(bandit, "kl-ucb:c=3", **options)[0].runs
    for name, path in general.paths.items():
        np.testing.assert_array_equal(own.paths[name], path, err_msg=name)


@pytest.mark.parametrize("delay", [0, 5])
def test_random_bandits_in_a_pack_keep_their_own_means_when_it_breaks_up(delay):
    """Arms that nearly always or never pay part early, so that the runs go on alone."""
    bandit = ace.RandomBernoulli(3, alpha=[30, 2, 2], beta=[2, 30, 30])
    options = {"epsilons": [0.1], "horizon": 400, "runs": 150, "delay": delay}
    packed, alone = packed_and_alone(bandit, "kl-ucb:ties=first", **options)
    for name in ("means", "weight", "pulls", "sample_complexity", "regret", "gap_total"):
        np.testing.assert_allclose(getattr(packed, name), getattr(alone, name), rtol=1e-12)


@pytest.mark.parametrize(
    ("bandit", "horizon"),
    [
        ([0.5, 0.45, 0.2], 3000),
        ([0.5, 0.45, 0.2], math.inf),
        (ace.RandomBernoulli(3), 3000),
        ([ace.Beta(2, 2), ace.Beta(3, 4)], 3000),
    ],
)
def test_a_chunk_that_splits_packs_gives_the_same_runs(bandit, horizon):
    options = Options(epsilons=(0.02,), horizon=horizon, seed=9, regret_horizon=1000, budget=2e4)
    job = Job.of(as_source(bandit), as_policy("gaussian-thompson"), options)
    assert job.packs
    whole = play_runs(job, 0, 140)
    for first, runs in [(133, 7), (5, 1), (30, 40)]:
        np.testing.assert_array_equal(play_runs(job, first, runs), whole[first : first + runs])


@pytest.mark.parametrize(
    ("policy", "arms"), [("ucb1", 3), ("ucb1", 128), ("kl-ucb", 32), ("softmax", 32), ("epsilon-greedy:rate=1", 16)]
)
def test_the_first_pull_is_uniform_however_many_arms_tie(policy, arms):
    bandit = ace.Bandit(np.linspace(0.9, 0.1, arms))
    runs = ace.simulate(bandit, policy, epsilons=[0.1], horizon=1, runs=4000, seed=1)[0].runs
    assert stats.chisquare(runs.pulls.sum(axis=0)).pvalue > LEAST_P
    np.testing.assert_allclose(runs.gap_total, bandit.gaps.mean())


@pytest.mark.parametrize(("policy", "horizon"), [("ucb1", 1), ("epsilon-greedy:rate=1", 1000)])
def test_a_uniform_pull_has_the_mean_gap_of_its_own_runs_bandit(policy, horizon):
    runs = ace.simulate(ace.RandomBernoulli(3), policy, epsilons=[0.1], horizon=horizon, runs=150, seed=1)[0].runs
    np.testing.assert_allclose(runs.gap_total, horizon * (runs.means.max(axis=1) - runs.means.mean(axis=1)))


def test_each_run_in_a_pack_has_the_probes_that_it_would_have_alone():
    """On constant arms the policy gap soon depends on the round alone, so only the probes are left to chance."""
    arms = [ace.Constant(0.2), ace.Constant(0.7)]
    options = {"epsilons": [0.01], "horizon": 2000, "runs": 40}
    packed, alone = packed_and_alone(arms, "decaying-epsilon-greedy", **options)
    assert len(set(packed.gap_total)) == 40
    np.testing.assert_allclose(packed.gap_total, alone.gap_total, rtol=1e-12)


class LateLevel(ace.UCB1):
    """Its level is NaN in round 1, where no arm needs it, and again from round 701."""

    monotone = True

    def level(self, t):
        return math.sqrt(2 * math.log(t - 1)) + 0 * math.sqrt(700 - t)


def test_a_pack_asks_for_a_users_level_only_where_a_run_alone_would():
    packed, alone = packed_and_alone([0.5, 0.4], LateLevel(ties="first"), epsilons=[], horizon=200, runs=20)
    np.testing.assert_array_equal(packed.pulls, alone.pulls)


def test_a_failure_in_a_pack_names_its_round():
    with pytest.raises(ace.InputError, match="in round 701: an arm's index is NaN"):
        ace.simulate([0.5, 0.5], LateLevel(), epsilons=[], horizon=1000, runs=20, seed=1)


@pytest.mark.parametrize(("horizon", "seconds"), [(1e5, 8 / 16), (1e9, 3)])
def test_a_time_estimate_does_not_charge_one_run_for_a_whole_pack(horizon, seconds, monkeypatch):
    monkeypatch.setattr(progress, "_pilot", lambda job, _: (8 if job.packs else 3, False))
    job = Job.of(ace.Bandit([0.5, 0.5]), as_policy("ucb1"), Options(horizon=horizon))
    assert progress._seconds_per_run(job) == seconds


def test_a_time_estimate_charges_few_runs_for_a_pack_that_lasts_to_the_end(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_pilot", lambda *_: (36_000, True))
    progress.warn_if_long([Job.of(ace.Bandit([0.5, 0.4]), as_policy("ucb1:last=25"), Options(horizon=1e12, runs=2))], 2)
    assert "about 10 hours" in caplog.text
