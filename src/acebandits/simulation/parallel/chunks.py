"""Playing jobs in chunks of runs over an executor.

Chunks are sized by the clock, but a run depends only on its number and runs are collected in order, so neither
the chunks nor the workers change a result.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from acebandits.errors import require, whole_number
from acebandits.jit.arrays import Matrix
from acebandits.simulation.collector import Collector, bytes_needed
from acebandits.simulation.job import Job
from acebandits.simulation.parallel.workers import Piece, SerialisedJob, StopFlag, play

_THREAD_SECONDS, _PROCESS_SECONDS = 0.1, 0.5
_CHUNK_NUMBERS = 2**20
# While an early chunk is slow, later ones are buffered, up to this many numbers of rows and bytes of results.
_WAITING_NUMBERS, _WAITING_BYTES = 2**26, 2**28
_GUESSED_RUNS = 64  # The most to issue at a pace that was measured on another bandit.
_SMALL_JOB_BYTES = 2**15


def worker_count(workers: int | None) -> int:
    """As asked, or else one for each core that this process may use."""
    if workers is not None:
        return whole_number(workers, "the number of workers", 1, 4096)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect(
    collectors: Iterable[Collector], workers: int, on_runs: Callable[[int], None], executor: Executor | None = None
) -> Generator[Collector, None, None]:
    """Fill each collector, and yield them in order. `on_runs` hears of new runs, or of 0, ten times a second."""
    with ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(ThreadPoolExecutor(workers))
        scheduler = _Scheduler(_checked(executor), workers)
        stack.callback(scheduler.stop)
        yield from scheduler.run(iter(collectors), on_runs)


def _checked(executor: Any) -> Executor:
    found: Executor = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    require(
        hasattr(found, "submit") and not isinstance(found, type),
        f"{executor!r} is not an executor; give a concurrent.futures.Executor or a Dask Client.",
    )
    return found


@dataclass(eq=False)
class _Task:
    collector: Collector
    issued: int
    seconds_per_run: float | None = None
    serialised: SerialisedJob | None = None
    arrived: dict[int, Matrix] = field(default_factory=dict)  # By first run.

    @property
    def left(self) -> int:
        return self.collector.wanted - self.issued


_Order = tuple[_Task, int, int]  # With the first run and the number of runs.


class _Scheduler:
    """Keeps a few chunks queued for each worker. A chunk is part of one job, or several small jobs."""

    def __init__(self, executor: Executor, workers: int) -> None:
        self.executor, self.workers = executor, workers
        self.threaded = isinstance(executor, ThreadPoolExecutor)
        self.seconds = _THREAD_SECONDS if self.threaded else _PROCESS_SECONDS
        self.flag = StopFlag(shared=not self.threaded)
        self.tasks: deque[_Task] = deque()
        self.ready: deque[_Task] = deque()  # Those with runs to issue.
        self.in_flight: dict[Future[Any], list[_Order]] = {}
        self.paces: dict[str, float] = {}
        self.seen_workers: set[Any] = set()
        self.waiting_numbers = self.waiting_bytes = 0

    def run(self, upcoming: Iterator[Collector], on_runs: Callable[[int], None]) -> Iterator[Collector]:
        while True:
            while self._has_room() and (orders := self._next_chunk(upcoming, on_runs)):
                self._submit(orders)
            if not self.tasks:
                return
            # On Windows, only a timed wait hears Ctrl-C.
            finished = wait(self.in_flight, 0.1, FIRST_COMPLETED).done if self.in_flight else ()
            on_runs(sum(map(self._receive, finished)))
            while self.tasks and self.tasks[0].collector.done == self.tasks[0].collector.wanted:
                self.waiting_bytes -= bytes_needed(self.tasks[0].collector.job)
                yield self.tasks.popleft().collector

    def stop(self) -> None:
        flag = self.flag
        flag.word[0] = 1
        for future in self.in_flight:
            future.add_done_callback(lambda _: flag)  # The flag must outlive chunks that are already queued.
            future.cancel()

    def _has_room(self) -> bool:
        return len(self.in_flight) < 3 * self.workers and self.waiting_numbers < _WAITING_NUMBERS

    def _next_chunk(self, upcoming: Iterator[Collector], on_runs: Callable[[int], None]) -> list[_Order]:
        orders: list[_Order] = []
        seconds, numbers = self.seconds, _CHUNK_NUMBERS
        while seconds > self.seconds / 2 and numbers > _CHUNK_NUMBERS / 2:
            self._look_ahead(upcoming, on_runs)
            if not self.ready:
                break
            task = self.ready[0]
            job = task.collector.job
            pace = task.seconds_per_run or self.paces.get(job.policy.name, math.inf)
            affordable = int(seconds / pace)
            if task.seconds_per_run is None:
                affordable = max(min(affordable, _GUESSED_RUNS), 1 + task.issued // 2 - task.collector.done // 2)
            # Chunks shrink near the end, so that the workers finish together.
            fair = -(-sum(other.left for other in self.ready) // (2 * self.workers - 1))
            runs = max(1, min(affordable, fair, numbers // job.row_length))
            runs = min(job.whole_packs(task.issued + runs) - task.issued, task.left)
            orders.append((task, task.issued, runs))
            task.issued += runs
            self.waiting_numbers += runs * job.row_length
            seconds, numbers = seconds - runs * pace, numbers - runs * job.row_length
            if task.left:
                break
            self.ready.popleft()
        return orders

    def _look_ahead(self, upcoming: Iterator[Collector], on_runs: Callable[[int], None]) -> None:
        while len(self.ready) < 2 * self.workers and self.waiting_bytes < _WAITING_BYTES + 2**20 * self.workers:
            if self.tasks and not (self.ready or self.in_flight):
                return  # Finished work from an earlier attempt is passed on as it is read.
            if (collector := next(upcoming, None)) is None:
                return
            self.tasks.append(task := _Task(collector, collector.done))
            self.waiting_bytes += bytes_needed(collector.job)
            on_runs(collector.done)
            if task.left:
                self.ready.append(task)

    def _submit(self, orders: list[_Order], *, in_full: bool = False) -> None:
        pieces = [Piece(self._wrapped(task, in_full), first, runs) for task, first, runs in orders]
        self.in_flight[self.executor.submit(play, pieces, self.flag.address)] = orders

    def _wrapped(self, task: _Task, in_full: bool) -> Job | SerialisedJob:
        if self.threaded:
            return task.collector.job
        task.serialised = serialised = task.serialised or SerialisedJob.of(task.collector.job)
        if in_full or task.seconds_per_run is None or len(serialised.content or b"") < _SMALL_JOB_BYTES:
            return serialised
        return serialised._replace(content=None)

    def _receive(self, future: Future[Any]) -> int:
        """Fold in a chunk, as far as its turn has come. Gives the number of runs played."""
        worker, answers = future.result()
        # An executor does not say how many workers it has, and a cluster may grow.
        self.seen_workers.add(worker)
        self.workers = max(self.workers, len(self.seen_workers))
        played = 0
        for (task, first, runs), answer in zip(self.in_flight.pop(future), answers, strict=True):
            if answer is None:
                self._submit([(task, first, runs)], in_full=True)
                continue
            task.seconds_per_run = self.paces[task.collector.job.policy.name] = answer.seconds / runs
            task.arrived[first] = answer.rows
            played += runs
            was_issued = not task.left
            while (rows := task.arrived.pop(task.collector.done, None)) is not None:
                self.waiting_numbers -= rows.size
                task.collector.add(rows)
            if was_issued and task.left:  # The precision calls for more runs.
                self.ready.appendleft(task)
        return played
