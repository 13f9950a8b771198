import math

import numpy as np
import pytest
from checks import STANDARD_ERRORS
from scipy import stats

import acebandits as ace
from acebandits.simulation.job import Job
from acebandits.simulation.options import Options
from acebandits.simulation.parallel import progress

MEANS = np.array([0.4, 0.7])


def thompson_by_hand(horizon, batch, delay, runs):
    """Regret and N_ε at 0.1 of Gaussian Thompson sampling, round by round."""
    rng, everyone = np.random.default_rng(0), np.arange(runs)
    pulls, sums, bad, log = np.zeros((runs, 2)), np.zeros((runs, 2)), np.zeros(runs), []
    delivered = 0
    for played in range(horizon):
        while played % batch == 0 and delivered < played - delay:
            arms = log[delivered]
            pulls[everyone, arms] += 1
            sums[everyone, arms] += rng.random(runs) < MEANS[arms]
            delivered += 1
        centre = sums / (pulls + 1)
        worse = stats.norm.cdf((centre[:, 0] - centre[:, 1]) / np.sqrt((1 / (pulls + 1)).sum(axis=1)))
        bad += 0.3 * worse > 0.1
        log.append((rng.random(runs) >= worse).astype(int))
    return 0.3 * (np.array(log) == 0).sum(axis=0), bad


@pytest.mark.parametrize(("batch", "delay"), [(1, 7), (5, 0), (5, 3), (70, 0), (70, 30), (70, 70), (64, 100)])
def test_batches_and_delays_match_a_simulation_by_hand(batch, delay):
    (found,) = ace.simulate(
        MEANS, "gaussian-thompson", epsilons=[0.1], horizon=300, runs=4000, seed=1, batch=batch, delay=delay
    )
    for ours, theirs in zip(
        (found.regret, found.sample_complexity[0]), thompson_by_hand(300, batch, delay, 4000), strict=True
    ):
        assert abs(ours.mean - theirs.mean()) <= STANDARD_ERRORS * math.hypot(ours.se, stats.sem(theirs)) + 1e-9


@pytest.mark.parametrize(("batch", "delay", "explored"), [(1, 0, 5), (1, 4, 7), (8, 0, 8), (8, 7, 12), (100, 0, 50)])
def test_turns_go_on_while_feedback_is_awaited(batch, delay, explored):
    (found,) = ace.simulate([1, 0], "explore-then-commit:m=5", horizon=500, runs=2, batch=batch, delay=delay)
    assert found.pulls.mean.tolist() == [500 - explored, explored]


def test_with_no_feedback_yet_ucb1_spreads_its_pulls():
    (found,) = ace.simulate(np.linspace(0, 1, 10), "ucb1", horizon=10_000, runs=1, seed=1, batch=10_000)
    assert stats.chisquare(found.pulls.mean).pvalue > 1e-6


@pytest.mark.parametrize("policy", ["beta-thompson", "ucb1", "explore-then-commit"])
def test_a_trillion_rounds_in_a_hundred_batches(policy):
    (found,) = ace.simulate([0.6, 0.4], policy, epsilons=[0.05], horizon=1e12, batch=1e10, runs=10, seed=1)
    assert found.lenient_regret.mean == pytest.approx(5e9, rel=1e-3)


def test_no_stopping_bound_covers_batches():
    (found,) = ace.simulate([0.6, 0.4], "gaussian-thompson", epsilons=0.05, horizon=math.inf, batch=1e10, runs=4)
    assert found.status == ("censored",)


@pytest.mark.parametrize("batch", [1e5, 1e11])
def test_huge_batches_of_beta_rewards_are_forecast_and_can_be_stopped(batch, caplog, monkeypatch):
    """The forecast comes from a trial run that is stopped as Ctrl-C stops one."""
    monkeypatch.setattr(progress, "_PILOT_SECONDS", 0.1)
    bandit = ace.Bandit([ace.Beta(2, 3), ace.Beta(3, 2)])
    job = Job.of(bandit, ace.UCB1(), Options(horizon=1e12, batch=batch, strides=False, runs=2))
    progress.warn_if_long([job], workers=1)
    assert "At its present pace this will take about" in caplog.text


def test_a_forecast_from_before_the_first_leap_is_only_a_ceiling(caplog, monkeypatch):
    monkeypatch.setattr(progress, "_seconds_per_run", lambda _: 1e4)
    progress.warn_if_long([Job.of(ace.Bandit([0.6, 0.4]), ace.UCB1(), Options(horizon=1e12, runs=2))], workers=1)
    assert "up to 6 hours, mostly for ucb1. It may take far less" in caplog.text
