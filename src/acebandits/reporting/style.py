"""The look of every plot. Nothing here needs a display or lasts beyond its `with` block."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from acebandits.errors import finite_number, require
from acebandits.reporting.formats import one_line

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LATER_COLORS = ("#882255", "#999933", "#888888")  # from Tol's muted scheme, for an eighth series and on
DASHES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "D", "P", "X", "p", "h", "*")  # triangles are kept for "higher than this"
INK, MUTED, RULE = "#1f2933", "#616e7c", "#e4e7eb"
WIDTH, NARROW = 6.4, 4.5  # In inches: of a figure by default, and under which it gets smaller type.

_SAVING: dict[Any, Any] = {
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "acebandits",  # or else ids are random, and the same plot gives different files
}
_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.fontsize": 8,
    **_SAVING,
}
# For a column of a paper, whose text is about 10 points.
_COMPACT: dict[Any, Any] = {"font.size": 8, "legend.fontsize": 7, "lines.linewidth": 1.2, "lines.markersize": 4}
# Matplotlib's own font has no Chinese, Japanese or Korean. These fill in where they are installed.
_WIDER_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# Matplotlib's settings belong to the process, so two threads must not swap them at once.
_swapping = threading.RLock()


@contextmanager
def figure(width: float = WIDTH, height: float = 3.4) -> Iterator["Figure"]:
    """A new figure of this size in inches. Draw on it inside the block; it can be saved afterwards."""
    with _styled():
        yield _paper_figure()(figsize=(width, height), layout="constrained")


@contextmanager
def drawing_on(axes: "Axes | None", height: float, width: float = WIDTH) -> Iterator["Axes"]:
    """The user's axes, or those of a new pyplot figure, which notebooks and `plt.show()` find."""
    with ExitStack() as on_failure:
        if axes is None:
            from matplotlib import pyplot

            width = finite_number(width, "the width")
            require(2 <= width <= 50, f"the width is {width:g}; give inches from 2 to 50, such as 3.25 for one column.")
            size = width, height if width >= NARROW else 0.72 * width
            # Outside the style, because a first figure loads the backend, whose settings must last.
            page = pyplot.figure(figsize=size, layout="constrained", facecolor="w", FigureClass=_paper_figure())
            on_failure.callback(pyplot.close, page)
            with _styled():
                axes = page.subplots()
        _lay_out(axes)
        with _styled(_COMPACT if is_narrow(axes) else None):
            if is_narrow(axes):  # The axes are older than these settings.
                axes.tick_params(labelsize=_COMPACT["legend.fontsize"], pad=2)
                for axis in axes.xaxis, axes.yaxis:
                    axis.label.set_fontsize(_COMPACT["font.size"])
            yield axes
        on_failure.pop_all()


def inches(axes: "Axes") -> tuple[float, float]:
    """Their width and height. Until the figure is laid out, these are rough."""
    return axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi


def is_narrow(axes: "Axes") -> bool:
    return inches(axes)[0] < 0.77 * NARROW  # Matplotlib starts by giving axes 77.5% of the width.


def make_room(axes: "Axes", height: float) -> None:
    """Add these inches to a figure that we made. The size of a user's figure is theirs."""
    if isinstance(page := axes.figure, _paper_figure()):
        page.set_figheight(page.get_figheight() + height)


def _lay_out(axes: "Axes") -> None:
    """Without a layout, a small figure cuts off its labels. One that the user has arranged is left alone."""
    from matplotlib.figure import Figure, SubplotParams

    page = axes.figure
    if not isinstance(page, Figure) or page.get_layout_engine():
        return
    if vars(page.subplotpars) == vars(SubplotParams()) and all(each.get_subplotspec() for each in page.axes):
        page.set_layout_engine("constrained")


@cache
def _paper_figure() -> "type[Figure]":
    """The class of our own figures, which keep our settings for saving wherever they are saved from."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    class PaperFigure(Figure):
        def savefig(self, *arguments: Any, **options: Any) -> None:
            with _swapping, rc_context(_SAVING):
                super().savefig(*arguments, **options)

    return PaperFigure


def line(index: int) -> dict[str, Any]:
    """The colour and dashes of the series at `index`, which also tell series apart in grey."""
    colors = COLORS + _LATER_COLORS
    return {"color": colors[index % len(colors)], "linestyle": DASHES[index % len(DASHES)]}


def plain(text: str, width: int = 40) -> str:
    """A user's name for a label, where it must not be read as mathematics."""
    return one_line(text, width).replace("$", r"\$")


def legend(
    axes: "Axes", artists: Sequence["Artist"], names: Sequence[str], width: int = 40, **options: Any
) -> "Legend":
    """A legend of users' names. Matplotlib would leave out one that starts with an underscore."""
    drawn = axes.legend(artists, ["name"] * len(names), **options)
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set_text(plain(name, width))
    return drawn


def render(drawing: "Figure", kind: str) -> bytes:
    """A figure as an "svg", "pdf" or "png" file; the same figure always gives the same bytes.

    An SVG leaves its text to the viewer, whose fonts cover more scripts than Matplotlib's.
    """
    file = io.BytesIO()
    with _styled({"svg.fonttype": "none"}), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        drawing.savefig(file, format=kind, metadata=_UNDATED.get(kind))
        drawing.set_layout_engine(None)  # Laying out takes most of the time, and serves every later format.
    return file.getvalue()


@contextmanager
def _styled(extra: dict[str, Any] | None = None) -> Iterator[None]:
    from cycler import cycler
    from matplotlib import font_manager, style

    installed = font_manager.get_font_names()
    fonts = ["sans-serif", *(font for font in _WIDER_FONTS if font in installed)]
    loaded = {"axes.prop_cycle": cycler(color=COLORS), "font.family": fonts}
    with _swapping, style.context(["default", _SETTINGS, loaded, extra or {}]):
        yield
