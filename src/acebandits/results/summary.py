"""A result in plain words and small tables, for the terminal and for reports."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from acebandits.reporting.blocks import Block, Heading, Table
from acebandits.reporting.document import Document
from acebandits.reporting.formats import counts_of, listed, number, one_line, percent, plural, with_interval
from acebandits.results.counts import Count
from acebandits.results.data import ResultData
from acebandits.results.estimates import Estimate

COUNTS_HEADING = Heading(
    "Bad rounds, E[N_ε]", "rounds in which the policy's expected reward is more than ε below the best arm's"
)
STILL_RISING = "Still rising: the second half of the rounds added over 1%, so the count over all time is higher."
_METHODS = {
    "strided": "Strides were used for {}. They are approximate, and the intervals leave out their bias. That was under "
    "0.3% in the four cases measured closely; turn strides off to check yours.",
    "sampled": "The policy gap of {} was estimated by sampling. A round within a few percent of ε may be misjudged, "
    "which typically moves a count by 1%.",
    "ignores_context": "A policy that reads more than lifetime totals ignores the context: here, {}.",
}
_MOST_ARMS_NAMED = 8


def document(result: ResultData) -> Document:
    blocks: list[Block] = [setup(result)]
    if result.epsilons:
        blocks += [COUNTS_HEADING, counts_table(result)]
    blocks += [regret_heading(result.regret_horizon), regret_table(result)]
    return Document([*blocks, *certainty(result), *notes(result)])


def setup(result: ResultData) -> str:
    """What was run."""
    order = result.best_first[:_MOST_ARMS_NAMED]
    named = ", ".join(f"{one_line(result.arms[arm])} {result.means[arm]:.4g}" for arm in order)
    count, rest = len(result.arms), ", ..." if len(result.arms) > len(order) else ""
    rounds = "with no horizon" if result.horizon == math.inf else f"of {result.horizon:,.0f} rounds"
    sizes = [len(policy.runs) for policy in result if policy.runs is not None]
    method = f"Exact values for {result.horizon:,.0f} rounds."
    if sizes:
        method = f"{counts_of(sizes, 'run')} {rounds}, seed {result.seed}. Brackets hold 95% intervals."
    kind = "drawn afresh for each run; average means" if result.is_random else "best mean first"
    if result.varying:
        kind = f"{result.varying.description}; average means"
    return f"{plural(count, 'arm')}, {kind}: {named}{rest}\n{method}"


def counts_table(result: ResultData) -> Table:
    rows = [
        ["" if count.epsilon_index else policy.policy, f"{count.epsilon:g}", str(count.estimate), count.remark]
        for policy in result
        for count in result.counts(policy)
    ]
    return Table(["policy", "ε", "bad rounds", ""], rows, text_columns=2)


def regret_heading(rounds: int) -> Heading:
    return Heading("Regret", f"the reward lost against the best arm in {plural(rounds, 'round')}")


def regret_table(result: ResultData) -> Table:
    rows = [
        [policy.policy, str(policy.regret), f"{result.best_arm_share(policy):.1%}", number(policy.policy_gap.mean)]
        for policy in result
    ]
    headers = ["policy", "regret", "pulls of the best arm", "final policy gap"]
    if result.varying:
        headers.insert(2, "against the best fixed arm")
        for row, policy in zip(rows, result, strict=True):
            row.insert(2, str(result.regret_against_fixed(policy)))
    return Table(headers, rows)


def certainty(result: ResultData) -> list[Block]:
    if (margin := result.options.get("certain_within")) is None:
        return []
    rows, limit = [], result.regret_horizon
    for policy in result:
        rounds = policy.certainty_quantiles([0.1, 0.5, 0.9])
        cells = [number(each) if each < math.inf else f"over {limit:,}" for each in rounds]
        rows.append([policy.policy, *cells, *map(_percent, (policy.chance_certain, policy.chance_falsely_certain))])
    claim = f"an arm is within {margin:g} of the best" if margin else "one arm is the best"
    return [
        Heading("Time to certainty", f"the round at which a live status would first be certain that {claim}"),
        Table(["policy", "10% of runs", "median", "90% of runs", "certain by the end", "falsely certain"], rows),
    ]


def _percent(share: Estimate) -> str:
    return with_interval(share.mean, share.low, share.high, "{:.1%}".format)


def notes(result: ResultData) -> list[str]:
    """What a reader must know before trusting the tables."""
    found, counts = [], {policy: result.counts(policy) for policy in result}
    if result.varying:
        found.append("The best arm is each round's own. The best fixed arm is the one with the highest average mean.")
        if result.horizon < result.varying.rounds < math.inf:
            found.append(f"The table has {result.varying.rounds:,} rows; raise the horizon to replay them all.")
    if any(count.still_rising for policy in result for count in counts[policy]):
        remedy = "set it to inf" if result[0].runs else "simulate with a horizon of inf"
        needs_horizon = result.varying or result.is_random
        found.append(STILL_RISING if needs_horizon else f"{STILL_RISING} Raise the horizon, or {remedy}.")
    found += method_notes([(policy.policy, vars(policy)) for policy in result])
    for policy in result:
        if result.epsilons and not policy.epsilons:
            found.append(f"{policy.policy} can only draw an arm, so its bad rounds are counted only if you give ε.")
        found += _count_notes(policy.policy, counts[policy])
        wanted = result.options.get("precision")
        if wanted and policy.runs is not None and (reached := policy.precision) > wanted:
            found.append(
                f"{policy.policy} used its budget of {len(policy.runs):,} runs and reached ±{reached:.1%}, not "
                f"±{wanted:.1%}. Raise the most runs allowed, or ask for less precision."
            )
        if policy.dropped_mass > 0:
            found.append(
                f"{policy.policy}: states with a total probability of {policy.dropped_mass:.1e} were left out, "
                f"which lowers a count by at most {policy.dropped_mass * result.horizon:.1e}."
            )
    return found


def method_notes(policies: Sequence[tuple[str, Mapping[str, Any]]]) -> list[str]:
    """From each policy's name and its flags. A study or a sweep gives a policy once for each of its results."""
    names = {flag: dict.fromkeys(name for name, flags in policies if flags.get(flag)) for flag in _METHODS}
    return [note.format(", ".join(names[flag])) for flag, note in _METHODS.items() if names[flag]]


def _count_notes(policy: str, counts: list[Count]) -> Iterator[str]:
    if infinite := [count for count in counts if count.all_time == "infinite"]:
        count = max(infinite, key=lambda count: count.epsilon)
        yield (
            f"{policy} has infinitely many bad rounds over all time, in expectation, at ε = {count.epsilon:g} and "
            f"below: {count.reason}."
        )
    for count in counts:
        if count.status == "censored" and count.all_time != "unknown":
            cut, why = count.censoring(), count.reason or "a bound could not yet show that they were finished"
            bound = f" They left out at most {number(count.remainder)}, which the interval includes."
            yield (
                f"{policy} at ε = {count.epsilon:g} is a lower estimate: {percent(cut['share'])} of runs were cut off, "
                f"typically at round {cut['round_reached']:.2g}, as {why}. The last tenfold rise in rounds added "
                f"{number(cut['last_decade_added'])}.{bound if count.remainder < math.inf else ''}"
            )
    # A line for each kind of trend, with the figures of its least ε. With a horizon, only a heavy tail is news.
    by_kind: dict[str, list[Count]] = {}
    for count in sorted(counts, key=lambda count: count.epsilon):
        if count.trend and (count.status == "censored" or count.trend.kind == "heavy-tailed"):
            by_kind.setdefault(count.trend.kind, []).append(count)
    lines: list[str] = []
    for count, *others in by_kind.values():
        if not lines:
            lower = ", so its runs were cut off and give a lower estimate" if count.status == "censored" else ""
            lines.append(f"For {policy}, {count.reason}{lower}.")
        likewise = f" Likewise at ε = {listed([f'{each.epsilon:g}' for each in others])}." if others else ""
        lines.append(f"Over all time, {policy}'s count at ε = {count.epsilon:g} {count.trend}.{likewise}")
    if lines:
        yield "\n".join(lines)
