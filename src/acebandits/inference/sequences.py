"""Confidence sequences from evidence, on the [0, 1] scale. Every function takes leading array axes.

The limits on the arms' means hold together at every look. So do those on their differences, with an error rate of
their own.
"""

from typing import NamedTuple

import numpy as np

from acebandits.inference import silence
from acebandits.inference.betting import margin, ratio
from acebandits.inference.delays import Lags
from acebandits.inference.evidence import PULLS, PULLS_2, RECEIVED, SQUARES_2, SUMS, as_table, unpaired
from acebandits.inference.sequential import CONFIDENCE, SequentialTest
from acebandits.jit.arrays import Array


class Differences(NamedTuple):
    """`[..., a, b]` is about arm a's mean minus arm b's."""

    estimate: Array  # NaN without rewards on both sides
    low: Array
    steady: Array  # whether the comparison assumes that rates do not drift
    arrived: Array  # where `low` rests on the rewards so far, the least share of the total that they are; or else 1

    @property
    def high(self) -> Array:
        return 0 - self.low.swapaxes(-1, -2)

    @property
    def equal_delays(self) -> Array:
        """Whether `low` is of the rewards so far, and so holds in the end only if the arms' delays are as seen."""
        return self.arrived < 1

    @property
    def so_far(self) -> Array:
        """`low` without its allowance for the size of the rewards to come."""
        return np.where(self.low < 0, self.low * self.arrived, self.low)


def means(evidence: Array) -> Array:
    """The mean of each arm's known rewards, or NaN."""
    return ratio(evidence[..., 0, SUMS], evidence[..., 0, RECEIVED], np.nan)


def mean_limits(evidence: Array, confidence: float = CONFIDENCE) -> tuple[Array, Array]:
    """Lower and upper limits on each arm's mean, if it is steady. The steps are ±(x - mean).

    A missing reward is given the value that is worst for the claim, so it does not matter why it is missing.
    """
    threshold = np.log(2 * evidence.shape[-3] / (1 - confidence))
    pulls, received, sums, squares = (evidence[..., 0, field] for field in (PULLS, RECEIVED, SUMS, SQUARES_2))
    limits = []
    for sign, filled in ((-1, 0), (1, pulls - received)):
        mean = np.clip(ratio(sums + filled, pulls), 0, 1)
        spread, drop = squares + filled - pulls * mean**2, mean if sign < 0 else 1 - mean
        limits.append(np.clip(mean + sign * margin(pulls, spread, threshold, curve=pulls, drop=drop), 0, 1))
    return limits[0], limits[1]


def differences(
    evidence: Array,
    test: SequentialTest,
    steady: bool | None = None,
    *,
    floor: float = 0.0,
    lags: Lags | None = None,
) -> Differences:
    """Compare every pair of arms, in a way that holds while their rates drift together.

    That takes decisions at which both arms had a chance. Pairs that a deterministic policy served are
    compared as if rates were steady. `steady=True` assumes that for all pairs, and `steady=False` for none.
    If the least reward, `floor`, is 0, silence may be a 0 that is late.
    """
    shape, same = (*evidence.shape[:-2], evidence.shape[-3]), np.eye(evidence.shape[-3], dtype=bool)
    assumed = unpaired(evidence) if steady is None else np.full(shape, steady)
    has_pairs = evidence.shape[-2] > 1
    found = _compared(evidence, test, bool(not has_pairs and assumed.all()), floor, lags)
    if has_pairs and assumed.any():
        plain = _compared(evidence, test, True, floor, lags)
        # Limits that cross show that rates were not steady after all.
        assumed = assumed & (plain.low <= found.high) & (found.low <= plain.high)
        found = Differences._make(np.where(assumed, *choices) for choices in zip(plain, found, strict=True))
    found.estimate[..., same] = 0.0
    return found._replace(steady=found.steady & ~same)


def relative(evidence: Array, compared: Differences, control: int, floor: float, silence_is_zero: bool) -> Array:
    """Of one experiment: each arm's lift and its two limits, as shares of the control's mean over the same times.

    `floor` is the least reward over the width of the range. A lift that is wrong by d has the control's mean wrong
    by its share of d, as in Fieller's interval. NaN where that mean may not be positive.
    """
    arms = np.arange(len(evidence))
    is_plain = compared.steady[:, control] | (evidence.shape[1] == 1)
    own = evidence[arms, np.where(is_plain, 0, 1 + control)]
    rival = evidence[control, np.where(is_plain, 0, 1 + arms)]
    noise, rival_noise = (ratio(cells[:, PULLS_2], cells[:, PULLS] ** 2) for cells in (own, rival))
    # Each array from here on has a row for the lower limits and one for the upper. Rewards that are equally slow
    # to come leave a ratio as it is, so it needs no allowance for them.
    so_far, equal_delays = compared.so_far, compared.equal_delays
    limits = np.array([so_far[:, control], -so_far[control]])
    is_worst = ~np.array([equal_delays[:, control], equal_delays[control]])
    # A limit rests on means in which the missing rewards are whatever is worst for it, or else all 0.
    means, bases = _filled_mean(own, is_worst * [[0], [1]]), _filled_mean(rival, is_worst * [[1], [0]])
    bases += (means - bases - limits) * ratio(rival_noise, noise + rival_noise)
    # The estimate must count silence as its limits do, or it could lie outside them.
    counts_silence = silence_is_zero | ~is_worst.all(axis=0)
    base = np.where(counts_silence, _filled_mean(rival, 0), ratio(rival[:, SUMS], rival[:, RECEIVED], np.nan))
    estimate = compared.estimate[:, control]
    if not silence_is_zero:
        estimate = np.where(counts_silence, _filled_mean(own, 0) - base, estimate)
    shares = ratio(np.vstack([estimate, limits]), floor + np.vstack([base, bases]), np.nan)
    return np.maximum(shares, -1 if floor >= 0 else -np.inf).T


def _filled_mean(cells: Array, missing_as: Array | float) -> Array:
    missing = cells[..., PULLS] - cells[..., RECEIVED]
    return ratio(cells[..., SUMS] + missing_as * missing, cells[..., PULLS], np.nan)


def gap_limits(compared: Differences, probabilities: Array, available: Array | None = None) -> tuple[Array, Array]:
    """Limits on the policy gap Σπ(a)Δ(a), against the best arm, or the best of those available."""
    rivals = True if available is None else available
    low, high = (
        np.einsum("...ba,...a->...b", limit, probabilities, optimize=True).max(-1, where=rivals, initial=0)
        for limit in (compared.low, compared.high)
    )
    if available is None:  # each arm's gap is then known not to be negative
        low = np.einsum("...a,...a->...", compared.low.max(axis=-2), probabilities)
    return low, high


def shortfalls(compared: Differences, available: Array | None = None) -> Array:
    """The most by which each arm can be below the best available one. Infinite if it is unavailable."""
    if available is None:
        return np.asarray(0 - compared.low.min(axis=-1))
    return np.where(available, 0 - compared.low.min(-1, where=available[..., None, :], initial=0), np.inf)


def _compared(evidence: Array, test: SequentialTest, steady: bool, floor: float, lags: Lags | None) -> Differences:
    """Every pair by its plain totals if `steady`, or else by its paired ones."""
    count = evidence.shape[-3]
    shape = (*evidence.shape[:-2], count)
    assumed, arrived = np.broadcast_to(steady, shape), np.broadcast_to(1.0, shape)
    if not steady and evidence.shape[-2] == 1:
        return Differences(np.full(shape, np.nan), np.broadcast_to(np.eye(count) - 1, shape), assumed, arrived)

    def lower_limits(totals: Array) -> Array:
        out = np.empty(shape)
        test.call("lower_limits", as_table(totals), steady, out.reshape(-1, count))
        return out

    cells = evidence[..., :1, :] if steady else evidence[..., 1:, :]
    mean, low = ratio(cells[..., SUMS], cells[..., RECEIVED], np.nan), lower_limits(evidence)
    to_come: Array | float = 0.0
    if lags and floor == 0:
        rates = ratio(cells[..., SUMS], cells[..., PULLS])
        to_come = lags.behind * np.maximum(rates, rates.swapaxes(-1, -2))
        if lags.zeros_are_open:
            low = np.maximum(low - to_come, -1)
    if floor == 0 and (evidence[..., 0, RECEIVED] < evidence[..., 0, PULLS]).any():
        least = silence.least_arrived(cells)
        by_conversions = in_full(lower_limits(silence.as_zeros(evidence)) - to_come, least)
        is_sharper = silence.is_even(evidence, cells, lags) & (by_conversions > low + 1e-12)
        low, arrived = np.where(is_sharper, by_conversions, low), np.where(is_sharper, least, 1.0)
        mean = np.where(silence.is_zero(evidence, floor, lags)[..., None, None], _filled_mean(cells, 0), mean)
    return Differences(mean - mean.swapaxes(-1, -2), low, assumed, arrived)


def in_full(so_far: Array, arrived: Array) -> Array:
    """Lower limits once all rewards are in. Those so far give the sign, and those to come can only add to the size."""
    return np.where(so_far >= 0, so_far, np.maximum(ratio(so_far, arrived, -1.0), -1))
