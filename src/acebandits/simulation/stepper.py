"""The plain loop: choose an arm, draw its reward, learn from it. It serves every rule, model and environment."""

import math
from typing import Any

from acebandits.bandits.environment import Environment
from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import padded
from acebandits.jit.structs import GenericStruct, field_types
from acebandits.maths.argmax import FULL_DEPTH
from acebandits.policies.models.base import Model
from acebandits.policies.policy import Policy
from acebandits.simulation.run import CREDIT_PER_STEP, Run


class Stepper(GenericStruct):
    """Plays a policy one round at a time, from its probabilities.

    The subclasses in `fast/` know a family of rules, and get runs with the same distribution more quickly. Any
    `Floats` that they declare is room to work in, with an entry for each arm.
    """

    model: Model
    rule: Policy
    environment: Environment

    def __init__(self, model: Model, environment: Environment) -> None:
        super().__init__({"model": model, "rule": model.rule_state, "environment": environment})
        own_class: type = type(self)
        self.assign(
            **{name: padded(len(environment.gaps)) for name, kind in field_types(own_class).items() if kind == Floats}
        )

    @classmethod
    def follows(cls, policy: Policy) -> bool:
        """Whether this class's short cuts hold for the policy, which may be a user's subclass."""
        return not policy.overrides & {"distribution", "approximate"}

    @classmethod
    def can_allocate(cls, policy: Policy) -> bool:
        """Whether `allocate` gives what one `pick` after another would."""
        return policy.holds_through_a_batch()

    @classmethod
    def can_leap(cls, policy: Policy) -> bool:
        return False

    def steps(self, run: Run, rounds: int) -> None:
        for _ in range(rounds):
            self.pull(run, self.pick(run), 1)
            self.model.review(run.seen)
        run.work += rounds
        run.earn(rounds * CREDIT_PER_STEP)

    @inlined
    def pick(self, run: Run) -> int:
        """Choose this round's arm, and report the round's policy gap."""
        self.model.probabilities(run.seen, run.probabilities)
        run.report(rows.dot(run.probabilities, run.gaps), 0.0, 1.0)  # One round; π_t already holds any exploration.
        arm = rows.locate(run.probabilities, run.rng.uniform())
        run.propensity = run.probabilities[arm]
        return arm

    @inlined
    def pull(self, run: Run, arm: int, count: int) -> None:
        """Play one arm for some rounds that were already reported."""
        if count:
            arm = rows.natural(arm)
            total, squares = self.environment.pull(arm, count)
            self.model.observe(run.seen, arm, float(count), total, squares, run.propensity)
            run.round += count
            if self.environment.varies:
                run.charge(arm, float(count))
                self.environment.reach(run.round)

    def allocate(self, run: Run, rounds: int) -> None:
        """Set `run.shares` to the pulls of each arm in `rounds` rounds without feedback, and report them."""
        self.model.probabilities(run.seen, run.probabilities)
        run.allocate(rounds)

    def pull_shares(self, run: Run) -> None:
        for arm in range(len(run.shares)):
            self.pull(run, arm, int(run.shares[arm]))

    def probe(self, run: Run, depth: float) -> float:
        """The policy gap, to about exp(-depth)."""
        self.model.approximate(run.seen, run.probabilities, min(depth, FULL_DEPTH))
        return rows.dot(run.probabilities, run.gaps)

    # A subclass may have quicker ways to these.
    rough_probe = probe  # For strides, which need less accuracy.
    redraw = probe  # For a rule that draws random numbers, it is one unbiased sample. It need not leave π_t.

    @inlined
    def with_exploration(self, run: Run, gap: float) -> float:
        """The policy gap, if the rule's own choice has this one."""
        share = self.model.uniform_share(run.seen)
        return gap + share * (rows.total(run.gaps) / len(run.gaps) - gap) if share else gap

    def pick_by_link(self, run: Run) -> float:
        """`pick`, as a float, which is all that a link can return."""
        return float(self.pick(run))


class ChoosingStepper(Stepper):
    """For a user's rule that draws an arm in `choose`, and gives no probabilities."""

    rule: Any

    @inlined
    def pick(self, run: Run) -> int:
        """The gap of the arm drawn has the policy gap as its expectation."""
        if run.explores(self.model.uniform_share(run.seen)):
            arm = run.rng.below(len(run.gaps))
        else:
            arm = self.rule.choose(self.model.shown(run.seen))
        run.report(run.gaps[arm], 0.0, 1.0)
        run.propensity = math.nan
        return arm

    @inlined
    def redraw(self, run: Run, depth: float) -> float:
        return self.with_exploration(run, run.gaps[self.rule.choose(self.model.shown(run.seen))])
