"""What happens to each way of running the experiment, run by run and day by day."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from acebandits.live.confidence import evidence, sequences
from acebandits.numerics.arrays import Array, Ints, Table
from acebandits.planning.schedule import Schedule
from acebandits.planning.worlds import InTurn, Worlds
from acebandits.policies.builtin.uniform import Uniform
from acebandits.policies.player import probabilities
from acebandits.policies.policy import Policy
from acebandits.results.result import PolicyResult
from acebandits.simulation.simulate import simulate

# Runs are played in groups that hold about this many comparisons of two arms, which bounds the memory.
_COMPARISONS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Course:
    """Each array has a row for each run. Those by day hold running totals, at the end of the day."""

    lost: Table  # By day: expected reward against the best arm.
    conversions_lost: Table  # By day.
    bad_days: Table  # By day: the time for which the split of traffic was more than ε below the best arm.
    certain_day: Array  # The first on which an ε-good arm was certain; infinite if there was none.
    final_arm: Ints

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, spec.name) for part in parts]) for spec in fields(cls)))


@dataclass(frozen=True, eq=False)
class Stage:
    """All that the ways of running an experiment have in common."""

    worlds: Worlds
    schedule: Schedule
    epsilon: float
    seed: int
    workers: int | None = None
    on_runs: Callable[[int], None] = lambda _: None

    def play(self, policy: Policy) -> Course:
        """The policy for all the days. It ends on the arm with the highest mean."""
        return Course.joined([course for course, _ in self._parts(policy, self.schedule)])

    def even_split(self) -> tuple[Course, Ints]:
        """An even split for all the days, and the arm with the highest mean by run and day."""
        daily = Schedule(self.schedule.per_day, self.schedule.days, 24)
        courses, means = zip(*self._parts(Uniform(), daily), strict=True)
        return Course.joined(list(courses)), np.concatenate(means).argmax(axis=-1)

    def ship(self, arms: Ints, test: Course | None = None, test_days: int = 0) -> Course:
        """All traffic to one arm for each run, after the first days of a test if there is one."""
        worlds, per_day, runs = self.worlds, self.schedule.per_day, np.arange(len(arms))
        days = np.arange(self.schedule.days)
        shipped = np.maximum(days + 1 - test_days, 0)
        gaps = worlds.gaps[runs, arms, None]
        daily = [per_day * gaps, per_day * worlds.rate_gaps[runs, arms, None], worlds.is_bad(gaps, self.epsilon)]
        totals = np.stack(daily) * shipped
        if test is None:
            return Course(totals[0], totals[1], totals[2], np.full(len(arms), np.inf), arms)
        totals += np.stack([test.lost, test.conversions_lost, test.bad_days])[..., days.clip(max=test_days - 1)]
        certain_day = np.where(test.certain_day <= test_days, test.certain_day, np.inf)
        return Course(totals[0], totals[1], totals[2], certain_day, arms)

    def _parts(self, policy: Policy, schedule: Schedule) -> Iterator[tuple[Course, Array]]:
        worlds, times = self.worlds, np.union1d(schedule.day_ends, schedule.updates)
        size = max(_COMPARISONS_AT_ONCE // (len(times) * len(worlds.names) ** 2), 2)
        nothing = np.zeros(len(worlds.names))
        opening = probabilities(policy, nothing, nothing, reward_range=(0.0, worlds.scale))
        for first in range(0, len(worlds), size):
            bandits = worlds.bandits[first : first + size]
            [result] = simulate(
                InTurn(bandits),
                policy,
                epsilons=[self.epsilon],
                horizon=schedule.visitors,
                runs=len(bandits),
                seed=self.seed + (first << 64),
                batch=schedule.batch,
                times=times.tolist(),
                paths=True,
                workers=self.workers,
                progress=False,
            )
            yield self._read(result, schedule, opening, slice(first, first + size))
            self.on_runs(len(bandits))

    def _read(self, result: PolicyResult, schedule: Schedule, opening: Array, runs: slice) -> tuple[Course, Array]:
        """The course of these runs, and each arm's mean at each look."""
        assert result.runs is not None
        paths, times = result.runs.paths, result.curves.times
        days, updates = (np.searchsorted(times, wanted) for wanted in (schedule.day_ends, schedule.updates))
        # Each day's status knows the rewards up to the last update, so some days may add nothing.
        known = np.searchsorted(schedule.updates, schedule.day_ends, side="right")
        looks, look_days = np.unique(known, return_index=True)
        totals = _evidence(paths, updates, opening)[:, looks[looks > 0] - 1]
        compared, means = sequences.differences(totals), np.nan_to_num(sequences.means(totals))
        is_certain = sequences.certain_arm(compared, self.epsilon / self.worlds.scale) >= 0
        pulls = paths["pulls"][:, days]
        course = Course(
            lost=paths["regret"][:, days],
            conversions_lost=np.einsum("rda,ra->rd", pulls, self.worlds.rate_gaps[runs]),
            bad_days=paths["sample_complexity"][:, days, 0] / schedule.per_day,
            certain_day=np.where(is_certain, look_days[looks > 0] + 1.0, np.inf).min(axis=1),
            final_arm=means[:, -1].argmax(axis=-1),
        )
        return course, means


def _evidence(paths: dict[str, Array], updates: Ints, opening: Array) -> Array:
    """What a live experiment would hold at each update, by run."""
    later = paths["probabilities"][:, updates[:-1]]
    chances = np.concatenate([np.broadcast_to(opening, (len(later), 1, len(opening))), later], axis=1)
    added = (np.diff(paths[name][:, updates], axis=1, prepend=0) for name in ("pulls", "sums", "squares"))
    groups = evidence.of_groups(chances, *added)
    # A policy that takes turns pulls several arms in a batch, but never leaves the choice of two to chance.
    groups[np.count_nonzero(chances, axis=-1) == 1, :, 1:] = 0
    return groups.cumsum(axis=1)
