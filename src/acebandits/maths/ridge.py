"""Ridge regressions that learn one row at a time.

Each keeps a square root S of V⁻¹ = S Sᵀ, where V is the ridge plus Σ x xᵀ. Potter's update changes S itself, so V⁻¹
stays positive definite, and loses half as many digits as if it were updated directly.
"""

import math

import numpy as np

from acebandits.jit.arrays import Floats, Ints, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, lane_numbers, load, padded, padded_rows, store, sum_of, where, zeros
from acebandits.jit.rows import natural
from acebandits.jit.structs import Struct


def row_width(size: int) -> int:
    """Rows are filled out with zeros to whole blocks."""
    return -(-size // LANES) * LANES


@inlined
def potter_steps(variance: float, weight: float, score: float) -> tuple[float, float]:
    """To learn a row x, S loses the first of these times V⁻¹x (Sᵀx)ᵀ, and the coefficients gain the second times V⁻¹x.

    `variance` is xᵀV⁻¹x, and the other arguments are those of `Ridges.learn`.
    """
    growth = 1 + weight * variance
    return weight / (growth + math.sqrt(growth)), score / growth


class Ridges(Struct):
    """Several regressions on the same `size` features. Write a row of them to `x` and call `focus`, then the rest.

    The memory is `factors` and `coefficients`, which the caller may own.
    """

    size: int
    factors: Matrix  # One S under another.
    coefficients: Matrix
    x: Floats
    used: Ints  # The places in `x` that are not 0, as most are when features are categories.
    used_count: int
    whitened: Matrix  # Sᵀx for each regression, as `variance` left it.
    measured: Ints  # By regression: the `epoch` in which `variance` last ran, and in `variances` what it found.
    variances: Floats
    epoch: int  # It moves on whenever `x` or a regression changes.
    widenings: int  # How often a ridge has fallen. Nothing else raises a variance.

    def __init__(self, count: int, size: int = 1) -> None:
        width = row_width(size)
        super().__init__(size=size, used=np.zeros(size + 1, dtype=np.int64), whitened=padded_rows(count, width))
        self.assign(factors=np.zeros((count * size, width)), coefficients=np.zeros((count, width)))
        self.assign(measured=np.full(count, -1), variances=padded(count), x=padded(size))

    def start(self, which: int, place: int, ridge: float) -> None:
        """Give a coefficient its prior, before anything has been learnt."""
        self.factors[which * self.size + place, place] = 1 / math.sqrt(ridge)

    @inlined
    def focus(self) -> None:
        count = 0
        for place in blocks(len(self.x), 1):
            self.used[natural(count)] = place
            count += self.x[place] != 0
        self.used_count, self.epoch = count, self.epoch + 1

    @inlined
    def mean(self, which: int) -> float:
        return _dot(self.x, self.coefficients[natural(which)])

    @inlined
    def variance(self, which: int) -> float:
        """xᵀV⁻¹x: the variance of `mean`, as a multiple of the noise's."""
        squares, first = zeros(), natural(which * self.size)
        for start in blocks(len(self.x)):
            whitened, other = zeros(), zeros()  # Two sums take turns, so that neither waits for its last addition.
            for turn in blocks(self.used_count, 1):
                place = natural(self.used[turn])
                whitened, other = other + self.x[place] * load(self.factors[natural(first + place)], start), whitened
            whitened += other
            store(self.whitened[which], start, whitened)
            squares += whitened * whitened
        self.measured[which], self.variances[which] = self.epoch, sum_of(squares)
        return sum_of(squares)

    @inlined
    def known_variance(self, which: int) -> float:
        """`variance`, without working it out again if it is up to date."""
        return float(self.variances[which]) if self.measured[which] == self.epoch else self.variance(which)

    @inlined
    def learn(self, which: int, weight: float, score: float) -> None:
        """Add `weight` x xᵀ to V, and then `score` V⁻¹x to the coefficients. `variance` must have been called.

        For a row with reward y, the weight is 1 and the score is y less `mean`.
        """
        size, which = len(self.x), natural(which)
        whitened, coefficients = self.whitened[which], self.coefficients[which]
        shrinkage, step = potter_steps(self.variances[which], weight, score)
        for first in blocks(size):
            gains = zeros()  # V⁻¹x, before the update.
            for offset in blocks(min(size - first, LANES), 1):
                row = self.factors[natural(which * size + first + offset)]
                gain = _dot(row, whitened)
                for start in blocks(size):
                    store(row, start, load(row, start) - gain * shrinkage * load(whitened, start))
                gains = where(lane_numbers() == offset, gain, gains)
            store(coefficients, first, load(coefficients, first) + gains * step)
        self.epoch += 1

    def own_variance(self, which: int, place: int) -> float:
        """An entry on the diagonal of V⁻¹."""
        row = self.factors[which * self.size + place]
        return _dot(row, row)

    def add_ridge(self, which: int, place: int, amount: float) -> None:
        """Add to one coefficient's ridge. A negative amount must leave some. It overwrites `x`."""
        self.widenings += amount < 0
        self.x[:] = 0.0
        self.x[place] = 1.0
        self.focus()
        self.variance(which)
        self.learn(which, amount, -amount * self.coefficients[which, place])


@inlined
def _dot(row: Floats, other: Floats) -> float:
    """Unlike `rows.dot` it masks nothing, as rows here end in zeros."""
    sums = zeros()
    for start in blocks(len(row)):
        sums += load(row, start) * load(other, start)
    return sum_of(sums)
