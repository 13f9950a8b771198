"""The model of tracking Thompson sampling, which compares arms only at the same moment.

Where arms are alike, the arm that a reward x came from is a draw from the π_t of its decision, whatever x is. So
(x − baseline)(e_a − π_t) has mean 0 however the shared rate moves, and whichever rewards have yet to come. Those scores
are gathered into short periods, and each period updates the filters.

A period ends only once another decision has been made. Rewards that are sent together thus count together, and their
order does not matter. Until then the period's update is provisional, and is made on a copy of the filters.
"""

import math

from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.compiler import inlined
from acebandits.maths.tracker import HEAD_START, PRIOR_SPREAD, SPEEDS, Tracker, quasi_variances
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.settings import scratch, state


class TrackingModel(Model):
    """It shows the rule each arm's effect as its mean, the precision of that as its pulls, and `conversions` as t."""

    occasion: Floats = scratch()  # π_t.

    # As the last period left them.
    means: Matrix = state(shape=(len(SPEEDS), "arms"))
    covariances: Matrix = state(shape=(len(SPEEDS), "arms", "arms"))
    weights: Floats = state(shape=(len(SPEEDS),))
    conversions: float = state()  # The information so far, as a number of conversions at a low rate.
    decisions: float = state()
    last_seen: Floats = state()  # `conversions` at the last period that each arm took part in.

    # Of the period since.
    period: Floats = state(shape=(3,))  # Σ1, Σx and Σx² over its rewards.
    pairs: Matrix = state(shape=(3, "arms", "arms"))  # The same, where [a, b] is over a's rewards, weighted by π_t(b).
    is_due: bool = state(False)  # Whether it holds enough to update the filters,
    due_at: float = state()  # and the number of decisions when that was found.

    # These hold while `is_current`.
    tracker: Tracker = scratch()
    gathered: float = scratch()  # What the period adds to `conversions`.
    effects: History = scratch()
    is_current: bool = scratch()
    latest: Floats = scratch()  # π_t,
    has_latest: bool = scratch()  # once it has been worked out from `effects`.

    def prepare(self, totals: History) -> None:
        count = totals.arm_count
        for a in range(count):  # What tied an arm to the others no longer holds if it missed a period.
            for b in range(count):
                if self.last_seen[a] != self.last_seen[b]:
                    for speed in range(len(SPEEDS)):
                        self.covariances[speed * count + a, b] = 0.0
        rows.fill(self.last_seen, self.conversions)
        self.is_current = False
        self._look_at_period(totals, 0.0)

    @inlined
    def observe(self, totals: History, arm: int, pulls: float, total: float, squares: float, propensity: float) -> None:
        if self.is_due:
            if _decisions(totals) + pulls > self.due_at:
                self._end_period(totals)
            self.is_due = self.is_current = False
        self._add(totals, arm, pulls, total, squares)

    def amend(self, totals: History, arm: int, before: float, after: float, age: int) -> None:
        """Scores are sums, so the change can join the present period."""
        self._add(totals, arm, 0.0, after - before, after * after - before * before)
        self.is_current = False

    @inlined
    def _add(self, totals: History, arm: int, pulls: float, total: float, squares: float) -> None:
        totals.add(arm, pulls, total, squares)
        for power, amount in enumerate((pulls, total, squares)):
            self.period[power] += amount
            if amount:
                pairs = self.pairs[power * totals.arm_count + arm]
                for rival in range(len(pairs)):
                    pairs[rival] += amount * self.occasion[rival]

    @inlined
    def review(self, totals: History) -> None:
        """A period is kept far shorter than the fastest filter's memory, which grows as this square root."""
        if not self.is_due:
            self._look_at_period(totals, math.sqrt(self.conversions) / 2)

    @inlined
    def _look_at_period(self, totals: History, least: float) -> None:
        decisions = _decisions(totals)
        baseline, gain = _baseline_and_gain(totals, decisions)
        if gain**2 * _square_sum(self.period[0], self.period[1], self.period[2], baseline) > least:
            self.is_due, self.due_at, self.is_current = True, decisions, False

    def _end_period(self, totals: History) -> None:
        if not self.is_current:
            self._filter(totals)
        self.tracker.save(self.means, self.covariances, self.weights)
        self.conversions += self.gathered
        self.decisions = self.due_at
        rows.fill(self.last_seen, self.conversions)
        rows.fill(self.period, 0.0)
        self.pairs[:] = 0.0

    def _filter(self, totals: History) -> None:
        """Each reward compares its arm with each rival. Weighing it by its own square keeps a huge order in check."""
        tracker, pairs, count = self.tracker, self.pairs, totals.arm_count
        tracker.load(self.means, self.covariances, self.weights)
        tracker.start(PRIOR_SPREAD)
        self.gathered = 0.0
        if not self.is_due:
            return
        baseline, gain = _baseline_and_gain(totals, self.due_at)
        for a in range(count):
            tracker.score[a] = tracker.information[a, a] = 0.0
            for b in range(count):
                if b != a:
                    pulls, sums, squares = pairs[a, b], pairs[count + a, b], pairs[2 * count + a, b]
                    tracker.score[a] += gain * (sums - pairs[count + b, a] - baseline * (pulls - pairs[b, a]))
                    both = pulls + pairs[b, a], sums + pairs[count + b, a], squares + pairs[2 * count + b, a]
                    tracker.information[a, b] = -(gain**2) * _square_sum(*both, baseline) / 2
                    tracker.information[a, a] -= tracker.information[a, b]
        self.gathered = gain**2 * _square_sum(self.period[0], self.period[1], self.period[2], baseline)
        # Time passes with the decisions, so it does not depend on how often the filters are updated.
        conversions, earlier = self.conversions + self.gathered, min(self.decisions / self.due_at, 1.0)
        tracker.update(math.log((HEAD_START + conversions) / (HEAD_START + conversions * earlier)))

    def shown(self, totals: History) -> History:
        tracker, seen = self.tracker, self.effects
        if self.is_current:
            return seen
        self._filter(totals)
        tracker.merge()
        for arm in range(seen.arm_count):
            seen.sums[arm] = tracker.effects[arm]
        quasi_variances(tracker.covariance, rows.find_largest(seen.sums)[0], seen.pulls)
        seen.t = 1 + self.conversions + self.gathered
        for arm in range(seen.arm_count):
            seen.pulls[arm] = 1 / seen.pulls[arm]
            seen.sums[arm] *= seen.pulls[arm]
            self.rule.refresh(seen, arm)
        self.is_current, self.has_latest = True, False
        return seen

    work_out = Model.probabilities

    @inlined
    def probabilities(self, totals: History, out: Floats) -> None:
        if not (self.is_current and self.has_latest):
            self.work_out(totals, self.latest)
            self.has_latest = True
        rows.copy(self.latest, out)
        rows.copy(self.latest, self.occasion)

    def approximate(self, totals: History, out: Floats, depth: float) -> None:
        self.probabilities(totals, out)


@inlined
def _decisions(totals: History) -> float:
    return totals.t - 1 + rows.total(totals.pending)


@inlined
def _baseline_and_gain(totals: History, decisions: float) -> tuple[float, float]:
    """The mean reward, and a factor that makes effects relative: 1 for conversions, 1 over a typical order for revenue.

    A reward that has yet to come counts as 0 here. That can waste some information, but cannot bias a score.
    """
    baseline = rows.total(totals.sums) / (decisions + 1)
    unit = baseline * (1 - baseline)
    variance = max(rows.total(totals.squares) / (decisions + 1) - baseline**2, 0.0) + unit / (decisions + 1)
    return baseline, unit / variance if unit > 0 else 0.0


@inlined
def _square_sum(pulls: float, total: float, squares: float, baseline: float) -> float:
    """Σ(x − baseline)²."""
    return max(squares - 2 * baseline * total + baseline**2 * pulls, 0.0)
