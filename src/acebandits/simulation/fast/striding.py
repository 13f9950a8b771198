"""Strides (tau-leaping): hold π_t for as long as it can hardly change, and draw those rounds' pulls and sums at once.

Unlike a leap, a stride is approximate. docs/architecture.md derives each limit on its length.
"""

import math
from typing import NamedTuple

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.lanes import LANES, padded
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.maths.threshold import exceeds
from acebandits.policies.policy import Policy
from acebandits.simulation.feedback import LateFeedback
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

# Before a probe, a stride of a rule that swings takes at most this share of the rounds left.
_TAPER = 1 / 4
# In strides' worth of work: the least exact play between attempts, and the most that may be lost on short strides.
_LEAST_WAIT, _MOST_SAVED = 8.0, 32.0


class Striding(NamedTuple):
    """How a family of policies strides."""

    abrupt: bool  # Whether π_t may jump as a mean crosses a threshold, as an index policy's does.
    cost: float  # Of a stride, in steps for each arm. It was found by timing.
    growth: float = 1 / 256  # η: the share by which a stride may raise t or an arm's pulls. The bias is in proportion.

    def eager(self, growth: float) -> "Striding":
        """For tests: strides that start at once, whatever they cost."""
        return self._replace(cost=0.01, growth=growth)

    def steps(self, arm_count: int) -> float:
        return self.cost * (1 + min(arm_count, LANES))  # With more arms than lanes, a step costs more too.

    def first_round(self, arm_count: int) -> int:
        """Before this round, no stride is long enough to pay."""
        return int(2 * self.steps(arm_count) / self.growth)


class Strider(Struct):
    """It is compiled once and calls the policy by pointer. It strides only while that is quicker than exact play."""

    growth: float
    abrupt: bool
    drifting: bool  # Whether a stride is also limited by how far π_t moved in the last one,
    tapering: bool  # or else shrinks as a probe nears, if π_t swings and its gap has been on both sides of an ε.
    cost: float  # Of a stride, in steps.
    batch: int
    delay: int

    play: Link  # `strides`, of whichever subclass this is.
    probe: Link
    observe: Link
    review: Link

    used: bool  # Whether this run has taken a stride.
    due: float  # The run's work at which to try again.
    wait: float
    saved: float  # The work that recent strides saved.
    rate: float  # The work of a round of exact play, when that was last measured.
    rate_expires: int
    left_at_round: int  # Where exact play last took over, or -1 while strides go on.
    left_at_work: float

    steady_rounds: float  # How long π_t is expected to stay close to what it is.
    swings: bool  # Whether it has ever moved far in one stride.
    last_round: int
    last_probabilities: Floats
    least_gap: float  # Of this run's strides, as is `largest_gap`.
    largest_gap: float

    # π_t in two parts. An arm is sensitive if one more pull would change it too much; that pull ends the stride.
    settled: Floats
    sensitive: Floats
    allowances: Floats  # The most pulls that each arm may expect in a stride.

    def __init__(self, stepper: Stepper, policy: Policy, settings: Striding, run: Run) -> None:
        super().__init__(growth=settings.growth, abrupt=settings.abrupt, cost=settings.steps(len(run.gaps)), batch=1)
        self.drifting = policy.has_memory() or not settings.abrupt
        self.tapering = run.probing and not policy.has_memory()
        for name in ("last_probabilities", "settled", "sensitive", "allowances"):
            setattr(self, name, padded(len(run.gaps)))
        self.assign(probe=stepper.link("rough_probe"), play=self.link("strides"))
        self.assign(observe=stepper.model.link("observe"), review=stepper.model.link("review"))

    def restart(self, run: Run) -> None:
        self.used, self.wait, self.steady_rounds, self.last_round = False, _LEAST_WAIT * self.cost, 0.0, 0
        self.swings, self.least_gap, self.largest_gap = False, math.inf, 0.0
        rows.fill(self.last_probabilities, 0.0)
        self._hand_back(run)

    def strides(self, run: Run, rounds: int) -> None:
        """Play some of these rounds, or set `due` to leave the next ones to exact play."""
        if self.left_at_round >= 0:
            self.rate = (run.work + run.rewards.work - self.left_at_work) / max(run.round - self.left_at_round, 1)
            self.left_at_round, self.rate_expires = -1, 4 * run.round
        end = run.round + rounds
        self._align(run, end)
        for _ in range(64):  # Then the engine gets a chance to stop the run.
            if run.round >= end or run.stop[0]:
                return
            if run.round > self.rate_expires:  # Leaps may have become possible.
                run.credit = 0.0
                self._hand_back(run)
                return
            if not self._stride(run, end - run.round):
                self._hand_back(run)
                self.wait = min(2 * self.wait, _LEAST_WAIT * self.cost + run.work / 8)
                return

    def _hand_back(self, run: Run) -> None:
        self.left_at_round, self.left_at_work = run.round, run.work + run.rewards.work
        self.due, self.saved = self.left_at_work + self.wait, 0.0

    def _stride(self, run: Run, rounds: int) -> bool:
        """Take one, if it pays."""
        if self.growth * run.round * self.rate < 2 * self.cost:
            return False
        run.work += self.cost
        gap = invoke(self.probe, run, 14 + math.log(run.seen.t))
        self.least_gap, self.largest_gap = min(self.least_gap, gap), max(self.largest_gap, gap)
        length = self._length(run, rounds)
        ending = rows.total(self.sensitive) / (rows.total(self.sensitive) + rows.total(self.settled))
        if min(length, 1 / ending) * self.rate >= 2 * self.cost:  # Twice, as exact play is worth something.
            self.wait = _LEAST_WAIT * self.cost
        elif self.saved <= 0:
            return False
        whole = int(min(max(length, 1.0), rounds, run.rewards.longest_span)) // self.batch * self.batch
        if whole == 0 or not self._may_start(run):
            return False
        held = int(min(run.rng.failures(ending), whole))
        run.share_out(float(held), self.settled)
        if held < whole:
            run.shares[rows.locate(self.sensitive, rows.total(self.sensitive) * run.rng.uniform())] = 1.0
        played = min(held + 1, whole)
        run.report(gap, 0.0, float(played))
        self._pull_shares(run, played, held < whole)
        self.saved = min(self.saved + played * self.rate - self.cost, _MOST_SAVED * self.cost)
        self.used = True
        return True

    def _length(self, run: Run, rounds: int) -> float:
        """How long π_t may be held, unless a sensitive arm is pulled first."""
        self._set_allowances(run)
        length = self.growth * run.seen.t
        for arm in range(run.seen.arm_count):
            probability = run.probabilities[arm]
            settled = self.allowances[arm] >= 1 + probability * (self.batch - 1 + self.delay)
            self.settled[arm], self.sensitive[arm] = (probability, 0.0) if settled else (0.0, probability)
            if settled:
                length = min(length, self.allowances[arm] / probability)
        if not self.drifting:
            return length
        self._note_movement(run)
        if not self.tapering:
            return min(length, self.steady_rounds)
        for epsilon in run.epsilons:
            if self.swings and self.least_gap <= epsilon < self.largest_gap:
                return length * min(_TAPER * rounds / (self.growth * run.seen.t), 1.0)
        return length

    def _set_allowances(self, run: Run) -> None:
        """Watching for a jump only now and then errs by the noise of a stride, so that must be small beside the gap."""
        least_gap = math.inf
        for gap in run.gaps:
            if exceeds(gap, 0.0):
                least_gap = min(least_gap, gap)
        for arm in range(run.seen.arm_count):
            pulls, variance, growth = run.seen.pulls[arm], run.rewards.sampler.variances[arm], self.growth
            if self.abrupt and pulls * variance > 0:
                evidence = pulls * max(run.gaps[arm], least_gap) ** 2 / variance
                growth = min(growth, (growth / 2) ** 2 * max(evidence, 1.0))
            self.allowances[arm] = growth * pulls

    def _note_movement(self, run: Run) -> None:
        """Steer the squared Hellinger distance that π_t moves in a stride towards η/4."""
        moved, elapsed = 0.0, run.round - self.last_round
        for arm in range(run.seen.arm_count):
            moved += (math.sqrt(run.probabilities[arm]) - math.sqrt(self.last_probabilities[arm])) ** 2 / 2
            self.last_probabilities[arm] = run.probabilities[arm]
        if moved > self.growth / 4:
            self.steady_rounds = elapsed * self.growth / 4 / moved
        else:
            self.steady_rounds = max(self.steady_rounds, 1.25 * elapsed)
        self.swings |= moved > 2 * self.growth and 1 < elapsed <= self.growth * run.seen.t
        self.last_round = run.round

    def _align(self, run: Run, end: int) -> None:
        """Play up to a round at which a stride can start."""

    def _may_start(self, run: Run) -> bool:
        return True

    def _pull_shares(self, run: Run, rounds: int, cut_short: bool) -> None:
        for arm in range(run.seen.arm_count):
            if run.shares[arm]:
                total = run.rewards.take(arm, int(run.shares[arm]))
                invoke(self.observe, run.seen, arm, run.shares[arm], total, run.rewards.squares, run.probabilities[arm])
        invoke(self.review, run.seen)
        run.round += rounds


class LateStrider(Strider):
    """Strides of whole batches. A settled arm's rewards may come early; a sensitive arm's keep their delay."""

    feedback: LateFeedback

    def follow(self, feedback: LateFeedback) -> None:
        self.assign(feedback=feedback, batch=feedback.batch, delay=feedback.delay)

    def _align(self, run: Run, end: int) -> None:
        self.feedback.steps(run, min(-run.round % self.batch, end - run.round))

    def _may_start(self, run: Run) -> bool:
        # An abrupt rule turns to an arm and away again as delayed rewards come in. A stride would lose that flicker.
        if self.abrupt and self.delay > self.growth * rows.smallest(run.seen.pulls):
            return False
        for arm in range(run.seen.arm_count):
            if run.seen.pending[arm] > (0.0 if self.sensitive[arm] else self.allowances[arm]):
                return False
        return run.round % self.batch == 0

    def _pull_shares(self, run: Run, rounds: int, cut_short: bool) -> None:
        feedback = self.feedback
        if feedback.waiting:
            feedback.deliver(run, run.round)
        run.round += rounds
        feedback.send_shares(run)
        if run.round % self.batch == 0:
            feedback.deliver(run, run.round - self.delay if cut_short else run.round)
