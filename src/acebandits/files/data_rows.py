"""Telling rows of data from blank rows, totals and notes."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from acebandits.errors import FileError
from acebandits.files.cells import MARKS, NOTHING, Cell, Row, is_word, number
from acebandits.files.headers import extent, is_wordy
from acebandits.jit.arrays import Floats, Ints

if TYPE_CHECKING:
    from acebandits.files.source import Source

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|overall|sum|summe|gesamt(ergebnis|summe)?|(eind)?totaal|totale"
    r"|итого|всего|[合総总][計计])( ?:.*)?|results from \d+ .+",
    re.IGNORECASE,
)
_AVERAGE = re.compile(r"(average|avg|mean):?", re.IGNORECASE)
# These may as well name an arm, so such a row is left out only if its numbers bear the word out.
_SUMMARY = re.compile(
    rf"{_TOTAL.pattern}|{_AVERAGE.pattern}|(all( [^\s.,;:!?-]+)?|.+ total|total\W.+):?", re.IGNORECASE
)
_NOTE = re.compile(
    r"[`=_*-]+$|\W*(©|\(c\)|(copyright|source|notes?|export|generated|download|created|report|data|filters?|end|page)(ed)?\b)"
    r"|.*\b(rows?|records|(19|20)\d\d|generated|exported)\b",
    re.IGNORECASE,
)
_MOST_NOTES = 50


def data_rows(
    source: "Source", kinds: Sequence[type | None], mark: str | None, place: Callable[[int], str]
) -> tuple[Ints, Ints]:
    """The positions of the rows that hold data, and of the totals and notes left out."""
    in_use = [at for at, cells in enumerate(zip(*source.head, strict=True)) if extent(cells)] or [0]
    rows, words = source.survey(kinds, mark, _SUMMARY, _usual_names(source, mark))
    end = len(rows) - (_count_notes(source, rows, in_use[0]) if len(in_use) > 1 else 0)
    rows, notes = rows[:end], rows[end:]
    suspects = _unnamed_ends(source, rows, in_use[0]) | _among(rows, words)
    # Ad platforms end with "Total: Account", "Total: Search" and so on, each over other rows than those shown.
    closing = set(takewhile(lambda at: _TOTAL.fullmatch(suspects.get(at, "")), range(end - 1, 0, -1)))
    counts, names = Counter(suspects.values()), set()
    for at in _not_summaries(source, mark, rows, suspects):
        word = suspects[at]
        if at in closing and re.search(": *[^ ]", word):
            continue
        is_expected = (at == end - 1 and _AVERAGE.fullmatch(word)) or (at in (0, end - 1) and _TOTAL.fullmatch(word))
        if is_expected and counts[word] == 1 and len(suspects) < end:
            raise FileError(
                f"{place(rows[at])} is called {word!r} but does not agree with the other rows; "
                "remove it if it sums them up, or give it another name."
            )
        names.add(word)  # Its other rows stay too: in a log, an arm "all" can equal the rows before it by chance.
    totals = sorted(at for at, word in suspects.items() if word not in names and len(suspects) < end)
    return np.delete(rows, totals) if totals else rows, np.append(rows[totals], notes)


def _count_notes(source: "Source", rows: Ints, lead: int) -> int:
    """How many of the last rows are stray lines, or lone phrases below a blank row such as "Source: our shop"."""
    tail, count = rows[-_MOST_NOTES:], 0
    for back, row in enumerate(source.rows(tail[1:])[::-1], 1):
        is_phrase = extent(row) == lead + 1 and re.search(r"\w\W* \W*\w", str(row[lead]))
        is_below_gap = tail[-back] > tail[-back - 1] + 1
        if (is_phrase and is_below_gap) or (count == back - 1 and _is_stray(row, source.head[: tail[-back]], lead)):
            count = back
        elif not is_phrase:
            break
    return count


def _is_stray(row: Row, above: list[Row], lead: int) -> bool:
    """Whether a last line with no numbers is a note. An arm with no results yet has none either."""
    text, names = str(row[lead]), [str(other[lead]) for other in above if other[lead] != ""]
    if not is_wordy(row) or not is_word(text) or text in names:
        return False
    if not any(map(is_word, names)):
        return extent(row) == lead + 1
    is_long = len(text.split()) > 2 * max(len(name.split()) for name in names) + 2
    return is_long or bool(_NOTE.match(text) and not any(map(_NOTE.match, names)))


def _unnamed_ends(source: "Source", rows: Ints, lead: int) -> dict[int, str]:
    """The first and the last row, if they leave empty the cells that name the others."""
    between = [source.head[at] for at in rows[1:-1][: len(source.head)] if at < len(source.head)]
    if not between:
        return {}
    ends = {at: source.rows(rows[[at]])[0] for at in (0, len(rows) - 1)}
    filled = [at for at, cells in enumerate(zip(*between, strict=True)) if "" not in cells]
    distinct = {at: {row[at] for row in (*between, *ends.values())} - {*NOTHING} for at in filled}
    naming = [at for at, cells in distinct.items() if len(cells) > 1 and all(map(is_word, cells))]

    def is_unnamed(row: Row) -> bool:
        return (lead in filled and row[lead] == "") or (bool(naming) and all(row[at] in NOTHING for at in naming))

    return {at: "" for at, row in ends.items() if is_unnamed(row)}


def _usual_names(source: "Source", mark: str | None) -> set[str]:
    """Words such as "all" that the first rows show to be names, so that a long log need not be added up."""
    opening = source.of_rows(source.header, source.head)
    rows, words = opening.survey((), mark, _SUMMARY)
    suspects = _among(rows, words)
    doubts = Counter(suspects[at] for at in _not_summaries(opening, mark, rows, suspects))
    return {word for word, count in Counter(suspects.values()).items() if doubts[word] > max(count / 2, 2)}


def _among(rows: Ints, words: dict[int, str]) -> dict[int, str]:
    """The words in these rows, by their place among them."""
    places = zip(np.searchsorted(rows, list(words)).tolist(), words.items(), strict=True)
    return {at: word for at, (row, word) in places if at < len(rows) and rows[at] == row and _SUMMARY.fullmatch(word)}


def _not_summaries(source: "Source", mark: str | None, rows: Ints, suspects: dict[int, str]) -> list[int]:
    """The suspects whose numbers sum up neither all other rows nor their section: those since the last suspect."""
    if not 0 < len(suspects) < len(rows):
        return []
    places = np.array(sorted(suspects))
    filled = [at for at, cells in enumerate(zip(*source.rows(rows[places]), strict=True)) if not is_wordy(cells)]
    numbers = np.array([_amounts(source, mark, index, rows) for index in filled]).reshape(-1, len(rows))
    own, others = numbers[:, places], np.nan_to_num(numbers)  # Each has a line for each column of the file.
    others[:, places] = 0
    sums, size = others.sum(axis=1, keepdims=True), len(rows) - len(places)
    counts = np.where(np.any(others % 1 > 0, axis=1, keepdims=True), np.nan, own)
    of_all = _share_summed(counts, sums, size)
    of_section = _share_summed(
        counts, np.diff(others.cumsum(axis=1)[:, places], prepend=0), np.diff(places, prepend=-1) - 1
    )
    # Rounded figures are enough to bear out a word that seldom names an arm.
    is_near_mean = np.any(np.isclose(own * size, sums, rtol=5e-3) & (sums != 0), axis=0)
    is_near = is_near_mean | np.isclose(own, sums, rtol=1e-3).any(axis=0) | np.isnan(own).all(axis=0)
    doubted = []
    for nth, at in enumerate(places.tolist()):
        if _AVERAGE.fullmatch(word := suspects[at]):
            is_summary = at >= size and is_near_mean[nth]
        elif _TOTAL.fullmatch(word):
            is_summary = is_near[nth] or of_section[nth] == 1
        elif not word:  # Some counts, such as the people reached, do not add up.
            is_summary = of_all[nth] >= 0.5
        else:
            is_summary = of_all[nth] == 1 or of_section[nth] == 1
        if not is_summary:
            doubted.append(at)
    return doubted


def _share_summed(counts: Floats, sums: Floats, sizes: Ints | int) -> Floats:
    """For each suspect, the share of its counts that are sums of so many rows. A key such as a day is no count."""
    compared = ~np.isnan(counts) & (sums != 0) & (counts * sizes != sums) & (sizes > 1)
    return np.asarray(np.sum(compared & (counts == sums), axis=0) / np.maximum(compared.sum(axis=0), 1))


def _amounts(source: "Source", mark: str | None, index: int, rows: Ints) -> Floats:
    if (numbers := source.bare_numbers(index, rows, mark)) is not None:
        return numbers
    cells, codes = source.column(index, rows)
    return np.asarray(np.array(list(map(_amount, cells)))[codes])


def _amount(cell: Cell) -> float:
    """A cell's number for checking sums, with 1,234 and 1.234 both taken as thousands."""
    readings = [value for mark in MARKS if math.isfinite(value := number(cell, mark))]
    return max(readings, key=abs, default=math.nan)
