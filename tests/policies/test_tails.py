"""The numerics behind Student-t and top-two Thompson sampling and Bayes-UCB, where they are hardest."""

from contextlib import nullcontext, suppress

import numpy as np
import pytest
from policies.reference import top_two, win_chances
from scipy import special, stats

import acebandits as ace
from acebandits.bandits.environment import Environment
from acebandits.bandits.reward_stream import RewardStream
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import kernel
from acebandits.jit.lanes import padded
from acebandits.jit.structs import numba_type
from acebandits.maths.challengers import estimate_challengers
from acebandits.maths.posteriors import Betas
from acebandits.policies.catalogue import as_policy
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for
from acebandits.policies.settings import Setting
from acebandits.simulation.fast.selection import stepper_class
from acebandits.simulation.run import Run


def assert_draws_follow(chances, policy, pulls, sums, squares=None, draws=30_000):
    """Pick again and again from one state."""
    seen = History.of(pulls, sums, squares, (0, 1), bounded=False)
    policy = as_policy(policy).suited_to(Setting(len(pulls)))
    model = model_for(policy, len(pulls))
    run = Run(seen, Environment(RewardStream(ace.Bandit([0.5] * len(pulls))), np.zeros(len(pulls))), padded(0))
    stepper = stepper_class(policy)(model, run.environment)
    model.call("prepare", seen)
    pick = stepper.native("pick_by_link")
    counts = np.bincount([int(pick(stepper, run)) for _ in range(draws)], minlength=len(pulls))
    assert min(stats.binom.cdf(counts, draws, chances).min(), stats.binom.sf(counts - 1, draws, chances).min()) > 1e-7


STUDENTS = {
    "all heavy": ([4, 4, 4], [0.2, 0.5, 0.9], [0.1, 1.0, 0.0]),
    "heavy against narrow": ([4, 1e8, 5, 1e6], [0.1, 0.5, 0.3, 0.4995], [0.01, 0.25, 0.2, 0.25]),
    "far behind": ([4, 5, 12, 1000], [-1e4, -50, -1, 0.5], [0.1, 0.1, 0.1, 0.1]),
    "nearly normal": ([1e9, 1e9], [0.5, 0.50002], [0.25, 0.25]),
    "many": (4 + np.arange(20) ** 2, np.linspace(0.3, 0.5, 20), np.full(20, 0.2)),
}


@pytest.mark.parametrize("case", STUDENTS)
def test_student_integral_and_draws(case):
    n, means, variances = map(np.array, STUDENTS[case])
    totals = n, n * means, n * (variances + means**2)
    expected = win_chances(stats.t, n - 2, means, np.sqrt((n * variances + 0.25) / (n * (n - 2))), nodes=24)
    found = ace.probabilities("student-thompson", *totals)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-12)
    assert_draws_follow(expected, "student-thompson", *totals)


def test_student_thompson_starts_with_four_pulls_of_each_arm():
    assert ace.probabilities("student-thompson", [3, 4], [0, 4]) == pytest.approx([1, 0], abs=1e-12)


@pytest.mark.parametrize("others", [0, 1])
def test_a_posterior_narrower_than_a_double_acts_as_a_point(others):
    pulls, sums = [4, 1e8] + [1e9] * others, [1, 1e8] + [0] * others
    beaten = stats.t.sf(1, 2, 0.25, (0.75 / 8) ** 0.5)
    found = ace.probabilities("student-thompson:sd=1e-9", pulls, sums)
    assert found == pytest.approx([beaten, 1 - beaten] + [0] * others, abs=1e-10)


def test_narrow_posteriors_that_tie_share_the_pulls():
    found = ace.probabilities("normal-thompson:sd=1e-12", [1e12] * 3, [5e11, 5e11, 1e11])
    assert found == pytest.approx([0.5, 0.5, 0], abs=1e-10)


@pytest.mark.parametrize("policy", ["beta-thompson", "top-two-thompson", "bayes-ucb", "student-thompson:sd=1e-9"])
def test_extreme_totals_are_answered_or_refused(policy):
    rng = np.random.default_rng(0)
    for digits in [12] * 100 + [300] * 10:
        pulls = np.round(10 ** (rng.uniform(0, digits, 3) * (rng.random(3) < 0.7)))
        sums = np.round(pulls * rng.choice([0, 1e-9, 0.5, rng.random(), 1], 3))
        with suppress(ace.InputError) if digits > 12 else nullcontext():
            assert ace.probabilities(policy, pulls, sums).sum() == pytest.approx(1)


def log_wins_on_a_grid(pulls, sums):
    """ln α for Beta(1, 1) priors, up to a constant, by the trapezium rule in logarithms."""
    x = np.linspace(0, 1, 200_001)[1:-1]
    log_f = np.array([s * np.log(x) + (n - s) * np.log1p(-x) for n, s in zip(pulls, sums, strict=True)])
    log_f -= special.logsumexp(log_f, axis=1, keepdims=True)
    upto = np.logaddexp.accumulate(log_f, axis=1)
    log_cdf = upto + np.log1p(-np.exp(log_f - upto) / 2)
    return special.logsumexp(log_f - log_cdf + log_cdf.sum(axis=0), axis=1)


TOP_TWO = {
    "in doubt": ([10, 12, 7], [6, 6, 2]),
    "fairly sure": ([200, 100, 30], [140, 50, 13]),
    "just resolved": ([600, 300, 100], [450, 165, 44]),
    "just unresolved": ([700, 350, 110], [525, 185, 46]),
    "below 1e-300": ([20_000, 10_000, 2_450, 10_001], [15_000, 5_000, 803, 5_003]),
    "narrow rivals that block each other": ([300, 20_000, 20_000, 30], [270, 10_000, 10_030, 0]),
    "narrow leader": ([50_000, 100, 200, 40], [45_000, 40, 112, 6]),
}


@pytest.mark.parametrize("case", TOP_TWO)
def test_top_two_challengers_far_into_the_tails(case):
    expected = top_two(log_wins_on_a_grid(*TOP_TWO[case]), 0.3)
    found = ace.probabilities("top-two-thompson:beta=0.3", *TOP_TWO[case])
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-9)
    assert found.min() > 0
    assert_draws_follow(expected, "top-two-thompson:beta=0.3", *TOP_TWO[case])


@pytest.mark.parametrize("case", TOP_TWO)
def test_top_two_challengers_are_estimated_only_where_that_is_accurate(case):
    (pulls, sums), logs = TOP_TWO[case], padded(len(TOP_TWO[case][0]))
    posteriors = Betas(len(pulls))
    for arm in range(len(pulls)):
        posteriors.shapes[:2, arm] = 1 + sums[arm], 1 + pulls[arm] - sums[arm]
    posteriors.call("complete_all")
    estimate = kernel(estimate_challengers, *map(numba_type, (Betas, int, Floats)))
    applies = estimate(posteriors, 0, logs)
    assert applies == (case not in ("in doubt", "fairly sure", "narrow rivals that block each other"))
    if applies:
        expected = special.softmax(log_wins_on_a_grid(pulls, sums)[1:])
        np.testing.assert_allclose(special.softmax(logs[1:]), expected, rtol=1e-3)


def test_top_two_after_a_billion_rounds():
    found = ace.probabilities("top-two-thompson", [5e8, 2e8, 2e8, 1e8], [3e8, 1e8, 1e8, 1e7])
    assert found == pytest.approx([0.5, 0.25, 0.25, 0], abs=1e-9)
    found = ace.probabilities("top-two-thompson", [100, 1e9, 1e9], [100, 5e8, 1e8])
    assert found == pytest.approx([0.5, 0.5, 0], abs=1e-9)


def test_top_two_with_a_wide_rival_between_narrow_ones():
    assert ace.probabilities("top-two-thompson", [1e11, 3, 1e11], [1e11, 3, 5e10]) == pytest.approx([0.5, 0.5, 0])


def test_bayes_ucb_quantiles_match_scipy():
    rng = np.random.default_rng(0)
    seen, model, out = History(1), model_for(ace.BayesUCB(), 1), padded(1)
    for _ in range(2000):
        n = np.rint(10 ** rng.uniform(-1, 8))
        total = rng.choice([0, n, np.rint(n * rng.random() ** 4), n * rng.random()])
        seen.pulls[0], seen.sums[0], seen.t = n, total, n + 1 + 10 ** rng.uniform(0, 10)
        model.call("prepare", seen)
        model.call("probabilities", seen, out)
        logit, a, b = model.rule.scores[0], 1 + total, 1 + n - total
        tail = (
            special.betainc(b, a, special.expit(-logit)) if logit > 0 else special.betaincc(a, b, special.expit(logit))
        )
        assert tail * seen.t == pytest.approx(1, rel=1e-6), (n, total, seen.t)
