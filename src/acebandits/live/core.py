"""What an `Agent` and an `Experiment` do, over a ledger in memory or in a database.

A decision's reward goes two ways. The policy hears it when it arrives or, with a window, when that closes. The
tally takes decisions in bulk, whenever enough have gathered or a status is asked for. Each method checks
all of its input before it changes anything.
"""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from acebandits.errors import ConflictError, NotFoundError, UnsupportedError, require
from acebandits.inference.delays import Delays
from acebandits.inference.status import checked_control
from acebandits.jit.arrays import Ints
from acebandits.live.clock import Clock, Timeline
from acebandits.live.decision import Context, Decision, Label, Propensities, StandIn, private_error
from acebandits.live.ledger import Entry, Ledger, Tally, Visit
from acebandits.live.rules import Rules, warm_start
from acebandits.live.running_policy import Pull, RunningPolicy
from acebandits.live.serving import Serving, even_propensities
from acebandits.live.settings import Options
from acebandits.live.tallying import TALLY_EVERY, Tallying

# The version of all that is saved. A release that changes any of it must go on reading the earlier ones.
FORMAT = 2
NOBODY = "none"  # Ends the id of an answer that enrolled nobody, in place of a number.
_MOST_LATE = 128  # They are part of the state, which an experiment writes at every step.


class LateRewardError(ConflictError):
    """A reward came after its window had closed."""


class Core:
    def __init__(self, rules: Rules, ledger: Ledger, clock: Clock) -> None:
        self.rules, self.ledger, self.policy = rules, ledger, RunningPolicy(rules)
        self.time, self.tallying, self.serving = Timeline(clock, rules.window), Tallying(rules, ledger), Serving()
        self.delays, self.count = Delays(), 0
        # With a window, or where zeros are presumed, the policy hears of decisions in order, and of silence as 0.
        self.heard = 0  # It has heard of this many.
        self.answered = 0  # Where zeros are presumed, it is due to hear of those up to the last that has a reward.
        self.next_update = 0.0  # With `update_every`, when it is due.
        self._oldest_open: float | None = None  # The time logged with the first open decision, once it has been read.

    def start(self, names: tuple[str, ...], options: Options) -> None:
        self.serving.values = self.serving.with_values(options.get("values"), names, ())
        self.policy.start(names, warm_start(options, len(names), self.rules))

    def to_dict(self) -> dict[str, Any]:
        saved = {"count": self.count, "closed": self.heard, "answered": [self.heard, self.answered]}
        for part in (self.policy, self.tallying, self.serving, self.time, self.delays):
            saved |= part.to_dict()
        return saved | {"next_update": self.next_update}

    def restore(self, saved: dict[str, Any]) -> None:
        for part in (self.policy, self.tallying, self.serving, self.time, self.delays):
            part.restore(saved)
        self.count, self.next_update, self._oldest_open = saved["count"], saved.get("next_update", 0.0), None
        self.heard, self.answered = saved.get("answered", (0, 0))
        self.heard = max(self.heard, saved["closed"])

    @property
    def counted(self) -> int:
        """The decisions that the status counts."""
        return self.count if self.rules.window is None else self.heard

    def choose(
        self, units: Sequence[str | None], available: Sequence[Label] | None, contexts: Sequence[Context]
    ) -> list[Decision]:
        """A decision for each entry. A unit that has had one gets it again."""
        policy = self.catch_up()
        arms, visits = policy.among(available), self.ledger.visits([unit for unit in units if unit is not None])
        if self.serving.arm is not None:
            arm = self._served(arms)
            propensities = even_propensities([arm], len(policy.names))
            return [self._described(StandIn, visits[u][0] if u in visits else NOBODY, arm, propensities) for u in units]
        # All are drawn before any is logged, so that a policy which fails leaves nothing behind.
        chooser, known, of_new = policy.chooser(arms), {*visits}, []
        for unit, context in zip(units, contexts, strict=True):
            if unit is None or unit not in known:
                known.add(unit)
                of_new.append(context)
        draws, decisions = iter(policy.draw_many(chooser, self.count, of_new)), []
        for unit, context in zip(units, contexts, strict=True):
            if unit in visits:
                decisions.append(self._again(visits[unit], chooser.places, arms))
                continue
            number, (arm, propensities) = self.count, next(draws)
            self.ledger.add(number, arm, propensities, self.time.now, unit, context)
            self.count += 1
            if unit is not None:
                visits[unit] = number, arm, propensities
            decisions.append(self._described(Decision, number, arm, propensities))
        if self.counted - self.tallying.done >= TALLY_EVERY:
            self.tally()
        return decisions

    def probabilities(self, available: Sequence[Label] | None, context: Context = None) -> dict[str, float]:
        policy = self.catch_up()
        arms = policy.among(available)
        if self.serving.arm is not None:
            served = self._served(arms)
            return {name: float(arm == served) for arm, name in enumerate(policy.names)}
        return dict(zip(policy.names, policy.probabilities(policy.chooser(arms), context).tolist(), strict=True))

    def observe(
        self, keys: Sequence[Any], by_id: bool, rewards: Sequence[float], events: Sequence[str | None], skip_late: bool
    ) -> list[bool | None]:
        """Record rewards that `Rules.checked` has passed. Says whether each was new, or None for an unknown unit."""
        numbers = self._numbers_of_ids(keys) if by_id else self._numbers_of_units(keys)
        self._keep_time()
        entries = self.ledger.entries(number for number in numbers if number is not None)
        receipts = [event and self._receipt(number, event) for number, event in zip(numbers, events, strict=True)]
        amounts = self.ledger.receipts(filter(None, receipts))
        totals: dict[int, float] = {}  # By decision, where they change.
        issued: dict[str, float] = {}  # The new receipts.
        outcomes: list[bool | None] = []
        for number, reward, receipt in zip(numbers, rewards, receipts, strict=True):
            if number is None:
                # An ended experiment enrols nobody, and those visitors' rewards come even after a resume.
                outcomes.append(False if by_id or self.serving.has_ended else None)
                continue
            if amounts.get(receipt, reward) != reward:
                message = "that event had {}; give each its own id."
                raise private_error(ConflictError, message, f"the reward {amounts[receipt]!r}", "another reward")
            entry = entries.get(number)  # An agent forgets only those that had a reward, or whose window has closed.
            known = totals.get(number, entry.reward if entry else math.inf)
            is_new = receipt not in amounts and self._takes(number, entry, known, reward, bool(receipt), skip_late)
            outcomes.append(is_new)
            if is_new:
                totals[number] = reward if math.isnan(known) else known + reward
                if receipt:
                    amounts[receipt] = issued[receipt] = reward
        self._set_rewards([(number, entries[number], total) for number, total in totals.items()])
        self.ledger.add_receipts(issued)
        return outcomes

    def change_arms(self, add: Sequence[Label], retire: Sequence[Label], values: Mapping[Any, Any] | None) -> None:
        policy, serving, added = self.catch_up(), self.serving, [str(name) for name in add]
        require(
            serving.arm not in [str(name) for name in retire],
            f"everyone gets {serving.arm!r} now; roll out another arm, or resume, before retiring it.",
            ConflictError,
        )
        all_values = serving.with_values(values, added, policy.names)
        policy.change_arms(add, retire)
        serving.values = all_values
        serving.note_added(added, self.count)

    def stop(self) -> None:
        policy = self.policy
        control = checked_control(policy.names, self.rules.control)
        self.serving.end("stopped", policy.names[policy.actor.arms[0]] if control in policy.retired else control)

    def roll_out(self, name: Label) -> None:
        self.serving.end("rolled out", self.policy.names[self.policy.active(name)])

    def resume(self) -> None:
        self.serving.arm, self.serving.state = None, "running"

    def catch_up(self) -> RunningPolicy:
        """The policy, once it has heard of the windows that have closed by now, and made any update that is due."""
        self.hear_answered()
        self._keep_time()
        return self.policy

    def settle(self) -> None:
        self.catch_up()
        self.tally()

    def tally(self) -> Tally:
        return self.tallying.up_to(self.counted, len(self.policy.names))

    def hear_answered(self) -> None:
        """This waits until the policy is needed, so that rewards which are sent together can come in any order."""
        while self.heard < self.answered:
            numbers = range(self.heard, min(self.heard + TALLY_EVERY, self.answered))
            self._hear_next([entry for _, entry in sorted(self.ledger.entries(numbers).items())])

    def _keep_time(self) -> None:
        now, every = self.time.read(self.count), self.rules.update_every
        if self.rules.window:
            self._close_windows()
        if every and not self.next_update - every <= now < self.next_update:
            self.hear_answered()
            self.policy.update()
            self.next_update = now - now % every + every

    def _close_windows(self) -> None:
        length, is_over = 4, self.time.is_over
        while self.heard < self.count and (self._oldest_open is None or is_over(self.heard, self._oldest_open)):
            stretch = self.ledger.stretch(self.heard, min(self.heard + length, self.count))
            closed, oldest_open = 0, None
            for time in stretch.times:
                if not is_over(self.heard + closed, time):
                    oldest_open = time
                    break
                closed += 1
            self._hear_next(list(zip(*stretch, strict=True))[:closed])
            self._oldest_open, length = oldest_open, min(4 * length, TALLY_EVERY)

    def _hear_next(self, entries: Sequence[tuple[Any, ...]]) -> None:
        scaled = self.rules.scaled
        self.policy.hear([(arm, row, context, scaled(reward), None) for arm, row, reward, _, context in entries])
        self.heard += len(entries)

    def _numbers_of_ids(self, ids: Iterable[Any]) -> list[int | None]:
        """None for an answer that enrolled nobody."""
        tag, numbers = self.rules.tag, list[int | None]()
        for text in ids:
            digits = text.removeprefix(tag) if isinstance(text, str) else ""
            number = int(digits) if digits.isdecimal() and len(digits) < 19 else self.count
            if number < self.count and text == f"{tag}{number}":
                numbers.append(number)
            elif digits == NOBODY and text == tag + NOBODY:
                numbers.append(None)
            else:
                message = "there is no decision {}; send the id that choose gave."
                raise private_error(NotFoundError, message, f"{text!r:.80}", f"for reward {len(numbers) + 1}")
        return numbers

    def _numbers_of_units(self, units: Sequence[str]) -> list[int | None]:
        visits = self.ledger.visits(units)
        return [visits[unit][0] if unit in visits else None for unit in units]

    def _takes(
        self, number: int, entry: Entry | None, known: float, reward: float, adds: bool, skip_late: bool
    ) -> bool:
        """Whether a reward is new, beside the one that is `known`. One that `adds` has an event id that is new."""
        window = self.rules.window
        is_open = not window or number >= self.heard or (entry and self.time.closed_early(entry.time))
        if is_open and (math.isnan(known) or (adds and window)):
            return True
        decision = f"decision {self.rules.tag}{number}"
        if not is_open and (adds or not math.isfinite(known)):
            if skip_late or (reward == 0 and math.isnan(known)):  # Its silence counted as 0.
                return False
            raise LateRewardError(f"the window of {decision} has closed; drop the reward, as `skip_late=True` does.")
        if entry is None:
            raise ConflictError(f"{decision} got its reward too long ago to compare this one; drop it.")
        if adds or known != reward:
            remedy = "give each an event id" if window else "start with a window and give each an event id"
            message = f"{decision} already has {{}}; for rewards to add up, {remedy}."
            raise private_error(ConflictError, message, f"the reward {known!r}", "a reward")
        return False

    def _set_rewards(self, changes: list[tuple[int, Entry, float]]) -> None:
        """Each is a decision's number, its entry so far and its new total."""
        scaled, heard, now = self.rules.scaled, self.heard, self.time.now
        presumes_zeros, window = self.rules.presumes_zeros, self.rules.window
        pulls: list[Pull] = []
        for number, was, total in changes:
            if number < heard or not (window or presumes_zeros):  # Otherwise it will be heard in its turn.
                replaces = (scaled(was.reward), heard - 1 - number) if number < heard else None
                pulls.append((was.arm, was.propensities, was.context, scaled(total), replaces))
        try:
            for number, _, total in changes:
                self.ledger.set_reward(number, total, now)
            self.policy.hear(pulls)
        except BaseException:
            for number, was, _ in changes:
                self.ledger.set_reward(number, was.reward, now)
            raise
        for number, was, total in changes:
            self.tallying.note_change(number, was.reward)
            if not window and number + 1 < self.count:
                self.delays.note(was.arm, was.propensities[was.arm], scaled(total), number, self.count, now)
            if presumes_zeros:
                self.answered = max(self.answered, number + 1)
        if len(self.tallying.late) >= _MOST_LATE:
            self.tally()

    def _receipt(self, number: int | None, event: str) -> str:
        """Only a digest is kept, as an event's id may hold that of a visitor who must later be erased."""
        return f"{number}:{hashlib.blake2b(f'{self.rules.seed}:{event}'.encode(), digest_size=12).hexdigest()}"

    def _again(self, visit: Visit, places: Ints, arms: Ints) -> Decision:
        number, arm, propensities = visit
        if places[arm] >= 0:
            return self._described(Decision, number, arm, propensities)
        stand_in = self.serving.stand_in(self.policy.names, arms, self.rules.seed, number, len(propensities))
        return self._described(StandIn, number, *stand_in)

    def _served(self, arms: Ints) -> int:
        """The arm of an ended experiment; or, where that is unavailable, the first that is."""
        arm = self.policy.names.index(self.serving.arm)
        return arm if arm in arms else int(arms[0])

    def _described(self, kind: type[Decision], number: int | str, arm: int, propensities: Propensities) -> Decision:
        decision = kind()
        decision._names = names = self.policy.names
        decision.id, decision.arm = f"{self.rules.tag}{number}", names[arm]
        decision._propensities, decision._values = propensities, self.serving.values
        return decision


def check_format(version: int, what: str) -> None:
    require(version <= FORMAT, f"{what} was written by a later release; upgrade acebandits.", UnsupportedError)
