"""Linear bandits: the paper's values under identity and rotated features, and a slow reference for correlated arms."""

import math

import numpy as np
import pytest
from checks import STANDARD_ERRORS, assert_agrees
from scipy import stats

import acebandits as ace
from acebandits.jit.structs import GenericStruct
from acebandits.maths.random import Stream
from acebandits.policies.catalogue import as_policy
from acebandits.policies.history import History
from acebandits.policies.models.shared_linear import SharedLinearModel
from acebandits.simulation.random_bandits import RandomBandit

QUIET = {"seed": 1, "workers": 1}
FEATURES = np.array([[1, 0, 0], [0.8, 0.6, 0], [0.6, 0, 0.8], [0, 0.6, -0.8], [0.9, 0.3, 0.3], [0, 0, 0]])
CORRELATED = ace.Linear(FEATURES, [1.0, -0.3, 0.2], sd=0.5)


class Teacher(GenericStruct):
    rng: Stream

    def teach(self, seen: History, rounds: int) -> None:
        for _ in range(rounds):
            self.model.observe(seen, self.rng.below(seen.arm_count), 1.0, self.rng.uniform(), 0.0, 0.0)


def posterior(pulls, sums, ridge):
    covariance = np.linalg.inv(ridge * np.eye(3) + (FEATURES.T * pulls) @ FEATURES)
    return covariance @ FEATURES.T @ sums, covariance


def winners(rng, pulls, sums, count, ridge=2.0, sd=0.5):
    mean, covariance = posterior(pulls, sums, ridge)
    thetas = mean + sd * rng.standard_normal((count, 3)) @ np.linalg.cholesky(covariance).T
    return (thetas @ FEATURES.T).argmax(axis=1)


@pytest.mark.parametrize(("means", "count", "runs"), [([1, 0], 55.2224, 40_000), ([1, 0, 1], 64.9808, 300)])
def test_it_is_the_papers_algorithm_under_any_rotation(means, count, runs):
    features = stats.ortho_group.rvs(len(means), random_state=1)
    bandit = ace.Linear(features, features.T @ means, sd=0)
    found = ace.simulate(bandit, "linear-thompson", epsilons=0.018, horizon=100, runs=runs, **QUIET)[0]
    assert_agrees(found.sample_complexity[0], count, rounding=1e-4)


def test_correlated_arms_agree_with_a_slow_reference():
    rng, gaps, totals = np.random.default_rng(0), CORRELATED.gaps, []
    for _ in range(150):
        pulls, sums, bad = np.zeros(6), np.zeros(6), 0
        for _ in range(40):
            arm, *others = winners(rng, pulls, sums, 1000)
            bad += gaps[others].mean() > 0.1
            pulls[arm] += 1
            sums[arm] += rng.normal(CORRELATED.means[arm], 0.5)
        totals.append([bad, pulls @ gaps])
    found = ace.simulate(CORRELATED, "linear-thompson:ridge=2,sd=0.5", epsilons=0.1, horizon=40, runs=500, **QUIET)[0]
    for ours, theirs in zip((found.sample_complexity[0], found.regret), np.transpose(totals), strict=True):
        assert abs(ours.mean - theirs.mean()) < STANDARD_ERRORS * math.hypot(ours.se, stats.sem(theirs))


def test_its_probabilities_are_the_frequencies_of_joint_draws():
    result = ace.simulate(CORRELATED, "linear-thompson:ridge=2,sd=0.5", horizon=30, runs=6, paths=True, **QUIET)
    paths, rng = result[0].runs.paths, np.random.default_rng(0)
    for pulls, sums, ours in zip(*(paths[name][:, -1] for name in ("pulls", "sums", "probabilities")), strict=True):
        frequencies = np.bincount(winners(rng, pulls, sums, 100_000), minlength=6) / 100_000
        assert ours == pytest.approx(frequencies, abs=0.04)  # 1,024 directions have a standard error under 0.008.


def test_counting_bad_rounds_does_not_change_a_run():
    counted, plain = (
        ace.simulate(CORRELATED, "linear-thompson", epsilons=levels, horizon=300, runs=8, **QUIET)[0].runs.pulls
        for levels in ([0.05, 0.2], [])
    )
    assert np.array_equal(counted, plain)


def test_lin_ucb_pulls_the_highest_bound():
    exact = ace.Linear(FEATURES, CORRELATED.theta, sd=0)
    pulls = np.zeros(6)
    for t in range(1, 201):
        mean, covariance = posterior(pulls, pulls * exact.means, 2.0)
        widths = np.sqrt(2 * math.log(1 + t) * np.sum(FEATURES @ covariance * FEATURES, axis=1))
        pulls[np.argmax(np.round(FEATURES @ mean + 0.5 * widths, 10))] += 1
    found = ace.simulate(exact, "lin-ucb:ridge=2,sd=0.5,ties=first", horizon=200, runs=1, **QUIET)[0]
    assert found.runs.pulls[0].tolist() == pulls.tolist()


def test_ten_million_updates_with_nearly_collinear_features_agree_with_a_direct_solve():
    features = np.linspace(0.9, 1, 6)[:, None] + 1e-4 * np.random.default_rng(0).standard_normal((6, 3))
    model = SharedLinearModel(as_policy("lin-ucb"), features)
    seen = History(6)
    model.call("prepare", seen)
    Teacher({"model": model}, rng=Stream(1)).call("teach", seen, 10**7)
    pulls, sums = seen.pulls, seen.sums
    stacked = np.vstack([np.sqrt(pulls)[:, None] * features, np.eye(3)])
    theta = np.linalg.lstsq(stacked, np.append(sums / np.sqrt(pulls), np.zeros(3)))[0]
    np.testing.assert_allclose(model.means, features @ theta, rtol=1e-9)
    whitened = features @ np.linalg.pinv(stacked)
    loadings = model.loadings[:, :6]
    np.testing.assert_allclose(loadings.T @ loadings, whitened @ whitened.T, rtol=1e-7)


def test_each_run_may_draw_its_own_features():
    def draw(rng):
        return ace.Linear(rng.normal(size=(6, 3)), rng.normal(size=3), sd=0)

    drawn = ace.simulate(draw, "lin-ucb:ties=first", horizon=50, runs=3, **QUIET)[0].runs.pulls
    last = ace.simulate(RandomBandit(draw).for_run(1, 2), "lin-ucb:ties=first", horizon=50, runs=1, **QUIET)
    assert drawn[2].tolist() == last[0].runs.pulls[0].tolist()


@pytest.mark.parametrize("shift", [-0.2, 0.0])
def test_noise_free_draws_may_fall_inside_the_unit_interval_or_outside(shift):
    def draw(rng):
        return ace.Linear(np.eye(2), rng.uniform(shift, 1.3 + shift, size=2), sd=0)

    assert {RandomBandit(draw).for_run(1, run).is_bounded for run in range(20)} == {True, False}
    assert ace.simulate(draw, "lin-ucb:ties=first", horizon=50, runs=20, **QUIET)[0].runs.pulls.sum() == 1000
    with pytest.raises(ace.UnsupportedError, match="needs bounded rewards"):
        ace.simulate(draw, "beta-thompson")


def test_a_rare_draw_outside_the_unit_interval_stops_only_a_policy_for_bounded_rewards():
    def draw(rng):
        is_rare = rng.bit_generator.seed_seq.spawn_key == (60,)
        return ace.Linear(np.eye(2), [0.25, 1.5 if is_rare else 0.75], sd=0)

    runs = ace.simulate(draw, "lin-ucb:ties=first", horizon=50, runs=70, **QUIET)[0].runs
    assert runs.regret[60] == 1.25 * runs.pulls[60, 0]
    with pytest.raises(ace.UnsupportedError, match="run 60 drew rewards outside"):
        ace.simulate(draw, "beta-thompson", horizon=50, runs=70, **QUIET)


def test_rewards_are_not_rescaled_and_a_result_keeps_its_bandit(tmp_path):
    bandit = ace.Linear([[3, 0], [0, -2]], [2, 1], sd=0, names=["up", "down"])
    result = ace.simulate(bandit, "linear-thompson", horizon=20, runs=2, paths=True, **QUIET)
    paths = result[0].runs.paths
    assert paths["sums"] == pytest.approx(paths["pulls"] * [6, -2])
    assert ace.load(result.save(tmp_path / "result.npz")).bandit == bandit


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ace.Linear([1, 0], [1, 0]), "a row for each arm"),
        (lambda: ace.Linear([[1, 0]], [1]), "1 entries for 2 features"),
        (lambda: ace.Linear([[1, math.nan]], [1, 1]), "row 1, column 2"),
        (lambda: ace.Linear([[1]], [1], sd=-1), "at least 0"),
        (lambda: ace.simulate(ace.Linear([[3]], [1], sd=0), "beta-thompson"), "bounded"),
        (lambda: ace.simulate(CORRELATED, "lin-ucb:last=10"), "cannot forget"),
        (lambda: ace.exact(ace.Linear([[1], [0.5]], [1], sd=0), "lin-ucb"), "use simulate"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ace.InputError, match=message):
        attempt()


def test_what_would_misread_a_linear_bandit_is_refused():
    bounded, wide = (ace.Linear(np.eye(2), theta, sd=0) for theta in ([0.7, 0.3], [10 * math.pi, 10 * math.e]))
    with pytest.raises(ace.InputError, match="needs exact probabilities"):
        ace.simulate(bounded, "linear-thompson", certain_within=0.05)
    with pytest.raises(ace.InputError, match="rewards to be from 0 to 1"):
        ace.exact(wide, "ucb1")
    with pytest.raises(ace.InputError, match="has no features"):
        ace.Changing({0: bounded, 10: wide})
    assert ace.Changing({0: bounded.arms}).means_after(0).tolist() == [0.7, 0.3]


def test_sampled_gaps_give_no_ceiling():
    result = ace.simulate(CORRELATED, "linear-thompson", epsilons=0.1, horizon=5, runs=2, every_round=True, **QUIET)
    with pytest.raises(ace.InputError, match="exact policy gap"):
        result.uli()
