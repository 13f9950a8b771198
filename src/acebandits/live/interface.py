"""The methods that `Agent` and `Experiment` share."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar, Unpack

import numpy as np

from acebandits.errors import InputError, NotFoundError, finite_number, require, require_known, whole_number
from acebandits.files.roles.rewards import read_rewards
from acebandits.inference.sequential import CONFIDENCE
from acebandits.limits import MAX_COMPARED_ARMS, MAX_DECISIONS_AT_ONCE
from acebandits.live.core import Core
from acebandits.live.decision import Context, Decision, Label, arm_value, private_error, several, spelling, unit_names
from acebandits.live.rules import Rules
from acebandits.live.settings import RewardFile, mapping
from acebandits.live.status import LiveStatus, status_of

Answer = TypeVar("Answer")


class Live(ABC):
    """Each method is safe to call from any thread, and does all of its work or none."""

    rules: Rules

    @abstractmethod
    def _run(self, work: Callable[[Core], Answer]) -> Answer:
        """Do the work while nobody else has the core.

        It must read no iterable of the caller's, which might fail or call us in turn.
        """

    @abstractmethod
    def _erase(self, units: list[str]) -> int: ...

    def _read(self, work: Callable[[Core], Answer]) -> Answer:
        """`_run`, for work that only looks."""
        return self._run(work)

    def choose(
        self,
        *,
        unit: Label | None = None,
        available: Iterable[Label] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> Decision:
        """Draw an arm, from those `available` if given. A `unit` that has had a decision gets it again.

        `context` gives the visitor's features by name. Any that is unknown may be left out.
        """
        return self._choose([None if unit is None else spelling(unit, "the unit")], available, [context])[0]

    def choose_many(
        self,
        count: int | None = None,
        *,
        units: Iterable[Label] | None = None,
        available: Iterable[Label] | None = None,
        contexts: Iterable[Mapping[str, Any] | None] | None = None,
    ) -> list[Decision]:
        """`count` decisions, or one for each of the `units` or `contexts`: the same as that many calls of `choose`."""
        require(not isinstance(contexts, Mapping), "contexts is a single context; give one for each decision.")
        if contexts is not None:
            contexts = several(contexts, "contexts", MAX_DECISIONS_AT_ONCE)
            count = len(contexts) if count is None and units is None else count
        require((count is None) != (units is None), "give either a count or units.")
        if units is None:
            keys: Sequence[str | None] = [None] * whole_number(count, "the count", 0, MAX_DECISIONS_AT_ONCE)
        else:
            keys = unit_names(units, MAX_DECISIONS_AT_ONCE)
        return self._choose(keys, available, _one_each(contexts, "contexts", len(keys)))

    def observe(
        self,
        id: str | None = None,
        reward: float | None = None,
        *,
        unit: Label | None = None,
        event: Label | None = None,
        skip_late: bool = False,
    ) -> bool:
        """Report the reward of a decision, by its `id` or its `unit`. False if it was known already.

        Rewards with an `event` id, such as orders and refunds, add up over the window, and each id counts once.
        After the window has closed, a new reward raises `LateRewardError`, unless `skip_late`.
        """
        if (id is None) == (unit is None):
            raise InputError("give either the decision's id or its unit, and the reward.")
        key = id if unit is None else spelling(unit, "the unit")
        (is_new,) = self._observe([key], unit is None, [reward], [event], skip_late)
        if is_new is None:
            raise _unknown_unit(key)
        return is_new

    def observe_many(
        self,
        ids: Iterable[str] | None = None,
        rewards: Iterable[float] = (),
        *,
        units: Iterable[Label] | None = None,
        events: Iterable[Label | None] | None = None,
        skip_late: bool = False,
    ) -> int:
        """Report a reward for each of the `ids` or `units`, and say how many were new.

        A unit that has no decision, such as an erased one, is passed over with a warning. If all are, that is an error.
        """
        listed = None if units is None else several(units, "units")
        outcomes = self.observe_each(ids, rewards, units=listed, events=events, skip_late=skip_late)
        if unknown := outcomes.count(None):
            if listed and unknown == len(listed):
                raise _unknown_unit(listed[0])
            message = f"{unknown:,} of the {len(outcomes):,} rewards were passed over, as their units have no decision"
            logging.getLogger("acebandits").warning(f"{message}; the first is reward {outcomes.index(None) + 1:,}.")
        return outcomes.count(True)

    def observe_each(
        self,
        ids: Iterable[str] | None = None,
        rewards: Iterable[float] = (),
        *,
        units: Iterable[Label] | None = None,
        events: Iterable[Label | None] | None = None,
        skip_late: bool = False,
    ) -> list[bool | None]:
        """`observe_many`, which says of each reward whether it was new, or None if its unit has no decision."""
        require((ids is None) != (units is None), "give either ids or units, and the rewards.")
        keys = several(ids, "ids") if units is None else unit_names(units)
        amounts, event_ids = _one_each(rewards, "rewards", len(keys)), _one_each(events, "events", len(keys))
        return self._observe(keys, units is None, amounts, event_ids, skip_late)

    def observe_file(
        self,
        path: str | os.PathLike[str],
        *,
        skip_late: bool = False,
        on_read: Callable[[str], object] | None = None,
        **reading: Unpack[RewardFile],
    ) -> int:
        """`observe_many` from a table with a column of ids or units and one of rewards. A blank is passed over.

        `on_read`, such as `print`, is told which columns are used.
        """
        require_known(reading, RewardFile.__optional_keys__)
        table, key, ids, column, note = read_rewards(path, **reading)
        if on_read is not None:
            on_read(note)
        rewards, low, high = table.numbers(column, blank=True), self.rules.low, self.rules.high
        events = table.column(name) if (name := reading.get("event_column")) else None
        if events is None:
            outside = (rewards < low) | ((rewards > high) & (not self.rules.capped))
            table.check(~outside, column, f"give a reward from {low:g} to {high:g}")
        given = ~np.isnan(rewards)
        if not given.any():
            return 0

        def cells(name: str) -> list[str]:
            names, codes = table.keep(given).labels(name)
            return [names[code] for code in codes]

        return self.observe_many(
            cells(key) if ids else None,
            rewards[given].tolist(),
            units=None if ids else cells(key),
            events=None if events is None else cells(events),
            skip_late=skip_late,
        )

    def teach(
        self, arm: Label, reward: float, probability: float | None = None, *, context: Mapping[str, Any] | None = None
    ) -> None:
        """Tell the policy of a pull that was made elsewhere. Like a warm start, it is no part of the status.

        `probability` is that with which the arm was pulled; by default, the policy's own.
        """
        scaled = self.rules.scaled(self.rules.checked(reward))
        if probability is not None:
            probability = finite_number(probability, "the probability")
            require(0 < probability <= 1, f"the probability is {probability}; give one above 0 and at most 1.")
        self._teach(arm, scaled, probability, self.rules.features.checked(context))

    def update(self) -> int:
        """With manual updates, let the policy act on the rewards so far. Says how many were new to it."""
        return self._run(lambda core: core.catch_up().update())

    def catch_up(self) -> None:
        """Close the windows that are over, make any update that is due and add up the totals, to spare a later call."""
        self._run(Core.settle)

    def add_arm(self, name: Label, value: Any = None) -> None:
        """Add an arm, with the JSON value that it stands for; or bring a retired one back with all that was known."""
        self.change_arms(add=[name], values=None if value is None else {name: value})

    def retire_arm(self, name: Label) -> None:
        """Stop pulling an arm. It keeps its data, and still takes rewards."""
        self.change_arms(retire=[name])

    def change_arms(
        self, *, add: Iterable[Label] = (), retire: Iterable[Label] = (), values: Mapping[Any, Any] | None = None
    ) -> None:
        added, retired = several(add, "arms to add", MAX_COMPARED_ARMS), several(retire, "arms to retire")
        given = None if values is None else mapping(values, "the values")
        self._run(lambda core: core.change_arms(added, retired, given))

    def stop(self) -> None:
        """Give everyone the control, and enrol nobody new. Rewards of earlier decisions still count."""
        self._run(Core.stop)

    def roll_out(self, arm: Label) -> None:
        """Give everyone this arm, and enrol nobody new. Rewards of earlier decisions still count."""
        self._run(lambda core: core.roll_out(arm))

    def resume(self) -> None:
        """Undo `stop` or `roll_out`: the policy chooses again, and returning visitors get their own arms."""
        self._run(Core.resume)

    def erase(self, *units: Label) -> int:
        """Forget who these visitors were, and say how many had a decision. It stays in the statistics, unnamed."""
        return self._erase(unit_names(units))

    def describe_arms(self) -> dict[str, Any]:
        """The policy, and each arm's name, value, probability now and whether it is retired, as JSON can hold them."""

        def arms(core: Core) -> list[dict[str, Any]]:
            values, retired = core.serving.values, core.policy.retired
            return [
                {"name": name, "value": arm_value(values, name), "probability": share, "retired": name in retired}
                for name, share in core.probabilities(None).items()
            ]

        return {"policy": str(self.rules.policy), "arms": self._read(arms)}

    @property
    def values(self) -> dict[str, Any]:
        """What each arm stands for; by default, its name."""
        return self._read(lambda core: {name: arm_value(core.serving.values, name) for name in core.policy.names})

    @property
    def features(self) -> dict[str, list[Any]]:
        """The categories of each, or the two ends of its range."""
        return {name: list(values) for name, values in self.rules.features.declared.items()}

    def __repr__(self) -> str:
        """It reads nothing that is stored, so it cannot fail or wait."""
        name = f" {self.name!r}" if hasattr(self, "name") else ""
        return f"<{type(self).__name__}{name}: {self.rules.policy}>"

    @property
    def arms(self) -> tuple[str, ...]:
        """Those that are not retired."""
        return self._read(lambda core: tuple(core.policy.names[arm] for arm in core.policy.actor.arms))

    @property
    def retired(self) -> tuple[str, ...]:
        return self._read(lambda core: core.policy.retired)

    def probabilities(
        self, available: Iterable[Label] | None = None, *, context: Mapping[str, Any] | None = None
    ) -> dict[str, float]:
        """Those of the next decision, without making it."""
        listed = None if available is None else several(available, "available")
        known = self.rules.features.checked(context)
        return self._read(lambda core: core.probabilities(listed, known))

    def status(
        self,
        *,
        control: Label | None = None,
        epsilon: float | None = None,
        confidence: float = CONFIDENCE,
        steady: bool = False,
    ) -> LiveStatus:
        """What the decisions so far show. It stays valid however often it is asked for.

        `steady` declares that the arms' rates do not drift, which can narrow comparisons.
        """
        return self._read(lambda core: status_of(core, control, epsilon, confidence, steady))

    def _choose(
        self, units: Sequence[str | None], available: Iterable[Label] | None, contexts: list[Any]
    ) -> list[Decision]:
        listed = None if available is None else several(available, "available")
        known = [context if context is None else self.rules.features.checked(context) for context in contexts]
        return self._run(lambda core: core.choose(units, listed, known))

    def _observe(
        self, keys: list[Any], by_id: bool, rewards: list[Any], events: list[Any], skip_late: bool
    ) -> list[bool | None]:
        events = [None if event is None else spelling(event, "an event's id") for event in events]
        checked = list(map(self.rules.checked, rewards, events))
        return self._run(lambda core: core.observe(keys, by_id, checked, events, skip_late))

    def _teach(self, arm: Label, reward: float, probability: float | None, context: Context) -> None:
        self._run(lambda core: core.catch_up().teach(arm, reward, probability, context))


def _one_each(given: Iterable[Any] | None, what: str, count: int) -> list[Any]:
    """One item for each of `count` decisions; or None for each, if none is given."""
    items = [None] * count if given is None else several(given, what)
    if len(items) != count:
        raise InputError(f"there are {count:,} decisions and {len(items):,} {what}; give one for each.")
    return items


def _unknown_unit(unit: Any) -> InputError:
    return private_error(NotFoundError, "the unit {} has no decision; choose for it first.", f"{unit!r:.80}", "given")


def policy_failure(rules: Rules, error: FloatingPointError) -> InputError:
    return InputError(f"{rules.policy} failed: {error}; check its formulas and parameters.")
