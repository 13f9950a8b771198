"""The leader and the chance of being best compare arms over the same times, however the traffic was split."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import acebandits as ace
from acebandits.inference import evidence
from acebandits.inference.status import status

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "leader.py"))


@pytest.fixture
def audited(tmp_path):
    def audit(frame, **options):
        pd.DataFrame(frame).to_csv(tmp_path / "log.csv", index=False)
        return ace.audit(tmp_path / "log.csv", **options)

    return audit


def ramp(each=5000, lift=0.2, arms=2):
    """The last arm is better by `lift` throughout, but gets most of its traffic once all rates have fallen."""
    random, names = np.random.default_rng(1), np.array([f"arm {arm}" for arm in range(arms)])
    last = np.repeat([0.1, 0.9], each)
    by_arm = np.column_stack([*[(1 - last) / (arms - 1)] * (arms - 1), last])
    pulled = random.multinomial(1, by_arm).argmax(axis=1)
    rewards = random.binomial(1, np.repeat([0.6, 0.1], each) + lift * (pulled == arms - 1))
    log = {"arm": names[pulled], "reward": rewards, "probability": by_arm[np.arange(2 * each), pulled]}
    return pd.DataFrame(log | {f"probability:{name}": column for name, column in zip(names, by_arm.T, strict=True)})


@pytest.mark.parametrize("name", ["A/A, rising", "A/A, rising, revenue"])
def test_equal_arms_on_rising_rates_seldom_end_with_a_winner(name):
    assert BENCHMARK["false_winners"](BENCHMARK["A_A"][name], 100) <= 0.16


def test_an_arm_that_joins_while_rates_fall_usually_leads():
    assert BENCHMARK["right_leaders"](BENCHMARK["LATE_ARM"], 100) >= 0.73


@pytest.mark.parametrize(
    "keep",
    [
        lambda log: log,
        lambda log: log[["arm", "reward", "probability"]],
        lambda log: log[["arm", "reward"]],
        lambda log: log[["arm", "reward"]].assign(probability=1),
    ],
    ids=["all probabilities", "one probability", "no probability", "deterministic"],
)
@pytest.mark.parametrize("price", [1, 40])
def test_a_ramp_does_not_reverse_the_verdict(audited, keep, price):
    log = ramp()
    found = audited(keep(log.assign(reward=price * log.reward)), reward_range=(0, price**2), epsilons=0.01 * price)
    worse, better = found.status.arms
    assert worse.mean > better.mean
    assert found.status.leader == found.to_dict()["leader"] == "arm 1"
    assert better.chance_best > 0.999
    assert better.lift.estimate == pytest.approx(0.2 * price, abs=0.07 * price)
    assert better.lift.high > 0.2 * price
    assert found.status.certain_arm != "arm 0"


def test_a_ramp_over_more_arms_than_are_paired(audited):
    log = ramp(each=10_000, arms=202)[["arm", "reward", "probability"]]
    found = audited(log).status
    assert max(found.arms, key=lambda arm: arm.mean).name != found.leader == "arm 201"


@pytest.mark.parametrize("column", ["arm", "reward"])
def test_a_sorted_log_is_compared_by_its_means(audited, column):
    log = ramp()[:5000][["arm", "reward"]].sort_values(column, kind="stable")
    assert audited(log).status.arms == audited(log, steady=True).status.arms


@pytest.mark.parametrize("order", [["day", "arm"], ["day", "arm", "reward"]])
def test_a_log_sorted_by_day_and_arm_is_compared_within_days(audited, order):
    log = ramp().assign(day=np.arange(10_000) // 2500).sort_values(order, kind="stable")
    better = audited(log[["arm", "reward"]]).status.arms[1]
    assert (better.chance_best > 0.999, better.lift.estimate) == (True, pytest.approx(0.2, abs=0.07))


def test_arms_that_take_turns_by_the_batch_are_compared_across_batches(audited):
    arms = np.arange(2**14) // 2**10 % 2
    found = audited({"arm": arms, "reward": np.random.default_rng(2).binomial(1, 0.3 + 0.06 * arms)}).status
    assert (found.leader, found.arms[1].chance_best > 0.99) == ("1", True)


def test_arms_that_never_met_are_compared_through_a_third():
    def period(shares, rates):
        pulls = 1e5 * np.array(shares)
        return evidence.of_groups(np.array(shares), pulls, pulls * rates, pulls * rates)

    totals = period([0.5, 0.5, 0], [0.10, 0.11, 0]) + period([0.5, 0, 0.5], [0.02, 0, 0.04])
    found = status(totals, ["control", "early", "late"])
    assert (found.leader, found.arms[2].chance_best > 0.99) == ("late", True)


@pytest.mark.parametrize(("pulls", "sums", "most"), [(0, 0, 0.25), (24, 0, 0.25), (2, 1, 0.5)])
def test_an_arm_that_was_hardly_tried_is_taken_to_be_like_the_others(pulls, sums, most):
    pulls, sums = np.array([1e4, 1e4, 1e4, pulls]), np.array([250, 300, 400, sums])
    found = status(evidence.of_groups(np.full(4, 0.25), pulls, sums, sums), list("ABCD"))
    assert found.leader == "C"
    assert found.arms[3].chance_best < most


def test_no_arm_leads_without_rewards_or_in_a_log_that_cannot_be_trusted(audited):
    assert status(evidence.empty(2), ["A", "B"]).leader is None
    log = ramp()
    found = audited(log[(log.arm == "arm 0") | (log.index % 2 == 0)]).status
    assert found.leader is found.arms[0].chance_best is None


def test_open_bandit_is_not_led_by_an_arm_without_clicks(public_data, cli):
    found = json.loads(cli("audit", public_data / "open_bandit" / "bts_men.csv", "--json").out)
    assert found["leader"] == max(found["arms"], key=lambda arm: arm["chance_best"])["name"] == "17"
    assert all(arm["chance_best"] < 1 / 34 for arm in found["arms"] if arm["mean"] == 0)


def visits(keep_arm=True):
    """An A/A log of 2,000 visitors, who differ in how often they come and in how much they click."""
    random = np.random.default_rng(3)
    users = random.permutation(np.repeat(np.arange(2000), random.geometric(0.1, 2000)))
    arms = random.integers(2, size=2000)[users] if keep_arm else random.integers(2, size=len(users))
    rewards = random.binomial(1, random.beta(0.3, 1, 2000)[users])
    return pd.DataFrame({"user_id": users, "arm": arms, "reward": rewards, "probability": 0.5})


def test_a_returning_visitor_counts_once(audited):
    log = visits()
    one_row_each = log.groupby("user_id", sort=False).agg({"arm": "first", "reward": "mean", "probability": "first"})
    found, expected = audited(log), audited(one_row_each)
    assert (found.decisions, found.split) == (2000, expected.split)
    for arm, same in zip(found.status.arms, expected.status.arms, strict=True):
        assert (arm.mean, arm.low, arm.chance_best) == pytest.approx((same.mean, same.low, same.chance_best))
    assert "2,000 units" in found.cautions[-1]


def test_a_visitor_who_strays_counts_for_the_first_arm_and_a_blank_is_nobody(audited):
    log = visits().astype({"user_id": str})
    expected = [arm.pulls for arm in audited(log).status.arms]
    strays = log[:50].assign(arm=1 - log.arm[:50], reward=np.nan)
    found = audited(pd.concat([log, strays, log[:3].assign(user_id="", arm=0)]))
    assert [arm.pulls for arm in found.status.arms] == [expected[0] + 3, expected[1]]
    assert f"{strays.user_id.nunique()} of the 2,003 units saw more than one arm" in found.cautions[-1]


def test_visits_that_are_each_randomised_each_count(audited):
    log = visits(keep_arm=False)
    found = audited(log)
    assert found.decisions == len(log)
    assert "saw more than one arm" in found.cautions[-1]


def served(policy, arms, steps=40, each=200):
    """An agent whose arm "late" is the best, but joins after all rates have fallen."""
    agent, random = ace.Agent(policy, arms, seed=1), np.random.default_rng(4)
    for step in range(steps):
        if step == steps // 2:
            agent.add_arm("late")
        for _ in range(each):
            decision = agent.choose()
            rate = (0.7 if step < steps // 2 else 0.1) + 0.25 * (decision.arm == "late")
            agent.observe(decision.id, float(random.random() < rate))
    return agent


@pytest.mark.parametrize(("policy", "arms"), [("uniform", 2), ("ucb1", 2), ("uniform", 200)])
def test_a_live_status_compares_a_late_arm_with_its_own_time(policy, arms):
    agent = served(policy, list(map(str, range(arms))), each=50 if arms == 2 else 1000)
    found = agent.status()
    assert max(found.arms, key=lambda arm: arm.mean).name != found.leader == "late"
    assert found.arms[-1].chance_best > 0.9
    saved = agent.to_dict()
    assert ace.Agent.from_dict(saved).status() == found
    del saved["decisions"]["evidence"]["periods"], saved["decisions"]["evidence"]["trend"]  # as 0.2.0 saved it
    assert ace.Agent.from_dict(saved).status() == found


def test_an_old_agent_that_has_forgotten_decisions_still_counts_them(monkeypatch):
    monkeypatch.setattr("acebandits.live.ledger.REMEMBERED", 100)
    agent = ace.Agent("explore-then-commit:m=200", ["a", "b"], seed=1)
    for step in range(1000):
        decision = agent.choose()
        agent.observe(decision.id, 0.5 * (step % 3 == 0) + 0.07 * (decision.arm == "b"))
    agent.status()
    saved = agent.to_dict()
    assert saved["decisions"]["first"] > 400
    del saved["decisions"]["evidence"]["periods"], saved["decisions"]["evidence"]["trend"]
    found = ace.Agent.from_dict(saved).status()
    assert (found.leader, found.arms[1].chance_best > 0.9) == ("b", True)
