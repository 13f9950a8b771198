"""What the runs show about a count over all time, where nothing is proved. It is evidence, and never a proof."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from acebandits.jit.arrays import Floats, Ints
from acebandits.reporting.formats import number, rounds_in_short, with_interval

_FEWEST_RUNS = 100  # For a tail to be judged.
_NEAR_ONE = 1.25  # A higher tail index whose interval reaches 1 only shows that there are too few runs.
_FEWEST_IN_A_TAIL = 20
_NEGLIGIBLE = 0.01  # As a share of the count; or of one round, where that is less.


@dataclass(frozen=True)
class Trend:
    """`kind` is "heavy-tailed", "growing" or "settled"; or "unclear" for a level count from too few runs.

    If P(N_ε > x) falls like x^−α, then α is the tail index, and the mean is infinite for α ≤ 1.
    """

    kind: Literal["heavy-tailed", "growing", "settled", "unclear"]
    until: float  # A round that every run reached.
    added: tuple[float, float]  # By the last two tenfold rises in rounds up to there, in order.
    tail_index: tuple[float, float, float] | None  # With the ends of its 95% interval. None if the runs show no tail.

    def to_dict(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}

    def __str__(self) -> str:
        """To follow "the count"."""
        earlier, last = self.added
        rises = (
            f"the last two tenfold rises in time, up to {rounds_in_short(self.until)}, added {number(earlier, 3)} and "
            f"then {number(last, 3)}"
        )
        if self.kind == "heavy-tailed" and self.tail_index:
            index = with_interval(*self.tail_index, lambda value: f"{value:.2f}")
            return (
                f"is so heavy-tailed that its mean may be infinite: the tail index is {index}, and a finite mean needs "
                "more than 1. Rare runs decide the mean, so its interval cannot be trusted"
            )
        if self.kind == "growing":
            return f"is still growing: {rises}{self._pace}"
        if self.kind == "unclear":
            return f"is level so far: {rises}. More runs are needed to rule out rare long ones"
        return f"looks settled: {rises}, and the runs show no heavy tail"

    @property
    def _pace(self) -> str:
        earlier, last = self.added
        if min(earlier, last) <= 0:
            return ""
        if last > 2 * earlier:
            power = math.log10(last / earlier)
            return ", in proportion to the rounds" if power > 0.95 else f", as t^{power:.2g} would"
        return ", about as ln t would" if last > earlier / 2 else ", so it is slowing"


def trend(times: Ints, curve: Floats, until: float, counts: Floats, rounds: Floats, weight: Floats) -> Trend:
    """From the mean count over time, which is whole up to `until`, and from each run's count and last round."""
    last = max(int(np.searchsorted(times, until, side="right")) - 1, 0)
    marks = np.log(times[last] / np.array([100, 10, 1]))
    counts_at_marks = np.interp(marks, np.log(np.append(0.5, times)), np.append(0.0, curve))
    earlier, later = np.diff(counts_at_marks).clip(min=0).tolist()
    grows = (
        curve[-1] - counts_at_marks[1] > _NEGLIGIBLE * curve[-1]
        or later > max(earlier / 2, _NEGLIGIBLE)  # A large count can hide steady growth.
        or np.any(counts > rounds / 2)  # So can a small weight, on a run that never got better.
    )
    size = max(len(counts) // 10, _FEWEST_IN_A_TAIL)
    tail, deeper = (_tail_index(counts, rounds, weight, each) for each in (size, max(size // 4, _FEWEST_IN_A_TAIL)))
    # A wide spread that ends can pass for a power law, but then the deeper tail is light.
    doubtful = tail is not None and tail[1] <= 1 and (deeper is None or deeper[1] <= 1)
    enough = len(counts) >= _FEWEST_RUNS
    kind: Any = "growing" if grows else "settled" if enough and not doubtful else "unclear"
    if enough and doubtful and tail and tail[0] < _NEAR_ONE:
        kind = "heavy-tailed"
    return Trend(kind, float(times[last]), (earlier, later), tail if enough else None)


def _tail_index(counts: Floats, rounds: Floats, weight: Floats, size: int) -> tuple[float, float, float] | None:
    """Hill's (1975) estimator from the `size` highest counts, weighted. A run that was still bad is right-censored."""
    if size >= len(counts):
        return None
    threshold = max(float(np.partition(counts, -size - 1)[-size - 1]), 1.0)
    tail = counts > threshold
    logs, ended, shares = np.log(counts[tail] / threshold), counts[tail] < rounds[tail] / 2, weight[tail]
    if ended.sum() < size / 2:  # Most of the tail is tied, or is runs that never got better.
        return None
    index = float(shares @ ended / (shares @ logs))
    error = 1.96 * np.linalg.norm(shares * (ended - index * logs)) / (shares @ ended)
    return index, index * math.exp(-error), index * math.exp(error)
