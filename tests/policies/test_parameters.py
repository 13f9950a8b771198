"""The parameters that papers vary, and what is still proved once they change."""

import math

import numpy as np
import pytest

import acebandits as ace
from acebandits.policies.catalogue import as_policy
from acebandits.policies.settings import Setting
from acebandits.theory.finiteness import finiteness

RATINGS = ace.Bandit([ace.Discrete([1, 5], [4, 6]), ace.Discrete([1, 5], [6, 4])])


@pytest.mark.parametrize(
    ("policy", "verdict"),
    [
        ("gaussian-thompson", "finite"),
        ("gaussian-thompson:sd=4", "finite"),  # The width of the range.
        ("gaussian-thompson:sd=1", "unknown"),
        ("ucb1:c=0.01", "infinite"),
        ("ucb1:c=0", "unknown"),
        ("kl-ucb:c=3", "infinite"),
        ("fixed-split", "infinite"),
        ("fixed-split:weights=7/1", "zero"),  # Its gap is 0.1.
        ("fixed-split:weights=6/1", "infinite"),
        ("fixed-split:weights=7/1,min_share=0.01", "infinite"),
    ],
)
def test_a_verdict_stays_only_where_its_proof_does(policy, verdict):
    assert finiteness(as_policy(policy), RATINGS, 0.1).verdict == verdict


def test_another_sd_has_no_upper_bound():
    usual, same, other = (
        ace.theory.sharpest_upper_bound(RATINGS, f"gaussian-thompson{sd}", 0.1)[0] for sd in ("", ":sd=4", ":sd=1")
    )
    assert usual == same < other == math.inf


def test_the_width_of_the_range_is_the_default_sd():
    result = ace.simulate(RATINGS, ["gaussian-thompson", "gaussian-thompson:sd=4"], horizon=3000, runs=20, seed=1)
    np.testing.assert_array_equal(result[0].runs.pulls, result[1].runs.pulls)


@pytest.mark.parametrize("policy", ["ucb1:c=-1", "kl-ucb:c=-0.1", "kl-ucb:c=inf", "gaussian-thompson:sd=0"])
def test_a_value_out_of_range_is_refused(policy):
    with pytest.raises(ace.InputError, match="give a"):
        as_policy(policy)


def test_a_subclass_keeps_its_parents_limits_unless_it_sets_its_own():
    class Warmer(ace.Softmax):
        temperature = None

    class Signed(ace.UCB1):
        c = -1.0

        def check(self):
            self.expect("c", self.c < 0, "below 0")

    assert Warmer().suited_to(Setting(2, scale=4)).temperature == 0.4
    assert Signed().c == -1
    with pytest.raises(ace.InputError, match="Warmer's temperature is -1"):
        Warmer(temperature=-1)


class SwitchesHalfway(ace.Policy):
    horizon: ace.Horizon = None

    def distribution(self, seen, out):
        out[0], out[1] = seen.t <= self.horizon / 2, seen.t > self.horizon / 2


def test_a_users_policy_is_told_the_horizon_unless_it_has_one():
    policies = [SwitchesHalfway(), SwitchesHalfway(horizon=20)]
    result = ace.simulate([0.6, 0.4], policies, epsilons=[], horizon=100, runs=2, seed=1)
    assert [found.runs.pulls[0].tolist() for found in result] == [[50, 50], [10, 90]]
    assert ace.exact([0.6, 0.4], SwitchesHalfway(), epsilons=[0.1], horizon=10)[0].regret.mean == pytest.approx(1)


def test_with_no_horizon_it_asks_for_one():
    with pytest.raises(ace.InputError, match="write SwitchesHalfway:horizon=100000"):
        ace.Agent(arms=["a", "b"], policy=SwitchesHalfway())
