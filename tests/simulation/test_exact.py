import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from interrupting import ctrl_c_once, is_in
from numpy.testing import assert_allclose

import acebandits as ace
from acebandits.exact_values import exact as exact_module
from acebandits.exact_values.recursion import Recursion
from acebandits.exact_values.sufficient import in_units, reads_squares
from acebandits.jit.arrays import Floats
from acebandits.jit.lanes import padded
from acebandits.policies.elimination import EliminationPolicy
from acebandits.policies.fields import Snapshot
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for
from acebandits.policies.policy import Policy
from acebandits.policies.posterior import NormalPosterior
from acebandits.policies.settings import state
from acebandits.results.files import FILE_NAME
from acebandits.simulation.job import Job
from acebandits.simulation.options import Options

ORACLES = Path(__file__).parents[1] / "oracle"
D4, SMALL = (json.loads((ORACLES / f"exact_{name}.json").read_text()) for name in ("d4", "small"))
POLICIES = {
    "gaussian_ts": "gaussian-thompson",
    "beta_ts": "beta-thompson",
    "eps_greedy": "epsilon-greedy:ties=first",
    "ucb1": "ucb1:ties=first",
    "etc": "explore-then-commit:m=5",
}
RATINGS = ace.Bandit([ace.Discrete([1, 2, 3, 5], [1, 2, 0, 2]), ace.Discrete([1, 3, 5], [3, 4, 2])])


def spread(seen, arm):
    return seen.squares[arm] - seen.sums[arm] ** 2 / max(seen.pulls[arm], 1)


class Forgetful(Policy):
    """Uses all that a policy can: squares, the order of rewards, propensities, and counts of its calls."""

    scores: Floats = state(1.0)
    calls: float = state()

    def update(self, seen: History, arm: int, pulls: float, total: float, chance: float) -> None:
        self.scores[arm] = self.scores[arm] / 2 + total / chance

    def review(self, seen: History) -> None:
        self.calls += 1

    def distribution(self, seen: History, out: Floats) -> None:
        self.calls += 1
        for arm in range(seen.arm_count):
            out[arm] = self.scores[arm] + self.calls * spread(seen, arm)


class Hasty(EliminationPolicy):
    def margin(self, seen: History, epoch: float) -> float:
        return 0.6 / epoch


def every_history(bandit, policy, epsilon, horizon):
    """Bad rounds and regret, by playing each sequence of arms and rewards from its start. Nothing is merged."""
    model = model_for(policy, len(bandit))
    fresh = Snapshot(model.rule)

    def onwards(history):
        fresh.restore()
        seen, chances = History(len(bandit), bandit.scale), padded(len(bandit))
        model.call("prepare", seen)
        for arm, reward, chance in history:
            model.call("probabilities", seen, chances)
            model.call("observe", seen, arm, 1.0, reward, reward**2, chance)
            model.call("review", seen)
        model.call("probabilities", seen, chances)
        gap = chances @ bandit.gaps
        found = np.array([gap > epsilon, gap])
        for arm in np.flatnonzero(chances) if len(history) + 1 < horizon else ():
            law = bandit.arms[arm]
            for reward, likelihood in zip(bandit.rescale(law.values), law.probabilities, strict=True):
                if likelihood:
                    found += chances[arm] * likelihood * onwards([*history, (arm, reward, chances[arm])])
        return found

    return onwards([])


def states_after(rounds, bandit, policy):
    recursion = Recursion(Job.of(bandit, policy, Options(horizon=rounds + 1, tolerance=1e-300)))
    for table in recursion.tables():
        table.reserve(10_000)
    assert not recursion.call("advance", rounds, 10**9)
    return recursion.tables()[0].count


@pytest.mark.parametrize("case", D4["instances"], ids=lambda case: str(case["means"]))
def test_the_papers_example_in_every_round(case):
    found = ace.exact(case["means"], ["gaussian-thompson"], epsilons=[D4["eps"]], horizon=100)[0]
    assert_allclose(found.curves.sample_complexity.mean[:, 0], case["sample_complexity"], rtol=0, atol=1e-9)
    assert_allclose(found.curves.regret.mean, case["regret"], rtol=0, atol=1e-9)
    assert_allclose(found.curves.policy_gap.mean, np.diff(case["regret"], prepend=0), rtol=0, atol=2e-9)


def test_a_long_horizon_reaches_the_count_over_all_time():
    found = ace.exact([1, 0], "gaussian-thompson", epsilons=D4["eps"], horizon=5000)[0]
    assert found.sample_complexity.mean[0] == pytest.approx(D4["instances"][0]["infinite_horizon"], abs=1e-9)
    assert len(found.curves.times) < 40
    assert found.curves.policy_gap.mean @ np.diff(found.curves.times, prepend=0) == pytest.approx(found.regret.mean)


@pytest.mark.parametrize(
    "case", SMALL["cases"] + SMALL["tie_cases"], ids=lambda case: f"{case['policy']}{case['means']}"
)
def test_rational_arithmetic_agrees_even_where_a_gap_equals_epsilon(case):
    found = ace.exact(case["means"], POLICIES[case["policy"]], epsilons=SMALL["eps"], horizon=SMALL["T"])[0]
    for name in ("sample_complexity", "regret", "lenient_regret"):
        assert_allclose(getattr(found, name).mean, case[name], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("bandit", "policy", "horizon"),
    [(RATINGS, Forgetful(), 4), (ace.Bandit([0.5, 0.8, 0.3]), Hasty(), 8)],
    ids=["memory", "elimination"],
)
def test_policies_with_state_agree_with_playing_every_history(bandit, policy, horizon):
    epsilon = 0.4 * bandit.gaps.max()
    found = ace.exact(bandit, policy, epsilons=epsilon, horizon=horizon)[0]
    expected = every_history(bandit, policy, epsilon, horizon)
    assert 1 < expected[0] < horizon
    assert_allclose([found.sample_complexity.mean[0], found.regret.mean], expected, rtol=1e-12)


def test_simulation_agrees_in_the_users_units():
    options = {"epsilons": [0.1, 0.08], "horizon": 25}
    truth = ace.exact(RATINGS, "gaussian-thompson", **options)[0]
    sampled = ace.simulate(RATINGS, "gaussian-thompson", runs=20_000, seed=1, **options)[0]
    for name in ("sample_complexity", "regret", "lenient_regret", "pulls"):
        estimate = getattr(sampled, name)
        assert np.all(abs(estimate.mean - getattr(truth, name).mean) <= 5 * estimate.se + 1e-9)


def test_sums_merge_whatever_their_order_and_squares_do_not_split_them():
    tenths = ace.Bandit([ace.Discrete([0.1, 0.2, 0.3, 0.4])])
    assert states_after(30, tenths, ace.GaussianThompson()) == 3 * 30 + 1
    unrelated = ace.Bandit([ace.Discrete([1 / math.pi, 1 / math.e, 0.5**0.5])])
    assert states_after(30, unrelated, ace.GaussianThompson()) == math.comb(32, 2)


def test_equal_sums_tie_although_they_round_differently():
    # In doubles 0.1 + 0.2 > 0.15 + 0.15. The tie goes to the first arm, so only 0.2 + 0.2 wins for the second.
    bandit = ace.Bandit([ace.Constant(0.15), ace.Discrete([0.1, 0.2])])
    assert_allclose(ace.exact(bandit, "explore-then-commit:m=2", horizon=5)[0].pulls.mean, [2.75, 2.25])


def test_units_are_exact_for_fractions_and_never_overflow():
    units, denominator = in_units((np.array([1, 1.1, 2, 3.99, 4]) - 1) / 3, 1000)
    assert [Fraction(int(unit), denominator) for unit in units] == [0, *map(Fraction, ("1/30", "1/3", "299/300")), 1]
    values = np.random.default_rng(1).random(50)
    units, denominator = in_units(values, 1000)
    assert 1000 * denominator < 2**63
    assert_allclose(units / denominator, values, rtol=0, atol=1e-15)


def test_squares_are_kept_only_where_they_may_be_read():
    class Wary(NormalPosterior):
        def posterior(self, pulls, total, squares):
            return total / (pulls + 1), 1 + squares

    class Indirect(Policy):
        @classmethod
        def weights(cls, seen):
            return vars(seen)["squares"]

        def distribution(self, seen, out):
            out[:] = self.weights(seen)

    assert all(map(reads_squares, [Forgetful(), Wary(), Indirect(), ace.UCBV()]))
    blind = [ace.BetaThompson(), ace.UCB1(), ace.SETEpsilonGreedy(), ace.ExploreThenCommit(), Hasty()]
    assert not any(map(reads_squares, blind))


@pytest.mark.parametrize("tolerance", [0.5, 1e-3])
def test_dropped_states_are_reported_and_cost_no_more_than_promised(tolerance):
    case = SMALL["cases"][0]
    result = ace.exact(case["means"], "gaussian-thompson", epsilons=SMALL["eps"], horizon=40, tolerance=tolerance)
    missing = case["sample_complexity"] - result[0].sample_complexity.mean
    assert 0 < missing.min() <= missing.max() <= 40 * result[0].dropped_mass <= tolerance
    last_round = np.diff(result[0].curves.pulls.mean[-2:], axis=0).sum()
    assert last_round + result[0].dropped_mass == pytest.approx(1, abs=1e-12)
    assert f"{result[0].dropped_mass:.1e}" in str(result)


def test_one_arm_one_round_and_no_epsilon():
    assert ace.exact([0.3], "ucb1", horizon=7)[0].pulls.mean == pytest.approx([7])
    first = ace.exact([0.6, 0.4], "ucb1", epsilons=[], horizon=1).to_dict()["results"][0]
    assert (first["regret"]["mean"], first["sample_complexity"]) == (pytest.approx(0.1), [])


@pytest.mark.parametrize(
    ("bandit", "options", "cause"),
    [
        ([ace.Gaussian(0), 0.5], {}, "'A' has Gaussian rewards"),
        ([0.5, ace.Beta(1, 2)], {}, "'B' has Beta rewards"),
        (ace.RandomBernoulli(2), {}, "one fixed bandit"),
        ([0.6, 0.4], {"horizon": math.inf}, "need a last round"),
        ([0.6, 0.4], {"horizon": 0}, "the horizon"),
        ([0.6, 0.4], {"epsilons": [0]}, "above 0"),
        ([1, 0], {"epsilons": np.linspace(0.1, 0.9, 1000), "horizon": 3e5, "times": range(1, 300_000)}, "take 13 GB"),
        ([0.6, 0.4], {"tolerance": 5}, "below 1"),
        ([0.6, 0.4], {"budget": 1000}, "budget of 1e.03 states"),
        ([0.6, 0.4], {"horizon": 1e5}, r"by round \d\d;"),
        ([1, 0], {"horizon": 1e12}, "by round 2;"),
        (np.linspace(0, 1, 20), {}, r"fit in memory .* by round \d;"),
    ],
)
def test_refusals_come_early_and_name_the_cause(bandit, options, cause):
    with pytest.raises(ace.InputError, match=cause):
        ace.exact(bandit, "gaussian-thompson", **options)


def test_a_policy_without_sufficient_statistics_is_refused_as_such():
    with pytest.raises(ace.InputError, match=r"by round \d+, as it depends on the order of its rewards"):
        ace.exact([0.6, 0.4], Forgetful())


@pytest.mark.parametrize("policy", ["tracking-thompson", "contextual-thompson", "ucb1:last=5", "ucb1:half_life=5"])
def test_a_model_with_a_memory_of_its_own_is_refused(policy):
    with pytest.raises(ace.InputError, match="its states cannot be listed"):
        ace.exact([0.6, 0.4], policy, horizon=10)


def test_the_memory_limit_holds_where_the_forecast_misses(monkeypatch):
    monkeypatch.setattr(exact_module, "MAX_STATE_BYTES", 10_000)
    with pytest.raises(ace.InputError, match="fit in memory"):
        ace.exact([0.6, 0.4], "gaussian-thompson", horizon=20)


def test_ctrl_c_stops_a_job_of_many_minutes():
    ace.exact([0.6, 0.4], "beta-thompson", horizon=2)
    with ctrl_c_once(lambda: is_in("_solved", "call")):
        ace.exact([0.6, 0.4], "beta-thompson", horizon=400, budget=1e12)


def test_the_command(cli):
    arguments = ["exact", "--means", "1,0", "--policy", "gaussian-thompson", "--epsilon", 0.018, "--horizon", 100]
    (count,) = json.loads(cli(*arguments, "--json").out)["results"][0]["sample_complexity"]
    assert count["low"] == count["mean"] == count["high"] == pytest.approx(55.222446832)
    assert (count["se"], count["status"]) == (0, "finite")
    assert "55.22" in cli(*arguments).out
    refused = cli(*arguments[:-1], "inf")
    assert (refused.code, refused.out, refused.err.count("\n")) == (2, "", 1)


def test_a_folder_takes_the_same_result_again_and_refuses_another(cli, tmp_path, no_figures):
    arguments = ["exact", "--means", "0.6,0.4", "--policy", "ucb1", "--horizon", 10, "--out", tmp_path]
    same = ace.exact([0.6, 0.4], "ucb1", horizon=10)
    saved = same.save(tmp_path / FILE_NAME).read_bytes()
    assert cli(*arguments).code == 0
    assert "Exact values for 10 rounds" in (tmp_path / "report.html").read_text("utf-8")
    refused = cli(*arguments, "--epsilon", 0.1)
    assert (refused.code, refused.out) == (2, "")
    assert (tmp_path / FILE_NAME).read_bytes() == saved
