"""A plan in plain words."""

import math
from functools import partial

import numpy as np

from acebandits.inference.wording import points
from acebandits.planning.advice import DATABASE, SETTLED_RISK, Comparison, Failure
from acebandits.planning.orders import Orders
from acebandits.planning.outcomes import Outcome
from acebandits.planning.question import Size
from acebandits.planning.runs import MOVING
from acebandits.reporting.formats import chance, listed, number, percent, roughly
from acebandits.results.estimates import Estimate

_chance = partial(chance, in_words=True)
_LONGEST_PAYBACK_DAYS = 730
_MOST_UNEVEN = 1.5  # times the visitors of another variant


def cautions(plan: Comparison) -> list[str]:
    """Of a file whose variants had very different traffic. One that is yet to start has none, and is no concern."""
    counts, names = plan.totals.counts, plan.totals.names
    if counts is None or not counts.any():
        return []
    most, least = int(counts.argmax()), int(np.where(counts > 0, counts, np.inf).argmin())
    by_chance = 4 * math.sqrt(counts[most] + counts[least])
    if counts[most] - counts[least] <= max((_MOST_UNEVEN - 1) * counts[least], by_chance):
        return []
    return [
        f"The file's split is badly uneven: {names[most]!r} has {counts[most]:,.0f} visitors and {names[least]!r} has "
        f"{counts[least]:,.0f}. Unless that was planned and never changed, they may have met different visitors or "
        "days, and their rates may mislead. An audit of the totals by day compares them fairly."
    ]


def mean(plan: Comparison, value: float) -> str:
    """A conversion rate, or revenue a visitor."""
    return number(value, 3) if plan.scenarios.orders else percent(value)


def lift(plan: Comparison) -> str:
    return percent(plan.epsilon / plan.control_mean) if plan.control_mean else points(plan.epsilon)


def recommendation(plan: Comparison) -> str:
    """A few sentences."""
    verdict = plan.advice.verdict
    if verdict == "already_settled":
        return f"{_settled(plan)} If you still want a test, {_run_anyway(plan)}"
    if verdict == "too_little_traffic":
        sentences = [_too_little_traffic(plan), f"If you go ahead anyway, {_run_anyway(plan)}"]
    else:
        sentences = [_advice(plan), _proof(plan, plan.advice.choice)]
    return " ".join(filter(None, [*sentences, _against_no_test(plan)]))


def _settled(plan: Comparison) -> str:
    arm, text = plan.leader, f"Your counts settle it already: ship {plan.leader!r}."
    if plan.risk_of(plan.control) <= SETTLED_RISK:
        ahead = "" if plan.leader == plan.control else f", or ship the leader {plan.leader!r}"
        arm, text = plan.control, f"No lift that matters is likely, so you can keep {plan.control!r}{ahead}."
    return f"{text} The chance that {arm!r} is more than {lift(plan)} below the best is {_chance(plan.risk_of(arm))}."


def _too_little_traffic(plan: Comparison) -> str:
    length, guess = plan.schedule.length, f"{_chance(plan.blind_risk)} for a blind pick"
    if plan.no_tests and (risk := plan.no_tests[-1].chance_wrong.mean) <= plan.least_risk:
        guess = f"{_chance(risk)} for going with {plan.leader!r} today"
    return (
        f"The traffic is too small to tell: after {length(plan.schedule.days)}, even the safest test's chance of "
        f"ending on a variant more than {lift(plan)} below the best is {_chance(plan.least_risk)}, against {guess}. "
        f"A full A/B test would take {length(plan.required_size.days)}, so plan for longer, or try fewer and bolder "
        "variants."
    )


def _run_anyway(plan: Comparison) -> str:
    _, choice, rival = plan.advice
    return f"run {_called(choice)}, which should bring {_saving(plan, choice, rival)}."


def _advice(plan: Comparison) -> str:
    verdict, choice, rival = plan.advice
    length, saving = plan.schedule.length(choice.test_days), _saving(plan, choice, rival)
    if verdict == "ab_test":
        text = f"A plain A/B test is the better choice: split the traffic evenly for {length}, then ship the leader."
        if rival.lost.mean < choice.lost.mean and (failure := plan.failure(rival)):
            return f"{text} {_called(rival, capital=True)} is ruled out, as {_fault(failure)}."
        text += f" That is simple, and should bring {saving}."
    else:
        if rival is not plan.ab_test:
            saving = f"{_saving(plan, choice, plan.ab_test)}, and {saving}"
        text = f"Run {_called(choice)} for the {length}: it should bring {saving}."
    own, theirs = (_chance(outcome.chance_wrong.mean) for outcome in (choice, rival))
    risks = f"{own}, {'as' if own == theirs else f'against {theirs}'} for the latter"
    return f"{text} Its chance of ending on a variant more than {lift(plan)} below the best is {risks}."


def _against_no_test(plan: Comparison) -> str:
    """Why to test, where going with the file's leader today would lose less within the plan."""
    if not plan.no_tests:
        return ""
    choice, untested, means = plan.advice.choice, plan.no_tests[-1], plan.scenarios.means
    price = float(untested.saving_over(choice).mean)
    if price <= (0 if plan.scenarios.orders else 0.5):
        return ""
    text = (
        f"{'Keeping' if plan.leader == plan.control else 'Shipping'} {plan.leader!r} untested would lose about "
        f"{roughly(price)} {'less in revenue' if plan.scenarios.orders else 'fewer conversions'} within the plan, with "
        f"a chance of {_chance(untested.chance_wrong.mean)} that it is over {lift(plan)} below the best."
    )
    after_test, without = (means[np.arange(len(means)), outcome.runs.shipped] for outcome in (choice, untested))
    daily_gain = Estimate.of((after_test - without) * plan.schedule.per_day)
    if daily_gain.low <= 0 or (days := price / float(daily_gain.mean)) > _LONGEST_PAYBACK_DAYS:
        return f"{text} The test may never earn that back, so run it only if you need the evidence."
    return (
        f"{text} Testing is still worth it if the winner stays up: on average, the better pick earns that back about "
        f"{plan.schedule.length(max(days, plan.schedule.in_days(1)))} after the plan ends."
    )


def on_moving_rates(plan: Comparison) -> str:
    """What was tried, and why a policy that is cheap on steady rates was passed over."""
    text = (
        "Real rates move, so each method was also tried, on half of the runs, with all rates swinging by half "
        "through a weekday cycle, and falling to a quarter in a common decline. A policy that fails there is ruled "
        "out, and the rest are ranked by their worst case."
    )
    choice = plan.advice.choice
    for policy in (policy for policy in plan.policies if policy.lost.mean < choice.lost.mean):
        opening = f" {_called(policy, capital=True)} loses less if rates are steady, but"
        own, chosen = policy.at_worst.lost.mean, choice.at_worst.lost.mean
        if failure := plan.failure(policy):
            text += f"{opening} {_fault(failure)}."
        elif own > chosen:
            text += f"{opening} loses {roughly(own)} at worst, against {roughly(chosen)} for {_called(choice)}."
    return text


def _fault(failure: Failure) -> str:
    traffic, own, test, is_unsafe = failure
    fault = f"loses {roughly(own.lost.mean)}, against {roughly(test.lost.mean)}"
    if is_unsafe:
        fault = f"ends badly in {_chance(own.chance_wrong.mean)} of runs, against {_chance(test.chance_wrong.mean)}"
    where = f"under a {MOVING[traffic]} " if traffic in MOVING else ""
    return f"{where}it {fault} for {_called(test)}"


def _called(outcome: Outcome, *, capital: bool = False) -> str:
    if capital and outcome.name != outcome.policy:  # A policy's own text keeps its spelling.
        return outcome.name[0].upper() + outcome.name[1:]
    return f"an {outcome.name}" if outcome.kind == "ab_test" else outcome.name


def _saving(plan: Comparison, choice: Outcome, rival: Outcome) -> str:
    saving, is_revenue = choice.saving_over(rival), plan.scenarios.orders is not None
    size = abs(saving.mean)
    if saving.low <= 0 <= saving.high or size <= max(plan.worthwhile_saving, not is_revenue):
        return f"about as {'much revenue' if is_revenue else 'many conversions'} as {_called(rival)}"
    direction = "more" if saving.mean > 0 else "less" if is_revenue else "fewer"
    unit = " in revenue" if is_revenue else " conversions"
    worth = "" if is_revenue or plan.value is None else f" (worth {roughly(size * plan.value)})"
    return f"about {roughly(size)} {direction}{unit}{worth} than {_called(rival)}"


def _proof(plan: Comparison, choice: Outcome) -> str:
    if choice.needs_steady_rates:
        return "Do not count on statistical proof, as this policy does not draw arms at random."
    median, late = (day and plan.schedule.looks_in(day) for day, _, _ in map(choice.certain_by, (0.5, 0.9)))
    in_time, noun = choice.chance_certain.mean, plan.schedule.noun
    if median is not None:
        expected = f"Expect statistical proof of a good variant {'by' if late == median else 'around'} {noun} {median}"
        if late is None:
            return f"{expected}, though the chance that it does not come in time is {_chance(1 - in_time)}."
        return f"{expected}." if late == median else f"{expected}, or by {noun} {late} with bad luck."
    surest = max(plan.experiments, key=lambda outcome: outcome.chance_certain.mean)
    text = f"Do not count on statistical proof in that time: the chance of it is {_chance(in_time)}"
    if surest.chance_certain.mean >= in_time + 0.1:
        return f"{text}, against {_chance(surest.chance_certain.mean)} with {_called(surest)}."
    return f"{text}."


def instructions(plan: Comparison) -> str:
    """What the plan assumes that you do once the experiment exists."""
    choice, none = plan.advice.choice, "buys nothing" if plan.scenarios.orders else "does not convert"
    schedule = plan.schedule
    report = f"Report every visitor's result, with 0 for one who {none}"
    if schedule.window:
        report = (
            f"Report each {'order' if plan.scenarios.orders else 'conversion'} within the window; silence counts as 0"
        )
    if ".py" in str(choice.policy):
        report += ". Give each command the same --policy"
    ending = (
        f"After {schedule.length(choice.test_days)}, ship the leader that 'acebandits live status {DATABASE}' names."
    )
    return f"{report}. Look at the status as often as you like. {ending}"


def sizes(plan: Comparison) -> str:
    size, for_leader = plan.required_size, plan.size_for_leader
    text = f"A fixed A/B test (5% two-sided, 80% power) needs {_needs(plan, size)}"
    if size.days > plan.schedule.days:
        text += f", which does not fit in {plan.schedule.length(plan.schedule.days)}"
    text += "."
    is_visible = for_leader and mean(plan, for_leader.other_mean) != mean(plan, for_leader.control_mean)
    if for_leader and is_visible and roughly(for_leader.per_arm) != roughly(size.per_arm):
        text += f" For the lift that {plan.leader!r} shows now, it needs {_needs(plan, for_leader)}."
    return text


def _needs(plan: Comparison, size: Size) -> str:
    visitors = round(size.per_arm, 3 - len(str(size.per_arm)))
    return (
        f"about {visitors:,} visitors a variant to tell {mean(plan, size.control_mean)} "
        f"from {mean(plan, size.other_mean)}: {plan.schedule.length(size.days)} of traffic"
    )


def assumptions(plan: Comparison) -> list[str]:
    scenarios, schedule = plan.scenarios, plan.schedule
    truth = "draws true rates that fit your counts" if plan.no_tests else "takes the rates given as the truth"
    unit = f"{mean(plan, plan.epsilon)} a visitor" if scenarios.orders else points(plan.epsilon)
    relative = f", which is {lift(plan)} of {plan.control!r}" if plan.control_mean else ""
    start = "Policies start from your counts, and the status afresh." if plan.warm_start else "It starts afresh."
    window = " A visitor counts once the window has closed." if schedule.window else ""
    notes = [
        f"Each of {len(scenarios):,} simulated experiments {truth}, and has {schedule.per_day:,} visitors a day and "
        f"an update {schedule.rhythm}. {start}{window} Losses are against showing everyone the best variant. "
        "Brackets hold 95% intervals for the average; one real experiment can differ by far more.",
        f"A lift matters from {unit}{relative}. "
        f"Proof is the live status, read every {schedule.noun}, saying with 95% confidence that a variant is the best "
        "or within that of it.",
    ]
    if unpaired := [each.name for each in plan.policies if each.needs_steady_rates]:
        notes.append(
            f"Under {listed(unpaired)}, arms are not drawn at random. The proof shown needs you to declare the rates "
            "steady when you read the status; without that it comes far later."
        )
    if any("Thompson" in outcome.name for outcome in plan.policies):
        notes.append(
            "Thompson sampling sends more traffic to the variants that are likelier to be the best. Tracking compares "
            "them only at the same moment, and keeps watch for change. A floor keeps that share for every variant, and "
            "top-two keeps half for the challengers: both pay for earlier proof."
        )
    if len(plan.ab_tests) > 1:
        notes.append(
            f"The {plan.ab_tests[1].name} has the length that loses least, of those that end on a bad variant at most "
            "5% of the time or no more often than the other test."
        )
    if scenarios.orders:
        notes.append(_orders_note(plan, scenarios.orders))
    elif plan.value is None:
        notes.append("Give the value of a conversion to see the losses in money.")
    return notes


def _orders_note(plan: Comparison, orders: Orders) -> str:
    cap, most_cut = f"{orders.cap:,.12g}", int(orders.losses.argmax())
    text = f"Revenue is the column {plan.totals.metric!r}. In every figure here, an order above {cap} counts as {cap}."
    if (loss := orders.losses[most_cut]) >= 0.005:
        text += f" That takes most from {plan.scenarios.names[most_cut]!r}: {percent(loss, 2)} of its revenue."
    least, most = (f"{variation:.0%}" for variation in (orders.variations.min(), orders.variations.max()))
    source = "as in the file" if orders.measured else "which is assumed, as the file does not show it"
    return (
        f"{text} Orders vary by {f'about {most}' if least == most else f'{least} to {most}'} of their mean, {source}."
    )
