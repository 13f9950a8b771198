"""One continuous distribution for each arm, and the probability that each gives the largest draw.

That probability is ∫ f_a Π F_b over the other arms b. The integral walks along the line in panels of sixteen
Gauss-Radau nodes, and needs only densities: each F comes from the panel's running-integral matrix.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import (
    LANES,
    Lanes,
    lane,
    lane_numbers,
    load,
    max_of,
    padded,
    padded_rows,
    store,
    sum_of,
    where,
    zeros,
)
from acebandits.jit.structs import Struct
from acebandits.maths.random import Stream

# The integral ignores mass below exp(-depth), and resolves the rest to match. At this depth a probability is
# within 1e-11 of the truth, and within 1e-6 of itself if it is above 1e-12.
FULL_DEPTH = 44.0
SMALLEST_PROBABILITY = 1e-300
# Compiled code cannot be interrupted, so every search gives up in the end. Sound input needs under 1,000 panels.
MOST_PANELS = 20_000
UNRESOLVED = "its posteriors are NaN, infinite or too narrow to compare"


def _radau_rule() -> tuple[Floats, Matrix]:
    """Nodes on (0, 1], and a matrix whose row j holds the weights of node j in the integrals up to each node."""
    series = legendre.Legendre([0] * (LANES - 1) + [-1, 1])
    roots = series.roots().real
    roots -= series(roots) / series.deriv()(roots)
    basis = np.linalg.inv(legendre.legvander(roots, LANES - 1))
    return (roots + 1) / 2, np.ascontiguousarray(legendre.legval(roots, legendre.legint(basis, lbnd=-1)) / 2)


NODES, _RUNNING = _radau_rule()
WEIGHTS = _RUNNING[:, -1].copy()


class Shape(NamedTuple):
    """One distribution, or sixteen: its parameters, its mode, its spread about the mode and its log density there."""

    a: Lanes
    b: Lanes
    c: Lanes
    centre: Lanes
    width: Lanes
    height: Lanes


class Distributions(Struct):
    """A subclass writes the methods from `describe` to `weakest`, for a smooth, log-concave density."""

    count: int
    shapes: Matrix  # A row for each field of Shape.
    active: Ints  # The arms that still have mass right of the current panel.
    panels: Matrix  # For each arm, lanes of: density, the product of the earlier arms' F, F, the integral.
    below: Floats  # Each active arm's F at the start of the panel. Infinite for the others.
    falls: Floats  # Each active arm's `fall` at the end of the panel.

    def __init__(self, count: int) -> None:
        super().__init__(
            count=count,
            shapes=padded_rows(len(Shape._fields), count, 1.0),
            active=np.zeros(count, dtype=np.int64),
            panels=padded_rows(count, 2 * LANES),
            below=padded(count),
            falls=padded(count),
        )

    def describe(self, a: float, b: float, c: float) -> Shape:
        raise NotImplementedError

    def draw(self, shape: Shape, count: int, rng: Stream) -> Lanes:
        raise NotImplementedError

    def fall(self, shape: Shape, x: Lanes) -> Lanes:
        """The log density at x, less that at the mode."""
        raise NotImplementedError

    def slope(self, shape: Shape, x: Lanes) -> Lanes:
        """The derivative of the log density."""
        raise NotImplementedError

    def weakest(self, early: Shape, late: Shape) -> Shape:
        """A distribution as wide as `early` and as low as the lower of the two."""
        raise NotImplementedError

    def smooth_length(self, shape: Shape, x: Lanes) -> Lanes:
        """The length over which the density changes its form near x, as a normal one does over one sd."""
        return shape.width

    @inlined
    def set(self, arm: int, parameters: tuple[float, ...]) -> None:
        for row in range(len(parameters)):
            rows.put(self.shapes[row], arm, parameters[row])

    @inlined
    def one(self, arm: int) -> Shape:
        s = self.shapes
        return Shape(s[0, arm], s[1, arm], s[2, arm], s[3, arm], s[4, arm], s[5, arm])

    @inlined
    def block(self, start: int) -> Shape:
        s, i = self.shapes, start
        return Shape(load(s[0], i), load(s[1], i), load(s[2], i), load(s[3], i), load(s[4], i), load(s[5], i))

    def complete_all(self) -> None:
        """Make every arm ready for the integral."""
        for arm in range(self.count):
            self.complete(arm)

    def complete(self, arm: int) -> Shape:
        """Work out an arm's mode, spread and height. Draws do not need them, so `set` leaves them."""
        s = self.shapes
        return self._keep(arm, self.describe(s[0, arm], s[1, arm], s[2, arm]))

    @inlined
    def _keep(self, arm: int, shape: Shape) -> Shape:
        s = self.shapes
        s[2, arm], s[3, arm], s[4, arm], s[5, arm] = shape.c, shape.centre, shape.width, shape.height
        return shape

    @inlined
    def draw_all(self, out: Floats, rng: Stream) -> None:
        for start in blocks(len(out)):
            store(out, start, self.draw(self.block(start), min(len(out) - start, LANES), rng))

    def win_probabilities(self, out: Floats, depth: float) -> None:
        """The probability that each arm draws the largest value. None is 0."""
        self.complete_all()
        depth += math.log(self.count)
        reach = 7.6 - 0.095 * min(depth, FULL_DEPTH)  # A panel's length, in smooth lengths.
        x = self._start(depth)
        active = 0
        for arm in range(self.count):
            shape = self.one(arm)
            store(self.panels[arm], 3 * LANES, zeros())
            self.below[arm] = math.inf
            if x < shape.centre or self.fall(shape, x) > -depth:
                self.below[arm] = self._mass_below(shape, x, depth, 1.6 * reach)
                self.active[active] = arm
                active += 1
        length = self._panel_length(x, reach)
        for _ in range(MOST_PANELS):
            if self._evaluate(active, x, length, depth):
                x += length
                active = self._accumulate(active, x, depth)
                if not active:
                    break
                length = self._panel_length(x, reach)
            else:
                length /= 2
        for arm in range(self.count):
            out[arm] = max(sum_of(load(self.panels[arm], 3 * LANES)), SMALLEST_PROBABILITY)
        if active or not 0.5 < rows.total(out) < 2:
            raise FloatingPointError(UNRESOLVED)
        rows.normalise(out)

    def _start(self, depth: float) -> float:
        """A point that all draws are below with probability under exp(-depth), by Newton's method."""
        x = -math.inf
        for arm in range(self.count):
            x = max(x, self.one(arm).centre - self.one(arm).width * math.sqrt(2 * depth))
        for _ in range(100):
            # For a log-concave density, F(x) ≤ f(x)/f(mode) left of the mode.
            falls, slopes = zeros(), zeros()
            for start in blocks(self.count):
                shape = self.block(start)
                ahead = (x < shape.centre) & (lane_numbers() < self.count - start)
                falls += where(ahead, self.fall(shape, x), 0.0)
                slopes += where(ahead, self.slope(shape, x), 0.0)
            excess = sum_of(falls) + depth
            if -3 < excess < 0.01:
                break
            x -= excess / sum_of(slopes)
        return x

    def _mass_below(self, shape: Shape, x: float, depth: float, reach: float) -> float:
        """F(x), from the tail on x's side of the mode."""
        left, mass = x < shape.centre, zeros()
        for _ in range(MOST_PANELS):
            length = reach * self.smooth_length(shape, x)
            step = -length if left else length
            falls = self.fall(shape, x + step * load(NODES, 0))
            mass += math.exp(falls + shape.height) * length
            x += step
            if not lane(falls, LANES - 1) > -depth:
                tail = sum_of(mass * load(WEIGHTS, 0))
                return tail if left else 1 - tail
        raise FloatingPointError(UNRESOLVED)

    def _panel_length(self, x: float, reach: float) -> float:
        longest = zeros() + math.inf
        for start in blocks(self.count):
            shape = self.block(start)
            # Where F rises steeply, only a short panel gets its small values right in relative terms.
            steep = reach * reach / max(self.slope(shape, x), 1e-300)
            length = min(reach * self.smooth_length(shape, x), steep)
            longest = min(longest, where(rows.block(self.below, start, math.inf) < math.inf, length, math.inf))
        return -max_of(-longest)

    def _evaluate(self, active: int, x: float, length: float, depth: float) -> bool:
        """Fill in one panel, and say whether it resolves the product of the F, which many arms make steep."""
        points = x + length * load(NODES, 0)
        for place in range(active):
            arm = self.active[place]
            shape = self.one(arm)
            falls = self.fall(shape, points)
            self.falls[arm] = lane(falls, LANES - 1)
            store(self.panels[arm], 0, math.exp(falls + shape.height) * length)
        product, derivative, before = zeros() + 1, zeros(), 1.0
        for place in range(active):
            arm = self.active[place]
            panel = self.panels[arm]
            even, odd = zeros() + self.below[arm], zeros()
            for node in range(0, LANES, 2):
                even += panel[node] * load(_RUNNING[node], 0)
                odd += panel[node + 1] * load(_RUNNING[node + 1], 0)
            cumulative = even + odd
            store(panel, LANES, product)
            store(panel, 2 * LANES, cumulative)
            derivative = derivative * cumulative + product * load(panel, 0)
            product *= cumulative
            before *= self.below[arm]
        after = lane(product, LANES - 1)
        error = abs(sum_of(derivative * load(WEIGHTS, 0)) - (after - before))
        return not error > math.exp(-depth) + 1e-14 * (10 + active) * abs(after)

    def _accumulate(self, active: int, end: float, depth: float) -> int:
        """Add the panel to each arm's integral, and drop the arms that have no mass left."""
        later = load(WEIGHTS, 0)
        for place in range(active - 1, -1, -1):
            arm = self.active[place]
            panel = self.panels[arm]
            store(panel, 3 * LANES, load(panel, 3 * LANES) + load(panel, 0) * load(panel, LANES) * later)
            later *= load(panel, 2 * LANES)
            self.below[arm] = panel[3 * LANES - 1]
            if not (end < self.one(arm).centre or self.falls[arm] > -depth):
                self.below[arm] = math.inf
                active -= 1
                self.active[place] = self.active[active]
        return active


class LocationScale(Distributions):
    """Distributions with centre a and scale b. Their densities must read only `c`, `centre` and `width`."""

    def complete_all(self) -> None:
        """Put the origin at the arm that is surest to draw high, as doubles near 0 resolve any narrow density.

        Another arm is widened if doubles cannot resolve it at its distance, where it acts as a point anyway.
        """
        s, origin, highest = self.shapes, 0.0, -math.inf
        for arm in range(self.count):
            if s[0, arm] - 10 * s[1, arm] > highest:
                origin, highest = s[0, arm], s[0, arm] - 10 * s[1, arm]
        for arm in range(self.count):
            centre, scale = s[0, arm] - origin, s[1, arm]
            if scale >= 0:
                scale = max(scale, 1e-10 * abs(centre), 1e-100)
            self._keep(arm, self.describe(centre, scale, s[2, arm]))
