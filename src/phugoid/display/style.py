"""The look of every figure. Matplotlib loads only when one is drawn."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from phugoid.display.colours import COLOURS, GRID, INK, MUTED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DPI = 130
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a user's $x^$ stays text
    "text.usetex": False,
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "grid.color": GRID,
    "text.color": INK,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 1.6,
    "legend.edgecolor": GRID,
    "legend.framealpha": 0.9,
    "legend.fontsize": 9,
    "savefig.dpi": _DPI,
}


@contextlib.contextmanager
def new_figure(size: tuple[float, float], make: Callable[..., Figure]) -> Iterator[Figure]:
    """Yield an empty figure, with phugoid's style in force while it is drawn."""
    import matplotlib

    # Made first: pyplot may set a notebook up just then, and leaving the style would undo that.
    figure = make(figsize=size, layout="constrained")
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield figure


def as_png(draw: Callable[[Figure], object], size: tuple[float, float]) -> bytes:
    """Draw a figure, and return its picture."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with new_figure(size, Figure) as figure, io.BytesIO() as image:
        figure.set_dpi(_DPI)
        canvas = FigureCanvasAgg(figure)
        draw(figure)
        for axes in figure.axes:
            if not axes.get_title("left"):
                axes.set_title("", y=1)  # or each pass measures the axes to find room for one
        # Left to savefig, the layout would cost a second drawing of everything.
        if layout := figure.get_layout_engine():
            layout.execute(figure)
        figure.set_layout_engine("none")
        canvas.print_png(image, metadata={"Software": None})  # type: ignore[no-untyped-call]
        return image.getvalue()


def show_figure(draw: Callable[[Figure], object], size: tuple[float, float]) -> Figure:
    """Return a figure that notebooks show once, as does ``matplotlib.pyplot.show()``."""
    from phugoid.display.notebook import open_figure

    with new_figure(size, open_figure) as figure:
        draw(figure)
    return figure


def in_legend(name: str) -> str:
    """Return a user's name as a label. Matplotlib would leave out one that starts with ``_``."""
    return f"\N{ZERO WIDTH SPACE}{name}" if name.startswith("_") else name


def logarithmic(axes: Axes, which: str = "y") -> None:
    """Make ``"x"``, ``"y"`` or ``"xy"`` logarithmic, with labels in plain text."""
    from matplotlib.ticker import FuncFormatter, LogFormatter

    for name in which:
        getattr(axes, f"set_{name}scale")("log")
        axis = getattr(axes, f"{name}axis")
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(LogFormatter(labelOnlyBase=False, minor_thresholds=(1, 0.4)))
