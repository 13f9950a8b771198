"""The errors that users see, and the checks that most often raise them.

A message names no command-line flag. It writes an option as Python in backticks, such as `metric="clicks"`, and the
command line rewrites that.
"""

import difflib
import importlib
import math
import shlex
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from typing import Any


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line: the cause, then the remedy."""


class NotFoundError(InputError):
    """There is no such experiment, arm, decision, policy, file or column."""


class ConflictError(InputError):
    """It exists already, or contradicts what is stored."""


class LimitError(InputError):
    """It is past one of the limits in `acebandits.limits`."""


class FileError(InputError):
    """A file cannot be read, or could mean two things."""


class UnsupportedError(InputError):
    """This policy or this bandit cannot do what was asked."""


def require(condition: object, message: str, kind: type[InputError] = InputError) -> None:
    if not condition:
        raise kind(message)


def require_known(options: Iterable[str], known: Collection[str]) -> None:
    """Refuse a misspelt keyword, which `**options` would pass over."""
    for option in options:
        if option not in known:
            raise InputError(f"there is no option {option!r}; {suggestion(option, sorted(known))}")


@contextmanager
def prefixed(place: str) -> Iterator[None]:
    """Start the message of any `InputError` with the place where it arose."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}{error}") from None


def brief(value: Any) -> str:
    """A user's value as part of a one-line message, however large it is."""
    if isinstance(value, int) and abs(value) > 10**60:  # Python refuses to write the longest.
        return "a number of over 60 digits"
    text = " ".join(str(value).split())
    return text if len(text) <= 60 else f"{text[:56]} ..."


def as_list(given: Any, what: str, most: int) -> list[Any]:
    """One value or several as a list. Too many are refused without being read, as they may never end."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0
    values = [given] if is_one else list(islice(given, most + 1))
    require(len(values) <= most, f"there are too many {what}; the limit is {most:,}.")
    return values


def finite_number(value: Any, what: str) -> float:
    """`value` as a float, refusing text, NaN and infinity."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{what} is {brief(value)}; give a finite number.")
    return number


def positive_number(value: Any, what: str) -> float:
    number = finite_number(value, what)
    require(number > 0, f"{what} is {number:g}; give a number above 0.")
    return number


def whole_number(value: Any, what: str, least: int, most: float) -> int:
    """`value` as an int within limits. Floats such as 1e9 are welcome."""
    number = value if isinstance(value, int) else finite_number(value, what)
    if not (number == int(number) and least <= number <= most):
        shown = f"{value:,}".removesuffix(".0") if isinstance(value, float) else brief(value)
        raise InputError(f"{what} is {shown}; give a whole number from {least:,} to {int(most):,}.")
    return int(number)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The remedy for a name that does not exist: the nearest one, or else the choices."""
    names = list(choices)
    if nearest := difflib.get_close_matches(word, names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."


def import_extra(module: str, extra: str) -> Any:
    """A module that comes with one of our extras; or an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        # This very interpreter finds acebandits installed, and so fetches only the extra. Those of uv lack pip.
        pip, uv = [sys.executable, "-m", "pip", "install"], ["uv", "pip", "install", "--python", sys.executable]
        command = shlex.join([*(pip if find_spec("pip") else uv), f"acebandits[{extra}]"])
        raise InputError(f"this needs {module}, which is not installed; run: {command}") from error
