"""A report's content, listed once, as text for a terminal or as one self-contained page."""

import base64
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acebandits.reporting import style
from acebandits.reporting.blocks import Block, Details, Heading, Plot, Table
from acebandits.reporting.page import PAGE, Content, writable_folder, write_folder
from acebandits.reporting.terminal import as_text

if TYPE_CHECKING:
    from jinja2 import Environment

_END_LENGTH = 20  # The rows or blocks that are kept at each end.


@dataclass(frozen=True)
class Document:
    blocks: Sequence[Block]
    title: str = ""  # Of the page.

    def __str__(self) -> str:
        return as_text(self.blocks)

    def show(self) -> None:
        """Print it to fit the terminal. A pipe or a file has no width to fit."""
        print(as_text(self.blocks, shutil.get_terminal_size().columns if sys.stdout.isatty() else None))

    def html(self) -> str:
        """The whole page, which loads nothing and runs no script."""
        return templates().get_template("document.html").render(title=self.title, blocks=self._page_blocks)

    def _repr_html_(self) -> str:
        """For a notebook: what a terminal shows. The classes stop MathJax from reading a name's dollar signs."""
        kept = [block for block in self.blocks if not isinstance(block, Plot | Details)]
        # A heading with nothing left under it goes too.
        pairs = pairwise([*kept, Heading("")])
        shown = [block for block, after in pairs if not (isinstance(block, Heading) and isinstance(after, Heading))]
        html = templates().get_template("blocks.html").render(blocks=shown)
        return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'

    def write(
        self, folder: str | os.PathLike[str], beside: Mapping[str, Content], formats: Sequence[str] = ("pdf",)
    ) -> Path:
        """Write the page, each named plot in these formats, and other files beside it; gives the page's path."""
        contents = {PAGE: self.html(), **beside}
        for plot in (block for block in self._page_blocks if isinstance(block, Plot) and block.name):
            for kind in formats:
                contents[f"{plot.name}.{kind}"] = plot.svg if kind == "svg" else style.render(plot.figure, kind)
        return write_folder(writable_folder(folder), contents) / PAGE

    @cached_property
    def _page_blocks(self) -> list[Block]:
        return list(_with_details(self.blocks))


class Documented:
    """Something that prints as its document. At a prompt and in a notebook, the middle of a long one is left out."""

    def document(self) -> Document:
        raise NotImplementedError

    def __str__(self) -> str:
        return str(self.document())

    def __repr__(self) -> str:
        return str(self._abridged())

    def _repr_html_(self) -> str:
        return self._abridged()._repr_html_()

    def _abridged(self) -> Document:
        return Document(
            [
                replace(block, rows=_ends(block.rows, ["…"] * len(block.headers)))
                if isinstance(block, Table)
                else block
                for block in _ends(self.document().blocks, "…")
            ]
        )


def _ends(items: Sequence[Any], gap: Any) -> Sequence[Any]:
    return items if len(items) <= 3 * _END_LENGTH else [*items[:_END_LENGTH], gap, *items[-_END_LENGTH:]]


@cache
def templates(*folders: Path) -> "Environment":
    """Ours, and those in these folders, which may include blocks.html and document.css."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader([*folders, Path(__file__).parent])
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.filters |= {"kind": lambda block: type(block).__name__, "base64": lambda b: base64.b64encode(b).decode()}
    return jinja


def _with_details(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from _with_details(block.make()) if isinstance(block, Details) else [block]
