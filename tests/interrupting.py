"""Pressing Ctrl-C at a known stage. After a fixed time it could land anywhere, and some code swallows it."""

import signal
import sys
import threading
from contextlib import contextmanager
from traceback import walk_stack

import pytest


@contextmanager
def ctrl_c_once(is_ready):
    """The block must end in a KeyboardInterrupt, which is sent as soon as `is_ready()`."""
    ended = threading.Event()

    def press():
        while not ended.wait(0.01):
            if is_ready():
                return signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return None

    presser = threading.Thread(target=press)
    try:
        with pytest.raises(KeyboardInterrupt) as interrupt:  # noqa: PT012
            presser.start()
            yield interrupt
    finally:
        ended.set()
        presser.join()


def is_in(*functions):
    """Whether these, from the outermost, are the last Python calls of some thread."""
    stacks = ([frame.f_code.co_name for frame, _ in walk_stack(top)] for top in sys._current_frames().values())
    return any(stack[: len(functions)] == [*reversed(functions)] for stack in stacks)


def awaits_a_run():
    """A thread is playing, compiled or in a policy's Python, and the scheduler is blocked in its `wait`."""
    return (is_in("play_runs", "call") or is_in("distribution")) and is_in("run", "wait", "wait", "wait")
