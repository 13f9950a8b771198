import json
import re

import pytest

import acebandits as ace
from acebandits.studies.file import read_study

PLAIN = """means = [0.6, 0.4]
policies = ["ucb1", "beta-thompson"]  # ε is next
epsilons = [0.05, 0.01]
horizon = 1e3
runs = 20
seed = 7
"""


def saved(folder, text, encoding="utf-8"):
    (folder / "study.toml").write_bytes(text.encode(encoding))
    return folder / "study.toml"


def test_a_file_from_windows_gives_the_numbers_of_simulate(cli, tmp_path, no_figures):
    done = cli("run", saved(tmp_path, PLAIN.replace("\n", "\r\n"), "utf-8-sig"), "--out", tmp_path / "out", "--json")
    expected = ace.simulate([0.6, 0.4], ["ucb1", "beta-thompson"], epsilons=[0.05, 0.01], horizon=1000, runs=20, seed=7)
    found = json.loads(done.out)
    assert [(arm["name"], arm["mean"]) for arm in found["arms"]] == [("A", 0.6), ("B", 0.4)]
    for got, wanted in zip(found["results"], expected.to_dict()["results"], strict=True):
        assert wanted.items() <= got.items()
    assert "beta-thompson" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_grids_and_every_kind_of_bandit(tmp_path):
    (tmp_path / "tests.csv").write_text("test,variant,visitors,conversions\nx,a,10,5\ny,a,10,1\nx,b,10,2\ny,b,10,3\n")
    text = """
        policies = [{ name = "epsilon-greedy:min_share=0.01", rate = [0.1, 0.2], ties = ["first"] }, { name = "ucb1" }]
        bandits = [
            [0.6, 0.4],
            { name = "normal", means = [0, 2], sds = [1, 3], names = ["p", "q"] },
            { name = "shop", arms = "tests.csv", by = "test" },
            { arms = "tests.csv", where = { test = "y" } },
            { random_arms = 3, alpha = [1, 2, 3] },
            { means = [3, 2], family = "poisson" },
        ]
    """
    found = read_study(saved(tmp_path, text))
    greedy = [ace.EpsilonGreedy(rate=rate, ties="first", min_share=0.01) for rate in (0.1, 0.2)]
    assert found["policies"] == [*greedy, ace.UCB1()]
    bandits = found["bandits"]
    assert list(bandits) == ["1", "normal", "shop/x", "shop/y", "4", "5", "6"]
    assert bandits["6"] == ace.Bandit([ace.Poisson(3), ace.Poisson(2)])
    assert bandits["normal"] == ace.Bandit([ace.Gaussian(0, 1), ace.Gaussian(2, 3)], ["p", "q"])
    assert bandits["4"] == bandits["shop/y"] == ace.Bandit.from_counts([1, 3], [10, 10], ["a", "b"])
    assert bandits["5"].alpha.tolist() == [1, 2, 3]


def test_a_policy_that_needs_epsilon_is_tried_at_each(tmp_path):
    study = ace.run_study(saved(tmp_path, PLAIN.replace('"ucb1"', '"set-epsilon-greedy"')))
    assert study.policies == ("set-epsilon-greedy:epsilon=0.05", "set-epsilon-greedy:epsilon=0.01", "beta-thompson")


def test_a_file_with_values_to_sweep(cli, tmp_path, no_figures):
    options = {"epsilons": [0.05, 0.01], "horizon": 1000, "runs": 20, "seed": 7}
    expected = ace.sweep([0.6, 0.4], ["ucb1", "beta-thompson"], {"c": [1, 2]}, **options)
    done = cli("run", saved(tmp_path, PLAIN + "over = { c = [1, 2] }"), "--out", tmp_path / "out")
    assert done.out == f"{expected}\n"
    several = PLAIN.replace("means = [0.6, 0.4]", "bandits = [[0.9, 0.1], [0.6, 0.4]]\nover = { c = [1, 2] }")
    assert ace.run_study(saved(tmp_path, several)).at(bandit="2", c=2)[0].regret.mean == expected[1][0].regret.mean


def test_a_file_may_sweep_what_its_policies_and_times_depend_on(tmp_path):
    text = 'means = [0.6, 0.4]\npolicies = ["paced-imed"]\ntimes = [2e5]\nover = { epsilon = [0.1], horizon = [1e6] }'
    assert read_study(saved(tmp_path, text))["over"] == {"epsilon": [0.1], "horizon": [1e6]}


def test_a_table_of_policies_gives_labels(tmp_path):
    text = PLAIN.replace('["ucb1", "beta-thompson"]', '{ ucb1 = "beta-thompson" }')
    assert read_study(saved(tmp_path, text))["policies"] == {"ucb1": ace.BetaThompson()}


def test_all_mistakes_are_reported_at_once_and_nothing_starts(cli, tmp_path):
    text = """
        horizn = 10
        runs = -1
        leaps = "no"
        seed = true
        policies = ["ucb", { name = "epsilon-greedy", rate = [0.1, 7] }, "beta-thompson", 3, "ucb1"]
        [[bandits]]
        means = [0.5, 1.5]
        [[bandits]]
        arms = "missing.csv"
        [[bandits]]
        means = [0, 1]
        sds = [1, 1]
        by = "test"
        batch = 5
    """
    failed = cli("run", saved(tmp_path, text), "--out", tmp_path / "out")
    assert (failed.code, failed.out, failed.err.count("\n")) == (2, "", 1)
    assert set(re.findall(r"\(\d+\) (\S+):", failed.err)) == {
        *("horizn", "runs", "leaps", "seed", "policies[1]", "policies[2]", "policies[3]", "policies[4]"),
        *("bandits[1].means", "bandits[2].arms", "bandits[3].by", "bandits[3].batch"),
    }
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "2 mistakes.*policies: none.*no bandit"),
        (PLAIN, "utf-16", "save it as UTF-8"),
        (PLAIN + "runs = 5", "utf-8", "not valid TOML"),
        (PLAIN + "bandits = [[0.5]]", "utf-8", "means: the file also has a list"),
        (PLAIN + "random_arms = 4", "utf-8", "only one of them"),
        (PLAIN + 'sds = [1, "2"]', "utf-8", "sds: .* give a valid number as entry 2"),
        (PLAIN + 'family = "normal"', "utf-8", "no family 'normal'; choose from"),
        (PLAIN + 'family = "poisson"\nsds = [1, 1]', "utf-8", "sds are for Gaussian"),
        (PLAIN + "batch = true", "utf-8", "batch: True will not do; give a valid number"),
        (PLAIN + "times = [5000]", "utf-8", "times: a time is 5000"),
    ],
)
def test_refusals(tmp_path, text, encoding, message):
    with pytest.raises(ace.InputError, match=message):
        read_study(saved(tmp_path, text, encoding))
