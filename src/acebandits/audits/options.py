"""The options of an audit, for Python and the command line."""

from dataclasses import dataclass
from typing import Annotated, Any

from acebandits.option import Option


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    by: Annotated[str | None, Option("A column of segments, such as device. Gives the leader in each.")] = None
    expected_split: Annotated[
        Any, Option("The split that was planned, such as 90,10 or control=90,new=10. Even for totals.", given=str)
    ] = None
    minimise: Annotated[bool, Option("Less is better. A column named cost or loss implies it.", flag=False)] = False
    target: Annotated[
        Any,
        Option(
            "The policy to value: uniform, an arm, or a probability for each arm. For one that differs by row: a "
            "column of arms, the NAME of columns of probabilities headed NAME:ARM, or an array of rows by arms.",
            given=str,
        ),
    ] = "uniform"
    features: Annotated[
        Any, Option("Columns known before each decision, which sharpen the doubly robust estimate.", given=list[str])
    ] = None
    control: Annotated[str | None, Option("The arm that lift is measured against, if not control or the first.")] = None
    epsilons: Annotated[
        Any,
        Option("Differences that matter, in units of reward. The least is used for the verdict.", given=list[float]),
    ] = None
    confidence: Annotated[float, Option("The chance that the intervals hold.")] = 0.95
    steady: Annotated[bool, Option("Declares that the arms' rates did not drift over time.")] = False
    planned: Annotated[Any, Option("The number of decisions that was settled beforehand.", given=float)] = None
    arm: Annotated[str | None, Option("The column of arms, if its name is unusual.")] = None
    reward: Annotated[str | None, Option("The column of rewards.")] = None
    probability: Annotated[str | None, Option("The column with the probability of the arm pulled.")] = None
