"""The model of a linear bandit: one ridge regression on the arms' features, which every reward teaches."""

import math

import numpy as np

from acebandits.errors import require
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import Lanes, load, padded, padded_rows, store, zeros
from acebandits.maths.ridge import potter_steps
from acebandits.policies.history import History
from acebandits.policies.linear import LinearPolicy
from acebandits.policies.models.base import Model
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import PolicyState
from acebandits.policies.settings import scratch


class SharedLinearModel(Model):
    """For an arm with the features x, it shows the mean x · V⁻¹b and the pulls 1 / xᵀV⁻¹x.

    The arms are fixed, so it updates their `means` and `loadings` directly, and a round costs arms × features. All that
    it knows follows from the totals, so it has nothing of its own to save.
    """

    rule: LinearPolicy
    features: Matrix = scratch(shape=(1, 1))  # By feature and arm, once `__init__` has made room.
    # Likewise: Sᵀx, where V⁻¹ = S Sᵀ. Its columns' products are the means' covariances.
    loadings: Matrix = scratch(shape=(1, 1))
    pulled: Floats = scratch()  # Room for one column of `loadings`.
    means: Floats = scratch()
    estimates: History = scratch()

    def __init__(self, policy: Policy, features: Matrix) -> None:
        arm_count, size = features.shape
        super().__init__(policy, PolicyState(policy, arm_count), arm_count)
        self.assign(features=padded_rows(size, arm_count), loadings=padded_rows(size, arm_count), pulled=padded(size))
        self.set_features(features)

    def set_features(self, features: Matrix) -> None:
        require(
            features.shape == (len(self.means), len(self.features)),
            "the bandits drawn differ in their numbers of features; return the same number each time.",
        )
        self.features[:, : len(features)] = np.transpose(features)

    def prepare(self, totals: History) -> None:
        self.rule.start(totals)
        self.rule.prior_pulls = 0.0
        rows.fill(self.means, 0.0)
        for place in range(len(self.features)):
            for start in blocks(totals.arm_count):
                store(self.loadings[place], start, load(self.features[place], start) / math.sqrt(self.rule.ridge))
        for arm in range(totals.arm_count):
            if totals.pulls[arm]:
                self._learn(arm, totals.pulls[arm], totals.sums[arm])

    @inlined
    def observe(self, totals: History, arm: int, pulls: float, total: float, squares: float, propensity: float) -> None:
        totals.add(arm, pulls, total, squares)
        self._learn(arm, pulls, total)

    @inlined
    def _learn(self, arm: int, pulls: float, total: float) -> None:
        variance = 0.0
        for place in blocks(len(self.pulled), 1):
            self.pulled[place] = self.loadings[place, arm]
            variance += self.pulled[place] * self.pulled[place]
        shrinkage, step = potter_steps(variance, pulls, total - pulls * self.means[arm])
        for start in blocks(len(self.means)):
            covariances = self.combined(self.pulled, start)
            store(self.means, start, load(self.means, start) + step * covariances)
            for place in blocks(len(self.pulled), 1):
                row = self.loadings[place]
                store(row, start, load(row, start) - shrinkage * covariances * self.pulled[place])

    @inlined
    def combined(self, weights: Floats, start: int) -> Lanes:
        """For a block of arms, the weighted sum of their loadings."""
        total = zeros()
        for place in blocks(len(weights), 1):
            total += weights[place] * load(self.loadings[place], start)
        return total

    def review(self, totals: History) -> None:
        """Its rules have nothing to review."""

    @inlined
    def uniform_share(self, totals: History) -> float:
        return min(self.rule.min_share * totals.arm_count, 1.0)

    @inlined
    def shown(self, totals: History) -> History:
        seen = self.estimates
        for start in blocks(seen.arm_count):
            variance = zeros() + 1e-200  # An arm whose features are all 0 is known for certain.
            for place in blocks(len(self.loadings), 1):
                variance += load(self.loadings[place], start) * load(self.loadings[place], start)
            store(seen.pulls, start, 1 / variance)
            store(seen.sums, start, load(self.means, start) * load(seen.pulls, start))
        seen.t = totals.t
        return seen
