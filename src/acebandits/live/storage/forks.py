"""Keeping connections from crossing a fork, as web servers make.

Two processes would share PostgreSQL's socket, and SQLite could lose committed writes.
"""

import os
import threading
import weakref
from contextlib import ExitStack
from typing import Protocol


class Guarded(Protocol):
    def before_fork(self, until_after: ExitStack) -> None: ...

    def in_child(self) -> None:
        """Drop the parent's connections and locks."""


_guarded: weakref.WeakSet[Guarded] = weakref.WeakSet()
_lock, _until_after, _process = threading.Lock(), ExitStack(), os.getpid()


def guard(holder: Guarded) -> None:
    notice()
    with _lock:
        _guarded.add(holder)


def notice() -> None:
    """Call this before using what is guarded, since some servers fork without running Python's hooks."""
    global _process
    if _process != os.getpid():
        with _lock:
            if _process != os.getpid():
                for holder in _guarded:
                    holder.in_child()
                _process = os.getpid()


def _before_fork() -> None:
    notice()
    _until_after.enter_context(_lock)
    for holder in _guarded:
        holder.before_fork(_until_after)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_until_after.close, after_in_child=_until_after.close)
