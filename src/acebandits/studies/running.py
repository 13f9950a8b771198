"""`study`: policies on many bandits, in a way that can be stopped and continued."""

import math
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from importlib.metadata import version
from numbers import Real
from typing import Any

from acebandits.bandits.arms import Arm
from acebandits.bandits.bandit import Bandit
from acebandits.bandits.scipy_arms import is_scipy
from acebandits.bandits.varying import Varying
from acebandits.errors import LimitError, as_list, prefixed, require
from acebandits.limits import MAX_BANDITS, MAX_RESULT_BYTES
from acebandits.policies.catalogue import Labelled, Policies, labelled_policies
from acebandits.policies.known_epsilon import KnownEpsilon
from acebandits.results.result import Result
from acebandits.simulation.collector import total_bytes
from acebandits.simulation.options import Options
from acebandits.simulation.parallel.chunks import worker_count
from acebandits.simulation.parallel.progress import warn_if_drawing
from acebandits.simulation.random_bandits import BanditLike, RandomBandit, Source, as_source
from acebandits.simulation.simulate import Case, play
from acebandits.studies.averages import Json, across
from acebandits.studies.checkpoints import Checkpoints, digest
from acebandits.studies.findings import ALONE, Study
from acebandits.studies.folder import FORMAT, study_folder, study_of

Bandits = Mapping[Any, BanditLike] | Iterable[BanditLike] | BanditLike
NamedResults = Generator[tuple[str, Result], None, None]


def study(
    bandits: Bandits,
    policies: Policies,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Study:
    """Simulate every policy on every bandit. The other keywords are `simulate`'s.

    Parameters
    ----------
    bandits
        A list of bandits, a mapping from names to bandits such as `read_bandits` gives, or one bandit. In a list
        or a mapping each gets its own seed, made from `seed` and its means alone.
    policies
        As for `simulate`. One that must be told ε, and was not, is tried at each of `epsilons`.
    out
        A folder for the results and the report. Work is saved there as it is done, and the same call continues
        it. More runs, policies or bandits cost only what is new.
    """
    settings, sources, threads = Options.of(options), _named(bandits), worker_count(workers)
    chosen = for_each_epsilon(labelled_policies(policies), settings.epsilons)
    check_count(len(sources), "bandits", len(chosen))
    if settings.epsilons is None:
        warn_if_drawing([each.policy for each in chosen])

    def results(settings: Options, checkpoints: Checkpoints | None) -> NamedResults:
        cases = [case_of(name, bandit, chosen, settings) for name, bandit in sources.items()]
        horizons = {case.options.horizon for case in cases}
        require(
            len(horizons) == 1,
            f"a replay ends after {min(horizons):,} rounds, and a study's bandits must last alike; "
            f"give `horizon={min(horizons)}`.",
        )
        remedy = "split the study" if out else "give a folder for them with `out=`"
        check_memory(cases, results_too=not out, remedy=remedy)
        with closing(play(cases, threads, executor, progress, checkpoints)) as played:
            yield from zip(sources, played, strict=True)

    def summary(found: list[Json]) -> Json:
        return {
            **{key: found[0][key] for key in ("horizon", "regret_horizon")},
            "arms": [{"bandit": bandit["name"], **arm} for bandit in found for arm in bandit["arms"]],
            "results": across(found, [str(policy) for policy in chosen]),
        }

    return gather(results, summary, settings, out, is_seeded=options.get("seed") is not None)


def gather(
    results: Callable[[Options, Checkpoints | None], NamedResults],
    summary: Callable[[list[Json]], Json],
    settings: Options,
    out: str | os.PathLike[str] | None,
    is_seeded: bool,
) -> Study:
    """Keep the results of a study or a sweep as they come, in memory or in a folder, and sum up their findings."""
    found, in_memory = [], {}
    with nullcontext() if out is None else study_folder(out) as folder:
        checkpoints = folder.checkpoints if folder else None
        if checkpoints and not is_seeded:
            settings = replace(settings, seed=checkpoints.usual_seed(settings.seed))
        with closing(results(settings, checkpoints)) as played:
            for name, result in played:
                found.append({"name": name, **_findings_of(result)})
                if folder:
                    found[-1]["file"] = folder.keep(name, result)
                else:
                    in_memory[name] = result
        about = {"format": FORMAT, "version": version("acebandits"), "seed": settings.seed}
        findings = {**about, "settings": settings.to_dict(), **summary(found), "bandits": found}
        return folder.publish(findings) if folder else study_of(findings, in_memory)


def _findings_of(result: Result) -> Json:
    """All that a study with a folder keeps in memory about a bandit."""
    found, wanted = result.to_dict(), result.options["precision"]
    for entry, policy in zip(found["results"], result, strict=True):
        entry["best_arm_share"] = result.best_arm_share(policy)
        if wanted:
            entry["precision_reached"] = policy.precision <= wanted
    return found


def check_count(count: int, what: str, policies: int) -> None:
    require(
        count * policies <= MAX_BANDITS,
        f"{count:,} {what} and {policies:,} policies are {count * policies:,} simulations, and the limit is "
        f"{MAX_BANDITS:,}; split them up.",
        LimitError,
    )


def check_memory(cases: Iterable[Case], *, results_too: bool, remedy: str) -> None:
    """Findings always stay in memory, where a value of ε takes about 4 kB and an arm 2 kB."""
    jobs = [job for case in cases for job in case.jobs]
    size = sum(4000 * len(job.epsilons) + 2000 * len(job.bandit) for job in jobs) + results_too * total_bytes(jobs)
    require(size <= MAX_RESULT_BYTES, f"the results would not fit in memory; {remedy}.", LimitError)


def for_each_epsilon(policies: Iterable[Labelled], epsilons: Sequence[float] | None) -> list[Labelled]:
    """A policy that must be told ε, and was not, is tried at each of the study's."""
    found = []
    for each in policies:
        untold = isinstance(each.policy, KnownEpsilon) and each.policy.epsilon is None
        found += each.for_each(epsilons) if epsilons and untold else [each]
    return found


def case_of(name: str, bandit: Source, policies: Sequence[Labelled], options: Options) -> Case:
    if name == ALONE:
        return Case.of(bandit, policies, options)
    example = bandit.for_run(0, 0) if isinstance(bandit, RandomBandit) else bandit.example
    identity = bandit.to_dict() | {"names": None} if isinstance(bandit, Varying) else example.means.tolist()
    # Bandits get independent random numbers, so that errors cancel in an average. Names and neighbours play no part.
    seed = int(digest(options.seed, identity)[:12], 16)
    with _on_bandit(name):
        return Case.of(bandit, policies, replace(options, seed=seed), usual_epsilons(example))


def usual_epsilons(bandit: Bandit) -> tuple[float, ...]:
    """Levels that suit the range of rewards, not the gaps, so that bandits can be compared."""
    return tuple(float(f"1e{round(math.log10(bandit.scale)) - power}") for power in (1, 2, 3))


def _named(bandits: Bandits) -> dict[str, Source]:
    """A mapping keeps its names, and a list is numbered from 1."""
    pairs: list[tuple[Any, Any]]
    if isinstance(bandits, Mapping):
        pairs = list(bandits.items())
        require(ALONE not in bandits, "a bandit's name is empty; give each bandit a name.")
    elif isinstance(bandits, Iterable) and not isinstance(bandits, str):
        given = as_list(bandits, "bandits", MAX_BANDITS)
        is_one = given and all(isinstance(item, Real | Arm) or is_scipy(item) for item in given)
        pairs = [(ALONE, given)] if is_one else list(enumerate(given, 1))
    else:
        pairs = [(ALONE, bandits)]
    require(pairs, "the study has no bandits; give at least one.")
    ((name, uses),) = Counter(str(name) for name, _ in pairs).most_common(1)
    require(uses == 1, f"{uses} bandits are named {name!r}; give each its own name.")
    found = {}
    for name, bandit in pairs:
        with _on_bandit(str(name)):
            found[str(name)] = as_source(bandit)
    return found


def _on_bandit(name: str) -> AbstractContextManager[None]:
    return prefixed("" if name == ALONE else f"on bandit {name!r}, ")
