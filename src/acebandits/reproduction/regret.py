"""Claims about regret: the paper's Figure 2, its Claims 1 and 2, and a textbook's bounds for explore-then-commit."""

from typing import Any

import numpy as np

from acebandits.bandits.arms import Gaussian
from acebandits.exact_values.exact import exact
from acebandits.jit.arrays import Floats
from acebandits.reporting import style
from acebandits.reporting.formats import number
from acebandits.reproduction.figures import (
    ALGORITHM_2,
    COMMITTER,
    COUNT,
    COUNT_SO_FAR,
    HOLLOW,
    ROUNDS,
    TWO_ARMS,
    ClaimFigure,
    Panel,
    all_time_counts,
    look,
    measured,
    predicted,
    stacked,
)
from acebandits.reproduction.verdicts import MARGIN, Check, agrees, below, not_above
from acebandits.results.drawing import Chart
from acebandits.results.estimates import Estimate
from acebandits.theory import explore_then_commit
from acebandits.theory.conversions import counts_to_regret, power_law_to_regret

# The means of each bandit of Figure 2, and the paper's 99% interval for E[N_ε(100)] on it.
PUBLISHED = {(1, 0): (55.076538, 55.452762), (1, 0, 1): (64.676313, 65.170247)}
_SIGMA, _FIXED_GAP, _HORIZON = 1.0, 0.3, 1000  # For explore-then-commit.


class SecondOptimalArm(ClaimFigure):
    name = "figure-2"
    title = "The paper's Figure 2"
    caption = (
        "Algorithm 2 on constant rewards, at ε = 0.018. A second optimal arm lowers regret (b), and yet adds bad "
        "rounds (a). Lines are exact, and circles are means of 100,000 runs. The inset magnifies the last round: "
        "the paper's 99% intervals and our 95% ones, around the exact counts."
    )
    panels = Panel("Bad rounds", ROUNDS, COUNT_SO_FAR, "linear"), Panel("Regret", ROUNDS, "$R_T$", "linear")
    rounds, sampled_rounds = np.arange(1, 101), np.arange(10, 101, 10)

    def __init__(self, seed: int) -> None:
        truths = [
            exact(means, ALGORITHM_2, epsilons=0.018, horizon=100, progress=False)[0].curves for means in PUBLISHED
        ]
        options = {
            "epsilons": 0.018,
            "horizon": 100,
            "runs": 100_000,
            "times": self.sampled_rounds,
            "every_round": True,
        }
        samples = [measured(means, ALGORITHM_2, seed, **options).curves for means in PUBLISHED]
        # Each is by bandit and round.
        self.exact_counts = np.array([curves.sample_complexity.mean[:, 0] for curves in truths])
        self.exact_regret = np.array([curves.regret.mean for curves in truths])
        self.counts = stacked(curves.sample_complexity[:, 0] for curves in samples)
        self.regret = stacked(curves.regret for curves in samples)

    def checks(self) -> list[Check]:
        counts, regret = self.exact_counts[:, -1], self.exact_regret[:, -1]
        intervals = [
            Check(
                f"Figure 2, {means}",
                f"E[N_ε(100)] is from {low:.2f} to {high:.2f}",
                f"exactly {counts[bandit]:.4f}; simulated {self.counts[bandit, -1]}",
                bool(low <= counts[bandit] <= high)
                and agrees(self.counts[bandit, -1], counts[bandit])
                and agrees(self.regret[bandit, -1], regret[bandit]),
            )
            for bandit, (means, (low, high)) in enumerate(PUBLISHED.items())
        ]
        contrast = Check(
            "Figure 2, compared",
            "a second optimal arm lowers regret, but adds bad rounds",
            f"regret changes by {regret[1] - regret[0]:+.3f}, and bad rounds by {counts[1] - counts[0]:+.2f}",
            bool(regret[1] < regret[0] and counts[1] > counts[0]),
        )
        return [*intervals, contrast]

    def draw(self, charts: list[Chart]) -> None:
        curves = (self.exact_counts, self.counts), (self.exact_regret, self.regret)
        for chart, (truth, sampled) in zip(charts, curves, strict=True):
            for bandit, means in enumerate(PUBLISHED):
                chart.series(f"means {means}", self.rounds, Estimate.exactly(truth[bandit]), **style.line(bandit))
                chart.axes.plot(self.sampled_rounds, sampled.mean[bandit], color=style.COLORS[bandit], **HOLLOW)
        inset = charts[0].axes.inset_axes((0.62, 0.15, 0.36, 0.28))
        for bandit, published in enumerate(PUBLISHED.values()):
            ours, rows = self.counts[bandit, -1], np.array([1, 0]) + 0.15 - 0.3 * bandit
            errors = np.array([published, (ours.low, ours.high)]) - self.exact_counts[bandit, -1]
            inset.hlines(rows, *errors.T, color=style.COLORS[bandit])
        inset.axvline(0, color=style.INK, linewidth=0.8)
        inset.set_yticks([0, 1], ["simulated", "paper"])
        inset.set_xlabel("minus the exact count", fontsize=7, labelpad=1)
        inset.set(ylim=(-0.5, 1.5))
        inset.tick_params(labelsize=7, pad=1, length=2)
        inset.grid(visible=False)


class RegretIsTotalGap(ClaimFigure):
    name = "claim-1"
    title = "Claim 1: regret is the expected sum of the policy gaps"
    caption = (
        "Algorithm 2 on Bernoulli means (0.6, 0.4), with the policy gap computed in every round of 4,000 runs. The "
        "gaps of the arms pulled and the policy gaps have the same expected sum (a), though not the same sum in any "
        "one run (b, 400 runs of 1,000 rounds)."
    )
    panels = (
        Panel("In expectation", ROUNDS, "mean over the runs"),
        Panel("Run by run", "sum of policy gaps", "sum of the gaps of the arms pulled"),
    )

    def __init__(self, seed: int) -> None:
        # Without importance sampling the runs weigh the same, and can be drawn as they are.
        found = measured(
            TWO_ARMS, ALGORITHM_2, seed, epsilons=0.05, horizon=1000, runs=4000, every_round=True, stress=False
        )
        self.times, self.regret = found.curves.times, found.curves.regret
        self.gap_total = np.cumsum(found.curves.policy_gap.mean * np.diff(self.times, prepend=0))
        self.run_regrets, self.run_gap_totals = found.runs.regret, found.runs.gap_total

    def checks(self) -> list[Check]:
        difference = Estimate.of(self.run_regrets - self.run_gap_totals)
        return [
            Check(
                "Claim 1",
                "regret equals the expected sum of the policy gaps",
                f"{self.run_regrets.mean():.2f} and {self.run_gap_totals.mean():.2f}, which differ by "
                f"{difference.mean:.3f} with a standard error of {difference.se:.3f}",
                agrees(difference, 0),
            )
        ]

    def draw(self, charts: list[Chart]) -> None:
        means, runs = charts
        means.series("regret", self.times, self.regret, **look(ALGORITHM_2))
        means.series("sum of policy gaps", self.times, Estimate.exactly(self.gap_total), color=style.INK, **HOLLOW)
        x, y = self.run_gap_totals[:400], self.run_regrets[:400]
        runs.series("one run", x, Estimate.exactly(y), **look(ALGORITHM_2), marker=".", mew=0, alpha=0.5, linestyle="")
        predicted(runs, "equal", np.sort(x), np.sort(x))


class RegretFromBadRounds(ClaimFigure):
    name = "claim-2"
    title = "Claim 2: bad rounds bound regret"
    caption = (
        "Algorithm 2 on Bernoulli means (0.6, 0.4), 2,000 runs. Regret after T rounds is at most the integral of "
        "min{T, E[N_ε]} over ε, shaded in (a) for T = 100; the step at ε = 0.1 is the rounds in which both arms are "
        "equally likely. In (b) that integral is taken over the measured counts and rounded up, "
        "and C is the least constant with E[N_ε] ≤ C/ε at each ε measured. The integral is nearly tight, so "
        "the test is that regret is not clearly above it."
    )
    panels = (
        Panel("What is integrated", "ε", COUNT, "linear"),
        Panel("Regret under its bounds", ROUNDS, "$R_T$", "semilog"),
    )
    epsilons = np.geomspace(1e-6, 0.2, 400)
    horizons = np.array([10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000])

    def __init__(self, seed: int) -> None:
        found = measured(TWO_ARMS, ALGORITHM_2, seed, epsilons=[], horizon=100_000, runs=2000, times=self.horizons)
        self.regret = found.curves.regret[np.isin(found.curves.times, self.horizons)]
        self.counts = all_time_counts(TWO_ARMS, ALGORITHM_2, self.epsilons, seed, runs=2000)

    def _integrals(self, counts: Floats) -> Floats:
        return np.array([counts_to_regret(self.epsilons, counts, horizon) for horizon in self.horizons])

    def checks(self) -> list[Check]:
        shares = self.regret.mean / self._integrals(self.counts.mean)
        return [
            Check(
                "Claim 2",
                "regret is at most ∫ min{T, E[N_ε]} dε",
                f"it is {shares.min():.0%} to {shares.max():.0%} of that, for T from 10 to 100,000",
                # The bound is measured too, and at long horizons it is within a few standard errors of regret.
                not_above(self.regret, self._integrals(self.counts.mean + MARGIN * self.counts.se)),
            )
        ]

    def draw(self, charts: list[Chart]) -> None:
        (profile, regret), counts = charts, self.counts.mean
        shown, area = counts < 300, np.minimum(counts, 100)
        profile.series("bad rounds over all time", self.epsilons[shown], self.counts[shown], **look(ALGORITHM_2))
        profile.axes.fill_between(self.epsilons, area, color=style.RULE, label="the integral for T = 100")
        regret.series("regret", self.horizons, self.regret, **look(ALGORITHM_2, dots=True))
        predicted(regret, "the integral", self.horizons, self._integrals(counts))
        constant = float(np.nanmax(self.epsilons * counts))
        closed = [power_law_to_regret(constant, 1, horizon) for horizon in self.horizons]
        predicted(regret, f"C (1 + ln(T/C)), C = {number(constant)}", self.horizons, closed, ":")


class Commitment(ClaimFigure):
    name = "explore-then-commit"
    title = "Explore-then-commit: regret and its bounds"
    caption = (
        "Two Gaussian arms of variance 1, for 1,000 rounds and 10,000 runs. Too little exploration commits to the "
        "wrong arm, and too much is itself the cost (a). In (b), m is tuned to each gap by equation 6.5, which "
        "gives m = 1 below a gap of 0.063. The statements are those of chapter 6 of Lattimore and Szepesvári, "
        "Bandit Algorithms."
    )
    panels = (
        Panel(f"Against m, at a gap of {_FIXED_GAP}", "pulls of each arm before committing, $m$", "regret", "linear"),
        Panel("Against the gap, with m tuned", "gap, Δ", "regret", "linear"),
    )
    lengths = np.array([1, 5, 10, 20, 30, 45, 60, 80, 100, 125, 150, 175, 200, 250])
    gaps = np.array([0.02, 0.04, 0.06, 0.08, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1])

    def __init__(self, seed: int) -> None:
        def regret(gap: float, m: int) -> Any:
            arms, policy = [Gaussian(0, _SIGMA), Gaussian(-gap, _SIGMA)], f"{COMMITTER}:m={m}"
            return measured(arms, policy, seed, epsilons=[], horizon=_HORIZON, runs=10_000, times=[]).regret

        self.by_length = stacked(regret(_FIXED_GAP, m) for m in self.lengths)
        self.by_gap = stacked(regret(gap, explore_then_commit.m_for_gap(gap, _HORIZON, _SIGMA)) for gap in self.gaps)

    def checks(self) -> list[Check]:
        cases = [
            ("Theorem 6.1", "for any m", self.by_length, _theorem(self.lengths), "m from 1 to 250"),
            ("Equation 6.6", "with m tuned", self.by_gap, _tuned(self.gaps), "gaps from 0.02 to 1"),
        ]
        return [
            Check(
                source,
                f"explore-then-commit's regret is at most the bound, {tuning}",
                f"it is {min(regret.mean / bound):.0%} to {max(regret.mean / bound):.1%} of the bound, for {swept}",
                below(regret, bound),
            )
            for source, tuning, regret, bound, swept in cases
        ]

    def draw(self, charts: list[Chart]) -> None:
        lengths, gaps = charts
        every_length, every_gap = np.arange(1, self.lengths[-1] + 1), np.linspace(0.002, self.gaps[-1], 500)
        lengths.series("regret", self.lengths, self.by_length, **look(COMMITTER, dots=True))
        predicted(lengths, "Theorem 6.1", every_length, _theorem(every_length))
        gaps.series("regret", self.gaps, self.by_gap, **look(COMMITTER, dots=True))
        predicted(gaps, "equation 6.6", every_gap, _tuned(every_gap))


def _theorem(lengths: Floats) -> Floats:
    gaps = np.array([0, _FIXED_GAP])
    return np.array([explore_then_commit.regret_bound(gaps, int(m), _HORIZON, _SIGMA) for m in lengths])


def _tuned(gaps: Floats) -> Floats:
    return np.array([explore_then_commit.tuned_regret_bound(gap, _HORIZON, _SIGMA) for gap in gaps])
