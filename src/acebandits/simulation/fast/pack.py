"""Runs side by side, one in each lane.

While arms are close, a run cannot leap, and each of its rounds waits for the one before. Separate runs need not wait
for each other. So a pack plays the opening of many at once, on the rewards that each would have had alone.
"""

import numpy as np

from acebandits.bandits.bandit import Bandit
from acebandits.bandits.importance import starts_tilted
from acebandits.bandits.reward_stream import REWARDS_OF_AN_ARM
from acebandits.bandits.sampler import AHEAD
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import compiled, inlined
from acebandits.jit.lanes import (
    LANES,
    Lanes,
    as_words,
    count_true,
    gather,
    lane_numbers,
    load,
    load_words,
    opaque,
    padded,
    padded_rows,
    seldom,
    store,
    store_where,
    where,
    zeros,
)
from acebandits.jit.structs import Link, Struct, field_types, invoke
from acebandits.maths.random import Stream, subkey, uniform_at
from acebandits.maths.threshold import exceeds, snapped
from acebandits.policies.history import History
from acebandits.simulation.run import Run, reward_key

# While one block of lanes waits for a result, the processor works on the next.
WIDEST = 4 * LANES
LONGEST = 2**20  # A job of very few runs pays for lanes that it does not use, and this bounds that.
SEGMENT = 256  # The rounds between two looks at whether a pack still pays.

# Each arm has a part of `Pack.arms`, and these say where its rows start. A row has an entry for each run, in its lane.
# `FIRST` and `SECOND` are all that the rule needs of the arm's rewards. `SCRATCH` is room for the block that chooses.
PULLS, SUMS, SQUARES, FIRST, SECOND, SCRATCH, GAP = range(0, 7 * WIDEST, WIDEST)
# A Bernoulli arm's `NEXT_MEAN` is not its `MEAN` while importance sampling tilts it. `ARM` is only the arm's number.
MEAN, NEXT_MEAN, ARM = range(7 * WIDEST, 10 * WIDEST, WIDEST)
PART = ARM + LANES


def fits_a_pack(bandit: Bandit, most_arms: int) -> bool:
    """Many arms fill the lanes by themselves, and a reward stream with many reward values is slow to wind back."""
    return 1 < len(bandit) <= most_arms and bandit.arms[bandit.means.argmax()].drawn_as.table_size <= 200


def widest_pack(horizon: float) -> int:
    """Long runs spend their time alone, and narrow packs then share out better among workers."""
    return WIDEST if horizon <= LONGEST else LANES


@compiled
def pack_of(run: int, widest: int) -> tuple[int, int]:
    """The first run and the width of this run's pack. Packs start narrow, so that few runs waste few lanes."""
    width = LANES
    while 2 * width <= min(run, widest):
        width *= 2
    return run - run % width, width


class Pack(Struct):
    """The runs' totals, rewards and tallies. A `PackStepper` makes their choices.

    Methods that take a `start` work on the block of sixteen runs that begins at that lane.
    """

    run: Run  # Shows one lane at a time. Its reward stream is wound back to whichever lane needs rewards.
    rng: Stream
    clock: History  # Only its time moves.
    widest: int
    first_run: int
    width: int
    round: int
    play: Link  # `PackStepper.play`.

    # The pack plays from `shortest` to `longest` rounds, while the lead changes hands in a `contested` share of them.
    shortest: int
    longest: int
    contested: float
    changes: int  # Since round `judged`.
    judged: int

    varied: bool  # Whether each run has a bandit of its own.
    arms: Floats
    # The rest are by run.
    mean_gaps: Floats
    leaders: Floats
    chosen: Floats
    gap_totals: Floats
    gap_peaks: Floats
    bad_rounds: Matrix  # With a row for each ε.
    urgency: Floats  # Minus the round of the probe in this stretch, so that the next is the largest.
    probed_gaps: Floats
    keys: Ints
    starts: Ints  # Of importance sampling.
    tilted_pulls: Floats  # How long that start is.

    bernoulli: bool  # A reward of 0 or 1 is worked out when it is needed. Others are laid out in `ahead`.
    ahead: Floats  # By arm and run, `AHEAD` of them.
    drawn: Floats  # By run: how many rewards its chosen arm has had, for `lay_out`.
    refill: Link
    logged: bool
    show_more: Link  # `LoggedPackStepper.show`.

    def __init__(self, run: Run, bandit: Bandit, horizon: float) -> None:
        super().__init__(
            widest=widest_pack(horizon),
            longest=min(horizon, LONGEST),
            run=run,
            rng=Stream(),
            clock=History(len(bandit), bandit.scale),
            bad_rounds=padded_rows(len(run.epsilons), WIDEST),
            keys=np.zeros(WIDEST, dtype=np.int64),
            starts=np.zeros(WIDEST, dtype=np.int64),
            bernoulli=bandit.is_bernoulli,
            ahead=padded(0 if bandit.is_bernoulli else len(bandit) * WIDEST * AHEAD),
            arms=padded(len(bandit) * PART),
        )
        for name, kind in field_types(Pack).items():
            if kind == Floats and not hasattr(self, name):
                setattr(self, name, padded(WIDEST))
        self.arms[ARM::PART] = range(len(bandit))
        self.set_bandits(run.gaps[None], bandit.rescale(bandit.means)[None])
        self.refill = self.own_link("lay_out")

    def set_bandits(self, gaps: Matrix, means: Matrix) -> None:
        """A row for each run, or one for all. Runs may differ only if their arms are Bernoulli."""
        parts, runs = self.arms.reshape(-1, PART), len(gaps) if len(gaps) > 1 else WIDEST
        parts[:, GAP : GAP + runs], parts[:, MEAN : MEAN + runs] = gaps.T, means.T
        self.mean_gaps[:runs], self.varied = gaps.mean(axis=1), len(gaps) > 1

    def restart(self, key: int, number: int) -> None:
        """Become the pack of run `number`. A run is always in the same pack, so chunks change nothing."""
        self.first_run, self.width = pack_of(number, self.widest)
        self.round = self.changes = self.judged = 0
        self.rng.restart(subkey(key, -1 - self.first_run))
        for row in (self.leaders, self.gap_totals, self.gap_peaks, self.tilted_pulls):
            rows.fill(row, 0.0)
        for index in range(len(self.bad_rounds)):
            rows.fill(self.bad_rounds[index], 0.0)
        stream = self.run.rewards
        for part in blocks(len(self.arms), PART):
            rows.fill(self.arms[part : part + FIRST], 0.0)
        for lane in range(self.width):
            self.keys[lane] = reward_key(key, self.first_run + lane)
            tilting = starts_tilted(self.first_run + lane)
            if tilting and self.varied:
                self._load_bandit(lane)
            self.starts[lane] = stream.importance.choose(self.keys[lane], tilting)
            stream.restart(self.keys[lane], tilting)
            for arm in range(len(self.run.gaps)):
                entries = self.arms[arm * PART + lane :]
                entries[NEXT_MEAN] = entries[MEAN]
                if stream.tilted[arm]:
                    entries[NEXT_MEAN] = stream.sampler.means[len(stream.tilted) + arm]
                    self.tilted_pulls[lane] = stream.tilted[arm]

    def _load_bandit(self, lane: int) -> None:
        stream = self.run.rewards
        for arm in range(len(self.run.gaps)):
            stream.sampler.set_mean(arm, self.arms[arm * PART + MEAN + lane])
        invoke(stream.importance.planner)

    def pays(self) -> bool:
        """Whether to play on. Once in each `SEGMENT`, this judges the changes of lead and starts a new count."""
        rounds = self.round - self.judged
        if rounds >= SEGMENT:
            if self.round >= self.shortest and self.changes < self.contested * self.width * rounds:
                return False
            self.judged, self.changes = self.round, 0
        return self.round < self.longest

    def work(self) -> float:
        """In steps, for each run."""
        return self.round / 4

    def advance(self, time: int) -> None:
        invoke(self.play, self, time - self.round)

    @inlined
    def choose(self, start: int, leaders: Lanes, gaps: Lanes, share: float) -> None:
        """Choose each run's leader, or with probability `share` a uniform arm. Tally the round, unless it is probed."""
        chosen, count = leaders, len(self.run.gaps)
        if share > 0:
            uniform = self.rng.uniforms(LANES)
            chosen = where(uniform < share, min(np.rint(uniform * (count / share) - 0.5), count - 1), leaders)
            gaps += share * (load(self.mean_gaps, start) - gaps)
        self.changes += LANES - count_true(leaders == load(self.leaders, start))
        store(self.leaders, start, leaders)
        store(self.chosen, start, chosen)
        if not self.run.probing:
            self._tally_block(start, gaps, 1.0)

    @inlined
    def count_pull(self, start: int, chosen: Lanes, count: float) -> tuple[Lanes, Lanes, Lanes]:
        """Add `count` to the pulls of one arm in each run, and give its `PULLS`, `SUMS` and `NEXT_MEAN`."""
        arms, pulls, total, mean = self.arms, zeros(), zeros(), zeros()
        for part in blocks(len(arms), PART):
            here, place = chosen == arms[part + ARM], part + start
            pulls = where(here, load(arms, place + PULLS) + count, pulls)
            total = where(here, load(arms, place + SUMS), total)
            mean = where(here, load(arms, place + NEXT_MEAN), mean)
            store_where(here, arms, place + PULLS, pulls)
        return pulls, total, mean

    @inlined
    def pull(self, start: int, chosen: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """The number, the sum and the `snapped` mean of the rewards of one arm in each run, after one more pull."""
        pulls, total, mean = self.count_pull(start, chosen, 1.0)
        if not self.bernoulli:
            rewards = self._read_ahead(start, chosen, pulls - 1)
            self.add_to(self.arms, SQUARES + start, chosen, rewards * rewards)
            total += rewards
            return pulls, total, snapped(total / pulls)
        tilt_ends = pulls == load(self.tilted_pulls, start)
        if seldom(count_true(tilt_ends) > 0):
            for part in blocks(len(self.arms), PART):
                here, place = tilt_ends & (chosen == self.arms[part + ARM]), part + start
                store_where(here, self.arms, place + NEXT_MEAN, load(self.arms, place + MEAN))
        pays = uniform_at(load_words(self.keys, start), chosen * REWARDS_OF_AN_ARM - 1 + pulls) < mean
        # Dividing for both outcomes is quicker than waiting for the draw.
        if_paid, if_not = snapped((total + 1) / pulls), opaque(snapped(total / pulls))
        return pulls, where(pays, total + 1, total), where(pays, if_paid, if_not)

    @inlined
    def reward(self, start: int, chosen: Lanes, earlier: Lanes) -> Lanes:
        """The reward of one arm in each run, which follows so many `earlier` ones. It is what `pull` would add."""
        if not self.bernoulli:
            return self._read_ahead(start, chosen, earlier)
        mean, tilted = zeros(), earlier < load(self.tilted_pulls, start)
        for part in blocks(len(self.arms), PART):
            means = where(tilted, load(self.arms, part + start + NEXT_MEAN), load(self.arms, part + start + MEAN))
            mean = where(chosen == self.arms[part + ARM], means, mean)
        return where(uniform_at(load_words(self.keys, start), chosen * REWARDS_OF_AN_ARM + earlier) < mean, 1.0, 0.0)

    @inlined
    def _read_ahead(self, start: int, chosen: Lanes, earlier: Lanes) -> Lanes:
        used = earlier - AHEAD * np.floor(earlier / AHEAD)
        if seldom(count_true(used == 0) > 0):
            store(self.drawn, start, earlier)
            invoke(self.refill, start)
        return gather(self.ahead, as_words((chosen * WIDEST + start + lane_numbers()) * AHEAD + used))

    @inlined
    def add_to(self, arms: Floats, place: int, chosen: Lanes, amounts: Lanes) -> None:
        """Add to the block at this place in the part of one arm in each run."""
        for part in blocks(len(arms), PART):
            rows.add(arms, part + place, where(chosen == self.arms[part + ARM], amounts, 0.0))

    def lay_out(self, start: int) -> None:
        """Where a chosen arm has no rewards left, wind the stream to that run and pull, and copy the next ones."""
        stream = self.run.rewards
        for lane in range(start, start + LANES):
            arm, earlier = rows.natural(int(self.chosen[lane])), int(self.drawn[lane])
            if earlier % AHEAD == 0:
                stream.lay_out_for(self.keys[lane], self.starts[lane], arm, earlier)
                place = (arm * WIDEST + lane) * AHEAD
                rows.copy(stream.ahead[arm], self.ahead[place : place + AHEAD])

    @inlined
    def keep(self, start: int, chosen: Lanes, total: Lanes, summary: tuple[Lanes, ...]) -> None:
        """Give one arm in each run its new sum and summary."""
        for part in blocks(len(self.arms), PART):
            here, place = chosen == self.arms[part + ARM], part + start
            store_where(here, self.arms, place + SUMS, total)
            for row in range(len(summary)):
                store_where(here, self.arms, place + FIRST + row * WIDEST, summary[row])

    def tally(self, policy_gaps: Floats, rounds: float) -> None:
        """Count rounds that have each run's policy gap."""
        for start in blocks(self.width):
            self._tally_block(start, load(policy_gaps, start), rounds)

    @inlined
    def _tally_block(self, start: int, gaps: Lanes, rounds: float) -> None:
        rows.add(self.gap_totals, start, gaps * rounds)
        store(self.gap_peaks, start, max(load(self.gap_peaks, start), gaps))
        for index in range(len(self.bad_rounds)):
            rows.add(self.bad_rounds[index], start, where(exceeds(gaps, self.run.epsilons[index]), rounds, 0.0))

    def forget_peaks(self) -> None:
        rows.fill(self.gap_peaks, 0.0)

    def show(self, lane: int) -> None:
        """Give `run` the totals and the tally of this lane."""
        run, seen = self.run, self.run.seen
        self.show_totals(self.arms, lane)
        for index in range(len(self.bad_rounds)):
            run.bad_rounds[index] = self.bad_rounds[index, lane]
        run.round, run.work, seen.t = self.round, self.work(), self.round + 1
        run.environment.mean_gap = self.mean_gaps[lane]
        run.gap_total, run.gap_peak = self.gap_totals[lane], self.gap_peaks[lane]
        if self.logged:
            invoke(self.show_more, self, lane)

    @inlined
    def show_totals(self, arms: Floats, lane: int) -> None:
        seen = self.run.seen
        for arm in range(seen.arm_count):
            totals = arms[arm * PART + lane :]
            seen.pulls[arm], seen.sums[arm] = totals[PULLS], totals[SUMS]
            seen.squares[arm] = totals[SUMS if self.bernoulli else SQUARES]
            self.run.gaps[arm] = self.arms[arm * PART + lane + GAP]

    def release(self, lane: int) -> None:
        """Make `run`, which has just been restarted, the run of this lane."""
        self.show(lane)
        if self.varied:
            self._load_bandit(lane)
            self.run.rewards.restart(self.keys[lane], starts_tilted(self.first_run + lane))
        for arm in range(len(self.run.gaps)):
            self.run.rewards.skip(arm, int(self.run.seen.pulls[arm]), self.bernoulli)
