"""A live experiment, played in compiled code: the same model, windows, updates, evidence and test."""

import math

import numpy as np

from acebandits.inference import evidence
from acebandits.inference.sequential import SequentialTest
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints, Matrix
from acebandits.jit.lanes import padded
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.maths.random import Stream, subkey
from acebandits.maths.threshold import exceeds
from acebandits.policies.fields import Snapshot
from acebandits.policies.history import History
from acebandits.policies.models.base import Model

# What is logged of each arm in each stretch of visitors.
PROPENSITY, PULLS, CONVERSIONS, SUMS, SQUARES = range(5)
# What is recorded at each look. The first three count from the look before.
LOST, CONVERSIONS_LOST, BAD_VISITORS, IS_CERTAIN, TOP_ARM = range(5)
RECORDED = 5


class Conditions(Struct):
    """What all runs go through. Visitors come in stretches, within which nothing changes."""

    sizes: Ints
    tested: int  # The number of stretches before one arm is shipped.
    next_look: Ints  # By stretch.
    # By stretch: how many stretches the policy knows after it, and how many the status; -1 with no update or look.
    heard: Ints
    counted: Ints
    factors: Matrix  # On the odds of converting, by run in turn and by stretch.
    rates: Matrix  # By run and arm.
    orders: Matrix  # For each run and arm, a row with the value of an order in each band, as a share of the cap.
    band_shares: Floats
    opening: Floats  # π_t until the policy has heard a reward. Empty if it changes as visitors come.
    one_by_one: bool  # Whether the policy learns only one reward at a time.
    key: int
    stop: Ints  # Set to end all runs early.


class SimulatedExperiment(Struct):
    """`model` and `start` are as they are before the first visitor."""

    given: Conditions
    test: SequentialTest
    start: History
    seen: History
    fresh_rule: Snapshot
    fresh_model: Snapshot
    occasion: Floats
    prepare: Link
    probabilities: Link
    observe: Link
    review: Link
    rng: Stream
    log: Matrix  # Five rows for each stretch.
    propensities: Floats
    rates: Floats
    means: Floats
    left: Floats  # By arm, the pulls that the policy has yet to be told of.
    bands: Floats

    def __init__(self, given: Conditions, model: Model, start: History, test: SequentialTest) -> None:
        count = start.arm_count
        super().__init__(given=given, test=test, start=start, seen=History(count, start.scale), rng=Stream(buffer=16))
        self.assign(fresh_rule=Snapshot(model.rule_state), fresh_model=Snapshot(model), occasion=model.occasion)
        self.assign(**{name: model.link(name) for name in ("prepare", "probabilities", "observe", "review")})
        self.assign(**{name: padded(count) for name in ("propensities", "rates", "means", "left")})
        self.assign(bands=np.zeros(len(given.band_shares)), log=np.zeros((5 * len(given.sizes), count)))

    def play(self, first: int, records: Matrix, totals: Matrix) -> None:
        """Test in the runs from `first` on. Each gets a row of `records`, and its part of the evidence `totals`."""
        size = len(totals) // len(records)
        for place in range(len(records)):
            self._restart(first + place)
            self._test(first + place, records[place], totals[place * size : (place + 1) * size])

    def ship(self, first: int, records: Matrix, arms: Ints) -> None:
        """Give each of those runs' remaining visitors to one arm."""
        for place in range(len(records)):
            self.propensities[:] = 0.0
            self.propensities[arms[place]] = 1.0
            for stretch in range(self.given.tested, len(self.given.sizes)):
                self._serve(first + place, stretch, records[place][RECORDED * self.given.next_look[stretch] :])

    def _restart(self, run: int) -> None:
        seen, start = self.seen, self.start
        self.rng.restart(subkey(self.given.key, run))
        seen.clear()
        for arm in range(seen.arm_count):
            seen.add(arm, start.pulls[arm], start.sums[arm], start.squares[arm])
        self.fresh_rule.restore()
        self.fresh_model.restore()
        invoke(self.prepare, seen)
        for arm in range(len(self.given.opening)):
            self.propensities[arm] = self.given.opening[arm]

    def _test(self, run: int, records: Floats, totals: Matrix) -> None:
        given = self.given
        heard = counted = 0
        is_current, is_certain = len(given.opening) > 0, False
        for stretch in range(given.tested):
            if given.stop[0]:
                return
            if not is_current:
                invoke(self.probabilities, self.seen, self.propensities)
                is_current = len(given.opening) > 0
            record = records[RECORDED * given.next_look[stretch] :]
            self._serve(run, stretch, record)
            if given.heard[stretch] > heard:
                for earlier in range(heard, given.heard[stretch]):
                    self._tell(self.log[5 * earlier : 5 * earlier + 5])
                invoke(self.review, self.seen)
                heard, is_current = given.heard[stretch], False
            if given.counted[stretch] >= 0:
                for earlier in range(counted, given.counted[stretch]):
                    self._count(self.log[5 * earlier : 5 * earlier + 5], totals)
                counted, is_certain = given.counted[stretch], is_certain or self.test.certain_arm(totals) >= 0
                record[IS_CERTAIN], record[TOP_ARM] = is_certain, self._top_arm(totals)

    def _serve(self, run: int, stretch: int, record: Floats) -> None:
        """Draw a stretch's visitors and their rewards. Their losses are added to the record."""
        given, entry, count = self.given, self.log[5 * stretch : 5 * stretch + 5], len(self.means)
        factor = given.factors[run % len(given.factors), stretch]
        self._multinomial(float(given.sizes[stretch]), self.propensities, entry[PULLS])
        for arm in range(count):
            usual, orders = given.rates[run, arm], given.orders[run * count + arm]
            self.rates[arm] = usual * factor / (1 + usual * (factor - 1))
            entry[PROPENSITY, arm] = self.propensities[arm]
            entry[CONVERSIONS, arm] = self.rng.binomial(entry[PULLS, arm], self.rates[arm])
            self._multinomial(entry[CONVERSIONS, arm], given.band_shares, self.bands)
            entry[SUMS, arm] = entry[SQUARES, arm] = self.means[arm] = 0.0
            for band in range(len(orders)):
                entry[SUMS, arm] += self.bands[band] * orders[band]
                entry[SQUARES, arm] += self.bands[band] * orders[band] ** 2
                self.means[arm] += self.rates[arm] * given.band_shares[band] * orders[band]
            self.seen.pending[arm] += entry[PULLS, arm]
        best, gap = rows.find_largest(self.means)[0], 0.0
        for arm in range(count):
            record[LOST] += entry[PULLS, arm] * (self.means[best] - self.means[arm])
            record[CONVERSIONS_LOST] += entry[PULLS, arm] * (self.rates[best] - self.rates[arm])
            gap += self.propensities[arm] * (self.means[best] - self.means[arm])
        record[BAD_VISITORS] += given.sizes[stretch] * exceeds(gap, self.test.epsilon)

    def _multinomial(self, trials: float, shares: Floats, out: Floats) -> None:
        rest = 1.0
        for place in range(len(out)):
            is_last = place == len(out) - 1 or shares[place] >= rest - 1e-13
            out[place] = trials if is_last else self.rng.binomial(trials, shares[place] / rest)
            trials, rest = trials - out[place], rest - shares[place]

    def _count(self, entry: Matrix, totals: Matrix) -> None:
        for arm in range(entry.shape[1]):
            if entry[PULLS, arm]:
                evidence.add(totals, entry[PROPENSITY], arm, entry[PULLS, arm], entry[SUMS, arm], entry[SQUARES, arm])

    def _top_arm(self, totals: Matrix) -> int:
        """The arm with the highest mean in the evidence."""
        for arm in range(len(self.means)):
            plain = totals[arm * len(totals) // len(self.means)]
            self.means[arm] = plain[evidence.SUMS] / max(plain[evidence.RECEIVED], 1.0)
        return rows.find_largest(self.means)[0]

    def _tell(self, entry: Matrix) -> None:
        for arm in range(len(self.occasion)):
            self.occasion[arm] = entry[PROPENSITY, arm]
        for arm in range(entry.shape[1]):
            self.left[arm] = entry[PULLS, arm]
            if entry[PULLS, arm] and not self.given.one_by_one:
                self._observe(entry, arm, entry[PULLS, arm], entry[SUMS, arm], entry[SQUARES, arm])
        if self.given.one_by_one:
            self._tell_one_by_one(entry)

    def _tell_one_by_one(self, entry: Matrix) -> None:
        """The arms come in random order. An arm's conversions are spread evenly, each with the mean order."""
        for left in range(int(rows.total(self.left)), 0, -1):
            arm = rows.locate(self.left, self.rng.below(left) + 0.5)
            pulls, conversions = entry[PULLS, arm], entry[CONVERSIONS, arm]
            before, after = self.left[arm] * conversions / pulls, (self.left[arm] - 1) * conversions / pulls
            reward = entry[SUMS, arm] / conversions if math.floor(before) > math.floor(after) else 0.0
            self.left[arm] -= 1
            self._observe(entry, arm, 1.0, reward, reward**2)

    def _observe(self, entry: Matrix, arm: int, pulls: float, total: float, squares: float) -> None:
        self.seen.pending[arm] -= pulls
        invoke(self.observe, self.seen, arm, pulls, total, squares, entry[PROPENSITY, arm])
