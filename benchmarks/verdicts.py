"""How many visitors the status needs to name a winner, and how often it names a false one. Exits with 1 on a miss.

python benchmarks/verdicts.py [power] [errors] [live]

A winner is an interval on a difference that excludes 0. The evidence is built as a live experiment builds it, for many
runs at once, and read at every look. `live` drives real agents instead.
"""

import math
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

import acebandits as ace
from acebandits.inference import evidence, sequences
from acebandits.inference.periods import Periods
from acebandits.inference.sequential import Planned, SequentialTest
from acebandits.planning.question import visitors_per_arm

TARGETS = {"no ε": 2.2, "ε": 1.85, "planned": 1.25}
RATES = [
    (0.03, 0.0315),
    (0.03, 0.033),
    (0.03, 0.039),
    (0.1, 0.11),
    (0.1, 0.12),
    (0.25, 0.275),
    (0.5, 0.525),
    (0.5, 0.6),
]
POWER_RUNS, LOOKS = 4000, 50  # Looks in each z-test's worth of visitors.
EVEN = np.full(2, 0.5)


def even_split(rates, pulls, looks, rng):
    """The evidence by run and look."""
    counts = rng.multinomial(pulls, EVEN, (POWER_RUNS, looks)).cumsum(axis=1)
    sums = rng.binomial(np.diff(counts, axis=1, prepend=0), rates).cumsum(axis=1)
    return evidence.of_groups(EVEN, counts.astype(float), sums, sums)


def msprt(totals, lift):
    """The mixture SPRT of Johari, Koomen, Pekelis and Walsh (2017), with the lift itself as its standard deviation."""
    pulls, means = totals[..., 0, evidence.PULLS], sequences.means(totals)
    variance, difference = (means * (1 - means) / pulls).sum(axis=-1) + 1e-300, means[..., 1] - means[..., 0]
    log_ratio = (
        np.log(variance / (variance + lift**2)) / 2 + difference**2 * lift**2 / (variance + lift**2) / variance / 2
    )
    return (log_ratio > math.log(20)) & (difference > 0)


def power():
    print("| rates | z-test's visitors | no ε | ε | planned | tuned mSPRT |\n" + "|---" * 6 + "|")
    for seed, rates in enumerate(RATES):
        size, lift = 2 * visitors_per_arm(*rates), rates[1] - rates[0]
        step = round(size / LOOKS)
        totals = even_split(rates, step, round(2.5 * LOOKS), np.random.default_rng(seed))

        def wins(test, looks=slice(None), totals=totals):
            return sequences.differences(totals[:, looks], test).low[..., 1, 0] > 0

        def needed(won, unit=step / size):
            return unit * np.quantile(np.where(won.any(axis=1), won.argmax(axis=1) + 1, 1e9), 0.8)

        def has_power(looks, step=step):
            return wins(SequentialTest(2, 0.0, Planned(looks * step, EVEN)), slice(looks)).any(axis=1).mean() >= 0.8

        found = {
            "no ε": needed(wins(SequentialTest(2))),
            "ε": needed(wins(SequentialTest(2, lift))),
            "planned": step / size * next(filter(has_power, range(round(1.1 * LOOKS), 2 * LOOKS))),
        }
        cells = (f"{multiple:.2f}" for multiple in (*found.values(), needed(msprt(totals, lift))))
        print(f"| {100 * rates[0]:g}% against {100 * rates[1]:g}% | {size:,} |", " | ".join(cells), "|", flush=True)
        yield all(found[name] <= target for name, target in TARGETS.items())


@dataclass
class Traffic:
    """Arms of equal means. `rate` is a function of the share of the plan that has passed."""

    name: str
    rate: Any = lambda _: 0.03
    split: Any = (0.5, 0.5)  # An arm count stands for Thompson sampling.
    planned: int = 200_000
    lag: float = 0  # How long a 0 is held back, as a share of the plan.
    orders: Any = None  # For each arm, the values of orders and their shares.
    runs: int = 4000


def rising(passed):
    return 0.01 + 0.04 * min(passed, 1)


def weekly(passed):
    return 0.03 + 0.02 * math.sin(8 * math.pi * passed)


SKEWED = [0.01, 0.03, 0.1, 0.3, 1.0], [0.5, 0.35, 0.12, 0.025, 0.005]
PLAIN = [np.dot(*SKEWED)], [1.0]
TRAFFIC = [
    Traffic("an even split at 3%"),
    Traffic("an even split at 50%, 2,000 visitors", lambda _: 0.5, planned=2000),
    Traffic("90/10", split=(0.9, 0.1)),
    Traffic("an even split, rising from 1% to 5%", rising),
    Traffic("an even split, doubling in the last quarter", lambda passed: 0.03 if passed < 0.75 else 0.06),
    Traffic("an even split, a weekday cycle", weekly),
    Traffic("Thompson sampling", split=2),
    Traffic("Thompson sampling, rising", rising, 2),
    Traffic("Thompson sampling, falling", lambda passed: 0.02 + 0.06 * math.exp(-6 * passed), 2),
    Traffic("Thompson sampling, a weekday cycle", weekly, 2),
    Traffic("Thompson sampling, zeros late", split=2, lag=0.1, runs=2000),
    Traffic("an even split at 30%, zeros late", lambda _: 0.3, lag=0.1, runs=2000),
    Traffic("Thompson sampling, zeros never sent", split=2, lag=math.inf, runs=2000),
    Traffic("ten arms, an even split", split=(0.1,) * 10, runs=500),
    Traffic("ten arms, Thompson sampling", split=10, runs=500),
    Traffic("rare: 20 conversions", lambda _: 1e-4),
    Traffic("rare: 200 conversions, 95/5", lambda _: 1e-3, (0.95, 0.05)),
    Traffic("rare: 200 conversions, Thompson sampling", lambda _: 1e-3, 2),
    Traffic("skewed revenue", orders=(SKEWED, SKEWED)),
    Traffic("skewed revenue, Thompson sampling", split=2, orders=(SKEWED, SKEWED)),
    Traffic("skewed against steady revenue, 90/10", split=(0.9, 0.1), orders=(PLAIN, SKEWED)),
]


def thompson(pulls, sums, squares):
    """With normal posteriors on lifetime totals. Past two arms, each is weighed by its chance of beating the leader."""
    size = np.divide(squares.sum(), sums.sum()) if sums.any() else 1.0
    mean = (sums + size) / (pulls + 2)
    variance, top = mean * (size - mean) / (pulls + 3), mean.argmax(axis=1, keepdims=True)
    chances = ndtr((mean - np.take_along_axis(mean, top, 1)) / np.sqrt(variance + np.take_along_axis(variance, top, 1)))
    odds = chances / (1 - chances) + 1e-9
    return odds / odds.sum(axis=1, keepdims=True)


def looks(traffic, rng, count=100):
    """The evidence at `count` looks within the plan and twice as many past it, with the plan as it then stands."""
    is_fixed = not isinstance(traffic.split, int)
    arms, step = len(traffic.split) if is_fixed else traffic.split, traffic.planned // count
    plan = Planned(traffic.planned, np.array(traffic.split) if is_fixed else None)
    totals, held, trend = np.zeros((traffic.runs, *evidence.empty(arms).shape)), [], np.zeros((4, 3 * count, 1))
    for look in range(3 * count):
        seen = (totals[..., 0, field] for field in (evidence.PULLS, evidence.SUMS, evidence.SQUARES_2))
        shares = np.tile(traffic.split, (traffic.runs, 1)) if is_fixed else thompson(*seen)
        pulls = rng.multinomial(step, shares).astype(float)
        converted = rng.binomial(pulls.astype(int), traffic.rate(look / count))
        sums, squares = converted.astype(float), converted.astype(float)
        for arm, (values, weights) in enumerate(traffic.orders or ()):
            orders = rng.multinomial(converted[:, arm], weights)
            sums[:, arm], squares[:, arm] = orders @ values, orders @ np.square(values)
        totals += evidence.of_groups(shares, pulls, sums, squares)
        if traffic.lag:
            held.append(evidence.of_groups(shares, pulls - converted, 0 * sums, 0 * sums))
            held[-1][..., : evidence.RECEIVED] = 0
            totals += (held.pop(0) if len(held) > traffic.lag * count else 0) - held[-1]
            held = [] if traffic.lag == math.inf else held
        trend[:2, look, 0] = step, sums[0].sum()  # The runs share their rates, so the first stands for all.
        yield totals, plan.allowing_for(Periods(step, trend[:, : look + 1]))


def errors():
    print("| arms of equal means | runs | no ε | ε | planned |\n" + "|---" * 5 + "|")
    for seed, traffic in enumerate(TRAFFIC):
        wrong = np.zeros((3, traffic.runs), dtype=bool)
        epsilon = 0.1 * traffic.rate(0.5) * (np.dot(*SKEWED) if traffic.orders else 1)
        for totals, plan in looks(traffic, np.random.default_rng(seed)):
            arms = totals.shape[1]
            tests = SequentialTest(arms), SequentialTest(arms, epsilon), SequentialTest(arms, 0.0, plan)
            wrong |= [(sequences.differences(totals, test).low > 0).any(axis=(1, 2)) for test in tests]
        shares = wrong.mean(axis=1)
        print(f"| {traffic.name} | {traffic.runs:,} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)
        yield shares.max() <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / traffic.runs)


def names_a_winner(seed, policy=None, rise=0.0, lags=None):
    """Whether an agent on equal arms ever does. With `lags`, only conversions are sent, after these mean delays."""
    rng, agent, due = np.random.default_rng(seed), ace.Agent(policy, arms=["a", "b"], seed=seed), defaultdict(dict)
    for step in range(84):
        for decision, draw, wait in zip(
            agent.choose_many(100), rng.random(100), rng.exponential(size=100), strict=True
        ):
            if (reward := float(draw < 0.25 + rise * step / 84)) or not lags:
                due[step + (int(wait * lags[decision.arm == "b"]) if lags else 0)][decision.id] = reward
        agent.observe_many(list(due[step]), list(due[step].values()))
        if step % 6 == 5 and any(arm.shortfall == 0 for arm in agent.status().arms):
            return True
    return False


def emails_name_a_winner(seed, lags, days=(0,)):
    """The same with 10,000 emails on each of these days, and these mean delays in days. It looks for ten days."""
    rng, now, due = np.random.default_rng(seed), [0.0], defaultdict(list)
    agent = ace.Agent("fixed-split", arms=["a", "b"], seed=seed, clock=lambda: now[0])
    for hour in range(241):
        now[0] = 3600 * hour
        if hour / 24 in days:
            for decision in [decision for decision in agent.choose_many(10_000) if rng.random() < 0.1]:
                due[hour + np.ceil(24 * rng.exponential(lags[decision.arm == "b"]))].append(decision.id)
        agent.observe_many(due[hour], [1] * len(due[hour]))
        if hour % 24 == 6 and any(arm.shortfall == 0 for arm in agent.status().arms):
            return True
    return False


def live(runs=200):
    cases = {
        **{
            f"`{policy}`, rising from 25% to 35%": partial(names_a_winner, policy=policy, rise=0.1)
            for policy in ("tracking-thompson", "ucb1", "kl-ucb", "paced-imed:epsilon=0.02")
        },
        **{f"only conversions, {lags} batches late": partial(names_a_winner, lags=lags) for lags in ((0, 12), (6, 12))},
        **{
            f"one batch, {lags} days late": partial(emails_name_a_winner, lags=lags)
            for lags in ((0.2, 3), (1, 2), (5, 20))
        },
        **{
            f"a second batch a week later, {lags} days late": partial(emails_name_a_winner, lags=lags, days=(0, 7))
            for lags in ((0.2, 3), (1, 2), (5, 20))
        },
    }
    print("| a live agent on equal arms | false winners |\n|---|---|")
    for label, case in cases.items():
        share = np.mean([case(seed) for seed in range(runs)])
        print(f"| {label} | {share:.1%} |", flush=True)
        yield share <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / runs)


if __name__ == "__main__":
    parts = {"power": power, "errors": errors, "live": live}
    misses = sum(not held for name in sys.argv[1:] or parts for held in parts[name]())
    sys.exit(bool(misses))
