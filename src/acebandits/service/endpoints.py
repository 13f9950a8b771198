"""What every route has: a key that it needs, a limit on its body, a place to run, and an answer for each error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from inspect import iscoroutinefunction
from typing import Any, TypeVar
from urllib.parse import unquote

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response

from acebandits.errors import InputError, LimitError
from acebandits.limits import MAX_REQUEST_BYTES
from acebandits.live.experiments import Experiments
from acebandits.service.handles import Handles
from acebandits.service.keys import Keys, Role
from acebandits.service.processes import Pool
from acebandits.service.refusals import RefusalError, explained, refusal_of
from acebandits.service.writer import Writer

Handler = TypeVar("Handler", bound=Callable[..., Any])
_is_async = cache(iscoroutinefunction)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 413: {"Connection": "close"}, 503: {"Retry-After": "1"}}


@dataclass(frozen=True)
class Service:
    keys: Keys
    experiments: Experiments
    writer: Writer
    admin: Pool

    def call(self, handler: Callable[..., Any], name: str | None, *arguments: Any) -> Any:
        """Something to await. An `async` handler runs here, and gets the service and any name in the path.

        Any other runs in an admin process. It gets the experiment of that name or, with no name, the `Handles`.
        """
        if _is_async(handler):
            return handler(self, *arguments) if name is None else handler(self, name, *arguments)
        if name is None:
            return self.admin.run(handler, *arguments)
        return self.admin.run(Handles.use, name, handler, *arguments)


def plain_error(refusal: RefusalError, name: str | None) -> dict[str, str]:
    return {"error": refusal.message, "kind": refusal.kind}


@dataclass(frozen=True)
class Endpoint:
    """A route of the JSON API. Its handler's last argument is what is `given`, if anything."""

    method: str
    path: str
    handler: Callable[..., Any]
    role: Role = "admin"
    given: type[BaseModel] | None = None  # The body; or, for GET, the query.
    answer: type[BaseModel] | None = None  # For the description alone.
    status: int = 200
    error_body: Callable[[RefusalError, str | None], dict[str, str]] = plain_error

    async def respond(self, service: Service, request: Request) -> Response:
        name = name_in(request)
        try:
            if self.role != "anyone" and (role := role_of(service.keys, request)) not in (self.role, "admin"):
                if role == "anyone":
                    raise RefusalError(401, "no_key", "this needs a key; send Authorization: Bearer KEY.")
                raise RefusalError(403, "forbidden", "the client key may only choose and report; use the admin key.")
            arguments = [await _parsed(request, self.given)] if self.given else []
            answer = await service.call(self.handler, name, *arguments)
            return answer if isinstance(answer, Response) else json_response(answer, self.status)
        except Exception as error:
            refusal = refusal_of(error)
            return json_response(self.error_body(refusal, name), refusal.status)


class Endpoints(list[Endpoint]):
    def at(self, method: str, path: str, **details: Any) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(Endpoint(method, path, handler, **details))
            return handler

        return add


def json_response(content: Any, status: int = 200) -> Response:
    """Bytes are taken to be JSON already."""
    body = content if isinstance(content, bytes) else to_json(content, inf_nan_mode="null")
    return Response(body, status, _HEADERS.get(status), "application/json")


def name_in(request: Request) -> str | None:
    name = request.scope["path_params"].get("name")
    return name and unquote(name)


def role_of(keys: Keys, request: Request) -> Role:
    headers = dict(request.scope["headers"])
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    return keys.role_of(key.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b""))


async def read_body(request: Request) -> bytearray:
    """One that is too large is refused by its stated length, or else as soon as it passes the limit."""
    stated, body = int(dict(request.scope["headers"]).get(b"content-length", 0)), bytearray()
    while stated <= MAX_REQUEST_BYTES:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise InputError("the body was cut short; send it again.")
        body += message["body"]
        if len(body) > MAX_REQUEST_BYTES:
            break
        if not message["more_body"]:
            return body
    raise LimitError(f"the body is too large; the limit is {MAX_REQUEST_BYTES:,} bytes.")


async def _parsed(request: Request, model: type[BaseModel]) -> BaseModel:
    try:
        if request.method != "POST":
            return model.model_validate(dict(request.query_params), strict=False)
        return model.model_validate_json(await read_body(request) or b"{}")
    except ValidationError as error:
        raise explained(error) from None
