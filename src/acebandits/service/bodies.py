"""The JSON of requests and answers. These check only its shape; the library checks the rest."""

from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from acebandits.inference.sequential import CONFIDENCE
from acebandits.limits import MAX_COMPARED_ARMS, MAX_REQUEST_BATCH
from acebandits.live.settings import Keywords
from acebandits.option import options_of

Label = str | int
_BATCH, _ARMS = Field(max_length=MAX_REQUEST_BATCH), Field(max_length=MAX_COMPARED_ARMS)


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", use_attribute_docstrings=True)


class Choice(Body):
    unit: Label | None = None
    """The visitor. One who has had a decision gets it again."""
    context: dict[str, Any] | None = None
    """The visitor's features, if the experiment has any."""
    available: Annotated[tuple[Label, ...], _ARMS] | None = None
    """The arms that can be shown now; by default all."""


class Choices(Body):
    units: Annotated[list[Label], _BATCH] | None = None
    """The visitors."""
    count: Annotated[int, Field(ge=0, le=MAX_REQUEST_BATCH)] | None = None
    """In place of units, the number of decisions to make."""
    contexts: Annotated[list[dict[str, Any] | None], _BATCH] | None = None
    """The features of each visitor, if the experiment has any."""
    available: Annotated[tuple[Label, ...], _ARMS] | None = None
    """The arms that can be shown now; by default all."""


class Reward(Body):
    reward: float
    """What the decision earned, such as 1 for a conversion."""
    unit: Label | None = None
    """The visitor."""
    id: str | None = None
    """In place of the unit, the decision's id."""
    event: Label | None = None
    """An id for this reward, such as an order's. Rewards with one add up over the window, and each counts once."""


class Lateness(Body):
    skip_late: bool = False
    """Pass over a reward whose window has closed, which is otherwise an error."""


class OneReward(Lateness, Reward):
    pass


class Rewards(Lateness):
    rewards: Annotated[list[Reward], _BATCH]
    """Each as for a single reward, and all by unit or all by id."""


class Start(Body):
    name: str
    """The experiment's name, which is also its flag's key."""
    arms: list[Label]
    """The arms' names."""
    policy: str | None = None
    """A built-in policy, as name[:key=value,...], if not the default."""
    pulls: list[float] | None = None
    """For a warm start, each arm's earlier decisions."""
    sums: list[float] | None = None
    """Their total rewards."""
    squares: list[float] | None = None
    """Their total squared rewards."""


# A setting is given as on the command line, except that JSON has lists and objects of its own.
CONTAINERS = {name: hint for name, hint in get_type_hints(Keywords).items() if any(map(get_origin, get_args(hint)))}
_SETTINGS: dict[str, Any] = {
    name: (CONTAINERS.get(name, option.given) | None, Field(None, description=option.help))
    for name, option in options_of(Keywords).items()
}
NewExperiment: type[Start] = create_model("NewExperiment", __base__=Start, __module__=__name__, **_SETTINGS)


class ArmChanges(Body):
    add: list[Label] = []
    """Arms to add, or to bring back."""
    retire: list[Label] = []
    """Arms to stop showing; they keep their data."""
    values: dict[str, Any] | None = None
    """What the added arms stand for."""


class RollOut(Body):
    arm: Label
    """The arm to give everyone."""


class Erasure(Body):
    units: Annotated[list[Label], _BATCH]
    """The visitors."""
    experiment: str | None = None
    """Erase them from this experiment only; by default from all."""


class StatusQuery(Body):
    control: str | None = None
    """The arm that lift is measured against, if not the experiment's own."""
    epsilon: float | None = None
    """The least difference that matters, if not the experiment's own."""
    confidence: float = CONFIDENCE
    """The chance that the intervals hold."""
    steady: bool = False
    """Declare that the arms' rates do not drift over time."""


class Decided(BaseModel):
    id: str
    arm: str
    value: Any
    probability: float
    probabilities: dict[str, float]
    is_stand_in: bool


class Decisions(BaseModel):
    decisions: list[Decided]


class Recorded(BaseModel):
    new: int


class RecordedBatch(Recorded):
    unknown: list[int]


class Arm(BaseModel):
    name: str
    value: Any
    probability: float
    retired: bool


class Arms(BaseModel):
    policy: str
    arms: list[Arm]


class Erased(BaseModel):
    erased: int


class Refusal(BaseModel):
    error: str
    kind: str
