"""Decisions and rewards. Those that arrive together share a commit, and are answered once it is on disk."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import chain, islice
from typing import Any, NamedTuple

from acebandits.errors import InputError
from acebandits.live.experiment import Experiment
from acebandits.live.storage.database import StorageError
from acebandits.live.storage.store import DeletedError, transacting
from acebandits.service.handles import Handles
from acebandits.service.processes import Pool
from acebandits.service.refusals import RefusalError, refusal_of

_PATIENCE = 5  # Seconds to wait for another writer. A site would sooner be refused than kept waiting.
_OPENING = 0.005  # Seconds between tries, while an experiment is being opened.
_WORTH_A_COMMIT = 32  # Fewer requests than this are never held back.

# Called with the experiment, items and options, it gives an answer for each item; or it fails, and changes nothing.
Work = Callable[..., list[Any]]
# Of one request: an answer for each of its items, a refusal, or None if its experiment is not open yet.
Outcome = list[Any] | RefusalError | None
_Request = tuple[Hashable, list[Any], asyncio.Future[Outcome]]  # Its name, work and options; its items; its outcome.


class Batch(NamedTuple):
    """Requests for the same work with the same options, which become one call of the library."""

    name: str
    work: Work
    options: tuple[Hashable, ...]
    requests: list[list[Any]]  # The items of each.


class Writer:
    def __init__(self, process: Pool) -> None:
        self.process = process
        self._waiting: list[_Request] = []
        self._committing: asyncio.Task[None] | None = None

    async def submit(self, name: str, work: Work, items: list[Any], *options: Hashable) -> list[Any]:
        while True:
            future: asyncio.Future[Outcome] = asyncio.Future()
            self._waiting.append(((name, work, options), items, future))
            self._committing = self._committing or asyncio.create_task(self._commit_all())
            outcome = await future
            if isinstance(outcome, RefusalError):
                raise outcome
            if outcome is not None:
                return outcome
            await asyncio.sleep(_OPENING)

    async def _commit_all(self) -> None:
        """Under load, a commit takes about half of the requests under way.

        The event loop then deals with the other half meanwhile, and neither process waits for the other.
        """
        taken: list[_Request] = []
        while self._waiting:
            most = max(_WORTH_A_COMMIT, (len(taken) + len(self._waiting)) // 2)
            taken, self._waiting = self._waiting[:most], self._waiting[most:]
            await self._commit(taken)
        self._committing = None

    async def _commit(self, requests: list[_Request]) -> None:
        alike: defaultdict[Any, dict[asyncio.Future[Outcome], list[Any]]] = defaultdict(dict)
        for kind, items, future in requests:
            alike[kind][future] = items
        batches = [Batch(name, work, options, [*each.values()]) for (name, work, options), each in alike.items()]
        try:
            outcomes = await self.process.run(commit, batches)
        except Exception as error:
            refusal = refusal_of(error)
            outcomes = [_all(batch, refusal) for batch in batches]
        for future, outcome in zip(chain(*alike.values()), chain(*outcomes), strict=True):
            if not future.cancelled():
                future.set_result(outcome)


def commit(handles: Handles, batches: list[Batch]) -> list[list[Outcome]]:
    """In the writer's process: make one transaction of the batches, and give the outcomes of each."""
    ready: dict[str, Experiment] = {}
    unready: dict[str, Outcome] = {}
    for name in {batch.name for batch in batches}:
        try:
            if experiment := handles.get_without_waiting(name):
                ready[name] = experiment
        except Exception as error:
            unready[name] = refusal_of(error)
    try:
        with transacting([each.store.writer for each in ready.values()], write=True, patience=_PATIENCE):
            return [
                _perform(ready[batch.name], batch) if batch.name in ready else _all(batch, unready.get(batch.name))
                for batch in batches
            ]
    except Exception as error:
        if len(batches) > 1 and not isinstance(error, StorageError):  # One experiment's fault must not fail the others.
            return [commit(handles, [batch])[0] for batch in batches]
        if isinstance(error, DeletedError):  # There may be a new one of its name.
            del handles.open[batches[0].name]
            return [_all(batches[0], None)]
        refusal = refusal_of(error)
        return [_all(batch, refusal) for batch in batches]


def _perform(experiment: Experiment, batch: Batch) -> list[Outcome]:
    try:
        answers = iter(batch.work(experiment, list(chain(*batch.requests)), *batch.options))
    except InputError as error:
        if len(batch.requests) == 1:
            return [refusal_of(error)]
        half = len(batch.requests) // 2  # One request's fault must not fail the others.
        first, second = batch._replace(requests=batch.requests[:half]), batch._replace(requests=batch.requests[half:])
        return _perform(experiment, first) + _perform(experiment, second)
    return [list(islice(answers, len(items))) for items in batch.requests]


def _all(batch: Batch, outcome: Outcome) -> list[Outcome]:
    return [outcome] * len(batch.requests)
