"""Leaps: playing many rounds at a stroke, where their choices are as good as certain."""

from acebandits.jit.compiler import inlined
from acebandits.policies.policy import Policy
from acebandits.simulation.run import Run
from acebandits.simulation.stepper import Stepper

# Leaps hand back to the engine after this much work, so that it can stop the run.
_WORK_BETWEEN_PAUSES = 1024.0


class Leaper(Stepper):
    """Give `leap`. It may assume fixed arms and a rule that reads lifetime totals."""

    @classmethod
    def can_leap(cls, policy: Policy) -> bool:
        return policy.is_monotone() and not policy.has_memory()

    def leap(self, run: Run, rounds: int) -> None:
        """Try once to play up to `rounds` rounds at a stroke, leaving the distribution of the run as it is."""
        raise NotImplementedError

    def leaps(self, run: Run, rounds: int) -> None:
        """Leap for as long as it pays."""
        end, pause = run.round + rounds, run.work + _WORK_BETWEEN_PAUSES
        while run.round < end and run.credit >= 0 and run.work < pause:
            before = run.round
            self.leap(run, end - before)
            run.earn(run.round - before)


class UniformLeaper(Leaper):
    @classmethod
    def follows(cls, policy: Policy) -> bool:
        return not policy.overrides

    @inlined
    def pick(self, run: Run) -> int:
        run.report(run.environment.mean_gap, 0.0, 1.0)
        run.propensity = 1 / len(run.gaps)
        return run.rng.below(len(run.gaps))

    def leap(self, run: Run, rounds: int) -> None:
        run.spend(4.0 * len(run.gaps))
        self.allocate(run, rounds)
        self.pull_shares(run)
