"""What an audit found, as data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from acebandits.audits.costs import BadRounds, Regret
from acebandits.audits.split import SplitCheck
from acebandits.audits.target import TargetValue
from acebandits.inference.periods import Periods
from acebandits.inference.segments import Segment
from acebandits.inference.status import Status
from acebandits.jit.arrays import Array


class Trajectory(NamedTuple):
    """The log stretch by stretch, for plots."""

    pulls: Array  # (stretches, arms)
    gap: Array | None  # (low and high, stretches)
    trend: Periods


@dataclass(frozen=True, repr=False)
class Findings:
    """A field is None if the log cannot support it; `cautions` says why."""

    log: str
    reward_range: tuple[float, float]
    status: Status
    split: SplitCheck | None
    regret: Regret | None
    sample_complexity: tuple[BadRounds, ...] | None
    target: TargetValue
    cautions: tuple[str, ...]
    trajectory: Trajectory = field(repr=False, compare=False)
    trusted: bool  # False if the arms were not pulled as expected, or if too many conversions are still to come
    kind: Literal["log", "totals"] = "log"
    columns: str = ""  # which were used, and how
    minimise: bool = False  # whether less is better
    by: str | None = None
    segments: tuple[Segment, ...] = ()

    @property
    def decisions(self) -> int:
        return sum(arm.pulls for arm in self.status.arms)

    @property
    def leader(self) -> str | None:
        """The arm to ship now."""
        return self.status.leader

    @property
    def moving(self) -> bool:
        """Whether the differences between arms are changing."""
        return self.status.moving

    def to_dict(self) -> dict[str, Any]:
        rounds = self.sample_complexity
        return {
            "log": self.log,
            "kind": self.kind,
            "columns": self.columns,
            "minimise": self.minimise,
            "decisions": self.decisions,
            "reward_range": list(self.reward_range),
            **self.status.to_dict(),
            "trusted": self.trusted,
            "split": self.split and asdict(self.split),
            "regret": self.regret and asdict(self.regret),
            "sample_complexity": None if rounds is None else list(map(asdict, rounds)),
            "target": asdict(self.target),
            "by": self.by,
            "segments": [segment.to_dict() for segment in self.segments],
            "cautions": list(self.cautions),
        }


def in_costs(found: Findings) -> Findings:
    """Where less is better, arms were judged by the negative of their results. This turns the findings back.

    Shortfalls and regret are amounts lost, and stay.
    """
    limits = ["low", "high"], ["doubly_robust_low", "doubly_robust_high"]
    caution = "Less is better here: the best arm has the lowest mean, and a negative lift is a gain."
    return replace(
        found,
        minimise=True,
        reward_range=(0 - found.reward_range[1], 0 - found.reward_range[0]),
        status=negated(found.status),
        target=_negated(found.target, ["ips"], ["snips"], ["doubly_robust"], *limits),
        segments=tuple(replace(segment, status=negated(segment.status)) for segment in found.segments),
        cautions=(caution, *found.cautions),
    )


def negated(status: Status) -> Status:
    """A share of the control's mean is left out, as its sign would mislead."""
    arms = []
    for arm in status.arms:
        lift = arm.lift and replace(arm.lift, relative=None, relative_low=None, relative_high=None)
        lift = lift and _negated(lift, ["estimate"], ["low", "high"])
        arms.append(replace(_negated(arm, ["mean"], ["low", "high"]), lift=lift))
    return replace(status, arms=tuple(arms), conversions=False)


def _negated(figures: Any, *groups: Sequence[str]) -> Any:
    """A dataclass with the sign of some fields changed. Each group is an estimate, or two limits that trade places."""
    values = {new: getattr(figures, old) for group in groups for new, old in zip(group, group[::-1], strict=True)}
    return replace(figures, **{name: None if value is None else 0 - value for name, value in values.items()})
