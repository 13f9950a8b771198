"""`acebandits live ...`."""

import shlex
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import acebandits as ace
from acebandits.cli.bandit_options import USUAL_FILE, FileReading, read_range
from acebandits.cli.flags import with_flags
from acebandits.cli.options import Json
from acebandits.cli.output import note, print_json
from acebandits.errors import require
from acebandits.live.settings import Keywords, RewardFile, mapping

live = App(name="live", help="Run a policy on real traffic, durably.")

Database = Annotated[str, Parameter(help="An SQLite file, or a postgresql:// URL.")]
Name = Annotated[str, Parameter(help="The experiment, where a database holds several.")]
Arm = Annotated[str, Parameter(help="The arm to give.")]
Export = Annotated[Path, Parameter(help="The file to write. It may replace an earlier export, and nothing else.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    name: Name = "default"
    policy: str | None = None
    """Your own policy, if the experiment was created with one."""
    json: Json = False

    def open(self, database: str) -> "ace.Experiment":
        return ace.Experiment.open(database, self.policy, name=self.name)


_USUAL = Common()


@live.command(sort_key=1)
@with_flags(Keywords)
def create(
    database: Database,
    /,
    *,
    arm: list[str] | None = None,
    policy: str | None = None,
    warm_start: Path | None = None,
    name: Name = _USUAL.name,
    json: Json = False,
    file: FileReading = USUAL_FILE,
    **options: Any,
) -> None:
    """Start an experiment.

    Parameters
    ----------
    arm
        An arm's name. Give it once for each arm.
    policy
        A policy, as name[:key=value,...]. By default tracking-thompson, or contextual-thompson with --features.
    warm_start
        A file of earlier results for the policy to start from. Without --arm, it names the arms too.
    """
    require(arm or warm_start, "no arm was given; name each with --arm.")
    require(warm_start or file == USUAL_FILE, "the options for reading a file need one; give --warm-start FILE.")
    options["reward_range"] = ends = read_range(options.get("reward_range"))
    arms = arm or []
    if warm_start is not None:
        from acebandits.live.warm_start import read_warm_start

        arms, totals, reading = read_warm_start(warm_start, arms, reward_range=ends, **file.for_file())
        options.update(totals)
        note(reading)
    with ace.Experiment.create(database, policy, arms, name=name, **options) as experiment:
        _print_arms(experiment, json, f"Created the experiment {name!r}, with {experiment.rules.policy}.")


@live.command(sort_key=2)
def choose(
    database: Database,
    /,
    *,
    unit: str | None = None,
    count: int | None = None,
    available: list[str] | None = None,
    context: str | None = None,
    common: Common = _USUAL,
) -> None:
    """Make a decision, and print its id, arm and probability, with tabs between them.

    Parameters
    ----------
    unit
        The visitor. One who has had a decision gets it again.
    count
        Make this many decisions, one a line. The JSON then lists them under "decisions".
    available
        An arm that can be pulled now. Give it once for each; by default all can.
    context
        The visitor's features, as JSON: {"device": "mobile", "age": 31}.
    """
    require(unit is None or count is None, "a unit has one decision; leave out --count.")
    known = None if context is None else mapping(context, "the features of --context")
    with common.open(database) as experiment:
        if count is None:
            decisions = [experiment.choose(unit=unit, available=available, context=known)]
        else:
            decisions = experiment.choose_many(count, available=available, contexts=repeat(known, count))
    if common.json:
        made = [decision.to_dict() for decision in decisions]
        print_json(made[0] if count is None else {"decisions": made})
        return
    for decision in decisions:
        print(decision.id, decision.arm, decision.probability, sep="\t")


@live.command(sort_key=3)
@with_flags(RewardFile)
def observe(
    database: Database,
    /,
    id: str | None = None,
    reward: float | None = None,
    *,
    unit: str | None = None,
    event: str | None = None,
    file: Path | None = None,
    skip_late: bool = False,
    common: Common = _USUAL,
    **reading: Any,
) -> None:
    """Report a reward, or a file of them. One that is sent twice counts once.

    Parameters
    ----------
    id
        The decision.
    reward
        Its reward.
    unit
        The visitor, in place of the id.
    event
        An id for this reward, such as an order's. Rewards with one add up over the window; a refund is negative.
    file
        A table with a column of ids or units, and one of rewards. Units that have no decision are passed over.
    skip_late
        Pass over a reward whose window has closed, which is otherwise an error.
    """
    require(
        {id, reward, unit, event} == {None} if file else reward is not None,
        "give ID REWARD, or --unit UNIT --reward REWARD, or --file FILE.",
    )
    notes: list[str] = []  # They wait, so that an error is the only line.
    with common.open(database) as experiment:
        if file is None:
            new = int(experiment.observe(id, reward, unit=unit, event=event, skip_late=skip_late))
        else:
            new = experiment.observe_file(file, on_read=notes.append, skip_late=skip_late, **reading)
    for text in notes:
        note(text)
    _print(common.json, f"New rewards recorded: {new:,}.", new=new)


@live.command(sort_key=4)
def update(database: Database, /, *, common: Common = _USUAL) -> None:
    """Let a policy with manual updates act on the rewards so far."""
    with common.open(database) as experiment:
        new = experiment.update()
        _print_arms(experiment, common.json, f"Rewards new to the policy: {new:,}.", new=new)


@live.command(sort_key=5)
def arms(
    database: Database,
    /,
    *,
    add: list[str] | None = None,
    retire: list[str] | None = None,
    values: str | None = None,
    common: Common = _USUAL,
) -> None:
    """List the arms with their probabilities now, after any changes.

    Parameters
    ----------
    add
        An arm to add, or to bring back. May be repeated.
    retire
        An arm to stop pulling; it keeps its data. May be repeated.
    values
        What the added arms stand for, as JSON: {"large": {"size": 20}}.
    """
    with common.open(database) as experiment:
        if add or retire or values:
            experiment.change_arms(add=add or (), retire=retire or (), values=mapping(values or {}, "the values"))
        _print_arms(experiment, common.json)


@live.command(sort_key=6)
def status(
    database: Database,
    /,
    *,
    control: str | None = None,
    epsilon: float | None = None,
    confidence: float = 0.95,
    steady: bool = False,
    common: Common = _USUAL,
) -> None:
    """Say what the experiment shows so far. It stays valid however often you look.

    Parameters
    ----------
    control
        The arm that lift is measured against, if not the experiment's own.
    epsilon
        The least gap that matters, if not the experiment's own.
    confidence
        The chance that the intervals hold.
    steady
        Declare that the arms' rates do not drift over time.
    """
    with common.open(database) as experiment:
        found = experiment.status(control=control, epsilon=epsilon, confidence=confidence, steady=steady)
    if common.json:
        print_json(found.to_dict())
    else:
        found.document().show()


@live.command(sort_key=7)
def export(database: Database, /, out: Export, *, common: Common = _USUAL) -> None:
    """Write the decisions that count so far as CSV, for `acebandits audit`."""
    with common.open(database) as experiment:
        count, rules = experiment.export(out), experiment.rules
    ends = None if (rules.low, rules.high) == (0, 1) else f"{rules.low},{rules.high}"
    flags = {"reward-range": ends, "control": rules.control, "epsilon": rules.epsilon, "planned": rules.planned}
    given = [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
    audit = shlex.join(["acebandits", "audit", str(out), *given])
    left_out = "" if rules.window is None else ", without those whose window is open"
    text = f"Decisions written{left_out}: {count:,}. To audit them:\n{audit}"
    _print(common.json, text, path=str(out), decisions=count, audit=audit)


@live.command(name="list", sort_key=8)
def list_(database: Database, /, *, json: Json = False) -> None:
    """List the experiments of a database, the newest first."""
    with ace.Experiments(database) as experiments:
        found = experiments.list()
    if json:
        print_json({"experiments": [summary.to_dict() for summary in found]})
        return
    rows = [[each.name, each.standing, each.policy, f"{len(each.arms):,}", f"{each.decisions:,}"] for each in found]
    _print_table(["experiment", "state", "policy", "arms", "decisions"], rows, 3)


@live.command(sort_key=9)
def stop(database: Database, /, *, common: Common = _USUAL) -> None:
    """Give everyone the control, and enrol nobody new."""
    with common.open(database) as experiment:
        experiment.stop()
        _print_arms(experiment, common.json)


@live.command(sort_key=10)
def roll_out(database: Database, arm: Arm, /, *, common: Common = _USUAL) -> None:
    """Give everyone one arm, and enrol nobody new."""
    with common.open(database) as experiment:
        experiment.roll_out(arm)
        _print_arms(experiment, common.json)


@live.command(sort_key=11)
def resume(database: Database, /, *, common: Common = _USUAL) -> None:
    """Let the policy choose again, after a stop or a roll-out."""
    with common.open(database) as experiment:
        experiment.resume()
        _print_arms(experiment, common.json)


@live.command(sort_key=12)
def erase(database: Database, /, *, unit: list[str], name: str | None = None, json: Json = False) -> None:
    """Remove visitors' ids from the database. Their decisions stay in the statistics, unnamed.

    Parameters
    ----------
    unit
        A visitor. May be repeated.
    name
        Erase them from this experiment only. By default, from all.
    """
    with ace.Experiments(database) as experiments:
        count = experiments.erase(*unit, name=name)
    _print(json, f"Decisions that no longer name their unit: {count:,}.", erased=count)


@live.command(sort_key=13)
def delete(database: Database, /, *, name: Name, json: Json = False) -> None:
    """Remove an experiment and all of its decisions, for good."""
    with ace.Experiments(database) as experiments:
        experiments.delete(name)
    _print(json, f"Deleted the experiment {name!r}.", deleted=name)


def _print(json: Json, text: str, **fields: Any) -> None:
    if json:
        print_json(fields)
    else:
        print(text)


def _print_arms(experiment: "ace.Experiment", json: Json, heading: str = "", **more: int) -> None:
    described = experiment.describe_arms()
    if json:
        print_json(described | more)
        return
    if heading:
        print(heading, end="\n\n")
    rows = [[arm["name"], "retired" if arm["retired"] else f"{arm['probability']:.1%}"] for arm in described["arms"]]
    _print_table(["arm", "traffic now"], rows, 1)


def _print_table(headers: list[str], rows: list[list[str]], text_columns: int) -> None:
    from acebandits.reporting.blocks import Table
    from acebandits.reporting.document import Document

    Document([Table(headers, rows, text_columns)]).show()
