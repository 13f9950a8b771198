"""The settings of an agent or an experiment, defined once for Python, the command line and the server.

To add one, give it a line in `Keywords`. If it must be remembered, give it a field in `Rules` too: it is then
checked and saved. The command line imports this file, so it imports nothing slow.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from acebandits.errors import InputError, brief, finite_number, require, whole_number
from acebandits.option import Option

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_LENGTH = re.compile(r"(\d+\.?\d*) ?(m|(?i:[shdw]|(?:second|min|minute|hour|day|week)s?))")  # 1M might be a month.
_RHYTHMS = {"hourly": "1h", "daily": "1d", "weekly": "1w"}


def seconds(length: float | str | timedelta, what: str) -> float:
    count = math.nan
    if isinstance(length, timedelta):
        count = length.total_seconds()
    elif not isinstance(length, str):
        count = finite_number(length, what)
    elif parts := _LENGTH.fullmatch(_RHYTHMS.get(length.strip().lower(), length.strip())):
        count = float(parts[1]) * _SECONDS[parts[2][0].lower()]
    require(0 < count < math.inf, f"{what} is {brief(length)!r}; give a length such as 90s, 30m, 12h, 7d or 2w.")
    return count


def as_length(count: float) -> str:
    """Seconds as `seconds` reads them, such as "36h"."""
    unit = next((unit for unit in "dhm" if count % _SECONDS[unit] == 0), "s")
    return f"{count / _SECONDS[unit]:.12g}{unit}"


def mapping(given: Mapping[Any, Any] | str, what: str) -> dict[Any, Any]:
    """A mapping, which the command line gives as JSON."""
    try:
        found = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, Mapping):
        raise InputError(f'{what} are {brief(given)!r}; give them by name, as in {{"a": ...}}.')
    return dict(found)


def _length(help: str, what: str) -> Option:
    return Option(help, partial(seconds, what=what), given=str)


class Keywords(TypedDict, total=False):
    control: Annotated[
        str | int | None,
        Option("The arm that lift is measured against. By default the one named control, or the first.", given=str),
    ]
    epsilon: Annotated[float | None, Option("The least difference that matters, in units of reward.")]
    planned: Annotated[
        int | None,
        Option(
            "The number of decisions at which you mean to stop. The status is then sharpest at that size.",
            partial(whole_number, what="the planned number of decisions", least=1, most=10**15),
            given=float,
        ),
    ]
    window: Annotated[
        float | str | timedelta | None,
        _length("How long to wait for rewards, such as 30m or 7d. Silence then counts as 0.", "the window"),
    ]
    manual_updates: Annotated[bool, Option("The policy acts on rewards only when it is told to update.", bool)]
    update_every: Annotated[
        float | str | timedelta | None,
        _length("The policy acts on rewards only this often, such as 1h or 1d.", "the time between updates"),
    ]
    reward_range: Annotated[
        Sequence[float] | None, Option("The least and greatest possible reward; 0,1 by default.", given=str)
    ]
    cap: Annotated[float | None, Option("For revenue: rewards run from 0 to this, and a greater one counts as this.")]
    values: Annotated[
        Mapping[Any, Any] | None,
        Option('What each arm stands for, as JSON: {"green": {"color": "#0a0"}}. By default, its name.', given=str),
    ]
    features: Annotated[
        Mapping[str, Any] | None,
        Option(
            'What is known of a visitor, as JSON of categories or a range: {"device": ["mobile", "desktop"], '
            '"age": [18, 90]}.',
            given=str,
            flag="--features",
        ),
    ]
    seed: Annotated[
        int | None,
        Option("Makes the choices repeatable.", partial(whole_number, what="the seed", least=0, most=2**128)),
    ]


class Options(Keywords, total=False):
    """What `Agent` and `Experiment.create` take: the keywords, and earlier totals of each arm to start from."""

    pulls: "ArrayLike | None"
    sums: "ArrayLike | None"
    squares: "ArrayLike | None"


_reading = partial(Option, group="Reading the file (usual column names need no option)")


class RewardFile(TypedDict, total=False):
    """How `observe_file` reads its table."""

    id_column: Annotated[str | None, _reading("The file's column of ids, if its name is unusual.")]
    unit_column: Annotated[str | None, _reading("Its column of units.")]
    reward_column: Annotated[str | None, _reading("Its column of rewards.")]
    event_column: Annotated[str | None, _reading("Its column of event ids, if its rewards are to add up.")]
    sheet: Annotated[str | None, _reading("The sheet of a workbook.")]
    decimal: Annotated[str | None, _reading("The decimal mark, if the file does not show it.")]
