"""Compiled code that calls a user's method, compiled or in Python, and carries its arguments and errors across."""

from typing import Any

from acebandits.jit.arrays import Floats
from acebandits.jit.callback import call_python
from acebandits.jit.generators import generator_at
from acebandits.jit.interrupts import reraise_interrupt
from acebandits.policies.history import History

# Each copy of a function has its own values for these.
TARGET: Any = None
VIEW: Any = None
MESSAGE = ""
NUMBER = 0
# What the interpreter is asked to do for redraws. A hook's number is 0 or more.
FORK, FORK_AGAIN, UNDO, COMPARE, REJOIN = range(-5, 0)


def suiting(arguments: dict[str, Any]) -> tuple[Any, Any]:
    """To compiled code and to Python, for a hook with arguments of these types."""
    given = [*arguments.values()]
    if given[:1] == [History]:
        return to_compiled_with_history, to_python
    if given == [float] * 3:
        return formula_to_compiled, formula_to_python
    if given == [float]:
        return function_to_compiled, function_to_python
    return to_compiled, None


def to_compiled(self: Any, *arguments: Any) -> Any:
    given = (self, *arguments)  # Numba cannot unpack inside a `try`.
    try:
        return TARGET(*given)
    except Exception:
        pass
    reraise_interrupt()
    raise FloatingPointError(MESSAGE)


def to_compiled_with_history(self: Any, seen: History, *arguments: Any) -> Any:
    given = (self, VIEW(seen), *arguments)
    try:
        return TARGET(*given)
    except Exception:
        pass
    reraise_interrupt()
    raise FloatingPointError(MESSAGE)


def formula_to_compiled(self: Any, first: float, second: float, third: float) -> Any:
    """With its arguments spelt out, as `lanewise` needs."""
    try:
        return TARGET(self, first, second, third)
    except Exception:
        pass
    reraise_interrupt()
    raise FloatingPointError(MESSAGE)


def formula_to_python(self: Any, first: float, second: float, third: float) -> float:
    return call_python(self._callback, NUMBER, float(first), float(second), float(third))


def function_to_compiled(self: Any, number: float) -> Any:
    try:
        return TARGET(self, number)
    except Exception:
        pass
    reraise_interrupt()
    raise FloatingPointError(MESSAGE)


def function_to_python(self: Any, number: float) -> float:
    return call_python(self._callback, NUMBER, float(number))


def to_python(self: Any, seen: History, *arguments: Any) -> float:
    """Python sees a copy, so it can neither change the history nor keep a pointer into it."""
    shown = self._shown
    shown.t, shown.scale = seen.t, seen.scale
    for arm in range(seen.arm_count):
        shown.pulls[arm], shown.sums[arm] = seen.pulls[arm], seen.sums[arm]
        shown.squares[arm], shown.pending[arm] = seen.squares[arm], seen.pending[arm]
    return call_python(self._callback, NUMBER, None, *arguments)


def posterior_from_python(self: Any, pulls: float, total: float, squares: float) -> tuple[float, ...]:
    self._python_posterior(pulls, total, squares)
    parameters: tuple[float, ...] = self._spare[0], self._spare[1], self._spare[2]
    return parameters[:NUMBER]


def weights_from_python(self: Any, seen: History, out: Floats) -> None:
    self._python_distribution(seen, out)
    self._hand_over(out)


def through_spare(self: Any, seen: History, out: Floats) -> None:
    """One of our methods, for an `out` that the user made, which has no padding."""
    TARGET(self, seen, self._spare[: seen.arm_count])
    self._hand_over(out)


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

    _generator = 0

    def _fork(self: Any) -> None:
        call_python(self._callback, FORK)

    def _rewind(self: Any, wholly: bool) -> None:
        call_python(self._callback, FORK_AGAIN if wholly else UNDO)

    def _objects_differ(self: Any) -> bool:
        return call_python(self._callback, COMPARE) > 0

    def _rejoin(self: Any) -> None:
        call_python(self._callback, REJOIN)


def hand_over(self: Any, out: Floats) -> None:
    if len(out) != self._arm_count:
        raise FloatingPointError("it gave an array that does not have one entry for each arm")
    for arm in range(len(out)):
        out[arm] = self._spare[arm]
