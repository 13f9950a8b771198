"""What an experiment shows so far, with names and in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from acebandits.errors import finite_number, require, suggestion
from acebandits.inference import ranking, sequences, silence
from acebandits.inference.delays import Lags
from acebandits.inference.evidence import PULLS, RECEIVED, are_conversions, unpaired
from acebandits.inference.periods import Periods
from acebandits.inference.sequential import CONFIDENCE, Planned, SequentialTest
from acebandits.jit.arrays import Array
from acebandits.maths.threshold import exceeds


@dataclass(frozen=True)
class Lift:
    """An arm's mean minus the control's."""

    estimate: float | None
    low: float | None  # None while the differences are moving
    high: float | None
    assumes_steady_rates: bool
    # The same as shares of the control's mean. None where that may not be positive.
    relative: float | None = None
    relative_low: float | None = None
    relative_high: float | None = None


@dataclass(frozen=True)
class ArmStatus:
    """`low` and `high` allow for the missing rewards being anything.

    `mean` is that of the rewards received, unless zeros come last or never: silence then counts as 0.
    """

    name: str
    pulls: int
    missing: int
    mean: float | None
    low: float
    high: float
    lift: Lift | None  # None for the control
    shortfall: float | None  # the most it can be below the best arm; None if it is unavailable, or differences move
    chance_best: float | None


@dataclass(frozen=True)
class Status:
    """With probability `confidence`, all comparisons of arms hold together at every look. So do all their means."""

    arms: tuple[ArmStatus, ...] = field(repr=False)
    leader: str | None  # the arm to ship now; None until an available arm has a reward
    control: str
    confidence: float
    policy_gap: float | None  # an upper limit, for the probabilities given
    epsilon: float | None
    certain_arm: str | None  # an arm that is certainly within epsilon of the best
    assumes_steady_rates: bool  # whether the shortfalls, the policy gap and the certain arm do
    assumes_equal_delays: bool  # whether comparisons are of the rewards so far, and allow only for the delays seen
    slow_arms: tuple[str, ...]  # those whose conversions come later than another's, or have not come at all
    zeros_unsent: bool  # whether only conversions or orders seem to be reported
    silence_is_zero: bool  # whether estimates count a missing reward as 0, since zeros come last or never
    conversions: bool  # whether every reward is 0 or 1, so that means are rates
    planned: int | None  # the number of decisions that was settled beforehand
    moving: bool = field(default=False, kw_only=True)  # whether the differences between arms are changing

    def to_dict(self) -> dict[str, Any]:
        return asdict(replace(self, arms=())) | {"arms": [asdict(arm) for arm in self.arms]}


def status(evidence: Array, names: Sequence[str], **options: Any) -> Status:
    return status_and_differences(evidence, names, **options)[0]


def status_and_differences(
    evidence: Array,
    names: Sequence[str],
    *,
    periods: Periods | None = None,
    trend: Periods | None = None,
    reward_range: tuple[float, float] = (0.0, 1.0),
    control: str | int | None = None,
    epsilon: float | None = None,
    probabilities: Array | None = None,
    available: Array | None = None,
    confidence: float = CONFIDENCE,
    steady: bool | None = None,
    planned: Planned | None = None,
    lags: Lags | None = None,
) -> tuple[Status, sequences.Differences]:
    """Read the evidence.

    `probabilities` is the policy whose gap to bound. `available` marks the arms that can still be the best.
    If silence counts as 0, so must `periods` count it, unless a `trend` is given to take their place.
    """
    control, confidence = checked_control(names, control), checked_confidence(confidence)
    epsilon = None if epsilon is None else checked_epsilon(epsilon)
    floor, scale = reward_range[0], reward_range[1] - reward_range[0]
    conversions = (floor, scale) == (0, 1) and bool(are_conversions(evidence))

    # What the estimates make of silence.
    silence_is_zero = bool(silence.is_zero(evidence, floor, lags))
    zeros_unsent = silence_is_zero and bool(silence.zeros_are_unsent(evidence, lags))
    counted = silence.as_zeros(evidence) if silence_is_zero else evidence
    if silence_is_zero and trend is not None:
        periods = trend._replace(stand_alone=True) if np.triu(unpaired(evidence), 1).any() else None

    # Every pair of arms is compared twice: by a posterior for the estimates, and by the test for the intervals.
    belief = ranking.posterior(*(lags.discounted(counted, periods) if lags else (counted, periods)), steady=steady)
    test = SequentialTest(len(names), (epsilon or 0.0) / scale, planned, confidence)
    compared = ranking.allow_for_drift(sequences.differences(evidence, test, steady, floor=floor, lags=lags), belief)

    shortfalls = sequences.shortfalls(compared, available)
    candidates = np.isfinite(shortfalls) & (counted[:, 0, RECEIVED] > 0)
    leader = int(ranking.leader(belief, compared, candidates)) if candidates.any() else None
    hopefuls = [] if epsilon is None else [leader, int(shortfalls.argmin())]
    certain = next((arm for arm in hopefuls if arm is not None and not exceeds(shortfalls[arm], test.epsilon)), None)
    gap = None if probabilities is None else scale * float(sequences.gap_limits(compared, probabilities, available)[1])
    contenders, chance_best = np.flatnonzero(np.isfinite(shortfalls)), np.full(len(names), np.nan)
    chance_best[contenders] = ranking.best_arm_probabilities(belief.effects, belief.covariance(), contenders)

    # Orders with no zeros look just like scores that are slow to come, so their mean stays that of those received.
    means = floor + scale * sequences.means(evidence if zeros_unsent and not conversions else counted)
    lows, highs = (floor + scale * limit for limit in sequences.mean_limits(evidence, confidence))
    base = names.index(control)
    lifts = scale * np.stack([compared.estimate[:, base], compared.low[:, base], 0 - compared.low[base]], axis=1)
    relative = sequences.relative(evidence, compared, base, floor / scale, silence_is_zero)
    arms = tuple(
        ArmStatus(
            name=name,
            pulls=round(evidence[arm, 0, PULLS]),
            missing=round(evidence[arm, 0, PULLS] - evidence[arm, 0, RECEIVED]),
            mean=finite(means[arm]),
            low=float(lows[arm]),
            high=float(highs[arm]),
            lift=None if arm == base else _lift(lifts[arm], relative[arm], compared.steady[arm, base]),
            shortfall=finite(scale * shortfalls[arm]),
            chance_best=finite(chance_best[arm]),
        )
        for arm, name in enumerate(names)
    )
    found = Status(
        arms=arms,
        leader=None if leader is None else names[leader],
        control=control,
        confidence=confidence,
        policy_gap=gap,
        epsilon=epsilon,
        certain_arm=None if certain is None else names[certain],
        assumes_steady_rates=bool(compared.steady[np.ix_(contenders, contenders)].any()),
        assumes_equal_delays=bool(compared.equal_delays.any() or (lags and lags.zeros_are_open)),
        slow_arms=tuple(compress(names, lags.is_slow)) if lags else (),
        zeros_unsent=zeros_unsent,
        silence_is_zero=silence_is_zero,
        conversions=conversions,
        planned=None if planned is None else planned.decisions,
    )
    return found, compared


def checked_control(names: Sequence[str], given: str | int | None) -> str:
    """By default the arm named control, or else the first."""
    if given is None:
        return next((name for name in names if name.casefold() in ("control", "baseline", "original")), names[0])
    require(str(given) in names, f"the control {str(given)!r} is not an arm; {suggestion(str(given), names)}")
    return str(given)


def checked_confidence(confidence: float) -> float:
    value = finite_number(confidence, "the confidence")
    require(0.5 <= value < 1, f"the confidence is {value:g}; give a number from 0.5 to below 1, such as 0.95.")
    return value


def checked_epsilon(epsilon: float) -> float:
    value = finite_number(epsilon, "epsilon")
    require(value >= 0, f"epsilon is {value:g}; give the smallest difference in reward that matters.")
    return value


def _lift(numbers: Array, relative: Array, steady: bool) -> Lift:
    estimate, low, high = numbers.tolist()
    return Lift(finite(estimate), low, high, bool(steady), *map(finite, relative))


def finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
