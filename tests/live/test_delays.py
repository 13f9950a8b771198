"""The status, against worlds in which late rewards or a drift could mislead it."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from live_support import Clock

import acebandits as ace


def daily(rates, lag, days=12, policy=None, visitors=600, first_lag=lambda rng: 0):
    """The agent after each day. Only conversions are sent, `lag(rng)` days late for the second arm."""
    rng, agent, due = np.random.default_rng(0), ace.Agent(policy, arms=["a", "b"], seed=0), defaultdict(list)
    for day in range(days):
        for decision in agent.choose_many(visitors):
            if rng.random() < rates[decision.arm == "b"]:
                due[day + (lag if decision.arm == "b" else first_lag)(rng)].append(decision.id)
        agent.observe_many(due[day], [1] * len(due[day]))
        yield agent


@pytest.mark.parametrize("lag", [lambda rng: 3, lambda rng: int(rng.exponential(4))])
def test_an_arm_that_converts_later_does_not_lose(lag):
    found = [agent.status() for agent in daily((0.2, 0.2), lag)][1:]  # One batch shows no delay.
    assert all(each.arms[1].lift.low < 0 < each.arms[1].lift.high for each in found)
    assert all(each.arms[0].chance_best < 0.99 for each in found)
    assert found[-1].slow_arms == ("b",)
    assert "Conversions come later from 'b'" in str(found[-1])


def after_emails(rates, mean_delays, days, sent=((0, 20_000),)):
    """The status at each of these times, in days. Each day in `sent` has so many emails. Only conversions are sent."""
    rng, agent = np.random.default_rng(0), ace.Agent("fixed-split", ["a", "b"], seed=0, clock=(clock := Clock()))
    start, due = clock.now, defaultdict(list)
    for hour in range(round(24 * max(days)) + 1):
        clock.now = start + 3600 * hour
        if count := dict(sent).get(hour / 24):
            made = agent.choose_many(count)
            arms = np.array([decision.arm == "b" for decision in made], dtype=int)
            hours = np.ceil(24 * rng.exponential(np.take(mean_delays, arms)))
            for number in np.flatnonzero(rng.random(count) < np.take(rates, arms)):
                due[hour + hours[number]].append(made[number].id)
        agent.observe_many(due[hour], [1] * len(due[hour]))
        if hour / 24 in days:
            yield agent.status()


def test_an_arm_that_converts_later_does_not_lose_within_one_batch():
    found = list(after_emails((0.1, 0.1), (0.5, 3), (1, 2, 4, 8)))
    assert all(each.arms[1].lift.high > 0 and each.arms[0].chance_best < 0.99 for each in found)
    assert found[-1].slow_arms == ("b",)


@pytest.mark.parametrize(("mean_delays", "day"), [((1, 1), 7), ((0.2, 1), 14)])
def test_one_batch_names_its_winner_once_conversions_have_slowed(mean_delays, day):
    (found,) = after_emails((0.1, 0.06), mean_delays, [day])
    assert found.arms[0].shortfall == 0


@pytest.mark.parametrize("sent", [{0: 8000, 7: 8000}, {0: 16_000, 7: 1}])
def test_an_arm_that_converts_later_does_not_lose_after_another_batch(sent):
    for found in after_emails((0.1, 0.1), (0.2, 5), (7.25, 8, 10), sent):
        assert (found.moving, found.slow_arms) == (False, ("b",))
        assert found.arms[1].lift.high > 0


def test_a_second_batch_does_not_end_the_wait_for_conversions_to_slow_down():
    (found,) = after_emails((0.1, 0.1), (5, 20), [7.25], {0: 8000, 7: 8000})
    assert found.arms[1].lift.high > 0


def test_a_young_batch_does_not_hide_a_winner_whose_delays_are_equal():
    (found,) = after_emails((0.1, 0.06), (1, 1), [7.5], {0: 8000, 7: 8000})
    assert found.arms[0].shortfall == 0


def test_no_arm_wins_in_flowing_traffic_until_conversions_tail_off():
    def lag(rng):
        return int(rng.exponential(100))

    *_, agent = daily((0.9, 0.9), lambda rng: 3 * lag(rng), 10, "fixed-split", 1500, lag)
    assert agent.status().arms[1].lift.high > 0


def test_an_arm_that_lost_its_traffic_is_not_taken_for_a_slow_one():
    def lag(rng):
        return int(rng.exponential(4))

    *_, agent = daily((0.6, 0.3), lag, 14, first_lag=lag)
    assert agent.status().slow_arms == ()


def test_a_verdict_on_one_upload_claims_only_the_rewards_so_far():
    (agent,) = daily((0.2, 0.2), lambda rng: int(rng.exponential(5)), 1, "fixed-split", 3000)
    assert "With 95% confidence, counting rewards that have not come as 0, 'a' is the best" in str(agent.status())


def test_the_audit_of_an_export_sees_the_delays_that_the_status_does(tmp_path):
    clock, path = Clock(), tmp_path / "log.csv"
    with ace.Experiment.create(tmp_path / "db", "fixed-split", ["a", "b"], seed=0, clock=clock) as shop:
        waiting = []
        for _ in range(6):
            converts = shop.choose_many(400)[::2]
            clock.now += 86_400
            waiting.append([decision.id for decision in converts if decision.arm == "b"])
            due = [decision.id for decision in converts if decision.arm == "a"]
            due += waiting.pop(0) if len(waiting) > 2 else []
            shop.observe_many(due, [1] * len(due))
        for _ in range(2):  # It replaces itself.
            shop.export(path)
        live = shop.status()
    found = ace.audit(path).status
    assert [arm.mean for arm in found.arms] == pytest.approx([arm.mean for arm in live.arms])
    assert (found.slow_arms, found.arms[1].lift.high > 0) == (("b",), True)
    pd.read_csv(path).drop(columns="reward_time").to_csv(path, index=False)
    assert str(ace.audit(path)).startswith("Counting only the rewards so far, the differences")


def test_an_arm_whose_latest_rewards_are_missing_moves_only_in_the_rewards_so_far():
    agent = ace.Agent("fixed-split", ["a", "b"], seed=0)
    decisions = agent.choose_many(4000)
    known = [each.id for place, each in enumerate(decisions) if each.arm == "a" or place < 2000]
    agent.observe_many(known, np.arange(len(known)) % 2)
    assert str(agent.status()).startswith("Counting only the rewards so far, the differences")


@pytest.mark.parametrize("refunds", [0, 30])
def test_orders_from_many_visitors_rank_arms_by_revenue(refunds, tmp_path):
    """Half of the visitors spend 40, against a quarter who spend 50."""
    agent = ace.Agent("fixed-split", ["many", "large"], cap=100, seed=0)
    decisions = agent.choose_many(4000)
    frame = pd.DataFrame({"id": [each.id for each in decisions], "arm": [each.arm for each in decisions]})
    frame["reward"] = np.where(frame.arm == "many", 40.0, 50.0)
    frame["reward"] = frame.reward.where(frame.index % np.where(frame.arm == "many", 2, 4) == 0)
    orders = frame.dropna().index
    frame.loc[orders[:refunds], "reward"] = 0
    agent.observe_many(frame.id[orders].tolist(), frame.reward[orders].tolist())
    frame.to_csv(tmp_path / "log.csv", index=False)
    for found in (agent.status(), ace.audit(tmp_path / "log.csv", reward_range=(0, 100), control="many").status):
        assert found.leader == "many"
        assert next(arm.lift.estimate for arm in found.arms if arm.lift) == pytest.approx(-7.5, abs=3)


def test_scores_that_are_on_their_way_are_not_taken_for_orders():
    rng, agent, due = np.random.default_rng(0), ace.Agent("fixed-split", ["a", "b"], seed=0), defaultdict(list)
    for day in range(30):
        for decision in agent.choose_many(50):
            due[day + int(rng.exponential(4))].append(decision.id)
        agent.observe_many(due[day], rng.uniform(0.6, 0.8, len(due[day])))
    assert not agent.status().silence_is_zero


def test_a_first_conversion_is_not_a_rate_of_one():
    agent = ace.Agent("fixed-split", arms=["a"])
    agent.observe(agent.choose_many(200)[0].id, 1)
    assert agent.status().arms[0].mean == 0.005


def test_a_slow_arm_can_still_lose_and_its_delays_are_saved():
    *_, agent = daily((0.3, 0.1), lambda rng: 1, 20, "fixed-split")
    found = agent.status()
    assert found.arms[1].lift.relative_low < -2 / 3 < found.arms[1].lift.relative_high < 0
    assert ace.Agent.from_dict(json.loads(json.dumps(agent.to_dict()))).status() == found


def test_prompt_conversions_cost_nothing():
    *_, agent = daily((0.2, 0.3), lambda rng: 0, 4, "fixed-split")
    found = agent.status()
    assert (found.slow_arms, found.arms[1].shortfall) == ((), 0)
    assert found.arms[1].chance_best > 0.999


def test_single_calls_note_the_same_delays_as_batches():
    single, batched = (ace.Agent("fixed-split", arms=["a", "b"], seed=0) for _ in range(2))
    ids = []
    for number in range(300):
        ids.append(single.choose().id)
        batched.choose_many(1)
        if number >= 40 and number % 4 == 0:
            single.observe(ids[number - 40], 1)
            batched.observe_many([ids[number - 40]], [1])
    assert single.to_dict()["state"]["delays"] == batched.to_dict()["state"]["delays"] != []


def test_a_relative_lift_allows_for_missing_rewards():
    agent = ace.Agent("fixed-split", arms=["a", "b"], seed=0)
    decisions = agent.choose_many(20_000)
    ids = [[decision.id for decision in decisions if decision.arm == arm] for arm in "ab"]
    agent.observe_many(ids[0][:2] + ids[1][:10], [1] * 12)
    lift = agent.status().arms[1].lift
    assert lift.relative_high is None or lift.relative_high > 4


def test_a_deterministic_policy_names_few_false_winners_on_rising_rates():
    def names_a_winner(seed):
        rng, agent = np.random.default_rng(seed), ace.Agent("kl-ucb", arms=["a", "b"], seed=seed)
        for step in range(56):
            rewards = rng.random(100) < 0.25 + step / 840
            agent.observe_many([decision.id for decision in agent.choose_many(100)], rewards.astype(float))
            if step % 7 == 6 and min(arm.shortfall for arm in agent.status().arms) == 0:
                return True
        return False

    assert sum(map(names_a_winner, range(25))) <= 7  # A rate of 5% fails once in 50,000 tries.


@pytest.mark.parametrize("size", [1, 40])
def test_zeros_that_come_last_do_not_raise_the_estimates(size):
    rng, agent, zeros = np.random.default_rng(0), ace.Agent(arms=["a", "b"], cap=size if size > 1 else None, seed=0), []
    totals = {"a": [], "b": []}
    for _ in range(3):
        decisions, converts = agent.choose_many(2000), rng.random(2000) < 0.1
        orders = [decision.id for decision, did in zip(decisions, converts, strict=True) if did]
        agent.observe_many(orders + zeros, [size] * len(orders) + [0] * len(zeros))
        zeros = [decision.id for decision, did in zip(decisions, converts, strict=True) if not did]
        for decision, did in zip(decisions, converts, strict=True):
            totals[decision.arm].append(size * did)
    found = agent.status()
    assert [arm.mean for arm in found.arms] == pytest.approx([np.mean(each) for each in totals.values()])
    assert "Zeros come last" in str(found)


def test_the_first_few_orders_rank_arms_by_revenue_and_not_by_the_size_of_an_order():
    agent = ace.Agent(arms=["many", "large"], cap=200, seed=0)
    decisions = agent.choose_many(2000)
    many, large = ([decision.id for decision in decisions if decision.arm == arm] for arm in agent.arms)
    agent.observe_many(many[:16] + large[:3], [*range(40, 56), 90, 100, 110])
    found = agent.status()
    assert found.leader == "many"
    assert found.arms[1].lift.estimate == pytest.approx(300 / len(large) - 760 / len(many))
    assert found.arms[1].chance_best < 0.5


def test_rewards_that_are_all_late_are_not_taken_for_zeros():
    agent, waiting = ace.Agent("fixed-split", arms=["a", "b"], seed=0), []
    for _ in range(4):
        ids = [decision.id for decision in agent.choose_many(500)]
        agent.observe_many(waiting, [number % 2 for number in range(len(waiting))])
        waiting = ids
    assert not agent.status().silence_is_zero


def test_blanks_for_zeros_do_not_hide_a_drift_from_an_audit(tmp_path):
    """Equal arms rise together while the traffic shifts from one to the other."""
    rng, passed = np.random.default_rng(0), np.linspace(0, 1, 20_000)
    arms, converts = (
        np.where(rng.random(20_000) < 0.1 + 0.8 * passed, "b", "a"),
        rng.random(20_000) < 0.1 + 0.2 * passed,
    )
    lifts = []
    for zero in (0, np.nan):
        pd.DataFrame({"arm": arms, "reward": np.where(converts, 1, zero)}).to_csv(tmp_path / "log.csv", index=False)
        lifts.append(ace.audit(tmp_path / "log.csv", control="a").status.arms)
    complete, blank = (next(arm.lift for arm in each if arm.lift) for each in lifts)
    assert blank.low < 0
    assert (blank.estimate, blank.relative_low) == pytest.approx((complete.estimate, complete.relative_low))
