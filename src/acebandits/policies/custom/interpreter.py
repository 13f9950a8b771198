"""The Python side of a policy that is not compiled. The engine is the same, and calls back for each hook.

A rehearsal cannot reach every branch, so what it concluded is checked again as the policy plays.
"""

import itertools
import logging
import math
import operator
import traceback
import weakref
from collections.abc import Callable
from copy import deepcopy
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np

from acebandits.errors import InputError, require
from acebandits.jit.arrays import Floats
from acebandits.jit.generators import GENERATOR
from acebandits.maths.random import Stream
from acebandits.policies.custom.calls import COMPARE, FORK, REJOIN, UNDO
from acebandits.policies.custom.compiling import fields_of, python_hooks
from acebandits.policies.custom.outline import LEARNING, MAY_CHANGE_STATE, Outline, Unshaped
from acebandits.policies.custom.python_run import PythonRun, Seen, Twin
from acebandits.policies.fields import NUMBERS
from acebandits.policies.history import History
from acebandits.policies.loading import described

_told: dict[tuple[str, str], object] = {}
_versions = itertools.count(1)
# Each of the first calls is made twice, and then one in so many. It is prime, so that no arm is always missed.
_FIRST_CALLS, _CALLS_BETWEEN_REPEATS = 200, 61


class Interpreter:
    def __init__(self, rule: Any, outline: Outline, stream: Stream | None) -> None:
        self.outline, self.found = outline, outline.found
        self.rule: Any = weakref.proxy(rule)
        self.stream, self.calls, self.told = stream, 0, False
        signatures = {name: outline.signature(name) for name in python_hooks(outline)}
        self.hooks = [(name, [*given.values()], wanted) for name, (given, wanted) in signatures.items()]
        self.shown: History = rule._shown
        self.totals = [getattr(self.shown, name).view() for name in ("pulls", "sums", "squares", "pending")]
        for row in self.totals:
            row.flags.writeable = False
        self.spare = rule._spare
        # Its declared state lives in the struct. Arrays share their memory, and numbers are copied at each call.
        shared = {name: slot for name, slot in fields_of(outline).items() if name in outline.specs}
        self.arrays = {name: getattr(rule, name) for name, slot in shared.items() if slot.is_array}
        self.numbers = {
            name: slot.kind
            for name, slot in shared.items()
            if slot.kind in NUMBERS and (slot.remembered or not outline.specs[name].init)
        }
        self._renew()

    def _renew(self) -> None:
        self.seed = self.stream.key if self.stream else 0
        self.run = self.original = PythonRun(self.outline.policy, self.outline.state, self.seed)
        self.twin: Twin | None = None
        self.version, self.attributes = 0, vars(self.run.policy)
        if not self.found.python_state:
            for array in (value for value in self.attributes.values() if isinstance(value, np.ndarray)):
                array.flags.writeable = False
        self.attributes.update(self.arrays)

    def checkpoint(self, copy_objects: bool) -> Callable[[], None]:
        """A function that takes the policy back to this moment; its Python objects too, if they are copied."""

        def copied(policy: Any) -> Any:
            shared = {id(row): row for row in self.arrays.values()}
            return deepcopy(policy, shared) if copy_objects and self.found.python_state else policy

        policy, version = copied(self.run.policy), self.version

        def put_back() -> None:
            self.run.policy = copied(policy)
            self.attributes = vars(self.run.policy)
            self.rule._version = self.version = version

        return put_back

    def _for_redraws(self, request: int) -> float:
        if self.twin and request in (UNDO, COMPARE):
            self.twin.undo_assignments()
            return float(request == COMPARE and self.twin.digest() != self.digest)
        self.seed += 1  # NumPy hashes a seed, so these streams are unrelated.
        self.twin = None if request == REJOIN else Twin(self.original, self.arrays, self.seed)
        if self.twin and request == FORK:
            self.digest: str = self.twin.digest()
        self.run = self.twin.run if self.twin else self.original
        self.attributes = vars(self.run.policy)
        return 0.0

    def __call__(self, number: int, *arguments: Any) -> float:
        if number < 0:
            return self._for_redraws(number)
        name, kinds, wanted = self.hooks[number]
        found, rule = self.found, self.rule
        if name == "start":
            self._renew()
        if found.python_state and rule._version != self.version:
            raise FloatingPointError(
                "it remembers things in Python objects, which cannot be saved or retraced; "
                "declare them with state(), or use simulate"
            )
        for key in self.numbers:
            self.attributes[key] = getattr(rule, key)
        self.calls += 1
        try:
            result = self._call(name, kinds, wanted, arguments)
            if self.calls % _CALLS_BETWEEN_REPEATS == 0 or self.calls < _FIRST_CALLS:
                self._check_again(name, kinds, wanted, arguments, result)
        except Exception as error:
            raise FloatingPointError(f"in its {name}, {self._explained(error)}") from error
        if found.python_state and name in LEARNING:
            rule._version = self.version = next(_versions)
        if not self.told and (name == found.culprit or (not found.culprit and name != "start")):
            self.told, notice = True, (self.outline.policy.name, found.reason)
            if _told.setdefault(notice, token := object()) is token:  # Only now is its code known to be merely slow.
                logging.getLogger("acebandits").warning("%s runs slowly, in Python, because %s.", *notice)
        return result

    def _call(self, name: str, kinds: list[Any], wanted: Any, arguments: tuple[Any, ...]) -> float:
        if kinds[0] is History:
            arguments = self._with_history(kinds, arguments)
        before = self.attributes.copy()
        if self.found.drawing_hooks:
            with self.run.seeded_globals(standard_too=self.found.uses_standard_random):
                answer = getattr(self.run.policy, name)(*arguments)
        else:
            answer = getattr(self.run.policy, name)(*arguments)
        if len(before) != len(self.attributes) or any(map(operator.is_not, before.values(), self.attributes.values())):
            self._keep_state(before)
        return answer if type(answer) is wanted is float else self._result(name, answer, wanted)

    def _check_again(self, name: str, kinds: list[Any], wanted: Any, arguments: tuple[Any, ...], result: float) -> None:
        if not (self.found.only_draws or self.found.changes_while_choosing or name in MAY_CHANGE_STATE):
            first = repr(result), self.spare.tobytes()
            require(
                first == (repr(self._call(name, kinds, wanted, arguments)), self.spare.tobytes()),
                "one state gave two answers; if it draws random numbers, add draws_at_random = True to its class",
            )

    def _with_history(self, kinds: list[Any], arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        pulls, sums, squares, pending = self.totals
        seen = Seen(len(pulls), pulls, sums, squares, pending, self.shown.t, self.shown.scale, self._check_read)
        if kinds[-1] == Floats:
            self.spare[:] = 0.0
            return seen, self.spare[: len(pulls)]
        return (seen, self.run.rng) if kinds[-1] is GENERATOR else (seen, *arguments[1:])

    def _check_read(self, name: str) -> None:
        require(name in self.found.uses["read"], f"it reads seen.{name}; add uses_{name} = True to its class")

    def _keep_state(self, before: dict[str, Any]) -> None:
        """Copy what the hook assigned to the fields where the engine keeps it."""
        assigned = {key: value for key, value in self.attributes.items() if value is not before.get(key, ...)}
        replaced = {key: np.array(value) for key, value in assigned.items() if key in self.arrays}
        for key, value in assigned.items():
            if key in replaced:
                if replaced[key].shape != self.arrays[key].shape:
                    raise InputError(f"{key} needs one entry for each arm; declare a single number as {key}: float")
                self.arrays[key][:], self.attributes[key] = replaced[key], self.arrays[key]
            elif kind := self.numbers.get(key):
                if kind is not float and value != kind(value):
                    raise InputError(f"{key} holds whole numbers; declare it as a float")
                setattr(self.rule, key, value)
            elif not self.found.python_state:
                raise InputError(f"it assigns to {key}; add {key}: float = ace.state(START) to its class")

    def _result(self, name: str, answer: Any, wanted: Any) -> float:
        if name == "distribution" and answer is not None and answer is not self.spare and np.ndim(answer):
            raise InputError("the probabilities were returned; write them to out[:] instead")
        if wanted is None:
            return math.nan
        if name == "choose":
            if not (isinstance(answer, Integral) and 0 <= operator.index(answer) < self.shown.arm_count):
                raise InputError(f"the arm was {answer!r}; return a whole number from 0 to {self.shown.arm_count - 1}")
        elif size := len(get_args(wanted)):
            if np.shape(answer) != (size,):
                raise InputError(f"the result was {answer!r}; return {size} numbers")
            self.spare[:size] = answer
            return math.nan
        elif not isinstance(answer, Real | np.bool_) and not (isinstance(answer, np.ndarray) and answer.ndim == 0):
            raise InputError(f"the result was {answer!r}; return one number")
        return float(answer)

    def _explained(self, error: Exception) -> str:
        """The error, with the line to add if it may come of something that we took for granted."""
        last = str([*traceback.walk_tb(error.__traceback__)][-1][0].f_globals.get("__name__"))
        if isinstance(error, TypeError | AttributeError) and last.startswith("acebandits.") and __package__ not in last:
            # Most of our methods work on lanes, or on scratch fields, which Python has not got.
            advice = InputError("it calls a method of its parent that it cannot use; write the formula out")
            return described(advice.with_traceback(error.__traceback__))
        hints = [described(error)]
        for key in self.outline.state if isinstance(error, ValueError | TypeError | IndexError) else ():
            if self.outline.specs[key].type is Unshaped and not isinstance(error, InputError):
                hints.append(f"if {key} has the wrong shape, annotate it as {key}: float or {key}: ace.Floats")
        for key, value in self.attributes.items() if type(error) is ValueError else ():
            if isinstance(value, np.ndarray) and not value.flags.writeable:
                hints.append(f"if it changes {key}, declare {key} = ace.state(START)")
        return "; ".join(hints)
