"""Figures of active learning and of hiding attributes."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from labelsim.analysis.active.display import mislabelling_probability
from labelsim.report.figures.lines import legend, percent_tick
from labelsim.report.figures.style import PALETTE, panels, styled

Colours = Mapping[object, str]

POINTS = "Points of mean accuracy"


@styled
def learning_lines(
    points: pd.DataFrame, y_title: str, colours: Colours, columns: int = 3, share_y: bool = True
) -> Figure:
    """A plot per `panel`. `points` has the columns panel, line, x, mean, low and high."""
    names = list(dict.fromkeys(points["panel"]))
    columns = min(len(names), columns)
    rows = -(-len(names) // columns)
    figure, axes = panels(rows, columns, 3.2 if rows == 1 else 2.4, sharey=share_y)
    for plot, name in zip(axes.flat, names, strict=False):
        for line, curve in points[points["panel"] == name].groupby("line", sort=False):
            colour = colours[line]
            plot.plot(curve["x"], curve["mean"], color=colour)
            band = curve["low"].clip(0, 1), curve["high"].clip(0, 1)
            plot.fill_between(curve["x"], *band, color=colour, alpha=0.15, lw=0)
        plot.set(title=fill(str(name), 124 // columns - 12), xscale="log")
        plot.xaxis.set_major_formatter("{x:g}")
        plot.xaxis.set_major_locator(LogLocator(subs=(1, 3) if columns > 2 else (1, 2, 5)))
        plot.xaxis.set_minor_locator(NullLocator())
        plot.yaxis.set_major_formatter(percent_tick)
    for plot in axes.flat[len(names) :]:
        plot.remove()
    for plot in axes.flat[len(names) - columns : len(names)]:
        plot.set_xlabel("Tasks labelled")
    for plot in axes[:, 0]:
        plot.set_ylabel(y_title)
    legend(figure, points, colours)
    return figure


@styled
def gain_dots(gains: pd.DataFrame, x_title: str, colours: Colours) -> Figure:
    """A row per `name` and a dot per `line`. `gains` also has the columns gain, low and high."""
    names = pd.Index(gains["name"].unique())
    figure, axes = panels(1, 1, 0.9 + 0.3 * len(names))
    figure.set_figwidth(9.5)
    plot = axes[0, 0]
    plot.axvline(0, color="0.4", linewidth=0.8)
    for number, (line, rows) in enumerate(gains.groupby("line", sort=False)):
        y = names.get_indexer(rows["name"]) + 0.6 * ((number + 0.5) / len(colours) - 0.5)
        plot.hlines(y, rows["low"], rows["high"], color=colours[line])
        plot.plot(rows["gain"], y, "o", color=colours[line], markersize=4, label=line)
    plot.set_yticks(range(len(names)), names)
    plot.set(xlabel=x_title, ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside lower center", ncols=len(colours))
    return figure


@styled
def specification_curve(
    readings: pd.DataFrame, choices: Mapping[str, Sequence[object]], colours: Colours
) -> Figure:
    """Readings in order of gain, above the choices that make each. The first is the default.

    `readings` has the columns line, gain, low and high, and one for each choice.
    """
    values = [(choice, value) for choice in choices for value in choices[choice]]
    figure, axes = panels(2, 1, 3.7, sharex=True, height_ratios=(2, 3))
    figure.set_figwidth(9.5)
    curve, grid = axes[:, 0]
    placed = readings.assign(x=readings["gain"].rank(method="first"))
    curve.axhline(0, color="0.4", linewidth=0.8)
    for line, rows in placed.groupby("line"):
        curve.vlines(rows["x"], rows["low"], rows["high"], color=colours[line], alpha=0.3, lw=1)
        curve.plot(rows["x"], rows["gain"], ".", color=colours[line], label=line)
        for y, (choice, value) in enumerate(values):
            grid.vlines(
                rows["x"][rows[choice] == value], y - 0.35, y + 0.35, color=colours[line], lw=1
            )
    curve.plot(*placed.iloc[0][["x", "gain"]], "kD", label="the default reading")
    curve.set_ylabel(POINTS)
    curve.legend(ncols=3, loc="lower right")
    grid.set_yticks(range(len(values)), [f"{choice} = {value}".lower() for choice, value in values])
    grid.set(xlabel="Readings, in order of drop-out's gain", ylim=(len(values) - 0.5, -0.5))
    grid.grid(False)
    for end in np.cumsum([len(options) for options in choices.values()]):
        grid.axhline(end - 0.5, color="0.8", linewidth=0.6)
    return figure


@styled
def mislabelling_surface(threshold: float) -> Figure:
    """The drop-out rule's formula over two deviations, and slices of it."""
    figure, axes = panels(1, 2, 3.4)
    surface, slices = axes[0]
    deviations = np.linspace(0, 10, 301)
    chance = mislabelling_probability(deviations, deviations[:, None])
    shading = surface.imshow(chance, origin="lower", extent=(0, 10, 0, 10), cmap="magma_r")
    surface.contour(deviations, deviations, chance, [threshold], colors="white", linestyles="--")
    surface.set(title="Chance of a wrong label", xlabel="Deviation a", ylabel="Deviation b")
    surface.grid(False)
    figure.colorbar(shading, ax=surface)
    for colour, b in zip(PALETTE, (1, 3, 5), strict=False):
        chances = mislabelling_probability(deviations, b)
        slices.plot(deviations, chances, color=colour, label=f"b = {b}")
    slices.axhline(threshold, color="0.4", linestyle="--")
    slices.set(xlabel="Deviation a", ylabel="Chance of a wrong label")
    slices.legend(ncols=3, loc="upper right")
    return figure
