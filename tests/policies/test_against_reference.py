"""Every policy that discovery finds agrees with its slow reference. A policy without one fails."""

import numpy as np
import pytest
from policies.reference import REFERENCES, Seen, enumerate_runs

import acebandits as ace
from acebandits.policies.naming import names

# On the [0, 1] scale, and chosen so that every phase of a policy comes within a short run.
PARAMETERS = {
    "beta-thompson": {"alpha": 1.5, "beta": 2},
    "decaying-epsilon-greedy": {"c": 0.1, "d": 0.3},
    "epsilon-greedy": {"rate": 0.3},
    "exp3": {"gamma": 0.4},
    "explore-then-commit": {"m": 2},
    "gaussian-thompson": {"sd": 0.6},
    "gradient-bandit": {"step": 0.8},
    "horizon-explore-then-commit": {"sd": 0.3, "horizon": 30},
    "kl-ucb": {"c": 3},
    "lin-ucb": {"ridge": 2, "sd": 0.4},
    "linear-thompson": {"ridge": 0.5, "sd": 0.4},
    "maillard": {"sd": 0.4},
    "moss": {"horizon": 20},
    "normal-thompson": {"sd": 0.4},
    "optimistic-epsilon-greedy": {"epsilon": 0.3},
    "paced-imed": {"epsilon": 0.3},
    "set-epsilon-greedy": {"epsilon": 0.9},
    "softmax": {"temperature": 0.3},
    "student-thompson": {"sd": 0.2},
    "successive-elimination": {"sd": 0.1, "delta": 0.3},
    "top-two-thompson": {"beta": 0.6},
    "tuned-explore-then-commit": {"sd": 0.3, "gap": 0.7, "horizon": 50},
    "ucb-v": {"zeta": 0.9, "c": 0.2},
    "ucb1": {"c": 0.7},
}
IN_UNITS_OF_REWARD = {"d", "epsilon", "gap", "sd", "temperature"}


def text(name, parameters, scale=1):
    given = (f"{key}={value * scale if key in IN_UNITS_OF_REWARD else value}" for key, value in parameters.items())
    return f"{name}:{','.join(given)}"


def assert_agrees(name, parameters, weights, rounds, runs, every=1):
    """Play ratings from 1 to 5, and replay the same rounds to the reference."""
    bandit = ace.Bandit([ace.Discrete([1, 2, 5], row) for row in weights])
    options = {"horizon": rounds, "times": range(1, rounds + 1), "paths": True, "leaps": False, "stress": False}
    paths = ace.simulate(bandit, text(name, parameters, 4), epsilons=[], runs=runs, seed=1, workers=1, **options)[
        0
    ].runs.paths
    for pulls, sums, found in zip(paths["pulls"], paths["sums"], paths["probabilities"], strict=True):
        seen = Seen(len(bandit))
        expected = REFERENCES[name](seen, **parameters)
        arms, rewards = np.diff(pulls, axis=0, prepend=0).argmax(axis=1), np.diff(sums.sum(axis=1), prepend=0)
        for arm, reward, chances in zip(arms, rewards, found, strict=True):
            seen = seen.after(arm, reward, expected[arm])
            if len(seen.rounds) % every == 0:
                expected = REFERENCES[name](seen, **parameters)
                np.testing.assert_allclose(chances, expected, rtol=0, atol=1e-8, err_msg=f"after {seen.rounds}")
    return found


@pytest.mark.parametrize(("arms", "min_share", "rounds", "runs"), [(3, 0, 30, 2), (4, 0.1, 30, 1)])
@pytest.mark.parametrize("name", names())
def test_probabilities_along_random_histories(name, arms, min_share, rounds, runs):
    weights = np.random.default_rng(arms).dirichlet(np.ones(3), arms)
    assert_agrees(name, {**PARAMETERS.get(name, {}), "min_share": min_share}, weights, rounds, runs)


@pytest.mark.parametrize("name", names())
def test_probabilities_with_more_arms_than_lanes(name):
    weights = np.random.default_rng(0).dirichlet(np.ones(3), 19)
    every = 20 if "thompson" in name else 1  # Their references are slow, and need no earlier probabilities.
    assert_agrees(name, PARAMETERS.get(name, {}), weights, rounds=60, runs=1, every=every)


def test_set_epsilon_greedy_through_both_phases():
    weights = [[1, 1, 30], [30, 1, 1], [40, 1, 0]]
    found = assert_agrees("set-epsilon-greedy", {"epsilon": 0.9}, weights, rounds=1800, runs=1, every=23)
    assert found[-1] == pytest.approx([0.85, 0.075, 0.075])


@pytest.mark.parametrize("name", names())
def test_regret_and_bad_rounds_match_enumeration(name):
    means, epsilon, parameters = [0.35, 0.7], 0.1512, PARAMETERS.get(name, {})
    most_states = 1400 if name == "student-thompson" else 130
    horizon, regret, bad_rounds = enumerate_runs(name, parameters, means, epsilon, most_states)
    options = {"horizon": horizon, "runs": 20_000, "leaps": False, "times": [], "seed": 2, "workers": 1}
    found = ace.simulate(means, text(name, parameters), epsilons=[epsilon], **options)[0]
    for estimate, truth in ((found.regret, regret), (found.sample_complexity[0], bad_rounds)):
        assert abs(estimate.mean - truth) <= 5 * estimate.se + 1e-9
