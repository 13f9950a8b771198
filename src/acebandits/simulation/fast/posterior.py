"""Quick play for Thompson sampling: draw from the posteriors, and skip the rounds that the leader is sure to win."""

import math

import numpy as np

from acebandits.bandits.contextual import ContextualEnvironment
from acebandits.bandits.environment import Environment
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, Lanes, first_true, lane, lane_numbers, load, max_of, store, where, zeros
from acebandits.maths.argmax import Shape
from acebandits.maths.challengers import draw_challenger, estimate_challengers
from acebandits.maths.simplex import exponentiate
from acebandits.policies.builtin.contextual_thompson import ContextualThompson
from acebandits.policies.builtin.normal_thompson import OUT_OF_REACH
from acebandits.policies.builtin.top_two_thompson import TopTwoThompson
from acebandits.policies.history import write_means
from acebandits.policies.models.base import Model
from acebandits.policies.models.contextual import ContextualModel
from acebandits.policies.policy import Policy
from acebandits.policies.posterior import PosteriorPolicy
from acebandits.simulation.fast.leaping import Leaper
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

# Leaps pay only while a smaller share of the rounds than this needs a closer look.
_MOST_CANDIDATES = 0.12


class PosteriorLeaper(Leaper):
    rule: PosteriorPolicy
    favourite: int  # The likeliest winner. It affects only the speed.
    draws: Floats
    tails: Floats

    @classmethod
    def can_leap(cls, policy: Policy) -> bool:
        return super().can_leap(policy) and not policy.min_share

    @inlined
    def pick(self, run: Run) -> int:
        run.propensity = math.nan
        if run.explores(self.model.uniform_share(run.seen)):
            return run.rng.below(len(run.gaps))
        self.rule.arm_posteriors.draw_all(self.draws, run.rng)
        if rows.is_largest(self.draws, self.favourite):
            return self.favourite
        winner = rows.find_largest(self.draws)[0]
        if run.seen.pulls[winner] >= run.seen.pulls[self.favourite]:
            self.favourite = winner
        return winner

    def leap(self, run: Run, rounds: int) -> None:
        """Skip the rounds in which the leader draws above some threshold and every rival below it.

        The other rounds are found by thinning. Each arm's density beyond the threshold lies under its tangent
        exponential, whose mass is the arm's entry in `tails`. So propose a round and a draw from those, and
        keep them with probability density / tangent.
        """
        posteriors, seen = self.rule.arm_posteriors, run.seen
        for arm in range(posteriors.count):
            shape = posteriors.complete(arm)
            self.tails[arm] = shape.centre - 3 * shape.width if seen.pulls[arm] else -math.inf
        leader = rows.find_largest(self.tails)[0]
        span = int(min(max(run.span, 16.0), seen.pulls[leader], rounds))
        run.spend(4.0 + min(seen.arm_count, 2 * LANES))
        if span < 8:
            run.credit -= 8 * (span < rounds)
            return
        threshold = self._choose_threshold(run, leader, span)
        rate, end = rows.total(self.tails), run.round + span
        run.span = 24 / rate if rate < _MOST_CANDIDATES else 0.0
        if not rate < _MOST_CANDIDATES:  # The further off a leap is, the longer we wait to try again.
            run.credit -= min(rate / _MOST_CANDIDATES, 4.0) * run.work / 1024
        owed = 0  # Rounds that went to the leader, whose rewards are drawn only when they matter.
        while rate < _MOST_CANDIDATES:
            owed += int(min(run.rng.failures(rate), end - run.round - owed))
            if run.round + owed == end:
                break
            run.spend(4.0)
            arm = rows.locate(self.tails, rate * run.rng.uniform())
            self.pull(run, leader, owed)
            winner = self._winner(run, leader, arm, threshold)
            owed = int(winner == leader)
            if winner != leader:
                self.pull(run, winner, 1)
                self.tails[winner] = self._tail(posteriors.complete(winner), threshold, 1.0)
                rate = rows.total(self.tails)
        self.pull(run, leader, owed)

    def _choose_threshold(self, run: Run, leader: int, span: int) -> float:
        """The best of sixteen thresholds below the leader's box. It sets `tails` to match."""
        posteriors, pulls = self.rule.arm_posteriors, run.seen.pulls[leader]
        low = run.box(leader, float(span)).low
        weakest = posteriors.weakest(self._shape(pulls, low), self._shape(pulls + span, low))
        thresholds = weakest.centre - weakest.width * (1.5 + 0.45 * lane_numbers())
        rates = self._tail(weakest, thresholds, -1.0)
        for arm in range(posteriors.count):
            if arm != leader:
                rates += self._tail(posteriors.one(arm), thresholds, 1.0)
        threshold = lane(thresholds, first_true(rates <= -max_of(-rates)) % LANES)
        for start in blocks(posteriors.count):
            store(self.tails, start, self._tail(posteriors.block(start), zeros() + threshold, 1.0))
        rows.put(self.tails, leader, self._tail(weakest, threshold, -1.0))
        return threshold

    def _shape(self, pulls: float, mean: float) -> Shape:
        parameters = (*self.rule.posterior(pulls, pulls * mean, math.nan), 0.0)
        return self.rule.arm_posteriors.describe(parameters[0], parameters[1], parameters[2])

    @inlined
    def _tail(self, shape: Shape, threshold: Lanes, side: float) -> Lanes:
        """The mass of the tangent exponential above the threshold (side 1) or below it (side -1)."""
        decay = -side * self.rule.arm_posteriors.slope(shape, threshold)
        return where(
            decay > 0, math.exp(self.rule.arm_posteriors.fall(shape, threshold) + shape.height) / decay, math.inf
        )

    def _winner(self, run: Run, leader: int, arm: int, threshold: float) -> int:
        """The winner of a round in which `arm` may have drawn on the wrong side of the threshold."""
        posteriors = self.rule.arm_posteriors
        shape = posteriors.complete(arm) if arm == leader else posteriors.one(arm)
        slope, excess = posteriors.slope(shape, threshold), -math.log(run.rng.uniform())
        value = threshold - excess / slope
        ratio = math.exp(posteriors.fall(shape, value) + shape.height + excess) / abs(slope) / self.tails[arm]
        if ratio > 1.001:
            raise FloatingPointError("its posterior is not monotone, as it was declared to be")
        if run.rng.uniform() >= ratio:
            return leader
        posteriors.draw_all(self.draws, run.rng)
        rows.put(self.draws, arm, value)
        winner = rows.find_largest(self.draws)[0]
        # A rival that wins from above the threshold was counted by its own proposals.
        return winner if winner == arm or (arm == leader and self.draws[winner] <= threshold) else leader


class TopTwoStepper(Stepper):
    rule: TopTwoThompson
    draws: Floats

    @classmethod
    def follows(cls, policy: Policy) -> bool:
        return not policy.overrides

    def pick(self, run: Run) -> int:
        run.propensity = math.nan
        if run.explores(self.model.uniform_share(run.seen)) or len(run.gaps) == 1:
            return run.rng.below(len(run.gaps))
        self.rule.arm_posteriors.draw_all(self.draws, run.rng)
        first = rows.find_largest(self.draws)[0]
        if run.rng.uniform() < self.rule.beta:
            return first
        return draw_challenger(self.rule.arm_posteriors, first, self.rule.challengers, self.draws, run.rng)

    def rough_probe(self, run: Run, depth: float) -> float:
        """Once the leader is clear it has the probability `beta`, and its challengers share the rest."""
        out, beta, share = run.probabilities, self.rule.beta, self.model.uniform_share(run.seen)
        write_means(run.seen, out)
        leader = rows.find_largest(out)[0]
        is_clear = estimate_challengers(self.rule.arm_posteriors, leader, out)
        # The challengers take turns, in the time that the evidence against each needs to grow by one nat.
        run.swing_rounds = run.seen.t / max(-rows.largest(out), 1.0)
        if len(out) == 1 or not is_clear:
            run.work += 5 * (1 + min(len(out), LANES))  # The integral's cost, in steps.
            return self.probe(run, depth)
        exponentiate(out, 1.0, out)
        rows.normalise(out)
        for start in blocks(len(out)):
            chosen = where(lane_numbers() == leader - start, beta, (1 - beta) * load(out, start))
            store(out, start, (1 - share) * chosen + share / len(out))
        return rows.dot(out, run.gaps)


class ContextualThompsonStepper(Stepper):
    """It draws straight from the model's predictions, without turning them into totals and back."""

    model: ContextualModel
    rule: ContextualThompson
    means: Floats
    noise: Floats
    ceilings: Matrix  # By context and arm: xᵀV⁻¹x, when it was last worked out.
    epochs: Ints  # By context: the `epoch` of its ceilings.
    epoch: int  # A new one begins with each run, and whenever a variance may have risen.
    widenings: int

    def __init__(self, model: Model, environment: Environment) -> None:
        super().__init__(model, environment)
        count = len(environment.guide) if isinstance(environment, ContextualEnvironment) else 1
        self.assign(ceilings=np.empty((count, len(environment.gaps))), epochs=np.zeros(count, dtype=np.int64))

    @classmethod
    def follows(cls, policy: Policy) -> bool:
        return not policy.overrides

    @inlined
    def pick(self, run: Run) -> int:
        model, regressions, arm_count = self.model, self.model.regressions, len(run.gaps)
        run.propensity = math.nan
        if run.explores(min(self.rule.min_share * arm_count, 1.0)):
            return run.rng.below(arm_count)
        model.focus()
        variance = model.residual_squares / run.seen.t
        centre, width = self.rule.posterior(1.0, 0.0, 1.0)  # Of a draw, in standard errors from the arm's mean.
        for start in blocks(arm_count):
            store(self.noise, start, centre + width * run.rng.normals(min(arm_count - start, LANES)))
        for arm in blocks(arm_count, 1):
            unknown = OUT_OF_REACH[0] + OUT_OF_REACH[1] * self.noise[arm]
            self.means[arm] = where(run.seen.pulls[arm] > 0, regressions.mean(arm), unknown)
        if regressions.size > LANES:
            return self._best_of_few(run, variance)
        for arm in blocks(arm_count, 1):
            regressions.variance(arm)
        winner, best = 0, -math.inf
        for arm in blocks(arm_count, 1):  # As one loop with the last, this ran three times slower on many arms.
            draw = self.means[arm] + math.sqrt(variance * regressions.variances[arm]) * self.noise[arm]
            winner, best = arm if draw > best else winner, max(best, draw)
        return winner

    def _best_of_few(self, run: Run, variance: float) -> int:
        """With many features, xᵀV⁻¹x is costly. It only falls with time, so its last value rules out most rivals."""
        row, widenings = self.environment.row, self.model.regressions.widenings
        if run.round == 0 or widenings != self.widenings:
            self.epoch += 1
        if self.epochs[row] != self.epoch:
            self.epochs[row], self.ceilings[row, :] = self.epoch, 1e300
        ceilings, self.widenings = self.ceilings[row], widenings
        leader, winner, best = rows.find_largest(self.means)[0], 0, -math.inf
        for turn in range(len(ceilings)):
            arm = leader if turn == 0 else turn - (turn <= leader)
            if self.means[arm] + math.sqrt(variance * ceilings[arm]) * max(self.noise[arm], 0.0) > best:
                ceilings[arm] = self.model.regressions.variance(arm)
                draw = self.means[arm] + math.sqrt(variance * ceilings[arm]) * self.noise[arm]
                winner, best = arm if draw > best else winner, max(best, draw)
        return winner
