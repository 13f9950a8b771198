import json
import math
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import acebandits as ace
from acebandits.inference import evidence, sequences, wording
from acebandits.inference.periods import Periods
from acebandits.inference.sequential import Planned, SequentialTest, _mixture_boundary
from acebandits.inference.status import status
from acebandits.planning.question import visitors_per_arm

EVEN = np.full(2, 0.5)


def looks(rates, visitors, count, runs, split=EVEN):
    """The evidence by run and look. `rates` may have a row for each look."""
    rng = np.random.default_rng(0)
    pulls = rng.multinomial(round(visitors / count), split, (runs, count))
    sums = rng.binomial(pulls, rates).cumsum(axis=1)
    return evidence.of_groups(np.array(split), pulls.cumsum(axis=1).astype(float), sums, sums)


def clicks(pulls, sums, missing=(0, 0)):
    totals = evidence.of_groups(EVEN, *np.array([pulls, sums, sums], dtype=float))
    silent = evidence.of_groups(EVEN, np.array(missing, dtype=float), np.zeros(2), np.zeros(2))
    return totals - silent * (np.arange(evidence.FIELDS) >= evidence.RECEIVED)


@pytest.mark.parametrize(("centre", "spread"), [(0.0, 0.25), (0.1, 0.03)])
def test_the_boundary_is_where_the_mixture_reaches_its_threshold(centre, spread):
    height = _mixture_boundary(900.0, centre, spread, 3.0)
    law = stats.norm(centre, spread)
    mixture = integrate.quad(lambda tilt: math.exp(tilt * height - 450 * tilt**2) * law.pdf(tilt), -0.2, 0.4)[0]
    assert math.log(mixture) == pytest.approx(3.0)


@pytest.mark.parametrize("rates", [(0.03, 0.033), (0.5, 0.55)])
@pytest.mark.parametrize(("told", "multiple"), [("nothing", 2.2), ("epsilon", 1.85), ("planned", 1.25)])
def test_power(rates, told, multiple):
    visitors = round(multiple * 2 * visitors_per_arm(*rates))
    test = SequentialTest(
        2, (rates[1] - rates[0]) * (told == "epsilon"), Planned(visitors, EVEN) if told == "planned" else None
    )
    won = sequences.differences(looks(rates, visitors, 28, 2000), test).low[..., 1, 0] > 0
    assert won.any(axis=1).mean() > 0.8 - 4 * math.sqrt(0.16 / 2000)


@pytest.mark.parametrize(("rate", "split"), [(0.03, EVEN), (0.001, (0.95, 0.05))])
def test_false_winners_are_rare_up_to_the_plan_and_past_it(rate, split):
    totals = looks([rate, rate], 400_000, 80, 2000, split)
    for planned in (None, Planned(200_000, np.array(split))):
        wrong = sequences.differences(totals, SequentialTest(2, 0.0, planned)).low > 0
        assert wrong.any(axis=(1, 2, 3)).mean() < 0.05 + 4 * math.sqrt(0.0475 / 2000)


def test_limits_do_not_jump_at_the_planned_size():
    totals, widths = clicks([50_000] * 2, [1500] * 2), []
    for size in (99_000, 100_000, 101_000, 10_000):
        lift = status(totals, "ab", planned=Planned(size, EVEN)).arms[1].lift
        widths.append(lift.high / math.sqrt(0.03 * 0.97 / 25_000))
    assert widths[:3] == pytest.approx([2.31] * 3, abs=0.04)
    assert 3.5 < widths[3] < 4


def test_rising_rates_bring_the_end_of_the_plan_forward():
    def growth(late_rate):
        sums = 10_000 * np.repeat([0.03, late_rate], 5)
        trend = Periods(10_000, np.array([np.full(10, 10_000), sums])[..., None])
        return Planned(100_000, EVEN).allowing_for(trend).noise_growth

    assert (growth(0.01), growth(0.03), growth(0.06)) == (1, 1, pytest.approx(1.44, abs=0.01))


def test_compiled_callers_get_the_evidence_and_the_verdict_of_the_status():
    rng, shares, test, verdicts = np.random.default_rng(1), np.array([0.2, 0.5, 0.3]), SequentialTest(3, 0.02), set()
    totals, grouped = evidence.empty(3), evidence.empty(3)
    for _ in range(30):
        pulls = rng.multinomial(1000, shares).astype(float)
        sums = rng.binomial(pulls.astype(int), [0.1, 0.13, 0.12]).astype(float)
        grouped += evidence.of_groups(shares, pulls, sums, sums)
        for arm in range(3):
            evidence.add(evidence.as_table(totals), shares, arm, pulls[arm], sums[arm], sums[arm])
        is_certain = test.call("certain_arm", evidence.as_table(totals)) >= 0
        assert is_certain == (status(grouped, "abc", epsilon=0.02).certain_arm is not None)
        verdicts.add(is_certain)
    np.testing.assert_allclose(totals, grouped)
    assert verdicts == {False, True}


@pytest.mark.parametrize("share_late", [0.2, 1.0])
def test_conversions_name_the_winner_while_zeros_are_outstanding(share_late):
    sums = np.array([1500, 1800])
    found = status(clicks([50_000] * 2, sums, share_late * (50_000 - sums)), "ab", epsilon=0.001)
    assert (found.leader, found.certain_arm, found.assumes_equal_delays) == ("b", "b", True)
    assert 0 < found.arms[1].lift.low < 0.006 < found.arms[1].lift.high
    complete = status(clicks([50_000] * 2, sums), "ab", epsilon=0.001).arms[1].lift
    assert astuple(found.arms[1].lift)[-3:] == pytest.approx(astuple(complete)[-3:])  # The relative lift is as sharp.
    assert "counting rewards that have not come as 0" in wording.verdict(found)
    if share_late == 1:
        assert (found.arms[0].mean, found.arms[1].lift.relative) == pytest.approx((0.03, 0.2))


@pytest.mark.parametrize(("sums", "missing"), [((1200, 1500), (300, 0)), ((1200, 1500), (10_000, 0))])
def test_an_arm_whose_rewards_are_slower_does_not_lose(sums, missing):
    found = status(clicks([50_000] * 2, sums, missing), "ab")
    assert found.arms[1].lift.low < 0
    assert not found.assumes_equal_delays


def test_conversions_still_to_come_are_allowed_for_in_the_size_of_a_lift():
    """A tenth of them have come, from rates of 30% and 33%."""
    found = status(clicks([5000] * 2, (150, 165), (4850, 4835)), "ab", epsilon=0.02)
    assert found.arms[1].lift.high > 0.03
    assert found.certain_arm is None


def test_a_drift_too_slight_to_see_names_no_winner_in_a_log_without_probabilities():
    """Equal arms rise from 2.8% to 3.2%, and one of them gets nearly all of the later traffic."""
    pulls = np.array([[1e5, 2e3], *[[1e3, 2e4]] * 3, *[[100, 3e4]] * 4])
    sums = pulls * np.linspace(0.028, 0.032, 8)[:, None]
    totals = clicks(pulls.sum(axis=0), sums.sum(axis=0))[:, :1]
    assert status(totals, "ab").arms[1].lift.low > 0
    assert status(totals, "ab", periods=Periods(16, np.array([pulls, sums, pulls]), True)).arms[1].lift.low < 0


def test_a_relative_lift_has_the_interval_of_a_ratio():
    lift = status(clicks([1e6] * 2, [30_000, 45_000]), "ab").arms[1].lift
    z = (lift.high - lift.estimate) / math.sqrt((0.03 * 0.97 + 0.045 * 0.955) / 1e6)
    error = z * math.sqrt(0.97 / 30_000 + 0.955 / 45_000)
    expected = 1.5 * np.exp([0, -error, error]) - 1
    assert [lift.relative, lift.relative_low, lift.relative_high] == pytest.approx(expected, abs=0.001)


def test_rates_read_as_percentages_and_revenue_does_not():
    totals = clicks([50_000] * 2, [1500, 1800])
    row = wording.arm_table(status(totals, "ab")).rows[1]
    assert [cell.split()[0] for cell in row] == ["b", "50,000", "3.6%", "+0.6", "+20%", ">99.9%"]
    row = wording.arm_table(status(totals, "ab", reward_range=(0, 50))).rows[1]
    assert [cell.split()[0] for cell in row[2:5]] == ["1.8", "+0.3", "+20%"]


def test_a_plan_is_saved_and_an_audit_agrees(tmp_path):
    rng = np.random.default_rng(2)

    def lift_of(policy, **options):
        agent = ace.Agent(policy, arms=["a", "b"], seed=1, **options)
        decisions = agent.choose_many(4000)
        rewards = (rng.random(4000) < 0.3).astype(float)
        agent.observe_many([decision.id for decision in decisions], rewards)
        rows = {"arm": [d.arm for d in decisions], "reward": rewards, "probability": [d.probability for d in decisions]}
        pd.DataFrame(rows).to_csv(tmp_path / "log.csv", index=False)
        return ace.Agent.from_dict(json.loads(json.dumps(agent.to_dict()))).status().arms[1].lift

    free, planned = lift_of("fixed-split:weights=80/20"), lift_of("fixed-split:weights=80/20", planned=4000)
    assert planned.high - planned.low < 0.85 * (free.high - free.low)
    assert ace.audit(tmp_path / "log.csv", planned=4000).status.arms[1].lift.low == pytest.approx(planned.low)
    pd.read_csv(tmp_path / "log.csv").drop(columns="probability").to_csv(tmp_path / "bare.csv", index=False)
    assert ace.audit(tmp_path / "bare.csv", planned=4000).status.arms[1].lift.low == pytest.approx(
        planned.low, abs=0.003
    )


@pytest.mark.parametrize("planned", [0, -5, 1.5, math.inf, "many"])
def test_a_bad_plan_is_refused(planned):
    with pytest.raises(ace.InputError, match="planned number of decisions"):
        ace.Agent("fixed-split", arms=["a", "b"], planned=planned)


@pytest.mark.parametrize(
    "policy", ["fixed-split:weights=60/30/10", "fixed-split:weights=.6,.3,.1", ace.FixedSplit(weights=[6, 3, 1])]
)
def test_a_fixed_split_keeps_its_ratios_as_arms_come_and_go(policy):
    agent = ace.Agent(policy, arms=["a", "b", "c"])
    assert list(agent.probabilities().values()) == pytest.approx([0.6, 0.3, 0.1])
    assert agent.probabilities(["b", "c"])["b"] == pytest.approx(0.75)
    agent.retire_arm("a")
    agent.add_arm("d")
    shares = ace.Agent.from_dict(agent.to_dict()).probabilities()
    assert list(shares.values()) == pytest.approx(np.array([0, 9, 3, 10]) / 22)


@pytest.mark.parametrize(
    ("weights", "cause"), [("90/10/5", "2 arms"), ("1/0", "above 0"), ("a/b", "weights"), ("1", "2 arms")]
)
def test_bad_weights(weights, cause):
    with pytest.raises(ace.InputError, match=cause):
        ace.Agent(f"fixed-split:weights={weights}", arms=["a", "b"])
