"""A policy on real traffic, in memory."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from math import nan
from pathlib import Path
from typing import Any, Self, Unpack

from acebandits.errors import FileError, InputError, NotFoundError
from acebandits.live.clock import Clock
from acebandits.live.core import FORMAT, Core, check_format
from acebandits.live.decision import Decision, Label, arm_names
from acebandits.live.interface import Answer, Live, policy_failure
from acebandits.live.ledger import MemoryLedger
from acebandits.live.rules import OwnPolicy, Rules
from acebandits.live.settings import Keywords, Options
from acebandits.live.tallying import TALLY_EVERY
from acebandits.option import documented
from acebandits.policies.catalogue import PolicyLike
from acebandits.reporting.page import whole_file

_REAL = (float, int)  # A union would be built anew at each call.


@documented(Keywords)
class Agent(Live):
    """Chooses arms with a policy, and learns from rewards that come late, out of order or never.

    >>> agent = Agent("beta-thompson", arms=["a", "b"], seed=1)
    >>> decision = agent.choose()
    >>> agent.observe(decision.id, 1.0)
    True
    >>> round(agent.probabilities()[decision.arm], 6)
    0.666667

    Parameters
    ----------
    policy
        By default tracking-thompson, which suits conversions and revenue, and rates that move. With `features`,
        contextual-thompson.
    {options}
    pulls, sums, squares
        Earlier totals for each arm, for the policy to start from. They are no part of the status.
    clock
        Gives the time in seconds since 1970.
    """

    def __init__(
        self,
        policy: PolicyLike | None = None,
        arms: Iterable[Label] = (),
        *,
        clock: Clock = time.time,
        **options: Unpack[Options],
    ) -> None:
        names = arm_names(arms)
        rules = Rules.of(policy, names, options, own_tag=False)
        self._set_up(rules, MemoryLedger(rules.window is not None), clock)
        self._run(lambda core: core.start(names, options))

    def _set_up(self, rules: Rules, ledger: MemoryLedger, clock: Clock) -> None:
        self.rules, self._ledger, self._lock = rules, ledger, threading.Lock()
        self._core = Core(rules, ledger, clock)
        self._is_plain, self._presumes_zeros = False, rules.presumes_zeros
        self._is_contextual = rules.features.width > 0 or self._presumes_zeros
        self._waiting: dict[str | None, int] = {}  # The numbers of plain decisions that are not tallied yet, by id.

    def _run(self, work: Callable[[Core], Answer]) -> Answer:
        core, rules = self._core, self.rules
        with self._lock:
            before = core.tallying.done, core.policy.retired
            try:
                return work(core)
            except FloatingPointError as error:
                raise policy_failure(rules, error) from error
            finally:
                self._is_plain = rules.window is None and not rules.manual_updates and core.serving.arm is None
                if (core.tallying.done, core.policy.retired) != before:
                    self._waiting.clear()

    def _erase(self, units: list[str]) -> int:
        return self._run(lambda _: self._ledger.erase(units))

    # A plain decision has no unit, window or update to look after. These two are `Core.choose` and `Core.observe`
    # written out for it: with a cheap policy, each call on the way, and even a `with`, adds a twentieth to the time.

    def choose(
        self,
        *,
        unit: Label | None = None,
        available: Iterable[Label] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> Decision:
        if unit is None and available is None:
            known = None if context is None else self.rules.features.checked(context)
            self._lock.acquire()
            try:
                if self._is_plain:
                    core, ledger, decision = self._core, self._ledger, Decision()
                    policy, number = core.policy, core.count
                    if number - core.tallying.done >= TALLY_EVERY:
                        self._waiting.clear()
                        core.tally()
                    if self._is_contextual:
                        if core.heard < core.answered:
                            core.hear_answered()
                        policy.set_context(known)
                    actor, policy.view = policy.actor, None
                    arm = actor.choose(actor.address, number)
                    if arm < 0:
                        arm = policy.finish_choice(actor, arm, number)
                    core.count = number + 1
                    decision.id = key = f"{self.rules.tag}{number}"
                    decision._names = names = policy.names
                    decision._propensities, decision._values = actor.propensities, core.serving.values
                    decision.arm = names[arm]
                    ledger.arms.append(arm)
                    ledger.propensity_rows.append(actor.propensities)
                    ledger.rewards.append(nan)
                    if known is not None:
                        ledger.contexts[number] = known
                    if not policy.may_fail:
                        self._waiting[key] = number
                    return decision
            except FloatingPointError as error:
                raise policy_failure(self.rules, error) from error
            finally:
                self._lock.release()
        return Live.choose(self, unit=unit, available=available, context=context)

    def observe(
        self,
        id: str | None = None,
        reward: float | None = None,
        *,
        unit: Label | None = None,
        event: Label | None = None,
        skip_late: bool = False,
    ) -> bool:
        low, high = self.rules.low, self.rules.high
        if unit is event is None and type(id) is str and isinstance(reward, _REAL) and low <= reward <= high:
            self._lock.acquire()
            try:
                core, ledger, number = self._core, self._ledger, self._waiting.pop(id, None)
                if number is not None:
                    row = number - ledger.shift
                    if ledger.rewards[row] is nan and (not self._is_contextual or self._ready_to_hear(number)):
                        actor, arm, propensities = core.policy.actor, ledger.arms[row], ledger.propensity_rows[row]
                        scaled = (reward - low) / (high - low)
                        if number + 1 < core.count:
                            now = core.time.read(core.count)
                            core.delays.note(arm, propensities[arm], scaled, number, core.count, now)
                        if actor.reads_propensities and propensities is not actor.offered:
                            actor.offer(propensities)
                        actor.learn(actor.address, arm, scaled, propensities[arm])
                        ledger.rewards[row] = float(reward)
                        return True
            except FloatingPointError as error:
                raise policy_failure(self.rules, error) from error
            finally:
                self._lock.release()
        return Live.observe(self, id, reward, unit=unit, event=event, skip_late=skip_late)

    def _ready_to_hear(self, number: int) -> bool:
        """Make the policy ready to hear of this decision; or give False, if it must first hear of earlier ones."""
        core = self._core
        if self._presumes_zeros:
            if not number == core.heard == core.answered:
                return False
            core.heard = core.answered = number + 1
        core.policy.set_context(self._ledger.contexts.get(number))
        return True

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON can hold it."""
        return self._run(
            lambda core: {
                "acebandits_agent": FORMAT,
                "rules": self.rules.to_dict(),
                "state": core.to_dict(),
                "decisions": self._ledger.to_dict(),
            }
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any], policy: OwnPolicy = None, *, clock: Clock = time.time) -> Self:
        """`load`, from what `to_dict` gave."""
        agent = cls.__new__(cls)
        try:
            check_format(saved["acebandits_agent"], "this agent")
            rules, state = Rules.from_dict(saved["rules"], policy), saved["state"]
            sizes = state["count"], len(state["arms"])
            agent._set_up(rules, MemoryLedger.from_dict(saved["decisions"], rules.window is not None, *sizes), clock)
            agent._run(lambda core: core.restore(state))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise FileError("this is not a saved agent, or it is damaged; give one that save wrote.") from error
        return agent

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON. An earlier file is replaced only once the new one is whole."""
        with whole_file(path, overwrite=True) as file:
            file.write(json.dumps(self.to_dict(), allow_nan=False).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str], policy: OwnPolicy = None, *, clock: Clock = time.time) -> Self:
        """`policy` is needed only for a class of your own, since no code is saved."""
        try:
            saved = json.loads(Path(path).expanduser().read_bytes())
        except FileNotFoundError:
            raise NotFoundError(f"there is no file {str(path)!r}; check its name and folder.") from None
        except ValueError as error:
            raise FileError(f"{str(path)!r} is not whole JSON; give a file that save wrote.") from error
        return cls.from_dict(saved, policy, clock=clock)
