"""Every policy and feature, small and large, from Python and the command line. Exits with 1 if a target is missed.

python benchmarks/everything.py [start] [policies] [commands] [stepping] [features] [scaling]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from baselines import by_pymab
from timing import CLICKS, SPREAD, command, figure, finish, judged, ours, process, row, seconds, table

import acebandits as ace
from acebandits.limits import MAX_TRACKED_ARMS
from acebandits.policies.catalogue import as_policy
from acebandits.policies.naming import names
from acebandits.policies.posterior import PosteriorPolicy
from acebandits.simulation.fast.selection import can_leap

SMALL = ("simulate", "--means", "0.6,0.4,0.3", "--policy", "gaussian-thompson", "--epsilon", 0.05, "--seed", 1)
PYMAB_ROUNDS = 300  # Its rounds all cost the same, and with many arms they are slow.
RNG = np.random.default_rng(7)
# A bandit, a horizon and the runs. None of these was used in tuning.
SHAPES = {
    "2 arms, a near tie": (np.array([0.31, 0.312]), 5000, 48),
    "8 arms near 1%": (RNG.uniform(0.007, 0.013, 8), 5000, 48),
    "100 arms": (RNG.uniform(0, 1, 100), 5000, 8),
    "10,000 arms": (RNG.uniform(0, 1, 10_000), 12_000, 1),
}
FAMILIES = (ace.EliminationPolicy, ace.IndexPolicy, PosteriorPolicy, ace.WeightsPolicy, ace.Policy)
# Only these may be over five times slower than the quickest of their family.
REASONS = {
    "bayes-ucb": "a Beta quantile in each round",
    "beta-thompson": "two gamma draws for each arm, and logarithms in its density",
    **dict.fromkeys(("exp3", "gradient-bandit", "tsallis-inf"), "its state changes in each round, so it only steps"),
    **dict.fromkeys(("imed", "paced-imed"), "logarithms for each arm in each round, and it can neither leap nor pack"),
    "contextual-thompson": "it updates a regression in each round, so it only steps",
    "kl-ucb": "it inverts kl for each arm in each round",
    **dict.fromkeys(("lin-ucb", "ucb-v"), "it can neither leap nor pack"),
    "student-thompson": "it can neither leap nor pack, and its heavy tails make a long integral",
    "top-two-thompson": "it can neither leap nor pack, and needs its challengers' probabilities far into the tails",
}


def start():
    table("Starting up, threads and memory", "what", "measured")
    with tempfile.TemporaryDirectory() as empty:
        time, _ = command(*SMALL, NUMBA_CACHE_DIR=empty)
    row("the first run ever", judged("first run", time, " s", at_most=25))
    for label, arguments, limit in [
        ("a small later run", (*SMALL, "--horizon", 1000), 2),
        ("`--help`", ["--help"], 0.4),
    ]:
        row(label, judged(label, min(command(*arguments)[0] for _ in range(4)), " s", at_most=limit))
    one, two = (seconds(ours("gaussian-thompson", SPREAD, 10_000, 4000, epsilons=[0.018], workers=n)) for n in (1, 2))
    row("two threads against one", judged("threads", one / two, at_least=1.8))
    short, long = (command(*SMALL, "--horizon", horizon)[1] for horizon in (1e4, 1e12))
    row("memory at 1e4 rounds", f"{figure(short)} MB")
    row("memory at 1e12 rounds", judged("memory", long, " MB", at_most=1.1 * short))


def policies():
    table("Each policy with N_ε (ns a round), and its least lead over pymab's regret alone", "policy", *SHAPES, "lead")
    families = {family: {} for family in FAMILIES}
    for name in names():
        paces, leads = [], []
        families[next(family for family in FAMILIES if isinstance(as_policy(name), family))][name] = paces
        for means, horizon, runs in SHAPES.values():
            if name == "tracking-thompson" and len(means) > MAX_TRACKED_ARMS:
                paces.append(np.nan)
                continue
            paces.append(seconds(ours(name, means, horizon, runs, epsilons=[0.001]), 2) / runs / horizon * 1e9)
            if name in by_pymab.COUNTERPARTS and (name != "moss" or len(means) <= PYMAB_ROUNDS):
                theirs = seconds(by_pymab.simulator(name, means, PYMAB_ROUNDS, 1), 1) / PYMAB_ROUNDS * 1e9
                leads.append(theirs / paces[-1])
        row(name, *paces, judged(f"{name} against pymab", min(leads), at_least=1) if leads else "")
    table("Far behind the quickest of their family", "policy", "at worst", "reason")
    for members in families.values():
        for name, paces in members.items():
            behind = np.nanmax(paces / np.nanmin(list(members.values()), axis=0))
            if behind > 5 or name in REASONS:
                most = np.inf if name in REASONS else 5
                row(name, judged(f"{name} in its family", behind, at_most=most), REASONS.get(name, ""))


def commands():
    """pymab has no command line, so its side is the shortest script that does the job."""
    means, horizon = SHAPES["8 arms near 1%"][0].round(5).tolist(), 10_000
    title = f"A new process on one thread, 8 arms near 1%, {horizon:,} rounds (seconds): ours with N_ε, pymab without"
    table(title, "policy", "ours, 20 runs", "pymab", "lead", "ours, 1 run", "pymab", "level at, rounds in all")
    for name in by_pymab.COUNTERPARTS:
        line = ("simulate", "--means", ",".join(map(str, means)), "--policy", name, "--epsilon", 0.001, "--workers", 1)
        times = []
        for runs in (20, 1):
            script = f"from baselines import by_pymab; by_pymab.simulator({name!r}, {means}, {horizon}, {runs})()"
            times.append(min(command(*line, "--horizon", horizon, "--runs", runs)[0] for _ in range(3)))
            times.append(min(process("-c", script, PYTHONPATH=str(Path(__file__).parent))[0] for _ in range(2)))
        many, their_many, one, their_one = times
        level = horizon * (1 + 19 * (one - their_one) / (their_many - their_one - (many - one)))
        lead = judged(f"{name} as a command", their_many / many, at_least=1)
        row(name, many, their_many, lead, one, their_one, f"{round(level, -3):,.0f}")


def stepping():
    bandits = {"tied arms": [0.5, 0.5, 0.5], "tied constants": [1, 1, 1], "40 tied arms": [0.5] * 40}
    table("Where little can be skipped: the time with leaps over the time without", "policy", *bandits)
    for name in filter(lambda name: can_leap(as_policy(name)), names()):
        ratios = []
        for means in bandits.values():
            on, off = (seconds(ours(name, means, 20_000, 16, epsilons=[0.01], leaps=leaps)) for leaps in (True, False))
            ratios.append(judged(f"{name} stepping", on / off, at_most=1.1))
        row(name, *ratios)


def features():
    table("Features, from Python", "job", "seconds")
    means = SPREAD[::3]
    kinds = {
        "Bernoulli": means,
        "constant": list(map(ace.Constant, means)),
        "ratings": [ace.Discrete([1, 2, 3, 4, 5], [1 - mean, 0.2, 0.2, 0.2, mean]) for mean in means],
        "10,000 observed values": [ace.Discrete(RNG.beta(2 * mean, 2 - 2 * mean, 10_000)) for mean in means],
        "Beta": [ace.Beta(2 * mean, 2 - 2 * mean) for mean in means],
        "Gaussian": [ace.Gaussian(mean, 0.5) for mean in means],
    }
    jobs = {
        f"4 arms, {kind}, 1,000 runs of 1e5 rounds": ours("gaussian-thompson", arms, 10**5, 1000, epsilons=None)
        for kind, arms in kinds.items()
    }
    jobs["1 run of 1,000 rounds"] = ours("beta-thompson", CLICKS, 1000, 1, epsilons=[0.001])
    jobs["a million runs of 100 rounds"] = ours("beta-thompson", [0.6, 0.4], 100, 10**6, epsilons=[0.05])
    for batch, delay, horizon in [(10, 0, 1e4), (1, 100, 1e4), (1e4, 0, 1e6), (1e10, 0, 1e12)]:
        label = f"1,000 runs of {horizon:.0e} rounds, batch {batch:g}, delay {delay}"
        jobs[label] = ours("beta-thompson", CLICKS, horizon, 1000, epsilons=[0.001], batch=batch, delay=delay)
    jobs["`exact`, three arms, 100 rounds"] = lambda: ace.exact([1, 0, 1], "gaussian-thompson", epsilons=[0.018])
    jobs["`bounds`, 10,000 arms"] = lambda: ace.bounds(SHAPES["10,000 arms"][0], epsilons=[0.01])
    for label, job in jobs.items():
        row(label, seconds(job, 1 if "million" in label else 2))
    with tempfile.TemporaryDirectory() as folder:
        for runs in (1000, 10**6):
            result = ours(["beta-thompson", "ucb1"], [0.6, 0.4], 30, runs, epsilons=None)()
            places = (Path(folder, f"{runs}-{number}") for number in range(9))
            row(f"save and load, {runs:,} runs", seconds(lambda r=result, p=places: _round_trip(r, next(p)), 1))
            row(f"plots and report, {runs:,} runs", seconds(lambda r=result, p=places: r.report(next(p)), 1))
        table("Commands, each in a new process", "command", "seconds", "MB")
        examples = Path(__file__).parent.parent / "examples"
        for arguments in [
            ("simulate", "--arms", examples / "headlines.csv", "--policy", "beta-thompson"),
            ("exact", "--means", "1,0,1", "--policy", "gaussian-thompson"),
            ("bounds", "--means", "0.6,0.4", "--epsilon", 0.05),
            ("policies",),
            ("plan", "--arms", examples / "headlines.csv", "--per-day", 8000, "--days", 28),
            ("audit", examples / "decisions.csv"),
        ]:
            command(*arguments)
            row(f"`{arguments[0]}`", *command(*arguments))
        with tempfile.TemporaryDirectory() as empty:
            time, memory = command("reproduce", "--out", Path(folder, "paper"), NUMBA_CACHE_DIR=empty)
        row("`reproduce`, compiling too", judged("reproduce", time, "", at_most=120), memory)


def _round_trip(result, path):
    result.save(path)
    ace.load(path)


def scaling():
    table("Ten times the size", "what grows", "time", "memory")
    with tempfile.TemporaryDirectory() as folder:

        def file(name, header, rows):
            Path(folder, name).write_text("\n".join([header, *rows]))
            return Path(folder, name)

        def arms(policy, count):
            path = file(f"{count}.csv", "mean", map(str, RNG.uniform(0, 1, count)))
            return ("simulate", "--arms", path, "--policy", policy, "--epsilon", 0.01, "--horizon", 20_000, "--runs", 4)

        def rows(count):
            lines = (f"{'ABC'[number % 3]},{int(luck < 0.3)}" for number, luck in enumerate(RNG.random(count)))
            return ("simulate", "--arms", file(f"{count}.csv", "arm,reward", lines), "--policy", "ucb1", "--runs", 2)

        pairs = {
            f"1,000 to 10,000 arms, {policy}": [arms(policy, count) for count in (1000, 10_000)]
            for policy in ("beta-thompson", "ucb1", "softmax", "set-epsilon-greedy")
        }
        pairs["1e5 to 1e6 runs"] = [(*SMALL, "--horizon", 100, "--runs", runs) for runs in (1e5, 1e6)]
        pairs["5e5 to 5e6 rows of rewards"] = [rows(count) for count in (500_000, 5_000_000)]
        for label, (small, large) in pairs.items():
            command(*small)
            ratios = np.divide(command(*large), command(*small))
            row(label, *(judged(label, ratio, at_most=12) for ratio in ratios))


if __name__ == "__main__":
    for section in sys.argv[1:] or ["start", "policies", "commands", "stepping", "features", "scaling"]:
        globals()[section]()
    finish()
