"""How commands print. Results go to stdout; notes and progress go to stderr."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acebandits.reporting.formats import inert

if TYPE_CHECKING:
    from acebandits.results.result import Result


def print_json(document: Any) -> None:
    """Strict JSON: a NaN or an infinity is a bug in the caller."""
    print(json.dumps(document, indent=2, allow_nan=False))


def note(message: str) -> None:
    print(inert(message), file=sys.stderr)


def show_result(result: "Result", *, json: bool, out: Path | None) -> None:
    try:
        if out is not None:
            note(f"Wrote {result.report(out)}")
    finally:  # If the disk has filled up meanwhile, the numbers are still shown.
        if json:
            print_json(result.to_dict())
        else:
            result.document().show()


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
    """A table whose first `text_columns` columns are text, and the rest numbers. Cells are never markup."""
    from acebandits.reporting.blocks import Table
    from acebandits.reporting.document import Document

    Document([Table(headers, list(rows), text_columns)]).show()
