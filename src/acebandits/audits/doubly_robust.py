"""The doubly robust value of a target policy (Dudík, Langford and Li 2011).

Each row scores the reward that a model predicts for the target, plus the model's error on the arm pulled, weighted as
in IPS. With true probabilities that is unbiased whatever the model, and a good model takes out noise.
It is cross-fitted: a row's prediction comes from the other folds.

The model is additive: each level of each feature has an effect on all arms and another on each arm, shrunk by
empirical Bayes. Rewards are on the [0, 1] scale.
"""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from acebandits.audits.logs import Log
from acebandits.inference.betting import ratio
from acebandits.inference.ranking import PRIOR_SPREAD
from acebandits.jit.arrays import Array

FOLDS = 5
# More rows than this would hardly improve so simple a model.
_MOST_ROWS_FITTED = 300_000
_ROWS_AT_ONCE = 50_000


class RewardModel:
    """Predicts each row's reward under any arm, from the other folds."""

    def __init__(self, log: Log) -> None:
        random = np.random.default_rng(0)
        self._folds = random.integers(FOLDS, size=len(log), dtype=np.int8)
        self._features = [np.broadcast_to(np.int16(0), len(log)), *log.features]
        self._sizes = [int(levels.max()) + 1 for levels in self._features]
        rows = random.choice(len(log), min(len(log), _MOST_ROWS_FITTED), replace=False)
        rows = np.sort(rows[~np.isnan(log.rewards[rows])])
        fits = (_fit(log, self._features, self._sizes, rows[self._folds[rows] != fold]) for fold in range(FOLDS))
        self._effects = [np.concatenate(tables) for tables in zip(*fits, strict=True)]  # (fold and level, arm)

    def predict(self, rows: slice, policy: Array) -> Array:
        """`policy` has an arm or a row of probabilities for each of the rows."""
        return np.asarray(sum(_expected(table, cells, policy) for table, cells in self._cells(rows)))

    def means(self) -> Array:
        """Of each arm, over all rows."""
        sums = sum(np.bincount(cells, minlength=len(table)) @ table for table, cells in self._cells(slice(None)))
        return np.asarray(sums / len(self._folds))

    def _cells(self, rows: slice) -> Iterator[tuple[Array, Array]]:
        for table, size, levels in zip(self._effects, self._sizes, self._features, strict=True):
            yield table, self._folds[rows].astype(np.intp) * size + levels[rows]


def arm_values(log: Log) -> tuple[Array, Array]:
    """Each arm's mean reward over all the log's contexts, and its variance, even where the arm was hardly tried.

    Weights are capped at √n (Ionides 2008). For the rows that they then fail to stand for, only the model speaks.
    """
    model, count = RewardModel(log), len(log.names)
    errors, squares, reach, reach_2 = np.zeros((4, count))
    for part in log.stretches():
        residuals = np.nan_to_num(part.rewards) - model.predict(part.rows, part.arms)
        weights = ~np.isnan(part.rewards) / np.maximum(part.chosen, len(log) ** -0.5)
        errors += np.bincount(part.arms, weights * residuals, count)
        squares += np.bincount(part.arms, (weights * residuals) ** 2, count)
        reach += np.bincount(part.arms, weights, count)
        reach_2 += np.bincount(part.arms, weights**2, count)
    known = max(int(np.count_nonzero(~np.isnan(log.rewards))), 1)
    values = model.means() + errors / known
    spread = PRIOR_SPREAD * max(min(values.mean(), 1 - values.mean()), 1 / known)
    # An arm with few rewards shows too little noise of its own, so it has at least that of all arms.
    noise = (np.maximum(squares, ratio(squares.sum(), reach_2.sum()) * reach_2) + 1) / known**2
    variances = noise + (np.maximum(1 - reach / known, 0) * spread) ** 2
    # As in a status, an arm is taken to be like the others until its rewards say otherwise.
    prior = max(spread**2, values.var() - variances.mean())
    trust = prior / (prior + variances)
    return values.mean() + trust * (values - values.mean()), trust * variances


def doubly_robust(log: Log, target: Array, weights: Array, uncovered: float, confidence: float) -> tuple[float, ...]:
    """The estimate and its limits. `target` has an arm or a row of probabilities for each decision."""
    model = RewardModel(log)
    # With a missing reward as 0 and as 1: the sum of the scores and of their squares. Then the parts of the estimate.
    sums, squares, direct, errors, known = np.zeros(2), np.zeros(2), 0.0, 0.0, 0
    for start in range(0, len(log), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        on_target, on_pulled = model.predict(rows, target[rows]), model.predict(rows, log.arms[rows])
        missing = np.isnan(log.rewards[rows])
        corrections = weights[rows] * (np.where(missing, [[0.0], [1.0]], log.rewards[rows]) - on_pulled)
        scores = on_target + corrections
        sums, squares = sums + scores.sum(axis=1), squares + np.square(scores).sum(axis=1)
        direct, errors = direct + np.sum(on_target), errors + corrections[0].sum(where=~missing)
        known += int(np.count_nonzero(~missing))

    # As in Wilson's interval, a limit allows for the variance that the scores would have if it were the truth.
    # That matters when a few heavy rows happened to have no reward.
    z, means = NormalDist().inv_cdf((1 + confidence) / 2), sums / len(log)
    growth = z**2 / 2 * (weights @ weights) / weights.sum() * np.clip([means[0], 1 - means[1]], 0, 1)
    margins = (growth + np.sqrt(growth**2 + z**2 * np.maximum(squares - sums * means, 0))) / len(log) + uncovered
    estimate = direct / len(log) + errors / known
    return tuple(np.clip([estimate, means[0] - margins[0], means[1] + margins[1]], 0, 1).tolist())


def _expected(table: Array, cells: Array, policy: Array) -> Array:
    if policy.ndim == 1:
        return np.asarray(table[cells, policy])
    if policy.strides[0] == 0:  # the same in every row
        return np.asarray((table @ policy[0])[cells])
    return np.asarray(np.einsum("ra,ra->r", table[cells], policy))


def _fit(log: Log, features: list[Array], sizes: list[int], rows: Array) -> list[Array]:
    """For each feature, its effects by level and arm. Each is fitted to what those before it left unexplained."""
    count, arms = len(log.names), log.arms[rows]
    tables = [np.zeros((size, count)) for size in sizes]
    tables[0] += (mean := ratio(log.rewards[rows].sum(), len(rows)))
    residuals = log.rewards[rows] - mean
    for by_arm in (False, True):
        for table, levels in zip(tables, features, strict=True):
            cells = levels[rows].astype(np.intp) * count + arms if by_arm else levels[rows]
            effects = _shrunk(cells, residuals, table.size if by_arm else len(table))
            residuals -= effects[cells]
            table += effects.reshape(len(table), -1)
    return tables


def _shrunk(cells: Array, residuals: Array, size: int) -> Array:
    """Each cell's mean residual, drawn towards 0 by as much as their spread is chance."""
    counts, sums = np.bincount(cells, minlength=size), np.bincount(cells, residuals, size)
    between, filled = ratio(sums**2, counts).sum(), np.count_nonzero(counts)
    noise = ratio(residuals @ residuals - between, len(cells) - filled, 1.0)
    signal = max(float(ratio(between - filled * noise, len(cells))), 0.0)
    return ratio(signal * sums, signal * counts + noise)
