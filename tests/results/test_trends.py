"""The diagnostic for counts with no proof, in worlds whose truth is known."""

import math

import numpy as np
import pytest

import acebandits as ace
from acebandits.results.trends import trend

TIMES = 10 ** np.arange(9)


class Narrow(ace.NormalPosterior):
    """On (0.6, 0.4) its tail index is the least of 2v·kl(x, 0.6) / (0.4 − x)², which is 11.2 v."""

    v: float = 0.07
    monotone = True

    def posterior(self, pulls, total, squares):
        return total / (pulls + 1), math.sqrt(self.v / (pulls + 1))


def trend_of(counts, curve=None, weight=None):
    weight = np.ones(len(counts)) if weight is None else weight
    if curve is None:
        curve = np.average(np.minimum.outer(counts, TIMES), axis=0, weights=weight)
    return trend(TIMES, curve, math.inf, np.minimum(counts, TIMES[-1]), np.full(len(counts), TIMES[-1]), weight)


def test_an_infinite_mean_is_not_called_settled():
    policies = {"narrow": Narrow(), "wide": Narrow(v=1)}
    result = ace.simulate([0.6, 0.4], policies, epsilons=0.05, horizon=math.inf, runs=1000, seed=1, budget=1e4)
    found = [policy["sample_complexity"][0]["trend"] for policy in result.to_dict()["results"]]
    assert [each["kind"] for each in found] == ["heavy-tailed", "settled"]
    assert "narrow's count at ε = 0.05 is so heavy-tailed that its mean may be infinite" in str(result)
    assert "wide's count at ε = 0.05 looks settled" in str(result)


@pytest.mark.parametrize(("index", "kind"), [(0.6, "heavy-tailed"), (0.9, "heavy-tailed"), (3, "settled")])
def test_the_tail_index_of_weighted_pareto_counts(index, kind):
    # Half the runs come from a heavier tail, as with importance sampling. The estimate's error is about 2%.
    rng = np.random.default_rng(1)
    counts = np.append(rng.pareto(index, 50_000), rng.pareto(index / 1.5, 50_000)) + 1
    found = trend_of(counts, weight=2 / (1 + counts ** (index / 3) / 1.5))
    assert found.kind == kind
    assert found.tail_index[0] == pytest.approx(index, rel=0.1)


@pytest.mark.parametrize(
    ("curve", "words"),
    [
        (10 * np.log10(TIMES), "added 10 and then 10, about as ln t would"),
        (1e5 + np.log10(TIMES), "added 1 and then 1, about as ln t would"),
        (np.sqrt(TIMES), "as t^0.5 would"),
        (TIMES / 10, "in proportion to the rounds"),
        (100 - 4e5 * TIMES**-0.6 * (TIMES > 1e5), "so it is slowing"),
    ],
)
def test_growth_is_told_with_its_pace(curve, words):
    found = trend_of(np.full(200, curve[-1]), curve)
    assert found.kind == "growing"
    assert str(found).endswith(words)


def test_a_rare_run_that_never_gets_better_is_growth():
    assert trend_of(np.append(np.full(199, 50), 1e8), weight=np.append(np.ones(199), 1e-12)).kind == "growing"


def test_few_runs_settle_nothing():
    assert [trend_of(np.full(runs, 50.0)).kind for runs in (1, 99, 100)] == ["unclear", "unclear", "settled"]


def test_a_proof_needs_no_trend(endless):
    assert [[endless.trend(policy, epsilon) is None for policy in range(3)] for epsilon in (0.05, 0.3)] == [
        [False, True, True],
        [True] * 3,
    ]
