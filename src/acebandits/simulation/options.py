"""The options of a simulation, checked once and then passed around whole."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from acebandits.bandits.bandit import Bandit
from acebandits.bandits.varying import Varying
from acebandits.errors import require, require_known, whole_number
from acebandits.jit.arrays import Floats, Ints
from acebandits.limits import MAX_HORIZON
from acebandits.maths.threshold import exceeds
from acebandits.option import checked, options_of
from acebandits.simulation.keywords import Keywords
from acebandits.simulation.random_bandits import Source

_TIMES_IN_A_DECADE = (1, 1.5, 2, 3, 4, 5, 6, 8)
MOST_RUNS_FOR_PRECISION = 100_000


@dataclass(frozen=True)
class Options(Keywords):
    def __post_init__(self) -> None:
        values = checked(Keywords, vars(self))
        if values["horizon"] < math.inf:
            values["regret_horizon"] = values["horizon"]
        if self.times is not None:
            last = min(values["horizon"], MAX_HORIZON)
            values["times"] = tuple(whole_number(time, "a time", 1, last) for time in values["times"])
        vars(self).update(values)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """From `simulate`'s keywords, where None asks for the default."""
        require_known(given, options_of(Keywords))
        defaults: dict[str, Any] = {} if given.get("precision") is None else {"runs": MOST_RUNS_FOR_PRECISION}
        return cls(**defaults | {name: value for name, value in given.items() if value is not None})

    @property
    def lagging(self) -> bool:
        """Whether the policy ever chooses without having seen every earlier reward."""
        return self.batch > 1 or self.delay > 0

    def for_bandit(self, bandit: Source) -> "Options":
        """These options with ε filled in, and a horizon that the bandit can reach."""
        if isinstance(bandit, Bandit):
            return self if self.epsilons is not None else replace(self, epsilons=_grid(bandit.gaps, bandit.scale))
        horizon = min(self.horizon, bandit.rounds) if isinstance(bandit, Varying) else self.horizon
        what = "means that vary" if isinstance(bandit, Varying) else "all the bandits that may be drawn"
        require(
            horizon < math.inf, f"no bound covers {what}, so runs could not be stopped; give a horizon, such as 1e6."
        )
        epsilons = self.epsilons
        if epsilons is None:
            epsilons = _grid(bandit.typical_gaps(), bandit.example.scale)
        times = self.times
        if times is None and isinstance(bandit, Varying) and (more := bandit.times_to_record(int(horizon))):
            times = tuple(sorted(more.union(replace(self, horizon=horizon).recorded_times().tolist())))
        return replace(self, epsilons=epsilons, horizon=horizon, times=times)

    def recorded_times(self) -> Ints:
        last = int(min(self.horizon, MAX_HORIZON))
        usual = [int(step * 10**power) for power in range(13) for step in _TIMES_IN_A_DECADE]
        # The halfway point shows whether a count is still rising.
        wanted = {*(usual if self.times is None else self.times), self.regret_horizon, last // 2, last}
        if self.horizon == math.inf:  # A run can stop only at a recorded time.
            wanted.update(time for time in usual if time > self.regret_horizon)
        return np.array(sorted(time for time in wanted if 0 < time <= last), dtype=np.int64)

    def to_dict(self) -> dict[str, Any]:
        values = {name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()}
        return {**values, "horizon": "inf" if self.horizon == math.inf else self.horizon}


def _grid(gaps: Floats, scale: float) -> tuple[float, ...]:
    """Up to ten round numbers, from below the largest gap down to a tenth of the smallest."""
    gaps = gaps[exceeds(gaps / scale, 0.0)]
    top = gaps.max() if len(gaps) else scale / 2
    bottom = max(gaps.min(initial=top) / 10, top / 1e5)
    powers = range(math.ceil(math.log10(top)), math.floor(math.log10(bottom)) - 1, -1)
    for steps in ((5, 2, 1), (3, 1), (1,)):
        grid = [float(f"{step}e{power}") for power in powers for step in steps]
        grid = [each for each in grid if 0.999 * bottom < each < 0.999 * top]
        if len(grid) <= 10:
            break
    return tuple(grid)
