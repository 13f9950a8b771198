"""Strides (tau-leaping): hold π_t for as long as it can hardly change, and draw those rounds' pulls and sums at once.

Unlike a leap, a stride is approximate. docs/architecture.md derives each limit on its length.
"""

import math
from typing import NamedTuple

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, padded
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.maths.threshold import exceeds
from acebandits.policies.policy import Policy
from acebandits.simulation.feedback import LateFeedback
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

# In times that π_t takes to swing: how long before a probe strides are at their shortest, and how short that is.
# Further off, a stride takes `_TAPER` of the rounds until then. Each of the first two leaves a bias of about 0.15%.
_CALM, _SHORTEST, _TAPER = 9.0, 1 / 64, 1 / 4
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
    least_cost: float  # Of a stride, in steps, as is all work.
    batch: int
    delay: int

    play: Link  # `strides`, of whichever subclass this is.
    probe: Link
    observe: Link
    review: Link

    # Whether strides pay.
    used: bool  # Whether this run has taken one.
    due: float  # The run's work at which to try again.
    wait: float  # The work of exact play between two tries.
    savings: float  # The work that recent strides saved.
    stride_cost: float  # Of the last one, with any work that its probe charged.
    round_cost: float  # Of exact play, when that was last measured.
    measure_again_at: int
    exact_since_round: int  # Where exact play last took over, or -1 while strides go on.
    exact_since_work: float

    # How long a stride may be.
    least_arm_gap: float  # The least above 0.
    tracks_movement: bool  # Whether it is also limited by how far π_t moved in the last one.
    steady_rounds: float  # How long π_t is expected to stay close to what it is.
    last_round: int
    last_probabilities: Floats
    least_gap: float  # Of π_t over this run's strides, as is `largest_gap`.
    largest_gap: float

    # π_t in two parts. An arm is sensitive if one more pull would change it too much; that pull ends the stride.
    settled: Floats
    sensitive: Floats

    def __init__(self, stepper: Stepper, policy: Policy, settings: Striding, run: Run) -> None:
        super().__init__(
            growth=settings.growth,
            abrupt=settings.abrupt,
            least_cost=settings.steps(len(run.gaps)),
            batch=1,
            probe=stepper.link("rough_probe"),
            observe=stepper.model.link("observe"),
            review=stepper.model.link("review"),
            tracks_movement=policy.has_memory() or not (settings.abrupt or run.probing),
            **{name: padded(len(run.gaps)) for name in ("last_probabilities", "settled", "sensitive")},
        )
        self.play = self.own_link("strides")

    def restart(self, run: Run) -> None:
        self.used, self.stride_cost = False, self.least_cost
        self.wait, self.steady_rounds, self.last_round = _LEAST_WAIT * self.stride_cost, 0.0, 0
        self.least_arm_gap, self.least_gap, self.largest_gap = math.inf, math.inf, 0.0
        for gap in run.gaps:
            if exceeds(gap, 0.0):
                self.least_arm_gap = min(self.least_arm_gap, gap)
        rows.fill(self.last_probabilities, 0.0)
        self._hand_back(run)

    def strides(self, run: Run, rounds: int) -> None:
        """Play some of these rounds, or set `due` to leave the next ones to exact play."""
        if self.exact_since_round >= 0:
            work = run.all_work() - run.probe_work - self.exact_since_work
            self.round_cost = work / max(run.round - self.exact_since_round, 1)
            self.exact_since_round, self.measure_again_at = -1, 4 * run.round
        end = run.round + rounds
        self._align(run, end)
        for _ in range(64):  # Then the engine gets a chance to stop the run.
            if run.round >= end or run.stop[0]:
                return
            if run.round > self.measure_again_at:  # Leaps may have become possible.
                run.credit = 0.0
                self._hand_back(run)
                return
            if not self._stride(run, end - run.round):
                self._hand_back(run)
                self.wait = min(2 * self.wait, _LEAST_WAIT * self.stride_cost + run.work / 8)
                if run.swing_rounds:  # Strides that were too short before a probe will be long again after it.
                    until_probe = max((end - run.round) * self.round_cost, 1.0)  # Never 0, or no round would be played.
                    self.due = min(self.due, run.all_work() + until_probe)
                return

    def _hand_back(self, run: Run) -> None:
        self.exact_since_round, self.exact_since_work = run.round, run.all_work() - run.probe_work
        self.due, self.savings = run.all_work() + self.wait, 0.0

    def _pays(self, rounds: float) -> bool:
        """A stride must halve the work, as exact play is worth something."""
        return rounds * self.round_cost >= 2 * self.stride_cost

    def _stride(self, run: Run, rounds: int) -> bool:
        """Take one, if it pays."""
        if not self._pays(self.growth * run.round):
            return False
        run.work = before = run.work + self.least_cost
        gap = invoke(self.probe, run, 14 + math.log(run.seen.t))
        self.stride_cost = self.least_cost + (run.work - before)
        self.least_gap, self.largest_gap = min(self.least_gap, gap), max(self.largest_gap, gap)
        length = self._length_by_counts(run)
        if self.tracks_movement:
            length = min(length, self._length_by_movement(run))
        elif run.swing_rounds:
            length *= self._taper(run, rounds)
        sensitive = rows.total(self.sensitive)
        ending = sensitive / (sensitive + rows.total(self.settled))  # The probability that a round ends the stride.
        if self._pays(min(length, 1 / ending)):
            self.wait = _LEAST_WAIT * self.stride_cost
        elif self.savings <= 0:
            return False
        whole = int(min(max(length, 1.0), rounds, run.rewards.longest_span)) // self.batch * self.batch
        if whole == 0 or not self._may_start(run):
            return False
        held = int(min(run.rng.failures(ending), whole))
        run.share_out(float(held), self.settled)
        if held < whole:
            run.shares[rows.locate(self.sensitive, sensitive * run.rng.uniform())] = 1.0
        played = min(held + 1, whole)
        run.report(gap, 0.0, float(played))
        self._pull_shares(run, played, held < whole)
        self.savings = min(self.savings + played * self.round_cost - self.stride_cost, _MOST_SAVED * self.stride_cost)
        self.used = True
        return True

    def _length_by_counts(self, run: Run) -> float:
        """How long π_t may be held, unless a sensitive arm is pulled first. It sets `settled` and `sensitive`."""
        length = self.growth * run.seen.t
        for arm in range(run.seen.arm_count):
            probability, allowance = run.probabilities[arm], self._allowance(run, arm)
            if allowance >= 1 + probability * (self.batch - 1 + self.delay):
                self.settled[arm], self.sensitive[arm] = probability, 0.0
                length = min(length, allowance / probability)
            else:
                self.settled[arm], self.sensitive[arm] = 0.0, probability
        return length

    @inlined
    def _allowance(self, run: Run, arm: int) -> float:
        """The most pulls that an arm may expect in a stride.

        Watching for a jump only now and then errs by the noise of a stride, so that must be small beside the gap.
        """
        pulls, variance, growth = run.seen.pulls[arm], run.rewards.sampler.variances[arm], self.growth
        if self.abrupt and pulls * variance > 0:
            evidence = pulls * max(run.gaps[arm], self.least_arm_gap) ** 2 / variance
            growth = min(growth, (growth / 2) ** 2 * max(evidence, 1.0))
        return float(growth * pulls)

    def _length_by_movement(self, run: Run) -> float:
        """Steer the squared Hellinger distance that π_t moves in a stride towards η/4."""
        moved, elapsed = 0.0, run.round - self.last_round
        for arm in range(run.seen.arm_count):
            moved += (math.sqrt(run.probabilities[arm]) - math.sqrt(self.last_probabilities[arm])) ** 2 / 2
        rows.copy(run.probabilities, self.last_probabilities)
        self.last_round = run.round
        if moved > self.growth / 4:
            self.steady_rounds = elapsed * self.growth / 4 / moved
        else:
            self.steady_rounds = max(self.steady_rounds, 1.25 * elapsed)
        return self.steady_rounds

    def _taper(self, run: Run, rounds_to_probe: int) -> float:
        """The share of its length that a stride keeps, where π_t swings from one side of an ε to the other.

        Long strides make the swings wider, and those must die down before a probe looks at the gap.
        """
        for epsilon in run.epsilons:
            if self.least_gap <= epsilon < self.largest_gap:
                longest = max(_TAPER * (rounds_to_probe - _CALM * run.swing_rounds), _SHORTEST * run.swing_rounds)
                return min(longest / (self.growth * run.seen.t), 1.0)
        return 1.0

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

    def __init__(self, stepper: Stepper, policy: Policy, settings: Striding, run: Run, feedback: LateFeedback) -> None:
        super().__init__(stepper, policy, settings, run)
        self.assign(feedback=feedback, batch=feedback.batch, delay=feedback.delay)

    def _align(self, run: Run, end: int) -> None:
        self.feedback.steps(run, min(-run.round % self.batch, end - run.round))

    def _may_start(self, run: Run) -> bool:
        # An abrupt rule turns to an arm and away again as delayed rewards come in. A stride would lose that flicker.
        if self.abrupt and self.delay > self.growth * rows.smallest(run.seen.pulls):
            return False
        for arm in range(run.seen.arm_count):
            if run.seen.pending[arm] > (0.0 if self.sensitive[arm] else self._allowance(run, arm)):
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
