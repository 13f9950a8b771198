"""Segments, targets that differ by row, and the doubly robust estimate."""

import json

import numpy as np
import pandas as pd
import pytest

import acebandits as ace
from acebandits.audits.doubly_robust import FOLDS
from acebandits.audits.logs import Log
from acebandits.audits.split import SplitCheck
from acebandits.audits.target import target_value
from acebandits.inference import evidence
from acebandits.inference.segments import segments
from acebandits.inference.status import status

ARMS, DEVICES = np.array(["control", "green"]), np.array(["mobile", "desktop"])
RATES = np.array([[0.1, 0.3], [0.8, 0.65]])  # by device and arm
BEST = 0.7 * 0.3 + 0.3 * 0.8


def drawn(random, size, green=(0.5, 0.5)):
    device = (random.random(size) < 0.3).astype(int)
    chance = np.array(green)[device]
    arm = (random.random(size) < chance).astype(int)
    return device, arm, np.where(arm, chance, 1 - chance), 1.0 * (random.random(size) < RATES[device, arm])


@pytest.fixture
def frame():
    device, arm, chosen, reward = drawn(np.random.default_rng(1), 10_000)
    columns = {"device": DEVICES[device], "arm": ARMS[arm], "probability": chosen, "reward": reward}
    return pd.DataFrame(columns | {"rule": ARMS[1 - device], "rule:green": 1 - device, "rule:control": device})


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "log.csv", index=False)
        return tmp_path / "log.csv"

    return save


def test_a_segment_that_disagrees_with_the_whole(frame, saved, cli, tmp_path):
    totals = frame.groupby(["device", "arm"]).reward.agg(visitors="size", conversions="sum").reset_index()
    for table in (frame, totals):
        found = json.loads(cli("audit", saved(table), "--by", "device", "--json").out)
        by_name = {each["name"]: (each["leader"], each["disagrees"], each["confidence"]) for each in found["segments"]}
        assert (found["leader"], by_name["mobile"]) == ("green", ("green", False, 0.975))
        assert by_name["desktop"] == ("control", True, 0.975)
        assert "'green' leads overall, but 'control' beats it in 'desktop'" in found["cautions"][0]
    assert "By device" in ace.audit(saved(totals), by="device").report(tmp_path / "out").read_text("utf-8")


def test_a_leader_of_no_segment(saved):
    rows = [("pc", "A", 9000, 2700), ("pc", "B", 1000, 400), ("tv", "A", 1000, 50), ("tv", "B", 9000, 1000)]
    found = ace.audit(saved(pd.DataFrame(rows, columns=["device", "arm", "views", "clicks"])), by="device")
    assert "Simpson" in found.cautions[0]


def test_many_segments_of_equal_arms_seldom_disagree():
    random, alarms, pulls = np.random.default_rng(1), 0, np.full(2, 2000.0)
    for _ in range(25):
        sums = random.binomial(2000, 0.2, (30, 2)).astype(float)
        parts = {str(at): evidence.of_groups(np.full(2, 0.5), pulls, won, won) for at, won in enumerate(sums)}
        found = segments(status(sum(parts.values()), ["a", "b"]), parts)
        assert len({segment.leader for segment in found}) == 2
        alarms += any(segment.disagrees for segment in found)
    assert alarms <= 7  # At the full 5%, more happens once in 50,000 seeds.


def test_a_segment_that_the_arm_changes_is_suspect(frame, saved):
    frame["stayed"] = (frame.arm == "green") | (frame.index % 2 == 0)
    assert "not pulled as expected" in " ".join(ace.audit(saved(frame), by="stayed").cautions)


def test_every_way_to_give_a_target_by_row(frame, saved):
    weights = (frame.rule == frame.arm) / frame.probability
    shares = frame[["rule:green", "rule:control"]].set_axis(["green", "control"], axis=1)
    columns, estimates = ["device", "arm", "probability", "reward"], []
    for table, target in [
        (frame[[*columns, "rule"]], "rule"),
        (frame, "rule"),
        (frame[columns], shares),
        (frame[columns], shares[ARMS].to_numpy().tolist()),
    ]:
        value = ace.audit(saved(table), target=target, features="device").target
        assert (value.ips, value.snips) == pytest.approx(
            ((weights * frame.reward).mean(), np.average(frame.reward, weights=weights))
        )
        assert value.low < BEST < value.high
        estimates.append(value.doubly_robust)
    assert estimates == pytest.approx([estimates[0]] * 4)
    assert estimates[0] == pytest.approx(BEST, abs=0.03)  # over four standard errors
    with pytest.raises(ace.InputError, match="a row for each of the 10,000 decisions"):
        ace.audit(saved(frame), target=[[0.5, 0.5]])
    with pytest.raises(ace.InputError, match="two roles"):
        ace.audit(saved(frame), features="reward")


def test_a_target_that_goes_where_the_log_never_did_is_refused(saved):
    device, arm, chosen, reward = drawn(np.random.default_rng(1), 4000, green=(0.0, 0.5))
    table = pd.DataFrame({"arm": ARMS[arm], "probability": chosen, "reward": reward})
    for log in (table, table.assign(**{"probability:green": device / 2, "probability:control": 1 - device / 2})):
        assert "no chance" in ace.audit(saved(log.assign(rule=ARMS[1 - device])), target="rule").target.refusal
        assert ace.audit(saved(log.assign(rule=ARMS[device])), target="rule").target.refusal is None


def test_doubly_robust_intervals_cover_the_truth_and_narrow_with_a_good_feature():
    random, misses, widths = np.random.default_rng(1), np.zeros(2), np.zeros(2)
    for _ in range(300):
        device, arm, chosen, reward = drawn(random, 1500, green=(0.2, 0.9))
        for at, feature in enumerate([random.integers(200, size=1500), device]):
            log = Log("log", ("a", "b"), arm, reward, (0, 1), chosen, features=[feature], target=1 - device)
            value = target_value(log, None, SplitCheck(True), 0.95)
            misses[at] += not value.doubly_robust_low < BEST < value.doubly_robust_high
            widths[at] += value.doubly_robust_high - value.doubly_robust_low
    assert misses.max() <= 32  # At 5%, more happens once in 40,000 seeds.
    assert widths[1] < 0.9 * widths[0]


@pytest.mark.parametrize("name", ["bts_men.csv", "random_men.csv"])
def test_open_bandit_matches_a_direct_computation(public_data, saved, name):
    log = pd.read_csv(public_data / "open_bandit" / name)
    log["rule"] = (7 * log.position + log.index) % 34
    log["fold"] = np.random.default_rng(0).integers(FOLDS, size=len(log), dtype=np.int8)
    scores, weights = [], (log.rule == log.item_id) / log.propensity_score
    for fold, held in log.groupby("fold"):
        rest = log[log.fold != fold]
        arms = (rest.click - rest.click.mean()).groupby(rest.item_id).agg(["size", "mean"])
        noise = (rest.click - rest.groupby("item_id").click.transform("mean")).pow(2).sum() / (len(rest) - 34)
        signal = max((arms["size"] @ arms["mean"] ** 2 - 34 * noise) / len(rest), 0)
        model = rest.click.mean() + arms["mean"] * signal / (signal + noise / arms["size"])
        scores += list(held.rule.map(model) + weights[held.index] * (held.click - held.item_id.map(model)))
    value = ace.audit(saved(log), target="rule").target
    assert value.doubly_robust == pytest.approx(max(np.mean(scores), 0), abs=1e-12)
    assert (value.ips, value.snips) == pytest.approx(
        ((weights * log.click).mean(), np.average(log.click, weights=weights)), abs=1e-12
    )


@pytest.mark.parametrize(("rare", "is_certain"), [(0.05, True), (1e-4, False)])
def test_the_leader_of_a_steered_log_is_the_best_arm_for_everyone(saved, rare, is_certain):
    """Green wins mobile by far and is soon all that is shown there, so the two are paired mostly on desktop."""
    early, late = (
        drawn(np.random.default_rng(size), size, green)
        for size, green in [(1500, (0.5, 0.5)), (20_000, (1 - rare, 0.5))]
    )
    device, arm, chosen, reward = map(np.append, early, late)
    green = np.where(arm, chosen, 1 - chosen)
    table = {"arm": ARMS[arm], "reward": reward, "probability:control": 1 - green, "probability:green": green}
    assert "as if they depended on a context" in ace.audit(saved(pd.DataFrame(table))).cautions[0]
    found = ace.audit(saved(pd.DataFrame(table | {"context:device": DEVICES[device]})), by="device")
    lift = found.status.arms[1].lift
    assert (found.leader, found.regret, lift.low is not None) == ("green", None, is_certain)
    assert lift.estimate == pytest.approx(0.7 * 0.2 - 0.3 * 0.15, abs=0.06)  # over four standard errors
