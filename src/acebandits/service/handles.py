"""The experiments that a process has open."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from acebandits.errors import InputError, NotFoundError, UnsupportedError, brief
from acebandits.live.experiment import Experiment
from acebandits.live.experiments import Experiments
from acebandits.live.storage.store import DeletedError
from acebandits.service.refusals import RefusalError


class Handles:
    """`policies` are those of the operator's own, as file.py:Name."""

    def __init__(self, database: str, policies: tuple[str, ...]) -> None:
        self.experiments, self._policies = Experiments(database), policies
        self.database = self.experiments.database
        self.database.label = "the database"  # Messages go to callers, who have no business with its place.
        self.open: dict[str, Experiment] = {}
        self._opening: dict[str, Future[Experiment]] = {}
        self._threads = ThreadPoolExecutor()

    def get(self, name: str) -> Experiment:
        if name not in self.open:
            self.open[name] = self._opened(name)
        return self.open[name]

    def get_without_waiting(self, name: str) -> Experiment | None:
        """None until another thread has opened it, which may take seconds of compiling."""
        if name not in self.open:
            if name not in self._opening:
                self._opening[name] = self._threads.submit(self._opened, name)
            if self._opening[name].done():
                self.open[name] = self._opening.pop(name).result()
        return self.open.get(name)

    def use(self, name: str, work: Callable[..., Any], *arguments: Any) -> Any:
        """Call `work(experiment, ...)` for the experiment that has this name now."""
        try:
            return work(self.get(name), *arguments)
        except DeletedError:
            del self.open[name]
            return work(self.get(name), *arguments)

    def _opened(self, name: str) -> Experiment:
        with suppress(NotFoundError):  # The library would suggest other names, which a client must not learn.
            if name in self.experiments:
                return self._with_its_policy(name)
        message = f"there is no experiment {brief(name)!r}; check its name, or create it."
        raise RefusalError(404, "not_found", message, "FLAG_NOT_FOUND")

    def _with_its_policy(self, name: str) -> Experiment:
        try:
            return Experiment.open(self.database, name=name)
        except UnsupportedError:
            for policy in self._policies:
                with suppress(InputError):
                    return Experiment.open(self.database, policy, name=name)
            raise
