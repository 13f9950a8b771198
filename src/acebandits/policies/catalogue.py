"""Finding policies by name, and their text forms."""

import importlib
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from inspect import Parameter, getdoc
from typing import Any, NamedTuple

from acebandits.errors import InputError, NotFoundError, as_list, require, suggestion
from acebandits.jit.fingerprint import is_ours
from acebandits.limits import MAX_POLICIES
from acebandits.policies.custom.outline import is_from_a_built_in
from acebandits.policies.families import KnownFamily
from acebandits.policies.loading import described, load
from acebandits.policies.naming import custom_name, names
from acebandits.policies.parameters import FORGETTING, arguments, literal, made, parameters
from acebandits.policies.plain import PlainPolicy, wrapped
from acebandits.policies.policy import Policy

PolicyLike = Policy | PlainPolicy | type | str
Policies = PolicyLike | Iterable[PolicyLike] | Mapping[Any, PolicyLike]
_IN_FILE = re.compile(r"(?P<path>.+?\.py)(:(?P<name>[^:\\/]*)(:(?P<settings>.*))?)?", re.IGNORECASE)


class Labelled(NamedTuple):
    """A policy, and the name that the user gave it for results, if any."""

    policy: Policy
    label: str | None = None

    def __str__(self) -> str:
        return self.label or str(self.policy)

    def for_each(self, epsilons: Sequence[float]) -> list["Labelled"]:
        """A policy that must be told ε, told each of these. The labels stay distinct."""
        return [
            Labelled(
                self.policy.replaced(epsilon=epsilon),
                f"{self.label} (ε = {epsilon})" if self.label and len(epsilons) > 1 else self.label,
            )
            for epsilon in epsilons
        ]


def is_builtin(text: str) -> bool:
    """Whether this text form names one of our policies, and so no code of a user's."""
    return text.partition(":")[0] in names() and not _IN_FILE.fullmatch(text.strip())


@cache
def builtin_class(name: str) -> type[Policy]:
    require(name in names(), f"there is no policy {name!r}; {suggestion(name, names())}", NotFoundError)
    members = vars(importlib.import_module(f"{__package__}.builtin.{name.replace('-', '_')}")).values()
    return next(m for m in members if isinstance(m, type) and issubclass(m, Policy) and vars(m).get("name") == name)


def description(name: str) -> dict[str, Any]:
    """A built-in policy as JSON values. A default of None is worked out from the range, the horizon or ε."""
    policy = builtin_class(name)()
    summary, *details = (" ".join(part.split()) for part in (getdoc(policy) or "").split("\n\n"))
    taken = [name for name in parameters(policy) if name not in FORGETTING or policy.reads_only_totals()]
    own_first = sorted(taken, key=lambda parameter: parameter in ("min_share", *FORGETTING))
    rewards = "bounded" if policy.needs_bounded_rewards else "any"
    return {
        "name": name,
        "class": type(policy).__name__,
        "summary": summary,
        "details": " ".join(details),
        "parameters": {parameter: getattr(policy, parameter) for parameter in own_first},
        "rewards": "by family" if isinstance(policy, KnownFamily) else rewards,
        "guarantee": policy.guarantee,
    }


def as_policy(policy: PolicyLike) -> Policy:
    """From an object, a class, `name[:key=value,...]` or `file.py:Name[:key=value,...]`."""
    if not isinstance(policy, str):
        return _configured(policy, "")
    if in_file := _IN_FILE.fullmatch(policy.strip()):
        return _configured(load(in_file["path"], in_file["name"] or ""), in_file["settings"] or "")
    name, _, settings = policy.strip().partition(":")
    return _configured(builtin_class(name), settings)


def labelled_policies(policies: Policies) -> list[Labelled]:
    """From one policy, several, or a mapping from labels to policies."""
    given = as_list(policies, "policies", MAX_POLICIES)
    require(given, "no policy was given; name at least one, such as beta-thompson.")
    if not isinstance(policies, Mapping):
        return [Labelled(as_policy(policy)) for policy in given]
    found: dict[str, Labelled] = {}
    for key, policy in policies.items():
        label = str(key)
        require(label.strip() and label.isprintable(), f"{label!r} cannot be a label; give one line of text.")
        require(label not in found, f"two policies have the label {label!r}; give each its own.")
        found[label] = Labelled(as_policy(policy), label)
    return list(found.values())


def _configured(policy_class: Any, settings: str) -> Policy:
    """A policy from its class and text such as `rate=0.1,ties=first`."""
    if not isinstance(policy_class, type):  # A file may name an object that it has made.
        require(not settings, f"only a class takes parameters; name one, or leave out {settings!r}.")
        return _from_object(policy_class)
    name = policy_class.name if issubclass(policy_class, Policy) else policy_class.__name__
    known, values = arguments(policy_class), dict[str, Any]()
    for setting in filter(None, re.split(r",(?! ?[\d.])", settings)):  # A value may be a list of numbers.
        key, equals, value = (part.strip() for part in setting.partition("="))
        require(equals, f"cannot read {setting!r} in {name}'s parameters; write key=value.")
        require(known, f"{name} takes no parameters; leave out {setting!r}.")
        require(key in known, f"{name} has no parameter {key!r}; {suggestion(key, known)}")
        require(key not in values, f"{name}'s {key} is given twice; give it once.")
        is_text = is_ours(policy_class) or isinstance(known[key], str)
        values[key] = value if is_text else literal(value)
    for key, default in known.items():
        require(key in values or default is not Parameter.empty, f"{name} needs {key}; write {name}:{key}=VALUE.")
    try:
        return _from_object(made(policy_class, values))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot make {name}: {described(error)}.") from error


def _from_object(given: object) -> Policy:
    policy = given if isinstance(given, Policy) else wrapped(given)
    require(
        not policy.is_built_in() or is_from_a_built_in(type(policy)),
        f"{policy.name} is a family of policies; subclass it and write its formula.",
    )
    if "name" in vars(policy):
        vars(policy)["name"] = custom_name(policy.name, type(given).__name__)
    return policy
