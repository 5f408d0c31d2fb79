"""The prevalence paper's figures, and the model beside real people."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from labelsim.report.figures.lines import METRIC_TITLES
from labelsim.report.figures.style import PALETTE, panels, styled

PUBLISHED_MARK: dict[str, Any] = {
    "marker": "D",
    "color": "black",
    "markersize": 5,
    "linestyle": "",
    "zorder": 5,
}


@styled
def bars(points: pd.DataFrame) -> Figure:
    """A panel per `metric`, a bar per `x` and `line`: `mean`, `low`, `high` and `published`."""
    metrics, xs, lines = (list(points[name].unique()) for name in ("metric", "x", "line"))
    figure, axes = panels(1, len(metrics), 3.2)
    width = 0.8 / len(lines)
    for (metric, line), rows in points.groupby(["metric", "line"], sort=False):
        plot, number = axes[0, metrics.index(metric)], lines.index(line)
        x = pd.Index(xs).get_indexer(rows["x"]) + width * (number + 0.5) - 0.4
        plot.bar(x, rows["mean"], width * 0.92, color=PALETTE[number])
        plot.vlines(x, rows["low"], rows["high"], color="0.25")
        plot.plot(x, rows["published"], **PUBLISHED_MARK)
        plot.set_xticks(range(len(xs)), [fill(name, 13) for name in xs])
        plot.set_ylabel(METRIC_TITLES[metric])
        plot.grid(axis="x", visible=False)
        if metric != "ece":
            plot.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    handles: list = [Patch(color=PALETTE[n], label=line) for n, line in enumerate(lines)]
    if points["published"].notna().any():
        handles.append(Line2D([], [], label="published", **PUBLISHED_MARK))
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


@styled
def marked(figure: Figure, marks: Mapping[int, list[tuple[float, float]]]) -> Figure:
    """Add published points to the panels with those numbers."""
    for panel, points in marks.items():
        figure.axes[panel].plot(*np.transpose(points), **PUBLISHED_MARK)
    return figure


@styled
def predicted_against_real(predictions: pd.DataFrame) -> Figure:
    """A panel per `data`, with `real` against `model` and `rival`."""
    groups = list(predictions.groupby("data", sort=False))
    figure, axes = panels(2, -(-len(groups) // 2), 2.8, sharex=True, sharey=True)
    top = 1.1 * predictions[["real", "model", "rival"]].to_numpy().max()
    for plot, (name, rows) in zip(axes.flat, groups, strict=False):
        plot.plot([0, top], [0, top], color="0.5", linestyle=":")
        plot.plot(
            rows["real"],
            rows["rival"],
            "x",
            color=PALETTE[1],
            label="a statistician's rival",
        )
        plot.plot(rows["real"], rows["model"], "o", color=PALETTE[0], label="labelsim")
        plot.set(title=name, xlabel="Real error rate", aspect="equal")
    for plot in axes[:, 0]:
        plot.set_ylabel("Predicted")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


@styled
def courses(by_titles: Mapping[tuple[str, str, str], pd.DataFrame]) -> Figure:
    """A panel per (title, x title, y title): `real` as dots and `model` as a line, per `line`."""
    figure, axes = panels(1, len(by_titles), 3.2)
    for plot, ((title, x, y), course) in zip(axes.flat, by_titles.items(), strict=True):
        for colour, (line, rows) in zip(PALETTE, course.groupby("line"), strict=False):
            plot.plot(rows["x"], rows["real"], "o", color=colour)
            plot.plot(rows["x"], rows["model"], color=colour, label=line)
        plot.set(title=title, xlabel=x, ylabel=y)
        plot.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        plot.legend()
    return figure
