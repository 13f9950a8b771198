"""Linear Thompson sampling, whose draws for different arms are correlated, so that its policy gap has no formula."""

import math

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, load, padded, store, zeros
from acebandits.maths.argmax import FULL_DEPTH
from acebandits.maths.envelope import add_wins_along, chi_tail
from acebandits.maths.random import Stream, subkey
from acebandits.maths.sampled_gap import SampledGap
from acebandits.maths.special import normal_cdf
from acebandits.maths.threshold import exceeds
from acebandits.policies.linear import LinearPolicy
from acebandits.policies.models.shared_linear import SharedLinearModel
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

_DIRECTIONS_FOR_PATHS = 1024


class JointDrawStepper(Stepper):
    """A round draws θ. A probe bounds the gap from pairs of arms, and samples directions if an ε lies between."""

    model: SharedLinearModel
    rule: LinearPolicy
    sampler: SampledGap
    rng: Stream  # For probes, which must not change the run.
    favourite: int  # The likeliest winner. It affects only the speed.
    values: Floats
    wins: Floats
    challenges: Floats  # By arm: the probability that it draws higher than the arm with the highest mean.
    noise: Floats  # By feature.

    def __init__(self, model: SharedLinearModel, run: Run) -> None:
        super().__init__(model, run.environment)
        self.assign(sampler=SampledGap(run.epsilons), rng=Stream(), noise=padded(len(model.features)))

    @inlined
    def pick(self, run: Run) -> int:
        run.propensity = math.nan
        if run.explores(self.model.uniform_share(run.seen)):
            return run.rng.below(len(run.gaps))
        self._draw_noise(run.rng)
        for start in blocks(len(self.values)):
            deviations = self.rule.sigma * self.model.combined(self.noise, start)
            store(self.values, start, load(self.model.means, start) + deviations)
        if not rows.is_largest(self.values, self.favourite):
            self.favourite = rows.find_largest(self.values)[0]
        return self.favourite

    @inlined
    def _draw_noise(self, rng: Stream) -> None:
        for start in blocks(len(self.noise)):
            store(self.noise, start, rng.normals(min(len(self.noise) - start, LANES)))

    def probe(self, run: Run, depth: float) -> float:
        """At `FULL_DEPTH` it also leaves an estimate of π_t."""
        model, sampler = self.model, self.sampler
        if run.round == 0:
            sampler.restart()
        leader, share = rows.find_largest(model.means)[0], model.uniform_share(run.seen)
        explored, kept = share * run.environment.mean_gap, 1 - share
        self.rng.restart(subkey(run.rng.key, -1 - run.round))
        if depth >= FULL_DEPTH:
            rows.fill(run.probabilities, share / len(run.gaps))
            for _ in range(_DIRECTIONS_FOR_PATHS):
                self._add_direction(leader, kept / _DIRECTIONS_FOR_PATHS, run.probabilities)
            return rows.dot(run.probabilities, run.gaps)
        lowest, highest = self._compare_with(leader, run.gaps)
        low, high = self._bounds(leader, run.gaps)
        low, high = explored + kept * max(low, lowest), explored + kept * min(high, highest)
        is_placed = True
        for epsilon in run.epsilons:
            is_placed &= exceeds(low, epsilon) == exceeds(high, epsilon)
        if is_placed:
            return (low + high) / 2
        sampler.begin(explored + kept * lowest, explored + kept * highest)
        while sampler.wants_more() and not run.stop[0]:
            rows.fill(self.wins, 0.0)
            self._add_direction(leader, kept, self.wins)
            sampler.add(explored + rows.dot(self.wins, run.gaps))
        return min(max(sampler.finish(), low), high)

    def _compare_with(self, leader: int, gaps: Floats) -> tuple[float, float]:
        """Set `challenges`. Gives the least and the greatest gap that one direction can show."""
        model, fall, rise = self.model, 0.0, 0.0
        for start in blocks(len(gaps)):
            variances = zeros()  # Of each arm's difference from the leader.
            for place in blocks(len(self.noise), 1):
                variances += (load(model.loadings[place], start) - model.loadings[place, leader]) ** 2
            store(self.values, start, variances)
        for arm, variance in enumerate(self.values):
            self.challenges[arm] = 0.0
            if variance > 0:
                distance = (model.means[leader] - model.means[arm]) / (self.rule.sigma * math.sqrt(variance))
                self.challenges[arm] = normal_cdf(-distance)
                # It can overtake the leader on only one side of a direction, and only beyond that distance.
                most = chi_tail(min(distance, 1e6), len(self.noise)) / 2 * (gaps[arm] - gaps[leader])
                fall, rise = fall + min(most, 0.0), rise + max(most, 0.0)
        return max(gaps[leader] + fall, 0.0), min(gaps[leader] + rise, rows.largest(gaps))

    def _bounds(self, leader: int, gaps: Floats) -> tuple[float, float]:
        """On the gap. A rival wins only if it outdraws the leader, and surely does if no other rival does too."""
        low = high = gaps[leader]
        all_challenges = rows.total(self.challenges)
        for arm in range(len(gaps)):
            change = gaps[arm] - gaps[leader]
            most, least = change * self.challenges[arm], change * max(2 * self.challenges[arm] - all_challenges, 0.0)
            low, high = low + min(most, least), high + max(most, least)
        return low, high

    def _add_direction(self, leader: int, weight: float, out: Floats) -> None:
        """Add each arm's probability of winning, given that θ is drawn on a random line through its mean."""
        model, size = self.model, len(self.noise)
        self._draw_noise(self.rng)
        for start in blocks(len(self.values)):
            store(self.values, start, model.combined(self.noise, start))
        for factor in (self.rule.sigma / math.sqrt(rows.dot(self.noise, self.noise)), -1.0):
            for start in blocks(len(self.values)):
                store(self.values, start, load(self.values, start) * factor)
            add_wins_along(model.means, self.values, leader, size, weight / 2, out)
