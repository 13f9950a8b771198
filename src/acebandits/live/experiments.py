"""All the experiments of one database."""

import builtins
import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from acebandits.live.decision import Label, as_text, unit_names
from acebandits.live.serving import Serving, State
from acebandits.live.storage import directory
from acebandits.live.storage.database import Location
from acebandits.live.storage.erasing import erase


@dataclass(frozen=True)
class Summary:
    name: str
    state: State
    served: str | None  # The arm that everyone gets, unless the experiment is running.
    policy: str
    arms: tuple[str, ...]  # Those that are not retired.
    decisions: int

    @property
    def standing(self) -> str:
        return f"rolled out {self.served}" if self.state == "rolled out" else self.state

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Experiments:
    """What concerns a whole database. It runs no policy, so it also serves experiments whose policy is your own.

    With `create`, a database that has no experiments yet is set up, and not refused.
    """

    def __init__(self, database: Location, *, create: bool = False) -> None:
        with directory.opened(database, create=create) as opened:
            self.database = opened  # `Experiment.create` and `open` take this too, and then share its connections.

    def __contains__(self, name: str) -> bool:
        name = as_text(name, "the experiment's name")
        with self.database.transaction(write=False) as connection:
            return bool(connection.execute("SELECT 1 FROM acebandits_experiments WHERE name = ?", name))

    def list(self) -> list[Summary]:
        """The newest first."""
        with self.database.transaction(write=False) as connection:
            rows = connection.execute(f"SELECT name, rules, state FROM {directory.EXISTING} ORDER BY id DESC")
        return [_summary(name, json.loads(rules), json.loads(state)) for name, rules, state in rows]

    def showing(self, unit: Label) -> builtins.list[str]:
        """The experiments that can answer this visitor without enrolling them: their own, and the ended ones."""
        query = (
            f"SELECT name FROM {directory.EXISTING} AND (state LIKE ? OR state LIKE ? OR id IN "
            "(SELECT experiment FROM acebandits_decisions WHERE unit IS NOT NULL AND unit = ?))"
        )
        ended = ('{"state": "stopped"%', '{"state": "rolled out"%')  # Parsing every state would take far longer.
        with self.database.transaction(write=False) as connection:
            return [name for (name,) in connection.execute(query, *ended, *unit_names([unit]))]

    def delete(self, name: str) -> None:
        """Remove an experiment and all of its decisions, for good."""
        directory.delete(self.database, as_text(name, "the experiment's name"))

    def erase(self, *units: Label, name: str | None = None) -> int:
        """`Experiment.erase` in every experiment, or in the one named. Says how many decisions lost their unit."""
        key = None
        if name is not None:
            with self.database.transaction(write=False) as connection:
                key = directory.find(self.database, connection, as_text(name, "the experiment's name"))[0]
        return erase(self.database, unit_names(units), key)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _summary(name: str, rules: dict[str, Any], state: dict[str, Any]) -> Summary:
    serving = Serving()
    serving.restore(state)
    arms = tuple(arm for arm in state["arms"] if arm not in state["retired"])
    return Summary(name, serving.state, serving.arm, rules["policy"]["name"], arms, state["count"])
