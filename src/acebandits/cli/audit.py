"""`acebandits audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from acebandits.audits.options import AuditOptions
from acebandits.cli.bandit_options import USUAL_FILE, FileReading, RangeText, read_range
from acebandits.cli.flags import as_flags, with_flags
from acebandits.cli.options import Json
from acebandits.cli.output import note, print_json


@with_flags(AuditOptions)
def audit(
    log: Path,
    /,
    *more: Path,
    minimise: Annotated[bool, Parameter(alias="--minimize")] = False,
    reward_range: RangeText = None,
    file: FileReading = USUAL_FILE,
    json: Json = False,
    out: Path | None = None,
    **options: Any,
) -> None:
    """Say what a log or a table of totals shows: the arms, the cost so far, and another policy's value.

    Parameters
    ----------
    log
        A CSV, JSON Lines, Parquet or xlsx file with a row for each decision or event, or totals by arm and perhaps day.
    more
        Further files with the same columns, such as one for each arm.
    minimise
        Less is better, as for a cost or a delay.
    reward_range
        The least and greatest possible reward; 0,1 by default.
    out
        A folder for a report with plots.
    """
    from acebandits.audits.audit import audit

    found = audit([log, *more], minimise=minimise, reward_range=read_range(reward_range), **options, **file.for_file())
    found = replace(found, cautions=tuple(map(as_flags, found.cautions)))
    note(found.columns)
    if out is not None:
        note(f"Wrote {found.report(out)}")
    if json:
        print_json(found.to_dict())
    else:
        found.document().show()
