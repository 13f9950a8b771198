"""The JSON API. A handler's docstring is its description on the OpenAPI page."""

import asyncio
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from acebandits.errors import NotFoundError, brief, require, suggestion
from acebandits.live.decision import as_dicts
from acebandits.live.experiment import Experiment
from acebandits.policies.catalogue import is_builtin
from acebandits.policies.naming import names
from acebandits.service import bodies
from acebandits.service.endpoints import Endpoints, Service
from acebandits.service.handles import Handles

routes = Endpoints()
ALL = "/v1/experiments"
ONE = ALL + "/{name}"


async def ping(service: Service) -> Any:
    """Say that the server is running, without asking the database."""
    return {}


@routes.at("POST", f"{ONE}/decisions", role="client", given=bodies.Choice, answer=bodies.Decided)
async def choose(service: Service, name: str, given: bodies.Choice) -> Any:
    """Make a decision. A unit that has had one gets it again, so the request is safe to repeat."""
    visitor = given.unit, given.context
    (decision,) = await service.writer.submit(name, _decisions, [visitor], given.unit is not None, given.available)
    return decision


@routes.at("POST", f"{ONE}/rewards", role="client", given=bodies.OneReward, answer=bodies.Recorded)
async def observe(service: Service, name: str, given: bodies.OneReward) -> Any:
    """Report a reward. One that is sent twice counts once."""
    (is_new,) = await _observed(service, name, [given], given.skip_late)
    require(is_new is not None, "that unit has no decision; choose for it first.", NotFoundError)
    return {"new": int(is_new)}


@routes.at("POST", f"{ONE}/decisions/batch", role="client", given=bodies.Choices, answer=bodies.Decisions)
async def choose_many(service: Service, name: str, given: bodies.Choices) -> Any:
    """Make a decision for each unit, or a number of decisions: all or none."""
    count = given.count
    if count is None and given.units is None and given.contexts:
        count = len(given.contexts)
    require((count is None) != (given.units is None), "give either a count or units.")
    units: Sequence[Any] = given.units or (None,) * (count or 0)
    contexts = [None] * len(units) if given.contexts is None else given.contexts
    require(len(contexts) == len(units), "give one context for each decision.")
    visitors = list(zip(units, contexts, strict=True))
    return {"decisions": await service.writer.submit(name, _decisions, visitors, count is None, given.available)}


@routes.at("POST", f"{ONE}/rewards/batch", role="client", given=bodies.Rewards, answer=bodies.RecordedBatch)
async def observe_many(service: Service, name: str, given: bodies.Rewards) -> Any:
    """Report several rewards: all or none. Those of units with no decision are passed over, and listed by index."""
    are_new = await _observed(service, name, given.rewards, given.skip_late)
    return {"new": are_new.count(True), "unknown": [index for index, new in enumerate(are_new) if new is None]}


@routes.at("GET", "/health", role="anyone")
async def health(service: Service) -> Any:
    """Say whether the database can be reached: 200 if so, and 503 if not."""
    await asyncio.to_thread(service.experiments.database.check)
    return {"status": "ready"}


@routes.at("GET", ALL)
def list_experiments(handles: Handles) -> Any:
    """List the experiments, the newest first."""
    return {"experiments": [summary.to_dict() for summary in handles.experiments.list()]}


@routes.at("POST", ALL, given=bodies.NewExperiment, answer=bodies.Arms, status=201)
def create(handles: Handles, given: bodies.Start) -> Any:
    """Start an experiment."""
    options = given.model_dump(exclude_none=True)
    policy, name = options.pop("policy", None), given.name
    if policy is not None:  # Any but a built-in one is code on the server, which no request may name.
        require(is_builtin(policy.strip()), f"there is no policy {brief(policy)!r}; {suggestion(policy, names())}")
    require(name not in (".", ".."), f"{name!r} cannot be part of an address; give another name.")
    experiment = handles.open[name] = Experiment.create(handles.database, policy, **options)
    return experiment.describe_arms()


@routes.at("GET", ONE, given=bodies.StatusQuery)
def status(experiment: Experiment, given: bodies.StatusQuery) -> Any:
    """Say what an experiment shows so far, as the command 'live status --json' does. Look as often as you like."""
    return experiment.status(**given.model_dump()).to_dict()


@routes.at("DELETE", ONE)
async def delete(service: Service, name: str) -> Any:
    """Remove an experiment and all of its decisions, for good."""
    await service.admin.run(_delete, name)
    return {"deleted": name}


@routes.at("GET", f"{ONE}/arms", answer=bodies.Arms)
def arms(experiment: Experiment) -> Any:
    """List the arms, with their values and their probabilities now."""
    return experiment.describe_arms()


@routes.at("POST", f"{ONE}/arms", given=bodies.ArmChanges, answer=bodies.Arms)
def change_arms(experiment: Experiment, given: bodies.ArmChanges) -> Any:
    """Add arms, or retire them."""
    experiment.change_arms(**given.model_dump())
    return experiment.describe_arms()


@routes.at("POST", f"{ONE}/update", answer=bodies.Recorded)
def update(experiment: Experiment) -> Any:
    """Let a policy with manual or scheduled updates act now on the rewards so far."""
    return {"new": experiment.update()}


@routes.at("POST", f"{ONE}/stop", answer=bodies.Arms)
def stop(experiment: Experiment) -> Any:
    """Give everyone the control, and enrol nobody new."""
    experiment.stop()
    return experiment.describe_arms()


@routes.at("POST", f"{ONE}/roll-out", given=bodies.RollOut, answer=bodies.Arms)
def roll_out(experiment: Experiment, given: bodies.RollOut) -> Any:
    """Give everyone one arm, and enrol nobody new."""
    experiment.roll_out(given.arm)
    return experiment.describe_arms()


@routes.at("POST", f"{ONE}/resume", answer=bodies.Arms)
def resume(experiment: Experiment) -> Any:
    """Let the policy choose again, after a stop or a roll-out."""
    experiment.resume()
    return experiment.describe_arms()


@routes.at("GET", f"{ONE}/export")
async def export(service: Service, name: str) -> Response:
    """Give the decisions that count so far as CSV, for an audit."""
    folder = tempfile.TemporaryDirectory()  # If the answer is never read, this goes with the last reference to it.
    path = Path(folder.name, "log.csv")
    await service.call(Experiment.export, name, path)

    def parts() -> Iterator[bytes]:
        with folder, path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 18), b"")

    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.csv"}
    return StreamingResponse(parts(), headers=headers, media_type="text/csv")


@routes.at("POST", "/v1/erasures", given=bodies.Erasure, answer=bodies.Erased)
def erase(handles: Handles, given: bodies.Erasure) -> Any:
    """Remove visitors' ids from the database. Their decisions stay in the statistics, unnamed."""
    return {"erased": handles.experiments.erase(*given.units, name=given.experiment)}


def _delete(handles: Handles, name: str) -> None:
    """It does not open the experiment, whose policy the server may lack."""
    handles.experiments.delete(name)
    handles.open.pop(name, None)


def _decisions(experiment: Experiment, visitors: list[Any], has_units: bool, available: Any) -> list[dict[str, Any]]:
    """Each visitor is a unit and a context."""
    units, contexts = [unit for unit, _ in visitors], [context for _, context in visitors]
    return as_dicts(experiment.choose_many(units=units if has_units else None, available=available, contexts=contexts))


async def _observed(service: Service, name: str, sent: Sequence[bodies.Reward], skip_late: bool) -> Any:
    by_id = any(each.id is not None for each in sent)
    require(
        all((each.id is not None, each.unit is None) == (by_id, by_id) for each in sent),
        "give either the decision's id or its unit, and the same for every reward.",
    )
    rewards = [(each.id if by_id else each.unit, each.reward, each.event) for each in sent]
    return await service.writer.submit(name, _are_new, rewards, by_id, skip_late)


def _are_new(experiment: Experiment, sent: list[tuple[Any, float, Any]], by_id: bool, skip_late: bool) -> list[Any]:
    keys, rewards, events = zip(*sent, strict=True) if sent else ((), (), ())
    ids, units = (keys, None) if by_id else (None, keys)
    return experiment.observe_each(ids, rewards, units=units, events=events, skip_late=skip_late)
