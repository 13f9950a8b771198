"""`reproduce`: every figure measured, and a folder of figures with one page that holds them all."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from acebandits.reporting import page
from acebandits.reporting.blocks import Block, Code, Details, Finding, Heading, Table
from acebandits.reporting.document import Document
from acebandits.reproduction import bounds, long_run, regret
from acebandits.reproduction.figures import ClaimFigure
from acebandits.reproduction.verdicts import MARGIN, Check
from acebandits.simulation.options import Options
from acebandits.simulation.parallel.progress import progress_bar

FIGURES: tuple[type[ClaimFigure], ...] = (
    regret.SecondOptimalArm,
    regret.RegretIsTotalGap,
    long_run.GapSettles,
    regret.RegretFromBadRounds,
    long_run.NeverLevelsOff,
    bounds.Theorems,
    bounds.HardPairs,
    bounds.PriceOfUniformity,
    bounds.Separation,
    regret.Commitment,
)
_SETTINGS, _TABLE = "reproduction.json", "verdicts.csv"
_FORMATS = ("pdf", "png")
_INTRODUCTION = (
    "The paper is Sukenik and Merlis, Expected Sample Complexity in Multi-Armed Bandits. A round is bad when the "
    "policy gap, which is how far the policy's expected reward is below the best arm's, is above ε. N_ε counts the bad "
    "rounds, and N_ε(T) those among the first T. A policy is ε-ACE if E[N_ε] is finite, and U-ACE if it is so for "
    "every ε. Algorithm 1 is successive elimination and then ε-greedy, and is told ε. Algorithm 2 is Gaussian Thompson "
    "sampling, and is not."
)
_METHOD = (
    "Confirmed means that the prediction held on the bandits named here, which is no proof. A measured mean must "
    f"clear a bound by {MARGIN} standard errors, or be within {MARGIN} of a value that it should equal; "
    "Claim 2, which is nearly an equality, must only not exceed its bound by that much. No finite run "
    "can confirm or refute a statement about a limit, so where the trend is as predicted it is called illustrated. "
    "Brackets and bands are 95% intervals."
)


@dataclass(frozen=True)
class Reproduction:
    exhibits: tuple[ClaimFigure, ...]
    seed: int

    @cached_property
    def checks(self) -> list[Check]:
        return [check for figure in self.exhibits for check in figure.checks()]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def table(self) -> Table:
        rows = [(check.claim, check.prediction, check.measurement, check.verdict) for check in self.checks]
        return Table(("claim", "prediction", "measurement", "verdict"), rows, text_columns=4)

    @property
    def finding(self) -> str:
        total, verdicts = len(self.checks), Counter(check.verdict for check in self.checks)
        failed = [check.claim for check in self.checks if not check.passed]
        opening = (
            f"{len(failed)} of {total} checks did not pass: {'; '.join(failed)}."
            if failed
            else f"All {total} checks agree with the theory."
        )
        return (
            f"{opening} {verdicts['confirmed']} are confirmed on the bandits tried, and {verdicts['illustrated']} are "
            "about limits and can only be illustrated."
        )

    def __repr__(self) -> str:
        return "\n".join([*(f"{check.claim}: {check.verdict}" for check in self.checks), self.finding])

    def _repr_html_(self) -> str:
        return self.document()._repr_html_()

    def document(self) -> Document:
        more: list[Block] = [_INTRODUCTION, _METHOD]
        more += [block for figure in self.exhibits for block in (Heading(figure.title), figure.plot())]
        more += [Heading("To make this again"), f"With version {version('acebandits')}:"]
        more += [Code(f"acebandits reproduce --seed {self.seed} --out DIR")]
        blocks: list[Block] = [Finding(self.finding), self.table, Details(lambda: more)]
        return Document(blocks, "Expected sample complexity, reproduced")

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write the page, the table, and each figure for print and for the screen; gives the page's path."""
        return self.document().write(folder, {_TABLE: self.table}, _FORMATS)


def reproduce(
    out: str | os.PathLike[str] | None = None, *, seed: int = 1, progress: bool | None = None
) -> Reproduction:
    """Measure and judge the paper's claims. With `out`, write the figures and a report to that folder."""
    seed = Options(seed=seed).seed
    if out is not None:
        # The settings go first, so that a folder with another seed's files is refused before any work.
        files = (f"{figure.name}.{kind}" for figure in FIGURES for kind in _FORMATS)
        page.usable_folder(out, (page.PAGE, _TABLE, *files), _SETTINGS)
        page.write_folder(out, {_SETTINGS: json.dumps({"seed": seed, "version": version("acebandits")})})
    measured = []
    with progress_bar(len(FIGURES), progress, "Figures") as on_figures:
        for kind in FIGURES:
            measured.append(kind(seed))
            on_figures(1)
    found = Reproduction(tuple(measured), seed)
    if out is not None:
        found.report(out)
    return found
