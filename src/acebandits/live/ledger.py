"""Where decisions are kept. They are numbered from 0 in the order in which they were made."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from operator import index
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from acebandits.inference import evidence
from acebandits.inference.delays import Answers
from acebandits.inference.movement import NO_TREND
from acebandits.inference.periods import Periods
from acebandits.jit.arrays import Array
from acebandits.live.decision import Context, Propensities

# An agent forgets a settled decision once this many newer ones have been made.
REMEMBERED = 100_000

Visit = tuple[int, int, Propensities]  # The number, arm and propensities of a unit's decision.


class Entry(NamedTuple):
    arm: int
    propensities: Propensities
    reward: float  # As it was sent, or the total of its events; NaN until then.
    time: float  # An agent keeps it only if it has a window.
    context: Context


class Stretch(NamedTuple):
    """Entries, by column."""

    arms: Sequence[int]
    propensity_rows: Sequence[Propensities]
    rewards: Sequence[float]
    times: Sequence[float]
    contexts: Sequence[Context]


class Tally(NamedTuple):
    """All that the status needs of the decisions."""

    evidence: Array = evidence.empty(0)
    periods: Periods = Periods()
    trend: Periods = NO_TREND
    segments: Mapping[str, Array] = MappingProxyType({})  # The evidence of each.
    answers: Answers = Answers()

    def to_dict(self) -> dict[str, Any]:
        saved = evidence.to_dict(self.evidence) | {"periods": self.periods.to_dict(), "trend": self.trend.to_dict()}
        saved |= {"answers": [self.answers.zeros, self.answers.end, self.answers.totals.tolist()]}
        return saved | {"segments": {name: evidence.to_dict(totals) for name, totals in self.segments.items()}}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        by_period = {name: Periods.from_dict(saved[name]) for name in ("periods", "trend") if saved.get(name)}
        segments = {name: evidence.from_dict(totals) for name, totals in saved.get("segments", {}).items()}
        totals = evidence.from_dict(saved)
        # 0.2.0 did not count zeros, but asked for them to be sent.
        zeros, end, by_arm = saved.get("answers", (round(totals[:, 0, evidence.RECEIVED].sum()), 0, [[], []]))
        return cls(totals, **by_period, segments=segments, answers=Answers(zeros, end, np.array(by_arm)))


class Ledger(Protocol):
    first: int  # Decisions before this one may have been forgotten.

    def add(
        self, number: int, arm: int, propensities: Propensities, time: float, unit: str | None, context: Context
    ) -> None: ...

    def set_reward(self, number: int, reward: float, time: float) -> None: ...

    def entries(self, numbers: Iterable[int]) -> dict[int, Entry]:
        """Those that are still known."""

    def visits(self, units: Iterable[str]) -> dict[Any, Visit]:
        """By unit, for those that have a decision."""

    def receipts(self, keys: Iterable[str]) -> dict[Any, float]:
        """The amount of each of these that has been added."""

    def add_receipts(self, amounts: Mapping[str, float]) -> None:
        """Note calls that must count only once. An event's key starts with the number of its decision and a colon."""

    def stretch(self, start: int, stop: int) -> Stretch:
        """Consecutive decisions, from `first` on."""

    def read_evidence(self) -> Tally: ...

    def write_evidence(self, totals: Tally, tallied: int) -> None:
        """The totals cover the first `tallied` decisions."""


class MemoryLedger:
    """Columns that hold all recent decisions, and before them the older ones that still await a reward."""

    def __init__(self, windowed: bool) -> None:
        self.windowed = windowed
        self.arms, self.rewards, self.times = list[int](), list[float](), list[float]()
        self.propensity_rows: list[Propensities] = []
        self.older = array("q")  # The numbers of the older decisions.
        self.first = 0  # The number of the first recent decision.
        self.shift = 0  # A recent decision's number, less its row.
        self.units: dict[str, Visit] = {}
        self.contexts: dict[int, Context] = {}  # By number.
        self.amounts: dict[str, float] = {}  # By receipt.
        self.totals = Tally()

    def add(
        self, number: int, arm: int, propensities: Propensities, time: float, unit: str | None, context: Context
    ) -> None:
        self.arms.append(arm)
        self.propensity_rows.append(propensities)
        self.rewards.append(math.nan)
        if self.windowed:
            self.times.append(time)
        if unit is not None:
            self.units[unit] = number, arm, propensities
        if context is not None:
            self.contexts[number] = context

    def set_reward(self, number: int, reward: float, time: float) -> None:
        self.rewards[self._row(number)] = reward

    def entries(self, numbers: Iterable[int]) -> dict[int, Entry]:
        return {
            number: Entry(
                self.arms[row],
                self.propensity_rows[row],
                self.rewards[row],
                self.times[row] if self.windowed else 0,
                self.contexts.get(number),
            )
            for number in numbers
            if (row := self._row(number)) >= 0
        }

    def visits(self, units: Iterable[str]) -> dict[Any, Visit]:
        return {unit: self.units[unit] for unit in units if unit in self.units}

    def erase(self, units: Iterable[str]) -> int:
        return sum(self.units.pop(unit, None) is not None for unit in units)

    def receipts(self, keys: Iterable[str]) -> dict[Any, float]:
        return {key: self.amounts[key] for key in keys if key in self.amounts}

    def add_receipts(self, amounts: Mapping[str, float]) -> None:
        self.amounts.update(amounts)

    def stretch(self, start: int, stop: int) -> Stretch:
        rows = slice(start - self.shift, stop - self.shift)
        contexts = list(map(self.contexts.get, range(start, stop))) if self.contexts else [None] * (stop - start)
        return Stretch(self.arms[rows], self.propensity_rows[rows], self.rewards[rows], self.times[rows], contexts)

    def read_evidence(self) -> Tally:
        return self.totals

    def write_evidence(self, totals: Tally, tallied: int) -> None:
        self.totals = totals
        # Waiting for a share of the whole keeps the cost of a decision constant.
        if tallied - REMEMBERED - self.first > max(REMEMBERED, len(self.arms)) // 4:
            self._forget(tallied - REMEMBERED)

    def to_dict(self) -> dict[str, Any]:
        rows = {id(row): row for row in (*self.propensity_rows, *(visit[2] for visit in self.units.values()))}
        places = {key: place for place, key in enumerate(rows)}  # A row that decisions share is saved once.
        return {
            "evidence": self.totals.to_dict(),
            "probabilities": [blanked(row) for row in rows.values()],
            "older": self.older.tolist(),
            "first": self.first,
            "arms": list(self.arms),
            "offers": [places[id(row)] for row in self.propensity_rows],
            "rewards": blanked(self.rewards),
            "times": list(self.times),
            "units": {unit: [number, arm, places[id(row)]] for unit, (number, arm, row) in self.units.items()},
            "contexts": list(map(list, self.contexts.items())),
            "receipts": dict(self.amounts),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any], windowed: bool, count: int, arm_count: int) -> Self:
        ledger, rows = cls(windowed), [unblanked(row) for row in saved["probabilities"]]
        ledger.totals = Tally.from_dict(saved["evidence"])
        ledger.older, ledger.first = array("q", saved["older"]), saved["first"]
        ledger.shift = ledger.first - len(ledger.older)
        ledger.arms, ledger.times = [*map(index, saved["arms"])], [*map(float, saved["times"])]
        ledger.propensity_rows = [rows[place] for place in saved["offers"]]
        ledger.rewards = unblanked(saved["rewards"]).tolist()
        ledger.units = {unit: (number, arm, rows[place]) for unit, (number, arm, place) in saved["units"].items()}
        ledger.contexts, ledger.amounts = dict(saved.get("contexts", ())), dict(saved.get("receipts", ()))
        columns = ledger.arms, ledger.propensity_rows, ledger.rewards, ledger.times if windowed else ledger.arms
        # Compiled code takes an arm on trust.
        if {*map(len, columns)} != {count - ledger.shift} or not {*ledger.arms} <= {*range(arm_count)}:
            raise ValueError("its decisions do not add up")
        return ledger

    def _row(self, number: int) -> int:
        if number >= self.first:
            return number - self.shift
        row = bisect_left(self.older, number)
        return row if row < len(self.older) and self.older[row] == number else -1

    def _forget(self, before: int) -> None:
        end = before - self.shift
        waiting = np.isnan(self.rewards[:end]) & (not self.windowed)
        self.older = array("q", np.concatenate([self.older, np.arange(self.first, before)])[waiting].tobytes())
        columns: tuple[list[Any], ...] = self.arms, self.propensity_rows, self.rewards
        for column in columns:
            column[:end] = compress(column[:end], waiting.tolist())
        del self.times[:end]
        self.first, self.shift = before, before - len(self.older)
        self.contexts = {number: context for number, context in self.contexts.items() if self._row(number) >= 0}
        self.amounts = {key: amount for key, amount in self.amounts.items() if int(key.partition(":")[0]) >= before}


def blanked(numbers: Iterable[float]) -> list[float | None]:
    """None in place of NaN, for JSON, SQL and files."""
    return [number if number == number else None for number in numbers]


def unblanked(numbers: Iterable[float | None]) -> "array[float]":
    return array("d", [math.nan if number is None else number for number in numbers])
