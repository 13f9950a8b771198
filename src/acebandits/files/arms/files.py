"""Bandits from users' files."""

from dataclasses import replace
from itertools import pairwise
from typing import Unpack

import numpy as np

from acebandits.bandits.bandit import Bandit, checked_range
from acebandits.errors import prefixed
from acebandits.files.arms import grouping, running_totals
from acebandits.files.arms.results import Results, read_results
from acebandits.files.arms.totals import ArmTotals
from acebandits.files.options import FileOptions, Paths
from acebandits.files.roles.deciding import Roles, read_roles
from acebandits.files.table import Labels


def read_arms(path: Paths, **options: Unpack[FileOptions]) -> Bandit:
    """The bandit that a CSV, TSV, xlsx, JSON Lines or Parquet file describes.

    The file holds means; successes and trials; means, standard deviations and counts; votes for each rating;
    one reward a row; or one event a row. Give a list of paths where there is a file for each arm.
    Rows of one named arm add up. Columns are found by their usual names, or named with
    `name_column`, `trials_column`, `successes_column`, `mean_column`, `sd_column`, `revenue_column`,
    `reward_column` and `vote_columns`. `metric` picks among several, and `where={column: value}` picks rows.
    `cumulative` says whether an arm's rows are running totals, where they could be.
    `read_totals(path).note` says how the file was read.
    """
    return read_totals(path, **options).bandit()


def read_bandits(path: Paths, by: str, **options: Unpack[FileOptions]) -> dict[str, Bandit]:
    """One bandit for each value of the column `by`, in file order. Options are as in `read_arms`."""
    return bandits_from(read_totals_by(path, by, **options))


def read_totals(path: Paths, **options: Unpack[FileOptions]) -> ArmTotals:
    """The step before `read_arms`: each arm's totals, which may be empty, and a note on the columns used."""
    return read_totals_by(path, None, **options)[""]


def bandits_from(groups: dict[str, ArmTotals]) -> dict[str, Bandit]:
    bandits = {}
    for name, totals in groups.items():
        with prefixed(f"in {name!r}, "):
            bandits[name] = totals.bandit()
    return bandits


def read_totals_by(path: Paths, by: str | None, **options: Unpack[FileOptions]) -> dict[str, ArmTotals]:
    """The totals for each value of the column `by`. Without one, they are all under ""."""
    roles = read_roles(path, options, others={"by": by})
    return pool(roles, options, roles.table.labels(roles.columns.chosen["by"]) if by else None)[1]


def pool(roles: Roles, options: FileOptions, groups: Labels | None = None) -> tuple[Results, dict[str, ArmTotals]]:
    """The rows that count, and the totals of each group's arms. Without groups, they are all under ""."""
    table, layout = roles.table, roles.layout
    groups = groups or Labels(("",), np.zeros(len(table), dtype=np.int64))
    reward_range = None if (ends := options.get("reward_range")) is None else checked_range(ends)
    labels = table.labels(roles.arm) if roles.arm else Labels((), np.arange(len(table)))
    names, arms, starts = grouping.number_arms(table, labels, groups)
    if len(names) < len(table):
        grouping.check_rows_add_up(roles, arms)
        grouping.check_spellings(roles, *labels)
    results = read_results(table, layout, arms, reward_range)
    if len(names) < len(table) and options.get("cumulative"):
        latest = running_totals.latest_rows(roles, results)
        results = read_results(table.keep(latest), layout, arms[latest], reward_range)
        results.remarks.append("only the latest running totals count")
    elif len(names) < len(table) and options.get("cumulative") is None:
        running_totals.refuse_if_growing(roles, results)
    grouping.check_no_subtotals(results)
    totals = replace(results.totals(names, reward_range), columns=roles.note(*results.remarks))
    parts = (totals.part(slice(*ends)) for ends in pairwise(starts))
    return results, dict(zip(groups.names, parts, strict=True))
