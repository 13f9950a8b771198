"""What the routes ask of the library. The first three run in the writer, and the others in the office."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from acebandits.errors import brief, require, suggestion
from acebandits.live.decision import Decision, Label
from acebandits.live.experiment import Experiment
from acebandits.policies.builtin import names
from acebandits.policies.catalogue import is_builtin
from acebandits.service.bodies import Reward, Start, StatusQuery
from acebandits.service.handles import Handles
from acebandits.service.office import Office


def choose(
    experiment: Experiment,
    visitors: list[tuple[Any, dict[str, Any] | None]],
    has_units: bool,
    available: tuple[Label, ...] | None,
    has_other_attributes: bool,
) -> list[Decision]:
    """Each visitor is a unit and a context."""
    units, contexts = [unit for unit, _ in visitors], [context for _, context in visitors]
    if has_other_attributes:
        features = experiment.rules.features.declared
        contexts = [
            {name: each[name] for name in features if name in each} or None if each else None for each in contexts
        ]
    count = None if has_units else len(units)
    return experiment.choose_many(count, units=units if has_units else None, available=available, contexts=contexts)


def observe(experiment: Experiment, sent: list[Reward], by_id: bool, skip_late: bool) -> list[bool]:
    keys: list[Any] = [each.id if by_id else each.unit for each in sent]
    ids, units = (keys, None) if by_id else (None, keys)
    rewards, events = [each.reward for each in sent], [each.event for each in sent]
    return experiment.observe_each(ids, rewards, units=units, events=events, skip_late=skip_late)


def catch_up(experiment: Experiment, _: list[Any]) -> list[Any]:
    experiment.catch_up()
    return []


def create(handles: Handles, given: Start) -> dict[str, Any]:
    """A request may name only a built-in policy, as any other is code on the server."""
    options = given.model_dump(exclude_none=True)
    policy, name = options.pop("policy", None), given.name
    if policy is not None:
        require(is_builtin(policy.strip()), f"there is no policy {brief(policy)!r}; {suggestion(policy, names())}")
    require(name not in (".", ".."), f"{name!r} cannot be part of an address; give another name.")
    experiment = handles.open[name] = Experiment.create(handles.database, policy, **options)
    return experiment.describe_arms()


def summaries(handles: Handles) -> list[dict[str, Any]]:
    return [summary.to_dict() for summary in handles.experiments.list()]


def delete(handles: Handles, name: str) -> None:
    handles.experiments.delete(name)
    handles.open.pop(name, None)


def erase(handles: Handles, units: list[Label], name: str | None) -> int:
    return handles.experiments.erase(*units, name=name)


def status(experiment: Experiment, query: StatusQuery) -> dict[str, Any]:
    return experiment.status(**query.model_dump()).to_dict()


async def exported(office: Office, name: str) -> Response:
    folder = tempfile.TemporaryDirectory()  # If the answer is never read, this goes with the last reference to it.
    await office.on(name, Experiment.export, path := Path(folder.name, "log.csv"))

    def parts() -> Iterator[bytes]:
        with folder, path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 18), b"")

    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.csv"}
    return StreamingResponse(parts(), headers=headers, media_type="text/csv")
