import math
from typing import Literal

from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import compiled, inlined
from acebandits.policies.elimination import EliminationPolicy
from acebandits.policies.history import History
from acebandits.policies.index import IndexPolicy
from acebandits.policies.known_epsilon import KnownEpsilon
from acebandits.policies.settings import scratch


@compiled
def radius(n: float, arm_count: int, epsilon: float) -> float:
    """β_n."""
    return math.sqrt(math.log(8 * arm_count * float(n) / epsilon) / n)


@compiled
def epochs_to_resolve(gap: float, arm_count: int, epsilon: float) -> int:
    """n(gap): the least n with β_n < gap / 8."""
    low, high = 0, 1
    while radius(high, arm_count, epsilon) >= gap / 8 and high < 2**62:
        low, high = high, 2 * high
    while high - low > 1:
        middle = low + (high - low) // 2
        low, high = (middle, high) if radius(middle, arm_count, epsilon) >= gap / 8 else (low, middle)
    return high


class SETEpsilonGreedy(KnownEpsilon, EliminationPolicy, IndexPolicy):
    """Successive elimination until one arm is left or the rest are ε-close, then ε/4-greedy on all the arms.

    Algorithm 1 (SET-ε-G) of Sukenik and Merlis, "Expected Sample Complexity in Multi-Armed Bandits".
    """

    name = "set-epsilon-greedy"
    guarantee = "ε-ACE"
    needs_bounded_rewards = True
    unpulled_index = 0.0

    ties: Literal["split", "first"] = "first"
    final_epoch: float = scratch()

    # Compiled code has no `super()`, so the parents' methods get second names.
    start_epochs = EliminationPolicy.start
    take_turn, be_greedy = EliminationPolicy.distribution, IndexPolicy.distribution

    def start(self, seen: History) -> None:
        self.start_epochs(seen)
        epsilon = self.rescaled_epsilon(seen)
        self.final_epoch = epochs_to_resolve(epsilon / 4, seen.arm_count, epsilon)

    # Phase I.

    def margin(self, seen: History, epoch: float) -> float:
        return 6 * radius(epoch, seen.arm_count, self.rescaled_epsilon(seen))

    def last_epoch(self, seen: History) -> float:
        return self.final_epoch

    # Phase II.

    def index(self, mean: float, pulls: float, t: float) -> float:
        return mean

    def exploration(self, seen: History) -> float:
        return 0.0 if self.eliminating() else self.rescaled_epsilon(seen) / 4

    # One phase or the other.

    @inlined
    def eliminating(self) -> bool:
        return self.survivors > 1

    def distribution(self, seen: History, out: Floats) -> None:
        return self.take_turn(seen, out) if self.eliminating() else self.be_greedy(seen, out)
