import math
from typing import Self

from acebandits.errors import require
from acebandits.limits import MAX_TRACKED_ARMS
from acebandits.policies.history import History
from acebandits.policies.posterior import NormalPosterior
from acebandits.policies.settings import Setting, parameter

# Half of the traffic is still split evenly after this many conversions, if the arms are close.
OPENING = 85.0


class TrackingThompson(NormalPosterior):
    """Thompson sampling on how the arms compare at the same moment, for rates and differences that may move.

    Kalman filters of several speeds track each arm's effect. They learn from which arm each reward came from, against
    the probabilities at its decision, so zeros may come late or never. A `floor` share of the traffic is split evenly
    for ever, and more at the start, so that a change can be noticed.
    """

    name = "tracking-thompson"
    guarantee = "neither"
    needs_bounded_rewards = True
    probed = False  # Its model keeps π_t from one update of the filters to the next.

    floor: float = parameter(0.05, least=0, most=1)

    def suited_to(self, setting: Setting) -> Self:
        require(
            setting.arm_count <= MAX_TRACKED_ARMS,
            f"{self.name} compares at most {MAX_TRACKED_ARMS} arms, not {setting.arm_count:,}; "
            "use the policy beta-thompson for conversions, or student-thompson for revenue.",
        )
        return super().suited_to(setting)

    def has_memory(self) -> bool:
        return True

    def posterior(self, pulls: float, total: float, squares: float) -> tuple[float, float]:
        """The model shows an arm's effect as its mean, and the precision of that as its pulls."""
        return total / pulls, 1 / math.sqrt(pulls)

    def exploration(self, seen: History) -> float:
        """A novelty is noticed only against a well measured start. Arms that are far apart need less measuring."""
        lowest, highest = math.inf, -math.inf
        for arm in range(seen.arm_count):
            effect = seen.sums[arm] / seen.pulls[arm]
            lowest, highest = min(lowest, effect), max(highest, effect)
        progress = (seen.t - 1) * (1 + (highest - lowest) ** 2) / OPENING
        return self.floor + (1 - self.floor) / (1 + progress**2)
