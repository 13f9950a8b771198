"""Fixed arms whose means are linear in their features."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from acebandits.bandits.arms import Constant, Gaussian
from acebandits.bandits.bandit import Bandit, arm_names
from acebandits.bandits.tables import checked_table, decoded, encoded
from acebandits.errors import LimitError, as_list, finite_number, require
from acebandits.jit.arrays import Floats, Matrix
from acebandits.limits import MAX_ARM_FEATURES, MAX_FEATURE


class Linear(Bandit):
    """Arm a pays `features[a] · theta`, plus Gaussian noise with the standard deviation `sd`, which may be 0.

    `linear-thompson` and `lin-ucb` see the features, so a pull of one arm teaches them about the others. Every other
    policy sees plain arms. Rewards are not rescaled.

    >>> Linear([[1, 0], [0, 1], [0.6, 0.8]], theta=[0.5, 0.25]).means
    array([0.5 , 0.25, 0.5 ])
    """

    features: Matrix
    theta: Floats
    sd: float

    def __init__(
        self, features: ArrayLike, theta: ArrayLike, sd: float = 1.0, *, names: Iterable[str] | None = None
    ) -> None:
        table = checked_table(features, "features", "arm", "feature", MAX_FEATURE)
        arm_count, size = table.shape
        require(
            size <= MAX_ARM_FEATURES,
            f"there are {size:,} features, and the limit is {MAX_ARM_FEATURES:,}; use fewer.",
            LimitError,
        )
        weights = np.array([finite_number(entry, "an entry of theta") for entry in as_list(theta, "entries", 10**6)])
        require(len(weights) == size, f"theta has {len(weights)} entries for {size} features; give one for each.")
        noise = finite_number(sd, "sd")
        require(noise >= 0, f"sd is {noise:g}; give a number of at least 0.")
        weights.flags.writeable, labels = False, arm_names(names, arm_count)
        # Not `@`, whose rounding depends on the machine's BLAS.
        means = (table * weights).sum(axis=1).tolist()
        arms = tuple(Gaussian(mean, noise) if noise else Constant(mean) for mean in means)
        vars(self).update(arms=arms, names=labels, reward_range=(0.0, 1.0), observations=None)
        vars(self).update(features=table, theta=weights, sd=noise)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linear) and self.to_dict() == other.to_dict()

    __hash__ = Bandit.__hash__

    def __repr__(self) -> str:
        return f"<Linear: {len(self):,} arms with {len(self.theta):,} features, sd {self.sd:g}>"

    @property
    def is_bounded(self) -> bool:
        """Whether its rewards stay in [0, 1], as a policy for bounded rewards needs."""
        return self.sd == 0 and bool(np.all(np.abs(self.means - 0.5) <= 0.5 + 1e-12))

    @property
    def has_default_range(self) -> bool:
        return False

    def to_dict(self) -> dict[str, Any]:
        parts = {"features": encoded(self.features), "theta": self.theta.tolist(), "sd": self.sd}
        return {"kind": "Linear", "names": list(self.names), **parts}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        return cls(decoded(values["features"]), values["theta"], values["sd"], names=values["names"])
