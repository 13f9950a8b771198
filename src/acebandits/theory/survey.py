"""Every bound for a bandit and some policies, in the user's units."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from acebandits.bandits.arms import Arm
from acebandits.bandits.bandit import Bandit, as_bandit
from acebandits.errors import as_list, finite_number, require
from acebandits.jit.arrays import Floats
from acebandits.limits import MAX_EPSILONS, checked_horizon
from acebandits.maths.threshold import TIE_MARGIN, exceeds
from acebandits.policies.builtin._planned_commitment import PlannedCommitment
from acebandits.policies.catalogue import Labelled, Policies, PolicyLike, as_policy, labelled_policies
from acebandits.policies.known_epsilon import KnownEpsilon
from acebandits.policies.settings import Setting
from acebandits.theory import explore_then_commit as etc
from acebandits.theory import lower, paced_imed, statements
from acebandits.theory.bound import Bound, Bounds
from acebandits.theory.guarantees import count_findings, infinite_findings, regret_findings, sharpest
from acebandits.theory.instance import Findings, Instance

_USUAL_POLICIES = ("set-epsilon-greedy", "optimistic-epsilon-greedy", "gaussian-thompson", "beta-thompson")


def bounds(
    bandit: Bandit | Iterable[Arm | float],
    policies: Policies | None = None,
    *,
    epsilons: Iterable[float] | float | None = None,
    horizon: float = 100_000,
) -> Bounds:
    """All the bounds on these policies, and the limits on every policy.

    Without `policies` it takes the four with finite bounds on E[N_ε], and explore-then-commit with each tuned
    m. A policy that takes ε and is given none is tuned to each of `epsilons` in turn. Those default to the
    policies' own, or else to a tenth of the least gap. Only regret and "up_to_horizon" depend on `horizon`.
    """
    instance = Instance(as_bandit(bandit), checked_horizon(horizon))
    chosen = labelled_policies(_usual_policies(instance) if policies is None else policies)
    if epsilons is None:
        own = [policy.epsilon for policy, _ in chosen if isinstance(policy, KnownEpsilon) and policy.epsilon]
        epsilons = own or float(f"{instance.scale * (instance.least_gap or 1) / 10:.6g}")
    measured = list(dict.fromkeys(_epsilons(epsilons, instance)))

    tunings = [tuning for policy in chosen for tuning in _tunings(policy, instance, measured)]
    entries: list[Bound] = []
    for tuned, own_epsilons in tunings:
        policy = tuned.policy
        for epsilon in own_epsilons:
            entries += _records(count_findings(policy, instance, epsilon / instance.scale), tuned, epsilon)
            entries += _records(infinite_findings(policy, instance, epsilon), tuned, epsilon)
        entries += _records(regret_findings(policy, instance), tuned)
    for epsilon in measured:
        entries += _records(_worst_cases(instance, epsilon / instance.scale), epsilon=epsilon)
    entries += _records(_limits(instance))
    cases = tuple((tuned.policy, epsilon) for tuned, own_epsilons in tunings for epsilon in own_epsilons)
    return Bounds(instance.bandit, instance.horizon, cases, tuple(dict.fromkeys(entries)))


def sharpest_upper_bound(
    bandit: Bandit | Iterable[Arm | float],
    policy: PolicyLike,
    epsilons: Iterable[float] | float,
    horizon: float = math.inf,
) -> Floats:
    """The least upper bound on E[N_ε(horizon)] at each ε, and infinity where no statement gives one."""
    instance = Instance(as_bandit(bandit), checked_horizon(horizon))
    return np.array(
        [
            sharpest(tuned.policy, instance, epsilon / instance.scale)[0]
            for tuned, own_epsilons in _tunings(Labelled(as_policy(policy)), instance, _epsilons(epsilons, instance))
            for epsilon in own_epsilons
        ]
    )


def _worst_cases(instance: Instance, epsilon: float) -> Findings:
    for statement, least_gap in (statements.PROPOSITION_2, instance.least_gap), (statements.COROLLARY_2, 0.0):
        gap = lower.hard_gap(epsilon, least_gap)
        if instance.arm_count == 1:
            yield statement, "there is only one arm"
        elif exceeds(3 * epsilon, lower.LARGEST_HARD_GAP):
            yield statement, "ε is above 1/24 of the reward range"
        elif exceeds(gap, lower.LARGEST_HARD_GAP):
            yield statement, "the least gap is above 1/8 of the reward range"
        else:
            yield statement, lower.pair_bound(instance.arm_count, gap)


def _limits(instance: Instance) -> Findings:
    inapplicable = lower.shared_features(instance.bandit) if instance.least_gap else "no arm is suboptimal"
    obstacle = instance.not_bernoulli or inapplicable
    constant = inapplicable or lower.lai_robbins_constant(instance.bandit)
    yield statements.LAI_ROBBINS, constant
    yield statements.PROPOSITION_3_ANY_MEANS, obstacle or constant
    outside = "a mean is outside [¼, ¾]" if exceeds(abs(instance.means - 0.5), 0.25).any() else ""
    yield (statements.PROPOSITION_3, obstacle or outside or instance.scale * lower.inverse_gap_constant(instance.gaps))
    yield statements.KNOWN_EPSILON_LIMIT, obstacle or paced_imed.count_constant(instance.means)
    yield statements.PROPOSITION_4, math.inf


def _records(findings: Findings, policy: Labelled | None = None, epsilon: float | None = None) -> Iterator[Bound]:
    name = None if policy is None else str(policy)
    for statement, outcome in findings:
        value, reason = (None, outcome) if isinstance(outcome, str) else (float(outcome), None)
        yield Bound(**vars(statement), policy=name, epsilon=epsilon, value=value, reason=reason)


def _epsilons(epsilons: Iterable[float] | float, instance: Instance) -> list[float]:
    given = as_list(epsilons, "epsilons", MAX_EPSILONS)
    numbers = [finite_number(epsilon, "epsilon") for epsilon in given]
    least = TIE_MARGIN * instance.scale
    for number in numbers:
        require(number >= least, f"epsilon is {number:g}; give a number of at least {least:g}.")
    return numbers


def _usual_policies(instance: Instance) -> list[str]:
    usual = list(_USUAL_POLICIES)
    if instance.endless or instance.heavy_tails:
        return usual
    horizon, sigma = int(instance.horizon), instance.sigma
    lengths = {etc.m_for_horizon(horizon, sigma)}
    if instance.arm_count == 2 and instance.least_gap:
        lengths.add(etc.m_for_gap(instance.least_gap, horizon, sigma))
    return usual + [f"explore-then-commit:m={m}" for m in sorted(lengths)]


def _tunings(given: Labelled, instance: Instance, epsilons: list[float]) -> list[tuple[Labelled, list[float]]]:
    """The policy as it would run, with the ε values at which to judge it."""
    policy = given.policy
    if isinstance(policy, PlannedCommitment):
        policy = policy.suited_to(Setting.of(instance.bandit, horizon=instance.horizon))
    if not isinstance(policy, KnownEpsilon) or policy.epsilon:
        return [(Labelled(policy, given.label), epsilons)]
    return [(tuned, [epsilon]) for tuned, epsilon in zip(given.for_each(epsilons), epsilons, strict=True)]
