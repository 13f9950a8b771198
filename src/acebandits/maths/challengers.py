"""Challenger draws: which Beta posterior draws highest, given that the leader does not, however unlikely that is.

`complete` must have been called for every arm, with both parameters at least 1. A rival most often beats
the leader near their *meeting point*, the mode of the product of their densities.
"""

import math

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import compiled, inlined
from acebandits.jit.lanes import LANES, Lanes, count_true, lane, lane_numbers, load, max_of, store, sum_of, where, zeros
from acebandits.maths.argmax import MOST_PANELS, NODES, UNRESOLVED, WEIGHTS, Shape
from acebandits.maths.beta_tails import log_cdf, upper_quantile
from acebandits.maths.posteriors import Betas
from acebandits.maths.random import Stream
from acebandits.maths.special import LOG_ROOT_TWO_PI

# Mass below exp(-_DEPTH) of the whole is ignored.
_DEPTH = 21.0
_MOST_PROPOSALS = 100_000


@inlined
def _meeting(rival: Shape, leader: Shape) -> tuple[Lanes, Lanes]:
    """The meeting point, and the rate at which the rival's log density falls there and the leader's rises."""
    a, b = rival.a + leader.a, rival.b + leader.b
    return math.log(a / b), (leader.a * rival.b - rival.a * leader.b) / (a + b)


@compiled
def draw_challenger(posteriors: Betas, leader: int, masses: Floats, draws: Floats, rng: Stream) -> int:
    """The winner of a draw that the leader loses. The two arrays are scratch space.

    A rival's density lies under its tangent exponential at the meeting point. Under that envelope the leader's
    draw is a Beta distribution tilted to that point, and the rival's exceeds it by an exponential.
    Rejection sampling corrects for the envelope.
    """
    ahead = posteriors.one(leader)
    for start in blocks(posteriors.count):
        rival = posteriors.block(start)
        x, rate = _meeting(rival, ahead)
        density = posteriors.fall(rival, x) + rival.height + posteriors.fall(ahead, x) + ahead.height
        mass = density - math.log(rate) - _least_height(ahead.a - rate, ahead.b + rate)
        store(masses, start, where(lane_numbers() == leader - start, -math.inf, where(rate > 0, mass, math.inf)))
    scale = min(rows.largest(masses), 0.0)
    for start in blocks(posteriors.count):
        store(masses, start, math.exp(load(masses, start) - scale))
    whole = rows.total(masses)
    for _ in range(_MOST_PROPOSALS):
        if whole * math.exp(scale) > 1:  # Plain draws then succeed more often.
            posteriors.draw_all(draws, rng)
            winner = rows.find_largest(draws)[0]
            if winner != leader:
                return winner
            continue
        arm = rows.locate(masses, whole * rng.uniform())
        x, rate = _meeting(posteriors.one(arm), ahead)
        tilted = posteriors.describe(ahead.a - rate, ahead.b + rate, 0.0)
        # The leader's lane draws from the tilted distribution, beside the other arms' own draws.
        posteriors.set(leader, (tilted.a, tilted.b))
        posteriors.draw_all(draws, rng)
        posteriors.set(leader, (ahead.a, ahead.b))
        value = draws[leader] - math.log(rng.uniform()) / rate
        rows.put(draws, arm, value)
        slack = (
            posteriors.fall(posteriors.one(arm), value) - posteriors.fall(posteriors.one(arm), x) + rate * (value - x)
        )
        slack += _least_height(tilted.a, tilted.b) - tilted.height
        if value >= rows.largest(draws) and math.log(rng.uniform()) < slack:
            return arm
    raise FloatingPointError(UNRESOLVED)


@inlined
def _least_height(a: Lanes, b: Lanes) -> Lanes:
    """A lower bound on the log density at the mode, by Stirling's formula."""
    curvature = a * b / (a + b)
    return 0.5 * math.log(curvature) - LOG_ROOT_TWO_PI - 1 / (12 * curvature)


@compiled
def estimate_challengers(posteriors: Betas, leader: int, out: Floats) -> bool:
    """Each rival's log probability of beating the leader, by Laplace's method.

    True if two rivals hardly ever beat it together. The ratios are then those of the challenger draw, to about 0.1%.
    """
    ahead, close_rivals = posteriors.one(leader), 0
    for start in blocks(posteriors.count):
        rival, arms = posteriors.block(start), lane_numbers() + start
        x, rate = _meeting(rival, ahead)
        # The density of the difference at 0, over the rate at which it falls there.
        a, b = rival.a + ahead.a, rival.b + ahead.b
        share = (ahead.a + ahead.b) / (a + b)
        density = posteriors.fall(rival, x) + rival.height + posteriors.fall(ahead, x) + ahead.height
        density -= _least_height(a, b)
        logs = density - 0.5 * math.log(rate * rate + 2 * share * (1 - share) * a * b / (a + b))
        # The less the leader is pulled, the more its own bad draws let several rivals through at once.
        is_close = (rate <= 0) | (logs * share / (2 - share) > -10)
        close_rivals += count_true(is_close & (abs(arms - leader) > 0) & (arms < posteriors.count))
        store(out, start, where(arms == leader, -math.inf, logs))
    return close_rivals == 0


@compiled
def log_challenger_probabilities(posteriors: Betas, leader: int, tops: Floats, out: Floats) -> None:
    """Each rival's log probability of drawing highest, where the leader nearly always does. `tops` is scratch."""
    for arm in range(posteriors.count):
        tops[arm] = upper_quantile(posteriors, posteriors.one(arm), _DEPTH)[0]
        out[arm] = posteriors.one(arm).centre if arm != leader else -math.inf
    front, highest = rows.find_largest(out)[0], -math.inf
    for turn in range(posteriors.count):
        arm = (front + turn) % posteriors.count
        if arm != leader:
            own = posteriors.one(arm)
            x = _meeting(own, posteriors.one(front))[0]
            # About the log probability of beating the best rival. If even that is negligible, skip the integral.
            out[arm] = posteriors.fall(own, x) + posteriors.fall(posteriors.one(front), x)
            if out[arm] > highest - 3 * _DEPTH:
                out[arm] = _log_probability(posteriors, arm, _peak(posteriors, arm), tops)
                highest = max(highest, out[arm])


@compiled
def _rise(posteriors: Betas, arm: int, x: float) -> float:
    """About the slope of ln(f Π F), as ln F rises like ln f left of its mode and is nearly flat right of it."""
    rises = zeros()
    for start in blocks(posteriors.count):
        slopes = posteriors.slope(posteriors.block(start), x)
        slopes = where(lane_numbers() == arm - start, slopes, max(slopes, 0.0))
        rises += where(lane_numbers() < posteriors.count - start, slopes, 0.0)
    return sum_of(rises)


@compiled
def _peak(posteriors: Betas, arm: int) -> float:
    """A point near the top of f Π F, by bisection between the arm's mode and the highest mode."""
    low = high = posteriors.one(arm).centre
    for other in range(posteriors.count):
        high = max(high, posteriors.one(other).centre)
    rising, falling = _rise(posteriors, arm, low), _rise(posteriors, arm, high)
    for _ in range(64):
        if (rising - falling) * (high - low) < 1:
            break
        middle = (low + high) / 2
        slope = _rise(posteriors, arm, middle)
        if slope > 0:
            low, rising = middle, slope
        else:
            high, falling = middle, slope
    return high


@compiled
def _log_probability(posteriors: Betas, arm: int, origin: float, tops: Floats) -> float:
    """ln ∫ f Π F. The integrand is log-concave, so panels go each way from near its peak until it has died away.

    An arm's F is taken to be 1 above its entry in `tops`.
    """
    own, peak, total = posteriors.one(arm), -math.inf, 0.0
    for side in (-1.0, 1.0):
        x = origin
        for _ in range(MOST_PANELS):
            # A few standard deviations of the narrowest posterior here; less where the integrand is steep.
            variance = 1 / (2 + 2 * math.cosh(x))
            length = min(_reach(variance * (own.a + own.b)), 20 / abs(_rise(posteriors, arm, x)))
            for other in range(posteriors.count):
                if other != arm and tops[other] > min(x, x + side * length):
                    shape = posteriors.one(other)
                    # A narrow posterior further left shortens the panels only once they get there.
                    length = min(length, max(_reach(variance * (own.a + own.b + shape.a + shape.b)), x - tops[other]))
            points = x + side * length * load(NODES, 0)
            logs = posteriors.fall(own, points) + own.height
            for other in range(posteriors.count):
                if other != arm and tops[other] > min(x, x + side * length):
                    logs += log_cdf(posteriors, posteriors.one(other), points)
            higher = max(peak, max_of(logs))
            panel = length * sum_of(math.exp(logs - higher) * load(WEIGHTS, 0))
            peak, total = higher, total * math.exp(peak - higher) + panel
            x += side * length
            if not lane(logs, LANES - 1) > peak - _DEPTH:
                break
        else:
            raise FloatingPointError(UNRESOLVED)
    return peak + math.log(total)


@inlined
def _reach(curvature: float) -> float:
    return 4.5 / math.sqrt(curvature + 2.5 * math.sqrt(curvature) + 2)
