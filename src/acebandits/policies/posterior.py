"""Posterior policies (Thompson sampling): draw a value for each arm, and pull the highest."""

from typing import ClassVar

from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.maths.argmax import FULL_DEPTH, Distributions
from acebandits.maths.posteriors import Betas, Normals
from acebandits.policies.history import History
from acebandits.policies.policy import Policy
from acebandits.policies.settings import scratch


class PosteriorPolicy(Policy):
    """A subclass names the kind of its `arm_posteriors`, and a policy gives `posterior`.

    `monotone` promises that the posterior ignores `squares`, moves up with the mean reward, and at a fixed mean reward
    narrows and moves one way as the pulls grow.
    """

    probed: ClassVar[bool] = True

    arm_posteriors: Distributions = scratch()

    def posterior(self, pulls: float, total: float, squares: float) -> tuple[float, ...]:
        """The parameters of an arm's distribution, given the number, sum and sum of squares of its rewards."""
        raise NotImplementedError

    @inlined
    def refresh(self, seen: History, arm: int) -> None:
        self.arm_posteriors.set(arm, self.posterior(seen.pulls[arm], seen.sums[arm], seen.squares[arm]))

    def distribution(self, seen: History, out: Floats) -> None:
        self.approximate(seen, out, FULL_DEPTH)

    def approximate(self, seen: History, out: Floats, depth: float) -> None:
        self.arm_posteriors.win_probabilities(out, depth)


class NormalPosterior(PosteriorPolicy):
    """`posterior` returns a mean and a standard deviation."""

    arm_posteriors: Normals = scratch()


class BetaPosterior(PosteriorPolicy):
    """`posterior` returns the two parameters of a Beta distribution."""

    needs_bounded_rewards: ClassVar[bool] = True

    arm_posteriors: Betas = scratch()
