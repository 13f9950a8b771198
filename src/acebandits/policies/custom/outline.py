"""What a user's class overrides and holds, and the mistakes that show without running it."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from types import FunctionType
from typing import Any

from acebandits.errors import InputError, require
from acebandits.jit.fingerprint import is_ours, module_name
from acebandits.jit.generators import GENERATOR
from acebandits.jit.introspection import signature_of
from acebandits.jit.structs import Struct, StructType
from acebandits.policies.custom.validation import POSTERIORS, Validated
from acebandits.policies.history import History
from acebandits.policies.parameters import FORGETTING

LEARNING = {"update", "review"}
MAY_CHANGE_STATE = {*LEARNING, "start"}  # The other hooks make the choice.


class Unshaped:
    """The annotation of state that had none. It is one number or one for each arm, as a rehearsal shows."""


@dataclasses.dataclass
class Behaviour:
    """What a policy's hooks were found to do."""

    # The names that they "read", "assign", "assign a fraction" to, "alias", "index" or "change" in place.
    uses: defaultdict[str, set[str]] = dataclasses.field(default_factory=lambda: defaultdict(set))
    single_numbers: set[str] = dataclasses.field(default_factory=set)  # Among the unshaped state.
    drawing_hooks: set[str] = dataclasses.field(default_factory=set)
    uses_standard_random: bool = False
    changes_while_choosing: bool = False
    only_reads_arrays: bool = False  # While it chooses. This is proved only where it saves copying a large table.
    python_state: bool = False  # Whether it may remember things outside its fields, where they cannot be saved.
    reason: str = ""  # Why it runs in Python, if it does.
    culprit: str = ""  # The hook that could not be compiled.
    kind: StructType | None = None

    @property
    def only_draws(self) -> bool:
        """Whether random numbers enter its choice, so that π_t is unknown. Those in what it learns do no harm."""
        return bool(self.drawing_hooks - MAY_CHANGE_STATE)


def members(classes: Iterable[type]) -> dict[str, Any]:
    """What a class with this resolution order has."""
    found = {name: member for cls in reversed([*classes]) for name, member in vars(cls).items()}
    return {name: member for name, member in found.items() if not name.startswith("__")}


def our_classes(policy_class: type) -> list[Any]:
    return [cls for cls in policy_class.__mro__ if is_ours(cls) and not hasattr(cls, "plain")]


def is_from_a_built_in(member: Any) -> bool:
    """Whether a class or method is one policy's, and so may assume its formulas. A family's assumes none."""
    return module_name(member).startswith("acebandits.policies.builtin.")


def function_in(member: Any) -> FunctionType | None:
    for wrapped in ("fget", "__func__", "py_func"):
        member = getattr(member, wrapped, member)
    return member if isinstance(member, FunctionType) else None


def runs_compiled(member: Any) -> bool:
    """Whether this is a method of ours for compiled code. Those take a struct or a float first, or are private."""
    if not isinstance(member, FunctionType):
        return False
    first = next(iter(member.__annotations__.values()))
    takes_struct = isinstance(first, type) and issubclass(first, Struct)
    return member.__name__[0] == "_" or (member.__code__.co_argcount > 1 and (takes_struct or first is float))


class Outline:
    """What a policy has `inherited` from us, and what its user has `written`: `hooks`, `state` and `values`."""

    def __init__(self, policy: Any) -> None:
        self.policy, self.specs, self.found = policy, policy.__dataclass_fields__, Behaviour()
        self.is_wrapper = is_ours(type(policy))  # Around a plain object.
        self.parents = our_classes(type(policy))
        self.inherited = {name: member for name, member in members(self.parents).items() if name not in FORGETTING}
        everything = members(type(policy).__mro__)
        ours = {(name, id(member)) for parent in self.parents for name, member in vars(parent).items()}
        self.written = {name: member for name, member in everything.items() if (name, id(member)) not in ours}
        self.hooks = {n: m for n, m in self.written.items() if n == "choose" or runs_compiled(self.inherited.get(n))}

        declared = {spec.name: spec for spec in dataclasses.fields(policy)}
        state = {name: spec.metadata.get("start", 0.0) for name, spec in declared.items() if not spec.init}
        self.state = {name: start for name, start in state.items() if name not in self.inherited}
        # Its parameters and constants, and whatever its own `__init__` has set.
        values = {name for name, member in everything.items() if name in declared or not hasattr(member, "__get__")}
        values -= state.keys() | (set(FORGETTING) - self.written.keys())
        self.values = {name: getattr(policy, name) for name in sorted(values | vars(policy).keys())}

    @property
    def is_memoryless(self) -> bool:
        found = self.found
        return not (self.hooks.keys() & LEARNING or self.state or found.uses["assign"] or found.python_state)

    def family(self, name: str) -> Any:
        """The most general of its parents that has this method."""
        return next(parent for parent in reversed(self.parents) if name in vars(parent))

    def validated(self, name: str) -> Any:
        """What takes a hook's place and checks its results, if anything."""
        if name == "posterior":
            return POSTERIORS[self.specs["arm_posteriors"].type.__name__]
        return vars(Validated).get(name)

    def signature(self, name: str) -> tuple[dict[str, Any], Any]:
        """The types of a hook's arguments, and of its result."""
        if name == "choose":
            return {"seen": History, "rng": GENERATOR}, int
        given = dict((self.validated(name) if name == "posterior" else self.inherited[name]).__annotations__)
        given.pop("self", None)
        return given, given.pop("return")

    def check(self) -> None:
        """Each hook takes the right arguments, and no formula is missing."""
        policy, hooks = self.policy, self.hooks
        for name in hooks:
            wanted = ["self", *self.signature(name)[0]]
            try:
                signature_of(getattr(policy, name)).bind(*wanted[1:])
            except TypeError:
                advice = f"write {name}({', '.join(wanted)})"
                raise InputError(f"{policy.name}'s {name} has the wrong arguments; {advice}.") from None
        excused = {"index", "distribution"} if hooks.keys() & {"choose", "distribution"} else set()
        if "score_arms" in self.inherited and type(policy).score_arms is not self.family("score_arms").score_arms:
            excused.add("index")
        if "posterior" in self.inherited and self.inherited["refresh"] is not self.family("posterior").refresh:
            excused.add("posterior")
            advice = "subclass NormalPosterior or BetaPosterior instead"
            require("posterior" not in hooks, f"{policy.name}'s parent never calls posterior; {advice}.")
        for name, member in self.inherited.items():
            if name not in {*self.written, *excused} and runs_compiled(member) and _is_abstract(member):
                listed = ", ".join(signature_of(member).parameters)
                raise InputError(f"{policy.name} has no {name} method; write {name}({listed}).")

    def check_assigned(self, names: Iterable[str]) -> None:
        """Its hooks may assign to its parent's parameters and state, but not to methods or scratch fields."""
        for name in sorted({*names, *vars(self.policy)} & self.inherited.keys()):
            spec = self.specs.get(name)
            if spec and not spec.init:  # Our struct holds it, so `__init__` cannot set it.
                is_free = name not in vars(self.policy) and ("start" in spec.metadata or name == "scores")
            else:
                is_free = not function_in(self.inherited[name])
            require(is_free, f"{self.policy.name} sets {name}, a name that the engine needs; rename it.")


@cache
def _is_abstract(method: Any) -> bool:
    """Given nothing to work with, any other method of ours fails in another way, or does nothing."""
    try:
        method(*[None] * method.__code__.co_argcount)
    except Exception as error:
        return isinstance(error, NotImplementedError)
    return False
