"""The console's routes. A form that succeeds leads to a page; one that fails is shown again, with the reason."""

import json
import math
from dataclasses import MISSING, fields
from itertools import count
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.responses import RedirectResponse, Response

from acebandits.errors import InputError, require
from acebandits.inference import wording
from acebandits.live.agent import Agent
from acebandits.live.experiment import Experiment
from acebandits.live.rules import Rules
from acebandits.live.settings import Keywords, as_length
from acebandits.live.time_series import time_series_of
from acebandits.option import options_of
from acebandits.policies.naming import names
from acebandits.reporting.blocks import Table
from acebandits.service import api, bodies, openapi
from acebandits.service.console import sessions
from acebandits.service.console.charts import charts
from acebandits.service.console.pages import Page, Visit, address
from acebandits.service.console.snippets import snippets
from acebandits.service.endpoints import Service
from acebandits.service.handles import Handles
from acebandits.service.refusals import RefusalError, explained, refusal_of

_PER_PAGE = 20
_MAIN_SETTINGS = ("window", "cap", "planned")


async def follow_link(service: Service, visit: Visit) -> Response | str:
    if not visit["pass"]:
        return visit.render("sign_in.html")
    if not sessions.is_valid(service.keys, "link", visit["pass"]):
        raise RefusalError(401, "no_key", "that link has expired; give the admin key.")
    return sessions.signed_in(service.keys, visit.origin)


async def sign_in(service: Service, visit: Visit) -> Response:
    if service.keys.role_of(visit["key"].strip().encode()) != "admin":
        raise RefusalError(401, "no_key", "that is not the admin key.")
    return sessions.signed_in(service.keys, visit.origin)


async def sign_out(service: Service, visit: Visit) -> Response:
    return sessions.signed_out(service.keys)


async def reference(service: Service, visit: Visit) -> str:
    return visit.render("reference.html", blocks=list(openapi.blocks()))


def listing(handles: Handles, visit: Visit) -> str:
    everything, sought = handles.experiments.list(), visit["find"].strip()
    found = [summary for summary in everything if sought.casefold() in summary.name.casefold()]
    pages = math.ceil(len(found) / _PER_PAGE) or 1
    page = min(_count(visit["page"]) or 1, pages)
    rows = [(summary, _verdict(handles, summary.name)) for summary in found[(page - 1) * _PER_PAGE : page * _PER_PAGE]]
    erased = _count(visit["erased"])
    return visit.render(
        "list.html", rows=rows, total=len(everything), find=sought, page=page, pages=pages, erased=erased
    )


def details(experiment: Experiment, visit: Visit) -> str:
    status = experiment.status()
    return visit.render(
        "experiment.html",
        name=experiment.name,
        status=status,
        report=status.document().blocks,
        charts=charts(experiment.time_series(), status),
        values={name: json.dumps(value, ensure_ascii=False) for name, value in experiment.values.items()},
        snippets=snippets(experiment, visit.origin, status.control),
        settings=[Table(["setting", "value"], _settings(experiment.rules), text_columns=2)],
    )


async def new_form(service: Service, visit: Visit) -> str:
    if not visit.problem:
        visit.fields = {"arms": "control\n", "window": "1d"}
    options = options_of(Keywords)
    main = {name: options[name] for name in _MAIN_SETTINGS}
    rest = {name: option for name, option in options.items() if name not in main}
    return visit.render("new.html", main=main, rest=rest, policies=names(), flag=bool)


def create(handles: Handles, visit: Visit) -> Response:
    given: dict[str, Any] = {key: text.strip() for key, text in visit.fields.items() if text.strip()}
    del given["token"]
    given["arms"] = [line.strip() for line in visit["arms"].splitlines() if line.strip()]
    for key in given.keys() & bodies.CONTAINERS:
        given[key] = _from_json(given[key] if given[key][0] in "[{" else f"[{given[key]}]", key)
    try:
        start = bodies.NewExperiment.model_validate(given, strict=False)
    except ValidationError as error:
        raise explained(error) from None
    api.create(handles, start)
    return RedirectResponse(address(start.name), 303)


def act(experiment: Experiment, visit: Visit) -> Response:
    arm, value = visit["arm"], visit["value"].strip()
    actions: dict[str, Any] = {
        "stop": experiment.stop,
        "resume": experiment.resume,
        "update": experiment.update,
        "roll-out": lambda: experiment.roll_out(arm),
        "retire": lambda: experiment.retire_arm(arm),
        "add": lambda: experiment.add_arm(arm, _from_json(value, "the value") if value else None),
    }
    require(visit["action"] in actions, "that form is out of date; load the page again.")
    actions[visit["action"]]()
    return RedirectResponse(address(experiment.name), 303)


async def export(service: Service, name: str, visit: Visit) -> Response:
    return await api.export(service, name)


async def delete(service: Service, name: str, visit: Visit) -> Response:
    require(visit["confirm"] == name, "nothing was deleted; type the experiment's name to confirm.")
    await api.delete(service, name)
    return RedirectResponse("/", 303)


def erase(handles: Handles, visit: Visit) -> Response:
    return RedirectResponse(f"/?erased={handles.experiments.erase(visit['unit'])}", 303)


def warm_up(_: Handles) -> None:
    """Load all that a first page needs."""
    agent = Agent(arms=["a", "b"], window=10, seed=1, clock=count().__next__)
    for visitor in range(600):
        agent.observe(agent.choose().id, visitor % 2)
    Visit("", "").render("reference.html", blocks=charts(agent._read(time_series_of), agent.status()))


def _count(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _verdict(handles: Handles, name: str) -> str:
    try:
        return wording.verdict(handles.use(name, Experiment.status))
    except InputError as error:
        return f"It cannot be served: {refusal_of(error).message}"


def _settings(rules: Rules) -> list[list[str]]:
    rows = [
        ["policy", str(rules.policy)],
        ["rewards", f"{rules.low:,g} to {rules.high:,g}" + (", capped" if rules.capped else "")],
    ]
    for name in (spec.name for spec in fields(Rules) if spec.default is not MISSING):
        if value := getattr(rules, name):
            text = as_length(value) if name in ("window", "update_every") else "yes" if value is True else str(value)
            rows.append([name.replace("_", " "), text])
    for name, values in rules.features.declared.items():
        rows.append([f"feature {name}", json.dumps(values, ensure_ascii=False)])
    return rows


def _from_json(text: str, what: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        raise InputError(f'{what} is not JSON; write text in quotes, as in "green" or {{"color": "green"}}.') from None


_ONE = "/experiments/{name}"
routes = [
    Page("GET", "/", listing),
    Page("GET", "/new", new_form),
    Page("POST", "/new", create, new_form),
    Page("GET", _ONE, details),
    Page("POST", _ONE, act, details),
    Page("GET", f"{_ONE}/export", export),
    Page("POST", f"{_ONE}/delete", delete, details),
    Page("POST", "/erase", erase, listing),
    Page("POST", "/sign-out", sign_out),
    Page("GET", "/sign-in", follow_link, is_public=True),
    Page("POST", "/sign-in", sign_in, is_public=True),
    Page("GET", "/docs", reference, is_public=True),
]
