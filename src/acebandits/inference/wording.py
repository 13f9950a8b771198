"""A status in words and tables, the same in a terminal and on a page."""

from acebandits.inference.status import ArmStatus, Lift, Status
from acebandits.reporting.blocks import Table
from acebandits.reporting.formats import chance, listed, number, percent, span

# No data can rule out rewards that come later than any so far, so a claim is about those that have come.
_SO_FAR = "counting rewards that have not come as 0"
_MOST_NAMED = 3
_GREATEST_SHOWN = 100  # An upper limit of +10,000% is as good as none.


def precise(value: float | None) -> str:
    """Arms that matter often differ only in the third figure."""
    return number(value, 4)


def mean(status: Status, value: float | None) -> str:
    return percent(value) if status.conversions and value is not None else precise(value)


def difference(status: Status, value: float) -> str:
    """Of two mean rewards, with its unit."""
    return points(value) if status.conversions else f"{number(value, 3)} a decision"


def points(difference: float) -> str:
    """A difference of two rates."""
    figures = number(100 * difference, 3)
    return f"{figures} percentage point" if figures == "1" else f"{figures} percentage points"


def verdict(status: Status) -> str:
    """Which arm leads, and how sure that is."""
    if not status.slow_arms:
        return _on_leader(status)
    slow = [*map(repr, status.slow_arms[:_MOST_NAMED]), *["others"] * (len(status.slow_arms) > _MOST_NAMED)]
    caution = f"Conversions come later from {listed(slow)}, if at all, so estimates there may be too low."
    return f"{_on_leader(status)} {caution}"


def _on_leader(status: Status) -> str:
    if status.leader is None:
        return "No reward is known yet, so nothing can be said about the arms."
    leader = next(arm for arm in status.arms if arm.name == status.leader)
    if len(status.arms) == 1:
        limits = span(leader.low, leader.high, lambda value: mean(status, value))
        return f"There is only one arm, {leader.name!r}, and its mean is {limits}."
    if status.moving:
        is_so_far = status.assumes_equal_delays or any(arm.missing for arm in status.arms)
        subject = "Counting only the rewards so far, the differences" if is_so_far else "The differences"
        return (
            f"{subject} between arms are changing, so no arm is certainly the best. "
            f"The leader now is {leader.name!r}. Lifts and the chance of being best describe the present."
        )
    if leader.shortfall is None:
        return f"If everyone had to get one arm, the leader would be {leader.name!r}. That is a model's estimate."
    widest = max(arm.high for arm in status.arms) - min(arm.low for arm in status.arms)
    if status.conversions:  # A shortfall above every rate would tell the reader nothing.
        widest = min(widest, max(arm.mean or 0 for arm in status.arms))
    if leader.shortfall == 0:
        said = [f"{_confidence(status)} {leader.name!r} is the best arm."]
    elif status.certain_arm == leader.name:
        said = [_good_enough(status)]
    elif leader.shortfall >= widest:
        said = [f"The leader is {leader.name!r}, but there is too little evidence to be sure that it is the best."]
    else:
        said = [
            f"No arm is certainly the best yet. The leader is {leader.name!r}, "
            f"which may be up to {difference(status, leader.shortfall)} below the best."
        ]
    if leader.lift is not None and (leader.lift.low or 0) > 0:
        is_sure = leader.shortfall == 0 or status.certain_arm == leader.name
        subject = "It" if is_sure else f"{_confidence(status)} it"
        said.append(f"{subject} beats {status.control!r} by {_margin(status, leader.lift)}.")
    if status.certain_arm not in (None, leader.name):
        said.append(_good_enough(status))
    return " ".join(said)


def _confidence(status: Status) -> str:
    condition = " if rates are steady" if status.assumes_steady_rates else ""
    counting = f" {_SO_FAR}," if status.assumes_equal_delays else ""
    return f"With {percent(status.confidence, 6)} confidence{condition},{counting}"


def _good_enough(status: Status) -> str:
    margin = difference(status, status.epsilon or 0.0)
    return f"{_confidence(status)} {status.certain_arm!r} is the best arm or within {margin} of it."


def _margin(status: Status, lift: Lift) -> str:
    low, high = lift.low or 0.0, lift.high or 0.0
    text = f"{number(100 * low if status.conversions else low, 3)} to {difference(status, high)}"
    if status.zeros_unsent:  # The upper limit allows for every silence being a conversion.
        text = f"at least {difference(status, low)}"
    if lift.relative_low is None or lift.relative_high is None:
        return text
    return f"{text}, a relative lift of {span(lift.relative_low, lift.relative_high, _share)}"


def on_plan(status: Status) -> list[str]:
    """A sentence, if a size was planned."""
    if status.planned is None:
        return []
    if (counted := sum(arm.pulls for arm in status.arms)) < status.planned:
        return [f"Counted so far: {counted:,} of the {status.planned:,} decisions planned."]
    return [f"The {status.planned:,} decisions planned are in. The intervals still hold if you go on, but may widen."]


def on_missing(status: Status) -> str:
    missing, counted = sum(arm.missing for arm in status.arms), sum(arm.pulls for arm in status.arms)
    if not status.silence_is_zero:
        estimates = "Estimates use the rest, so they are too high if zeros come last"
    elif not status.zeros_unsent:
        estimates = "Zeros come last, so estimates count silence as 0"
    elif status.conversions:
        estimates = "Few or no zeros are reported, so estimates count silence as 0"
    else:
        estimates = "Few or no zeros are reported, so lifts count silence as 0, but means are of the rewards reported"
    intervals = "Intervals allow for the missing ones being anything"
    if status.assumes_equal_delays:
        intervals = "Lifts allow for the delays seen so far, but an arm with longer ones could still catch up"
    return f"Rewards missing: {missing:,} of {counted:,}. {estimates}. {intervals}."


def arm_table(status: Status) -> Table:
    """Each estimate has its interval in brackets."""
    measure, lift = ("rate", "lift in points") if status.conversions else ("mean", "lift")
    headers = ["arm", "decisions", measure, lift, "relative lift", "chance best"]
    return Table(headers, [_arm_row(status, arm) for arm in status.arms])


def _arm_row(status: Status, arm: ArmStatus) -> list[str]:
    lifts = ["control", ""] if arm.lift is None else lift_cells(arm.lift, 100 if status.conversions else 1)
    level = "–" if arm.mean is None else _bracketed(*(mean(status, x) for x in (arm.mean, arm.low, arm.high)))
    return [arm.name, f"{arm.pulls:,}", level, *lifts, "–" if arm.chance_best is None else chance(arm.chance_best)]


def lift_cells(lift: Lift, unit: float) -> list[str]:
    if lift.estimate is None:
        return ["–", "–"]
    absolute = (x if x is None else number(unit * x, 2, signed=True) for x in (lift.estimate, lift.low, lift.high))
    most = lift.relative_high if (lift.relative_high or 0) < _GREATEST_SHOWN else None
    least = None if (lift.relative_low, most) == (-1, None) else lift.relative_low  # "-100% or more" says nothing.
    shares = (x if x is None else _share(x, "+") for x in (lift.relative, least, most))
    return [_bracketed(*absolute), _bracketed(*shares)]


def _bracketed(estimate: str | None, low: str | None, high: str | None) -> str:
    if estimate is None or low is None:
        return estimate or "–"
    return f"{estimate} ({low} or more)" if high is None else f"{estimate} ({low} to {high})"


def _share(value: float, sign: str = "") -> str:
    return f"{number(100 * value, 2, signed=bool(sign))}%"
