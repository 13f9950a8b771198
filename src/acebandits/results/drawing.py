"""What the plots of a result share: series with bands, log axes that keep their zeros, and the legend."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from acebandits.reporting import style
from acebandits.reporting.formats import power_of_ten
from acebandits.results.estimates import Estimate

_MOST_DECADES = 12
_LONGEST_LABEL = 70


class Chart:
    """Axes, and the entries of their legend."""

    def __init__(self, axes: Axes) -> None:
        self.axes, self._is_narrow = axes, style.is_narrow(axes)
        self._values: dict[str, list[Any]] = {"x": [], "y": []}  # What each axis must hold.
        self._names: list[tuple[str, Line2D]] = []
        self._symbols: dict[str, Line2D] = {}

    def series(self, name: str, x: ArrayLike, y: Estimate, **look: Any) -> None:
        """A line in its interval band. Points that are not finite are left out."""
        self._values["x"].append(x)
        # Only the band's highest point: where a mean is 0, its top would add empty decades to a log axis.
        self._values["y"] += [y.mean, [np.max(y.high, where=np.isfinite(y.high), initial=-np.inf)]]
        shown = y.map(lambda part: np.where(np.isfinite(y.mean), part, np.nan))
        if np.size(x) == 1:
            look = {"marker": "o", **look}
        if np.isfinite(shown.mean).sum() == 1:  # A band needs two points.
            self.axes.vlines(x, shown.low, shown.high, color=look["color"], linewidth=1)
        elif np.any(shown.high > shown.low):
            step = "post" if look.get("drawstyle") == "steps-post" else None
            self.axes.fill_between(x, shown.low, shown.high, color=look["color"], alpha=0.17, lw=0, step=step)  # type: ignore[arg-type]
        (line,) = self.axes.plot(x, shown.mean, label=style.plain(name, _LONGEST_LABEL), **look)
        self.name(name, line)

    def name(self, name: str, line: Line2D) -> None:
        self._names.append((name, line))

    def symbols(self, meaning: str, x: ArrayLike, y: ArrayLike, color: str, **look: Any) -> None:
        """Marks that mean the same for every policy. The legend explains them once, in grey."""
        if np.isfinite(y).any():
            self._values["y"].append(y)
            look = {"linestyle": "none", **look}
            self.axes.plot(x, y, color=color, **look)
            self.explain(meaning, **look)

    def explain(self, meaning: str, **look: Any) -> None:
        """An entry of the legend, in grey."""
        self._symbols[meaning] = Line2D([], [], color=style.MUTED, **look)

    def fit(self, scale: str = "log") -> None:
        """Axes that hold every series and the top of its band. "semilog" has a linear y axis."""
        self.fit_axis("x", log=scale != "linear")
        self.fit_axis("y", log=scale == "log")

    def fit_axis(self, which: str, *, log: bool, from_zero: bool = True) -> None:
        if log:
            log_axis(self.axes, which, np.concatenate(self._values[which]))
            return
        if from_zero:
            self.axes.set(**{f"{which}lim": (0, None)})
        axis = self.axes.xaxis if which == "x" else self.axes.yaxis
        axis.set_major_locator(MaxNLocator(5 if self._is_narrow else 7, steps=[1, 2, 2.5, 5, 10]))
        spelled_out = axis.get_view_interval()[1] < 3e5
        axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,g}" if spelled_out else power_of_ten(x)))

    def fit_under_infinity(self, rows: Sequence[tuple[Any, str]]) -> None:
        """A log y axis, under a strip with a row for each x and colour of infinite points, if there are any."""
        axes, row_height = self.axes, min(0.045, 0.25 / max(len(rows), 1))
        start = 1 - row_height * (len(rows) + 0.5) if rows else 1  # As a share of the height.
        log_axis(axes, "y", np.concatenate(self._values["y"]), room=0.05 + 1.3 * (1 - start) / start)
        if not rows:
            return
        for row, (x, color) in enumerate(rows):
            heights = np.full(len(x), 1 - row_height * (row + 0.75))
            axes.plot(x, heights, "^", color=color, transform=axes.get_xaxis_transform())
        self.explain("infinite (proved)", marker="^", linestyle="none")
        _, edge = (axes.transAxes + axes.transData.inverted()).transform((0, start))
        for minor in (False, True):
            ticks = axes.get_yticks(minor=minor)
            axes.set_yticks(ticks[(ticks >= axes.get_ylim()[0]) & (ticks < edge)], minor=minor)
        axes.fill_between([0, 1], start, 1, transform=axes.transAxes, color=style.RULE, alpha=0.6, linewidth=0)
        middle = (0, (1 + start) / 2)
        axes.annotate("∞", middle, (-7, 0), "axes fraction", "offset points", ha="right", va="center", fontsize=12)

    def finish(self, xlabel: str, ylabel: str) -> Axes:
        """Label the axes and add the legend. It goes under them, unless they are narrow and have room inside."""
        axes, (width, height) = self.axes, style.inches(self.axes)
        axes.set(xlabel=_folded(xlabel, width), ylabel=_folded(ylabel, height))
        if not (self._is_narrow and self._legend_inside()):
            legend = self._legend_below((0.38 if self._is_narrow else 0.5) + 0.13 * axes.get_xlabel().count("\n"))
            style.make_room(axes, legend.get_window_extent().height / axes.figure.dpi)
        return axes

    def _legend(self, **options: Any) -> Legend:
        names, lines = zip(*self._names, *self._symbols.items(), strict=True)
        longest = min(int(16 * style.inches(self.axes)[0]), _LONGEST_LABEL)
        spacing = {"columnspacing": 1, "handletextpad": 0.5, "labelspacing": 0.3, "borderpad": 0.2}
        return style.legend(self.axes, lines, names, longest, **spacing, **options)

    def _legend_inside(self) -> bool:
        """Put the legend in the first corner where it covers nothing, if there is one."""
        axes = self.axes
        figure = axes.get_figure(root=True)
        if figure and (engine := figure.get_layout_engine()):
            engine.execute(figure)
        drawn = [(line.get_transform().transform_path(line.get_path()), False) for line in axes.lines]
        drawn += [
            (each.get_transform().transform_path(path), True) for each in axes.collections for path in each.get_paths()
        ]
        for corner in ("upper left", "upper right", "lower left", "lower right"):
            legend = self._legend(loc=corner, borderaxespad=0.3, frameon=True, edgecolor="none", fancybox=False)
            box = legend.get_window_extent()
            fits = box.width < 0.95 * axes.bbox.width and box.height < 0.6 * axes.bbox.height
            if fits and not any(path.intersects_bbox(box.padded(3), filled) for path, filled in drawn):
                return True
        return False

    def _legend_below(self, drop: float) -> Legend:
        """So many inches under the axes, in as many columns as fit."""
        axes = self.axes
        below = axes.transAxes + ScaledTranslation(0, -drop, axes.figure.dpi_scale_trans)
        for columns in range(min(len(self._names) + len(self._symbols), 4), 0, -1):
            legend = self._legend(
                loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=columns, borderaxespad=0
            )
            if legend.get_window_extent().width < axes.bbox.width:
                break
        return legend


def _folded(label: str, inches: float) -> str:
    """On two lines if it is too long, broken outside any mathematics."""
    spaces = [found.start() for found in re.finditer(r"\$.*?\$| = | ", label) if found[0] == " "]
    shown = re.sub(r"\\(mathrm)?[a-z]*|[${}_]", "", label)
    if len(shown) < 16 * inches or not spaces:
        return label
    middle = min(spaces, key=lambda place: abs(place - len(shown) / 2))
    return f"{label[:middle]}\n{label[middle + 1 :]}"


def log_axis(axes: Axes, which: str, values: ArrayLike, *, room: float = 0.04) -> None:
    """A log scale that fits the values. If some are 0, its foot is linear, so that they show.

    `room` is the share of the axis that is left empty at its high end.
    """
    finite = np.asarray(values, dtype=float)[np.isfinite(values)]
    positive = finite[finite > 0]
    least, most = (positive.min(), positive.max()) if len(positive) else (1.0, 10.0)
    least = max(least, most / 10**_MOST_DECADES)
    axis, set_scale = (axes.xaxis, axes.set_xscale) if which == "x" else (axes.yaxis, axes.set_yscale)
    decades = max(math.log10(most / least), 0.7)
    ticks = min(max(int(style.inches(axes)[0] / 0.4 if which == "x" else style.inches(axes)[1] / 0.2), 3), 14)
    if (finite < least).any():
        foot = 10.0 ** math.floor(math.log10(least))
        decades = max(math.log10(most / foot), 1)
        set_scale("symlog", linthresh=foot, linscale=0.4 + decades / 12)
        every = math.ceil(decades / (ticks - 1))
        axis.set_major_locator(FixedLocator([0, *foot * 10.0 ** np.arange(0, decades * (1 + room) + 1e-9, every)]))
        limits = -0.25 * foot, foot * 10 ** (decades * (1 + room))
    else:
        set_scale("log")
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if decades < min(2.5, ticks / 3) else (1,), numticks=ticks + 2)
        )
        axis.set_minor_formatter(NullFormatter())
        middle = math.sqrt(least * most)
        limits = middle / 10 ** (decades * 0.54), middle * 10 ** (decades * (0.5 + room))
    axes.set(**{f"{which}lim": limits})
    spelled_out = least >= 1e-4 and most < 3e5 and (decades < 3 or not style.is_narrow(axes))
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,g}" if spelled_out else power_of_ten(x)))
