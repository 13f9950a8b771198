"""Plots of a result. Bands and bars are 95% intervals."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

import numpy as np
from matplotlib.axes import Axes

from acebandits.bandits.bandit import Bandit
from acebandits.errors import UnsupportedError, as_list, require, suggestion
from acebandits.jit.arrays import Array, Floats
from acebandits.limits import MAX_POLICIES
from acebandits.policies import catalogue
from acebandits.reporting import style
from acebandits.reporting.formats import number, percent, power_of_ten, rounds_in_short
from acebandits.reporting.style import WIDTH
from acebandits.results.data import ResultData
from acebandits.results.drawing import Chart, log_axis
from acebandits.results.estimates import Estimate
from acebandits.results.measures import MEASURES
from acebandits.results.policy_result import PolicyResult
from acebandits.results.quantiles import survival
from acebandits.theory import sharpest_upper_bound
from acebandits.theory.lower import lai_robbins_constant

Policies = int | str | Iterable[int | str] | None
Scale = Literal["log", "semilog", "linear"]

_HEIGHT = 3.4  # In inches, without the legend.
_MOST_ARMS_NAMED = 20
_MOST_POINTS = 80
_MOST_MARKERS = 30
CUT_OFF: dict[str, Any] = {"marker": "^", "markersize": 7, "markerfacecolor": "white", "zorder": 3}
_BOUND: dict[str, Any] = {"linestyle": (0, (4, 2)), "linewidth": 1}
_COUNT = r"$\mathrm{E}[N_\varepsilon%s]$"


class Plots:
    """Each method draws on `ax` or on a new figure, and returns the axes. `policies` picks some of the policies.

    A new figure is `width` inches wide; 3.25 suits one column of a paper. A policy keeps its colour in every plot.
    """

    def __init__(self, result: ResultData) -> None:
        self._result = result

    def __repr__(self) -> str:
        return f"Plots: call one of {', '.join(name for name in vars(Plots) if not name.startswith('_'))}."

    def sample_complexity(
        self, *, bounds: bool = True, policies: Policies = None, ax: Axes | None = None, width: float = WIDTH
    ) -> Axes:
        """E[N_ε] against ε, under the sharpest upper bound that is proved for each policy."""
        result, chosen = self._result, self._chosen(policies, counted=True)
        order = np.argsort(result.epsilons)
        epsilons = np.array(result.epsilons)[order]
        marked = np.arange(len(epsilons)) % math.ceil(len(epsilons) / _MOST_MARKERS) == 0
        caveat = "lower estimate (runs cut off)" if result.horizon == math.inf else "still rising"
        ceiling = _highest_bound_shown(np.concatenate([policy.sample_complexity.mean for policy in chosen.values()]))
        with style.drawing_on(ax, _HEIGHT, width) as axes:
            chart, infinite = Chart(axes), []
            for place, (index, policy) in enumerate(chosen.items()):
                # With one ε, the policies stand side by side.
                x = epsilons * (3 ** ((place + 0.5) / len(chosen) - 0.5) if len(epsilons) == 1 else 1)
                counts, look = policy.sample_complexity[order], dots(index)
                if np.isinf(counts.mean).all():  # So that the legend shows what is drawn.
                    look |= {"marker": "^", "linestyle": "none"}
                is_short = [count.status == "censored" or count.rises_later for count in result.counts(policy)]
                hollow = np.array(is_short)[order] & marked
                chart.series(policy.policy, x, counts, markevery=marked & ~hollow, **look)
                chart.symbols(caveat, x[hollow], counts.mean[hollow], look["color"], **CUT_OFF)
                if "infinite" in policy.status:
                    infinite.append((x[np.isinf(counts.mean) & marked], look["color"]))
                if bounds:
                    _bound(chart, x, upper_bounds(result, policy)[order], ceiling, look["color"])
            log_axis(axes, "x", epsilons)
            if len(epsilons) == 1:
                axes.set_xticks(epsilons, [f"{epsilons[0]:g}"])
                axes.tick_params(axis="x", which="minor", bottom=False)
            chart.fit_under_infinity(infinite)
            if result.horizon == math.inf:
                return chart.finish("ε", "bad rounds over all time, " + _COUNT % "")
            return chart.finish("ε", f"bad rounds in {rounds_in_short(result.horizon)}, " + _COUNT % "(T)")

    def bad_rounds(
        self,
        epsilon: float | None = None,
        *,
        quantiles: Sequence[float] = (),
        policies: Policies = None,
        ax: Axes | None = None,
        width: float = WIDTH,
    ) -> Axes:
        """E[N_ε(t)] against time, by default at the middle ε. `quantiles` are as for `regret`."""
        epsilon_index, chosen = self._result.index_of(epsilon), self._chosen(policies, counted=True)
        longest = max((policy.curves.times for policy in chosen.values()), key=len)
        with style.drawing_on(ax, _HEIGHT, width) as axes:
            chart = Chart(axes)
            for index, policy in chosen.items():
                times = longest[longest <= policy.counted_until[epsilon_index]]
                counts = policy.curves.sample_complexity[: len(times), epsilon_index]
                self._curve(chart, index, times, counts, quantiles, "sample_complexity", epsilon)
                end = times[-1:], counts.mean[-1:], style.line(index)["color"]
                if policy.status[epsilon_index] == "infinite":
                    chart.symbols("rises for ever", *end, marker="^")
                elif policy.status[epsilon_index] == "censored":
                    chart.symbols("runs cut off from here", *end, **CUT_OFF)
            chart.fit(self._usual_scale)
            at = f"ε = {self._result.epsilons[epsilon_index]:g}"
            return chart.finish("round $t$", f"bad rounds so far at {at}, " + _COUNT % "(t)")

    def regret(
        self,
        *,
        lai_robbins: bool = False,
        quantiles: Sequence[float] = (),
        scale: Scale | None = None,
        policies: Policies = None,
        ax: Axes | None = None,
        width: float = WIDTH,
    ) -> Axes:
        """Regret against time.

        `lai_robbins` adds c·ln t, which is straight on the "semilog" scale that it implies. `quantiles` such as
        (0.1, 0.9) shade the spread of the runs in place of the mean's interval; they need `paths=True`.
        """
        scale = scale or ("semilog" if lai_robbins else self._usual_scale)
        require(scale in get_args(Scale), f"there is no scale {scale!r}; {suggestion(str(scale), get_args(Scale))}")
        with style.drawing_on(ax, _HEIGHT, width) as axes:
            chart = Chart(axes)
            for index, policy in self._chosen(policies).items():
                self._curve(chart, index, policy.curves.regret_times, policy.curves.regret, quantiles, "regret")
            if lai_robbins:
                constant, rounds = self._lai_robbins(), np.geomspace(1, self._result.regret_horizon, _MOST_POINTS)
                line = Estimate.exactly(constant * np.log(rounds))
                chart.series(f"Lai–Robbins, {number(constant, 3)} ln t", rounds, line, color=style.INK, **_BOUND)
            chart.fit(scale)
            return chart.finish("round $t$", "regret, $R_t$")

    def policy_gap(self, *, policies: Policies = None, ax: Axes | None = None, width: float = WIDTH) -> Axes:
        """The policy gap against time, averaged over the rounds since the point before."""
        return self._over_time("policy_gap", self._usual_scale, policies, ax, width)

    def simple_regret(self, *, policies: Policies = None, ax: Axes | None = None, width: float = WIDTH) -> Axes:
        """The gap of the arm that each policy would recommend, against time."""
        return self._over_time("simple_regret", self._usual_scale, policies, ax, width)

    def chance_wrong(self, *, policies: Policies = None, ax: Axes | None = None, width: float = WIDTH) -> Axes:
        """The chance that the arm recommended is not a best one, against time."""
        return self._over_time("chance_wrong", self._usual_scale, policies, ax, width)

    def certainty(self, *, policies: Policies = None, ax: Axes | None = None, width: float = WIDTH) -> Axes:
        """The distribution of the round at which a live status is first certain. It needs `certain_within=`."""
        return self._over_time("chance_certain", "semilog", policies, ax, width)

    def distribution(
        self, epsilon: float | None = None, *, policies: Policies = None, ax: Axes | None = None, width: float = WIDTH
    ) -> Axes:
        """The chance of more than x bad rounds. An exact result holds only means, so it shows Markov's bound."""
        result, epsilon_index = self._result, self._result.index_of(epsilon)
        with style.drawing_on(ax, _HEIGHT, width) as axes:
            chart, drawn = Chart(axes), []
            for index, policy in self._chosen(policies, counted=True).items():
                look = style.line(index)
                if policy.runs is None:
                    counts, remark = np.geomspace(1, result.regret_horizon, _MOST_POINTS), "Markov's bound"
                    tail = Estimate.exactly(np.minimum(policy.sample_complexity.mean[epsilon_index] / counts, 1))
                else:
                    counts, tail = survival(policy.runs.sample_complexity[:, epsilon_index], policy.runs.weight)
                    look["drawstyle"] = "steps-post"
                    remarks = {"runs cut off": policy.status[epsilon_index] != "finite", "estimated": policy.probed}
                    remark = ", ".join(word for word, applies in remarks.items() if applies)
                chart.series(f"{policy.policy} ({remark})" if remark else policy.policy, counts, tail, **look)
                drawn.append((counts, tail.mean))
            counts, heights = map(np.concatenate, zip(*drawn, strict=True))
            least = min(max(heights[heights > 0].min(initial=1), 1e-4), 0.01)
            log_axis(axes, "x", counts[np.append(1, heights[:-1]) + heights >= least])  # Up to each curve's last step.
            log_axis(axes, "y", [1, least])
            xlabel = f"$x$, bad rounds {result.span} at ε = {result.epsilons[epsilon_index]:g}"
            return chart.finish(xlabel, r"chance of more, $\mathrm{P}(N_\varepsilon > x)$")

    def pulls(self, *, policies: Policies = None, ax: Axes | None = None, width: float = WIDTH) -> Axes:
        """The mean pulls of each arm, best arm first. Many arms go by rank, and neighbours are averaged."""
        result, chosen, order = self._result, self._chosen(policies), self._result.best_first
        pulls = {index: policy.pulls[order] for index, policy in chosen.items()}
        label = f"pulls in {rounds_in_short(result.regret_horizon)}"
        with style.drawing_on(ax, _HEIGHT, width) as axes:
            chart = Chart(axes)
            if len(order) > _MOST_ARMS_NAMED:
                for index, estimate in pulls.items():
                    chart.series(chosen[index].policy, *_by_rank(estimate), **style.line(index))
                chart.fit()
                return chart.finish("arm, by rank of its mean", label)
            height = np.clip(len(order) * (0.16 + 0.06 * len(chosen)), 1.3, 7)
            style.make_room(axes, height - style.inches(axes)[1])
            for place, (index, estimate) in enumerate(pulls.items()):
                rows = np.arange(len(order)) + (place - (len(chosen) - 1) / 2) * min(0.7 / len(chosen), 0.16)
                axes.hlines(rows, estimate.low, estimate.high, color=dots(index)["color"], linewidth=1.2)
                chart.name(chosen[index].policy, axes.plot(estimate.mean, rows, linestyle="none", **dots(index))[0])
            names = [f"{style.plain(result.arms[arm], 24)} ({result.means[arm]:.3g})" for arm in order]
            axes.set_yticks(range(len(order)), names)
            axes.set_ylim(len(order) - 0.5, -0.5)
            axes.grid(visible=False, axis="y")
            for row in range(1, len(order)):
                axes.axhline(row - 0.5, color=style.RULE, linewidth=0.8, zorder=0)
            log_axis(axes, "x", [(each.mean, each.high) for each in pulls.values()])
            return chart.finish(label, "arm (mean reward)")

    def _over_time(self, name: str, scale: Scale, policies: Policies, ax: Axes | None, width: float) -> Axes:
        with style.drawing_on(ax, _HEIGHT, width) as axes:
            chart, chosen = Chart(axes), self._chosen(policies)
            # Certainty takes hundreds of rounds, so its curves start shortly before the first one leaves 0.
            rises = [int(np.argmax(policy.curve(name).mean > 0)) for policy in chosen.values()]
            start = max(min(filter(None, rises), default=0) - 4, 0) if name == "chance_certain" else 0
            for index, policy in chosen.items():
                curve = policy.curve(name)
                # A mean can fall for ever, while the top of its interval stays where the number of runs puts it.
                clear = np.flatnonzero(curve.mean > curve.high / 100)
                if scale == "log" and MEASURES[name].covers == "moment" and len(clear):
                    curve = curve[: clear[-1] + 1]
                self._curve(chart, index, policy.curves.times[start : len(curve.mean)], curve[start:], (), name)
            chart.fit(scale)
            return chart.finish("round $t$", MEASURES[name].label)

    def _curve(
        self,
        chart: Chart,
        index: int,
        times: Array,
        curve: Estimate,
        levels: Sequence[float],
        measure: str,
        epsilon: float | None = None,
    ) -> None:
        """A policy's mean in its interval; or between the outer quantiles, with a thin line at each of the others."""
        require(np.size(levels) != 1, "a band needs two quantiles; give a pair such as (0.1, 0.9).")
        drawn, look = _thinned(len(times)), style.line(index)
        # Runs that have all finished keep their count, however long other policies go on.
        places = np.minimum(drawn, len(curve.mean) - 1)
        times, curve = times[drawn], curve[places]
        if len(levels):
            spread = self._result.quantiles(levels, measure, index, epsilon=epsilon)[:, places]
            low, *inner, high = np.sort(spread, axis=0)
            curve = Estimate(curve.mean, curve.se, low, high)
            for line in inner:
                chart.axes.plot(times, line, color=look["color"], linewidth=0.6)
            meaning = f"{percent(min(levels))} to {percent(max(levels))} of runs"
            chart.explain(meaning, linewidth=6, alpha=0.3, solid_capstyle="butt")
        chart.series(self._result[index].policy, times, curve, **look)

    @property
    def _usual_scale(self) -> Scale:
        """A log scale would hide what happens after a late change."""
        return "linear" if self._result.varying and self._result.varying.follows_time else "log"

    def _lai_robbins(self) -> float:
        bandit = None if self._result.is_random else self._result.bandit
        found = lai_robbins_constant(bandit) if isinstance(bandit, Bandit) else "the bandit is not a fixed one"
        if isinstance(found, str):
            raise UnsupportedError(f"there is no Lai–Robbins line, as {found}; leave out `lai_robbins=True`.")
        return found

    def _chosen(self, policies: Policies, *, counted: bool = False) -> dict[int, PolicyResult]:
        """By position. If `counted`, without those that have regret alone."""
        result = self._result
        wanted = as_list(range(len(result)) if policies is None else policies, "policies", MAX_POLICIES)
        require(wanted, "no policy was chosen; name at least one, or leave `policies` out.")
        found = [result[policy] for policy in wanted]
        if counted:
            found = [policy for policy in found if policy.epsilons] or [result.counted_one(found[0])]
        return {result.results.index(policy): policy for policy in found}


def upper_bounds(result: ResultData, policy: PolicyResult) -> Floats:
    """For each ε, the sharpest bound on the count that was measured, or infinity."""
    lagging = result.options.get("batch", 1) > 1 or result.options.get("delay", 0) > 0
    text = result.options.get("labels", {}).get(policy.policy, policy.policy)
    # Only a built-in name is looked up: a loaded result must never make us import a user's file.
    if lagging or result.is_random or not isinstance(result.bandit, Bandit) or not catalogue.is_builtin(text):
        return np.full(len(result.epsilons), math.inf)
    limits = sharpest_upper_bound(result.bandit, text, result.epsilons, result.horizon)
    return np.where(limits > 0, limits, math.inf)  # Above the largest gap there is nothing to bound.


def _highest_bound_shown(counts: Floats) -> float:
    """A loose bound must not flatten the counts, so it gets no more of the axis than they take, or a decade or so."""
    counts = counts[(counts > 0) & np.isfinite(counts)]
    if not len(counts):
        return math.inf
    return float(f"{counts.max() * np.clip(counts.max() / counts.min(), 20, 100):.0e}")


def _bound(chart: Chart, epsilons: Floats, limits: Floats, ceiling: float, color: str) -> None:
    shown = np.where(limits <= ceiling, limits, math.inf)
    look = {"marker": "_", "markersize": 14} if np.isfinite(shown).sum() == 1 else _BOUND
    chart.symbols("upper bound", epsilons, shown, color, **look)
    if ceiling < limits.min() < math.inf:
        shown_as = power_of_ten if ceiling >= 1e5 else number
        chart.explain(f"bounds over {shown_as(ceiling)} left out", linestyle="none")


def _thinned(length: int) -> Array:
    """Positions along a curve: few enough to draw, and close together on a linear axis and a logarithmic one."""
    spaced = np.append(np.linspace(1, length, 1000), np.geomspace(1, length, 1000))
    return np.unique(spaced.round().astype(np.int64) - 1)


def dots(index: int) -> dict[str, Any]:
    marker = style.MARKERS[index % len(style.MARKERS)]
    return {"color": style.line(index)["color"], "marker": marker, "markersize": 4.5}


def _by_rank(pulls: Estimate) -> tuple[Floats, Estimate]:
    edges = np.unique(np.geomspace(1, len(pulls.mean) + 1, _MOST_POINTS).round().astype(int)) - 1
    ranks = (edges[:-1] + 1 + edges[1:]) / 2
    return ranks, pulls.map(lambda part: np.add.reduceat(part, edges[:-1]) / np.diff(edges))
