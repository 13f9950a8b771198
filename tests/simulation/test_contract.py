"""Every built-in policy keeps the contract, and each check catches a policy that does not."""

import itertools
import math

import numpy as np
import pytest

import acebandits as ace
from acebandits.contract import contract
from acebandits.contract.bench import departs
from acebandits.policies.naming import names
from acebandits.simulation.fast import selection
from acebandits.simulation.stepper import Stepper


@pytest.mark.parametrize("name", names())
def test_a_built_in_policy_keeps_the_contract(name):
    assert len(ace.check_policy(name).passed) >= 7 - (name == "contextual-thompson")  # It hears no batch at once.


def test_a_split_for_two_arms_keeps_the_contract():
    assert "it works with one arm" in ace.check_policy("fixed-split:weights=90/10").passed


def test_the_promise_of_a_users_weights_is_checked():
    class Stubborn(ace.WeightsPolicy):
        monotone = True

        def log_weight(self, mean, best, pulls):
            return pulls * (best - mean)

    with pytest.raises(ace.InputError, match="its weight falls as the mean rises"):
        contract._is_monotone(Stubborn(), 0)


def failures(policy):
    with pytest.raises(ace.ContractError, match="fails the contract") as caught:
        ace.check_policy(policy)
    return " ".join(f"{check}: {why}" for check, why in caught.value.failures.items())


CLOCK = itertools.count()


class Faulty:
    def __init__(self, fault=""):
        self.fault, self.turn = fault, 0

    def start(self, arm_count):
        self.weights = np.arange(1.0, arm_count + 1)
        if self.fault == "shared":
            self.weights[0] += next(CLOCK) % 5
        if self.fault == "lonely":
            self.weights[1] = 2

    def probabilities(self):
        return self.weights

    def update(self, arm, reward):
        if self.fault == "negative" and arm == 2:
            self.weights[0] = -1


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        ("negative", "are a distribution: its probabilities are negative"),
        ("shared", "the same runs: they differed"),
        ("lonely", "with one arm: in its start, IndexError"),
    ],
)
def test_a_faulty_object_is_caught(fault, found):
    assert found in failures(Faulty(fault))


def test_a_sound_object_passes():
    assert len(ace.check_policy(Faulty()).passed) == 6


class Careless(ace.Policy):
    """It overflows, and divides by nothing."""

    def distribution(self, seen, out):
        for arm in range(seen.arm_count):
            out[arm] = math.exp(seen.sums[arm] / 1e6) * (1 if seen.t > 1 or seen.pending[arm] == 0 else math.nan)


class CarelessStepper(Stepper):
    """It neither picks nor shares out as the rule says."""

    follows = can_allocate = staticmethod(lambda policy: True)

    def pick(self, run):
        run.report(run.environment.mean_gap, 0.0, 1.0)
        return 0 if run.rng.uniform() < 0.15 else run.rng.below(run.seen.arm_count)

    def allocate(self, run, rounds):
        run.shares[:] = 0
        run.shares[0] = rounds


def test_a_careless_policy_or_stepper_is_caught(monkeypatch):
    monkeypatch.setitem(selection._STEPPERS, Careless, CarelessStepper)
    found = failures(Careless())
    for check in ("pulls follow its probabilities", "batches follow", "no feedback yet", "huge counts"):
        assert check in found


class Restless(ace.IndexPolicy):
    monotone = True

    def index(self, mean, pulls, t):
        return mean - (mean - 1 / pulls) * 3 * (t % 32 > 28)


def test_a_false_promise_is_caught():
    found = failures(Restless())
    assert "as it declares: its index falls" in found
    assert "leaps agree with stepping: the p" in found


def test_forgetting_hides_no_false_promise():
    with pytest.raises(ace.InputError, match="its index falls"):
        contract._is_monotone(Restless(half_life=100), 0)


def test_false_alarms_are_as_rare_as_the_bounds_say():
    """At a level of 5%, where the rate can be measured."""
    rng, chances = np.random.default_rng(0), np.tile([0.1, 0.3, 0.6], (100, 1))
    assert sum(departs(chances, rng.multinomial(5, chances), 5, 0.05) for _ in range(200)) <= 24
    assert sum(contract.differ(*rng.random((2, 500)), 0.05) for _ in range(200)) <= 24
