"""Policies for arms whose means are linear in their features."""

from acebandits.policies.history import History
from acebandits.policies.policy import Policy
from acebandits.policies.settings import parameter, scratch


class LinearPolicy(Policy):
    """On a `Linear` bandit its model is one ridge regression for all the arms. Elsewhere each arm is its own feature.

    `sd` is the standard deviation of the noise, in the user's units.
    """

    ridge: float = parameter(1.0, least=1e-12, most=1e12)
    sd: float = parameter(1.0, least=1e-12, most=1e15)
    sigma: float = scratch()  # `sd` on the [0, 1] scale.
    prior_pulls: float = scratch()  # The ridge, unless the model has counted it among the pulls that it shows.

    def start(self, seen: History) -> None:
        self.sigma, self.prior_pulls = self.sd / seen.scale, self.ridge


def reads_arm_features(policy: Policy) -> bool:
    """A user's subclass that replaces a formula sees plain arms, as its formula is written for their totals."""
    return isinstance(policy, LinearPolicy) and not policy.overrides
