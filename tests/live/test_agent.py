import json
import math
import sys
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from live_support import ARMS, Clock, Fading, traffic
from scipy.stats import chisquare

import acebandits as ace
from acebandits.jit.lanes import padded
from acebandits.live import ledger, tallying
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for

FIXTURES = Path(__file__).with_name("fixtures")
MODES = [{}, {"manual_updates": True}, {"window": 8}, {"window": 8, "manual_updates": True}]


def chances(agent, available=None):
    return list(agent.probabilities(available).values())


def pulls(agent):
    return [arm.pulls for arm in agent.status().arms]


@pytest.mark.parametrize("policy", ["beta-thompson", "ucb1", "epsilon-greedy", "explore-then-commit:m=20"])
def test_a_simulated_history_gives_the_simulators_probabilities(policy):
    result = ace.simulate([0.7, 0.5, 0.4], [policy], epsilons=[], horizon=300, runs=2, seed=3, paths=True)
    paths = result.results[0].runs.paths
    agent, counts, sums = ace.Agent(policy, ARMS), np.zeros(3), np.zeros(3)
    for now in zip(*(paths[name][0] for name in ("pulls", "sums", "probabilities")), strict=True):
        added, won = now[0] - counts, now[1] - sums
        for turn in range(int(added.max())):
            for arm in np.flatnonzero(added > turn):
                agent.teach(ARMS[arm], turn < won[arm])
        counts, sums = now[:2]
        assert chances(agent) == pytest.approx(now[2], abs=1e-12)
        if counts.max() <= 20:
            assert chances(ace.Agent(policy, ARMS, pulls=counts, sums=sums)) == pytest.approx(now[2], abs=1e-12)
    assert counts.sum() == 300


@pytest.mark.parametrize("batch", [1, 10])
def test_a_policy_with_memory_gets_the_calls_that_the_simulator_makes(batch):
    agent = ace.Agent(Fading(), ARMS, seed=1, manual_updates=batch > 1)
    model, seen, out = model_for(Fading(), 3), History(3), padded(3)
    model.call("prepare", seen)
    for _ in range(8):
        model.call("probabilities", seen, out)
        for _ in range(batch):
            decision = agent.choose()
            assert list(decision.probabilities.values()) == out.tolist()
            reward = float(decision.arm != "b")
            agent.observe(decision.id, reward)
            model.call("observe", seen, ARMS.index(decision.arm), 1.0, reward, reward, decision.probability)
        model.call("review", seen)
        assert agent.status().awaiting_update == agent.update() == (batch if batch > 1 else 0)
    saved = agent.to_dict()["state"]["heard"]["shared_state"]
    assert (saved["worst"], saved["reviews"]) == ("-inf", model.rule.reviews)


def test_arms_are_drawn_from_the_probabilities_reported():
    agent = ace.Agent("beta-thompson", ARMS, seed=1, pulls=[10, 10, 10], sums=[6, 5, 3])
    decisions = agent.choose_many(20_000)
    exact = ace.probabilities("beta-thompson", [10, 10, 10], [6, 5, 3])
    assert {tuple(decision.probabilities.values()) for decision in decisions} == {tuple(exact)}
    assert all(decision.probability == exact[ARMS.index(decision.arm)] for decision in decisions)
    counts = Counter(decision.arm for decision in decisions)
    assert chisquare([counts[arm] for arm in ARMS], exact * 20_000).pvalue > 1e-5
    assert pulls(agent) == [counts[arm] for arm in ARMS]  # The warm start is not among them.


def test_cold_start():
    agent = ace.Agent("ucb1", ["A"], pulls=[10], sums=[10])
    agent.add_arm("B")
    assert agent.choose().probabilities == {"A": 0, "B": 1}


@pytest.mark.parametrize(("policy", "slack"), [("ucb1", 150), ("explore-then-commit", 0)])
def test_no_feedback_yet(policy, slack):
    agent = ace.Agent(policy, range(10), seed=1)
    counts = Counter(agent.choose().arm for _ in range(10_000))
    assert all(abs(counts[str(arm)] - 1000) <= slack for arm in range(10))


def test_late_feedback_is_weighed_by_the_probability_then():
    agent = ace.Agent("exp3:gamma=0.1", ["a", "b"], seed=1)
    early = agent.choose()
    lead = 20 * math.log(17)  # The rival's weight is then 17 times as large.
    agent.teach("b" if early.arm == "a" else "a", 1, probability=1 / lead)
    assert (early.probability, agent.probabilities()[early.arm]) == pytest.approx((0.5, 0.1))
    agent.observe(early.id, 1)
    assert np.ptp(agent.to_dict()["state"]["heard"]["arm_state"]["estimates"]) == pytest.approx(lead - 2)


@pytest.mark.parametrize("reward", [math.nan, math.inf, -math.inf, -0.01, 1.01, None, "much", 10**400, [1]])
def test_a_bad_reward_changes_nothing(reward):
    agent = ace.Agent("ucb1", ARMS, clock=Clock())
    first, second = agent.choose_many(1)[0], agent.choose()
    before = agent.to_dict()
    with pytest.raises(ace.InputError, match="reward"):
        agent.observe(second.id, reward)
    with pytest.raises(ace.InputError, match="reward"):
        agent.observe_many([first.id, second.id], [1, reward])
    assert agent.to_dict() == before
    assert agent.observe(second.id, 1)


def test_a_reward_counts_once_and_only_for_its_own_decision():
    agent = ace.Agent("ucb1", ARMS, seed=1, clock=Clock())
    first, second, third = (agent.choose().id for _ in range(3))
    assert (agent.observe(first, 1), agent.observe(first, 1.0)) == (True, False)
    assert (agent.observe_many([second, second, first], [0, 0, 1]), agent.observe(second, 0)) == (1, False)
    before = agent.to_dict()
    for ids in ([third, first], [third, third]):
        with pytest.raises(ace.InputError, match="already has the reward 1"):
            agent.observe_many(ids, [1, 0])
    foreign = ace.Agent("ucb1", ARMS, seed=2).choose().id
    for unknown in (foreign, third[:-1] + "3", third[:-1] + "02", third[:-1] + "-1", "2", 2, "", [third]):
        with pytest.raises(ace.InputError, match="no decision"):
            agent.observe(unknown, 1)
    assert agent.to_dict() == before


@pytest.mark.parametrize("policy", ["beta-thompson", "ucb1", "epsilon-greedy"])
def test_reward_scale(policy):
    def arms(low, high):
        agent, luck = ace.Agent(policy, ARMS, seed=1, reward_range=(low, high)), np.random.default_rng(1)
        for _ in range(300):
            decision = agent.choose()
            agent.observe(decision.id, low + (high - low) * luck.random() ** (1 + ARMS.index(decision.arm)))
            yield decision.arm

    assert list(arms(0, 1)) == list(arms(0, 0.1)) == list(arms(-5, 20))


def test_available_arms():
    agent = ace.Agent("epsilon-greedy:rate=0", ARMS, pulls=[20, 20, 20], sums=[5, 6, 11])
    decision = agent.choose(available=["b", "a"])
    assert (decision.arm, decision.probabilities) == ("b", {"a": 0, "b": 1, "c": 0})
    assert agent.choose().arm == "c"
    agent.observe(decision.id, 0)
    assert agent.to_dict()["state"]["heard"]["totals"]["sums"] == [5, 6, 11]
    for _ in range(4):
        agent.observe(agent.choose(available=["b"]).id, 0)
    assert agent.choose(available=["a", "b"]).arm == "a"


def test_a_list_of_arms_may_be_worked_out_from_the_agent_as_it_is_read():
    agent = ace.Agent("ucb1", ARMS)

    def lazily(*names):
        assert not agent._lock.locked()  # Or else the next line would wait for ever.
        yield from (name for name in names if name not in agent.retired)

    agent.change_arms(add=lazily("d"), retire=lazily("a"))
    assert agent.choose(available=lazily("a", "d")).arm == agent.choose_many(1, available=lazily("d"))[0].arm == "d"
    assert chances(agent, lazily("a", "b")) == [0, 1, 0, 0]


def test_a_subset_is_a_smaller_problem_and_leaves_the_rest_alone():
    agent = ace.Agent("beta-thompson", ARMS, pulls=[10, 50, 10], sums=[9, 50, 5])
    assert chances(agent, ["a", "c"]) == pytest.approx([0.96826625, 0, 0.03173375])
    agent = ace.Agent("explore-then-commit:m=2", ARMS, pulls=[2, 2, 0], sums=[0, 1, 0])
    assert agent.choose(available=["a", "b"]).arm == "b"
    for _ in range(2):
        agent.observe(agent.choose().id, 1)
    assert agent.to_dict()["state"]["heard"]["arm_state"] == {"active": [0, 0, 1]}
    assert agent.choose(available=["a", "b"]).arm == "b"  # The better of those that it had dropped.
    assert agent.choose().arm == "c"


def test_a_retired_arm_keeps_its_data_and_can_come_back():
    agent = ace.Agent("beta-thompson", ["a", "b"], seed=1)
    decision = agent.choose(available=["b"])
    agent.retire_arm("b")
    agent.observe(decision.id, 1)
    assert (agent.arms, agent.retired, chances(agent, ["a", "b"])) == (("a",), ("b",), [1, 0])
    assert (agent.status().arms[1].mean, agent.status().arms[1].shortfall) == (1, None)
    with pytest.raises(ace.InputError, match="no arm"):
        agent.retire_arm("a")
    agent.add_arm("b")
    assert chances(agent) == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("manual", [False, True])
def test_a_new_arm_starts_as_the_policy_starts_any_arm(manual):
    agent = ace.Agent(Fading(), ["a"], manual_updates=manual)
    agent.add_arm("b")
    assert chances(agent) == [0.5, 0.5]


def test_a_policy_whose_state_cannot_be_moved_is_refused_before_it_is_lost():
    class Counting:
        def start(self, arm_count):
            self.wins = [1] * arm_count

        def probabilities(self):
            return self.wins

        def update(self, arm, reward):
            self.wins[arm] += reward

    agent = ace.Agent(Counting(), ["a", "b"])
    agent.teach("a", 1)
    for attempt in (
        lambda: agent.add_arm("c"),
        lambda: agent.choose(available=["a"]),
        lambda: ace.Agent(Counting(), ARMS, manual_updates=True),
        lambda: ace.Agent(Counting(), ["a"], pulls=[1], sums=[1]),
    ):
        with pytest.raises(ace.InputError, match="Python objects"):
            attempt()
    assert chances(agent) == pytest.approx([2 / 3, 1 / 3])


def test_changing_arms_is_no_update():
    agent = ace.Agent("beta-thompson", ["a", "b"], manual_updates=True)
    agent.observe(agent.choose(available=["a"]).id, 1)
    agent.add_arm("c")
    assert chances(agent) == pytest.approx([1 / 3] * 3)
    assert agent.update() == 1
    assert chances(agent) == pytest.approx([0.5, 0.25, 0.25])


def test_a_returning_visitor_gets_the_same_decision_and_counts_once():
    agent = ace.Agent("beta-thompson", ARMS, seed=1)
    first = agent.choose(unit="Zoë")
    agent.observe(unit="Zoë", reward=0)
    assert agent.choose(unit="Zoe\u0308 ") == first
    seven, again, back = agent.choose_many(units=[7, "7", "Zoë"])
    assert (again, back, sum(pulls(agent))) == (seven, first, 2)
    assert not agent.observe(first.id, 0)
    with pytest.raises(ace.InputError, match="no decision"):
        agent.observe(unit="007", reward=1)

    agent.retire_arm(seven.arm)
    stand_in = agent.choose(unit=7)
    assert stand_in.is_stand_in
    assert stand_in.arm in agent.arms
    assert agent.choose(unit=7) == stand_in
    assert agent.observe(stand_in.id, 1)
    assert sum(pulls(agent)) == 2


def test_a_decision_counts_only_once_its_window_has_closed():
    clock = Clock()
    agent = ace.Agent("beta-thompson", ["a", "b"], window=timedelta(hours=1), clock=clock)
    won, silent = agent.choose(available=["a"]), agent.choose(available=["b"])
    agent.observe(won.id, 1)
    clock.now += 3599
    agent.choose()
    assert (pulls(agent), chances(agent), agent.status().open_windows) == ([0, 0], pytest.approx([0.5, 0.5]), 3)
    clock.now += 1
    assert chances(agent) == pytest.approx([5 / 6, 1 / 6])
    assert [(arm.pulls, arm.missing, arm.mean) for arm in agent.status().arms] == [(1, 0, 1), (1, 0, 0)]

    clock.now -= 1000  # A clock that is set back opens nothing again.
    with pytest.raises(ace.LateRewardError):
        agent.observe(silent.id, 1)
    with pytest.raises(ace.InputError, match="already has"):
        agent.observe(won.id, 0, skip_late=True)
    assert not any([agent.observe(silent.id, 1, skip_late=True), agent.observe(silent.id, 0), agent.observe(won.id, 1)])


def test_a_look_does_not_change_what_teaching_does():
    def taught(look):
        agent = ace.Agent(Fading(), ARMS, seed=1, window=5, clock=(clock := Clock()))
        agent.observe(agent.choose(available=["a"]).id, 1)
        clock.now += 5
        look(agent)
        agent.teach("b", 1)
        return chances(agent)

    assert taught(lambda agent: None) == taught(chances)


def test_without_a_window_silence_could_be_anything():
    agent = ace.Agent("ucb1", ["a"])
    agent.observe_many([decision.id for decision in agent.choose_many(5000)[:500]], [1] * 500)
    (arm,) = agent.status().arms
    assert (arm.missing, arm.high) == (4500, 1)
    assert 0.08 < arm.low < 0.1


def test_revenue_above_the_cap_counts_as_the_cap():
    agent = ace.Agent("beta-thompson", ["a"], cap=200)
    small, large = agent.choose(), agent.choose()
    agent.observe_many([small.id, large.id], [50, 9000])
    assert agent.status().arms[0].mean == 125
    assert agent.to_dict()["state"]["heard"]["totals"]["sums"] == [1.25]
    for wrong in (8000, -1):
        with pytest.raises(ace.InputError):
            agent.observe(large.id, wrong)


@pytest.mark.parametrize("options", MODES)
@pytest.mark.parametrize("policy", ["beta-thompson", "explore-then-commit:m=4", Fading(keep=0.8)])
def test_save_and_load(policy, options, tmp_path):
    own, clock, waiting = None if isinstance(policy, str) else Fading, Clock(), []
    whole = ace.Agent(policy, ARMS, seed=1, clock=clock, **options)
    unbroken, final = traffic(whole, range(100), clock), whole.status()

    clock = Clock()
    agent = ace.Agent(policy, ARMS, seed=1, clock=clock, **options)
    made = traffic(agent, range(50), clock, waiting)
    agent.save(tmp_path / "agent.json")
    agent = ace.Agent.load(tmp_path / "agent.json", own, clock=clock)
    for steps in np.split(np.arange(50, 100), 10 if own else 50):  # A user's class takes much longer to load.
        made += traffic(agent, steps.tolist(), clock, waiting)
        agent = ace.Agent.from_dict(json.loads(json.dumps(agent.to_dict(), allow_nan=False)), own, clock=clock)
    assert made == unbroken
    assert agent.status() == final


def test_an_agent_of_the_first_format_opens_whole():
    clock = Clock()
    clock.now += 100
    agent = ace.Agent.load(FIXTURES / "agent-1.json", clock=clock)
    replay = ace.Agent("explore-then-commit:m=4", ARMS, seed=1, window=8, manual_updates=True, clock=(old := Clock()))
    traffic(replay, range(100), old)
    assert agent.status() == replay.status()
    assert traffic(agent, range(100, 150), clock) == traffic(replay, range(100, 150), old)


def test_loading_runs_no_code_that_the_file_names(tmp_path):
    saved = ace.Agent(Fading(keep=0.5), ARMS).to_dict()
    with pytest.raises(ace.InputError, match="your own policy 'Fading'"):
        ace.Agent.from_dict(saved)
    for other, message in (("ucb1", "pass that one"), (Fading(keep=0.7), "cannot change")):
        with pytest.raises(ace.InputError, match=message):
            ace.Agent.from_dict(saved, other)
    assert ace.Agent.from_dict(saved, Fading()).rules.policy == Fading(keep=0.5)
    (tmp_path / "own.py").write_text("raise SystemExit('it ran')")
    saved["rules"]["policy"] |= {"name": f"{tmp_path}/own.py:Fading", "built_in": True}
    with pytest.raises(ace.InputError, match="no policy"):
        ace.Agent.from_dict(saved)


def test_a_file_that_cannot_be_used_is_named(tmp_path):
    agent, path = ace.Agent("ucb1", ARMS), tmp_path / "agent.json"
    agent.choose()
    saved = agent.to_dict()
    for text, message in (
        (json.dumps(saved)[:-9], "not whole JSON"),
        ("[]", "not a saved agent"),
        (json.dumps(saved | {"decisions": saved["decisions"] | {"arms": [3]}}), "damaged"),
        (json.dumps(saved | {"acebandits_agent": 9}), "later release"),
    ):
        path.write_text(text)
        with pytest.raises(ace.InputError, match=message):
            ace.Agent.load(path)


def test_seeds():
    def choices(seed):
        return traffic(ace.Agent("beta-thompson", ARMS, seed=seed), range(10, 60))  # It adds an arm at its tenth.

    before = np.random.get_state()[1].tolist(), np.random.get_state()[2]
    assert choices(1) == choices(1) != choices(2)
    assert choices(None) != choices(None)
    assert (np.random.get_state()[1].tolist(), np.random.get_state()[2]) == before


@pytest.mark.parametrize("policy", ["epsilon-greedy", "explore-then-commit"])
def test_single_calls_and_batches_agree(policy):
    single, many, luck = (ace.Agent(policy, ARMS, seed=1), ace.Agent(policy, ARMS, seed=1), np.random.default_rng(1))
    for size in (1, 30, 3000, 30):
        decisions, rewards = [single.choose() for _ in range(size)], luck.random(size)
        assert many.choose_many(size) == decisions
        ids = [decision.id for decision in reversed(decisions)]
        assert many.observe_many(ids, rewards) == sum(map(single.observe, ids, rewards)) == size
    assert single.to_dict()["state"]["heard"] == many.to_dict()["state"]["heard"]
    assert single._core.tally().evidence == pytest.approx(many._core.tally().evidence)


def test_threads_lose_and_double_nothing():
    agent = ace.Agent("epsilon-greedy", ARMS, seed=1)

    def serve(thread):
        for step in range(1500):
            decision = agent.choose(unit=f"{thread}/{step}" if step % 5 == 0 else None)
            assert agent.observe(decision.id, 1)
            yield decision

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            made = [decision for part in pool.map(list, map(serve, range(8))) for decision in part]
    finally:
        sys.setswitchinterval(interval)
    counts = Counter(decision.arm for decision in made)
    assert len({decision.id for decision in made}) == 12_000
    assert [(arm.pulls, arm.missing) for arm in agent.status().arms] == [(counts[arm], 0) for arm in ARMS]
    assert agent.to_dict()["state"]["heard"]["totals"]["sums"] == [counts[arm] for arm in ARMS]


@pytest.mark.parametrize("window", [None, 5])
def test_old_decisions_are_forgotten_unless_they_await_a_reward(window, monkeypatch):
    monkeypatch.setattr(ledger, "REMEMBERED", 100)
    clock = Clock()
    agent = ace.Agent("epsilon-greedy", ARMS, seed=1, window=window, clock=clock)
    answered, silent = agent.choose(), agent.choose(unit="early")
    agent.observe(answered.id, 1)

    def serve(decisions):
        for _ in range(decisions):
            clock.now += 1
            agent.observe(agent.choose().id, 0)
        agent.status()

    def held():
        serve(3 * tallying.TALLY_EVERY)
        ours = tracemalloc.Filter(True, str(Path(ace.__file__).with_name("*")))  # Other threads allocate too.
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([ours]).traces)

    serve(10)  # Compiling leaves garbage, and is slow when traced.
    tracemalloc.start()
    try:
        assert abs(held() - held()) < 30_000  # Remembering them would take 120,000.
    finally:
        tracemalloc.stop()
    agent = ace.Agent.from_dict(agent.to_dict(), clock=clock)
    assert agent.choose(unit="early") == silent
    with pytest.raises(ace.InputError, match="closed" if window else "too long ago"):
        agent.observe(answered.id, 1)
    assert agent.observe(silent.id, 1, skip_late=True) == (window is None)
    assert sum(arm.missing for arm in agent.status().arms) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"arms": "ab"}, "give a list"),
        ({"arms": []}, "0 arms"),
        ({"arms": {"a", "b"}}, "no fixed order"),
        ({"arms": ["a", "a "]}, "two arms named 'a'"),
        ({"arms": ["a", "\x1b[2J"]}, "control characters"),
        ({"window": "soon"}, "such as 90s"),
        ({"window": "7"}, "such as 90s"),
        ({"window": 5, "reward_range": (1, 5)}, "silence into 0"),
        ({"cap": 5, "reward_range": (0, 9)}, "top of the range"),
        ({"control": "z"}, "not an arm"),
        ({"pulls": [1, 1, 1]}, "pulls and sums"),
        ({"pulls": [1, 1], "sums": [1, 1]}, "each of the 3 arms"),
        ({"pulls": [1, 1, 1], "sums": [2, 1, 1]}, "outside the range"),
        ({"windw": 5}, "did you mean 'window'"),
        ({"policy": "set-epsilon-greedy"}, "must be told ε"),
    ],
)
def test_bad_settings(arguments, message):
    with pytest.raises(ace.InputError, match=message):
        ace.Agent(**{"policy": "ucb1", "arms": ARMS} | arguments)


def test_an_arm_that_the_floor_has_no_room_for_is_refused():
    agent = ace.Agent("ucb1:min_share=0.3", ARMS)
    with pytest.raises(ace.InputError, match="at most 1/4"):
        agent.add_arm("d")
    assert list(agent.choose().probabilities) == ARMS


def test_a_policy_that_names_itself_can_be_loaded_again(tmp_path):
    class Named(ace.BetaThompson):
        def __init__(self):
            self.name = "mine"

    agent = ace.Agent(Named(), ["a", "b"], seed=1)
    agent.observe(agent.choose().id, 1.0)
    agent.save(tmp_path / "agent.json")
    for policy in (Named, Named()):
        assert ace.Agent.load(tmp_path / "agent.json", policy=policy).choose().probability in (
            pytest.approx(1 / 3),
            pytest.approx(2 / 3),
        )
    with pytest.raises(ace.InputError, match="started with the policy 'mine'"):
        ace.Agent.load(tmp_path / "agent.json", policy="beta-thompson")
