"""From a log or from totals to what they show."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from acebandits.audits import cautions, costs
from acebandits.audits.delays import allow_for_delays
from acebandits.audits.doubly_robust import arm_values
from acebandits.audits.findings import Findings, Trajectory
from acebandits.audits.logs import Log, as_read
from acebandits.audits.options import AuditOptions
from acebandits.audits.split import FALSE_ALARM_RATE, check_split
from acebandits.audits.steering import steering_of, with_one_probability
from acebandits.audits.tally import Tally, tally_log
from acebandits.audits.target import TargetValue, expected_shares, target_probabilities, target_value
from acebandits.audits.totals import Totals
from acebandits.audits.units import by_unit
from acebandits.inference import evidence, movement, ranking, sequences, silence
from acebandits.inference.delays import Lags
from acebandits.inference.segments import disagreement, segments
from acebandits.inference.sequences import Differences
from acebandits.inference.sequential import Planned, SequentialTest
from acebandits.inference.status import Status, status_and_differences
from acebandits.limits import MAX_PAIRED_ARMS


def judge_log(log: Log, options: AuditOptions) -> Findings:
    shares = target_probabilities(options.target, log.names) if log.target is None else None
    log, (lags, on_delays, is_too_short) = allow_for_delays(log)
    log, on_units = by_unit(log)
    split = check_split(log)
    is_sound = (split is None or split.consistent) and not is_too_short
    steering = steering_of(log) if is_sound else "none"
    is_steered = steering in ("with overlap", "without overlap")
    # Plain means would compare different visitors, so the arms are judged as if each were shown to everyone.
    weighted = with_one_probability(log) if is_steered else log
    tally = tally_log(weighted, check_split(weighted) if is_steered else split, lags)
    # Without overlap, a change in who sees an arm would pass for a change in the arm.
    basis = tally._replace(trend=movement.NO_TREND) if steering == "without overlap" else tally
    whole = replace(options, steady=False) if is_steered or is_too_short else options
    # One probability a row says too little about rarely pulled arms to bound their cost under drift.
    status, compared = _compare(
        log, basis, whole, is_sound, lags, costs_need_steady=not (log.is_complete or is_steered)
    )
    if steering == "without overlap":
        values, variances = arm_values(log)
        present = movement.Present(np.arange(len(values)), values, np.diag(variances))
        status = movement.estimated(status, present, np.ptp(log.reward_range))

    regret = rounds = gap = None
    if compared is not None and not is_steered:
        regret = costs.regret(log, compared)
        if is_sound and log.is_complete:
            epsilons = _default_epsilons(status) if options.epsilons is None else options.epsilons
            rounds, gap = costs.bad_rounds(log, compared, epsilons)
    value = target_value(log, shares, split, options.confidence)
    # Without zeros, its estimates would take every visitor to have converted.
    if is_too_short or status.slow_arms or status.zeros_unsent:
        if is_too_short or (status.zeros_unsent and status.conversions):
            value = TargetValue(value.probabilities, by_row=value.by_row)
        refusal = "its blanks may be zeros" if status.zeros_unsent else "too many conversions are still to come"
        value = replace(value, low=None, high=None, doubly_robust_low=None, doubly_robust_high=None, refusal=refusal)
    warnings = on_delays + cautions.ON_STEERING[steering] + cautions.on_log(log, split, status) + on_units
    trajectory = Trajectory(tally.pulls, gap, tally.trend)
    found = Findings(log.name, log.reward_range, status, split, regret, rounds, value, warnings, trajectory, is_sound)
    parts = log.by_segment() if is_sound else ()
    tallies = {name: tally_log(part, check_split(part), lags, with_trend=False) for name, part in parts}
    return _by_segment(found, tallies, options, lags)


def judge_totals(totals: Totals, options: AuditOptions) -> Findings:
    """An uneven split is only a warning, unless it contradicts the one expected."""
    is_expected = options.expected_split is not None
    shares = expected_shares(options.expected_split if is_expected else [1] * len(totals.names), totals.names)
    tally = totals.tally(shares)
    pulls, split = tally.pulls.sum(axis=0), tally.split
    assert split is not None
    is_sound = split.consistent or not is_expected
    if totals.period is None and is_sound:
        options = replace(options, steady=True)
        tally = tally._replace(fixed_split=pulls / pulls.sum() if split.consistent else None)
    status, compared = _compare(totals, tally, options, is_sound, None, costs_need_steady=False)
    regret = None if compared is None else costs.regret_of_pulls(pulls, compared, totals.reward_range)
    value, trajectory = (
        TargetValue({}, refusal="totals have no probabilities"),
        Trajectory(tally.pulls, None, tally.trend),
    )
    warnings = cautions.on_totals(totals, split, is_expected, status)
    found = Findings(
        totals.name, totals.reward_range, status, split, regret, None, value, warnings, trajectory, is_sound, "totals"
    )
    parts = totals.by_segment() if is_sound else ()
    return _by_segment(found, {name: part.tally(shares if split.consistent else None) for name, part in parts}, options)


def _compare(
    source: Log | Totals,
    tally: Tally,
    options: AuditOptions,
    is_sound: bool,
    lags: Lags | None,
    *,
    costs_need_steady: bool,
) -> tuple[Status, Differences | None]:
    """The status, and the differences from which to bound costs, if that can be done."""
    totals, count, (floor, ceiling) = tally.evidence, len(source.names), source.reward_range
    steady: bool | None = options.steady or None
    if not is_sound:  # Drop the paired evidence, which rests on the probabilities.
        totals, steady = evidence.widened(totals[:, :1], count), options.steady
    plan = None if options.planned is None else Planned(options.planned, tally.fixed_split).allowing_for(tally.trend)
    status, compared = status_and_differences(
        totals,
        source.names,
        periods=tally.periods,
        reward_range=source.reward_range,
        control=None if options.control is None else as_read(options.control),
        epsilon=min(options.epsilons) if options.epsilons else None,
        confidence=options.confidence,
        steady=steady,
        planned=plan,
        lags=lags,
    )
    status = movement.allow_for(status, lags.settled(tally.trend) if lags else tally.trend, ceiling - floor)
    if not is_sound and not steady:
        return replace(status, leader=None, arms=tuple(replace(arm, chance_best=None) for arm in status.arms)), None
    if status.moving:
        return status, None
    if costs_need_steady and not steady and count <= MAX_PAIRED_ARMS:
        test = SequentialTest(count, (status.epsilon or 0.0) / (ceiling - floor), plan, options.confidence)
        belief = ranking.posterior(silence.as_zeros(totals) if status.silence_is_zero else totals, tally.periods)
        compared = ranking.allow_for_drift(sequences.differences(totals, test, True, floor=floor, lags=lags), belief)
    return status, compared


def _by_segment(
    found: Findings, tallies: Mapping[str, Tally], options: AuditOptions, lags: Lags | None = None
) -> Findings:
    """With its segments, and cautions on them. Their checks of the split share one rate of false alarms."""
    parts = segments(
        found.status,
        {name: tally.evidence for name, tally in tallies.items()},
        {name: tally.periods for name, tally in tallies.items()},
        reward_range=found.reward_range,
        steady=options.steady or None,
        lags=lags,
    )
    failed = {name: t.split.p_value or 0 for name, t in tallies.items() if t.split and not t.split.consistent}
    unsound = [name for name, p_value in failed.items() if p_value < FALSE_ALARM_RATE / len(tallies)]
    warnings = (*filter(None, [disagreement(found.status, parts)]), *cautions.on_segments(unsound), *found.cautions)
    return replace(found, by=options.by, segments=parts, cautions=warnings)


def _default_epsilons(status: Status) -> list[float]:
    """The four round numbers below the widest gap seen."""
    means = [arm.mean for arm in status.arms if arm.mean is not None]
    widest = max(means, default=0) - min(means, default=0)
    ladder = (float(f"{digit}e{power}") for power in range(12, -12, -1) for digit in (5, 2, 1))
    return [epsilon for epsilon in ladder if epsilon < widest][:4]
