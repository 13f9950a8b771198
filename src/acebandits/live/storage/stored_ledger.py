"""The decisions of one experiment, in its database."""

import json
import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from acebandits.live.confidence import evidence
from acebandits.live.decision import Offer
from acebandits.live.ledger import Entry, Stretch, unblanked
from acebandits.live.storage import schema
from acebandits.numerics.arrays import Array

_KEYS_AT_ONCE = 10_000  # Both databases limit the parameters of a statement.

_row = schema.decisions.c
_owner, _keys = (sa.bindparam("owner", type_=sa.Integer), sa.bindparam("keys", expanding=True, type_=sa.types.NULLTYPE))
_decisions = sa.select(_row.number, _row.arm, _row.probabilities, _row.reward, _row.time, _row.unit)
_ours = _decisions.where(_row.experiment == _owner)
_BY_NUMBER = _ours.where(_row.number.in_(_keys))
_IN_ORDER = _ours.where(_row.number.between(sa.bindparam("first"), sa.bindparam("last"))).order_by(_row.number)
# Without the + 0, SQLite takes an experiment for a few rows, and scans them all in place of the index of units.
_BY_UNIT = _decisions.where(_row.experiment + 0 == _owner, _row.unit.in_(_keys), _row.unit.is_not(None))
_ADD = schema.decisions.insert()
_REWARD = schema.decisions.update().where(_row.experiment == _owner, _row.number == sa.bindparam("key"))


class StoredLedger:
    """It lasts for one transaction at a time. Writes are gathered until `flush`, or the next read."""

    def __init__(self, experiment: int) -> None:
        self.experiment = experiment

    def begin(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._added: list[dict[str, Any]] = []
        self._rewards: list[dict[str, Any]] = []

    def flush(self) -> None:
        for statement, rows in ((_ADD, self._added), (_REWARD, self._rewards)):
            if rows:
                self._connection.execute(statement, rows)
                rows.clear()

    def add(self, number: int, arm: int, offer: Offer, time: float, unit: str | None) -> None:
        self._added.append(
            {
                "experiment": self.experiment,
                "number": number,
                "time": time,
                "arm": arm,
                "probabilities": offer.tobytes(),
                "unit": unit,
            }
        )
        if len(self._added) >= _KEYS_AT_ONCE:
            self.flush()

    def set_reward(self, number: int, reward: float) -> None:
        self._rewards.append({"owner": self.experiment, "key": number, "reward": reward})

    def entries(self, numbers: Iterable[int]) -> dict[int, Entry]:
        return {
            number: Entry(arm, array("d", offer), math.nan if reward is None else reward)
            for number, arm, offer, reward, _, _ in self._find(_BY_NUMBER, list(numbers))
        }

    def visits(self, units: Iterable[str]) -> dict[str, tuple[int, int, Offer]]:
        rows = self._find(_BY_UNIT, list(units))
        return {unit: (number, arm, array("d", offer)) for number, arm, offer, _, _, unit in rows}

    def stretch(self, start: int, stop: int) -> Stretch:
        self.flush()
        _, arms, offers, rewards, times, _ = zip(
            *read_rows(self._connection, self.experiment, start, stop), strict=True
        )
        return Stretch(arms, [array("d", offer) for offer in offers], unblanked(rewards), times)

    def read_evidence(self) -> Array:
        table = schema.evidence.c
        saved = self._connection.scalar(sa.select(table.totals).where(table.experiment == self.experiment))
        return evidence.empty(0) if saved is None else evidence.from_dict(json.loads(saved))

    def write_evidence(self, totals: Array, tallied: int) -> None:
        table = schema.evidence
        self._connection.execute(table.delete().where(table.c.experiment == self.experiment))
        saved = json.dumps(evidence.to_dict(totals))
        self._connection.execute(table.insert(), {"experiment": self.experiment, "totals": saved})

    def _find(self, query: sa.Executable, keys: list[Any]) -> Iterator[Any]:
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            self.flush()
            wanted = {"owner": self.experiment, "keys": keys[start : start + _KEYS_AT_ONCE]}
            yield from self._connection.execute(query, wanted).all()


def read_rows(connection: sa.Connection, experiment: int, start: int, stop: int) -> Sequence[Any]:
    """The number, arm, probabilities, reward, time and unit of consecutive decisions."""
    return connection.execute(_IN_ORDER, {"owner": experiment, "first": start, "last": stop - 1}).all()
