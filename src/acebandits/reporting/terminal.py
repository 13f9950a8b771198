"""Blocks as plain text. Plots and details are left out."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from acebandits.reporting.blocks import Block, Caution, Code, Finding, Heading, Notes, Table
from acebandits.reporting.formats import inert

_INDENT = "  "  # Before each column too.
# A text column is squeezed to its longest word, within these widths.
_NARROWEST_TEXT, _LONGEST_WORD = 12, 48


def as_text(blocks: Iterable[Block], width: int | None = None) -> str:
    """Within `width` columns, if there is a limit. A number is never cut or split, nor is code."""
    parts, heading = [], ""
    for block in blocks:
        if isinstance(block, Heading):  # Held back, since all that is under it may be for a page only.
            heading = _wrapped(f"{block.text}: {block.meaning}" if block.meaning else block.text, width) + "\n"
        elif text := _text(block, width):
            parts.append(heading + text)
            heading = ""
    return "\n\n".join(parts)


def _text(block: Block, width: int | None) -> str:
    match block:
        case str(text) | Finding(text):
            return _wrapped(text, width)
        case Caution(text):
            return _wrapped(f"Caution: {text}", width)
        case Notes(items):
            return "\n".join(_wrapped(item, width, _INDENT) for item in items)
        case Code(text):
            return textwrap.indent(inert(text), _INDENT)
        case Table() if block.rows:
            return _table(block, width or math.inf)
    return ""


def _wrapped(text: str, width: int | None, indent: str = "") -> str:
    if width is None:
        return textwrap.indent(inert(text), indent)
    wrapper = textwrap.TextWrapper(width, indent, 2 * indent, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, inert(text).split("\n")))


class _Column:
    """Rich only measures and wraps its cells, as Rich's own tables are five times as slow."""

    def __init__(self, texts: Sequence[str], is_text: bool) -> None:
        header, *cells = self.texts = [inert(text).replace("\n", r"\n") for text in texts]
        self.is_text, self.widest = is_text, max(map(cell_len, self.texts))
        if is_text:
            word = max(map(cell_len, " ".join(self.texts).split()), default=0)
            self.narrowest = min(max(word, _NARROWEST_TEXT), _LONGEST_WORD, self.widest)
        else:
            self.narrowest = max(map(cell_len, [*header.split(), *cells]))

    def lines(self, text: str, width: int) -> list[str]:
        """A cell, as lines of exactly this width."""
        lines = [text]
        if cell_len(text) > width:
            from rich.console import Console
            from rich.text import Text

            lines = [line.plain.rstrip() for line in Text(text).wrap(Console(), width, overflow="fold")]
        spaces = [" " * (width - cell_len(line)) for line in lines]
        return [line + space if self.is_text else space + line for line, space in zip(lines, spaces, strict=True)]


def _table(table: Table, width: float) -> str:
    """Text and headers wrap. If that is not enough, the table is split, and each part repeats the leading text."""
    by_column = zip(table.headers, *table.rows, strict=True)
    columns = [_Column(texts, table.is_text(position)) for position, texts in enumerate(by_column)]
    leading = [column for column in columns[: table.text_columns] if column.widest]
    parts: list[list[_Column]] = [[]]
    for column in (column for column in columns[table.text_columns :] if column.widest):
        if parts[-1] and _length([each.narrowest for each in (*leading, *parts[-1], column)]) > width:
            parts.append([])
        parts[-1].append(column)
    return "\n\n".join(_drawn(leading + part, width) for part in parts)


def _length(widths: Iterable[int]) -> int:
    return sum(len(_INDENT) + width for width in widths)


def _drawn(columns: list[_Column], width: float) -> str:
    widths = {column: column.widest for column in columns}
    while _length(widths.values()) > width and any(widths[column] > column.narrowest for column in columns):
        widths[max(columns, key=lambda column: widths[column] - column.narrowest)] -= 1
    cells = ([column.lines(text, widths[column]) for text in column.texts] for column in columns)
    header, *rows = zip(*cells, strict=True)
    lines = [*zip_longest(*map(reversed, header))][::-1]  # A short header sits on the rule.
    lines.append(tuple("-" * each for each in widths.values()))
    lines += [line for row in rows for line in zip_longest(*row)]
    filled = (zip(line, widths.values(), strict=True) for line in lines)
    return "\n".join("".join(_INDENT + (piece or " " * each) for piece, each in line).rstrip() for line in filled)
