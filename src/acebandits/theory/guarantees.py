"""Which statements apply to which policy, and what they come to."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any

import numpy as np

from acebandits.errors import InputError
from acebandits.maths.threshold import exceeds
from acebandits.policies.history import History
from acebandits.policies.known_epsilon import KnownEpsilon
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy_state import PolicyState
from acebandits.policies.settings import Setting
from acebandits.theory import elimination, greedy, paced_imed, statements, thompson
from acebandits.theory import explore_then_commit as etc
from acebandits.theory.conversions import counts_to_regret
from acebandits.theory.finiteness import finiteness
from acebandits.theory.instance import Findings, Instance
from acebandits.theory.stopping.thompson import BetaThompsonBound

_COMMITTING = ("explore-then-commit", "tuned-explore-then-commit", "horizon-explore-then-commit")
_SETTING_M = ("m", "sd", "gap", "horizon")  # The tuned policies' other parameters do nothing but choose m.


def count_findings(policy: Any, instance: Instance, epsilon: float) -> Findings:
    """What is known about the policy's bad rounds at this ε."""
    if not instance.bad_arms(epsilon):
        yield statements.NO_BAD_ARM, 0.0
    elif policy.name in _RULES and not forgetting(policy):
        yield from _RULES[policy.name](policy, instance, epsilon)
    else:
        yield statements.NO_THEOREM, "we have no upper bound for this policy"


def infinite_findings(policy: Any, instance: Instance, epsilon: float) -> Findings:
    """Whether E[N_ε] is infinite, by the verdict that simulations use. This ε, unlike the others, is not rescaled."""
    proved = finiteness(policy, instance.bandit, epsilon)
    if proved.verdict != "infinite":
        return
    try:
        policy.suited_to(Setting.of(instance.bandit, (epsilon,), instance.horizon))
    except InputError as error:
        yield statements.BY_CONSTRUCTION, str(error).partition(";")[0]
        return
    consistent = policy.name in ("ucb1", "kl-ucb") and not instance.not_bernoulli and instance.means.max() < 1
    if policy.name in _COMMITTING and not _altered(policy, *_SETTING_M):
        yield statements.CLAIM_3_COMMITTED, math.inf
    elif consistent and not policy.splits_ties and not _altered(policy, "ties"):
        yield statements.CLAIM_3_CONSISTENT, math.inf
    else:
        yield replace(statements.BY_CONSTRUCTION, conditions=proved.reason), math.inf


def sharpest(policy: Any, instance: Instance, epsilon: float) -> tuple[float, str]:
    """The least upper bound, and its origin."""
    found = (
        (value, statement.origin)
        for statement, value in count_findings(policy, instance, epsilon)
        if statement.kind in ("upper", "up_to_horizon") and not isinstance(value, str)
    )
    return min(found, default=(math.inf, ""))


def regret_findings(policy: Any, instance: Instance) -> Findings:
    if policy.name in _COMMITTING:
        yield from _commitment(policy, instance)
    elif instance.endless or not instance.least_gap:
        yield statements.CLAIM_2, instance.endless or 0.0
    elif policy.name == "paced-imed":
        obstacle, horizon = _altered(policy, "epsilon") or instance.unbounded, int(instance.horizon)
        yield statements.PACED_REGRET, obstacle or instance.scale * paced_imed.regret_bound(instance.means, horizon)
    else:
        top = float(instance.gaps.max())
        own = policy.target / instance.scale if isinstance(policy, KnownEpsilon) else math.inf
        # A bound at the policy's own ε is one step, which we integrate exactly.
        grid = np.array([own, top]) if own < top else np.geomspace(top / instance.horizon, top, 256)
        counts, origins = zip(*(sharpest(policy, instance, epsilon) for epsilon in grid.tolist()), strict=True)
        regret = instance.scale * counts_to_regret(grid, np.array(counts), int(instance.horizon))
        idle = "" if min(counts[:-1]) < instance.horizon else "no bound on E[N_ε] is below the horizon"
        yield statements.CLAIM_2_OF_OURS if "ours" in origins else statements.CLAIM_2, idle or regret


def _commitment(policy: Any, instance: Instance) -> Findings:
    """The book's bounds for explore-then-commit, which need no ε."""
    m, gaps, sigma, scale = policy.m, instance.gaps, instance.sigma, instance.scale
    altered = _altered(policy, *_SETTING_M) or instance.heavy_tails
    wrong = float(etc.commit_probability(instance.positive_gaps, m, sigma).sum())
    yield statements.EQUATION_6_3, altered or min(1.0, wrong)
    if obstacle := altered or instance.endless:
        yield statements.THEOREM_6_1, obstacle
        return

    n, gap = int(instance.horizon), instance.least_gap
    yield statements.THEOREM_6_1, _still_exploring(m, instance) or scale * etc.regret_bound(gaps, m, n, sigma)
    no_pair = "" if instance.arm_count == 2 and gap else "it needs two arms with different means"
    yield statements.EQUATION_6_4, no_pair or scale * etc.loose_regret_bound(gap, m, n, sigma)
    untuned = no_pair or _other_m(m, etc.m_for_gap(gap, n, sigma))
    yield statements.EQUATION_6_6, untuned or scale * etc.tuned_regret_bound(gap, n, sigma)
    yield statements.GAP_FREE, untuned or scale * etc.gap_free_regret_bound(gap, n, sigma)
    untuned = "a gap is wider than the reward range" if instance.bad_arms(1) else ""
    untuned = untuned or _other_m(m, etc.m_for_horizon(n, sigma))
    yield statements.HORIZON_ONLY, untuned or scale * etc.horizon_regret_bound(len(gaps), n, sigma)


def _set_epsilon_greedy(policy: Any, instance: Instance, epsilon: float) -> Findings:
    own, obstacle = policy.epsilon / instance.scale, _known_epsilon_obstacle(policy, instance, epsilon)
    yield statements.THEOREM_1_SHARP, obstacle or _theorem_1(instance, own)[0]
    yield statements.THEOREM_1_CLOSED, obstacle or _theorem_1(instance, own)[1]
    if not _known_epsilon_obstacle(policy, instance, own):  # This one holds at every ε.
        epochs = elimination.forced_epochs(instance.arm_count, own)
        yield statements.FORCED_EXPLORATION, epochs * instance.bad_arms(epsilon)


def _optimistic(policy: Any, instance: Instance, epsilon: float) -> Findings:
    own, obstacle = policy.epsilon / instance.scale, _known_epsilon_obstacle(policy, instance, epsilon, "ties")
    yield statements.OPTIMISTIC, obstacle or _optimistic_bound(instance, own, policy.splits_ties)


def _paced_imed(policy: Any, instance: Instance, epsilon: float) -> Findings:
    own, obstacle = policy.epsilon / instance.scale, _known_epsilon_obstacle(policy, instance, epsilon)
    yield statements.PACED, obstacle or paced_imed.count_bound(instance.means, own)


def _epsilon_greedy(policy: Any, instance: Instance, epsilon: float) -> Findings:
    rate = policy.rate
    obstacle = _altered(policy, "rate", "ties") or instance.unbounded or ("" if rate else "it never explores")
    bound = obstacle or greedy.fixed_rate_bound(instance.gaps, epsilon, rate, policy.splits_ties)
    yield statements.FIXED_RATE, "exploration alone costs more than ε" if bound == math.inf else bound


def _gaussian_thompson(policy: Any, instance: Instance, epsilon: float) -> Findings:
    gaps, count = instance.positive_gaps, instance.arm_count
    other_sd = "" if policy.sd in (None, instance.scale) else f"it is proved only for sd={instance.scale:g}"
    obstacle = _altered(policy, "sd") or other_sd or instance.unbounded
    excluded = obstacle or instance.not_bernoulli
    yield statements.THEOREM_2_BERNOULLI, excluded or sum(thompson.odds_form(gaps, epsilon, instance.gaussian_odds))
    yield statements.THEOREM_2_EXPLICIT, obstacle or sum(thompson.constant_form(gaps, epsilon, thompson.EXPLICIT_C1))
    yield statements.THEOREM_2_PROVED, obstacle or sum(thompson.constant_form(gaps, epsilon, thompson.PROVED_C1))
    yield statements.COROLLARY_3_EXPLICIT, obstacle or thompson.gap_free_explicit(count, epsilon)
    yield statements.COROLLARY_3_PROVED, obstacle or thompson.gap_free_as_proved(count, epsilon)


def _beta_thompson(policy: Any, instance: Instance, epsilon: float) -> Findings:
    gaps, obstacle = instance.positive_gaps, _altered(policy) or instance.not_bernoulli
    yield statements.BETA_THOMPSON, obstacle or sum(thompson.odds_form(gaps, epsilon, thompson.beta_odds(gaps)))
    if obstacle:  # This one is compiled, so it is kept for where the quick one fails.
        unproved = _altered(policy, "alpha", "beta") or instance.unbounded
        yield statements.BETA_THOMPSON_ANY, unproved or _beta_thompson_at_the_start(policy, instance, epsilon)


def _beta_thompson_at_the_start(policy: Any, instance: Instance, epsilon: float) -> float:
    count = instance.arm_count
    bound = BetaThompsonBound(PolicyState(policy, count), History(count, instance.scale), instance.bandit)
    return float(bound.call("remaining", epsilon))


def _explore_then_commit(policy: Any, instance: Instance, epsilon: float) -> Findings:
    m, altered, bad = policy.m, _altered(policy, *_SETTING_M), exceeds(instance.gaps, epsilon)
    yield statements.FORCED_EXPLORATION, altered or m * int(bad.sum())
    wrong = min(1.0, etc.commit_probability(instance.gaps[bad], m, instance.sigma).sum())
    obstacle, committed = altered or instance.endless or _still_exploring(m, instance), instance.horizon - m * len(bad)
    yield statements.COMMITTED_ROUNDS, obstacle or m * bad.sum() + committed * wrong


_RULES: dict[str, Callable[[Any, Instance, float], Findings]] = {
    "set-epsilon-greedy": _set_epsilon_greedy,
    "optimistic-epsilon-greedy": _optimistic,
    "paced-imed": _paced_imed,
    "epsilon-greedy": _epsilon_greedy,
    "gaussian-thompson": _gaussian_thompson,
    "beta-thompson": _beta_thompson,
    **dict.fromkeys(_COMMITTING, _explore_then_commit),
}


# A bound at the policy's own ε serves every ε above it, so a curve needs it only once.
@lru_cache(maxsize=1)
def _theorem_1(instance: Instance, own: float) -> tuple[float, float]:
    return sum(elimination.sharp_form(instance.gaps, own)), sum(elimination.closed_form(instance.gaps, own))


@lru_cache(maxsize=1)
def _optimistic_bound(instance: Instance, own: float, split_ties: bool) -> float:
    return greedy.optimistic_bound(instance.means, own, split_ties)


def _altered(policy: Any, *free: str) -> str:
    """Proofs are for a policy's defaults, apart from the `free` parameters that they allow for."""
    for field in fields(policy):
        if field.init and field.name not in free and getattr(policy, field.name) != field.default:
            return f"it is proved only for {field.name}={field.default}"
    return ""


def _known_epsilon_obstacle(policy: Any, instance: Instance, epsilon: float, *free: str) -> str:
    """Why a bound that is proved at the policy's own ε does not hold at this ε, if it does not."""
    own = policy.epsilon / instance.scale
    if obstacle := _altered(policy, "epsilon", *free) or instance.unbounded:
        return obstacle
    if own >= 1:
        return "the policy's own ε is not below the width of the reward range"
    return f"ε is below the policy's own, {policy.epsilon:g}" if exceeds(own, epsilon) else ""


def _still_exploring(m: int, instance: Instance) -> str:
    rounds = m * instance.arm_count
    return f"exploring takes {rounds:,} rounds, more than the horizon" if rounds > instance.horizon else ""


def _other_m(m: int, needed: int) -> str:
    return "" if m == needed else f"it needs m={needed}"
