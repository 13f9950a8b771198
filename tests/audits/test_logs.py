import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import acebandits as ace
from acebandits.files import delimited
from acebandits.files.names import export_header
from acebandits.files.writing import write_csv

EXAMPLE = Path(__file__).parents[2] / "examples" / "decisions.csv"


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        pd.DataFrame(frame).to_csv(tmp_path / "log.csv", index=False)
        return tmp_path / "log.csv"

    return save


def simulated(policies, means, each=4000):
    """An export in which each policy serves `each` decisions. NaN marks an arm as unavailable."""
    random = np.random.default_rng(1)
    by_arm = np.repeat(np.array(policies, dtype=float), each, axis=0)
    rates = np.repeat(np.broadcast_to(means, np.shape(policies)), each, axis=0)
    arms, rows = random.multinomial(1, np.nan_to_num(by_arm)).argmax(axis=1), np.arange(len(by_arm))
    names = np.array(list("ABCD"[: by_arm.shape[1]]))
    rewards = random.binomial(1, rates[rows, arms]).astype(float)
    values = [rows, rows, names[arms], by_arm[rows, arms], rewards, None, *by_arm.T]
    return pd.DataFrame(dict(zip(export_header(names), values, strict=True)))


def chosen_only(frame):
    return frame[["arm", "probability", "reward"]]


def test_self_normalising(saved):
    log = {"arm": list("ABBA"), "propensity": [0.4, 0.4, 0.4, 0.4], "reward": [1, 1, 0, 0]}
    value = ace.audit(saved(log), target=[0.8, 0.2]).target  # weights 2, 0.5, 0.5, 2
    assert (value.ips, value.snips, value.effective_size) == pytest.approx((0.625, 0.5, 25 / 8.5))
    assert (value.low, value.high) == (None, None)
    assert "effective sample size" in value.refusal


@pytest.mark.parametrize("by_arm", [{}, {f"probability:{arm}": 1 / 3 for arm in "ABC"}])
def test_an_empty_arm_fails_the_split_check(saved, by_arm):
    found = ace.audit(saved({"arm": list("BC") * 500, "probability": 1 / 3, "reward": [0, 1] * 500} | by_arm))
    assert (found.split.chi_square, found.split.degrees) == (pytest.approx(500), 2)
    assert not found.split.consistent
    assert found.regret is found.sample_complexity is found.target.low is None
    assert found.status.arms[-1].lift.estimate is None


@pytest.mark.parametrize("keep", [lambda frame: frame, chosen_only])
def test_lost_rows_fail_the_split_check(saved, keep):
    frame = simulated([[0.5, 0.5], [0.7, 0.3]], [0.3, 0.3])
    assert ace.audit(saved(keep(frame))).split.consistent
    assert not ace.audit(saved(keep(frame[(frame.arm == "A") | (frame.id % 2 == 0)]))).split.consistent


@pytest.mark.parametrize(("pulls", "consistent"), [(1, True), (5, False)])
def test_a_rare_arm_may_be_pulled_once_but_not_often(saved, pulls, consistent):
    arms = ["A"] * (1000 - pulls) + ["B"] * pulls
    log = {"arm": arms, "reward": 0, "probability:A": 1 - 1e-5, "probability:B": 1e-5}
    assert ace.audit(saved(log)).split.consistent is consistent


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("probability", 0, "above 0"),
        ("probability", 1.2, "at most 1"),
        ("probability", np.nan, "empty"),
        ("probability", 0.9, "agree"),
        ("probability:C", 0.3, "add up to 1"),
        ("probability:C", -0.1, "from 0 to 1"),
        ("reward", 7, "reward_range="),
        ("reward", np.inf, "number"),
        ("arm", "C", "was pulled"),
        ("arm", "Z", "add a column"),
        ("id", 0, "earlier row"),
    ],
)
@pytest.mark.parametrize("block", [50, delimited.BLOCK_CHARACTERS])
def test_a_bad_cell_is_an_error_that_names_its_row(saved, monkeypatch, block, column, value, message):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    frame = simulated([[0.5, 0.5, 0]], 0.5, each=6)
    frame.loc[3, column] = value
    with pytest.raises(ace.InputError, match=f"row 5: .*{message}"):
        ace.audit(saved(frame))


@pytest.mark.parametrize(
    ("name", "ips", "snips", "size"),
    [("bts_men.csv", 0.003008626, 0.003189423, 655.71), ("random_men.csv", 0.0046, 0.0046, 10_000)],
)
def test_open_bandit(public_data, cli, name, ips, snips, size):
    found = json.loads(cli("audit", public_data / "open_bandit" / name, "--target", "uniform", "--json").out)
    assert (found["target"]["ips"], found["target"]["snips"]) == pytest.approx((ips, snips), abs=5e-10)
    assert found["target"]["effective_size"] == pytest.approx(size, abs=0.005)
    assert [arm["name"] for arm in found["arms"]] == list(map(str, range(34)))
    assert found["split"]["consistent"]


def test_bounds_contain_the_true_costs(saved):
    frame = simulated([[0.5, 0.5], [0.8, 0.2], [0.99, 0.01]], [0.7, 0.3])  # policy gaps 0.2, 0.08, 0.004
    found = ace.audit(saved(frame), epsilons=[0.3, 0.14, 0.08, 0.03])
    assert [(n.low, n.high) for n in found.sample_complexity] == [(0, 0), (4000, 4000), (4000, 8000), (8000, 8000)]
    true = 0.4 * (frame.arm == "B").sum()
    assert 0.7 * true < found.regret.low < true < found.regret.high < 1.3 * true
    assert found.status.certain_arm == "A"


def test_an_arm_costs_nothing_before_it_is_available(saved):
    frame = simulated([[1, np.nan], [0.5, 0.5]], [0.2, 0.8])
    found = ace.audit(saved(frame), epsilons=[0.1], target="B")
    assert (found.sample_complexity[0].low, found.sample_complexity[0].high) == (4000, 4000)
    assert found.regret.low < 0.6 * (frame.arm[4000:] == "A").sum() < found.regret.high < 1500
    assert found.target.ips is None
    assert "50%" in found.target.refusal


@pytest.mark.parametrize("keep", [lambda frame: frame, chosen_only])
def test_lift_and_value_stay_right_under_drift(saved, keep):
    frame = simulated([[0.8, 0.2], [0.2, 0.8]], [[0.6, 0.7], [0.1, 0.2]], each=10_000)
    found = ace.audit(saved(keep(frame)), target="B")
    first, second = found.status.arms
    assert first.low > second.high
    assert 0 < second.lift.low < 0.1 < second.lift.high
    assert 0.38 < found.target.low < 0.45 < found.target.high < 0.52


def test_one_probability_a_row_cannot_compare_a_late_arm(saved):
    log = saved(chosen_only(simulated([[0.5, 0.5, 0], [0.3, 0.3, 0.4]], [[0.6] * 3, [0.1] * 3])))
    found = ace.audit(log)
    assert (found.split.consistent, found.split.scarce) == (True, ("C",))
    assert found.status.arms[2].lift.estimate is found.target.low is found.sample_complexity is None
    assert ace.audit(log, steady=True).status.arms[2].lift.assumes_steady_rates


def test_rewards_that_went_missing_by_outcome_are_allowed_for(saved):
    frame = simulated([[0.5, 0.5]], 0.5, each=10_000)
    frame.loc[(frame.arm == "B") & (frame.reward == 0) & (frame.id % 2 == 0), "reward"] = np.nan
    found = ace.audit(saved(frame), target="B")
    arm = found.status.arms[1]
    assert arm.low < 0.5 < 0.6 < arm.mean
    assert arm.lift.low < 0 < arm.lift.high
    assert found.target.low < 0.5 < found.target.high


def test_logs_that_cannot_value_a_target(saved):
    frame = simulated([[1, 0], [0, 1]], [0.6, 0.3], each=1000)
    for log, reason in ((chosen_only(frame), "no chance"), (frame[["arm", "reward"]], "no probabilities")):
        found = ace.audit(saved(log))
        assert found.target.ips is found.target.low is None
        assert reason in found.target.refusal
        assert found.status.assumes_steady_rates
        assert found.status.arms[1].lift.high < 0


def test_results_are_in_the_rewards_units(saved):
    frame = simulated([[0.5, 0.5]], [0.7, 0.3])
    plain = ace.audit(saved(frame), epsilons=[0.1])
    rated = ace.audit(saved(frame.assign(reward=1 + 4 * frame.reward)), epsilons=[0.4], reward_range=(1, 5))
    assert (rated.target.ips, rated.target.low) == pytest.approx((1 + 4 * plain.target.ips, 1 + 4 * plain.target.low))
    assert rated.regret.low == pytest.approx(4 * plain.regret.low)
    assert rated.sample_complexity[0].low == plain.sample_complexity[0].low == 4000


def test_every_format_gives_the_same_audit(saved, tmp_path, monkeypatch):
    frame = simulated([[0.5, 0.5, np.nan], [0.2, 0.3, 0.5]], 0.4, each=100)
    frame.loc[7, "reward"] = np.nan
    expected = ace.audit(saved(frame)).to_dict()
    frame.to_parquet(tmp_path / "log.parquet")
    frame.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    frame.to_excel(tmp_path / "log.xlsx", index=False)
    frame.to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    assert (tmp_path / "log.csv").stat().st_size > 1000
    for name in ("log.csv", "log.parquet", "log.jsonl", "log.xlsx", "german.csv"):
        assert ace.audit(tmp_path / name).to_dict() == expected | {
            "log": name,
            "columns": expected["columns"].replace("log.csv", name),
        }


def test_odd_names_stay_text(cli, tmp_path, monkeypatch):
    names = ["<script>", "=1+1", "$5 off$", "(x)", "a,\nb"]
    rows = [[row, "", names[row % 5], 0.2, row % 2, "", *[0.2] * 5] for row in range(20)]
    write_csv(tmp_path / "log.csv", export_header(names), rows)
    run = cli("audit", tmp_path / "log.csv", "--json", "--out", tmp_path / "out")
    assert [arm["name"] for arm in json.loads(run.out)["arms"]] == names
    assert "<script>" not in (tmp_path / "out/report.html").read_text("utf-8")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 150)
    assert cli("audit", tmp_path / "log.csv", "--json").out == run.out


def test_an_arm_is_found_by_the_name_that_was_written_to_the_log(saved):
    name = "Zoe\u0308,\xa0too "
    log = saved({"arm": ["a", name], "prob": 0.5, "click": [0, 1]})
    for target in (name, {name: 1}):
        found = ace.audit(log, control=name, target=target)
        assert (found.status.control, found.target.snips) == ("Zoë, too", 1)


def test_columns_can_be_named_and_rows_picked(saved, cli):
    log = saved({"shown": list("abab"), "paid": [1, 0, 0, 0], "p": 0.5, "site": list("xxyy"), "user_id": 1})
    assert "--reward paid" in cli("audit", log).err
    options = ["--arm", "shown", "--reward", "paid", "--probability", "p", "--where", "site=x"]
    found = json.loads(cli("audit", log, *options, "--target", "0.25,0.75", "--json").out)
    assert (found["decisions"], found["target"]["ips"]) == (2, 0.25)
    assert "1 of the 1 units saw more than one arm" in found["cautions"][-1]


@pytest.mark.parametrize("target", ["contrl", "0.5,0.5", "1,1,1", "2,-1,0", "a,b,c"])
def test_bad_targets(cli, target):
    run = cli("audit", EXAMPLE, "--target", target)
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert "target" in run.err


@pytest.mark.parametrize("log", [{"arm": ["A"], "reward": [1], "prob": [1]}, {"arm": ["A", "B"], "reward": ""}])
def test_the_least_logs_have_a_report(saved, cli, tmp_path, log):
    assert cli("audit", saved(log), "--out", tmp_path / "out").code == 0
    assert json.loads((tmp_path / "out/audit.json").read_text())["decisions"] == len(log["arm"])


def test_the_report_is_repeatable_and_never_replaces_another(cli, tmp_path):
    for _ in range(2):
        run = cli("audit", EXAMPLE, "--epsilon", 0.02, "--out", tmp_path)
        assert "'free shipping' is the best arm" in run.out
    assert {path.name for path in tmp_path.glob("*.pdf")} == {"arms.pdf", "rates.pdf", "traffic.pdf", "gap.pdf"}
    assert "exists and is different" in cli("audit", EXAMPLE, "--out", tmp_path).err


def test_numbered_arms_may_be_given_as_numbers(saved):
    found = ace.audit(saved({"action": [10, 2], "prob": 0.5, "click": [1, 0]}), target=10, epsilons=0.1)
    assert (found.target.probabilities, found.status.epsilon) == ({"2": 0, "10": 1}, 0.1)


@pytest.mark.parametrize("policies", [[[0.2, 0.8]], [[1, 0], [0, 1]]])
def test_implied_probabilities_give_the_audit_of_logged_ones(saved, policies):
    frame = simulated(policies, [0.7, 0.3])
    logged, implied = (ace.audit(saved(log), epsilons=[0.1]).to_dict() for log in (frame, chosen_only(frame)))
    assert implied["sample_complexity"] == logged["sample_complexity"]
    for part in ("regret", "split", "target"):
        for key, value in logged[part].items():
            assert implied[part][key] == pytest.approx(value)


@pytest.mark.parametrize("prefix", ["Probability:", "PROBABILITY:", "probability : "])
def test_the_columns_of_each_arm_are_found_however_they_are_typed(saved, prefix):
    frame = simulated([[0.5, 0.5], [0.7, 0.3]], [0.3, 0.4], each=200)
    expected = ace.audit(saved(frame)).to_dict()
    assert (
        ace.audit(saved(frame.rename(columns=lambda name: name.replace("probability:", prefix)))).to_dict() == expected
    )


def test_an_arms_name_does_not_make_its_probabilities_an_unused_metric(saved):
    log = {"arm": ["A", "one-click"], "reward": [0, 1], "probability:A": 0.5, "probability:one-click": 0.5}
    assert "did not use" not in ace.audit(saved(log)).columns


def test_a_header_may_be_in_another_case_than_its_arms(saved):
    frame = simulated([[0.5, 0.5], [0.7, 0.3]], [0.3, 0.4], each=200)
    expected = ace.audit(saved(frame)).to_dict()
    assert ace.audit(saved(frame.rename(columns=str.lower))).to_dict() == expected


def test_arms_that_differ_only_in_case_stay_apart(saved):
    log = {"reward": 1, "probability:ab": 0.25, "probability:AB": 0.75}
    assert [arm.name for arm in ace.audit(saved(log | {"arm": ["AB", "AB"]})).status.arms] == ["ab", "AB"]
    with pytest.raises(ace.InputError, match="row 3: arm is 'Ab'"):
        ace.audit(saved(log | {"arm": ["AB", "Ab"]}))
    with pytest.raises(ace.InputError, match="row 3: arm is 'a'"):
        ace.audit(saved({"arm": ["A", "a"], "reward": 1, "probability:A": 1}))
