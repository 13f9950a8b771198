"""A policy at work on some of the arms, through the compiled methods that the simulator calls."""

import math
from array import array

import numpy as np

from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints
from acebandits.jit.lanes import padded
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.live.decision import Propensities
from acebandits.live.memory import Memory
from acebandits.live.rules import Rules
from acebandits.maths.random import seed_key, uniform_at
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for
from acebandits.policies.models.tracking import TrackingModel

UNTRIED = -(2**62)  # What `Steps.choose` gives when it leaves the probabilities to Python.


class Steps(Struct):
    """A choice and a reward, each as one compiled call.

    An arm is numbered among all the arms; its place is its number among those that the policy sees.
    """

    seen: History
    arms: Ints  # By place.
    places: Ints  # By arm; -1 if it has none.
    chances: Floats  # By place.
    propensities: Floats  # By arm.
    recalled: Floats  # The propensities of the decision whose reward comes next, if the model reads it
    occasion: Floats  # from here, by place.
    key: int
    keeps: bool  # Whether `chances` hold until the next reward.
    keeps_given: bool  # The same, of those that Python has set, which are always costly.
    current: bool
    holds_back: bool  # Whether Python sets `chances` while some arm has no reward.
    given: bool  # Whether Python has set `chances` for the next choice.
    reviews: bool  # Whether to act on each reward as it comes.
    probabilities: Link
    observe: Link
    review: Link

    def choose(self, number: int) -> int:
        """The arm of the decision with this number; or -1 - arm, if `propensities` has changed."""
        changed = False
        if not self.current:
            if len(self.arms) > 1 and not self.given:
                if self.holds_back and rows.smallest(self.seen.pulls) == 0:
                    return UNTRIED
                invoke(self.probabilities, self.seen, self.chances)
            self.current, self.given = self.keeps or (self.given and self.keeps_given), False
            for place in range(len(self.arms)):
                changed |= self.propensities[self.arms[place]] != self.chances[place]
                self.propensities[self.arms[place]] = self.chances[place]
        place = rows.locate(self.chances, uniform_at(self.key, number))
        self.seen.pending[place] += 1
        return int(-1 - self.arms[place] if changed else self.arms[place])

    def learn(self, arm: int, reward: float, chance: float) -> bool:
        """False if the arm has no place here."""
        place = self.places[arm]
        if place < 0:
            return False
        self.seen.pending[place] -= 1
        self.current = False
        for rival in range(len(self.occasion)):
            offered = self.recalled[self.arms[rival]]
            self.occasion[rival] = offered if offered > 0 else 0.0
        invoke(self.observe, self.seen, place, 1.0, reward, reward * reward, chance)
        if self.reviews:
            invoke(self.review, self.seen)
        return True


class LivePlayer:
    """`load` gives it a memory and `size` of its arms. What is known of the others stays in the memory."""

    def __init__(self, rules: Rules, size: int, *, context: Floats, holds_back: bool) -> None:
        policy, key, reviews = rules.policy, seed_key(rules.seed), not rules.manual_updates
        self.model, self.seen = model_for(policy, size), History(size, rules.scale)
        # Only a costly π_t is worth keeping, and only if the simulator too holds it fixed through a batch.
        holds = policy.holds_through_a_batch() and not len(context)
        keeps = policy.probed and holds
        links = {name: self.model.link(name) for name in ("probabilities", "observe", "review")}
        self.steps = Steps(seen=self.seen, chances=padded(size, 1.0), key=key, keeps=keeps, reviews=reviews, **links)
        self.model.context = context  # All players of an experiment read the same array.
        self.reads_propensities = isinstance(self.model, TrackingModel)
        self.steps.assign(
            keeps_given=holds,
            holds_back=holds_back,
            occasion=self.model.occasion if self.reads_propensities else padded(0),
        )
        self.choose, self.learn = self.steps.entry("choose"), self.steps.entry("learn")
        self.address = self.steps.address

    def load(self, memory: Memory, arms: Ints, *, review: bool) -> None:
        """Without `review` the state stays exactly as it was, however often it is saved and loaded."""
        self.memory, self.arms = memory, arms
        arm_count = len(memory.totals["pulls"])
        self.places = np.full(arm_count, -1)
        self.places[arms] = np.arange(len(arms))
        self.offered: Propensities = array("d", [math.nan]) * arm_count
        self.propensities = self.offered[:]  # A copy that decisions can keep.
        self.steps.assign(
            arms=arms, places=self.places, propensities=np.frombuffer(self.offered), current=False, given=False
        )
        self.steps.recalled, self._recalled = np.zeros(arm_count), array("d")
        self.seen.t = memory.t
        for name, row in memory.totals.items():
            getattr(self.seen, name)[:] = row[arms]
        self._recall()
        self.model.call("prepare", self.seen)
        if not review:
            self._recall()

    def stored(self) -> Memory:
        """The memory, brought up to date."""
        memory = self.memory
        memory.t = self.seen.t
        for name, row in memory.totals.items():
            row[self.arms] = getattr(self.seen, name)
        for name, view in self.model.state_views.items():
            memory.state[name][memory.part(name, self.arms)] = view
        return memory

    def expect(self, arm: int) -> None:
        """Note a pull that another player chose."""
        self.seen.pending[self.places[arm]] += 1

    def hear(self, arm: int, reward: float, propensities: Propensities) -> None:
        """Learn the reward of a decision that was drawn from `propensities`."""
        if self.reads_propensities and propensities is not self._recalled:
            self.steps.recalled[: len(propensities)], self.steps.recalled[len(propensities) :] = propensities, 0.0
            self._recalled = propensities
        if not self.learn(
            self.address, arm, reward, propensities[arm]
        ):  # It was retired while the reward was on its way.
            for name, amount in (("pulls", 1), ("sums", reward), ("squares", reward * reward), ("pending", -1)):
                self.memory.totals[name][arm] += amount
            self.seen.t += 1

    def amend(self, arm: int, heard: float, reward: float) -> None:
        """Under a linear model, change a reward that has been heard."""
        if self.places[arm] >= 0:
            self.model.call("amend", self.seen, self.places[arm], heard, reward, 0)
            self.steps.current = False
        else:
            self.memory.totals["sums"][arm] += reward - heard
            self.memory.totals["squares"][arm] += reward**2 - heard**2

    def warm(self, past: History) -> None:
        self.model.warm(self.seen, past)

    def probabilities(self) -> Floats:
        """π_t over all the arms."""
        chances, by_arm = padded(len(self.arms), 1.0), np.zeros(len(self.places))
        if len(self.arms) > 1:
            self.model.call("probabilities", self.seen, chances)
        by_arm[self.arms] = chances
        return by_arm

    def try_probabilities(self) -> None:
        """Work them out, and undo anything that this changes in the policy's state."""
        self.stored()
        self.probabilities()
        self._recall()

    def _recall(self) -> None:
        for name, view in self.model.state_views.items():
            view[...] = self.memory.state[name][self.memory.part(name, self.arms)]
