"""Compiled draws of rescaled rewards: a few at a time, the exact sum of any number, and from tilted laws.

Every law needs a branch in `draw`. One that sets `quick_sums_from` also needs one in `draw_sums`, and one that sets
`can_tilt` needs one in `tilt`.
"""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from acebandits.bandits.arms import Arm, Beta, Discrete, Exponential, Gaussian
from acebandits.bandits.bandit import Bandit
from acebandits.errors import InputError
from acebandits.jit.arrays import Floats, Ints
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, lane, load, store, where, zeros
from acebandits.jit.rows import block, natural
from acebandits.jit.structs import Struct
from acebandits.maths.random import Stream, fill_uniform, subkey

_FAMILIES = (Discrete, Gaussian, Beta, Exponential)
DISCRETE, GAUSSIAN, BETA, EXPONENTIAL = range(len(_FAMILIES))
AHEAD = 64  # The most rewards drawn at a time.


class TiltedMoments(NamedTuple):
    """Of a law whose density is multiplied by exp(θx − `log_norm`)."""

    log_norm: float
    mean: float
    variance: float


def _family(arm: Arm) -> int:
    for number, family in enumerate(_FAMILIES):
        if isinstance(arm, family):
            return number
    known = ", ".join(family.__name__ for family in _FAMILIES)
    raise InputError(f"{type(arm).__name__} rewards cannot be simulated; use one of {known}.")


class Sampler(Struct):
    """Law i is arm i's. Law `arm_count` + i starts as a copy of it, and holds its tilted form."""

    STEEPEST: ClassVar[float] = 600.0  # The most that |θ| times a law's width may be, so that exp(θx) fits a double.

    arm_count: int
    families: Ints
    means: Floats
    variances: Floats
    lowest: Floats
    highest: Floats
    can_tilt: Ints
    quick_sums_from: Floats
    normal_sums_from: Floats
    edges: Ints  # Where each law's `Arm.parameters` begin in `parameters`.
    parameters: Floats
    rng: Stream
    found: Ints  # Room for binary searches.

    def __init__(self, bandit: Bandit) -> None:
        arms, scale = [arm.drawn_as for arm in bandit.arms], bandit.scale
        parameters = [arm.parameters(bandit.reward_range[0], scale) for arm in arms] * 2
        super().__init__(
            arm_count=len(arms),
            families=np.array([_family(arm) for arm in arms] * 2),
            means=bandit.rescale([arm.mean for arm in arms] * 2),
            variances=np.array([arm.variance for arm in arms] * 2) / scale**2,
            lowest=bandit.rescale([arm.drawn_support[0] for arm in arms] * 2),
            highest=bandit.rescale([arm.drawn_support[1] for arm in arms] * 2),
            can_tilt=np.array([arm.can_tilt for arm in arms], dtype=np.int64),
            quick_sums_from=np.array([arm.quick_sums_from for arm in arms] * 2),
            normal_sums_from=np.array([arm.normal_sums_from for arm in arms]),
            edges=np.cumsum([0, *map(len, parameters)]),
            parameters=np.concatenate(parameters, dtype=float),
            rng=Stream(buffer=AHEAD),
            found=np.zeros(AHEAD, dtype=np.int64),
        )

    def draw(self, law: int, key: int, first: int, out: Floats) -> None:
        """Rewards number `first` onwards of the stream `key`. `out` needs spare places after it."""
        if self.families[law] == DISCRETE:
            fill_uniform(out, key, first)
            self._invert_discrete(law, out)
            return
        self.rng.restart(subkey(key, first))
        if self.families[law] == GAUSSIAN:
            for place in blocks(len(out)):
                store(out, place, self.means[law] + math.sqrt(self.variances[law]) * self.rng.normals(LANES))
        elif self.families[law] == BETA:
            self._draw_beta(law, out)
        elif self.families[law] == EXPONENTIAL:
            floor, above = self.lowest[law], self.means[law] - self.lowest[law]
            for place in blocks(len(out)):
                store(out, place, floor - above * math.log(self.rng.uniforms(LANES)))
        else:
            raise NotImplementedError("this reward law has no draws")

    def draw_sums(self, law: int, count: float, rng: Stream) -> tuple[float, float]:
        """The sum of `count` rewards and the sum of their squares, from their exact joint law."""
        if self.families[law] == DISCRETE:
            return self._discrete_sums(law, count, rng)
        if self.families[law] == GAUSSIAN:
            return self.normal_sums(law, count, rng)
        raise NotImplementedError("this reward law has no law for its sums")

    def normal_sums(self, law: int, count: float, rng: Stream) -> tuple[float, float]:
        """`draw_sums` for Gaussian rewards that have this law's mean and variance."""
        total = count * self.means[law] + math.sqrt(count * self.variances[law]) * lane(rng.normals(1), 0)
        scatter = 2 * self.variances[law] * lane(rng.gammas(zeros() + (count - 1) / 2, 1), 0)
        return total, total * total / count + scatter

    def tilt(self, arm: int, theta: float) -> TiltedMoments:
        """Make the arm's second law its first, with the density multiplied by exp(θx)."""
        copy = arm + self.arm_count
        if self.families[arm] == DISCRETE:
            found = self._tilt_discrete(arm, copy, theta)
        elif self.families[arm] == GAUSSIAN:
            mean, shift = self.means[arm], theta * self.variances[arm]
            found = TiltedMoments(theta * (mean + shift / 2), mean + shift, self.variances[arm])
        elif self.families[arm] == BETA:
            found = self._tilt_beta(copy, theta)
        elif self.families[arm] == EXPONENTIAL:
            floor, above = self.lowest[arm], self.means[arm] - self.lowest[arm]
            tilted = above / (1 - theta * above)
            self.highest[copy] = floor + self.width(arm) * tilted / above
            found = TiltedMoments(theta * floor - math.log1p(-theta * above), floor + tilted, tilted * tilted)
        else:
            raise NotImplementedError("this reward law cannot be tilted")
        self.means[copy], self.variances[copy] = found.mean, found.variance
        return found

    def tilted_moments(self, arm: int, theta: float) -> TiltedMoments:
        """For planning tilts. A law that cannot be tilted stays where it is, as a constant would."""
        if theta == 0 or not self.can_tilt[arm]:
            return TiltedMoments(theta * self.means[arm], self.means[arm], self.variances[arm] * self.can_tilt[arm])
        return self.tilt(arm, theta)

    def highest_tilt(self, arm: int) -> float:
        """A θ up to which the tilted law exists. An exponential one ends at its rate."""
        return 0.99 / float(self.means[arm] - self.lowest[arm]) if self.families[arm] == EXPONENTIAL else math.inf

    def width(self, law: int) -> float:
        """Of a bounded law, where it limits how fast a tilt can change the variance. It is 0 for any other."""
        width = float(self.highest[law] - self.lowest[law])
        return width if width < math.inf else 0.0

    # Discrete laws.

    def set_mean(self, arm: Any, mean: Any) -> None:
        """Change the mean of an arm, or of an array of arms. All must have the two values 0 and 1."""
        self.means[arm] = self.parameters[self.edges[arm] + 3] = mean
        self.variances[arm] = mean * (1 - mean)

    @inlined
    def _discrete(self, law: int) -> tuple[slice, slice]:
        """Where `parameters` has its values, and the probability of each value or more."""
        start, end = self.edges[law], self.edges[law + 1]
        return slice(start, (start + end) // 2), slice((start + end) // 2, end)

    @inlined
    def _invert_discrete(self, law: int, out: Floats) -> None:
        """Turn uniform draws into rewards."""
        first_half, second_half = self._discrete(law)
        values, at_least = self.parameters[first_half], self.parameters[second_half]
        if len(values) <= 2 * LANES:
            for place in blocks(len(out)):
                uniforms, rewards = load(out, place), zeros() + values[0]
                for entry in range(1, len(values)):
                    rewards = where(uniforms < at_least[entry], values[entry], rewards)
                store(out, place, rewards)
            return
        # Binary searches, a step of each in turn, so that they need not wait for each other.
        found, size = self.found, len(values)
        for place in range(len(out)):
            found[place] = 0
        while size > 1:
            half = size >> 1
            size -= half
            for place in range(len(out)):
                found[place] += half * (out[place] < at_least[natural(found[place] + half)])
        for place in range(len(out)):
            out[place] = values[found[place]]

    @inlined
    def _discrete_sums(self, law: int, count: float, rng: Stream) -> tuple[float, float]:
        """A multinomial draw, as one binomial for each value: how many of the rewards left are higher than it."""
        first_half, second_half = self._discrete(law)
        values, at_least = self.parameters[first_half], self.parameters[second_half]
        total = squares = 0.0
        for entry in range(len(values)):
            higher = rng.binomial(count, at_least[entry + 1] / at_least[entry]) if entry + 1 < len(values) else 0.0
            total += (count - higher) * values[entry]
            squares += (count - higher) * values[entry] * values[entry]
            count = higher
        return total, squares

    def _tilt_discrete(self, arm: int, copy: int, theta: float) -> TiltedMoments:
        first_half, second_half = self._discrete(arm)
        values, at_least = self.parameters[first_half], self.parameters[second_half]
        tilted = self.parameters[self._discrete(copy)[1]]
        anchor = self.highest[arm] if theta > 0 else self.lowest[arm]  # Measured from here, no weight overflows.
        mass = first = second = following = 0.0
        for entry in range(len(values) - 1, -1, -1):
            distance = values[entry] - anchor
            weight = max(at_least[entry] - following, 0.0) * (math.exp(theta * distance) if distance else 1.0)
            following = at_least[entry]
            mass, first, second = mass + weight, first + weight * distance, second + weight * distance * distance
            tilted[entry] = mass
        for entry in range(len(values)):
            tilted[entry] /= mass
        first /= mass
        return TiltedMoments(theta * anchor + math.log(mass), anchor + first, max(second / mass - first * first, 0.0))

    # Beta laws. By the series of exp, Beta(a, b) tilted by t > 0 is a mixture over k of Beta(a + k, b). A tilt below 0
    # is the mirror image of that.

    def _beta_series(self, law: int) -> tuple[float, float, float]:
        """The shape that the tilt raises, the other shape, and the size of the tilt on a law of width 1."""
        alpha, beta, theta, _ = self.parameters[self.edges[law] : self.edges[law + 1]]
        return (beta, alpha, -theta * self.width(law)) if theta < 0 else (alpha, beta, theta * self.width(law))

    def _draw_beta(self, law: int, out: Floats) -> None:
        near, far, slope = self._beta_series(law)
        _, _, theta, series = self.parameters[self.edges[law] : self.edges[law + 1]]
        for place in range(len(out) if slope else 0):  # Choose each reward's k.
            left, term, k = self.rng.uniform() * series - 1, 1.0, 0.0
            while left > 0 and term > 0:
                term *= slope * (near + k) / ((near + far + k) * (k + 1))
                left, k = left - term, k + 1
            out[place] = k
        for place in blocks(len(out)):
            raised = near + (block(out, place, 0.0) if slope else zeros())
            logits = math.copysign(1.0, theta) * self.rng.beta_logits(raised, zeros() + far, LANES)
            store(out, place, self.lowest[law] + self.width(law) / (1 + math.exp(-logits)))

    def _tilt_beta(self, law: int, theta: float) -> TiltedMoments:
        parameters = self.parameters[self.edges[law] :]
        parameters[2] = theta
        near, far, slope = self._beta_series(law)
        mass = first = second = k = 0.0
        term = 1.0
        while k <= slope or term > 1e-17 * mass:
            mean = (near + k) / (near + far + k)
            mass, first = mass + term, first + term * mean
            k += 1
            second += term * mean * (near + k) / (near + far + k)
            term *= slope * mean / k
        parameters[3], first = mass, first / mass
        anchor, width = self.lowest[law] if theta > 0 else self.highest[law], math.copysign(self.width(law), theta)
        variance = width * width * max(second / mass - first * first, 0.0)
        return TiltedMoments(theta * anchor + math.log(mass), anchor + width * first, variance)
