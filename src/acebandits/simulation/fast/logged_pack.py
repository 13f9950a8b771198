"""Packs that keep a log of their pulls: for rewards that come late, a model that forgets, or means that change.

No leap applies there, so the pack plays its runs to the end.
"""

import math

import numpy as np

from acebandits.bandits.changing import ChangingEnvironment
from acebandits.bandits.environment import SECOND_DRAW, uniform_of_round
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.elementary import point_on_circle
from acebandits.jit.lanes import (
    Lanes,
    as_words,
    count_true,
    gather,
    load,
    load_words,
    padded,
    padded_rows,
    seldom,
    store,
    store_where,
    where,
    zeros,
)
from acebandits.jit.structs import GenericStruct
from acebandits.maths.threshold import exceeds, snapped
from acebandits.policies.builtin.ucb1 import UCB1
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.models.forgetting import ForgettingModel, faded
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.simulation.fast.pack import ARM, FIRST, GAP, PART, PULLS, SECOND, SQUARES, SUMS, WIDEST, Pack
from acebandits.simulation.fast.pack_steppers import PackStepper
from acebandits.simulation.options import Options
from acebandits.simulation.run import Run

_LONGEST_LOG = 50_000  # A pack keeps a log for each of its runs.
_SENT = FIRST  # A row of `lifetime`: all pulls, heard or not.
# The rows of `costs`.
_REGRET, _BEST_PULLS, _BAD_PULLS = range(3)


def fits_a_logged_pack(policy: Policy, options: Options) -> bool:
    ignores_pending = not options.lagging or policy.holds_through_a_batch()
    return ignores_pending and _log_length(policy, options) <= _LONGEST_LOG + 1


def _log_length(policy: Policy, options: Options) -> int:
    """A pull stays in the log until its reward has been heard, and has left any window."""
    return int(options.batch + options.delay + forgetting(policy).get("last", 0))


class LoggedPackStepper(GenericStruct):
    """A family's `PackStepper` makes the choices, from the pack's totals. Here those hold only what is remembered."""

    family: PackStepper
    shown: History  # Where the model keeps the totals that its rule sees.

    batch: int
    delay: int
    last: int  # The length of the window, or 0.
    retention: float
    widening: float  # If above 0, fading multiplies each arm's `SECOND` by this, and leaves its `FIRST`.

    heard: int  # How many rewards each run has learnt from.
    weight: float  # How many it remembers.
    log: Matrix  # By round, in a ring, and by run: the arm pulled, and from `WIDEST` on its reward.
    lifetime: Floats  # `PULLS`, `SUMS`, `SQUARES` and `_SENT` for the records, laid out as the pack's `arms` are.

    def __init__(self, family: type[PackStepper], policy: Policy, model: Model, pack: Pack, options: Options) -> None:
        half_life, last = (forgetting(policy).get(name) for name in ("half_life", "last"))
        retention = 0.5 ** (1 / half_life) if half_life else 1.0
        super().__init__(
            {"family": family(model, 0)},
            shown=model.recent if isinstance(model, ForgettingModel) else pack.run.seen,
            lifetime=padded(len(pack.arms)),
            retention=retention,
            widening=retention**-0.5 if type(policy) is UCB1 else 0.0,  # Its width is 1/√pulls.
            batch=options.batch,
            delay=options.delay,
            last=last or 0,
            log=padded_rows(_log_length(policy, options), 2 * WIDEST),
        )
        self.shown.scale = pack.run.seen.scale

    def play(self, pack: Pack, rounds: int) -> None:
        family = self.family
        if pack.round == 0:
            self.heard, self.weight = 0, 0.0
            rows.fill(self.lifetime, 0.0)
            for start in blocks(pack.width):
                family.summarise_all(pack, start)
            self.move_on(pack)
        for _ in range(rounds):
            if pack.run.stop[0]:  # A stretch between probes grows with the time played.
                return
            t = self.shown.t = self.weight + 1  # A model that forgets reads the time from `shown`.
            family.choose(pack, t, family.level(t))
            for start in blocks(pack.width):
                chosen, entry = load(pack.chosen, start), self.log[pack.round % len(self.log)]
                store(entry, start, chosen)
                store(entry, WIDEST + start, self.pull(pack, start, chosen))
            pack.round = pack.run.round = pack.round + 1
            while pack.round % self.batch == 0 and self.heard < pack.round - self.delay:
                self._hear_next(pack)
            self.move_on(pack)

    @inlined
    def pull(self, pack: Pack, start: int, chosen: Lanes) -> Lanes:
        """The reward of one arm in each run."""
        earlier = zeros()
        for part in blocks(len(pack.arms), PART):
            here, place = chosen == pack.arms[part + ARM], part + _SENT + start
            earlier = where(here, load(self.lifetime, place), earlier)
            store_where(here, self.lifetime, place, earlier + 1)
        return pack.reward(start, chosen, earlier)

    @inlined
    def move_on(self, pack: Pack) -> None:
        """Called at the start, and after each round."""

    def show_costs(self, run: Run, lane: int) -> None:
        """What fixed arms cost is worked out from their pulls."""

    @inlined
    def _hear_next(self, pack: Pack) -> None:
        lifetime, is_bernoulli = self.lifetime, pack.bernoulli
        entry, leaving = self.log[self.heard % len(self.log)], self.log[(self.heard - self.last) % len(self.log)]
        for start in blocks(pack.width):
            chosen, reward = load(entry, start), load(entry, WIDEST + start)
            for part in blocks(len(pack.arms), PART):
                here = chosen == pack.arms[part + ARM]
                rows.add(lifetime, part + PULLS + start, where(here, 1.0, 0.0))
                rows.add(lifetime, part + SUMS + start, where(here, reward, 0.0))
                if not is_bernoulli:
                    rows.add(lifetime, part + SQUARES + start, where(here, reward, 0.0) * reward)
            if self.retention < 1:
                self._fade(pack, start)
            self._add(pack, start, chosen, 1.0, reward)
            if 0 < self.last <= self.heard:
                self._add(pack, start, load(leaving, start), -1.0, -load(leaving, WIDEST + start))
        self.heard, self.weight = self.heard + 1, min(self.weight * self.retention + 1, self.last or np.inf)

    @inlined
    def _fade(self, pack: Pack, start: int) -> None:
        arms, retention, widening, fewest = pack.arms, self.retention, self.widening, zeros() + 1
        for part in blocks(len(arms), PART):
            place = part + start
            pulls = faded(load(arms, place + PULLS), retention)
            fewest = min(fewest, pulls)
            store(arms, place + PULLS, pulls)
            store(arms, place + SUMS, faded(load(arms, place + SUMS), retention))
            if widening:
                store(arms, place + SECOND, load(arms, place + SECOND) * widening)
        if not widening or seldom(count_true(fewest == 0) > 0):  # An arm that has faded away is as if unpulled.
            self.family.summarise_all(pack, start)

    @inlined
    def _add(self, pack: Pack, start: int, chosen: Lanes, count: float, reward: Lanes) -> None:
        pulls, total, _ = pack.count_pull(start, chosen, count)
        total += reward
        pack.keep(start, chosen, total, self.family.summarise(pulls, total, snapped(total / pulls)))

    def show(self, pack: Pack, lane: int) -> None:
        """Complete `Pack.show`, with this lane's costs, its lifetime totals and what its model remembers."""
        seen, shown = pack.run.seen, self.shown
        self.show_costs(pack.run, lane)
        seen.t, shown.t = self.heard + 1, self.weight + 1
        for arm in range(seen.arm_count):
            shown.pulls[arm], shown.sums[arm] = seen.pulls[arm], seen.sums[arm]
        pack.show_totals(self.lifetime, lane)
        for arm in range(seen.arm_count):
            seen.pending[arm] = max(self.lifetime[arm * PART + _SENT + lane] - seen.pulls[arm], 0.0)


class ChangingPackStepper(LoggedPackStepper):
    """On Bernoulli or Gaussian arms whose means change. A pull's cost is counted when it is made."""

    environment: ChangingEnvironment
    costs: Matrix  # By run. `_BAD_PULLS` is a row for each ε.

    def __init__(self, family: type[PackStepper], policy: Policy, model: Model, pack: Pack, options: Options) -> None:
        super().__init__(family, policy, model, pack, options)
        self.assign(environment=pack.run.environment, costs=padded_rows(_BAD_PULLS + len(pack.run.epsilons), WIDEST))

    @inlined
    def pull(self, pack: Pack, start: int, chosen: Lanes) -> Lanes:
        environment, keys = self.environment, load_words(pack.keys, start)
        mean = gap = zeros()
        for arm in blocks(len(environment.means), 1):
            here = chosen == pack.arms[arm * PART + ARM]
            mean, gap = where(here, environment.means[arm], mean), where(here, environment.gaps[arm], gap)
        if self.delay or self.batch > 1:  # Otherwise no reward is ever pending.
            pack.add_to(self.lifetime, _SENT + start, chosen, 1.0)
        rows.add(self.costs[_REGRET], start, gap)
        rows.add(self.costs[_BEST_PULLS], start, where(exceeds(gap, 0.0), 0.0, 1.0))
        for index in range(len(pack.run.epsilons)):
            rows.add(self.costs[_BAD_PULLS + index], start, where(exceeds(gap, pack.run.epsilons[index]), 1.0, 0.0))
        uniform = uniform_of_round(keys, pack.round)
        if environment.is_bernoulli:
            return where(uniform < mean, 1.0, 0.0)
        cosine, _ = point_on_circle(uniform_of_round(keys, SECOND_DRAW + pack.round))  # Box and Muller's method.
        normal = math.sqrt(-2 * math.log(uniform)) * cosine
        return mean + gather(environment.sds, as_words(chosen)) * normal

    @inlined
    def move_on(self, pack: Pack) -> None:
        environment = self.environment
        if pack.round == 0:
            for row in range(len(self.costs)):
                rows.fill(self.costs[row], 0.0)
        changes = pack.round == 0 or pack.round == environment.steady_until
        environment.reach(pack.round)
        if changes:
            for start in blocks(pack.width):
                store(pack.mean_gaps, start, zeros() + environment.mean_gap)
                for arm in range(len(environment.gaps)):
                    store(pack.arms, arm * PART + GAP + start, zeros() + environment.gaps[arm])

    def show_costs(self, run: Run, lane: int) -> None:
        run.regret, run.best_pulls = self.costs[_REGRET, lane], self.costs[_BEST_PULLS, lane]
        for index in range(len(run.epsilons)):
            run.bad_pulls[index] = self.costs[_BAD_PULLS + index, lane]
