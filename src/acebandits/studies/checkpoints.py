"""Work in progress, kept in SQLite so that a study can continue bit for bit.

It is filed under a digest of everything that can change a run, our code included. So it is a cache: a later
release ignores it, while the finished results beside it last.
"""

import hashlib
import json
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from acebandits.errors import InputError
from acebandits.jit.arrays import Floats, Matrix
from acebandits.policies import pickling
from acebandits.simulation.collector import Collector
from acebandits.simulation.job import Job
from acebandits.simulation.parallel.workers import code_version

_SECONDS_BETWEEN_SAVES = 1.0
_WORK_FOR_EACH_SAVE = 20  # However large the sums are, saving them takes at most a twentieth of the time.
# `runs` only grows, by what each run keeps. `sums` holds the running sums at each number of runs that was ever
# asked for, and at the latest save on the way to the next.
_SCHEMA = """
begin exclusive;
pragma locking_mode = exclusive; -- Any sooner, and a study that waits for the lock would keep its holder waiting too.
create table if not exists seed (seed text);
create table if not exists runs (job text, first integer, last integer, data blob, primary key (job, last, first));
create table if not exists sums (job text, done integer, lasting integer, data blob, primary key (job, done));
commit;
"""


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def job_key(job: Job) -> str:
    """Everything that a run depends on. How many runs are wanted is not among it."""
    policy = job.policy
    return digest(
        code_version(),
        job.random.identity() if job.random else job.source.to_dict(),
        str(policy),
        None if policy.is_built_in() else pickling.digest(policy),
        job.options.to_dict() | {"runs": None, "precision": None},
    )


class Checkpoints:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._committed = time.monotonic()

    def usual_seed(self, fresh: int) -> int:
        """The seed of a study that names none: the one drawn at its first attempt."""
        self.connection.execute("insert into seed select ? where not exists (select * from seed)", [str(fresh)])
        self.connection.commit()
        return int(self.connection.execute("select seed from seed").fetchone()[0])

    def collector(self, job: Job) -> Collector:
        return _SavedCollector(job, self)

    def has_work(self) -> bool:
        return self.connection.execute("select 1 from sums").fetchone() is not None

    def save(self, job: str, done: int, kept: Matrix, sums: Floats, *, lasting: bool) -> None:
        """Each step leaves a sound file, so Ctrl-C may come between any two."""
        run = self.connection.execute
        run("insert or ignore into runs values (?, ?, ?, ?)", [job, done - len(kept), done, _packed(kept)])
        run("insert or replace into sums values (?, ?, ?, ?)", [job, done, lasting, _packed(sums)])
        run("delete from sums where job = ? and done >= ? and done < ? and not lasting", [job, done - len(kept), done])

    def commit_if_due(self) -> None:
        if time.monotonic() > self._committed + _SECONDS_BETWEEN_SAVES:
            self.connection.commit()
            self._committed = time.monotonic()

    def load(self, job: str, done: int, wanted: int) -> tuple[list[Matrix], Floats] | None:
        """The furthest state past `done` runs that is not past `wanted`: the further runs, and the sums."""
        found = self.connection.execute(
            "select done, data from sums where job = ? and done > ? and done <= ? order by done desc limit 1",
            [job, done, wanted],
        ).fetchone()
        if found is None:
            return None
        end, kept = found[0], []
        # Attempts that wanted different numbers of runs may have saved the same runs twice.
        for first, last, data in self.connection.execute(
            "select first, last, data from runs where job = ? and last > ? and first < ? order by first",
            [job, done, end],
        ):
            if first <= done < min(last, end):
                kept.append(_unpacked(data).reshape(last - first, -1)[done - first : end - first])
                done += len(kept[-1])
        return (kept, _unpacked(found[1])) if done == end else None


@contextmanager
def checkpoints_in(path: Path) -> Iterator[Checkpoints]:
    """This process has the file to itself until the block ends, or the process does."""
    try:
        with closing(sqlite3.connect(path, timeout=0.5)) as connection:
            connection.executescript(_SCHEMA)
            try:
                yield Checkpoints(connection)
            finally:
                connection.commit()
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise InputError(_explained(error, path)) from error


def _explained(error: Exception, path: Path) -> str:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
        return f"another study is running in {path.parent}; wait for it to end, or give another folder."
    if isinstance(error, sqlite3.OperationalError):
        return f"cannot write {path} ({error}); free some space or allow writing, and run the same command to continue."
    return f"{path} is damaged ({error}); remove it to start again."


class _SavedCollector(Collector):
    """A collector that starts from the work already saved, and saves its own."""

    def __init__(self, job: Job, checkpoints: Checkpoints) -> None:
        super().__init__(job)
        self.key, self._checkpoints = job_key(job), checkpoints
        self._unsaved: list[Matrix] = []
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
        # With `precision`, this passes through the same stages as an unbroken attempt.
        while saved := checkpoints.load(self.key, self.done, self.wanted):
            kept, sums = saved
            self.kept += kept
            self.done += sum(map(len, kept))
            weights, table = np.split(sums, [len(self.moments.weights)])
            self.moments.weights[:], self.moments.sums[:] = weights, table.reshape(self.moments.sums.shape)
            self.review()

    def fold(self, rows: Matrix) -> None:
        super().fold(rows)
        self._unsaved.append(self.kept[-1])
        start, finished = time.monotonic(), self.done == self.wanted
        if finished or start > self._next_save:
            sums = np.concatenate([self.moments.weights, self.moments.sums.ravel()])
            self._checkpoints.save(self.key, self.done, np.concatenate(self._unsaved), sums, lasting=finished)
            self._unsaved = []
            self._next_save = start + max(_SECONDS_BETWEEN_SAVES, _WORK_FOR_EACH_SAVE * (time.monotonic() - start))


def _packed(numbers: Matrix | Floats) -> bytes:
    return zlib.compress(numbers.astype("<f8").tobytes(), 1)


def _unpacked(data: bytes) -> Floats:
    return np.frombuffer(zlib.decompress(data), "<f8").astype(float)
