"""Policies that forget: our speed beside a hand-written simulator's, and our memory."""

import sys

import numpy as np
from baselines.forgetting_by_numba import simulator
from timing import SPREAD, finish, judged, ours, process, row, seconds, table

import acebandits as ace

HORIZON = 10_000
MEMORY = {"half_life": 500, "last": 1000}
PEAK = """
import acebandits as ace
ace.simulate(ace.Changing({{0: [0.6, 0.4], 5000: [0.4, 0.6]}}), "{}", horizon={}, runs=16, workers=1, seed=1)
"""


def speed():
    table(
        f"Nanoseconds a round, for regret over {HORIZON:,} rounds; changing means are reversed every 2,500",
        *("arms", "policy", "ours", "Numba", "speed-up", "our regret", "Numba's"),
    )
    for arms, kind in ((10, "changing"), (3, "changing"), (10, "fixed")):
        means = np.linspace(SPREAD[0], SPREAD[-1], arms)
        phases = {start: means[:: (-1) ** turn] for turn, start in enumerate(range(0, HORIZON, 2500))}
        phases, bandit = (phases, ace.Changing(phases)) if kind == "changing" else ({0: means}, means)
        for rule, runs in (("ucb1", 512), ("beta-thompson", 64), ("gaussian-thompson", 256)):
            for way, memory in MEMORY.items():
                policy = f"{rule}:{way}={memory}"
                mine = ours(policy, bandit, HORIZON, runs)
                theirs = simulator(rule, way, memory, phases, HORIZON, runs)
                our_time, their_time = (seconds(job) / HORIZON / runs * 1e9 for job in (mine, theirs))
                ratio = judged(f"{policy} on {arms} {kind} arms", their_time / our_time, at_least=2)
                regrets = float(mine()[0].regret.mean), float(theirs().mean())
                row(f"{arms} {kind}", policy, our_time, their_time, ratio, *regrets)


def memory():
    table("Peak memory in MB", "policy", "1e4 rounds", "1e7 rounds", "growth")
    for way, rounds in MEMORY.items():
        policy = f"ucb1:{way}={rounds}"
        _, short, long = (process("-c", PEAK.format(policy, horizon))[1] for horizon in (1e4, 1e4, 1e7))
        row(policy, short, long, judged(f"memory of {policy}", max(long / short, 1.0), at_most=1.02))


if __name__ == "__main__":
    if "memory" not in sys.argv:
        speed()
    if "speed" not in sys.argv:
        memory()
    finish()
