import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

import acebandits as ace

POLICIES = ["beta-thompson", "ucb1"]
OPTIONS = {"epsilons": [0.05], "horizon": 200, "runs": 30, "seed": 1}
BANDITS = {"wide": [0.9, 0.1], "close": [0.5, 0.4, 0.3]}


def test_a_bandits_numbers_ignore_its_name_and_its_neighbours():
    both = ace.study(BANDITS, POLICIES, **OPTIONS)
    alone = ace.study([BANDITS["close"]], POLICIES, **OPTIONS | {"epsilons": iter([0.05])})
    again = ace.simulate(BANDITS["close"], POLICIES, **OPTIONS | {"seed": both["close"].seed})
    assert both["close"].to_dict(curves=True) == alone["1"].to_dict(curves=True) == again.to_dict(curves=True)
    reseeded = ace.study(BANDITS, "ucb1", **OPTIONS | {"seed": 2})
    assert len({result.seed for result in (*both, *reseeded)}) == 4


def test_one_bandit_on_its_own_is_a_plain_simulation():
    options = OPTIONS | {"epsilons": None}
    assert str(ace.study([0.6, 0.4], POLICIES, **options)) == str(ace.simulate([0.6, 0.4], POLICIES, **options))


def test_averages_of_known_values():
    # Explore-then-commit pays m times the gap on constant arms, in 2m rounds of which m are bad.
    bandits = [[ace.Constant(1), ace.Constant(1 - gap)] for gap in (0.125, 0.25, 0.75)]
    policies = ["explore-then-commit:m=8", "explore-then-commit:m=16"]
    study = ace.study(bandits, policies, **OPTIONS | {"epsilons": [0.2]})
    short, long = study.to_dict()["results"]
    assert short["regret"] == {"mean": 3, "se": 0, "low": 3, "high": 3, "median": 2, "lowest_share": 1}
    assert long["best_arm_share"] == pytest.approx(0.92)
    (count,) = long["sample_complexity"]
    assert (count["mean"], count["median"], count["lowest_share"]) == pytest.approx((32 / 3, 16, 1 / 6))
    assert "explore-then-commit:m=8 had the least regret: 3 on average" in str(study)


def test_the_error_of_an_average_matches_its_spread_between_seeds():
    bandits = [[0.5 + step / 1000, 0.3] for step in range(4)]
    options = {"epsilons": [], "horizon": 50, "runs": 20, "times": [], "workers": 1}
    found = [ace.study(bandits, "ucb1", seed=s, **options).findings["results"][0]["regret"] for s in range(100)]
    typical = math.sqrt(np.mean([regret["se"] ** 2 for regret in found]))
    # Bandits with the same luck would double the spread.
    assert np.std([regret["mean"] for regret in found]) == pytest.approx(typical, rel=0.3)


def test_copies_of_a_bandit_do_not_narrow_the_interval():
    study = ace.study([[0.6, 0.4]] * 4, "ucb1", **OPTIONS)
    average = study.findings["results"][0]["regret"]
    assert {name: average[name] for name in ("mean", "se", "low", "high")} == pytest.approx(
        study[0][0].regret.to_dict()
    )


def test_one_infinite_bandit_makes_the_average_infinite():
    bandits = [[0.9, 0.1], [0.5, 0.49], [0.5, 0.48]]
    study = ace.study(bandits, "epsilon-greedy:rate=0.5", **OPTIONS | {"horizon": math.inf, "runs": 1})
    (count,) = json.loads(json.dumps(study.to_dict(), allow_nan=False))["results"][0]["sample_complexity"]
    assert (count["status"], count["mean"], count["median"]) == ("infinite", None, 0)
    assert "infinite on 1" in str(study)
    assert study.to_pandas().query("measure == 'sample_complexity'")["mean"].tolist() == [math.inf, 0, 0]


def test_default_epsilons_follow_the_scale_and_only_shared_ones_are_averaged():
    study = ace.study([[0.6, 0.4], [ace.Constant(0), ace.Constant(12)]], "ucb1", **OPTIONS | {"epsilons": None})
    assert [result.epsilons for result in study] == [(0.1, 0.01, 0.001), (1, 0.1, 0.01)]
    assert [entry["epsilon"] for entry in study.findings["results"][0]["sample_complexity"]] == [0.1, 0.01]
    assert "differ in scale" in str(study)
    assert "rising for ever on 2" in str(study)


@pytest.mark.parametrize(
    ("bandits", "options", "message"),
    [
        ([], {}, "no bandits"),
        ({"a": [0.5], "b": [1.5]}, {}, "on bandit 'b', a mean of 1.5"),
        ({1: [0.5], "1": [0.4]}, {}, "2 bandits are named '1'"),
        ([[0.5], [ace.Gaussian(0)]], {}, "on bandit '2', beta-thompson needs bounded"),
        (BANDITS, {"times": 5000}, "a time is 5000"),
        (BANDITS, {"horizn": 5}, "did you mean 'horizon'"),
        ([[0.5, 0.4]] * 100, {"runs": 1e7}, "give a folder"),
    ],
)
def test_refusals(bandits, options, message):
    with pytest.raises(ace.InputError, match=message):
        ace.study(bandits, POLICIES, **OPTIONS | options)


def test_the_folder_holds_everything_and_names_stay_text(tmp_path, no_figures):
    names = ["=1+1", "../<script>alert(1)</script>", "$x^$ \x1b[2J 日本語"]
    bandits = dict(zip(names, [*BANDITS.values(), ace.RandomBernoulli(2)], strict=True))
    in_memory = ace.study(bandits, POLICIES, **OPTIONS)
    ace.study(bandits, POLICIES, out=tmp_path / "out", **OPTIONS)
    (tmp_path / "out" / "progress.db").unlink()
    study = ace.load_study((tmp_path / "out").rename(tmp_path / "moved"))
    assert [r.to_dict(curves=True) for r in study] == [r.to_dict(curves=True) for r in in_memory]
    assert str(study) == str(in_memory)
    assert "\x1b" not in str(study)
    assert "<script>" not in (tmp_path / "moved" / "report.html").read_text("utf-8")
    with (tmp_path / "moved" / "study.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 3 * 2 * 3
    assert (rows[0]["bandit"], float(rows[0]["mean"])) == ("'=1+1", study[0][0].regret.mean)


def test_the_report_of_many_bandits_shows_their_spread_and_lists_the_hardest(tmp_path):
    ace.study({f"gap {gap}%": [0.5, 0.5 - gap / 100] for gap in range(31)}, "ucb1", out=tmp_path, **OPTIONS)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == 2
    assert "The spread of bad rounds at ε = 0.05" in page
    assert "gap 30%" in page
    assert "gap 0%" not in page


def test_a_study_saved_in_the_first_format_opens():
    study = ace.load_study(Path(__file__).with_name("study-format-1"))
    assert study.bandits == ("wide", "narrow")
    assert study["narrow"][0].regret.mean == 2
    assert study.to_pandas().query("measure == 'regret'")["mean"].tolist() == [6, 2]
    assert "lost 4 on average" in str(study)


def test_every_test_in_a_file_from_the_command_line(cli, tmp_path):
    path = tmp_path / "tests.csv"
    path.write_text("test,variant,visitors,conversions\nx,a,10,5\ny,a,10,1\nx,b,10,2\ny,b,10,3\n")
    usual = ["--policy", "ucb1", "--epsilon", 0.05, "--horizon", 200, "--runs", 30, "--seed", 1, "--json"]
    found = json.loads(cli("simulate", "--arms", path, "--by", "test", *usual).out)
    expected = ace.study({"x": [0.5, 0.2], "y": [0.1, 0.3]}, "ucb1", **OPTIONS)
    assert found["results"] == expected.findings["results"]
    assert found["arms"][2] == {"bandit": "y", "name": "a", "mean": 0.1}

    drawn = json.loads(cli("simulate", "--random-arms", 3, "--prior", "1,9", *usual).out)
    assert drawn == ace.simulate(ace.RandomBernoulli(3, 1, 9), "ucb1", **OPTIONS).to_dict()
    for clash in (["--random-arms", 3, "--means", 0.5], ["--prior", "1,9", "--means", 0.5], ["--by", "test"]):
        assert cli("simulate", *clash, *usual).code == 2
