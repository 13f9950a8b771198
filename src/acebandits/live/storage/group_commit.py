"""Threads that share an experiment also share its commits, since the wait for the disk is most of a call."""

import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from acebandits.live.core import Core
from acebandits.live.storage.database import Database, StorageError


@dataclass
class Call:
    work: Callable[[Core], Any]
    answer: Any = None
    error: Exception | None = None
    is_done: bool = False


class GroupCommit:
    """Whoever finds the database free commits all the calls that have gathered, and the others wait for that."""

    _calls: list[Call]
    _is_busy: bool

    def __init__(self, database: Database) -> None:
        self.database = database
        self._reset()
        _watch_forks()
        _in_use.add(self)

    def take(self, work: Callable[[Core], Any], commit: Callable[[list[Call]], None]) -> Any:
        call, calls = Call(work), list[Call]()
        try:
            with self._change:
                self._calls.append(call)
                self._change.wait_for(lambda: call.is_done or not self._is_busy)
                if not call.is_done:
                    self._is_busy, calls, self._calls = True, self._calls, []
            if calls:
                commit(calls)
        except BaseException as error:
            shared = error if isinstance(error, Exception) else StorageError("the commit was interrupted; try again.")
            for other in calls:
                other.error = shared
            raise
        finally:
            if calls:
                with self._change:
                    for other in calls:
                        other.is_done = True
                    self._is_busy = False
                    self._change.notify_all()
        if call.error is not None:
            raise call.error
        return call.answer

    def _reset(self) -> None:
        self._change, self._is_busy = threading.Condition(), False
        self._calls = []

    def _pause(self) -> None:
        self._change.acquire()
        self._change.wait_for(lambda: not self._is_busy)
        self.database.engine.dispose()


_in_use: weakref.WeakSet[GroupCommit] = weakref.WeakSet()


@cache
def _watch_forks() -> None:
    """A connection must not cross a fork, as web servers make: SQLite could then lose committed writes."""
    paused: list[GroupCommit] = []
    one_at_a_time = threading.Lock()

    def before() -> None:
        one_at_a_time.acquire()
        for group in list(_in_use):
            group._pause()
            paused.append(group)

    def after(in_child: bool) -> None:
        while paused:
            group = paused.pop()
            group._reset() if in_child else group._change.release()
        one_at_a_time.release()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=before, after_in_parent=lambda: after(False), after_in_child=lambda: after(True))
