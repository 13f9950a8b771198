"""Policies that are told how noisy the rewards are."""

from typing import Self

from acebandits.policies.history import History
from acebandits.policies.policy import Policy
from acebandits.policies.settings import Setting


class KnownNoise(Policy):
    """`sd` is a standard deviation of the rewards, or their sub-Gaussian constant, in the user's units.

    Left out, it is half the range, which holds for any bounded rewards; or the whole range for Gaussian arms.
    """

    sd: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.expect("sd", self.sd is None or 1e-12 <= self.sd <= 1e15, "from 1e-12 to 1e15")

    def suited_to(self, setting: Setting) -> Self:
        usual = setting.scale / 2 if setting.bounded else setting.scale
        return super().suited_to(setting).replaced(sd=self.sd or usual)

    def noise(self, seen: History) -> float:
        """σ on the [0, 1] scale."""
        return (self.sd or 0.0) / seen.scale
