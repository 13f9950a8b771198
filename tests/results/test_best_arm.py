"""Simple regret, the chance of a wrong recommendation, and the time to certainty."""

import json

import numpy as np
import pytest
from checks import LEAST_P
from scipy import stats

import acebandits as ace


def chance_behind(best_pulls, rival_pulls, best=0.6, rival=0.4):
    """That the better coin has the lower mean, with half of each tie."""
    wins, rivals = np.arange(best_pulls + 1)[:, None], np.arange(rival_pulls + 1)
    lead = np.sign(wins * rival_pulls - rivals * best_pulls)
    return np.sum(
        stats.binom.pmf(wins, best_pulls, best) * stats.binom.pmf(rivals, rival_pulls, rival) * (1 - lead) / 2
    )


def test_exact_values_are_the_binomial_ones():
    bandit = ace.Bandit([ace.Discrete([0, 5], [4, 6]), ace.Discrete([0, 5], [6, 4])])
    exploring, committed = ace.exact(bandit, ["explore-then-commit:m=100", "explore-then-commit:m=1"], horizon=21)
    assert exploring.chance_wrong.mean == pytest.approx(chance_behind(11, 10))
    assert exploring.simple_regret.mean == pytest.approx(chance_behind(11, 10))  # The gap is 1.
    assert exploring.curves.chance_wrong.mean[0] == 0  # Only the best arm has been tried.
    assert committed.chance_wrong.mean == pytest.approx(0.4 * 0.4)  # A tie goes to the first arm, for good.


@pytest.mark.parametrize("policy", ["ucb1", "beta-thompson", "explore-then-commit:m=3"])
def test_simulation_agrees_with_exact_values(policy):
    options = {"epsilons": [], "horizon": 20, "times": [3, 5, 10]}
    found = ace.simulate([0.4, 0.7, 0.7], policy, runs=4000, seed=1, **options)[0].curves
    wanted = ace.exact([0.4, 0.7, 0.7], policy, **options)[0].curves
    for name in ("simple_regret", "chance_wrong"):
        estimate = getattr(found, name)
        assert np.all(abs(estimate.mean - getattr(wanted, name).mean) <= 5 * estimate.se + 1e-9)


def test_a_policy_that_forgets_recommends_from_what_it_remembers():
    bandit = ace.Changing({0: [0.9, 0.1], 1000: [0.5, 0.8]})
    result = ace.simulate(bandit, ["uniform", "uniform:last=300"], epsilons=[], horizon=1400, runs=100, seed=1)
    assert [policy["chance_wrong"]["mean"] for policy in result.to_dict()["results"]] == [1, 0]
    assert result[1].chance_wrong.high > 0.02  # 100 runs cannot show that it is never wrong.


def test_a_run_is_certain_when_a_live_status_is():
    # With constant rewards, this policy's run leaves nothing to chance.
    agent, rounds = ace.Agent("ucb1", arms=["a", "b"], epsilon=0.05), 0
    while agent.status(steady=True).certain_arm is None:
        decision, rounds = agent.choose(), rounds + 1
        agent.observe(decision.id, {"a": 0.9, "b": 0.5}[decision.arm])
    arms = [ace.Constant(0.9), ace.Constant(0.5)]
    found = ace.simulate(arms, "ucb1:ties=first", certain_within=0.05, horizon=1000, runs=2, seed=1)[0]
    assert found.runs.rounds_to_certainty.tolist() == [rounds, rounds]
    assert found.curves.chance_certain.mean.tolist() == (found.curves.times >= rounds).tolist()


def test_strides_leave_the_time_to_certainty_as_it_is(tmp_path):
    options = {"certain_within": 0, "epsilons": [], "horizon": 8000, "runs": 500, "stress": False}
    quick, slow = (ace.simulate([0.55, 0.5], "uniform", strides=on, seed=int(on), **options) for on in (True, False))
    assert (quick[0].strided, slow[0].strided) == (True, False)
    assert stats.ks_2samp(quick[0].runs.rounds_to_certainty, slow[0].runs.rounds_to_certainty).pvalue > LEAST_P
    assert quick[0].chance_falsely_certain.mean < 0.05 < 0.5 < quick[0].chance_certain.mean < 1
    early, never = quick[0].certainty_quantiles([0.1, 1])
    assert (np.mean(quick[0].runs.rounds_to_certainty < early) < 0.1, never) == (True, np.inf)
    loaded = ace.load(quick.save(tmp_path / "result.npz"))
    assert "Time to certainty" in str(loaded)
    assert json.dumps(loaded.to_dict()) == json.dumps(quick.to_dict())


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        ([ace.Poisson(1), 0.5], {}, "unbounded rewards"),
        ([0.5] * 3001, {}, "over 3,000 arms"),
        ([0.6, 0.5], {"batch": 10}, "batches or delays"),
        ([0.6, 0.5], {"certain_within": -1}, "0 or more"),
    ],
)
def test_certainty_is_refused_where_it_would_not_be_a_live_one(arms, options, message):
    with pytest.raises(ace.InputError, match=message):
        ace.simulate(arms, "ucb1", **{"certain_within": 0} | options)
