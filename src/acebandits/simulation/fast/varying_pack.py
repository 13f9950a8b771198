"""Packs on Bernoulli or Gaussian arms whose means change, under lifetime totals or a model that forgets.

No leap applies there, so the pack plays its runs to the end. Rewards may come in batches, or late.
"""

import math

import numpy as np

from acebandits.bandits.changing import Changing, ChangingEnvironment
from acebandits.bandits.environment import SECOND_DRAW, uniform_of_round
from acebandits.bandits.varying import Varying
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Table
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.elementary import point_on_circle
from acebandits.jit.lanes import Lanes, as_words, gather, load, load_words, padded, padded_rows, store, where, zeros
from acebandits.jit.structs import GenericStruct
from acebandits.maths.threshold import exceeds, snapped
from acebandits.policies.builtin.ucb1 import UCB1
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.models.forgetting import ForgettingModel, faded
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.simulation.fast.pack import ARM, FIRST, GAP, PART, PULLS, SECOND, SQUARES, SUMS, WIDEST, Pack
from acebandits.simulation.fast.pack_steppers import IndexPackStepper, PackStepper, RadiusPackStepper
from acebandits.simulation.options import Options

_LONGEST_LOG = 50_000  # A pack keeps a log for each of its runs.
_SENT = FIRST  # A row of `lifetime`: all pulls, heard or not. It is kept only where rewards are late.
# The rows of `costs`.
_REGRET, _BEST_PULLS, _BAD_PULLS = range(3)


def fits_a_varying_pack(bandit: Varying | None, policy: Policy, options: Options) -> bool:
    is_plain = isinstance(bandit, Changing) and (bandit.is_bernoulli or bandit.sds is not None)
    ignores_pending = not options.lagging or policy.holds_through_a_batch()
    return is_plain and ignores_pending and _log_length(policy, options) <= _LONGEST_LOG + 1


def _log_length(policy: Policy, options: Options) -> int:
    """A pull stays in the log until its reward has been heard, and has left any window."""
    return int(options.batch + options.delay + forgetting(policy).get("last", 0))


class VaryingPackStepper(GenericStruct):
    """A family's `PackStepper` makes the choices, from the pack's totals. Here those hold only what is remembered."""

    family: PackStepper
    environment: ChangingEnvironment
    shown: History  # Where the model keeps the totals that its rule sees.

    batch: int
    delay: int
    last: int  # The length of the window, or 0.
    retention: float
    widening: float  # If above 0, fading multiplies each arm's `SECOND` by this, and leaves its `FIRST`.

    heard: int  # How many rewards each run has learnt from.
    weight: float  # How many it remembers.
    log: Table  # By round, in a ring, and by run: the arm pulled, and from `WIDEST` on its reward.
    lifetime: Floats  # `PULLS`, `SUMS`, `SQUARES` and `_SENT` for the records, laid out as the pack's `arms` are.
    costs: Table  # By run. `_BAD_PULLS` is a row for each ε.

    def __init__(self, family: type[PackStepper], policy: Policy, model: Model, pack: Pack, options: Options) -> None:
        half_life, last = (forgetting(policy).get(name) for name in ("half_life", "last"))
        retention, widening = 0.5 ** (1 / half_life) if half_life else 1.0, 0.0
        if half_life and family is RadiusPackStepper:
            if type(policy) is UCB1:  # Its width is 1/√pulls.
                widening = retention**-0.5
            else:
                family = IndexPackStepper
        super().__init__(
            {"family": family(model, 0), "environment": pack.run.environment},
            shown=model.recent if isinstance(model, ForgettingModel) else pack.run.seen,
            lifetime=padded(len(pack.arms)),
            costs=padded_rows(_BAD_PULLS + len(pack.run.epsilons), WIDEST),
            retention=retention,
            widening=widening,
            batch=options.batch,
            delay=options.delay,
            last=last or 0,
            log=padded_rows(_log_length(policy, options), 2 * WIDEST),
        )
        self.shown.scale = pack.run.seen.scale

    def play(self, pack: Pack, rounds: int) -> None:
        family = self.family
        if pack.round == 0:
            self._begin(pack)
        for _ in range(rounds):
            t = self.shown.t = self.weight + 1  # A model that forgets reads the time from `shown`.
            family.choose(pack, t, family.level(t))
            for start in blocks(pack.width):
                self._pull(pack, start)
            pack.round = pack.run.round = pack.round + 1
            while pack.round % self.batch == 0 and self.heard < pack.round - self.delay:
                self._hear_next(pack)
            changes = pack.round == self.environment.steady_until
            self.environment.reach(pack.round)
            if changes:
                self._copy_gaps(pack)

    def _begin(self, pack: Pack) -> None:
        self.heard, self.weight = 0, 0.0
        rows.fill(self.lifetime, 0.0)
        for row in range(len(self.costs)):
            rows.fill(self.costs[row], 0.0)
        for start in blocks(pack.width):
            self.family.summarise_all(pack, start)
        self._copy_gaps(pack)

    def _copy_gaps(self, pack: Pack) -> None:
        for start in blocks(pack.width):
            store(pack.mean_gaps, start, zeros() + self.environment.mean_gap)
            for arm in range(len(self.environment.gaps)):
                store(pack.arms, arm * PART + GAP + start, zeros() + self.environment.gaps[arm])

    @inlined
    def _pull(self, pack: Pack, start: int) -> None:
        """Log each run's arm and reward, and count what it costs."""
        environment, chosen, keys = self.environment, load(pack.chosen, start), load_words(pack.keys, start)
        mean = gap = zeros()
        for arm in blocks(len(environment.means), 1):
            here = chosen == pack.arms[arm * PART + ARM]
            mean, gap = where(here, environment.means[arm], mean), where(here, environment.gaps[arm], gap)
        if self.delay or self.batch > 1:
            pack.add_to(self.lifetime, _SENT + start, chosen, 1.0)
        uniform, entry = uniform_of_round(keys, pack.round), self.log[pack.round % len(self.log)]
        store(entry, start, chosen)
        if environment.is_bernoulli:
            store(entry, WIDEST + start, where(uniform < mean, 1.0, 0.0))
        else:  # Box and Muller's method.
            cosine, _ = point_on_circle(uniform_of_round(keys, SECOND_DRAW + pack.round))
            normal = math.sqrt(-2 * math.log(uniform)) * cosine
            store(entry, WIDEST + start, mean + gather(environment.sds, as_words(chosen)) * normal)
        rows.add(self.costs[_REGRET], start, gap)
        rows.add(self.costs[_BEST_PULLS], start, where(exceeds(gap, 0.0), 0.0, 1.0))
        for level in range(len(pack.run.epsilons)):
            rows.add(self.costs[_BAD_PULLS + level], start, where(exceeds(gap, pack.run.epsilons[level]), 1.0, 0.0))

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
        arms, retention, widening = pack.arms, self.retention, self.widening
        for part in blocks(len(arms), PART):
            place = part + start
            store(arms, place + PULLS, faded(load(arms, place + PULLS), retention))
            store(arms, place + SUMS, faded(load(arms, place + SUMS), retention))
            if widening:
                store(arms, place + SECOND, load(arms, place + SECOND) * widening)
        if not widening:
            self.family.summarise_all(pack, start)

    @inlined
    def _add(self, pack: Pack, start: int, chosen: Lanes, count: float, reward: Lanes) -> None:
        pulls, total, _ = pack.count_pull(start, chosen, count)
        total += reward
        pack.keep(start, chosen, total, self.family.summarise(pulls, total, snapped(total / pulls)))

    def show(self, pack: Pack, lane: int) -> None:
        """Complete `Pack.show`, with this lane's costs, its lifetime totals and what its model remembers."""
        run, seen, shown = pack.run, pack.run.seen, self.shown
        run.regret, run.best_pulls = self.costs[_REGRET, lane], self.costs[_BEST_PULLS, lane]
        for level in range(len(run.epsilons)):
            run.bad_pulls[level] = self.costs[_BAD_PULLS + level, lane]
        seen.t, shown.t = self.heard + 1, self.weight + 1
        for arm in range(seen.arm_count):
            shown.pulls[arm], shown.sums[arm] = seen.pulls[arm], seen.sums[arm]
        pack.show_totals(self.lifetime, lane)
        for arm in range(seen.arm_count):
            seen.pending[arm] = max(self.lifetime[arm * PART + _SENT + lane] - seen.pulls[arm], 0.0)
