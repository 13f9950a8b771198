"""A policy on real traffic, in a database."""

import json
import os
import time
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, Unpack

import sqlalchemy as sa

from acebandits.errors import InputError, require, suggestion
from acebandits.live import columns
from acebandits.live.core import FORMAT, Clock, Core, check_format
from acebandits.live.decision import Label, arm_names, as_text
from acebandits.live.interface import Answer, Live
from acebandits.live.ledger import blanked
from acebandits.live.replacing import replacing
from acebandits.live.rules import Options, OwnPolicy, Rules
from acebandits.live.storage.database import Database, Location, StorageError
from acebandits.live.storage.group_commit import Call, GroupCommit
from acebandits.live.storage.schema import experiments
from acebandits.live.storage.stored_ledger import StoredLedger, read_rows
from acebandits.policies.catalogue import PolicyLike
from acebandits.tables import write_csv

NAME = "default"
_ROWS_AT_ONCE = 10_000

_is_ours = experiments.c.id == sa.bindparam("owner")
_LOCK_STATE = sa.select(experiments.c.state).where(_is_ours).with_for_update()
_WRITE_STATE = experiments.update().where(_is_ours)


class Experiment(Live):
    """An `Agent` that is durable, and that any number of processes can share. Start with `create` or `open`.

    Each call is one transaction, and returns only when that is on disk.
    """

    def __init__(self, database: Database, rules: Rules, clock: Clock) -> None:
        self.rules, self._database, self._commits = rules, database, GroupCommit(database)
        self._ledger = StoredLedger(0)
        self._core = Core(rules, self._ledger, clock)
        self._stored: str | None = None  # The state in the database that the core is known to match.
        self._state: dict[str, Any] = {}  # The same, parsed.

    @classmethod
    def create(
        cls,
        database: Location,
        policy: PolicyLike,
        arms: Iterable[Label],
        *,
        name: str = NAME,
        clock: Clock = time.time,
        **options: Unpack[Options],
    ) -> Self:
        """Start an experiment in an SQLite file or at a PostgreSQL URL. The options are those of `Agent`.

        A database can hold several experiments, each with its own `name`.
        """
        names, name = arm_names(arms), as_text(name, "the experiment's name")
        rules = Rules.of(policy, names, options, own_tag=True)
        experiment = cls(store := Database(database, create=True), rules, clock)
        try:
            experiment._core.policy.start(names, options)
        except FloatingPointError as error:
            raise experiment._failure(error) from error
        row = {"name": name, "rules": json.dumps(rules.to_dict()), "state": json.dumps(experiment._snapshot())}
        with store.closed_on_error():
            store.migrate()
            with store.transaction(write=True) as connection:
                try:
                    added = connection.execute(experiments.insert().returning(experiments.c.id), row)
                except sa.exc.IntegrityError:
                    raise InputError(
                        f"{store.label} already holds the experiment {name!r}; open it, or give another name."
                    ) from None
                experiment._ledger.experiment = added.scalar_one()
        return experiment

    @classmethod
    def open(cls, database: Location, policy: OwnPolicy = None, *, name: str = NAME, clock: Clock = time.time) -> Self:
        """`policy` is needed only for a class of your own, since no code is stored."""
        store, name = Database(database, create=False), as_text(name, "the experiment's name")
        with store.closed_on_error():
            require(store.revision(), f"{store.label} holds no experiment; create one first.")
            store.migrate()
            with store.transaction(write=False) as connection:
                row = connection.execute(experiments.select().where(experiments.c.name == name)).first()
                if row is None:
                    others = connection.scalars(sa.select(experiments.c.name))
                    raise InputError(f"{store.label} has no experiment {name!r}; {suggestion(name, others)}")
            check_format(json.loads(row.state)["format"], store.label)
            experiment = cls(store, Rules.from_dict(json.loads(row.rules), policy), clock)
            experiment._ledger.experiment = row.id
            experiment._follow(row.state)  # This may compile, so it is done before anything is locked.
        return experiment

    def close(self) -> None:
        """Let go of the database. Nothing is lost without it, and a later call connects again."""
        self._database.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def export(self, path: str | os.PathLike[str]) -> int:
        """Write the decisions that the status counts as CSV, for an audit, and say how many they are.

        Those whose window is open are left out. Rewards are capped, and silence in a closed window is 0.
        """
        _check_export_path(Path(path).expanduser())

        def extent(core: Core) -> tuple[tuple[str, ...], int]:
            return core.catch_up().names, core.counted

        names, count = self._run(extent)
        with replacing(path) as draft:
            write_csv(draft, columns.header(names), self._export_rows(names, count))
        return count

    def _export_rows(self, names: Sequence[str], count: int) -> Iterator[list[Any]]:
        rules = self.rules
        silence = None if rules.window is None else 0.0
        for start in range(0, count, _ROWS_AT_ONCE):
            with self._database.transaction(write=False) as connection:
                rows = read_rows(connection, self._ledger.experiment, start, min(start + _ROWS_AT_ONCE, count))
            for number, arm, offer, reward, seconds, unit in rows:
                chances = blanked(array("d", offer))
                chances += [None] * (len(names) - len(chances))
                when = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
                counted = silence if reward is None else min(reward, rules.high)
                yield [f"{rules.tag}{number}", when, names[arm], chances[arm], counted, unit, *chances]

    def _run(self, work: Callable[[Core], Answer]) -> Answer:
        try:
            answer: Answer = self._commits.take(work, self._commit)
        except FloatingPointError as error:
            raise self._failure(error) from error
        return answer

    def _commit(self, calls: list[Call]) -> None:
        owner = {"owner": self._ledger.experiment}
        with self._database.transaction(write=True) as connection:
            if (stored := connection.scalar(_LOCK_STATE, owner)) is None:
                raise StorageError(f"the experiment is no longer in {self._database.label}; restore it.")
            self._follow(stored)
            self._stored = None  # Until the commit is known to have worked.
            self._ledger.begin(connection)
            for call in calls:
                try:
                    call.answer = call.work(self._core)
                except InputError as error:  # It changed nothing, so the other calls can stand.
                    call.error = error
            self._ledger.flush()
            state = self._snapshot()
            if state | {"now": 0} != self._state | {"now": 0}:  # A mere look need not wait for the disk.
                self._state, stored = state, json.dumps(state)
                connection.execute(_WRITE_STATE, owner | {"state": stored})
        self._stored = stored

    def _follow(self, stored: str) -> None:
        """Take up the state that another process left, or go back to it after a failure."""
        if stored != self._stored:
            self._stored, self._state = None, json.loads(stored)
            check_format(self._state["format"], self._database.label)
            self._core.restore(self._state)
            self._stored = stored

    def _snapshot(self) -> dict[str, Any]:
        return {"format": FORMAT, **self._core.to_dict()}


def _check_export_path(path: Path) -> None:
    require(path.suffix.lower() == ".csv", f"an export is CSV; give a name that ends in .csv, not {path.name!r}.")
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(100)
        require(
            not start or start.startswith(",".join(columns.header([]))),
            f"{str(path)!r} exists and is not an earlier export; give another name.",
        )
