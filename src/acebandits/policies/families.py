"""Policies that compare means by the Kullback-Leibler divergence of a family of reward distributions."""

import math
from typing import Literal, Self

from acebandits.errors import UnsupportedError, require
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import Lanes, where
from acebandits.maths.divergence import (
    exponential_kl,
    exponential_upper_bound,
    kl_to_reach,
    kl_upper_bound,
    poisson_kl,
    poisson_upper_bound,
)
from acebandits.policies.policy import Policy
from acebandits.policies.settings import Setting, parameter

BERNOULLI, GAUSSIAN, POISSON, EXPONENTIAL = range(4)
_NUMBERS = {"gaussian": GAUSSIAN, "poisson": POISSON, "exponential": EXPONENTIAL}


class KnownFamily(Policy):
    """Left as "auto", `family` is that of the arms; Bernoulli's divergence serves for all bounded rewards.

    `sd` is for the Gaussian family, in the user's units. Left out, it is the largest among the arms.
    """

    family: Literal["auto", "bernoulli", "gaussian", "poisson", "exponential"] = "auto"
    sd: float | None = parameter(None, least=1e-12, most=1e15)

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).pop("needs_bounded_rewards", None)  # The class's value is that of the default family.
        if self.family_number != BERNOULLI:
            vars(self)["needs_bounded_rewards"] = False

    def suited_to(self, setting: Setting) -> Self:
        policy, found = self, {name.lower() for name in setting.unbounded_families}
        if self.family == "auto" and found and not self.overrides:
            require(
                len(found) == 1 and found < _NUMBERS.keys(),
                f"{self.name} has no divergence for {' and '.join(setting.unbounded_families[:2])} rewards; name a "
                f"family to assume, as in {self.name}:family=gaussian, or use a policy such as ucb1.",
                UnsupportedError,
            )
            policy = self.replaced(family=found.pop())
        if policy.family_number == BERNOULLI:
            require(self.sd is None, f"{self.name}'s sd is for Gaussian rewards; add family=gaussian, or leave it out.")
            return super().suited_to(setting)
        require(
            policy.family == "gaussian" or (setting.low if setting.least_reward is None else setting.least_reward) >= 0,
            f"{policy} needs rewards of 0 or more; use family=gaussian.",
            UnsupportedError,
        )
        policy = policy.replaced(
            sd=(self.sd or setting.sd or setting.scale / 2) if policy.family == "gaussian" else None
        )
        vars(policy)["_reward_range"] = setting.low, setting.scale
        return super(KnownFamily, policy).suited_to(setting)

    @property
    def family_number(self) -> int:
        return _NUMBERS.get(self.family, BERNOULLI)

    @property
    def reward_variance(self) -> float:
        return (self.sd or 0.0) ** 2

    @property
    def reward_low(self) -> float:
        """These families' divergences are of means in the user's units, so rescaling has to be undone."""
        return float(vars(self).get("_reward_range", (0, 1))[0])

    @property
    def reward_scale(self) -> float:
        return float(vars(self).get("_reward_range", (0, 1))[1])


@inlined
def divergence_to_reach(rule: KnownFamily, mean: Lanes, best: Lanes) -> Lanes:
    """The divergence of a rescaled mean from a higher one, or else 0."""
    if rule.family_number == BERNOULLI:
        return kl_to_reach(mean, best)
    p, q = rule.reward_low + rule.reward_scale * mean, rule.reward_low + rule.reward_scale * best
    if rule.family_number == GAUSSIAN:
        return where(p < q, (q - p) * (q - p) / (2 * rule.reward_variance), 0.0)
    p, q = max(p, 0.0), max(q, 0.0)
    found = poisson_kl(p, q) if rule.family_number == POISSON else exponential_kl(p, q)
    return where(p < q, max(found, 0.0), 0.0)


@inlined
def upper_bound(rule: KnownFamily, mean: Lanes, most: Lanes) -> Lanes:
    """A rising function of the highest mean from which this rescaled one diverges by at most `most`."""
    if rule.family_number == BERNOULLI:
        return kl_upper_bound(mean, most)
    p = rule.reward_low + rule.reward_scale * mean
    if rule.family_number == GAUSSIAN:
        return p + math.sqrt(2 * rule.reward_variance * most)
    if rule.family_number == POISSON:
        return poisson_upper_bound(p, most)
    return exponential_upper_bound(p, most)
