"""Telling the user how long a job will take."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from acebandits.limits import MAX_HORIZON
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import draws_in_python
from acebandits.simulation.fast.selection import can_leap, striding
from acebandits.simulation.job import Job
from acebandits.simulation.playing import engine_for, play_runs

_LONG_SECONDS = 1800
_PILOT_SECONDS = 1.0


@contextmanager
def progress_bar(runs: int | None, wanted: bool | None, unit: str = "Runs") -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of runs finished. By default it shows only in a terminal."""
    if not (sys.stderr.isatty() if wanted is None else wanted):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(unit, total=runs)
        yield lambda finished: bar.advance(task, finished)


def warn_if_drawing(policies: Sequence[Policy]) -> None:
    for name in (policy.name for policy in policies if draws_in_python(policy)):
        logging.getLogger("acebandits").warning(
            "%s draws its arm in Python, so only regret is measured for it. To count its bad rounds, slowly, give "
            "`epsilons=`.",
            name,
        )


def warn_if_long(jobs: Sequence[Job], workers: int, repeats: float = 1) -> None:
    """Time a run of each job that could be slow, and say so if they, `repeats` times over, would take long."""
    risky = [job for job in jobs if repeats * _most_seconds(job) > _LONG_SECONDS / len(jobs)]
    seconds = {job: repeats * _seconds_per_run(job) * _runs_per_worker(job, workers) for job in risky}
    total = sum(seconds.values())
    if total > _LONG_SECONDS:
        slowest = max(seconds, key=seconds.__getitem__)
        # The pilot may end before the first leap or stride, and a precision may be reached early.
        may_gather_pace = slowest.leaps or slowest.strides
        hope = " It may take far less, if its runs can skip rounds later on." if may_gather_pace else ""
        logging.getLogger("acebandits").warning(
            f"At its present pace this will take {'up to' if hope or slowest.options.precision else 'about'} "
            f"{_duration(total)}, mostly for {slowest.policy}.{hope} To shorten it, {_advice(slowest)}. "
            "Ctrl-C stops it."
        )


def _most_seconds(job: Job) -> float:
    """A generous bound, at a microsecond for each arm in each round or redraw."""
    redraws = 1e6 if job.sampled else 0
    return job.options.runs * (min(job.options.horizon, MAX_HORIZON) + redraws) * len(job.bandit) * 1e-6


def _runs_per_worker(job: Job, workers: int) -> float:
    """A pack that lasts to the end plays all its runs on one worker, however few are wanted."""
    return max(job.options.runs / workers, 1 if job.leaps else job.whole_packs(1))


def _seconds_per_run(job: Job) -> float:
    runs = job.whole_packs(1)
    seconds, finished = _pilot(job, runs)
    if finished or not job.packs:
        return seconds / runs
    pack = engine_for(job).pack
    if pack.run.round == pack.round and job.options.horizon <= pack.longest:  # The pack may last to the end.
        return seconds / runs
    # The runs leave the pack early, so time one by itself: in a pack it would be charged for all the others.
    return _pilot(Job(job.source, job.policy, job.options, may_pack=False), 1)[0]


def _pilot(job: Job, runs: int) -> tuple[float, bool]:
    """The seconds that these runs took and True, or else False with the seconds that the one in hand would need."""
    run, stop = engine_for(job).run, np.zeros(1, dtype=np.int64)
    halfway: list[int] = []
    timers = [
        threading.Timer(_PILOT_SECONDS / 2, lambda: halfway.append(run.round)),
        threading.Timer(_PILOT_SECONDS, stop.fill, [1]),
    ]
    for timer in timers:
        timer.start()
    start = time.perf_counter()
    try:
        play_runs(job, 0, runs, stop)
    finally:
        seconds = time.perf_counter() - start
        for timer in timers:
            timer.cancel()
    if not stop[0]:
        return seconds, True
    # A run that leaps gathers pace, so take its rounds to grow as a power of the time.
    reached = max(run.round, 1)
    power = math.log2(reached / max([1, *halfway]))
    options = job.options
    to_reach = {
        end: (end / reached) ** (1 / (power if power > 1.5 else 1)) for end in (options.regret_horizon, MAX_HORIZON)
    }
    on_budget = min(options.budget / max(run.work, 1), to_reach[MAX_HORIZON]) if options.horizon == math.inf else 0
    return float(seconds * max(to_reach[options.regret_horizon], on_budget)), False


def _advice(job: Job) -> str:
    options = job.options
    changes = ["ask for fewer runs", "lower the work budget" if options.horizon == math.inf else "shorten the horizon"]
    if options.every_round and job.probes:
        changes.insert(0, "leave out `every_round=True`")
    if not options.strides and striding(job.policy):
        changes.insert(0, "leave out `strides=False`")
    if not options.leaps and (can_leap(job.policy) or striding(job.policy)):
        changes.insert(0, "leave out `leaps=False`")
    if options.horizon < math.inf and not options.lagging:
        changes.append("update in batches")
    return f"{', '.join(changes[:-1])} or {changes[-1]}"


def _duration(seconds: float) -> str:
    units = (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60))
    return next(f"{seconds / length:,.0f} {unit}" for unit, length in units if seconds >= 2 * length)
