"""What crosses to a worker and back. A worker may be a thread, a process or another machine."""

import hashlib
import os
import pickle
import socket
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from acebandits.errors import require
from acebandits.jit.arrays import Ints, Matrix
from acebandits.simulation.job import Job
from acebandits.simulation.playing import engine_for, play_runs


@cache
def code_version() -> str:
    """A digest of our code, and of the versions of the libraries that can change a run."""
    digest = hashlib.sha256(f"{np.__version__} {numba.__version__}".encode())
    for path in sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()


class SerialisedJob(NamedTuple):
    """A job on its way to another process. A large one has no `content` once workers are likely to have it."""

    token: str
    code: str
    content: bytes | None

    @classmethod
    def of(cls, job: Job) -> "SerialisedJob":
        import cloudpickle

        return cls(job.token, code_version(), cloudpickle.dumps(job))


class Piece(NamedTuple):
    job: Job | SerialisedJob
    first_run: int
    runs: int


class Played(NamedTuple):
    rows: Matrix
    seconds: float


class StopFlag:
    """Ends runs early. A shared flag lives in a file, so that other processes on this machine see it too."""

    def __init__(self, *, shared: bool) -> None:
        self.word: Ints = np.zeros(1, dtype=np.int64)
        self.address: tuple[str, str] | Ints = self.word
        if shared:
            handle, path = tempfile.mkstemp(prefix="acebandits-")
            os.close(handle)
            self.word, self.address = np.memmap(path, np.int64, "w+", shape=1), (socket.gethostname(), path)
            weakref.finalize(self, _remove, path, os.getpid())


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker inherits the flag.
        with suppress(OSError):
            Path(path).unlink()


@lru_cache(4)
def _stop_word(host: str, path: str) -> Ints:
    if host == socket.gethostname():
        with suppress(OSError):
            return np.memmap(path, np.int64, "r", shape=1)
    return np.zeros(1, dtype=np.int64)


def play(pieces: Sequence[Piece], stop: tuple[str, str] | Ints) -> tuple[Any, list[Played | None]]:
    """Who played, and each piece's rows; or None for a piece whose job this worker has yet to receive."""
    word = _stop_word(*stop) if isinstance(stop, tuple) else stop
    played: list[Played | None] = []
    for piece in pieces:
        job = _unpacked(piece.job) if isinstance(piece.job, SerialisedJob) else piece.job
        if job is None or word[0]:
            played.append(None)
            continue
        engine_for(job)
        start = time.perf_counter()
        rows = play_runs(job, piece.first_run, piece.runs, word)
        played.append(Played(rows, time.perf_counter() - start + 1e-9))
    return (socket.gethostname(), os.getpid(), threading.get_ident()), played


@lru_cache(16)
def _job_cache(token: str) -> list[Job]:
    """A slot for a job, kept while it is among the last that this process received."""
    return []


def _unpacked(serialised: SerialisedJob) -> Job | None:
    require(
        serialised.code == code_version(),
        f"the worker on {socket.gethostname()} has another version of acebandits, NumPy or Numba, so its numbers "
        "could differ; install the same versions everywhere, and restart the workers.",
    )
    cached = _job_cache(serialised.token)
    if not cached and serialised.content is not None:
        cached.append(pickle.loads(serialised.content))
    return cached[0] if cached else None
