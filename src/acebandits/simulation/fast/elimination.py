"""Quick play for elimination policies: many turns at once, and the epochs in which no arm can be dropped."""

import math

from acebandits.jit import rows
from acebandits.jit.lanes import LANES
from acebandits.policies.builtin.set_epsilon_greedy import SETEpsilonGreedy
from acebandits.policies.elimination import EliminationPolicy
from acebandits.policies.policy import Policy
from acebandits.simulation.fast.index import IndexLeaper
from acebandits.simulation.fast.leaping import Leaper
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper


class EliminationLeaper(Leaper):
    rule: EliminationPolicy

    @classmethod
    def can_allocate(cls, policy: Policy) -> bool:
        return policy.knows_probabilities() and not policy.min_share and "exploration" not in policy.overrides

    @classmethod
    def can_leap(cls, policy: Policy) -> bool:
        return super().can_leap(policy) and not policy.min_share

    def allocate(self, run: Run, rounds: int) -> None:
        """Give the arms with the fewest pulls as many each as brings them level with the next, and repeat."""
        left = float(rounds)
        rows.fill(run.shares, 0.0)
        self.rule.fewest_pulls(run.seen, 1.0)
        while left:
            fewest = rows.largest(self.rule.turns)
            tied, following = 0, -math.inf
            for arm in range(len(self.rule.turns)):
                tied += self.rule.turns[arm] == fewest
                following = max(following, self.rule.turns[arm] if self.rule.turns[arm] < fewest else -math.inf)
            each = max(min(fewest - following, left // tied), 1.0)
            for arm in range(len(self.rule.turns)):
                if self.rule.turns[arm] == fewest and left:
                    run.report(run.gaps[arm], 0.0, each)
                    run.shares[arm] += each
                    self.rule.turns[arm] -= each
                    left -= each

    def leap(self, run: Run, rounds: int) -> None:
        """Skip the epochs in which no arm in the box can be dropped."""
        seen = run.seen
        run.spend(2.0 * self.rule.survivors if self.rule.survivors < LANES else 2.0 * LANES)
        if self.rule.survivors > 1:
            epochs = min(
                max(run.span, 1.0), self.rule.last_epoch(seen) - self.rule.epoch, rounds // self.rule.survivors + 1
            )
            if epochs > 1 and not self._all_survive(run, epochs):
                run.span = epochs // 4
                return
            run.span = max(run.span, 2 * epochs)
            ahead = rows.dot(seen.pulls, self.rule.active) - self.rule.survivors * self.rule.epoch
            rounds = int(min(rounds, self.rule.survivors * epochs - ahead))
        self.allocate(run, rounds)
        self.pull_shares(run)
        self.model.review(seen)

    def _all_survive(self, run: Run, epochs: float) -> bool:
        margin = self.rule.margin(run.seen, self.rule.epoch + epochs)
        low, high = math.inf, -math.inf
        if margin < math.inf:
            if self.rule.epoch == 0:
                return False
            for arm in range(len(self.rule.active)):
                if self.rule.active[arm]:
                    box = run.box(arm, epochs)
                    low, high = min(low, box.low), max(high, box.high)
        return high - low <= margin


class EliminateThenGreedyLeaper(EliminationLeaper, IndexLeaper):
    """SET-ε-G plays as an elimination policy in its first phase, and as an index policy in its second."""

    rule: SETEpsilonGreedy

    # Compiled code has no `super()`, so the parents' methods get second names.
    take_turns, leap_epochs = EliminationLeaper.allocate, EliminationLeaper.leap
    share_greedily, leap_greedily = Stepper.allocate, IndexLeaper.leap
    pick, redraw = Stepper.pick, Stepper.redraw

    def allocate(self, run: Run, rounds: int) -> None:
        return self.take_turns(run, rounds) if self.rule.eliminating() else self.share_greedily(run, rounds)

    def leap(self, run: Run, rounds: int) -> None:
        return self.leap_epochs(run, rounds) if self.rule.eliminating() else self.leap_greedily(run, rounds)
