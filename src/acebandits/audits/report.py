"""An audit as one document, for the terminal and the page."""

import math
from functools import partial

from acebandits.audits import plots
from acebandits.audits.costs import Regret
from acebandits.audits.findings import Findings, negated
from acebandits.audits.split import SplitCheck
from acebandits.audits.target import TargetValue
from acebandits.inference.segments import segment_blocks
from acebandits.inference.status import Status
from acebandits.inference.wording import arm_table, difference, mean, on_plan, precise, verdict
from acebandits.reporting.blocks import Block, Caution, Details, Finding, Heading, Table
from acebandits.reporting.document import Document
from acebandits.reporting.formats import percent, span


def document(audit: Findings) -> Document:
    # Which arm beats which is said of rewards, of which more is better.
    ranked = negated(audit.status) if audit.minimise and len(audit.status.arms) > 1 else audit.status
    how_to_read = (
        f"The lifts' intervals hold together with {percent(audit.status.confidence, 6)} confidence, however often the "
        "log is audited, and so do the means'. Lift compares two arms on traffic that could have gone to either, so it "
        "need not be the difference of their means. "
        "The leader and the chance of being best also compare arms over the same times."
    )
    blocks: list[Block] = [
        Finding(verdict(ranked) if audit.trusted else _why_untrusted(audit)),
        *map(Caution, audit.cautions),
        Heading("The arms"),
        Details(lambda: [audit.columns] if audit.columns else []),
        Details(lambda: [how_to_read]),
        arm_table(audit.status),
        *on_plan(audit.status),
        plots.arms_plot(audit),
        *([Heading(f"By {audit.by}"), *segment_blocks(audit.status, audit.segments)] if audit.segments else []),
        Heading("Where the traffic went"),
        _split_sentence(audit.split, audit.kind),
        *([plots.rates_plot(audit)] if audit.trajectory.trend.totals.size else []),
        plots.traffic_plot(audit),
        Heading("What it cost"),
        _regret_sentence(audit.regret, audit.status),
    ]
    if audit.sample_complexity:
        rows = [[difference(audit.status, n.epsilon), _counts(n.low, n.high)] for n in audit.sample_complexity]
        blocks += [
            Table(["while the split trailed the best arm by over", "decisions made"], rows),
            plots.gap_plot(audit),
        ]
    if audit.kind == "log":
        blocks += [Heading("Another policy"), _target_sentence(audit.target, audit.status)]
    return Document(blocks, f"Audit of {audit.log}")


def _why_untrusted(audit: Findings) -> str:
    if audit.split is None or audit.split.consistent:
        return "This log is too short to compare the arms: too many conversions are still to come."
    if audit.kind == "log":
        return "This log cannot be trusted: the arms were not pulled as its probabilities say."
    return "These totals cannot be trusted: the traffic was not split as expected."


def _split_sentence(split: SplitCheck | None, kind: str) -> str:
    if split is None:
        return "Without probabilities, the split of traffic cannot be checked."
    if split.consistent and split.degrees == 0:
        return "Too few decisions were random to test the split of traffic."
    if split.consistent and split.expected is None:
        return "No arm was pulled more often than the logged probabilities allow."
    test = ""
    if split.p_value is not None:
        p_value = f"p = {split.p_value:.2g}" if split.p_value >= 1e-6 else "p < 1e-06"
        test = f" (χ² = {split.chi_square:,.2f}, degrees of freedom {split.degrees}, {p_value})"
    expected = "the logged probabilities" + (", if those were rounded" if split.rounded else "")
    if kind == "totals":
        expected = "an even split" if len(set(split.expected or ())) == 1 else "the expected split"
    return f"The pulls {'agree' if split.consistent else 'do not agree'} with {expected}{test}."


def _counts(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _regret_sentence(regret: Regret | None, status: Status) -> str:
    if regret is None:
        return "The cost cannot be bounded."
    condition = ", if rates were steady" if regret.assumes_steady_rates else ""
    # Neither limit is known beyond the third figure of the upper one.
    places = 2 - math.floor(math.log10(regret.high or 1))
    limits = span(round(regret.low, places), round(regret.high, places))
    lost = f"{limits} {'conversions' if status.conversions else 'in reward'}"
    return f"Against always choosing the best arm, the decisions in the log lost {lost}{condition}."


def _target_sentence(value: TargetValue, status: Status) -> str:
    shares = {name: share for name, share in value.probabilities.items() if share > 0}
    if value.by_row:
        policy = "the target policy"
    elif len(shares) == 1:
        policy = f"always choosing {next(iter(shares))!r}"
    elif len(set(value.probabilities.values())) == 1:
        policy = "an even split"
    else:
        policy = "the split " + ", ".join(f"{name!r} {percent(share)}" for name, share in shares.items())
    show = partial(mean, status)
    figures = f"IPS {show(value.ips)}, SNIPS {show(value.snips)}, effective sample size {precise(value.effective_size)}"
    if value.low is not None and value.high is not None:
        limits = span(value.doubly_robust_low or 0.0, value.doubly_robust_high or 0.0, show)
        return (
            f"The {'rate' if status.conversions else 'mean reward'} of {policy} would have been "
            f"{show(value.doubly_robust)} ({limits}), by the doubly robust estimate. If the results decided when the "
            f"log ended, allow {span(value.low, value.high, show)}. {figures}."
        )
    refusal = f"The log cannot support a value for {policy}: {value.refusal}."
    estimates = f"doubly robust {show(value.doubly_robust)}, {figures}"
    return refusal if value.ips is None else f"{refusal} Do not rely on the estimates ({estimates})."
