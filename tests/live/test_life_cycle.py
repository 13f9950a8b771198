"""Ending experiments, erasing visitors, rewards that add up, and what arms stand for."""

import json
import random
import subprocess
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from live_support import ARMS, Clock, heard, run_sql
from scipy.stats import chisquare

import acebandits as ace
from acebandits.live.storage import erasing

HOUR = 3600


class Reloading:
    """An agent that is saved and loaded again before each call."""

    def __init__(self, *arguments, clock=None, **options):
        self.clock = clock or Clock()
        self.agent = ace.Agent(*arguments, clock=self.clock, **options)

    def __getattr__(self, name):
        self.agent = ace.Agent.from_dict(json.loads(json.dumps(self.agent.to_dict())), clock=self.clock)
        return getattr(self.agent, name)


@pytest.fixture(params=["agent", "saved agent", "experiment"])
def start(request, tmp_path):
    with ExitStack() as stack:

        def create(*arguments, **options):
            return stack.enter_context(ace.Experiment.create(tmp_path / "shop.db", *arguments, **options))

        yield {"agent": ace.Agent, "saved agent": Reloading, "experiment": create}[request.param]


def test_an_ended_experiment_gives_one_arm_and_enrols_nobody(start):
    live = start("beta-thompson", ARMS, control="b", seed=1)
    early = live.choose(unit="early", available=["a"])
    for end, state, arm in ((lambda: live.stop(), "stopped", "b"), (lambda: live.roll_out("c"), "rolled out", "c")):
        end()
        made = [live.choose(), *live.choose_many(units=["early", "new"])]
        assert {(each.arm, each.probability, each.is_stand_in) for each in made} == {(arm, 1, True)}
        assert made[1].id == early.id
        assert not any([live.observe(made[0].id, 1), live.observe(unit="new", reward=1)])
        status = live.status()
        assert (status.state, status.served, status.decisions, status.probabilities[arm]) == (state, arm, 1, 1)
    assert live.choose(available=["a"]).arm == "a"
    assert live.observe(unit="early", reward=1)
    with pytest.raises(ace.ConflictError, match="everyone gets 'c'"):
        live.retire_arm("c")

    live.resume()
    assert not live.observe(unit="new", reward=1)
    assert live.choose(unit="early") == early
    assert live.choose().id.endswith("-1")
    assert (live.status().state, live.status().arms[0].mean) == ("running", 1)


def test_only_an_arm_that_can_be_pulled_is_served(start):
    live = start("ucb1", ARMS)
    live.retire_arm("a")
    for arm, kind in (("a", ace.ConflictError), ("z", ace.NotFoundError)):
        with pytest.raises(kind):
            live.roll_out(arm)
    assert live.status().state == "running"
    live.stop()
    assert live.choose().arm == "b"


def test_orders_and_refunds_add_up_and_each_counts_once(start):
    live = start("beta-thompson", ["a"], window="1h", cap=100, clock=(clock := Clock()))
    live.choose_many(units=["two orders", "refund first", "whale", "refund only", "silent"])
    events = [
        *(("two orders", 30, "1"), ("two orders", 30, "2"), ("refund first", -15, "2"), ("refund first", 20, "1")),
        *(("whale", 500, "1"), ("whale", -100, "2"), ("refund only", -5, "1")),
    ]
    units, rewards, ids = zip(*events, *events[:2], strict=True)
    assert [live.observe_many(units=units, rewards=rewards, events=ids) for _ in range(2)] == [7, 0]
    with pytest.raises(ace.ConflictError, match="own id"):
        live.observe_many(units=["silent", "whale"], rewards=[9, 9], events=[1, 1])

    clock.now += HOUR
    assert not live.observe(unit="whale", reward=500, event=1)
    with pytest.raises(ace.LateRewardError):
        live.observe(unit="silent", reward=9, event=1)
    assert not live.observe(unit="two orders", reward=-30, event=3, skip_late=True)
    assert live.status().arms[0].mean == pytest.approx((60 + 5 + 100 + 0 + 0) / 5)
    assert heard(live)["totals"]["sums"] == pytest.approx([1.65])


def test_a_second_purchase_leaves_a_conversion_at_one(start):
    live = start("ucb1", ["a"], window="1h", clock=(clock := Clock()))
    live.choose_many(units=[1, 2])
    assert live.observe_many(units=[1, 1], rewards=[1, 1], events=["x", "y"]) == 2
    with pytest.raises(ace.InputError, match="outside the range -1 to 1"):
        live.observe(unit=2, reward=59.9, event="z")
    clock.now += HOUR
    assert live.status().arms[0].mean == 0.5


def test_without_a_window_only_the_first_event_is_taken(start):
    live = start("ucb1", ["a"], cap=100)
    live.choose(unit=1)
    assert [live.observe(unit=1, reward=30, event="x") for _ in range(2)] == [True, False]
    for amount in (30, 40):
        with pytest.raises(ace.ConflictError, match="start with a window"):
            live.observe(unit=1, reward=amount, event="y")


def test_events_add_up_in_a_window_that_a_fast_clock_closed(start):
    live = start("ucb1", ["a"], window="1h", cap=100, clock=(clock := Clock()))
    live.choose(unit=1)
    live.observe(unit=1, reward=30, event="x")
    clock.now += 9 * HOUR
    live._run(lambda core: core.settle())
    clock.now -= 9 * HOUR
    assert live.observe_many(units=[1], rewards=[20], events=["y"]) == live.observe(unit=1, reward=-5, event="z") == 1
    assert (live.status().arms[0].mean, *heard(live)["totals"]["sums"]) == pytest.approx((45, 0.45))


def test_an_arm_carries_a_value_that_cannot_change(start):
    live = start("ucb1", ["a", "b"], values={"b": {"size": [1, 2]}})
    live.add_arm("c", False)
    live.choose(available=["b"]).value["size"].clear()
    assert [live.choose(available=[arm]).value for arm in ARMS] == ["a", {"size": [1, 2]}, False]
    live.retire_arm("c")
    for values, kind in (
        ({"c": True}, ace.ConflictError),
        ({"z": 1}, ace.NotFoundError),
        ({"d": float("nan")}, ace.InputError),
        ({"d": "x" * 10_000}, ace.LimitError),
    ):
        with pytest.raises(kind):
            live.change_arms(add=["c", "d"], values=values)
    assert live.values == {"a": "a", "b": {"size": [1, 2]}, "c": False}


def test_a_stand_in_stays_when_arms_are_added(start):
    live, units = start("uniform", [*ARMS, "d"], seed=1), range(400)
    live.choose_many(units=units, available=["a"])
    live.change_arms(retire=["a", "d"])

    def shown():
        return [decision.arm for decision in live.choose_many(units=units)]

    first = shown()
    assert chisquare([Counter(first)[arm] for arm in "bc"]).pvalue > 1e-5
    for arm in ("e", "d", "f"):
        live.add_arm(arm)
        assert shown() == first
    live.change_arms(retire=["b", "c"])
    assert set(shown()) == {"e"}


def test_updates_come_on_schedule(start):
    live = start("beta-thompson", ["a", "b"], update_every="1h", clock=(clock := Clock()))
    early = live.choose(available=["a"])
    live.observe(early.id, 1)
    clock.now += HOUR - 1
    late = live.choose(available=["a"])
    assert live.probabilities()["a"] == pytest.approx(1 / 2)
    clock.now += 1
    live.observe(late.id, 1)
    assert (live.probabilities()["a"], live.status().awaiting_update) == (pytest.approx(2 / 3), 1)


def test_an_erased_visitor_stays_in_the_statistics(start):
    live = start("ucb1", ARMS)
    first = live.choose(unit="Zoë")
    live.observe(first.id, 1)
    before = live.status()
    assert (live.erase("Zoe\u0308", "nobody"), live.erase("Zoë"), live.status()) == (1, 0, before)
    assert live.choose(unit="Zoë").id != first.id


def files_hold(database, *texts):
    """Another process reads them, as closing a file here would drop SQLite's locks on it."""
    patterns = "\n".join(texts).encode()
    return not subprocess.run(["grep", "-rqFf", "-", Path(database).parent], input=patterns).returncode


def test_erasing_leaves_nothing_in_the_files(database, monkeypatch):
    luck = random.Random(1)
    units = [f"visitor-{luck.getrandbits(64):x}" for _ in range(3000)]
    with ExitStack() as stack:
        shops = [
            stack.enter_context(ace.Experiment.create(database, "ucb1", ARMS, name=name, window="1h")) for name in "xyz"
        ]
        for shop in shops:
            shop.choose_many(units=units)
            shop.observe_many(units=units, rewards=[1] * 3000, events=[f"order of {unit}" for unit in units])
        experiments = stack.enter_context(ace.Experiments(database))
        experiments.delete("z")
        for table in ("decisions", "receipts"):
            assert run_sql(shops[0], f"SELECT count(*) FROM acebandits_{table}") == [(6000,)]
        assert shops[0].erase(units[0]) == 1
        if shops[0]._database.is_file:
            with monkeypatch.context() as patch:  # It is cut short after its commit.
                patch.setattr(erasing, "_rewrite", lambda *_: 1 / 0)
                with pytest.raises(ZeroDivisionError):
                    experiments.erase(units[1])
            assert experiments.erase(units[1]) == 0
            assert not files_hold(database, units[1])
        experiments.erase(*units[:-1])
        assert run_sql(shops[0], "SELECT DISTINCT unit FROM acebandits_decisions WHERE unit > ''") == [(units[-1],)]
        if shops[0]._database.is_file:
            assert (files_hold(database, units[-1]), files_hold(database, "order of")) == (True, False)
            assert not files_hold(database, *units[:-1])


def test_experiments_are_listed_and_deleted(database):
    with ace.Experiments(database, create=True) as experiments:
        assert experiments.list() == []
        with (
            ace.Experiment.create(database, "ucb1", ARMS, name="kept") as kept,
            ace.Experiment.create(database, "uniform", ["x"], name="gone") as gone,
        ):
            kept.choose_many(2)
            kept.roll_out("b")
            gone.choose(unit=1)
            listed = [(each.name, each.standing, each.policy, each.decisions) for each in experiments.list()]
            assert listed == [("gone", "running", "uniform", 1), ("kept", "rolled out b", "ucb1", 2)]
            experiments.delete("gone")
            with pytest.raises(ace.NotFoundError):
                experiments.delete("gone")
            with ace.Experiment.create(database, "uniform", ["y"], name="gone") as again:
                assert again.choose(unit=1).arm == "y"
            with pytest.raises(ace.NotFoundError, match="deleted"):  # It must not take the new one for its own.
                gone.choose()


def test_a_decision_keeps_its_context(start):
    live = start("uniform", ["a"], features={"device": ["mobile"]})
    live.choose_many(contexts=[None, {"device": "mobile"}])
    assert list(live._run(lambda core: core.ledger.stretch(0, 2).contexts)) == [None, {"device": "mobile"}]
    assert live._run(lambda core: core.ledger.entries([1]))[1].context == {"device": "mobile"}
