"""The one step that every reader of results takes: from files and options to a table whose columns have roles."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from acebandits.errors import FileError, NotFoundError, require, require_known
from acebandits.files import names
from acebandits.files.names import column_key
from acebandits.files.options import FileOptions, Paths
from acebandits.files.roles import events, shapes
from acebandits.files.roles.arms import EACH_ROW, find_arms, on_arms
from acebandits.files.roles.columns import Columns
from acebandits.files.roles.layout import Layout, find_layout
from acebandits.files.table import InputTable

_RESULT_OPTIONS = ("trials_column", "sd_column", *(f"{kind}_column" for kind in names.METRICS))


@dataclass(frozen=True)
class Roles:
    """A log of decisions or a table of totals, with the arms in rows. `columns` can give further roles."""

    columns: Columns
    arm: str | None  # None if each row is an arm
    layout: Layout
    remarks: tuple[str, ...] = ()

    @property
    def table(self) -> InputTable:
        return self.columns.table

    def note(self, *remarks: str) -> str:
        """Which columns were used and how, for the user to check."""
        unnamed = {None: "one arm a row", shapes.ACROSS: "arms across the top"}
        arms = unnamed.get(self.arm, f"arms named by {self.arm!r}")
        by = [f"split by {column!r}" for column in self.columns.holding("by")]
        return self.table.note(*by, arms, str(self.layout), *self.remarks, *remarks)


def read_roles(
    paths: Paths,
    options: FileOptions,
    *,
    others: Mapping[str, str | None],
    spelling: Mapping[str, str] | None = None,
    expects_log: bool = False,
) -> Roles:
    """`others` names the columns that have further roles, and `spelling` is as in `Columns`.

    With `expects_log`, names that a log and a table of totals use differently have the meaning of a log's.
    """
    require_known(options, FileOptions.__optional_keys__)
    arm, metric = options.get("name_column"), options.get("metric")
    results = {role: str(name) for role in _RESULT_OPTIONS if (name := options.get(role))}
    figures = list(filter(None, [*results.values(), metric]))
    kinds: dict[str, type] = {column_key(name): float for name in (*figures, *others.values()) if name}
    kinds |= {column_key(name): str for name in (arm, others.get("by")) if name}
    table, origin = shapes.open_tables(
        paths, options, lambda column: kinds.get(column_key(column)) or names.usual_type(column, expects_log)
    )
    if (turned := shapes.upright(table, options, figures)) is not None:
        table, arm = turned, arm or shapes.ACROSS
    table = table.where(options.get("where") or ())
    has_arms = arm != EACH_ROW or bool(table.matching([arm]))
    given = {"name_column": arm if has_arms else None, **others}

    if has_arms and (event := events.event_column(table, arm, figures)):
        columns = Columns(table, {**given, "event": event}, spelling)
        arm = _required(columns, find_arms(columns, origin, expects_log))
        table, layout, how = events.from_events(columns, event, arm, options)
        given |= {"name_column": arm, "metric": layout.metric, "trials_column": layout.trials}
        return Roles(Columns(table, given, spelling), arm, layout, (how,))

    # The user's metric is set aside while the arms are sought, so that it is not taken for them.
    aside = next(iter(table.matching([metric])), None) if metric and not results else None
    columns = Columns(table, {**given, **results, "metric": aside}, spelling)
    arm = find_arms(columns, origin, expects_log) if has_arms else None
    columns.release("metric")
    if table.columns == (arm,) and any(map(table.matching, names.ARMS)) and not expects_log:
        return Roles(columns, arm, Layout("successes", ""))
    arms_repeat = arm is not None and columns.repeats(arm)
    layout = find_layout(columns, options, arms_repeat, expects_log)
    if layout.form == "rewards":
        _required(columns, arm)
        require(
            arms_repeat or expects_log or "reward_column" in results,
            f"{table.name} has one row an arm, so {layout.metric!r} could be a mean, a total or one reward; give "
            f"{columns.advice('mean_column', [layout.metric])} or {columns.advice('reward_column', [layout.metric])}, "
            "or add a column of visitors.",
            FileError,
        )
    spare = [c for c in columns.spare if not c.lower().startswith((names.ARM_PREFIX, names.CONTEXT_PREFIX))]
    unused = [c for c in spare if column_key(c) in names.METRICS["successes"] or names.ends_in_successes(c)]
    remarks = [f"did not use {', '.join(map(repr, unused))}"] if unused and not figures else []
    if arm and not layout.is_log and not options.get("name_column"):
        arms, codes = table.labels(arm, blank=True)
        if 0 < len(nameless := [code for code, name in enumerate(arms) if name.lower() in names.NO_ARM]) < len(arms):
            columns.table = table.keep(~np.isin(codes, nameless))
            remarks += [f"left out the rows whose arm is {arms[code]!r}" for code in nameless]
    return Roles(columns, arm, layout, tuple(remarks))


def _required(columns: Columns, arm: str | None) -> str:
    if arm is None:
        raise NotFoundError(f"{columns.table.name} has a result a row, but {on_arms(columns)}.")
    return arm
