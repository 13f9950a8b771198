"""Arms whose chance of a reward depends on a context, which the policy sees before it chooses."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from acebandits.bandits.bandit import Bandit, arm_names
from acebandits.bandits.environment import SECOND_DRAW, VaryingEnvironment, uniform_of_round
from acebandits.bandits.reward_stream import RewardStream
from acebandits.bandits.tables import checked_table, decoded, encoded, require_room
from acebandits.bandits.varying import Varying
from acebandits.errors import InputError, require
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import lane_numbers, load, padded, store, where


class Contextual(Varying):
    """Each round draws a row, in proportion to `weights` or else evenly. The policy sees that row of `contexts`, and
    the arm that it pulls pays 1 with the probability in that row of `means`.

    Any policy that reads only totals learns a linear model of the context for each arm. Other policies ignore it.

    >>> Contextual(contexts=[[0], [1]], means=[[0.6, 0.4], [0.1, 0.5]], weights=[3, 1]).averages()
    (array([0.475, 0.425]), 0.575)
    """

    description = "whose means depend on a context"
    follows_time = False

    def __init__(
        self,
        contexts: ArrayLike,
        means: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        names: Iterable[str] | None = None,
    ) -> None:
        self.contexts = checked_table(contexts, "contexts", "context", "feature")
        table, count = checked_table(means, "means", "context", "arm"), len(self.contexts)
        require(
            len(table) == count, f"there are {count:,} contexts and {len(table):,} rows of means; give one for each."
        )
        for row, arm in np.argwhere(np.abs(table - 0.5) > 0.5)[:1]:
            raise InputError(f"the means have {table[row, arm]:g} in row {row + 1:,}; give probabilities, from 0 to 1.")
        self.weights = _checked_weights(weights, count)
        labels = arm_names(getattr(means, "columns", None) if names is None else names, table.shape[1])
        super().__init__(table, Bandit([0.5] * len(labels), labels))

    @classmethod
    def from_labels(cls, contexts: ArrayLike, labels: Iterable[Any]) -> Self:
        """A classification task: there is an arm for each label, and only a row's own label pays."""
        given = np.asarray(labels)
        require(given.ndim == 1, f"the labels have the shape {given.shape}; give one for each row of contexts.")
        require(not any(label is None or label != label for label in given.tolist()), "a label is missing; fill it in.")
        names, codes = np.unique(given.astype(str) if given.dtype == object else given, return_inverse=True)
        require_room(len(codes) * len(names), "means")
        return cls(contexts, codes[:, None] == np.arange(len(names)), names=names.tolist())

    @cached_property
    def features(self) -> Matrix:
        """The contexts as models see them: each column from 0 to 1, and without those that never differ."""
        spans = np.ptp(self.contexts, axis=0)
        return np.asarray((self.contexts - self.contexts.min(axis=0))[:, spans > 0] / spans[spans > 0])

    def averages(self, rounds: int = 1) -> tuple[Floats, float]:
        best = np.average(self.table.max(axis=1), weights=self.weights)
        return np.average(self.table, axis=0, weights=self.weights), float(best)

    def environment(self) -> "ContextualEnvironment":
        return ContextualEnvironment(self)

    def arguments(self) -> dict[str, Any]:
        tables = {"contexts": self.contexts, "means": self.table, "weights": self.weights[None]}
        return {name: encoded(table) for name, table in tables.items()}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        contexts, means, (weights,) = (decoded(values[name]) for name in ("contexts", "means", "weights"))
        return cls(contexts, means, weights, names=values["names"])


class ContextualEnvironment(VaryingEnvironment):
    features: Floats  # Its rows, end to end.
    context: Floats  # Where to write the features of the row at hand. It is empty for a policy that ignores them.
    cumulative: Floats  # By row: the probability of that row or an earlier one.
    guide: Ints  # For each of as many equal parts of (0, 1) as there are rows: the first row that reaches into it.

    def __init__(self, bandit: Contextual) -> None:
        super().__init__(RewardStream(bandit.example), bandit.table)
        totals = np.cumsum(bandit.weights)
        self.assign(features=padded(bandit.features.size, bandit.features.ravel()), context=padded(0))
        self.cumulative = totals / totals[-1]
        self.guide = np.searchsorted(self.cumulative, np.arange(len(totals)) / len(totals), side="right")

    @inlined
    def move(self) -> None:
        self.steady_until = self.round + 1
        self.row = self.row_at(uniform_of_round(self.rewards.key, SECOND_DRAW + self.round))
        self.show_context(self.row)

    @inlined
    def row_at(self, uniform: float) -> int:
        """The row that a uniform draw selects (Chen and Asau's guide table)."""
        row = rows.natural(self.guide[min(int(uniform * len(self.guide)), len(self.guide) - 1)])
        while self.cumulative[row] <= uniform:
            row += 1
        return row

    @inlined
    def show_context(self, row: int) -> None:
        self.show_row(row)
        size = len(self.context)
        for start in blocks(size):
            features = load(self.features, row * size + start)
            store(self.context, start, where(lane_numbers() < size - start, features, 0.0))

    @inlined
    def pull(self, arm: int, count: int) -> tuple[float, float]:
        return self.toss(arm, count)


def _checked_weights(given: ArrayLike | None, count: int) -> Floats:
    wanted = f"give {count:,} weights, one for each context, that are finite, not negative and not all 0."
    try:
        weights = np.ones(count) if given is None else np.array(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"cannot read the weights; {wanted}") from None
    require(weights.shape == (count,) and weights.min() >= 0 and 0 < weights.sum() < np.inf, f"bad weights; {wanted}")
    weights.flags.writeable = False
    return weights
