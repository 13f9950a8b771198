"""Vectorised reductions and updates of a *row*: a padded array with one number for each arm."""

import math
from collections.abc import Callable

from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import compiled, inlined
from acebandits.jit.lanes import (
    LANES,
    Lanes,
    count_true,
    first_true,
    lane_numbers,
    lanewise,
    load,
    load_each,
    max_of,
    opaque,
    store,
    sum_of,
    where,
    zeros,
)


@inlined
def natural(place: int) -> int:
    """Tell LLVM that an index is not negative, so that it drops Numba's test for wraparound."""
    return place & (2**63 - 1)


@inlined
def block(row: Floats, start: int, beyond: float) -> Lanes:
    """Sixteen entries, with `beyond` in place of those past the end."""
    return where(lane_numbers() < len(row) - start, load(row, start), beyond)


@inlined
def add(row: Floats, start: int, amounts: Lanes) -> None:
    """Add to a block."""
    store(row, start, load(row, start) + amounts)


@inlined
def put(row: Floats, place: int, value: float) -> None:
    """`row[place] = value`, as a vector store. A vector load just after a scalar store would stall the processor."""
    start = place & -LANES
    store(row, start, where(lane_numbers() == place - start, value, opaque(load(row, start))))


@inlined
def fill(row: Floats, value: float) -> None:
    for start in blocks(len(row)):
        store(row, start, zeros() + value)


@inlined
def copy(row: Floats, out: Floats) -> None:
    for start in blocks(len(out)):
        store(out, start, load(row, start))


@inlined
def each(out: Floats, formula: Callable[..., float], *arguments: Floats | float) -> None:
    """`out[arm] = formula(...)` for every arm. The formula is a struct's method; an array gives its entry."""
    for start in blocks(len(out)):
        store(out, start, lanewise(formula, min(len(out) - start, LANES), *load_each(arguments, start)))


@inlined
def shift(row: Floats, amount: float) -> None:
    for start in blocks(len(row)):
        add(row, start, amount)


@inlined
def largest(row: Floats) -> float:
    top = zeros() - math.inf
    for start in blocks(len(row)):
        top = max(top, block(row, start, -math.inf))
    return max_of(top)


@inlined
def smallest(row: Floats) -> float:
    bottom = zeros() + math.inf
    for start in blocks(len(row)):
        bottom = min(bottom, block(row, start, math.inf))
    return -max_of(-bottom)


@inlined
def find_largest(row: Floats) -> tuple[int, int]:
    """The first place that holds the largest entry, and how many places do."""
    top, first, ties = largest(row), 0, 0
    for start in blocks(len(row)):
        equal = block(row, start, math.nan) == top
        if ties == 0:
            first = start + first_true(equal)
        ties += count_true(equal)
    if ties == 0:
        raise FloatingPointError("a score is NaN")
    return first, ties


@inlined
def is_largest(row: Floats, place: int) -> bool:
    """Whether this entry is above all others. Unlike a search for the largest, this branch is easy to predict."""
    lower, place = 0, natural(place)
    for start in blocks(len(row)):
        lower += count_true((load(row, start) < row[place]) & (lane_numbers() < len(row) - start))
    return lower == len(row) - 1


@inlined
def total(row: Floats) -> float:
    sums = zeros()
    for start in blocks(len(row)):
        sums += block(row, start, 0.0)
    return sum_of(sums)


@inlined
def dot(row: Floats, other: Floats) -> float:
    sums = zeros()
    for start in blocks(len(row)):
        sums += block(row, start, 0.0) * block(other, start, 0.0)
    return sum_of(sums)


@compiled
def normalise(row: Floats) -> None:
    """Scale the entries to add up to 1."""
    whole = total(row)
    for start in blocks(len(row)):
        store(row, start, load(row, start) / whole)


@compiled
def locate(weights: Floats, point: float) -> int:
    """The index at which the cumulative weights pass `point`. Never one whose weight is 0."""
    found = 0
    for place in range(len(weights)):
        if weights[place] > 0:
            found = place
            point -= weights[place]
            if point < 0:
                break
    return found
