"""A policy on real traffic, in a database."""

import json
import os
import time
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, Unpack
from uuid import uuid4

from acebandits.errors import ConflictError, require
from acebandits.files.names import export_header
from acebandits.files.writing import write_csv
from acebandits.inference.evidence import PULLS, RECEIVED
from acebandits.live.clock import Clock
from acebandits.live.core import Core, check_format
from acebandits.live.decision import Context, Label, arm_names, as_text
from acebandits.live.interface import Answer, Live, policy_failure
from acebandits.live.ledger import MemoryLedger, blanked
from acebandits.live.rules import OwnPolicy, Rules
from acebandits.live.settings import Options
from acebandits.live.storage import directory
from acebandits.live.storage.database import Database, Location, LostConnectionError, StorageError
from acebandits.live.storage.erasing import erase
from acebandits.live.storage.store import Store, snapshot
from acebandits.live.storage.stored_ledger import read_rows
from acebandits.live.time_series import TimeSeries, time_series_of
from acebandits.policies.catalogue import PolicyLike
from acebandits.reporting.page import whole_file

NAME = "default"
_ROWS_AT_ONCE = 10_000


class Experiment(Live):
    """An `Agent` that is durable, and that any number of processes can share. Start with `create` or `open`.

    Each call is one transaction, and returns only when that is on disk.
    """

    def __init__(self, database: Database, name: str, key: int, rules: Rules, state: str, clock: Clock) -> None:
        self.name = name
        self.rules, self._database, self.store = rules, database, Store(database, key, rules, clock)
        self.store.writer.follow(state)  # This may compile, so it is done before anything is locked.
        # The receipts of calls to `teach` that failed, and may yet have been committed, by their arguments.
        self._in_doubt: dict[tuple[str, float, float | None, str], list[str]] = {}

    @classmethod
    def create(
        cls,
        database: Location | Database,
        policy: PolicyLike | None = None,
        arms: Iterable[Label] = (),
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
        core = Core(rules, MemoryLedger(windowed=False), clock)
        try:
            core.start(names, options)
        except FloatingPointError as error:
            raise policy_failure(rules, error) from error
        saved_rules, state = json.dumps(rules.to_dict()), json.dumps(snapshot(core))
        with directory.opened(database, create=True) as opened:
            key = directory.add(opened, name, saved_rules, state)
        return cls(opened, name, key, rules, state, clock)

    @classmethod
    def open(
        cls, database: Location | Database, policy: OwnPolicy = None, *, name: str = NAME, clock: Clock = time.time
    ) -> Self:
        """`policy` is needed only for a class of your own, since no code is stored."""
        name = as_text(name, "the experiment's name")
        with directory.opened(database) as opened, opened.transaction(write=False) as connection:
            key, saved_rules, state = directory.find(opened, connection, name)
        check_format(json.loads(state)["format"], opened.label)
        return cls(opened, name, key, Rules.from_dict(json.loads(saved_rules), policy), state, clock)

    def close(self) -> None:
        """Let go of the database. Nothing is lost without it, and a later call connects again."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def time_series(self) -> TimeSeries:
        """How the traffic and the arms' results have gone over time, for charts."""
        return self._read(time_series_of)

    def export(self, path: str | os.PathLike[str]) -> int:
        """Write the decisions that the status counts as CSV, for an audit, and say how many they are.

        Those whose window is open are left out. Rewards are capped, and silence in a closed window is 0.
        While rewards are missing, a last column says when the others came, so that an audit can allow for delays.
        """
        _check_export_path(Path(path).expanduser())

        def extent(core: Core) -> tuple[tuple[str, ...], int, bool]:
            names, totals = core.catch_up().names, core.tally().evidence[:, 0]
            return names, core.counted, bool((totals[:, RECEIVED] < totals[:, PULLS]).any())

        names, count, is_timed = self._read(extent)
        header = export_header(names, self.features) + (["reward_time"] if is_timed else [])
        with whole_file(path, overwrite=True) as draft:
            write_csv(Path(draft.name), header, self._export_rows(names, count, is_timed))
        return count

    def _export_rows(self, names: Sequence[str], count: int, is_timed: bool) -> Iterator[list[Any]]:
        rules = self.rules
        silence = None if rules.window is None else 0.0
        for start in range(0, count, _ROWS_AT_ONCE):
            stop = min(start + _ROWS_AT_ONCE, count)
            with self.store.reader.lock, self._database.transaction(write=False) as connection:
                rows = read_rows(connection, self.store.writer.key, start, stop, "reward_time")
            for number, arm, propensities, reward, seconds, context, unit, rewarded in rows:
                by_arm = blanked(array("d", propensities))
                by_arm += [None] * (len(names) - len(by_arm))
                counted = silence if reward is None else rules.counted(reward)
                known = map(json.loads(context or "{}").get, rules.features.declared)
                row = [f"{rules.tag}{number}", _iso(seconds), names[arm], by_arm[arm], counted, unit, *by_arm, *known]
                yield [*row, None if reward is None else _iso(rewarded)] if is_timed else row

    def _run(self, work: Callable[[Core], Answer], *, write: bool = True) -> Answer:
        try:
            answer: Answer = self.store.write(work) if write else self.store.read(work)
        except FloatingPointError as error:
            raise policy_failure(self.rules, error) from error
        return answer

    def _read(self, work: Callable[[Core], Answer]) -> Answer:
        return self._run(work, write=False)

    def _erase(self, units: list[str]) -> int:
        return erase(self._database, units, self.store.writer.key)

    def _teach(self, arm: Label, reward: float, chance: float | None, context: Context) -> None:
        """A commit can succeed though its reply is lost, so the same call after a failure takes the same receipt."""
        arguments, ledger = (str(arm), reward, chance, json.dumps(context)), self.store.writer.ledger
        try:
            receipt = self._in_doubt[arguments].pop()
        except LookupError:
            receipt = uuid4().hex

        def work(core: Core) -> None:
            if not ledger.receipts([receipt]):
                core.catch_up().teach(arm, reward, chance, context)
                ledger.add_receipts({receipt: reward})

        try:
            try:
                self._run(work)
            except LostConnectionError:
                self._run(work)  # Settle the doubt now, as the caller may try again from another process.
        except (StorageError, KeyboardInterrupt):
            self._in_doubt.setdefault(arguments, []).append(receipt)
            raise


def _iso(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _check_export_path(path: Path) -> None:
    require(path.suffix.lower() == ".csv", f"an export is CSV; give a name that ends in .csv, not {path.name!r}.")
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(100)
        require(
            not start or start.startswith(",".join(export_header([]))),
            f"{str(path)!r} exists and is not an earlier export; give another name.",
            ConflictError,
        )
