"""Users' policies against the same built-in ones. Run: python benchmarks/own_policy.py formulas|drawing|bias"""

import sys
import time
from math import exp, log, sqrt

import numpy as np
from timing import SPREAD, finish, judged, ours, row, seconds, table

import acebandits as ace
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import kernel
from acebandits.jit.structs import numba_type
from acebandits.maths.random import Stream
from acebandits.maths.sampled_gap import SampledGap
from acebandits.simulation.recorder import STRETCHES_FOR_REDRAWS

TARGET = 1.5


class OwnUCB(ace.IndexPolicy):
    c = 2.0

    def index(self, mean, pulls, t):
        return mean + sqrt(self.c * log(t)) * (1 / sqrt(pulls))


class TextbookUCB(ace.IndexPolicy):
    def index(self, mean, pulls, t):
        return mean + sqrt(2 * log(t) / pulls)


class PowerUCB(ace.IndexPolicy):
    def index(self, mean, pulls, t):
        return mean + (2 * np.log(t) / pulls) ** 0.5


class OwnThompson(ace.NormalPosterior):
    def posterior(self, pulls, total, squares):
        return total / (pulls + 1), 1 / sqrt(pulls + 1)


class OwnEXP3(ace.Policy):
    gamma = 0.1
    estimates: ace.Floats = ace.state()

    def distribution(self, seen, out):
        top = self.estimates.max()
        for arm in range(seen.arm_count):
            out[arm] = exp(self.gamma / seen.arm_count * (self.estimates[arm] - top))

    def exploration(self, seen):
        return self.gamma

    def update(self, seen, arm, pulls, total, chance):
        self.estimates[arm] += total / chance


class ArrayEXP3(OwnEXP3):
    def distribution(self, seen, out):
        out[:] = np.exp(self.gamma / seen.arm_count * (self.estimates - self.estimates.max()))


class PythonUCB(OwnUCB):
    compile = False


class DrawnThompson(ace.Policy):
    def choose(self, seen, rng):
        best, highest = 0, -np.inf
        for arm in range(seen.arm_count):
            draw = rng.normal(seen.sums[arm] / (seen.pulls[arm] + 1), 1 / sqrt(seen.pulls[arm] + 1))
            if draw > highest:
                best, highest = arm, draw
        return best


class ArrayThompson(ace.Policy):
    def choose(self, seen, rng):
        return np.argmax(rng.normal(seen.sums / (seen.pulls + 1), 1 / np.sqrt(seen.pulls + 1)))


class IndexThompson(ace.IndexPolicy):
    def index(self, mean, pulls, t):
        return np.random.normal(mean * pulls / (pulls + 1), 1 / sqrt(pulls + 1))


def drawing_speed():
    table("Only drawing, on the spread bandit: 1e5 rounds, ε = Δ_min/10", "policy", "ms a run", "times the built-in")
    options = {"epsilons": [(SPREAD[1] - SPREAD[0]) / 10]}
    built_in = seconds(ours("gaussian-thompson", SPREAD, 1e5, 256, **options)) / 256
    row("gaussian-thompson", 1e3 * built_in, "")
    for policy in (DrawnThompson(), ArrayThompson(), IndexThompson()):
        own = seconds(ours(policy, SPREAD, 1e5, 24, **options), 2) / 24
        row(policy.name, 1e3 * own, judged(policy.name, own / built_in, at_most=20))


def resample(sampler, rng, gaps):
    """Replace a run's true gaps by estimates from redraws, where each arm's gap is 0 or 1."""
    sampler.restart()
    for probe in range(len(gaps)):
        sampler.begin(0.0, 1.0)
        while sampler.wants_more():
            sampler.add(1.0 * (rng.uniform() < gaps[probe]))
        gaps[probe] = sampler.finish()


def paired_bias(means):
    """In percent. The true gaps and their estimates come from the same rounds, so the runs' own noise cancels."""
    options = {"epsilons": [0.018], "paths": True, "every_round": True, "times": range(1, 101), "stress": False}
    gaps = ours("gaussian-thompson", means, 100, 3000, **options)()[0].runs.paths["policy_gap"]
    edges = [0]
    while edges[-1] < 100:
        edges.append(min(100, edges[-1] + max(edges[-1] // STRETCHES_FOR_REDRAWS, 1)))
    lengths, rng = np.diff(edges), np.random.default_rng(0)
    true = np.array([run[edges[:-1] + rng.integers(lengths)] for run in gaps])
    estimates, sampler, stream = true.copy(), SampledGap(np.array([0.018])), Stream(1)
    for run in estimates:
        kernel(resample, *map(numba_type, (SampledGap, Stream, Floats)))(sampler, stream, run)
    counts = (true > 0.018) @ lengths
    excess = 100 * ((estimates > 0.018) @ lengths - counts) / counts.mean()
    return f"{excess.mean():+.2f} ± {excess.std() / sqrt(len(excess)):.2f}"


def drawing_bias():
    table("Only drawing: E[N_ε(100)] at ε = 0.018", "means", "exact", "by redrawing", "off by", "paired bias, %")
    for means, exact in (([1, 0], 55.2224), ([1, 0, 1], 64.9808)):
        found = ours(DrawnThompson(), means, 100, 20_000, epsilons=[0.018], stress=False)()[0].sample_complexity[0]
        off = judged(str(means), 100 * float(found.mean / exact - 1), "%", -2, 2)
        row(means, str(exact), f"{found.mean:.2f} ± {found.se:.2f}", off, paired_bias(means))


def nanoseconds_a_round(policy, runs):
    start = time.process_time()
    ace.simulate(SPREAD, policy, epsilons=[0.05], horizon=10**5, runs=runs, seed=1, leaps=False, workers=1)
    return (time.process_time() - start) / runs * 1e4


def formulas():
    print(f"{'policy':<12} {'ns a round':>10} {'built-in':>9} {'ratio':>6}   (target {TARGET} when compiled)")
    for own, built_in in [
        (OwnUCB(), "ucb1"),
        (TextbookUCB(), "ucb1"),
        (PowerUCB(), "ucb1"),
        (OwnThompson(), "gaussian-thompson"),
        (OwnEXP3(), "exp3:gamma=0.1"),
        (ArrayEXP3(), "exp3:gamma=0.1"),
    ]:
        # The first pair includes compiling, and the least of each is kept.
        pairs = [(nanoseconds_a_round(own, 60), nanoseconds_a_round(built_in, 60)) for _ in range(4)]
        theirs, ours = np.min(pairs, axis=0)
        print(f"{own.name:<12} {theirs:>10.1f} {ours:>9.1f} {theirs / ours:>6.2f}")
    slow = min(nanoseconds_a_round(PythonUCB(), 1) for _ in range(2))
    print(f"{PythonUCB.name:<12} {slow:>10.0f}")


if __name__ == "__main__":
    {"formulas": formulas, "drawing": drawing_speed, "bias": drawing_bias}[sys.argv[1]]()
    finish()
