"""One experiment in its database, for all the threads of a process and for those that it forks."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from acebandits.errors import InputError, NotFoundError
from acebandits.live.clock import Clock
from acebandits.live.core import FORMAT, Core, check_format
from acebandits.live.rules import Rules
from acebandits.live.storage import forks
from acebandits.live.storage.connection import Connection
from acebandits.live.storage.database import PATIENCE, Database, StorageError
from acebandits.live.storage.group_commit import Call, GroupCommit
from acebandits.live.storage.stored_ledger import StoredLedger
from acebandits.live.tallying import TALLY_EVERY


class DeletedError(NotFoundError):
    """The experiment is gone, though there may be a new one of its name."""


class Replica:
    """A `Core` in this process that follows an experiment's row in the database."""

    def __init__(self, database: Database, key: int, rules: Rules, clock: Clock) -> None:
        self.database, self.key, self.ledger = database, key, StoredLedger(key)
        self.core = Core(rules, self.ledger, clock)
        self.reset()

    def reset(self) -> None:
        self.lock = threading.RLock()
        self.thread: int | None = None  # The one that has it in a transaction.
        self._stored: str | None = None  # The JSON of the state that the core is known to be in.

    def follow(self, stored: str) -> None:
        """Take up the state that another process left, or go back to it after a failure."""
        if stored != self._stored:
            self._stored, self._state = None, json.loads(stored)
            check_format(self._state["format"], self.database.label)
            self.core.restore(self._state)
            self._stored = stored

    @contextmanager
    def within(self, connection: Connection, *, write: bool) -> Iterator[None]:
        """Bring the core up to date, and afterwards write what has changed."""
        if not (stored := connection.states.get(self.key)):
            raise DeletedError(f"the experiment has been deleted from {self.database.label}.")
        self.follow(stored)
        self.ledger.begin(connection, write=write)
        try:
            self._stored, self.thread = None, threading.get_ident()
            yield
        finally:
            self.thread = None
        self.ledger.flush()
        state = snapshot(self.core)
        if state | {"now": 0} == self._state | {"now": 0}:  # The time alone is not worth a write.
            self._stored = stored
        elif write:
            self._state, self._stored = state, json.dumps(state)
            connection.execute("UPDATE acebandits_experiments SET state = ? WHERE id = ?", self._stored, self.key)


@contextmanager
def transacting(replicas: Sequence[Replica], *, write: bool, patience: float = PATIENCE) -> Iterator[None]:
    """One transaction for replicas of one database. Without `write`, what their cores change is thrown away."""
    with ExitStack() as stack:
        for replica in replicas:
            stack.enter_context(replica.lock)
        if replicas:
            database, keys = replicas[0].database, [replica.key for replica in replicas]
            connection = stack.enter_context(database.transaction(write=write, patience=patience, on=keys))
            for replica in replicas:
                stack.enter_context(replica.within(connection, write=write))
        yield


class Store:
    """Readers have a replica of their own, so that they never queue behind a writer that waits for the database."""

    def __init__(self, database: Database, key: int, rules: Rules, clock: Clock) -> None:
        self.writer, self.reader = Replica(database, key, rules, clock), Replica(database, key, rules, clock)
        self._commits = GroupCommit()
        forks.guard(self)

    def write(self, work: Callable[[Core], Any]) -> Any:
        """If this thread is `transacting` with the writer already, the work is part of that transaction."""
        forks.notice()
        if self.writer.thread == threading.get_ident():
            return work(self.writer.core)
        return self._commits.take(work, self._commit)

    def read(self, work: Callable[[Core], Any]) -> Any:
        forks.notice()
        with transacting([self.reader], write=False):
            answer = work(self.reader.core)
            is_behind = self.reader.ledger.rows_read > TALLY_EVERY
        # Once traffic has ended, no writer will save the work of closing windows, or of upgrading old totals.
        if is_behind:
            with suppress(StorageError, FloatingPointError), transacting([self.reader], write=True, patience=0):
                self.reader.core.settle()
        return answer

    def before_fork(self, until_after: ExitStack) -> None:
        """Wait for the transactions of other threads to end."""
        until_after.enter_context(self.writer.lock)
        until_after.enter_context(self.reader.lock)
        self.writer.database.close()

    def in_child(self) -> None:
        self._commits = GroupCommit()
        self.writer.reset()
        self.reader.reset()

    def _commit(self, calls: list[Call]) -> None:
        with transacting([self.writer], write=True):
            for call in calls:
                try:
                    call.answer = call.work(self.writer.core)
                except (InputError, FloatingPointError) as error:  # It changed nothing, so the others can stand.
                    call.error = error


def snapshot(core: Core) -> dict[str, Any]:
    """The key "state" comes first, so that SQL can find the ended experiments without reading the rest."""
    return {"state": core.serving.state, "format": FORMAT, **core.to_dict()}
