"""A linear model of the context for each arm, under which any rule that reads only totals becomes contextual.

At a context x the rule is shown each arm's predicted reward as its mean, 1/(xᵀV⁻¹x) as its pulls, and the noise that
the residuals show as its spread. An arm's intercept is free, and a ridge draws its other coefficients towards 0, so a
segment is taken to be like the rest until its rewards say otherwise. The ridge is learnt too.
"""

import math

from acebandits.errors import LimitError, require
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import LANES, count_true, lane_numbers, load, seldom, store, where
from acebandits.limits import MAX_SIMULATED_FEATURE_STATE
from acebandits.maths.ridge import Ridges, row_width
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import PolicyState
from acebandits.policies.settings import scratch, state

INTERCEPT_RIDGE = 1e-6
LEAST_RIDGE = 1.0  # It starts here, with coefficients that are about as large as the noise.
FIRST_NOISE = 0.25  # The variance that is assumed at first. It counts as one reward.
# The ridge is this share of the likeliest one. Too large a ridge hides differences by segment, and stops their search.
CAUTION = 0.3
RETUNED_A_ROUND = 4  # Coefficients of each arm that move to a new ridge. Each costs as much as learning a reward.
SETTLING = 30.0  # The conversions after which drift is followed at half of the full speed.


def _width(policy: Policy) -> int:
    return row_width(policy.feature_count + 1)


class ContextualModel(Model):
    """The caller writes `context`: features from 0 to 1, with NaN for any that is unknown."""

    occasion: Floats = scratch(shape=lambda policy: (policy.feature_count,))  # The context.

    factors: Matrix = state(shape=lambda policy: ("arms", policy.feature_count + 1, _width(policy)))
    coefficients: Matrix = state(shape=lambda policy: ("arms", _width(policy)))
    ridges: Floats = state()  # By arm; 0 until it has started.
    behind: Floats = state()  # The ridges of its first so many coefficients are still short of that,
    shortfalls: Floats = state()  # by this much.

    ridge: float = state(LEAST_RIDGE)  # For all arms, as last learnt.
    next_tuning: float = state(lambda policy: 20.0 + policy.feature_count)
    residual_squares: float = state(FIRST_NOISE)
    # The sum and the number of each feature's known values. Their mean stands in for one that is unknown.
    feature_sums: Floats = state(shape=lambda policy: (_width(policy),))
    feature_counts: Floats = state(shape=lambda policy: (_width(policy),))

    is_bounded: bool = scratch()
    regressions: Ridges = scratch()
    at_context: History = scratch()
    is_current: bool = scratch()  # Whether `at_context` holds for the features in `regressions.x`.

    def __init__(self, policy: Policy, rule: PolicyState, arm_count: int) -> None:
        require(
            arm_count * policy.feature_count**2 <= MAX_SIMULATED_FEATURE_STATE,
            f"{arm_count:,} arms can have at most {math.isqrt(MAX_SIMULATED_FEATURE_STATE // arm_count):,} features, "
            f"not {policy.feature_count:,}; use fewer arms or fewer features.",
            LimitError,
        )
        super().__init__(policy, rule, arm_count)
        self.regressions = Ridges(arm_count, policy.feature_count + 1)
        self.regressions.assign(factors=self.factors, coefficients=self.coefficients)
        self.assign(context=self.occasion, is_bounded=policy.needs_bounded_rewards)

    def prepare(self, totals: History) -> None:
        features = len(self.context)
        for arm in range(totals.arm_count):
            if not self.ridges[arm]:
                self.ridges[arm] = self.ridge
                for place in range(features + 1):
                    self.regressions.start(arm, place, self.ridge if place < features else INTERCEPT_RIDGE)
        self.at_context.scale, self.at_context.t, self.is_current = totals.scale, totals.t, False
        self.regressions.focus()  # What it had worked out no longer holds.
        self.rule.start(self.at_context)

    @inlined
    def focus(self) -> None:
        """Put the context in `regressions.x`, with a 1 after it for the intercept."""
        x, features, is_same = self.regressions.x, len(self.context), True
        for start in blocks(features + 1):
            values = load(self.context, start)
            if seldom(count_true(values == values) < LANES):
                usual = load(self.feature_sums, start) / max(load(self.feature_counts, start), 1.0)
                values = where(values == values, values, usual)
            beyond = where(lane_numbers() == features - start, 1.0, 0.0)
            values = where(lane_numbers() < features - start, values, beyond)
            is_same &= count_true(values == load(x, start)) == LANES
            store(x, start, values)
        if not is_same:
            self.is_current = False
            self.regressions.focus()

    def shown(self, totals: History) -> History:
        seen, noise = self.at_context, self.residual_squares / totals.t
        rows.copy(totals.pending, seen.pending)
        self.focus()
        if not self.is_current:
            for arm in range(seen.arm_count):
                mean, pulls = self.regressions.mean(arm), 1 / self.regressions.variance(arm)
                if self.is_bounded:
                    mean = min(max(mean, 0.0), 1.0)
                pulls = pulls if totals.pulls[arm] else 0.0
                seen.pulls[arm], seen.sums[arm], seen.squares[arm] = pulls, pulls * mean, pulls * (mean * mean + noise)
            seen.t, self.is_current = totals.t, True
            for arm in range(seen.arm_count):
                self.rule.refresh(seen, arm)
            self.rule.review(seen)
        return seen

    @inlined
    def observe(self, totals: History, arm: int, pulls: float, total: float, squares: float, propensity: float) -> None:
        self.focus()
        regressions = self.regressions
        variance = regressions.known_variance(arm)
        predicted = regressions.mean(arm) + self.common()
        score = total - pulls * predicted
        surprise = score / (1 + pulls * variance)  # The part of the score that the arm's own uncertainty leaves.
        self.residual_squares += max(squares - total * total / pulls, 0.0) + score * surprise / pulls
        regressions.learn(arm, pulls, score)
        totals.add(arm, pulls, total, squares)
        self.follow(totals, surprise, pulls)
        for start in blocks(len(self.context)):
            values = load(self.context, start)
            store(self.feature_sums, start, load(self.feature_sums, start) + where(values >= 0, values, 0.0))
            store(self.feature_counts, start, load(self.feature_counts, start) + where(values >= 0, 1.0, 0.0))
        self.is_current = False
        if totals.t > self.next_tuning or rows.largest(self.behind) > 0:
            self._retune(totals)

    def predict(self, totals: History, means: Floats, variances: Floats) -> None:
        """Each arm's mean at the context, less what they all share, and the variance of that estimate."""
        self.focus()
        for arm in range(totals.arm_count):
            means[arm] = self.regressions.mean(arm)
            variances[arm] = self.regressions.variance(arm) * self.residual_squares / totals.t

    def amend(self, totals: History, arm: int, before: float, after: float, age: int) -> None:
        self.focus()
        self.regressions.variance(arm)
        predicted = self.regressions.mean(arm) + self.common()
        self.regressions.learn(arm, 0.0, after - before)
        change = (after - predicted) ** 2 - (before - predicted) ** 2
        self.residual_squares = max(self.residual_squares + change, FIRST_NOISE)
        totals.add(arm, 0.0, after - before, after * after - before * before)
        self.follow(totals, after - before, 1.0)
        self.is_current = False

    @inlined
    def common(self) -> float:
        """What all arms gain now, at the context in focus, beyond their own models."""
        return 0.0

    @inlined
    def follow(self, totals: History, surprise: float, pulls: float) -> None:
        """Let `common` learn."""

    @inlined
    def review(self, totals: History) -> None:
        """The rule reviews when it is shown a context."""

    def _retune(self, totals: History) -> None:
        """Move the arms to a new ridge a few coefficients at a time, so that no round costs over arms × features²."""
        if not rows.largest(self.behind):
            self._estimate_ridge(totals)
            for arm in range(totals.arm_count):
                self.shortfalls[arm], self.ridges[arm] = self.ridge - self.ridges[arm], self.ridge
                self.behind[arm] = len(self.context) if self.shortfalls[arm] else 0
        for arm in range(totals.arm_count):
            for _ in range(min(int(self.behind[arm]), RETUNED_A_ROUND)):
                self.behind[arm] -= 1
                self.regressions.add_ridge(arm, int(self.behind[arm]), self.shortfalls[arm])

    def _estimate_ridge(self, totals: History) -> None:
        """One step of MacKay's evidence update. Steps grow ever rarer."""
        regressions, features = self.regressions, len(self.context)
        self.next_tuning = 1.5 * totals.t + features
        # The prior is two coefficients, each of 30% of the mean reward.
        determined, squares = 2.0, 2 * (0.3 * (abs(rows.total(totals.sums)) + 1) / (totals.t + 1)) ** 2
        for arm in range(totals.arm_count):
            for place in range(features):
                determined += 1 - self.ridges[arm] * regressions.own_variance(arm, place)
                squares += self.coefficients[arm, place] ** 2
        ratio = CAUTION * self.residual_squares / totals.t * determined / squares / self.ridge
        if not 0.5 < ratio < 2:
            self.ridge = max(self.ridge * min(max(ratio, 0.25), 8.0), LEAST_RIDGE)

    def warm(self, totals: History, past: History) -> None:
        """Earlier totals say what each arm does at the context in hand, which should be an average one."""
        self.call("prepare", totals)
        for arm in past.pulls.nonzero()[0].tolist():
            self.call("observe", totals, arm, past.pulls[arm], past.sums[arm], past.squares[arm], math.nan)


class DriftingModel(ContextualModel):
    """A linear model that all arms share follows their recent residuals, by normalised least mean squares.

    What moves all arms together goes into that, so it is not credited to the arm that happened to be pulled.
    """

    shared: Floats = state(shape=lambda policy: (policy.feature_count + 1,))

    @inlined
    def common(self) -> float:
        return rows.dot(self.shared, self.regressions.x)

    @inlined
    def follow(self, totals: History, surprise: float, pulls: float) -> None:
        """With a memory of about √t rounds, its lag and its noise both fade as fast as the arms' own errors."""
        x = self.regressions.x
        # At first a residual says more of its arm's error than of drift. With rare conversions, `signal` counts them.
        signal = (abs(rows.total(totals.sums)) + 1) ** 2 / self.residual_squares
        step = surprise * signal / ((signal + SETTLING) * (math.sqrt(totals.t + 100) + pulls) * rows.dot(x, x))
        for start in blocks(len(x)):
            store(self.shared, start, load(self.shared, start) + step * load(x, start))
