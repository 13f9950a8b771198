"""Reading what differs from row to row: the segment, features of the context, and what a target policy would do."""

from collections.abc import Sequence

import numpy as np

from acebandits.audits.logs import ROUNDING, as_read, half_digit
from acebandits.audits.target import Target
from acebandits.errors import InputError, LimitError, require, suggestion
from acebandits.files.cells import is_missing, possible_marks
from acebandits.files.names import CONTEXT_PREFIX, after_prefix
from acebandits.files.roles.columns import Columns
from acebandits.files.table import InputTable, Labels
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_SEGMENTS

_BINS = 10
_MOST_LEVELS = 500


def read_segments(table: InputTable, column: str | None) -> Labels | None:
    if column is None:
        return None
    names, codes = table.labels(column, blank=True)
    require(
        len(names) <= MAX_SEGMENTS,
        f"{column!r} has {len(names):,} values and the limit is {MAX_SEGMENTS} segments; group them first.",
        LimitError,
    )
    return Labels(tuple(name or "(blank)" for name in names), codes.astype(np.int16))


def read_features(columns: Columns, named: Sequence[str]) -> dict[str, Array]:
    """Each row's level of each feature. Other columns are left alone, as they may give the reward away."""
    table, by = columns.table, columns.holding("by")
    given = [columns.take("features", column) for column in map(columns.named, named) if column not in by]
    logged = [column for column in table.columns if after_prefix(CONTEXT_PREFIX, column)]
    return {column: _levels(table, column) for column in dict.fromkeys([*by, *given, *logged])}


def _levels(table: InputTable, column: str) -> Array:
    """Numbers fall into bins of equal size. Of other values, the rarest share a level."""
    cells = set(table.sample(column))
    if len(cells) > 2 * _BINS and all(possible_marks(cell) or is_missing(cell) for cell in cells):
        values = table.numbers(column, blank=True)
        edges = np.nanquantile(values, np.arange(1, _BINS) / _BINS)
        return np.where(np.isnan(values), _BINS, np.searchsorted(edges, values)).astype(np.int16)
    codes = table.labels(column, blank=True).codes
    ranks = np.argsort(-np.bincount(codes), kind="stable").argsort()
    return np.asarray(np.minimum(ranks, _MOST_LEVELS).astype(np.int16)[codes])


def read_target(columns: Columns, target: Target, names: Sequence[str]) -> Array | None:
    """An arm for each row, or a row of probabilities. None if the target is the same in every row."""
    table = columns.table
    if not isinstance(target, str):
        first = target[:1] if isinstance(target, Sequence) else target  # A ragged list has no dimension.
        return _from_array(target, len(table), names) if np.ndim(first) == 2 else None  # type: ignore[arg-type]
    if as_read(target) in (*names, "uniform"):
        return None
    if by_arm := {as_read(arm): column for column in table.columns if (arm := after_prefix(f"{target}:", column))}:
        for arm in by_arm:
            require(arm in names, f"the target names {arm!r}, which is not an arm; {suggestion(arm, names)}")
        shares = np.zeros((len(table), len(names)))
        for arm, column in by_arm.items():
            shares[:, names.index(arm)] = np.nan_to_num(table.numbers(column, blank=True))
        table.check(_are_distributions(shares), column, "give the target's arms probabilities that add up to 1")
        shares /= shares.sum(axis=1, keepdims=True)
        return shares
    if not table.matching([target]):
        return None
    column = columns.take("target", table.column(target))
    chosen, codes = table.labels(column)
    arms = np.array([names.index(name) if name in names else -1 for name in chosen], dtype=np.int32)[codes]
    table.check(arms >= 0, column, "the log never pulled that arm, so it cannot value a target that does")
    return np.asarray(arms)


def _from_array(target: object, rows: int, names: Sequence[str]) -> Array:
    needed = (
        f"give the target a row for each of the {rows:,} decisions, with the probabilities of {', '.join(names[:30])}."
    )
    try:
        shares = np.array(target, dtype=float)
    except (TypeError, ValueError):
        raise InputError(needed) from None
    require(shares.shape == (rows, len(names)) and _are_distributions(shares).all(), needed)
    if sorted(labels := list(map(as_read, getattr(target, "columns", ())))) == sorted(names):  # a data frame
        shares = shares[:, [labels.index(name) for name in names]]
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _are_distributions(shares: Array) -> Array:
    slack = max(ROUNDING, min(shares.shape[1] * half_digit([shares.ravel()]), 0.5))
    return np.asarray((shares.min(axis=1) >= 0) & (np.abs(shares.sum(axis=1) - 1) < slack))
