"""When the status is read and the policy is updated, counted in visitors."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from acebandits.errors import finite_number, require, whole_number
from acebandits.jit.arrays import Ints
from acebandits.limits import MAX_PLANNED_DAYS
from acebandits.live.settings import as_length, seconds
from acebandits.reporting.formats import plural

HOUR, DAY = 3600, 86_400
# An update is skipped unless it adds this share to the visitors known, who count as at least so many.
_LEAST_NEWS, _LEAST_KNOWN = 0.04, 100


@dataclass(frozen=True)
class Schedule:
    """The status is read at the end of each day, or of each hour in a plan of hours. Lengths are in seconds."""

    per_day: int
    looks: int
    unit: int  # Between looks.
    update_every: float
    window: float | None = None

    @classmethod
    def of(
        cls, per_day: float, days: float | None, hours: float | None, update_every: str | None, window: str | None
    ) -> Self:
        require((days is None) != (hours is None), "give the length of the plan as either `days=` or `hours=`.")
        if hours is None:
            looks, unit = whole_number(days, "the number of days", 1, MAX_PLANNED_DAYS), DAY
        else:
            looks, unit = whole_number(hours, "the number of hours", 1, MAX_PLANNED_DAYS), HOUR
        schedule = cls(
            whole_number(per_day, "the number of visitors a day", 1, 10**9),
            looks,
            unit,
            seconds(str(update_every or ("1d" if unit == DAY else "10m")), "the time between updates"),
            None if window is None else seconds(str(window), "the window"),
        )
        length = schedule.length(schedule.days)
        require(schedule.per_day * unit >= DAY, "there is less than one visitor an hour; plan in days.")
        require(
            schedule.update_every <= looks * unit,
            f"an update {schedule.rhythm} would never come in {length}; update more often.",
        )
        require(schedule.counted(looks), f"no window would close in {length}; shorten it, or plan for longer.")
        return schedule

    def in_days(self, looks: Any) -> Any:
        return looks if self.unit == DAY else looks / 24

    def looks_in(self, days: float) -> int:
        return math.ceil(round(days * DAY / self.unit, 6))

    def checked_test_length(self, days: float) -> int:
        """In looks. A plan of hours takes a part of a day."""
        what = "the length of the A/B test"
        looks = days if self.unit == DAY else self.looks_in(finite_number(days, what))
        looks = whole_number(looks, f"{what} in {self.noun}s", 1, self.looks)
        require(self.counted(looks), "no window would close during the A/B test; make the test longer.")
        return looks

    @property
    def days(self) -> float:
        return self.in_days(self.looks)  # type: ignore[no-any-return]

    @property
    def visitors(self) -> int:
        return self.served(self.looks * self.unit)

    @property
    def unheard(self) -> int:
        """The visitors whose window is open at any moment."""
        return self.served(self.window or 0)

    def served(self, elapsed: float) -> int:
        return int(self.per_day * elapsed // DAY)

    def counted(self, looks: int) -> int:
        """The visitors in the status at that look."""
        return max(self.served(looks * self.unit) - self.unheard, 0)

    @property
    def look_times(self) -> Ints:
        return self.per_day * self.unit * np.arange(1, self.looks + 1) // DAY

    @property
    def update_times(self) -> Ints:
        """Updates that come much more often than knowledge grows are thinned out, but never to under one a look."""
        times, number = list[int](), 0
        while (time := self.served(number * self.update_every)) < self.visitors:
            times += [time] if time > self.unheard else []
            news = min(_LEAST_NEWS * max(time - self.unheard, _LEAST_KNOWN), self.served(self.unit) / 2)
            wait = max(news, 1, self.unheard - time) / self.per_day * DAY
            number += max(int(wait / self.update_every), 1)
        return np.unique(np.array(times, dtype=np.int64))

    @property
    def noun(self) -> str:
        return "day" if self.unit == DAY else "hour"

    def length(self, days: float) -> str:
        """Such as "28 days" or "6 hours". In a plan of hours, many days are still given as days."""
        looks = self.looks_in(days)
        return plural(looks, self.noun) if looks <= max(self.looks, 72) else plural(math.ceil(days), "day")

    @property
    def rhythm(self) -> str:
        text = as_length(self.update_every)
        unit = {"d": "day", "h": "hour", "m": "minute", "s": "second"}[text[-1]]
        return f"every {unit}" if text[:-1] == "1" else f"every {text[:-1]} {unit}s"
