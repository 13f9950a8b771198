"""Dates and times as people write them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import numpy as np

from acebandits.errors import FileError, require
from acebandits.jit.arrays import Floats

TIME_OF_DAY = re.compile(r"(?<=\d),?[T ](\d\d?):(\d\d)(?::(\d\d))?\s*([ap]m)?.*", re.IGNORECASE)


def time_order(periods: Sequence[str]) -> list[int]:
    """By number or date. Other names, such as weekdays, keep the order of the file."""
    orders = [times.argsort(kind="stable").tolist() for times in readings(periods)]
    given = list(range(len(periods)))
    if len(set(map(tuple, orders))) > 1:  # The day or the month may come first. The order of the rows can settle it.
        orders = [order for order in orders if given in (order, order[::-1])]
        require(orders, "the dates may have the day or the month first; write them as 2026-01-31.", FileError)
    return orders[0] if orders else given


def readings(texts: Sequence[str]) -> Iterator[Floats]:
    """As numbers or in ISO 8601; or else in each way that makes dates of them all. Times are in seconds."""
    for way in (float, _in_iso):
        with suppress(ValueError):
            yield np.array(list(map(way, texts)))
            return
    dates = [partial(_in_figures, order=order) for order in ((0, 1, 2), (2, 1, 0), (2, 0, 1))]
    dates += [partial(_in_words, form=form) for form in ("%b %d, %Y", "%B %d, %Y", "%d %b %Y", "%d %B %Y")]
    for date in dates:
        with suppress(ValueError, OverflowError):
            yield np.array([_seconds(text, date) for text in texts])


def _in_iso(text: str) -> float:
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _seconds(text: str, date: Callable[[str], datetime]) -> float:
    day = date(TIME_OF_DAY.sub("", text)).replace(tzinfo=UTC).timestamp()
    if not (clock := TIME_OF_DAY.search(text)):
        return day
    hours = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
    return day + 3600 * hours + 60 * int(clock[2]) + int(clock[3] or 0)


def _in_figures(text: str, order: Sequence[int]) -> datetime:
    """`order` says where the year, the month and the day are."""
    parts = [int(part) for part in re.findall(r"\d+", text)]
    if len(parts) < 3 or re.search(r"[^\d\W]", text) or (order[0] == 0) != (parts[0] > 31):
        raise ValueError(text)
    year, month, day = (parts[place] for place in order)
    return datetime(year if year > 99 else 2000 + year, month, day)


def _in_words(text: str, form: str) -> datetime:
    return datetime.strptime(text, form)
