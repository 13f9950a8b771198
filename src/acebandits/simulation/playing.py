"""Playing a range of a job's runs, on this thread's engine."""

import threading
from contextlib import nullcontext
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from acebandits.bandits.linear import Linear
from acebandits.errors import InputError
from acebandits.jit.arrays import Ints, Matrix
from acebandits.jit.interrupts import interruptible
from acebandits.jit.structs import Struct
from acebandits.limits import MAX_THREADS_BYTES
from acebandits.simulation.assembly import new_engine
from acebandits.simulation.engine import Engine
from acebandits.simulation.fast.pack import pack_of
from acebandits.simulation.job import Job
from acebandits.simulation.random_bandits import RandomBandit, RandomBernoulli

_engines = threading.local()  # Each thread keeps the engine of the job that it last played.
_spare_engines: WeakKeyDictionary[Job, Engine] = WeakKeyDictionary()


def play_runs(job: Job, first_run: int, runs: int, stop: Ints | None = None) -> Matrix:
    """A row for each run. Setting `stop[0]` from another thread ends it early, with useless rows."""
    engine = engine_for(job)
    engine.run.stop = np.zeros(1, dtype=np.int64) if stop is None else stop
    out = np.zeros((runs, job.row_length))
    try:
        with nullcontext() if job.policy.is_built_in() else interruptible(engine.run.stop):
            if job.packs and isinstance(job.random, RandomBernoulli):
                _play_random_packs(job, job.random, engine, first_run, out)
            elif job.random:
                _play_random_bandits(job, job.random, engine, first_run, out)
            else:
                engine.call("play", first_run, out)
    except FloatingPointError as error:
        raise InputError(f"{job.policy} failed in round {engine.run.round + 1:,}: {error}.") from error
    return out


def _play_random_bandits(job: Job, random: RandomBandit, engine: Engine, first_run: int, out: Matrix) -> None:
    """Load each run's own bandit into the engine, and note its means in its row."""
    play, run, start = engine.native("play"), engine.run, job.records_length
    bounded = job.policy.needs_bounded_rewards or job.watches
    drawn = random.load_each(run.rewards, job.options.seed, range(first_run, first_run + len(out)), bounded)
    for place, means in enumerate(drawn):
        if run.stop[0]:
            return
        run.environment.set_gaps((means.max() - means) / job.bandit.scale)
        if job.linear:
            bandit = cast(Linear, random.for_run(job.options.seed, first_run + place))
            engine.stepper.model.set_features(bandit.features)
        out[place, start : start + len(means)] = means
        play(engine, first_run + place, out[place : place + 1])


def _play_random_packs(job: Job, random: RandomBernoulli, engine: Engine, first_run: int, out: Matrix) -> None:
    while len(out) and not engine.run.stop[0]:
        first, width = pack_of(first_run, engine.pack.widest)
        means = np.array([*random.means_of(job.options.seed, range(first, first + width))])
        engine.pack.set_bandits(means.max(axis=1, keepdims=True) - means, means)
        rows, out = np.split(out, [first + width - first_run])
        rows[:, job.records_length : -job.ending_length] = means[first_run - first :][: len(rows)]
        engine.call("play", first_run, rows)
        first_run += len(rows)


def engine_for(job: Job) -> Engine:
    """This thread's engine for the job. Making the first one compiles what the job needs."""
    if getattr(_engines, "token", None) != job.token:
        _engines.engine, _engines.token = _spare_engines.pop(job, None) or new_engine(job), job.token
    engine: Engine = _engines.engine
    return engine


def threads_that_fit(job: Job) -> int:
    """Each thread has an engine of its own, with its own copy of most of the bandit's tables."""
    seen = set[int]()

    def unseen_bytes(part: object) -> int:
        part = part.base if isinstance(part, np.ndarray) and isinstance(part.base, np.ndarray) else part
        if id(part) in seen:
            return 0
        seen.add(id(part))
        return sum(map(unseen_bytes, vars(part).values())) if isinstance(part, Struct) else getattr(part, "nbytes", 0)

    return max(MAX_THREADS_BYTES // unseen_bytes(engine_for(job)), 1)


def hand_over_engine(job: Job) -> None:
    """Leave this thread's engine to the next thread that plays the job, which then need not make one."""
    _spare_engines[job], _engines.token = engine_for(job), None
