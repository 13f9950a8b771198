"""Which accelerators apply to a policy. A new policy needs no entry here: it gets those of its family."""

from typing import NamedTuple, TypeVar

from acebandits.policies.builtin.contextual_thompson import ContextualThompson
from acebandits.policies.builtin.decaying_epsilon_greedy import DecayingEpsilonGreedy
from acebandits.policies.builtin.epsilon_greedy import EpsilonGreedy
from acebandits.policies.builtin.exp3 import EXP3
from acebandits.policies.builtin.gradient_bandit import GradientBandit
from acebandits.policies.builtin.kl_ucb import KLUCB
from acebandits.policies.builtin.set_epsilon_greedy import SETEpsilonGreedy
from acebandits.policies.builtin.softmax import Softmax
from acebandits.policies.builtin.top_two_thompson import TopTwoThompson
from acebandits.policies.builtin.tracking_thompson import TrackingThompson
from acebandits.policies.builtin.tsallis_inf import TsallisINF
from acebandits.policies.builtin.uniform import Uniform
from acebandits.policies.elimination import EliminationPolicy
from acebandits.policies.families import BERNOULLI
from acebandits.policies.index import IndexPolicy, RadiusPolicy, TimelessIndexPolicy
from acebandits.policies.models.selection import is_contextual, shows_totals
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.policies.posterior import BetaPosterior, NormalPosterior, PosteriorPolicy
from acebandits.policies.weights import WeightsPolicy
from acebandits.simulation.fast import pack_steppers as steppers
from acebandits.simulation.fast.elimination import EliminateThenGreedyLeaper, EliminationLeaper
from acebandits.simulation.fast.index import DecayingLeaper, IndexLeaper
from acebandits.simulation.fast.leaping import UniformLeaper
from acebandits.simulation.fast.posterior import ContextualThompsonStepper, PosteriorLeaper, TopTwoStepper
from acebandits.simulation.fast.striding import Striding
from acebandits.simulation.fast.weights import WeightsLeaper
from acebandits.simulation.stepper import ChoosingStepper, Stepper

Entry = TypeVar("Entry")


class Packing(NamedTuple):
    """How a policy plays in a pack, and for how long that beats leaps. The numbers were found by timing."""

    stepper: type[steppers.PackStepper]
    most_arms: int = 32
    shortest: int = 0  # It lasts at least this many rounds,
    contested: float = 0.008  # and then while the lead changes hands in more than this share of them, times K.


_STEPPERS: dict[type, type[Stepper]] = {
    Policy: Stepper,
    EliminationPolicy: EliminationLeaper,
    IndexPolicy: IndexLeaper,
    PosteriorPolicy: PosteriorLeaper,
    WeightsPolicy: WeightsLeaper,
    ContextualThompson: ContextualThompsonStepper,
    DecayingEpsilonGreedy: DecayingLeaper,
    SETEpsilonGreedy: EliminateThenGreedyLeaper,
    TopTwoThompson: TopTwoStepper,
    TrackingThompson: Stepper,
    Uniform: UniformLeaper,
}
_PACKINGS: dict[type, Packing | None] = {
    Policy: None,
    EliminationPolicy: None,
    IndexPolicy: Packing(steppers.IndexPackStepper),
    RadiusPolicy: Packing(steppers.RadiusPackStepper, most_arms=128, contested=0.001),
    TimelessIndexPolicy: Packing(steppers.TimelessPackStepper, contested=0.0002),
    BetaPosterior: Packing(steppers.PosteriorPackStepper, contested=0.005),
    NormalPosterior: Packing(steppers.PosteriorPackStepper, contested=0.0025),
    WeightsPolicy: Packing(steppers.WeightsPackStepper, contested=0.005),
    DecayingEpsilonGreedy: Packing(steppers.IndexPackStepper, contested=0.0005),
    # A greedy lead seldom changes hands, but exploring keeps early leaps short.
    EpsilonGreedy: Packing(steppers.IndexPackStepper, most_arms=16, shortest=10_000),
    # Its choice never settles, but its probabilities do.
    Softmax: Packing(steppers.WeightsPackStepper, shortest=200_000, contested=1.0),
}
_STRIDINGS: dict[type, Striding] = {
    Policy: Striding(abrupt=True, cost=4.0),
    PosteriorPolicy: Striding(abrupt=False, cost=12.0),
    WeightsPolicy: Striding(abrupt=False, cost=4.0),
    EXP3: Striding(abrupt=False, cost=2.0),
    GradientBandit: Striding(abrupt=False, cost=2.0),
    TopTwoThompson: Striding(abrupt=False, cost=1.0),
    TsallisINF: Striding(abrupt=False, cost=2.0),
    Uniform: Striding(abrupt=False, cost=4.0),
}


def stepper_class(policy: Policy) -> type[Stepper]:
    """The quickest stepper that follows the policy's formulas."""
    if "choose" in policy.overrides:
        return ChoosingStepper
    quickest = _nearest(_STEPPERS, policy)
    return quickest if quickest.follows(policy) else Stepper


def can_allocate(policy: Policy) -> bool:
    """Whether a batch can be shared out among the arms at once."""
    return not (forgetting(policy) or is_contextual(policy)) and stepper_class(policy).can_allocate(policy)


def can_leap(policy: Policy) -> bool:
    return shows_totals(policy) and stepper_class(policy).can_leap(policy)


def packing(policy: Policy) -> Packing | None:
    """None if the policy cannot play in a pack."""
    found = (
        _nearest(_PACKINGS, policy) if stepper_class(policy).can_leap(policy) and not is_contextual(policy) else None
    )
    if found and "index" in policy.overrides:  # The parent's summary of an arm was made for the parent's index.
        return found._replace(stepper=steppers.IndexPackStepper)
    if found and isinstance(policy, KLUCB) and policy.family_number == BERNOULLI:
        return found._replace(stepper=steppers.KLPackStepper)
    return found


def striding(policy: Policy) -> Striding | None:
    """None if the policy cannot stride."""
    promised = policy.strides or not (policy.overrides or policy.has_memory())
    if not (promised and policy.holds_through_a_batch() and shows_totals(policy)):
        return None
    return _nearest(_STRIDINGS, policy) if Stepper.follows(policy) else _STRIDINGS[Policy]


def _nearest(table: dict[type, Entry], policy: Policy) -> Entry:
    return next(table[family] for family in type(policy).__mro__ if family in table)
