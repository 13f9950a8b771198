import numpy as np
import pytest
from checks import LEAST_P, assert_agrees
from scipy import stats

import acebandits as ace
from acebandits.policies.catalogue import as_policy
from acebandits.policies.naming import names
from acebandits.simulation.fast.selection import can_leap, packing

BANDITS = {
    "close": [0.5, 0.42],
    "rare": [0.06, 0.01, 0.002],
    "tied": [0.7, 0.2, 0.7],
    "many": [0.9, *np.linspace(0.05, 0.5, 18)],
}
# Beta rewards are summed one by one, so a run sees the same rewards whether or not it leaps.
BETA_BANDITS = {
    name: [ace.Beta(0.3 * mean, 0.3 * (1 - mean)) if name != "rare" else ace.Beta(mean, 1) for mean in means]
    for name, means in BANDITS.items()
}


def both_ways(bandit, policy, seeds, **options):
    return [
        ace.simulate(bandit, policy, seed=seed, leaps=leaps, strides=False, **options)[0]
        for seed, leaps in zip(seeds, (True, False), strict=True)
    ]


@pytest.mark.parametrize("bandit", BANDITS)
@pytest.mark.parametrize(
    "policy", [*(name for name in names() if can_leap(as_policy(name))), "gaussian-thompson:sd=0.3"]
)
def test_leaps_leave_the_law_of_a_run_alone(policy, bandit, monkeypatch):
    options = {"epsilons": [0.02], "horizon": 6000, "runs": 200, "stress": False}
    usual, stepping = (found.runs for found in both_ways(BANDITS[bandit], policy, (1, 2), **options))
    compared = [usual]
    if packing(as_policy(policy)):  # A pack may have played all these rounds.
        monkeypatch.setattr("acebandits.simulation.job.fits_a_pack", lambda *_: False)
        compared.append(ace.simulate(BANDITS[bandit], policy, seed=1, strides=False, **options)[0].runs)
    for values in (lambda r: r.pulls[:, 0], lambda r: r.pulls[:, 1], lambda r: r.sample_complexity[:, 0]):
        for leaping in compared:
            assert stats.ks_2samp(values(leaping), values(stepping), method="asymp").pvalue > LEAST_P / 10


@pytest.mark.parametrize("bandit", BETA_BANDITS)
@pytest.mark.parametrize(
    "policy",
    [
        *("ucb1:ties=first", "ucb1:ties=first,c=0.3", "kl-ucb:ties=first", "kl-ucb:ties=first,c=3"),
        *("epsilon-greedy:rate=0,ties=first", "explore-then-commit"),
    ],
)
def test_on_the_same_rewards_a_deterministic_policy_makes_the_same_pulls(policy, bandit):
    horizon = 100_000 if "kl" in policy else 400_000
    leaping, stepping = both_ways(BETA_BANDITS[bandit], policy, (3, 3), epsilons=[0.02], horizon=horizon, runs=4)
    np.testing.assert_array_equal(leaping.curves.pulls.mean, stepping.curves.pulls.mean)
    np.testing.assert_array_equal(leaping.runs.sample_complexity, stepping.runs.sample_complexity)


def test_elimination_drops_arms_in_the_same_epoch():
    bandit = [ace.Beta(0.3 * mean, 0.3 * (1 - mean)) for mean in (0.7, 0.1, 0.7, 0.4)]
    leaping, stepping = both_ways(bandit, "set-epsilon-greedy", (4, 4), epsilons=[0.05], horizon=60_000, runs=20)
    assert leaping.runs.pulls[:, 3].max() < leaping.runs.pulls[:, 0].min()
    np.testing.assert_array_equal(leaping.runs.pulls, stepping.runs.pulls)


@pytest.mark.parametrize("policy", ["gaussian-thompson", "beta-thompson", "epsilon-greedy"])
def test_over_a_billion_rounds_arms_are_pulled_as_the_probabilities_say(policy):
    """The pulls come from leaps, and the policy gap from the integral: no other test reaches this far."""
    bandit = [ace.Discrete([0, 0.5, 1], votes) for votes in ([1, 1, 8], [3, 3, 4], [8, 1, 1])]
    runs = ace.simulate(bandit, policy, epsilons=[0.01], horizon=1e9, runs=400, seed=5)[0].runs
    assert_agrees(ace.Estimate.of(runs.regret - runs.gap_total, runs.weight), 0)


@pytest.mark.parametrize("policy", ["gaussian-thompson", "ucb1", "epsilon-greedy", "explore-then-commit"])
@pytest.mark.parametrize("arms", [[ace.Gaussian(0.5, 0.3), ace.Gaussian(-1)], [ace.Constant(0.3), ace.Constant(0.7)]])
def test_gaussian_and_constant_arms_reach_the_longest_horizon(policy, arms):
    (found,) = ace.simulate(arms, policy, epsilons=[0.1], horizon=1e12, runs=4, seed=6)
    assert (found.runs.pulls.sum(axis=1) == 1e12).all()
