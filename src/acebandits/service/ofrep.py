"""OpenFeature's remote evaluation protocol. A flag is an experiment, and the targeting key is the unit."""

import asyncio
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import from_json, to_json

from acebandits.errors import LimitError, require
from acebandits.limits import MAX_REQUEST_BATCH
from acebandits.live.decision import Decision
from acebandits.live.experiment import Experiment
from acebandits.service.endpoints import Endpoints, Service
from acebandits.service.refusals import RefusalError

routes = Endpoints()
FLAGS = "/ofrep/v1/evaluate/flags"
ENROL = "experiments"  # The attribute that lists those in which a bulk evaluation enrols the visitor.


class Evaluation(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    context: dict[str, Any] = {}
    """The visitor's targetingKey, and any attributes. Those that are the experiment's features are its context."""


class Flag(BaseModel):
    key: str
    value: Any
    variant: str
    reason: str
    metadata: dict[str, str | float]


def _error(refusal: RefusalError, name: str | None) -> dict[str, str]:
    code = refusal.ofrep_code or ("INVALID_CONTEXT" if refusal.status == 400 else "GENERAL")
    return {"errorCode": code, "errorDetails": refusal.message} | ({} if name is None else {"key": name})


@routes.at("POST", FLAGS + "/{name}", role="client", given=Evaluation, answer=Flag, error_body=_error)
async def evaluate(service: Service, name: str, given: Evaluation) -> Any:
    """Give a visitor's variant, and enrol them if they are new."""
    (flag,) = await service.writer.submit(name, _flags, [(_unit(given), given.context)])
    return flag


@routes.at("POST", FLAGS, role="client", given=Evaluation, error_body=_error)
async def evaluate_all(service: Service, given: Evaluation) -> Any:
    """Give a visitor's variants: in the experiments that they are in, those that have ended, and those that the
    attribute "experiments" lists. It enrols them only in the last, since they may never see the others.
    """
    listed = given.context.get(ENROL) or []
    require(
        isinstance(listed, list) and all(isinstance(name, str) for name in listed),
        f"the attribute {ENROL!r} must be a list of names.",
    )
    require(len(listed) <= MAX_REQUEST_BATCH, f"list at most {MAX_REQUEST_BATCH:,} experiments.", LimitError)
    names = {*listed, *await asyncio.to_thread(service.experiments.showing, _unit(given))}

    async def flag(name: str) -> Any:
        try:
            return from_json(await evaluate(service, name, given))
        except RefusalError as refusal:
            if refusal.status >= 500:
                raise
            return _error(refusal, name)

    return {"flags": await asyncio.gather(*map(flag, sorted(names)))}


def _unit(given: Evaluation) -> Any:
    if (key := given.context.get("targetingKey")) in (None, ""):
        message = "the context has no targetingKey; give the visitor's id."
        raise RefusalError(400, "invalid", message, "TARGETING_KEY_MISSING")
    return key


def _flags(experiment: Experiment, visitors: list[tuple[Any, dict[str, Any]]]) -> list[bytes]:
    """Each visitor is a unit and its attributes. Answers are JSON, which is quicker to pass between processes."""
    contexts = None
    if features := experiment.features:
        contexts = [{name: known[name] for name in features if name in known} or None for _, known in visitors]
    decisions = experiment.choose_many(units=[unit for unit, _ in visitors], contexts=contexts)
    return [to_json(_flag(experiment.name, decision)) for decision in decisions]


def _flag(name: str, decision: Decision) -> dict[str, Any]:
    return {
        "key": name,
        "value": decision.value,
        "variant": decision.arm,
        # Never DISABLED, as some providers would then show their own default and not the arm.
        "reason": "STATIC" if decision.is_stand_in else "SPLIT",
        "metadata": {"decision": decision.id, "probability": decision.probability},
    }
