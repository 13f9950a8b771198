"""Adding decisions to the totals that the status reads. It is done in bulk, which costs far less than one by one."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np

from acebandits.inference import evidence, movement
from acebandits.inference.periods import Periods
from acebandits.jit.arrays import Array
from acebandits.limits import MAX_PAIRED_ARMS
from acebandits.live.ledger import Ledger, Stretch, Tally, blanked, unblanked
from acebandits.live.rules import Rules

TALLY_EVERY = 2048


class Tallying:
    def __init__(self, rules: Rules, ledger: Ledger) -> None:
        self.rules, self.ledger = rules, ledger
        self.done = 0  # The decisions that are in the totals, with the rewards that they had by then.
        self.late: dict[int, float] = {}  # Those among them whose reward has changed since, with the one they had.
        # In a segment. All segments together then hold no more pairs of arms than the whole may.
        self._most_paired = MAX_PAIRED_ARMS / max(len(rules.features.segments), 1) ** 0.5

    def to_dict(self) -> dict[str, Any]:
        return {"tallied": self.done, "late": list(self.late), "late_from": blanked(self.late.values())}

    def restore(self, saved: dict[str, Any]) -> None:
        before = unblanked(saved.get("late_from", [None] * len(saved["late"])))
        self.done, self.late = saved["tallied"], dict(zip(saved["late"], before, strict=True))

    def note_change(self, number: int, before: float) -> None:
        if number < self.done:
            self.late.setdefault(number, before)

    def up_to(self, counted: int, arm_count: int) -> Tally:
        """The totals of the first `counted` decisions."""
        tally = self.ledger.read_evidence()
        segments = {name: evidence.widened(part, arm_count, self._most_paired) for name, part in tally.segments.items()}
        tally = tally._replace(evidence=evidence.widened(tally.evidence, arm_count), segments=segments)
        lacks_trend = self.done > 0 and not tally.trend.totals.size  # 0.2.0 saved nothing by period.
        # The periods are incomplete, too, when the arms have just become too many to pair.
        lacks_periods = lacks_trend or tally.periods.stand_alone != (tally.evidence.shape[1] == 1)
        if not self.late and self.done == counted and not lacks_periods:
            return tally
        tally = self._with_late_rewards(tally)
        if lacks_periods:
            periods, trend = self._periods_from_log(tally.evidence)
            tally = tally._replace(periods=periods, trend=trend if lacks_trend else tally.trend)
        tally = self._with_decisions(tally, self.done, counted)
        self.late, self.done = {}, counted
        self.ledger.write_evidence(tally, counted)
        return tally

    def _with_late_rewards(self, tally: Tally) -> Tally:
        late = list(self.late)
        for start in range(0, len(late), TALLY_EVERY):
            numbers = late[start : start + TALLY_EVERY]
            entries = self.ledger.entries(numbers)
            stretch = Stretch(*zip(*(entries[number] for number in numbers), strict=True))
            added = self._amounts(stretch.rewards) - self._amounts([self.late[number] for number in numbers])
            tally = self._added(tally, np.array(numbers), stretch, added)
        return tally

    def _with_decisions(self, tally: Tally, first: int, counted: int) -> Tally:
        for start in range(first, counted, TALLY_EVERY):
            stop = min(start + TALLY_EVERY, counted)
            stretch = self.ledger.stretch(start, stop)
            tally = self._added(tally, np.arange(start, stop), stretch, self._amounts(stretch.rewards))
        return tally

    def _periods_from_log(self, totals: Array) -> tuple[Periods, Periods]:
        """The periods and the trend so far. Decisions that an agent has forgotten are put in the first period."""
        blank = Tally(np.zeros_like(totals), Periods(stand_alone=totals.shape[1] == 1))
        logged = self._with_decisions(blank, self.ledger.first, self.done)
        forgotten = (totals - logged.evidence)[:, 0, [evidence.RECEIVED, evidence.SUMS, evidence.RECEIVED]].T
        arms = np.flatnonzero(evidence.unpaired(totals).diagonal() & (forgotten[0] > 0))
        return logged.periods.added(np.zeros_like(arms), arms, forgotten[:, arms]), logged.trend

    def _amounts(self, rewards: Iterable[float]) -> Array:
        """`evidence.amounts` of rewards as they were sent. In a closed window, silence is 0."""
        rules, sent = self.rules, np.fromiter(rewards, float)
        counted = sent if rules.window is None else np.nan_to_num(sent)
        return evidence.amounts((np.clip(counted, rules.low, rules.high) - rules.low) / rules.scale)

    def _added(self, tally: Tally, numbers: Array, stretch: Stretch, added: Array) -> Tally:
        """`added` has a column of amounts for each decision. Equal propensities and arms are weighed once."""
        width, arms = len(tally.evidence), np.fromiter(stretch.arms, int)
        rows, lengths = zip(*((row, len(list(same))) for row, same in groupby(stretch.propensity_rows)), strict=True)
        distinct: dict[bytes, int] = {}  # Arms that were added later had no chance.
        places = [distinct.setdefault(row.tobytes().ljust(8 * width, b"\0"), len(distinct)) for row in rows]
        groups, group = np.unique(np.repeat(places, lengths) * width + arms, return_inverse=True)
        probabilities = np.fmax(np.frombuffer(b"".join(distinct)), 0).reshape(-1, width)[groups // width]
        by_group = np.array([np.bincount(group, amount) for amount in added])
        (pulls, received, sums, squares), chosen = added, probabilities[group, arms]
        unpaired = tally.periods.stand_alone | (np.count_nonzero(probabilities, axis=1) == 1)[group]
        segments = {}
        for name, within in self.rules.features.members(stretch.contexts):
            part = evidence.of_decisions(
                arms[within], probabilities[group[within]], added[:, within], self._most_paired
            )
            segments[name] = tally.segments.get(name, 0) + part
        return Tally(
            tally.evidence + evidence.of_decisions(groups % width, probabilities, by_group),
            tally.periods.added(numbers, arms, np.array([received, sums, received]) * unpaired),
            tally.trend.added(numbers, arms, movement.terms(chosen, pulls, sums, squares)),
            segments,
            tally.answers if self.rules.window else tally.answers.added(numbers, arms, chosen, added, width),
        )
