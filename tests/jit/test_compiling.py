"""What we rely on in Numba's private names. Run these first when raising its upper bound."""

import math

import numpy as np
import pytest

from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.fingerprint import fingerprint
from acebandits.jit.lanes import lanewise, load, padded, store, sum_of, where
from acebandits.jit.structs import Link, Struct, invoke


class Counter(Struct):
    total: float
    grid: Matrix

    def add(self, amount: float) -> float:
        if amount < 0:
            raise FloatingPointError("it is negative")
        self.total += amount * self.factor()
        self.grid[1, 2] = self.total
        return self.total

    def factor(self) -> float:
        return 1.0


class Doubler(Counter):
    def factor(self) -> float:
        return 2.0


class Caller(Struct):
    target: Link

    def relay(self, amount: float) -> float:
        return invoke(self.target, amount)


class Vectors(Struct):
    row: Floats

    def straight(self, x):
        return where(x > 3, math.sqrt(x), -x)

    def branching(self, x):
        if x > 3:
            return math.sqrt(x)
        return -x

    def transform(self) -> float:
        differences = 0.0
        for start in blocks(len(self.row)):
            values = load(self.row, start)
            at_once = lanewise(self.straight, 16, values)
            differences += sum_of(abs(at_once - lanewise(self.branching, 16, values)))
            store(self.row, start, at_once)
        return differences + rows.total(self.row)


def test_structs_share_their_fields_and_call_overrides_through_links():
    doubler = Doubler(total=1, grid=np.zeros((2, 3)))
    caller = Caller(target=doubler.link("add"))
    assert caller.call("relay", 3.0) == doubler.total == 7
    assert doubler.grid.tolist() == [[0, 0, 0], [0, 0, 7]]
    with pytest.raises(FloatingPointError, match="negative"):
        caller.call("relay", -1.0)


def test_an_array_of_the_wrong_shape_is_refused():
    with pytest.raises(TypeError, match="grid must be"):
        Counter(grid=np.zeros(6))


@pytest.mark.parametrize("length", [1, 16, 17, 40])
def test_lanes_agree_with_numpy(length):
    values = np.arange(1.0, length + 1)
    vectors, expected = Vectors(row=padded(length, values)), np.where(values > 3, np.sqrt(values), -values)
    assert vectors.call("transform") == pytest.approx(expected.sum())
    np.testing.assert_array_equal(vectors.row, expected)


def test_a_fingerprint_follows_the_constants_of_helpers():
    def with_constant(constant):
        def helper():
            return constant

        return lambda: helper()

    assert fingerprint(with_constant(1)) == fingerprint(with_constant(1)) != fingerprint(with_constant(2))


def test_a_fingerprint_takes_a_cython_function():
    assert fingerprint(np.random.normal) != fingerprint(np.random.beta)
