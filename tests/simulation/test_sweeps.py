import json
import math

import numpy as np
import pytest
from matplotlib import pyplot

import acebandits as ace
from acebandits.simulation.parallel import workers

OPTIONS = {"horizon": 200, "runs": 40, "seed": 3}


def regrets(result):
    return [policy.runs.regret.tolist() for policy in result]


@pytest.fixture(scope="module")
def grid():
    policies = {"U_1": "ucb1:ties=first", "greedy": "epsilon-greedy"}
    return ace.sweep(lambda gap: [0.5, 0.5 - gap], policies, {"c": np.array([2, 0.5, 8]), "gap": [0.1, 0.3]}, **OPTIONS)


def test_each_point_has_the_numbers_of_simulate(grid):
    assert grid.points[:2] == ({"c": 2, "gap": 0.1}, {"c": 2, "gap": 0.3})
    alone = ace.simulate([0.5, 0.2], ["ucb1:ties=first,c=0.5", "epsilon-greedy"], epsilons=grid[0].epsilons, **OPTIONS)
    assert regrets(grid.at(gap=0.3, c=0.5)) == regrets(alone)
    assert grid.at(gap=0.3, c=0.5).settings["labels"]["U_1"] == alone[0].policy
    assert grid[0]["greedy"].runs is grid[2]["greedy"].runs  # A baseline is simulated once.
    assert len(json.loads(json.dumps(grid.to_dict(), allow_nan=False))["bandits"]) == 6


def test_the_table_is_tidy(grid):
    table = grid.to_pandas().query("measure == 'regret'")
    assert list(table.columns[:3]) == ["c", "gap", "policy"]
    assert table.set_index(["c", "gap", "policy"])["mean"][8, 0.3, "U_1"] == grid[5][0].regret.mean
    assert "\nc & gap & U\\_1 & greedy \\\\\n" in grid.to_latex()


def test_one_call_plots_a_line_for_each_policy_and_other_value(grid):
    lines = {line.get_label(): line.get_xydata().tolist() for line in grid.plot().lines}
    assert len(lines) == 4
    assert lines["U_1, gap=0.3"] == [[c, grid.at(c=c, gap=0.3)[0].regret.mean] for c in (0.5, 2, 8)]
    axes = grid.plot("sample_complexity", epsilon=0.01, against="gap")
    assert [line.get_label() for line in axes.lines] == ["U_1, c=2", "U_1, c=0.5", "U_1, c=8", "greedy"]
    assert axes.lines[0].get_ydata().tolist() == [grid[point][0].sample_complexity.mean[1] for point in (0, 1)]
    pyplot.close("all")


def test_the_number_of_arms_of_a_random_bandit_and_an_option():
    found = ace.sweep(lambda rng, arms: rng.random(arms), "ucb1", {"arms": [2, 3], "horizon": [10, 20]}, runs=4, seed=1)
    assert [(len(result.arms), result.horizon, result.is_random) for result in found][1:3] == [
        (2, 20, True),
        (3, 10, True),
    ]


def test_a_fact_of_the_bandit_is_told_only_to_a_policy_that_left_it_unset():
    policies = ["normal-thompson", "normal-thompson:sd=1"]
    found = ace.sweep(lambda sd: [ace.Gaussian(0, sd), ace.Gaussian(1, sd)], policies, {"sd": [3]}, **OPTIONS)
    assert list(found[0].settings["labels"].values()) == ["normal-thompson:sd=3", "normal-thompson:sd=1"]


def test_a_users_init_runs_again_for_each_value():
    class Derived(ace.IndexPolicy):
        def __init__(self, c=1.0):
            super().__init__()
            self.c, self.root = c, math.sqrt(c)

        def index(self, mean, pulls, t):
            return mean + self.root / pulls

    (found,) = ace.sweep([0.6, 0.4], Derived(), {"c": [100]}, **OPTIONS)
    assert regrets(found) == regrets(ace.simulate([0.6, 0.4], Derived(100), **OPTIONS))


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"gap": [0.1]}, "no policy has a parameter 'gap', and the bandit is no function of it"),
        ({"c": [1, -1]}, "at c=-1, ucb1's c is -1"),
        ({"c": []}, "give c a list"),
        ({"c": [math.nan]}, "give c a list"),
        ({"horizon": [10]}, "both swept and given"),
        ([1, 2], "by name"),
        ({"c": range(6000), "batch": range(1, 200)}, "1,194,000 points"),
    ],
)
def test_a_bad_sweep_is_refused(over, message):
    with pytest.raises(ace.InputError, match=message):
        ace.sweep([0.6, 0.4], "ucb1", over, **OPTIONS)


def test_a_sweep_in_a_folder_is_continued_and_opened(tmp_path, monkeypatch, no_figures):
    def swept(*horizons):
        return ace.sweep([0.6, 0.4], "ucb1", {"horizon": horizons}, epsilons=[0.05], runs=4, out=tmp_path)

    first = swept(50, math.inf)
    monkeypatch.setattr(workers, "play_runs", lambda *_: pytest.fail("it played again"))
    assert regrets(swept(math.inf)[0]) == regrets(ace.load_study(tmp_path / "earlier" / "1").at(horizon=math.inf))
    assert ace.load_study(tmp_path).seed == first.seed
    assert (tmp_path / "study.csv").read_text("utf-8-sig").startswith("horizon,policy,measure,")


def test_a_replay_must_last_as_long_as_each_point_says():
    with pytest.raises(ace.InputError, match="at horizon=50, a replay ends after 20 rounds"):
        ace.sweep(ace.Replay(np.eye(20, 2)), "ucb1", {"horizon": [10, 50]})
    with pytest.raises(ace.InputError, match="a replay ends after 10 rounds"):
        ace.sweep(lambda rows: ace.Replay(np.eye(rows, 2)), "ucb1", {"rows": [10, 20]})


def test_a_policy_that_cannot_forget_is_a_baseline():
    found = ace.sweep([0.6, 0.4], ["ucb1", "explore-then-commit"], {"last": [10, 50]}, **OPTIONS)
    assert list(found.at(last=50).settings["labels"].values()) == ["ucb1:last=50", "explore-then-commit"]
    with pytest.raises(ace.InputError, match="no policy has a parameter 'last'"):
        ace.sweep([0.6, 0.4], "explore-then-commit", {"last": [10, 50]})


def test_a_swept_horizon_leaves_the_other_options_as_given():
    options = {"epsilons": [0.1], "runs": 2, "seed": 1}
    found = ace.sweep([0.6, 0.4], "ucb1", {"horizon": [100, math.inf]}, regret_horizon=500, **options)
    assert [result.regret_horizon for result in found] == [100, 500]
    assert 123_456 in ace.sweep([0.6, 0.4], "ucb1", {"horizon": [2e5]}, times=[123_456], **options)[0][0].curves.times
