"""Rewards that reach the policy late: at the end of each batch, and only once `delay` rounds have passed."""

import numpy as np

from acebandits.errors import LimitError, require
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.compiler import inlined
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.limits import MAX_REWARDS_IN_FLIGHT
from acebandits.policies.policy import Policy
from acebandits.simulation.options import Options
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

# The columns of some pulls of one arm. `ROUND` is the last of their rounds, and the model's `occasion` comes last.
TOTAL, SQUARES, PULLS, ARM, ROUND, PROPENSITY, OCCASION = range(7)


class LateFeedback(Struct):
    """It stands in for the policy's own `steps`.

    A fixed arm's reward is drawn when it is delivered. Where means vary it is drawn at the pull, from that round's law.
    """

    batch: int
    delay: int
    one_by_one: bool  # Otherwise the rounds between two events are shared out at once.
    holds: bool  # Whether π_t stays as it is until the next delivery.
    queue: Matrix  # A ring of the pulls in flight.
    first: int
    waiting: int
    gathered: Matrix  # By arm: `TOTAL`, `SQUARES` and `PULLS` of what has yet to join the queue.
    occasion: Floats
    choose: Link
    observe: Link
    review: Link
    add_rewards: Link
    reach: Link

    def __init__(self, stepper: Stepper, policy: Policy, options: Options, *, one_by_one: bool) -> None:
        model, environment = stepper.model, stepper.environment
        room, width = min(options.delay + options.batch, options.horizon), OCCASION + len(model.occasion)
        if not one_by_one:
            events = 3 * (options.delay // options.batch + 2) + len(options.recorded_times())
            room = min(room, len(environment.gaps) * events)
        limit = MAX_REWARDS_IN_FLIGHT * OCCASION // width
        require(
            room <= limit,
            f"{room:,} rewards would be in flight, and the limit is {limit:,}; shorten the delay.",
            LimitError,
        )
        super().__init__(
            batch=options.batch,
            delay=options.delay,
            one_by_one=one_by_one,
            holds=policy.holds_through_a_batch(),
            queue=np.empty((int(room) + len(environment.gaps), width)),  # A stride adds an entry for each arm.
            gathered=np.zeros((len(environment.gaps), PULLS + 1)),
            occasion=model.occasion,
            choose=stepper.link("pick_by_link" if one_by_one else "allocate"),
            observe=model.link("observe"),
            review=model.link("review"),
        )
        if environment.varies:
            self.assign(add_rewards=environment.link("add_rewards"), reach=environment.link("reach"))

    def steps(self, run: Run, rounds: int) -> None:
        end = run.round + rounds
        if run.round == 0:
            self.first = self.waiting = 0
        while run.round < end and not run.stop[0]:
            if self.one_by_one:
                arm = int(invoke(self.choose, run))
                self._pull(run, arm, 1.0)
                run.round += 1
                self._send(run, arm, run.propensity)
                run.work += 1
            else:
                # Stop at the next update, and at the last round that an update will hear of.
                later = max(run.round % self.batch, (run.round + self.delay) % self.batch)
                self._share_until(run, run.round + self.batch - later, end)
            if run.round % self.batch == 0:
                self.deliver(run, run.round - self.delay)
            if self.one_by_one:  # Only now, as a delivery shows the model old contexts.
                self._move_on(run)

    def send_shares(self, run: Run) -> None:
        """Put in flight the pulls in `run.shares`, of fixed arms, which end in this round."""
        for arm in range(len(run.shares)):
            if run.shares[arm]:
                self._pull(run, arm, run.shares[arm])
                self._send(run, arm, run.probabilities[arm])

    def _share_until(self, run: Run, event: int, end: int) -> None:
        """Play the rounds up to an event, in as many spans as the gaps change."""
        start = run.round
        while run.round < min(event, end) and not run.stop[0]:
            span = min(event, end, run.environment.steady_until) - run.round
            if self.holds and run.round > start:
                run.allocate(span)
            else:
                invoke(self.choose, run, span)
            for arm in range(len(run.shares)):
                if run.shares[arm]:
                    self._pull(run, arm, run.shares[arm])
            run.round += span
            self._move_on(run)
        for arm in range(len(run.shares)):
            if self.gathered[arm, PULLS]:
                self._send(run, arm, run.probabilities[arm])
        run.work += 8 * len(run.shares)

    @inlined
    def _pull(self, run: Run, arm: int, pulls: float) -> None:
        self.gathered[arm, PULLS] += pulls
        rows.put(run.seen.pending, arm, run.seen.pending[arm] + pulls)
        if run.varies:
            invoke(self.add_rewards, arm, int(pulls), self.gathered[arm])
            run.charge(arm, pulls)

    @inlined
    def _move_on(self, run: Run) -> None:
        if run.varies:
            invoke(self.reach, run.round)

    @inlined
    def _send(self, run: Run, arm: int, propensity: float) -> None:
        entry = self.queue[(self.first + self.waiting) % len(self.queue)]
        self.waiting += 1
        for column in range(PULLS + 1):
            entry[column], self.gathered[arm, column] = self.gathered[arm, column], 0.0
        entry[ARM], entry[ROUND], entry[PROPENSITY] = arm, run.round, propensity
        for place in range(len(self.occasion)):
            entry[OCCASION + place] = self.occasion[place]

    def deliver(self, run: Run, last_round: int) -> None:
        """Give the policy the rewards of the pulls up to this round."""
        while self.waiting and self.queue[self.first, ROUND] <= last_round:
            entry = self.queue[self.first]
            arm, pulls = int(entry[ARM]), entry[PULLS]
            self.first = (self.first + 1) % len(self.queue)
            self.waiting -= 1
            rows.put(run.seen.pending, arm, run.seen.pending[arm] - pulls)
            drawn = 0
            while drawn < pulls and not run.varies:  # In pieces, between which the run can be stopped.
                if run.stop[0]:
                    run.round = int(run.seen.t) + drawn  # How far it really got, for the estimate of its pace.
                    return
                entry[TOTAL] += run.rewards.take(arm, min(int(pulls) - drawn, run.rewards.longest_span))
                entry[SQUARES] += run.rewards.squares
                drawn += run.rewards.longest_span
            for place in range(len(self.occasion)):
                self.occasion[place] = entry[OCCASION + place]
            invoke(self.observe, run.seen, arm, pulls, entry[TOTAL], entry[SQUARES], entry[PROPENSITY])
        invoke(self.review, run.seen)
