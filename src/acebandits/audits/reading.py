"""Reading a log of decisions from a table whose main columns are known."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from acebandits.audits import contexts
from acebandits.audits.logs import ROUNDING, Log, as_read, half_digit
from acebandits.audits.options import AuditOptions
from acebandits.audits.target import expected_shares
from acebandits.errors import LimitError, as_list, require
from acebandits.files.arms.grouping import check_spellings
from acebandits.files.names import ARM_PREFIX, GOOGLE_ADS, PROPENSITIES, REWARD_TIMES, TIMES, UNITS, after_prefix
from acebandits.files.roles.deciding import Roles
from acebandits.files.roles.metrics import meant_by
from acebandits.files.roles.shapes import ACROSS, ORIGINS
from acebandits.files.table import InputTable
from acebandits.inference.betting import ratio
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_COMPARED_ARMS

_MOST_FEATURES = 100


def unit_column(roles: Roles) -> str | None:
    """In an ad platform's totals, "Customer ID" is the advertiser's own."""
    columns, is_log = roles.columns, roles.layout.is_log
    units = [] if GOOGLE_ADS in roles.table.columns else columns.free(*UNITS)
    return next((column for column in units if is_log or columns.varies(column)), None)


def read_log(roles: Roles, reward_range: tuple[float, float] | None, options: AuditOptions) -> tuple[Log, str]:
    """The decisions, and a note on how they were read. To minimise, each reward is negated."""
    table, columns, unit = roles.table, roles.columns, unit_column(roles)
    segments = contexts.read_segments(table, columns.chosen.get("by"))
    probability = columns.find("probability", PROPENSITIES[:1], PROPENSITIES)
    arm_columns = {as_read(name): column for column in table.columns if (name := after_prefix(ARM_PREFIX, column))}
    names, arms = _arms(table, str(roles.arm), list(arm_columns))
    if not arm_columns:
        check_spellings(roles, names, arms)
    rewards, ends = _rewards(roles, reward_range, options.minimise)
    chosen = None
    if probability is not None:
        chosen = table.numbers(probability)
        table.check((chosen > 0) & (chosen <= 1), probability, "give a probability above 0 and at most 1")
    by_arm = _by_arm(table, list(arm_columns.values()), arms, chosen) if arm_columns else []
    if options.expected_split is not None:
        require(chosen is None and not by_arm, f"{table.name} has its probabilities; leave out `expected_split=`.")
        chosen = expected_shares(options.expected_split, names)[arms]
    for column in table.matching(["id"]) if roles.arm not in (ACROSS, *ORIGINS) else ():
        table.check_distinct(column, "an earlier row has that id, so keep only one of them")
    units = table.first_rows(unit) if unit else None
    target = contexts.read_target(columns, options.target, names)
    features = contexts.read_features(columns, as_list(options.features or (), "features", _MOST_FEATURES))
    times, on_times = _times(roles)
    said = {
        f"probabilities from {ARM_PREFIX + 'ARM' if by_arm else probability!r}": by_arm or probability,
        f"units from {unit!r}": unit,
        "each row's reward is its rate": roles.layout.trials,
        f"features from {', '.join(map(repr, features))}": features,
        on_times: on_times,
    }
    log = Log(
        table.name, names, arms, rewards, ends, chosen, by_arm, units, segments, [*features.values()], target, times
    )
    return log, roles.note(*(text for text, applies in said.items() if applies))


def _times(roles: Roles) -> tuple[Array | None, str]:
    """When each decision was made and when it converted, if the log says; and a remark."""
    table, metric = roles.table, roles.layout.metric
    of_decisions, of_rewards = roles.columns.free(*TIMES), roles.columns.free(REWARD_TIMES)
    if not (of_decisions and of_rewards):
        return None, ""
    start, end = of_decisions[0], (meant_by(metric, of_rewards) or of_rewards)[0]
    rewards = table.numbers(metric, blank=True)
    has_reward = np.abs(rewards) > 0
    if end == "reward_time":  # In our own exports, a 0 with a time was sent, and is final.
        has_reward = ~np.isnan(rewards)
    decided, converted = table.times(start), table.keep(has_reward).times(end)
    if decided is None or converted is None:
        return None, f"did not look for late conversions, as {start!r} and {end!r} do not both hold times"
    times = np.array([decided, np.full(len(table), np.nan)])
    times[1, has_reward] = converted
    return times, f"delays from {start!r} to {end!r}"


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


def _arms(table: InputTable, column: str, headed: list[str]) -> tuple[tuple[str, ...], Array]:
    seen, codes = table.labels(column)
    require(
        (count := max(len(seen), len(headed))) <= MAX_COMPARED_ARMS,
        f"{table.name} has {count:,} arms in {column!r}, and the limit is {MAX_COMPARED_ARMS:,}; "
        "if another column holds the arms, name it with `arm=`.",
        LimitError,
    )
    names = _spelt_as_in_rows(headed, seen) or sorted(seen, key=_natural_order)
    position = {name: at for at, name in enumerate(names)}
    arms = np.array([position.get(name, -1) for name in seen], dtype=np.int32)[codes]
    table.check(arms >= 0, column, f"add a column named {ARM_PREFIX!r} and that arm, as the others have")
    return tuple(names), arms


def _spelt_as_in_rows(headed: list[str], seen: Sequence[str]) -> list[str]:
    """A header may be in another case than the rows, as long as it can mean only one arm."""
    uses, exact = Counter(name.casefold() for name in headed), set(seen)
    in_rows = {name.casefold(): name for name in seen if uses[name.casefold()] == 1}
    return [name if name in exact else in_rows.get(name.casefold(), name) for name in headed]


def _natural_order(name: str) -> list[str]:
    """Arm 2 comes before arm 10."""
    return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def _by_arm(table: InputTable, names: list[str], arms: Array, chosen: Array | None) -> list[Array]:
    by_arm = [table.numbers(name, blank=True) for name in names]
    total = np.zeros(len(table))
    for arm, (name, values) in enumerate(zip(names, by_arm, strict=True)):
        table.check(~((values < 0) | (values > 1)), name, "give a probability from 0 to 1")
        other = arms != arm
        table.check(other | (values > 0), name, "this arm was pulled, so give a probability above 0")
        if chosen is not None:
            other[~other] = np.abs(values[~other] - chosen[~other]) < ROUNDING
            table.check(other, name, "make it agree with the row's probability")
        np.add(total, values, out=total, where=values > 0)
    slack = max(ROUNDING, len(names) * half_digit(by_arm))
    fits = (total > 1 - slack) & (total < 1 + slack)
    table.check(fits, names[0], "make the probabilities of the arms in this row add up to 1")
    return by_arm
