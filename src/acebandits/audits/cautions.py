"""What the reader of an audit must not miss."""

import numpy as np

from acebandits.audits.logs import Log
from acebandits.audits.split import SplitCheck
from acebandits.audits.steering import Steering
from acebandits.audits.totals import Totals
from acebandits.inference import wording
from acebandits.inference.status import Status
from acebandits.reporting.formats import listed, percent

_MOVING = "Means cover the whole log. Lifts have no interval, and the cost no bound, as those assume fixed differences."
_STEERED = (
    "The probabilities depend on the context, so each arm's mean is that of different visitors. The leader and "
    "the lifts are those of showing one arm to everyone."
)
ON_STEERING: dict[Steering, tuple[str, ...]] = {
    "none": (),
    "unknown": (
        "The probabilities jump from row to row, as if they depended on a context. If so, the lifts favour the "
        "visitors who could have had either arm; name its columns with `features=` to count all alike.",
    ),
    "with overlap": (_STEERED,),
    "without overlap": (
        f"{_STEERED} They rest on a model and have no interval, as some visitors hardly saw some arms.",
    ),
}


def on_log(log: Log, split: SplitCheck | None, found: Status) -> tuple[str, ...]:
    cautions = []
    if split is None:
        cautions.append(
            "The log has no probabilities. If it has a column of them, name it with `probability=`. "
            "If the split was fixed, give it with `expected_split=`."
        )
    elif not split.consistent:
        cautions.append(
            "The arms were not pulled as the logged probabilities say: rows are missing, or these are "
            "wrong. Nothing that rests on them is given, and lost rows would bias the means too."
        )
    elif split.scarce:
        cautions.append(
            f"{len(split.scarce):,} of the arms, such as {split.scarce[0]!r}, had next to no chance in part "
            "of the log. They can be compared only if rates were steady; `steady=True` declares that."
        )
    if split is not None and not log.is_complete:
        cautions.append(
            "Only the chosen arm's probability is logged. The decisions made under a poor split cannot be counted, "
            "and the intervals trust that no arm's probability fell below the least one logged for it. If rates were "
            "steady, `steady=True` can narrow the lifts."
        )
    if found.moving:
        cautions.append(_MOVING)
    if found.assumes_steady_rates:
        cautions.append("The arms were not compared by their probabilities, so the intervals assume steady rates.")
    if any(arm.missing for arm in found.arms):
        cautions.append(f"{wording.on_missing(found)} If a blank means no conversion, write 0 there.")
    return tuple(cautions)


def on_totals(totals: Totals, split: SplitCheck, is_expected: bool, found: Status) -> tuple[str, ...]:
    """`is_expected` says that the user gave the split that was checked."""
    cautions = []
    if not split.consistent:
        pulls = np.array([arm.pulls for arm in found.arms])
        shares = pulls / pulls.sum()
        ends = sorted({int(shares.argmax()), int(shares.argmin())})
        seen = listed([f"{totals.names[arm]!r} had {percent(shares[arm])}" for arm in ends])
        cautions.append(
            f"Of the traffic, {seen}. Visitors were lost or wrongly assigned, which can bias every comparison."
            if is_expected
            else f"The traffic was not split evenly: {seen}. If that was planned, give `expected_split=` to check it. "
            "If not, visitors may have been lost or steered, which can bias every comparison."
        )
    if totals.period is None:
        cautions.append("The totals are not by period, so the comparisons assume that the arms ran at the same times.")
    elif found.assumes_steady_rates:
        cautions.append("Some arms mostly ran alone, so the intervals assume steady rates.")
    if totals.lacks_spread:
        cautions.append(
            "The totals do not show how rewards vary, so the intervals assume the most that the range allows."
        )
    return (*cautions, _MOVING) if found.moving else tuple(cautions)


def on_segments(unsound: list[str]) -> tuple[str, ...]:
    if not unsound:
        return ()
    places = listed([*map(repr, unsound[:5]), *(["others"] if len(unsound) > 5 else [])])
    return (
        f"In {places}, the arms were not pulled as expected. If the arm can change which segment a visitor is in, "
        "comparing within segments is biased.",
    )
