"""The ASGI application: its routes, and what it does at the start, on a schedule and at the end."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from acebandits.errors import InputError
from acebandits.live.agent import Agent
from acebandits.live.experiment import Experiment
from acebandits.service import openapi
from acebandits.service.console import views
from acebandits.service.console.pages import Page
from acebandits.service.endpoints import Endpoint, Service, json_response
from acebandits.service.handles import Handles
from acebandits.service.keys import Keys
from acebandits.service.processes import Pool
from acebandits.service.refusals import RefusalError, log, refusal_of
from acebandits.service.writer import Writer

_TICK = 15  # Seconds between rounds of closing windows and making scheduled updates.
_ADMIN_PROCESSES = 2  # The second starts when the first is busy, as with a long export.


def application(database: str, keys: Keys, policies: tuple[str, ...], greeting: str) -> ASGIApp:
    """The greeting is printed once the server is ready."""
    open_handles = partial(Handles, database, policies)
    writer, admin = Writer(Pool(1, open_handles)), Pool(_ADMIN_PROCESSES, open_handles)
    service = Service(keys, open_handles().experiments, writer, admin)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        try:
            await asyncio.gather(admin.run(views.warm_up), writer.process.run(_warm_up))
            gc.freeze()  # Or else each full collection would walk all of Numba, with requests waiting.
            gc.set_threshold(50_000)  # Requests that wait for a commit would each be walked several times.
            schedule = asyncio.create_task(_keep_up(writer))
            print(greeting, flush=True)
            yield
            schedule.cancel()
        finally:
            for part in (writer.process, admin, service.experiments):
                part.close()

    served: list[Endpoint | Page] = [*openapi.ENDPOINTS, *views.routes]
    routes = [Route(each.path, partial(each.respond, service), methods=[each.method]) for each in served]
    routes.append(Route("/openapi.json", lambda _: json_response(openapi.description())))
    app = Starlette(routes=routes, exception_handlers={404: _no_route}, lifespan=lifespan)
    app.router.redirect_slashes = False
    # Any site may call with a key. No cookie is allowed across, so none can read the console.
    shared = CORSMiddleware(app, allow_origins=["*"], allow_methods=["POST"], allow_headers=["*"], max_age=7200)

    async def undecoded(scope: Scope, receive: Receive, send: Send) -> None:
        """Routes are matched before the path is decoded, so that a name may hold a slash."""
        if scope["type"] == "http":
            scope["path"] = scope["raw_path"].decode("latin-1")
        await shared(scope, receive, send)

    return undecoded


async def _no_route(request: Request, error: Exception) -> Response:
    return json_response({"error": "there is no such route; see /docs.", "kind": "not_found"}, 404)


def _warm_up(handles: Handles) -> None:
    agent = Agent(arms=["a", "b"])
    agent.observe(agent.choose(unit=1).id, 1)
    for summary in handles.experiments.list():
        try:
            handles.get(summary.name).catch_up()
        except InputError as error:
            log.warning("%r cannot be served: %s", summary.name, refusal_of(error).message)
    gc.freeze()


async def _keep_up(writer: Writer) -> None:
    """Any call does this work first, so traffic needs no schedule; but after a quiet spell it would find a backlog."""
    while True:
        await asyncio.sleep(_TICK)
        with suppress(RefusalError):  # It has been logged, and the next round tries again.
            for name in await writer.process.run(_scheduled):
                try:
                    await writer.submit(name, _catch_up, [])
                except RefusalError as refusal:
                    if refusal.status == 503:  # The others would fail too.
                        raise


def _scheduled(handles: Handles) -> list[str]:
    return [name for name, each in handles.open.items() if each.rules.window or each.rules.update_every]


def _catch_up(experiment: Experiment, _: list[Any]) -> list[Any]:
    experiment.catch_up()
    return []
