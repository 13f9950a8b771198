"""What is settled when an agent or an experiment starts."""

import math
import random
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from acebandits.bandits.bandit import checked_range
from acebandits.errors import InputError, UnsupportedError, finite_number, require, require_known
from acebandits.inference.status import checked_control, checked_epsilon
from acebandits.limits import checked_reward
from acebandits.live.features import Features
from acebandits.live.settings import Keywords, Options
from acebandits.option import checked
from acebandits.policies.builtin.contextual_thompson import ContextualThompson
from acebandits.policies.catalogue import PolicyLike, as_policy, builtin_class
from acebandits.policies.history import History
from acebandits.policies.parameters import arguments, made
from acebandits.policies.policy import Policy
from acebandits.policies.policy_state import require_probabilities, require_saveable
from acebandits.policies.settings import Setting

OwnPolicy = PolicyLike | type[Policy] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    policy: Policy
    tag: str  # Starts every id, so that a reward sent to the wrong experiment is noticed.
    low: float
    high: float
    capped: bool  # Whether a reward above `high` counts as `high`.
    features: Features
    seed: int
    # Options that are kept as they are, once checked. A default also serves what was saved before its option existed.
    control: str | None = None
    epsilon: float | None = None
    planned: int | None = None
    window: float | None = None  # In seconds.
    manual_updates: bool = False
    update_every: float | None = None  # In seconds.

    @classmethod
    def of(cls, policy: PolicyLike | None, names: Sequence[str], options: Options, *, own_tag: bool) -> Self:
        """Check the options against each other, the arms and the policy. Unless `own_tag`, ids follow from the seed."""
        require_known(options, Options.__optional_keys__)
        given = {name: value for name, value in options.items() if name in cls.__slots__ and value is not None}
        settings: dict[str, Any] = {"seed": secrets.randbits(53)} | checked(Keywords, given)
        low, high = _range(options.get("reward_range"), options.get("cap"))
        require(
            "window" not in settings or low <= 0 <= high,
            f"a window turns silence into 0, which is outside the range {low:g} to {high:g}; widen the range.",
        )
        if "control" in settings:
            settings["control"] = checked_control(names, settings["control"])
        if "epsilon" in settings:
            settings["epsilon"] = checked_epsilon(settings["epsilon"])
        if "update_every" in settings:
            settings["manual_updates"] = True
        epsilons = (settings["epsilon"],) if settings.get("epsilon") else ()
        settings["features"] = features = Features(options.get("features"))
        if policy is None:
            policy = "contextual-thompson" if features.width else "tracking-thompson"
        suited = as_policy(policy).suited_to(Setting(len(names), high - low, low=low, epsilons=epsilons))
        suited = _with_features(suited, features)
        require_probabilities(suited, "a live decision's propensity")
        if settings.get("manual_updates") or options.get("pulls") is not None:
            require_saveable(suited)  # Both copy the policy's state.
        tag = _tag(None if own_tag else settings["seed"])
        return cls(policy=suited, tag=tag, low=low, high=high, capped=options.get("cap") is not None, **settings)

    @property
    def scale(self) -> float:
        return self.high - self.low

    @property
    def presumes_zeros(self) -> bool:
        """Whether the policy takes a silent decision for a 0 once a later one has its reward, and until told otherwise.

        Unlike tracking, it cannot do without zeros, and would favour whichever arm is owed the most of them.
        """
        return self.window is None and self.low == 0 and isinstance(self.policy, ContextualThompson)

    def checked(self, given: Any, event: str | None = None) -> float:
        """A reward; or, with an event id and a window, an amount to add to one, which a refund makes negative."""
        reward, low, high = finite_number(given, "the reward"), self.low, self.high
        if event is not None and self.window:
            low = -checked_reward(abs(reward), "the reward") if self.capped else low - high
        if reward < low or (reward > high and not self.capped):
            raise InputError(
                f"the reward {reward!r} is outside the range {low:g} to {high:g}; "
                "correct it, or start again with a wider reward range or a cap."
            )
        return reward

    def counted(self, total: float) -> float:
        """What a decision's rewards count as: their total, brought into the range. Silence, which is NaN, is 0."""
        if self.low <= total <= self.high:
            return total
        return 0.0 if math.isnan(total) else min(max(total, self.low), self.high)

    def scaled(self, total: float) -> float:
        return (self.counted(total) - self.low) / (self.high - self.low)

    def to_dict(self) -> dict[str, Any]:
        require_saveable(self.policy)
        policy = {
            "name": self.policy.name,
            "built_in": self.policy.is_built_in(),
            # All of them, since a later release may have other defaults.
            "parameters": {key: value for key, value in _values(self.policy).items() if _fits_json(value)},
        }
        plain = {name: getattr(self, name) for name in self.__slots__}
        return plain | {"policy": policy, "seed": str(self.seed), "features": self.features.declared}

    @classmethod
    def from_dict(cls, saved: dict[str, Any], own: OwnPolicy) -> Self:
        features = Features(saved.get("features"))
        policy = _with_features(_saved_policy(saved["policy"], own), features)
        fields: dict[str, Any] = {"policy": policy, "seed": int(saved["seed"]), "features": features}
        return cls(**saved | fields)


def warm_start(options: Options, arm_count: int, rules: Rules) -> History | None:
    """The earlier totals that the options give, if any."""
    pulls, sums, squares = options.get("pulls"), options.get("sums"), options.get("squares")
    if pulls is None and sums is None and squares is None:
        return None
    wanted = f"a warm start needs pulls and sums, with a number for each of the {arm_count} arms."
    if pulls is None or sums is None:
        raise InputError(wanted)
    past = History.of(pulls, sums, squares, (rules.low, rules.high), bounded=True)
    require(past.arm_count == arm_count, wanted)
    require(math.isfinite(past.t), "the pulls of the warm start are too many to add up; check them.")
    return past


def _with_features(policy: Policy, features: Features) -> Policy:
    return policy.with_features(features.width) if features.width else policy


def _saved_policy(saved: dict[str, Any], own: OwnPolicy) -> Policy:
    """What was saved only ever selects one of our classes. Any other must come from the caller."""
    name, values = saved["name"], saved["parameters"]
    mismatch = f"this was started with the policy {name!r}; pass that one."
    if own is None:
        require(
            saved["built_in"],
            f"this was started with your own policy {name!r}, whose code is not stored; pass it as `policy=`.",
            UnsupportedError,
        )
        kind = builtin_class(name)
    else:
        kind = own if isinstance(own, type) else type(own := as_policy(own))
        require(issubclass(kind, Policy), mismatch)
    for key in values.keys() - arguments(kind).keys():
        require(kind.name == name, mismatch)
        raise InputError(f"{name} was started with a parameter {key!r} that it now lacks; put it back.")
    if isinstance(own, Policy):
        defaults = arguments(kind)
        for key, value in _values(own).items():
            require(
                key not in values or value in (defaults[key], values[key]),
                f"{name} was started with {key}={values.get(key)}, which cannot change; leave {key} out.",
            )
        values = _values(own) | values
    policy = made(kind, values)
    require(policy.name == name, mismatch)  # A policy may name itself only once it is made.
    return policy


def _values(policy: Policy) -> dict[str, Any]:
    return {key: getattr(policy, key) for key in arguments(type(policy)) if hasattr(policy, key)}


def _fits_json(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str | None)


def _range(declared: Sequence[float] | None, cap: float | None) -> tuple[float, float]:
    if cap is None:
        return (0.0, 1.0) if declared is None else checked_range(declared)
    ends = checked_range((0.0, cap) if declared is None else declared)
    require(ends[1] == finite_number(cap, "the cap"), "the cap must be the top of the range; give just one.")
    return ends


def _tag(seed: int | None) -> str:
    """Consonants, so that no spreadsheet takes an id for a number or a date."""
    return "".join(random.Random(seed).choices("bcdfghjkmnpqrstvwxz", k=6)) + "-"
