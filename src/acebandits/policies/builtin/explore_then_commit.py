from acebandits.policies.elimination import EliminationPolicy
from acebandits.policies.history import History
from acebandits.policies.settings import parameter


class ExploreThenCommit(EliminationPolicy):
    """Pulls each arm `m` times, in turn, and then for ever the one with the best mean (the first, on a tie).

    Lattimore and Szepesvári (2020), "Bandit Algorithms", chapter 6.
    """

    name = "explore-then-commit"
    guarantee = "neither"

    m: int = parameter(100, least=1)

    def last_epoch(self, seen: History) -> float:
        return float(self.m)
