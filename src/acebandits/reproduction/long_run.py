"""What happens late in a run: Proposition 1, Corollary 1 and Claim 3. All three are about limits."""

import math

import numpy as np

from acebandits.reporting.formats import number
from acebandits.reproduction.figures import (
    ALGORITHM_1,
    ALGORITHM_2,
    COMMITTER,
    COUNT_SO_FAR,
    NAMES,
    ROUNDS,
    TWO_ARMS,
    UCB1,
    ClaimFigure,
    Panel,
    look,
    measured,
    predicted,
)
from acebandits.reproduction.verdicts import Check, above, below
from acebandits.results.drawing import Chart
from acebandits.results.estimates import Estimate

_EPSILON, _HORIZON = 0.05, 10**8
_PATHS_DRAWN, _FIRST_DRAWN = 12, 10
# UCB1 pulls an arm about 2 ln T / Δ² times, so each tenfold rise in T adds this many.
_UCB1_PER_DECADE = 2 * math.log(10) / (TWO_ARMS[0] - TWO_ARMS[1]) ** 2


class GapSettles(ClaimFigure):
    name = "proposition-1"
    title = "Proposition 1 and Corollary 1: the policy gap settles in every run"
    caption = (
        "The largest policy gap between one recorded round and the next, in 1,000 runs on Bernoulli means (0.6, 0.4). "
        "Algorithm 1, told ε = 0.05, ends below ε, at the cost of its exploration. Algorithm 2 is told nothing, and "
        "its gap keeps falling; after round 64 its gap is computed in a random sample of the rounds."
    )
    panels = (
        Panel("Algorithm 1 is ε-ACE", "round, $t$", r"policy gap, $\Delta(\pi_t)$"),
        Panel("Algorithm 2 is U-ACE", "round, $t$", r"policy gap, $\Delta(\pi_t)$"),
    )

    def __init__(self, seed: int) -> None:
        options = {"epsilons": _EPSILON, "horizon": _HORIZON, "paths": True, "stress": False}
        first, second = (measured(TWO_ARMS, policy, seed, **options) for policy in (ALGORITHM_1, ALGORITHM_2))
        self.times = first.curves.times
        self.known, self.unknown = first.runs.paths["peak_gap"], second.runs.paths["peak_gap"]  # By run and time.

    def checks(self) -> list[Check]:
        settled = self.known[:, self.times > 10**5].max()
        early, late = (self.unknown[:, self.times > time].max() for time in (10**4, 10**7))
        return [
            Check(
                "Proposition 1",
                "an ε-ACE policy's gap ends at or below ε = 0.05",
                f"Algorithm 1's is at most {number(settled)} after round 10⁵, in every run",
                bool(settled <= _EPSILON),
                limit=True,
            ),
            Check(
                "Corollary 1",
                "a U-ACE policy's gap tends to 0",
                f"Algorithm 2's largest is {number(early)} after round 10⁴, and {late:.7f} after round 10⁷",
                bool(late < early / 30),
                limit=True,
            ),
        ]

    def draw(self, charts: list[Chart]) -> None:
        times = self.times[late := self.times >= _FIRST_DRAWN]
        for chart, policy, peaks in zip(charts, (ALGORITHM_1, ALGORITHM_2), (self.known, self.unknown), strict=True):
            steps = {**look(policy), "drawstyle": "steps-pre"}
            chart.series("worst of all runs", times, Estimate.exactly(peaks[:, late].max(axis=0)), **steps)
            lines = chart.axes.plot(times, peaks[:_PATHS_DRAWN, late].T, **steps, linewidth=0.6, alpha=0.4)
            lines[0].set_label(f"{_PATHS_DRAWN} single runs")
            predicted(chart, f"ε = {_EPSILON}", times, _EPSILON)


class NeverLevelsOff(ClaimFigure):
    name = "claim-3"
    title = "Claim 3: every deterministic policy has E[N_ε] = ∞ on some bandit"
    caption = (
        "Bernoulli means (0.6, 0.4) at ε = 0.05. UCB1 (200 runs) keeps returning to the worse arm, so its count grows "
        "like ln T, while Algorithm 2's (1,000 runs) levels off. Explore-then-commit with m = 50 (10,000 runs) seldom "
        "commits to the worse arm, but every later round is then bad, so its count grows like T."
    )
    panels = (
        Panel("UCB1 explores for ever", ROUNDS, COUNT_SO_FAR, "semilog"),
        Panel("A commitment can be wrong", ROUNDS, COUNT_SO_FAR),
    )

    def __init__(self, seed: int) -> None:
        # By policy: the count at each time, and what the last tenfold rise in rounds added to it.
        self.counts, self.added = {}, {}
        for policy, parameters, runs in ((UCB1, "", 200), (COMMITTER, ":m=50", 10_000), (ALGORITHM_2, "", 1000)):
            found = measured(
                TWO_ARMS, policy + parameters, seed, epsilons=_EPSILON, horizon=_HORIZON, runs=runs, paths=True
            )
            self.times, paths = found.curves.times, found.runs.paths["sample_complexity"][:, :, 0]
            self.counts[policy] = found.curves.sample_complexity[:, 0]
            growth = paths[:, -1] - paths[:, np.searchsorted(self.times, _HORIZON // 10)]
            self.added[policy] = Estimate.of(growth, found.runs.weight)

    def checks(self) -> list[Check]:
        ucb1, committer, thompson = (self.added[policy] for policy in (UCB1, COMMITTER, ALGORITHM_2))
        return [
            Check(
                "Claim 3, UCB1",
                f"its count never levels off: about {_UCB1_PER_DECADE:.0f} more for each tenfold rise in T",
                f"rounds 10⁷ to 10⁸ add {ucb1}, against {thompson} for Algorithm 2",
                above(ucb1, _UCB1_PER_DECADE / 3) and below(thompson, 1),
                limit=True,
            ),
            Check(
                "Claim 3, explore-then-commit",
                "its count never levels off",
                f"rounds 10⁷ to 10⁸ add {number(committer.mean)}, or {committer.mean / (0.9 * _HORIZON):.1%} of them",
                above(committer, 1),
                limit=True,
            ),
        ]

    def draw(self, charts: list[Chart]) -> None:
        late = self.times >= _FIRST_DRAWN
        for chart, policy in zip(charts, (UCB1, COMMITTER), strict=True):
            for drawn, dashes in (policy, "-"), (ALGORITHM_2, "--"):
                chart.series(NAMES[drawn], self.times[late], self.counts[drawn][late], **look(drawn), linestyle=dashes)
