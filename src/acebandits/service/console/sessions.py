"""Who is signed in to the console, and whether a form really came from it."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from acebandits.service.keys import Keys, same
from acebandits.service.refusals import RefusalError

_SESSION_SECONDS = 12 * 3600
_LINK_SECONDS = 3600


def sign_in_path(keys: Keys) -> str:
    return f"/sign-in?pass={keys.new_pass('link', _LINK_SECONDS)}"


def signed_in(keys: Keys, origin: str) -> Response:
    response, session = RedirectResponse("/", 303), keys.new_pass("session", _SESSION_SECONDS)
    is_secure = origin.startswith("https:")
    response.set_cookie(_cookie(keys), session, _SESSION_SECONDS, secure=is_secure, httponly=True, samesite="lax")
    return response


def signed_out(keys: Keys) -> Response:
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(_cookie(keys))
    return response


def form_token(keys: Keys, request: Request) -> str:
    """What this session's forms carry, which no other site can read. It is empty if nobody is signed in."""
    session = request.cookies.get(_cookie(keys), "")
    return keys.signature("form", session) if keys.honours("session", session) else ""


def check_form(request: Request, given: str, token: str) -> None:
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin" or not same(given, token):
        raise RefusalError(403, "forbidden", "that form did not come from this console; load the page again.")


def _cookie(keys: Keys) -> str:
    """A browser shares cookies among all the ports of a host, so each server needs its own name."""
    return f"acebandits-{keys.signature('cookie')[:8]}"
