"""What all bandits share whose means differ from round to round."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from acebandits.bandits.bandit import Bandit, BaseBandit
from acebandits.bandits.environment import VaryingEnvironment
from acebandits.jit.arrays import Floats, Matrix


class Varying(BaseBandit, ABC):
    """Each round has its own means, which come from the rows of `table`. Gaps are against that round's best arm.

    It is no `Bandit`, so nothing that assumes fixed arms can take it for one.
    """

    description: ClassVar[str]  # Of the arms, in a result.
    follows_time: ClassVar[bool] = True  # Otherwise each round draws its means afresh, so all rounds are alike.
    note = ""  # How its file was read, if it came from one.

    def __init__(self, table: Matrix, example: Bandit) -> None:
        """`example` has all that a policy is told in advance: the arms' names, the range, and whether it is a bound."""
        self.table, self.example = table, example
        self.names, self.reward_range = example.names, example.reward_range

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Varying) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.names, self.table.shape))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.table):,} rows for {len(self):,} arms>"

    @abstractmethod
    def environment(self) -> VaryingEnvironment:
        """The compiled form, for one thread."""

    @abstractmethod
    def averages(self, rounds: int) -> tuple[Floats, float]:
        """Over the first `rounds` rounds: each arm's average mean, and the average of each round's best mean."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """What `from_dict` needs besides the names, as JSON values."""

    def to_dict(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, "names": list(self.names), **self._saved_arguments}

    @cached_property
    def _saved_arguments(self) -> dict[str, Any]:
        return self.arguments()

    @property
    def rounds(self) -> float:
        """The most that a run can last."""
        return math.inf

    def times_to_record(self, horizon: int) -> set[int]:
        """Those that a curve needs, besides the usual ones, to show how a policy meets a change."""
        return set(np.linspace(0, horizon, 51).astype(int)[1:].tolist()) - {0} if self.follows_time else set()

    @cached_property
    def largest_gap(self) -> float:
        return float(np.ptp(self.table, axis=1).max())

    def typical_gaps(self) -> Floats:
        """The median of each row's smallest gap above 0, and the largest gap of all."""
        gaps = self.table.max(axis=1, keepdims=True) - self.table
        smallest = gaps.min(axis=1, where=gaps > 0, initial=self.largest_gap)
        return np.array([np.median(smallest), self.largest_gap])
