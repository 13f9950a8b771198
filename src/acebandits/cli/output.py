"""How commands print. Results go to stdout; notes and progress go to stderr."""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acebandits.errors import require
from acebandits.reporting.formats import inert

if TYPE_CHECKING:
    from acebandits.results.result import Result


def print_json(document: Any) -> None:
    """Strict JSON: a NaN or an infinity is a bug in the caller."""
    print(json.dumps(document, indent=2, allow_nan=False))


def note(message: str) -> None:
    print(inert(message), file=sys.stderr)


def check_folder(folder: Path, settings: dict[str, Any], policies: list[str]) -> None:
    """Before any work: refuse a folder that cannot take this result's report. One that holds it already is fine."""
    from acebandits.policies.catalogue import is_builtin
    from acebandits.reporting.page import usable_folder
    from acebandits.results.files import FILE_NAME, as_json
    from acebandits.results.packing import load
    from acebandits.results.report import REPORT_FILES

    root = usable_folder(folder, REPORT_FILES, FILE_NAME)
    if (root / FILE_NAME).exists():
        there = load(root)
        require(
            there.settings == json.loads(as_json(settings))
            and there.version == version("acebandits")
            and [policy.policy for policy in there] == policies
            and all(map(is_builtin, policies)),  # A user's own policy may have been edited since.
            f"{root} holds a different study; give another folder, or remove it first.",
        )


def show_result(result: "Result", *, json: bool, out: Path | None) -> None:
    try:
        if out is not None:
            note(f"Wrote {result.report(out)}")
    finally:  # If the disk has filled up meanwhile, the numbers are still shown.
        if json:
            print_json(result.to_dict())
        else:
            result.document().show()
