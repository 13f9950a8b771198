"""Bandits whose means vary, from users' files. Each gets a `note` that says how its file was read."""

import os
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Unpack

import numpy as np

from acebandits.bandits.bandit import Bandit
from acebandits.bandits.changing import Changing
from acebandits.bandits.contextual import Contextual
from acebandits.bandits.replay import Replay
from acebandits.bandits.tables import require_room
from acebandits.errors import FileError, as_list, prefixed, require, require_known
from acebandits.files import names
from acebandits.files.arms.files import bandits_from, pool
from acebandits.files.cells import is_word
from acebandits.files.options import FileOptions
from acebandits.files.periods import time_order
from acebandits.files.reading import read_table
from acebandits.files.roles.deciding import Roles, read_roles
from acebandits.files.table import InputTable, Labels
from acebandits.jit.arrays import Array

_STARTS = ["after", "after_rounds", "start", "from", "from_round", "round", "rounds"]
_ROW_NUMBERS = [*_STARTS, *names.PERIODS, "t", "step", "id", "index", "row"]
_PLAIN_OPTIONS = ("where", "sheet", "decimal", "reward_range")


def read_changing(
    path: str | os.PathLike[str], period: str | None = None, *, smooth: bool = False, **options: Unpack[FileOptions]
) -> Changing:
    """Arms that change, from a file in one of two forms.

    A column `after` holds numbers of rounds, and each other column holds an arm's mean after so many. Or else it is
    a file for `read_arms` with a column of periods, such as days, and each period lasts as many rounds as it has
    observations. `period` names that column if it has no usual name.
    """
    table = _open(path, options)
    if period is None and table.matching(_STARTS) and not any(map(table.matching, names.ARMS)):
        _only_plain(options)
        column = table.matching(_STARTS)[0]
        rounds, arms = table.numbers(column, counts=True), [name for name in table.columns if name != column]
        table.check_distinct(column, "an earlier row starts there too; remove one")
        phases = dict(zip(rounds.tolist(), _numbers(table, arms), strict=True))
        with prefixed(f"{table.name}: "):
            bandit = Changing(phases, smooth=smooth, names=arms, reward_range=options.get("reward_range"))
        bandit.note = table.note(f"each arm's mean after the rounds in {column!r}")
        return bandit
    if period is None:
        dated = table.matching(names.PERIODS)
        require(
            len(dated) == 1,
            f"{table.name} needs a column 'after' and one of means for each arm, or one column of periods such as "
            "'day'; name that with `period=`.",
            FileError,
        )
        period = dated[0]
    require(not options.get("cumulative"), "running totals cannot be split by period; give each period's own counts.")
    roles = read_roles(path, options, others={"by": period}, spelling={"by": "period"})
    pool(roles, options)  # It refuses what may be running totals.
    groups = roles.table.labels(roles.columns.chosen["by"])
    bandits, sizes, how = _by_group(roles, groups, options)
    order = time_order(groups.names)
    *starts, total = accumulate((round(sizes[place]) for place in order), initial=0)
    bandit = Changing(dict(zip(starts, (bandits[place] for place in order), strict=True)), smooth=smooth)
    first, last = (groups.names[order[end]] for end in (0, -1))
    bandit.note = f"{how} The periods from {first!r} to {last!r} last {total:,} rounds in all."
    return bandit


def read_replay(path: str | os.PathLike[str], **options: Unpack[FileOptions]) -> Replay:
    """Rewards to replay, from a file with a row for each round and a column for each arm.

    A column that numbers or dates the rows is left out. It takes `where`, `sheet`, `decimal` and `reward_range`.
    """
    table = _open(path, options)
    _only_plain(options)
    if logged := table.matching(chain(*names.LOGGED_ARMS)):
        raise FileError(
            f"{table.name} names an arm in each row, under {logged[0]!r}, but a replay needs every arm's reward in "
            "every round; give a column for each arm, or audit the log."
        )
    arms = [column for column in table.columns if names.column_key(column) not in _ROW_NUMBERS]
    bandit = Replay(_numbers(table, arms), names=arms, reward_range=options.get("reward_range"))
    bandit.note = table.note("a round in each row", f"an arm in each of {len(arms):,} columns")
    return bandit


def read_contextual(
    path: str | os.PathLike[str],
    segments: Sequence[str] | str | None = None,
    *,
    label: str | None = None,
    **options: Unpack[FileOptions],
) -> Contextual:
    """A contextual bandit, from a file in one of two forms.

    With `segments`, it is a file of conversions for `read_arms`. Each mix of the values in those columns is a context,
    drawn as often as it was seen. With `label`, each row is a context, and only the arm in that column pays.
    """
    require(
        (segments is None) != (label is None),
        "give either `segments=`, the columns that split a file of counts, or `label=`, the column of right answers.",
    )
    if label is not None:
        return _labelled(_open(path, options), label, options)
    wanted = (
        [part.strip() for part in segments.split(",")] if isinstance(segments, str) else as_list(segments, "", 1000)
    )
    require(wanted and all(wanted), "a segment's column has no name; give names such as `segments='device,country'`.")
    parts = {f"segment {number}": column for number, column in enumerate(wanted)}
    roles = read_roles(path, options, others=parts, spelling=dict.fromkeys(parts, "segments"))
    columns = [roles.columns.chosen[part] for part in parts]
    groups, codes = _grouped(roles.table, columns)
    bandits, sizes, how = _by_group(roles, groups, options)
    require(
        all(bandit.is_bernoulli and bandit.reward_range == (0, 1) for bandit in bandits),
        f"the rewards in {roles.table.name} are not all 0 or 1, as a contextual bandit's are; pick conversions or "
        "clicks with `metric=`.",
        FileError,
    )
    contexts = np.hstack([_one_hot(column) for column in codes.T])
    bandit = Contextual(contexts, [each.means for each in bandits], sizes, names=bandits[0].names)
    bandit.note = f"{how} There are {len(bandits):,} segments, by {' and '.join(map(repr, columns))}."
    return bandit


def _labelled(table: InputTable, label: str, options: FileOptions) -> Contextual:
    _only_plain(options)
    answers = table.labels(label := table.column(label))
    columns = [c for c in table.columns if c != label and names.column_key(c) not in ("id", "index", "row")]
    require(columns, f"{table.name} has no features beside {label!r}; add a column for each.", FileError)
    require_room(len(table) * len(columns), "contexts")
    table.hold()
    words = [column for column in columns if any(map(is_word, table.sample(column)))]
    features = [
        _one_hot(table.labels(column, blank=True).codes) if column in words else table.numbers(column)[:, None]
        for column in columns
    ]
    bandit = Contextual.from_labels(np.hstack(features), np.array(answers.names)[answers.codes])
    how = f"{len(columns) - len(words):,} columns of numbers and {len(words):,} of categories as features"
    bandit.note = table.note(f"an arm for each {label!r}", how)
    return bandit


def _by_group(roles: Roles, groups: Labels, options: FileOptions) -> tuple[list[Bandit], list[float], str]:
    """Each group's bandit, with the arms in one order; each group's observations; and the note."""
    by_group = pool(roles, options, groups)[1]
    first = by_group[groups.names[0]]
    require(
        first.counts is not None,
        f"{roles.table.name} does not say how many observations each mean has; add a column of visitors.",
        FileError,
    )
    arms = list(dict.fromkeys(arm for totals in by_group.values() for arm in totals.names))
    bandits, sizes = [], []
    for group, own in bandits_from(by_group).items():
        by_name = dict(zip(own.names, own.arms, strict=True))
        if absent := [arm for arm in arms if arm not in by_name]:
            raise FileError(
                f"in {group!r}, arm {absent[0]!r} has no row, so its mean is unknown; pick rows with `where=`."
            )
        bandits.append(Bandit([by_name[arm] for arm in arms], arms, own.reward_range))
        sizes.append(sum(own.observations or ()))
    return bandits, sizes, first.columns


def _grouped(table: InputTable, columns: Sequence[str]) -> tuple[Labels, Array]:
    """A group for each mix of the values in some columns, and each group's code in each column."""
    labels = [table.labels(column) for column in columns]
    codes, group_of_row = np.unique(np.transpose([each.codes for each in labels]), axis=0, return_inverse=True)
    titles = (", ".join(each.names[code] for each, code in zip(labels, row, strict=True)) for row in codes.tolist())
    return Labels(tuple(titles), group_of_row.ravel()), codes


def _one_hot(codes: Array) -> Array:
    require_room(len(codes) * int(codes.max() + 1), "contexts")
    return np.asarray(codes[:, None] == np.arange(codes.max() + 1))


def _open(path: str | os.PathLike[str], options: FileOptions) -> InputTable:
    require_known(options, FileOptions.__optional_keys__)
    table = read_table(path, sheet=options.get("sheet"), decimal=options.get("decimal"))
    return table.where(options.get("where") or ())


def _only_plain(options: FileOptions) -> None:
    for name, value in options.items():
        require(not value or name in _PLAIN_OPTIONS, f"`{name}=` is for a file with the arms in rows; leave it out.")


def _numbers(table: InputTable, columns: Sequence[str]) -> Array:
    require(columns, f"{table.name} has no column for an arm; add one for each.", FileError)
    require_room(len(table) * len(columns), f"columns of {table.name}")
    table.hold()
    return np.transpose([table.numbers(column) for column in columns])
