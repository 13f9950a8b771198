"""Late arms, wrong clocks and failing policies, for agents and experiments alike."""

import math
from collections import Counter
from contextlib import ExitStack

import numpy as np
import pytest
from live_support import ARMS, Clock, heard
from scipy.stats import chisquare

import acebandits as ace
from acebandits.jit.arrays import Floats
from acebandits.policies.settings import state

YEAR, HOUR = 365 * 86_400, 3600
RARE = {"pulls": [10_000, 10_000], "sums": [300, 320]}


@pytest.fixture(params=["agent", "experiment"])
def start(request, tmp_path):
    with ExitStack() as stack:

        def create(*arguments, **options):
            return stack.enter_context(ace.Experiment.create(tmp_path / "shop.db", *arguments, **options))

        yield ace.Agent if request.param == "agent" else create


def chances(live, available=None):
    return np.array(list(live.probabilities(available).values()))


class Jeffreys(ace.BetaPosterior):
    compile = False

    def posterior(self, pulls, total, squares):
        return 0.5 + total, 0.5 + pulls - total


@pytest.mark.parametrize("options", [{}, {"window": 5}, {"manual_updates": True}])
@pytest.mark.parametrize("policy", ["beta-thompson", "normal-thompson", Jeffreys()])
def test_a_late_arm_gets_an_even_share_until_a_reward_counts(start, policy, options):
    live = start(policy, ARMS[:2], seed=1, clock=(clock := Clock()), **RARE, **options)
    before = chances(live)
    live.add_arm("c")
    assert chances(live) == pytest.approx([*(before * 2 / 3), 1 / 3], abs=1e-3)
    assert chances(live, ["a", "c"]) == pytest.approx([0.5, 0, 0.5])
    decisions = [live.choose(), *live.choose_many(3000)]
    assert {tuple(decision.probabilities.values()) for decision in decisions} == {tuple(chances(live))}
    counts = Counter(decision.arm for decision in decisions)
    assert chisquare([counts[arm] for arm in ARMS], chances(live) * 3001).pvalue > 1e-6

    live.observe(next(decision.id for decision in decisions if decision.arm == "c"), 1)
    if options:
        assert live.choose().probabilities["c"] == 1 / 3
    clock.now += 5
    live.update()
    totals = heard(live)["totals"]
    assert chances(live) == pytest.approx(ace.probabilities(policy, totals["pulls"], totals["sums"]))


def test_which_arms_are_held_back():
    def share_of_c(agent):
        return ace.Agent.from_dict(agent.to_dict()).choose().probabilities["c"]

    assert share_of_c(ace.Agent("beta-thompson", ARMS, pulls=[5, 5, 0], sums=[0, 0, 0])) == 1 / 3
    assert chances(ace.Agent("beta-thompson", ARMS, pulls=[9, 0, 0], sums=[0, 0, 0])) == pytest.approx([1 / 3] * 3)
    assert share_of_c(ace.Agent("beta-thompson", ARMS, pulls=[9, 9, 0], sums=[9, 9, 0])) < 0.1  # It is only a ceiling.
    floored = ace.Agent("beta-thompson:min_share=0.2", ARMS, pulls=[900, 900, 0], sums=[9, 90, 0])
    assert 0.2 <= chances(floored)[0] < chances(floored)[2] == 1 / 3

    agent = ace.Agent("beta-thompson", ARMS)
    agent.teach("a", 0)
    assert share_of_c(agent) == pytest.approx(5 / 12)  # An arm that was there from the start plays as in a simulation,
    agent.observe_many([decision.id for decision in agent.choose_many(200, available=["a", "b"])], [0] * 200)
    assert share_of_c(agent) == 1 / 3  # unless it was away.


@pytest.mark.parametrize("calls", [1, 3])
@pytest.mark.parametrize("error", [YEAR, 2 * HOUR, 0.9 * HOUR, -2 * HOUR, -YEAR])
def test_a_wrong_clock_does_no_lasting_harm(start, error, calls):
    live = start("beta-thompson", ["a"], window="1h", reward_range=(-1, 1), clock=(clock := Clock()))
    made = live.choose_many(2100)
    clock.now += 600 + error
    made += [live.choose() for _ in range(calls)]
    live.status()
    clock.now += 60 - error
    made += live.choose_many(10)
    assert live.observe_many([decision.id for decision in made[1:]], [1] * (len(made) - 1)) == len(made) - 1

    clock.now += 3 * HOUR
    status = live.status()
    assert (status.open_windows, status.arms[0].pulls, status.arms[0].missing) == (0, len(made), 0)
    assert status.arms[0].mean == pytest.approx(1 - 1 / len(made))
    live.update()
    totals = heard(live)["totals"]
    assert (totals["sums"], totals["squares"]) == ([len(made) - 0.5], [len(made) - 0.75])
    with pytest.raises(ace.LateRewardError):
        live.observe(made[0].id, 1)


@pytest.mark.parametrize("policy", ["beta-thompson:last=300", "beta-thompson:half_life=100", "tracking-thompson"])
def test_a_corrected_reward_reaches_a_policy_that_forgets_or_tracks(policy):
    def chances_after(error):
        agent = ace.Agent(policy, ARMS, window="1h", seed=1, clock=(clock := Clock()))
        made = agent.choose_many(1000)
        clock.now += error
        agent.catch_up()
        clock.now -= error
        won = [each.id for place, each in enumerate(made) if place % (5 if each.arm == "b" else 11) == 0]
        agent.observe_many(won, [1] * len(won))
        clock.now += HOUR
        return chances(agent)

    right, mended = chances_after(0), chances_after(YEAR)
    assert right[1] > 0.7
    # Tracking gets the rewards as one period, and not as several.
    assert mended == pytest.approx(right, abs=0.1 if policy == "tracking-thompson" else 1e-9)


def test_a_slow_clock_does_not_shorten_a_window(start):
    live = start("ucb1", ARMS, window="1h", clock=(clock := Clock()))
    live.choose()
    clock.now += 2 * HOUR
    live.update()
    clock.now -= YEAR
    decision = live.choose()
    clock.now += YEAR + HOUR - 1
    assert live.observe(decision.id, 1)


@pytest.mark.parametrize("reading", [math.nan, math.inf, 1.8e12])
def test_a_clock_that_gives_no_date_is_refused(start, reading):
    live = start("ucb1", ARMS, window="1h", clock=iter([reading, 1.8e9]).__next__)
    with pytest.raises(ace.InputError, match="seconds since 1970"):
        live.choose()
    assert live.choose().id.endswith("-0")


def test_a_probability_too_small_to_divide_by_is_refused(start):
    live = start("exp3", ARMS)
    for tiny in (1e-320, 1e-308):
        with pytest.raises(ace.InputError, match="cannot be weighed"):
            live.teach("a", 1, tiny)
    assert chances(live) == pytest.approx([1 / 3] * 3)


class Touchy(ace.Policy):
    """A reward of 0.5 makes it raise an error, and one of 0.25 spoils its state."""

    wins: Floats = state()

    def distribution(self, seen, out):
        out[:] = 1 + self.wins

    def update(self, seen, arm, pulls, total, chance):
        self.wins[arm] += math.nan if total == 0.25 else total
        if total == 0.5:
            raise ValueError("half")


@pytest.mark.parametrize("manual", [False, True])
@pytest.mark.parametrize("bad", [0.5, 0.25])
def test_a_policy_that_fails_on_a_reward_changes_nothing(start, bad, manual):
    live = start(Touchy(), ARMS, manual_updates=manual)
    ids = [live.choose().id for _ in range(3)]
    before = heard(live), live.status()
    for attempt in (
        lambda: live.observe_many(ids, [1, 1, bad]),
        lambda: live.observe(ids[0], bad),
        lambda: live.teach("a", bad),
    ):
        with pytest.raises(ace.InputError, match="Touchy failed"):
            attempt()
        assert (heard(live), live.status()) == before
    assert live.observe_many(ids, [1, 1, 1]) == sum(heard(live)["arm_state"]["wins"]) == 3


def test_a_policy_that_fails_as_windows_close_has_heard_none_of_them():
    agent = ace.Agent(Touchy(), ARMS, window=5, clock=(clock := Clock()))
    agent.observe_many([decision.id for decision in agent.choose_many(2)], [1, 0.5])
    clock.now += 5
    with pytest.raises(ace.InputError, match="Touchy failed"):
        agent.choose()
    assert (agent.to_dict()["state"]["closed"], heard(agent)["arm_state"]["wins"]) == (0, [0, 0, 0])


def test_a_failed_batch_puts_back_a_policys_python_objects():
    class Listing:
        def start(self, arm_count):
            self.wins = [1] * arm_count

        def probabilities(self):
            return self.wins

        def update(self, arm, reward):
            self.wins[arm] += 1 / reward

    agent = ace.Agent(Listing(), ["a", "b"], seed=1)
    ids = [agent.choose().id for _ in range(2)]
    for attempt in (lambda: agent.observe_many(ids, [1, 0]), lambda: agent.observe(ids[0], 0)):
        with pytest.raises(ace.InputError, match="in its update"):
            attempt()
        assert chances(agent).tolist() == [0.5, 0.5]
    assert agent.observe(ids[0], 1)
    assert sorted(chances(agent)) == pytest.approx([1 / 3, 2 / 3])


def test_a_batch_passes_over_units_that_have_no_decision(start, caplog):
    live = start("ucb1", ["a"], cap=10)
    live.choose_many(units=["first", "erased", "last"])
    live.erase("erased")
    units, rewards = ["first", "erased", "stranger", "last"], [1, 2, 4, 8]
    assert live.observe_many(units=units, rewards=rewards) == 2
    assert "2 of the 4 rewards were passed over" in caplog.text
    assert live.observe_each(units=units, rewards=rewards) == [False, None, None, False]  # A retry doubles nothing.
    with pytest.raises(ace.NotFoundError, match="'erased' has no decision"):
        live.observe_many(units=units[1:3], rewards=rewards[1:3])
    live.choose(unit="stranger")
    assert live.observe_each(units=units, rewards=rewards) == [False, None, True, False]
    assert heard(live)["totals"]["sums"] == pytest.approx([1.3])


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("exp3", {}),
        ("beta-thompson:last=200", {}),
        ("beta-thompson:half_life=100", {"manual_updates": True}),
        ("tracking-thompson", {"window": 5}),
        ("contextual-thompson", {"features": {"age": (0, 1)}}),
    ],
)
def test_rewards_that_come_while_an_arm_is_retired_count_on_its_return(policy, options):
    def chances_after(retires):
        agent = ace.Agent(policy, ARMS, seed=1, clock=(clock := Clock()), **options)
        made = agent.choose_many(300)
        agent.change_arms(retire=["b"] * retires)
        rewards = [place % (2 if each.arm == "b" else 3) == 0 for place, each in enumerate(made)]
        agent.observe_many([each.id for each in made], rewards)
        clock.now += 5
        agent.update()
        agent.change_arms(add=["b"] * retires)
        return chances(agent)

    right = chances_after(retires=False)
    assert right[1] > 0.5
    assert chances_after(retires=True) == pytest.approx(right)


def test_a_retired_arm_eliminates_no_other():
    agent = ace.Agent("explore-then-commit:m=2", ARMS)
    made = agent.choose_many(6)
    agent.retire_arm("b")
    agent.observe_many([each.id for each in made], [{"a": 0, "b": 1, "c": 0.5}[each.arm] for each in made])
    assert chances(agent).tolist() == [0, 0, 1]


def test_a_long_sliding_window_is_saved_whole():
    for reward in (1, 0.3):
        agent = ace.Agent("beta-thompson:last=20000", ARMS, seed=1)
        agent.observe_many([each.id for each in agent.choose_many(300)], [reward, 0, 0] * 100)
        twin = ace.Agent.from_dict(agent.to_dict())
        for each in (agent, twin):
            each.add_arm("d")  # This adds the window up anew.
        assert twin.probabilities() == agent.probabilities()
        assert sum(heard(twin)["arm_state"]["recent_sums"]) == pytest.approx(100 * reward)
