"""How often the default 95% intervals for regret and N_ε hold the truth. Exits with 1 below 93%, or on a false ranking.

python benchmarks/intervals.py [PART ...]        # of: policies, commitment, random, endless, ranking

Each case plays one pool of runs. 2,000 studies are then drawn from the pool with replacement, half of each from the
runs with tilted starts, and each gets the interval that `simulate` would give it. The truth never comes from the
pool, so the pool's own error counts against the coverage.
"""

import math
import sys

import numpy as np
from scipy import signal, stats

import acebandits as ace
from acebandits.policies import catalogue, naming
from acebandits.policies.known_epsilon import KnownEpsilon

STUDIES, RUNS, TARGET = 2000, 1000, 0.93
# The means, the horizon, and the horizon that `exact` can reach when a policy depends on the order of its rewards.
BANDITS = [((0.6, 0.4), 100, 10), ((0.9, 0.6), 100, 10), ((0.3, 0.1, 0.1), 30, 8)]
EPSILONS = [0.1, 0.05, 0.02]
ORDERED = ("exp3", "gradient-bandit", "tsallis-inf")
MODELLED = ("contextual-thompson", "tracking-thompson")  # `exact` cannot follow these at all.
COMMITTING = ("explore-then-commit", "tuned-explore-then-commit", "horizon-explore-then-commit")
BETA_CELLS = 400


def final(found):
    """Regret, and then N_ε for each ε."""
    return np.append(found.regret.mean, found.sample_complexity.mean)


def interval(values, weight, least_rise, most):
    found, largest = ace.Estimate.of(values, weight), (weight * values.T).max(axis=1)
    return found.allowing_for_unseen(len(weight), found.mean, np.maximum(largest, least_rise), most)


def report(label, bandit, policy, truth, *, runs=RUNS, pool=50_000, **options):
    """Print and return the least coverage among the measures whose truth is known."""
    result = ace.simulate(bandit, policy, runs=pool, seed=1, times=[], **options)
    (found,), horizon = result, min(result.horizon, 1e12)
    values, weight = np.column_stack([found.runs.regret, found.runs.sample_complexity]), found.runs.weight
    gap = 1.0 if result.is_random else np.ptp(result.means)
    least_rise = np.append(found.unseen["regret"], found.unseen["sample_complexity"])
    most = horizon * np.append(gap, np.less(result.epsilons, gap - 1e-12))
    whole = interval(values, weight, least_rise, most)
    if np.all(found.regret.low == found.regret.high):  # It says that no run can differ.
        print(f"| {label} | {policy} | {horizon:g} | {runs} | {truth[0]:.5g} | certain | 0 |")
        return float(np.allclose(final(found), truth, rtol=1e-9))
    assert np.allclose(whole.high, np.append(found.regret.high, found.sample_complexity.high)), (
        "not simulate's interval"
    )

    rng, lows, highs = np.random.default_rng(0), [], []
    for _ in range(STUDIES):
        chosen = 2 * rng.integers(pool // 2, size=runs) + np.arange(runs) % 2
        study = interval(values[chosen], weight[chosen], least_rise, most)
        lows.append(study.low)
        highs.append(study.high)
    known, slack = ~np.isnan(truth), 1e-9 * np.maximum(truth, 1)  # `exact` leaves out the least likely states.
    covered = np.mean((lows <= truth + slack) & (truth - slack <= highs), axis=0)[known].min()
    widths = np.subtract(highs, lows)
    assert (widths[:, most > 0] > 0).all(), "an interval has no width"
    first = known.argmax()
    cells = [label, policy, f"{horizon:g}", runs, f"{truth[first]:.5g}", f"{covered:.1%}"]
    print("|", " | ".join(map(str, cells)), f"| ±{np.median(widths[:, first]) / 2 / truth[first]:.1%} |", flush=True)
    return covered


def policies():
    """Against `exact`. A policy that it can follow for few rounds or none faces 200,000 plain runs of another seed."""
    for means, horizon, short in BANDITS:
        for name in naming.names():
            policy = f"{name}:epsilon=0.05" if issubclass(catalogue.builtin_class(name), KnownEpsilon) else name
            options = {"epsilons": EPSILONS, "horizon": short if name in ORDERED else horizon}
            if name not in MODELLED:
                yield report(means, means, policy, final(ace.exact(means, policy, **options)[0]), **options)
            if name in ORDERED + MODELLED:
                options["horizon"] = horizon
                (plain,) = ace.simulate(means, policy, runs=200_000, seed=2, stress=False, times=[], **options)
                yield report(f"{means}, against plain runs", means, policy, final(plain), **options)


def sum_law(arm, pulls, cells):
    """The probability that the sum of an arm's rewards is 0, 1, 2, ... steps of 1/cells."""
    if isinstance(arm, float):
        law = np.zeros(pulls * cells + 1)
        law[::cells] = stats.binom.pmf(np.arange(pulls + 1), pulls, arm)
        return law
    if isinstance(arm, ace.Constant):
        return signal.unit_impulse(pulls * cells + 1, round(arm.mean * pulls * cells))
    one = np.diff(stats.beta.cdf((np.arange(cells + 2) - 0.5) / cells, arm.alpha, arm.beta))
    return np.fft.irfft(np.fft.rfft(one, pulls * cells + 1) ** pulls, pulls * cells + 1)


def committed(arms, pulls, horizon):
    """The closed form: each arm gets `pulls` rounds, and the first with the highest sum gets the rest."""
    cells = BETA_CELLS if any(isinstance(arm, ace.Beta) for arm in arms) else 1
    laws = np.array([sum_law(arm, pulls, cells) for arm in arms])
    at_most = laws.cumsum(axis=1)
    wins = [laws[a] @ ((at_most - laws)[:a].prod(axis=0) * at_most[a + 1 :].prod(axis=0)) for a in range(len(arms))]
    rounds, gaps = pulls + (horizon - pulls * len(arms)) * np.array(wins), ace.Bandit(arms).gaps
    return np.array([rounds @ gaps, *(rounds @ (gaps > epsilon + 1e-12) for epsilon in EPSILONS)])


def commitment():
    cases = [(means, means, policy) for means, *_ in BANDITS for policy in COMMITTING]
    others = {
        "(0.6, 0.35)": (0.6, 0.35),
        "(0.6, 0.3)": (0.6, 0.3),
        "constant 0.6, 0.45": (ace.Constant(0.6), 0.45),
        "Beta(3, 2), Beta(2, 2)": (ace.Beta(3, 2), ace.Beta(2, 2)),
        "two of 0.6, eight of 0.35": (0.6, 0.6, *[0.35] * 8),
    }
    for label, arms, policy in cases + [(label, arms, COMMITTING[0]) for label, arms in others.items()]:
        for horizon in (1e4,) if isinstance(arms[0], ace.Beta) else (1e5, 1e9):  # Beta rewards are drawn one by one.
            tuned = ace.simulate(arms, policy, horizon=horizon, runs=1)[0].policy
            truth = committed(arms, catalogue.as_policy(tuned).m, horizon)
            pool = 10_000 if isinstance(arms[0], ace.Beta) else 50_000
            yield report(label, arms, policy, truth, pool=pool, epsilons=EPSILONS, horizon=horizon)


def random():
    """Studies of 50 runs, against plain runs of another seed."""
    for arms, policy, horizon, plain_runs in [
        (2, "beta-thompson", 1000, 100_000),
        (5, "beta-thompson", 1000, 50_000),
        (2, "ucb1", 1000, 100_000),
        (2, "epsilon-greedy", 1000, 100_000),
        (2, "explore-then-commit", 100_000, 200_000),
        (5, "explore-then-commit", 100_000, 200_000),
    ]:
        bandit, options = ace.RandomBernoulli(arms), {"epsilons": EPSILONS, "horizon": horizon}
        (plain,) = ace.simulate(bandit, policy, runs=plain_runs, seed=2, stress=False, times=[], **options)
        yield report(f"{arms} uniform means", bandit, policy, final(plain), runs=50, pool=20_000, **options)


def endless():
    """N_ε over all time, against a separate simulator's values, which are good to 1%."""
    for policy, count in (("beta-thompson", 55.1), ("gaussian-thompson", 38.3)):
        options = {"pool": 30_000, "epsilons": 0.05, "horizon": math.inf}
        yield report((0.8, 0.7), (0.8, 0.7), policy, np.array([math.nan, count]), **options)


def ranking():
    """Explore-then-commit has ten times the regret of UCB1 here, all of it from 4 runs in a million."""
    for runs, seeds in ((30, 200), (100, 80)):
        options = {"epsilons": [], "horizon": 1e9, "runs": runs, "times": []}
        results = (ace.simulate([0.6, 0.3], [COMMITTING[0], "ucb1"], seed=seed, **options) for seed in range(seeds))
        wrong = sum(result.difference().regret.high < 0 for result in results)
        print(f"{runs} runs: explore-then-commit is called better than UCB1 in {wrong} of {seeds} studies")
        yield 1.0 if wrong <= 0.025 * seeds else 0.0


def main(*names):
    parts = {part.__name__: part for part in (policies, commitment, random, endless, ranking)}
    print("| bandit | policy | rounds | runs | truth | least coverage | half-width |\n" + "|---" * 7 + "|")
    return int(min(covered for name in names or parts for covered in parts[name]()) < TARGET)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
