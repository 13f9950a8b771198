"""A result's finding in plain words. A policy is called better only where a paired interval says so."""

import math
from functools import cache, partial
from itertools import groupby

from acebandits.reporting.formats import listed, number, plural
from acebandits.results.data import ResultData
from acebandits.results.differences import Difference, difference, in_words
from acebandits.results.estimates import Estimate
from acebandits.results.policy_result import PolicyResult

# An interval from fewer runs is too unsure to name a winner by.
_FEWEST_RUNS = 30
_MOST_NAMED = 3


class Comparison:
    """The policies of a result, by their bad rounds at the ε with this `index`, or by regret if that is None."""

    def __init__(self, result: ResultData) -> None:
        self.result = result
        self.has_enough_runs = all(policy.runs is None or len(policy.runs) >= _FEWEST_RUNS for policy in result)
        self._difference = cache(partial(difference, result))

    def ranking(self, index: int | None) -> list[PolicyResult]:
        """Least first."""
        policies = self.result if index is None else self.result.counted
        return sorted(policies, key=lambda policy: float(_measured(policy, index).mean))

    def excess(self, policy: PolicyResult, over: PolicyResult, index: int | None) -> Estimate:
        return _measured(self._difference(policy, over), index)

    def contenders(self, index: int | None) -> list[PolicyResult]:
        """The policy with the least estimate, then every policy that it is not shown to beat."""
        leader, *others = self.ranking(index)
        if self.has_enough_runs:
            others = [policy for policy in others if not self.excess(policy, leader, index).low > 0]
        return [leader, *others]

    def winner(self, index: int | None) -> PolicyResult | None:
        leader, *unbeaten = self.contenders(index)
        return None if unbeaten else leader

    def finding(self) -> str:
        paragraphs = [self._described(None)]
        if self.result.epsilons:
            index = self.result.index_of(None)
            sentences = [self._described(index), self._at_other_epsilons(index), self._warning(index)]
            paragraphs.insert(0, " ".join(filter(None, sentences)))
        if not self.has_enough_runs:
            paragraphs.append(f"These numbers are rough: we name no winner from fewer than {_FEWEST_RUNS} runs.")
        return "\n\n".join(paragraphs)

    def _described(self, index: int | None) -> str:
        def amount(policy: PolicyResult) -> str:
            found = _measured(policy, index)
            return f"{number(found.mean)} or more" if _is_censored(policy, index) else str(found)

        result, (leader, *others), contenders = self.result, self.ranking(index), self.contenders(index)
        if index is None:
            where = f"In {plural(result.regret_horizon, 'round')}"
            what, best, less = "regret", "the least regret", "less"
        else:
            where = f"{result.span.capitalize()} at ε = {result.epsilons[index]:g}"
            what, best, less = "number of bad rounds", "the fewest bad rounds", "fewer"
        if not others:
            return f"{where}, the expected {what} of {leader.policy} is {amount(leader)}."
        if math.isinf(_measured(leader, index).mean):
            return f"{where}, every policy has infinitely many bad rounds, in expectation."
        second = others[0]
        if len(contenders) > 1 and _is_censored(leader, index):
            return (
                f"{where}, {leader.policy} has the lowest estimate of bad rounds, {amount(leader)}, but some of its "
                f"runs were cut off, so we cannot call it the best. Next is {second.policy}: {amount(second)}."
            )
        if len(contenders) > 1:
            named = [f"{policy.policy} has {amount(policy)}" for policy in contenders[:_MOST_NAMED]]
            if len(contenders) > _MOST_NAMED:
                named.append(f"{len(contenders) - _MOST_NAMED} more cannot be ruled out")
            beaten = "; the rest do worse" if len(contenders) <= len(others) else ""
            return f"{where}, no policy is shown to have {best}: {listed(named)}{beaten}."
        opening, lead = f"{where}, {leader.policy} has {best}: {amount(leader)}", self.excess(second, leader, index)
        if math.isinf(lead.mean):
            return f"{opening}, while {second.policy if len(others) == 1 else 'every other'} has infinitely many."
        rank = ", the next best" if len(others) > 1 else ""
        return f"{opening}. That is {in_words(lead)} {less} than {second.policy}{rank}."

    def _at_other_epsilons(self, shown: int) -> str:
        """Who wins at each ε where some round is bad."""
        result, indices = self.result, self.result.indices_with_bad_rounds
        if len(result.counted) == 1 or not self.has_enough_runs or not set(indices) - {shown}:
            return ""
        spans = []
        for winner, group in groupby(indices, self.winner):
            first, *rest = (f"{result.epsilons[index]:g}" for index in group)
            spans.append((winner, f"{first} to {rest[-1]}" if rest else first))
        if len(spans) > 2 * _MOST_NAMED:
            return "No policy is shown to have the fewest at every ε."
        if len(spans) == 1:
            winner, span = spans[0]
            return f"It has the fewest at each ε measured from {span}." if winner else "No other ε has a clear winner."
        parts = (f"{winner.policy if winner else 'no clear winner'} at ε = {span}" for winner, span in spans)
        return f"The fewest, ε by ε: {'; '.join(parts)}."

    def _warning(self, index: int) -> str:
        """A count up to a horizon, or from runs that were cut off, can hide what comes after."""
        if (policy := self.winner(index)) is None:
            return ""
        count = self.result.count(policy, index)
        name, trend = f"the count of {policy.policy} at ε = {count.epsilon:g}", count.trend and count.trend.kind
        if trend == "heavy-tailed":
            return f"Over all time, though, {name} may be infinite: its runs have a heavy tail."
        if self.result.horizon == math.inf:
            return f"But {name} is still growing." if trend == "growing" else ""
        if count.all_time == "infinite":
            return f"Over all time, though, {name} is infinite."
        return f"But {name} is still rising." if count.still_rising else ""


def _measured(found: PolicyResult | Difference, index: int | None) -> Estimate:
    return found.regret if index is None else found.sample_complexity[index]


def _is_censored(policy: PolicyResult, index: int | None) -> bool:
    return index is not None and policy.status[index] == "censored"
