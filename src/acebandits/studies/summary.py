"""A study of several bandits in plain words and small tables, to which its page adds plots."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from acebandits.reporting import style
from acebandits.reporting.blocks import Block, Details, Finding, Heading, Plot, Table
from acebandits.reporting.document import Document
from acebandits.reporting.formats import counts_of, number, one_line, plural
from acebandits.results.estimates import Estimate
from acebandits.results.result import Result
from acebandits.results.summary import COUNTS_HEADING, STILL_RISING, method_notes, regret_heading
from acebandits.studies.averages import Json, caveat, entries, entry_of, epsilons_of, estimate_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PRINTED, _MOST_LISTED, _MOST_DRAWN = 10, 30, 6  # Bandits.
_MOST_STEPS = 400
_CAVEATS = {"infinite": "infinite", "censored": "cut off", "endless": "rising for ever", "still_rising": "still rising"}


def document(study: Json, results: Iterable[Result]) -> Document:
    blocks: list[Block] = [Finding(_finding(study)), _setup(study), *_averages(study)]
    listing = partial(_listing, study)
    blocks += listing() if len(study["bandits"]) <= _MOST_PRINTED else [Details(listing)]
    blocks += [*_notes(study), Details(partial(_plots, study, results))]
    return Document(blocks, "A study of bandit policies")


def _setup(study: Json) -> str:
    bandits = study["bandits"]
    arms = counts_of([len(bandit["arms"]) for bandit in bandits], "arm")
    runs = counts_of([found["runs"] for bandit in bandits for found in bandit["results"]], "run")
    rounds = "with no horizon" if study["horizon"] == "inf" else f"of {study['horizon']:,} rounds"
    return (
        f"{plural(len(bandits), 'bandit')} of {arms}. On each, {runs} {rounds}; seed {study['seed']}.\n"
        "Every bandit counts the same in an average. Brackets hold 95% intervals for these very bandits."
    )


def _finding(study: Json) -> str:
    first, *others = sorted(study["results"], key=lambda found: found["regret"]["mean"])
    regret = estimate_of(first["regret"])
    where = f"Across {plural(len(study['bandits']), 'bandit')}, {first['policy']}"
    lost = f"{regret} on average in {study['regret_horizon']:,} rounds"
    if not others:
        return f"{where} lost {lost}, against always pulling the best arm."
    next_regret = estimate_of(others[0]["regret"])
    doubt = "" if regret.high < next_regret.low else " The intervals overlap, so more runs may change the order."
    return f"{where} had the least regret: {lost}. Next was {others[0]['policy']}, with {next_regret}.{doubt}"


def _averages(study: Json) -> list[Block]:
    if len(study["bandits"]) == 1:
        return []
    regret = Table(
        ["policy", "average", "median bandit", "lowest on", "pulls of the best arm"],
        [
            [found["policy"], *_compared(found["regret"]), f"{found['best_arm_share']:.1%}"]
            for found in study["results"]
        ],
    )
    counts = Table(
        ["policy", "ε", "average", "median bandit", "lowest on", ""],
        [
            ["" if epsilon_index else found["policy"], f"{entry['epsilon']:g}", *_compared(entry), _exceptions(entry)]
            for found in study["results"]
            for epsilon_index, entry in enumerate(found["sample_complexity"])
        ],
        text_columns=2,
    )
    blocks: list[Block] = [COUNTS_HEADING, counts] if counts.rows else []
    return [*blocks, regret_heading(study["regret_horizon"]), regret]


def _listing(study: Json) -> list[Block]:
    """Bandit by bandit, with bad rounds at up to three values of ε that all share."""
    bandits, epsilons, title = study["bandits"], epsilons_of(study)[:3], "Each bandit"
    if len(bandits) > _MOST_LISTED:
        bandits = sorted(bandits, key=lambda bandit: -sum(found["regret"]["mean"] for found in bandit["results"]))
        bandits, title = bandits[:_MOST_LISTED], f"The {_MOST_LISTED} bandits with the most regret; study.csv has all"
    rows = [
        [
            "" if place else one_line(bandit["name"]),
            study["results"][place]["policy"],
            str(estimate_of(found["regret"])),
            *(_count(found, epsilon) for epsilon in epsilons),
        ]
        for bandit in bandits
        for place, found in enumerate(bandit["results"])
    ]
    headers = ["bandit", "policy", "regret", *(f"bad rounds, ε = {e:g}" for e in epsilons)]
    return [Heading(title), Table(headers, rows, text_columns=2)]


def _notes(study: Json) -> list[str]:
    """What a reader must know before trusting the tables."""
    each = [found for bandit in study["bandits"] for found in bandit["results"]]
    counts = [entry for found in each for entry in found["sample_complexity"]]
    caveats = set(map(caveat, counts))
    short = sum(not found.get("precision_reached", True) for found in each)
    shown = len(epsilons_of(study))
    applies = {
        "Lowest on: the share of bandits on which the policy's estimate is the lowest, with ties shared. Where "
        "policies are close, luck decides.": len(study["bandits"]) > 1,
        f"{STILL_RISING} Raise the horizon; on fixed arms it can be inf.": "still_rising" in caveats,
        "Rising for ever: over all time, the expected count is proved to be infinite.": "endless" in caveats,
        "Cut off: some runs used up their work budget, so the count is a lower estimate.": "censored" in caveats,
        "The bandits' rewards differ in scale, and so do their default ε. Only the values that all share are "
        "averaged; give ε to compare them at one level.": any(
            len(found["sample_complexity"]) > shown for found in each
        ),
        f"In {short:,} of {len(each):,} cases the runs allowed did not reach the precision asked for.": short,
    }
    names = [found["policy"] for found in study["results"]]
    return [note for note, does in applies.items() if does] + method_notes(list(zip(cycle(names), each)))


def _plots(study: Json, results: Iterable[Result]) -> Iterator[Block]:
    """The curves of each of a few bandits, or the spread across many."""
    if len(study["bandits"]) <= _MOST_DRAWN:
        for bandit, result in zip(study["bandits"], results, strict=True):
            yield Heading(f"Bandit: {bandit['name']}")
            if result.epsilons:
                yield plot_of(result.plot.bad_rounds, "Bad rounds so far, with 95% intervals.")
            yield plot_of(result.plot.regret, "Regret, with 95% intervals.")
        return
    yield Heading("How the bandits differ")
    for epsilon in [None, *epsilons_of(study)[:_MOST_DRAWN]]:
        label = f"regret in {study['regret_horizon']:,} rounds" if epsilon is None else f"bad rounds at ε = {epsilon:g}"
        caption = f"The spread of {label}. Further left is better, and a curve stops short where the rest are infinite."
        yield plot_of(partial(_draw_spread, study, epsilon, label), caption)


def plot_of(draw: Callable[..., object], caption: str) -> Plot:
    return Plot(lambda figure: draw(ax=figure.subplots()), caption)


def _draw_spread(study: Json, epsilon: float | None, label: str, ax: "Axes") -> None:
    from acebandits.results.drawing import Chart

    chart, count = Chart(ax), len(study["bandits"])
    ranks = np.unique(np.linspace(0, count - 1, _MOST_STEPS).round().astype(int))
    shares = Estimate.exactly(np.append(0, ranks + 1) / count)
    for place, row in entries(study["bandits"], "regret" if epsilon is None else "sample_complexity", epsilon).items():
        means = np.sort([estimate_of(cell).mean for cell in row])[np.append(0, ranks)]
        chart.series(study["results"][place]["policy"], means, shares, drawstyle="steps-post", **style.line(place))
    chart.fit("semilog")
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter("{x:.0%}")
    chart.finish(label, "bandits with at most this much")


def _compared(entry: Json) -> list[str]:
    median = "infinite" if entry["median"] is None else number(entry["median"])
    return [str(estimate_of(entry)), median, f"{entry['lowest_share']:.0%}"]


def _count(found: Json, epsilon: float) -> str:
    if not found["sample_complexity"]:
        return "not counted"
    entry = entry_of(found, "sample_complexity", epsilon)
    if entry["status"] == "infinite":
        return "infinite"
    return ", ".join([number(entry["mean"]), *([_CAVEATS[kind]] if (kind := caveat(entry)) else [])])


def _exceptions(entry: Json) -> str:
    return ", ".join(f"{_CAVEATS[kind]} on {count:,}" for kind, count in entry["caveats"].items())
