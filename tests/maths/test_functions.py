import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.elementary import point_on_circle
from acebandits.jit.lanes import LANES, load, padded, padded_rows, store
from acebandits.jit.structs import Struct
from acebandits.maths.divergence import kl, kl_upper_bound
from acebandits.maths.special import normal_isf, stirling_error
from acebandits.maths.threshold import exceeds


class OnLanes(Struct):
    def apply(self, x: Floats, out: Matrix) -> None:
        for start in range(0, len(x), LANES):
            block = load(x, start)
            store(out[0], start, math.exp(block))
            store(out[1], start, math.expm1(block))
            store(out[2], start, math.log(block))
            store(out[3], start, math.log1p(block))
            cosine, sine = point_on_circle(block)
            store(out[4], start, cosine)
            store(out[5], start, sine)


def on_lanes(x):
    out = padded_rows(6, len(x))
    OnLanes().call("apply", padded(len(x), x), out)
    return out[:, : len(x)]


@pytest.mark.parametrize(("row", "reference"), list(enumerate([np.exp, np.expm1, np.log, np.log1p])))
def test_polynomials_match_numpy(row, reference):
    sizes = np.geomspace(1e-300, 700 if row < 2 else 1e300, 5000)
    x = np.concatenate([sizes, -sizes, np.linspace(-1, 3, 4001), [np.nan]])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(on_lanes(x)[row], reference(x), rtol=2e-15)


def test_infinite_arguments():
    exp, _, log, log1p, *_ = on_lanes(np.array([-np.inf, np.inf, -800, 800]))
    assert exp.tolist() == [0, np.inf, 0, np.inf]
    assert log[1] == log1p[1] == np.inf


def test_points_go_once_round_the_circle():
    turn = np.linspace(0, 1, 1001)
    *_, cosine, sine = on_lanes(turn)
    np.testing.assert_allclose(cosine + 1j * sine, np.exp(2j * np.pi * (turn - 0.5)), atol=1e-7)


@pytest.mark.parametrize("mean", [0, 1e-9, 0.001, 0.1, 0.5, 0.9, 0.999])
@pytest.mark.parametrize("divergence", [1e-8, 1e-4, 0.003, 0.1, 1, 25])
def test_the_upper_bound_inverts_kl(mean, divergence):
    def excess(z):  # With u = 1 - exp(-z), so that it stays accurate near u = 1.
        ones = special.xlogy(mean, mean) - special.xlogy(mean, -math.expm1(-z))
        return ones + (1 - mean) * (math.log1p(-mean) + z) - divergence

    truth = optimize.brentq(excess, -math.log1p(-mean), 1e6, xtol=1e-300, rtol=1e-14)
    assert kl_upper_bound(mean, divergence) == pytest.approx(truth, rel=1e-10)


@pytest.mark.parametrize(("p", "q"), [(0.3, 0.6), (0, 0.2), (1, 0.2), (0.5, 0), (1, 1), (0.2, 1)])
def test_kl(p, q):
    assert kl(p, q) == pytest.approx(special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q))


@pytest.mark.parametrize("x", [0.01, 1, 11.9, 12, 40])
def test_stirling_error(x):
    stirling = (x - 0.5) * math.log(x) - x + 0.5 * math.log(2 * math.pi)
    assert stirling_error(x) == pytest.approx(special.gammaln(x) - stirling, abs=1e-13)


@pytest.mark.parametrize("tail", [0.49, 0.1, 1e-4, 1e-15])
def test_normal_isf(tail):
    assert normal_isf(tail) == pytest.approx(stats.norm.isf(tail), rel=1e-9)


def test_a_gap_equal_to_epsilon_in_decimals_does_not_exceed_it():
    high, low = np.tril_indices(101, -1)
    assert not exceeds(high / 100 - low / 100, (high - low) / 100).any()
    assert exceeds(high / 100 - low / 100, (high - low) / 100 - 1e-9).all()
