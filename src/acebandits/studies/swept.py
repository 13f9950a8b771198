"""What a sweep found."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from acebandits.errors import NotFoundError, require, suggestion
from acebandits.reporting import style
from acebandits.reporting.blocks import Block, Heading, Table
from acebandits.reporting.document import Document
from acebandits.reporting.formats import plural, rounds_in_short
from acebandits.results.estimates import Estimate
from acebandits.results.measures import MEASURES
from acebandits.results.result import Result
from acebandits.results.summary import method_notes
from acebandits.studies.averages import estimate_of
from acebandits.studies.findings import Study
from acebandits.studies.summary import plot_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

Point = dict[str, Any]
_MOST_TICKS, _MOST_LINES = 7, 20


class Sweep(Study):
    """A study with a `Result` for each of `points`, in order, and no averages. Print it for the regrets."""

    @cached_property
    def points(self) -> tuple[Point, ...]:
        return points_of(self.findings["over"])

    def at(self, **values: Any) -> Result:
        """The result at one point, such as `at(c=0.5)`."""
        example = described(self.points[0])
        require(
            values in self.points, f"there is no point {described(values)}; give one such as {example}.", NotFoundError
        )
        return self[self.points.index(values)]

    def to_pandas(self, table: Any = "summary") -> "DataFrame":
        """`Result.to_pandas`, after a column for each swept name. One that is taken gets the prefix "swept_"."""
        from pandas import concat

        frames = {
            tuple(point.values()): result.to_pandas(table) for point, result in zip(self.points, self, strict=True)
        }
        taken = next(iter(frames.values())).columns
        names = [f"swept_{name}" if name in taken else name for name in self.points[0]]
        return concat(frames, names=names).reset_index(names).reset_index(drop=True)

    def _row_names(self) -> list[list[str]]:
        return [list(self.points[0]), *([*map(_text, point.values())] for point in self.points)]

    def plot(
        self,
        measure: str = "regret",
        *,
        epsilon: float | None = None,
        against: str | None = None,
        ax: "Axes | None" = None,
        width: float = style.WIDTH,
    ) -> "Axes":
        """A measure's final value against the first swept name, or `against` another. Others get a line for each value.

        The y axis is logarithmic where the values differ more than thirtyfold.
        """
        from acebandits.results.drawing import Chart
        from acebandits.results.plots import CUT_OFF, dots

        names, epsilon = list(self.points[0]), self[0].epsilon_for(measure, epsilon)
        against = against or names[0]
        require(against in names, f"{against!r} was not swept; {suggestion(against, names)}")
        values = list(dict.fromkeys(point[against] for point in self.points))
        is_numeric = all(not isinstance(value, str) and math.isfinite(value) for value in values)
        values = sorted(values) if is_numeric else values
        x, means = np.array(values if is_numeric else range(len(values)), dtype=float), []
        with style.drawing_on(ax, 3.65, width) as axes:
            chart = Chart(axes)
            for index, (name, (policy, results)) in enumerate(self._lines(against, values, measure, epsilon).items()):
                parts = np.transpose([result.final(result[policy], measure, epsilon).stacked() for result in results])
                found, is_baseline = Estimate(*parts), len(x) > 1 and not np.ptp(np.nan_to_num(parts), axis=1).any()
                look = style.line(index) | ({} if is_baseline else dots(index))
                chart.series(
                    f"{name} (infinite where missing)" if np.isinf(found.mean).any() else name, x, found, **look
                )
                means += [mean for mean in found.mean if 0 < mean < math.inf]
                if measure == "sample_complexity":
                    cut = np.array(
                        [result[policy].status[result.index_of(epsilon)] == "censored" for result in results]
                    )
                    chart.symbols("lower estimate (runs cut off)", x[cut], found.mean[cut], look["color"], **CUT_OFF)
            chart.fit_axis("x", log=is_numeric and _is_geometric(x), from_zero=False)
            chart.fit_axis("y", log=bool(means) and max(means) > 30 * min(means))
            if len(x) <= _MOST_TICKS or not is_numeric:
                axes.set_xticks(x, [style.plain(_text(value), 16) for value in values])
                axes.tick_params(axis="x", which="minor", bottom=False)
            return chart.finish(style.plain(against), self._label(measure, epsilon))

    def _lines(
        self, against: str, values: list[Any], measure: str, epsilon: float | None
    ) -> dict[str, tuple[int, list[Result]]]:
        """By name: the position of a line's policy, and its result at each value."""
        results, grid = list(self), self.findings["over"]
        lines: dict[str, tuple[int, dict[Any, Result]]] = {}
        for place, policy in enumerate(results[0]):
            if epsilon is not None and not policy.epsilons:
                continue
            means = [result.final(result[place], measure, epsilon).mean for result in results]
            means_by_name = np.reshape(means, [*map(len, grid.values())])
            # A baseline gets one line, and not a copy for each value of a parameter that it lacks.
            others = [
                name
                for axis, name in enumerate(grid)
                if name != against and (means_by_name != means_by_name.take([0], axis)).any()
            ]
            for point, result in zip(self.points, results, strict=True):
                label = ", ".join([policy.policy, *(described({name: point[name]}) for name in others)])
                lines.setdefault(label, (place, {}))[1][point[against]] = result
        return {label: (place, [found[value] for value in values]) for label, (place, found) in lines.items()}

    def _label(self, measure: str, epsilon: float | None) -> str:
        label = MEASURES[measure].label + ("" if epsilon is None else f" at ε = {epsilon:g}")
        rounds = self[0].horizon if measure == "sample_complexity" else self[0].regret_horizon
        if "horizon" in self.points[0]:
            return label
        return f"{label} over all time" if rounds == math.inf else f"{label} after {rounds_in_short(rounds)}"

    def document(self) -> Document:
        headers, *names = self._row_names()
        found = [point["results"] for point in self.findings["bandits"]]
        rows = [
            [*name, *(str(estimate_of(each["regret"])) for each in row)] for name, row in zip(names, found, strict=True)
        ]
        blocks: list[Block] = [
            f"{plural(len(self), 'point')}, seed {self.seed}. Brackets hold 95% intervals.",
            Heading(self._label("regret", None).capitalize()),
            Table([*headers, *self.policies], rows, text_columns=len(headers)),
        ]
        if len(self.policies) * len(self) <= _MOST_LINES * len(self.findings["over"][headers[0]]):
            blocks.append(plot_of(self.plot, "Regret, with 95% intervals."))
        notes = method_notes([(each["policy"], each) for row in found for each in row])
        return Document([*blocks, *notes], "A sweep of bandit policies")


def points_of(grid: Mapping[str, list[Any]]) -> tuple[Point, ...]:
    columns = ([math.inf if value == "inf" else value for value in values] for values in grid.values())
    return tuple(dict(zip(grid, values, strict=True)) for values in product(*columns))


def _text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def described(point: Point, form: Callable[[Any], str] = _text) -> str:
    return ", ".join(f"{name}={form(value)}" for name, value in point.items())


def _is_geometric(values: Any) -> bool:
    """Whether rising values are spaced more evenly on a log scale."""
    if len(values) < 3 or values[0] <= 0:
        return False
    steps, ratios = np.diff(values), np.diff(np.log(values))
    return bool(ratios.min() / ratios.sum() > steps.min() / steps.sum())
