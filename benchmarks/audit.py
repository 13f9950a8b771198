"""Coverage and width of the live statistics, and the speed of an audit.

python benchmarks/audit.py coverage | width | targets | speed [ROWS]
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from scipy.special import ndtr

from acebandits.audits.audit import audit_log
from acebandits.audits.logs import Log
from acebandits.audits.split import SplitCheck
from acebandits.audits.target import target_value
from acebandits.files.names import export_header
from acebandits.inference import evidence, sequences
from acebandits.inference.sequential import SequentialTest

RUNS = 400
WEEK = np.array([2, 2, 1, 0, -1, -2, -2]) / 2


@dataclass
class Scenario:
    name: str
    means: tuple[float, ...]
    epsilon: float
    looks: int = 2000
    batch: int = 1  # decisions between looks
    delay: int = 0  # looks for which a 0 is held back; a 1 arrives at once
    lost: float = 0  # the share of zeros that never arrive
    swing: float = 0  # how far all rates move with the weekday
    floor: float = 0.1  # the least probability of an arm
    is_deterministic: bool = False


SCENARIOS = [
    Scenario("steady", (0.6, 0.4, 0.3), 0.05),
    Scenario("steady, no floor", (0.6, 0.4, 0.3), 0.05, floor=0),
    Scenario("equal arms", (0.5, 0.5, 0.5), 0.05, floor=0),
    Scenario("UCB1", (0.6, 0.4, 0.3), 0.05, is_deterministic=True),
    Scenario("zeros come 20 rounds late", (0.6, 0.4, 0.3), 0.05, delay=20),
    Scenario("a tenth of zeros never come", (0.6, 0.4, 0.3), 0.05, lost=0.1),
    Scenario("clicks near 1%", (0.012, 0.01, 0.008), 0.001, looks=1000, batch=500),
    Scenario("weekday drift", (0.032, 0.03, 0.028), 0.001, looks=28, batch=50_000, swing=0.02, floor=0.02),
]


def policy(totals, scenario):
    """Mostly like Thompson sampling: each arm in proportion to its chance of beating the leader."""
    seen, sums = totals[..., 0, evidence.RECEIVED] + 2, totals[..., 0, evidence.SUMS] + 1
    mean = sums / seen
    if scenario.is_deterministic:
        index = mean + np.sqrt(2 * np.log(seen.sum(axis=1, keepdims=True)) / seen)
        return np.eye(mean.shape[1])[index.argmax(axis=1)]
    variance = mean * (1 - mean) / seen
    leader = mean.argmax(axis=1, keepdims=True)
    behind = mean - np.take_along_axis(mean, leader, 1)
    odds = ndtr(behind / np.sqrt(variance + np.take_along_axis(variance, leader, 1))) + 1e-12
    return scenario.floor + (1 - scenario.floor * mean.shape[1]) * odds / odds.sum(axis=1, keepdims=True)


def study(scenario, random):
    """The share of experiments in which each kind of statement was right at every look."""
    means = np.array(scenario.means)
    gaps, true = means.max() - means, means[:, None] - means
    totals = np.zeros((RUNS, *evidence.empty(len(means)).shape))
    right, held, history, test = {}, [], [], SequentialTest(len(means), scenario.epsilon)
    for look in range(scenario.looks):
        probabilities = policy(totals, scenario)
        pulls = random.multinomial(scenario.batch, probabilities)
        sums = random.binomial(pulls, means + scenario.swing * WEEK[look % 7])
        lost = random.binomial(pulls - sums, scenario.lost)
        late, never = (
            evidence.of_groups(probabilities, zeros, 0 * sums, 0 * sums)
            * (np.arange(evidence.FIELDS) >= evidence.RECEIVED)
            for zeros in (pulls - sums - lost, lost)
        )
        held.append(late)
        totals += evidence.of_groups(probabilities, pulls, sums, sums) - late - never
        totals += held.pop(0) if len(held) > scenario.delay else 0
        history.append((probabilities, pulls.argmax(axis=1), np.where(lost.any(1), np.nan, sums.sum(axis=1))))
        (low, high), compared = sequences.mean_limits(totals), sequences.differences(totals, test)
        shortfalls = sequences.shortfalls(compared)
        certain = np.where(shortfalls.min(axis=-1) > scenario.epsilon, -1, shortfalls.argmin(axis=-1))
        now = {
            "lifts": (compared.low <= true + 1e-12).all(axis=(1, 2)),
            "gap": probabilities @ gaps <= sequences.gap_limits(compared, probabilities)[1] + 1e-12,
            "certain arm": (certain < 0) | (gaps[certain] <= scenario.epsilon),
        }
        if scenario.swing:
            plain = low[:, :, None] - high[:, None, :]
            now["(lifts from plain means)"] = (plain <= true).all(axis=(1, 2))
        else:
            now["means"] = ((low <= means) & (means <= high)).all(axis=1)
        right = {kind: right.get(kind, True) & holds for kind, holds in now.items()}
    right["all at once"] = np.all([holds for kind, holds in right.items() if "plain" not in kind], axis=0)
    if scenario.batch == 1:
        runs = zip(*(np.stack(column, axis=1) for column in zip(*history, strict=True)), strict=True)
        audits = np.array([audited(means, scenario.epsilon, *run) for run in runs])
        right |= dict(zip(("gives bounds", "regret", "N_ε", "target"), audits.T, strict=True))
    return {kind: holds.mean() for kind, holds in right.items()} | {"(became certain)": (certain >= 0).mean()}


def audited(means, epsilon, probabilities, arms, rewards):
    log = Log("run", tuple("ABC"), arms, rewards, (0, 1), by_arm=list(probabilities.T))
    found, gaps = audit_log(log, target="A", epsilons=[epsilon]), means.max() - means
    if not found.split.consistent or found.moving:
        return False, True, True, True
    (rounds,), value = found.sample_complexity, found.target
    return (
        True,
        found.regret.low <= gaps[arms].sum() <= found.regret.high,
        rounds.low <= (probabilities @ gaps > epsilon + 1e-12).sum() <= rounds.high,
        value.refusal is not None or value.low <= means[0] <= value.high,
    )


def coverage():
    for seed, scenario in enumerate(SCENARIOS):
        shares = study(scenario, np.random.default_rng(seed))
        print(f"{scenario.name}:", ", ".join(f"{kind} {share:.2%}" for kind, share in shares.items()))


def width():
    print("rate, pulls an arm, then width over that of one fixed-sample 95% interval: mean, lift")
    for rate in (0.01, 0.5):
        for size in (1e3, 1e4, 1e5, 1e6):
            pulls = np.full(2, size)
            totals = evidence.of_groups(np.full(2, 0.5), pulls, rate * pulls, rate * pulls)
            (low, high), compared = sequences.mean_limits(totals), sequences.differences(totals, SequentialTest(2))
            fixed = 2 * 1.96 * np.sqrt(rate * (1 - rate) / size)
            lift = (compared.high - compared.low)[0, 1] / np.sqrt(2)
            print(f"{rate:5} {size:10,.0f} {(high - low)[0] / fixed:5.1f} {lift / fixed:5.1f}")


def contextual_log(world, random, size=5000, batches=10):
    """Five arms and eight segments. Gives a log whose target is each segment's best arm, and its true value."""
    fixed = np.random.default_rng(0)
    means = np.clip(np.linspace(0.05, 0.8, 8)[:, None] + 0.08 * fixed.standard_normal((8, 5)), 0.01, 0.95)
    means /= 50 if "rare" in world else 1
    levels = np.linspace(1.0, 0.4, batches) if "falling" in world else np.ones(batches)
    policy = fixed.dirichlet(np.full(5, 0.5), 8) * 0.9 + 0.02 if "heavy" in world else np.full((8, 5), 0.2)
    won, tried, parts = np.zeros((8, 5)), np.zeros((8, 5)), []
    for level in levels:
        segments = random.integers(8, size=size // batches)
        arms = random.multinomial(1, policy[segments]).argmax(axis=1)
        rewards = 1.0 * (random.random(len(arms)) < level * means[segments, arms])
        parts.append((segments, arms, policy[segments, arms], rewards))
        np.add.at(won, (segments, arms), rewards)
        np.add.at(tried, (segments, arms), 1)
        if "adaptive" in world:
            policy = 0.02 + 0.9 * np.eye(5)[((won + 1) / (tried + 2)).argmax(axis=1)]
    segments, arms, chosen, rewards = map(np.concatenate, zip(*parts, strict=True))
    feature = random.integers(400, size=size) if "useless" in world else segments
    log = Log(
        "run", tuple("ABCDE"), arms, rewards, (0, 1), chosen, features=[feature], target=means.argmax(1)[segments]
    )
    return log, levels.mean() * means.max(axis=1).mean()


def targets(runs=1000):
    """How often the intervals on a target's value hold the truth, and each estimate's root mean square error."""
    worlds = ["even split", "heavy weights", "heavy weights, rare clicks", "adaptive", "adaptive, falling rates"]
    for world in [*worlds, "even split, useless feature"]:
        random, rows = np.random.default_rng(1), []
        for _ in range(int(runs)):
            log, truth = contextual_log(world, random)
            value = target_value(log, None, SplitCheck(True), 0.95)
            if value.refusal is None:
                holds = value.doubly_robust_low <= truth <= value.doubly_robust_high, value.low <= truth <= value.high
                width = (value.doubly_robust_high - value.doubly_robust_low) / (value.high - value.low)
                errors = np.array([value.ips, value.snips, value.doubly_robust]) / truth - 1
                rows.append([*holds, width, *errors**2])
        robust, any_time, width, *squares = np.mean(rows, axis=0)
        errors = ", ".join(f"{error:.1%}" for error in np.sqrt(squares))
        print(f"{world}: {len(rows)} valued; doubly robust holds {robust:.1%}, any-time {any_time:.1%};", end=" ")
        print(f"relative width {width:.2f}; errors of IPS, SNIPS and doubly robust {errors}")


def log_batches(rows, names):
    random, size = np.random.default_rng(0), min(rows, 250_000)
    for start in range(0, rows, size):
        probabilities = random.dirichlet(np.full(len(names), 5), size)
        arms = (probabilities.cumsum(axis=1)[:, :-1] < random.random((size, 1))).sum(axis=1)
        ids = np.arange(start, start + size)
        values = [
            ids,
            ids.astype("datetime64[s]"),
            np.array(names)[arms],
            probabilities[np.arange(size), arms],
            (random.random(size) < 0.01 + 0.0005 * arms).astype(int),
            pa.nulls(size, pa.string()),
            *probabilities.T,
        ]
        yield pa.table(values, names=export_header(names))


# A new process, so that its peak memory is the audit's own.
TIMED_AUDIT = """
import sys, time
start = time.perf_counter()
import acebandits as ace
ace.audit(sys.argv[1], epsilons=[0.001])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
seconds = time.perf_counter() - start
print(f"{seconds:.1f} s ({time.process_time():.1f} s of CPU), {int(peak) * 1024 / 1e9:.2f} GB")
"""


def speed(rows="1e7"):
    names = list("ABCDEFGHIJ")
    for label, kept in (("one probability a row", 6), ("all probabilities", 16)):
        for suffix, writer in (("parquet", parquet.ParquetWriter), ("csv", csv.CSVWriter)):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"log.{suffix}")
                with writer(path, next(log_batches(1, names)).select(range(kept)).schema) as file:
                    for batch in log_batches(int(float(rows)), names):
                        file.write_table(batch.select(range(kept)))
                print(f"{suffix}, {label}, {path.stat().st_size / 1e6:,.0f} MB: ", end="", flush=True)
                subprocess.run([sys.executable, "-c", TIMED_AUDIT, path], check=True)


if __name__ == "__main__":
    {"coverage": coverage, "width": width, "targets": targets, "speed": speed}[sys.argv[1]](*sys.argv[2:])
