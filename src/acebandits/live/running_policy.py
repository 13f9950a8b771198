"""The policy's side of an experiment: which arms it may pull, what it has heard, and what it acts on."""

import copy
import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from acebandits.errors import InputError, require, suggestion
from acebandits.live.decision import Label, Offer, arm_names
from acebandits.live.live_player import LivePlayer
from acebandits.live.memory import Memory
from acebandits.live.rules import Options, Rules
from acebandits.numerics.arrays import Ints
from acebandits.policies.history import History
from acebandits.policies.player import require_saveable, state_of
from acebandits.policies.settings import Setting

_MOST_VIEWS = 32


class RunningPolicy:
    """`learner` hears each reward, and `actor` chooses. They are one and the same unless updates are manual.

    A choice among fewer arms is made by a view: a player that is lent a part of the actor's memory, and whose
    conclusions are thrown away.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules, self._size = rules, 0
        self._fields = state_of(rules.policy)  # Slow to work out, and needed whenever another process has written.
        self._views = lru_cache(_MOST_VIEWS)(partial(_new_view, rules))

    def start(self, names: tuple[str, ...], options: Options) -> None:
        blank = Memory(self._fields, len(names)).to_dict()
        self.restore({"arms": names, "retired": [], "heard": blank, "acted_on": blank})
        self._act()
        pulls, sums, squares = options.get("pulls"), options.get("sums"), options.get("squares")
        if pulls is None and sums is None and squares is None:
            return
        wanted = f"a warm start needs pulls and sums, with a number for each of the {len(names)} arms."
        if pulls is None or sums is None:
            raise InputError(wanted)
        past = History.of(pulls, sums, squares, (self.rules.low, self.rules.high), bounded=True)
        require(past.arm_count == len(names), wanted)
        self.learner.warm(past)
        self._act()

    def restore(self, saved: dict[str, Any], *, review: bool = False) -> None:
        names, retired = tuple(saved["arms"]), tuple(saved["retired"])
        arms = np.array([arm for arm, name in enumerate(names) if name not in retired], dtype=np.int64)
        require(len(arms), "that would leave no arm; add another first.")
        if len(arms) != self._size:
            self.rules.policy.suited_to(Setting(len(arms), self.rules.scale))
            self.actor = LivePlayer(self.rules, len(arms))
            self.learner = LivePlayer(self.rules, len(arms)) if self.rules.manual_updates else self.actor
            self._size = len(arms)
        self.names, self.retired = names, retired
        self._numbers = {name: arm for arm, name in enumerate(names)}
        self.view: LivePlayer | None = None
        heard = self._memory(saved["heard"])
        if self.learner is self.actor:
            self.actor.load(heard, arms, review=review)
        else:
            self.learner.load(heard, arms, review=False)
            self.actor.load(self._memory(saved["acted_on"]), arms, review=review)

    def to_dict(self) -> dict[str, Any]:
        return {
            "arms": list(self.names),
            "retired": list(self.retired),
            "heard": self.learner.stored().to_dict(),
            "acted_on": None if self.learner is self.actor else self.actor.stored().to_dict(),
        }

    def among(self, available: Sequence[Label] | None) -> Ints:
        """The arms that can be pulled now. A retired one cannot, even if the caller lists it."""
        if available is None:
            return self.actor.arms
        listed = {self._number(name) for name in available}
        arms = np.array([arm for arm in sorted(listed) if self.actor.places[arm] >= 0], dtype=np.int64)
        require(len(arms), "no arm is available; list at least one that is not retired.")
        return arms

    def chooser(self, arms: Ints) -> LivePlayer:
        if len(arms) == self._size:
            self.view = None  # It would miss this pull.
            return self.actor
        view = self.view
        if view is None or view.seen.t != self.actor.seen.t or not np.array_equal(view.arms, arms):
            view = self.view = self._views(len(arms))
            view.load(self.actor.stored(), arms, review=True)
        return view

    def probabilities(self, available: Sequence[Label] | None) -> dict[str, float]:
        chances = self.chooser(self.among(available)).probabilities()
        return dict(zip(self.names, chances.tolist(), strict=True))

    def draw(self, chooser: LivePlayer, number: int) -> tuple[int, Offer]:
        arm = chooser.draw(number)
        if chooser is not self.actor:
            self.actor.expect(arm)
        if self.learner is not self.actor:
            self.learner.expect(arm)
        return arm, chooser.offer

    def teach(self, name: Label, reward: float, chance: float | None) -> None:
        arm = self._number(name)
        require(self.actor.places[arm] >= 0, f"the arm {name!r} is retired; add it again first.")
        if chance is None and self.rules.policy.has_memory():
            chance = self.actor.probabilities()[arm]
            require(chance, f"the policy would not pull {name!r} now; give the probability that it had.")
        for player in {self.actor, self.learner}:
            player.expect(arm)
        self.view = None
        self.learner.hear(arm, reward, chance or math.nan)

    @property
    def unused(self) -> int:
        """The rewards that wait for an update."""
        return round(self.learner.seen.t - self.actor.seen.t)

    def update(self) -> int:
        if unused := self.unused:
            self._act()
        return unused

    def change(self, add: Sequence[Label], retire: Sequence[Label]) -> None:
        """Adding a retired arm brings it back, with all that was known of it."""
        back = {str(name) for name in add} & set(self.retired)
        names = arm_names([*self.names, *(name for name in add if str(name) not in back)])
        gone = {self.names[self._number(name)] for name in retire}
        retired = [name for name in names if name in gone or (name in self.retired and name not in back)]
        require_saveable(self.rules.policy)
        saved: dict[str, Any] = self.to_dict() | {"arms": names, "retired": retired}
        if len(names) > len(self.names):  # A user's `start` may set the state that a new arm needs.
            fresh = LivePlayer(self.rules, len(names))
            fresh.load(Memory(self._fields, len(names)), np.arange(len(names)), review=True)
            for name, row in fresh.stored().arm_state.items():
                for memory in filter(None, (saved["heard"], saved["acted_on"])):
                    memory["arm_state"][name] += row[len(self.names) :].tolist()
        self.restore(saved, review=True)

    def _act(self) -> None:
        """Act on all that has been heard."""
        self.actor.load(copy.deepcopy(self.learner.stored()), self.actor.arms, review=True)
        if self.learner is not self.actor:
            self.learner.load(copy.deepcopy(self.actor.stored()), self.actor.arms, review=False)
        self.view = None

    def _memory(self, saved: dict[str, Any]) -> Memory:
        memory = Memory(self._fields, len(self.names))
        memory.restore(saved, self.rules.policy.name)
        return memory

    def _number(self, name: Label) -> int:
        if (arm := self._numbers.get(str(name))) is None:
            raise InputError(f"there is no arm {name!r}; {suggestion(str(name), self.names)}")
        return arm


def _new_view(rules: Rules, size: int) -> LivePlayer:
    require_saveable(rules.policy)
    return LivePlayer(rules, size)
