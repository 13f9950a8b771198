"""The policy gap of a contextual bandit: the shortfall to expect before the context is drawn."""

from acebandits.bandits.contextual import ContextualEnvironment
from acebandits.jit.structs import GenericStruct, Link, invoke
from acebandits.maths.argmax import FULL_DEPTH
from acebandits.maths.random import subkey, uniform_at
from acebandits.maths.sampled_gap import SampledGap
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

MOST_ROWS_ALWAYS_SUMMED = 64


class ContextProbe(GenericStruct):
    """It stands in for the stepper's `probe`, and shows that each row in turn, or a sample of many rows."""

    environment: ContextualEnvironment
    probe_row: Link
    sampler: SampledGap
    largest_gap: float

    def __init__(self, stepper: Stepper, run: Run, largest_gap: float) -> None:
        super().__init__({"environment": stepper.environment}, probe_row=stepper.link("probe"))
        self.assign(sampler=SampledGap(run.epsilons), largest_gap=largest_gap)

    def probe(self, run: Run, depth: float) -> float:
        """At `FULL_DEPTH` it also leaves π_t for the next round's context."""
        environment = self.environment
        if run.round == 0:
            self.sampler.restart()
        if len(environment.guide) <= MOST_ROWS_ALWAYS_SUMMED:
            gap = self._summed(run, depth)
        elif depth < FULL_DEPTH:
            gap = self._sampled(run, depth)
        else:
            gap = 0.0  # Only paths ask for this depth, and they want π_t alone.
        environment.show_context(environment.row)
        if depth >= FULL_DEPTH:
            invoke(self.probe_row, run, depth)
        return gap

    def _summed(self, run: Run, depth: float) -> float:
        gap = before = 0.0
        for row, reached in enumerate(self.environment.cumulative):
            if reached > before and not run.stop[0]:
                self.environment.show_context(row)
                gap += (reached - before) * invoke(self.probe_row, run, depth)
            before = reached
        return gap

    def _sampled(self, run: Run, depth: float) -> float:
        environment, sampler, key = self.environment, self.sampler, subkey(run.rng.key, -1 - run.round)
        sampler.begin(0.0, self.largest_gap)
        while sampler.wants_more() and not run.stop[0]:
            if 2 * sampler.count > len(environment.guide):  # The exact sum is now within reach.
                return self._summed(run, depth)
            environment.show_context(environment.row_at(uniform_at(key, int(sampler.count))))
            sampler.add(invoke(self.probe_row, run, depth))
        return sampler.finish()
