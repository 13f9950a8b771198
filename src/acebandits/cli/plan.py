"""`acebandits plan`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from acebandits.cli.bandit_options import NO_BANDIT, BanditOptions
from acebandits.cli.options import Json
from acebandits.cli.output import note, print_json
from acebandits.errors import require

_DETAIL = Parameter(group=Group("Finer control"))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    """The keywords of `acebandits.plan`."""

    per_day: float
    """The visitors a day, over all variants."""
    days: float | None = None
    """The length of the plan."""
    hours: float | None = None
    """The length of a short plan, in place of --days."""
    control: str | None = None
    """The variant in use now. By default the one named control, or the first."""
    lift: str | None = None
    """The smallest lift that matters, as a share of the control's rate. 5% by default: from 3% to 3.15%."""
    epsilon: float | None = None
    """The same as an amount a visitor, such as 0.0015, in place of --lift."""
    update_every: str | None = None
    """The time between updates of the policy, such as 5m or 7d. By default 1d, or 10m in a plan of hours."""
    window: str | None = None
    """How long each visitor has to convert, such as 2d. By default, results are known at once."""
    warm_start: bool = False
    """Let the policies start from the counts in the file."""
    value: float | None = None
    """What a conversion is worth."""
    policies: Annotated[list[str] | None, Parameter(name="--policy")] = None
    """A policy to compare, such as beta-thompson. May be repeated. By default, a few that suit the metric."""
    baseline: str | None = None
    """The conversion rate that you expect, such as 3%. Needed only if the file has no conversions yet."""
    ab_days: Annotated[float | None, _DETAIL] = None
    """The length of the A/B test. By default, the days that it needs, as far as they fit in the plan."""
    spread: Annotated[str, _DETAIL] = "15%"
    """By how much variants usually differ, as a standard deviation. The counts outweigh it."""
    cap: Annotated[float | None, _DETAIL] = None
    """For revenue: a greater order counts as this. By default, high enough to keep the variants in order."""
    runs: Annotated[float | None, _DETAIL] = None
    """The number of simulated experiments: 1,000 by default, and fewer for many variants or updates."""
    seed: Annotated[int, _DETAIL] = 1
    """The same seed gives the same numbers."""
    workers: Annotated[int | None, _DETAIL] = None
    """The number of threads. By default, one for each core."""


def plan(
    *, source: BanditOptions = NO_BANDIT, options: PlanOptions, json: Json = False, out: Path | None = None
) -> None:
    """Say which policy to run on your variants, or whether a plain A/B test is better, and what each costs.

    Parameters
    ----------
    out
        A folder for a one-page report with plots.
    """
    from acebandits.planning import planner

    totals = source.totals()
    if options.warm_start and source.arms:  # The command that it prints must read the same file in the same way.
        require(len(source.arms) == 1, "a warm start reads one file; put the counts together, or leave it out.")
        found = planner.plan(source.arms[0], **vars(options), **source.for_file())
    else:
        found = planner.plan(totals, **vars(options))
    if out is not None:
        note(f"Wrote {found.report(out)}")
    if json:
        print_json(found.to_dict())
    else:
        found.document().show()
