"""Which column holds the results that the user wants."""

import re
from collections.abc import Iterable, Mapping, Sequence

from acebandits.errors import FileError, NotFoundError, finite_number, require
from acebandits.files import names
from acebandits.files.cells import is_word, unit
from acebandits.files.names import KINDS, METRICS, PER_VISITOR, RATES, SDS, TRIALS, column_key
from acebandits.files.options import FileOptions
from acebandits.files.roles.columns import Columns
from acebandits.files.table import InputTable

# Columns, each with what it holds: a key of `METRICS`, "votes", "cost", or "" if nothing shows.
Metrics = dict[str, str]

_RATING = re.compile(
    r"(?:(?:rating|rated|stars?|votes?|score|count|n)[ _-]?)?(-?\d\d?(?:\.\d)?)"
    r"(?:[ _-]?(?:stars?|votes|★))?(?: \(.*\))?",
    re.IGNORECASE,
)


def find_metric(columns: Columns, options: FileOptions, may_be_log: bool, expects_log: bool) -> tuple[str, str]:
    """The column and what it holds. Columns of votes count as one, named "votes"."""
    table, asked = columns.table, options.get("metric")
    chosen = {columns.chosen[f"{kind}_column"]: kind for kind in METRICS if f"{kind}_column" in columns.chosen}
    usual = {column: _kind(table, column) for column in columns.free(KINDS)}
    if vote_columns(table, options.get("vote_columns")):
        (chosen if options.get("vote_columns") else usual)["votes"] = "votes"
    has_trials = bool("trials_column" in columns.chosen or columns.free(*TRIALS, names.FAILURES))
    is_by_row = may_be_log and bool(expects_log or not has_trials or columns.free(*names.UNITS))
    unusual = {c: "successes" for c in columns.numbers() if names.ends_in_successes(c) and c not in usual}
    unusual |= dict.fromkeys(columns.free(names.COSTS) if is_by_row and not has_trials else [], "cost")
    if asked:
        found = _asked_for(columns, asked, chosen | usual | unusual, chosen)
    elif chosen:  # Conversions beside revenue only say how often there is any.
        found = {c: kind for c, kind in chosen.items() if kind != "successes" or "revenue" not in chosen.values()}
    else:
        found = _likeliest(columns, usual, unusual, has_trials, is_by_row, expects_log and is_by_row and not has_trials)
    if not chosen and len(found) > 1:
        found = _without_summaries(found, has_trials, "sd_column" in columns.chosen or bool(columns.free(SDS)))
    if not found:
        raise NotFoundError(
            f"{table.name} has no column of results, such as conversions, mean or reward; {_hint(columns)}."
        )
    rivals = found if asked or chosen else found | unusual
    require(len(found) == 1, f"{table.name} has several metrics; give {columns.advice('metric', rivals)}.", FileError)
    return found.popitem()


def _kind(table: InputTable, column: str) -> str:
    """Whatever its name, a column such as "Clicks (%)" is a rate, and so are successes with a % sign."""
    kind = KINDS[column_key(column)]
    is_rate = "%" in column or (kind == "successes" and all(unit(cell) == "%" for cell in table.sample(column)))
    return "mean" if is_rate else kind


def _likeliest(
    columns: Columns, usual: Metrics, unusual: Metrics, has_trials: bool, is_by_row: bool, is_log: bool
) -> Metrics:
    """In a log, its documented names come first, and a mean or a probability describes the decision."""
    direct = {column: kind for column, kind in usual.items() if kind != "mean"}
    if is_log and (logged := [column for column in columns.free(*names.LOGGED_REWARDS) if column in direct]):
        return {column: direct[column] for column in logged}
    if is_by_row:
        return direct or unusual or ({} if is_log and columns.free(["p", "probability"]) else usual)
    return unusual if unusual and not direct and (has_trials or not usual) else usual


def _asked_for(columns: Columns, asked: str, known: Metrics, chosen: Metrics) -> Metrics:
    """What the user's word means. "conversions" is never clicks, unless they named that column as the successes."""
    table, key = columns.table, column_key(asked)
    meant = [table.column(asked)] if table.matching([asked]) else meant_by(asked, known)
    meant = meant or [column for column, kind in known.items() if kind == key]
    meant = meant or [column for column, kind in chosen.items() if (kind, key) == ("successes", "conversions")]
    advice = columns.advice("metric", known or columns.numbers() or table.columns)
    require(meant, f"{table.name} has no metric {asked!r}; give {advice}.", NotFoundError)
    return {column: known.get(column, "") for column in meant}


def meant_by(asked: str, candidates: Iterable[str]) -> list[str]:
    """The candidates with this name, or else with all its words: "conversions" finds "Total_Conversion"."""

    def stems(name: str) -> set[str]:
        words = (re.sub("^conv(ert.*)?$", "conversion", word) for word in column_key(name).split("_"))
        return {re.sub(r"(?<=...)(ed|es|e|(?<!s)s)$", "", word) for word in words}

    every = list(candidates)
    same = [name for name in every if name == asked] or [n for n in every if column_key(n) == column_key(asked)]
    return same or [name for name in every if stems(asked) <= stems(name)]


def _without_summaries(found: Metrics, has_trials: bool, has_sd: bool) -> Metrics:
    """Leave out columns that only sum up others, such as the rate beside clicks and impressions."""
    kinds = set(found.values())
    has_counts = has_trials and "successes" in kinds
    has_total = any(kind == "revenue" and column_key(column) not in PER_VISITOR for column, kind in found.items())

    def is_summary(kind: str, key: str) -> bool:
        if kind == "mean":
            return "votes" in kinds or (has_counts and (key in RATES or not has_sd))
        if kind == "reward":
            return has_counts or bool(kinds & {"votes", "mean"})
        if kind == "successes":
            return not has_trials and "mean" in kinds
        return has_total and key in PER_VISITOR

    return {column: kind for column, kind in found.items() if not is_summary(kind, column_key(column))}


def _hint(columns: Columns) -> str:
    table, arms = columns.table, columns.holding("name_column")
    numbers = [column for column in columns.numbers() if column_key(column) not in TRIALS[0]]
    # The arms were a guess: in some logs, "action" says whether the visitor acted.
    numbers += [column for column in arms if not any(map(is_word, table.sample(column)))]
    hint = f"add one, or give {columns.advice('metric', numbers)}"
    if not arms:
        return f"{hint}, or {columns.advice('name_column', ['column'])} if each column is an arm"
    if any(map(table.matching, names.ARMS)) or columns.free(*TRIALS):
        return hint
    rows = columns.advice("trials_column", table.labels(arms[0], blank=True).names[:3])
    return f"{hint}; if each column is an arm, name the row of trials: {rows}"


def vote_columns(table: InputTable, chosen: Mapping[str, float] | Sequence[str] | str | None) -> dict[str, float]:
    """The columns that count votes, each with the rating that it counts."""
    if not chosen:
        for usual in names.VOTES:
            if len(columns := table.matching(usual)) == len(usual):
                return {column: usual[column_key(column)] for column in columns}
        ratings = {column: float(m[1]) for column in table.columns if (m := _RATING.fullmatch(column))}
        return ratings if len(ratings) > 1 else {}
    pairs: list[tuple[str, object]] = []
    if isinstance(chosen, Mapping):
        pairs += chosen.items()
    else:
        for place, entry in enumerate(chosen.split(",") if isinstance(chosen, str) else chosen, 1):
            column, equals, rating = entry.partition("=")
            pairs.append((column.strip(), rating if equals else place))
    votes = {table.column(column): finite_number(rating, f"the rating of {column!r}") for column, rating in pairs}
    require(len(votes) == len(pairs) > 1, "name two or more vote columns, each once: bad=1,fair=2,good=3.")
    return votes
