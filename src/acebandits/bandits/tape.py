"""The rewards of one run, each arm's laid out in advance.

An arm's n-th reward depends only on the run's key, the arm and n, until many are drawn at once. So policies
start on the same luck.
"""

import math
from typing import NamedTuple

import numpy as np

from acebandits.bandits.bandit import Bandit
from acebandits.bandits.sampler import AHEAD, BETA, Sampler
from acebandits.numerics import rows
from acebandits.numerics.arrays import Floats, Ints, Table
from acebandits.numerics.compiler import inlined
from acebandits.numerics.lanes import LANES, Lanes, load, padded_rows
from acebandits.numerics.random import Stream, subkey
from acebandits.numerics.structs import Link, Struct, invoke
from acebandits.numerics.threshold import snapped

# A sum leaves its box on a given side with probability under exp(-48). A round relies on at most four sides,
# so in 1e12 rounds some box fails with probability under 6e-9.
_BOX_NATS = 48.0
REWARDS_OF_AN_ARM = 2**41  # Each arm has this many numbers of the run's stream, which is more than any horizon.


class Box(NamedTuple):
    """Where an arm's mean reward stays during its next pulls."""

    low: float
    high: float


class Tape(Struct):
    sampler: Sampler
    rng: Stream
    key: int
    ahead: Table  # Each arm's next rewards, from its cursor on.
    cursors: Ints
    made: Ints  # How many rewards of each arm exist so far.
    squares: float  # The sum of squares of the rewards last taken.
    work: float
    longest_span: int
    # The unlucky starts (see stress.py), how many rewards this run tilts, and the best arm's sum so far and
    # after 1, 2, 4, ... rewards.
    starts: Table
    best: int
    tilted: int
    watched: int
    best_sum: float
    sums_at: Floats
    # By pointer, so that no policy compiles the samplers again.
    maker: Link

    def __init__(self, bandit: Bandit, starts: Table) -> None:
        super().__init__(rng=Stream(), sums_at=np.zeros(64))
        self.assign(
            ahead=padded_rows(len(bandit), AHEAD - 1),
            cursors=np.zeros(len(bandit), dtype=np.int64),
            made=np.zeros(len(bandit), dtype=np.int64),
        )
        self.load(bandit, starts)
        self.maker = self.link("make")

    def load(self, bandit: Bandit, starts: Table) -> None:
        """Serve this bandit, which has as many arms as the last."""
        self.assign(sampler=Sampler(bandit), starts=starts, best=bandit.means.argmax())
        self.watched = 2 ** int(starts[:, 0].max()) if len(starts) else 0
        # Beta rewards are summed one by one, and a leap must stay short enough to interrupt.
        self.longest_span = 2**20 if BETA in self.sampler.kinds else 2**62

    def restart(self, key: int, unlucky: bool) -> None:
        self.key = key
        self.rng.restart(subkey(key, -1))
        for arm in range(len(self.made)):
            self.cursors[arm], self.made[arm] = AHEAD, 0
        self.work, self.tilted, self.best_sum = 0.0, 0, 0.0
        if unlucky and len(self.starts):
            start = self.starts[self.rng.below(len(self.starts))]
            self.tilted = 1 << int(start[0])
            self.sampler.tilt(self.best, start[1])

    def weight(self) -> float:
        """The run's true likelihood over its likelihood when half the runs get an unlucky start. At most 2."""
        if len(self.starts) == 0:
            return 1.0
        ratios = 0.0
        for row in range(len(self.starts)):
            level, theta, log_norm = int(self.starts[row, 0]), self.starts[row, 1], self.starts[row, 2]
            seen = min(1 << level, self.made[self.best])
            total = self.sums_at[level] if seen == 1 << level else self.best_sum
            ratios += math.exp(min(theta * total - seen * log_norm, 700.0))
        return 2 / (1 + ratios / len(self.starts))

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

    def skip(self, arm: int, count: int) -> None:
        """Pass over the arm's first `count` rewards. Only those that the weight depends on are drawn."""
        passed = count - count % AHEAD
        if arm == self.best:
            self._take_each(arm, min(passed, max(self.watched, AHEAD)))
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
            shortcut = self.sampler.shortcut_from(law)
            if self.cursors[arm] < AHEAD or taken < shortcut:
                taken = min(count, AHEAD - self.cursors[arm] % AHEAD)
                part, part_squares = self._take_each(arm, taken), self.squares
            else:
                part, part_squares = self.sampler.draw_sums(law, float(taken), self.rng)
                self._note(arm, taken, part)
            self.work += min(taken, shortcut) / LANES
            total, squares, count = total + part, squares + part_squares, count - taken
        self.squares = squares
        return total

    def _lay_out(self, arm: int) -> None:
        filled = 0
        while filled < AHEAD:
            law, count = self._piece(arm, AHEAD - filled)
            rewards = self.ahead[arm, filled : filled + count]
            self.sampler.draw(law, self.key, arm * REWARDS_OF_AN_ARM + self.made[arm], rewards)
            self._note(arm, count, rows.total(rewards))
            filled += count
        self.cursors[arm] = 0

    def _piece(self, arm: int, count: int) -> tuple[int, int]:
        """The law of the arm's next rewards, and how many of `count` come before the next power of two."""
        made = self.made[arm]
        if arm != self.best or made >= self.watched:
            return arm, count
        mark = 1
        while mark <= made:
            mark *= 2
        return len(self.made) if made < self.tilted else arm, min(count, mark - made)

    def _note(self, arm: int, count: int, total: float) -> None:
        self.made[arm] += count
        made = self.made[arm]
        if arm == self.best and made <= self.watched:
            self.best_sum += total
            if made & (made - 1) == 0:
                self.sums_at[int(math.log2(made) + 0.5)] = self.best_sum

    @inlined
    def box(self, arm: int, pulls: float, total: float, span: float) -> Box:
        """Bounds on the mean of an arm that has `pulls` > 0 rewards adding up to `total`, over `span` more."""
        laws = self.sampler
        law = len(self.made) if arm == self.best and pulls < self.tilted else arm
        variance = max(laws.variances[arm], laws.variances[law])
        low_mean, high_mean = laws.means[law], laws.means[arm]
        fall, rise = high_mean - laws.lowest[arm], laws.highest[arm] - low_mean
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
