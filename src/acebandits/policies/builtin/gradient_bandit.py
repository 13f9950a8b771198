from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.maths.simplex import exponentiate
from acebandits.policies.history import History
from acebandits.policies.policy import Policy
from acebandits.policies.settings import parameter, scratch, state


class GradientBandit(Policy):
    """Pulls an arm in proportion to exp(H). Each reward adds step · (reward − baseline) · (1{pulled} − π) to H.

    The baseline is the mean of all earlier rewards, and at first the reward itself. The rewards of a batch make
    one step together. Sutton and Barto (2018), "Reinforcement Learning", section 2.8.
    """

    name = "gradient-bandit"
    strides = True

    step: float = parameter(0.1, above=0, most=1e6)
    preferences: Floats = state()
    # The feedback since the last step.
    new_pulls: Floats = state()
    new_sums: Floats = state()
    weights: Floats = scratch()

    def start(self, seen: History) -> None:
        exponentiate(self.preferences, 1.0, self.weights)

    @inlined
    def distribution(self, seen: History, out: Floats) -> None:
        rows.copy(self.weights, out)

    @inlined
    def update(self, seen: History, arm: int, pulls: float, total: float, chance: float) -> None:
        rows.put(self.new_pulls, arm, self.new_pulls[arm] + pulls)
        rows.put(self.new_sums, arm, self.new_sums[arm] + total)

    @inlined
    def stepped(
        self, preference: float, pulls: float, total: float, weight: float, baseline: float, surprise: float
    ) -> float:
        return preference + self.step * (total - pulls * baseline - surprise * weight)

    @inlined
    def review(self, seen: History) -> None:
        count, total = rows.total(self.new_pulls), rows.total(self.new_sums)
        if count == 0:
            return
        earlier = seen.t - 1 - count
        baseline = (rows.total(seen.sums) - total) / earlier if earlier > 0 else total / count
        surprise = (total - count * baseline) / rows.total(self.weights)
        rows.each(
            self.preferences,
            self.stepped,
            self.preferences,
            self.new_pulls,
            self.new_sums,
            self.weights,
            baseline,
            surprise,
        )
        rows.fill(self.new_pulls, 0.0)
        rows.fill(self.new_sums, 0.0)
        exponentiate(self.preferences, 1.0, self.weights)
