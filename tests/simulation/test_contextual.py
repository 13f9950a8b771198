"""Contextual bandits: the gap is an average over contexts, and a reward is learnt with the context of its pull."""

import math

import numpy as np
import pytest
from checks import assert_agrees

import acebandits as ace
from acebandits.results.estimates import Estimate

QUIET = {"seed": 1, "workers": 1}
# The row of weight 0 is never drawn. The first arm's gap averages 0.2, and the second's 0.3.
SEGMENTS = ace.Contextual([[10], [15], [20]], [[0.7, 0.3], [1, 0], [0.1, 0.9]], weights=[3, 0, 1])
UNIFORM = "epsilon-greedy:rate=1"


def test_the_policy_gap_is_the_average_over_contexts():
    result = ace.simulate(SEGMENTS, UNIFORM, epsilons=[0.249, 0.251, 0.5], horizon=100, runs=400, **QUIET)
    found = result[0]
    assert found.sample_complexity.mean.tolist() == [100, 0, 0]
    assert found.policy_gap.mean == pytest.approx(0.25)
    assert_agrees(found.regret, 25)
    assert_agrees(found.lenient_regret, [50, 50, 12.5])
    assert result.regret_against_fixed().mean == pytest.approx(found.regret.mean - 20)


def test_many_contexts_are_sampled():
    rng = np.random.default_rng(0)
    bandit = ace.Contextual(rng.random((50_000, 2)), rng.random((50_000, 2)), rng.random(50_000))
    gap = np.average(np.ptp(bandit.table, axis=1), weights=bandit.weights) / 2
    found = ace.simulate(bandit, UNIFORM, epsilons=[0.75 * gap, 1.3 * gap], horizon=30, runs=10, **QUIET)[0]
    assert found.sampled
    assert found.sample_complexity.mean == pytest.approx([30, 0], abs=0.5)


@pytest.mark.parametrize("timing", [{}, {"batch": 10, "delay": 7}])
def test_a_policy_of_totals_learns_the_best_arm_of_each_context(timing):
    options = {"horizon": 2000, "runs": 20, **QUIET, **timing}
    counted, plain = (ace.simulate(SEGMENTS, "epsilon-greedy", epsilons=levels, **options) for levels in (0.05, []))
    assert counted[0].regret.high < 0.3 * 0.2 * 2000  # The best fixed arm loses 0.2 a round.
    assert counted[0].policy_gap.mean == pytest.approx(0.1 * 0.25, rel=0.5)
    assert np.array_equal(counted[0].runs.pulls, plain[0].runs.pulls)


@pytest.mark.parametrize("features", [3, 20])
def test_thompson_sampling_draws_with_the_probabilities_that_it_is_charged_for(features):
    rng = np.random.default_rng(0)
    bandit = ace.Contextual(rng.random((4, features)), rng.random((4, 3)))
    options = {"epsilons": 0.1, "horizon": 40, "runs": 1000, **QUIET}
    runs = ace.simulate(bandit, "contextual-thompson:optimism=2", **options)[0].runs
    assert_agrees(Estimate.of(runs.regret - runs.gap_total), 0)


def test_a_policy_that_cannot_read_contexts_is_said_to_ignore_them(tmp_path):
    result = ace.simulate(SEGMENTS, "explore-then-commit:m=100", horizon=400, runs=50, **QUIET)
    loaded = ace.load(result.save(tmp_path / "result.npz"))
    assert loaded.bandit == SEGMENTS
    assert "ignores the context" in " ".join(str(loaded).split())
    assert loaded[0].runs.gap_total.min() >= 0.2 * 400
    options = {"policies": "explore-then-commit", "horizon": 10, "runs": 2, **QUIET}
    for many in (ace.study([[0.6, 0.4], SEGMENTS], **options), ace.sweep(SEGMENTS, over={"m": [1, 2]}, **options)):
        assert "ignores the context: here, explore-then-commit." in " ".join(str(many).split())


def test_a_labelled_table_pays_for_the_right_label():
    bandit = ace.Contextual.from_labels([[0, 5], [1, 5], [4, 5]], ["dog", "cat", "dog"])
    assert bandit.names == ("cat", "dog")
    assert bandit.table.tolist() == [[0, 1], [1, 0], [0, 1]]
    assert bandit.features.tolist() == [[0], [0.25], [1]]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ace.Contextual([[0], [1]], [[0.5, 0.5]]), "2 contexts and 1 rows"),
        (lambda: ace.Contextual([[0]], [[0.5, 1.5]]), "probabilities"),
        (lambda: ace.Contextual([[math.nan]], [[0.5]]), "finite"),
        (lambda: ace.Contextual([["mobile"]], [[0.5]]), "table of numbers"),
        (lambda: ace.Contextual([[0], [1]], [[0.5], [0.5]], weights=[1, -1]), "not negative"),
        (lambda: ace.Contextual.from_labels([[0], [1]], ["a", None]), "missing"),
        (lambda: ace.simulate(SEGMENTS, "ucb1", horizon=math.inf), "give a horizon"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ace.InputError, match=message):
        attempt()


def test_more_features_than_memory_holds_are_refused():
    wide = ace.Contextual(np.eye(2).repeat(2500, axis=1), np.full((2, 10), 0.5))
    with pytest.raises(ace.InputError, match="10 arms can have at most 2,236 features, not 5,000"):
        ace.simulate(wide, "contextual-thompson", horizon=10)
