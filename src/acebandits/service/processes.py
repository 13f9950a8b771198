"""Child processes that do the work on experiments. Threads would share one interpreter lock with the event loop.

`ProcessPoolExecutor` passes each call through two such threads, so here the event loop uses a socket itself.
"""

import asyncio
import gc
import multiprocessing
import os
import pickle
import signal
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from acebandits.service.handles import Handles
from acebandits.service.refusals import RefusalError, log, refusal_of

_LENGTH = struct.Struct("Q")  # Precedes each answer.
_CPUS = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


def keep_to_half_the_cpus() -> None:
    """Hold the event loop to half of the processors, so that it runs beside its children.

    Linux tends to move a process to the processor of the one that woke it, and the two then take turns.
    """
    if _CPUS:
        os.sched_setaffinity(0, _CPUS[::2])


class Pool:
    """A process starts when it is first needed, and again if it was killed."""

    def __init__(self, size: int, open_handles: Callable[[], Handles]) -> None:
        self._children = [_Child(open_handles) for _ in range(size)]
        self._idle = asyncio.LifoQueue[_Child]()
        for child in self._children:
            self._idle.put_nowait(child)

    async def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Call `work(handles, ...)` in a process. The work and its answer must be picklable."""
        child = await self._idle.get()
        try:
            answer = await child.ask(pickle.dumps((work, arguments)))
        finally:
            self._idle.put_nowait(child)
        if isinstance(answer, RefusalError):
            raise answer
        return answer

    def close(self) -> None:
        for child in self._children:
            child.close()


class _Child:
    def __init__(self, open_handles: Callable[[], Handles]) -> None:
        self._open_handles = open_handles
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def ask(self, call: bytes) -> Any:
        reader, writer = self._streams = self._streams or await self._start()
        try:
            writer.write(call)
            (length,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
            return pickle.loads(await reader.readexactly(length))
        except (EOFError, OSError, RuntimeError):  # The last is uvloop's, for a socket that has closed.
            self.close()
            log.error("a process of the server was killed")
            raise RefusalError(503, "unavailable", "a process of the server was killed; try again.") from None
        except asyncio.CancelledError:
            self.close()  # Its answer must not pass for that of the next call.
            raise

    def close(self) -> None:
        """The process ends once it has finished its call."""
        if self._streams:
            self._streams[1].close()
            self._streams = None

    async def _start(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        ours, theirs = socket.socketpair()
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs, self._open_handles))
        with theirs:
            process.start()
        if _CPUS and process.pid:
            os.sched_setaffinity(process.pid, _CPUS)
        return await asyncio.open_connection(sock=ours)


def _serve(server: socket.socket, open_handles: Callable[[], Handles]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # These may reach the whole group while the server still drains.
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()  # Or else each full collection would walk all of Numba, with requests waiting.
    handles = cache(open_handles)  # The database may be down now, so it is opened on use.
    with suppress(EOFError, OSError, pickle.UnpicklingError), server.makefile("rb") as calls:
        while True:
            work, arguments = pickle.load(calls)
            try:
                answer = pickle.dumps(work(handles(), *arguments))
            except Exception as error:
                answer = pickle.dumps(refusal_of(error))
            server.sendall(_LENGTH.pack(len(answer)) + answer)
