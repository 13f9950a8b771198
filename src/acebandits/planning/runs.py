"""Playing one way of spending the traffic on all of a question's scenarios."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from acebandits.errors import InputError
from acebandits.inference import evidence, ranking, sequences
from acebandits.inference.sequential import SequentialTest, planned_for
from acebandits.jit.arrays import Array, Floats, Ints
from acebandits.live.agent import Agent
from acebandits.live.settings import Options
from acebandits.maths.random import seed_key
from acebandits.planning import experiment
from acebandits.planning.experiment import Conditions, SimulatedExperiment
from acebandits.planning.question import Question
from acebandits.policies.history import History
from acebandits.policies.models.selection import model_for
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy

# The ways in which all rates may move together. A plan's advice has to hold under each.
MOVING = {"cycle": "weekday cycle", "decline": "common decline"}
_WEEK = np.array([1.5, 1.5, 1.25, 1.0, 0.75, 0.5, 0.5])
# Runs are played in groups that hold about this many comparisons of two arms, which bounds the memory.
_COMPARISONS_AT_ONCE, _RUNS_AT_ONCE = 200_000, 250
# Where a policy takes turns while it waits for rewards: each arm's between two looks, and the most in all.
_TURNS, _MOST_TURNS = 16, 20_000


class Runs(NamedTuple):
    # By run.
    lost: Floats  # Expected reward against the best arm.
    conversions_lost: Floats
    bad_days: Floats  # The time for which the split of traffic was more than ε below the best arm.
    certain_day: Floats  # When an ε-good arm was first certain; infinite if never.
    shipped: Ints  # The status's leader when the test ends.
    is_wrong: Array  # Whether that arm is more than ε below the best.
    is_unpaired: Array  # Whether arms were not randomised, so that proof assumes steady rates.
    # By look, as means over the runs.
    lost_so_far: Floats
    top_gap: Floats  # While the test lasts: of the arm with the highest mean so far.
    top_is_wrong: Floats


def play(
    question: Question,
    workers: int,
    on_runs: Callable[[int], None],
    policy: Policy,
    looks: int,
    traffic: str = "steady",
    untested: int = 0,
) -> Runs:
    """Test until a look, and then give all traffic to the leader; or with no looks, to the arm `untested`."""
    scenarios, schedule, arms = question.scenarios, question.schedule, len(question.scenarios.names)
    runs = len(scenarios) if traffic == "steady" else max(len(scenarios) // 2, 20)
    test = SequentialTest(arms, question.epsilon / scenarios.scale, planned_for(policy, arms, schedule.counted(looks)))
    given = _conditions(question, policy, looks, traffic)
    size = min(max(_COMPARISONS_AT_ONCE // arms**2, 1), _RUNS_AT_ONCE)

    def group(first: int) -> tuple[tuple[Any, ...], Array]:
        """The fields of `Runs` that are by run, and the sums of those that are by look."""
        gaps = scenarios.gaps[first : min(first + size, runs)]
        records = np.zeros((len(gaps), schedule.looks * experiment.RECORDED))
        totals = np.zeros((len(gaps), *evidence.empty(arms).shape))
        simulated = _experiment(question, policy, given, test)
        simulated.call("play", first, records, evidence.as_table(totals))
        shipped = _leaders(totals, test) if looks else np.full(len(gaps), untested)
        simulated.call("ship", first, records, shipped)
        on_runs(len(gaps))

        lost, conversions_lost, bad_visitors, is_certain, top_arm = records.reshape(len(gaps), schedule.looks, -1).T
        lost_so_far, top_gap = lost.cumsum(axis=0) * scenarios.scale, gaps[np.arange(len(gaps)), top_arm.astype(int)]
        by_run = (
            lost_so_far[-1].copy(),
            conversions_lost.sum(axis=0),
            bad_visitors.sum(axis=0) / schedule.per_day,
            np.where(is_certain.any(axis=0), schedule.in_days(is_certain.argmax(axis=0) + 1), np.inf),
            shipped,
            question.is_bad(gaps[np.arange(len(gaps)), shipped]),
            np.triu(evidence.unpaired(totals), 1).any(axis=(1, 2)),
        )
        return by_run, np.sum([lost_so_far, top_gap, question.is_bad(top_gap)], axis=-1)

    _experiment(question, policy, given, test).native("play")  # Compile where Ctrl-C is heard.
    with ThreadPoolExecutor(workers if policy.is_built_in() else 1) as pool:
        try:
            by_run, by_look = zip(*pool.map(group, range(0, runs, size)), strict=True)
        except FloatingPointError as error:
            raise InputError(f"{policy} failed: {error}.") from error
        finally:
            given.stop[0] = 1
    return Runs(*map(np.concatenate, zip(*by_run, strict=True)), *np.sum(by_look, axis=0) / runs)


def learns_one_by_one(policy: Policy) -> bool:
    return not policy.holds_through_a_batch() or bool(forgetting(policy))


def _conditions(question: Question, policy: Policy, looks: int, traffic: str) -> Conditions:
    """A stretch ends at each look and update, at the last visitor that each hears of, and where the traffic steps."""
    scenarios, schedule = question.scenarios, question.schedule
    look_times, updates, end = schedule.look_times, schedule.update_times, schedule.served(looks * schedule.unit)
    events = np.concatenate([look_times, updates])
    events = events[events <= end]
    takes_turns = not policy.holds_through_a_batch()
    pieces = 7 if schedule.days < 7 else 1
    if takes_turns:
        pieces = min(schedule.looks * _TURNS * len(scenarios.names), _MOST_TURNS)
    steps = np.linspace(0, schedule.visitors, pieces + 1).astype(np.int64)
    edges = np.unique(np.concatenate([look_times, events, events - schedule.unheard, steps]).clip(0))
    starts, ends = edges[:-1], edges[1:]
    known = np.searchsorted(edges, ends - schedule.unheard)
    # An agent knows what the bare model does not, such as to hold back an arm that has nothing in a warm start.
    options: Options = {**question.earlier_totals, "cap": scenarios.scale, "manual_updates": True}
    agent = Agent(policy, scenarios.names, **options)
    return Conditions(
        sizes=ends - starts,
        tested=np.count_nonzero(ends <= end),
        next_look=np.searchsorted(look_times, ends),
        heard=np.where(np.isin(ends, updates) & (ends < end), known, -1),
        counted=np.where(np.isin(ends, look_times), known, -1),
        factors=_odds_factors(traffic, (starts + ends) / 2 / schedule.per_day, schedule.days),
        rates=scenarios.rates,
        orders=scenarios.order_values.reshape(-1, len(scenarios.band_shares)) / scenarios.scale,
        band_shares=scenarios.band_shares,
        opening=np.array([] if takes_turns else list(agent.probabilities().values()), dtype=float),
        one_by_one=learns_one_by_one(policy),
        key=seed_key(question.seed),
        stop=np.zeros(1, dtype=np.int64),
    )


def _odds_factors(traffic: str, days: Floats, length: float) -> Array:
    """What multiplies the odds of converting at these times, in a plan of this length. Runs take the rows in turn."""
    if traffic == "cycle":  # A week may begin on any day. A shorter plan goes through the whole cycle once.
        weekdays = (days * 7 / min(length, 7)).astype(int)
        return np.asarray(_WEEK[(weekdays + np.arange(7)[:, None]) % 7])
    if traffic == "decline":  # To a quarter, mostly in the first third, as interest in a story fades. It averages 1.
        return np.asarray((1 + 3 * np.exp(-6 * days[None] / length)) / 1.5)
    return np.ones((1, len(days)))


def _experiment(question: Question, policy: Policy, given: Conditions, test: SequentialTest) -> SimulatedExperiment:
    arms, scale = len(question.scenarios.names), question.scenarios.scale
    model, seen = model_for(policy, arms), History(arms, scale)
    model.call("prepare", seen)
    if earlier := question.earlier_totals:
        pulls, sums = np.asarray(earlier["pulls"]), np.asarray(earlier["sums"])
        model.warm(seen, History.of(pulls, sums, earlier.get("squares"), (0.0, scale), bounded=True))
    return SimulatedExperiment(given, model, seen, test)


def _leaders(totals: Array, test: SequentialTest) -> Array:
    candidates = totals[..., 0, evidence.RECEIVED] > 0
    return ranking.leader(ranking.posterior(totals), sequences.differences(totals, test), candidates)
