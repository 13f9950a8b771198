"""What every page has: a sign-in that it needs, a check of its form, and a way to show an error."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from acebandits.reporting.document import templates
from acebandits.service.console import sessions
from acebandits.service.demo import LABEL
from acebandits.service.endpoints import Service, name_in, read_body, role_of
from acebandits.service.refusals import RefusalError, refusal_of

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Visit:
    """What a view, and its template, know of the request."""

    token: str  # For forms; empty if nobody is signed in.
    origin: str  # Such as http://127.0.0.1:8016.
    fields: dict[str, str] = field(default_factory=dict)  # The query, or the form that was sent.
    problem: str = ""

    def __getitem__(self, key: str) -> str:
        return self.fields.get(key, "")

    def render(self, template: str, **values: Any) -> str:
        page = templates(Path(__file__).with_name("templates")).get_template(template)
        return page.render(**vars(self), address=address, simulated=LABEL, **values)


@dataclass(frozen=True)
class Page:
    """A view is called as `Service.call` says, with the `Visit` last, and gives HTML or a response."""

    method: str
    path: str
    view: Callable[..., Any]
    form: Callable[..., Any] | None = None  # The view that shows this form, again if it fails.
    is_public: bool = False

    async def respond(self, service: Service, request: Request) -> Response:
        visit, status = Visit(sessions.form_token(service.keys, request), str(request.base_url).rstrip("/")), 200
        try:
            answer = await self._answer(service, request, visit)
        except Exception as error:
            refusal = refusal_of(error)
            status, visit.problem = refusal.status, refusal.message
            answer = visit.render("sign_in.html" if status == 401 else "problem.html")
            if self.form and status in (400, 404, 409):
                with suppress(RefusalError):
                    answer = await service.call(self.form, name_in(request), visit)
        response: Response = HTMLResponse(answer, status) if isinstance(answer, str) else answer
        response.headers.update(_HEADERS)
        return response

    async def _answer(self, service: Service, request: Request, visit: Visit) -> Any:
        may_read = self.method == "GET" and role_of(service.keys, request) == "admin"
        if not (self.is_public or visit.token or may_read):
            raise RefusalError(401, "no_key", "")
        if self.method == "GET":
            visit.fields = dict(request.query_params)
        else:
            visit.fields = dict(parse_qsl((await read_body(request)).decode(errors="replace")))
            sessions.check_form(request, visit["token"], visit["token"] if self.is_public else visit.token)
        return await service.call(self.view, name_in(request), visit)


def address(name: str) -> str:
    return f"/experiments/{quote(name, safe='')}"
