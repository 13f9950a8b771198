"""The plainest model, in which the rule sees each arm's lifetime totals. Every other model subclasses it."""

import math
from dataclasses import Field
from functools import cache
from typing import Any, ClassVar

import numpy as np

from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import load, store
from acebandits.jit.structs import StructType, struct_type
from acebandits.policies.fields import Slot, Stateful, declared_slot, layout
from acebandits.policies.history import History, write_means
from acebandits.policies.parameters import annotations
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import PolicyState


class Model(Stateful):
    """A policy at work. Simulation, exact recursion and live use all drive it through these compiled methods.

    The caller keeps the lifetime `totals`. A subclass declares what else it needs with `state` and `scratch`, as a
    policy does. It brings that up to date in `observe` or `review`, and in `shown` gives the rule a mean and an
    effective number of pulls for each arm.
    """

    rule: Policy  # Compiled code's name for `rule_state`, which has the policy's fields and methods.
    rule_state: PolicyState
    # What the model must know of a decision when its reward comes. For a late reward, the caller puts it back.
    occasion: Floats
    context: Floats  # Where the caller writes the features of a decision. It is empty if the model reads none.

    declared: ClassVar[dict[str, Field[Any]]] = {}

    def __init_subclass__(cls) -> None:
        own = {name: spec for name, spec in vars(cls).items() if isinstance(spec, Field)}
        cls.declared = cls.declared | own
        for name in own:  # It would hide the struct's field.
            delattr(cls, name)

    def __init__(self, policy: Policy, rule: PolicyState, arm_count: int) -> None:
        fields = dict.fromkeys(("occasion", "context"), Slot(Floats, shape=(0,))) | self.own_fields(policy)
        own_class: type = type(self)
        super().__init__(_model_type(own_class, rule._numba_type_, *layout(fields).items()), fields, arm_count)
        self.assign(rule=rule)
        vars(self).update(rule_state=rule, state_views=rule.state_views | self.state_views)

    @classmethod
    def own_fields(cls, policy: Policy) -> dict[str, Slot]:
        """Those that are `remembered` start afresh in each run, and a live experiment saves them."""
        return {name: declared_slot(spec, annotations(cls)[name], policy) for name, spec in cls.declared.items()}

    @inlined
    def shown(self, totals: History) -> History:
        """What the rule is shown."""
        return totals

    def write_shown_means(self, totals: History, out: Floats) -> None:
        write_means(self.shown(totals), out)

    def prepare(self, totals: History) -> None:
        """Catch up with totals and state that were set from outside."""
        self.prepare_rule(totals)

    @inlined
    def prepare_rule(self, totals: History) -> None:
        seen = self.shown(totals)
        self.rule.start(seen)
        for arm in range(seen.arm_count):
            self.rule.refresh(seen, arm)
        self.rule.review(seen)

    @inlined
    def observe(self, totals: History, arm: int, pulls: float, total: float, squares: float, propensity: float) -> None:
        """Learn from `pulls` rewards of an arm, given their sum and their sum of squares."""
        totals.add(arm, pulls, total, squares)
        self.rule.update(totals, arm, pulls, total, propensity)
        self.rule.refresh(totals, arm)

    def amend(self, totals: History, arm: int, before: float, after: float, age: int) -> None:
        """Change a reward that was observed `age` rewards ago. What the rule's `update` concluded from it stays."""
        totals.add(arm, 0.0, after - before, after * after - before * before)
        self.rule.refresh(totals, arm)

    def warm(self, totals: History, past: History) -> None:
        """In Python: begin from earlier totals, as one batch in which each arm had the share of traffic that it got."""
        shares = past.pulls / (past.t - 1 or 1.0)
        if len(self.occasion):
            self.occasion[:] = shares
        for arm in np.flatnonzero(past.pulls).tolist():
            self.call("observe", totals, arm, past.pulls[arm], past.sums[arm], past.squares[arm], shares[arm])

    @inlined
    def review(self, totals: History) -> None:
        """Act on all that is known, after each round or batch of feedback."""
        self.rule.review(self.shown(totals))

    @inlined
    def uniform_share(self, totals: History) -> float:
        """The probability of a uniform pull, from `exploration` and `min_share` together."""
        floor = min(self.rule.min_share * totals.arm_count, 1.0)
        return floor + (1 - floor) * self.rule.exploration(self.shown(totals))

    def probabilities(self, totals: History, out: Floats) -> None:
        """π_t."""
        self.rule.distribution(self.shown(totals), out)
        _mix_with_uniform(out, self.uniform_share(totals))

    @inlined
    def approximate(self, totals: History, out: Floats, depth: float) -> None:
        """π_t, which may be out by about exp(-depth) where that saves time."""
        self.rule.approximate(self.shown(totals), out, depth)
        _mix_with_uniform(out, self.uniform_share(totals))


@inlined
def _mix_with_uniform(weights: Floats, share: float) -> None:
    """Turn weights into probabilities, of which `share` is spread evenly."""
    whole = rows.total(weights)
    if not (0 < whole < math.inf and rows.smallest(weights) >= 0):
        raise FloatingPointError("its probabilities are negative, NaN, infinite or all 0")
    for start in blocks(len(weights)):
        store(weights, start, load(weights, start) / whole * (1 - share) + share / len(weights))


@cache
def _model_type(owner: Any, rule: StructType, *fields: tuple[str, type]) -> StructType:
    return struct_type(owner, {**dict(fields), "rule": rule})
