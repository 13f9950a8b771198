"""Small cases with known answers, many of them faults that other bandit libraries have had."""

import math

import numpy as np
import pytest

import acebandits as ace
from acebandits.jit.lanes import padded
from acebandits.policies.catalogue import as_policy, builtin_class
from acebandits.policies.history import History
from acebandits.policies.linear import LinearPolicy
from acebandits.policies.models.selection import model_for
from acebandits.policies.naming import names
from acebandits.policies.parameters import parameters
from acebandits.policies.settings import Setting
from acebandits.theory.finiteness import finiteness


@pytest.mark.parametrize(
    ("policy", "pulls", "sums", "expected"),
    [
        ("ucb1", [10, 0], [7, 0], [0, 1]),
        ("kl-ucb", [1, 0], [1, 0], [0, 1]),
        ("ucb1", [0] * 10, [0] * 10, [0.1] * 10),
        ("epsilon-greedy", [100, 2], [90, 1], [0.95, 0.05]),
        ("epsilon-greedy", [100, 10], [50, 9], [0.05, 0.95]),
        ("epsilon-greedy", [10, 20, 10], [5, 10, 2], [0.483333, 0.483333, 0.033333]),
        ("epsilon-greedy:rate=0,min_share=0.1", [5, 5, 5], [5, 1, 1], [0.8, 0.1, 0.1]),
        ("softmax:temperature=1", [1, 1], [1000, 1001], [0.268941, 0.731059]),
        ("beta-thompson", [10, 10], [9, 5], [0.96826625, 0.03173375]),
        ("beta-thompson", [1, 1], [1, 0], [5 / 6, 1 / 6]),
        ("beta-thompson", [1e5, 1e5], [3000, 3000], [0.5, 0.5]),
        ("beta-thompson:alpha=1e8,beta=1e8", [0, 0], [0, 0], [0.5, 0.5]),
        ("maillard", [10, 20], [4, 12], [0.310026, 0.689974]),
        ("kl-maillard", [10, 20], [4, 12], [4 / 13, 9 / 13]),
        ("kl-maillard", [3, 3, 3], [3, 2, 0], [1, 0, 0]),
        ("imed", [1, 2], [0, 1], [0.5, 0.5]),
        ("normal-thompson", [1e9, 0, 0], [1e15, 0, 0], [0, 0.5, 0.5]),
    ],
)
def test_probabilities(policy, pulls, sums, expected):
    assert ace.probabilities(policy, pulls, sums) == pytest.approx(expected, abs=5e-7)


def test_an_index_does_not_go_stale():
    """A has one reward of 0 in 99 pulls, so its index is 3.034854. B's is put just either side of that."""
    level = 3.034854 - math.sqrt(2 * math.log(100) / 98)
    assert list(ace.probabilities("ucb1", [1, 98], [0, 98 * (level - 1e-6)])) == [1, 0]
    assert list(ace.probabilities("ucb1", [1, 98], [0, 98 * (level + 1e-6)])) == [0, 1]


def exp3_after(gamma, arms, *feedback):
    seen, model, out = History(arms), model_for(ace.EXP3(gamma=gamma), arms), padded(arms)
    for arm, pulls, total, chance in feedback:
        model.call("observe", seen, arm, pulls, total, total, chance)
    model.call("probabilities", seen, out)
    return model.rule.estimates, out


def test_exp3_mixes_its_weights():
    doubling = (0, 1.0, 1.0, 0.1 / math.log(2))
    assert exp3_after(0.3, 3, doubling)[1] == pytest.approx([0.45, 0.275, 0.275])


def test_exp3_weighs_late_feedback_by_the_chance_when_chosen():
    estimates, chances = exp3_after(0.1, 2, (1, 60.0, 60.0, 0.5), (0, 1.0, 1.0, 0.5))
    assert chances[0] < 0.1
    assert estimates[0] - estimates[1] == 2 - 120


def last_probabilities(bandit, policy, **options):
    result = ace.simulate(bandit, policy, epsilons=[], runs=2, seed=1, paths=True, workers=1, **options)
    return result[0].runs.paths["probabilities"][:, -1]


@pytest.mark.parametrize("options", [{"horizon": 1e5}, {"horizon": 1e9, "batch": 1e6}])
@pytest.mark.parametrize(("policy", "best"), [("exp3:gamma=0.1", 0.95), ("tsallis-inf", 1), ("gradient-bandit", 1)])
def test_long_runs_do_not_overflow(policy, best, options):
    found = last_probabilities([1, 0], policy, **options)
    np.testing.assert_allclose(found, [[best, 1 - best]] * 2, atol=1e-12 if best < 1 else 1e-3)


@pytest.mark.parametrize("name", names())
def test_defaults_with_one_arm_and_at_any_scale(name):
    policy = f"{name}:epsilon=0.125" if "epsilon" in parameters(builtin_class(name)) else name
    if issubclass(builtin_class(name), LinearPolicy):  # Their default sd is 1 whatever the range.
        policy = f"{name}:sd=0.125"
    assert (last_probabilities([0.5], policy, horizon=40, leaps=False) == 1).all()
    arms = [[1, 3], [2, 2], [3, 2]]
    whole, tenth = (
        last_probabilities(
            ace.Bandit([ace.Discrete([0, top], weights) for weights in arms], reward_range=(0, top)),
            policy.replace("0.125", str(0.125 * top)),
            horizon=300,
            leaps=False,
        )
        for top in (1, 0.1)
    )
    np.testing.assert_allclose(whole, tenth, atol=1e-9)


@pytest.mark.parametrize(
    ("policy", "setting", "filled"),
    [
        ("tuned-explore-then-commit:gap=0.2", Setting(2, horizon=1000), {"m": 93, "sd": 0.5}),
        ("tuned-explore-then-commit:gap=0.2", Setting(2, bounded=False, horizon=1000), {"m": 231, "sd": 1}),
        ("tuned-explore-then-commit:gap=1e-200", Setting(2, horizon=1000), {"m": 1}),
        ("horizon-explore-then-commit", Setting(2, scale=4, horizon=1000), {"m": 36, "sd": 2}),
        ("exp3", Setting(10, horizon=10_000), {"gamma": 0.0366}),
        ("exp3", Setting(10), {"gamma": 0.1}),
        ("moss", Setting(2, horizon=500), {"horizon": 500}),
        ("moss", Setting(2), {"horizon": None}),
    ],
)
def test_parameters_from_the_setting(policy, setting, filled):
    suited = as_policy(policy).suited_to(setting)
    assert {name: getattr(suited, name) for name in filled} == filled
    assert as_policy(str(suited)).suited_to(Setting(3, setting.scale)) == suited


@pytest.mark.parametrize("name", names())
def test_negative_parameters_are_refused(name):
    for parameter in parameters(builtin_class(name)):
        with pytest.raises(ace.InputError, match=parameter):
            as_policy(f"{name}:{parameter}=-1")


def test_a_tuned_commitment_asks_for_its_horizon():
    with pytest.raises(ace.InputError, match="horizon=100000"):
        ace.probabilities("tuned-explore-then-commit", [1, 1], [1, 0])


@pytest.mark.parametrize(
    ("policy", "arms", "epsilon", "verdict"),
    [
        ("uniform", [0.6, 0.4], 0.09, "infinite"),
        ("uniform", [0.6, 0.4], 0.1, "zero"),
        ("optimistic-epsilon-greedy:epsilon=0.1", [0.6, 0.4], 0.1, "finite"),
        ("optimistic-epsilon-greedy:epsilon=0.1", [0.6, 0.4], 0.004, "infinite"),
        ("softmax:temperature=0.1", [0.6, 0.4], 0.023, "infinite"),
        ("softmax:temperature=0.1", [0.6, 0.4], 0.024, "unknown"),
        ("exp3:gamma=0.1", [0.6, 0.4], 0.009, "infinite"),
        ("exp3:gamma=0.1", [0.6, 0.4], 0.011, "unknown"),
        ("top-two-thompson", [0.6, 0.4], 0.09, "infinite"),
        ("top-two-thompson", [0.6, 0.6, 0.4], 0.01, "unknown"),
        ("successive-elimination", [0.9, 0.1], 0.1, "infinite"),
        ("successive-elimination", [0.9, 0], 0.1, "unknown"),
        ("successive-elimination", [ace.Beta(1, 1, 0.5, 1), ace.Constant(0.2)], 0.1, "finite"),
        ("moss", [1, 0], 0.1, "infinite"),
        ("moss:horizon=100", [0.6, 0.4], 0.1, "infinite"),
        ("moss:horizon=100", [1, 0.4], 0.1, "unknown"),
        ("ucb-v", [1, 0], 0.1, "infinite"),
        ("bayes-ucb", [0.6, 0.4], 0.1, "infinite"),
        ("bayes-ucb", [1, 0.4], 0.1, "unknown"),
        ("imed", [0.6, 0.4], 0.1, "infinite"),
        ("imed", [1, 0.4], 0.1, "finite"),
        ("kl-maillard", [0.6, 0.4], 0.1, "unknown"),
    ],
)
def test_outlooks(policy, arms, epsilon, verdict):
    assert finiteness(as_policy(policy), ace.Bandit(arms), epsilon).verdict == verdict


def test_optimistic_stopping_rule_leaves_out_less_than_its_tolerance():
    """The same runs, stopped by a slack rule and by a strict one. 52 is from a separate prototype, to about 1%."""
    options = {"epsilons": [0.02], "horizon": math.inf, "regret_horizon": 10, "runs": 4000, "seed": 1}
    slack, strict = (
        ace.simulate([0.6, 0.4], "optimistic-epsilon-greedy", tolerance=tolerance, **options)[0]
        for tolerance in (1, 1e-9)
    )
    assert slack.status == strict.status == ("finite",)
    assert slack.runs.rounds.mean() < strict.runs.rounds.mean()
    count = strict.sample_complexity[0]
    assert 0 <= count.mean - slack.sample_complexity[0].mean < 1
    assert count.mean == pytest.approx(52, abs=0.5 + 5 * count.se)
