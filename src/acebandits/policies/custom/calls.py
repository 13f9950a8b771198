"""Compiled code that calls a user's method, compiled or in Python, and carries its arguments and errors across."""

from typing import Any

from acebandits.jit.arrays import Floats
from acebandits.jit.callback import call_python
from acebandits.jit.compiler import inlined
from acebandits.jit.generators import generator_at
from acebandits.jit.interrupts import reraise_interrupt
from acebandits.policies.history import History

# Each copy of a function has its own values for these.
TARGET: Any = None
READ_ONLY: Any = None
MESSAGE = ""
NUMBER = 0
# What the interpreter is asked to do for redraws. A hook's number is 0 or more.
FORK, FORK_AGAIN, UNDO, COMPARE, REJOIN = range(-5, 0)


def to_compiled(self: Any, *arguments: Any) -> Any:
    given = (self, *READ_ONLY(arguments))  # Numba cannot unpack inside a `try`.
    try:
        return TARGET(*given)
    except Exception:
        pass
    reraise_interrupt()
    raise FloatingPointError(MESSAGE)


def to_python(self: Any, *arguments: Any) -> float:
    return call_python(self._callback, NUMBER, *arguments)


def to_python_with_history(self: Any, seen: History, *arguments: Any) -> float:
    """Python sees a copy, so it can neither change the history nor keep a pointer into it."""
    shown = self._shown
    shown.t, shown.scale = seen.t, seen.scale
    for arm in range(seen.arm_count):
        shown.pulls[arm], shown.sums[arm] = seen.pulls[arm], seen.sums[arm]
        shown.squares[arm], shown.pending[arm] = seen.squares[arm], seen.pending[arm]
    return call_python(self._callback, NUMBER, None, *arguments)


def through_spare(self: Any, seen: History, out: Floats) -> None:
    """One of our methods, for an `out` that the user made, which has no padding."""
    if len(out) != self._arm_count:
        raise FloatingPointError("it gave an array that does not have one entry for each arm")
    TARGET(self, seen, self._spare[: len(out)])
    _copy(self._spare, out)


def posterior_from_python(self: Any, pulls: float, total: float, squares: float) -> tuple[float, ...]:
    self._python_posterior(pulls, total, squares)
    return self._spare[0], self._spare[1], self._spare[2]


def distribution_from_python(self: Any, seen: History, out: Floats) -> None:
    self._python_distribution(seen, out)
    _copy(self._spare, out)


# Python returns one number, and leaves a longer result in `_spare`.
LONG_RESULTS = {"posterior": posterior_from_python, "distribution": distribution_from_python}


@inlined
def _copy(spare: Floats, out: Floats) -> None:
    for arm in range(len(out)):
        out[arm] = spare[arm]


def do_nothing(self: Any) -> None:
    pass


class CompiledDraws:
    """Between `_fork` and `_rejoin`, a policy's draws leave the run's own streams alone."""

    def _seed(self: Any) -> None:
        call_python(self._callback)
        self._random.seed_twisters()

    @property
    def _generator(self: Any) -> Any:
        return generator_at(self._random.pointers)

    def _fork(self: Any) -> None:
        self._random.swap()

    def _objects_differ(self: Any) -> bool:
        return False

    def _rewind(self: Any, wholly: bool) -> None:
        pass

    _rejoin = _fork


class PythonDraws:
    """The same, for a policy in Python. A copy of it makes the redraws."""

    _generator = 0  # The interpreter has the real one.

    def _fork(self: Any) -> None:
        call_python(self._callback, FORK)

    def _rewind(self: Any, wholly: bool) -> None:
        call_python(self._callback, FORK_AGAIN if wholly else UNDO)

    def _objects_differ(self: Any) -> bool:
        return call_python(self._callback, COMPARE) > 0

    def _rejoin(self: Any) -> None:
        call_python(self._callback, REJOIN)
