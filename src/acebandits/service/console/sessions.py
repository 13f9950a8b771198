"""Who is signed in to the console, and whether a form really came from it."""

import hmac
import secrets
import time

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from acebandits.service.keys import Keys
from acebandits.service.refusals import RefusalError

_SESSION_SECONDS = 12 * 3600
_LINK_SECONDS = 3600


def new_pass(keys: Keys, purpose: str, seconds: int) -> str:
    """It needs no storage, so every worker honours it, and a change of the admin key ends it."""
    terms = f"{int(time.time()) + seconds}-{secrets.token_hex(8)}"
    return f"{terms}-{_signature(keys, purpose, terms)}"


def is_valid(keys: Keys, purpose: str, given: str) -> bool:
    terms, _, signature = given.rpartition("-")
    return _same(signature, _signature(keys, purpose, terms)) and time.time() < int(terms.partition("-")[0])


def sign_in_path(keys: Keys) -> str:
    return f"/sign-in?pass={new_pass(keys, 'link', _LINK_SECONDS)}"


def signed_in(keys: Keys, origin: str) -> Response:
    response, session = RedirectResponse("/", 303), new_pass(keys, "session", _SESSION_SECONDS)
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
    return _signature(keys, "form", session) if is_valid(keys, "session", session) else ""


def check_form(request: Request, given: str, token: str) -> None:
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin" or not _same(given, token):
        raise RefusalError(403, "forbidden", "that form did not come from this console; load the page again.")


def _cookie(keys: Keys) -> str:
    """A browser shares cookies among all the ports of a host, so each server needs its own name."""
    return f"acebandits-{_signature(keys, 'cookie')[:8]}"


def _signature(keys: Keys, *parts: str) -> str:
    return hmac.new(keys.admin.encode(), "\n".join(parts).encode(), "sha256").hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
