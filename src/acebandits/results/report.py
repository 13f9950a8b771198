"""A result as a folder: its file, a CSV, the figures, and one page that opens with the finding."""

import os
from pathlib import Path

from acebandits.reporting import page
from acebandits.reporting.blocks import Block, Caution, Code, Finding, Heading, Plot, Table
from acebandits.reporting.document import Document
from acebandits.reporting.formats import plural
from acebandits.results import files, frames, summary
from acebandits.results.data import ResultData
from acebandits.results.differences import in_words
from acebandits.results.finding import Comparison
from acebandits.results.plots import Plots

_CAPTIONS = {
    "sample-complexity": "Expected bad rounds against ε. Any dashed line is the sharpest upper bound proved for the "
    "policy of its colour.",
    "bad-rounds": "Bad rounds as they add up. A policy that has stopped having them levels off.",
    "distribution": "How the count varies between runs: the chance that a run has more than x bad rounds.",
    "regret": "Regret as it adds up.",
    "policy-gap": "How far the policy's expected reward is below the best arm's, averaged since the point before.",
    "pulls": "The mean number of pulls of each arm, best arm first.",
}
_FORMATS = ("svg", "pdf")
REPORT_FILES = [page.PAGE, "results.csv", *(f"{name}.{kind}" for name in _CAPTIONS for kind in _FORMATS)]


def write_report(result: ResultData, folder: str | os.PathLike[str]) -> Path:
    root = page.usable_folder(folder, REPORT_FILES, files.FILE_NAME)
    files.save(result, root / files.FILE_NAME)  # First, so that the numbers are safe whatever follows.
    who = result[0].policy if len(result) == 1 else f"{len(result)} policies"
    document = Document(_blocks(result), f"{who} on {plural(len(result.arms), 'arm')}")
    return document.write(root, {"results.csv": _numbers(result)}, _FORMATS)


def _numbers(result: ResultData) -> Table:
    frame = frames.to_pandas(result, "summary")
    frame["round"] = frame["round"].map("{:.0f}".format)
    return Table(list(frame.columns), frame.astype(object).where(frame.notna(), None).to_numpy().tolist())


def _blocks(result: ResultData) -> list[Block]:
    """The summary's tables, with figures between them."""
    comparison, has_runs = Comparison(result), len(result[0].runs or ()) > 1

    def plot(name: str) -> Plot:
        draw = getattr(Plots(result), name.replace("-", "_"))
        shading = " Bands and bars are 95% intervals." if has_runs else ""
        return Plot(lambda figure: draw(ax=figure.subplots()), _CAPTIONS[name] + shading, name)

    blocks: list[Block] = [Finding(comparison.finding()), summary.setup(result)]
    if result.epsilons:
        blocks += [summary.COUNTS_HEADING, plot("sample-complexity"), summary.counts_table(result), plot("bad-rounds")]
        blocks += [plot("distribution")] if has_runs else []
    blocks += [summary.regret_heading(result.regret_horizon), plot("regret"), summary.regret_table(result)]
    blocks += [plot("policy-gap"), *_differences(comparison), *_recommendations(result), *summary.certainty(result)]
    blocks += [Heading("Pulls"), plot("pulls")]
    if notes := summary.notes(result):
        blocks += [Heading("Notes"), *map(Caution, notes)]
    settings = (f"{name} = {files.as_json(value)}" for name, value in result.options.items())
    return [
        *blocks,
        Heading("Settings"),
        f'Made by version {result.version}. acebandits.load("{files.FILE_NAME}") opens the whole result, with its '
        "bandit; results.csv has the final numbers.",
        Code(", ".join(settings)),
    ]


def _differences(comparison: Comparison) -> list[Block]:
    """From the least estimate that is complete."""
    measures = {None: "regret"} | {i: f"bad rounds at ε = {e:g}" for i, e in enumerate(comparison.result.epsilons)}
    rows = []
    for index, name in measures.items():
        ranking = comparison.ranking(index)
        base = next((each for each in ranking if index is None or each.status[index] == "finite"), ranking[0])
        others = (policy for policy in ranking if policy is not base)
        rows += [[name, each.policy, base.policy, in_words(comparison.excess(each, base, index))] for each in others]
    table = Table(["measure", "policy", "minus", "difference"], rows, text_columns=3)
    return [Heading("Paired differences"), table] if rows else []


def _recommendations(result: ResultData) -> list[Block]:
    if "simple_regret" not in result[0].curves.measures():  # It was saved by an earlier release.
        return []
    rows = [[policy.policy, str(policy.simple_regret), str(policy.chance_wrong)] for policy in result]
    meaning = f"the gap of the arm that each policy would recommend after {plural(result.regret_horizon, 'round')}"
    return [Heading("Simple regret", meaning), Table(["policy", "simple regret", "chance of a wrong arm"], rows)]
