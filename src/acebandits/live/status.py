"""The status of a running experiment, which says more than an audit's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from acebandits.inference import movement, wording
from acebandits.inference.segments import Segment, disagreement, segment_blocks, segments
from acebandits.inference.sequential import has_fixed_split, planned_for
from acebandits.inference.status import Status, status
from acebandits.jit.lanes import padded
from acebandits.live.core import Core
from acebandits.live.decision import Context, Label
from acebandits.live.serving import State
from acebandits.policies.builtin.contextual_thompson import ContextualThompson
from acebandits.reporting.blocks import Block, Caution, Finding, Notes, Table
from acebandits.reporting.document import Document, Documented


@dataclass(frozen=True, repr=False)
class LiveStatus(Documented, Status):
    policy: str
    reward_range: tuple[float, float]
    probabilities: dict[str, float]  # Those of the next decision.
    retired: tuple[str, ...]
    decisions: int
    open_windows: int  # Decisions that do not count yet.
    awaiting_update: int  # Rewards that the policy does not act on yet.
    state: State
    served: str | None  # The arm that everyone gets, unless the experiment is running.
    features: dict[str, list[Any]]
    segments: tuple[Segment, ...]  # One for each category, and for each third of a number's range.

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"segments": [each.to_dict() for each in self.segments]}

    def document(self) -> Document:
        """What `acebandits live status` prints."""
        table = wording.arm_table(self)
        shares = ("retired" if name in self.retired else f"{share:.1%}" for name, share in self.probabilities.items())
        rows = [[*row, share] for row, share in zip(table.rows, shares, strict=True)]
        blocks: list[Block] = [Finding(wording.verdict(self)), Table([*table.headers, "traffic now"], rows)]
        if caution := disagreement(self, self.segments):
            blocks.insert(1, Caution(caution))
        if self.segments:
            blocks += segment_blocks(self, self.segments)
        return Document([*blocks, Notes(self._notes())])

    def _notes(self) -> list[str]:
        said = [f"Decisions by {self.policy}: {self.decisions:,}.", *wording.on_plan(self)]
        if self.features:
            said.append("Each mean is over the arm's own visitors. Traffic now is for a visitor with no known feature.")
        if self.served is not None:
            said.append(f"{self.state.capitalize()}: everyone gets {self.served!r}, and nobody new is enrolled.")
        elif self.policy_gap and self.policy_gap < max(arm.mean or 0 for arm in self.arms) - self.reward_range[0]:
            cost = wording.difference(self, self.policy_gap)
            said.append(f"The present split of traffic loses at most {cost} against the best arm.")
        if self.epsilon and self.certain_arm is None and not self.moving:
            said.append(f"No arm is certainly within {wording.difference(self, self.epsilon)} of the best yet.")
        if self.open_windows:
            said.append(f"Not counted until their window closes: {self.open_windows:,}.")
        if any(arm.missing for arm in self.arms):
            said.append(f"{wording.on_missing(self)} If silence means no conversion, send 0 or use a window.")
        if self.awaiting_update:
            said.append(f"Rewards that the policy acts on at the next update: {self.awaiting_update:,}.")
        return said


def status_of(core: Core, control: Label | None, epsilon: float | None, confidence: float, steady: bool) -> LiveStatus:
    rules, policy, probabilities = core.rules, core.policy, core.probabilities(None)
    tally, ages = core.tally(), core.serving.ages(policy.names, core.count)
    planned = planned_for(rules.policy, len(policy.names), rules.planned)
    lags = core.delays.lags(tally.evidence, tally.answers, ages, core.time.now) if rules.low == 0 else None
    shared: dict[str, Any] = {
        "reward_range": (rules.low, rules.high),
        "available": policy.actor.places >= 0 if policy.retired else None,
        "steady": steady or None,
        "lags": lags,
    }
    found = status(
        tally.evidence,
        policy.names,
        periods=tally.periods,
        trend=tally.trend,
        control=rules.control if control is None else control,
        epsilon=rules.epsilon if epsilon is None else epsilon,
        probabilities=np.array(list(probabilities.values())),
        confidence=confidence,
        planned=planned and planned.allowing_for(tally.trend),
        **shared,
    )
    adapts = rules.features.width > 0 and not has_fixed_split(rules.policy)
    if adapts:
        found = _by_model(core, found, None)
    else:
        found = movement.allow_for(found, lags.settled(tally.trend) if lags else tally.trend, rules.scale)
    parts = segments(found, {name: totals for name, totals in tally.segments.items() if totals.any()}, **shared)
    return LiveStatus(
        **vars(found),
        features=rules.features.declared,
        segments=tuple(_segment_by_model(core, part) for part in parts) if adapts else parts,
        policy=str(rules.policy),
        reward_range=(rules.low, rules.high),
        probabilities=probabilities,
        retired=policy.retired,
        decisions=core.count,
        open_windows=core.count - core.counted,
        awaiting_update=policy.unused,
        state=core.serving.state,
        served=core.serving.arm,
    )


def _by_model(core: Core, found: Status, context: Context) -> Status:
    """Arms that go to different visitors are paired only where both have a chance, which misweighs the visitors."""
    core.policy.set_context(context)
    learner = core.policy.learner
    means, variances = padded(len(learner.arms)), padded(len(learner.arms))
    learner.model.call("predict", learner.seen, means, variances)
    # A leader's many pulls count only where they overlap a rival's, so a difference has up to twice the variance.
    found = movement.estimated(found, movement.Present(learner.arms, means, np.diag(2 * variances)), core.rules.scale)
    if isinstance(core.rules.policy, ContextualThompson):  # No other model allows for a common drift.
        return found
    return replace(found, arms=tuple(replace(arm, chance_best=None) for arm in found.arms))


def _segment_by_model(core: Core, segment: Segment) -> Segment:
    found = _by_model(core, segment.status, dict([core.rules.features.segments[segment.name]]))
    return Segment(segment.name, found, segment.better_arm if segment.better_arm == found.leader else None)
