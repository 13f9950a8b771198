"""An experiment's rates, traffic and lift over time. They are narrow, so that a phone shows them at full size."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from acebandits.inference.betting import ratio
from acebandits.jit.arrays import Array
from acebandits.live.status import LiveStatus
from acebandits.live.time_series import TimeSeries
from acebandits.reporting import style
from acebandits.reporting.blocks import Plot
from acebandits.reporting.formats import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_POINTS = 8  # With more periods than this, noise hides the lines.
_SHORTEST_SPAN = 600  # Seconds. Decisions closer together than this are drawn by their number.
_DAY = 86_400
_MOST_ARMS = len(style.COLORS) - 1


def charts(series: TimeSeries, status: LiveStatus) -> list[Plot]:
    if not series.times:
        return []
    drawing = _Drawing(series, status)
    some = "" if len(series.arms) <= _MOST_ARMS else f" Only the {_MOST_ARMS} arms with most traffic are drawn."
    traffic = drawing.plot(drawing.traffic, f"Each arm's chance of being chosen for a new visitor.{some}")
    if not series.sizes.any() or len(series.arms) != len(status.arms):  # An arm may have come between the two.
        return [traffic]
    rates = drawing.plot(drawing.rates, "By period; times are UTC. An arm with little traffic has a noisy line.")
    if len(series.arms) == 1:
        return [rates, traffic]
    lift = "By period." if status.moving else "A rough running estimate."
    if any(arm.lift and arm.lift.low is not None for arm in status.arms):
        lift += " The bars are the intervals in the table."
    return [rates, traffic, drawing.plot(drawing.lift, lift)]


class _Drawing:
    def __init__(self, series: TimeSeries, status: LiveStatus) -> None:
        self.series, self.status, self.control = series, status, series.arms.index(status.control)
        traffic = series.shares.sum(axis=0)
        traffic[self.control] = np.inf
        self.colors = dict(zip(sorted(np.argsort(-traffic)[:_MOST_ARMS].tolist()), style.COLORS, strict=False))
        self.is_dated = series.times[int(series.step_edges[-1])] - series.times[0] >= _SHORTEST_SPAN
        self.start, self.end = self._along(series.step_edges)[[0, -1]]
        self.span = self.end - self.start

    def plot(self, draw: Callable[["Axes"], dict[int, Any]], caption: str) -> Plot:
        return Plot(partial(self._framed, draw), caption, height=2.7, width=3.9)

    def rates(self, axes: "Axes") -> dict[int, Any]:
        x, sizes, means = self._periods(_POINTS)
        axes.set_title("Rate" if self.status.conversions else "Mean reward")
        if self.status.conversions:
            axes.yaxis.set_major_formatter(lambda rate, _: percent(rate))
        axes.update_datalim([(x[0], 0)])  # An axis from 0 keeps noise in proportion.
        return {arm: self._line(axes, arm, x, means[:, arm], sizes[:, arm] > 0, "o-") for arm in self.colors}

    def traffic(self, axes: "Axes") -> dict[int, Any]:
        x, bands = self._along(self.series.step_edges), {}
        bottom = np.zeros(len(x))
        for arm, color in self.colors.items():
            top = bottom + np.append(self.series.shares[:, arm], 0)
            bands[arm] = axes.fill_between(x, bottom, top, step="post", color=color, linewidth=0)
            bottom = top
        axes.set(title="Traffic", ylim=(0, 1))
        axes.yaxis.set_major_formatter("{x:.0%}")
        return bands

    def lift(self, axes: "Axes") -> dict[int, Any]:
        """Arms are compared within each period, so that a rate which moves for all of them shows no lift."""
        status, unit = self.status, 100 if self.status.conversions else 1
        x, sizes, means = self._periods(_POINTS if status.moving else len(self.series.sizes))
        weights = ratio(sizes * sizes[:, [self.control]], sizes + sizes[:, [self.control]])
        totals = unit * weights * (means - means[:, [self.control]])
        if not status.moving:
            weights, totals = weights.cumsum(axis=0), totals.cumsum(axis=0)
        known = weights > (0 if status.moving else weights[-1] / 25)  # The wild first estimates would set the scale.
        lines, step = {}, self.span / 40
        for place, arm in enumerate(arm for arm in self.colors if arm != self.control):
            lines[arm] = self._line(axes, arm, x, ratio(totals, weights)[:, arm], known[:, arm], "-")
            lift, at = status.arms[arm].lift, x[-1] + (place + 1) * step
            if lift and lift.estimate is not None and lift.low is not None and lift.high is not None:
                axes.plot([at, at], [unit * lift.low, unit * lift.high], color=self.colors[arm])
                axes.plot(at, unit * lift.estimate, "o", color=self.colors[arm], markersize=3)
        axes.axhline(0, color=style.MUTED, linewidth=1)
        axes.set_title(f"Lift over ‘{style.plain(status.control, 18)}’" + (", in points" if status.conversions else ""))
        return lines

    def _framed(self, draw: Callable[["Axes"], dict[int, Any]], figure: "Figure") -> None:
        figure.set_layout_engine("none")  # Fixed margins take a third of the time, and line the charts up.
        axes = figure.add_axes((0.14, 0.27, 0.83, 0.63))
        drawn = draw(axes)
        axes.locator_params(axis="y", nbins=5)
        axes.set_xlim(self.start, max(self.end, axes.dataLim.x1) + self.span / 50)
        axes.set_xticks(*self._ticks())
        names = [self.series.arms[arm] for arm in drawn]
        place = {"loc": "upper center", "bbox_to_anchor": (0.44, -0.14), "ncols": 3, "columnspacing": 1}
        style.legend(axes, list(drawn.values()), names, width=13, handlelength=1.2, **place)

    def _ticks(self) -> tuple[Array, list[str]]:
        """The same four on every chart."""
        unit, form = (_DAY, "%d %b %Y" if self.span > 300 * _DAY else "%d %b")
        if self.span < 4 * _DAY:
            unit, form = (3600, "%a %H:%M") if self.span > _DAY / 2 else (60, "%H:%M")
        unit = unit if self.is_dated else 1
        ticks = np.unique(np.round((self.start + self.span * np.arange(1, 8, 2) / 8) / unit) * unit)
        if not self.is_dated:
            return ticks, [f"#{tick:,.0f}" for tick in ticks]
        return ticks, [datetime.fromtimestamp(tick, UTC).strftime(form) for tick in ticks]

    def _line(self, axes: "Axes", arm: int, x: Array, y: Array, known: Array, form: str) -> Any:
        return axes.plot(x[known], y[known], form, color=self.colors[arm], markersize=2.5)[0]

    def _periods(self, most: int) -> tuple[Array, Array, Array]:
        """The ends, sizes and means of the periods, merged into so many."""
        series = self.series
        starts = np.unique(np.arange(most) * len(series.sizes) // most)
        sizes, sums = (np.add.reduceat(part, starts) for part in (series.sizes, series.sizes * series.means))
        return self._along(series.period_edges[[*starts[1:], -1]]), sizes, ratio(sums, sizes)

    def _along(self, edges: Array) -> Array:
        if not self.is_dated:
            return edges
        # A decision that a fast clock stamped takes the time of the next.
        return np.minimum.accumulate([self.series.times[edge] for edge in edges[::-1].tolist()])[::-1]
