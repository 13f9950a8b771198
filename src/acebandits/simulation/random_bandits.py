"""A fresh bandit for each run. Run i's bandit depends only on the seed and on i."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from acebandits.bandits.arms import Arm
from acebandits.bandits.bandit import Bandit, arm_names, as_bandit
from acebandits.bandits.linear import Linear
from acebandits.bandits.reward_stream import RewardStream
from acebandits.bandits.varying import Varying
from acebandits.errors import UnsupportedError, positive_number, require, whole_number
from acebandits.jit.arrays import Floats
from acebandits.jit.fingerprint import fingerprint
from acebandits.limits import MAX_ARMS
from acebandits.policies import pickling

Draw = Callable[[np.random.Generator], Bandit | Iterable[Arm | float]]
_MEANS_IN_A_BLOCK = 1024
_TYPICAL_DRAWS = 51


def _generator(seed: int, number: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))


class RandomBandit:
    """Bandits from a function that takes a NumPy `Generator` and returns a `Bandit` or Bernoulli means."""

    shared_range: tuple[float, float] | None = None

    def __init__(self, draw: Draw) -> None:
        self.draw = draw
        self.example = self.for_run(0, 0)
        if not self.example.is_bounded and self.example.has_default_range:
            # The default range of Gaussian arms follows their means, which no policy may be told.
            ranges = [self.for_run(0, run).reward_range for run in range(_TYPICAL_DRAWS)]
            self.shared_range = tuple(np.median(ranges, axis=0).tolist())
            self.example = self.for_run(0, 0)
        require(
            self.for_run(0, 0) == self.example,
            "the function drew two different bandits from the same generator; take all its randomness from the "
            "generator that it is given.",
        )
        if isinstance(self.example, Linear) and self.example.is_bounded:
            # With no noise, one draw's rewards may lie in [0, 1] by luck. Policies must be ready for the others.
            draws = (self.for_run(0, run) for run in range(_TYPICAL_DRAWS))
            self.example = next((drawn for drawn in draws if not drawn.is_bounded), self.example)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.example):,} arms, drawn afresh for each run>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker may lack the user's files, so their code travels too."""
        return pickling.unpacked, (pickling.packed(self),)

    def for_run(self, seed: int, run: int) -> Bandit:
        drawn = self.draw(_generator(seed, run))
        require(
            not isinstance(drawn, Varying),
            "the function must draw fixed arms; to average over bandits that vary, give a list of them to study.",
        )
        if not isinstance(drawn, Bandit):
            return Bandit(drawn, reward_range=self.shared_range)
        if self.shared_range and drawn.has_default_range:
            return Bandit(drawn.arms, drawn.names, self.shared_range, drawn.observations)
        return drawn

    def load_each(self, rewards: RewardStream, seed: int, runs: range, bounded: bool = False) -> Iterator[Floats]:
        """Put each run's bandit in the reward stream in turn, and yield its means. The job may need them `bounded`."""
        for run in runs:
            bandit = self.for_run(seed, run)
            require(
                _outline(bandit) == _outline(self.example),
                f"run {run} drew {_outline(bandit)} and another drew {_outline(self.example)}; return the same "
                "kind of Bandit each time, with a fixed reward_range.",
            )
            require(
                bandit.is_bounded or not bounded,
                f"run {run} drew rewards outside [0, 1], and this job needs bounded rewards; keep every draw's inside.",
                UnsupportedError,
            )
            rewards.load(bandit)
            yield bandit.means

    def typical_gaps(self) -> Floats:
        """The median of the smallest gap, of the next, and so on. It does not depend on the user's seed."""
        means = self.load_each(RewardStream(self.example), 0, range(_TYPICAL_DRAWS))
        return np.asarray(np.median([np.sort(row.max() - row) for row in means], axis=0))

    def identity(self) -> Any:
        """JSON values that change with the function's code, and with what it draws."""
        return fingerprint(self.draw), [self.for_run(0, run).to_dict() for run in range(16)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "random": getattr(self.draw, "__name__", type(self.draw).__name__),
            "names": self.example.names,
            "reward_range": self.example.reward_range,
        }


class RandomBernoulli(RandomBandit):
    """Bernoulli arms whose means are drawn from Beta(`alpha`, `beta`), which by default is uniform.

    `arms` is their number or their names. Each shape is one number, or one for each arm.
    """

    def __init__(self, arms: int | Iterable[str], alpha: ArrayLike = 1.0, beta: ArrayLike = 1.0) -> None:
        if isinstance(arms, Iterable) and not isinstance(arms, str):
            names = tuple(arms)
        else:
            names = arm_names(None, whole_number(arms, "the number of arms", 1, MAX_ARMS))
        self.example = Bandit([0.5] * len(names), names)
        self.alpha, self.beta = _shapes(alpha, "alpha", len(names)), _shapes(beta, "beta", len(names))

    def for_run(self, seed: int, run: int) -> Bandit:
        return Bandit(next(self.means_of(seed, range(run, run + 1))), self.example.names)

    def load_each(self, rewards: RewardStream, seed: int, runs: range, bounded: bool = False) -> Iterator[Floats]:
        arms, plan = np.arange(len(self.alpha)), rewards.importance.native("plan")
        for means in self.means_of(seed, runs):
            rewards.sampler.set_mean(arms, means)
            plan(rewards.importance)
            yield means

    def means_of(self, seed: int, runs: range) -> Iterator[Floats]:
        # Making a generator can take longer than a run, so one serves a block of runs.
        size = max(1, _MEANS_IN_A_BLOCK // len(self.alpha))
        for first in range(runs.start // size * size, runs.stop, size):
            block = _generator(seed, first // size).beta(self.alpha, self.beta, (size, len(self.alpha)))
            yield from block[max(runs.start - first, 0) : runs.stop - first]

    def identity(self) -> Any:
        return self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        return {
            "random": "RandomBernoulli",
            "names": self.example.names,
            "reward_range": self.example.reward_range,
            "alpha": self.alpha.tolist(),
            "beta": self.beta.tolist(),
        }


Source = Bandit | Varying | RandomBandit
BanditLike = Source | Draw | Iterable[Arm | float]


def as_source(bandit: BanditLike) -> Source:
    if isinstance(bandit, Varying | RandomBandit):
        return bandit
    return RandomBandit(bandit) if callable(bandit) else as_bandit(bandit)


def _outline(bandit: Bandit) -> str:
    """What a policy is told in advance, and so what all the draws must share."""
    kind = "linear" if isinstance(bandit, Linear) else "bounded" if bandit.is_bounded else "unbounded"
    return f"{len(bandit)} {kind} arms with the range {bandit.reward_range}"


def _shapes(given: ArrayLike, name: str, arm_count: int) -> Floats:
    shapes = np.array([positive_number(shape, name) for shape in np.ravel(given)])
    require(
        len(shapes) in (1, arm_count),
        f"{name} has {len(shapes)} entries for {arm_count} arms; give one number, or one for each arm.",
    )
    return np.broadcast_to(shapes, arm_count)
