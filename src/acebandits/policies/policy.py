"""The contract: a policy can always say with what probability it would pull each arm now.

A policy is its parameters and its rule. The rule's methods are compiled, with a `PolicyState` as their `self`.
A `Model` calls them, in simulation, exact recursion and live use alike.
"""

from copy import copy, deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, SupportsIndex, dataclass_transform

from acebandits.errors import UnsupportedError, require
from acebandits.jit.arrays import Floats
from acebandits.jit.fingerprint import is_ours
from acebandits.limits import MAX_HORIZON, MAX_WINDOW
from acebandits.maths.threshold import exceeds
from acebandits.policies.custom.adapting import adapted, suits_leaps
from acebandits.policies.custom.declaring import adopt
from acebandits.policies.history import History
from acebandits.policies.parameters import check_limits, converted, filled_in, forgetting, parameters, text_form
from acebandits.policies.pickling import packed, unpacked
from acebandits.policies.settings import Setting, scratch, state


@dataclass_transform(kw_only_default=True, field_specifiers=(state, scratch))
@dataclass(kw_only=True, eq=False, repr=False)
class Policy:
    """A distribution over arms. Give `distribution`, and `update` if the policy has state of its own.

    Subclasses are dataclasses. A parameter is a `float`, an `int`, a `bool` or a `Literal` of words. Compiled code can
    read the numbers among them, and any property that returns a number.
    """

    name: ClassVar[str] = "Policy"
    needs_bounded_rewards: ClassVar[bool] = False
    guarantee: ClassVar[str] = "unknown"  # "ε-ACE", "U-ACE" or "neither". The proofs are in `theory`.
    # Whether π_t is costly or changes a little in every round, so that a simulation should sample the policy gap.
    probed: ClassVar[bool] = False
    # A promise about its formulas that allows leaps. Each family says what it means.
    monotone: ClassVar[bool] = False
    # A promise that allows strides: a few more rounds or pulls change little, and many rewards can be learnt at once.
    # Built-in policies without memory keep it without saying so.
    strides: ClassVar[bool] = False
    # What a user's subclass has replaced of ours, parameters aside. Proofs and short cuts may no longer hold.
    overrides: ClassVar[frozenset[str]] = frozenset()
    feature_count: ClassVar[int] = 0  # In the contexts that it is given. `with_features` sets it for one object.

    min_share: float = 0.0
    # In rounds: a reward's weight halves in every `half_life`, or only the `last` so many count.
    half_life: float | None = field(default=None, metadata={"of_model": True})
    last: int | None = field(default=None, metadata={"of_model": True})

    # The rule, which is compiled.

    def distribution(self, seen: History, out: Floats) -> None:
        """Write each arm's probability to `out`, or any multiple of them, leaving `exploration` aside."""
        raise NotImplementedError

    def approximate(self, seen: History, out: Floats, depth: float) -> None:
        """`distribution`, which may be out by about exp(-depth) where that saves time."""
        self.distribution(seen, out)

    def exploration(self, seen: History) -> float:
        """The probability of pulling a uniform arm instead."""
        return 0.0

    def start(self, seen: History) -> None:
        """Work out scratch fields that depend on the number of arms or on the scale."""

    def update(self, seen: History, arm: int, pulls: float, total: float, chance: float) -> None:
        """Learn from `pulls` rewards that add up to `total`, of an arm that was chosen with probability `chance`.

        `seen` already includes them. `pulls` is 1 unless feedback comes in batches.
        """

    def refresh(self, seen: History, arm: int) -> None:
        """Bring scratch fields up to date with an arm's totals."""

    def review(self, seen: History) -> None:
        """Act on all that is known, after each round or batch of feedback."""

    # What the engine may assume of the rule. For a user's class, that depends on what its methods are found to do.

    def is_built_in(self) -> bool:
        return is_ours(type(self))

    def knows_probabilities(self) -> bool:
        """False for a user's policy that can only draw an arm."""
        return self.is_built_in() or not adapted(self).found.only_draws

    def has_memory(self) -> bool:
        """Whether π_t depends on more than each arm's totals."""
        return type(self).update is not Policy.update or not (self.is_built_in() or adapted(self).is_memoryless)

    def reads_only_totals(self) -> bool:
        """Whether its rule can be shown other totals than its own, such as those of recent rewards alone."""
        return not self.has_memory()

    def takes_contexts(self) -> bool:
        return self.reads_only_totals() and not forgetting(self)

    def holds_through_a_batch(self) -> bool:
        """Whether π_t ignores the pulls that still await their rewards, and it can learn many rewards at once."""
        return self.is_built_in() or (self.knows_probabilities() and "pending" not in adapted(self).found.uses["read"])

    def is_monotone(self) -> bool:
        """Whether leaps may rely on `monotone`."""
        return self.monotone and (self.is_built_in() or suits_leaps(self))

    # Its parameters.

    def check(self) -> None:
        """Refuse bad parameters, beyond the limits that they were declared with."""

    def expect(self, parameter: str, condition: bool, allowed: str) -> None:
        require(condition, f"{self.name}'s {parameter} is {getattr(self, parameter)}; give a value {allowed}.")

    def replaced(self, **changes: Any) -> Self:
        """With other parameters. `dataclasses.replace` would lose what a user's own `__init__` was given."""
        twin = copy(self)
        vars(twin).update(changes)
        twin.__post_init__()
        return twin

    def with_features(self, count: int) -> Self:
        """This policy under a linear model of the context for each arm."""
        reason = "forgets" if forgetting(self) else "remembers more than each arm's totals"
        require(
            self.takes_contexts(),
            f"{self} {reason}, so it cannot use features; use a policy such as contextual-thompson.",
            UnsupportedError,
        )
        return self.replaced(feature_count=count)

    def suited_to(self, setting: Setting) -> Self:
        """This policy with the parameters that come from the setting filled in; or an error if it cannot run."""
        for name in forgetting(self):
            require(
                self.reads_only_totals(),
                f"{self.name} remembers more than each arm's totals, so {name} cannot make it forget; "
                "leave that out, or use a policy such as beta-thompson or ucb1.",
                UnsupportedError,
            )
        check_limits(self)  # A user's own `__init__` has done neither.
        self.check()
        require(
            setting.bounded or not self.needs_bounded_rewards,
            f"{self.name} needs bounded rewards, and {(*setting.unbounded_families, 'these')[0]} arms have no bounds; "
            "use bounded arms, or a policy such as gaussian-thompson or ucb1.",
            UnsupportedError,
        )
        self.expect(
            "min_share", not exceeds(self.min_share * setting.arm_count, 1), f"of at most 1/{setting.arm_count}"
        )
        values = filled_in(self, setting)
        return self.replaced(**values) if values else self

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__
        if is_ours(cls):
            dataclass(cls, kw_only=True, eq=False, repr=False)  # Generating those for each would slow every start.
        else:
            adopt(cls, [base for base in cls.__bases__ if issubclass(base, Policy)])

    def __post_init__(self) -> None:
        for name in parameters(self):
            setattr(self, name, converted(self, name))
        self.expect("min_share", 0 <= self.min_share <= 1, "from 0 to 1")
        given = forgetting(self)
        require(len(given) < 2, f"{self.name} has both half_life and last; give only one way to forget.")
        for name, rounds in given.items():
            most = MAX_WINDOW if name == "last" else MAX_HORIZON
            self.expect(name, 1 <= rounds <= most, f"from 1 to {most:,} rounds")
        check_limits(self)
        self.check()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and parameters(self) == parameters(other)

    def __hash__(self) -> int:
        return hash(tuple(parameters(self).values()))

    def __repr__(self) -> str:
        given = (f"{key}={value!r}" for key, value in parameters(self).items())
        return f"{type(self).__qualname__}({', '.join(given)})"

    def __str__(self) -> str:
        """The text form, with the parameters that differ from their defaults."""
        return text_form(self.name, self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """A user's policy is pickled with its code."""
        return super().__reduce_ex__(protocol) if self.is_built_in() else (unpacked, (packed(self),))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = self.__copy__()
        vars(twin).update(deepcopy(vars(self), memo))
        return twin
