"""The speed of a plan, the policies that suit one, and whether it fits live agents and real experiments.

python benchmarks/plan.py speed | live | policies | prior UPWORTHY_COUNTS.csv
"""

import sys
import time
from pathlib import Path

import numpy as np

import acebandits as ace
from acebandits.files.arms.files import read_totals_by
from acebandits.files.arms.totals import ArmTotals
from acebandits.planning.posterior import draw_rates

EXAMPLES = Path(__file__).parents[1] / "examples"
TRAFFIC = {"per_day": 8000, "days": 28}
CANDIDATES = [
    "tracking-thompson",
    "beta-thompson",
    "beta-thompson:min_share=0.05",
    "top-two-thompson",
    "student-thompson",
    "gaussian-thompson",
    "kl-maillard",
    "epsilon-greedy",
    "optimistic-epsilon-greedy",
    "kl-ucb",
    "ucb1",
]


def speed():
    cases = {
        "conversions": ("headlines.csv", TRAFFIC),
        "updates every minute, a window and a warm start": (
            "headlines.csv",
            TRAFFIC | {"update_every": "1m", "window": "90m", "warm_start": True},
        ),
        "revenue": ("shop.csv", TRAFFIC | {"metric": "revenue"}),
    }
    for label, (file, options) in cases.items():
        ace.plan(EXAMPLES / file, **options, runs=20).to_dict()  # Compile.
        wall, cpu = time.perf_counter(), time.process_time()
        ace.plan(EXAMPLES / file, **options).to_dict()
        print(f"{label}: {time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU)")


def live(runs=300):
    """The plan's experiments again, each by a real agent on the same true rates."""
    sys.path.append(str(EXAMPLES.parent / "tests"))
    from planning.live_runs import compared

    usual = {"per_day": 1200, "days": 8, "lift": "38%", "policies": "tracking-thompson", "runs": int(runs)}
    floor = "beta-thompson:min_share=0.1"
    cases = {
        "tracking, daily updates": {},
        "tracking, a window of 2 days and a warm start": {"window": "2d", "warm_start": True, "lift": "200%"},
        "a floor, 8 hours, updates every 5 minutes": {
            "days": None,
            "hours": 8,
            "per_day": 28_800,
            "update_every": "5m",
            "policies": floor,
        },
        "tracking, under a weekday cycle": {"traffic": "cycle", "runs": 2 * int(runs)},
        "Thompson sampling, under a common decline": {
            "traffic": "decline",
            "runs": 2 * int(runs),
            "policies": "beta-thompson",
        },
        "A/B test for 6 days": {"ab_days": 6},
        "tracking revenue": {"arms": EXAMPLES / "shop.csv", "metric": "revenue", "lift": "100%"},
    }
    print("| plan / live | lost | chance of proof | ends badly | largest z |\n" + "|---" * 5 + "|")
    for label, options in cases.items():
        traffic = options.pop("traffic", "steady")
        plan = ace.plan(**{"arms": EXAMPLES / "headlines.csv"} | usual | options)
        planned, real = compared(plan, plan.ab_test if "ab_days" in options else plan.policies[0], traffic)
        error, (lost, _, _, proof, wrong) = (
            ace.Estimate.of(real - planned),
            zip(planned.mean(0), real.mean(0), strict=True),
        )
        cells = ["{:.1f} / {:.1f}".format(*lost), *("{:.1%} / {:.1%}".format(*pair) for pair in (proof, wrong))]
        print(f"| {label} | {' | '.join(cells)} | {np.max(abs(error.mean) / (error.se + 1e-12)):.1f} |", flush=True)


def policies(*candidates):
    unseen = ArmTotals("successes", "conversions", tuple("ABCD"), np.full(4, np.nan), np.zeros(4), np.zeros(4))
    cases = {f"four new arms near {rate}": (unseen, {"baseline": rate}) for rate in ("1%", "3%", "5%")}
    cases["revenue"] = (EXAMPLES / "shop.csv", {"metric": "revenue"})
    for label, (arms, options) in cases.items():
        found = ace.plan(arms, policies=candidates or CANDIDATES, runs=1000, **TRAFFIC, **options)
        print(f"\n{label}: lost, lost at worst, ends on a bad arm, certain within the plan")
        for outcome in (*found.policies, *found.ab_tests):
            shares = f"{outcome.chance_wrong.mean:6.1%} {outcome.chance_certain.mean:6.1%}"
            print(f"  {outcome.name:44} {outcome.lost.mean:8,.0f} {outcome.at_worst.lost.mean:8,.0f} {shares}")


def prior(path):
    """Hide each test's last arm. How often do its clicks fall in the range that the other arms predict?"""
    rng, ranks = np.random.default_rng(1), []
    tests = list(read_totals_by(path, "clickability_test_id").values())
    for test in tests[:1000]:
        shown = np.arange(len(test.names)) < len(test.names) - 1
        if (test.successes * shown).any():
            rates = draw_rates(test.successes * shown, test.counts * shown, 0.15, None, 1000, rng)[:, -1]
            clicks = rng.binomial(int(test.counts[-1]), rates) + rng.uniform(-0.5, 0.5, len(rates))
            ranks.append(np.mean(clicks < test.successes[-1] + rng.uniform(-0.5, 0.5)))
    for level in (0.5, 0.8, 0.95):
        held = np.mean(np.abs(np.array(ranks) - 0.5) <= level / 2)
        print(f"the {level:.0%} range held the hidden arm in {held:.1%} of {len(ranks):,} tests")


if __name__ == "__main__":
    {"speed": speed, "live": live, "policies": policies, "prior": prior}[sys.argv[1]](*sys.argv[2:])
