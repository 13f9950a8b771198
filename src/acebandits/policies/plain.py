"""An object that subclasses nothing, as a policy."""

from typing import Any, ClassVar, Protocol

import numpy as np

from acebandits.errors import InputError, require
from acebandits.jit.arrays import Floats
from acebandits.jit.fingerprint import is_users
from acebandits.jit.introspection import signature_of
from acebandits.policies.history import History
from acebandits.policies.parameters import text_form
from acebandits.policies.policy import Policy


class PlainPolicy(Protocol):
    """It also has `probabilities()` or `choose(rng)`, and may have `start(arm_count)`."""

    def update(self, arm: int, reward: float) -> None: ...


class _Wrapper(Policy):
    """The methods in this file count as the user's."""

    plain: Any = None
    draws_at_random: bool = False

    def __str__(self) -> str:
        return text_form(self.name, self.plain)

    def is_built_in(self) -> bool:
        return False

    def holds_through_a_batch(self) -> bool:
        return False  # It learns one reward at a time.

    def start(self, seen: History) -> None:
        if hasattr(self.plain, "start"):
            self.plain.start(seen.arm_count)

    def update(self, seen: History, arm: int, pulls: float, total: float, chance: float) -> None:
        if pulls != 1:
            raise InputError("it was given several rewards at once; subclass Policy to learn from totals")
        self.plain.update(arm, total)


class _GivingProbabilities(_Wrapper):
    def distribution(self, seen: History, out: Floats) -> None:
        weights = self.plain.probabilities()
        if np.shape(weights) != out.shape:
            raise InputError(f"the probabilities have shape {np.shape(weights)}; give one for each of {len(out)} arms")
        out[:] = weights


class _Drawing(_Wrapper):
    overrides: ClassVar[frozenset[str]] = frozenset({"choose"})

    takes_rng: bool = False

    def choose(self, seen: History, rng: np.random.Generator) -> Any:
        return self.plain.choose(rng) if self.takes_rng else self.plain.choose()


def wrapped(plain: Any) -> Policy:
    has = {name for name in ("probabilities", "choose", "update") if callable(getattr(plain, name, None))}
    name = type(plain).__name__
    require(
        has or is_users(type(plain)),
        f"{plain!r} is not a policy; give a policy object or a name such as 'beta-thompson'.",
    )
    require(
        "update" in has and len(has) > 1,
        f"{name} is not a policy; give it update(arm, reward), and probabilities() or choose(rng).",
    )
    policy = (
        _GivingProbabilities(plain=plain, draws_at_random=getattr(plain, "draws_at_random", False))
        if "probabilities" in has
        else _Drawing(plain=plain, takes_rng=bool(signature_of(plain.choose).parameters))
    )
    vars(policy)["name"] = name
    return policy
