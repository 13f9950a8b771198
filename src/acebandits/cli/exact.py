"""`acebandits exact`."""

from acebandits.cli.bandit_options import NO_BANDIT, BanditOptions
from acebandits.cli.options import Epsilons, Json, Policies, ResultFolder
from acebandits.cli.output import check_folder, show_result
from acebandits.cli.startup import import_engine


def exact(
    *,
    source: BanditOptions = NO_BANDIT,
    policy: Policies,
    epsilon: Epsilons = None,
    horizon: float = 100,
    tolerance: float = 1e-10,
    budget: float = 2e8,
    json: Json = False,
    out: ResultFolder = None,
) -> None:
    """Work out bad rounds and regret with no sampling, for a few discrete arms and a short horizon.

    Parameters
    ----------
    horizon
        The number of rounds.
    tolerance
        Unlikely states are left out, but never so many that a count is lower by more than this.
    budget
        The most states to visit for one policy, over all the rounds.
    """
    import_engine()
    from acebandits.exact_values.exact import Problem

    problem = Problem(source.bandit(), policy, epsilons=epsilon, horizon=horizon, tolerance=tolerance, budget=budget)
    if out is not None:
        settings = {"bandit": problem.bandit.to_dict(), **problem.settings}
        check_folder(out, settings, [str(job.policy) for job in problem.jobs])
    show_result(problem.solve(), json=json, out=out)
