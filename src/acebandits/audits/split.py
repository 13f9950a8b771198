"""Were the arms pulled as often as the logged probabilities say? If not, rows were lost or mislabelled."""

from dataclasses import dataclass, replace

import numpy as np

from acebandits.audits.logs import Log
from acebandits.inference.betting import margin
from acebandits.jit.arrays import Array

FALSE_ALARM_RATE = 1e-3
# Below this variance a count is too far from normal for the χ² test.
LEAST_VARIANCE = 10


@dataclass(frozen=True)
class SplitCheck:
    """The test for a sample ratio mismatch.

    `expected` and the χ² test need all probabilities; `scarce` is what one probability a row can show.
    A scarce arm was pulled less than if it had always had a chance: at times it had next to none.
    """

    consistent: bool
    expected: tuple[float, ...] | None = None
    chi_square: float | None = None
    degrees: int | None = None
    p_value: float | None = None
    scarce: tuple[str, ...] = ()
    rounded: bool = False  # whether they agree only once the rounding of the probabilities is allowed for


def check_split(log: Log) -> SplitCheck | None:
    """None if the log has no probabilities."""
    if log.chosen is None and not log.by_arm:
        return None
    exact = _check(log, 0.0)
    if (exact.consistent and not exact.scarce) or not log.rounding:
        return exact
    lenient = _check(log, log.rounding)
    return replace(lenient, rounded=not exact.consistent) if lenient.consistent else exact


def check_counts(pulls: Array, shares: Array, slack: float = 0.0) -> SplitCheck:
    """Against a fixed split."""
    return _count_test(pulls, pulls.sum() * shares, None, slack)


def _check(log: Log, rounding: float) -> SplitCheck:
    pulls = np.bincount(log.arms, minlength=len(log.names))
    if log.implied and len(log.implied.policies) == 1:
        return check_counts(pulls, log.implied.policies[0], rounding * len(log))
    if log.is_complete:
        expected, products = np.zeros(len(pulls)), np.zeros((len(pulls), len(pulls)))
        for policies, uses in log.policies():
            expected += uses @ policies
            products += (policies.T * uses) @ policies
        return _count_test(pulls, expected, np.diag(expected) - products, rounding * len(log))
    if log.is_constant and log.least.sum() < 1 and len(log) * log.least.min() >= 2 * LEAST_VARIANCE:
        # A fixed split with a share left over: it belongs to an arm that never appears.
        check = check_counts(np.append(pulls, 0), np.append(log.least, 1 - log.least.sum()))
        return replace(check, expected=check.expected and check.expected[:-1])
    return _weight_test(log, rounding)


def _count_test(pulls: Array, expected: Array, covariance: Array | None, slack: float) -> SplitCheck:
    """Pearson's test, with the covariance summed over decisions because probabilities change.

    A fixed split needs none. Each expected count may be off by `slack`.
    """
    from scipy.special import chdtrc, pdtrc

    logged, expected = expected, np.clip(pulls, expected - slack, expected + slack)
    common = (logged * (1 - logged / logged.sum()) if covariance is None else np.diag(covariance)) >= LEAST_VARIANCE
    errors = (pulls - expected)[common]
    if covariance is None and common.all():  # The textbook sum spares thousands of arms the eigenvectors.
        chi_square, degrees = float(((errors - errors.mean()) ** 2 / logged).sum()), len(pulls) - 1
    else:
        own = logged[common]
        among = (
            np.diag(own) - np.outer(own, own) / logged.sum() if covariance is None else covariance[common][:, common]
        )
        variances, directions = np.linalg.eigh(among)
        free = variances > 1  # the counts of arms that only ever met each other have a fixed sum
        chi_square, degrees = float((((errors @ directions) ** 2)[free] / variances[free]).sum()), int(free.sum())
    p_value = float(chdtrc(degrees, chi_square)) if degrees else None
    # A rare arm can only be pulled too often, and Poisson's tail bounds the chance of that.
    rare = ~common & (pulls > expected + 1)
    too_often = pdtrc(pulls[rare] - 1, expected[rare]) < FALSE_ALARM_RATE / (10 * len(pulls))
    consistent = (p_value is None or p_value >= FALSE_ALARM_RATE) and not too_often.any()
    return SplitCheck(consistent, tuple(logged.tolist()), chi_square, degrees, p_value)


def _weight_test(log: Log, rounding: float) -> SplitCheck:
    """Over an arm's pulls, Σ 1/p is expected to equal the number of decisions at which it had a chance."""
    count = len(log.names)
    sums, squares, slack = np.zeros((3, count))
    for stretch in log.stretches():
        weights = log.least[stretch.arms] / stretch.chosen
        sums += np.bincount(stretch.arms, weights, count)
        squares += np.bincount(stretch.arms, weights**2, count)
        if rounding:
            slack += np.bincount(stretch.arms, weights * rounding / (stretch.chosen - rounding), count)
    excess = sums - len(log) * log.least
    allowed = slack + margin(1.0, squares, np.log(2 * count / FALSE_ALARM_RATE))
    scarce = tuple(log.names[arm] for arm in np.flatnonzero(excess < -allowed))
    return SplitCheck(consistent=not (excess > allowed).any(), scarce=scarce)
