"""Bandits whose means vary: what a round costs, and which law its reward has."""

import math

import numpy as np
import pytest

import acebandits as ace

SWAP = ace.Changing({0: [0.9, 0.4], 30: [0.2, 0.6]})
QUIET = {"seed": 1, "workers": 1}
GREEDY = "epsilon-greedy:rate=0,ties=first"
TIMINGS = [{}, {"batch": 7}, {"delay": 9}, {"batch": 25, "delay": 12}]


def means_by_round(bandit, rounds):
    return np.array([bandit.means_after(played) for played in range(rounds)])


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("smooth", [False, True])
def test_gaps_and_rewards_are_those_of_the_round_of_the_pull(smooth, timing):
    bandit = ace.Changing({0: [0.9, 0.4], 30: [0.2, 0.6], 60: [0.5, 0.4]}, smooth=smooth)
    means, runs = means_by_round(bandit, 112), 2000
    gaps = means.max(axis=1, keepdims=True) - means
    policy = "epsilon-greedy:rate=1"
    result = ace.simulate(bandit, policy, horizon=112, runs=runs, epsilons=0.11, paths=True, **QUIET, **timing)
    found = result[0]
    assert found.sample_complexity.mean[0] == pytest.approx(np.sum(gaps.mean(axis=1) > 0.11))
    assert found.runs.gap_total == pytest.approx(gaps.sum() / 2)
    assert found.regret.mean == pytest.approx(gaps.sum() / 2, abs=5 * found.regret.se)
    assert found.lenient_regret.mean[0] == pytest.approx(np.sum(gaps > 0.11) / 2, abs=5 * found.lenient_regret.se[0])
    assert result.best_arm_share(found) == pytest.approx(np.mean(gaps < 1e-12), abs=0.006)
    heard = 112 - 112 % timing.get("batch", 1) - timing.get("delay", 0)
    sums = found.runs.paths["sums"][:, -1]
    assert sums.mean(axis=0) == pytest.approx(means[:heard].sum(axis=0) / 2, abs=5 * sums.std(axis=0).max() / runs**0.5)
    assert result.means == pytest.approx(means.mean(axis=0))
    lead = means.max(axis=1).sum() - means.sum(axis=0).max()
    assert result.regret_against_fixed().mean == pytest.approx(found.regret.mean - lead)


def test_a_smooth_change_slides_gaussian_laws_and_mixes_the_others():
    first, last = [ace.Gaussian(0, 0.1), ace.Discrete([0, 1], [1, 0])], [ace.Gaussian(1, 0.1), ace.Discrete([0.5])]
    bandit = ace.Changing({0: first, 100: last}, smooth=True, reward_range=(0, 1))
    paths = ace.simulate(bandit, "epsilon-greedy:rate=1", horizon=100, runs=4000, paths=True, **QUIET)[0].runs.paths
    way = np.arange(100) / 100
    for name, expected in (("sums", [way, way / 2]), ("squares", [way**2 + 0.01, way / 4])):
        totals = paths[name][:, -1]
        assert totals.mean(axis=0) == pytest.approx(np.sum(expected, axis=1) / 2, abs=5 * totals.std() / 4000**0.5)


@pytest.mark.parametrize("delay", [0, 4])
def test_a_replay_is_played_as_it_is_written(delay):
    rewards = np.random.default_rng(3).uniform(1, 5, (200, 3))
    pulled, scaled = [], (rewards - 1) / 4
    for now in range(200):
        heard = list(enumerate(pulled))[: max(now - delay, 0)]
        own = [[scaled[then, arm] for then, chosen in heard if chosen == arm] for arm in range(3)]
        bonus = 2 * math.log(len(heard) + 1)
        pulled.append(np.argmax([np.mean(x) + math.sqrt(bonus / len(x)) if x else math.inf for x in own]))
    earned = rewards[range(200), pulled]
    result = ace.simulate(
        ace.Replay(rewards, reward_range=(1, 5)), "ucb1:ties=first", runs=2, epsilons=1, delay=delay, **QUIET
    )
    assert result.horizon == 200
    assert result[0].regret.mean == pytest.approx(rewards.max(axis=1).sum() - earned.sum())
    assert result[0].sample_complexity.mean[0] == np.sum(rewards.max(axis=1) - earned > 1)
    against_fixed = result.to_dict()["results"][0]["regret_against_fixed"]
    assert against_fixed["mean"] == pytest.approx(rewards.sum(axis=0).max() - earned.sum())


@pytest.mark.parametrize(
    "bandit",
    [
        SWAP,
        ace.Changing({0: ace.Bandit([ace.Gaussian(3), 0.5], ["x", "y"]), 9: [ace.Beta(2, 3), 0.1]}, smooth=True),
        ace.Replay(np.random.default_rng(0).normal(size=(6000, 2)), names=["x", "y"]),
    ],
)
def test_a_result_keeps_its_bandit_and_claims_nothing_of_all_time(bandit, tmp_path):
    result = ace.simulate(bandit, GREEDY, horizon=50, runs=4, **QUIET)
    loaded = ace.load(result.save(tmp_path / "result.npz"))
    assert loaded.bandit == bandit
    assert loaded.to_dict() == ace.simulate(loaded.bandit, GREEDY, horizon=50, runs=4, **QUIET).to_dict()
    assert {verdict for verdict, _ in loaded[0].outlooks} == {"unknown"}
    assert loaded.to_xarray()["run_best_pulls"].shape == (1, 4)


def test_plain_means_and_bernoulli_arms_make_the_same_bandit():
    means = {0: [0.9, 0.4], 30: [0.2, 0.6]}
    arms = ace.Changing({start: ace.Bandit(phase) for start, phase in means.items()})
    assert arms == ace.Changing(means)
    assert arms.example == ace.Changing(means).example


def test_a_study_tells_apart_bandits_that_start_alike(tmp_path):
    bandits = {"swap": SWAP, "steady": ace.Changing({0: [0.9, 0.4], 30: [0.9, 0.4]})}
    study = ace.study(bandits, GREEDY, horizon=300, runs=40, out=tmp_path / "study", **QUIET)
    assert study["swap"].bandit == SWAP
    assert study["swap"][0].regret.mean != study["steady"][0].regret.mean


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ace.Changing([0.5, 0.4]), "not a mapping"),
        (lambda: ace.Changing({5: [0.5]}), "means at 0"),
        (lambda: ace.Changing({0: [0.5], 1.5: [0.5]}), "whole number"),
        (lambda: ace.Changing({0: [0.5], 10: [0.5, 0.1]}), "same arms"),
        (lambda: ace.Changing({0: [0.5], 10: [1.5]}), "after 10 rounds, a mean of 1.5"),
        (lambda: ace.Changing({0: ace.Bandit([0, 1], "xy"), 9: ace.Bandit([0, 1], "yx")}), "another order"),
        (lambda: ace.Changing(dict.fromkeys(range(10**6 + 1), (0.5,))), "limit is 1,000,000"),
        (lambda: ace.Changing(dict.fromkeys(range(501), (0.5,) * 100_000)), "limit is 50,000,000"),
        (lambda: ace.Changing(dict.fromkeys(range(1001), (0.5,) * 100), reward_range=(0, 2)), "limit is 100,000"),
        (lambda: ace.Bandit([ace.Poisson(1e6)] * 1200), "over 20,000,000 values"),
        (lambda: ace.Replay([1, 2]), "a row for each round"),
        (lambda: ace.Replay([[1, 2], [3]]), "cannot read"),
        (lambda: ace.Replay([[1, 2], [3, math.nan]]), "row 2, column 2"),
        (lambda: ace.Replay([[1, 2]], reward_range=(0, 1)), "outside the range"),
        (lambda: ace.simulate(SWAP, GREEDY, horizon=math.inf), "give a horizon"),
        (lambda: ace.simulate(lambda rng: SWAP, GREEDY), "fixed arms"),
        (lambda: ace.study([SWAP, ace.Replay([[0, 1]] * 9)], GREEDY), "horizon=9"),
        (lambda: ace.exact(SWAP, GREEDY, horizon=5), "fixed"),
        (lambda: ace.theory.bounds(SWAP, "ucb1"), "fixed arms"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ace.InputError, match=message):
        attempt()
