"""Strides against exact play. Run: python benchmarks/strides.py speed|agreement|bias"""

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
STRIDING = [name for name in names() if striding(as_policy(name)) and name not in ("uniform", "fixed-split")]


def speed():
    table("1e9 rounds with N_ε", "policy", "tied arms, ms", "times stepping", "spread, ms", "times stepping")
    for policy in STRIDING:
        cells = []
        for bandit in (TIED, SPREAD):
            rounds, runs = (1e5, 4) if policy == "top-two-thompson" else (1e6, 16)
            stepping = 1e9 / rounds * seconds(ours(policy, bandit, rounds, 1, leaps=False, epsilons=[0.02]), 1)
            quick = seconds(ours(policy, bandit, 1e9, runs, epsilons=[0.02]), 1) / runs
            cells += [1e3 * quick, judged(policy, stepping / quick, at_least=1000)]
        row(policy, *cells)


def paired(policy, bandit, epsilon, horizon, runs, *, eager=False):
    """The relative excess of regret and of N_ε with strides, and its standard error, in percent."""
    # With each reward drawn by itself, both sides get the same ones, and most of the noise cancels.
    ace.Discrete.quick_sums_from = math.inf
    sides = []
    for strides in (True, False):
        options = Options(epsilons=(epsilon,), horizon=horizon, runs=runs, seed=1, strides=strides)
        job = Job.of(ace.Bandit(bandit), as_policy(policy), options)
        if eager and strides:
            job = replace(job, may_pack=False, eager_growth=striding(job.policy).growth)
        (collector := Collector(job)).add(play_runs(job, 0, runs))
        found = collector.result()
        assert found.strided == strides
        sides.append(np.c_[found.runs.regret, found.runs.sample_complexity] * found.runs.weight[:, None])
    excess = 100 * (sides[0] - sides[1]) / sides[1].mean(axis=0)
    return zip(excess.mean(axis=0).tolist(), (excess.std(axis=0) / math.sqrt(runs)).tolist(), strict=True)


def agreement():
    cases = {"tied": (TIED, 0.005), "click rates": (CLICKS, 0.001), "ratings": (RATINGS, 0.02)}
    headers = [f"{name}: {measure}" for name in cases for measure in ("regret", "N_ε")]
    table("Excess with strides from the first round, in %, over 100,000 rounds", "policy", *headers)
    for policy in STRIDING:
        found = [pair for case in cases.values() for pair in paired(policy, *case, 100_000, 48, eager=True)]
        # Beyond the bias that is allowed, a difference must be within four standard errors.
        limits = [0.3 + 4 * se for _, se in found]
        row(
            policy,
            *(
                f"{judged(policy, mean, '', -most, most)} ± {se:.2g}"
                for (mean, se), most in zip(found, limits, strict=True)
            ),
        )


def bias():
    table("Excess with strides, in %", "policy", "means", "ε", "rounds", "runs", "regret", "N_ε")
    for case in (
        ("gaussian-thompson", CLICKS.tolist(), 0.001, 600_000, 1500),
        ("imed", [0.05, 0.047], 0.001, 1_000_000, 1000),
        ("beta-thompson:min_share=0.01", [0.6, 0.6, 0.59], 0.001, 100_000, 10_000),
    ):
        row(*map(str, case), *(f"{judged(case[0], mean, '', -0.3, 0.3)} ± {se:.2g}" for mean, se in paired(*case)))


if __name__ == "__main__":
    {"speed": speed, "agreement": agreement, "bias": bias}[sys.argv[1]]()
    finish()
