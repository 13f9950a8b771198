"""Measuring a run: probes of its policy gap, and records of its totals."""

import math
from itertools import accumulate

from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import load, store, sum_of, where, zeros
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.maths.argmax import FULL_DEPTH
from acebandits.maths.random import subkey, uniform_at
from acebandits.maths.threshold import exceeds
from acebandits.policies.recommendation import Recommender
from acebandits.results.measures import MEASURES
from acebandits.simulation.certainty import Certainty
from acebandits.simulation.run import Run

# One uniformly random round is probed in each stretch of t/32 rounds, and stands for the stretch. Redrawing a
# policy's choice costs hundreds of steps, so it has longer stretches. They add no bias, and little noise.
STRETCHES, STRETCHES_FOR_REDRAWS = 32, 6
# Runs share their early states, so the gaps of those are remembered.
_LAST_REMEMBERED_ROUND = 256


class Columns(Struct):
    """For each measure, the column of a record at which it begins."""

    __annotations__ = dict.fromkeys((*MEASURES, "width"), int)

    def __init__(self, widths: dict[str, int]) -> None:
        super().__init__(**dict(zip((*widths, "width"), accumulate(widths.values(), initial=0), strict=True)))


class Recorder(Struct):
    """The half of `Engine` that measures. Its subclass plays."""

    run: Run
    key: int  # The seed's, from which each run's random streams are derived.
    times: Ints
    columns: Columns
    regret_horizon: int  # Later records hold N_ε alone.
    paths: bool

    recommender: Recommender
    watching: bool  # Whether `certain_within` was given.
    certainty: Certainty

    prepare: Link  # `Model.prepare`.
    behind: bool  # Whether the policy has yet to catch up with the run's totals, as in a pack.
    probes: bool
    sampled: bool  # Whether a probe gives only a `SampledGap`.
    every_round: bool
    stretches: int
    probe: Link
    counted: int  # The rounds in the tally.
    memo_keys: Ints  # Empty where a state's gap cannot be reused.
    memo_gaps: Floats

    def stretch(self, time: int) -> int:
        """How many rounds the next probe stands for."""
        return 1 if self.every_round else min(max(self.counted // self.stretches, 1), time - self.counted)

    def probed_round(self, number: int, stretch: int) -> int:
        return self.counted + int(stretch * uniform_at(subkey(subkey(self.key, number), 2), self.counted))

    def gap(self) -> float:
        seen = self.run.seen
        self.run.work += 8 * seen.arm_count
        self.run.probe_work += 8 * seen.arm_count
        if len(self.memo_keys) == 0 or seen.t > _LAST_REMEMBERED_ROUND:
            return self._new_gap()
        state = 1
        for arm in range(seen.arm_count):
            state = subkey(state, int(seen.pulls[arm] * _LAST_REMEMBERED_ROUND + seen.sums[arm]))
        slot = state & (len(self.memo_keys) - 1)
        if self.memo_keys[slot] != state:
            self.memo_keys[slot], self.memo_gaps[slot] = state, self._new_gap()
        return float(self.memo_gaps[slot])

    def _new_gap(self) -> float:
        """The policy gap: quickly, and then to full accuracy if it is close to an ε."""
        run = self.run
        gap = self._probe(14 + math.log(run.seen.t))
        doubt = 1e-4 * gap + 1e-5 * run.environment.mean_gap / run.seen.t
        for epsilon in run.epsilons:
            if abs(gap - epsilon) < doubt and not self.sampled:
                return self._probe(FULL_DEPTH)
        return gap

    def _probe(self, depth: float) -> float:
        if self.behind:
            invoke(self.prepare, self.run.seen)
        return invoke(self.probe, self.run, depth)

    def record(self, row: Floats, place: int) -> None:
        """Write the measures at the time in this place. `row` has a record for each time."""
        run, seen, column = self.run, self.run.seen, self.columns
        record = row[rows.natural(place * column.width) :]
        _copy(run.bad_rounds, record, column.sample_complexity)
        if self.times[place] > self.regret_horizon:
            return
        pulls = run.shares  # Borrowed as room, to add the pulls whose reward has not come.
        for block in blocks(seen.arm_count):
            store(pulls, block, load(seen.pulls, block) + load(seen.pending, block))
        _copy(pulls, record, column.pulls)
        if not run.varies:
            self._cost_of(pulls)
        _copy(run.bad_pulls, record, column.lenient_regret)
        record[column.regret] = run.regret
        if self.sampled or (run.probing and not self.probes):
            # Nothing measured the policy gap without bias, but the gaps of the arms pulled have the same expectation.
            run.gap_total = record[column.regret]
        since = self.times[place - 1] if place else 0
        before = row[(place - 1) * column.width + column.gap_total] if place else 0.0
        record[column.policy_gap] = (run.gap_total - before) / (run.round - since)
        record[column.gap_total], record[column.peak_gap] = run.gap_total, run.gap_peak
        run.gap_peak = 0.0
        record[column.simple_regret], record[column.chance_wrong] = self.recommender.errors(seen, run.gaps)
        if self.watching:
            arm = self.certainty.arm
            record[column.chance_certain] = arm >= 0
            record[column.chance_falsely_certain] = arm >= 0 and exceeds(run.gaps[arm], self.certainty.test.epsilon)
            record[column.rounds_to_certainty] = self.certainty.rounds
        if self.paths:
            self._probe(FULL_DEPTH)
            _copy(seen.sums, record, column.sums)
            _copy(seen.squares, record, column.squares)
            _copy(run.probabilities, record, column.probabilities)

    @inlined
    def _cost_of(self, pulls: Floats) -> None:
        """Set the run's regret and bad pulls from the pulls of each fixed arm."""
        run = self.run
        for index in range(len(run.epsilons)):
            lenient = zeros()
            for block in blocks(len(pulls)):
                bad = exceeds(rows.block(run.gaps, block, 0.0), run.epsilons[index])
                lenient += where(bad, load(pulls, block), 0.0)
            run.bad_pulls[index] = sum_of(lenient)
        run.regret = rows.dot(pulls, run.gaps)


@inlined
def _copy(values: Floats, record: Floats, column: int) -> None:
    for place in range(len(values)):
        record[rows.natural(column + place)] = values[place]
