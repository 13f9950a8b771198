"""Options that mean the same in several commands."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Policies = Annotated[
    list[str], Parameter(help="A policy, such as beta-thompson or epsilon-greedy:rate=0.05. May be repeated.")
]
Epsilons = Annotated[
    list[float] | None,
    Parameter(help="A gap that matters, in units of reward. May be repeated. By default, a grid that suits the arms."),
]
Json = Annotated[bool, Parameter(help="Print JSON.")]
ResultFolder = Annotated[Path | None, Parameter(help="A folder for the saved result, a CSV, the figures and a report.")]
Workers = Annotated[int | None, Parameter(help="The number of threads. By default, one for each core.")]
Cluster = Annotated[
    str | None, Parameter(help="The address of a Dask scheduler to use in place of threads, such as tcp://host:8786.")
]
