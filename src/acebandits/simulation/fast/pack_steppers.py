"""How each family of rules chooses in a pack, where a lane is a run and not an arm."""

import math

import numpy as np

from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, Lanes, count_true, lanewise, load, seldom, store, where, zeros
from acebandits.jit.structs import GenericStruct
from acebandits.maths.argmax import Shape
from acebandits.maths.divergence import KL_ROOT_STEPS, kl_bound_at_root, kl_root_guess, kl_root_step
from acebandits.maths.threshold import snapped
from acebandits.policies.builtin.kl_ucb import KLUCB, confidence_level
from acebandits.policies.index import NAN_INDEX, IndexPolicy, RadiusPolicy, indices
from acebandits.policies.models.base import Model
from acebandits.policies.policy import Policy
from acebandits.policies.posterior import PosteriorPolicy
from acebandits.policies.weights import WeightsPolicy
from acebandits.simulation.fast.pack import ARM, FIRST, GAP, PART, PULLS, SCRATCH, SECOND, SUMS, WIDEST, Pack

_DIVERGENCE = SCRATCH + LANES  # A block that is choosing uses only the start of that row.


class PackStepper(GenericStruct):
    """Makes a pack's choices. A subclass gives `summarise` and `lead`."""

    model: Model
    rule: Policy
    levels: Floats  # Of the first `known` rounds. Kept for later packs, as a logarithm would hold up the whole round.
    known: int

    def __init__(self, model: Model, rounds: int) -> None:
        """It keeps the levels of so many `rounds`. A pack may play more, to finish a stretch."""
        super().__init__({"model": model, "rule": model.rule_state}, levels=np.empty(rounds))

    def summarise(self, pulls: Lanes, total: Lanes, mean: Lanes) -> tuple[Lanes, ...]:
        """All that the rule needs of an arm's rewards, as one or two numbers. It is called when the arm is pulled."""
        raise NotImplementedError

    @inlined
    def level(self, t: float) -> float:
        """All that the rule needs of the time. It is worked out once a round."""
        return t

    def lead(self, pack: Pack, start: int, level: float) -> tuple[Lanes, Lanes]:
        """In each run of a block: the arm chosen, exploration aside, and the policy gap unless that is probed."""
        raise NotImplementedError

    def play(self, pack: Pack, rounds: int) -> None:
        if pack.round == 0:
            for start in blocks(pack.width):
                self.summarise_all(pack, start)
        while self.known < min(pack.round + rounds, len(self.levels)):
            self.levels[self.known] = self.level(self.known + 1.0)
            self.known += 1
        for _ in range(rounds):
            t = pack.round + 1.0
            self.choose(pack, t, self.levels[pack.round] if pack.round < self.known else self.level(t))
            for start in blocks(pack.width):
                chosen = load(pack.chosen, start)
                pulls, total, mean = pack.pull(start, chosen)
                pack.keep(start, chosen, total, self.summarise(pulls, total, mean))
            pack.round = pack.run.round = pack.round + 1

    @inlined
    def choose(self, pack: Pack, t: float, level: float) -> None:
        """Choose an arm in every run."""
        pack.clock.t = t
        share = self.model.uniform_share(pack.clock)
        for start in blocks(pack.width):
            leaders, gaps = self.lead(pack, start, level)
            pack.choose(start, leaders, gaps, share)

    @inlined
    def summarise_all(self, pack: Pack, start: int) -> None:
        for part in blocks(len(pack.arms), PART):
            place = part + start
            pulls, total = load(pack.arms, place + PULLS), load(pack.arms, place + SUMS)
            summary = self.summarise(pulls, total, snapped(total / pulls))
            for row in range(len(summary)):
                store(pack.arms, place + FIRST + row * WIDEST, summary[row])


class IndexPackStepper(PackStepper):
    """An arm's summary is its mean."""

    rule: IndexPolicy

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, mean: Lanes) -> tuple[Lanes, ...]:
        return (where(pulls > 0, mean, 0.0),)

    @inlined
    def lead(self, pack: Pack, start: int, level: float) -> tuple[Lanes, Lanes]:
        arms, best = pack.arms, zeros() - math.inf
        first = last = first_gap = last_gap = ties = total = zeros()  # `first` and `last` are among the leaders.
        for part in blocks(len(arms), PART):
            score, arm, gap = self.score(pack, part, start, level), arms[part + ARM], load(arms, part + GAP + start)
            store(arms, part + SCRATCH, score)
            first, first_gap = where(score > best, arm, first), where(score > best, gap, first_gap)
            last, last_gap = where(score >= best, arm, last), where(score >= best, gap, last_gap)
            ties = where(score > best, 1.0, where(score >= best, ties + 1, ties))
            best, total = max(best, score), total + score
        if seldom(count_true(total == total) < LANES):  # Either a score is NaN, or there are infinities of both signs.
            for part in blocks(len(arms), PART):
                if count_true(load(arms, part + SCRATCH) >= -math.inf) < LANES:
                    raise FloatingPointError(NAN_INDEX)
        # At low rates two arms tie too erratically for a branch. So a block with no tie reads uniforms, but uses none.
        uniform = pack.rng.uniforms(LANES * (count_true(ties > 1) > 0))
        if not self.rule.splits_ties:
            return first, first_gap
        if seldom(count_true(ties > 2) > 0):
            return _break_ties(pack, start, best, ties, uniform)
        return where(uniform > 0.5, last, first), (first_gap + last_gap) / 2

    @inlined
    def score(self, pack: Pack, part: int, start: int, level: float) -> Lanes:
        return indices(self.rule, *_mean_and_pulls(pack, part + start), level, LANES)


class KLPackStepper(IndexPackStepper):
    """KL-UCB on bounded rewards. Each step of its root search is taken for all arms in turn, so that they overlap."""

    rule: KLUCB
    lead_by_scores = IndexPackStepper.lead

    @inlined
    def level(self, t: float) -> float:
        return confidence_level(t, self.rule.c)

    @inlined
    def lead(self, pack: Pack, start: int, level: float) -> tuple[Lanes, Lanes]:
        arms = pack.arms
        for part in blocks(len(arms), PART):
            mean, pulls = _mean_and_pulls(pack, part + start)
            divergence = level / where(pulls > 0, pulls, 1.0)
            store(arms, part + _DIVERGENCE, divergence)
            store(arms, part + SCRATCH, kl_root_guess(mean, divergence))
        for _ in blocks(KL_ROOT_STEPS, 1):
            for part in blocks(len(arms), PART):
                mean, divergence = load(arms, part + FIRST + start), load(arms, part + _DIVERGENCE)
                store(arms, part + SCRATCH, kl_root_step(mean, divergence, load(arms, part + SCRATCH)))
        return self.lead_by_scores(pack, start, level)

    @inlined
    def score(self, pack: Pack, part: int, start: int, level: float) -> Lanes:
        mean, pulls = _mean_and_pulls(pack, part + start)
        return where(pulls > 0, kl_bound_at_root(mean, load(pack.arms, part + SCRATCH)), self.rule.unpulled_index)


class RadiusPackStepper(IndexPackStepper):
    """An arm's summary is its mean and its width."""

    rule: RadiusPolicy

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, mean: Lanes) -> tuple[Lanes, ...]:
        widths = lanewise(self.rule.width, LANES, where(pulls > 0, pulls, 1.0))
        return where(pulls > 0, mean, self.rule.unpulled_index), where(pulls > 0, widths, 0.0)

    @inlined
    def level(self, t: float) -> float:
        # The first round needs no level, and one such as ln(t − 1) would turn the unpulled arms' scores into NaN.
        return self.rule.level(max(t, 2.0))

    @inlined
    def score(self, pack: Pack, part: int, start: int, level: float) -> Lanes:
        return load(pack.arms, part + FIRST + start) + level * load(pack.arms, part + SECOND + start)


class TimelessPackStepper(IndexPackStepper):
    """An arm's summary is its index."""

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, mean: Lanes) -> tuple[Lanes, ...]:
        return (where(pulls > 0, self.rule.index(mean, pulls, 0.0), self.rule.unpulled_index),)

    @inlined
    def score(self, pack: Pack, part: int, start: int, level: float) -> Lanes:
        return load(pack.arms, part + FIRST + start)


class PosteriorPackStepper(PackStepper):
    """An arm's summary is the two parameters of its posterior."""

    rule: PosteriorPolicy

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, mean: Lanes) -> tuple[Lanes, ...]:
        return lanewise(self.rule.posterior, LANES, pulls, total, total)  # A monotone one ignores squares.

    @inlined
    def lead(self, pack: Pack, start: int, level: float) -> tuple[Lanes, Lanes]:
        winner, best = zeros(), zeros() - math.inf
        for part in blocks(len(pack.arms), PART):
            a, b = load(pack.arms, part + FIRST + start), load(pack.arms, part + SECOND + start)
            draws = self.rule.arm_posteriors.draw(Shape(a, b, a, a, a, a), LANES, pack.rng)
            winner, best = where(draws > best, pack.arms[part + ARM], winner), max(best, draws)
        return winner, zeros()


class WeightsPackStepper(PackStepper):
    """An arm's summary is its mean."""

    rule: WeightsPolicy

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, mean: Lanes) -> tuple[Lanes, ...]:
        return (where(pulls > 0, total / pulls, 0.0),)

    @inlined
    def lead(self, pack: Pack, start: int, level: float) -> tuple[Lanes, Lanes]:
        best, fewest, whole = zeros() - math.inf, zeros() + math.inf, zeros()
        for part in blocks(len(pack.arms), PART):
            mean, pulls = _mean_and_pulls(pack, part + start)
            best, fewest = max(best, mean), min(fewest, pulls)
        for part in blocks(len(pack.arms), PART):
            mean, pulls = _mean_and_pulls(pack, part + start)
            weight = math.exp(lanewise(self.rule.log_weight, LANES, mean, best, where(pulls > 0, pulls, 1.0)))
            store(pack.arms, part + SCRATCH, whole)
            whole += where(fewest > 0, weight, where(pulls > 0, 0.0, 1.0))
        if count_true((whole > 0) & (whole < math.inf)) < LANES:
            raise FloatingPointError("its weights are NaN, or the best arm's is not 1, as it was declared to be")
        chosen, point = zeros(), whole * pack.rng.uniforms(LANES)
        for part in blocks(len(pack.arms), PART):
            chosen = where(load(pack.arms, part + SCRATCH) < point, pack.arms[part + ARM], chosen)
        return chosen, zeros()


@inlined
def _break_ties(pack: Pack, start: int, best: Lanes, ties: Lanes, uniform: Lanes) -> tuple[Lanes, Lanes]:
    """An arm whose score in `SCRATCH` is the best, at random, and the mean gap of that choice."""
    arms = pack.arms
    leader = gaps = passed = zeros()
    for part in blocks(len(arms), PART):
        leads = load(arms, part + SCRATCH) == best
        leader = where(passed < ties * uniform, arms[part + ARM], leader)
        passed, gaps = where(leads, passed + 1, passed), where(leads, gaps + load(arms, part + GAP + start), gaps)
    return leader, gaps / ties


@inlined
def _mean_and_pulls(pack: Pack, place: int) -> tuple[Lanes, Lanes]:
    return load(pack.arms, place + FIRST), load(pack.arms, place + PULLS)
