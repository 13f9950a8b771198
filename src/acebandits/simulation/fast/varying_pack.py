"""Packs on Bernoulli or Gaussian arms whose means change, under lifetime totals or a model that forgets.

No leap applies there, so the pack plays its runs to the end.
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
from acebandits.jit.lanes import Lanes, load, load_words, padded, padded_rows, store, where, zeros
from acebandits.jit.structs import GenericStruct
from acebandits.maths.threshold import exceeds, snapped
from acebandits.policies.builtin.ucb1 import UCB1
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.models.forgetting import ForgettingModel, faded
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.simulation.fast.pack import ARM, GAP, PART, PULLS, SECOND, SQUARES, SUMS, WIDEST, Pack
from acebandits.simulation.fast.pack_steppers import IndexPackStepper, PackStepper, RadiusPackStepper

_LONGEST_WINDOW = 50_000  # A pack keeps a window for each of its runs.
# The rows of `costs`.
_REGRET, _BEST_PULLS, _BAD_PULLS = range(3)


def fits_a_varying_pack(bandit: Varying | None, policy: Policy) -> bool:
    is_plain = isinstance(bandit, Changing) and (bandit.is_bernoulli or bandit.sds is not None)
    return is_plain and forgetting(policy).get("last", 0) <= _LONGEST_WINDOW


class VaryingPackStepper(GenericStruct):
    """A family's `PackStepper` makes the choices, from the pack's totals. Here those hold only what is remembered."""

    family: PackStepper
    environment: ChangingEnvironment
    shown: History  # Where the model keeps the totals that its rule sees.

    lifetime: Floats  # `PULLS`, `SUMS` and `SQUARES` for the records, laid out as the pack's `arms` are.
    costs: Table  # By run. `_BAD_PULLS` is a row for each ε.
    weight: float  # How many rewards are remembered.
    retention: float
    widening: float  # If above 0, fading multiplies each arm's `SECOND` by this, and leaves its `FIRST`.
    window: Table  # By round, in a ring, and by run: the arm pulled, and from `WIDEST` on its reward.

    def __init__(self, family: type[PackStepper], policy: Policy, model: Model, pack: Pack) -> None:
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
            window=np.empty((int(last or 0), 2 * WIDEST)),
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
                chosen = load(pack.chosen, start)
                self._learn(pack, start, chosen, self._pull(pack, start, chosen))
            self.weight = min(self.weight * self.retention + 1, len(self.window) or np.inf)
            pack.round = pack.run.round = pack.round + 1
            changes = pack.round == self.environment.steady_until
            self.environment.reach(pack.round)
            if changes:
                self._copy_gaps(pack)

    def _begin(self, pack: Pack) -> None:
        self.weight = 0.0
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
    def _pull(self, pack: Pack, start: int, chosen: Lanes) -> Lanes:
        """Draw each run's reward, and count it and its cost for the records."""
        lifetime, environment, keys = self.lifetime, self.environment, load_words(pack.keys, start)
        means, is_bernoulli = environment.means, environment.is_bernoulli
        noise, reward, gap = uniform_of_round(keys, pack.round), zeros(), zeros()
        if not is_bernoulli:  # Box and Muller's method.
            cosine, _ = point_on_circle(uniform_of_round(keys, SECOND_DRAW + pack.round))
            noise = math.sqrt(-2 * math.log(noise)) * cosine
        for arm in blocks(len(means), 1):
            here, place = chosen == pack.arms[arm * PART + ARM], arm * PART + start
            if is_bernoulli:
                paid = where(here & (noise < means[arm]), 1.0, 0.0)
            else:
                paid = where(here, means[arm] + environment.sds[arm] * noise, 0.0)
                rows.add(lifetime, place + SQUARES, paid * paid)
            reward, gap = reward + paid, where(here, environment.gaps[arm], gap)
            rows.add(lifetime, place + PULLS, where(here, 1.0, 0.0))
            rows.add(lifetime, place + SUMS, paid)
        rows.add(self.costs[_REGRET], start, gap)
        rows.add(self.costs[_BEST_PULLS], start, where(exceeds(gap, 0.0), 0.0, 1.0))
        for level in range(len(pack.run.epsilons)):
            rows.add(self.costs[_BAD_PULLS + level], start, where(exceeds(gap, pack.run.epsilons[level]), 1.0, 0.0))
        return reward

    @inlined
    def _learn(self, pack: Pack, start: int, chosen: Lanes, reward: Lanes) -> None:
        if self.retention < 1:
            self._fade(pack, start)
        self._add(pack, start, chosen, 1.0, reward)
        if len(self.window):
            oldest = self.window[pack.round % len(self.window)]
            if pack.round >= len(self.window):
                self._add(pack, start, load(oldest, start), -1.0, -load(oldest, WIDEST + start))
            store(oldest, start, chosen)
            store(oldest, WIDEST + start, reward)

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
        shown.t = self.weight + 1
        for arm in range(seen.arm_count):
            shown.pulls[arm], shown.sums[arm] = seen.pulls[arm], seen.sums[arm]
        pack.show_totals(self.lifetime, lane)
