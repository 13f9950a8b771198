"""A policy at work on some of the arms, through the compiled methods that the simulator calls."""

import math
from array import array
from functools import cached_property
from typing import Any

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
    weights: Floats  # π_t, by place.
    propensities: Floats  # π_t, by arm.
    offered: Floats  # The propensities of the decision whose reward comes next, by arm.
    occasion: Floats  # Where the model reads them, by place. It is empty if the model does not.
    key: int
    caches: bool  # Whether π_t is worth keeping until the next reward,
    is_current: bool  # and whether it has been kept.
    caps_untried: bool  # Whether Python gives π_t while some arm has no reward.
    reviews: bool  # Whether to act on each reward as it comes.
    probabilities: Link
    observe: Link
    amend: Link
    review: Link

    def choose(self, number: int) -> int:
        """The arm of the decision with this number; or -1 - arm, if `propensities` has changed."""
        if self.is_current:
            return self._draw(number)
        if len(self.arms) > 1:
            if self.caps_untried and rows.smallest(self.seen.pulls) == 0:
                return UNTRIED
            invoke(self.probabilities, self.seen, self.weights)
        return self.choose_by_weights(number, self.caches)

    def choose_by_weights(self, number: int, keep: bool) -> int:
        """`choose`, once `weights` has been written."""
        self.is_current, has_changed = keep, False
        for place, arm in enumerate(self.arms):
            has_changed |= self.propensities[arm] != self.weights[place]
            self.propensities[arm] = self.weights[place]
        return -1 - self._draw(number) if has_changed else self._draw(number)

    def _draw(self, number: int) -> int:
        place = rows.locate(self.weights, uniform_at(self.key, number))
        self.seen.pending[place] += 1
        return int(self.arms[place])

    def learn(self, arm: int, reward: float, propensity: float) -> None:
        place = self.places[arm]
        self.seen.pending[place] -= 1
        self._start_learning()
        invoke(self.observe, self.seen, place, 1.0, reward, reward * reward, propensity)
        if self.reviews:
            invoke(self.review, self.seen)

    def correct(self, arm: int, before: float, after: float, age: int) -> None:
        self._start_learning()
        invoke(self.amend, self.seen, self.places[arm], before, after, age)
        if self.reviews:
            invoke(self.review, self.seen)

    def _start_learning(self) -> None:
        self.is_current = False
        for place in range(len(self.occasion)):
            propensity = self.offered[self.arms[place]]
            self.occasion[place] = propensity if propensity > 0 else 0.0


class CompiledPolicy:
    """`load` gives it a memory and `size` of its arms. What is known of the others stays in the memory."""

    def __init__(self, rules: Rules, size: int, *, context: Floats, caps_untried: bool, reviews: bool) -> None:
        self.model, self.seen = model_for(rules.policy, size), History(size, rules.scale)
        self.model.context = context  # All those of an experiment read the same array.
        self.reads_propensities = isinstance(self.model, TrackingModel)
        # Only a costly π_t is worth keeping, and only if the simulator too holds it fixed through a batch.
        self.holds = rules.policy.holds_through_a_batch() and not len(context)
        links = {name: self.model.link(name) for name in ("probabilities", "observe", "review")}
        self.steps = Steps(seen=self.seen, weights=padded(size, 1.0), key=seed_key(rules.seed), **links)
        self.steps.assign(caches=self.holds and rules.policy.probed, caps_untried=caps_untried, reviews=reviews)
        self.steps.occasion = self.model.occasion if self.reads_propensities else padded(0)
        self.choose, self.learn = self.steps.entry("choose"), self.steps.entry("learn")
        self._choose_by_weights, self.address = self.steps.entry("choose_by_weights"), self.steps.address

    def load(self, memory: Memory, arms: Ints, *, review: bool) -> None:
        """Without `review` the state stays exactly as it was, however often it is saved and loaded."""
        self.memory, self.arms = memory, arms
        self.places = np.full(memory.arm_count, -1)
        self.places[arms] = np.arange(len(arms))
        self.latest: Propensities = array("d", [math.nan]) * memory.arm_count  # Compiled code writes to this,
        self.propensities = self.latest[:]  # so decisions keep a copy.
        self.steps.assign(arms=arms, places=self.places, propensities=np.frombuffer(self.latest), is_current=False)
        self.steps.offered, self.offered = np.zeros(memory.arm_count), array("d")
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

    def choose_from(self, probabilities: Floats, number: int) -> int:
        """`Steps.choose`, with these in place of π_t."""
        self.steps.weights[:] = probabilities[self.arms]
        return int(self._choose_by_weights(self.address, number, self.holds))

    def expect(self, arm: int) -> None:
        """Note a pull that was chosen elsewhere."""
        self.seen.pending[self.places[arm]] += 1

    def hear(self, arm: int, reward: float, propensities: Propensities) -> None:
        """Learn the reward of a decision that was drawn from `propensities`."""
        if self.reads_propensities and propensities is not self.offered:
            self.offer(propensities)
        self.learn(self.address, arm, reward, propensities[arm])

    def amend(self, arm: int, reward: float, propensities: Propensities, before: float, age: int) -> None:
        """Change a reward that was heard `age` rewards ago."""
        if self.reads_propensities:
            self.offer(propensities)
        self._correct(self.address, arm, before, reward, age)

    def probabilities(self) -> Floats:
        """π_t over all the arms."""
        by_place, by_arm = padded(len(self.arms), 1.0), np.zeros(len(self.places))
        if len(self.arms) > 1:
            self.model.call("probabilities", self.seen, by_place)
        by_arm[self.arms] = by_place
        return by_arm

    def try_probabilities(self) -> None:
        """Work them out, and undo anything that this changes in the policy's state."""
        self.stored()
        self.probabilities()
        self._recall()

    @cached_property
    def _correct(self) -> Any:
        """Few experiments need this, so it is compiled only then."""
        self.steps.amend = self.model.link("amend")
        return self.steps.entry("correct")

    def offer(self, propensities: Propensities) -> None:
        """Arms that were added since had no chance."""
        self.offered, count = propensities, len(propensities)
        self.steps.offered[:count], self.steps.offered[count:] = propensities, 0.0

    def _recall(self) -> None:
        for name, view in self.model.state_views.items():
            view[...] = self.memory.state[name][self.memory.part(name, self.arms)]
