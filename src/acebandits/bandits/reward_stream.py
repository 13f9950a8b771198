"""The rewards of one run, drawn a block ahead for each arm.

An arm's n-th reward depends only on the run's key, the arm and n, until a long sum is drawn at once. So policies are
compared on common random numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from acebandits.bandits.bandit import Bandit
from acebandits.bandits.importance import NO_START, ImportanceSampler
from acebandits.bandits.sampler import AHEAD, Sampler
from acebandits.jit import rows
from acebandits.jit.arrays import Ints, Matrix
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, Lanes, load, padded_rows
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.maths.random import Stream, count_below, subkey
from acebandits.maths.threshold import snapped

# A sum leaves its box on a given side with probability under exp(-48). A round relies on at most four sides,
# so in 1e12 rounds some box fails with probability under 6e-9.
_BOX_NATS = 48.0
REWARDS_OF_AN_ARM = 2**41  # Each arm has this many numbers of the run's stream, which is more than any horizon.


class Box(NamedTuple):
    """Where an arm's mean reward stays during its next pulls."""

    low: float
    high: float


class RewardStream(Struct):
    sampler: Sampler
    rng: Stream
    key: int
    ahead: Matrix  # Each arm's next rewards, from its cursor on.
    cursors: Ints
    made: Ints  # How many rewards of each arm exist so far.
    squares: float  # The sum of squares of the rewards last taken.
    work: float  # The cost of the draws so far, in steps.
    longest_span: int  # The most rewards to `take` at once, so that a run can be interrupted.
    approximates: bool  # Whether a long sum that has no exact law may be drawn as a normal one.
    approximated: bool  # Whether this run has drawn one.
    importance: ImportanceSampler
    tilted: Ints  # How many rewards of each arm this run tilts.
    # What the weight needs. By arm: its sum at each length that a start may have, and last its sum so far.
    sums_at: Matrix
    passed: Ints  # By arm: how many of those lengths it has reached.
    # By pointer, so that no policy compiles the samplers again.
    maker: Link

    def __init__(self, bandit: Bandit, horizon: float = 0, commitment: int = 0, *, redrawn: bool = False) -> None:
        """With a `horizon`, runs may start tilted. The other arguments are as for `ImportanceSampler`."""
        super().__init__(rng=Stream(), ahead=padded_rows(len(bandit), AHEAD - 1))
        self.assign(**{name: np.zeros(len(bandit), dtype=np.int64) for name in ("cursors", "made", "tilted", "passed")})
        self._use(Sampler(bandit))
        self.importance = ImportanceSampler(self.sampler, horizon, commitment, replanned=redrawn)
        self.sums_at = np.zeros((len(bandit), len(self.importance.lengths) + 1))
        self.maker = self.own_link("make")

    def load(self, bandit: Bandit) -> None:
        """Serve this bandit, which has as many arms as the last."""
        self._use(Sampler(bandit))
        self.importance.sampler = self.sampler
        self.importance.call("plan")

    def allow_normal_sums(self) -> None:
        self.approximates = True
        self._use(self.sampler)

    def _use(self, sampler: Sampler) -> None:
        slow = sampler.quick_sums_from[: sampler.arm_count] == math.inf
        if self.approximates:
            slow &= sampler.normal_sums_from > 2**14
        self.assign(sampler=sampler, longest_span=2**20 if slow.any() else 2**62)

    def restart(self, key: int, tilting: bool) -> None:
        self.key, self.work, self.approximated = key, 0.0, False
        self.rng.restart(subkey(key, -1))
        for arm in range(len(self.made)):
            self.cursors[arm] = AHEAD
            self.made[arm] = self.tilted[arm] = self.passed[arm] = 0
            self.sums_at[arm, -1] = 0.0
        plan = self.importance
        start = plan.choose(key, tilting)
        if start != NO_START:
            for tilt in range(plan.firsts[start], plan.ends[start]):
                self.tilted[plan.arms[tilt]] = plan.lengths[plan.length_indices[start]]
                self.sampler.tilt(plan.arms[tilt], plan.tilts[tilt])

    def lay_out_for(self, key: int, start: int, arm: int, pulls: int) -> None:
        """Put in `ahead` what the arm gives after this many pulls, in the run that has this key and start."""
        plan, tilted = self.importance, 0
        if start != NO_START and pulls < plan.lengths[plan.length_indices[start]]:
            for tilt in range(plan.firsts[start], plan.ends[start]):
                if plan.arms[tilt] == arm:
                    tilted = plan.lengths[plan.length_indices[start]]
                    self.sampler.tilt(arm, plan.tilts[tilt])
        self._draw_ahead(key, arm, pulls, tilted)

    def weight(self) -> float:
        return self.importance.weight(self.made, self.sums_at)

    @inlined
    def ready(self, arm: int) -> int:
        """How many of the arm's rewards are laid out, after making sure that some are."""
        if self.cursors[arm] == AHEAD:
            invoke(self.maker, arm, 0)
        return int(AHEAD - self.cursors[arm])

    @inlined
    def peek(self, arm: int) -> Lanes:
        """The arm's next rewards, as far as they are `ready`."""
        return load(self.ahead[arm], self.cursors[arm])

    @inlined
    def next(self, arm: int) -> float:
        self.ready(arm)
        cursor = rows.natural(self.cursors[arm])
        self.cursors[arm] = cursor + 1
        return float(self.ahead[arm, cursor])

    @inlined
    def take(self, arm: int, count: int) -> float:
        """The sum of the arm's next `count` > 0 rewards. It also sets `squares`."""
        if count != 1:
            return invoke(self.maker, arm, count)
        reward = self.next(arm)
        self.squares = reward * reward
        return reward

    def skip(self, arm: int, count: int, bernoulli: bool) -> None:
        """Pass over the arm's first `count` rewards. Only those that the weight depends on are drawn."""
        passed = count - count % AHEAD
        while self.made[arm] < min(passed, self.importance.watched[arm]):
            if bernoulli:  # Successes can be counted without being laid out.
                law, taken = self._piece(arm, passed - self.made[arm])
                first = arm * REWARDS_OF_AN_ARM + self.made[arm]
                self._note(arm, taken, float(count_below(self.sampler.means[law], self.key, first, taken)))
            else:
                self._lay_out(arm)
        self.cursors[arm] = AHEAD
        self.made[arm] = passed
        self._take_each(arm, count - passed)

    def _take_each(self, arm: int, count: int) -> float:
        """`take`, with every reward laid out in its turn."""
        total = squares = 0.0
        while count:
            if self.cursors[arm] == AHEAD:
                self._lay_out(arm)
            taken = min(count, AHEAD - self.cursors[arm])
            rewards = self.ahead[arm, self.cursors[arm] : self.cursors[arm] + taken]
            total, squares = total + rows.total(rewards), squares + rows.dot(rewards, rewards)
            self.cursors[arm] += taken
            count -= taken
        self.squares = squares
        return total

    def make(self, arm: int, count: int) -> float:
        """Take `count` rewards, or for a count of 0 only lay out more."""
        total = squares = 0.0
        if count == 0:
            self._lay_out(arm)
        while count:
            law, taken = self._piece(arm, count)
            normal = self._may_be_normal(arm)
            shortcut = self.sampler.normal_sums_from[arm] if normal else self.sampler.quick_sums_from[law]
            if self.cursors[arm] < AHEAD or taken < shortcut:
                taken = min(count, AHEAD - self.cursors[arm] % AHEAD)
                part, part_squares = self._take_each(arm, taken), self.squares
            elif normal:
                part, part_squares = self.sampler.normal_sums(law, float(taken), self.rng)
                self._note(arm, taken, part)
                self.approximated = True
            else:
                part, part_squares = self.sampler.draw_sums(law, float(taken), self.rng)
                self._note(arm, taken, part)
            self.work += min(taken, shortcut) / LANES
            total, squares, count = total + part, squares + part_squares, count - taken
        self.squares = squares
        return total

    @inlined
    def _may_be_normal(self, arm: int) -> bool:
        """A weight of importance sampling depends on the tail of a sum, which takes far longer to become normal."""
        least = self.sampler.normal_sums_from[arm]
        return (
            self.approximates and least < math.inf and self.made[arm] >= min(self.importance.watched[arm], 1024 * least)
        )

    def _lay_out(self, arm: int) -> None:
        self._draw_ahead(self.key, arm, self.made[arm], self.tilted[arm])
        noted = 0
        while noted < AHEAD and self.made[arm] < self.importance.watched[arm]:
            count = self._piece(arm, AHEAD - noted)[1]
            self._note(arm, count, rows.total(self.ahead[arm, noted : noted + count]))
            noted += count
        self.made[arm] += AHEAD - noted
        self.cursors[arm] = 0

    def _draw_ahead(self, key: int, arm: int, made: int, tilted: int) -> None:
        split, first = min(max(tilted - made, 0), AHEAD), arm * REWARDS_OF_AN_ARM + made
        if split > 0:
            self.sampler.draw(arm + len(self.made), key, first, self.ahead[arm, :split])
        if split < AHEAD:
            self.sampler.draw(arm, key, first + split, self.ahead[arm, split:AHEAD])

    @inlined
    def _law(self, arm: int, pulls: float) -> int:
        return arm + len(self.made) if pulls < self.tilted[arm] else arm

    @inlined
    def _piece(self, arm: int, count: int) -> tuple[int, int]:
        """The law of the arm's next rewards, and how many of `count` come before the next length of a start."""
        made = self.made[arm]
        if made >= self.importance.watched[arm]:
            return arm, count
        return self._law(arm, made), min(count, self.importance.lengths[self.passed[arm]] - made)

    @inlined
    def _note(self, arm: int, count: int, total: float) -> None:
        if self.made[arm] < self.importance.watched[arm]:
            length_index = self.passed[arm]
            self.sums_at[arm, length_index] = self.sums_at[arm, -1] = self.sums_at[arm, -1] + total
            self.passed[arm] += self.made[arm] + count == self.importance.lengths[length_index]
        self.made[arm] += count

    @inlined
    def box(self, arm: int, pulls: float, total: float, span: float) -> Box:
        """Bounds on the mean of an arm that has `pulls` > 0 rewards adding up to `total`, over `span` more."""
        sampler = self.sampler
        law = self._law(arm, pulls)
        variance = max(sampler.variances[arm], sampler.variances[law])
        low_mean, high_mean = min(sampler.means[law], sampler.means[arm]), max(sampler.means[law], sampler.means[arm])
        fall, rise = high_mean - sampler.lowest[arm], max(sampler.highest[arm], sampler.highest[law]) - low_mean
        return Box(
            -_highest_mean(pulls, -total, span, -low_mean, stray(span, variance, fall, fall + rise), fall),
            _highest_mean(pulls, total, span, high_mean, stray(span, variance, rise, fall + rise), rise),
        )


@inlined
def stray(count: float, variance: float, step: float, width: float) -> float:
    """How far a sum may get to one side of its expectation at any time within `count` terms.

    A term strays at most `step` that way and lies in a range of `width`; or it is Gaussian, with both infinite.
    These are the maximal forms of Hoeffding's and Bernstein's inequalities.
    """
    if step == math.inf:
        return math.sqrt(2 * _BOX_NATS * variance * count)
    skew = _BOX_NATS * step / 3
    bernstein = skew + math.sqrt(skew * skew + 2 * _BOX_NATS * variance * count)
    return min(count * step, width * math.sqrt(_BOX_NATS * count / 2), bernstein)


@inlined
def _highest_mean(pulls: float, total: float, span: float, mean: float, excess: float, step: float) -> float:
    # After i pulls the sum is at most total + i·mean + min(i·step, excess). On each straight piece of that the
    # mean is monotone in i, so the ends and the kink decide.
    kink = excess / step if excess > 0 else 0.0
    at_kink = (total + kink * mean + excess) / (pulls + kink)
    return snapped(max(total / pulls, at_kink, (total + span * mean + excess) / (pulls + span)))
