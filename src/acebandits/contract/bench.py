"""A policy on a test bench: played a round or a batch at a time, and asked for π_t in between."""

import math

import numpy as np
from numpy.typing import ArrayLike

from acebandits.bandits.bandit import Bandit
from acebandits.jit.arrays import Floats, Matrix
from acebandits.jit.lanes import padded
from acebandits.policies.models.base import Model
from acebandits.policies.policy import Policy
from acebandits.policies.settings import Setting
from acebandits.simulation.assembly import new_engine
from acebandits.simulation.job import Job
from acebandits.simulation.options import Options
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

HORIZON = 2000
_BETS = np.array([sign * size for sign in (-1, 1) for size in (0.03, 0.1, 0.3, 1, 3, 30)])


def suited(policy: Policy, arm_count: int) -> Policy:
    """The checks use several numbers of arms, so a policy must adapt to each as it would in a live experiment."""
    return policy.suited_to(Setting(arm_count, epsilons=(0.2,), horizon=HORIZON, arms_changed=True))


class Bench:
    """It uses the simulator's own engine, so it compiles little that a simulation does not."""

    def __init__(self, policy: Policy, means: ArrayLike, seed: int) -> None:
        bandit = Bandit(np.asarray(means))
        options = Options(epsilons=(), horizon=HORIZON, seed=seed, leaps=False, stress=False)
        self.engine = new_engine(Job(bandit, suited(policy, len(bandit)), options))
        self.run: Run = self.engine.run
        self.model: Model = self.engine.stepper.model
        self.stepper: Stepper = self.engine.stepper
        self.seen, self._out = self.run.seen, padded(len(bandit))
        self.restart(0)

    def restart(self, number: int) -> None:
        self.engine.call("_restart", number)

    def suppose(self, pulls: ArrayLike, means: ArrayLike, t: float | None = None) -> None:
        """Set the totals from outside, as live use does. Rewards are taken to be 0 or 1."""
        self.restart(0)
        self.seen.pulls[:] = pulls
        self.seen.sums[:] = self.seen.squares[:] = self.seen.pulls * np.asarray(means)
        self.seen.t = self.seen.pulls.sum() + 1 if t is None else t
        self.model.call("prepare", self.seen)

    def probabilities(self) -> Floats:
        self.model.call("probabilities", self.seen, self._out)
        return np.array(self._out)

    def step(self, rounds: int = 1) -> Floats:
        """The pulls of each arm in these rounds."""
        before = np.array(self.seen.pulls)
        self.stepper.call("steps", self.run, rounds)
        pulled: Floats = self.seen.pulls - before
        return pulled

    def batch(self, rounds: int) -> tuple[Floats, Floats]:
        """The shares of a batch that π_t gives each arm as the pulls wait for feedback, and the pulls given."""
        for _ in range(rounds):
            self.seen.pending[:] += self.probabilities()
        expected = self.seen.pending / rounds
        self.seen.pending[:] = 0.0
        self.stepper.call("allocate", self.run, rounds)
        return expected, np.array(self.run.shares)


def departs(propensities: Matrix, pulls: Matrix, rounds: int, false_alarms: float) -> bool:
    """Whether pulls, in spans of `rounds`, disagree with the propensities that were given before each span.

    It bets for and against each arm, and each rank of chance. The wealth of a bet is a supermartingale if the
    propensities are right, so by Ville's inequality the bound on false alarms holds whatever the policy does.
    """
    ranks = np.argsort(propensities, axis=1, kind="stable")
    propensities, pulls = (np.hstack([each, np.take_along_axis(each, ranks, 1)]) for each in (propensities, pulls))
    propensities, bets = np.clip(propensities, 1e-12, 1 - 1e-12)[..., None], _BETS
    gains = bets * pulls[..., None] - rounds * np.log(1 - propensities + propensities * np.exp(bets))
    return bool(np.cumsum(gains, axis=0).max() > math.log(gains[0].size / false_alarms))


def differ(first: Floats, second: Floats, false_alarms: float, slack: float = 0.0) -> bool:
    """Whether two samples of one size have different distributions, by the two-sample form of the DKW inequality.

    Values are the same if they differ only by rounding, or by the share `slack`.
    """
    points, excess = np.concatenate([first, second]), 0.0
    for lower, higher in ((first, second), (second, first)):
        below = np.searchsorted(np.sort(lower), points + 1e-6)
        excess = max(excess, (below - np.searchsorted(np.sort(higher), points * (1 + slack) + 1e-6)).max())
    return bool(excess / len(first) > math.sqrt(math.log(math.e / false_alarms) / len(first)))
