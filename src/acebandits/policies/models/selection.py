"""Which model a policy works under."""

from acebandits.maths.random import Stream
from acebandits.policies.builtin.contextual_thompson import ContextualThompson
from acebandits.policies.builtin.tracking_thompson import TrackingThompson
from acebandits.policies.fields import Slot
from acebandits.policies.models.base import Model
from acebandits.policies.models.contextual import ContextualModel, DriftingModel
from acebandits.policies.models.forgetting import Discounted, Windowed
from acebandits.policies.models.tracking import TrackingModel
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import PolicyState, rule_fields


def model_class(policy: Policy) -> type[Model]:
    if isinstance(policy, ContextualThompson):
        return DriftingModel
    if policy.feature_count:
        return ContextualModel
    if given := forgetting(policy):
        return Discounted if "half_life" in given else Windowed
    return TrackingModel if isinstance(policy, TrackingThompson) else Model


def shows_totals(policy: Policy) -> bool:
    """Whether the rule sees plain lifetime totals, as accelerators and proofs assume."""
    return model_class(policy) is Model


def is_contextual(policy: Policy) -> bool:
    return issubclass(model_class(policy), ContextualModel)


def model_for(policy: Policy, arm_count: int, rng: Stream | None = None) -> Model:
    """The policy, ready to play. A user's that draws random numbers is seeded from `rng` at the start of each run."""
    return model_class(policy)(policy, PolicyState(policy, arm_count, rng), arm_count)


def state_of(policy: Policy) -> dict[str, Slot]:
    """The fields that the policy's rule and its model remember."""
    fields = rule_fields(policy) | model_class(policy).own_fields(policy)
    return {name: slot for name, slot in fields.items() if slot.remembered}
