"""One policy on one bandit: what is to be played, and which methods apply."""

from dataclasses import dataclass, field
from functools import cached_property
from uuid import uuid4

from acebandits.bandits.bandit import Bandit
from acebandits.bandits.changing import Changing
from acebandits.bandits.contextual import Contextual
from acebandits.bandits.linear import Linear
from acebandits.bandits.varying import Varying
from acebandits.errors import UnsupportedError, require
from acebandits.jit.arrays import Ints
from acebandits.limits import MAX_COMPARED_ARMS, MAX_HORIZON
from acebandits.policies.builtin.explore_then_commit import ExploreThenCommit
from acebandits.policies.builtin.linear_thompson import LinearThompson
from acebandits.policies.elimination import EliminationPolicy
from acebandits.policies.linear import reads_arm_features
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import require_probabilities
from acebandits.policies.settings import Setting
from acebandits.results.measures import MEASURES
from acebandits.simulation.contexts import MOST_ROWS_ALWAYS_SUMMED
from acebandits.simulation.engine import ROW_ENDING
from acebandits.simulation.fast.logged_pack import fits_a_logged_pack
from acebandits.simulation.fast.pack import LONGEST, fits_a_pack, pack_of, widest_pack
from acebandits.simulation.fast.selection import Packing, can_allocate, can_leap, packing, striding
from acebandits.simulation.fast.striding import Striding
from acebandits.simulation.options import Options
from acebandits.simulation.random_bandits import RandomBandit, RandomBernoulli, Source
from acebandits.theory.finiteness import Finiteness, finiteness, require_ordered

# From this size on, one exact π_t a batch costs less than a draw for each round.
_LARGE_BATCH = 64


@dataclass(frozen=True, eq=False)
class Job:
    """`source` is the bandit as given: fixed, varying by round or context, or drawn afresh for each run."""

    source: Source
    policy: Policy
    options: Options
    may_pack: bool = True  # Off to test or time what a run does alone.
    eager_growth: float | None = None  # To test strides: take them from the start, with this η.
    token: str = field(default_factory=lambda: uuid4().hex)  # Workers know a job by this, to reuse its engine.

    @classmethod
    def of(cls, source: Source, policy: Policy, options: Options) -> "Job":
        options = options.for_bandit(source)
        if options.paths:
            require_probabilities(policy, "keeping paths")
        setting = Setting.of(source.example, options.epsilons or (), options.horizon)
        policy = policy.suited_to(setting)
        if isinstance(source, Contextual) and policy.takes_contexts():
            policy = policy.with_features(source.features.shape[1])
        job = cls(source, policy, options)
        require(
            not (job.linear and forgetting(policy)),
            f"{policy.name} cannot forget on a Linear bandit; leave out half_life and last.",
            UnsupportedError,
        )
        if job.watches:
            job._check_live_status()
        return job

    def _check_live_status(self) -> None:
        require_probabilities(self.policy, "a live status")
        obstacles = {
            "means that vary; give a fixed bandit": self.varying is not None,
            "unbounded rewards, which no live experiment takes; give bounded arms": not self.bandit.is_bounded,
            f"over {MAX_COMPARED_ARMS:,} arms, which no live experiment takes": len(self.bandit) > MAX_COMPARED_ARMS,
            "batches or delays; leave them out, or use a plan": self.options.lagging,
            f"{self.policy.name} on a Linear bandit, as a status needs exact probabilities": self.draws_jointly,
        }
        for obstacle, applies in obstacles.items():
            require(not applies, f"`certain_within=` cannot be measured with {obstacle}.", UnsupportedError)

    @property
    def bandit(self) -> Bandit:
        """If the source is `random` or `varying`, this gives only the arms' names and their range."""
        return self.source.example

    @property
    def random(self) -> RandomBandit | None:
        """Where each run draws its own bandit."""
        return self.source if isinstance(self.source, RandomBandit) else None

    @property
    def varying(self) -> Varying | None:
        """Where each round has its own means."""
        return self.source if isinstance(self.source, Varying) else None

    @property
    def contextual(self) -> Contextual | None:
        return self.source if isinstance(self.source, Contextual) else None

    @property
    def linear(self) -> Linear | None:
        """The bandit, if the policy reads its arms' features."""
        return self.bandit if isinstance(self.bandit, Linear) and reads_arm_features(self.policy) else None

    @property
    def draws_jointly(self) -> bool:
        return self.linear is not None and isinstance(self.policy, LinearThompson)

    @property
    def is_fixed(self) -> bool:
        """Whether `bandit` is the one that every run plays in every round."""
        return isinstance(self.source, Bandit)

    @property
    def epsilons(self) -> tuple[float, ...]:
        return self.options.epsilons or ()

    @cached_property
    def times(self) -> Ints:
        return self.options.recorded_times()

    @cached_property
    def columns(self) -> dict[str, int]:
        """The width of each measure in a record."""
        widths = {"epsilon": len(self.epsilons), "arm": len(self.bandit), None: 1}
        given = {
            None,
            *(name for name, value in vars(self.options).items() if value is not None and value is not False),
        }
        return {name: widths[measure.axis] for name, measure in MEASURES.items() if measure.option in given}

    @property
    def records_length(self) -> int:
        return len(self.times) * sum(self.columns.values())

    @property
    def row_length(self) -> int:
        """A run's row holds its records, its means if it drew them, and a bound for each ε and `ROW_ENDING`."""
        return self.records_length + (len(self.bandit) if self.random else 0) + self.ending_length

    @property
    def ending_length(self) -> int:
        return len(self.epsilons) + len(ROW_ENDING)

    @cached_property
    def finiteness(self) -> list[Finiteness]:
        """For each ε, in the user's order."""
        if not self.is_fixed:
            why = "each run has its own bandit" if self.random else "the means differ from round to round"
            return [Finiteness("unknown", why)] * len(self.epsilons)
        proved = [finiteness(self.policy, self.bandit, epsilon) for epsilon in self.epsilons]
        require_ordered(self.policy, self.epsilons, proved)
        unproved = Finiteness("unknown", "no bound on later bad rounds covers batches or delays")
        return [unproved if self.options.lagging and found.needs_prompt_rewards else found for found in proved]

    @property
    def commitment(self) -> int:
        """The rewards of each arm on which the policy decides once and for all, or 0 if it never does."""
        if not isinstance(self.policy, ExploreThenCommit):
            return 0
        arms, batch, delay = len(self.bandit), self.options.batch, self.options.delay
        update = -(-(self.policy.m * arms + delay) // batch) * batch  # The first that has heard m of each.
        return (update - delay) // arms

    @property
    def is_deterministic(self) -> bool:
        """Whether every run is bound to pull the same arms in the same rounds."""
        policy = self.policy
        if not (self.is_fixed and isinstance(policy, EliminationPolicy) and policy.is_built_in()) or policy.min_share:
            return False
        explores_throughout = self.options.horizon <= self.commitment * len(self.bandit)
        return explores_throughout or not any(arm.variance for arm in self.bandit.arms)

    @property
    def one_by_one(self) -> bool:
        """Whether each round's arm is drawn on its own, not a batch's arms at once."""
        if self.contextual or self.draws_jointly:
            return True
        return self.options.batch < (_LARGE_BATCH if self.policy.probed else 2) or not can_allocate(self.policy)

    @property
    def probing(self) -> bool:
        """Whether the policy gap is too costly to work out in every round."""
        return self.sampled or self.contextual is not None or (self.policy.probed and self.one_by_one)

    @property
    def probes(self) -> bool:
        return self.probing and bool(self.epsilons)

    @cached_property
    def sampled(self) -> bool:
        """Whether the policy gap has no formula, so that probes must sample it."""
        if not self.epsilons:
            return False
        if self.contextual and len(self.contextual.table) > MOST_ROWS_ALWAYS_SUMMED:
            return True
        return self.draws_jointly or not self.policy.knows_probabilities()

    @property
    def watches(self) -> bool:
        """Whether runs find when a live status would be certain."""
        return self.options.certain_within is not None

    @property
    def leaps(self) -> bool:
        light_tails = all(arm.can_leap for arm in self.bandit.arms)
        is_plain = not (self.varying or self.options.lagging)
        return self._may_accelerate and light_tails and is_plain and can_leap(self.policy)

    @property
    def _may_accelerate(self) -> bool:
        options = self.options
        return options.leaps and not (self.linear or (self.probes and options.every_round))

    @property
    def approximates(self) -> bool:
        options = self.options
        return options.strides and options.leaps and not (options.every_round or self.varying or self.linear)

    @cached_property
    def strides(self) -> Striding | None:
        found = striding(self.policy) if self.approximates else None
        if found and self.eager_growth:
            return found.eager(self.eager_growth)
        return found if found and found.first_round(len(self.bandit)) < self.options.horizon else None

    @cached_property
    def packs(self) -> Packing | None:
        alike = self.random is None or isinstance(self.random, RandomBernoulli)
        applies = alike and (self.leaps or self._packs_to_the_end)
        found = packing(self.policy) if self.may_pack and applies and not self.watches else None
        return found if found and fits_a_pack(self.bandit, found.most_arms) else None

    @property
    def _packs_to_the_end(self) -> bool:
        source, options = self.source, self.options
        if isinstance(source, Varying):
            suits = isinstance(source, Changing) and (source.is_bernoulli or source.sds is not None)
        else:
            needs_a_log = options.lagging or bool(forgetting(self.policy))
            suits = needs_a_log and options.horizon <= self.rounds_worth_packing
        return suits and self._may_accelerate and self.one_by_one and fits_a_logged_pack(self.policy, options)

    @property
    def rounds_worth_packing(self) -> int:
        """After so many, strides are quicker than a pack, in which a round costs about a quarter of a step."""
        if not self.strides:
            return MAX_HORIZON
        return LONGEST if self.strides.abrupt else 4 * self.strides.first_round(len(self.bandit))

    def whole_packs(self, runs: int) -> int:
        """`runs`, rounded up to the end of a pack. A chunk that splits one does its work twice."""
        return sum(pack_of(runs - 1, widest_pack(self.options.horizon))) if self.packs else runs
