from acebandits.jit import rows
from acebandits.jit.arrays import Floats
from acebandits.jit.compiler import inlined
from acebandits.maths.argmax import FULL_DEPTH, SMALLEST_PROBABILITY
from acebandits.maths.challengers import log_challenger_probabilities
from acebandits.maths.simplex import exponentiate
from acebandits.policies.history import History
from acebandits.policies.posterior import BetaPosterior
from acebandits.policies.settings import parameter, scratch


class TopTwoThompson(BetaPosterior):
    """Pulls Beta Thompson sampling's choice with probability `beta`, and otherwise draws until another arm wins.

    It aims to name the best arm soon, not to earn rewards. If arm a draws highest with probability α_a, it is
    pulled with probability α_a (beta + (1 − beta) Σ α_b / (1 − α_b)), over the other arms b. Russo (2016), "Simple
    Bayesian algorithms for best arm identification".
    """

    name = "top-two-thompson"

    beta: float = parameter(0.5, above=0, most=1)
    challengers: Floats = scratch()
    spare: Floats = scratch()

    @inlined
    def refresh(self, seen: History, arm: int) -> None:
        self.arm_posteriors.set(arm, (1 + max(seen.sums[arm], 0.0), 1 + max(seen.pulls[arm] - seen.sums[arm], 0.0)))
        self.arm_posteriors.complete(arm)

    def approximate(self, seen: History, out: Floats, depth: float) -> None:
        self.arm_posteriors.win_probabilities(out, FULL_DEPTH)
        if len(out) == 1:
            return
        leader = rows.find_largest(out)[0]
        leads, out[leader], odds = out[leader], 0.0, 0.0
        for arm in range(len(out)):
            odds += out[arm] / (1 - out[arm])
            self.challengers[arm] = out[arm]
        if odds < 1e-10 and len(out) > 2:
            # The rivals' probabilities are too small for the integral, but their ratios still choose the challenger.
            log_challenger_probabilities(self.arm_posteriors, leader, self.spare, self.challengers)
            exponentiate(self.challengers, 1.0, self.challengers)
        rows.normalise(self.challengers)
        rows.each(out, self.rivals_share, out, self.challengers, leads, odds)
        rows.put(out, leader, leads * (self.beta + (1 - self.beta) * odds))

    @inlined
    def rivals_share(self, wins: float, challenges: float, leads: float, odds: float) -> float:
        """For an arm that draws highest with probability `wins`, and is the leader's challenger with `challenges`."""
        second = wins * (odds - wins / (1 - wins)) + leads * challenges
        return max(self.beta * wins + (1 - self.beta) * second, SMALLEST_PROBABILITY)
