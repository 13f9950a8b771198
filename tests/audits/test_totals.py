"""Audits of totals, of costs, and of logs that other systems write."""

import json
from dataclasses import replace

import numpy as np
import pytest

import acebandits as ace
from acebandits.audits.costs import Regret

DAYS = "date,variant,visitors,conversions\n" + "".join(
    f"2026-03-0{day},control,900,{old}\n2026-03-0{day},new,100,{new}\n"
    for day, (old, new) in enumerate([(27, 7), (28, 6), (26, 7), (27, 6), (28, 7)], 1)
)


def means(found):
    return [arm.mean for arm in found.status.arms]


def test_totals_by_day(file, cli):
    found = ace.audit(file(DAYS))
    assert (found.kind, found.decisions, found.leader) == ("totals", 5000, "new")
    assert means(found) == pytest.approx([136 / 4500, 33 / 500])
    assert not found.split.consistent
    assert "'control' had 90% and 'new' had 10%" in found.cautions[0]
    run = cli("audit", file(DAYS), "--expected-split", "90,10")
    assert "trials from 'visitors'; arms compared within each 'date'" in run.err
    assert "agree with the expected split" in run.out
    assert "split evenly" not in run.out


@pytest.mark.parametrize(
    "split", ["90,10", "90/10", "90%,10%", "new=1,control=9", {"new": 0.1, "control": 0.9}, [9, 1]]
)
def test_ways_to_give_the_expected_split(file, split):
    assert ace.audit(file(DAYS), expected_split=split).split.expected == pytest.approx((4500, 500))


def test_a_split_that_is_not_the_expected_one_withholds_the_leader(file):
    found = ace.audit(file(DAYS), expected_split="80,20")
    assert (found.trusted, found.leader, found.regret) == (False, None, None)
    assert found.split.chi_square == pytest.approx(500**2 / 4000 + 500**2 / 1000)
    log = file("arm,reward\n" + "a,1\na,0\nb,0\n" * 200)
    assert ace.audit(log, expected_split="2,1").target.snips == pytest.approx(0.25)
    assert not ace.audit(log, expected_split="even").trusted


def test_days_undo_simpsons_paradox(file):
    text = "day,variant,visitors,orders\n1,A,9000,900\n1,B,1000,130\n2,A,1000,20\n2,B,9000,450"
    found = ace.audit(file(text))
    assert means(found) == pytest.approx([0.092, 0.058])
    assert (found.leader, found.status.arms[1].lift.estimate) == ("B", pytest.approx(0.03))
    assert found.status.arms[1].lift.low > 0


@pytest.mark.parametrize("date", ["{}.3.2026", "{} Mar 2026"])
def test_the_present_is_the_latest_date_in_whatever_order(file, date):
    rows = [f"{date},A,9000,900\n{date},B,9000,{1500 if day < 15 else 700}\n".format(day, day) for day in range(1, 21)]
    found = ace.audit(file("date,variant,visitors,orders\n" + "".join(rows[::-1])))
    assert (found.moving, found.leader) == (True, "A")


@pytest.mark.parametrize(
    ("totals", "options"),
    [
        ("arm,1,2,3\nA,30,0,90\nB,60,60,0", {}),
        ("arm,rating,count\nA,1,30\nA,3,90\nB,1,60\nB,2,60", {"reward_range": (1, 3)}),
    ],
)
def test_totals_say_what_their_rows_would(file, totals, options):
    rows = "arm,reward\n" + "A,1\n" * 30 + "A,3\n" * 90 + "B,1\nB,2\n" * 60
    found, expected = ace.audit(file(totals), **options), ace.audit(file(rows), reward_range=(1, 3), steady=True)
    for arm, other in zip(found.status.arms, expected.status.arms, strict=True):
        assert (arm.mean, arm.low, arm.high, arm.shortfall) == pytest.approx(
            (other.mean, other.low, other.high, other.shortfall)
        )


def test_a_day_with_more_clicks_than_impressions_keeps_the_totals(file):
    text = "Ad name,Day,Impressions,Clicks\nFox,1,400,12\nOwl,1,1,2\nFox,2,200,5\nOwl,2,500,9"
    assert means(ace.audit(file(text))) == pytest.approx([17 / 600, 11 / 501])


def test_revenue_totals_need_a_range(file):
    path = file("variant,visitors,orders,revenue\nA,1000,10,500\nB,1000,20,900")
    with pytest.raises(ace.InputError, match="reward_range="):
        ace.audit(path, reward="revenue")
    assert means(ace.audit(path, reward="revenue", reward_range=(0, 200))) == pytest.approx([0.5, 0.9])


def test_a_visitors_own_totals_are_one_decision(file):
    found = ace.audit(file("user_id,variant,views,clicks\n1,A,100,100\n2,A,1,0\n3,B,4,1\n4,B,0,0"))
    assert (found.kind, means(found)) == ("log", [0.5, 0.25])


@pytest.mark.parametrize("column", ["sessions", "score", "name", "group", "p", "cost"])
def test_a_logs_documented_names_win_over_other_usual_ones(file, column):
    found = ace.audit(file(f"item_id,click,{column}\n" + "a,1,3\nb,0,4\na,0,5\nb,0,3\n"))
    assert (found.kind, means(found)) == ("log", [0.5, 0])


def test_the_reward_is_not_also_the_arm(file):
    path = file("banner_id,action\n" + "A,1\nB,1\nB,1\n" + "A,0\n" * 4 + "B,0\n" * 3)
    with pytest.raises(ace.InputError, match='`reward="action"`'):
        ace.audit(path)
    found = ace.audit(path, reward="action")
    assert means(found) == [0.2, 0.4]
    assert "arms named by 'banner_id'; one reward a row from 'action'" in found.columns


def test_less_cost_is_better(file, cli):
    lines = [
        {"_label_cost": -(row % 10 < rate), "_label_probability": 0.5, "_label_Action": arm}
        for row in range(100)
        for arm, rate in ((1, 8), (2, 1))
    ]
    found = ace.audit(file("\n".join(map(json.dumps, lines)), "costs.jsonl"), target=1)
    assert (found.leader, means(found), found.target.snips) == ("1", pytest.approx([-0.8, -0.1]), pytest.approx(-0.8))
    assert found.target.doubly_robust_low < -0.8 < found.target.doubly_robust_high
    run = json.loads(cli("audit", file(DAYS), "--minimise", "--json").out)
    new = run["arms"][1]
    assert (run["leader"], new["mean"]) == ("control", pytest.approx(0.066))
    assert new["low"] < 0.066 < new["high"]
    assert new["lift"]["low"] < new["lift"]["estimate"] == pytest.approx(0.066 - 136 / 4500)


def test_rounded_probabilities_are_allowed_for_but_lost_rows_are_not(file):
    def split(counts, logged):
        rows = "".join(f"v{arm},{p},0\n" * count for arm, (count, p) in enumerate(zip(counts, logged, strict=True)))
        return ace.audit(file("arm,probability,reward\n" + rows)).split

    assert split([200] * 7, [0.14] * 7).expected == pytest.approx([200] * 7)
    assert not split([200] * 6, [0.14] * 6).consistent
    assert split([12_500, 87_500], [0.12, 0.88]).rounded
    assert not split([14_000, 86_000], [0.12, 0.88]).consistent
    assert not split([10_450, 89_550], [0.1, 0.9]).consistent


def test_a_stray_spelling_is_not_an_arm_unless_the_user_says_so(file):
    path = file("group,converted\n" + "control,0\nnew,1\n" * 2 + "Control.,1")
    with pytest.raises(ace.InputError, match='`arm="group"` to keep them apart'):
        ace.audit(path)
    assert len(ace.audit(path, arm="group").status.arms) == 3


def test_daily_counts_are_not_taken_for_rewards(file):
    with pytest.raises(ace.InputError, match='`trials_column="Besökare"`'):
        ace.audit(file(DAYS.replace("visitors,conversions", "Besökare,conversion")))


def test_every_user_saw_both_arms(file):
    rows = "".join(f"{user},{arm},{user % 2}\n" for arm in ("control", "new") for user in range(20))
    assert "Every one of the 20 units saw both arms" in ace.audit(file("user_id,arm,reward\n" + rows)).cautions[-1]


def test_the_lift_within_days_covers_the_truth_while_rates_and_split_move():
    from acebandits.audits.judging import judge_totals
    from acebandits.audits.options import AuditOptions
    from acebandits.audits.totals import Totals

    random, misses = np.random.default_rng(1), 0
    day, arm = np.indices((6, 2)).reshape(2, -1)
    pulls = np.where(arm, 200 + 300 * day, 1800 - 300 * day)
    for _ in range(40):
        sums = random.binomial(pulls, 0.3 - 0.04 * day + 0.02 * arm)
        cells, moments = np.array([0 * day, day, arm]), np.array([pulls, sums, sums], dtype=float)
        totals = Totals("t", ("a", "b"), (0, 1), cells, moments, (), "day", False)
        lift = judge_totals(totals, AuditOptions()).status.arms[1].lift
        misses += lift.low is not None and not lift.low < 0.02 < lift.high
    assert misses <= 9  # At the full 5%, more happens once in 50,000 seeds.


def test_the_check_of_a_fixed_split_is_pearsons():
    from scipy.stats import chisquare

    from acebandits.audits.split import check_counts

    pulls, shares = np.array([480, 330, 190]), np.array([0.5, 0.3, 0.2])
    found = check_counts(pulls, shares)
    assert (found.chi_square, found.p_value) == pytest.approx(tuple(chisquare(pulls, 1000 * shares)))


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [(0, 172.4, "0 to 172"), (0.04, 20_849, "0 to 20,800"), (0.0012, 0.03456, "0.0012 to 0.0346")],
)
def test_the_limits_on_the_cost_are_rounded_alike(file, low, high, text):
    assert f"lost {text} conversions" in " ".join(
        str(replace(ace.audit(file(DAYS)), regret=Regret(low, high, False))).split()
    )
