"""From a log or from totals to what they show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from acebandits.audits import cautions, costs, tally
from acebandits.audits.doubly_robust import arm_values
from acebandits.audits.findings import Findings, Trajectory
from acebandits.audits.logs import Log, as_read
from acebandits.audits.split import FALSE_ALARM_RATE, SplitCheck, check_counts, check_split
from acebandits.audits.steering import Steering, steering_of, with_one_probability
from acebandits.audits.tally import Tally
from acebandits.audits.target import Target, TargetValue, target_probabilities, target_value
from acebandits.audits.totals import Totals
from acebandits.audits.units import by_unit
from acebandits.inference import evidence, movement, ranking, sequences, silence
from acebandits.inference.periods import Periods
from acebandits.inference.segments import Segment, disagreement, segments
from acebandits.inference.sequences import Differences
from acebandits.inference.sequential import CONFIDENCE, Planned, SequentialTest
from acebandits.inference.status import Status, status_and_differences
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_PAIRED_ARMS


@dataclass(frozen=True)
class Question:
    """The options of `audit` that bear on the statistics, checked."""

    control: str | None = None
    epsilons: Sequence[float] | None = None
    confidence: float = CONFIDENCE
    steady: bool = False
    planned: int | None = None


def judge_log(log: Log, target: Target, question: Question) -> Findings:
    shares = target_probabilities(target, log.names) if log.target is None else None
    log, on_units = by_unit(log)
    split = check_split(log)
    is_sound = split is None or split.consistent
    steering = steering_of(log) if is_sound else "none"
    if steering in ("none", "unknown"):
        counted = tally.tally_log(log, split)
        # One probability a row says too little about rarely pulled arms to bound their cost under drift.
        found, compared = _compare(log, counted, question, is_sound, costs_need_steady=not log.is_complete)
    else:
        (found, counted), compared = _compare_steered(log, steering, question), None
    regret = rounds = gap = None
    if compared is not None:
        regret = costs.regret(log, compared)
        if is_sound and log.is_complete:
            epsilons = _default_epsilons(found) if question.epsilons is None else question.epsilons
            rounds, gap = costs.bad_rounds(log, compared, epsilons)
    value = target_value(log, shares, split, question.confidence)
    if found.zeros_unsent and found.conversions:  # Its estimates would take every visitor to have converted.
        value = TargetValue(value.probabilities, refusal="it holds no reward of 0", by_row=value.by_row)
    totals, periods, checks = {}, {}, {}
    for name, part in log.by_segment() if is_sound else ():
        checks[name] = check_split(part)
        totals[name] = tally.evidence_of(part, checks[name])[0]
        periods[name] = tally.periods_of(part, totals[name])
    parts, on_segments = _segments(found, totals, periods, checks, log.reward_range, question)
    warnings = on_segments + cautions.on_steering(steering) + cautions.on_log(log, split, found) + on_units
    trajectory = Trajectory(counted.pulls, gap, counted.trend)
    figures = log.name, len(log), log.reward_range, found, split, regret, rounds, value, warnings, trajectory
    return Findings(*figures, trusted=is_sound, segments=parts)


def judge_totals(totals: Totals, expected: Array | None, question: Question) -> Findings:
    """An uneven split is only a warning, unless it contradicts the one `expected`."""
    counted, count = totals.tally(), len(totals.names)
    pulls = counted.pulls.sum(axis=0)
    split = check_counts(pulls, np.full(count, 1 / count) if expected is None else expected)
    is_sound = split.consistent or expected is None
    if totals.period is None and is_sound:
        question = replace(question, steady=True)
        counted = counted._replace(fixed_split=pulls / pulls.sum() if split.consistent else None)
    found, compared = _compare(totals, counted, question, is_sound, costs_need_steady=False)
    regret = None if compared is None else costs.regret_of_pulls(pulls, compared, totals.reward_range)
    tallies = {name: part.tally() for name, part in totals.by_segment()} if is_sound else {}
    shares = np.array(split.expected) / pulls.sum()
    checks = {name: check_counts(part.pulls.sum(axis=0), shares) for name, part in tallies.items() if split.consistent}
    by_segment = {name: part.evidence for name, part in tallies.items()}
    periods = {name: part.periods for name, part in tallies.items()}
    parts, on_segments = _segments(found, by_segment, periods, checks, totals.reward_range, question)
    warnings = on_segments + cautions.on_totals(totals, split, expected is not None, found)
    value = TargetValue({}, refusal="totals have no probabilities")
    trajectory = Trajectory(counted.pulls, None, counted.trend)
    figures = (
        totals.name,
        int(pulls.sum()),
        totals.reward_range,
        found,
        split,
        regret,
        None,
        value,
        warnings,
        trajectory,
    )
    return Findings(*figures, kind="totals", trusted=is_sound, segments=parts)


def _compare(
    source: Log | Totals, counted: Tally, question: Question, is_sound: bool, *, costs_need_steady: bool
) -> tuple[Status, Differences | None]:
    """The status, and the differences from which to bound costs, if that can be done."""
    totals, (floor, ceiling) = counted.evidence, source.reward_range
    steady: bool | None = question.steady or None
    if not is_sound:  # Drop the paired evidence, which rests on the probabilities.
        totals, steady = evidence.widened(totals[:, :1], len(source.names)), question.steady
    plan = None
    if question.planned is not None:
        plan = Planned(question.planned, counted.fixed_split).allowing_for(counted.trend)
    found, compared = status_and_differences(
        totals,
        source.names,
        periods=counted.periods,
        reward_range=source.reward_range,
        control=None if question.control is None else as_read(question.control),
        epsilon=min(question.epsilons) if question.epsilons else None,
        confidence=question.confidence,
        steady=steady,
        planned=plan,
    )
    found = movement.allow_for(found, counted.trend, ceiling - floor)
    if not is_sound and not steady:
        return replace(found, leader=None, arms=tuple(replace(arm, chance_best=None) for arm in found.arms)), None
    if found.moving:
        return found, None
    if steady or not costs_need_steady or len(source.names) > MAX_PAIRED_ARMS:
        return found, compared
    test = SequentialTest(len(source.names), (found.epsilon or 0.0) / (ceiling - floor), plan, question.confidence)
    compared = sequences.differences(totals, test, True, floor=floor)
    belief = ranking.posterior(silence.as_zeros(totals) if found.silence_is_zero else totals, counted.periods, steady)
    return found, ranking.allow_for_drift(compared, belief)


def _compare_steered(log: Log, steering: Steering, question: Question) -> tuple[Status, Tally]:
    """Of the arms as if each were shown to everyone. Plain means would compare different visitors."""
    weighted, (floor, ceiling) = with_one_probability(log), log.reward_range
    counted = tally.tally_log(weighted, check_split(weighted))
    # Without overlap, a change in who sees an arm would pass for a change in the arm.
    basis = counted if steering == "with overlap" else counted._replace(trend=movement.NO_TREND)
    found = _compare(log, basis, replace(question, steady=False), True, costs_need_steady=False)[0]
    if steering == "without overlap":
        values, variances = arm_values(log)
        present = movement.Present(np.arange(len(values)), values, np.diag(variances))
        found = movement.estimated(found, present, ceiling - floor)
    return found, counted


def _segments(
    whole: Status,
    totals: Mapping[str, Array],
    periods: Mapping[str, Periods | None],
    checks: Mapping[str, SplitCheck | None],
    reward_range: tuple[float, float],
    question: Question,
) -> tuple[tuple[Segment, ...], tuple[str, ...]]:
    """The segments, and cautions on them. Their checks of the split share one rate of false alarms."""
    found = segments(whole, totals, periods, reward_range=reward_range, steady=question.steady or None)
    failed = {name: check.p_value or 0 for name, check in checks.items() if check and not check.consistent}
    unsound = [name for name, p_value in failed.items() if p_value < FALSE_ALARM_RATE / len(checks)]
    return found, (*filter(None, [disagreement(whole, found)]), *cautions.on_segments(unsound))


def _default_epsilons(found: Status) -> list[float]:
    """The four round numbers below the widest gap seen."""
    means = [arm.mean for arm in found.arms if arm.mean is not None]
    widest = max(means, default=0) - min(means, default=0)
    ladder = (float(f"{digit}e{power}") for power in range(12, -12, -1) for digit in (5, 2, 1))
    return [epsilon for epsilon in ladder if epsilon < widest][:4]
