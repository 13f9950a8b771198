from acebandits.bandits.bandit import Bandit
from acebandits.policies.history import History
from acebandits.policies.index import IndexPolicy
from acebandits.policies.run import Run
from acebandits.policies.settings import Outlook
from acebandits.policies.stopping import greedy_outlook, greedy_remainder


class EpsilonGreedy(IndexPolicy):
    """Pulls a uniform arm with probability `rate`, and otherwise the arm with the best mean so far.

    An arm that has not been pulled has mean 0. Sutton and Barto (2018), "Reinforcement Learning", section 2.2.
    """

    name = "epsilon-greedy"
    guarantee = "ε-ACE"
    monotone = True
    unpulled_index = 0.0
    most_packed_arms = 16
    shortest_pack = 10_000  # A greedy lead seldom changes hands, but exploring keeps early leaps short.

    rate: float = 0.1

    def check(self) -> None:
        self.expect("rate", 0 <= self.rate <= 1, "from 0 to 1")

    def index(self, mean: float, pulls: float, t: float) -> float:
        return mean

    def exploration(self, seen: History) -> float:
        return self.rate

    def own_outlook(self, bandit: Bandit, level: float) -> Outlook:
        return greedy_outlook(bandit, level, self.rate, self.splits_ties)

    def remainder(self, run: Run, epsilon: float) -> float:
        return greedy_remainder(run, epsilon, self.rate, self.splits_ties)
