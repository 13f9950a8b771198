"""Which of several Beta distributions has the highest quantile, as its surprisal, −ln(the mass above it), rises."""

import math

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import load, padded, store, where
from acebandits.jit.structs import Struct
from acebandits.maths.beta_tails import upper_quantile
from acebandits.maths.posteriors import Betas


class QuantileRace(Struct):
    """A quantile's logit is concave in its surprisal, so an old tangent bounds it. Only the highest is exact."""

    betas: Betas
    # For each arm: the logit of its quantile when last worked out, the surprisal at that time, and the slope there.
    quantiles: Floats
    surprisals: Floats
    slopes: Floats

    def __init__(self, count: int) -> None:
        super().__init__(betas=Betas(count), quantiles=padded(count), surprisals=padded(count), slopes=padded(count))

    @inlined
    def forget(self, arm: int) -> None:
        self.quantiles[arm], self.surprisals[arm] = math.inf, 0.0

    def score(self, trials: Floats, successes: Floats, surprisal: float, out: Floats) -> None:
        """Write the logit above which Beta(1 + successes, 1 + failures) has mass exp(-surprisal).

        An arm that is not the highest may get an upper bound instead.
        """
        for start in blocks(len(out)):
            growth = (surprisal - load(self.surprisals, start)) * load(self.slopes, start)
            store(out, start, load(self.quantiles, start) + 1.001 * growth)
        for _ in range(len(out)):
            arm = rows.find_largest(out)[0]
            if self.surprisals[arm] == surprisal:
                return
            count, total = trials[arm], successes[arm]
            shape = self.betas.describe(1 + max(total, 0.0), 1 + max(count - total, 0.0), 0.0)
            quantile, slope = upper_quantile(self.betas, shape, surprisal)
            for start in blocks(len(out)):
                alike = (load(trials, start) == count) & (load(successes, start) == total)
                store(out, start, where(alike, quantile, load(out, start)))
                store(self.quantiles, start, where(alike, quantile, load(self.quantiles, start)))
                store(self.surprisals, start, where(alike, surprisal, load(self.surprisals, start)))
                store(self.slopes, start, where(alike, slope, load(self.slopes, start)))
