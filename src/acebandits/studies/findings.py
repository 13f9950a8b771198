"""What a study found."""

import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from acebandits.errors import InputError, suggestion
from acebandits.reporting.document import Document, Documented
from acebandits.results import latex
from acebandits.results.estimates import STATISTICS
from acebandits.results.packing import load
from acebandits.results.result import Result
from acebandits.studies.averages import BY_EPSILON, Json, estimate_of
from acebandits.studies.summary import document

if TYPE_CHECKING:
    from pandas import DataFrame

# The name of a bandit that was given on its own. It gets exactly the numbers that `simulate` would give it.
ALONE = ""


class Study(Documented):
    """Each bandit's `Result` by name, and averages across bandits. Print it for a summary."""

    def __init__(self, findings: Json, results: Mapping[str, Result] | Path) -> None:
        """The results are at hand, or are in a folder and are read when they are asked for."""
        self.findings, self._results = findings, results
        self._bandits = {bandit["name"]: bandit for bandit in findings["bandits"]}

    @property
    def bandits(self) -> tuple[str, ...]:
        return tuple(self._bandits)

    @property
    def policies(self) -> tuple[str, ...]:
        return tuple(found["policy"] for found in self.findings["results"])

    @property
    def seed(self) -> int:
        return int(self.findings["seed"])

    def __len__(self) -> int:
        return len(self._bandits)

    def __iter__(self) -> Iterator[Result]:
        return (self[name] for name in self._bandits)

    def __getitem__(self, bandit: int | str) -> Result:
        """By position or by name."""
        name = bandit if isinstance(bandit, str) else self.findings["bandits"][bandit]["name"]
        if name not in self._bandits:
            raise InputError(f"there is no bandit {name!r}; {suggestion(name, self._bandits)}")
        if isinstance(self._results, Path):
            return load(self._results / self._bandits[name]["file"])
        return self._results[name]

    def document(self) -> Document:
        return self[ALONE].document() if self.bandits == (ALONE,) else document(self.findings, self)

    def to_dict(self) -> Json:
        """Strict JSON values: averages in "results", and each bandit's own findings in "bandits"."""
        return copy.deepcopy(self.findings)

    def to_pandas(self) -> "DataFrame":
        """A row for each bandit, policy, measure and ε."""
        from pandas import DataFrame

        rows = []
        for name, bandit in self._bandits.items():
            for policy, found in zip(self.policies, bandit["results"], strict=True):
                for measure in ("regret", *BY_EPSILON):
                    for entry in found[measure] if measure in BY_EPSILON else [found[measure]]:
                        notes = entry.get("status", "finite"), found["runs"], bandit["seed"]
                        rows.append(
                            (name, policy, measure, entry.get("epsilon"), *estimate_of(entry).stacked(), *notes)
                        )
        columns = ["bandit", "policy", "measure", "epsilon", *STATISTICS, "status", "runs", "seed"]
        return DataFrame(rows, columns=columns).astype({"epsilon": float})

    def to_latex(self, measure: str = "regret", *, epsilon: float | None = None) -> str:
        """A booktabs table of one measure, with a row for each result and a column for each policy."""
        headers, *names = self._row_names()
        rows = zip(names, self, strict=True)
        return latex.by_policy(headers, rows, self.policies, measure, self[0].epsilon_for(measure, epsilon))

    def _row_names(self) -> list[list[str]]:
        """The columns of a table that say which result a row is about, under their headers."""
        return [["bandit"], *([name] for name in self.bandits)]
