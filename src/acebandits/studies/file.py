"""Study files. All their mistakes are found together, each with its key, before any work starts."""

import inspect
import itertools
import os
import tomllib
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from acebandits.bandits.arms import Bernoulli, Exponential, Gaussian, Poisson
from acebandits.bandits.bandit import Bandit
from acebandits.bandits.changing import Changing
from acebandits.bandits.contextual import Contextual
from acebandits.bandits.linear import Linear
from acebandits.bandits.replay import Replay
from acebandits.errors import InputError, brief, require, suggestion
from acebandits.files.arms.files import read_arms, read_bandits
from acebandits.files.options import FileOptions
from acebandits.files.varying import read_changing, read_contextual, read_replay
from acebandits.option import options_of
from acebandits.policies.catalogue import Labelled, as_policy
from acebandits.simulation.keywords import Keywords
from acebandits.simulation.options import Options
from acebandits.simulation.parallel.chunks import worker_count
from acebandits.simulation.random_bandits import RandomBernoulli, Source
from acebandits.studies.findings import ALONE, Study
from acebandits.studies.running import case_of, for_each_epsilon, study
from acebandits.studies.sweeps import sweep

_Numbers = list[float]
_Names = list[str]
_FILE_OPTIONS: dict[str, Any] = dict.fromkeys(FileOptions.__optional_keys__, str) | {
    "where": dict | _Names,
    "vote_columns": dict | str,
    "cumulative": bool,
    "reward_range": _Numbers,
}
_FAMILIES: dict[str, Any] = {
    "bernoulli": Bernoulli,
    "gaussian": Gaussian,
    "poisson": Poisson,
    "exponential": Exponential,
}
# Each key that gives a bandit, with the types of all the keys that go with it.
_WAYS: dict[str, dict[str, Any]] = {
    "means": {"means": _Numbers, "family": str, "sds": _Numbers, "names": _Names, "reward_range": _Numbers},
    "arms": {"arms": str, "by": str, **_FILE_OPTIONS},
    "changing": {"changing": dict[str, _Numbers] | str, "period": str, "smooth": bool, "names": _Names} | _FILE_OPTIONS,
    "replay": {"replay": list[_Numbers] | str, "names": _Names, **_FILE_OPTIONS},
    "contextual": {"contextual": str, "segments": _Names | str, "label": str, **_FILE_OPTIONS},
    "features": {"features": list[_Numbers], "theta": _Numbers, "sd": float, "names": _Names},
    "random_arms": {"random_arms": float | _Names, "alpha": float | _Numbers, "beta": float | _Numbers},
}
_BANDIT_KEYS = {key: kind for keys in _WAYS.values() for key, kind in keys.items()}
_OPTIONS = {name: option.given for name, option in options_of(Keywords).items()}
_OPTIONS |= {"epsilons": _Numbers | float, "horizon": float | str, "seed": float}
_STUDY_KEYS = {"bandits": list, "policies": list | str | dict[str, str], "over": dict[str, list[Any]], "workers": float}
_MISPLACED = "is set for the whole study; move it above the first [[table]]."
# For each key: what reads its value if that is a file's name, and otherwise what takes it as it is.
_VARYING: dict[str, tuple[Any, Any]] = {
    "changing": (read_changing, Changing),
    "replay": (read_replay, Replay),
    "contextual": (read_contextual, Contextual),
}


def run_study(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Study:
    """Run a study file, which with an `over` table is a sweep. The keywords are as in `study`."""
    arguments: dict[str, Any] = read_study(path) | ({} if workers is None else {"workers": workers})
    arguments |= {"out": out, "executor": executor, "progress": progress}
    if "over" not in arguments:
        return study(**arguments)
    bandits = arguments.pop("bandits")
    if not isinstance(bandits, dict):
        return sweep(bandits, **arguments)
    arguments["over"] = {"bandit": list(bandits)} | arguments["over"]
    return sweep(lambda bandit: bandits[bandit], **arguments)


def read_study(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of `study` that a file describes."""
    source = Path(path).expanduser()
    require(source.is_file(), f"there is no file {source}; give the path of a study file.")
    try:
        table = tomllib.loads(source.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}; correct that line.") from None
    reader = _Reader(source.parent)
    arguments = reader.arguments(table)
    count = len(reader.mistakes)
    listed = " ".join(f"({number}) {mistake}" for number, mistake in enumerate(reader.mistakes, 1))
    require(not count, f"{source} has {count} mistake{'s' * (count > 1)}: {listed}")
    return arguments


class _Reader:
    """Leaves out whatever is wrong, notes why, and reads on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.mistakes: dict[str, None] = {}  # In order, each once.

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.mistakes[f"{key}: {error}"] = None

    def typed(self, table: Mapping[str, Any], kinds: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        """The keys that are known, and whose values have the right types."""
        sound = {}
        for key, value in table.items():
            with self.at(prefix + key):
                if key not in kinds:
                    unknown = f"there is no such key; {suggestion(key, kinds)}"
                    raise InputError(f"this {_MISPLACED}" if key in _OPTIONS else unknown)
                _check_type(value, kinds[key])
                sound[key] = value
        return sound

    def arguments(self, table: dict[str, Any]) -> dict[str, Any]:
        sound = self.typed(table, _BANDIT_KEYS | _STUDY_KEYS | _OPTIONS)
        options: dict[str, Any] = {}
        swept = {"horizon": "inf"} if "horizon" in sound.get("over", {}) else {}
        for key in (key for key in _OPTIONS if key in sound):
            with self.at(key):
                Options.of(swept | options | {key: sound[key]})
                options[key] = sound[key]
        with self.at("workers"):
            worker_count(sound.get("workers"))
        with self.at("policies"):
            require(table.get("policies"), 'none is given; add policies = ["beta-thompson"].')
        entries = sound.get("policies", [])
        policies, bandits = list(self.policies(entries)), self.bandits(table, sound)
        # With a mistake in ε or in the horizon, a sound policy could be blamed. A sweep checks each point's itself.
        if "over" not in table and all(key in options for key in ("epsilons", "horizon") if key in table):
            settings = Options.of(options)
            for key, policy in policies:
                with self.at(key):
                    for name, bandit in bandits.items():
                        case_of(name, bandit, for_each_epsilon([policy], settings.epsilons), settings)
        chosen: Any = [each.policy for _, each in policies]
        if isinstance(entries, dict):
            chosen = {each.label: each.policy for _, each in policies}
        others: dict[str, Any] = {key: sound[key] for key in ("over", "workers") if key in sound}
        return {"bandits": bandits.get(ALONE, bandits), "policies": chosen, **options, **others}

    def policies(self, given: list[Any] | dict[str, str] | str) -> Iterator[tuple[str, Labelled]]:
        """Each policy after its key. In a table, the keys are labels."""
        entries = (
            given.items() if isinstance(given, dict) else enumerate([given] if isinstance(given, str) else given, 1)
        )
        for place, entry in entries:
            key, label, texts = f"policies[{place}]", place if isinstance(place, str) else None, []
            with self.at(key):
                texts = _grid(entry)
            for text in texts:
                with self.at(key):
                    yield key, Labelled(as_policy(self.located(text) if ".py" in text.lower() else text), label)

    def located(self, path: str) -> str:
        return str(self.folder / Path(path).expanduser())

    def bandits(self, table: dict[str, Any], sound: dict[str, Any]) -> dict[str, Source]:
        own = {key: value for key, value in table.items() if key in _BANDIT_KEYS}
        if "bandits" not in table:
            return self.group(own, sound, "")
        for key in own:
            self.mistakes[f"{key}: the file also has a list of bandits; move this into that list."] = None
        found: dict[str, Source] = {}
        with self.at("bandits"):
            require(table["bandits"] != [], "the list is empty; give at least one bandit.")
        for number, entry in enumerate(sound.get("bandits", []), 1):
            key, given = f"bandits[{number}]", entry if isinstance(entry, dict) else {"means": entry}
            keys = self.typed(given, _BANDIT_KEYS | {"name": str}, f"{key}.")
            label = keys.get("name")
            for part, bandit in self.group(given, keys, f"{key}.").items():
                name = "/".join(filter(None, [label, part])) or str(number)
                with self.at(key):
                    require(name not in found, f"two bandits are named {name!r}; give each entry its own name.")
                    found[name] = bandit
        return found

    def group(self, given: dict[str, Any], sound: dict[str, Any], prefix: str) -> dict[str, Source]:
        """The bandit that some keys describe; or with `by`, the bandits."""
        ways = [way for way in _WAYS if way in given]
        with self.at(prefix + (ways or ["means"])[-1]):
            require(ways, 'there is no bandit; give means = [0.6, 0.4], arms = "FILE" or random_arms = 10.')
            require(len(ways) == 1, f"{' and '.join(ways)} each describe a bandit; give only one of them.")
            keys = _WAYS[ways[0]]
            for key in (key for key in given if key in _BANDIT_KEYS and key not in keys):
                self.mistakes[f"{prefix}{key}: this does not go with {ways[0]}; leave it out."] = None
            if all(key in sound for key in given if key in keys):
                return self._made(**{key: sound[key] for key in given if key in keys})
        return {}

    def _made(self, **keys: Any) -> dict[str, Source]:
        if "random_arms" in keys:
            return {ALONE: RandomBernoulli(keys.pop("random_arms"), **keys)}
        for way, (read, kind) in _VARYING.items():
            if isinstance(given := keys.pop(way, None), str):
                return {ALONE: read(self.located(given), **keys)}
            if given is not None:
                for key in keys.keys() - inspect.signature(kind).parameters.keys():
                    raise InputError(f"{key} is for a file; leave it out.")
                return {ALONE: kind(given, **keys)}
        if "features" in keys:
            require("theta" in keys, "a linear bandit needs its parameter too; give theta = [...].")
            return {ALONE: Linear(**keys)}
        if "arms" in keys:
            path = self.located(keys.pop("arms"))
            return {**read_bandits(path, **keys)} if "by" in keys else {ALONE: read_arms(path, **keys)}
        return {ALONE: _from_means(**keys)}


def _from_means(means: list[float], family: str = "", sds: list[float] | None = None, **keys: Any) -> Bandit:
    if sds is not None:
        require(family in ("", "gaussian"), "sds are for Gaussian arms; leave them out, or leave out the family.")
        require(len(sds) == len(means), f"there are {len(means)} means and {len(sds)} sds; give one for each mean.")
        return Bandit(list(map(Gaussian, means, sds)), **keys)
    require(not family or family in _FAMILIES, f"there is no family {family!r}; choose from {', '.join(_FAMILIES)}.")
    return Bandit(list(map(_FAMILIES[family], means)) if family else means, **keys)


_adapter = cache(TypeAdapter)


def _check_type(value: Any, kind: Any) -> None:
    try:
        _adapter(kind).validate_python(value, strict=True)
    except ValidationError as failure:
        wanted = []
        for error in failure.errors()[:3]:
            entry = "".join(f" as entry {place + 1}" for place in error["loc"] if isinstance(place, int))
            wanted.append(error["msg"].removeprefix("Input should be ") + entry)
        raise InputError(f"{brief(repr(value))} will not do; give {' or '.join(dict.fromkeys(wanted))}.") from None


def _grid(entry: Any) -> list[str]:
    """The text forms of a policy, one for each combination of the values listed for its parameters."""
    if isinstance(entry, str):
        return [entry]
    require(
        isinstance(entry, dict) and isinstance(entry.get("name"), str),
        f'{entry!r} names no policy; write "ucb1" or {{ name = "epsilon-greedy", rate = [0.01, 0.1] }}.',
    )
    name, axes = entry["name"], []
    for key, values in entry.items():
        require(values != [], f"{key} is an empty list; give at least one value.")
        require(key not in _OPTIONS, f"{key} {_MISPLACED}")
        if key != "name":
            axes.append([f"{key}={value}" for value in (values if isinstance(values, list) else [values])])
    separator = "," if "=" in name else ":"
    return [(name + separator + ",".join(point)).rstrip(":,") for point in itertools.product(*axes)]
