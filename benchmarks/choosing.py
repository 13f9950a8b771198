"""Which policy has the fewest bad rounds, and what it pays in regret. Exits with 1 if a target is missed.

ACEBANDITS_DATA=FOLDER python benchmarks/choosing.py [synthetic] [upworthy] [near] [everyone]
"""

import math
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import acebandits as ace
from acebandits.policies.naming import names
from acebandits.reporting.formats import number

SYNTHETIC = {"spread": ace.Bandit(np.linspace(0.1, 0.9, 10)), "needle": ace.Bandit([0.5] * 9 + [0.6])}
PACED, OPTIMISTIC, BETA, GAUSSIAN, SET = CONTENDERS = (
    "paced-imed",
    "optimistic-epsilon-greedy",
    "beta-thompson",
    "gaussian-thompson",
    "set-epsilon-greedy",
)
DIVISORS = (10, 100)  # ε is the least gap over each of these.
# The most that paced IMED may have of Beta Thompson sampling's count at each ε, and of its regret.
COUNT_TARGETS, REGRET_TARGET = (0.4, 0.07), 1.2
FINITE_TARGET = 27  # Of the 30 Upworthy tests, those on which Beta Thompson sampling must be finite at the first ε.
# On Upworthy, runs are long. Those whose counts vary most get the most runs.
UPWORTHY_RUNS = {PACED: 25, OPTIMISTIC: 8, BETA: 25, GAUSSIAN: 2, SET: 4}


class Finding(NamedTuple):
    count: ace.Estimate
    finite: bool
    regret: ace.Estimate


def shown(finding):
    return str(finding.count) if finding.finite else f"≥ {number(finding.count.mean)}"


def least_gap(bandit):
    """The gap of the second arm, which is 0 if two are best."""
    return np.sort(bandit.gaps)[1]


def measure(bandit, policy, runs, regret_horizon, divisors=DIVISORS):
    """A finding over all time for each divisor. A policy that is told ε is run once for each."""
    levels = [least_gap(bandit) / divisor for divisor in divisors]
    options = {"horizon": math.inf, "runs": runs, "regret_horizon": regret_horizon, "seed": 1, "progress": False}
    findings = []
    for epsilons in [levels] if policy in (BETA, GAUSSIAN) else [[level] for level in levels]:
        result = ace.simulate(bandit, policy, epsilons=epsilons, **options)[0]
        for level, status in enumerate(result.status):
            findings.append(Finding(result.sample_complexity[level], status == "finite", result.regret))
    return findings


def print_table(headers, rows):
    for row in (headers, ["---"] * len(headers), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def means(findings):
    """By divisor: the count and the regret."""
    return np.array([(finding.count.mean, finding.regret.mean) for finding in findings])


def each(values):
    return "; ".join(dict.fromkeys(map(number, values)))


def meets_targets(ratios, finite):
    """`ratios` are paced IMED's `means` over Beta Thompson sampling's."""
    met = finite and (ratios[:, 0] <= COUNT_TARGETS).all() and (ratios[:, 1] <= REGRET_TARGET).all()
    print(f"{PACED} over {BETA}: counts {ratios[:, 0].round(3)}, regrets {ratios[:, 1].round(2)}")
    print(f"{BETA} is finite: {finite}. Targets {'met' if met else 'MISSED'}.\n", flush=True)
    return met


def synthetic():
    met = True
    for name, bandit in SYNTHETIC.items():
        found = {policy: measure(bandit, policy, 1000, 100_000) for policy in CONTENDERS}
        print_table(
            [name, *(f"E[N_ε] at Δ/{divisor}" for divisor in DIVISORS), "regret at 1e5"],
            [[policy, *map(shown, found[policy]), each(means(found[policy])[:, 1])] for policy in CONTENDERS],
        )
        met &= meets_targets(means(found[PACED]) / means(found[BETA]), found[BETA][0].finite)
    return met


def upworthy():
    """Of the tests whose best arm leads by at least 0.002, thirty evenly spaced in the file's order."""
    if "ACEBANDITS_DATA" not in os.environ:
        print("Upworthy skipped: ACEBANDITS_DATA is not set.")
        return True
    path = Path(os.environ["ACEBANDITS_DATA"], "upworthy", "packages_counts.csv")
    tests = [b for b in ace.read_bandits(path, "clickability_test_id").values() if len(b) > 1]
    clear = [bandit for bandit in tests if least_gap(bandit) >= 0.002]
    chosen = [clear[place * len(clear) // 30] for place in range(30)]
    print(f"30 of the {len(clear):,} tests that qualify. Counts, ratios and regrets are medians over them.\n")
    found = {p: [measure(bandit, p, UPWORTHY_RUNS[p], 1_000_000) for bandit in chosen] for p in CONTENDERS}
    tables = {policy: np.array([means(test) for test in found[policy]]) for policy in CONTENDERS}
    finite = {policy: np.sum([[f.finite for f in test] for test in found[policy]], axis=0) for policy in CONTENDERS}
    medians = {policy: np.median(tables[policy], axis=0) for policy in CONTENDERS}
    print_table(
        ["Upworthy", *(f"E[N_ε] at Δ/{divisor}" for divisor in DIVISORS), "tests finite", "regret at 1e6"],
        [[p, *map(number, medians[p][:, 0]), each(finite[p]), each(medians[p][:, 1])] for p in CONTENDERS],
    )
    return meets_targets(np.median(tables[PACED] / tables[BETA], axis=0), finite[BETA][0] >= FINITE_TARGET)


def near():
    """Where paced IMED loses: at an ε near the gap."""
    divisors = (1.1, 2, 4)
    print_table(
        ["means", "policy", *(f"E[N_ε] at Δ/{divisor}" for divisor in divisors)],
        [
            [arms, policy, *map(shown, measure(ace.Bandit(arms), policy, 1000, 10_000, divisors))]
            for arms in ([0.6, 0.4], [0.05, 0.04])
            for policy in (PACED, BETA)
        ],
    )
    return True


def everyone():
    """Every policy with its defaults, for 100,000 rounds at ε = Δ/10."""
    options = {"horizon": 100_000, "runs": 100, "seed": 1, "progress": False}
    results = [
        ace.simulate(bandit, names(), epsilons=[least_gap(bandit) / 10], **options) for bandit in SYNTHETIC.values()
    ]
    rows = sorted(zip(names(), *results, strict=True), key=lambda row: row[1].regret.mean)
    print_table(
        ["policy", *(f"{name}: {what}" for name in SYNTHETIC for what in ("regret", "bad rounds")), "over all time"],
        [
            [name, *(cell for r in found for cell in (r.regret, r.sample_complexity[0])), found[0].outlooks[0][0]]
            for name, *found in rows
        ],
    )
    return True


if __name__ == "__main__":
    parts = {part.__name__: part for part in (synthetic, upworthy, near, everyone)}
    met = [parts[name]() for name in sys.argv[1:] or parts]
    print(f"{time.process_time():.0f} CPU-seconds")
    sys.exit(not all(met))
