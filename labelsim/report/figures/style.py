"""One look for every figure, without touching the user's Matplotlib settings."""

import warnings
from collections.abc import Callable
from functools import wraps
from io import BytesIO
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler

P = ParamSpec("P")

PALETTE = [  # told apart by colour-blind readers too
    *("#0173b2", "#de8f05", "#029e73", "#cc78bc", "#949494"),
    *("#d55e00", "#56b4e9", "#ca9161", "#ece133", "#fbafe4"),
]
MISSED, FALSE_ALARMS, GOOD, NEUTRAL = PALETTE[5], PALETTE[0], PALETTE[2], "#c3c9d0"
_OTHER_SCRIPTS = {"Microsoft YaHei", "Noto Sans CJK JP"}
"""Fonts that may be installed, for names in scripts that Matplotlib's own lacks."""
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.axisbelow": True,
    "axes.edgecolor": "#cccccc",
    "axes.facecolor": "white",
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # left to Matplotlib, placing a title measures every tick again
    "figure.dpi": 130,
    "figure.facecolor": "white",
    "font.family": ["DejaVu Sans", *sorted(_OTHER_SCRIPTS & {*get_font_names()})],
    "font.size": 10,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "text.parse_math": False,  # a user's "$" stays a dollar sign
    "xtick.bottom": False,
    "ytick.left": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], "#262626"),
}


class _InlineFigure(Figure):
    """Shows in a notebook, as a plain figure does only once pyplot has drawn one."""

    def _repr_png_(self) -> bytes:
        return png(self)


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorate every function that draws a figure."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(STYLE):
            return draw(*args, **kwargs)

    return in_style


def panels(
    rows: int, columns: int, height: float = 3.0, **sharing: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its rows x columns axes. It needs no display. One column fits a phone."""
    figure = _InlineFigure(
        figsize=(min(9.5, 1.0 + 4.0 * columns), rows * height + 0.4),
        dpi=170 if rows == columns == 1 else None,
        layout="constrained",
    )
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def png(figure: Figure) -> bytes:
    """Drawn once, where `savefig` would draw it a first time only to lay it out."""
    image = BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        FigureCanvasAgg(figure).print_png(image)
    return image.getvalue()


def short(name: object, longest: int) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
