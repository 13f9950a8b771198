"""Which rows of an arms file belong to the same arm, and whether they may be added up."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from acebandits.bandits.bandit import arm_names
from acebandits.errors import FileError, LimitError, require
from acebandits.files.arms.results import Results
from acebandits.files.names import EVERYONE, GOALS, TESTS, choices, column_key
from acebandits.files.roles.deciding import Roles
from acebandits.files.table import InputTable, Labels, paired
from acebandits.jit.arrays import Ints
from acebandits.limits import MAX_ARMS

_ROUNDED_MEAN = 5e-3
# In a nested table, more than this share of the rows are totals or their parts. Fewer may add up by chance.
_MOST_ROWS = 0.75


def number_arms(table: InputTable, labels: Labels, groups: Labels) -> tuple[tuple[str, ...], Ints, list[int]]:
    """The arms' names, group after group; each row's arm; and where each group's arms start and end."""
    if len(groups.names) == 1 and 0 < len(labels.names) <= MAX_ARMS:  # This spares a long log a sort.
        return labels.names, labels.codes, [0, len(labels.names)]
    _, first_rows, pair_of_row = np.unique(
        groups.codes * len(table) + labels.codes, return_index=True, return_inverse=True
    )
    sizes = np.bincount(groups.codes[first_rows]).tolist()
    require(max(sizes) <= MAX_ARMS, f"{table.name} has {max(sizes):,} arms; the limit is {MAX_ARMS:,}.", LimitError)
    order = np.lexsort((first_rows, groups.codes[first_rows]))
    if labels.names:
        names = tuple(labels.names[code] for code in labels.codes[first_rows[order]].tolist())
    else:
        names = tuple(name for size in sizes for name in arm_names(None, size))
    return names, order.argsort()[pair_of_row], [0, *np.cumsum(sizes).tolist()]


def check_rows_add_up(roles: Roles, arms: Ints) -> None:
    """Refuse to add variant A of one test to that of the next, one goal to another, or a total to its parts."""
    table, columns, trials = roles.table, roles.columns, roles.layout.trials
    words = columns.words()
    for column in columns.spare if trials else set(table.matching(TESTS)).intersection(columns.spare):
        if column in table.filtered or len((labels := table.labels(column, blank=True)).names) == 1:
            continue
        picks = choices("where", (f"{column}={name}" for name in labels.names))
        require(column_key(column) not in TESTS, f"{table.name} holds several tests; give {picks}.", FileError)
        is_part = np.array([name.lower().replace(" ", "_") not in EVERYONE for name in labels.names])
        table.check(is_part[labels.codes], column, f"it would count other rows twice, so pick rows with {picks}")
        is_goal = column_key(column) in GOALS or (column in words and _share_trials(roles, arms, column))
        require(
            not is_goal,
            f"{table.name} seems to count the same {trials!r} for each {column!r}; give {picks}, "
            "or several of them to add them up.",
            FileError,
        )


def _share_trials(roles: Roles, arms: Ints, column: str) -> bool:
    """Whether an arm's trials are the same for every value of the column, though they differ between arms."""
    table = roles.table
    cells, trials = table.alike(roles.columns.dates(), arms), table.alike([str(roles.layout.trials)])
    is_crossed = table.alike([column], cells).max() + 1 == len(table) and np.bincount(cells).min() > 1
    return bool(is_crossed and trials.max() > 0 and paired(cells, trials).max() == cells.max())


def check_spellings(roles: Roles, names: Sequence[str], codes: Ints) -> None:
    """Refuse a stray "Control." among rows of "control". True rivals, "Buy" and "BUY", both recur."""
    if "name_column" in roles.columns.chosen:
        return
    table, rows, apart = roles.table, np.bincount(codes), roles.columns.advice("name_column", [str(roles.arm)])
    first_spelling: dict[str, int] = {}
    for code, name in enumerate(names):
        plain = "".join(unicodedata.normalize("NFKC", name).casefold().split()).strip(".,;:")
        other = first_spelling.setdefault(plain, code)
        require(
            other == code or 2 * min(rows[code], rows[other]) > rows.max(),
            f"{table.name} has arms {names[other]!r} and {name!r}; spell them alike if they are one arm, "
            f"or give {apart} to keep them apart.",
            FileError,
        )


def check_no_subtotals(results: Results) -> None:
    """Refuse rows that sum up their neighbours, whatever their names, as in a pivot table with rows within rows."""
    if results.layout.form == "rewards" or np.count_nonzero(results.sums) < 3 or results.trials.max() <= 1:
        return
    for step, side in ((1, "below"), (-1, "above")):
        arms, trials, sums = results.arms[::step], results.trials[::step], results.sums[::step]
        if np.count_nonzero(arms == arms[0]) > 1:  # The outermost total has a name of its own.
            continue
        # Each row's parts would run from the next row to the one at which their trials reach its own.
        rows, all_trials, all_sums = np.arange(len(arms)), trials.cumsum(), sums.cumsum()
        ends = np.minimum(np.searchsorted(all_trials, all_trials + trials), rows[-1])
        is_total = (all_trials[ends] - all_trials == trials) & (ends > rows)
        is_total &= np.isclose(all_sums[ends] - all_sums, sums, rtol=0 if results.layout.successes else _ROUNDED_MEAN)
        is_covered = np.maximum.accumulate(np.where(is_total, ends, -1)) >= rows
        counted = np.cumsum(trials > 0)
        clear = np.flatnonzero(is_total & (counted[ends] - counted > 1))  # Two arms may just be alike.
        if len(clear) and np.mean(is_covered | (trials == 0)) > _MOST_ROWS:
            raise FileError(
                f"{results.table.place(rows[::step][clear[0]])} is the sum of the rows {side} it. If it is a total, "
                "keep either totals or their parts, as `where=` can; if it is an arm, move it between the others."
            )
