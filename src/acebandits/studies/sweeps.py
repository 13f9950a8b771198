"""`sweep`: the same comparison at each value of a parameter."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from acebandits.errors import as_list, prefixed, require, suggestion
from acebandits.jit.introspection import signature_of
from acebandits.limits import MAX_BANDITS
from acebandits.policies.catalogue import Labelled, Policies, labelled_policies
from acebandits.policies.parameters import arguments, chooses_model, made
from acebandits.policies.policy import Policy
from acebandits.simulation.options import Options
from acebandits.simulation.parallel.chunks import worker_count
from acebandits.simulation.random_bandits import BanditLike, as_source
from acebandits.simulation.simulate import Case, play, result_of
from acebandits.studies.checkpoints import Checkpoints
from acebandits.studies.running import NamedResults, check_count, check_memory, gather, usual_epsilons
from acebandits.studies.swept import Point, Sweep, described, points_of

_OPTIONS = ("horizon", "batch", "delay", "certain_within")
Key = tuple[Any, ...]


def sweep(
    bandit: BanditLike | Callable[..., BanditLike],
    policies: Policies,
    over: Mapping[str, Iterable[Any]],
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Sweep:
    """Simulate the policies at every combination of the values in `over`. The other keywords are `simulate`'s.

    All points share one seed, so each has the numbers that `simulate` gives, and curves across them are smooth.

    Parameters
    ----------
    bandit
        As for `simulate`; or a function of some of the names in `over`, such as `lambda gap: [0.5, 0.5 - gap]`. If it
        takes one more argument, first, that is the generator from which each run draws its bandit.
    policies
        As for `simulate`. One that has none of the parameters is a baseline.
    over
        The values of each name. A name is an argument of the bandit's function, a parameter of some policy, or one
        of the options horizon, batch, delay and certain_within.
    out
        A folder in which the work is saved and continued, as for `study`.
    """
    chosen, grid, threads = labelled_policies(policies), _checked_grid(over), worker_count(workers)
    check_count(math.prod(map(len, grid.values())), "points", len(chosen))
    labels = [str(each) for each in chosen]
    require(len(set(labels)) == len(labels), "a policy is listed twice; list each once, or give labels in a mapping.")
    of_bandit = [name for name in over if callable(bandit) and name in signature_of(bandit).parameters]
    of_instance = [name for name in over if name in of_bandit or name in _OPTIONS]
    known = [*of_instance, *_OPTIONS, *(name for each in chosen for name in _parameters(each.policy))]
    for name in over:
        require(
            name in known,
            f"no policy has a parameter {name!r}, and the bandit is no function of it; give a bandit such as "
            f"lambda {name}: [...], or {suggestion(name, dict.fromkeys(known))}",
        )
        require(name not in options, f"{name} is both swept and given; leave out one of them.")

    # Points that differ only in their policies share an instance, in which a baseline is simulated once.
    instances: dict[Key, dict[Key, Policy]] = {}
    points: dict[str, tuple[Key, list[Key]]] = {}
    for point in points_of(grid):
        instance, variants = tuple((name, point[name]) for name in of_instance), []
        with prefixed(f"at {described(point)}, "):
            for each in chosen:
                told = _told(each, point, of_instance)
                variants.append((str(each), *told.items()))
                instances.setdefault(instance, {})[variants[-1]] = _with(each.policy, told)
        points[described(point, repr)] = instance, variants

    def results(settings: Options, checkpoints: Checkpoints | None) -> NamedResults:
        cases = _cases(bandit, of_bandit, instances, settings)
        check_memory(cases.values(), results_too=True, remedy="sweep fewer points or runs")
        with closing(play(list(cases.values()), threads, executor, progress, checkpoints)) as played:
            in_turn = (policy for result in played for policy in result)
            found = {(instance, variant): next(in_turn) for instance in instances for variant in instances[instance]}
        for name, (instance, variants) in points.items():
            own = [found[instance, variant] for variant in variants]
            yield name, result_of(cases[instance].bandit, own, cases[instance].options.to_dict(), labels)

    summary = {"over": grid, "results": [{"policy": label} for label in labels]}
    is_seeded = options.get("seed") is not None
    # The default horizon must not cut `times` or replace `regret_horizon`, where each point has its own.
    shared = Options.of(options | ({"horizon": math.inf} if "horizon" in over else {}))
    return cast(Sweep, gather(results, lambda _: summary, shared, out, is_seeded))


def _checked_grid(over: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    """As JSON values, in which infinity is "inf"."""
    require(isinstance(over, Mapping) and over, 'give the values to sweep by name, such as {"c": [0.5, 1, 2]}.')
    grid = {}
    for name, given in over.items():
        values = [
            each.item() if isinstance(each, np.generic) else each for each in as_list(given, "values", MAX_BANDITS)
        ]
        is_plain = (isinstance(each, str) or (isinstance(each, int | float) and each > -math.inf) for each in values)
        require(values and all(is_plain), f"give {name} a list of numbers or words.")
        grid[name] = list(dict.fromkeys("inf" if each == math.inf else each for each in values))
    return grid


def _parameters(policy: Policy) -> list[str]:
    """Every policy inherits half_life and last, but one that cannot forget has no use for them."""
    return [name for name in arguments(type(policy)) if not chooses_model(policy, name) or policy.reads_only_totals()]


def _told(given: Labelled, point: Point, of_instance: list[str]) -> Point:
    """The policy's own parameters among these. A fact about the instance is told only to one that left it unset."""
    taken = _parameters(given.policy)
    return {
        name: value
        for name, value in point.items()
        if name in taken and (name not in of_instance or getattr(given.policy, name, None) is None)
    }


def _with(policy: Policy, values: Point) -> Policy:
    """Made afresh, since a user's `__init__` may work other things out from its arguments."""
    if not values:
        return policy
    kept = arguments(type(policy)).keys() - values.keys()
    for name in kept:
        require(hasattr(policy, name), f"{policy.name} does not show its {name}; keep it as self.{name}, to be swept.")
    return made(type(policy), {name: getattr(policy, name) for name in kept} | values)


def _cases(
    bandit: Any, of_bandit: list[str], instances: dict[Key, dict[Key, Policy]], options: Options
) -> dict[Key, Case]:
    cases: dict[Key, Case] = {}
    for instance, policies in instances.items():
        point, first = dict(instance), next(iter(cases.values()), None)
        with prefixed(f"at {described(point)}, " if point else ""):
            source = as_source(_built(bandit, {name: point[name] for name in of_bandit}))
            own = replace(options, **{name: point[name] for name in point if name in _OPTIONS})
            epsilons = first.options.epsilons if first else usual_epsilons(source.example) if of_bandit else None
            case = cases[instance] = Case.of(source, list(map(Labelled, policies.values())), own, epsilons)
            horizons = {case.options.horizon, own.horizon if "horizon" in point else (first or case).options.horizon}
            require(len(horizons) == 1, f"a replay ends after {min(horizons):,} rounds; give a horizon within that.")
    return cases


def _built(bandit: Any, values: Point) -> Any:
    if not values:
        return bandit
    function = partial(bandit, **values)
    open_arguments = [p for p in signature_of(function).parameters.values() if p.default is p.empty]
    draws = any(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in open_arguments)
    return function if draws else function()
