"""A plan's figures are those of a real agent, and its command starts that agent."""

import json
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from planning.live_runs import compared

import acebandits as ace
from acebandits.files.writing import write_csv
from acebandits.inference import evidence
from acebandits.inference.sequential import SequentialTest
from acebandits.inference.status import status
from acebandits.planning.runs import _leaders

PULLS, SUMS = [[5000, 5000], [1000, 19_000]], [[400, 440], [20, 420]]
COUNTS = "variant,visitors,conversions\ncontrol,300,60\nb,300,108\nc,300,132\n"
REVENUE = "variant,visitors,conversions,revenue\ncontrol,300,150,1200\nb,300,180,6000\nc,300,150,6000\n"


@pytest.mark.parametrize(
    ("text", "group", "options"),
    [
        (COUNTS, "policies", {"update_every": "2d", "warm_start": True, "policies": "beta-thompson:min_share=0.15"}),
        (COUNTS, "ab_tests", {"ab_days": 5, "window": "1d"}),
        (REVENUE, "policies", {"update_every": "12h", "window": "1d", "metric": "revenue", "cap": 60, "lift": "250%"}),
    ],
    ids=["a warm start", "A/B test with a window", "tracking revenue"],
)
def test_a_real_agent_agrees(tmp_path, text, group, options):
    (tmp_path / "arms.csv").write_text(text)
    usual = {"per_day": 120, "days": 6, "lift": "70%", "runs": 60, "policies": "tracking-thompson"}
    plan = ace.plan(tmp_path / "arms.csv", **usual | options)
    outcome = getattr(plan, group)[0]
    planned, real = compared(plan, outcome)
    error = ace.Estimate.of((real - planned)[:, :3])
    assert np.all(abs(error.mean) <= 4.8 * error.se + 1e-9)
    # The comparison is sharp enough to notice a day's shift, or a fifth of the loss.
    assert 4.8 * error.se[0] < 0.2 * outcome.lost.mean
    assert 4.8 * error.se[2] < 1.3
    assert 2 < planned[:, 2].mean() < outcome.test_days + 0.5


def test_the_plan_ships_the_leader_and_not_the_highest_mean():
    """The better arm gets most of its traffic once all rates have fallen."""
    totals = evidence.of_groups(np.array([[0.5, 0.5], [0.05, 0.95]]), *np.array([PULLS, SUMS, SUMS], float)).sum(axis=0)
    found = status(totals, "ab")
    assert found.arms[0].mean > found.arms[1].mean
    assert "ab"[_leaders(totals, SequentialTest(2))] == found.leader == "b"


NAMES = ["it's", '"$(echo no)" `x`; *', "--cap", "-5% off", "a,b", "[1, 2]", "naïve 日本 !!", "\\n\x1b[31m\nx", "007"]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("metric", ["conversions", "revenue"])
def test_the_command_runs_as_printed(cli, tmp_path, monkeypatch, metric):
    monkeypatch.chdir(tmp_path)
    write_csv("arms.csv", ["variant", "visitors", "conversions", "revenue"], [[n, 100, 3, 150] for n in NAMES])
    asked = ["plan", "--arms", "arms.csv", "--metric", metric, "--per-day", 9000, "--days", 9, "--runs", 50]
    asked += [
        "--policy",
        "beta-thompson:min_share=0.01,beta=20",
        "--control=-5% off",
        "--ab-days",
        9,
        "--window",
        "12h",
    ]
    printed, found = cli(*asked).out, json.loads(cli(*asked, "--json").out)
    assert "\x1b" not in printed
    [line] = [line for line in printed.splitlines() if line.startswith("  acebandits live create")]
    shell = subprocess.run(
        ["bash", "-c", f"acebandits() {{ printf '%s\\0' \"$@\"; }}; {line}"], capture_output=True, check=True
    )
    words = shell.stdout.decode().split("\0")[:-1]
    assert words == found["recommendation"]["arguments"][1:]
    assert cli(*words).code == 0
    with ace.Experiment.open("experiment.db") as experiment:
        rules = experiment.rules
        assert list(experiment.arms) == [*NAMES[:-2], "\\n [31m x", "007"]
    assert (str(rules.policy), rules.control) == (found["policies"][0]["policy"], "-5% off")
    assert (rules.epsilon, rules.high, rules.manual_updates) == (found["epsilon"], found["cap"] or 1, True)
    assert (rules.window, rules.update_every, rules.planned) == (43_200, 86_400, 76_500)


def test_the_command_reads_the_warm_start_that_the_plan_read(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text("site,variant,visitors,won\nx,a,900,90\nx,b,900,105\ny,a,900,500\ny,b,900,0\n")
    asked = ["--where", "site=x", "--successes-column", "won", "--warm-start", "--policy", "beta-thompson", "--json"]
    found = cli("plan", "--arms", "old.csv", "--per-day", 5000, "--days", 9, "--ab-days", 9, "--runs", 200, *asked)
    assert cli(*json.loads(found.out)["recommendation"]["arguments"][1:]).code == 0
    with ace.Experiment.open("experiment.db") as experiment:
        expected = ace.probabilities("beta-thompson", [900, 900], [90, 105])
        assert list(experiment.probabilities().values()) == pytest.approx(expected)


def test_the_command_finds_a_policy_of_ones_own(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my own.py").write_text(
        "import acebandits as ace\nclass Keen(ace.IndexPolicy):\n    compile = False\n    c = 1.0\n"
        "    def index(self, mean, pulls, t):\n        return mean + self.c / pulls\n"
    )
    plan = ace.plan([0.1, 0.5], per_day=200, days=4, ab_days=4, runs=20, policies="my own.py:Keen:c=2")
    assert cli(*shlex.split(plan.command)[1:]).out.startswith("Created the experiment 'default', with Keen:c=2")
