"""What a policy plays against: a source of rewards, and of each arm's gap in the round at hand."""

from typing import ClassVar

import numpy as np

from acebandits.bandits.reward_stream import RewardStream
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import load, padded, store, where
from acebandits.jit.structs import Struct
from acebandits.maths.random import uniform_at

FOR_EVER = 2**62
SECOND_DRAW = 2**50  # Added to a round that needs another uniform draw.


@inlined
def uniform_of_round(key: int, rounds: int) -> float:
    """The uniform draw that follows so many rounds, from a part of a run's reward stream that no arm uses."""
    return uniform_at(key, -2 - rounds)


class Environment(Struct):
    """Arms whose reward laws never change. Rewards and gaps are on the [0, 1] scale.

    The plain loop is compiled for each subclass.
    """

    varies: ClassVar[bool] = False

    rewards: RewardStream
    gaps: Floats
    mean_gap: float
    row: int  # Of the context at hand, where there are contexts.
    steady_until: int  # The gaps hold until this many rounds have been played.

    def __init__(self, rewards: RewardStream, gaps: Floats) -> None:
        super().__init__(rewards=rewards, gaps=padded(len(gaps)), steady_until=FOR_EVER)
        self.set_gaps(gaps)

    def set_gaps(self, gaps: Floats) -> None:
        self.gaps[:] = gaps
        self.mean_gap = float(np.mean(gaps))

    @inlined
    def pull(self, arm: int, count: int) -> tuple[float, float]:
        """The sum of `count` > 0 rewards of an arm, and the sum of their squares. The gaps must hold that long."""
        total = self.rewards.take(arm, count)
        return total, self.rewards.squares

    def reach(self, rounds: int) -> None:
        """Go on to the round that follows so many. That is never past `steady_until`."""


class VaryingEnvironment(Environment):
    """Arms whose means come from the rows of a table. A subclass gives `move` and `pull`."""

    varies: ClassVar[bool] = True

    table: Floats  # Its rows, end to end.
    bests: Floats  # By row, as is `mean_gaps`.
    mean_gaps: Floats
    means: Floats  # Of the round at hand.
    round: int  # The rounds played so far.

    def __init__(self, rewards: RewardStream, table: Matrix) -> None:
        super().__init__(rewards, np.zeros(table.shape[1]))
        self.assign(table=padded(table.size, table.ravel()), means=padded(table.shape[1]))
        self.assign(bests=table.max(axis=1), mean_gaps=(table.max(axis=1, keepdims=True) - table).mean(axis=1))

    def move(self) -> None:
        """Set the means and gaps that hold after `round` rounds, and `steady_until`."""
        raise NotImplementedError

    def restart(self) -> None:
        """Begin a run, once `rewards` has."""
        self.round = 0
        self.move()

    @inlined
    def reach(self, rounds: int) -> None:
        self.round = rounds
        if rounds == self.steady_until:
            self.move()

    def add_rewards(self, arm: int, count: int, sums: Floats) -> None:
        """`pull`, for a caller that has a link: it adds to the first two entries of `sums`."""
        total, squares = self.pull(arm, count)
        sums[0] += total
        sums[1] += squares

    @inlined
    def show_row(self, row: int) -> None:
        row = rows.natural(row)
        for arms in blocks(len(self.means)):
            means = load(self.table, row * len(self.means) + arms)
            store(self.means, arms, means)
            store(self.gaps, arms, self.bests[row] - means)
        self.mean_gap = self.mean_gaps[row]

    @inlined
    def uniform(self) -> float:
        """This round's uniform draw. It is the same under every policy, so they meet common random numbers."""
        return uniform_of_round(self.rewards.key, self.round)

    @inlined
    def toss(self, arm: int, count: int) -> tuple[float, float]:
        """`pull`, for Bernoulli rewards."""
        if count == 1:
            total = where(self.uniform() < self.means[arm], 1.0, 0.0)
        else:
            total = self.rewards.rng.binomial(float(count), self.means[arm])
        return total, total
