"""Proposition 2's pair of hard bandits, built for a policy by simulating it."""

from collections.abc import Iterator

import numpy as np

from acebandits.bandits.bandit import Bandit
from acebandits.policies.catalogue import PolicyLike, as_policy
from acebandits.policies.known_epsilon import KnownEpsilon
from acebandits.policies.settings import Setting
from acebandits.simulation.simulate import simulate
from acebandits.theory import lower, statements
from acebandits.theory.bound import Bounds
from acebandits.theory.instance import Instance


def hard_instances(
    policy: PolicyLike, arm_count: int, epsilon: float, least_gap: float = 0.0, *, runs: float = 1000, seed: int = 0
) -> lower.HardInstances:
    """Two Bernoulli bandits, on at least one of which the policy must have many bad rounds.

    Their positive gaps are at least `least_gap`. The second raises the rival that the policy pulled least, over
    `runs` runs on the first. The bound holds for any rival pulled no more than the rivals' average.
    """
    chosen = as_policy(policy)

    def expected_pulls(bandit: Bandit, horizon: int) -> np.ndarray:
        tuned = chosen.suited_to(Setting.of(bandit, (epsilon,), horizon))
        result = simulate(bandit, tuned, epsilons=[], horizon=horizon, runs=runs, seed=seed, stress=False, times=[])
        return np.asarray(result[0].pulls.mean)

    return lower.hard_instances(expected_pulls, arm_count, epsilon, least_gap)


def hard_instances_for(found: Bounds) -> Iterator[tuple[str, lower.HardInstances]]:
    """The pair behind the worst cases in `found`, for each policy and ε: Proposition 2's, or else Corollary 2's."""
    instance = Instance(found.bandit, found.horizon)
    applies = {(bound.source, bound.epsilon) for bound in found.of_kind("worst_case")}
    for policy, epsilon in found.cases:
        if (statements.COROLLARY_2.source, epsilon) in applies:
            least_gap = instance.least_gap if (statements.PROPOSITION_2.source, epsilon) in applies else 0.0
            if isinstance(policy, KnownEpsilon):  # The pair's rewards are 0 and 1, whatever the user's are.
                policy = policy.replaced(epsilon=policy.target / instance.scale)
            yield str(policy), hard_instances(policy, instance.arm_count, epsilon / instance.scale, least_gap)
