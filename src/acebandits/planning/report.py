"""A plan as users meet it: its tables and plots in order with its sentences, and its JSON."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from acebandits.jit.arrays import Floats
from acebandits.planning import wording
from acebandits.planning.advice import Comparison
from acebandits.planning.outcomes import Outcome
from acebandits.planning.runs import MOVING
from acebandits.planning.schedule import HOUR
from acebandits.reporting import style
from acebandits.reporting.blocks import Block, Caution, Code, Finding, Heading, Plot, Table
from acebandits.reporting.document import Document
from acebandits.reporting.formats import chance, percent, roughly, span, with_interval
from acebandits.results.estimates import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plan(Comparison):
    """Print it for the recommendation. Rewards are conversions, or capped revenue."""

    @property
    def recommendation(self) -> str:
        return wording.recommendation(self)

    def __repr__(self) -> str:
        return "\n\n".join([self.recommendation, *wording.cautions(self), self.command])

    def _repr_html_(self) -> str:
        return self.document()._repr_html_()

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, plan.json and the plots into a folder, and return the page's path."""
        return self.document().write(folder, {"plan.json": self.to_dict()})

    def to_dict(self) -> dict[str, Any]:
        """The plan as strict JSON values."""
        orders, for_leader = self.scenarios.orders, self.size_for_leader
        return {
            "recommendation": {
                "verdict": self.advice.verdict,
                "choice": self.advice.choice.name,
                "text": self.recommendation,
                "command": self.command,
                "arguments": self.arguments,
            },
            "cautions": wording.cautions(self),
            "metric": self.totals.metric or "conversions",  # A file of names alone has no column for it.
            "control": self.control,
            "epsilon": self.epsilon,
            "lift": self.epsilon / self.control_mean if self.control_mean else None,
            "cap": orders.cap if orders else None,
            "per_day": self.schedule.per_day,
            "days": self.schedule.days,
            "hours_between_updates": self.schedule.update_every / HOUR,
            "window_hours": self.schedule.window and self.schedule.window / HOUR,
            "warm_start": bool(self.warm_start),
            "runs": len(self.scenarios),
            "seed": self.seed,
            "arms": [belief._asdict() for belief in self.posterior.beliefs],
            "required_size": asdict(self.required_size),
            "size_for_leader": None if for_leader is None else asdict(for_leader),
            **{
                group: [outcome.to_dict(self.ab_test) for outcome in getattr(self, group)]
                for group in ("policies", "ab_tests", "no_tests")
            },
        }

    def document(self) -> Document:
        schedule, lost = self.schedule, "revenue lost" if self.scenarios.orders else "conversions lost"
        losses = partial(_draw, self, lambda outcome: outcome.runs.lost_so_far, lost, "{x:,.10g}")
        proof = partial(_draw, self, partial(_proof_so_far, self), "chance of proof", "{x:.0%}")
        blocks: list[Block] = [
            Finding(self.recommendation),
            *map(Caution, wording.cautions(self)),
            Code(self.command),
            wording.instructions(self),
            Heading("What it costs"),
            _table(self.experiments + self.no_tests, partial(_costs, self)),
            Plot(losses, "The loss so far, against showing everyone the best variant.", "losses", 2.5, 7.6),
            Heading("How it ends"),
            _table(self.experiments + self.no_tests, partial(_ending, self)),
            Plot(proof, "The chance of proof by each time. A dot ends each test.", "proof", 2.5, 7.6),
            wording.sizes(self),
            Heading("If the rates move"),
            _table(self.experiments, partial(_under_moving_rates, lost)),
            wording.on_moving_rates(self),
            Heading("What it rests on"),
            arm_table(self),
            *wording.assumptions(self),
        ]
        return Document(blocks, f"A plan for {schedule.length(schedule.days)} at {schedule.per_day:,} visitors a day")


def _table(outcomes: Iterable[Outcome], cells: Callable[[Outcome], Mapping[str, str]]) -> Table:
    """`cells` gives a row, by header."""
    rows = [{"method": outcome.name, **cells(outcome)} for outcome in outcomes]
    return Table(list(rows[0]), [list(row.values()) for row in rows])


def _costs(plan: Comparison, outcome: Outcome) -> dict[str, str]:
    cells = {"conversions lost": _cell(outcome.conversions_lost)}
    if outcome.money_lost:
        cells["revenue lost" if plan.scenarios.orders else "money lost"] = _cell(outcome.money_lost)
    bad_time = _cell(outcome.bad_days, lambda days: f"{days / plan.schedule.in_days(1):.1f}")
    return cells | {f"{plan.schedule.noun}s over {wording.lift(plan)} below the best": bad_time}


def _ending(plan: Comparison, outcome: Outcome) -> dict[str, str]:
    def proof_by(share: float) -> str:
        day, low, high = (days and plan.schedule.looks_in(days) for days in outcome.certain_by(share))
        if day is None or low is None:
            return "not within the plan"
        return f"{day} ({low} or later)" if high is None else with_interval(day, low, high)

    proof = {
        "chance of proof": _cell(outcome.chance_certain, _share),
        f"proof by {plan.schedule.noun}: median": proof_by(0.5),
        "90th percentile": proof_by(0.9),
    }
    ending = {f"ends over {wording.lift(plan)} below the best": _cell(outcome.chance_wrong, _share)}
    return ending | (dict.fromkeys(proof, "–") if outcome.kind == "no_test" else proof)


def _under_moving_rates(lost: str, outcome: Outcome) -> dict[str, str]:
    cells = {}
    for traffic, moving in outcome.under.items():
        cells[f"{MOVING[traffic]}: {lost}"] = _cell(moving.lost)
        cells[f"{traffic}: ends badly"] = _cell(moving.chance_wrong, _share)
    return cells


def _cell(found: Estimate, form: Callable[[float], str] = roughly) -> str:
    return with_interval(found.mean, found.low, found.high, form)


def _share(value: float) -> str:
    return percent(round(value, 3), 2)


def arm_table(plan: Comparison) -> Table:
    visitors, observed, mean = plan.totals.counts, plan.scenarios.observed_means, partial(wording.mean, plan)
    rows = [
        [
            f"{belief.name} (the control)" if belief.name == plan.control != "control" else belief.name,
            "–" if visitors is None else f"{visitors[arm]:,.0f}",
            "–" if math.isnan(observed[arm]) else mean(observed[arm]),
            span(belief.low, belief.high, mean),
            chance(belief.chance_best),
        ]
        for arm, belief in enumerate(plan.posterior.beliefs)
    ]
    what = "revenue a visitor" if plan.scenarios.orders else "conversion rate"
    return Table(["variant", "visitors", what, "the truth may be", "chance best"], rows)


def _proof_so_far(plan: Comparison, outcome: Outcome) -> Floats:
    days = plan.schedule.in_days(np.arange(plan.schedule.looks_in(outcome.test_days)) + 1)
    return np.asarray((outcome.runs.certain_day[:, None] <= days).mean(axis=0))


def _draw(plan: Comparison, by_look: Callable[[Outcome], Floats], label: str, ticks: str, figure: "Figure") -> None:
    axes = figure.subplots()
    for place, outcome in enumerate(plan.experiments):
        axes.plot([0, *by_look(outcome)], marker="o", markevery=[-1], clip_on=False, **style.line(place))
    axes.set(xlabel=plan.schedule.noun, ylabel=label, xlim=(0, plan.schedule.looks), ylim=(0, None))
    axes.locator_params(axis="x", integer=True)
    axes.yaxis.set_major_formatter(ticks)
    names = [outcome.name for outcome in plan.experiments]
    style.legend(axes, axes.lines, names, loc="upper left", bbox_to_anchor=(1.01, 1))
