import math

from acebandits.policies.builtin._planned_commitment import PlannedCommitment


class HorizonExploreThenCommit(PlannedCommitment):
    """Explores each arm m = ((sd · horizon)² / 2e)^⅓ times, with sd on the [0, 1] scale, and then commits.

    It needs no gap, and its regret grows as horizon^⅔. The rate is from Lattimore and Szepesvári (2020), "Bandit
    Algorithms", chapter 6; the constant is this project's own.
    """

    name = "horizon-explore-then-commit"

    def planned_pulls(self, horizon: int, sigma: float, scale: float) -> int:
        return m_for_horizon(horizon, sigma)


def m_for_horizon(horizon: int, sigma: float) -> int:
    return math.ceil(balance(horizon, sigma))


def balance(horizon: int, sigma: float) -> float:
    """The pulls at which the costs of exploring and of a wrong commitment balance, for gaps up to 1."""
    return math.cbrt((sigma * horizon) ** 2 / (2 * math.e))
