"""Bad rounds of policies that only draw an arm, and the bounds that a user's policy supplies."""

import math
import random

import numba
import numpy as np
import pytest
from checks import STANDARD_ERRORS, assert_agrees

import acebandits as ace
from acebandits.policies.custom.adapting import adapted

MEANS = [0.6, 0.5, 0.3]


def simulated(policy, means=MEANS, **options):
    return ace.simulate(means, policy, **{"horizon": 60, "runs": 4, "seed": 1, "workers": 1} | options)[0]


class Thompson(ace.Policy):
    def choose(self, seen, rng):
        return np.argmax(rng.normal(seen.sums / (seen.pulls + 1), 1 / np.sqrt(seen.pulls + 1)))


@pytest.mark.parametrize(("means", "exact"), [([1, 0], 55.222446832), ([1, 0, 1], 64.980835182)])
def test_thompson_sampling_that_only_draws_gives_the_exact_count(means, exact):
    """Few runs can show only a gross error. benchmarks/own_policy.py measures the bias."""
    found = simulated(Thompson(), means, epsilons=[0.018], horizon=100, runs=16, stress=False)
    assert adapted(Thompson()).found.reason == ""
    assert found.sampled
    assert abs(found.sample_complexity.mean[0] - exact) < 0.02 * exact + STANDARD_ERRORS * found.sample_complexity.se[0]


class Varied(ace.Policy):
    """It uses each method that we add to Numba's generator."""

    def choose(self, seen, rng):
        scores = rng.beta(1 + seen.sums, 1 + seen.pulls - seen.sums) + rng.gamma(seen.pulls + 1, scale=0.01)
        scores += rng.binomial(seen.pulls.astype(np.int64) * 9, 0.5) / 99 + rng.normal(size=3) + rng.normal()
        scores += rng.normal(seen.sums / 99, 1.0, size=(3, 3))[1] + rng.gamma(1.0, seen.pulls / 99, (2, 4, 3))[1, 2]
        likely = rng.choice(3, p=scores**2 / (scores**2).sum())
        return rng.choice(np.array([likely, rng.integers(3), rng.choice(3, size=2)[1]]))


def test_compiled_draws_are_numpys_own():
    in_python = type("InPython", (Varied,), {"compile": False})
    assert adapted(Varied()).found.reason == ""
    compiled, interpreted = (simulated(kind(), epsilons=[], horizon=200).runs.pulls for kind in (Varied, in_python))
    np.testing.assert_array_equal(compiled, interpreted)


def halves(values):
    return values / 2


def keep(kept, values):
    kept.append(values + 1)


class Temporaries(ace.Policy):
    """Its arrays outlive the turn of a loop, or the call, that made them. So they must not be on the stack."""

    def distribution(self, seen, out):
        kept = [seen.pulls * 1]
        for power in range(1, 4):
            kept.append(seen.pulls**power + 1)
            keep(kept, seen.sums * power)
        first, second = halves(seen.pulls), halves(seen.sums + 1)
        out[:] = kept[1] + kept[2] * kept[3] + kept[4] + first * second


TRACE = []


def trace(values):
    with numba.objmode():
        TRACE.append(values)


def test_an_array_that_is_handed_to_python_keeps_its_values():
    class Tracing(ace.Policy):
        def distribution(self, seen, out):
            trace(seen.pulls + 1)
            out[0] = 1

    simulated(Tracing(), epsilons=[], horizon=3, runs=1)
    assert {1, 2, 3} <= {values[0] for values in TRACE[-6:]}
    assert "objmode" in adapted(Tracing()).found.reason


@pytest.mark.parametrize("arm_count", [3, 128, 129])
def test_temporary_arrays_keep_their_values(arm_count):
    n = np.arange(arm_count) + 1.0
    weights = n + 1 + (n / 2 + 1) * (n**2 + 1) + n + 1 + n / 2 * (n / 2 + 1) / 2
    assert adapted(Temporaries()).found.reason == ""
    assert ace.probabilities(Temporaries(), n, n / 2) == pytest.approx(weights / weights.sum())


def test_numpys_own_functions_take_a_parameter_for_each_arm_unless_they_are_reseeded():
    class Legacy(ace.Policy):
        def choose(self, seen, rng):
            return np.argmax(np.random.normal(seen.sums / (seen.pulls + 1), 1 / np.sqrt(seen.pulls + 1)))

    class Reseeding(ace.Policy):
        def choose(self, seen, rng):
            np.random.seed(1)
            return int(np.random.normal() > 0)

    assert adapted(Legacy()).found.reason == ""
    np.testing.assert_array_equal(*(simulated(kind(), epsilons=[]).runs.pulls for kind in (Legacy, Thompson)))
    assert simulated(Reseeding(), epsilons=[]).runs.pulls.max(axis=1).tolist() == [60] * 4


class Noisy(ace.IndexPolicy):
    rng = np.random.default_rng()

    def index(self, mean, pulls, t):
        return mean + (np.random.normal() + random.random() + self.rng.random()) / pulls


class Restless(ace.Policy):
    """It changes its state as it chooses, and an array only now and then. Every third round has a gap of 0.15."""

    turn: int = ace.state(0)
    marks: ace.Floats = ace.state()

    def choose(self, seen, rng):
        self.turn += 1
        if self.marks[1] > seen.pulls[1]:
            return 2  # It sees a mark that only a redraw can have made.
        if self.turn % 3:
            return 0
        if rng.random() < 0.25:
            self.marks[1] += 1
            return 1
        return 2 if rng.random() < 5 / 9 else 0


class RestlessObject:
    def __init__(self):
        self.turn, self.chosen, self.heard = 0, [], 0

    def choose(self, rng):
        self.turn += 1
        arm = 2 if len(self.chosen) > self.heard else 0 if self.turn % 3 else 2 * (np.random.rand() < 0.5)
        self.chosen.append(arm)
        return arm

    def update(self, arm, reward):
        self.heard += 1


@pytest.mark.parametrize("policy", [Thompson(), Noisy(), Restless(), RestlessObject()], ids=lambda p: type(p).__name__)
def test_redraws_leave_the_run_as_it_was(policy):
    counted, alone = (simulated(policy, epsilons=epsilons, horizon=15) for epsilons in ([0.04], []))
    np.testing.assert_array_equal(counted.runs.pulls, alone.runs.pulls)
    assert len(np.unique(counted.runs.pulls, axis=0)) > 1
    if isinstance(policy, ace.Policy):
        assert adapted(policy).found.reason == ""
        again = simulated(policy, epsilons=[0.04], horizon=15, workers=2)
        np.testing.assert_array_equal(counted.runs.sample_complexity, again.runs.sample_complexity)
    if "Restless" in counted.policy:
        assert (counted.runs.sample_complexity == 5).all()


class Coin(ace.Policy):
    def choose(self, seen, rng):
        return int(rng.random() < 0.5)


def test_with_contexts_the_gap_is_their_average():
    bandit = ace.Contextual([[0], [1]], [[0.9, 0.1], [0.5, 0.5]])  # The gap is 0.2, from 0.4 and 0.
    counted, alone = (simulated(Coin(), bandit, epsilons=epsilons) for epsilons in ([0.1, 0.3], []))
    assert counted.sample_complexity.mean == pytest.approx([60, 0], abs=3)
    np.testing.assert_array_equal(counted.runs.pulls, alone.runs.pulls)


def test_an_index_that_draws_is_counted_by_default():
    result = ace.simulate(MEANS, [Noisy(), "ucb1"], horizon=20, runs=4, seed=1)
    assert result[0].epsilons == result[1].epsilons
    assert "The policy gap of Noisy was estimated by sampling" in str(result)


class Keeper(ace.Policy):
    """It takes each arm in turn, and then pulls the second arm if a reward of the first, picked at random, was 0."""

    rewards = ace.state(size=100)

    def choose(self, seen, rng):
        if seen.pulls[0] < 4:
            return 0
        return int(self.rewards[0, rng.integers(4)] == 0)

    def update(self, seen, arm, pulls, total, chance):
        self.rewards[arm, int(seen.pulls[arm]) - 1] = total


def test_a_table_keeps_rewards_in_compiled_code():
    found = simulated(Keeper(), [0.5, 0.1], epsilons=[0.25], horizon=24, runs=400, stress=False)
    assert adapted(Keeper()).found.only_reads_arrays
    assert_agrees(found.sample_complexity, [20 * 5 / 16])  # Three or four of the first four rewards were 0.
    with pytest.raises(ace.InputError, match="index outside an array"):
        simulated(Keeper(), [1, 0], horizon=101)


def test_a_table_that_would_fill_memory_is_refused():
    class Hoarder(Keeper):
        rewards = ace.state(size=10**7)

    with pytest.raises(ace.LimitError, match="the limit is 50,000,000"):
        simulated(Hoarder(), [0.5] * 6)


class Patient(ace.Policy):
    """It pulls the last arm until that has paid 0 twice, and then the first."""

    zeros: float = ace.state()
    claim = "finite"

    def distribution(self, seen, out):
        out[seen.arm_count - 1 if self.zeros < 2 else 0] = 1

    def update(self, seen, arm, pulls, total, chance):
        self.zeros += (arm > 0) * (pulls - total)

    def finiteness(self, means, epsilon):
        return self.claim if means[0] > means[1] else "infinite"

    def remaining_bad_rounds(self, seen, means, epsilon):
        return (2 - self.zeros) / (1 - means[-1]) if means[0] == means.max() else math.inf


def test_a_users_own_bound_stops_its_runs():
    options = {"epsilons": [0.01], "horizon": math.inf, "regret_horizon": 1, "runs": 400}
    found = simulated(Patient(), [0.9, 0.8], **options)
    assert (found.status, found.outlooks[0][0]) == (("finite",), "finite")
    assert_agrees(found.sample_complexity, [10])
    assert found.runs.rounds.max() < 1000
    assert simulated(Patient(), [0.8, 0.9], **options).status == ("infinite",)
    with pytest.raises(ace.InputError, match="finiteness gave 'maybe'"):
        simulated(Patient(claim="maybe"), [0.9, 0.8], **options)


@pytest.mark.parametrize("claim", ["zero", "finite", "infinite"])
def test_a_users_own_verdict_does_not_cover_delays(claim):
    prompt, late = (
        simulated(Patient(claim=claim), [0.9, 0.8], epsilons=[0.01], horizon=9, runs=2, delay=d) for d in (0, 3)
    )
    assert (prompt.outlooks[0][0], late.outlooks[0][0]) == (claim, "unknown")


def test_check_policy_catches_a_bound_that_is_too_low():
    class Hopeful(Patient):
        def remaining_bad_rounds(self, seen, means, epsilon):
            return 0.0

    check = "its bound covers the bad rounds to come"
    assert check in ace.check_policy(Patient()).passed
    with pytest.raises(ace.ContractError, match=f"FAILED +{check}"):
        ace.check_policy(Hopeful())


def test_a_subclass_with_another_rule_loses_the_bound_and_the_verdict():
    class Hasty(Patient):
        def distribution(self, seen, out):
            out[1] = 1

    found = simulated(Hasty(), [0.9, 0.8], epsilons=[0.01], horizon=math.inf, regret_horizon=1, budget=100)
    assert (found.status, found.outlooks[0][0]) == (("censored",), "unknown")
