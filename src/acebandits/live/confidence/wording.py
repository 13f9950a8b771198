"""A status in words and tables, the same in a terminal and on a page."""

from acebandits.live.confidence.status import ArmStatus, Status
from acebandits.results.page import Table


def number(value: float | None, sign: str = "") -> str:
    if value is None:
        return "–"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.4g}"


def span(low: float, high: float, sign: str = "") -> str:
    return f"{number(low, sign)} to {number(high, sign)}"


def verdict(status: Status) -> str:
    """Which arm leads, and how sure that is."""
    contenders = [arm for arm in status.arms if arm.shortfall is not None and arm.mean is not None]
    if not contenders:
        return "No reward is known yet, so nothing can be said about the arms."
    if len(status.arms) == 1:
        only = contenders[0]
        return f"There is only one arm, {only.name!r}, and its mean is {span(only.low, only.high)}."
    leader = min(contenders, key=lambda arm: (arm.shortfall, -(arm.mean or 0)))
    sure = f"With {100 * status.confidence:g}% confidence"
    sure += " if rates are steady," if status.assumes_steady_rates else ","
    if leader.shortfall == 0:
        text = f"{sure} {leader.name!r} is the best arm."
    elif status.certain_arm is not None:
        text = f"{sure} {status.certain_arm!r} is within ε = {number(status.epsilon)} of the best arm."
    elif (leader.shortfall or 0) >= max(a.high for a in contenders) - min(a.low for a in contenders):
        text = "There is too little evidence to tell the arms apart."
    else:
        # The least shortfall would be a worse guide: it favours whichever arm was pulled most.
        leader = max(contenders, key=lambda arm: arm.mean or 0)
        text = (
            f"No arm is certainly the best yet. The highest mean so far is that of {leader.name!r}, "
            f"which may be up to {number(leader.shortfall)} below the best."
        )
    if leader.lift is not None and leader.lift.low > 0:
        text += f" It beats {status.control!r} by {span(leader.lift.low, leader.lift.high)} a decision."
    elif leader.lift is not None and leader.lift.high < 0:
        text += f" Compared over the same times, it is below {status.control!r}."
    return text


def arm_table(status: Status) -> Table:
    headers = ["arm", "pulls", "mean", "interval", "lift", "lift's interval", "chance best"]
    return Table(headers, [_arm_row(arm) for arm in status.arms])


def _arm_row(arm: ArmStatus) -> list[str]:
    if arm.lift is None:
        lift = ["control", ""]
    elif arm.lift.estimate is None:
        lift = ["–", "–"]
    else:
        lift = [number(arm.lift.estimate, "+"), span(arm.lift.low, arm.lift.high, "+")]
    chance = "–" if arm.chance_best is None else _percent(arm.chance_best)
    return [arm.name, f"{arm.pulls:,}", number(arm.mean), span(arm.low, arm.high), *lift, chance]


def _percent(chance: float) -> str:
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"
