import numpy as np
import pytest
from checks import LEAST_P, assert_agrees
from scipy import stats

import acebandits as ace
from acebandits.bandits.reward_stream import RewardStream
from acebandits.jit.arrays import Matrix
from acebandits.jit.structs import Struct
from acebandits.maths.random import subkey

RUNS = 20_000
ARMS = {
    "bernoulli": ace.Bernoulli(0.7),
    "rare": ace.Bernoulli(0.02),
    "ratings": ace.Discrete([0, 0.25, 0.5, 1], [1, 0, 2, 5]),
    "observed": ace.Discrete(np.linspace(0, 1, 100) ** 2),
    "beta": ace.Beta(0.5, 2),
    "gaussian": ace.Gaussian(0.5, 2),
}


class Reader(Struct):
    rewards: RewardStream

    def sums(self, count: int, out: Matrix) -> None:
        """For each run: the sum of the first arm's rewards, that of their squares, and the run's weight."""
        for run in range(len(out)):
            self.rewards.restart(subkey(7, run), run % 2 == 1)
            out[run, 0] = self.rewards.take(0, count)
            out[run, 1], out[run, 2] = self.rewards.squares, self.rewards.weight()

    def walks(self, span: int, out: Matrix) -> None:
        """For each run: the box after 50 pulls, and the lowest and highest mean over the span after them."""
        for run in range(len(out)):
            self.rewards.restart(subkey(7, run), run % 2 == 1)
            total = self.rewards.take(0, 50)
            out[run, 0], out[run, 1] = self.rewards.box(0, 50.0, total, float(span))
            out[run, 2] = out[run, 3] = total / 50
            for pulls in range(51, 51 + span):
                total += self.rewards.take(0, 1)
                out[run, 2], out[run, 3] = min(out[run, 2], total / pulls), max(out[run, 3], total / pulls)


def read(arm, method, count, *, stress, runs=RUNS, rival=False):
    """Beside a constant arm that is a little worse, or a little better if this arm is the `rival`."""
    bandit = ace.Bandit([arm, ace.Constant((1.1 if rival else 0.9) * arm.mean)], reward_range=(0, 1))
    out = np.zeros((runs, 4))
    Reader(rewards=RewardStream(bandit, 1e6 if stress else 0)).call(method, count, out)
    return out.T


def reference(arm, count, rng):
    if isinstance(arm, ace.Discrete):
        pulls = rng.multinomial(count, arm.probabilities, RUNS)
        return pulls @ arm.values, pulls @ np.square(arm.values)
    size = (RUNS, count)
    draws = rng.beta(arm.alpha, arm.beta, size) if isinstance(arm, ace.Beta) else rng.normal(arm.mean, arm.sd, size)
    return draws.sum(axis=1), np.square(draws).sum(axis=1)


@pytest.mark.parametrize("name", ARMS)
@pytest.mark.parametrize("many", [False, True])
def test_sums_and_squares_have_the_right_law(name, many):
    arm = ARMS[name]
    count = 3 if not many else 10**9 if isinstance(arm, ace.Discrete) else 100
    found = read(arm, "sums", count, stress=False)
    for ours, theirs in zip(found[:2], reference(arm, count, np.random.default_rng(0)), strict=True):
        assert stats.ks_2samp(ours.round(9), theirs.round(9)).pvalue > LEAST_P


@pytest.mark.parametrize("name", ARMS)
@pytest.mark.parametrize(("count", "rival"), [(10, False), (700, False), (700, True)])
def test_weights_undo_the_unlucky_starts(name, count, rival):
    arm = ARMS[name]
    totals, _, weights, _ = read(arm, "sums", count, stress=True, rival=rival)
    assert stats.ttest_ind(totals[1::2], totals[::2], alternative="greater" if rival else "less").pvalue < LEAST_P
    assert 0 <= weights.min() <= weights.max() <= 2
    assert_agrees(ace.Estimate.of(weights, np.ones(RUNS)), 1)
    assert_agrees(ace.Estimate.of(totals, weights), count * arm.mean)
    assert_agrees(ace.Estimate.of((totals - count * arm.mean) ** 2, weights), count * arm.variance)


@pytest.mark.parametrize("name", ARMS)
@pytest.mark.parametrize("span", [5, 2000])
@pytest.mark.parametrize("rival", [False, True])
def test_means_stay_inside_their_box(name, span, rival):
    low, high, lowest, highest = read(ARMS[name], "walks", span, stress=True, runs=500, rival=rival)
    assert (low <= lowest + 1e-12).all()
    assert (highest <= high + 1e-12).all()
