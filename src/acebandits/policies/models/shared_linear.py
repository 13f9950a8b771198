"""The model of a linear bandit: one ridge regression on the arms' features, which every reward teaches."""

import numpy as np

from acebandits.errors import require
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Table
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import load, padded_rows, store, zeros
from acebandits.maths.ridge import Ridges
from acebandits.policies.fields import Slot
from acebandits.policies.history import History
from acebandits.policies.linear import LinearPolicy
from acebandits.policies.models.base import Model
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import PolicyState


class SharedLinearModel(Model):
    """For an arm with the features x, it shows the mean x · V⁻¹b and the pulls 1 / xᵀV⁻¹x.

    All that it knows follows from the totals, so it has nothing of its own to save.
    """

    rule: LinearPolicy
    ridges: Ridges
    by_arm: Table  # The features.
    by_feature: Table
    loadings: Table  # By feature and arm: Sᵀx, where V⁻¹ = S Sᵀ. Its columns' products are the means' covariances.
    means: Floats
    estimates: History

    def __init__(self, policy: Policy, features: Table) -> None:
        arm_count, size = features.shape
        super().__init__(policy, PolicyState(policy, arm_count), arm_count)
        self.assign(ridges=Ridges(1, size), by_arm=padded_rows(arm_count, size))
        self.assign(by_feature=padded_rows(size, arm_count), loadings=padded_rows(size, arm_count))
        self.set_features(features)

    def set_features(self, features: Table) -> None:
        arm_count, size = features.shape
        require(
            (arm_count, size) == (len(self.by_arm), len(self.by_feature)),
            "the bandits drawn differ in their numbers of features; return the same number each time.",
        )
        self.by_arm[:, :size], self.by_feature[:, :arm_count] = features, np.transpose(features)

    @classmethod
    def own_fields(cls, policy: Policy) -> dict[str, Slot]:
        tables = dict.fromkeys(("by_arm", "by_feature", "loadings"), Slot(Table, shape=(1, 1)))
        return {"ridges": Slot(Ridges), **tables, "means": Slot(Floats), "estimates": Slot(History)}

    def prepare(self, totals: History) -> None:
        self.rule.start(totals)
        self.rule.prior_pulls = 0.0
        self.ridges.factors[:] = 0.0
        self.ridges.coefficients[:] = 0.0
        for place in range(self.ridges.size):
            self.ridges.start(0, place, self.rule.ridge)
        for arm in range(totals.arm_count):
            if totals.pulls[arm]:
                self._learn(arm, totals.pulls[arm], totals.sums[arm])

    @inlined
    def observe(self, totals: History, arm: int, pulls: float, total: float, squares: float, propensity: float) -> None:
        totals.add(arm, pulls, total, squares)
        self._learn(arm, pulls, total)

    @inlined
    def _learn(self, arm: int, pulls: float, total: float) -> None:
        ridges = self.ridges
        rows.copy(self.by_arm[arm], ridges.x)
        ridges.focus()
        ridges.variance(0)
        ridges.learn(0, pulls, total - pulls * ridges.mean(0))

    def review(self, totals: History) -> None:
        """Its rules have nothing to review."""

    @inlined
    def uniform_share(self, totals: History) -> float:
        return min(self.rule.min_share * totals.arm_count, 1.0)

    @inlined
    def combine(self, table: Table, weights: Floats, count: int, out: Floats) -> None:
        """For each arm, the weighted sum of its entries in the first `count` rows of a table."""
        for start in blocks(len(out)):
            total = zeros()
            for place in blocks(count, 1):
                total += weights[place] * load(table[place], start)
            store(out, start, total)

    @inlined
    def estimate(self) -> None:
        """Set `means` and `loadings`."""
        size, factor = self.ridges.size, self.ridges.factors
        self.combine(self.by_feature, self.ridges.coefficients[0], size, self.means)
        for start in blocks(len(self.means)):
            for column in blocks(size, 1):
                total = zeros()
                for place in blocks(size, 1):
                    total += factor[place, column] * load(self.by_feature[place], start)
                store(self.loadings[column], start, total)

    @inlined
    def shown(self, totals: History) -> History:
        self.estimate()
        seen = self.estimates
        for start in blocks(seen.arm_count):
            variance = zeros() + 1e-200  # An arm whose features are all 0 is known for certain.
            for column in blocks(self.ridges.size, 1):
                variance += load(self.loadings[column], start) * load(self.loadings[column], start)
            store(seen.pulls, start, 1 / variance)
            store(seen.sums, start, load(self.means, start) * load(seen.pulls, start))
        seen.t = totals.t
        return seen
