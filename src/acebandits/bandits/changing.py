"""Arms whose rewards change at set rounds, in steps or smoothly."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from acebandits.bandits.arms import Arm, Constant, Gaussian
from acebandits.bandits.bandit import Bandit, arm_names, as_bandit
from acebandits.bandits.environment import FOR_EVER, VaryingEnvironment
from acebandits.bandits.linear import Linear
from acebandits.bandits.reward_stream import RewardStream
from acebandits.bandits.tables import decoded, encoded, require_room
from acebandits.bandits.varying import Varying
from acebandits.errors import InputError, LimitError, UnsupportedError, brief, prefixed, require, whole_number
from acebandits.jit import rows
from acebandits.jit.arrays import Array, Floats, Ints, Matrix
from acebandits.jit.blocks import blocks
from acebandits.jit.compiler import inlined
from acebandits.jit.lanes import load, store
from acebandits.limits import MAX_ARMS, MAX_HORIZON, MAX_PHASES


class Changing(Varying):
    """Arms that change: `phases` maps a number of rounds to the means, or the `Bandit`, that hold after so many.

    The first key is 0, and the last phase lasts for ever. With `smooth`, each mean moves in a straight line from one
    phase to the next. The reward range defaults to the smallest that holds every phase's.

    >>> Changing({0: [0.6, 0.4], 5000: [0.4, 0.6]}, smooth=True).means_after(1250)
    array([0.55, 0.45])
    """

    description = "whose means change"
    phases: tuple[Bandit, ...] = ()  # There are none if only Bernoulli means were given.
    is_bernoulli = True

    def __init__(
        self,
        phases: Mapping[Any, Bandit | Iterable[Arm | float]],
        *,
        smooth: bool = False,
        names: Iterable[str] | None = None,
        reward_range: tuple[float, float] | None = None,
    ) -> None:
        given = _by_start(phases)
        self.starts, self.smooth = tuple(given), bool(smooth)
        table = _bernoulli_means(given)
        if table is not None and (reward_range is None or tuple(reward_range) == (0, 1)):
            # Very many phases would be slow as objects, and the table says all.
            wildest = np.take_along_axis(table, np.abs(table - 0.5).argmin(axis=0)[None], axis=0)
            super().__init__(table, Bandit(wildest[0], names))
            return
        _require_few(0 if table is None else table.size)
        bandits = {start: _phase(start, arms) for start, arms in given.items()}
        labels, ranges = _shared_names(bandits, names), np.array([bandit.reward_range for bandit in bandits.values()])
        shared = (ranges.min(), ranges.max()) if reward_range is None else reward_range
        self.phases = tuple(Bandit(bandit.arms, labels, shared) for bandit in bandits.values())
        table = np.array([bandit.means for bandit in self.phases])
        super().__init__(table, Bandit([min(history, key=_tameness) for history in self.histories], labels, shared))
        # A constant that slides from 0 to 1 takes the values between.
        slides = self.smooth and any(isinstance(arm, Constant) for arm in self.phases[0].arms)
        self.is_bernoulli = not slides and all(bandit.is_bernoulli for bandit in self.phases)
        _require_few(0 if self.is_bernoulli else table.size)

    @property
    def histories(self) -> list[tuple[Arm, ...]]:
        """Each arm in each of `phases`."""
        return list(zip(*(bandit.arms for bandit in self.phases), strict=True))

    @cached_property
    def sds(self) -> Floats | None:
        """Each arm's standard deviation, if all are Gaussian and only their means change."""
        sds = np.array([[arm.sd if isinstance(arm, Gaussian) else np.nan for arm in each.arms] for each in self.phases])
        return sds[0] if self.phases and np.all(sds == sds[0]) else None

    def means_after(self, rounds: ArrayLike) -> Array:
        """Each arm's mean in the round that follows so many. Several numbers of rounds give a row each."""
        starts = np.array([*self.starts, FOR_EVER])
        phase = np.searchsorted(starts, rounds, side="right") - 1
        means = self.table.take(phase, axis=0)
        if self.smooth:
            progress = (rounds - starts[phase]) / (starts[phase + 1] - starts[phase])
            means += progress[..., None] * (self.table.take(phase + 1, axis=0, mode="clip") - means)
        return np.asarray(means)

    def averages(self, rounds: int) -> tuple[Floats, float]:
        starts = np.array([start for start in self.starts if start < rounds])
        ends, totals, best = np.append(starts[1:], rounds), np.zeros(len(self)), 0.0
        while len(starts):
            first, last = self.means_after(starts), self.means_after(ends - 1)
            # Where the lead changes hands the best mean is no straight line, so the span is halved.
            bent = last[np.arange(len(starts)), first.argmax(axis=1)] < last.max(axis=1)
            sums = (first + last) * np.where(bent, 0, (ends - starts) / 2)[:, None]
            totals, best = totals + sums.sum(axis=0), best + sums.max(axis=1).sum()
            middles = (starts + ends)[bent] // 2
            starts, ends = np.append(starts[bent], middles), np.append(middles, ends[bent])
        return totals / rounds, float(best / rounds)

    def times_to_record(self, horizon: int) -> set[int]:
        changes = {start for start in self.starts if 0 < start < horizon}
        return super().times_to_record(horizon) | (changes if len(changes) <= 50 else set())

    def environment(self) -> "ChangingEnvironment":
        return ChangingEnvironment(self)

    def arguments(self) -> dict[str, Any]:
        only_means = self.is_bernoulli and self.reward_range == (0, 1)
        phases = {"means": encoded(self.table)} if only_means else {"phases": [b.to_dict() for b in self.phases]}
        return {"starts": list(self.starts), "smooth": self.smooth, **phases}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        phases = decoded(values["means"]) if "means" in values else map(Bandit.from_dict, values["phases"])
        return cls(dict(zip(values["starts"], phases, strict=True)), smooth=values["smooth"], names=values["names"])


class ChangingEnvironment(VaryingEnvironment):
    """Unless rewards are Bernoulli, `rewards` has a law for each arm in each phase."""

    starts: Ints  # With `FOR_EVER` after the last.
    smooth: bool
    is_bernoulli: bool
    sds: Floats  # As in `Changing`, for packs.
    slides: Ints  # By arm: whether its law moves along with its mean. Otherwise it is a mixture of two phases' laws.
    phase: int
    progress: float  # How far the means have gone towards the next phase's.

    def __init__(self, bandit: Changing) -> None:
        every_arm = (arm for phase in bandit.phases for arm in phase.arms)
        drawn = bandit.example if bandit.is_bernoulli else Bandit(every_arm, None, bandit.reward_range)
        super().__init__(RewardStream(drawn), bandit.rescale(bandit.table))
        slides = [all(isinstance(arm, Gaussian | Constant) for arm in history) for history in bandit.histories]
        self.assign(
            starts=np.array([*bandit.starts, FOR_EVER]),
            smooth=bandit.smooth,
            is_bernoulli=bandit.is_bernoulli,
            sds=np.zeros(len(bandit)) if bandit.sds is None else bandit.sds / bandit.scale,
            slides=np.array(slides, dtype=np.int64),
        )

    @inlined
    def move(self) -> None:
        if self.round == 0:
            self.phase = 0
        self.phase += self.round == self.starts[self.phase + 1]
        start, end = self.starts[self.phase], self.starts[self.phase + 1]
        if not self.smooth or end == FOR_EVER:
            self.progress, self.steady_until = 0.0, end
            self.show_row(self.phase)
            return
        self.progress, self.steady_until = (self.round - start) / (end - start), self.round + 1
        row, arm_count = self.phase * len(self.means), len(self.means)
        for arms in blocks(arm_count):
            before, after = load(self.table, row + arms), load(self.table, row + arm_count + arms)
            store(self.means, arms, before + self.progress * (after - before))
        best = rows.largest(self.means)
        for arms in blocks(arm_count):
            store(self.gaps, arms, best - load(self.means, arms))
        self.mean_gap = rows.total(self.gaps) / arm_count

    @inlined
    def pull(self, arm: int, count: int) -> tuple[float, float]:
        if self.is_bernoulli:
            return self.toss(arm, count)
        law = self.phase * len(self.means) + arm
        if not self.progress:
            total = self.rewards.take(law, count)
            return total, self.rewards.squares
        if self.uniform() < self.progress:  # While the means move, rounds come one at a time.
            law += len(self.means)
        reward = self.rewards.next(law) + self.slides[arm] * (self.means[arm] - self.table[law])
        return reward, reward * reward


def _tameness(arm: Arm) -> tuple[bool, float, float]:
    """A policy is told of each arm at its wildest, so that one which cannot take it refuses."""
    return arm.is_bounded, arm.support[0], -arm.spread


def _by_start(phases: Mapping[Any, Any]) -> dict[int, Any]:
    if not (isinstance(phases, Mapping) and phases):
        shown = brief(repr(phases))
        raise InputError(f"{shown} is not a mapping from rounds to means; give {{0: [0.6, 0.4], 5000: [0.4, 0.6]}}.")
    require(
        len(phases) <= MAX_PHASES, f"there are {len(phases):,} phases, and the limit is {MAX_PHASES:,}.", LimitError
    )
    found: dict[int, Any] = {}
    for key, arms in phases.items():
        start = whole_number(key, "the start of a phase", 0, MAX_HORIZON)
        require(start not in found, f"two phases start after {start:,} rounds; give each its own start.")
        found[start] = arms
    require(0 in found, f"the first phase starts after {min(found):,} rounds; give the means at 0 too.")
    return dict(sorted(found.items()))


def _bernoulli_means(phases: Mapping[int, Any]) -> Matrix | None:
    """A row for each phase, if they are all plain lists of as many numbers."""
    if not all(isinstance(arms, list | tuple) or getattr(arms, "ndim", 0) == 1 for arms in phases.values()):
        return None
    require_room(sum(map(len, phases.values())), "phases")
    try:
        table = np.array(list(phases.values()))
    except ValueError:
        return None
    if table.ndim != 2 or table.dtype.kind not in "if" or not table.size:
        return None
    for row in np.flatnonzero(~((table >= 0) & (table <= 1)).all(axis=1))[:1]:
        _phase(*list(phases.items())[row])  # It refuses the mean that is no probability.
    return table.astype(float, copy=False)


def _require_few(arm_count: int) -> None:
    require(
        arm_count <= MAX_ARMS,
        f"there are {arm_count:,} arms over all phases, and the limit is {MAX_ARMS:,} unless all are Bernoulli; "
        "give fewer phases, with `smooth=True`.",
        LimitError,
    )


def _phase(start: int, arms: Any) -> Bandit:
    with prefixed(f"after {start:,} rounds, "):
        require(
            not isinstance(arms, Linear),
            "the phase is Linear, but a Changing bandit has no features; give its `arms` to play without them.",
            UnsupportedError,
        )
        return as_bandit(arms)


def _shared_names(phases: Mapping[int, Bandit], names: Iterable[str] | None) -> tuple[str, ...]:
    count = len(phases[0])
    usual = arm_names(None, count)
    own = next((bandit.names for bandit in phases.values() if bandit.names != usual), usual)
    for start, bandit in phases.items():
        require(
            len(bandit) == count,
            f"there are {count} arms at first and {len(bandit)} after {start:,} rounds; give each phase the same arms.",
        )
        require(
            bandit.names in (usual, own),
            f"the arms have other names, or another order, after {start:,} rounds; give each phase the same arms.",
        )
    return own if names is None else arm_names(names, count)
