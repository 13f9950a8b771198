"""How each family of rules chooses in a pack, where a lane is a run and not an arm."""

import math

from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, Lanes, count_true, lanewise, load, seldom, store, where, zeros
from acebandits.jit.structs import GenericStruct, invoke
from acebandits.maths.argmax import Shape
from acebandits.maths.divergence import KL_ROOT_STEPS, kl_bound_at_root, kl_root_guess, kl_root_step
from acebandits.maths.threshold import snapped
from acebandits.policies.builtin.kl_ucb import KLUCB, confidence_level
from acebandits.policies.index import IndexPolicy, RadiusPolicy, indices
from acebandits.policies.models.base import Model
from acebandits.policies.policy import Policy
from acebandits.policies.posterior import PosteriorPolicy
from acebandits.policies.weights import WeightsPolicy
from acebandits.simulation.fast.pack import ARM, ARM_GAP, FIRST, PART, SCRATCH, SECOND, Pack

_DIVERGENCE = SCRATCH + LANES  # A block that is choosing uses only the start of that row.


class PackPlayer(GenericStruct):
    """Give `summarise` and `lead`."""

    model: Model
    rule: Policy

    def __init__(self, model: Model) -> None:
        super().__init__({"model": model, "rule": model.rule_state})

    def summarise(self, pulls: Lanes, total: Lanes, squares: Lanes) -> tuple[Lanes, Lanes]:
        """All that the rule needs of an arm's rewards, as two numbers. It is called when the arm is pulled."""
        raise NotImplementedError

    def lead(self, pack: Pack, start: int, t: float) -> tuple[Lanes, Lanes]:
        """In each run of a block: the arm chosen, exploration aside, and the policy gap unless that is probed."""
        raise NotImplementedError

    def begin(self, pack: Pack) -> None:
        first, second = self.summarise(zeros(), zeros(), zeros())
        for part in blocks(len(pack.arms), PART):
            for start in blocks(pack.width):
                store(pack.arms, part + FIRST + start, first)
                store(pack.arms, part + SECOND + start, second)

    @inlined
    def choose(self, pack: Pack, t: float) -> None:
        """Choose an arm in every run."""
        pack.clock.t = t
        exploration = self.model.uniform_share(pack.clock)
        for start in blocks(pack.width):
            leaders, gaps = self.lead(pack, start, t)
            pack.choose(start, leaders, gaps, exploration)

    def play(self, pack: Pack, rounds: int) -> None:
        if pack.round == 0:
            self.begin(pack)
        for _ in range(rounds):
            self.choose(pack, pack.round + 1.0)
            invoke(pack.pull)
            for start in blocks(pack.width):
                first, second = self.summarise(*pack.totals(start))
                pack.keep(start, first, second)


class IndexPackPlayer(PackPlayer):
    """An arm's summary is its mean and its pulls."""

    rule: IndexPolicy

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, squares: Lanes) -> tuple[Lanes, Lanes]:
        return where(pulls > 0, snapped(total / pulls), 0.0), pulls

    @inlined
    def lead(self, pack: Pack, start: int, t: float) -> tuple[Lanes, Lanes]:
        arms, leader, gaps, total = pack.arms, zeros(), zeros(), zeros()
        best = runner_up = zeros() - math.inf
        for part in blocks(len(pack.arms), PART):
            scores = self.score(pack, part, start, t)
            store(arms, part + SCRATCH, scores)
            leader, gaps = (
                where(scores > best, arms[part + ARM], leader),
                where(scores > best, load(arms, part + ARM_GAP + start), gaps),
            )
            best, runner_up, total = max(best, scores), max(runner_up, min(best, scores)), total + scores
        if seldom(count_true((best > runner_up) & (total == total)) < LANES):
            return pack.break_ties(start, best, self.rule.splits_ties)
        return leader, gaps

    @inlined
    def score(self, pack: Pack, part: int, start: int, t: float) -> Lanes:
        return indices(self.rule, *pack.summary(part + start), t, LANES)


class KLPackPlayer(IndexPackPlayer):
    """KL-UCB on bounded rewards. Each step of its root search is taken for all arms in turn, so that they overlap."""

    rule: KLUCB
    lead_by_scores = IndexPackPlayer.lead

    @inlined
    def lead(self, pack: Pack, start: int, t: float) -> tuple[Lanes, Lanes]:
        arms, level = pack.arms, confidence_level(t, self.rule.c)
        for part in blocks(len(arms), PART):
            mean, pulls = pack.summary(part + start)
            divergence = level / where(pulls > 0, pulls, 1.0)
            store(arms, part + _DIVERGENCE, divergence)
            store(arms, part + SCRATCH, kl_root_guess(mean, divergence))
        for _ in blocks(KL_ROOT_STEPS, 1):
            for part in blocks(len(arms), PART):
                mean, divergence = load(arms, part + FIRST + start), load(arms, part + _DIVERGENCE)
                store(arms, part + SCRATCH, kl_root_step(mean, divergence, load(arms, part + SCRATCH)))
        return self.lead_by_scores(pack, start, t)

    @inlined
    def score(self, pack: Pack, part: int, start: int, t: float) -> Lanes:
        mean, pulls = pack.summary(part + start)
        return where(pulls > 0, kl_bound_at_root(mean, load(pack.arms, part + SCRATCH)), self.rule.unpulled_index)


class RadiusPackPlayer(IndexPackPlayer):
    """An arm's summary is its mean and its width."""

    rule: RadiusPolicy

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, squares: Lanes) -> tuple[Lanes, Lanes]:
        widths = lanewise(self.rule.width, LANES, max(pulls, 1.0))
        return where(pulls > 0, snapped(total / pulls), self.rule.unpulled_index), where(pulls > 0, widths, 0.0)

    @inlined
    def score(self, pack: Pack, part: int, start: int, t: float) -> Lanes:
        mean, width = pack.summary(part + start)
        # The first round needs no level, and one such as ln(t − 1) would turn the unpulled arms' scores into NaN.
        return mean + self.rule.level(max(t, 2.0)) * width


class TimelessPackPlayer(IndexPackPlayer):
    """An arm's summary is its index."""

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, squares: Lanes) -> tuple[Lanes, Lanes]:
        return where(pulls > 0, self.rule.index(snapped(total / pulls), pulls, 0.0), self.rule.unpulled_index), pulls

    @inlined
    def score(self, pack: Pack, part: int, start: int, t: float) -> Lanes:
        return pack.summary(part + start)[0]


class PosteriorPackPlayer(PackPlayer):
    """An arm's summary is the two parameters of its posterior."""

    rule: PosteriorPolicy

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, squares: Lanes) -> tuple[Lanes, Lanes]:
        parameters = lanewise(self.rule.posterior, LANES, pulls, total, squares)
        return parameters[0], parameters[1]

    @inlined
    def lead(self, pack: Pack, start: int, t: float) -> tuple[Lanes, Lanes]:
        winner, best = zeros(), zeros() - math.inf
        for part in blocks(len(pack.arms), PART):
            a, b = pack.summary(part + start)
            draws = self.rule.arm_posteriors.draw(Shape(a, b, a, a, a, a), LANES, pack.rng)
            winner, best = where(draws > best, pack.arms[part + ARM], winner), max(best, draws)
        return winner, zeros()


class WeightsPackPlayer(PackPlayer):
    """An arm's summary is its mean and its pulls."""

    rule: WeightsPolicy

    @inlined
    def summarise(self, pulls: Lanes, total: Lanes, squares: Lanes) -> tuple[Lanes, Lanes]:
        return where(pulls > 0, total / pulls, 0.0), pulls

    @inlined
    def lead(self, pack: Pack, start: int, t: float) -> tuple[Lanes, Lanes]:
        best, fewest, whole = zeros() - math.inf, zeros() + math.inf, zeros()
        for part in blocks(len(pack.arms), PART):
            mean, pulls = pack.summary(part + start)
            best, fewest = max(best, mean), min(fewest, pulls)
        for part in blocks(len(pack.arms), PART):
            mean, pulls = pack.summary(part + start)
            weight = math.exp(lanewise(self.rule.log_weight, LANES, mean, best, where(pulls > 0, pulls, 1.0)))
            store(pack.arms, part + SCRATCH, whole)
            whole += where(fewest > 0, weight, where(pulls > 0, 0.0, 1.0))
        if count_true((whole > 0) & (whole < math.inf)) < LANES:
            raise FloatingPointError("its weights are NaN, or the best arm's is not 1, as it was declared to be")
        return pack.draw_arm(whole), zeros()
