"""Users' own policies, written as researchers write them."""

import logging
import math
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numba
import numpy as np
import pytest
from scipy import stats

import acebandits as ace
from acebandits.policies.catalogue import as_policy
from acebandits.policies.custom.adapting import adapted
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for, state_of
from acebandits.policies.settings import Setting
from acebandits.simulation.fast.selection import can_leap, packing
from acebandits.theory.finiteness import finiteness

MEANS = [0.6, 0.5, 0.3]
PULLS, SUMS = np.array([10.0, 4.0, 7.0]), np.array([6.0, 1.0, 5.0])
WIDTHS = np.array([1.0, 2.0])


def pulls_of(policy, means=MEANS, **options):
    settings = {"horizon": 200, "runs": 6, "seed": 1, "workers": 1, "leaps": False, "epsilons": []} | options
    return ace.simulate(means, policy, **settings)[0].runs.pulls


def in_python(policy_class):
    return type(policy_class.__name__, (policy_class,), {"compile": False})


def log_of(t):
    return np.log(t) if t > 1 else 0.0


@numba.njit
def root(x):
    return math.sqrt(x)


@dataclass
class Verbose(ace.IndexPolicy):
    """UCB1, the long way round."""

    c = 2
    mode = "wide"
    cap = None
    unused: float = ace.state()

    @property
    def width(self):
        return self.c * WIDTHS[0]

    @staticmethod
    def inverse(x):
        return 1 / x

    def bonus(self, pulls, t, power=1):
        return root(self.width * log_of(t)) * self.inverse(root(pulls)) ** power

    def index(self, m, n, t):
        parts = np.array([m, self.bonus(n, t)])
        return parts.sum() if self.mode == "wide" and self.cap is None else m


class Hedge(ace.Policy):
    rate = 0.1
    weights = ace.state(1.0)
    earned = 0  # Not declared as state, and not written as a float.

    def start(self, seen):
        self.weights[0] = 2.0

    def distribution(self, seen, out):
        out[:] = self.weights / self.weights.sum()

    def exploration(self, seen):
        return 0.3

    def update(self, seen, arm, pulls, total, chance):
        self.earned += total / 2
        self.weights[arm] *= math.exp(self.rate * total / chance / (1 + self.earned))
        self.weights /= self.weights.max()


def test_an_index_without_annotations_compiles_and_plays_as_the_built_in_does():
    assert adapted(Verbose()).found.reason == ""
    assert (pulls_of(Verbose()) == pulls_of("ucb1")).all()
    assert (pulls_of(Verbose(c=0)) != pulls_of("ucb1")).any()
    assert [str(Verbose(c=0.5)), str(Verbose(3, mode="narrow"))] == ["Verbose:c=0.5", "Verbose:c=3,mode=narrow"]


def test_state_starts_afresh_and_python_agrees_with_compiled_code():
    assert adapted(Hedge()).found.reason == ""
    assert ace.probabilities(Hedge(), [0, 0, 0], [0, 0, 0]) == pytest.approx([0.45, 0.275, 0.275])
    compiled = pulls_of(Hedge())
    assert (compiled == pulls_of(Hedge(), workers=3)).all()
    assert (compiled == pulls_of(in_python(Hedge)(), workers=3)).all()


class Flat(ace.BetaPosterior):
    def __init__(self, prior=1):
        self.prior = prior

    def posterior(self, pulls, total, squares):
        return self.prior + total, self.prior + pulls - total


def test_a_posterior_with_an_init_of_its_own():
    for policy in (Flat(2), in_python(Flat)(2)):
        assert str(policy) == "Flat:prior=2"
        expected = ace.probabilities("beta-thompson:alpha=2,beta=2", PULLS, SUMS)
        assert ace.probabilities(policy, PULLS, SUMS) == pytest.approx(expected, abs=1e-12)


class Halved(ace.EXP3):
    def __init__(self, share=0.2):
        self.share, self.min_share = share, share / 2

    def check(self):
        self.expect("share", self.share < 1, "below 1")


def test_an_init_of_its_own_survives_what_the_setting_fills_in(tmp_path):
    suited = Halved(0.4).suited_to(Setting(2))
    assert (str(suited), suited.min_share) == ("Halved:gamma=0.1,share=0.4", 0.2)
    ace.Experiment.create(tmp_path / "shop.db", Halved(0.4), arms=["a", "b"])
    shop = ace.Experiment.open(tmp_path / "shop.db", policy=Halved)
    shop.observe((first := shop.choose()).id, 1.0)
    weight = math.exp(0.1 / 2 / 0.5)
    assert shop.choose().probabilities[first.arm] == pytest.approx(0.2 + 0.6 * (0.05 + 0.9 * weight / (1 + weight)))
    with pytest.raises(ace.InputError, match="Halved's share is 1;"):
        pulls_of(Halved(1))


def test_a_parameter_need_not_be_a_number():
    class Rich(ace.IndexPolicy):
        prior: tuple[float, float] = (1.0, 2.0)
        shape: Callable[[float], float] = abs
        c: float | Literal["auto"] = "auto"
        version = "v0"

    assert (Rich().prior, Rich().shape, Rich().c, Rich(c="0.5").c) == ((1, 2), abs, "auto", 0.5)
    assert str(Rich(version="v1.0")) == "Rich:version=v1.0"


def test_unannotated_state_is_an_array_however_it_is_indexed():
    class Shifted(ace.EXP3):
        sliced, offset, last = ace.state(), ace.state(), ace.state()

        def review(self, seen):
            self.sliced = self.sliced[:] / 2
            self.offset = self.offset + self.offset[seen.arm_count - 1]
            self.last = seen.pulls[int(self.last)]

    assert [state_of(Shifted())[name].kind for name in ("sliced", "offset", "last")] == [ace.Floats, ace.Floats, float]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="earlier versions evaluate annotations at once")
def test_annotations_may_name_what_only_type_checkers_import():
    class Typed(ace.Policy):
        compile = False

        def __init__(self, weight: Real = 1.0):  # noqa: F821
            self.weight = weight

        def distribution(self, seen, out: Array):  # noqa: F821
            out[:] = self.weight

    assert ace.probabilities(Typed(), [0, 0], [0, 0]).tolist() == [0.5, 0.5]


def test_no_policy_passes_for_a_built_in_one():
    class Worst(ace.IndexPolicy):
        def __init__(self):
            self.name = "gaussian-thompson"

    assert ace.bounds(MEANS, Worst()).upper == []
    assert str(as_policy(type("ucb1", (Counting,), {}))) == "own-ucb1"


def test_a_whole_number_to_a_negative_power_is_a_fraction():
    class Halving(ace.Policy):
        base = 2

        def distribution(self, seen, out):
            for arm in range(seen.arm_count):
                power, half = self.base, seen.arm_count
                power **= -arm
                half **= -1
                out[arm] = self.base**-arm + pow(self.base, -arm) + power + seen.arm_count**-1 + half
            out **= seen.arm_count

    assert adapted(Halving()).found.reason == ""
    assert ace.probabilities(Halving(), [0, 0], [0, 0]) == pytest.approx(np.array([16, 6.25]) / 22.25)


def test_a_family_is_not_a_policy():
    with pytest.raises(ace.InputError, match="IndexPolicy is a family of policies; subclass it"):
        pulls_of(ace.IndexPolicy)


def test_our_methods_stay_inside_an_array_that_the_user_made():
    class Curious(ace.Uniform):
        length = 2
        row = ace.state()

        def start(self, seen):
            mine = np.full(4, 7.0)
            self.distribution(seen, mine[: self.length])
            self.row[:] = mine[1:3]

    assert adapted(Curious()).found.reason == ""
    model = model_for(Curious(), 2)
    model.call("prepare", History(2))
    assert model.rule.row.tolist() == [1, 7]
    with pytest.raises(ace.InputError, match="its start raised an error"):
        ace.probabilities(Curious(length=1), [0, 0], [0, 0])


def test_elimination():
    class Hasty(ace.EliminationPolicy):
        def margin(self, seen, epoch):
            return 3 / epoch

    assert not can_leap(Hasty())
    # A gap of 1 first exceeds 3 / epoch in the fourth epoch.
    assert ace.simulate([1, 0], Hasty(), epsilons=[0.5], horizon=50, runs=2)[0].sample_complexity.mean == [4]


def test_changed_formulas_lose_their_parents_claims():
    class Slower(ace.EpsilonGreedy):
        rate = 0.2

    class Worst(ace.EpsilonGreedy):
        name = "epsilon-greedy"

        def index(self, mean, pulls, t):
            return -ace.EpsilonGreedy.index(self, mean, pulls, t)

    class Fading(ace.EpsilonGreedy):
        monotone = True

        def exploration(self, seen):
            return 1 / seen.t

    bandit = ace.Bandit(MEANS)
    assert (Slower().rate, Slower().guarantee, can_leap(Slower())) == (0.2, "ε-ACE", True)
    assert finiteness(Slower(), bandit, 0.05).verdict == "finite"
    assert (Worst.name, Worst.guarantee, Worst.monotone, can_leap(Worst())) == ("Worst", "unknown", False, False)
    assert finiteness(Worst(), bandit, 0.05).verdict == "unknown"
    assert adapted(Worst()).found.reason == ""
    assert not can_leap(Fading())


def test_a_new_distribution_replaces_the_familys_way_of_picking():
    class Last(ace.GaussianThompson):
        def distribution(self, seen, out):
            out[-1] = 1

    assert (pulls_of(Last()) == [0, 0, 200]).all()


def test_a_built_ins_short_cuts_follow_a_new_formula():
    class Greedy(ace.UCB1):
        monotone = True

        def index(self, mean, pulls, t):
            return mean

    class Level(ace.UCB1):
        def level(self, t):
            return 0 * t

    for policy in (Greedy(), Level()):
        assert ace.simulate([1, 0], policy, epsilons=[], horizon=2000, runs=2)[0].regret.mean == 1


def test_leaps_and_packs_play_the_subclass_and_not_its_parent():
    class Impatient(ace.OptimisticEpsilonGreedy):
        monotone = True

        def index(self, mean, pulls, t):
            return mean + t / pulls if t > 1 else mean

    class Even(ace.GaussianThompson):
        monotone = True

        def posterior(self, pulls, total, squares):
            return (0.0, 1.0) if pulls >= 0 else (1.0, 1.0)

    for policy in (Impatient(epsilon=0.01), Even()):
        assert can_leap(policy)
        assert packing(policy)
        # The parents pull the arm that never pays a few times, and these about half the time.
        assert pulls_of(policy, means=[1, 0], leaps=True)[:, 1].min() > 60


@pytest.mark.parametrize("parent", ["UCBV", "IMED", "BayesUCB", "TopTwoThompson", "StudentThompson"])
def test_a_promise_gives_no_leaps_to_a_parent_without_them(parent):
    assert not can_leap(type("Hopeful", (getattr(ace, parent),), {"monotone": True})())


def test_a_leap_written_for_one_formula_is_not_used_for_another():
    class Bold(ace.DecayingEpsilonGreedy):
        monotone = True

        def index(self, mean, pulls, t):
            return mean + 1 / pulls

    assert not can_leap(Bold())


def test_a_probed_gap_follows_the_pulls_in_flight():
    class Restless(ace.Policy):
        probed = True

        def distribution(self, seen, out):
            out[1 if seen.pending[0] else 0] = 1

    result = ace.simulate([1, 0], Restless(), epsilons=[0.5], horizon=10, batch=10, runs=2)
    assert result[0].sample_complexity.mean == [9]


def test_an_edit_in_a_notebook_takes_effect():
    cell = {"ace": ace}
    source = "ARM = 0\ndef arm(): return ARM\nclass P(ace.Policy):\n def distribution(self, seen, out): out[arm()] = 1"
    exec(source, cell)
    policy = cell["P"]()
    for edit, arm in [("", 0), ("ARM = 1", 1), ("def arm(): return 2", 2)]:
        exec(edit, cell)
        assert adapted(policy).found.reason == ""
        assert ace.probabilities(policy, PULLS, SUMS)[arm] == 1


class Quantile(ace.IndexPolicy):
    def index(self, mean, pulls, t):
        return stats.norm.isf(0.1) / math.sqrt(pulls) + mean


def test_python_says_so_once_and_leaves_the_others_alone(caplog):
    with caplog.at_level(logging.WARNING, "acebandits"):
        both = ace.simulate(MEANS, ["ucb1", Quantile()], horizon=20, runs=6, seed=1, workers=2)
        assert ace.probabilities(Quantile(), PULLS, SUMS).tolist() == [0, 0, 1]
    (notice,) = [text for text in caplog.messages if "Quantile" in text]
    assert "runs slowly, in Python, because its index cannot be compiled" in notice
    assert "test_own.py, line" in notice
    alone = ace.simulate(MEANS, "ucb1", horizon=20, runs=6, seed=1)
    assert both.to_dict()["results"][0] == alone.to_dict()["results"][0]


class Counting:
    """Round robin, in a dict."""

    counts = {}  # noqa: RUF012

    def start(self, arm_count):
        self.arms = range(arm_count)

    def probabilities(self):
        turn = sum(self.counts.values()) % len(self.arms)
        return [float(arm == turn) for arm in self.arms]

    def update(self, arm, reward):
        self.counts[arm] = self.counts.get(arm, 0) + 1


def test_a_plain_object_gets_fresh_state_and_bad_rounds():
    result = ace.simulate(MEANS, Counting(), epsilons=[0.2], horizon=10, runs=7, workers=2)[0]
    assert (result.runs.pulls == [4, 3, 3]).all()
    assert result.sample_complexity.mean == pytest.approx([3])
    assert Counting.counts == {}
    with pytest.raises(ace.InputError, match="remembers things in Python objects"):
        ace.exact(MEANS, Counting(), horizon=3)


class Drawing:
    def __init__(self, source="given"):
        self.source, self.own = source, np.random.default_rng()

    def choose(self, rng):
        uniform = {"given": rng, "own": self.own, "numpy": np.random, "standard": random}[self.source].random()
        return int(3 * uniform)

    def update(self, arm, reward):
        pass


@pytest.mark.parametrize("source", ["given", "own", "numpy", "standard"])
def test_luck_is_seeded_for_each_run(source):
    before = np.random.get_state()[1].tolist(), random.getstate()
    pulls = pulls_of(Drawing(source))
    assert (pulls == pulls_of(Drawing(source), workers=3)).all()
    assert (pulls != pulls_of(Drawing(source), seed=2)).any()
    assert len(np.unique(pulls, axis=0)) > 2
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before


class Noisy(ace.IndexPolicy):
    plain = True  # Not to be taken for the object that a wrapper holds.

    def index(self, mean, pulls, t):
        return mean + np.random.normal() / pulls


@pytest.mark.parametrize("policy", [Drawing(), in_python(Noisy)()])
def test_a_policy_that_draws_in_python_gets_regret_alone_by_default(policy, caplog):
    result = ace.simulate(MEANS, [policy, "ucb1"], horizon=50, runs=4, seed=1)
    assert result[0].regret.mean > 0
    assert result[0].epsilons == ()
    assert "only regret is measured" in caplog.text
    alone = ace.simulate(MEANS, "ucb1", horizon=50, runs=4, seed=1)
    assert (result[1].runs.pulls == alone[0].runs.pulls).all()
    assert result.to_dict()["results"][1] == alone.to_dict()["results"][0]
    for refused in (
        lambda: ace.simulate(MEANS, policy, paths=True),
        lambda: result.pac(0),
        lambda: result.plot.bad_rounds(policies=0),
        lambda: ace.exact(MEANS, policy, horizon=3),
        lambda: ace.probabilities(policy, [0, 0], [0, 0]),
    ):
        with pytest.raises(ace.InputError, match="can only draw an arm"):
            refused()


def test_regret_alone_sits_beside_counts_in_every_output(cli, tmp_path, no_figures):
    (tmp_path / "p.py").write_text(
        "class P:\n def choose(self, rng): return int(rng.integers(2))\n def update(self, arm, reward): pass"
    )
    policies = ["--policy", f"{tmp_path}/p.py:P", "--policy", "ucb1"]
    done = cli("simulate", "--means", "0.6,0.4", *policies, "--horizon", 5, "--runs", 4, "--out", tmp_path / "out")
    assert "P can only draw an arm, so its bad rounds are counted only if you give ε" in done.out
    assert "number of bad rounds of ucb1" in (tmp_path / "out" / "report.html").read_text()
    result = ace.load(tmp_path / "out" / "result.npz")
    assert set(result.to_pandas().query("measure == 'sample_complexity'").policy) == {"ucb1"}
    assert np.isnan(result.to_xarray().sample_complexity.sel(statistic="mean")).all("epsilon").values.tolist() == [1, 0]
    assert result.difference().to_dict()["sample_complexity"] == []

    bandits, options = [[0.6, low / 20] for low in range(7)], {"horizon": 5, "runs": 4, "seed": 1}
    both = ace.study(bandits, [f"{tmp_path}/p.py:P", "ucb1"], out=tmp_path / "study", **options)
    drawing, counted = both.findings["results"]
    assert drawing["sample_complexity"] == []
    alone = ace.study(bandits, "ucb1", **options)
    assert counted["sample_complexity"] == alone.findings["results"][0]["sample_complexity"]
    assert "not counted" in str(both)


INDEX, WEIGHTS = ("IndexPolicy):\n def index(self, mean, pulls, t):", "Policy):\n def distribution(self, seen, out):")
MISTAKES = {
    f"{INDEX} return maen": r"NameError: name 'maen' is not defined \(<string>, line 2\)",
    f"{INDEX} mean": "the result was None; return one number",
    f"{INDEX} return (mean - 0.5) ** 0.5 if t > 9 else 1 / pulls": "index is NaN",
    f"{WEIGHTS} out[0] = seen.mean(10**9)": "index outside an array",
    f"{WEIGHTS} out[len(out)] = 1": "index outside an array",
    f"{WEIGHTS} seen.pulls[0] = out[0] = 1": "read-only",
    f"{WEIGHTS} seen.arm_count = 10**9": "cannot assign to field 'arm_count'",
    f"{WEIGHTS} return np.ones(3)": r"write them to out\[:\]",
    "NormalPosterior):\n def posterior(self, n, total, squares): return total / n, 1": "finite mean",
    "IndexPolicy):\n def index(self, mean, pulls): return mean": r"write index\(self, mean, pulls, t\)",
    "IndexPolicy):\n def idx(self, mean, pulls, t): return mean": "has no index method",
    "EXP3):\n def distribution(self, seen, out): ace.EXP3.distribution(self, seen, out)": "write the formula out",
    "UCB1):\n exploration = 0.1": "defines exploration, a name that UCB1 needs",
    "BetaThompson):\n probed = False": "defines probed",
    "Policy):\n def probabilities(self): pass": "write distribution",
    "UCB1):\n def __init__(self): self.scores = []": "sets scores",
    f"{INDEX} return rng.random()": "keep it on self",
    "Policy):\n def choose(self, seen, rng): return 3": "return a whole number from 0 to",
}


@pytest.mark.parametrize(("source", "message"), MISTAKES.items())
def test_a_mistake_is_one_clear_line(source, message, caplog):
    def play():
        cell = {"ace": ace, "np": np, "rng": np.random.default_rng()}
        exec(f"class P(ace.{source}", cell)
        pulls_of(cell["P"]())

    with pytest.raises(ace.InputError, match=message) as caught:
        play()
    assert "\n" not in str(caught.value)
    assert "slowly" not in caplog.text


def test_live_use_keeps_undeclared_numbers_and_refuses_what_it_cannot_do(tmp_path):
    shop = ace.Experiment.create(tmp_path / "shop.db", Hedge(), arms=["a", "b"], seed=1)
    agent = ace.Agent(Hedge(), arms=["a", "b"], seed=1)
    for _ in range(3):
        for user in (shop, agent):
            user.observe(user.choose().id, 1.0)
        shop = ace.Experiment.open(tmp_path / "shop.db", policy=Hedge)
    assert shop.choose().probabilities == pytest.approx(agent.choose().probabilities)
    with pytest.raises(ace.InputError, match="can only draw an arm"):
        ace.Agent(Drawing(), arms=["a", "b"])
    with pytest.raises(ace.InputError, match="remembers things in Python objects"):
        ace.Experiment.create(tmp_path / "other.db", Counting(), arms=["a", "b"])
    agent = ace.Agent(Counting(), arms=["a", "b"])
    agent.observe(agent.choose().id, 1.0)
    assert agent.choose().arm == "b"
