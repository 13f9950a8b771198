"""The policy's side of an experiment: which arms it may pull, what it has heard, and what it acts on."""

import copy
import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np

from acebandits.errors import ConflictError, LimitError, NotFoundError, require, suggestion
from acebandits.jit.arrays import Floats, Ints
from acebandits.jit.lanes import padded
from acebandits.limits import MAX_STATE_BYTES
from acebandits.live.compiled_policy import UNTRIED, CompiledPolicy
from acebandits.live.decision import Context, Label, Propensities, arm_names
from acebandits.live.memory import Memory
from acebandits.live.rules import Rules
from acebandits.policies.history import History
from acebandits.policies.models.selection import shows_totals, state_of
from acebandits.policies.policy_state import is_saveable, require_saveable
from acebandits.policies.posterior import PosteriorPolicy
from acebandits.policies.settings import Setting

# A decision's arm, propensities and context, and its scaled reward. If that replaces one that the policy has heard,
# there follow the earlier one and how many rewards ago that was.
Pull = tuple[int, Propensities, Context, float, tuple[float, int] | None]

_MOST_VIEWS = 32
_INTERRUPTIBLE = 100  # A batch this long is worth a checkpoint even if only Ctrl-C can make it fail.
# An arm that has no reward when the arms average this many was away, and is treated as one that joined later.
_HEAD_START = 30
# A reward may be divided by its probability, and sums of such terms must stay far from overflow.
_LEAST_PROBABILITY = 1e-100


class RunningPolicy:
    """`learner` hears each reward, and `actor` chooses. They are one and the same unless updates are manual.

    Both have the arms that are not retired. Work on any other set of arms is done by a *view*, which borrows their
    memory. What a view concludes while it chooses is thrown away.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules, self._size = rules, 0
        self.retired: tuple[str, ...] = ()
        self._fields = state_of(rules.policy)  # Slow to work out, and needed whenever another process has written.
        self._is_saveable, self._has_memory = is_saveable(rules.policy), rules.policy.has_memory()
        self.may_fail = not rules.policy.is_built_in()
        self._is_thompson = isinstance(rules.policy, PosteriorPolicy) and self._is_saveable
        columns = padded(rules.features.width, math.nan)
        self.context: Context = None  # The one at hand,
        self._columns = cast("memoryview[float]", columns.data)  # and as models see it. NumPy is slower to write to.
        self._compiled = partial(CompiledPolicy, rules, context=columns, caps_untried=self._is_thompson)
        self._view_of_size = lru_cache(_MOST_VIEWS)(partial(self._compiled, reviews=False))

    def start(self, names: tuple[str, ...], past: History | None) -> None:
        blank = Memory(self._fields, len(names)).to_dict()
        self.restore({"arms": names, "retired": [], "heard": blank, "acted_on": blank})
        self._act()
        if past is not None:
            np.asarray(self._columns)[:] = self.rules.features.centre()
            self.learner.model.warm(self.learner.seen, past)
            self.rules.features.write(self.context, self._columns)
            self._newcomers = [name for name, count in zip(names, past.pulls, strict=True) if not count]
            self._act()
            self._check_state()

    def restore(self, saved: dict[str, Any], *, review: bool = False) -> None:
        names, retired, manual = tuple(saved["arms"]), tuple(saved["retired"]), self.rules.manual_updates
        arms = np.array([arm for arm, name in enumerate(names) if name not in retired], dtype=np.int64)
        require(len(arms), "that would leave no arm; add another first.", ConflictError)
        self.rules.features.require_room(len(names))
        if len(arms) != self._size:
            self.rules.policy.suited_to(Setting(len(arms), self.rules.scale, arms_changed=True))
            self.learner = self._compiled(len(arms), reviews=not manual)
            self.actor = self._compiled(len(arms), reviews=False) if manual else self.learner
            self._size = len(arms)
        self.names, self.retired = names, retired
        self._newcomers = list(saved.get("newcomers", ()))  # Arms that joined later, or had nothing in a warm start.
        self._numbers = {name: arm for arm, name in enumerate(names)}
        self.view: CompiledPolicy | None = None  # The last that chose, while it is up to date.
        self.learner.load(self._memory(saved["heard"]), arms, review=review and not manual)
        if manual:
            self.actor.load(self._memory(saved["acted_on"]), arms, review=review)

    def to_dict(self) -> dict[str, Any]:
        return {
            "arms": list(self.names),
            "retired": list(self.retired),
            "newcomers": self._newcomers,
            "heard": self.learner.stored().to_dict(),
            "acted_on": None if self.learner is self.actor else self.actor.stored().to_dict(),
        }

    def change_arms(self, add: Sequence[Label], retire: Sequence[Label]) -> None:
        """Adding a retired arm brings it back, with all that was known of it."""
        back = {str(name) for name in add} & set(self.retired)
        names = arm_names([*self.names, *(name for name in add if str(name) not in back)])
        gone = {self.names[self._number(name)] for name in retire} | (set(self.retired) - back)
        require_saveable(self.rules.policy)
        saved: dict[str, Any] = self.to_dict() | {"arms": names, "retired": [name for name in names if name in gone]}
        saved["newcomers"] = list(dict.fromkeys([*self._newcomers, *map(str, add)]))
        if len(names) > len(self.names):  # A user's `start` may set the state that a new arm needs.
            fresh = self._compiled(len(names), reviews=False)
            fresh.load(Memory(self._fields, len(names)), np.arange(len(names)), review=True)
            for part in filter(saved.get, ("heard", "acted_on")):
                grown = fresh.stored()
                grown.restore(saved[part], self.rules.policy.name)
                saved[part] = grown.to_dict()
        with self._all_or_nothing():
            self.restore(saved, review=True)
            self._check_state()

    def active(self, name: Label) -> int:
        """The number of an arm that must not be retired."""
        arm = self._number(name)
        require(self.actor.places[arm] >= 0, f"the arm {name!r} is retired; add it again first.", ConflictError)
        return arm

    def among(self, available: Sequence[Label] | None) -> Ints:
        """The arms that can be pulled now. A retired one cannot, even if the caller lists it."""
        if available is None:
            return self.actor.arms
        listed = {self._number(name) for name in available}
        arms = np.array([arm for arm in sorted(listed) if self.actor.places[arm] >= 0], dtype=np.int64)
        require(len(arms), "no arm is available; list at least one that is not retired.")
        return arms

    def chooser(self, arms: Ints) -> CompiledPolicy:
        if len(arms) == self._size:
            return self.actor
        view = self.view
        if view is None or view.seen.t != self.actor.seen.t or not np.array_equal(view.arms, arms):
            view = self.view = self._view(self.actor, arms)
        return view

    def set_context(self, context: Context) -> None:
        """That of the next choice or reward."""
        if context is not self.context:
            self.context = context
            self.rules.features.write(context, self._columns)

    def probabilities(self, chooser: CompiledPolicy, context: Context) -> Floats:
        """π_t, except that Thompson sampling gives a newcomer at most an even share until it has a reward.

        Its wide prior would beat arms with low rates nearly every time, for as long as rewards take to count.
        """
        self.set_context(context)
        shares, arms = chooser.probabilities(), chooser.arms
        if not self._is_thompson:
            return shares
        held = chooser.seen.pulls == 0
        if self.actor.seen.t <= _HEAD_START * self._size:
            held &= np.isin(arms, [self._numbers[name] for name in self._newcomers]) if self._newcomers else False
        capped = np.minimum(shares[arms[held]], 1 / len(arms))
        excess = float(np.sum(shares[arms[held]] - capped))
        if excess > 1e-12 and not held.all():  # It goes to the others, as if they were the only arms.
            shares += excess * self._view(self.actor, arms[~held]).probabilities()
        shares[arms[held]] = 1 / len(arms) if held.all() else capped
        return shares

    def draw_many(
        self, chooser: CompiledPolicy, first: int, contexts: Sequence[Context]
    ) -> list[tuple[int, Propensities]]:
        """The arm and propensities of a decision for each context, numbered from `first`."""
        most = MAX_STATE_BYTES // (8 * len(self.names))
        if len(contexts) > most and not chooser.holds:  # Each decision then keeps probabilities of its own.
            raise LimitError(f"with {len(self.names):,} arms, this policy makes at most {most:,} decisions at once.")
        may_fail_midway = len(contexts) >= (2 if self.may_fail else _INTERRUPTIBLE)
        with self._all_or_nothing() if may_fail_midway else nullcontext():
            return [self.draw(chooser, number, context) for number, context in enumerate(contexts, first)]

    def draw(self, chooser: CompiledPolicy, number: int, context: Context) -> tuple[int, Propensities]:
        if context is not self.context:
            self.set_context(context)
        arm: int = chooser.choose(chooser.address, number)
        if arm < 0:
            arm = self.finish_choice(chooser, arm, number)
        if chooser is self.actor:
            self.view = None  # It has missed this pull.
        else:
            self.actor.expect(arm)
        if self.learner is not self.actor:
            self.learner.expect(arm)
        return arm, chooser.propensities

    def finish_choice(self, chooser: CompiledPolicy, answer: int, number: int) -> int:
        """The arm, where `Steps.choose` gave a negative answer."""
        if answer == UNTRIED:
            answer = chooser.choose_from(self.probabilities(chooser, self.context), number)
        if answer < 0:
            answer, chooser.propensities = -1 - answer, chooser.latest[:]
        return answer

    def hear(self, pulls: Sequence[Pull]) -> None:
        """Learn from all of the pulls; or from none, if the policy fails."""
        if not self.may_fail and len(pulls) < _INTERRUPTIBLE:
            self._hear_each(pulls)
        elif pulls:
            with self._all_or_nothing(copy_objects=len(pulls) > 1):
                self._hear_each(pulls)
                self._check_state()

    def teach(self, name: Label, reward: float, probability: float | None, context: Context) -> None:
        arm = self.active(name)
        propensities = np.full(len(self.names), probability or math.nan)
        if self._has_memory:
            if probability is None:
                propensities = self.probabilities(self.actor, context)
            else:  # The other arms are taken to have shared the rest evenly.
                propensities[:] = 0.0
                propensities[self.actor.arms] = (1 - probability) / max(self._size - 1, 1)
                propensities[arm] = probability
            require(
                propensities[arm] >= _LEAST_PROBABILITY,
                f"a pull of {name!r} with probability {propensities[arm]:g} cannot be weighed; "
                "give the probability that it had.",
            )
        with self._all_or_nothing():
            for compiled in {self.actor, self.learner}:
                compiled.expect(arm)
            self.view = None
            self._hear_each([(arm, array("d", propensities.tobytes()), context, reward, None)])
            self._check_state()

    @property
    def unused(self) -> int:
        """The rewards that wait for an update."""
        return round(self.learner.seen.t - self.actor.seen.t)

    def update(self) -> int:
        if unused := self.unused:
            with self._all_or_nothing():
                self._act()
                self._check_state()
        return unused

    def _hear_each(self, pulls: Sequence[Pull]) -> None:
        learner = self._learner_of(pulls) if self.retired else self.learner
        for arm, propensities, context, reward, replaces in pulls:
            self.set_context(context)
            if replaces is None:
                learner.hear(arm, reward, propensities)
            else:
                learner.amend(arm, reward, propensities, *replaces)
                self.view = None
        if learner is not self.learner:
            self.learner.load(learner.stored(), self.learner.arms, review=self.learner is self.actor)

    def _learner_of(self, pulls: Sequence[Pull]) -> CompiledPolicy:
        """One that also has the retired arms that these pulls tell of.

        It reviews nothing, or it might drop an arm in favour of a retired one.
        """
        learner, arms = self.learner, {pull[0] for pull in pulls}
        if learner.reads_propensities:  # Each reward then compares its arm with all that had a chance.
            retired = [self._numbers[name] for name in self.retired]
            arms |= {arm for _, row, *_ in pulls for arm in retired if arm < len(row) and row[arm] > 0}
        if all(learner.places[arm] >= 0 for arm in arms):
            return learner
        # A model must catch up with what a retired arm has missed.
        return self._view(learner, np.union1d(learner.arms, list(arms)), review=not shows_totals(self.rules.policy))

    @contextmanager
    def _all_or_nothing(self, *, copy_objects: bool = False) -> Iterator[None]:
        """Undo the work if it fails. Copying a policy's own Python objects is too slow to do for each reward."""
        saved, put_objects_back = self.to_dict(), self.learner.model.rule_state.checkpoint(copy_objects)
        try:
            yield
        except BaseException:
            put_objects_back()
            self.restore(saved)
            put_objects_back()  # Restoring ran the policy's `review`.
            raise

    def _check_state(self) -> None:
        """Fail now, while it can be undone, if what the policy has learned would make each later choice fail."""
        if not (self._is_saveable and (self._has_memory or self.may_fail)):
            return
        if self.learner is self.actor:
            self.actor.try_probabilities()
        else:
            self._view(self.learner, self.learner.arms).probabilities()

    def _view(self, owner: CompiledPolicy, arms: Ints, *, review: bool = True) -> CompiledPolicy:
        if not self._is_saveable:
            require_saveable(self.rules.policy)
        view = self._view_of_size(len(arms))
        if view is self.view:
            self.view = None
        view.load(owner.stored(), arms, review=review)
        return view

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
            raise NotFoundError(f"there is no arm {name!r}; {suggestion(str(name), self.names)}")
        return arm
