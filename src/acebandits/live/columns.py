"""The columns of an exported log, and what other systems usually call them."""

from collections.abc import Iterable

ID = "id"
# The first name of each is ours.
ARM = (
    *("arm", "arm_id", "arm_name", "chosen_arm", "action", "action_id", "chosen_action"),
    *("variant", "variant_id", "variant_name", "variation", "variation_id", "treatment", "item_id"),
)
PROBABILITY = (
    *("probability", "prob", "propensity", "propensity_score", "pscore"),
    *("action_prob", "action_probability", "logging_probability"),
)
REWARD = ("reward", "click", "clicked", "conversion", "converted", "outcome", "success", "revenue")
UNIT = ("unit", "unit_id", "user_id", "visitor_id")
# Followed by an arm's name. The cell is blank if the arm was unavailable, and 0 if the policy passed it over.
ARM_PREFIX = "probability:"


def header(arms: Iterable[str]) -> list[str]:
    """The first row of an export."""
    return [ID, "time", ARM[0], PROBABILITY[0], REWARD[0], UNIT[0], *(ARM_PREFIX + arm for arm in arms)]


def arm_of(column: str) -> str:
    """The arm whose probabilities this column holds, or "" if it holds something else."""
    prefix, colon, arm = column.partition(":")
    return arm if prefix.strip().casefold() + colon == ARM_PREFIX else ""
