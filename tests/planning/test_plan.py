"""Plans, their advice, and the command line."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import acebandits as ace
from acebandits.planning import wording
from acebandits.planning.outcomes import Outcome, share_of
from acebandits.planning.report import arm_table
from acebandits.planning.runs import Runs
from acebandits.planning.schedule import Schedule
from acebandits.planning.wording import assumptions, on_moving_rates

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = {"per_day": 8000, "days": 28, "runs": 300, "policies": "tracking-thompson"}
TWO = "control,10000,300\nnew,10000,330\n"
UNSEEN = "control,0,0\nb,0,0\nc,,\n"


@pytest.fixture
def counts(tmp_path):
    def write(rows):
        (tmp_path / "arms.csv").write_text("variant,visitors,conversions\n" + rows)
        return tmp_path / "arms.csv"

    return write


@pytest.mark.parametrize(
    ("rows", "warned"), [("a,4500,136\nb,500,33\n", 1), ("a,20,1\nb,9,1\n", 0), (TWO + "c,0,0\n", 0)]
)
def test_a_badly_uneven_split_is_pointed_out(counts, rows, warned):
    plan = ace.plan(counts(rows), **QUICK | {"runs": 20})
    assert len(plan.to_dict()["cautions"]) == str(plan.document()).count("badly uneven") == warned


def test_the_required_size_in_each_form(counts):
    for options in ({"lift": "10%"}, {"epsilon": 0.003}):
        size = ace.plan(counts(TWO), **QUICK | {"runs": 20}, **options).required_size
        assert (size.per_arm, size.days) == (53_211, 14)
    plan = ace.plan(counts(TWO), **QUICK)
    assert (plan.epsilon, plan.size_for_leader.per_arm) == (0.0015, 53_211)
    assert plan.required_size.days > plan.ab_test.test_days == 28


def test_the_ab_test_costs_what_arithmetic_says():
    plan = ace.plan([0.3, 0.2], per_day=100, days=10, ab_days=1, value=7, runs=4000, policies="beta-thompson")
    [test], sizes, wins = plan.ab_tests, np.arange(1, 100)[:, None], np.arange(101)
    behind = binom.pmf(wins, sizes, 0.3) * binom.sf(wins * (100 - sizes) // sizes, 100 - sizes, 0.2)
    wrong = binom.pmf(sizes[:, 0], 100, 0.5) @ behind.sum(axis=1)
    for estimate, expected in (
        (test.chance_wrong, wrong),
        (test.conversions_lost, 5 + 90 * wrong),
        (test.money_lost, 7 * (5 + 90 * wrong)),
        (test.bad_days, 1 + 9 * wrong),
    ):
        assert estimate.mean == pytest.approx(expected, abs=4.5 * estimate.se)


def test_a_policy_that_takes_turns_is_certain_as_a_live_status_would_be():
    plan = ace.plan([0, 1], per_day=8, days=12, epsilon=0.1, runs=20, policies="explore-then-commit:m=500")
    agent, day = ace.Agent("explore-then-commit:m=500", ["0", "1"], epsilon=0.1, manual_updates=True), 0
    while agent.status().certain_arm is None:
        day += 1
        for decision in agent.choose_many(8):
            agent.observe(decision.id, float(decision.arm))
        agent.update()
    assert 1 < day < 12
    assert plan.policies[0].certain_by(0.5) == (day, day, day)


@pytest.mark.parametrize(
    ("rows", "options", "verdict", "words"),
    [
        (UNSEEN, {"baseline": "3%"}, "policy", "Run tracking-thompson for the 28 days"),
        (TWO, {"per_day": 1e7}, "ab_test", "A plain A/B test is the better choice"),
        (TWO, {"update_every": "28d"}, "ab_test", "A plain A/B test is the better choice"),
        (TWO, {"policies": "epsilon-greedy:rate=0.9"}, "ab_test", "A plain A/B test is the better choice"),
        (TWO, {"per_day": 100}, "too_little_traffic", "The traffic is too small to tell"),
        (UNSEEN, {"baseline": 0.03, "per_day": 100}, "too_little_traffic", "for a blind pick"),
        ("a,20000,600\nb,20000,900\n", {}, "already_settled", "ship 'b'"),
        ("a,40000,8000\nb,40000,7600\n", {"runs": 100}, "already_settled", "keep 'a'"),
        ("a,1e6,30000\nb,1e6,30200\n", {"runs": 20}, "already_settled", "'a', or ship the leader 'b'"),
        (UNSEEN, {"baseline": "3%", "lift": "400%", "runs": 20}, "already_settled", "No lift that matters is likely"),
        (UNSEEN, {"baseline": "3%", "policies": "kl-ucb", "ab_days": 28}, "ab_test", "kl-ucb is ruled out, as under a"),
    ],
)
def test_the_recommendation(counts, rows, options, verdict, words):
    plan = ace.plan(counts(rows), **QUICK | options)
    assert plan.advice.verdict == verdict
    assert words in plan.recommendation
    assert len(re.findall(r"\.( |$)", plan.recommendation)) in range(2, 7)
    assert not re.search(r"ε|epsilon(?!-)|regret|\barms?\b", plan.recommendation)
    assert ("--policy uniform" in plan.command) == (plan.advice.choice.kind == "ab_test")


def test_a_policy_that_fails_when_rates_move_is_never_advised(counts):
    plan = ace.plan(counts(UNSEEN), **QUICK | {"policies": "epsilon-greedy:rate=0.01", "runs": 600}, baseline="3%")
    assert plan.failure(plan.policies[0])
    assert plan.advice.choice.kind == "ab_test"
    both = ace.plan(counts(UNSEEN), **QUICK | {"policies": ["beta-thompson", "tracking-thompson"]}, baseline="3%")
    assert both.policies[0].lost.high < both.policies[1].lost.low
    assert both.advice.choice.policy == "tracking-thompson"
    assert "beta-thompson loses less if rates are steady, but" in on_moving_rates(both)


def test_traffic_is_not_blamed_for_a_test_that_was_cut_short(counts):
    greedy = {"policies": "epsilon-greedy:rate=0", "per_day": 3000, "days": 210, "ab_days": 1, "spread": "40%"}
    plan = ace.plan(counts(UNSEEN), **QUICK | greedy, update_every="1m", baseline="3%")
    assert plan.least_risk > 0.1
    assert plan.advice.verdict != "too_little_traffic"


def test_a_variant_that_has_never_converted_is_not_the_files_leader(counts):
    plan = ace.plan(counts("control,5000,150\nnew,0,0\n"), **QUICK | {"runs": 20})
    assert [outcome.name for outcome in plan.no_tests] == ["No test: keep 'control'"]


def test_it_says_why_to_test_where_shipping_untested_loses_less():
    plan = ace.plan(EXAMPLES / "headlines.csv", **QUICK)
    choice, untested, scenarios = plan.advice.choice, plan.no_tests[-1], plan.scenarios
    price = choice.lost.mean - untested.lost.mean
    gain = untested.lost.mean / 28 - 8000 * np.take_along_axis(scenarios.gaps, choice.runs.shipped[:, None], 1).mean()
    days = math.ceil(price / gain)
    assert (
        f"worth it if the winner stays up: on average, the better pick earns that back about {days} days"
        in plan.recommendation
    )


def test_a_plan_of_hours_is_a_plan_of_days_run_faster(counts):
    asked = QUICK | {"runs": 40, "baseline": "3%"}
    days = ace.plan(counts(UNSEEN), **asked | {"days": 14}, update_every="12h", window="1d")
    hours = ace.plan(
        counts(UNSEEN),
        **asked | {"days": None, "per_day": 192_000, "ab_days": 14 / 24},
        hours=14,
        update_every="30m",
        window="1h",
    )
    assert hours.policies[0].lost.mean == pytest.approx(days.policies[0].lost.mean, rel=0.15)
    assert hours.ab_test.bad_days.mean * 24 == pytest.approx(days.ab_test.bad_days.mean)
    assert hours.ab_test.name == "A/B test for 14 hours"
    assert "--planned 104000 --window 1h --update-every 30m" in hours.command


def test_frequent_updates_are_thinned_out_but_keep_up_with_what_is_known():
    times = Schedule.of(8000, 28, None, "1m", None).update_times
    assert len(times) < 300
    assert np.all(np.diff(times) <= np.maximum(0.04 * times[:-1] + 1, 6))
    assert Schedule.of(8000, 3, None, "daily", "36 hours").update_times.tolist() == [16_000]


def test_the_shorter_ab_test_is_the_cheapest_safe_one(counts):
    plan = ace.plan(counts(TWO), **QUICK)
    short = plan.ab_tests[1]
    assert short.lost.mean < plan.ab_test.lost.mean
    assert short.chance_wrong.mean <= 0.05
    for days in (short.test_days - 1, short.test_days + 1):
        other = ace.plan(counts(TWO), **QUICK, ab_days=days).ab_test
        assert other.lost.mean > short.lost.mean or other.chance_wrong.mean > 0.05


def test_the_best_variant_for_revenue_may_convert_less(tmp_path):
    (tmp_path / "arms.csv").write_text("variant,visitors,conversions,revenue\na,1e9,4e7,4e8\nb,1e9,2e7,8e8\n")
    keep = ace.plan(tmp_path / "arms.csv", metric="revenue", cap=1000, **QUICK | {"runs": 40}).no_tests[0]
    assert keep.conversions_lost.mean == pytest.approx(-0.02 * 224_000, rel=0.001)
    assert keep.money_lost.mean == pytest.approx(0.4 * 224_000, rel=0.001)


def test_the_lift_and_the_size_are_of_capped_revenue(tmp_path):
    # Every order is above the cap, so revenue is the cap times conversions.
    (tmp_path / "arms.csv").write_text("variant,visitors,conversions,revenue\na,1e4,300,3e10\nb,1e4,330,3.3e10\n")
    plan = ace.plan(tmp_path / "arms.csv", metric="revenue", cap=2e6, lift="10%", **QUICK | {"runs": 20})
    assert plan.epsilon == pytest.approx(0.003 * 2e6)
    assert plan.required_size.per_arm == plan.size_for_leader.per_arm == 53_211
    assert "counts as 2,000,000." in " ".join(assumptions(plan))


def test_the_figures_in_a_row_are_capped_alike(tmp_path):
    rows = ["control,5000", *(f"{arm},{10 + row % 3}" for arm in ("control", "new") for row in range(99))]
    (tmp_path / "arms.csv").write_text("\n".join(["variant,revenue", *rows]))
    plan = ace.plan(tmp_path / "arms.csv", **QUICK | {"runs": 100, "days": 2})
    _, _, mean, truth, _ = arm_table(plan).rows[0]
    low, high = map(float, truth.split(" to "))
    assert low <= float(mean) == 11.0 <= high
    assert "takes most from 'control': 82% of its revenue" in " ".join(assumptions(plan))


def test_quantiles_of_days_and_shares_have_exact_intervals():
    days = np.append(np.arange(1.0, 86), [np.inf] * 15)
    outcome = Outcome("", "policy", "", 0, Runs(*[days] * len(Runs._fields)), None)
    assert outcome.certain_by(0.5) == (50, 40, 61)
    assert outcome.certain_by(0.9) == (None, 84, None)
    assert share_of(np.zeros(100, bool)).high == pytest.approx(1 - 0.025**0.01)


def test_the_keys_of_a_mapping_are_labels(counts):
    asked = QUICK | {"runs": 20, "days": 3}
    [labelled] = ace.plan(counts(TWO), **asked | {"policies": {"ucb1": "tracking-thompson"}}).policies
    assert (labelled.name, labelled.policy) == ("ucb1", "tracking-thompson")
    assert labelled.lost.mean == ace.plan(counts(TWO), **asked).policies[0].lost.mean


def test_the_seed_alone_decides_the_numbers(counts):
    first, again, other = (
        ace.plan(counts(TWO), **QUICK | {"runs": 100}, seed=seed, workers=workers).to_dict()
        for seed, workers in ((3, 1), (3, 2), (4, 1))
    )
    assert first == again
    assert first["policies"] != other["policies"]


def test_runs_that_are_played_in_groups_keep_their_own_truths(monkeypatch, counts):
    monkeypatch.setattr("acebandits.planning.runs._COMPARISONS_AT_ONCE", 1000)
    plan = ace.plan(counts(UNSEEN), baseline="3%", **QUICK | {"runs": 22}, ab_days=28)
    runs = plan.ab_test.runs
    assert runs.lost == pytest.approx(224_000 * plan.scenarios.gaps.mean(axis=1), rel=0.02)
    assert runs.conversions_lost == pytest.approx(runs.lost)
    assert runs.lost_so_far[-1] == pytest.approx(runs.lost.mean())


@pytest.mark.parametrize(
    ("rows", "arguments", "words"),
    [
        (UNSEEN, [], "no visitors yet.*--baseline 3%"),
        ("a,50,0\nb,50,0\n", [], "no conversions yet.*--baseline 3%"),
        ("control,1000,30\n", [], "only one variant.*add a row"),
        (TWO, ["--control", "contrl"], "'contrl' is not an arm; did you mean 'control'"),
        (TWO, ["--lift", "0.05"], "give a percentage.*--epsilon"),
        (TWO, ["--lift", "0%"], "above 0"),
        (TWO, ["--lift", ""], "give a percentage"),
        (TWO, ["--lift", "5%", "--epsilon", "0.01"], "only one"),
        (TWO, ["--epsilon", "5"], "no variant can differ"),
        (TWO, ["--baseline", "3"], "below 100%"),
        (TWO, ["--update-every", "1"], "give a length such as"),
        (TWO, ["--update-every", "5w"], "would never come"),
        (TWO, ["--window", "28d"], "no window would close"),
        (TWO, ["--window", "3d", "--ab-days", "3"], "during the A/B test"),
        (TWO, ["--hours", "6"], "either --days or --hours"),
        (TWO, ["--ab-days", "29"], "from 1 to 28"),
        (TWO, ["--value", "nan"], "finite"),
        (TWO, ["--cap", "100"], "for revenue"),
        (TWO, ["--policy", "beta-thomson"], "did you mean"),
        ("".join(f"v{arm},100,3\n" for arm in range(51)), [], "limit is 50"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_gets_one_clear_line(cli, counts, rows, arguments, words):
    done = cli("plan", "--arms", counts(rows), "--per-day", 8000, "--days", 28, *arguments)
    assert (done.code, done.out) == (2, "")
    assert re.match(f"error: .*{words}", done.err.splitlines()[-1])


def test_names_alone_are_enough_with_a_baseline(counts, tmp_path):
    (tmp_path / "names.csv").write_text("variant\ncontrol\nb\nc\n")
    asked = QUICK | {"baseline": "3%", "days": 3, "runs": 20}
    assert ace.plan(tmp_path / "names.csv", **asked).to_dict() == ace.plan(counts(UNSEEN), **asked).to_dict()


def test_ratings_and_a_choice_of_metrics_are_refused():
    for file, words in (("ratings.csv", "use simulate"), ("shop.csv", "several metrics")):
        with pytest.raises(ace.InputError, match=words):
            ace.plan(EXAMPLES / file, **QUICK)


def test_the_default_plan_with_its_report(cli, counts, tmp_path):
    file = counts(TWO + "<script>alert(1)</script>,0,0\n")
    asked = ["plan", "--arms", file, "--per-day", 8000, "--days", 28, "--value", 40, "--runs", 200]
    found = json.loads(cli(*asked, "--json", "--out", tmp_path / "report").out)
    assert found == json.loads((tmp_path / "report" / "plan.json").read_text())
    _, thompson, floored, top_two = found["policies"]
    assert thompson["money_lost"]["mean"] == pytest.approx(40 * thompson["conversions_lost"]["mean"])
    assert thompson["saving_over_ab_test"]["low"] > floored["saving_over_ab_test"]["mean"] > 0
    assert thompson["chance_certain"]["high"] < top_two["chance_certain"]["mean"]
    page, printed = (tmp_path / "report" / "report.html").read_text(), cli(*asked).out
    assert page.count("<img") == 2
    assert "<script>" not in page
    assert printed.startswith(found["recommendation"]["text"])
    for text in (page, printed):
        assert "about 208,000 visitors a variant to tell 3% from 3.15%" in text
        assert "not within the plan" in text
        assert not re.search("ε|regret", text)


def test_proof_under_a_deterministic_policy_says_what_it_needs():
    plan = ace.plan([0.2, 0.4], per_day=200, days=4, lift="50%", policies=["ucb1", "beta-thompson"], runs=20)
    assert [each["needs_steady_rates"] for each in plan.to_dict()["policies"]] == [True, False]
    assert any("Under ucb1, arms are not drawn at random" in note for note in wording.assumptions(plan))
