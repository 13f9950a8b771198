"""Features and contexts on agents, experiments and the command line."""

import json

import numpy as np
import pytest

import acebandits as ace

FEATURES = {"device": ["mobile", "desktop"], "age": (18, 90)}
RATES = {"mobile": {"a": 0.6, "b": 0.3}, "desktop": {"a": 0.1, "b": 0.3}}  # "a" is better overall.


def visitors(random, count):
    return [{"device": random.choice(list(RATES)), "age": random.integers(18, 91)} for _ in range(count)]


def play(live, batches, size, send=list, seed=0):
    """`send` takes a batch's (id, reward) pairs, and gives those to report."""
    random, made = np.random.default_rng(seed), []
    for _ in range(batches):
        contexts = visitors(random, size)
        decisions = live.choose_many(contexts=contexts)
        pairs = zip(decisions, contexts, strict=True)
        for id, reward in send([(d.id, int(random.random() < RATES[c["device"]][d.arm])) for d, c in pairs]):
            live.observe(id, reward)
        made += decisions
    return made


def shares_of_a(live):
    return [live.probabilities(context={"device": device, "age": 40})["a"] for device in RATES]


class Greedy(ace.IndexPolicy):
    def index(self, mean, pulls, t):
        return mean + (2 / pulls) ** 0.5


@pytest.mark.parametrize("policy", [None, "beta-thompson", Greedy])
def test_each_segment_gets_its_own_arm(policy):
    agent = ace.Agent(policy, ["a", "b"], features=FEATURES, seed=1)
    random = np.random.default_rng(1)
    contexts, right = visitors(random, 3000), []
    for context in contexts:
        decision, rates = agent.choose(context=context), RATES[context["device"]]
        agent.observe(decision.id, int(random.random() < rates[decision.arm]))
        right.append(rates[decision.arm] == max(rates.values()))
    assert np.mean(right[1000:]) > 0.85


def test_logged_probabilities_are_those_of_the_draws():
    agent = ace.Agent(arms=["a", "b", "c"], features=FEATURES, seed=2)
    for arm, reward, device in zip("abcabcab", [1, 0, 1, 0, 1, 0, 0, 1], ["mobile", "desktop"] * 4, strict=True):
        agent.teach(arm, reward, context={"device": device})
    context = {"device": "mobile", "age": 30}
    expected, decisions = agent.probabilities(context=context), agent.choose_many(contexts=[context] * 20_000)
    assert decisions[-1].probabilities == expected != agent.probabilities(context={"device": "desktop"})
    for arm, share in expected.items():
        assert np.mean([d.arm == arm for d in decisions]) == pytest.approx(share, abs=0.016)


def test_what_is_unknown_falls_back_on_the_arm_in_general():
    learnt = ace.Agent(arms=["a", "b"], features=FEATURES, seed=3)
    play(learnt, 1, 20_000)  # One batch, which is split evenly.
    unknown = [None, {}, {"device": "watch"}, {"device": None, "age": None}]
    assert len({learnt.probabilities(context=context)["a"] for context in unknown}) == 1
    assert learnt.probabilities()["a"] > 0.5 > shares_of_a(learnt)[1]
    assert learnt.probabilities(context={"age": 200}) == learnt.probabilities(context={"age": 90})


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"devise": "mobile"}, "no feature 'devise'; did you mean 'device'"),
        ({"age": float("nan")}, "'age' is nan; give a finite number"),
        ({"age": np.inf}, "'age' is inf"),
        ({"age": "31"}, "'age' is '31'; give a finite number"),
        ({"age": True}, "'age' is True"),
        ({"device": 1}, "'device' is 1; give text"),
        ({"device": float("nan")}, "'device' is nan"),
        ({"device": ["mobile"]}, "give text"),
        (["mobile"], "give features by name"),
    ],
)
def test_a_bad_context_is_refused(context, message):
    agent = ace.Agent(arms=["a", "b"], features=FEATURES)
    for call in (lambda: agent.choose(context=context), lambda: agent.choose_many(contexts=[{}, context])):
        with pytest.raises(ace.InputError, match=message):
            call()
    assert agent.status().decisions == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": {"age": (90, 18)}}, "lower end first"),
        ({"features": {"age": (0, np.nan)}}, "'age'"),
        ({"features": {"device": "mobile"}}, "give a list"),
        ({"features": {"device": []}}, "give categories"),
        ({"features": {"device": ["a", 1]}}, "all text"),
        ({"features": {"device": ["a", "a"]}}, "the feature 'device': a category is listed twice"),
        ({"features": {"age": [0, 1e-320]}}, "too narrow"),
        ({"features": ["device"]}, "by name"),
        ({"features": {f"x{n}": (0, 1) for n in range(201)}}, "over 200"),
        ({"features": {"id": range(200)}, "arms": range(26)}, "26 arms can have at most 196"),
        ({"features": FEATURES, "policy": "exp3"}, "cannot use features"),
    ],
)
def test_bad_features_are_refused(options, message):
    with pytest.raises(ace.InputError, match=message):
        ace.Agent(**{"arms": ["a", "b"]} | options)


def test_a_context_needs_features():
    with pytest.raises(ace.InputError, match="declare the features"):
        ace.Agent(arms=["a", "b"]).choose(context={"device": "mobile"})


@pytest.mark.parametrize("manual", [False, True])
def test_neither_the_order_of_rewards_nor_unsent_zeros_matter(manual):
    """The last of a batch is always sent, so that every silence before it counts by the time of the next batch."""
    found = []
    for send in (list, reversed, lambda pairs: [pair for pair in pairs[:-1] if pair[1]] + pairs[-1:]):
        agent = ace.Agent(arms=["a", "b"], features=FEATURES, seed=4, manual_updates=manual)
        for seed in range(6):
            play(agent, 1, 100, send, seed)
            agent.update()
        found.append(shares_of_a(agent))
    np.testing.assert_allclose(found[1:], found[:1] * 2, rtol=1e-9)
    assert found[0][0] > 0.5 > found[0][1]


def test_a_reward_that_was_presumed_to_be_zero_still_counts():
    waiting = []

    def conversions_late(pairs):
        sent, waiting[:] = waiting + [pair for pair in pairs if not pair[1]], [pair for pair in pairs if pair[1]]
        return sent

    agent = ace.Agent(arms=["a", "b"], features=FEATURES, seed=5)
    play(agent, 100, 30, conversions_late)
    assert shares_of_a(agent) == pytest.approx([1, 0], abs=0.1)


def test_an_experiment_decides_as_an_agent_does_and_keeps_its_contexts(tmp_path):
    options = {"arms": ["a", "b"], "features": FEATURES, "seed": 6}
    agent, path = ace.Agent(**options), tmp_path / "test.db"
    ace.Experiment.create(path, **options).close()
    for seed in range(3):
        with ace.Experiment.open(path) as experiment:
            made = [play(live, 2, 10, lambda pairs: pairs[::-2], seed) for live in (agent, experiment)]
            agent = ace.Agent.from_dict(json.loads(json.dumps(agent.to_dict())))
        assert [d.probabilities for d in made[0]] == [d.probabilities for d in made[1]]
    experiment.export(tmp_path / "log.csv")
    header, row = (tmp_path / "log.csv").read_text().splitlines()[:2]
    first = visitors(np.random.default_rng(0), 1)[0]
    assert header.endswith("context:device,context:age,reward_time")
    assert row.split(",")[-3:-1] == [first["device"], str(first["age"])]


def test_arms_can_come_and_go_after_a_warm_start():
    agent = ace.Agent(arms=["a", "c"], features=FEATURES, seed=7, pulls=[1000, 1000], sums=[350, 10])
    assert min(shares_of_a(agent)) > 0.5
    agent.change_arms(add=["b"], retire=["c"])
    assert shares_of_a(agent) == [0.5, 0.5]
    play(agent, 60, 50)
    assert shares_of_a(agent) == pytest.approx([1, 0], abs=0.1)
    assert agent.choose(available=["b"], context={"device": "mobile"}).arm == "b"


@pytest.mark.parametrize("policy", [None, "fixed-split"])
def test_the_status_gives_the_leader_in_each_segment(policy):
    agent = ace.Agent(policy, ["a", "b"], features=FEATURES, seed=8)
    play(agent, 40, 200)
    status = agent.status()
    leaders = {segment["name"]: segment["leader"] for segment in json.loads(json.dumps(status.to_dict()))["segments"]}
    assert list(leaders) == ["device: mobile", "device: desktop", "age: 18 to 42", "age: 42 to 66", "age: 66 to 90"]
    assert (leaders["device: mobile"], leaders["device: desktop"]) == ("a", "b")
    assert (status.arms[0].shortfall is None) == (policy is None)  # Only a fixed split gives all arms like visitors.
    assert policy is None or "'b' beats it in 'device: desktop'" in " ".join(str(status).split())


def test_many_segments_of_many_arms_are_compared_by_their_means():
    agent = ace.Agent("uniform", range(30), features={"shop": list(range(44))}, seed=1)
    for arm_count in (30, 31):  # The second has too many pairs.
        made = agent.choose_many(contexts=[{"shop": 3}] * 3000)
        agent.observe_many([each.id for each in made], [each.arm == "7" for each in made])
        (segment,) = ace.Agent.from_dict(agent.to_dict()).status().segments
        assert (segment.leader, segment.status.assumes_steady_rates) == ("7", arm_count == 31)
        agent.add_arm(arm_count)
    assert segment.decisions == 6000


def test_a_batch_whose_probabilities_would_fill_memory_is_refused():
    agent = ace.Agent(arms=range(2500), features=FEATURES)
    with pytest.raises(ace.LimitError, match="at most 100,000 decisions"):
        agent.choose_many(100_001)


def test_the_command_line(cli, tmp_path):
    path = tmp_path / "test.db"
    created = cli("live", "create", path, "--arm", "a", "--arm", "b", "--features", json.dumps(FEATURES))
    assert "contextual-thompson" in created.out
    assert len(cli("live", "choose", path, "--count", 3, "--context", '{"device": "mobile"}').out.splitlines()) == 3
    assert "did you mean 'age'" in cli("live", "choose", path, "--context", '{"ages": 3}').err
    assert "device: mobile" in cli("live", "status", path).out
