"""`acebandits simulate`."""

from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from acebandits.cli.bandit_options import FIXED, NO_BANDIT, BanditOptions, VaryingOptions
from acebandits.cli.flags import with_flags
from acebandits.cli.options import Cluster, Json, Policies, ResultFolder, Workers
from acebandits.cli.output import check_folder, show_result
from acebandits.cli.run import run_and_print
from acebandits.cli.startup import import_engine
from acebandits.errors import require
from acebandits.simulation.keywords import DETAIL, Keywords

_MANY = Parameter(group="Many bandits")
_DETAIL = Parameter(group=DETAIL)


@with_flags(Keywords)
def simulate(
    *,
    source: BanditOptions = NO_BANDIT,
    varying: VaryingOptions = FIXED,
    by: Annotated[str | None, _MANY] = None,
    random_arms: Annotated[int | None, _MANY] = None,
    prior: Annotated[str | None, _MANY] = None,
    policy: Policies,
    regret_only: Annotated[bool, _DETAIL] = False,
    json: Json = False,
    out: ResultFolder = None,
    workers: Annotated[Workers, _DETAIL] = None,
    cluster: Annotated[Cluster, _DETAIL] = None,
    **options: Any,
) -> None:
    """Count the rounds that policies spend more than ε below the best arm, and their regret.

    Parameters
    ----------
    by
        A column of the file of arms. Each of its values, such as each test, is a bandit.
    random_arms
        Draw this many Bernoulli arms afresh for each run.
    prior
        The Beta distribution of those arms' means, such as 2,50. By default 1,1, which is uniform.
    regret_only
        Skip the count of bad rounds.
    """
    import_engine("scipy.special")  # For the intervals.
    import acebandits as ace
    from acebandits.policies.catalogue import labelled_policies
    from acebandits.simulation.options import Options
    from acebandits.simulation.random_bandits import Source
    from acebandits.simulation.simulate import Case
    from acebandits.studies.cluster import cluster_at

    require(prior is None or random_arms is not None, "--prior is for random arms; give --random-arms too.")
    require(
        random_arms is None or (source == NO_BANDIT and by is None),
        "--random-arms describes the bandit; leave out the other options that do.",
    )
    require(
        varying == FIXED or (by is None and random_arms is None),
        "--by and --random-arms are for fixed arms; leave them out, or list several bandits in a study file.",
    )
    if regret_only:
        options["epsilons"] = []
    if by is not None:
        study = partial(ace.study, source.bandits(by), policy, workers=workers, **options)
        run_and_print(study, out, cluster, json)
        return
    bandit: Source
    if random_arms is not None:
        bandit = ace.RandomBernoulli(random_arms, *_shapes(prior))
    else:
        bandit = source.bandit() if varying == FIXED else varying.bandit(source)
    if out is not None:
        case = Case.of(bandit, labelled_policies(policy), Options.of(options))
        settings = {"bandit": bandit.to_dict(), **case.options.to_dict()}
        check_folder(out, settings, [str(job.policy) for job in case.jobs])
    with cluster_at(cluster) as executor:
        result = ace.simulate(bandit, policy, workers=workers, executor=executor, **options)
    show_result(result, json=json, out=out)


def _shapes(prior: str | None) -> list[str]:
    shapes = (prior or "1,1").split(",")
    require(len(shapes) == 2, f"--prior is {prior!r}; give the two shapes of a Beta distribution, such as 2,50.")
    return shapes
