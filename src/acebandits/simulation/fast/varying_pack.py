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
from acebandits.jit.lanes import Lanes, load, padded, padded_rows, store, where, zeros
from acebandits.jit.structs import GenericStruct
from acebandits.maths.threshold import exceeds
from acebandits.policies.builtin.ucb1 import UCB1
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.models.forgetting import ForgettingModel, faded
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.simulation.fast.pack import (
    ARM,
    ARM_GAP,
    CHOSEN,
    FIRST,
    GAP,
    PART,
    PULLS,
    SECOND,
    SQUARES,
    SUMS,
    WIDEST,
    Pack,
)
from acebandits.simulation.fast.pack_players import IndexPackPlayer, PackPlayer, RadiusPackPlayer

_LONGEST_WINDOW = 50_000  # A pack keeps a window for each of its runs.
# The rows of `costs`.
_REGRET, _BEST_PULLS, _BAD_PULLS = range(3)


def fits_a_varying_pack(bandit: Varying | None, policy: Policy) -> bool:
    is_plain = isinstance(bandit, Changing) and (bandit.is_bernoulli or bandit.sds is not None)
    return is_plain and forgetting(policy).get("last", 0) <= _LONGEST_WINDOW


class VaryingPackPlayer(GenericStruct):
    """It plays a family's `PackPlayer` on recent totals. The pack itself keeps the lifetime ones, for the records."""

    player: PackPlayer
    environment: ChangingEnvironment
    shown: History  # Where the model keeps the totals that its rule sees.

    recent: Floats  # The `PULLS` and `SUMS` that the rule sees, laid out as the pack's `arms` are.
    weight: float  # How many rewards are remembered.
    retention: float
    widening: float  # If above 0, fading multiplies each arm's `SECOND` by this, and leaves its `FIRST`.
    window: Table  # By round, in a ring, and by run: the arm pulled, and from `WIDEST` on its reward.
    noise: Floats  # By run: a uniform draw for Bernoulli arms, or a normal one. From `WIDEST` on is room for another.
    costs: Table  # By run. `_BAD_PULLS` is a row for each ε.

    def __init__(self, player: type[PackPlayer], policy: Policy, model: Model, pack: Pack) -> None:
        half_life, last = (forgetting(policy).get(name) for name in ("half_life", "last"))
        retention, widening = 0.5 ** (1 / half_life) if half_life else 1.0, 0.0
        if half_life and player is RadiusPackPlayer:
            if type(policy) is UCB1:  # Its width is 1/√pulls.
                widening = retention**-0.5
            else:
                player = IndexPackPlayer
        super().__init__({"player": player(model), "environment": pack.run.environment})
        self.assign(
            shown=model.recent if isinstance(model, ForgettingModel) else pack.run.seen,
            recent=padded(len(pack.arms)),
            retention=retention,
            widening=widening,
            window=np.empty((int(last or 0), 2 * WIDEST)),
            noise=padded(2 * WIDEST),
            costs=padded_rows(_BAD_PULLS + len(pack.run.epsilons), WIDEST),
        )
        self.shown.scale = pack.run.seen.scale

    def play(self, pack: Pack, rounds: int) -> None:
        if pack.round == 0:
            self._begin(pack)
        for _ in range(rounds):
            self.shown.t = self.weight + 1  # A model that forgets takes a rate of exploration from here.
            self.player.choose(pack, self.shown.t)
            if not pack.run.probing:
                pack.tally(pack.runs[GAP:], 1.0)
            self._draw_noise(pack)
            if self.retention < 1:
                self._fade(pack)
            for start in blocks(pack.width):
                self._pull(pack, start)
            self.weight = min(self.weight * self.retention + 1, len(self.window) or np.inf)
            pack.round = pack.run.round = pack.round + 1
            changes = pack.round == self.environment.steady_until
            self.environment.reach(pack.round)
            if changes:
                self._copy_gaps(pack)

    def _begin(self, pack: Pack) -> None:
        self.weight = 0.0
        rows.fill(self.recent, 0.0)
        for row in range(len(self.costs)):
            rows.fill(self.costs[row], 0.0)
        self._summarise_all(pack)
        self._copy_gaps(pack)

    def _copy_gaps(self, pack: Pack) -> None:
        for start in blocks(pack.width):
            store(pack.mean_gaps, start, zeros() + self.environment.mean_gap)
            for arm in range(len(self.environment.gaps)):
                store(pack.arms, arm * PART + ARM_GAP + start, zeros() + self.environment.gaps[arm])

    def _summarise_all(self, pack: Pack) -> None:
        for part in blocks(len(pack.arms), PART):
            for start in blocks(pack.width):
                pulls, total = load(self.recent, part + PULLS + start), load(self.recent, part + SUMS + start)
                first, second = self.player.summarise(pulls, total, total)
                store(pack.arms, part + FIRST + start, first)
                store(pack.arms, part + SECOND + start, second)

    @inlined
    def _draw_noise(self, pack: Pack) -> None:
        noise = self.noise
        for lane in range(pack.width):
            noise[lane] = uniform_of_round(pack.keys[lane], pack.round)
        if not self.environment.is_bernoulli:  # Box and Muller's method.
            for lane in range(pack.width):
                noise[WIDEST + lane] = uniform_of_round(pack.keys[lane], SECOND_DRAW + pack.round)
            for start in blocks(pack.width):
                cosine, _ = point_on_circle(load(noise, WIDEST + start))
                store(noise, start, math.sqrt(-2 * math.log(load(noise, start))) * cosine)

    @inlined
    def _fade(self, pack: Pack) -> None:
        recent, retention, widening = self.recent, self.retention, self.widening
        for part in blocks(len(pack.arms), PART):
            for start in blocks(pack.width):
                place = part + start
                store(recent, place + PULLS, faded(load(recent, place + PULLS), retention))
                store(recent, place + SUMS, faded(load(recent, place + SUMS), retention))
                if widening:
                    store(pack.arms, place + SECOND, load(pack.arms, place + SECOND) * widening)
        if not widening:
            self._summarise_all(pack)

    @inlined
    def _pull(self, pack: Pack, start: int) -> None:
        arms, environment = pack.arms, self.environment
        means, gaps, is_bernoulli = environment.means, environment.gaps, environment.is_bernoulli
        chosen, noise, reward, gap = load(pack.runs, CHOSEN + start), load(self.noise, start), zeros(), zeros()
        for arm in blocks(len(means), 1):
            here, place = chosen == arms[arm * PART + ARM], arm * PART + start
            if is_bernoulli:
                paid = where(here & (noise < means[arm]), 1.0, 0.0)
            else:
                paid = where(here, means[arm] + environment.sds[arm] * noise, 0.0)
                store(arms, place + SQUARES, load(arms, place + SQUARES) + paid * paid)
            reward, gap = reward + paid, where(here, gaps[arm], gap)
            store(arms, place + PULLS, load(arms, place + PULLS) + where(here, 1.0, 0.0))
            store(arms, place + SUMS, load(arms, place + SUMS) + paid)
        self._add_cost(_REGRET, start, gap)
        self._add_cost(_BEST_PULLS, start, where(exceeds(gap, 0.0), 0.0, 1.0))
        for level in range(len(pack.run.epsilons)):
            self._add_cost(_BAD_PULLS + level, start, where(exceeds(gap, pack.run.epsilons[level]), 1.0, 0.0))
        self._add(pack, start, chosen, 1.0, reward)
        if len(self.window):
            oldest = self.window[pack.round % len(self.window)]
            if pack.round >= len(self.window):
                self._add(pack, start, load(oldest, start), -1.0, -load(oldest, WIDEST + start))
            store(oldest, start, chosen)
            store(oldest, WIDEST + start, reward)

    @inlined
    def _add_cost(self, row: int, start: int, amounts: Lanes) -> None:
        store(self.costs[row], start, load(self.costs[row], start) + amounts)

    @inlined
    def _add(self, pack: Pack, start: int, chosen: Lanes, count: float, reward: Lanes) -> None:
        """Change the recent totals of one arm in each run, and its summary."""
        arms, recent, pulls, total = pack.arms, self.recent, zeros(), zeros()
        for part in blocks(len(arms), PART):
            here, place = chosen == arms[part + ARM], part + start
            own_pulls, own_total = load(recent, place + PULLS), load(recent, place + SUMS)
            pulls, total = where(here, own_pulls + count, pulls), where(here, own_total + reward, total)
            store(recent, place + PULLS, where(here, pulls, own_pulls))
            store(recent, place + SUMS, where(here, total, own_total))
        first, second = self.player.summarise(pulls, total, total)
        for part in blocks(len(arms), PART):
            here, place = chosen == arms[part + ARM], part + start
            store(arms, place + FIRST, where(here, first, load(arms, place + FIRST)))
            store(arms, place + SECOND, where(here, second, load(arms, place + SECOND)))

    def show(self, pack: Pack, lane: int) -> None:
        """Add to `Pack.show` what this lane's run has cost, and what its model remembers."""
        run, shown = pack.run, self.shown
        run.regret, run.best_pulls = self.costs[_REGRET, lane], self.costs[_BEST_PULLS, lane]
        for level in range(len(run.epsilons)):
            run.bad_pulls[level] = self.costs[_BAD_PULLS + level, lane]
        shown.t = self.weight + 1
        for arm in range(shown.arm_count):
            shown.pulls[arm] = self.recent[arm * PART + PULLS + lane]
            shown.sums[arm] = self.recent[arm * PART + SUMS + lane]
