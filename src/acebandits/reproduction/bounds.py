"""The bounds on bad rounds: Theorems 1 and 2, Propositions 2 to 4, and what it is worth to know ε."""

import math
from typing import Any

import numpy as np

from acebandits.jit.arrays import Floats
from acebandits.reporting import style
from acebandits.reporting.formats import number
from acebandits.reproduction.figures import (
    ALGORITHM_1,
    ALGORITHM_2,
    COUNT,
    NAMES,
    OPTIMISTIC,
    TWO_ARMS,
    UCB1,
    ClaimFigure,
    Panel,
    all_time_counts,
    look,
    measured,
    predicted,
    stacked,
)
from acebandits.reproduction.verdicts import Check, above, below, clearly_less
from acebandits.results.drawing import Chart
from acebandits.results.estimates import Estimate
from acebandits.simulation.hard_instances import hard_instances
from acebandits.theory import bounds, lower, statements

_FOUR_ARMS, _PAIR = (0.8, 0.6, 0.5, 0.3), ((0.5, 0.25), (0.5, 0.75))
_EPSILONS = np.geomspace(1e-6, 0.1, 11)
# Each theorem's forms, the sharpest first.
_FORMS = {
    ALGORITHM_1: {"sharp form": statements.THEOREM_1_SHARP, "closed form": statements.THEOREM_1_CLOSED},
    ALGORITHM_2: {
        "Bernoulli form (ours)": statements.THEOREM_2_BERNOULLI,
        "explicit form (ours)": statements.THEOREM_2_EXPLICIT,
    },
}
# The arms and ε of each hard pair: first five values of ε, and then five numbers of arms.
_CASES = [(5, epsilon) for epsilon in (0.0025, 0.005, 0.01, 0.02, 0.04)] + [(arms, 0.02) for arms in (2, 4, 8, 16, 32)]
_POWER = 0.75


class Theorems(ClaimFigure):
    name = "theorems-1-and-2"
    title = "Theorems 1 and 2: the upper bounds"
    caption = (
        "Bad rounds over all time on Bernoulli means (0.8, 0.6, 0.5, 0.3), from 1,000 runs that each go on until "
        "under 0.001 more are to be expected. Theorem 2 is drawn with constants of our own, which are not "
        "peer-reviewed: with those of its proof it is above 10⁴¹."
    )
    panels = Panel("Theorem 1: ε is known", "ε", COUNT), Panel("Theorem 2: ε is unknown", "ε", COUNT)
    epsilons = np.geomspace(1e-4, 0.1, 7)

    def __init__(self, seed: int) -> None:
        self.counts = {policy: all_time_counts(_FOUR_ARMS, policy, self.epsilons, seed) for policy in _FORMS}

    def _bounds(self, policy: str) -> dict[str, Floats]:
        found = bounds(_FOUR_ARMS, policy, epsilons=self.epsilons, horizon=math.inf).upper
        values = {(bound.source, bound.epsilon): bound.value for bound in found}
        return {
            form: np.array([values[statement.source, epsilon] for epsilon in self.epsilons])
            for form, statement in _FORMS[policy].items()
        }

    def checks(self) -> list[Check]:
        checks = []
        for theorem, (policy, counts) in enumerate(self.counts.items(), 1):
            form, ceiling = next(iter(self._bounds(policy).items()))
            slack = ceiling / counts.mean
            checks.append(
                Check(
                    f"Theorem {theorem}",
                    f"{NAMES[policy]}'s E[N_ε] is at most the {form}",
                    f"the bound is {number(slack.min())} to {number(slack.max())} times the count, "
                    "for ε from 0.0001 to 0.1",
                    below(counts, ceiling),
                )
            )
        return checks

    def draw(self, charts: list[Chart]) -> None:
        for chart, (policy, counts) in zip(charts, self.counts.items(), strict=True):
            chart.series(NAMES[policy], self.epsilons, counts, **look(policy, dots=True))
            for (form, ceiling), dashes in zip(self._bounds(policy).items(), ("--", ":"), strict=True):
                predicted(chart, form, self.epsilons, ceiling, dashes)


class HardPairs(ClaimFigure):
    name = "proposition-2"
    title = "Proposition 2: a lower bound for every policy"
    caption = (
        "Each point is the worse of the two Bernoulli bandits that the proposition builds for that policy, with "
        "Δ = 3ε, over its first T* = ⌊(K − 1)/(11Δ²)⌋ rounds and 200 runs. T* is too short to learn much, so most of "
        "those rounds are bad, and Algorithm 1 and UCB1 nearly coincide. The bound says nothing about other bandits."
    )
    panels = (
        Panel("With 5 arms", "ε", r"$\mathrm{E}[N_\varepsilon(T^*)]$"),
        Panel("At ε = 0.02", "arms, $K$", r"$\mathrm{E}[N_\varepsilon(T^*)]$"),
    )

    def __init__(self, seed: int) -> None:
        def on_the_worse(pair: lower.HardInstances, policy: str) -> Any:
            options = {"epsilons": pair.epsilon, "horizon": pair.horizon, "runs": 200}
            both = [
                measured(bandit, policy, seed, **options).sample_complexity[0] for bandit in (pair.first, pair.second)
            ]
            return max(both, key=lambda count: count.mean)

        self.counts = {}
        for policy in ALGORITHM_2, ALGORITHM_1, UCB1:
            pairs = [hard_instances(policy, arms, epsilon, runs=200, seed=seed) for arms, epsilon in _CASES]
            self.counts[policy] = stacked(on_the_worse(pair, policy) for pair in pairs)
        self.floors = np.array([pair.bound for pair in pairs])

    def checks(self) -> list[Check]:
        ratios = np.array([counts.mean / self.floors for counts in self.counts.values()])
        return [
            Check(
                "Proposition 2",
                "on one of its two bandits, any policy has E[N_ε] ≥ (K − 1)/(176eΔ²)",
                f"{ratios.min():.0f} to {ratios.max():.0f} times that, for {len(ratios)} policies on {len(_CASES)} "
                "pairs each",
                all(above(counts, self.floors) for counts in self.counts.values()),
            )
        ]

    def draw(self, charts: list[Chart]) -> None:
        arms, epsilons = np.array(_CASES).T
        for chart, x, cases in zip(charts, (epsilons, arms), (slice(5), slice(5, None)), strict=True):
            for policy, counts in self.counts.items():
                chart.series(NAMES[policy], x[cases], counts[cases], **look(policy, dots=True), linewidth=1)
            predicted(chart, "lower bound", x[cases], self.floors[cases])


class PriceOfUniformity(ClaimFigure):
    name = "propositions-3-and-4"
    title = "Propositions 3 and 4: serving every ε costs 1/ε"
    caption = (
        "Algorithm 2 on the two Bernoulli bandits of Proposition 4, 1,000 runs with no horizon. As ε falls, "
        "ε·E[N_ε] stays above Proposition 3's lower bound (a), and no smaller power of ε holds the count down (b). "
        "Both propositions are about ε → 0, so no one ε can confirm or refute them."
    )
    panels = (
        Panel("Proposition 3", "ε", rf"$\varepsilon \cdot${COUNT}", "semilog"),
        Panel(f"Proposition 4, on {_PAIR[0]}", "ε", rf"$\varepsilon^\alpha \cdot${COUNT}"),
    )

    def __init__(self, seed: int) -> None:
        self.counts = stacked(
            all_time_counts(means, ALGORITHM_2, _EPSILONS, seed) for means in _PAIR
        )  # By bandit and ε.
        self.floor = lower.inverse_gap_constant(np.abs(np.diff(_PAIR[0])))  # Both bandits have the same gap.

    def _scaled(self, power: float) -> Estimate:
        return self.counts.map(lambda part: part * _EPSILONS**power)

    def checks(self) -> list[Check]:
        smallest, slower = self._scaled(1)[:, 0], self._scaled(_POWER)
        growth = " and ".join(map(number, slower.mean[:, 0] / slower.mean[:, 4]))
        return [
            Check(
                "Proposition 3",
                f"limsup ε·E[N_ε] ≥ {self.floor:g} as ε → 0",
                f"it is {' and '.join(map(number, smallest.mean))} at ε = 10⁻⁶",
                above(smallest, self.floor),
                limit=True,
            ),
            Check(
                "Proposition 4",
                "for α < 1, ε^α·E[N_ε] is unbounded on (0.5, 0.25) or on (0.5, 0.75)",
                f"for α = {_POWER} it is multiplied by {growth} from ε = 10⁻⁴ to 10⁻⁶",
                any(clearly_less(slower[bandit, 4], slower[bandit, 0]) for bandit in range(len(_PAIR))),
                limit=True,
            ),
        ]

    def draw(self, charts: list[Chart]) -> None:
        first, second = charts
        for bandit, means in enumerate(_PAIR):
            first.series(f"means {means}", _EPSILONS, self._scaled(1)[bandit], **style.line(bandit))
        predicted(first, "lower bound, 3/(8Δ)", _EPSILONS, self.floor)
        for power, dashes in (0.5, ":"), (_POWER, "--"), (0.9, "-."), (1, "-"):
            second.series(f"α = {power}", _EPSILONS, self._scaled(power)[0], **look(ALGORITHM_2), linestyle=dashes)


class Separation(ClaimFigure):
    name = "separation"
    title = "Known ε against unknown ε"
    caption = (
        "Bad rounds over all time on Bernoulli means (0.6, 0.4), 1,000 runs. Algorithm 2 serves every ε at once, and "
        "pays about 1/ε. Algorithm 1 is told each ε and pays only about ln(1/ε), but its constants are so large that "
        "it wins only at very small ε. Optimistic ε-greedy (100 runs) is not in the paper; it has that rate with "
        "small constants."
    )
    panels = (
        Panel(f"Bernoulli arms with means {TWO_ARMS[0]} and {TWO_ARMS[1]}", "ε", f"bad rounds over all time, {COUNT}"),
    )

    def __init__(self, seed: int) -> None:
        runs = {ALGORITHM_2: 1000, ALGORITHM_1: 1000, OPTIMISTIC: 100}
        self.counts = {policy: all_time_counts(TWO_ARMS, policy, _EPSILONS, seed, runs[policy]) for policy in runs}

    @property
    def crossing(self) -> float:
        """The ε at which the two algorithms' lines meet, or NaN."""
        excess = np.log(self.counts[ALGORITHM_1].mean / self.counts[ALGORITHM_2].mean)
        return float(np.exp(np.interp(0, excess, np.log(_EPSILONS), left=np.nan, right=np.nan)))

    def checks(self) -> list[Check]:
        known, unknown = self.counts[ALGORITHM_1], self.counts[ALGORITHM_2]
        slow, fast = (counts.mean[0] / counts.mean[4] for counts in (known, unknown))
        return [
            Check(
                "Separation, crossing",
                "knowing ε wins once ε is small enough",
                f"Algorithm 1 overtakes Algorithm 2 at ε = {self.crossing:.2g}, and at 10⁻⁶ has "
                f"{number(known.mean[0])} bad rounds against {number(unknown.mean[0])}",
                clearly_less(known[0], unknown[0]) and clearly_less(unknown[-1], known[-1]),
            ),
            Check(
                "Separation, rates",
                "the count grows like ln(1/ε) if ε is known, and at least like 1/ε if not",
                f"from ε = 10⁻⁴ to 10⁻⁶ it is multiplied by {number(slow)} and by {number(fast)}",
                # Those rates give at most 1.5, and about 100.
                bool(slow < 1.5 and fast > 80),
                limit=True,
            ),
        ]

    def draw(self, charts: list[Chart]) -> None:
        (chart,) = charts
        for policy, counts in self.counts.items():
            name = f"{NAMES[policy]}, {'not told' if policy == ALGORITHM_2 else 'told'} ε"
            chart.series(name, _EPSILONS, counts, **look(policy, dots=True))
        label = f"the algorithms cross at ε = {self.crossing:.2g}"
        chart.axes.axvline(self.crossing, color=style.MUTED, linestyle=":", linewidth=1, label=label)
