"""A job past a limit is refused before any of it is built."""

import gc
import math
from itertools import repeat

import numpy as np
import pytest

import acebandits as ace
from acebandits.jit.structs import Struct
from acebandits.simulation.parallel import chunks

ONES = np.broadcast_to(1, 10**12)  # It takes no memory until it is copied.


def simulate(bandit=(0.6, 0.4), **options):
    return ace.simulate(bandit, "ucb1", **options)


def plan(arms=(0.03, 0.04), days=28, **options):
    return ace.plan(arms, per_day=8000, days=days, **options)


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: simulate(repeat(0.5, 10**18)), "too many arms; the limit is 100,000"),
        (lambda: ace.Bandit.from_counts(ONES, ONES), "too many arms; the limit is 100,000"),
        (lambda: ace.RandomBernoulli(10**12), "from 1 to 100,000"),
        (lambda: simulate(horizon=1e13), "is 10,000,000,000,000; give a whole number from 1 to 1,000,000,000,000"),
        (lambda: simulate(runs=1e9), "from 1 to 100,000,000"),
        (lambda: simulate(epsilons=np.linspace(0.01, 0.1, 1001)), "the limit is 1,000"),
        (lambda: simulate(epsilons=repeat(0.1)), "the limit is 1,000"),
        (lambda: ace.bounds([0.6, 0.4], epsilons=repeat(0.1)), "the limit is 1,000"),
        (lambda: simulate(times=range(1, 10**10)), "too many times; the limit is 1,000,000"),
        (lambda: ace.simulate([0.6, 0.4], repeat("ucb1")), "too many policies"),
        (lambda: ace.study(repeat([0.6, 0.4]), "ucb1"), "too many bandits"),
        (lambda: simulate(seed=10**5000), "the seed is a number of over 60 digits"),
        (lambda: simulate(np.full((2, 1000), 0.5)), "a mean is .* give a finite number"),
        (lambda: simulate([ace.Discrete([-1e300, 1e300]), 0.5]), r"the limit is ±1e\+100"),
        (lambda: simulate([ace.Gaussian(0, 1e300), 0.5]), r"the limit is ±1e\+100"),
        (lambda: simulate([ace.Beta(1, 1, -1e300, 0), 0.5]), r"the limit is ±1e\+100"),
        (lambda: simulate([ace.Discrete([-1e-300, 0])]), "too narrow"),
        (lambda: ace.Agent("ucb1", arms=["a"], reward_range=(-1e300, 1e300)), r"the limit is ±1e\+100"),
        (lambda: simulate(runs=1e8), "the limit is 8 GB"),
        (lambda: simulate(horizon=1e9, delay=1e8), "in flight, and the limit is 10,000,000"),
        (lambda: ace.Agent("ucb1", arms=range(10**12)), "from 1 to 3,000"),
        (lambda: ace.Agent("beta-thompson", arms=["a", "b"]).choose_many(10**12), "from 0 to 1,000,000"),
        (lambda: ace.Agent("ucb1", arms=["a"]).choose_many(units=repeat("v")), "too many units; .* 1,000,000"),
        (lambda: ace.Agent("ucb1", arms=["a"]).change_arms(add=range(10**12)), "from 1 to 3,000"),
        (lambda: plan([0.1] * 51), "the limit is 50"),
        (lambda: plan(repeat(0.1)), "the limit is 50"),
        (lambda: plan(runs=1e5, policies=["ucb1", "ucb1:last=99"]), "ucb1:last=99 learns from one visitor at a time"),
        (lambda: ace.study([[0.5]] * 11, ["ucb1"] * 10_000), "110,000 simulations, and the limit is 100,000"),
        (lambda: plan(days=731), "from 1 to 730"),
        (lambda: plan(runs=1e6), "from 20 to 100,000"),
    ],
)
def test_a_job_past_a_limit_is_refused(job, message):
    with pytest.raises(ace.InputError, match=message) as refusal:
        job()
    assert len(str(refusal.value)) < 300
    assert "\n" not in str(refusal.value)


def test_a_job_takes_no_more_threads_than_have_room_for_its_state(monkeypatch):
    threads, pool = [], chunks._Scheduler
    monkeypatch.setattr(chunks, "_Scheduler", lambda *given: threads.append(given[1]) or pool(*given))
    monkeypatch.setattr("acebandits.simulation.playing.MAX_THREADS_BYTES", 24_000_000)
    for values in (10, 200_000):  # Each takes 32 bytes in each thread.
        simulate(ace.Bandit.from_rewards({"a": np.linspace(0, 1, values), "b": [0, 1]}), horizon=10, runs=2, workers=8)
    for delay in (200_000, 600_000):  # Too long for packs. A reward in flight takes 48 bytes.
        simulate(horizon=601_000, delay=delay, runs=2, workers=8)
    assert threads == [8, 3, 2, 1]


def test_precision_allows_as_many_runs_as_fit_unless_more_are_asked_for():
    means, options = np.linspace(0.1, 0.9, 1000), {"precision": 0.5, "horizon": 2, "epsilons": [], "seed": 1}
    result = ace.simulate(means, {str(label): "ucb1" for label in range(12)}, workers=1, **options)
    assert 50_000 < result.options["runs"] < 100_000
    with pytest.raises(ace.LimitError, match="the limit is 8 GB"):
        ace.simulate(means, ["ucb1"] * 12, runs=99_000, **options)


@pytest.mark.parametrize("options", [{"horizon": 1e6}, {"horizon": math.inf}, {"delay": 5}, {"certain_within": 0.1}])
def test_a_finished_job_frees_its_arrays_without_waiting_for_the_cycle_collector(options):
    def structs_left():
        ace.simulate([0.6, 0.4], "gaussian-thompson", **{"horizon": 100, "runs": 2, "workers": 1, **options})
        return sum(issubclass(type(each), Struct) for each in gc.get_objects())

    structs_left()
    gc.collect()
    gc.disable()
    try:
        before = structs_left()
        assert structs_left() <= before
    finally:
        gc.enable()
