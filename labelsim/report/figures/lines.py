"""Grids of line plots, drawn from means and ranges that are already computed."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from labelsim.report.figures.style import PALETTE, panels, styled

METRIC_TITLES = {
    "miss_rate": "Miss rate",
    "false_alarm_rate": "False-alarm rate",
    "error_where_assistant_right": "Errors, assistant right",
    "error_where_assistant_wrong": "Errors, assistant wrong",
    "ece": "Calibration error (ECE)",
    "criterion": 'Lean toward "no" (criterion)',
    "judgments_per_task": "Answers per task",
    "cost": "Total cost",
}
_MOST_MARKERS = 15


def colours_for(names: Sequence[object]) -> dict[object, str]:
    spectrum = map(to_hex, colormaps["turbo"](np.linspace(0, 1, len(names))))
    palette = PALETTE if len(names) <= len(PALETTE) else spectrum
    return dict(zip(names, palette, strict=False))


@styled
def metric_lines(
    points: pd.DataFrame,
    metrics: Sequence[str],
    x_title: str,
    colours: Mapping[object, str],
    log_x: bool = False,
    x_name: Callable[[float], str] = "{:g}".format,
) -> Figure:
    """A column per metric and a row per `panel`, with a line per `line` and its band.

    `points` has the columns metric, panel, line, x, mean, low and high.
    """
    rows = list(dict.fromkeys(points["panel"]))
    figure, axes = panels(len(rows), len(metrics), 2.6, sharex=True, sharey="col")
    if len(metrics) == 1:
        figure.set(size_inches=(8, 3.1 * len(rows)), dpi=130)
    height = figure.get_figheight()
    categories = None if pd.api.types.is_numeric_dtype(points["x"]) else points["x"].unique()
    for (panel, metric, line), rows_of in points.groupby(["panel", "metric", "line"], sort=False):
        if metric in metrics:
            plot = axes[rows.index(panel), metrics.index(metric)]
            if categories is None:
                _line(plot, rows_of.sort_values("x"), colours[line])
            else:
                nudge = 0.5 * ((list(colours).index(line) + 0.5) / len(colours) - 0.5)
                _dots(
                    plot,
                    rows_of,
                    pd.Index(categories).get_indexer(rows_of["x"]) + nudge,
                    colours[line],
                )
    for (row, column), plot in np.ndenumerate(axes):
        metric = metrics[column]
        plot.set_ylabel(METRIC_TITLES.get(metric, metric.replace("_", " ").capitalize()))
        if column == 0:
            plot.set_title(_wrapped(rows[row], 100), loc="left", fontweight="bold")
        plot.locator_params("y", nbins=4)
        is_rate = metric.endswith("_rate") or metric.startswith("error_")
        if is_rate:
            plot.yaxis.set_major_formatter(percent_tick)
        if is_rate or metric == "ece":
            plot.set_ylim(0, min(plot.get_ylim()[1], 1.02))
    for plot in axes[-1]:
        plot.set_xlabel(_wrapped(x_title, 32 if len(metrics) > 2 else 48))
        if log_x:
            plot.set_xscale("log")
            plot.xaxis.set_minor_locator(NullLocator())
        plot.xaxis.set_major_formatter(partial(_tick, x_name))
        if categories is not None:
            plot.set_xticks(range(len(categories)), [_wrapped(name, 22) for name in categories])
            plot.set_xlim(-0.5, len(categories) - 0.5)
            if sum(len(str(name)) for name in categories) > 24:
                plot.tick_params("x", labelrotation=90)
                figure.set_figheight(height + 1.4)
        elif not log_x and points["x"].nunique() <= 8:
            plot.set_xticks(points["x"].unique())
            plot.tick_params("x", labelsize=8.5)
    legend(figure, points, colours)
    return figure


@styled
def calibration_lines(points: pd.DataFrame, colours: Mapping[object, str]) -> Figure:
    """A square per `panel`. `points` has the columns panel, line, predicted and observed."""
    names = list(dict.fromkeys(points["panel"]))
    columns = min(len(names), 3)
    figure, axes = panels(-(-len(names) // columns), columns, 3.4, sharex=True, sharey=True)
    for plot in axes.flat[len(names) :]:
        plot.remove()
    for plot, name in zip(axes.flat, names, strict=False):
        plot.plot([0, 1], [0, 1], color="0.5", linestyle=":")
        for line, curve in points[points["panel"] == name].groupby("line", sort=False):
            plot.plot(
                curve["predicted"], curve["observed"], "o-", color=colours[line], markersize=4
            )
        plot.set(title=_wrapped(name, 36), xlabel="Probability given")
    for plot in axes[:, 0]:
        plot.set_ylabel("Share truly positive")
    legend(figure, points, colours)
    return figure


def percent_tick(share: float, _: object) -> str:
    return f"{100 * share:g}%"


def _tick(name: Callable[[float], str], x: float, _: object) -> str:
    return name(round(float(x), 12))


def _line(plot: Axes, points: pd.DataFrame, colour: str) -> None:
    marker = "o" if len(points) <= _MOST_MARKERS else None
    plot.plot(points["x"], points["mean"], color=colour, marker=marker, markersize=4)
    plot.fill_between(points["x"], points["low"], points["high"], color=colour, alpha=0.15, lw=0)


def _dots(plot: Axes, points: pd.DataFrame, x: np.ndarray, colour: str) -> None:
    plot.vlines(x, points["low"], points["high"], color=colour)
    plot.plot(x, points["mean"], "o", color=colour, markersize=5)


def legend(figure: Figure, points: pd.DataFrame, colours: Mapping[object, str]) -> None:
    drawn = set(points["line"])
    letters = int(12 * figure.get_figwidth())
    names = {_wrapped(name, letters - 8): one for name, one in colours.items() if name in drawn}
    handles = [Line2D([], [], color=colour, marker="o", markersize=4) for colour in names.values()]
    columns = np.clip(letters // (max(map(len, names)) + 6), 1, len(names))
    figure.legend(handles, names, loc="lower center", ncols=columns, borderaxespad=0)
    # With the legend's room known, one pass of layout does, where the usual engine takes two.
    room = 0.1 + 0.22 * np.ceil(sum(name.count("\n") + 1 for name in names) / columns)
    height = figure.get_figheight() + room
    figure.set_figheight(height)
    figure.set_layout_engine("tight", pad=0.5, rect=(0, room / height, 1, 1))


def _wrapped(name: object, width: int) -> str:
    return fill(str(name), width, max_lines=3, placeholder="...")
