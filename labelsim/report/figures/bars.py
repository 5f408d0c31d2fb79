"""The figure that most reports open with: a few bars, each under its own words."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from labelsim.report.figures.style import panels, styled

_LINE = 0.175
"""Inches for a line of text, which is the unit of the vertical axis."""


class Bar(NamedTuple):
    name: str
    lengths: Sequence[float]
    """Of its segments."""
    note: str = ""
    """Written after the bar."""
    interval: tuple[float, float] | None = None
    chosen: bool = False


@styled
def named_bars(
    bars: Sequence[Bar], colours: Mapping[str, str], x_title: str | None = "", legend: bool = True
) -> Figure:
    """`colours` names the segments; one alone needs no legend. No `x_title` means no scale."""
    legend &= len(colours) > 1
    names = [fill(bar.name, 54 if bar.chosen else 62, max_lines=3, placeholder="…") for bar in bars]
    places = np.cumsum([name.count("\n") + 2.5 for name in names]) - 0.75
    lengths = np.nan_to_num([bar.lengths for bar in bars])
    stops = lengths.cumsum(axis=1)
    ends = np.fmax(stops[:, -1], [bar.interval[1] if bar.interval else 0 for bar in bars])
    figure, ((plot,),) = panels(1, 1, _LINE * places[-1] + 0.3 + 0.25 * legend)
    for (name, colour), length, stop in zip(colours.items(), lengths.T, stops.T, strict=True):
        plot.barh(places, length, 0.95, stop - length, color=colour, label=name)
    for bar, name, y, end in zip(bars, names, places, ends, strict=True):
        plot.text(0, y - 0.58, name, va="bottom", weight="bold" if bar.chosen else "normal")
        plot.text(end, y + 0.05, f" {bar.note}", va="center", size=9, color="0.3")
        if bar.interval:
            plot.plot(bar.interval, [y, y], "|-", color="0.15", linewidth=1.2)
    for text in plot.texts:
        text.set_in_layout(False)
    room = np.clip([0.97 - 0.0145 * len(bar.note) for bar in bars], 0.3, 1)
    plot.set(xlim=(0, (ends / room).max() or 1), ylim=(places[-1] + 0.8, 0), xlabel=x_title or "")
    plot.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    plot.xaxis.set_major_formatter("{x:,.10g}")
    plot.set_yticks([])
    plot.xaxis.set_visible(x_title is not None)
    plot.grid(False)
    plot.spines["left"].set_visible(False)
    if legend:
        figure.legend(loc="outside lower center", ncols=3, handlelength=1, borderpad=0)
    return figure
