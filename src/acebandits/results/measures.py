"""The table of what a simulation measures. A new measure is a row here and its value in `Recorder.record`.

The names are stored in saved results.
"""

from typing import Literal, NamedTuple


class Measure(NamedTuple):
    """Its interval takes it to be from 0 to 1 a round, or to the largest gap if it is `in_rewards`."""

    label: str  # In tables and on axes.
    axis: Literal["epsilon", "arm"] | None = None  # What it has one value for, besides the run and the time.
    in_rewards: bool = False  # It is an amount of reward, which the recorder has on the [0, 1] scale.
    # It is a sum over all the rounds, a value for those since the time before, or the state of affairs at the time.
    covers: Literal["all", "stretch", "moment"] = "all"
    estimated: bool = True  # A result has its mean and interval over time.
    per_run: bool = True  # Each run keeps its final value.
    option: str | None = None  # The option of `simulate` that must be set for it to be measured.


_STATE = Measure("state", "arm", estimated=False, per_run=False, option="paths")
MEASURES = {
    "sample_complexity": Measure("bad rounds", "epsilon"),
    "regret": Measure("regret", in_rewards=True),
    "lenient_regret": Measure("lenient regret", "epsilon"),
    # The average over the rounds since the time before.
    "policy_gap": Measure("policy gap", in_rewards=True, covers="stretch", per_run=False),
    "pulls": Measure("pulls", "arm"),
    # Of the arm that the policy would recommend: its gap, and whether it is not a best arm.
    "simple_regret": Measure("simple regret", in_rewards=True, covers="moment"),
    "chance_wrong": Measure("chance of a wrong arm", covers="moment"),
    # Whether a live status would have been certain by now, whether it was wrong then, and the rounds until it was.
    "chance_certain": Measure("chance of certainty", covers="moment", option="certain_within"),
    "chance_falsely_certain": Measure("chance of false certainty", covers="moment", option="certain_within"),
    "rounds_to_certainty": Measure("rounds to certainty", option="certain_within"),
    # The sum of the policy gap over the rounds, and the largest since the time before.
    "gap_total": Measure("total policy gap", in_rewards=True, estimated=False),
    "peak_gap": Measure("peak policy gap", in_rewards=True, covers="stretch", estimated=False, per_run=False),
    # Each arm's totals of rescaled rewards, and its probability in the next round.
    "sums": _STATE,
    "squares": _STATE,
    "probabilities": _STATE,
}
