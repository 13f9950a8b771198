"""What is proved about E[N_ε] over all time: that it is zero, finite or infinite. See docs/maths.md."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from acebandits.bandits.arms import Discrete, Exponential
from acebandits.bandits.bandit import Bandit
from acebandits.errors import InputError, require
from acebandits.jit.arrays import Array
from acebandits.maths.divergence import kl
from acebandits.maths.threshold import exceeds
from acebandits.policies.builtin.bayes_ucb import BayesUCB
from acebandits.policies.builtin.beta_thompson import BetaThompson
from acebandits.policies.builtin.epsilon_greedy import EpsilonGreedy
from acebandits.policies.builtin.exp3 import EXP3
from acebandits.policies.builtin.explore_then_commit import ExploreThenCommit
from acebandits.policies.builtin.fixed_split import FixedSplit
from acebandits.policies.builtin.gaussian_thompson import GaussianThompson
from acebandits.policies.builtin.imed import IMED
from acebandits.policies.builtin.kl_ucb import KLUCB
from acebandits.policies.builtin.moss import MOSS
from acebandits.policies.builtin.optimistic_epsilon_greedy import OptimisticEpsilonGreedy
from acebandits.policies.builtin.paced_imed import PacedIMED
from acebandits.policies.builtin.set_epsilon_greedy import SETEpsilonGreedy
from acebandits.policies.builtin.softmax import Softmax
from acebandits.policies.builtin.successive_elimination import SuccessiveElimination
from acebandits.policies.builtin.top_two_thompson import TopTwoThompson
from acebandits.policies.builtin.tracking_thompson import TrackingThompson
from acebandits.policies.builtin.ucb1 import UCB1
from acebandits.policies.builtin.ucb_v import UCBV
from acebandits.policies.builtin.uniform import Uniform
from acebandits.policies.families import BERNOULLI
from acebandits.policies.loading import described
from acebandits.policies.parameters import forgetting
from acebandits.policies.policy import Policy
from acebandits.theory.stopping.base import StoppingBound
from acebandits.theory.stopping.certain import EliminatedBound, PerfectArmBound
from acebandits.theory.stopping.custom import CustomBound
from acebandits.theory.stopping.greedy import EliminateThenGreedyBound, GreedyBound, OptimisticBound
from acebandits.theory.stopping.paced_imed import PACING_MARGIN, PacedIMEDBound
from acebandits.theory.stopping.thompson import BetaThompsonBound, GaussianThompsonBound


class Finiteness(NamedTuple):
    verdict: Literal["zero", "finite", "infinite", "unknown"]
    reason: str = ""
    bound: type[StoppingBound] | None = None  # A finite count comes with one, which tells a run when it may stop.

    @property
    def needs_prompt_rewards(self) -> bool:
        """Whether it assumes that each reward is heard before the next round."""
        return bool(self.bound) or self.verdict == "finite" or self.reason == _CLAIMED


_CLAIMED = "its own finiteness method says so"
_UNKNOWN = Finiteness("unknown", "no bound on its later bad rounds is known here")
_RETURNS = Finiteness("infinite", "it returns to every arm for ever, and each return to a bad arm is a bad round")
_CAN_SETTLE_BADLY = Finiteness("infinite", "it can settle on a bad arm, and then every later round is bad")


def finiteness(policy: Policy, bandit: Bandit, epsilon: float) -> Finiteness:
    """For ε in the user's units. A proof holds for a built-in's formulas, so not once a subclass replaces one."""
    as_proved = not (policy.overrides or forgetting(policy))
    if as_proved and isinstance(policy, Uniform | FixedSplit):
        return _fixed_split(policy, bandit, epsilon)
    if not _is_above(bandit.gaps.max(), epsilon, bandit):
        return Finiteness("zero", "no arm is more than ε below the best")
    if _is_above(policy.min_share * bandit.gaps.sum(), epsilon, bandit):
        return Finiteness("infinite", "its minimum share for each arm alone keeps its gap above ε")
    if policy.min_share or forgetting(policy):
        return _UNKNOWN
    return _claimed(policy, bandit, epsilon) or (_proved(policy, bandit, epsilon) if as_proved else _UNKNOWN)


def require_ordered(policy: Policy, epsilons: Sequence[float], found: Sequence[Finiteness]) -> None:
    """N_ε never rises with ε, and the engine relies on verdicts that agree with that."""
    verdicts = [found[index].verdict for index in np.argsort(epsilons)]
    ranks = [{"infinite": 0, "zero": 2}.get(verdict, 1) for verdict in verdicts]
    require(
        ranks == sorted(ranks),
        f"{policy.name}'s finiteness gives {', '.join(verdicts)} as ε rises; "
        "a count that is infinite is so at every smaller ε, and one that is zero at every larger.",
    )


def _claimed(policy: Policy, bandit: Bandit, epsilon: float) -> Finiteness | None:
    """What a user's class says of itself, if anything."""
    bound = CustomBound if callable(getattr(policy, "remaining_bad_rounds", None)) else None
    if not callable(claim := getattr(policy, "finiteness", None)):
        return Finiteness("unknown", bound=bound) if bound else None
    try:
        verdict = claim(bandit.rescale(bandit.means), epsilon / bandit.scale)
    except Exception as error:
        raise InputError(f"{policy.name} failed in its finiteness: {described(error)}.") from error
    allowed = ("zero", "finite", "infinite", "unknown")
    require(verdict in allowed, f"{policy.name}'s finiteness gave {verdict!r}; return one of {', '.join(allowed)}.")
    if verdict in ("zero", "infinite"):
        return Finiteness(verdict, _CLAIMED)
    return Finiteness(verdict, "" if bound else _UNKNOWN.reason, bound)


def _proved(policy: Policy, bandit: Bandit, epsilon: float) -> Finiteness:
    """By the policy's class, where there is no minimum share and some gap is above ε."""
    is_bounded, has_perfect_arm = bandit.is_bounded, bandit.means.max() >= bandit.reward_range[1]
    match policy:
        case GaussianThompson() if is_bounded and policy.sd in (None, bandit.scale):
            return _finite(GaussianThompsonBound)
        case BetaThompson() if is_bounded:
            return _finite(BetaThompsonBound)
        case PacedIMED() if is_bounded and epsilon * PACING_MARGIN > policy.target:
            return _finite(PacedIMEDBound)
        case PacedIMED() if not has_perfect_arm:
            # Every arm is pulled for ever, so each is the challenger again and again, with u tending to this.
            means = bandit.rescale(bandit.means)
            u = np.sqrt(means.max() * kl(means, means.max())) * bandit.scale / policy.target
            reason = f"it is paced for ε = {policy.target:g}, so gaps near {{}} recur for ever"
            return _recurring((bandit.gaps / (2 + 4 * u)).max(), reason, bandit, epsilon)
        case TopTwoThompson():  # No arm ever has a probability above max(beta, 1 − beta).
            gap = min(policy.beta, 1 - policy.beta) * np.sort(bandit.gaps)[1]
            return _recurring(gap, "pulling challengers keeps its gap at {} or more", bandit, epsilon)
        case Softmax():  # Every arm is pulled for ever, so π_t tends to the softmax of the true means.
            gap = np.average(bandit.gaps, weights=np.exp(-bandit.gaps / (policy.temperature or bandit.scale / 10)))
            return _recurring(gap, "at this temperature its gap tends to {}", bandit, epsilon)

        case UCB1() if policy.c:  # The bonus of a neglected arm grows without limit.
            return _RETURNS
        case UCBV() | MOSS(horizon=None):
            return _RETURNS
        case BayesUCB() if not has_perfect_arm:
            return _RETURNS
        case KLUCB() | IMED() if policy.family_number == BERNOULLI and is_bounded and has_perfect_arm:
            return _finite(PerfectArmBound)  # Only then do they give up on an arm.
        case KLUCB() | IMED():  # The exponential divergence from a mean of 0 is infinite.
            is_misfit = policy.family == "exponential" and not all(isinstance(arm, Exponential) for arm in bandit.arms)
            return _UNKNOWN if is_misfit else _RETURNS
        case MOSS() if _good_arms_can_trail(bandit, epsilon, bandit.means):
            return _CAN_SETTLE_BADLY  # After horizon / K pulls an arm has no bonus left.

        case EpsilonGreedy() if policy.rate > 0:
            return _exploring(policy.rate, bandit, epsilon, GreedyBound)
        case EpsilonGreedy():
            traps = _is_above(bandit.gaps, epsilon, bandit) & (bandit.rescale(bandit.means) > 0)
            if traps.any() if policy.splits_ties else traps[0]:
                return Finiteness("infinite", "it never explores, so it can stay on a bad arm for ever")
        case OptimisticEpsilonGreedy():
            return _exploring(policy.target / bandit.scale / 2, bandit, epsilon, OptimisticBound)
        case SETEpsilonGreedy():
            return _exploring(policy.target / bandit.scale / 4, bandit, epsilon, EliminateThenGreedyBound)
        case EXP3():
            return _exploring(policy.gamma or 0.1, bandit, epsilon, None)
        case TrackingThompson():
            return _exploring(policy.floor, bandit, epsilon, None)

        case ExploreThenCommit():
            return _explore_then_commit(bandit, epsilon)
        case SuccessiveElimination():
            return _successive_elimination(bandit, epsilon)
    return _UNKNOWN


def _fixed_split(policy: Uniform | FixedSplit, bandit: Bandit, epsilon: float) -> Finiteness:
    weights = policy.numbers() if isinstance(policy, FixedSplit) else ()
    if len(weights) not in (0, len(bandit)):
        return _UNKNOWN  # It cannot run at all.
    gap = np.average(bandit.gaps, weights=weights or None)
    gap += policy.min_share * len(bandit) * (bandit.gaps.mean() - gap)
    return Finiteness("infinite" if _is_above(gap, epsilon, bandit) else "zero", f"its gap is {gap:.3g} in every round")


def _explore_then_commit(bandit: Bandit, epsilon: float) -> Finiteness:
    """A bad arm can win if its best reward beats every other arm's worst, or ties it and comes first."""
    worst, best = _supports(bandit)
    attained = np.array([isinstance(arm, Discrete) for arm in bandit.arms])
    hardest = np.flatnonzero(worst == worst.max())
    wins_ties = attained & attained[hardest].all() & (np.arange(len(bandit)) <= hardest[0])
    can_win = (best > worst.max()) | ((best == worst.max()) & wins_ties)
    if (can_win & _is_above(bandit.gaps, epsilon, bandit)).any():
        return Finiteness("infinite", "it can commit to a bad arm, and then every later round is bad")
    return _finite(EliminatedBound)


def _successive_elimination(bandit: Bandit, epsilon: float) -> Finiteness:
    worst, best = _supports(bandit)
    if _good_arms_can_trail(bandit, epsilon, best):
        return _CAN_SETTLE_BADLY
    always_behind = _is_above(worst.max() - best[_is_above(bandit.gaps, epsilon, bandit)].max(), 0.0, bandit)
    return _finite(EliminatedBound) if always_behind else _UNKNOWN


def _finite(bound: type[StoppingBound]) -> Finiteness:
    return Finiteness("finite", bound=bound)


def _recurring(gap: float, reason: str, bandit: Bandit, epsilon: float) -> Finiteness:
    """For a policy that has at least this gap in infinitely many rounds. The reason has a place for it."""
    return Finiteness("infinite", reason.format(f"{gap:.3g}")) if _is_above(gap, epsilon, bandit) else _UNKNOWN


def _exploring(rate: float, bandit: Bandit, epsilon: float, bound: type[StoppingBound] | None) -> Finiteness:
    """For a policy that ends up pulling a uniform arm at a fixed rate."""
    found = _recurring(rate * bandit.gaps.mean(), "exploring alone keeps its gap at {} or more", bandit, epsilon)
    return _finite(bound) if found is _UNKNOWN and bound and bandit.is_bounded else found


def _good_arms_can_trail(bandit: Bandit, epsilon: float, values: ArrayLike) -> bool:
    """Whether all the good arms at once can pay less than one bad arm's entry in `values`."""
    bad, (worst, _) = _is_above(bandit.gaps, epsilon, bandit), _supports(bandit)
    return bool(_is_above(np.asarray(values)[bad].max() - worst[~bad].max(), 0.0, bandit))


def _supports(bandit: Bandit) -> Array:
    """A row of each arm's least possible reward, and a row of its greatest."""
    return np.array([arm.support for arm in bandit.arms]).T


def _is_above(gaps: ArrayLike, epsilon: float, bandit: Bandit) -> Array:
    """`exceeds`, in the user's units."""
    return np.asarray(exceeds(np.asarray(gaps) / bandit.scale, epsilon / bandit.scale))
