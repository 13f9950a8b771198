import math

from acebandits.errors import require
from acebandits.policies.builtin._planned_commitment import PlannedCommitment
from acebandits.policies.settings import a_tenth_of_the_range, parameter


class TunedExploreThenCommit(PlannedCommitment):
    """Explores each arm m = (v / gap²) ln(horizon · gap² / v) times, where v = 4 sd², and then commits.

    `gap` is in the user's units, and is a tenth of the range unless given. Lattimore and Szepesvári (2020),
    "Bandit Algorithms", equation 6.5, which is derived for two arms.
    """

    name = "tuned-explore-then-commit"

    gap: float | None = parameter(None, above=0, usual=a_tenth_of_the_range)

    def planned_pulls(self, horizon: int, sigma: float, scale: float) -> int:
        return m_for_gap((self.gap or 0.0) / scale, horizon, sigma)


def m_for_gap(gap: float, horizon: int, sigma: float) -> int:
    require(gap > 0, "equation 6.5 divides by the gap; give a gap above 0.")
    ratio = 2 * sigma / gap
    pulls = min(max(ratio * ratio, 1e-9), horizon)
    return max(1, math.ceil(pulls * math.log(horizon / pulls)))
