"""Off-policy evaluation: what another policy would have earned on the logged traffic."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from acebandits.audits.doubly_robust import doubly_robust
from acebandits.audits.logs import ROUNDING, Log, Stretch, as_read
from acebandits.audits.split import FALSE_ALARM_RATE, SplitCheck
from acebandits.errors import finite_number, require, suggestion
from acebandits.inference.betting import centre, margin
from acebandits.jit.arrays import Array

Split = str | Sequence[float] | Mapping[str, float]
Target = Split | int | Sequence[Sequence[float]] | Array

LEAST_EFFECTIVE_SIZE = 30
# The share of the target's decisions that may lack support in the log. The interval allows for any reward there.
MOST_UNCOVERED = 0.05


@dataclass(frozen=True)
class TargetValue:
    """The target's mean reward. With a `refusal` there is no interval, and no estimate to rely on."""

    probabilities: dict[str, float]  # averaged over the rows, if they differ
    ips: float | None = None
    snips: float | None = None
    effective_size: float | None = None
    low: float | None = None
    high: float | None = None
    refusal: str | None = None
    by_row: bool = False
    doubly_robust: float | None = None
    doubly_robust_low: float | None = None
    doubly_robust_high: float | None = None


def target_probabilities(target: Target, names: Sequence[str]) -> Array:
    """From "uniform", an arm's name, a probability for each arm in order, or probabilities by name."""
    shares = _amounts(target, names, "the target")
    require(
        abs(shares.sum() - 1) < max(ROUNDING, 0.005 * min(len(names), 10)),
        "the target's probabilities are not a distribution; give numbers of 0 or more that add up to 1.",
    )
    return np.asarray(shares / shares.sum())


def expected_shares(split: Split, names: Sequence[str]) -> Array:
    """From "even", or amounts in any unit, such as "90,10" or "control=90,new=10"."""
    amounts = _amounts(split, names, "the expected split")
    require(amounts.min() > 0, f"the expected split must give a share to each of {', '.join(names[:30])}.")
    return np.asarray(amounts / amounts.sum())


def _amounts(given: Target, names: Sequence[str], what: str) -> Array:
    if np.isscalar(given):  # arms are often numbered
        given = as_read(given)
    if isinstance(given, str):
        if given in ("uniform", "even") and given not in names:
            return np.full(len(names), 1 / len(names))
        if given in names or not re.search(r"[,=]|^\d+[/:]\d", given):
            return _amounts({given: 1.0}, names, what)
        if "=" in given:
            entries = (entry.rpartition("=") for entry in given.split(","))
            return _amounts({name: _share(share, what) for name, _, share in entries}, names, what)
        values: Sequence[object] = re.split("[,/:]", given)
    elif isinstance(given, Mapping):
        by_name = {as_read(name): share for name, share in given.items()}
        for name in by_name:
            require(name in names, f"{what} names {name!r}, which is not an arm; {suggestion(name, names)}")
        values = [by_name.get(name, 0.0) for name in names]
    else:
        values = np.ravel(given).tolist()
    amounts = np.array([_share(value, what) for value in values])
    require(
        len(amounts) == len(names) and amounts.min() >= 0,
        f"{what} needs a share of 0 or more for each of {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}.",
    )
    return amounts


def _share(value: object, what: str) -> float:
    return finite_number(re.sub(r"%\s*$", "e-2", value) if isinstance(value, str) else value, f"a share of {what}")


def target_value(log: Log, fixed: Array | None, split: SplitCheck | None, confidence: float) -> TargetValue:
    """Of the `fixed` split, or else of the log's own target."""
    target = np.broadcast_to(fixed, (len(log), len(log.names))) if fixed is not None else log.target
    assert target is not None
    if fixed is None:
        fixed = target.mean(axis=0) if target.ndim == 2 else np.bincount(target, minlength=len(log.names)) / len(log)
    value = TargetValue(dict(zip(log.names, fixed.tolist(), strict=True)), by_row=log.target is not None)
    if split is None:
        return replace(value, refusal="the log has no probabilities")
    weights = np.empty(len(log))
    for part in log.stretches():
        weights[part.rows] = _probability_of(part.arms, target[part.rows]) / np.maximum(part.chosen, 1e-100)
    known = ~np.isnan(log.rewards)
    total = float(weights.sum(where=known))
    if total == 0:
        return replace(value, effective_size=0.0, refusal="the log has no reward for any arm of the target")
    size = total**2 / float(np.square(weights).sum(where=known))
    value = replace(value, effective_size=size)
    doublings = max(0, math.ceil(math.log2(weights.max()) - 1e-9))
    uncovered = _uncovered(log, target, 2.0**doublings)
    if uncovered > MOST_UNCOVERED:
        reason = f"the logged policy gave next to no chance to {uncovered:.0%} of what the target would do"
        return replace(value, refusal=reason)

    floor, scale = log.reward_range[0], log.reward_range[1] - log.reward_range[0]
    mean = float((weights * log.rewards).sum(where=known)) / total
    snips = floor + scale * mean
    value = replace(value, ips=snips * total / int(known.sum()), snips=snips)
    estimate, least, most = (floor + scale * x for x in doubly_robust(log, target, weights, uncovered, confidence))
    value = replace(value, doubly_robust=estimate)
    if refusal := _refusal(value, split, weights):
        return replace(value, refusal=refusal)
    low, high = (floor + scale * x for x in _limits(weights, log.rewards, mean, doublings, uncovered, confidence))
    return replace(value, low=low, high=high, doubly_robust_low=least, doubly_robust_high=most)


def _probability_of(arms: Array, policy: Array) -> Array:
    """`policy` has an arm or a row of probabilities for each of the arms."""
    return np.asarray(policy == arms if policy.ndim == 1 else policy[np.arange(len(arms)), arms])


def _refusal(value: TargetValue, split: SplitCheck, weights: Array) -> str | None:
    if not split.consistent:
        return "the logged probabilities do not match the pulls"
    if (value.effective_size or 0) < LEAST_EFFECTIVE_SIZE:
        return f"the effective sample size is under {LEAST_EFFECTIVE_SIZE}"
    if value.by_row:  # The weights average 1 if the logged policy could always do what the target does.
        cap = max(weights.max(), 1.0)
        allowed = cap * margin(1.0, np.square((weights - 1) / cap).sum(), -math.log(FALSE_ALARM_RATE))
        is_short = split.expected is None and len(weights) - weights.sum() > allowed
        return "the logged policy had next to no chance to do as the target does in some rows" if is_short else None
    for name in split.scarce:
        if value.probabilities[name] > 0:
            return f"arm {name!r} had next to no chance in part of the log"
    return None


def _uncovered(log: Log, target: Array, cap: float) -> float:
    """The share of the target's probability that weights of at most `cap` cannot reach.

    With only the chosen arm's probability, we must trust that no weight could be much above the largest seen.
    """
    if not log.is_complete:
        return 0.0
    if log.target is None:
        reached = sum(uses @ np.minimum(target[0], cap * policies).sum(axis=1) for policies, uses in log.policies())
    else:
        reached = sum(_reached(log, part, target[part.rows], cap) for part in log.stretches())
    return max(0.0, 1 - float(reached) / len(log))


def _reached(log: Log, part: Stretch, target: Array, cap: float) -> float:
    policies = log.implied.policies[log.implied.of_arm[part.arms]] if log.implied else part.probabilities
    assert policies is not None
    if target.ndim == 1:
        return float(np.minimum(1, cap * _probability_of(target, policies)).sum())
    return float(np.minimum(target, cap * policies).sum())


def _limits(
    weights: Array, rewards: Array, mean: float, doublings: int, uncovered: float, confidence: float
) -> tuple[float, float]:
    """Limits on the value averaged over the log, however rates drift. The step is w(x - c) / cap.

    The cap on the weights is a power of two, and each power gets its share of the error rate.
    """
    cap, count = 2.0**doublings, len(weights)
    threshold = math.log(2 * (doublings + 1) * (doublings + 2) / (1 - confidence))
    missing = np.isnan(rewards)

    def sums(around: float, fill: float) -> tuple[float, float]:
        steps = np.where(missing, fill, rewards)
        steps -= around
        steps *= weights
        return float(steps.sum()), float(steps @ steps) / cap**2

    c, raised = map(float, centre(mean, sums(mean, mean)[1], weights @ weights / cap**2, threshold))
    limits = []
    for fill, sign in ((0, -1), (1, 1)):
        total, spread = sums(c, fill)
        limit = c + (total + sign * cap * margin(1.0, spread, raised)) / count + uncovered * (fill - c)
        limits.append(float(np.clip(limit, 0, 1)))
    return limits[0], limits[1]
