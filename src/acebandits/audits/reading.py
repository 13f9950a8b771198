"""Reading a log of decisions from a table whose main columns are known."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from acebandits.audits.logs import ROUNDING, Log, as_read, half_digit
from acebandits.errors import LimitError, require
from acebandits.files.arms.grouping import check_spellings
from acebandits.files.names import ARM_PREFIX, GOOGLE_ADS, PROPENSITIES, UNITS, after_prefix
from acebandits.files.roles.deciding import Roles
from acebandits.files.roles.shapes import ACROSS, ORIGINS
from acebandits.files.table import Table
from acebandits.inference.betting import ratio
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_COMPARED_ARMS


def unit_column(roles: Roles) -> str | None:
    """In an ad platform's totals, "Customer ID" is the advertiser's own."""
    columns, is_log = roles.columns, roles.layout.is_log
    units = [] if GOOGLE_ADS in roles.table.columns else columns.free(*UNITS)
    return next((column for column in units if is_log or columns.varies(column)), None)


def read_log(roles: Roles, reward_range: tuple[float, float] | None, minimise: bool) -> tuple[Log, list[str]]:
    """The decisions, and what more there is to say of their columns. With `minimise`, each reward is negated."""
    table, columns, unit = roles.table, roles.columns, unit_column(roles)
    probability = columns.find("probability", PROPENSITIES[:1], PROPENSITIES)
    arm_columns = {as_read(name): column for column in table.columns if (name := after_prefix(ARM_PREFIX, column))}
    names, arms = _arms(table, str(roles.arm), list(arm_columns))
    if not arm_columns:
        check_spellings(roles, names, arms)
    rewards, ends = _rewards(roles, reward_range, minimise)
    chosen = None
    if probability is not None:
        chosen = table.numbers(probability)
        table.check((chosen > 0) & (chosen <= 1), probability, "give a probability above 0 and at most 1")
    by_arm = _by_arm(table, list(arm_columns.values()), arms, chosen)
    for column in table.matching(["id"]) if roles.arm not in (ACROSS, *ORIGINS) else ():
        table.check_distinct(column, "an earlier row has that id, so keep only one of them")
    said = {
        f"probabilities from {probability!r}": probability and not by_arm,
        f"probabilities from {ARM_PREFIX + 'ARM'!r}": by_arm,
        f"units from {unit!r}": unit,
        "each row's reward is its rate": roles.layout.trials,
    }
    log = Log(table.name, names, arms, rewards, ends, chosen, by_arm, table.first_rows(unit) if unit else None)
    return log, [text for text, applies in said.items() if applies]


def _rewards(roles: Roles, given: tuple[float, float] | None, minimise: bool) -> tuple[Array, tuple[float, float]]:
    """On the [0, 1] scale, and the range that this stands for."""
    table, column = roles.table, roles.layout.metric
    rewards = table.numbers(column, blank=True)
    if roles.layout.trials:  # One unit's clicks are not independent of each other, so the unit has one reward.
        rewards = ratio(np.nan_to_num(rewards), table.numbers(roles.layout.trials, blank=True, counts=True), np.nan)
    low, high = given or ((-1.0, 0.0) if roles.layout.is_cost and np.any(rewards < 0) else (0.0, 1.0))
    table.check(
        ~((rewards < low) | (rewards > high)),
        column,
        f"that is outside the range {low:g} to {high:g}, so give the least and greatest possible reward "
        "with `reward_range=(LOW, HIGH)`",
    )
    if minimise:
        return (high - rewards) / (high - low), (0 - high, 0 - low)
    return rewards if (low, high) == (0, 1) else (rewards - low) / (high - low), (low, high)


def _arms(table: Table, column: str, listed: list[str]) -> tuple[tuple[str, ...], Array]:
    seen, codes = table.labels(column)
    require(
        len(seen) <= MAX_COMPARED_ARMS,
        f"{column} in {table.name} has {len(seen):,} values and the limit is {MAX_COMPARED_ARMS:,} arms; "
        "name the column of arms with `arm=`.",
        LimitError,
    )
    require(
        len(listed) <= MAX_COMPARED_ARMS,
        f"{len(listed):,} arms are too many to compare; the limit is {MAX_COMPARED_ARMS:,}.",
        LimitError,
    )
    names = _spelt_as_in_rows(listed, seen) or sorted(seen, key=_natural_order)
    position = {name: at for at, name in enumerate(names)}
    arms = np.array([position.get(name, -1) for name in seen], dtype=np.int32)[codes]
    table.check(arms >= 0, column, f"add a column named {ARM_PREFIX!r} and that arm, as the others have")
    return tuple(names), arms


def _spelt_as_in_rows(listed: list[str], seen: Sequence[str]) -> list[str]:
    """A header may be in another case than the rows, as long as it can mean only one arm."""
    uses, exact = Counter(name.casefold() for name in listed), set(seen)
    in_rows = {name.casefold(): name for name in seen if uses[name.casefold()] == 1}
    return [name if name in exact else in_rows.get(name.casefold(), name) for name in listed]


def _natural_order(name: str) -> list[str]:
    """Arm 2 comes before arm 10."""
    return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def _by_arm(table: Table, names: list[str], arms: Array, chosen: Array | None) -> list[Array]:
    by_arm = [table.numbers(name, blank=True) for name in names]
    total = np.zeros(len(table) if names else 0)
    for arm, (name, values) in enumerate(zip(names, by_arm, strict=True)):
        table.check(~((values < 0) | (values > 1)), name, "give a probability from 0 to 1")
        other = arms != arm
        table.check(other | (values > 0), name, "this arm was pulled, so give a probability above 0")
        if chosen is not None:
            other[~other] = np.abs(values[~other] - chosen[~other]) < ROUNDING
            table.check(other, name, "make it agree with the row's probability")
        np.add(total, values, out=total, where=values > 0)
    if names:
        slack = max(ROUNDING, len(names) * half_digit(by_arm))
        fits = (total > 1 - slack) & (total < 1 + slack)
        table.check(fits, names[0], "make the probabilities of the arms in this row add up to 1")
    return by_arm
