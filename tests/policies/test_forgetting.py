"""`half_life` and `last`: the rule is applied to recent totals, in simulation, in packs and live."""

import math

import numpy as np
import pytest
from checks import LEAST_P, STANDARD_ERRORS
from scipy import stats

import acebandits as ace
from acebandits.theory.finiteness import finiteness

QUIET = {"seed": 1, "workers": 1}
WAYS = ["half_life=12", "last=25"]
SWAP = ace.Changing({0: [0.8, 0.3, 0.5], 150: [0.2, 0.7, 0.5], 250: [0.5, 0.1, 0.6]})
GAUSSIAN = ace.Changing(
    {0: [ace.Gaussian(3, 2), ace.Gaussian(0, 1)], 300: [ace.Gaussian(-1, 2), ace.Gaussian(2, 1)]}, smooth=True
)


def recent_totals(way, heard, arms):
    """Each arm's pulls and sum, straight from the definition. `heard` holds (arm, reward) pairs."""
    name, rounds = way.split("=")
    ages = np.arange(len(heard))[::-1]
    weights = 0.5 ** (ages / int(rounds)) if name == "half_life" else 1.0 * (ages < int(rounds))
    pulled, rewards = np.array([arm for arm, _ in heard], dtype=int), np.array([reward for _, reward in heard])
    return np.bincount(pulled, weights, arms), np.bincount(pulled, weights * rewards, arms)


def thompson_on(way, heard, arms, among=slice(None)):
    pulls, sums = recent_totals(way, heard, arms)
    return ace.probabilities("beta-thompson", pulls[among], sums[among])


@pytest.mark.parametrize(("way", "timing"), [("half_life=12", {}), ("last=25", {"batch": 5, "delay": 3})])
def test_ucb_that_forgets_is_discounted_or_sliding_window_ucb(way, timing):
    rewards, pulled = np.random.default_rng(0).random((300, 3)), []
    for now in range(300):
        known = max(now - now % timing.get("batch", 1) - timing.get("delay", 0), 0)
        pulls, sums = recent_totals(way, [(arm, rewards[then, arm]) for then, arm in enumerate(pulled[:known])], 3)
        level = 2 * math.log(pulls.sum() + 1)
        pulled.append(
            np.argmax([s / n + math.sqrt(level / n) if n else math.inf for n, s in zip(pulls, sums, strict=True)])
        )
    found = ace.simulate(ace.Replay(rewards), f"ucb1:ties=first,{way}", runs=2, **QUIET, **timing)[0]
    assert found.regret.mean == pytest.approx(rewards.max(axis=1).sum() - rewards[range(300), pulled].sum())


@pytest.mark.parametrize("policy", [f"ucb1:ties=first,{way}" for way in WAYS])
@pytest.mark.parametrize("timing", [{}, {"batch": 7, "delay": 12}])
def test_a_pack_plays_the_same_runs_as_the_plain_loop(policy, timing):
    options = {"horizon": 400, "runs": 40, "epsilons": [0.15, 0.35], "paths": True, **QUIET, **timing}
    packed, plain = (ace.simulate(SWAP, policy, leaps=leaps, **options)[0].runs for leaps in (True, False))
    assert packed.best_pulls == pytest.approx(plain.best_pulls)
    for name, values in plain.paths.items():
        assert packed.paths[name] == pytest.approx(values), name


def test_a_pack_explores_by_the_rewards_remembered():
    """The rate is 40/t, so 1 for the first 40 rounds. The one arm that pays then has all of the rest."""
    bandit, policy = ace.Changing({0: [1.0, 0.0]}), "decaying-epsilon-greedy:half_life=100"
    found = ace.simulate(bandit, policy, horizon=400, runs=200, epsilons=[], times=[], **QUIET)[0].regret
    t = 1 + np.cumsum([0, *0.5 ** (np.arange(399) / 100)])
    assert abs(found.mean - np.minimum(40 / t, 1).sum() / 2) < STANDARD_ERRORS * found.se


@pytest.mark.parametrize(("bandit", "policy"), [(SWAP, "beta-thompson:last=40"), (GAUSSIAN, "ucb1:last=25")])
def test_a_pack_has_the_law_of_the_plain_loop(bandit, policy):
    options = {"horizon": 400, "runs": 300, "epsilons": [0.1], "paths": bandit is GAUSSIAN, **QUIET}
    packed, plain = (ace.simulate(bandit, policy, leaps=leaps, **options)[0] for leaps in (True, False))
    if bandit is GAUSSIAN:
        first, second = (found.runs.paths["squares"][:, -1].sum(axis=1) for found in (packed, plain))
        assert stats.ttest_ind(first, second).pvalue > LEAST_P
    for name in ("regret", "sample_complexity"):
        first, second = getattr(packed, name), getattr(plain, name)
        assert abs(first.mean - second.mean) < STANDARD_ERRORS * np.hypot(first.se, second.se)


@pytest.mark.parametrize("way", WAYS)
def test_live_use_forgets_through_saving_retiring_and_adding(way, tmp_path):
    names, heard, rng = ["a", "b", "c"], [], np.random.default_rng(1)

    def play(live, rounds):
        for _ in range(rounds):
            decision, reward = live.choose(), rng.random()
            live.observe(decision.id, reward)
            heard.append((names.index(decision.arm), reward))

    def shares(live, **options):
        return [share for share in live.probabilities(**options).values() if share]

    agent = ace.Agent(arms=names, policy=f"beta-thompson:{way}", seed=1)
    play(agent, 60)
    agent.save(tmp_path / "agent.json")
    agent = ace.Agent.load(tmp_path / "agent.json")
    play(agent, 9)
    assert shares(agent) == pytest.approx(thompson_on(way, heard, 3))
    assert shares(agent, available=["b", "c"]) == pytest.approx(thompson_on(way, heard, 3, slice(1, 3)))

    heard.clear()
    url = tmp_path / "live.db"
    experiment = ace.Experiment.create(url, f"beta-thompson:{way}", arms=names, seed=1)
    play(experiment, 30)
    experiment.change_arms(retire=["a"], add=["d"])
    names.append("d")
    play(experiment, 18)
    experiment.change_arms(add=["a"])
    play(experiment, 3)
    assert shares(ace.Experiment.open(url)) == pytest.approx(thompson_on(way, heard, 4))


@pytest.mark.parametrize(("way", "remembered"), [("half_life=69", 1 / (1 - 0.5 ** (1 / 69))), ("last=100", 100)])
def test_a_warm_start_counts_for_no_more_than_can_be_remembered(way, remembered):
    pulls, sums = np.array([3e6, 1e6]), np.array([1.2e6, 0.52e6])
    agent = ace.Agent(arms=["a", "b"], policy=f"beta-thompson:{way}", pulls=pulls, sums=sums)
    expected = ace.probabilities("beta-thompson", pulls * remembered / 4e6, sums * remembered / 4e6)
    assert list(agent.probabilities().values()) == pytest.approx(expected)


class Mine(ace.IndexPolicy):
    compile = False

    def index(self, mean, pulls, t):
        return mean


def test_a_users_policy_can_forget():
    agent = ace.Agent(arms=["a", "b"], policy=Mine(last=4))
    for arm, reward in [("a", 1)] * 9 + [("a", 0), ("b", 0.5)] * 2:
        agent.teach(arm, reward)
    assert agent.probabilities() == {"a": 0, "b": 1}


def test_a_users_class_keeps_its_own_meaning_for_the_names():
    class Sticky(ace.Policy):
        compile = False
        c: float = 1.0
        half_life: float = 0.25

        def start(self, seen):
            self.last = 1

        def distribution(self, seen, out):
            out[self.last] = self.half_life

    policy = Sticky(2.0, 0.5)
    assert (policy.c, policy.half_life) == (2.0, 0.5)
    assert ace.Agent(arms=["a", "b"], policy=policy).choose().arm == "b"


def test_nothing_proved_of_lifetime_totals_is_claimed():
    policy = "beta-thompson:half_life=50"
    assert ace.theory.sharpest_upper_bound([0.6, 0.4], policy, 0.1) == [math.inf]
    assert finiteness(ace.BetaThompson(half_life=50), ace.Bandit([0.6, 0.4]), 0.1).verdict == "unknown"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ace.UCB1(half_life=5, last=5), "only one"),
        (lambda: ace.UCB1(half_life=0), "from 1"),
        (lambda: ace.UCB1(last=2.5), "whole number"),
        (lambda: ace.UCB1(last=1e9), "10,000,000"),
        (lambda: ace.simulate(SWAP, "exp3:last=9"), "remembers more"),
        (lambda: ace.simulate(SWAP, "explore-then-commit:half_life=9"), "remembers more"),
        (lambda: ace.Agent(arms=["a", "b"], policy="tracking-thompson:last=9"), "remembers more"),
        (lambda: ace.exact([0.6, 0.4], "ucb1:last=9"), "use simulate"),
        (lambda: ace.probabilities("ucb1:last=9", [1, 1], [1, 0]), "order of its rewards"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ace.InputError, match=message):
        attempt()
