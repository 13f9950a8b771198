"""Counter-based random streams: the n-th number depends only on the stream's key and on n."""

import math

import numpy as np

from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import compiled, inlined
from acebandits.jit.elementary import point_on_circle
from acebandits.jit.lanes import Lanes, Words, as_words, count_true, from_bits, lane_numbers, load, padded, store, where
from acebandits.jit.structs import Struct
from acebandits.maths.special import stirling_error

# Each rejection sampler here accepts over half of its proposals, so only a NaN or an infinity exhausts these.
_MOST_PROPOSALS = 200
_BITS_OF_THREE_HALVES = 0x3FF8 << 48  # With a random mantissa, this is uniform on [1, 2).


def seed_key(seed: int) -> int:
    """The key of a user's seed, which may be any whole number from 0 up."""
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64).view(np.int64)[0])


@inlined
def _random_bits(key: Words, number: Words) -> Words:
    """SplitMix64, with the key added again half-way so that no stream is another one shifted."""
    bits = key + number * as_words(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * as_words(0xBF58476D1CE4E5B9) + key
    bits = (bits ^ (bits >> 27)) * as_words(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


@inlined
def subkey(key: int, number: int) -> int:
    return np.int64(_random_bits(as_words(key), as_words(number)))  # type: ignore[return-value]


@inlined
def uniform_at(key: Words, number: Lanes) -> Lanes:
    """Uniform on (0, 1), never at either end. It takes one key and one whole number, or sixteen of either."""
    mantissa = _random_bits(as_words(key), as_words(number)) >> 12
    return from_bits(mantissa ^ as_words(_BITS_OF_THREE_HALVES)) - (1 - 2.0**-53)


@compiled
def fill_uniform(out: Floats, key: int, first: int) -> None:
    for place in range(len(out)):
        out[place] = uniform_at(key, first + place)


@compiled
def count_below(limit: float, key: int, first: int, count: int) -> int:
    """How many of these `count` uniform numbers of a stream are below the limit."""
    found = 0
    for number in range(first, first + count):
        found += uniform_at(key, number) < limit
    return found


class Stream(Struct):
    """A random number generator. Vectors of draws come from buffers that are filled in bulk."""

    key: int
    position: int
    uniform_buffer: Floats
    normal_buffer: Floats
    uniforms_used: int
    normals_used: int

    def __init__(self, key: int = 0, buffer: int = 512) -> None:
        """A stream that is restarted after few numbers wants a short buffer."""
        super().__init__(uniform_buffer=padded(buffer), normal_buffer=padded(buffer))
        self.restart(key)

    def restart(self, key: int) -> None:
        self.key = key
        self.position = 0
        self.uniforms_used = self.normals_used = len(self.uniform_buffer)

    @inlined
    def uniform(self) -> float:
        self.position += 1
        return uniform_at(self.key, self.position)

    @inlined
    def below(self, limit: int) -> int:
        return min(int(self.uniform() * limit), limit - 1)

    @inlined
    def failures(self, probability: float) -> float:
        """How many trials fail before the first success. It is infinite if `probability` is 0."""
        return math.inf if probability <= 0 else np.floor(math.log(self.uniform()) / math.log1p(-probability))

    @inlined
    def uniforms(self, count: int) -> Lanes:
        """`count` uniform draws. The other lanes will be drawn again, so must not be used."""
        if self.uniforms_used + count > len(self.uniform_buffer):
            self._refill(self.uniform_buffer)
            self.uniforms_used = 0
        self.uniforms_used += count
        return load(self.uniform_buffer, self.uniforms_used - count)

    @inlined
    def normals(self, count: int) -> Lanes:
        """As for `uniforms`."""
        if self.normals_used + count > len(self.normal_buffer):
            self._refill_normals()
        self.normals_used += count
        return load(self.normal_buffer, self.normals_used - count)

    def _refill(self, buffer: Floats) -> None:
        fill_uniform(buffer, self.key, self.position + 1)
        self.position += len(buffer)

    def _refill_normals(self) -> None:
        buffer = self.normal_buffer
        self._refill(buffer)
        # Box and Muller's method. In two passes, more of its long chains of arithmetic overlap.
        half = len(buffer) // 2
        for start in blocks(half):
            store(buffer, start, -2 * math.log(load(buffer, start)))
        for start in blocks(half):
            radius = math.sqrt(load(buffer, start))
            cosine, sine = point_on_circle(load(buffer, half + start))
            store(buffer, start, radius * cosine)
            store(buffer, half + start, radius * sine)
        self.normals_used = 0

    @inlined
    def gammas(self, shape: Lanes, count: int) -> Lanes:
        """Gamma draws for shapes of at least 1 (Marsaglia and Tsang, 2000)."""
        centre = shape - 1 / 3
        spread = 1 / math.sqrt(9 * centre)
        draws = where(lane_numbers() < count, 0.0, 1.0)
        for _ in range(_MOST_PROPOSALS):
            step, uniform = spread * self.normals(count), self.uniforms(count)
            root = 1 + step
            # A proposal is accepted with probability exp(-h), and h is at most 3·centre·step⁴ / (4·min(root, 1)).
            accepted = 4 * uniform * min(root, 1.0) > 3 * centre * (step * step) * (step * step)
            if count_true((draws == 0) & accepted) < count_true(draws == 0):
                cost = 3 * centre * (step * (1 - step * (1 / 2 - step / 3)) - math.log1p(step))
                accepted = accepted | (math.log(1 - uniform) < -cost)
            draws = where((draws == 0) & accepted, centre * root * root * root, draws)
            if not count_true(draws == 0):
                return draws
        raise FloatingPointError("a Beta parameter is negative, NaN or infinite")

    @inlined
    def beta_logits(self, alpha: Lanes, beta: Lanes, count: int) -> Lanes:
        """The logits of Beta draws. With shapes near 0 the draws themselves would round to 0 or 1."""
        top = self.gammas(where(alpha < 1, alpha + 1, alpha), count)
        logits = math.log(top / self.gammas(where(beta < 1, beta + 1, beta), count))
        if count_true((min(alpha, beta) < 1) & (lane_numbers() < count)):
            logits += where(alpha < 1, math.log(self.uniforms(count)) / alpha, 0.0)
            logits -= where(beta < 1, math.log(self.uniforms(count)) / beta, 0.0)
        return logits

    def binomial(self, trials: float, probability: float) -> float:
        """An exact draw, in a time that does not grow with the number of trials."""
        rare = min(probability, 1 - probability)
        if trials <= 0 or rare <= 0:
            hits = 0.0
        elif trials * rare < 10:
            hits = self._binomial_by_inversion(trials, rare)
        else:
            hits = self._binomial_by_rejection(trials, rare)
        return hits if probability <= 0.5 else trials - hits

    def _binomial_by_inversion(self, trials: float, probability: float) -> float:
        odds, hits = probability / (1 - probability), 0.0
        mass = math.exp(trials * math.log1p(-probability))
        point = self.uniform() - mass
        while point > 0 and hits < trials and mass > 1e-20:
            mass *= odds * (trials - hits) / (hits + 1)
            point -= mass
            hits += 1
        return hits

    def _binomial_by_rejection(self, n: float, p: float) -> float:
        """BTRS (Hörmann, 1993), with the final test in a form that keeps its accuracy for huge n."""
        sd = math.sqrt(n * p * (1 - p))
        b = 1.15 + 2.53 * sd
        a = -0.0873 + 0.0248 * b + 0.01 * p
        for _ in range(_MOST_PROPOSALS):
            u, v = self.uniform() - 0.5, self.uniform()
            edge = 0.5 - abs(u)
            hits = float(np.floor((2 * a / edge + b) * u + n * p + 0.5))
            if edge >= 0.07 and v <= 0.92 - 4.2 / b:
                return hits
            if 0 <= hits <= n:
                mode = float(np.floor((n + 1) * p))
                log_ratio = (
                    (hits - mode) * math.log(p * (n - hits + 1) / ((1 - p) * (hits + 1)))
                    - (mode + 0.5) * math.log1p((hits - mode) / (mode + 1))
                    + (n - mode + 0.5) * math.log1p((hits - mode) / (n - hits + 1))
                    + (stirling_error(mode + 1) + stirling_error(n - mode + 1))
                    - (stirling_error(hits + 1) + stirling_error(n - hits + 1))
                )
                if math.log(v * (2.83 + 5.1 / b) * sd / (a / (edge * edge) + b)) <= log_ratio:
                    return hits
        raise FloatingPointError("a probability is NaN")
