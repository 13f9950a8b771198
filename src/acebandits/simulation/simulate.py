"""`simulate`: policies on a bandit, many times over."""

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, Protocol, Self

from acebandits.bandits.varying import Varying
from acebandits.option import documented, options_of
from acebandits.policies.catalogue import Labelled, Policies, labelled_policies
from acebandits.policies.policy_state import draws_in_python
from acebandits.results.policy_result import PolicyResult
from acebandits.results.result import Result
from acebandits.simulation.collector import Collector, runs_that_fit
from acebandits.simulation.job import Job
from acebandits.simulation.keywords import Keywords
from acebandits.simulation.options import Options
from acebandits.simulation.parallel.chunks import collect, worker_count
from acebandits.simulation.parallel.progress import progress_bar, warn_if_drawing, warn_if_long
from acebandits.simulation.playing import hand_over_engine, threads_that_fit
from acebandits.simulation.random_bandits import BanditLike, RandomBandit, Source, as_source


@documented(Keywords)
def simulate(
    bandit: BanditLike,
    policies: Policies,
    *,
    epsilons: Iterable[float] | float | None = None,
    horizon: float = Options.horizon,
    runs: float | None = None,
    seed: int | None = None,
    precision: float | None = None,
    every_round: bool = False,
    leaps: bool = True,
    strides: bool = True,
    stress: bool = True,
    batch: float = 1,
    delay: float = 0,
    certain_within: float | None = None,
    tolerance: float = Options.tolerance,
    budget: float = Options.budget,
    regret_horizon: int = Options.regret_horizon,
    times: Iterable[int] | None = None,
    paths: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Result:
    """Measure E[N_ε], regret, lenient regret, the policy gap, the pulls of each arm, and simple regret.

    Parameters
    ----------
    bandit
        A `Bandit`, or a list of Bernoulli means. For a fresh bandit in each run: a `RandomBernoulli`, or a function
        from a NumPy `Generator` to a `Bandit` or means. Each run's true means are then in `runs.means`.
    policies
        Policy objects, or their text forms such as "epsilon-greedy:rate=0.05". In a mapping, the keys are the
        labels that the result shows.
    {options}
    workers
        The number of threads. By default, one for each core.
    executor
        Any `concurrent.futures.Executor` or a Dask `Client`, to use in place of threads. The numbers are the same.
    progress
        Whether to show a progress bar. By default, only in a terminal.
    """
    # The options are passed on by name, so the signature is the only place here that lists them.
    given = {name: value for name, value in locals().items() if name in options_of(Keywords)}
    source, chosen = as_source(bandit), labelled_policies(policies)
    case = Case.of(source, chosen, Options.of(given))
    if epsilons is None:
        warn_if_drawing([each.policy for each in chosen])
    (result,) = play([case], worker_count(workers), executor, progress)
    return result


class Case(NamedTuple):
    """One bandit, with a job for each policy."""

    bandit: Source
    options: Options
    jobs: list[Job]
    labels: list[str | None]

    @classmethod
    def of(
        cls, bandit: Source, policies: Sequence[Labelled], options: Options, epsilons: tuple[float, ...] | None = None
    ) -> Self:
        """Refuses all that can be refused before any work. `epsilons` stand in where the options have none."""
        # Counting is slow for a policy that draws in Python, so it waits to be asked.
        counted = [options.epsilons is not None or not draws_in_python(each.policy) for each in policies]
        if options.epsilons is None:
            options = replace(options, epsilons=epsilons if any(counted) else ())
        options = options.for_bandit(bandit)
        jobs = [
            Job.of(bandit, each.policy, options if counts else replace(options, epsilons=()))
            for each, counts in zip(policies, counted, strict=True)
        ]
        if (runs := runs_that_fit(jobs)) < options.runs:
            options = replace(options, runs=runs)
            jobs = [replace(job, options=replace(job.options, runs=runs)) for job in jobs]
        return cls(bandit, options, jobs, [each.label for each in policies])


class SavedWork(Protocol):
    """Where a study keeps its runs, so that it can be stopped and continued."""

    def has_work(self) -> bool: ...

    def collector(self, job: Job) -> Collector: ...

    def commit_if_due(self) -> None: ...


def play(
    cases: Sequence[Case],
    threads: int,
    executor: Executor | None,
    progress: bool | None,
    checkpoints: SavedWork | None = None,
) -> Generator[Result, None, None]:
    """Each case's result in turn. The first case stands for the others in how long they will take."""
    first, jobs = cases[0], [job for case in cases for job in case.jobs]
    threads = min(threads, *map(threads_that_fit, first.jobs))  # This compiles here, where Ctrl-C is heard.
    if executor is None and not (checkpoints and checkpoints.has_work()):
        warn_if_long(first.jobs, threads, len(cases))
    hand_over_engine(first.jobs[-1])
    with progress_bar(None if first.options.precision else first.options.runs * len(jobs), progress) as advance:

        def on_runs(runs: int) -> None:
            advance(runs)
            if checkpoints:
                checkpoints.commit_if_due()

        collectors = (checkpoints.collector(job) if checkpoints else Collector(job) for job in jobs)
        with closing(collect(collectors, threads, on_runs, executor)) as filled:
            for case in cases:
                results = [collector.result() for collector in islice(filled, len(case.jobs))]
                yield result_of(case.bandit, results, case.options.to_dict(), case.labels)


def result_of(
    bandit: Source, results: Sequence[PolicyResult], settings: dict[str, Any], labels: Sequence[str | None]
) -> Result:
    if any(labels):  # The settings keep the text form that each label stands for.
        settings = settings | {"labels": {label: found.policy for label, found in zip(labels, results, strict=True)}}
        results = [replace(found, policy=str(label)) for label, found in zip(labels, results, strict=True)]
    if isinstance(bandit, RandomBandit):
        drawn = (found.runs.means for found in results if found.runs and found.runs.means is not None)
        means = max(drawn, key=len).mean(axis=0)
    else:
        means = bandit.averages(settings["horizon"])[0] if isinstance(bandit, Varying) else bandit.means
    kept = bandit.to_dict() if isinstance(bandit, RandomBandit) else bandit  # It may hold a user's function.
    return Result(bandit.example.names, tuple(means.tolist()), tuple(results), settings, kept)
