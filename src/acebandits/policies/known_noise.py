"""Policies that are told how noisy the rewards are."""

from acebandits.policies.history import History
from acebandits.policies.policy import Policy
from acebandits.policies.settings import Setting, parameter


def _usual_sd(setting: Setting) -> float:
    return setting.scale / 2 if setting.bounded else setting.scale


class KnownNoise(Policy):
    """`sd` is a standard deviation of the rewards, or their sub-Gaussian constant, in the user's units.

    Left out, it is half the range, which holds for any bounded rewards; or the whole range for Gaussian arms.
    """

    sd: float | None = parameter(None, least=1e-12, most=1e15, usual=_usual_sd)

    def noise(self, seen: History) -> float:
        """σ on the [0, 1] scale."""
        return (self.sd or 0.0) / seen.scale
