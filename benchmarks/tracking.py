"""Tracking Thompson sampling against Beta Thompson sampling, on traffic that moves.

python benchmarks/tracking.py daily|often|unbatched|untuned [RUNS]
python benchmarks/tracking.py speed
"""

import math
import sys
import time
from typing import NamedTuple

import numpy as np
from timing import finish, judged, row, table

import acebandits as ace
from acebandits.inference import evidence, movement
from acebandits.inference.status import status
from acebandits.jit import rows
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.lanes import padded
from acebandits.jit.structs import GenericStruct
from acebandits.maths.random import Stream, seed_key
from acebandits.policies.catalogue import as_policy
from acebandits.policies.history import History
from acebandits.policies.models.base import Model
from acebandits.policies.models.selection import model_for

DAYS, HOURS = np.arange(28)[:, None], np.arange(24)[:, None]
FALLING = 0.02 + 0.06 * np.exp(-HOURS / 4)


class Traffic(NamedTuple):
    rates: np.ndarray  # By day and arm.
    visitors: int  # In a day.
    joins: int = 0  # The day on which the last arm joins.
    is_revenue: bool = False
    sends_zeros: bool = True


TUNED = {
    "A/A, rising": Traffic((0.025 + 0.01 * DAYS / 27) * np.ones(2), 8000),
    "steady": Traffic(np.ones((28, 1)) * [0.03, 0.031, 0.033, 0.027], 8000),
    "weekday": Traffic([0.03, 0.033] + 0.02 * np.sin(2 * np.pi * DAYS / 7), 8000),
    "falling": Traffic(FALLING * [1, 1.03, 1.1, 0.9], 8000),
    "late arm": Traffic(FALLING * [1, 1, 1.25], 1500, joins=6),
    "novelty": Traffic(np.hstack([np.full((28, 1), 0.03), 0.027 + 0.03 * np.exp(-DAYS / 3)]), 4000),
    "swap": Traffic(np.where(DAYS < 14, [0.03, 0.036], [0.036, 0.03]), 8000),
}
QUARTER = np.arange(90)[:, None]
UNTUNED = {
    "steady, 10 arms from 8% to 12%": Traffic(np.ones((28, 1)) * np.linspace(0.08, 0.12, 10), 3000),
    "steady, 40%, 45% and 60%; few visitors": Traffic(np.ones((14, 1)) * [0.4, 0.45, 0.6], 100),
    "steady, 0.2% and 0.24%": Traffic(np.ones((28, 1)) * [0.002, 0.0024], 50_000),
    "steady, revenue": Traffic(np.ones((28, 1)) * [0.03, 0.033, 0.036], 8000, is_revenue=True),
    "steady, zeros never sent": Traffic(np.ones((28, 1)) * [0.03, 0.033, 0.036], 8000, sends_zeros=False),
    "a three-day sale triples all rates": Traffic((1 + 2 * (abs(DAYS - 9) < 2)) * [0.02, 0.021, 0.023], 6000),
    "slow crossing over 90 days": Traffic(np.hstack([0.05 + 0 * QUARTER, 0.06 - 0.02 * QUARTER / 89]), 3000),
    "the best arm breaks on day 70 of 90": Traffic(np.where(QUARTER < 70, [0.1, 0.11, 0.12], [0.1, 0.11, 0.06]), 2000),
    "the worst arm is mended on day 10": Traffic(np.where(DAYS < 10, [0.05, 0.052, 0.02], [0.05, 0.052, 0.065]), 8000),
    "swap, revenue": Traffic(np.where(DAYS < 14, [0.03, 0.04], [0.04, 0.03]), 8000, is_revenue=True),
}
# The most that tracking may lose, as a multiple of Beta Thompson sampling's loss.
DAILY_LOSS = {"steady": 1.45, "weekday": 1.0, "falling": 0.7, "late arm": 0.4, "novelty": 0.7, "swap": 0.7}
OFTEN_LOSS = {"steady": 1.5, "falling": 1.0, "late arm": 1.0, "novelty": 1.0, "swap": 1.0}
LEAST_MOVING = {"novelty": 70, "swap": 90}


class Site(GenericStruct):
    """Sends visitors to a policy, and logs each stretch that has fixed probabilities and lies in one period."""

    model: Model
    seen: History
    rng: Stream
    chances: Floats
    today: Matrix  # Since the last update: each arm's pulls, its conversions, and the sum and squares of its rewards.
    log: Matrix  # A stretch's first round; then each arm's probability, and the same four totals.
    logged: int
    round: int
    period: int
    is_revenue: bool
    sends_zeros: bool
    draws: bool  # Whether a lone visitor gets a draw from the posteriors, which is quicker, and is not logged.

    def visit(self, rates: Floats, visitors: int, updates: int) -> None:
        first = self.round
        for update in range(1, updates + 1):
            end = first + visitors * update // updates
            if self.draws:
                self.model.rule.arm_posteriors.draw_all(self.chances, self.rng)
                self._pull(rates, rows.find_largest(self.chances)[0], 1.0)
                self.round += 1
            else:
                self.model.probabilities(self.seen, self.chances)
            while self.round < end:
                self._stretch(rates, min(end - self.round, self.period - self.round % self.period))
            self._report()

    def _stretch(self, rates: Floats, visitors: int) -> None:
        count, is_new = len(rates), self.round % self.period == 0
        for arm in range(count):
            is_new |= self.log[self.logged, 1 + 5 * arm] != self.chances[arm]
        if is_new:
            self.logged = min(self.logged + 1, len(self.log) - 1)
            self.log[self.logged, 0] = self.round
            for arm in range(count):
                self.log[self.logged, 1 + 5 * arm] = self.chances[arm]
        self.round += visitors
        if visitors == 1:
            self._pull(rates, rows.locate(self.chances, self.rng.uniform()), 1.0)
            return
        left, rest = float(visitors), 1.0
        for arm in range(count):
            pulls = (
                left
                if arm == count - 1 or rest <= self.chances[arm]
                else self.rng.binomial(left, self.chances[arm] / rest)
            )
            self._pull(rates, arm, pulls)
            left, rest = left - pulls, rest - self.chances[arm]

    def _pull(self, rates: Floats, arm: int, pulls: float) -> None:
        orders = 1.0 * (self.rng.uniform() < rates[arm]) if pulls == 1 else self.rng.binomial(pulls, rates[arm])
        total = squares = orders
        if self.is_revenue:
            total = squares = 0.0
            for _ in range(int(orders)):  # Pareto orders, from a hundredth of the cap.
                order = min(0.01 / math.sqrt(self.rng.uniform()), 1.0)
                total, squares = total + order, squares + order**2
        for place, amount in enumerate((pulls, orders, total, squares)):
            self.today[arm, place] += amount
            self.log[self.logged, 2 + 5 * arm + place] += amount
        self.seen.pending[arm] += pulls

    def _report(self) -> None:
        for arm in range(len(self.today)):
            totals = self.today[arm]
            if totals[0]:
                sent = totals[0] if self.sends_zeros else totals[1]
                self.seen.pending[arm] -= sent
                self.model.observe(self.seen, arm, sent, totals[2], totals[3], self.chances[arm])
                totals[0] = totals[1] = totals[2] = totals[3] = 0.0
        self.model.review(self.seen)


class Experiment:
    """One policy on one kind of traffic. `updates` is the number in a day."""

    def __init__(self, name, traffic, updates):
        self.policy, self.traffic, self.updates = as_policy(name), traffic, updates
        self.arm_count, self.rng = traffic.rates.shape[1], Stream(seed_key(1))
        self.log = np.zeros((4000, 1 + 5 * self.arm_count))
        last = np.array([len(traffic.rates) * traffic.visitors - 1])
        period = movement.NO_TREND.added(last, 0 * last, np.ones((4, 1))).length
        draws = updates == traffic.visitors and name != "tracking-thompson"
        options = {"is_revenue": traffic.is_revenue, "sends_zeros": traffic.sends_zeros, "draws": draws}
        self.sites = {
            count: Site(
                {"model": model_for(self.policy, count)},
                **{"seen": History(count), "chances": padded(count), "today": np.zeros((count, 4))},
                **{"rng": self.rng, "log": self.log, "period": period, **options},
            )
            for count in {self.arm_count, self.arm_count - bool(traffic.joins)}
        }

    def play(self):
        """The conversions lost in one run. It leaves the log in `stretches`."""
        traffic, site, lost = self.traffic, None, 0.0
        self.log[:] = 0
        for day, rates in enumerate(traffic.rates):
            rates = rates[: self.arm_count - (day < traffic.joins)]
            if site is not self.sites[len(rates)]:
                site = self._carried_over(site, self.sites[len(rates)])
            before = site.seen.pulls + site.seen.pending
            site.call("visit", rates, traffic.visitors, self.updates)
            lost += (site.seen.pulls + site.seen.pending - before) @ (rates.max() - rates)
        assert site.logged < len(self.log) - 1 or self.policy.name != "tracking-thompson"
        self.stretches, self.seen = self.log[1 : site.logged + 1], site.seen
        return lost

    def _carried_over(self, old, new):
        new.seen.call("clear")
        new.assign(round=old.round if old else 0, logged=old.logged if old else 0)
        for name, view in new.model.state_views.items():
            view[...] = 0
            if old:
                earlier = old.model.state_views[name]
                view[tuple(map(slice, earlier.shape))] = earlier
        if old:
            new.seen.t = old.seen.t
            for name in ("pulls", "sums", "squares", "pending"):
                getattr(new.seen, name)[:-1] = getattr(old.seen, name)
        new.model.call("prepare", new.seen)
        return new

    def status(self):
        firsts, totals = self.stretches[:, 0].astype(int), self.stretches[:, 1:].reshape(-1, self.arm_count, 5)
        chances, pulls, _, sums, squares = np.moveaxis(totals, 2, 0)
        stretch, arm = np.nonzero(pulls)
        terms = movement.terms(*(part[stretch, arm] for part in (chances, pulls, sums, squares)))
        trend = movement.NO_TREND.added(firsts[stretch], arm, terms)
        found = evidence.of_groups(chances, pulls, sums, squares).sum(axis=0)
        return movement.allow_for(status(found, list(map(str, range(self.arm_count)))), trend, 1.0)


def measured(traffic, updates, runs):
    """Both losses, both shares of wrong leaders, and the share that is called moving."""
    rival = "student-thompson" if traffic.is_revenue else "beta-thompson"
    ours, theirs = (Experiment(name, traffic, updates) for name in ("tracking-thompson", rival))
    is_wrong, outcomes = traffic.rates[-1] < traffic.rates[-1].max(), []
    for _ in range(runs):
        losses, found = (ours.play(), theirs.play()), ours.status()
        highest = np.argmax(theirs.seen.sums / np.maximum(theirs.seen.pulls, 1))
        outcomes.append([*losses, *100 * is_wrong[[int(found.leader), highest]], 100 * found.moving])
    return np.mean(outcomes, axis=0).tolist()


def compare(schedule, runs=2000):
    runs = int(runs)
    table(f"{schedule}, {runs:,} runs", "traffic", "lost", "rival lost", "ratio", "wrong leader", "rival's", "moving")
    for name, traffic in (UNTUNED if schedule == "untuned" else TUNED).items():
        updates = {"often": 11, "unbatched": traffic.visitors}.get(schedule, 1)
        lost, rival_lost, wrong, rival_wrong, moving = measured(traffic, updates, runs)
        label, is_daily = f"{name}, {schedule}", schedule == "daily"
        most_loss = (DAILY_LOSS if is_daily else OFTEN_LOSS).get(name, np.inf)
        most_wrong = (20 if name == "novelty" else 5) if is_daily else 100
        limits = (LEAST_MOVING.get(name, 0), 100 if name in LEAST_MOVING else 5) if is_daily else (0, 100)
        row(
            name,
            lost,
            rival_lost,
            judged(label, lost / rival_lost, at_most=most_loss) if rival_lost else "",
            judged(label, wrong, "%", at_most=most_wrong),
            f"{rival_wrong:.1f}%",
            judged(label, moving, "%", *limits),
        )


def speed(decisions=100_000):
    table("A live decision and its reward, on ten arms", "rates", "tracking, µs", "Beta Thompson, µs", "ratio")
    for rates in (np.linspace(0.03, 0.04, 10), np.linspace(0.1, 0.9, 10)):
        costs, rewards = [], (np.random.default_rng(0).random((decisions, 10)) < rates).astype(float).tolist()
        for policy in ("tracking-thompson", "beta-thompson") * 2:  # The first two compile.
            agent, start = ace.Agent(policy, range(10), seed=1), time.process_time()
            for reward in rewards:
                decision = agent.choose()
                agent.observe(decision.id, reward[int(decision.arm)])
            costs.append(1e6 * (time.process_time() - start) / decisions)
        row(f"{rates[0]:g} to {rates[-1]:g}", *costs[2:], judged("a decision", costs[2] / costs[3], at_most=3))


if __name__ == "__main__":
    speed() if sys.argv[1] == "speed" else compare(*sys.argv[1:])
    finish()
