"""Which way to go. Every comparison is made run by run, on the same scenarios."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from acebandits.live.settings import as_length
from acebandits.planning.outcomes import Outcome, mean_loss
from acebandits.planning.question import Question
from acebandits.planning.runs import MOVING

DATABASE = "experiment.db"
# The chances of ending on a bad arm that count as small, as too large to call an answer, and as settled.
ACCEPTED_RISK, HOPELESS_RISK, SETTLED_RISK = 0.05, 0.10, 0.01
# A policy is more work than an A/B test, so it must save this share of all the reward, or this much risk.
WORTHWHILE_SAVING, WORTHWHILE_SAFETY = 0.001, 0.01


class Advice(NamedTuple):
    verdict: Literal["policy", "ab_test", "too_little_traffic", "already_settled"]
    choice: Outcome  # The experiment to run, or to run anyway.
    rival: Outcome  # The best of the other kind: an A/B test for a policy, and a policy for an A/B test.


class Failure(NamedTuple):
    traffic: str
    outcome: Outcome  # The policy's, under that traffic.
    test: Outcome  # The A/B test that does better there,
    is_unsafe: bool  # by ending badly less often, or else by losing less.


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Question):
    """The outcome of each way to spend the traffic, and the advice that follows."""

    policies: tuple[Outcome, ...]
    ab_tests: tuple[Outcome, ...]  # The planned one, and then the cheapest if that differs.
    no_tests: tuple[Outcome, ...]  # Keeping the control, and then shipping the file's leader if that differs.

    @property
    def ab_test(self) -> Outcome:
        return self.ab_tests[0]

    @property
    def experiments(self) -> tuple[Outcome, ...]:
        return *self.policies, *self.ab_tests

    @property
    def least_risk(self) -> float:
        return float(min(outcome.chance_wrong.mean for outcome in self.experiments))

    @property
    def worthwhile_saving(self) -> float:
        return WORTHWHILE_SAVING * self.schedule.visitors * float(self.scenarios.means.max(axis=1).mean())

    @cached_property
    def advice(self) -> Advice:
        safe = [policy for policy in self.policies if self.failure(policy) is None]
        policy = _favourite(tuple(safe) or self.policies)
        if unbeaten := [test for test in self.ab_tests if not (safe and self._beats(policy, test))]:
            advice = Advice("ab_test", min(unbeaten, key=mean_loss), policy)
        else:
            advice = Advice("policy", policy, min(self.ab_tests, key=mean_loss))

        if self.no_tests and self.risk_of(self.leader) <= SETTLED_RISK:
            return advice._replace(verdict="already_settled")
        full_test_fits = self.required_size.days <= self.schedule.days
        if not full_test_fits and self.least_risk > min(HOPELESS_RISK, self.blind_risk / 2):
            return advice._replace(verdict="too_little_traffic")
        return advice

    def failure(self, policy: Outcome) -> Failure | None:
        """The first traffic, if any, that rules a policy out."""
        for traffic in ("steady", *MOVING):
            own, *tests = (outcome.under.get(traffic, outcome) for outcome in (policy, *self.ab_tests))
            if own.chance_wrong.mean > ACCEPTED_RISK and own.safety_over(tests[0]).high < 0:
                return Failure(traffic, own, tests[0], is_unsafe=True)
            cheapest = min(tests, key=mean_loss)
            if traffic in MOVING and own.saving_over(cheapest).high < -self.worthwhile_saving:
                return Failure(traffic, own, cheapest, is_unsafe=False)
        return None

    def _beats(self, policy: Outcome, test: Outcome) -> bool:
        saving, is_safer = policy.saving_over(test), policy.safety_over(test).low > WORTHWHILE_SAFETY
        return bool(saving.low > self.worthwhile_saving or (saving.high >= 0 and is_safer))

    @property
    def arguments(self) -> list[str]:
        """The words of the command that starts the recommended experiment."""
        choice, orders, schedule = self.advice.choice, self.scenarios.orders, self.schedule
        options: dict[str, object] = {
            "policy": choice.policy,
            "arm": self.scenarios.names,
            "control": self.control,
            "epsilon": self.epsilon,
            "planned": schedule.counted(schedule.looks_in(choice.test_days)),
            "cap": orders and str(orders.cap).removesuffix(".0"),
            "window": schedule.window and as_length(schedule.window),
        }
        if choice.kind == "policy":
            options |= self.warm_start | {"update_every": as_length(schedule.update_every)}
        return ["acebandits", "live", "create", DATABASE, *_flags(options)]

    @property
    def command(self) -> str:
        """The same as a line for a POSIX shell."""
        return shlex.join(self.arguments)


def _favourite(policies: tuple[Outcome, ...]) -> Outcome:
    """Of those that do not clearly lose more at their worst than the cheapest, the one most often certain."""
    cheapest = min((policy.at_worst for policy in policies), key=mean_loss)
    close = [policy for policy in policies if cheapest.saving_over(policy.at_worst).low <= 0]
    return max(close, key=lambda policy: (policy.chance_certain.mean, -mean_loss(policy)))


def _flags(options: Mapping[str, object]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, Mapping):
            value = [f"{column}={cell}" for column, cell in value.items()]
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None:
            for text in map(str, value if isinstance(value, list | tuple) else [value]):
                # On its own, a name that starts with a hyphen would be read as an option.
                yield from [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
