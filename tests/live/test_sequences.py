import numpy as np
import pytest
from scipy.stats import norm

from acebandits import InputError
from acebandits.inference import evidence, sequences, wording
from acebandits.inference.sequential import SequentialTest
from acebandits.inference.status import status


def clicks(probabilities, pulls, sums):
    probabilities, pulls, sums = (np.array(x, dtype=float) for x in (probabilities, pulls, sums))
    return evidence.of_groups(probabilities, pulls, sums, sums)


def test_rows_groups_and_late_rewards_give_the_same_evidence():
    random = np.random.default_rng(1)
    whole, late, grouped = evidence.empty(3), evidence.empty(3), evidence.empty(3)
    for policy in map(np.array, ([0.2, 0.3, 0.5], [0.9, 0.0, 0.1], [0.0, 1.0, 0.0])):
        arms, rewards, rows = random.choice(3, 50, p=policy), random.random(50), np.tile(policy, (50, 1))
        whole += evidence.of_decisions(arms, rows, evidence.amounts(rewards))
        late += evidence.of_decisions(arms, rows, evidence.amounts(np.full(50, np.nan)))
        late += evidence.of_decisions(arms, rows, np.array([np.zeros(50), np.ones(50), rewards, rewards**2]))
        grouped += evidence.of_groups(policy, *(np.bincount(arms, rewards**k, 3) for k in range(3)))
    np.testing.assert_allclose(late, whole)
    np.testing.assert_allclose(grouped, whole)


def test_limits_are_where_the_real_wealth_has_won():
    """Multiply the bets out one by one, with no sums and no inequality."""
    random = np.random.default_rng(2)
    first = random.uniform(0.05, 0.95, 3000)
    arms = (random.random(3000) > first).astype(int)
    rewards = random.beta(np.where(arms, 1, 2), 20)
    totals = evidence.of_decisions(arms, np.column_stack([first, 1 - first]), evidence.amounts(rewards))
    rungs = np.arange(20)[:, None]

    def best_bet(steps):
        wealth = np.log1p(0.75 / 2.0**rungs * steps).sum(axis=1, keepdims=True)
        return (wealth + np.log(4 / (rungs + 4) / (rungs + 5))).max()

    low, high = sequences.mean_limits(totals)
    for steps in (rewards[arms == 0] - low[0], high[0] - rewards[arms == 0]):
        # At a fifth less than the margin it has not: little is lost by keeping only sums.
        assert best_bet(steps - steps.mean() / 5) < np.log(80) <= best_bet(steps)


@pytest.mark.parametrize("rate", [0.01, 0.5, 0.99])
def test_width_is_within_a_small_factor_of_a_fixed_sample_interval(rate):
    totals = clicks([0.5, 0.5], [1e5, 1e5], [1e5 * rate] * 2)
    fixed = 2 * 1.96 * np.sqrt(rate * (1 - rate) / 1e5)
    low, high = sequences.mean_limits(totals)
    compared = sequences.differences(totals, SequentialTest(2))
    assert 1.5 < (high - low)[0] / fixed < 2.3
    assert 1.5 < (compared.high - compared.low)[0, 1] / (fixed * np.sqrt(2)) < 2


def test_width_follows_the_variance_and_not_only_the_mean():
    pulls = np.full(2, 1e4)
    low, high = sequences.mean_limits(evidence.of_groups(np.full(2, 0.5), pulls, pulls / 2, pulls * [0.5, 0.2501]))
    assert (high - low)[1] < (high - low)[0] / 10


def test_every_look_is_covered_while_good_news_comes_first():
    random, means, runs = np.random.default_rng(3), np.array([0.3, 0.2]), 200
    totals, wrong = np.zeros((runs, *evidence.empty(2).shape)), np.zeros(runs, dtype=bool)
    held = []
    for _ in range(400):
        leader = np.nan_to_num(sequences.means(totals)).argmax(axis=1)
        policy = 0.2 + 0.6 * np.eye(2)[leader]
        pulls = random.multinomial(5, policy)
        sums = random.binomial(pulls, means)
        # Failures are counted as decisions now, and as rewards twenty looks later.
        failures = evidence.of_groups(policy, pulls - sums, 0 * sums, 0 * sums)
        held.append(failures * (np.arange(evidence.FIELDS) >= evidence.RECEIVED))
        totals += evidence.of_groups(policy, pulls, sums, sums) - held[-1]
        totals += held.pop(0) if len(held) > 20 else 0
        (low, high), compared = sequences.mean_limits(totals), sequences.differences(totals, SequentialTest(2))
        wrong |= ((means < low) | (high < means)).any(axis=1)
        wrong |= (compared.low > means[:, None] - means + 1e-12).any(axis=(1, 2))
    assert wrong.mean() <= 0.05
    assert np.median(high - low) < 0.2


def test_common_drift_fools_plain_means_but_not_the_lift():
    # B is always 0.005 better, but gets most of its traffic on the quiet days.
    totals = clicks([0.9, 0.1], [9e5, 1e5], [9e5 * 0.03, 1e5 * 0.035])
    totals += clicks([0.1, 0.9], [1e5, 9e5], [1e5 * 0.01, 9e5 * 0.015])
    found = status(totals, ["A", "B"], epsilon=0.001)
    assert found.arms[0].low > found.arms[1].high
    assert 0 < found.arms[1].lift.low < 0.005 < found.arms[1].lift.high
    assert found.arms[1].lift.estimate == pytest.approx(0.005)
    assert (found.certain_arm, found.assumes_steady_rates) == ("B", False)
    assert status(totals, ["A", "B"], epsilon=0.001, steady=True).certain_arm == "B"


def test_a_late_arm_is_compared_only_with_its_own_time():
    totals = evidence.widened(clicks([1], [1e6], [5e4]), 2) + clicks([0.5, 0.5], [1e5, 1e5], [1000, 1500])
    found = status(totals, ["old", "new"], epsilon=0)
    assert (found.certain_arm, found.assumes_steady_rates) == ("new", False)


def test_a_deterministic_policy_is_compared_as_if_rates_were_steady():
    totals = clicks([1, 0], [1000, 0], [600, 0]) + clicks([0, 1], [0, 1000], [0, 300])
    found = status(totals, ["A", "B"], epsilon=0.01)
    assert (found.certain_arm, found.assumes_steady_rates) == ("A", True)
    assert status(totals, ["A", "B"], epsilon=0.01, steady=False).certain_arm is None


def test_a_retired_arm_is_neither_a_rival_nor_an_answer():
    totals = clicks([1 / 3] * 3, [1e4] * 3, [9000, 5000, 1000])
    found = status(
        totals,
        list("ABC"),
        epsilon=0.01,
        available=np.array([False, True, True]),
        probabilities=np.array([0, 0.9, 0.1]),
    )
    assert (found.certain_arm, found.arms[0].shortfall) == ("B", None)
    assert 0.04 < found.policy_gap < 0.045


def test_status_is_in_the_users_units():
    totals, policy = clicks([0.5, 0.5], [1e4, 1e4], [3000, 2900]), np.array([0.5, 0.5])
    plain = status(totals, ["A", "B"], probabilities=policy, epsilon=0.01)
    rated = status(totals, ["A", "B"], probabilities=policy, epsilon=0.04, reward_range=(1, 5))
    assert rated.arms[0].mean == pytest.approx(2.2)
    assert rated.arms[0].high == pytest.approx(1 + 4 * plain.arms[0].high)
    assert rated.arms[1].lift.low == pytest.approx(4 * plain.arms[1].lift.low)
    assert rated.policy_gap == pytest.approx(4 * plain.policy_gap)
    assert rated.certain_arm is plain.certain_arm is None


def test_leading_axes_give_the_answers_of_the_status():
    random = np.random.default_rng(4)
    pulls = np.full((5, 12, 3), 1000)
    totals = clicks(pulls / 3000, pulls, random.binomial(pulls, [0.10, 0.13, 0.1])).cumsum(axis=1)
    shortfalls = sequences.shortfalls(sequences.differences(totals, SequentialTest(3, 0.01)))
    together = np.where(shortfalls.min(axis=-1) > 0.01, -1, shortfalls.argmin(axis=-1))
    singly = [[status(day, list("ABC"), epsilon=0.01).certain_arm for day in run] for run in totals]
    assert np.array(["A", "B", "C", None])[together].tolist() == singly
    assert {-1, 1} == set(together.ravel())


@pytest.mark.parametrize("count", [1, 2, 201])
def test_no_evidence_claims_nothing(count):
    found = status(evidence.empty(count), list(map(str, range(count))), epsilon=0.1)
    assert {(arm.mean, arm.low, arm.high) for arm in found.arms} == {(None, 0, 1)}
    assert found.certain_arm == ("0" if count == 1 else None)


@pytest.mark.parametrize("option", [{"control": "C"}, {"confidence": 95}, {"epsilon": -1}])
def test_bad_options(option):
    with pytest.raises(InputError, match=next(iter(option))):
        status(evidence.empty(2), ["A", "B"], **option)


def test_the_chance_of_being_best_is_the_posterior_among_available_arms():
    totals = clicks([0.2, 0.4, 0.2, 0.2], [1e4, 2e4, 1e4, 1e4], [1000, 2060, 1050, 1100])
    found = status(totals, list("ABCD"), available=np.array([True, True, True, False]))
    draws = np.random.default_rng(5).beta([1000, 2060, 1050], [9000, 17940, 8950], (200_000, 3))
    expected = np.bincount(draws.argmax(axis=1)) / len(draws)
    assert [arm.chance_best for arm in found.arms] == pytest.approx([*expected, None], abs=0.01)
    assert found.leader == "C"


def test_the_chance_of_being_best_follows_the_variance_of_revenue():
    visitors, orders = np.full(2, 20_000.0), np.array([600, 690])  # Orders of 50 ± 37.5, under a cap of 400.
    sums, squares = orders * 50 / 400, orders * (50**2 + 37.5**2) / 400**2
    found = status(evidence.of_groups(np.full(2, 0.5), visitors, sums, squares), ["A", "B"], reward_range=(0, 400))
    score = (sums[1] - sums[0]) / np.sqrt((squares - sums**2 / visitors).sum())
    assert found.arms[1].chance_best == pytest.approx(norm.cdf(score), abs=0.003)


def test_while_no_arm_is_certain_the_verdict_names_the_leader():
    found = status(clicks([0.495, 0.495, 0.01], [20_000, 20_000, 400], [600, 604, 13]), list("ABC"))
    assert "The leader is 'C', but there is too little evidence" in wording.verdict(found)
