"""Tables for papers: a booktabs `tabular` of means with their 95% intervals."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from acebandits.errors import as_list, require
from acebandits.limits import MAX_EPSILONS
from acebandits.reporting.formats import one_line
from acebandits.results.data import ResultData
from acebandits.results.estimates import Estimate
from acebandits.results.finding import Comparison
from acebandits.results.measures import MEASURES

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδζηθικλμνξπρστυχψω"
}
# What pdfLaTeX takes only as mathematics. Greek letters that look like Latin ones have no commands.
_MATHEMATICS = (
    {letter: f"\\{name}" for letter, name in _GREEK.items()}
    | {letter: f"\\{_GREEK[letter.lower()].title()}" for letter in "ΓΔΘΛΞΠΣΥΨΩ"}
    | {"ε": r"\varepsilon", "ϵ": r"\epsilon", "φ": r"\varphi", "ϕ": r"\phi", "Φ": r"\Phi", "ς": r"\varsigma"}
    | {"≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "≠": r"\neq", "∞": r"\infty", "√": r"\surd", "−": "-"}
    | {raised: f"^{digit}" for raised, digit in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)}
    | {lowered: f"_{digit}" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")}
)
_ESCAPES = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo") | str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # After a line break, these would be its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {character: f"${command}$" for character, command in _MATHEMATICS.items()}
)
_MEANINGS = {
    r"\mathbf": "bold: lower than every other policy, by paired intervals",
    r"\geq": "at least: some runs were cut off",
    r"\uparrow": "an arrow: still rising at the horizon",
}


def by_measure(
    result: ResultData, measures: Iterable[str] | str | None, epsilons: Iterable[float] | float | None
) -> str:
    """A row for each policy, and a column for each measure at each ε."""
    usual = ["regret", "sample_complexity"] if result.epsilons else ["regret"]
    names = usual if measures is None else as_list(measures, "measures", len(MEASURES))
    wanted = as_list(epsilons, "values of ε", MAX_EPSILONS)
    require(names and wanted, "the table would be empty; give at least one measure, and one ε if any.")
    comparison, columns = Comparison(result), [["policy", *(escaped(policy.policy) for policy in result)]]
    for name in names:
        for epsilon in dict.fromkeys(result.epsilon_for(name, each) for each in wanted):
            at = "" if epsilon is None else rf", $\varepsilon = {Decimal(f'{epsilon:g}'):f}$"
            columns.append([MEASURES[name].label + at, *_cells(comparison, name, epsilon)])
    return _tabular(list(zip(*columns, strict=True)), 1)


def by_policy(
    headers: Sequence[str],
    rows: Iterable[tuple[Sequence[str], ResultData]],
    policies: Sequence[str],
    measure: str,
    epsilon: float | None,
) -> str:
    """A row for each result after the text that names it, and a column for each policy."""
    lines = [[*map(escaped, names), *_cells(Comparison(result), measure, epsilon)] for names, result in rows]
    at = "" if epsilon is None else f" at epsilon = {epsilon:g}"
    return f"% {MEASURES[measure].label}{at}\n" + _tabular(
        [[*map(escaped, [*headers, *policies])], *lines], len(headers)
    )


def escaped(text: str) -> str:
    """A user's name as text, never as commands."""
    return one_line(text, 200).translate(_ESCAPES)


def _cells(comparison: Comparison, measure: str, epsilon: float | None) -> list[str]:
    """One for each policy. ε is None if the measure has none."""
    result, cells = comparison.result, []
    index = None if epsilon is None else result.index_of(epsilon)
    is_compared = measure in ("regret", "sample_complexity") and len(comparison.ranking(index)) > 1
    winner = comparison.winner(index) if is_compared else None
    for policy in result:
        if index is not None and not policy.epsilons:
            cells.append("--")
            continue
        form = r"\mathbf{%s}" if policy is winner else "%s"
        if measure == "sample_complexity" and index is not None:
            if policy.status[index] == "censored":
                form = rf"\geq {form}"
            elif result.count(policy, index).rises_later:
                form += r"^{\uparrow}"
        cells.append(_cell(result.final(policy, measure, epsilon), form))
    return cells


def _cell(estimate: Estimate, form: str) -> str:
    """Rounded to two figures of the interval's half-width, or else to four of the mean."""
    if math.isinf(estimate.mean):
        return r"$\infty$"
    has_interval = estimate.high - estimate.low > 1e-9 * abs(estimate.mean)
    size = (estimate.high - estimate.low) / 2 if has_interval else abs(estimate.mean) / 100
    decimals = 1 - math.floor(math.log10(size)) if size else 0
    mean, low, high = (  # Thousands get a thin space, as a comma separates the ends.
        f"{round(float(value), decimals):z,.{max(decimals, 0)}f}".replace(",", r"\,")
        for value in (estimate.mean, estimate.low, estimate.high)
    )
    return rf"${form % mean}$ {{\scriptsize $[{low},\ {high}]$}}" if has_interval else f"${form % mean}$"


def _tabular(lines: Sequence[Sequence[str]], text_columns: int) -> str:
    header, *rows = (" & ".join(line) + r" \\" for line in lines)
    alignment = "l" * text_columns + "r" * (len(lines[0]) - text_columns)
    key = [f"% {meaning}" for mark, meaning in _MEANINGS.items() if any(mark in row for row in rows)]
    opening = [
        r"% Means with 95% intervals. It needs \usepackage{booktabs}.",
        *key,
        rf"\begin{{tabular}}{{{alignment}}}",
    ]
    return "\n".join([*opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])
