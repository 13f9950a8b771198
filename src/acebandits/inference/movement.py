"""Whether the differences between arms are changing, and if so what they are now.

The *trend* holds every decision by period and arm, weighted by 1/propensity so that a split which changes within a
period does no harm. A missing reward counts as 0, which lowers all arms alike. The filters of tracking Thompson
sampling run along it. Differences are moving only if neither fixed ratios nor fixed differences explain it, since
both are common when rates rise and fall together.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from acebandits.inference import ranking
from acebandits.inference.betting import ratio
from acebandits.inference.periods import Periods
from acebandits.inference.status import Lift, Status, finite
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_TRACKED_ARMS
from acebandits.maths.tracker import HEAD_START, PRIOR_SPREAD, Tracker

NO_TREND = Periods(totals=np.zeros((4, 0, 0)))
BAYES_FACTOR = 5.0  # Of the filters against effects that never move, past which the differences are moving.
# Chance alone seldom makes neighbouring periods differ by more than this many times what their variances say.
_PLAUSIBLE_SCATTER = 1.5
_SURE_Z, _SLIGHT_SHARE = 4.5, 0.02


class Present(NamedTuple):
    """A normal distribution of the effects now, on the [0, 1] scale of rewards."""

    arms: Array  # The indices of those that were tracked: all, or else the most pulled.
    effects: Array
    covariance: Array


def terms(propensities: Array, pulls: Array | float, rewards: Array, squares: Array) -> Array:
    """What decisions add to the trend: Σw, Σwx, Σw² and Σwx²."""
    weights = 1 / np.maximum(propensities, 1e-100)
    return np.array([weights * pulls, weights * rewards, weights**2 * pulls, weights * squares])


def allow_for(found: Status, trend: Periods, scale: float) -> Status:
    """If the differences are moving, describe the present, and drop all that assumes they are fixed.

    `scale` is the width of the reward range.
    """
    return found if (now := present(trend)) is None else replace(estimated(found, now, scale), moving=True)


def estimated(found: Status, now: Present, scale: float) -> Status:
    """The status with its leader, lifts and chances of being best taken from these effects, and nothing certain."""
    effects, chance_best = np.full((2, len(found.arms)), np.nan)
    effects[now.arms] = scale * now.effects
    effects[[arm.mean is None for arm in found.arms]] = np.nan
    contenders = np.flatnonzero([found.arms[arm].chance_best is not None for arm in now.arms])
    chance_best[now.arms[contenders]] = ranking.best_arm_probabilities(now.effects, now.covariance, contenders)
    lifts = effects - effects[[arm.name for arm in found.arms].index(found.control)]
    arms = tuple(
        replace(arm, lift=arm.lift and Lift(finite(lift), None, None, False), shortfall=None, chance_best=finite(best))
        for arm, lift, best in zip(found.arms, lifts, chance_best, strict=True)
    )
    candidates = np.flatnonzero(np.isfinite(effects + chance_best))
    leader = arms[candidates[effects[candidates].argmax()]].name if len(candidates) else found.leader
    return replace(found, arms=arms, leader=leader, policy_gap=None, certain_arm=None, assumes_steady_rates=False)


def present(trend: Periods) -> Present | None:
    """None unless the differences are moving."""
    sizes = trend.samples(trend.totals.shape[2])[0]
    arms = np.sort(np.argsort(-sizes.sum(axis=0), kind="stable")[:MAX_TRACKED_ARMS])
    if _met_other_visitors(trend.totals[..., arms]):
        return None
    compares = np.count_nonzero(sizes[:, arms], axis=1) > 1
    weights, sums, _, squares = trend.totals[:, compares][..., arms]
    sizes, means, squares = sizes[compares][:, arms], ratio(sums, weights), ratio(squares, weights)
    mean, square = (ratio(np.sum(sizes * moment), np.sum(sizes)) for moment in (means, squares))
    if len(sizes) < 2 or not square - mean**2 > 1e-12 * square:
        return None
    # Half a typical reward keeps a period or an arm that had none from a rate of 0.
    levels, ratios = _levels_and_ratios(sizes, means / mean, square / mean**2 / 2)
    fitted = np.clip(mean * levels * ratios, 0, 1 - (1 - mean) / 10)
    # As a share of a coin's variance. A period that holds a huge order is judged by its own, which is larger.
    dispersion = np.maximum((square - mean**2) / (mean * (1 - mean)), ratio(squares - means**2, means * (1 - means)))
    precisions = sizes / (np.minimum(dispersion, 1) * fitted * (1 - fitted))
    spread = max(PRIOR_SPREAD, float(ratios.std() / (1 - mean)))
    units = mean * (1 - mean) * levels
    if (now := _tracked(precisions, means, units, spread)) is None:
        return None
    if _tracked(precisions, means, np.full_like(units, units.mean()), spread) is None:
        return None
    return Present(arms, now.effects * units[-1], now.covariance * units[-1] ** 2)


def _met_other_visitors(totals: Array) -> bool:
    """Whether an arm was available to only some visitors, so that a change in their mix would pass for one in the arm.

    Σw estimates the decisions at which an arm was available, unless it was not randomised and w is always 1.
    """
    weights, weights_2 = totals[0], totals[2]
    has_pulls = weights > 0
    is_running = (has_pulls.cumsum(axis=0) > 1) & (has_pulls[::-1].cumsum(axis=0)[::-1] > 1)
    both = is_running[:, :, None] & is_running[:, None]
    seen, variance = ((both * part[:, :, None]).sum(axis=0) for part in (weights, weights_2))
    is_short = seen.T - seen > np.maximum(_SURE_Z * np.sqrt(variance + variance.T), _SLIGHT_SHARE * seen.T)
    return bool((is_short & (variance > (1 + _SLIGHT_SHARE) * seen)).any())


def _levels_and_ratios(sizes: Array, means: Array, prior: float) -> tuple[Array, Array]:
    """Fit `means`, which average 1, as a column of levels times a row of ratios. `prior` pulls draw each towards 1."""
    ratios = np.ones(sizes.shape[1])
    for _ in range(20):
        levels = ((sizes * means).sum(axis=1, keepdims=True) + prior) / ((sizes @ ratios)[:, None] + prior)
        ratios = ((sizes * means).sum(axis=0) + prior) / ((sizes * levels).sum(axis=0) + prior)
    return levels, ratios


def _tracked(precisions: Array, means: Array, units: Array, spread: float) -> Tracker | None:
    """The filters after the last period, or None if fixed effects fit. An effect of 1 adds `units` to a mean."""
    shares, count = precisions / precisions.sum(axis=1, keepdims=True), precisions.shape[1]
    scores = units * precisions * (means - (shares * means).sum(axis=1, keepdims=True))
    informations = (units**2 * precisions)[..., None] * (np.eye(count) - shares[:, None])
    # Bursts of traffic, or rows that were sorted within a day, scatter the periods. That is noise, not movement.
    fixed = _run(scores.sum(axis=0)[None], informations.sum(axis=0)[None], np.zeros(1), spread)[0].effects
    errors = ratio(scores - informations @ fixed, units * np.sqrt(precisions))
    scatter = np.sum(np.diff(errors, axis=0) ** 2) / (2 * (np.count_nonzero(precisions) - len(precisions)))
    scores, informations = (part / max(1, scatter / _PLAUSIBLE_SCATTER) for part in (scores, informations))
    ages = HEAD_START + np.linspace(0, np.sum(units**2 * precisions), len(scores) + 1)
    tracker, fit = _run(scores, informations, np.diff(np.log(ages)), spread)
    fixed_fit = _run(scores.sum(axis=0)[None], informations.sum(axis=0)[None], np.zeros(1), spread)[1]
    return tracker if fit - fixed_fit > math.log(BAYES_FACTOR) else None


def _run(scores: Array, informations: Array, times: Array, spread: float) -> tuple[Tracker, float]:
    """The filters after these periods, and the log of their marginal likelihood."""
    tracker, fit = Tracker(scores.shape[1]), 0.0
    tracker.call("start", spread)
    for tracker.score[:], tracker.information[:], elapsed in zip(scores, informations, times, strict=True):
        fit += tracker.call("update", elapsed)
    tracker.call("merge")
    return tracker, fit
