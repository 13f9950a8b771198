from acebandits.jit.compiler import inlined
from acebandits.policies.history import History
from acebandits.policies.index import IndexPolicy
from acebandits.policies.settings import a_tenth_of_the_range, parameter, scratch


class DecayingEpsilonGreedy(IndexPolicy):
    """Pulls a uniform arm with probability min(1, cK / (d² t)), and otherwise the arm with the best mean so far.

    `d` is the least gap expected, in the user's units: a tenth of the range unless given. An arm that has not
    been pulled has mean 0. Auer, Cesa-Bianchi and Fischer (2002), "Finite-time analysis of the multiarmed bandit
    problem".
    """

    name = "decaying-epsilon-greedy"
    monotone = True
    probed = True
    unpulled_index = 0.0

    c: float = parameter(0.2, above=0)
    d: float | None = parameter(None, above=0, usual=a_tenth_of_the_range)
    uniform_rounds: float = scratch()

    def start(self, seen: History) -> None:
        self.uniform_rounds = self.c * seen.arm_count * (seen.scale / (self.d or 0.0)) ** 2

    def index(self, mean: float, pulls: float, t: float) -> float:
        return mean

    @inlined
    def exploration(self, seen: History) -> float:
        return min(1.0, self.uniform_rounds / seen.t)
