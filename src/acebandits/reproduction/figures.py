"""What every figure of the reproduction has, and the policies, measurements and marks that they share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from acebandits.jit.arrays import Floats
from acebandits.reporting import style
from acebandits.reporting.blocks import Plot
from acebandits.reproduction.verdicts import Check
from acebandits.results.drawing import Chart
from acebandits.results.estimates import Estimate
from acebandits.simulation.simulate import simulate

ALGORITHM_1, ALGORITHM_2 = "set-epsilon-greedy", "gaussian-thompson"
OPTIMISTIC, UCB1, COMMITTER = "optimistic-epsilon-greedy", "ucb1:ties=first", "explore-then-commit"
NAMES = {
    ALGORITHM_2: "Algorithm 2",
    ALGORITHM_1: "Algorithm 1",
    OPTIMISTIC: "optimistic ε-greedy (ours)",
    UCB1: "UCB1",
    COMMITTER: COMMITTER,
}
TWO_ARMS = (0.6, 0.4)
COUNT, COUNT_SO_FAR, ROUNDS = r"$\mathrm{E}[N_\varepsilon]$", r"$\mathrm{E}[N_\varepsilon(T)]$", "rounds, $T$"
HOLLOW: dict[str, Any] = {"marker": "o", "markersize": 4, "markerfacecolor": "white", "linestyle": "none", "zorder": 3}


class Panel(NamedTuple):
    title: str
    xlabel: str
    ylabel: str
    scale: str = "log"  # As for `Chart.fit`.


class ClaimFigure(ABC):
    """A figure and its verdicts. Its fields are all that was measured, and both are made from them alone."""

    name: ClassVar[str]
    title: ClassVar[str]
    caption: ClassVar[str]
    panels: ClassVar[tuple[Panel, ...]]  # Side by side.

    @abstractmethod
    def __init__(self, seed: int) -> None:
        """Measure."""

    @abstractmethod
    def checks(self) -> list[Check]: ...

    @abstractmethod
    def draw(self, charts: list[Chart]) -> None: ...

    def __repr__(self) -> str:
        return f"<{self.title}; its fields are {', '.join(vars(self))}>"

    def figure(self) -> Figure:
        return self.plot().figure

    def plot(self) -> Plot:
        def draw(figure: Figure) -> None:
            charts = list(map(Chart, figure.subplots(1, len(self.panels), squeeze=False)[0]))
            self.draw(charts)
            for letter, chart, (title, xlabel, ylabel, scale) in zip("ab", charts, self.panels, strict=False):
                chart.fit(scale)
                chart.axes.set(title=f"({letter}) {title}" if len(charts) > 1 else title, xlabel=xlabel, ylabel=ylabel)
                chart.axes.legend(borderaxespad=0.1, labelspacing=0.3)

        return Plot(draw, self.caption, self.name, height=3.0, width=7.2)


def predicted(chart: Chart, name: str, x: ArrayLike, y: ArrayLike, dashes: str = "--") -> None:
    """What the theory says is always a thin dark line."""
    heights = Estimate.exactly(np.broadcast_to(y, np.shape(x)))
    chart.series(name, x, heights, color=style.INK, linestyle=dashes, linewidth=1)


def look(policy: str, *, dots: bool = False) -> dict[str, Any]:
    """A policy has one colour and one marker throughout."""
    index = list(NAMES).index(policy)
    return {"color": style.COLORS[index]} | ({"marker": "osDxo"[index], "markersize": 4} if dots else {})


def measured(means: Any, policy: str, seed: int, **options: Any) -> Any:
    """The policy's result, which always has its runs."""
    return simulate(means, policy, seed=seed, progress=False, **options)[0]


def stacked(estimates: Iterable[Estimate]) -> Estimate:
    return Estimate(*np.stack([estimate.stacked() for estimate in estimates], axis=1))


def all_time_counts(means: Sequence[float], policy: str, epsilons: Floats, seed: int, runs: int = 1000) -> Estimate:
    """E[N_ε] with no horizon, each ε being told to a policy that takes it. It is NaN where a run was cut off."""
    groups = epsilons[:, None] if policy in (ALGORITHM_1, OPTIMISTIC) else [epsilons]
    results = [measured(means, policy, seed, epsilons=group, horizon=math.inf, runs=runs) for group in groups]
    return stacked(
        result.sample_complexity[place] if status == "finite" else Estimate.exactly(math.nan)
        for result in results
        for place, status in enumerate(result.status)
    )
