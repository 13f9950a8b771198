import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import acebandits as ace
from acebandits.simulation.parallel import workers

POLICIES = ["beta-thompson", "ucb1"]
OPTIONS = {"epsilons": [0.05], "horizon": 500, "runs": 300, "seed": 3}


class Forgetful(Executor):
    """Pickles what it is sent, and every so often is a new worker that has received nothing."""

    def __init__(self):
        self.sizes = []

    def submit(self, function, *arguments):
        message = pickle.dumps((function, arguments))
        self.sizes.append(len(message))
        if len(self.sizes) % 10 == 0:
            workers._job_cache.cache_clear()
        function, arguments = pickle.loads(message)
        future = Future()
        future.set_result(function(*arguments))
        return future


def draw(rng):
    return rng.random(3)


def test_a_process_pool_gives_the_same_bits_even_for_code_that_it_cannot_import():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for bandit, options in [
            ([0.6, 0.5], {"precision": 0.1, "runs": 3000}),
            (draw, {}),
            (ace.RandomBernoulli(2), {}),
        ]:
            far, near = (
                ace.simulate(bandit, POLICIES, executor=executor, **OPTIONS | options).to_dict(curves=True)
                for executor in (pool, None)
            )
            assert far == near


def test_a_large_bandit_is_not_sent_with_every_chunk():
    rng = np.random.default_rng(1)
    bandit = ace.Bandit.from_rewards({"a": rng.random(5000), "b": rng.random(5000)})
    executor, options = Forgetful(), OPTIONS | {"runs": 4000, "horizon": 20, "workers": 2}
    far = ace.simulate(bandit, "ucb1", executor=executor, **options)
    assert far.to_dict(curves=True) == ace.simulate(bandit, "ucb1", **options).to_dict(curves=True)
    assert np.median(executor.sizes) < 1000 < 100_000 < max(executor.sizes)


def test_a_worker_with_other_code_is_refused():
    serialised = workers.SerialisedJob("token", "another version", b"")
    with pytest.raises(ace.InputError, match="install the same versions"):
        workers.play([workers.Piece(serialised, 0, 1)], np.zeros(1, dtype=np.int64))


def test_what_is_not_an_executor_is_refused():
    with pytest.raises(ace.InputError, match="not an executor"):
        ace.simulate([0.6, 0.5], "ucb1", executor=ProcessPoolExecutor, **OPTIONS)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_endless_runs_in_other_processes(tmp_path):
    script = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
import acebandits as ace
from acebandits.simulation.parallel import progress, workers

def telling(*arguments, play=workers.play_runs):
    print("playing", flush=True)
    return play(*arguments)

workers.play_runs, progress._LONG_SECONDS = telling, float("inf")
with ProcessPoolExecutor(1, get_context("fork")) as pool:
    ace.simulate([0.5, 0.5], "ucb1", horizon=1e12, leaps=False, executor=pool)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, start_new_session=True, **pipes) as child:
        try:
            assert child.stdout.readline() == "playing\n"
            child.send_signal(signal.SIGINT)  # The worker gets no signal.
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
    assert not list(tmp_path.iterdir())
