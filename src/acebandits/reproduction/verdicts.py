"""How a claim is judged. Every test here is false for a NaN."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from acebandits.results.estimates import Estimate

# Standard errors. A report compares a few hundred skewed means, and chance should decide none of them.
MARGIN = 5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Check:
    claim: str
    prediction: str
    measurement: str
    passed: bool
    # No finite run can confirm or refute a statement about a limit.
    limit: bool = False

    @property
    def verdict(self) -> str:
        if self.limit:
            return "illustrated" if self.passed else "NOT SEEN"
        return "confirmed" if self.passed else "FAILED"


def below(estimate: Estimate, ceiling: ArrayLike) -> bool:
    """Whether every mean is clearly under its ceiling. Being too noisy to tell does not pass."""
    return bool(np.all(estimate.mean + MARGIN * estimate.se <= ceiling))


def above(estimate: Estimate, floor: ArrayLike) -> bool:
    return bool(np.all(estimate.mean - MARGIN * estimate.se >= floor))


def not_above(estimate: Estimate, ceiling: ArrayLike) -> bool:
    """For a ceiling that may be reached."""
    return bool(np.all(estimate.mean - MARGIN * estimate.se <= ceiling))


def agrees(estimate: Estimate, truth: ArrayLike) -> bool:
    return bool(np.all(abs(estimate.mean - truth) <= MARGIN * estimate.se + _ROUNDING))


def clearly_less(first: Estimate, second: Estimate) -> bool:
    """It holds however the two are correlated."""
    return below(first, second.mean - MARGIN * second.se)
