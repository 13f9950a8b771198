"""A result as users meet it: its data, and methods that call the modules which present it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from acebandits.reporting.document import Document, Documented
from acebandits.results import latex, summary
from acebandits.results.differences import Difference, difference
from acebandits.results.files import save
from acebandits.results.finding import Comparison
from acebandits.results.frameworks import Convertible

# Matplotlib and pandas are slow to import, so what needs them is imported when it is used.
if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from acebandits.results.plots import Plots


class Result(Convertible, Documented):
    """One `PolicyResult` for each policy, in order. Index it by position or by the policy's text."""

    @property
    def plot(self) -> "Plots":
        """The plots, such as `result.plot.regret()`. Each returns Matplotlib axes."""
        from acebandits.results.plots import Plots

        return Plots(self)

    def finding(self) -> str:
        """What the result shows, in plain words."""
        return Comparison(self).finding()

    def difference(self, first: int | str = 0, second: int | str = 1) -> Difference:
        """The first policy's bad rounds and regret minus the second's, with paired intervals."""
        return difference(self, self[first], self[second])

    def to_latex(
        self, measures: Iterable[str] | str | None = None, *, epsilons: Iterable[float] | float | None = None
    ) -> str:
        """A booktabs table with a row for each policy. By default it has regret, and bad rounds at the middle ε."""
        return latex.by_measure(self, measures, epsilons)

    def to_pandas(self, table: Literal["summary", "curves", "runs"] = "summary") -> "pd.DataFrame":
        """A long table: of the final estimates, of the estimates over time, or of each run's own values."""
        from acebandits.results.frames import to_pandas

        return to_pandas(self, table)

    def to_xarray(self) -> "xr.Dataset":
        """Every array, labelled by policy, statistic, time, ε, arm and run."""
        from acebandits.results.frames import to_xarray

        return to_xarray(self)

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, the saved result, a CSV and the figures into a folder; gives the page's path."""
        from acebandits.results.report import write_report

        return write_report(self, folder)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the whole result to a file that `acebandits.load` opens in this and every later release."""
        return save(self, path, overwrite=overwrite)

    def document(self) -> Document:
        return summary.document(self)
