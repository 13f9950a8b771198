"""What a log of decisions or a table of totals shows, and what it cannot."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from acebandits.audits.findings import Findings, in_costs
from acebandits.audits.judging import judge_log, judge_totals
from acebandits.audits.logs import Log
from acebandits.audits.options import AuditOptions
from acebandits.audits.reading import read_log, unit_column
from acebandits.audits.report import document
from acebandits.audits.totals import read_totals
from acebandits.bandits.bandit import checked_range
from acebandits.errors import as_list, require, require_known, whole_number
from acebandits.files.options import FileOptions, Paths
from acebandits.files.roles.deciding import read_roles
from acebandits.inference.status import checked_confidence, checked_epsilon
from acebandits.limits import MAX_EPSILONS
from acebandits.option import documented, options_of
from acebandits.reporting.document import Document, Documented

_OWN_NAMES = {"name_column": "arm", "metric": "reward"}


class Audit(Findings, Documented):
    """What a log of decisions shows. Print it, or write its report."""

    def document(self) -> Document:
        return document(self)

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, audit.json and the plots as PDF into a folder; gives the page's path."""
        return document(self).write(folder, {"audit.json": self.to_dict()})


@documented(AuditOptions)
def audit(log: Paths, **given: Any) -> Audit:
    """Say which arm is best, whether the data can be trusted, and what another policy would have earned.

    Parameters
    ----------
    log
        A CSV, JSON Lines, Parquet or xlsx file, or several, with a row for each decision or event, or with totals by
        arm and perhaps day. Options such as `where`, `sheet` and `trials_column` are as in `read_arms`.
    reward_range
        The least and greatest possible reward; 0 to 1 by default.
    {options}
    """
    options, reading = _checked(given)
    others = {"probability": options.probability, "by": options.by}
    roles = read_roles(log, reading, others=others, spelling=_OWN_NAMES, expects_log=True)
    options = replace(options, minimise=options.minimise or roles.layout.is_cost)
    is_rate_by_unit = roles.layout.form == "successes" and roles.layout.trials and unit_column(roles)
    if roles.layout.is_log or is_rate_by_unit:
        decisions, columns = read_log(roles, reading.get("reward_range"), options)
        del roles  # The table may hold gigabytes.
        found = judge_log(decisions, options)
    else:
        totals, columns = read_totals(roles, reading, options)
        found = judge_totals(totals, options)
    found = replace(found, columns=columns)
    return Audit(**vars(in_costs(found) if options.minimise else found))


def audit_log(log: Log, **options: Any) -> Audit:
    """The audit of a log that is in memory."""
    return Audit(**vars(judge_log(log, AuditOptions(**options))))


def _checked(given: dict[str, Any]) -> tuple[AuditOptions, FileOptions]:
    own = options_of(AuditOptions)
    require_known(given, [*own, *FileOptions.__optional_keys__])
    options = AuditOptions(**{name: value for name, value in given.items() if name in own})
    reading: Any = {name: value for name, value in given.items() if name not in own}
    for option, name in _OWN_NAMES.items():
        require(not (given.get(name) and given.get(option)), f"`{name}=` and `{option}=` say the same; give only one.")
        reading[option] = given.get(name) or given.get(option)
    if reading.get("reward_range") is not None:
        reading["reward_range"] = checked_range(reading["reward_range"])
    if options.epsilons is not None:
        epsilons = as_list(np.ravel(options.epsilons), "epsilons", MAX_EPSILONS)
        options = replace(options, epsilons=list(map(checked_epsilon, epsilons)))
    if options.planned is not None:
        options = replace(options, planned=whole_number(options.planned, "the planned number of decisions", 1, 10**15))
    return replace(options, confidence=checked_confidence(options.confidence)), reading
