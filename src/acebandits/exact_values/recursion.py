"""Carrying the probability of every state forward, round by round. It calls the policy by pointer."""

import math

import numpy as np

from acebandits.bandits.arms import Discrete
from acebandits.exact_values.states import States
from acebandits.exact_values.sufficient import in_units, reads_squares
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Ints, Matrix
from acebandits.jit.lanes import padded
from acebandits.jit.structs import Link, Struct, invoke
from acebandits.maths.threshold import exceeds
from acebandits.policies.fields import Stateful
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for
from acebandits.policies.recommendation import Recommender
from acebandits.simulation.job import Job


class Recursion(Struct):
    """A state is each arm's pulls, then its sum, then its sum of squares if that is read, then the policy's state.

    It is kept as it was before the policy's `review`, which `prepare` then does: once a round, as in a run.
    """

    # The outcomes of arm a are those from `first_outcome[a]` up to `first_outcome[a + 1]`.
    first_outcome: Ints
    likelihoods: Floats
    reward_units: Ints
    reward_denominator: float
    square_units: Ints
    square_denominator: float
    keeps_squares: bool
    gaps: Floats
    epsilons: Floats

    seen: History
    propensities: Floats
    prepare: Link
    probabilities: Link
    observes: bool  # Whether a reward can change the policy's state, and not only the totals.
    observe: Link
    rule_arrays: Ints  # The bits of the rule's arrays, with their padding.
    array_places: Ints
    rule_numbers: Ints
    totals_width: int

    even: States  # The states after an even number of rounds.
    odd: States
    child: Ints
    round: int  # The rounds finished.
    cursor: int  # The states of this round that are finished.
    visited: int
    droppable: float  # The probability that one round may drop.
    dropped: float

    # Expected bad rounds for each ε, then pulls of each arm: in this round, in all, and up to each of `times`.
    latest: Floats
    total: Floats
    times: Ints
    records: Matrix
    recorded: int
    recommender: Recommender
    errors: Matrix  # By time: the expected gap of the arm recommended, and the chance that it is wrong.

    def __init__(self, job: Job) -> None:
        bandit, arm_count, horizon = job.bandit, len(job.bandit), int(job.options.horizon)
        model, keeps_squares = model_for(job.policy, arm_count), reads_squares(job.policy)
        rule = model.rule_state
        places = _places_in_use(rule)
        totals_width = (2 + keeps_squares) * arm_count
        width, columns = totals_width + len(places) + len(rule.state_numbers), len(job.epsilons) + arm_count
        super().__init__(
            keeps_squares=keeps_squares,
            gaps=padded(arm_count, bandit.gaps / bandit.scale),
            epsilons=np.array(job.epsilons, dtype=float) / bandit.scale,
            seen=History(arm_count, bandit.scale),
            propensities=padded(arm_count),
            prepare=model.link("prepare"),
            probabilities=model.link("probabilities"),
            rule_arrays=rule.state_arrays.view(np.int64),
            array_places=places,
            rule_numbers=rule.state_numbers,
            totals_width=totals_width,
            even=States(width),
            odd=States(width),
            child=np.zeros(width, dtype=np.int64),
            droppable=job.options.tolerance / horizon**2,
            latest=np.zeros(columns),
            total=np.zeros(columns),
            times=job.times,
            records=np.zeros((len(job.times), columns)),
            recommender=Recommender(job.policy, model, arm_count),
            errors=np.zeros((len(job.times), 2)),
        )
        if job.policy.has_memory():
            self.assign(observes=True, observe=model.link("observe"))
        self._list_outcomes(job)
        self.even.reserve(1)
        self.even.assign(count=1, masses=np.ones(1))
        self.even.rows[:] = [*[0] * totals_width, *self.rule_arrays[places], *self.rule_numbers]

    def _list_outcomes(self, job: Job) -> None:
        arms = [arm for arm in job.bandit.arms if isinstance(arm, Discrete)]
        likelihoods = np.concatenate([arm.probabilities for arm in arms])
        possible = likelihoods > 0
        rewards = job.bandit.rescale(np.concatenate([arm.values for arm in arms]))[possible]
        self.first_outcome = np.cumsum([0, *(np.count_nonzero(arm.probabilities) for arm in arms)])
        self.likelihoods = likelihoods[possible]
        self.reward_units, self.reward_denominator = in_units(rewards, int(job.options.horizon))
        self.square_units, self.square_denominator = in_units(rewards**2, int(job.options.horizon))

    def tables(self) -> tuple[States, States]:
        """This round's states, and the next one's."""
        return (self.odd, self.even) if self.round % 2 else (self.even, self.odd)

    def advance(self, until: int, visits: int) -> bool:
        """Go on to round `until`, or for this many states. It is true if the next round's table needs room."""
        end = self.visited + visits
        while self.round < until:
            now, following = self.tables()
            negligible = self.droppable / now.count
            while self.cursor < now.count:
                if self.visited == end:
                    return False
                if following.count + len(self.likelihoods) > len(following.masses):
                    return True
                mass = now.masses[self.cursor]
                if mass < negligible:
                    self.dropped += mass
                else:
                    self._visit(now.rows[self.cursor * now.width :], mass, following)
                self.cursor += 1
                self.visited += 1
            now.clear()
            self._end_round()
        return False

    def _visit(self, state: Ints, mass: float, following: States) -> None:
        self._enter(state)
        gap, epsilon_count = rows.dot(self.propensities, self.gaps), len(self.epsilons)
        for index in range(epsilon_count):
            if exceeds(gap, self.epsilons[index]):
                self.latest[index] += mass
        for arm in range(len(self.propensities)):
            if self.propensities[arm] > 0:
                self.latest[epsilon_count + arm] += mass * self.propensities[arm]
                if self.round + 1 < self.times[-1]:
                    self._branch(state, arm, mass * self.propensities[arm], following)
        if self.round + 1 == self.times[self.recorded]:
            self._recommend(state, mass)

    def _recommend(self, state: Ints, mass: float) -> None:
        """Judge the recommendation after each outcome of this round. The last round's states are never stored."""
        for arm in range(len(self.propensities)):
            for outcome in range(self.first_outcome[arm], self.first_outcome[arm + 1] if self.propensities[arm] else 0):
                self._load(state)
                reward = self.reward_units[outcome] / self.reward_denominator
                self.seen.add(arm, 1.0, reward, reward * reward)
                invoke(self.prepare, self.seen)
                gap, wrong = self.recommender.errors(self.seen, self.gaps)
                share = mass * self.propensities[arm] * self.likelihoods[outcome]
                self.errors[self.recorded, 0] += share * gap
                self.errors[self.recorded, 1] += share * wrong

    def _branch(self, state: Ints, arm: int, mass: float, following: States) -> None:
        child, arm_count = self.child, self.seen.arm_count
        for outcome in range(self.first_outcome[arm], self.first_outcome[arm + 1]):
            if self.observes:
                self._enter(state)
                reward = self.reward_units[outcome] / self.reward_denominator
                invoke(self.observe, self.seen, arm, 1.0, reward, reward * reward, self.propensities[arm])
            for place in range(self.totals_width):
                child[place] = state[place]
            child[arm] += 1
            child[arm_count + arm] += self.reward_units[outcome]
            if self.keeps_squares:
                child[2 * arm_count + arm] += self.square_units[outcome]
            start = self.totals_width + len(self.array_places)
            for place in range(len(self.array_places)):
                child[self.totals_width + place] = self.rule_arrays[self.array_places[place]]
            for place in range(len(self.rule_numbers)):
                child[start + place] = self.rule_numbers[place]
            following.add(child, mass * self.likelihoods[outcome])

    def _enter(self, state: Ints) -> None:
        """Put the history and the policy in this state, and work out π_t, which may leave notes for `observe`."""
        self._load(state)
        invoke(self.probabilities, self.seen, self.propensities)

    def _load(self, state: Ints) -> None:
        seen, arm_count = self.seen, self.seen.arm_count
        for arm in range(arm_count):
            seen.pulls[arm] = state[arm]
            seen.sums[arm] = state[arm_count + arm] / self.reward_denominator
            seen.squares[arm] = state[2 * arm_count + arm] / self.square_denominator if self.keeps_squares else math.nan
        seen.t = self.round + 1.0
        start = self.totals_width + len(self.array_places)
        for place in range(len(self.array_places)):
            self.rule_arrays[self.array_places[place]] = state[self.totals_width + place]
        for place in range(len(self.rule_numbers)):
            self.rule_numbers[place] = state[start + place]
        invoke(self.prepare, seen)

    def _end_round(self) -> None:
        self.round += 1
        self.cursor = 0
        for column in range(len(self.total)):
            self.total[column] += self.latest[column]
            self.records[self.recorded, column] = self.total[column]
            self.latest[column] = 0.0
        self.recorded += self.round == self.times[self.recorded]


def _places_in_use(rule: Stateful) -> Ints:
    """Where in `state_arrays` the entries are that are not padding."""
    views = [view for view in rule.state_views.values() if view.ndim]
    starts = [(view.ctypes.data - rule.state_arrays.ctypes.data) // view.itemsize for view in views]
    return np.array([start + n for start, view in zip(starts, views, strict=True) for n in range(view.size)], np.int64)
