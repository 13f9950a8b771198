"""The decisions of one experiment, in its database. The migrations describe the tables."""

import json
import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from acebandits.live.decision import Context, Propensities
from acebandits.live.ledger import Entry, Stretch, Tally, Visit, unblanked
from acebandits.live.storage.connection import Connection

_ROWS_AT_ONCE = 10_000

_COLUMNS = "number, arm, probabilities, reward, time, context, unit"
_SELECT = f"SELECT {_COLUMNS} FROM acebandits_decisions WHERE"
_ADD = f"acebandits_decisions (experiment, {_COLUMNS})"
_REWARD = "UPDATE acebandits_decisions SET reward = ?, reward_time = ? WHERE experiment = ? AND number = ?"
_RECEIPT = "acebandits_receipts (experiment, receipt, amount)"


class StoredLedger:
    """It lasts for one transaction at a time. Writes are gathered until `flush`, or the next read."""

    first = 0  # It forgets nothing.

    def __init__(self, experiment: int) -> None:
        self.experiment = experiment

    def begin(self, connection: Connection, *, write: bool) -> None:
        self._connection, self._may_write = connection, write
        self.rows_read = 0
        self._added: list[tuple[Any, ...]] = []
        self._rewards: list[tuple[Any, ...]] = []

    def flush(self) -> None:
        self._connection.insert(_ADD, self._added)
        self._connection.execute_many(_REWARD, self._rewards)
        self._added, self._rewards = [], []

    def add(
        self, number: int, arm: int, propensities: Propensities, time: float, unit: str | None, context: Context
    ) -> None:
        known = None if context is None else json.dumps(context)
        self._added.append((self.experiment, number, arm, propensities.tobytes(), None, time, known, unit))
        if len(self._added) >= _ROWS_AT_ONCE:
            self.flush()

    def set_reward(self, number: int, reward: float, time: float) -> None:
        self._rewards.append((None if math.isnan(reward) else reward, time, self.experiment, number))

    def entries(self, numbers: Iterable[int]) -> dict[int, Entry]:
        rows = self._find(f"{_SELECT} experiment = ? AND number", numbers)
        return {
            number: Entry(arm, array("d", propensities), math.nan if reward is None else reward, time, _context(known))
            for number, arm, propensities, reward, time, known, _ in rows
        }

    def visits(self, units: Iterable[str]) -> dict[Any, Visit]:
        # Without the + 0, SQLite takes an experiment for a few rows, and scans them all in place of the index of units.
        rows = self._find(f"{_SELECT} experiment + 0 = ? AND unit IS NOT NULL AND unit", units)
        return {unit: (number, arm, array("d", propensities)) for number, arm, propensities, *_, unit in rows}

    def receipts(self, keys: Iterable[str]) -> dict[Any, float]:
        rows = self._find("SELECT receipt, amount FROM acebandits_receipts WHERE experiment = ? AND receipt", keys)
        return dict(rows)

    def add_receipts(self, amounts: Mapping[str, float]) -> None:
        self._connection.insert(_RECEIPT, [(self.experiment, *pair) for pair in amounts.items()])

    def stretch(self, start: int, stop: int) -> Stretch:
        self.flush()
        rows = read_rows(self._connection, self.experiment, start, stop)
        self.rows_read += len(rows)
        _, arms, propensity_rows, rewards, times, contexts, _ = zip(*rows, strict=True)
        decoded = {propensities: array("d", propensities) for propensities in set(propensity_rows)}
        contexts = tuple(map(_context, contexts)) if any(contexts) else contexts
        return Stretch(
            arms, [decoded[propensities] for propensities in propensity_rows], unblanked(rewards), times, contexts
        )

    def read_evidence(self) -> Tally:
        saved = self._execute("SELECT totals FROM acebandits_evidence WHERE experiment = ?")
        return Tally.from_dict(json.loads(saved[0][0])) if saved else Tally()

    def write_evidence(self, totals: Tally, tallied: int) -> None:
        if self._may_write:
            saved = json.dumps(totals.to_dict())
            self._execute("DELETE FROM acebandits_evidence WHERE experiment = ?")
            self._execute("INSERT INTO acebandits_evidence (experiment, totals) VALUES (?, ?)", saved)

    def _execute(self, sql: str, *parameters: Any) -> list[Any]:
        return self._connection.execute(sql, self.experiment, *parameters)

    def _find(self, query: str, keys: Iterable[Any]) -> list[Any]:
        if listed := list(keys):
            self.flush()
        return self._connection.execute_for_keys(query, listed, self.experiment)


def _context(stored: str | None) -> Context:
    return None if stored is None else dict(json.loads(stored))


def read_rows(connection: Connection, experiment: int, start: int, stop: int, *more: str) -> Sequence[Any]:
    """The number, arm, probabilities, reward, time, context, unit and any `more` columns of consecutive decisions."""
    query = f"SELECT {', '.join([_COLUMNS, *more])} FROM acebandits_decisions WHERE experiment = ?"
    return connection.execute(f"{query} AND number >= ? AND number < ? ORDER BY number", experiment, start, stop)
