"""The policy gap of a user's policy that only draws an arm, from drawing its choice again and again at a probe."""

from typing import Any

from acebandits.jit import rows
from acebandits.jit.compiler import inlined
from acebandits.jit.structs import GenericStruct
from acebandits.maths.random import subkey, uniform_at
from acebandits.maths.sampled_gap import SampledGap
from acebandits.policies.fields import Snapshot
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper


class Redrawer(GenericStruct):
    """Its `probe` stands in for the stepper's. The run goes on as if it had not been asked."""

    stepper: Stepper
    rule: Any
    environment: Any
    sampler: SampledGap
    before: Snapshot
    largest_gap: float  # Of any context, where there are contexts.

    def __init__(self, stepper: Stepper, run: Run, largest_gap: float = 0.0) -> None:
        rule = stepper.model.rule_state
        before = Snapshot(rule, with_arrays=rule.may_write_while_choosing)
        parts = {"stepper": stepper, "rule": rule, "environment": stepper.environment}
        super().__init__(parts, sampler=SampledGap(run.epsilons), before=before, largest_gap=largest_gap)

    def probe(self, run: Run, depth: float) -> float:
        if run.round == 0:
            self.sampler.restart()
        self.before.save()
        self.rule._fork()
        # Most policies change nothing but a few numbers as they choose, and those are quick to put back.
        self.stepper.redraw(run, depth)
        changes = self._has_changed()
        self._sample(run, depth, changes)
        if not changes and self._has_changed():
            changes = True
            self._sample(run, depth, changes)
        self._rewind(changes)
        self.rule._rejoin()
        return self.sampler.finish()

    def _sample(self, run: Run, depth: float, changes: bool) -> None:
        sampler = self.sampler
        sampler.begin(rows.smallest(run.gaps), max(self.largest_gap, rows.largest(run.gaps)))
        while sampler.wants_more() and not run.stop[0]:
            self._rewind(changes)
            sampler.add(self._redraw(run, depth))
        run.work += sampler.count

    @inlined
    def _redraw(self, run: Run, depth: float) -> float:
        return self.stepper.redraw(run, depth)

    def _rewind(self, wholly: bool) -> None:
        if wholly:
            self.before.restore()
        else:
            self.before.restore_numbers()
        self.rule._rewind(wholly)

    def _has_changed(self) -> bool:
        return bool(self.before.arrays_differ() or self.rule._objects_differ())


class ContextRedrawer(Redrawer):
    """Each redraw has a context of its own, so that the gap is the average over contexts."""

    def _redraw(self, run: Run, depth: float) -> float:
        environment, key = self.environment, subkey(run.rng.key, -1 - run.round)
        environment.show_context(environment.row_at(uniform_at(key, int(self.sampler.count))))
        gap = self.stepper.redraw(run, depth)
        environment.show_context(environment.row)
        return gap
