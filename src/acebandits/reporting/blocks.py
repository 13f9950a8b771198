"""What a report is made of. All text is shown as it is, never as markup, so it may hold users' names."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from acebandits.reporting import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str
    meaning: str = ""  # Explains the heading's term, in words that could follow a colon.


@dataclass(frozen=True)
class _Text:
    text: str


class Finding(_Text):
    """The conclusion, which a page makes stand out."""


class Caution(_Text):
    """A paragraph that the reader must not miss."""


class Code(_Text):
    """Text to copy, which is never wrapped."""


@dataclass(frozen=True)
class Notes:
    """Short items, one to a line."""

    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """The first `text_columns` columns are text, as is a column of remarks with no header. The rest are numbers."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1

    def is_text(self, column: int) -> bool:
        return column < self.text_columns or not self.headers[column]


@dataclass(frozen=True)
class Plot:
    """A figure. `draw` is given an empty one in our style, and only when a page needs it."""

    draw: Callable[["Figure"], object]
    caption: str
    name: str = ""  # Of its files beside the page. Without a name it has none.
    height: float = 3.4  # In inches.
    width: float = 6.4

    @cached_property
    def figure(self) -> "Figure":
        with style.figure(self.width, self.height) as figure:
            self.draw(figure)
        return figure

    @cached_property
    def svg(self) -> bytes:
        return style.render(self.figure, "svg")


@dataclass(frozen=True)
class Details:
    """Blocks that a page has room for and a terminal has not. They are made only for a page."""

    make: Callable[[], Iterable["Block"]]


# A bare string is a paragraph.
Block = str | Heading | Finding | Caution | Notes | Code | Table | Plot | Details
