"""Strides against exact play. Run: python benchmarks/strides.py speed|agreement|bias [POLICY...]"""

import math
import sys
from dataclasses import replace

import numpy as np
from timing import CLICKS, SPREAD, finish, judged, ours, row, seconds, table

import acebandits as ace
from acebandits.policies.catalogue import as_policy
from acebandits.policies.naming import names
from acebandits.simulation.collector import Collector
from acebandits.simulation.fast.selection import striding
from acebandits.simulation.job import Job
from acebandits.simulation.options import Options
from acebandits.simulation.playing import play_runs

TIED = [0.6, 0.6, 0.4]
RATINGS = [ace.Discrete([1, 2, 3, 4, 5], votes) for votes in ([1, 1, 2, 3, 3], [1, 1, 3, 2, 3], [2, 2, 2, 2, 2])]
ALLOWED = 0.3  # The most bias, in percent.
LONGER = 8
STRIDING = [name for name in names() if striding(as_policy(name)) and name not in ("uniform", "fixed-split")]


def speed():
    cases = {"tied arms": (TIED, 0.02), "spread": (SPREAD, 0.02), "spread, ε = 0.06": (SPREAD, 0.06)}
    table("1e9 rounds with N_ε", "policy", *(cell for name in cases for cell in (f"{name}, ms", "times stepping")))
    for policy in sys.argv[2:] or STRIDING:
        cells = []
        rounds, runs = (1e5, 2) if policy == "top-two-thompson" else (1e6, 16)
        for bandit, epsilon in cases.values():
            stepping = 1e9 / rounds * seconds(ours(policy, bandit, rounds, 1, leaps=False, epsilons=[epsilon]), 1)
            quick = seconds(ours(policy, bandit, 1e9, runs, epsilons=[epsilon]), 1) / runs
            cells += [1e3 * quick, judged(policy, stepping / quick, at_least=1000)]
        row(policy, *cells)


def paired(policy, bandit, epsilon, horizon, runs, eager_growth=None):
    """The relative excess of regret and of N_ε with strides, and its standard error, in percent."""
    # With each reward drawn by itself, both sides get the same ones, and most of the noise cancels.
    ace.Discrete.quick_sums_from = math.inf
    sides = []
    for strides in (True, False):
        options = Options(epsilons=(epsilon,), horizon=horizon, runs=runs, seed=1, strides=strides)
        job = Job.of(ace.Bandit(bandit), as_policy(policy), options)
        if eager_growth and strides:
            job = replace(job, may_pack=False, eager_growth=eager_growth)
        (collector := Collector(job)).add(play_runs(job, 0, runs))
        found = collector.result()
        assert found.strided == strides
        sides.append(np.c_[found.runs.regret, found.runs.sample_complexity] * found.runs.weight[:, None])
    excess = 100 * (sides[0] - sides[1]) / sides[1].mean(axis=0)
    return zip(excess.mean(axis=0).tolist(), (excess.std(axis=0) / math.sqrt(runs)).tolist(), strict=True)


def shown(policy, mean, se, most):
    return f"{judged(policy, mean, '', -most, most)} ± {se:.2g}"


def agreement():
    """The bias is about in proportion to η, so longer strides show it in far fewer runs."""
    cases = {"tied": (TIED, 0.005), "click rates": (CLICKS, 0.003), "ratings": (RATINGS, 0.02)}
    headers = [f"{name}: {measure}" for name in cases for measure in ("regret", "N_ε")]
    table(f"Excess in %, with strides {LONGER} times as long and from the first round", "policy", *headers)
    for policy in sys.argv[2:] or STRIDING:
        settings = striding(as_policy(policy))
        runs = 200 if settings.abrupt else 1000  # Rules that draw at random differ more on the same rewards.
        found = [
            pair for case in cases.values() for pair in paired(policy, *case, 20_000, runs, LONGER * settings.growth)
        ]
        # Beyond the bias that is allowed, a difference must be within four standard errors.
        row(policy, *(shown(policy, mean, se, LONGER * ALLOWED + 4 * se) for mean, se in found))


def bias():
    table("Excess with strides, in %", "policy", "means", "ε", "rounds", "runs", "regret", "N_ε")
    for policy, *case in (
        ("gaussian-thompson", CLICKS.tolist(), 0.001, 600_000, 1500),
        ("imed", [0.05, 0.047], 0.001, 1_000_000, 1000),
        ("beta-thompson:min_share=0.01", [0.6, 0.6, 0.59], 0.001, 100_000, 10_000),
        ("top-two-thompson", [0.8, 0.6, 0.4], 0.104, 50_000, 4000),  # Its gap swings to both sides of this ε.
    ):
        if policy in sys.argv[2:] or not sys.argv[2:]:
            row(policy, *map(str, case), *(shown(policy, *pair, ALLOWED) for pair in paired(policy, *case)))


if __name__ == "__main__":
    {"speed": speed, "agreement": agreement, "bias": bias}[sys.argv[1]]()
    finish()
