"""When a live experiment's status would first be certain of an arm."""

import math

from acebandits.inference import evidence
from acebandits.inference.sequential import SequentialTest
from acebandits.jit import rows
from acebandits.jit.arrays import Matrix
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

# The status is read after every round at first, and then whenever the rounds have grown by this share.
_GROWTH = 1 / 256


class Certainty(Struct):
    """It plays a run until then, since the evidence needs each round's probabilities, which accelerators skip."""

    test: SequentialTest
    evidence: Matrix
    arm: int  # The one that is certain, or -1.
    rounds: int  # Played so far without certainty.
    next_look: int
    strides: bool  # Whether π_t may be held while no arm's pulls grow by more than `_GROWTH`.

    probabilities: Link
    pull: Link
    review: Link

    def __init__(self, stepper: Stepper, test: SequentialTest, *, strides: bool) -> None:
        totals = evidence.as_table(evidence.empty(len(test.planned_pulls)))
        super().__init__(test=test, evidence=totals, strides=strides, pull=stepper.link("pull"))
        self.assign(probabilities=stepper.model.link("probabilities"), review=stepper.model.link("review"))

    def restart(self) -> None:
        for cell in range(len(self.evidence)):
            for field in range(evidence.FIELDS):
                self.evidence[cell, field] = 0.0
        self.arm, self.rounds, self.next_look = -1, 0, 1

    def play(self, run: Run, rounds: int) -> None:
        """Some of these rounds, up to the next look."""
        end = min(run.round + rounds, self.next_look)
        while run.round < end and not run.stop[0]:
            invoke(self.probabilities, run.seen, run.probabilities)
            held = int(min(self._steady_rounds(run), end - run.round)) if self.strides else 1
            if held > 1:
                run.allocate(held)
                run.rewards.approximated = True
                for arm in range(len(run.shares)):
                    self._pull(run, arm, int(run.shares[arm]))
            else:
                run.report(rows.dot(run.probabilities, run.gaps), 0.0, 1.0)
                self._pull(run, rows.locate(run.probabilities, run.rng.uniform()), 1)
            invoke(self.review, run.seen)
            run.work += 1
        self.rounds = run.round
        if run.round == self.next_look:
            self.arm = self.test.certain_arm(self.evidence)
            self.next_look += max(int(_GROWTH * run.round), 1)

    def _steady_rounds(self, run: Run) -> float:
        least = math.inf
        for arm in range(len(run.shares)):
            if run.probabilities[arm] > 0:
                least = min(least, (run.seen.pulls[arm] + 1) / run.probabilities[arm])
        return _GROWTH * least

    def _pull(self, run: Run, arm: int, count: int) -> None:
        if count:
            seen, run.propensity = run.seen, run.probabilities[arm]
            sums, squares = seen.sums[arm], seen.squares[arm]
            invoke(self.pull, run, arm, count)
            added = seen.sums[arm] - sums, seen.squares[arm] - squares
            evidence.add(self.evidence, run.probabilities, arm, float(count), *added)
