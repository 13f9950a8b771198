"""Draws of rescaled rewards: a few at a time, or the exact sum of any number of them."""

import math
from itertools import accumulate, chain
from typing import Any

import numpy as np

from acebandits.bandits.arms import Beta, Discrete
from acebandits.bandits.bandit import Bandit
from acebandits.numerics.arrays import Floats, Ints
from acebandits.numerics.blocks import blocks
from acebandits.numerics.lanes import LANES, lane, load, store, where, zeros
from acebandits.numerics.random import Stream, fill_uniform, subkey
from acebandits.numerics.rows import natural
from acebandits.numerics.structs import Struct

DISCRETE, GAUSSIAN, BETA = range(3)
AHEAD = 64  # The most rewards drawn at a time.


class Sampler(Struct):
    """One law for each arm, and a spare one at the end that can hold a tilted copy."""

    kinds: Ints
    means: Floats
    variances: Floats
    lowest: Floats
    highest: Floats
    # Law i has the entries from starts[i] to ends[i]: its values in rising order and, for each, the probability
    # of that value or more. A Beta law keeps its two shapes in `values`.
    starts: Ints
    ends: Ints
    values: Floats
    at_least: Floats
    rng: Stream
    found: Ints

    def __init__(self, bandit: Bandit) -> None:
        arms = [*bandit.arms, bandit.arms[int(bandit.means.argmax())]]
        low, scale = bandit.reward_range[0], bandit.scale
        kinds, values, at_least = [], [], []
        for arm in arms:
            if isinstance(arm, Discrete):
                possible = [(v, p) for v, p in zip(arm.values, arm.probabilities, strict=True) if p > 0]
                kinds.append(DISCRETE)
                values.append([(value - low) / scale for value, _ in possible])
                at_least.append([1.0, *[*accumulate(p for _, p in possible[:0:-1])][::-1]])
            else:
                kinds.append(BETA if isinstance(arm, Beta) else GAUSSIAN)
                values.append([arm.alpha, arm.beta] if isinstance(arm, Beta) else [])
                at_least.append(values[-1])
        edges = np.cumsum([0, *map(len, values)])
        super().__init__(
            kinds=np.array(kinds),
            means=bandit.rescale([arm.mean for arm in arms]),
            variances=np.array([arm.variance for arm in arms]) / scale**2,
            lowest=bandit.rescale([arm.support[0] for arm in arms]),
            highest=bandit.rescale([arm.support[1] for arm in arms]),
            starts=edges[:-1],
            ends=edges[1:],
            values=np.fromiter(chain(*values), float),
            at_least=np.fromiter(chain(*at_least), float),
            rng=Stream(buffer=AHEAD),
            found=np.zeros(AHEAD, dtype=np.int64),
        )

    def set_chance(self, arm: Any, chance: Any) -> None:
        """Change the mean of an arm, or of an array of arms. All must have the two values 0 and 1, and no tilt."""
        self.means[arm] = self.at_least[2 * arm + 1] = chance
        self.variances[arm] = chance * (1 - chance)

    def tilt(self, best: int, theta: float) -> None:
        """Make the spare law the best arm's, with its density multiplied by exp(θx)."""
        spare = len(self.kinds) - 1
        if self.kinds[best] == GAUSSIAN:
            self.means[spare] = self.means[best] + theta * self.variances[best]
            return
        mass = mean = square = following = 0.0
        shift = self.starts[spare] - self.starts[best]
        for entry in range(self.ends[best] - 1, self.starts[best] - 1, -1):
            value = self.values[entry]
            weight = (self.at_least[entry] - following) * math.exp(theta * (value - self.lowest[best]))
            following = self.at_least[entry]
            mass, mean, square = mass + weight, mean + weight * value, square + weight * value * value
            self.at_least[entry + shift] = mass
        for entry in range(self.starts[spare], self.ends[spare]):
            self.at_least[entry] /= mass
        self.means[spare] = mean / mass
        self.variances[spare] = max(square / mass - self.means[spare] * self.means[spare], 0.0)

    def draw(self, law: int, key: int, first: int, out: Floats) -> None:
        """Rewards number `first` onwards of the stream `key`. `out` needs spare places after it."""
        start, end = self.starts[law], self.ends[law]
        if self.kinds[law] == BETA:
            self.rng.restart(subkey(key, first))
            for place in blocks(len(out)):
                logits = self.rng.beta_logits(zeros() + self.values[start], zeros() + self.values[start + 1], LANES)
                width = self.highest[law] - self.lowest[law]
                store(out, place, self.lowest[law] + width / (1 + math.exp(-logits)))
            return
        if self.kinds[law] == GAUSSIAN:
            self.rng.restart(subkey(key, first))
            for place in blocks(len(out)):
                store(out, place, self.means[law] + math.sqrt(self.variances[law]) * self.rng.normals(LANES))
            return
        fill_uniform(out, key, first)
        if end - start <= 2 * LANES:
            for place in blocks(len(out)):
                luck, rewards = load(out, place), zeros() + self.values[start]
                for entry in range(start + 1, end):
                    rewards = where(luck < self.at_least[entry], self.values[entry], rewards)
                store(out, place, rewards)
            return
        # Binary searches, a step of each in turn, so that they need not wait for each other.
        found, size = self.found, end - start
        for place in range(len(out)):
            found[place] = start
        while size > 1:
            half = size >> 1
            size -= half
            for place in range(len(out)):
                found[place] += half * (out[place] < self.at_least[natural(found[place] + half)])
        for place in range(len(out)):
            out[place] = self.values[found[place]]

    def shortcut_from(self, law: int) -> float:
        """The number of rewards from which `draw_sums` is quicker than drawing each."""
        if self.kinds[law] == DISCRETE:
            values = int(self.ends[law] - self.starts[law])
            return min(64.0 * (values - 1), 1024.0 + 4 * values)
        return 32.0 if self.kinds[law] == GAUSSIAN else math.inf

    def draw_sums(self, law: int, count: float, rng: Stream) -> tuple[float, float]:
        """The sum of `count` rewards and the sum of their squares, from their exact joint law."""
        if self.kinds[law] == GAUSSIAN:
            total = count * self.means[law] + math.sqrt(count * self.variances[law]) * lane(rng.normals(1), 0)
            scatter = 2 * self.variances[law] * lane(rng.gammas(zeros() + (count - 1) / 2, 1), 0)
            return total, total * total / count + scatter
        total = squares = 0.0
        for entry in range(self.starts[law], self.ends[law]):
            higher = 0.0
            if entry + 1 < self.ends[law]:
                higher = rng.binomial(count, self.at_least[entry + 1] / self.at_least[entry])
            total += (count - higher) * self.values[entry]
            squares += (count - higher) * self.values[entry] * self.values[entry]
            count = higher
        return total, squares
