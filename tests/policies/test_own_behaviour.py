"""What a user's policy does is found by compiling or running it, whatever it calls things."""

import math
import os
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from interrupting import awaits_a_run, ctrl_c_once, is_in
from scipy import stats

import acebandits as ace
from acebandits.policies.custom.adapting import adapted
from acebandits.policies.models.selection import state_of
from acebandits.simulation.fast.selection import can_allocate

MEANS = [0.6, 0.5, 0.3]
NOISES = {
    "a SciPy distribution": lambda self, mean, t: stats.Normal(mu=mean, sigma=0.1).sample(),
    "a frozen one": lambda self, mean, t: stats.norm(mean).rvs(),
    "the system": lambda self, mean, t: mean + os.urandom(1)[0] / 999,
    "a new generator": lambda self, mean, t: np.random.default_rng().normal(mean),
    "a rare event": lambda self, mean, t: mean + (random.random() < 1e-9),
    "a rare event from SciPy": lambda self, mean, t: mean + (stats.Normal().sample() > 9),
    "a rare event of its own": lambda self, mean, t: mean + (self.rng.random() < 1e-9),
    "late rounds": lambda self, mean, t: mean + (np.random.rand() if t > 50_000 else 0),
}


@pytest.mark.parametrize("source", NOISES)
def test_random_numbers_are_found_whatever_their_source(source):
    class Noisy(ace.IndexPolicy):
        compile = False
        rng = np.random.default_rng()
        noisy = NOISES[source]

        def index(self, mean, pulls, t):
            return self.noisy(mean, t)

    with pytest.raises(ace.InputError, match="can only draw an arm"):
        ace.Agent(Noisy(), arms=["a", "b"])


def test_a_sample_from_scipy_gets_regret_alone():
    class Sampled(ace.IndexPolicy):
        asked = 0  # It changes as it is asked, which must not hide the draw.

        def index(self, mean, pulls, t):
            self.asked += 1
            return stats.Normal(mu=mean, sigma=1 / pulls).sample()

    assert ace.simulate(MEANS, Sampled(), horizon=10, runs=2)[0].epsilons == ()


def test_a_distribution_that_is_never_sampled_is_no_draw():
    class Quantile(ace.IndexPolicy):
        compile = False

        def index(self, mean, pulls, t):
            return stats.Normal(mu=mean, sigma=1 / pulls).icdf(0.9)

    assert ace.probabilities(Quantile(), [1, 9], [0, 9]).tolist() == [1, 0]


def test_the_compiler_finds_a_draw_in_any_branch():
    class Once(ace.IndexPolicy):
        def index(self, mean, pulls, t):
            return random.random() if t == 777 else mean

    assert not Once().knows_probabilities()


def test_a_draw_is_found_in_a_policy_for_a_fixed_number_of_arms():
    class Five(ace.Policy):
        compile = False
        prior = np.ones(5)

        def distribution(self, seen, out):
            out[:] = np.random.dirichlet(self.prior + seen.sums)

    assert not Five().knows_probabilities()


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("kind", [np.array, list])
def test_reading_a_table_or_a_name_like_random_changes_nothing(kind, compiled):
    class Tabled(ace.Policy):
        compile = compiled
        random, rvs, pending = 2.0, 1.0, 0.0
        table = kind([1.0, 3.0])

        def distribution(self, seen, out):
            out[0], out[1] = self.table[0] * np.sqrt(self.rvs), self.table[0 + 1] + self.random * self.pending

    assert bool(adapted(Tabled()).found.reason) != compiled
    assert can_allocate(Tabled())
    assert ace.probabilities(Tabled(), [5, 5], [1, 2]).tolist() == [0.25, 0.75]


def test_the_compiler_finds_state_in_any_branch():
    class Late(ace.Policy):
        shift, untouched = 0, 1.0

        def distribution(self, seen, out):
            out[:] = self.untouched + self.shift

        def review(self, seen):
            if seen.t == 777:
                self.shift += 0.5

    assert adapted(Late()).found.reason == ""
    assert {name: slot.kind for name, slot in state_of(Late()).items()} == {"_begun": bool, "shift": float}


def test_a_whole_number_that_is_given_a_fraction_keeps_it_or_is_refused():
    class Adding(ace.Policy):
        total = ace.state(0)

        def start(self, seen):
            self.total += 0.5

        def distribution(self, seen, out):
            out[0], out[1] = self.total, 1.5

    class Halving(ace.MOSS):
        def start(self, seen):
            self.horizon /= 2

    assert ace.probabilities(Adding(), [0, 0], [0, 0]).tolist() == [0.25, 0.75]
    with pytest.raises(ace.InputError, match="horizon holds whole numbers"):
        ace.probabilities(Halving(horizon=5), [0, 0], [0, 0])


def test_an_array_under_two_names_behaves_as_in_python():
    class Swapping(ace.Policy):
        weights: ace.Floats = ace.state(1.0)

        def replace(self):
            self.weights = np.arange(2.0)

        def start(self, seen):
            old = self.weights
            self.replace()
            self.weights += old

        def distribution(self, seen, out):
            out[:] = self.weights

    assert ace.probabilities(Swapping(), [0, 0], [0, 0]) == pytest.approx([1 / 3, 2 / 3])


class Secretive(ace.Policy):
    """From round 20 to 99, where no rehearsal looks, it does one thing more."""

    compile = False
    habit, count, table = "", 0, np.ones(3)

    def distribution(self, seen, out):
        out[:] = 1
        habit = self.habit if 20 <= seen.t < 100 else ""
        if habit == "draws":
            out[0] = np.random.rand()
        if habit == "peeks":
            out[0] += seen.pending[0]
        if habit == "counts":
            self.count += 1
        if habit == "writes":
            self.table[0] = 2


@pytest.mark.parametrize(
    ("habit", "line", "declared"),
    [
        ("draws", "add draws_at_random = True", {"draws_at_random": True}),
        ("peeks", "add uses_pending = True", {"uses_pending": True}),
        ("counts", "add count: float = ace.state", {"count": ace.state(0), "__annotations__": {"count": float}}),
        ("writes", "declare table = ace.state", {"table": ace.state(np.ones(3))}),
    ],
)
def test_what_a_rehearsal_missed_is_an_error_with_the_line_to_add(habit, line, declared):
    with pytest.raises(ace.InputError, match=f"failed in round 20: .*{line}"):
        ace.simulate(MEANS, Secretive(habit=habit), horizon=30, runs=2)
    mended = type("Mended", (Secretive,), declared)(habit=habit)
    assert ace.simulate(MEANS, mended, horizon=30, runs=2)[0].runs.pulls.sum() == 60


class Endless(ace.Policy):
    counted = False

    def distribution(self, seen, out):
        turn = 0.0
        for _ in range(10**18 if self.counted else 0):
            turn = math.cos(turn)
        while seen.t > 0:
            turn = math.cos(turn)
            if turn > 2 or seen.arm_count == 1:
                break
        out[:] = 1 + turn


class EndlessInPython(Endless):
    compile = False

    def distribution(self, seen, out):
        while 20 < seen.t < 100:
            pass
        out[:] = 1


def test_ctrl_c_stops_an_endless_loop_in_the_main_thread():
    assert ace.probabilities(Endless(), [0], [0]) == [1]
    for policy in (Endless(), Endless(counted=True)):
        adapted(policy)
        with ctrl_c_once(lambda: is_in("probabilities", "call")):
            ace.probabilities(policy, [0, 0], [0, 0])


@pytest.mark.parametrize("policy", [Endless(), EndlessInPython()])
def test_ctrl_c_stops_an_endless_loop_in_a_worker(policy):
    ace.simulate([0.5], policy, epsilons=[], horizon=5, runs=2)
    with ThreadPoolExecutor(1) as pool:
        with ctrl_c_once(awaits_a_run):
            ace.simulate(MEANS, policy, epsilons=[], horizon=50, runs=2, executor=pool)
        assert pool.submit(int, "7").result(timeout=120) == 7
