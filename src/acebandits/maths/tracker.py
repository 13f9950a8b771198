"""Kalman filters for the arms' effects: how far each arm's rate lies above or below a rate that they share.

The effects follow a random walk whose speed is unknown and may change. So there is one filter for each speed, weighted
by its marginal likelihood, and between updates each takes in a little of the others (interacting multiple models).

Time is the logarithm of the experiment's age. That does not depend on how often the filters are updated, and one grid
of speeds suits a test of a thousand visitors or of a billion. See docs/tracking.md.
"""

import math

import numpy as np

from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.compiler import compiled
from acebandits.jit.structs import Struct

PRIOR_SPREAD = 0.3  # The standard deviation of an effect before any reward, as a share of the rate.
SPEEDS = (0.0, 0.01, 0.1, 1.0)  # The variance that an effect gains in a unit of time.
SPEED_PRIOR = (0.6, 0.2, 0.17, 0.03)
SWITCH_RATE = 0.1  # How often the speed is drawn afresh, in a unit of time.
HEAD_START = 100.0  # The experiment's age at its start, in conversions.


class Tracker(Struct):
    """Its memory is `means`, `covariances` and `weights`. A variance or a weight of 0 has yet to start."""

    means: Matrix  # By speed and arm.
    covariances: Matrix  # One matrix under another, by speed.
    weights: Floats  # By speed.
    # The log-likelihood of effects θ in the next period is score·θ − θ·information·θ/2.
    score: Floats
    information: Matrix
    # The mean and the covariance of the effects over all speeds, as `merge` left them.
    effects: Floats
    covariance: Matrix
    residuals: Floats
    fits: Floats

    def __init__(self, count: int) -> None:
        speeds = len(SPEEDS)
        super().__init__(means=np.zeros((speeds, count)), covariances=np.zeros((speeds * count, count)))
        self.assign(weights=np.zeros(speeds), fits=np.zeros(speeds), residuals=np.zeros(count))
        self.assign(score=np.zeros(count), information=np.zeros((count, count)))
        self.assign(effects=np.zeros(count), covariance=np.zeros((count, count)))

    def load(self, means: Matrix, covariances: Matrix, weights: Floats) -> None:
        _copy(means, self.means)
        _copy(covariances, self.covariances)
        for speed in range(len(SPEEDS)):
            self.weights[speed] = weights[speed]

    def save(self, means: Matrix, covariances: Matrix, weights: Floats) -> None:
        _copy(self.means, means)
        _copy(self.covariances, covariances)
        for speed in range(len(SPEEDS)):
            weights[speed] = self.weights[speed]

    def start(self, spread: float) -> None:
        """Give the prior to whatever has not started. So a new arm is taken to be like the others."""
        for speed in range(len(SPEEDS)):
            self.weights[speed] = self.weights[speed] or SPEED_PRIOR[speed]
        for row in range(len(self.covariances)):
            arm = row % len(self.effects)
            self.covariances[row, arm] = self.covariances[row, arm] or spread**2

    def merge(self) -> None:
        count = len(self.effects)
        for a in range(count):
            self.effects[a] = 0.0
            for speed in range(len(SPEEDS)):
                self.effects[a] += self.weights[speed] * self.means[speed, a]
        for a in range(count):
            for b in range(count):
                self.covariance[a, b] = 0.0
                for speed in range(len(SPEEDS)):
                    apart = (self.means[speed, a] - self.effects[a]) * (self.means[speed, b] - self.effects[b])
                    self.covariance[a, b] += self.weights[speed] * (self.covariances[speed * count + a, b] + apart)

    def update(self, elapsed: float) -> float:
        """Let time pass, then take in `score` and `information`. Gives the log of their marginal likelihood."""
        self.merge()
        count, best, whole = len(self.effects), -math.inf, 0.0
        for speed in range(len(SPEEDS)):
            mean, covariance = self.means[speed], self.covariances[speed * count : (speed + 1) * count]
            self._predict(speed, mean, covariance, elapsed)
            self.fits[speed] = self._correct(mean, covariance)
            best = max(best, self.fits[speed])
        for speed in range(len(SPEEDS)):
            self.weights[speed] = max(self.weights[speed] * math.exp(self.fits[speed] - best), 1e-100)
            whole += self.weights[speed]
        for speed in range(len(SPEEDS)):
            self.weights[speed] /= whole
        return best + math.log(whole)

    def _predict(self, speed: int, mean: Floats, covariance: Matrix, elapsed: float) -> None:
        switched = -math.expm1(-SWITCH_RATE * elapsed)
        self.weights[speed] += switched * (SPEED_PRIOR[speed] - self.weights[speed])
        share = switched * SPEED_PRIOR[speed] / self.weights[speed]  # Of this weight, what has just switched to it.
        for a in range(len(mean)):
            for b in range(len(mean)):
                apart = (mean[a] - self.effects[a]) * (mean[b] - self.effects[b])
                covariance[a, b] += share * (self.covariance[a, b] - covariance[a, b] + (1 - share) * apart)
        for a in range(len(mean)):
            mean[a] += share * (self.effects[a] - mean[a])
            covariance[a, a] += SPEEDS[speed] * elapsed

    def _correct(self, mean: Floats, covariance: Matrix) -> float:
        fit = -invert(covariance)
        for a in range(len(mean)):
            self.residuals[a] = self.score[a]
            for b in range(len(mean)):
                covariance[a, b] += self.information[a, b]
                self.residuals[a] -= self.information[a, b] * mean[b]
            # No period measures the sum of the effects, and rounding must not swamp what the prior says of it.
            covariance[a, a] *= 1 + 1e-11
        fit -= invert(covariance)
        for a in range(len(mean)):
            shift = 0.0
            for b in range(len(mean)):
                shift += covariance[a, b] * self.residuals[b]
            fit += mean[a] * (self.score[a] + self.residuals[a]) + shift * self.residuals[a]
            mean[a] += shift
        return fit / 2


@compiled
def _copy(table: Matrix, out: Matrix) -> None:
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            out[row, column] = table[row, column]


@compiled
def invert(matrix: Matrix) -> float:
    """Invert a positive definite matrix in place, by Gauss-Jordan elimination. Gives its log determinant."""
    count, log_determinant = len(matrix), 0.0
    for pivot in range(count):
        scale, matrix[pivot, pivot] = matrix[pivot, pivot], 1.0
        log_determinant += math.log(scale)
        for column in range(count):
            matrix[pivot, column] /= scale
        for row in range(count):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(count):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(count):  # Rounding would otherwise grow into a matrix that is not symmetric.
        for column in range(row):
            matrix[row, column] = matrix[column, row] = (matrix[row, column] + matrix[column, row]) / 2
    return log_determinant


@compiled
def quasi_variances(covariance: Matrix, top: int, out: Floats) -> None:
    """Variances for independent effects, which keep the variance of every difference from the arm `top`.

    That is exact for two arms and for a fixed split. Firth and de Menezes (2004) fit all differences alike.
    """
    closest = shared = math.inf
    for a in range(len(out)):
        out[a] = covariance[a, a] - 2 * covariance[a, top] + covariance[top, top]
        if a != top:
            closest = min(closest, out[a])
            for b in range(len(out)):
                if b != top:
                    both = covariance[a, b] - covariance[a, top] - covariance[top, b] + covariance[top, top]
                    shared = min(shared, both)
    shared = min(max(shared, 1e-3 * closest), (1 - 1e-3) * closest) if len(out) > 1 else 1.0
    for a in range(len(out)):
        out[a] = shared if a == top else out[a] - shared
