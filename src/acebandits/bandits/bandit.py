"""A bandit: named arms and the range of their rewards."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from acebandits.bandits.arms import Arm, Bernoulli, Discrete
from acebandits.bandits.scipy_arms import from_scipy, is_scipy
from acebandits.errors import InputError, LimitError, UnsupportedError, brief, require
from acebandits.jit.arrays import Floats
from acebandits.limits import MAX_ARMS, MAX_REWARD_VALUES, MIN_REWARD_RANGE, checked_reward

_MOST_SHOWN = 8


class BaseBandit:
    """What every bandit has, whether its arms are fixed or not."""

    names: tuple[str, ...]
    reward_range: tuple[float, float]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def scale(self) -> float:
        """The width of the reward range: a gap or an ε divided by it is on the [0, 1] scale."""
        return self.reward_range[1] - self.reward_range[0]

    def rescale(self, rewards: Any) -> Any:
        """Rewards or means as policies see them."""
        return (np.asarray(rewards, dtype=float) - self.reward_range[0]) / self.scale


@dataclass(frozen=True, init=False, repr=False)
class Bandit(BaseBandit):
    """Arms with names. A bare number among `arms` is a Bernoulli mean, and a SciPy distribution is an arm too.

    Policies see rewards rescaled so that `reward_range` becomes [0, 1], while means, gaps, ε and regret stay
    in the user's units. The range defaults to [0, 1] if the rewards fit in it, and otherwise to their least
    and greatest value. Unbounded rewards may leave it: for them it only sets the scale, and defaults to the means
    with the largest standard deviation to either side. Arms of variance 1 with means in [0, 1] keep [0, 1].

    `observations` is how many rewards each arm was estimated from, where that is known.
    """

    arms: tuple[Arm, ...]
    names: tuple[str, ...]
    reward_range: tuple[float, float]
    observations: tuple[float, ...] | None

    def __init__(
        self,
        arms: Iterable[Arm | float],
        names: Iterable[str] | None = None,
        reward_range: tuple[float, float] | None = None,
        observations: Iterable[float] | None = None,
    ) -> None:
        if not isinstance(arms, Iterable) or isinstance(arms, str | Mapping):
            raise InputError(f"{brief(repr(arms))} is not a list of arms; give means such as [0.6, 0.4].")
        given = list(islice(arms, MAX_ARMS + 1))
        require(given, "the bandit has no arms; give at least one mean.")
        labels = arm_names(names, len(given))
        own = _as_arms(given)
        counts = None if observations is None else tuple(map(float, observations))
        require(counts is None or len(counts) == len(own), "give one count of observations for each arm.")
        vars(self).update(arms=own, names=labels, observations=counts)
        vars(self).update(reward_range=_range_for(own, labels, reward_range))

    @classmethod
    def from_counts(
        cls, successes: Sequence[float], trials: Sequence[float], names: Iterable[str] | None = None
    ) -> Self:
        """Bernoulli arms with the observed success rates."""
        require(len(successes) == len(trials), "give one count of successes and one of trials for each arm.")
        labels = arm_names(names, len(trials))
        for name, won, tried in zip(labels, successes, trials, strict=True):
            require(tried > 0, f"arm {name!r} has no trials, so its mean is unknown; leave it out.")
            require(
                0 <= won <= tried,
                f"arm {name!r} has {won:,.12g} successes in {tried:,.12g} trials; "
                "successes must be from 0 to the number of trials.",
            )
        return cls(np.divide(successes, trials), labels, observations=trials)

    @classmethod
    def from_rewards(
        cls, rewards: Mapping[str, Sequence[float]], reward_range: tuple[float, float] | None = None
    ) -> Self:
        """Arms that redraw each name's observed rewards."""
        samples = rewards.values()
        return cls(map(Discrete, samples), rewards, reward_range, map(len, samples))

    def to_dict(self) -> dict[str, Any]:
        """The bandit as JSON values."""
        arms = [arm.to_dict() for arm in self.arms]
        return {"arms": arms, "names": self.names, "reward_range": self.reward_range, "observations": self.observations}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """The bandit that `to_dict` described, to the last bit."""
        arms = map(Arm.from_dict, values["arms"])
        return cls(arms, values["names"], values["reward_range"], values["observations"])

    @property
    def example(self) -> Self:
        """Bandits that are drawn or that vary have an example, which holds what a policy is told in advance."""
        return self

    def __repr__(self) -> str:
        arms = [
            f"{brief(name)!r}: {arm!r}" for name, arm in islice(zip(self.names, self.arms, strict=True), _MOST_SHOWN)
        ]
        rest = f", and {len(self) - len(arms):,} more" if len(self) > len(arms) else ""
        return f"Bandit({', '.join(arms)}{rest}; reward_range={self.reward_range})"

    @cached_property
    def means(self) -> Floats:
        means = np.array([arm.mean for arm in self.arms], dtype=float)
        means.flags.writeable = False
        return means

    @property
    def gaps(self) -> Floats:
        """How far each arm's mean is below the best."""
        return float(self.means.max()) - self.means

    @property
    def largest_gap(self) -> float:
        return float(self.gaps.max())

    @property
    def has_default_range(self) -> bool:
        return self.reward_range == _range_for(self.arms, self.names, None)

    @property
    def is_bounded(self) -> bool:
        return all(arm.is_bounded for arm in self.arms)

    @property
    def is_bernoulli(self) -> bool:
        """Whether every reward is at one end of the range, so that policies see only 0 and 1."""
        ends = set(self.reward_range)
        return all(isinstance(arm, Discrete) and ends.issuperset(arm.values) for arm in self.arms)


def as_bandit(bandit: BaseBandit | Iterable[Arm | float]) -> Bandit:
    if isinstance(bandit, Bandit):
        return bandit
    if isinstance(bandit, BaseBandit):
        kind = type(bandit).__name__
        raise UnsupportedError(f"this needs fixed arms, which a {kind} bandit does not have; simulate it instead.")
    return Bandit(bandit)


def as_arm(given: Any) -> Arm:
    """An arm, a SciPy distribution, or a Bernoulli mean."""
    if isinstance(given, Arm):
        return given
    return from_scipy(given) if is_scipy(given) else Bernoulli(given)


def _as_arms(given: list[Any]) -> tuple[Arm, ...]:
    """A SciPy distribution that several arms share is tabulated once."""
    made: dict[int, Arm] = {}
    values = 0
    for arm in given:
        if id(arm) not in made:
            made[id(arm)] = as_arm(arm)
        values += made[id(arm)].table_size
        if values > MAX_REWARD_VALUES:
            raise LimitError(
                f"the arms' rewards take over {MAX_REWARD_VALUES:,} values in all, which is the limit; "
                "use fewer arms, or Gaussian ones."
            )
    return tuple(made[id(arm)] for arm in given)


def arm_names(names: Iterable[str] | None, count: int) -> tuple[str, ...]:
    """The given names, checked; or A, B, C, ..., or numbers when there are more arms than letters."""
    require(count <= MAX_ARMS, f"there are too many arms; the limit is {MAX_ARMS:,}.")
    if names is None:
        return tuple(chr(ord("A") + arm) if count <= 26 else str(arm + 1) for arm in range(count))
    labels = tuple(map(str, names))
    require(len(labels) == count, f"there are {len(labels)} names for {count} arms; give one name an arm.")
    for name, uses in Counter(labels).most_common(1):
        require(uses == 1, f"{uses} arms are named {name!r}; give each arm its own name.")
    return labels


def checked_range(reward_range: Sequence[float]) -> tuple[float, float]:
    require(len(reward_range) == 2, "a reward range is two numbers, such as 0,10.")
    low, high = (checked_reward(end, "an end of the reward range") for end in reward_range)
    require(low < high, f"the reward range {low:g} to {high:g} is empty; give the lower end first.")
    require(high - low >= MIN_REWARD_RANGE, f"the reward range {low:g} to {high:g} is too narrow; use smaller units.")
    return low, high


def gaussian_range(means: Sequence[float], sds: Sequence[float], rewards: Sequence[float] = ()) -> tuple[float, float]:
    """The default range of arms with these means, of which some are unbounded with these sds; others give `rewards`.

    Rescaled, every mean is then in [0, 1] and every sd at most 1/2, as policies for [0, 1] assume.
    """
    if set(sds) == {1} and all(0 <= point <= 1 for point in (*means, *rewards)):
        return 0.0, 1.0  # As papers use them.
    return checked_range([min([min(means) - max(sds), *rewards]), max([max(means) + max(sds), *rewards])])


def _range_for(arms: Sequence[Arm], names: Sequence[str], declared: tuple[float, float] | None) -> tuple[float, float]:
    ends = {name: arm.extent for name, arm in zip(names, arms, strict=True) if arm.is_bounded}
    if declared is None:
        points = [end for pair in ends.values() for end in pair]
        if sds := [arm.spread for arm in arms if not arm.is_bounded]:
            return gaussian_range([arm.mean for arm in arms], sds, points)
        low, high = min(points), max(points)
        if low >= 0 and high <= 1:
            return 0.0, 1.0
        return checked_range((low, high) if low < high else (min(low, 0.0), max(high, 0.0)))
    low, high = checked_range(declared)
    for name, (least, most) in ends.items():
        require(
            low <= least and most <= high,
            f"arm {name!r} has rewards from {least:g} to {most:g}, outside the range {low:g} to {high:g}; "
            "widen the range.",
        )
    return low, high
