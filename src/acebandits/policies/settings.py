"""What a policy's class declares, and the setting that fills in the parameters that are left out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from acebandits.bandits.bandit import Bandit
from acebandits.errors import whole_number
from acebandits.limits import MAX_WINDOW

# The type of a parameter that, left as None, is the number of rounds in the run.
Horizon = Annotated[int | None, "horizon"]


def parameter(default: Any, *, usual: Callable[["Setting"], Any] | None = None, **limits: float) -> Any:
    """Declare a parameter with limits: `least`, `most`, `above` or `below`. None stands for its `usual` value."""
    return field(default=default, metadata={"limits": limits, "usual": usual})


def state(start: Any = 0.0, *, size: int | None = None, shape: Any = ("arms",), init: bool = False) -> Any:
    """Declare something the policy remembers: a `float`, or `Floats` with one entry for each arm.

    With a `size`, it is a table with a row of so many numbers for each arm. Built-in policies and models may give any
    `shape`, and may give that or `start` as a function of the policy.
    """
    if size is not None:
        shape = "arms", whole_number(size, "the size of a state", 1, MAX_WINDOW)
    return field(default=None, init=init, repr=False, compare=False, metadata={"start": start, "shape": shape})


def scratch(*, shape: Any = ("arms",), init: bool = False) -> Any:
    """Declare a field that can be worked out again from the history and the state, so is never saved."""
    return field(default=None, init=init, repr=False, compare=False, metadata={"scratch": True, "shape": shape})


@dataclass(frozen=True)
class Setting:
    """Where a policy is about to be used. ε is in the user's units."""

    arm_count: int
    scale: float = 1.0
    bounded: bool = True
    epsilons: tuple[float, ...] = ()
    horizon: float = math.inf
    arms_changed: bool = False  # Whether a live experiment may have added or retired some since it began.
    low: float = 0.0  # The lower end of the reward range.
    unbounded_families: tuple[str, ...] = ()  # Such as "Gaussian", each once.
    sd: float | None = None  # The largest among those arms.
    least_reward: float | None = None  # Where it is known better than from the range.

    @classmethod
    def of(cls, bandit: Bandit, epsilons: tuple[float, ...] = (), horizon: float = math.inf) -> Self:
        unbounded = [arm for arm in bandit.arms if not arm.is_bounded]
        return cls(
            len(bandit),
            bandit.scale,
            bandit.is_bounded,
            epsilons,
            horizon,
            low=bandit.reward_range[0],
            unbounded_families=tuple(dict.fromkeys(arm.name for arm in unbounded)),
            sd=max((arm.spread for arm in unbounded), default=None),
            least_reward=min(arm.support[0] for arm in bandit.arms),
        )


def a_tenth_of_the_range(setting: Setting) -> float:
    return setting.scale / 10
