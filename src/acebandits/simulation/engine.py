"""The run loop: in a pack, then alone until it is time to stop. It is compiled once, and calls policies by pointer."""

import math
from typing import Any

from acebandits.bandits.importance import starts_tilted
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.lanes import LANES
from acebandits.jit.structs import Link, invoke
from acebandits.maths.random import subkey
from acebandits.policies.fields import Snapshot
from acebandits.simulation.fast.pack import SEGMENT, Pack
from acebandits.simulation.fast.striding import Strider
from acebandits.simulation.recorder import Recorder
from acebandits.simulation.run import CREDIT_PER_STEP, reward_key
from acebandits.simulation.stepper import Stepper

# A run's row is one record for each time, then a bound on what it left out at each ε, then these.
STRIDED, BEST_PULLS, WEIGHT, ROUNDS = ROW_ENDING = (-4, -3, -2, -1)


class Engine(Recorder):
    longest_steps: int  # How many rounds to step before looking at `run.stop`.

    steps: Link  # `Stepper.steps`, or with batches or delays `LateFeedback.steps`.
    watch: Link  # `Certainty.play`, which also tests whether a live status would be certain.
    leaping: bool
    leaps: Link  # The stepper's own, where its family has them.
    striding: bool
    strider: Strider
    packing: bool
    pack: Pack
    fresh_rule: Snapshot  # The state from which each run starts, as is `fresh_model`.
    fresh_model: Snapshot
    restart_environment: Link  # Only if it varies.

    # With no horizon, a run goes on past the regret horizon until its budget is spent, or a bound settles each ε
    # from `first_open` up to `last_open`. The smaller ones are infinite, and the larger ones zero.
    budget: float
    tolerance: float
    first_open: int
    last_open: int
    unsettled: int  # This run has settled each ε from here up.
    next_check: float  # The work at which to try again.
    remaining: Link  # A `StoppingBound`'s limit on the bad rounds still to come, at an ε.

    def __init__(self, stepper: Stepper, **fields: Any) -> None:
        """`stepper` is kept for Python. Compiled code reaches it only through links."""
        model, environment = stepper.model, stepper.environment
        super().__init__(fresh_rule=Snapshot(model.rule_state), fresh_model=Snapshot(model), budget=math.inf, **fields)
        vars(self)["stepper"] = stepper
        if environment.varies:
            self.restart_environment = environment.link("restart")

    def play(self, first_run: int, out: Matrix) -> None:
        """Fill a row for each run. A pack makes the early records of all its runs, and each then makes its own."""
        pack, recorded = self.pack, 0
        for number in range(first_run, first_run + len(out)):
            if self.run.stop[0]:
                return
            if self.packing and (number == first_run or number == pack.first_run + pack.width):
                recorded = self._play_pack(number, out[number - first_run :])
            self._restart(number)
            if self.packing:
                pack.release(number - pack.first_run)
                self.counted = pack.round
                invoke(self.prepare, self.run.seen)
                self._settle()
            self._play_alone(number, out[number - first_run], recorded)

    def _restart(self, number: int) -> None:
        self.run.restart(subkey(subkey(self.key, number), 0))
        self.run.rewards.restart(reward_key(self.key, number), starts_tilted(number))
        if self.run.varies:
            invoke(self.restart_environment)
        self.counted, self.unsettled, self.next_check = 0, self.last_open, 0.0
        if self.watching:
            self.certainty.restart()
        self.fresh_rule.restore()
        self.fresh_model.restore()
        invoke(self.prepare, self.run.seen)

    def _play_pack(self, number: int, out: Matrix) -> int:
        """Play the pack that this run is in, and measure it from this run on. Gives the number of records made."""
        run, pack, place = self.run, self.pack, 0
        self._restart(number)
        pack.restart(self.key, number)
        pack.advance(0)  # Its stepper sets itself up, before anything is shown.
        first_lane = number - pack.first_run
        end_lane = min(first_lane + len(out), pack.width)
        self.behind = True
        while pack.pays() and not run.stop[0] and (pack.round < self.regret_horizon or pack.work() <= self.budget):
            if self.probes:
                self._probe_pack(first_lane, end_lane, self.stretch(self.times[place]))
            else:
                pack.advance(min(pack.round + SEGMENT, self.times[place]))
            if pack.round == self.times[place]:
                for lane in range(first_lane, end_lane):
                    pack.show(lane)
                    self.record(out[lane - first_lane], place)
                pack.forget_peaks()
                place += 1
                if pack.round >= self.regret_horizon and not self._far_from_stopping():
                    break
        self.behind = False
        return place

    def _far_from_stopping(self) -> bool:
        """Whether a pack should go on past the regret horizon. Its first run speaks for all."""
        run = self.run
        if self.first_open == self.last_open:
            return False
        self.pack.show(0)
        invoke(self.prepare, run.seen)
        # Not `tolerance`, so that a change of that leaves the runs as they were, up to where they stop.
        return not invoke(self.remaining, run.epsilons[self.first_open]) < 1

    def _probe_pack(self, first_lane: int, end_lane: int, stretch: int) -> None:
        """Play a stretch. Each run has a probe of its own, so that their errors stay independent."""
        pack, urgency = self.pack, self.pack.urgency
        rows.fill(urgency, -math.inf)
        for lane in range(first_lane, end_lane):
            urgency[lane] = -self.probed_round(pack.first_run + lane, stretch) if stretch > 1 else 0
        for turn in range(first_lane, end_lane):
            lane = turn  # In a stretch of one round, all are due at once.
            if stretch > 1:
                lane = rows.find_largest(urgency)[0]
                pack.advance(int(-urgency[lane]))
                rows.put(urgency, lane, -math.inf)
            pack.show(lane)
            pack.probed_gaps[lane] = self.gap()
        pack.tally(pack.probed_gaps, float(stretch))
        self.counted += stretch
        pack.advance(self.counted)

    def _play_alone(self, number: int, row: Floats, recorded: int) -> None:
        run = self.run
        if self.striding:
            self.strider.restart(run)
        for place in range(recorded, len(self.times)):
            playing = not self._halted()
            if playing:
                self._count_until(number, self.times[place])
            if run.stop[0]:
                return
            self.record(row, place)
            if playing and run.round == self.times[place]:
                self._settle()
        row[BEST_PULLS], row[WEIGHT], row[ROUNDS] = run.best_pulls, run.rewards.weight(), run.round
        row[STRIDED] = run.rewards.approximated or (self.striding and self.strider.used)
        self._bound_remainders(row[-len(ROW_ENDING) - len(run.epsilons) :])

    def _bound_remainders(self, out: Floats) -> None:
        """For each ε that the run has not settled, bound its bad rounds to come. A bound serves every larger ε."""
        bound = math.inf
        for index in range(self.unsettled):
            if index >= self.first_open:
                bound = min(bound, invoke(self.remaining, self.run.epsilons[index]))
            out[index] = 0.0 if bound < self.tolerance else bound

    def _settle(self) -> None:
        run = self.run
        self.next_check = 1.25 * run.work
        while run.round >= self.regret_horizon and self.unsettled > self.first_open:
            if not invoke(self.remaining, run.epsilons[self.unsettled - 1]) < self.tolerance:
                return
            self.unsettled -= 1

    def _halted(self) -> bool:
        run = self.run
        over = self.unsettled == self.first_open or run.all_work() > self.budget
        return run.stop[0] != 0 or (run.round >= self.regret_horizon and over)

    def _count_until(self, number: int, time: int) -> None:
        while self.probes and self.counted < time:
            stretch = self.stretch(time)
            self._advance(self.probed_round(number, stretch))
            if self._halted():
                return
            self.run.tally(self.gap(), float(stretch))
            self.counted += stretch
        self._advance(time)

    def _advance(self, time: int) -> None:
        run = self.run
        while run.round < time and not self._halted():
            rounds = time - run.round
            if self.watching and self.certainty.arm < 0 and run.round < self.regret_horizon:
                invoke(self.watch, run, rounds)
            elif self.striding and run.all_work() >= self.strider.due:
                invoke(self.strider.play, run, rounds)
            elif self.leaping and run.credit >= 0 and rounds > 1:
                invoke(self.leaps, run, min(rounds, run.rewards.longest_span))
            else:
                if self.leaping:
                    rounds = min(rounds, LANES + int(-min(run.credit, 0.0) / CREDIT_PER_STEP))
                invoke(self.steps, run, min(rounds, self.longest_steps))
            # Between probes the tally is not up to date, so those runs stop only at recorded times.
            if not self.probes and run.work > self.next_check:
                self._settle()
