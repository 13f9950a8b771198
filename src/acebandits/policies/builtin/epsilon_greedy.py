from acebandits.policies.history import History
from acebandits.policies.index import IndexPolicy
from acebandits.policies.settings import parameter


class EpsilonGreedy(IndexPolicy):
    """Pulls a uniform arm with probability `rate`, and otherwise the arm with the best mean so far.

    An arm that has not been pulled has mean 0. Sutton and Barto (2018), "Reinforcement Learning", section 2.2.
    """

    name = "epsilon-greedy"
    guarantee = "ε-ACE"
    monotone = True
    unpulled_index = 0.0

    rate: float = parameter(0.1, least=0, most=1)

    def index(self, mean: float, pulls: float, t: float) -> float:
        return mean

    def exploration(self, seen: History) -> float:
        return self.rate
