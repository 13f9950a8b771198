"""The linear model for each arm, against direct solves."""

import numpy as np
import pytest

import acebandits as ace
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.lanes import padded
from acebandits.jit.structs import Struct
from acebandits.maths.ridge import Ridges
from acebandits.policies.catalogue import as_policy
from acebandits.policies.history import History
from acebandits.policies.models.contextual import INTERCEPT_RIDGE
from acebandits.policies.models.selection import model_for


class Feeder(Struct):
    ridges: Ridges

    def feed(self, table: Matrix, rewards: Floats, passes: int) -> None:
        for _ in range(passes):
            for row in range(len(table)):
                for place in range(table.shape[1]):
                    self.ridges.x[place] = table[row, place]
                self.ridges.focus()
                self.ridges.variance(0)
                self.ridges.learn(0, 1.0, rewards[row] - self.ridges.mean(0))


@pytest.mark.parametrize(("size", "passes"), [(4, 10_000), (37, 3)])
def test_updates_with_nearly_collinear_features_agree_with_a_direct_solve(size, passes):
    """With 4 features that is 1e7 updates, and V has a condition number of about 1e7."""
    random = np.random.default_rng(size)
    table = random.random((1000, 1)) + 1e-5 * random.standard_normal((1000, size))
    rewards, ridges = table @ random.standard_normal(size) + random.standard_normal(1000), Ridges(1, size)
    for place in range(size):
        ridges.call("start", 0, place, 1.0)
    Feeder(ridges=ridges).call("feed", table, rewards, passes)
    stacked = np.vstack([np.sqrt(passes) * table, np.eye(size)])
    expected = np.linalg.lstsq(stacked, np.append(np.sqrt(passes) * rewards, np.zeros(size)))[0]
    np.testing.assert_allclose(ridges.coefficients[0, :size], expected, rtol=1e-6, atol=1e-8)
    whitened = stacked @ ridges.factors[:, :size]
    np.testing.assert_allclose(whitened.T @ whitened, np.eye(size), atol=1e-8)


def taught(policy, contexts, arms, rewards):
    model, totals = (
        model_for(as_policy(policy).with_features(contexts.shape[1]), arms.max() + 1),
        History(arms.max() + 1),
    )
    model.call("prepare", totals)
    for model.context[:], arm, reward in zip(contexts, arms.tolist(), rewards.tolist(), strict=True):
        model.call("observe", totals, arm, 1.0, reward, reward**2, np.nan)
    return model, totals


def probabilities_at(context, model, totals):
    model.context[:], out = context, padded(totals.arm_count)
    model.call("probabilities", totals, out)
    return np.array(out)


def test_the_rule_sees_each_arms_prediction_its_precision_and_the_noise():
    random = np.random.default_rng(0)
    contexts, arms = random.random((3000, 20)) * (random.random((3000, 20)) < 0.5), random.integers(3, size=3000)
    rewards = (
        0.3 + np.sum(contexts * 0.02 * random.standard_normal((3, 20))[arms], axis=1) + random.normal(0, 0.1, 3000)
    )
    model, totals = taught("student-thompson:sd=0.5", contexts, arms, rewards)
    found, x = probabilities_at(contexts[0], model, totals), np.append(contexts[0], 1)
    seen, noise = model.at_context, model.residual_squares / totals.t
    for arm in range(3):
        rows = np.column_stack([contexts, np.ones(3000)])[arms == arm]
        inverse = np.linalg.inv(rows.T @ rows + np.diag([model.ridge] * 20 + [INTERCEPT_RIDGE]))
        assert seen.pulls[arm] == pytest.approx(1 / (x @ inverse @ x), rel=1e-7)
        assert seen.sums[arm] / seen.pulls[arm] == pytest.approx(x @ inverse @ rows.T @ rewards[arms == arm], rel=1e-7)
    assert noise == pytest.approx(0.1**2, rel=0.15)
    assert model.ridge > 2  # The true one is 25.
    np.testing.assert_allclose(found, ace.probabilities("student-thompson:sd=0.5", seen.pulls, seen.sums, seen.squares))


def test_a_new_ridge_reaches_a_few_coefficients_in_each_round():
    random = np.random.default_rng(0)
    contexts, arms, rewards = random.random((45, 20)), random.integers(2, size=45), np.zeros(45)
    counts = []
    for rounds in range(39, 45):  # The first tuning is in round 40, and raises the ridge, as no feature matters.
        model, _ = taught("student-thompson", contexts[:rounds], arms[:rounds], rewards[:rounds])
        rows, factor = np.c_[contexts, np.ones(45)][:rounds][arms[:rounds] == 0], model.factors[:21, :21]
        ridges = np.diag(np.linalg.inv(factor @ factor.T) - rows.T @ rows)[:20]
        assert (np.isclose(ridges, 1) | np.isclose(ridges, model.ridge)).all()
        counts.append(int(np.sum(ridges > 1.5)))
    assert counts == [0, 4, 8, 12, 16, 20]


def test_a_rare_segment_borrows_from_the_others():
    random = np.random.default_rng(1)
    segments, arms = (
        np.append(random.integers(9, size=20_000), [9, 9]),
        np.append(random.integers(2, size=20_000), [0, 1]),
    )
    rewards = np.append(random.random(20_000) < np.where(arms[:-2], 0.5, 0.2), [1, 0])
    model, totals = taught("contextual-thompson", np.eye(10)[segments], arms, rewards)
    assert probabilities_at(np.eye(10)[9], model, totals)[1] > 0.9  # Its own two rewards say the opposite.


def test_a_common_drift_is_not_credited_to_the_arm_that_was_pulled():
    """Arm 0 is better in both segments, but most of its pulls came while rates were low."""
    random, time = np.random.default_rng(2), np.linspace(0, 1, 40_000)
    segments, arms = random.integers(2, size=len(time)), 1 * (random.random(len(time)) < 0.1 + 0.8 * time)
    rewards = 1.0 * (random.random(len(time)) < (0.1 + 0.6 * time) * np.where(segments, 1, 0.5) + 0.04 * (arms == 0))
    for policy, favoured in (("contextual-thompson", 0), ("student-thompson", 1)):
        model, totals = taught(policy, np.eye(2)[segments], arms, rewards)
        assert [probabilities_at(context, model, totals).argmax() for context in np.eye(2)] == [favoured] * 2


@pytest.mark.parametrize("policy", ["exp3", "tracking-thompson", "ucb1:last=10"])
def test_a_policy_that_needs_more_than_totals_refuses_features(policy):
    with pytest.raises(ace.InputError, match="cannot use features"):
        as_policy(policy).with_features(2)
