"""Finding out what a policy does by running it in Python on made-up histories, and watching."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import length_hint
from typing import Any

import numpy as np

from acebandits.errors import require
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.fingerprint import fingerprint, reached
from acebandits.policies.custom.outline import MAY_CHANGE_STATE, Behaviour, Outline, Unshaped
from acebandits.policies.custom.python_run import GENERATORS, PythonRun, Seen, generator_state
from acebandits.policies.fields import declared_slot

# The pulls in each update: single rounds, and then batches that reach the branches for late rounds.
_SINGLE_ROUNDS = 12
_UPDATES = [1.0] * _SINGLE_ROUNDS + [100.0, 1e3, 1e4, 1e5, 1.0]
_REWARDS = (1.0, 1.0, 1.0, 0.0, 0.5, 0.0, 1.0)  # The arms tie at first.
_MOST_ARMS = 1000
_SEEDED_GLOBALS = (np.random.random.__self__, random.random.__self__)  # type: ignore[attr-defined]


def rehearse(outline: Outline) -> None:
    """Add to what was `found`. Errors are left for a real run to report; here they may mean a wrong number of arms."""
    with np.errstate(all="ignore"):
        for arm_count in _arm_counts(outline):
            if _Rehearsal(outline, arm_count).play():
                return


def single_numbers(outline: Outline) -> set[str]:
    """The state without an annotation that is assigned to and never indexed."""
    names = {name for name in outline.state if outline.specs[name].type is Unshaped}
    while names:
        outline.found = found = Behaviour(single_numbers=names)
        rehearse(outline)
        if not names & found.uses["index"]:
            return names & found.uses["assign"]
        names -= found.uses["index"]
    return names


def _arm_counts(outline: Outline) -> list[int]:
    """A policy may be made for one number of arms, which it then holds as a number or a length."""
    held = getattr(outline.policy.plain, "__dict__", {}) if outline.is_wrapper else outline.values
    sizes = [value if isinstance(value, int) else length_hint(value) for value in held.values()]
    return [*dict.fromkeys([3, 2, *(size for size in sizes if 1 < size <= _MOST_ARMS)])]


class _Number(np.float64):
    """Stands in for unshaped state, and notes whether it is indexed."""

    indexed = False

    def __getitem__(self, key: Any) -> float:
        self.indexed = True
        return float(self)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.indexed = True


class _Rehearsal:
    def __init__(self, outline: Outline, arm_count: int) -> None:
        self.outline, self.found = outline, outline.found
        self.totals, self.failed = np.zeros((4, arm_count)), False  # Pulls, sums, squares and pending pulls.
        self.seeded_before: set[str] = set()
        fields: dict[str, Any] = {}
        for name, spec in outline.specs.items():
            if not spec.init and spec.type in (Floats, Matrix, Unshaped) and name not in self.found.single_numbers:
                slot = declared_slot(spec, spec.type, outline.policy)
                fields[name] = np.full(slot.shape_for(arm_count), slot.start_for(arm_count), float)
            elif not spec.init and name in outline.inherited:
                fields[name] = spec.metadata.get("start", 0.0)
            elif name in outline.inherited and outline.values.get(name, ...) is None:
                fields[name] = 1  # The setting has yet to fill it in.
        self.run = PythonRun(outline.policy, outline.state | fields, seed=0)
        # The run has copies of the generators on `self`, so any of these that moves is a global.
        reachable = reached(*outline.written.values(), *outline.values.values(), inside_ours=False)
        self.shared = [value for value in reachable if isinstance(value, GENERATORS) and value not in _SEEDED_GLOBALS]

    def play(self) -> bool:
        """Whether the single rounds went without an error."""
        before, shared = self._contents(), [*map(generator_state, self.shared)]
        arm_count, went_well = self.totals.shape[1], True
        self._call("start")
        for turn, pulls in enumerate(_UPDATES):
            for name in sorted(self.outline.hooks.keys() - MAY_CHANGE_STATE):
                self._ask_twice(name)
            if turn < _SINGLE_ROUNDS:
                went_well = not self.failed
            arm, reward = turn % arm_count, _REWARDS[turn % len(_REWARDS)]
            self.totals[:3, arm] += pulls, pulls * reward, pulls * reward**2
            self._call("update", arm=arm, pulls=pulls, total=pulls * reward, chance=1 / arm_count)
            self._call("review")
        self.found.uses["change"] |= {name for name, digest in self._contents().items() if digest != before.get(name)}
        require(
            shared == [*map(generator_state, self.shared)],
            f"{self.outline.policy.name} draws from a generator that all runs would share; "
            "keep it on self, where each run seeds it.",
        )
        return went_well

    def _contents(self) -> dict[str, str]:
        return {name: fingerprint(value) for name, value in vars(self.run.policy).items()}

    def _ask_twice(self, name: str) -> None:
        """A copy in the same state gives another answer only if it draws random numbers, from whatever source."""
        twin, before = PythonRun(self.run.policy, {}, seed=1), self._contents()
        for arguments in self._questions(name):
            if self._call(name, **arguments) != self._answer(twin, name, arguments):
                self.found.drawing_hooks.add(name)
        self.found.changes_while_choosing |= self._contents() != before

    def _questions(self, name: str) -> Iterator[dict[str, float]]:
        """A formula is asked about a few arms in turn, and any other hook once."""
        seen, given = self._seen(), self.outline.signature(name)[0]
        for arm in range(1 if "seen" in given else min(seen.arm_count, 3)):
            pulls, total, squares, _ = self.totals[:, arm].tolist()
            if pulls or "seen" in given or name == "posterior":
                means = {"mean": total / max(pulls, 1), "best": 1.0}
                yield {"pulls": pulls, "total": total, "squares": squares, "t": seen.t, "epoch": pulls + 1, **means}

    def _seen(self) -> Seen:
        pulls, sums, squares, pending = self.totals.copy()
        return Seen(len(pulls), pulls, sums, squares, pending, float(pulls.sum() + 1), 1.0, self.found.uses["read"].add)

    def _call(self, name: str, **arguments: float) -> str:
        """Call a hook, and note what it assigns to and draws from."""
        if name not in self.outline.hooks:
            return ""
        attributes, uses = vars(self.run.policy), self.found.uses
        numbers = self.found.single_numbers - uses["index"]
        attributes.update({key: _Number(attributes[key]) for key in numbers})
        before, streams = dict(attributes), self.run.generator_states()
        answer = self._answer(self.run, name, arguments)
        uses["assign"] |= {key for key, value in attributes.items() if value is not before.get(key, ...)}
        uses["index"] |= {key for key in numbers if before[key].indexed or not np.isscalar(attributes[key])}
        if (after := self.run.generator_states()) != streams:
            self.found.drawing_hooks.add(name)
            self.found.uses_standard_random |= after[0] != streams[0]
        return answer

    def _answer(self, run: PythonRun, name: str, arguments: dict[str, float]) -> str:
        out = np.zeros(self.totals.shape[1])
        offered = {"seen": self._seen(), "out": out, "rng": run.rng, **arguments}
        with suppress(Exception), run.seeded_globals(standard_too=True), self._watching_entropy(name):
            answer = getattr(run.policy, name)(*(offered[key] for key in self.outline.signature(name)[0]))
            return f"{np.asarray(answer).tolist()} {out.tolist()}"
        self.failed = True
        return ""

    @contextmanager
    def _watching_entropy(self, name: str) -> Iterator[None]:
        """A generator that is made for one draw takes its seed from the system, even if the draw changes nothing."""

        def watch(frame: Any, event: str, function: Any) -> None:
            if event == "c_call" and function is os.urandom:
                seeded.add(name)

        seeded, is_free = set[str](), sys.getprofile() is None  # A profiler at work could not be put back.
        if is_free:
            sys.setprofile(watch)
        try:
            yield
        finally:
            if is_free:
                sys.setprofile(None)
            self.found.drawing_hooks |= seeded & self.seeded_before  # Once may be a library's first import.
            self.seeded_before |= seeded
