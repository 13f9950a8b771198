"""Models that forget: the rule is shown totals of recent rewards, and their number plus 1 as t.

Time passes with the rewards heard. With UCB1 these give discounted and sliding-window UCB (Garivier and Moulines,
2011, "On upper-confidence bound policies for switching bandit problems").
"""

import math

import numpy as np

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import Lanes, lane_numbers, load, store, where
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import PolicyState
from acebandits.policies.settings import scratch, state

_NEGLIGIBLE = 1e-100  # Totals that fade below this become 0, as arithmetic on the smallest doubles is very slow.


class ForgettingModel(Model):
    """It hears rewards one at a time, as their order matters."""

    recent: History = scratch()  # Its arrays are these three.
    recent_pulls: Floats = state()
    recent_sums: Floats = state()
    recent_squares: Floats = state()
    weight: float = state()  # How many rewards are remembered. It is `recent.t` − 1, kept here to be saved.

    def __init__(self, policy: Policy, rule: PolicyState, arm_count: int) -> None:
        super().__init__(policy, rule, arm_count)
        self.recent.assign(pulls=self.recent_pulls, sums=self.recent_sums, squares=self.recent_squares)

    @inlined
    def shown(self, totals: History) -> History:
        rows.copy(totals.pending, self.recent.pending)
        return self.recent

    def prepare(self, totals: History) -> None:
        self.catch_up()
        self.recent.scale, self.recent.t = totals.scale, self.weight + 1
        self.prepare_rule(totals)

    def amend(self, totals: History, arm: int, before: float, after: float, age: int) -> None:
        change, square_change = after - before, after * after - before * before
        totals.add(arm, 0.0, change, square_change)
        weight, recent = self.replace(arm, before, after, age), self.recent
        for row, amount in ((recent.sums, change), (recent.squares, square_change)):
            row[arm] = min(max(row[arm] + weight * amount, 0.0), recent.pulls[arm])
        self.rule.refresh(recent, arm)

    def replace(self, arm: int, before: float, after: float, age: int) -> float:
        """Replace a reward if it is kept by itself, and give the weight that it has in the recent totals."""
        raise NotImplementedError

    def catch_up(self) -> None:
        """Forget what an arm should have while it was retired from a live experiment."""
        raise NotImplementedError


class Discounted(ForgettingModel):
    """A reward's weight halves in every `half_life` rounds."""

    retention: float = scratch()  # The share of the weight that is left after one round.
    rounds: float = state()  # The rewards heard.
    faded_at: Floats = state()  # By arm: the `rounds` when its totals last faded.

    def __init__(self, policy: Policy, rule: PolicyState, arm_count: int) -> None:
        super().__init__(policy, rule, arm_count)
        self.retention = 0.5 ** (1 / forgetting(policy)["half_life"])

    @inlined
    def observe(self, totals: History, arm: int, pulls: float, total: float, squares: float, propensity: float) -> None:
        totals.add(arm, pulls, total, squares)
        recent = self.recent
        self.rounds, self.weight = self.rounds + 1, self.weight * self.retention + 1
        for start in blocks(recent.arm_count):
            here = lane_numbers() == arm - start
            for row, amount in ((recent.pulls, 1.0), (recent.sums, total), (recent.squares, squares)):
                store(row, start, faded(load(row, start), self.retention) + where(here, amount, 0.0))
        rows.fill(self.faded_at, self.rounds)
        recent.t = self.weight + 1

    @inlined
    def review(self, totals: History) -> None:
        seen = self.shown(totals)
        for arm in range(seen.arm_count):
            self.rule.refresh(seen, arm)
        self.rule.review(seen)

    def replace(self, arm: int, before: float, after: float, age: int) -> float:
        return float(self.retention**age)

    def catch_up(self) -> None:
        for arm in range(self.recent.arm_count):
            left = self.retention ** (self.rounds - self.faded_at[arm])
            for row in (self.recent.pulls, self.recent.sums, self.recent.squares):
                row[arm] = faded(row[arm], left)
            self.faded_at[arm] = self.rounds

    def warm(self, totals: History, past: History) -> None:
        """The past is taken to have gone on at an even pace, with the same shares throughout."""
        _copy_totals(past, totals, 1.0)
        count, rate = past.t - 1, -math.log(self.retention)
        self.weight = math.expm1(-rate * count) / math.expm1(-rate)
        _copy_totals(past, self.recent, self.weight / (count or 1.0))


class Windowed(ForgettingModel):
    """Only the `last` rewards count."""

    # A ring of those rewards, and the label of each one's arm. A place that is not in use yet has the label 0.
    window_rewards: Floats = state(shape=lambda policy: (policy.last,))
    window_labels: Floats = state(shape=lambda policy: (policy.last,))
    cursor: int = state(0)
    # By arm: its number in the experiment, from 1. Live, a model may be given only some of the arms, in their order.
    labels: Floats = state()

    @inlined
    def observe(self, totals: History, arm: int, pulls: float, total: float, squares: float, propensity: float) -> None:
        totals.add(arm, pulls, total, squares)
        cursor, size = rows.natural(self.cursor), len(self.window_labels)
        leaving, reward = self._arm_with(self.window_labels[cursor]), self.window_rewards[cursor]
        self.window_labels[cursor], self.window_rewards[cursor] = self.labels[arm], total
        self.cursor = cursor + 1 if cursor + 1 < size else 0
        self.weight = min(self.weight + 1, size)
        recent = self.recent
        recent.add(arm, 1.0, total, squares)
        if leaving >= 0:
            recent.add(leaving, -1.0, -reward, -reward * reward)
            if recent.pulls[leaving] == 0:  # Rounding may have left a trace.
                recent.sums[leaving] = recent.squares[leaving] = 0.0
        recent.t = self.weight + 1
        self.rule.refresh(recent, arm)
        if leaving >= 0:
            self.rule.refresh(recent, leaving)

    @inlined
    def _arm_with(self, label: float) -> int:
        """Or -1, if this model has no such arm."""
        arm = min(int(label), len(self.labels)) - 1
        while arm >= 0 and self.labels[arm] > label:
            arm -= 1
        return arm if arm >= 0 and self.labels[arm] == label else -1

    def replace(self, arm: int, before: float, after: float, age: int) -> float:
        size = len(self.window_labels)
        for back in range(age, size):  # Pulls that were taught since have pushed it further back.
            place = (self.cursor - 1 - back) % size
            if self.window_labels[place] == self.labels[arm] and self.window_rewards[place] == before:
                self.window_rewards[place] = after
                return 1.0
        return 0.0

    def catch_up(self) -> None:
        for arm in range(len(self.labels)):
            self.labels[arm] = self.labels[arm] or arm + 1
        self.recent.clear()
        for place in range(int(self.weight)):
            arm, reward = self._arm_with(self.window_labels[place]), self.window_rewards[place]
            if arm >= 0:
                self.recent.add(arm, 1.0, reward, reward * reward)

    def warm(self, totals: History, past: History) -> None:
        """Fill the window with evenly mixed rewards, which have each arm's past share, mean and spread."""
        _copy_totals(past, totals, 1.0)
        count = round(min(past.t - 1, len(self.window_labels)))
        shares = np.diff(np.rint(np.cumsum([0, *past.pulls]) * count / (past.t - 1 or 1.0))).astype(int)
        rewards, turns = [], []
        for arm, share in enumerate(shares.tolist()):
            # Rewards are 0 or one other value. Rounding the number of the latter up keeps that value within the range.
            mean = past.sums[arm] / (past.pulls[arm] or 1.0)
            value = max(past.squares[arm] / past.sums[arm], mean) if mean else 1.0
            paying = math.ceil(share * mean / value - 1e-9)
            pays = np.diff(np.arange(share + 1) * paying // (share or 1))
            rewards.append(pays * mean * share / (paying or 1))
            turns.append((np.arange(share) + 0.5) / (share or 1))
        order = np.argsort(np.concatenate(turns), kind="stable")
        self.window_rewards[:count] = np.concatenate(rewards)[order]
        self.window_labels[:count] = np.repeat(np.arange(len(shares)) + 1, shares)[order]
        self.assign(weight=count, cursor=count % len(self.window_labels))


@inlined
def faded(amount: Lanes, share: float) -> Lanes:
    return where(abs(amount) > _NEGLIGIBLE, amount * share, 0.0)


def _copy_totals(source: History, target: History, share: float) -> None:
    for name in ("pulls", "sums", "squares"):
        getattr(target, name)[:] = getattr(source, name) * share
    target.t = 1 + (source.t - 1) * share
