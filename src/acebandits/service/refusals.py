"""What a caller is told of an error, and what is logged of it."""

import logging
import traceback
from dataclasses import dataclass

from pydantic import ValidationError

from acebandits.errors import ConflictError, InputError, LimitError, NotFoundError, brief
from acebandits.live.core import LateRewardError
from acebandits.live.storage.database import StorageError

log = logging.getLogger("acebandits.service")

# The first that fits gives the status and the name of the kind.
_KINDS = {
    NotFoundError: (404, "not_found"),
    LateRewardError: (409, "late"),
    ConflictError: (409, "conflict"),
    LimitError: (413, "limit"),
    InputError: (400, "invalid"),
}


@dataclass(eq=False)
class RefusalError(InputError):
    """An error that is safe to send: it holds no key, no unit id and no path."""

    status: int
    kind: str
    message: str
    ofrep_code: str | None = None  # If OpenFeature has a name for this very error.


def refusal_of(error: Exception) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, InputError):
        status, kind = next(found for family, found in _KINDS.items() if isinstance(error, family))
        return RefusalError(status, kind, getattr(error, "discreet", str(error)).replace("`", ""))
    if isinstance(error, StorageError):
        log.error("%s", error)
        return RefusalError(503, "unavailable", "the database cannot be used just now; try again.")
    # Its message may hold a unit's id, so only its place is logged.
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return RefusalError(500, "internal", "the server has a fault; its log says where.")


def explained(error: ValidationError) -> InputError:
    first = error.errors()[0]
    place = ".".join(brief(part) for part in first["loc"] if part not in ("str", "int")) or "the body"
    message = f"{place}: {first['msg'][0].lower()}{first['msg'][1:]}."
    if first["type"] == "json_invalid":
        return RefusalError(400, "invalid", message, "PARSE_ERROR")
    return LimitError(message) if first["type"] in ("too_long", "less_than_equal") else InputError(message)
