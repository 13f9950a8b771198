"""Files of rewards for decisions that were made earlier."""

import os
from typing import NamedTuple

from acebandits.errors import NotFoundError, require
from acebandits.files.names import IDS, LOGGED_REWARDS, METRICS, UNITS
from acebandits.files.reading import read_table
from acebandits.files.roles.columns import Columns
from acebandits.files.table import InputTable


class Rewards(NamedTuple):
    table: InputTable
    key: str  # the column that says whose reward a row holds
    are_ids: bool  # whether that holds decisions' ids, and not units
    column: str
    note: str


def read_rewards(
    path: str | os.PathLike[str], *, sheet: str | None = None, decimal: str | None = None, **given: str | None
) -> Rewards:
    """`given` may name the `id_column`, `unit_column` and `reward_column`, and columns with further roles."""
    require(not (given.get("id_column") and given.get("unit_column")), "name either a column of ids or one of units.")
    table = read_table(path, sheet=sheet, decimal=decimal)
    columns = Columns(table, given)
    ids = None if "unit_column" in columns.chosen else columns.find("id_column", IDS)
    key = ids or columns.find("unit_column", *UNITS)
    column = columns.find("reward_column", *LOGGED_REWARDS, METRICS["successes"] + METRICS["reward"])
    advice = f"{columns.advice('unit_column', columns.spare)}, or `id_column=` for decisions' ids"
    require(key, f"{table.name} has no column such as id or user_id; give {advice}.", NotFoundError)
    advice = columns.advice("reward_column", columns.numbers())
    require(column, f"{table.name} has no column such as reward; give {advice}.", NotFoundError)
    said = table.note(f"{'ids' if ids else 'units'} from {key!r}", f"rewards from {column!r}")
    return Rewards(table, str(key), bool(ids), str(column), said)
