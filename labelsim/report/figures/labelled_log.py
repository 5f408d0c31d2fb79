"""Figures about one log: its errors, its workers, and their drift."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter
from scipy.special import logit

from labelsim.report.figures.lines import METRIC_TITLES
from labelsim.report.figures.style import FALSE_ALARMS, MISSED, panels, short, styled
from labelsim.report.numerals import count

NAMED_WORKERS = 8
_FARTHEST = 1e-9
"""How near to 0 or 1 a threshold can be drawn."""


@styled
def trade_off(errors: pd.DataFrame, threshold: float) -> Figure:
    """`errors` counts `missed` and `false_alarms` by threshold.

    The axis is in log-odds, so that a rare event's threshold stands clear of the edge.
    """
    figure, ((plot,),) = panels(1, 1, 2.8)
    x = logit(errors.index.to_numpy().clip(_FARTHEST, 1 - _FARTHEST))
    at, used = x[errors.index.get_loc(threshold)], errors.loc[threshold]
    plot.axvline(at, color="0.3", linestyle=":")
    left, right = min(-4.8, at - 2.5), max(2.5, at + 2.5)
    side = 1 if at < (left + right) / 2 + 1 else -1
    for name, colour in {"missed": MISSED, "false_alarms": FALSE_ALARMS}.items():
        words = "positives missed" if name == "missed" else "false alarms"
        plot.plot(x, errors[name], color=colour, linewidth=2, label=words.capitalize())
        plot.plot(at, used[name], "o", color=colour, markersize=7, clip_on=False, zorder=4)
        plot.annotate(
            count(used[name]),
            (at, used[name]),
            (7 * side, 8 if used.idxmax() == name or used[name] < 1 else -8),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            color=colour,
            weight="bold",
            bbox={"color": "white", "alpha": 0.85, "pad": 1},
        )
    plot.set_yscale("symlog", linthresh=1, linscale=0.4)
    ticks = [t for t in (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999) if abs(logit(t) - at) > 1.1]
    labels = [*(f"{100 * tick:g}%" for tick in ticks), f"{100 * threshold:.3g}%\nin use"]
    plot.set_xticks([*logit(ticks), at], labels)[-1].label1.set_weight("bold")
    plot.set(
        xlim=(left, right),
        ylim=(-0.4, 2 * max(errors[(left < x) & (x < right)].max().max(), 1)),
        ylabel="Tasks",
    )
    plot.set_xlabel("Threshold: the chance above which a task is called positive", size=9)
    plot.yaxis.set_major_formatter("{x:,.0f}")
    plot.yaxis.set_minor_locator(NullLocator())
    figure.legend(loc="outside upper center", ncols=2, borderpad=0)
    return figure


@styled
def calibration(bins: dict[str, pd.DataFrame], observed: str) -> Figure:
    """A panel for each set of tasks, in which a dot's area follows its tasks."""
    figure, (axes,) = panels(1, len(bins), 3.4)
    for plot, (name, points) in zip(axes, bins.items(), strict=True):
        plot.plot([0, 1], [0, 1], color="0.5", linestyle=":")
        area = 6 + 300 * points["tasks"] / points["tasks"].max()
        plot.scatter(points["predicted"], points["observed"], area, alpha=0.7, linewidths=0)
        plot.set(title=name, xlabel="Probability given", ylabel=observed)
        plot.set(xlim=(-0.07, 1.07), ylim=(-0.07, 1.07), aspect="equal")
    return figure


@styled
def workers(table: pd.DataFrame) -> Figure:
    """Positives caught against false alarms."""
    figure, ((plot,),) = panels(1, 1, 3.4)
    shown = _worker_dots(plot, table, "false_alarm_rate", "recall")
    plot.plot([0, 1], [0, 1], color="0.5", linestyle=":", label="Guessing")
    widest = min(1.2 * shown["false_alarm_rate"].to_numpy().max(initial=0.1), 1.04)
    plot.set(xlim=(-0.04 * widest, widest), xlabel="Negatives called positive (false alarms)")
    plot.set_ylabel("Positives caught")
    plot.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper center", ncols=3, borderpad=0, columnspacing=1)
    return figure


@styled
def class_workers(table: pd.DataFrame) -> Figure:
    """Accuracy against answers given."""
    figure, ((plot,),) = panels(1, 1, 3.2)
    shown = _worker_dots(plot, table, "answers", "accuracy")
    plot.set(xscale="log", xlabel="Answers given", ylabel="Answers that are right")
    plot.set_xlim(0.8, 2 * shown["answers"].max())
    plot.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(loc="outside upper center", ncols=2, borderpad=0)
    return figure


def _worker_dots(plot: Axes, table: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """A dot's area follows its answers. Dots shrink and fade as they crowd, and few are named."""
    shown = table.dropna(subset=[x, y])
    room = np.clip(np.sqrt(40 / max(len(shown), 1)), 0.15, 1)
    for flagged, group in shown.groupby(shown["flag"] != ""):
        plot.scatter(
            group[x],
            group[y],
            room * (15 + 110 * group["answers"] / shown["answers"].max()),
            color=MISSED if flagged else FALSE_ALARMS,
            alpha=0.8 if flagged else 0.15 + 0.5 * room,
            linewidths=0,
            label=f"{'Flagged' if flagged else 'Not flagged'} ({len(group):,})",
        )
    if len(shown) <= NAMED_WORKERS:
        for name, *place in shown[["worker", x, y]].itertuples(index=False):
            plot.annotate(short(name, 14), place, (7, -3), textcoords="offset points", size=8)
    plot.set_ylim(-0.04, 1.04)
    plot.yaxis.set_major_formatter(PercentFormatter(1))
    return shown


@styled
def trend(curve: pd.DataFrame, x_title: str) -> Figure:
    figure, (axes,) = panels(1, 2, 2.7)
    titles = {"criterion": METRIC_TITLES["criterion"], "sensitivity": "Skill (d')"}
    for plot, (name, title) in zip(axes, titles.items(), strict=True):
        plot.plot(curve["x"], curve[name], "o-", markersize=4)
        plot.fill_between(curve["x"], curve[f"{name}_low"], curve[f"{name}_high"], alpha=0.15, lw=0)
        plot.set(xlabel=x_title, ylabel=title)
    return figure


@styled
def confusions(answers: pd.DataFrame, labels: pd.DataFrame) -> Figure:
    """Shaded by each row's errors, since the right answers would outshine them."""
    figure, (axes,) = panels(1, 2, min(2.6 + 0.15 * len(labels), 4.6))
    names, size = [short(name, 14) for name in labels.index], min(9, 100 / len(labels))
    tables = {"Answer (% of the class's answers)": 100 * answers, "Label (tasks)": labels}
    for plot, (title, table) in zip(axes, tables.items(), strict=True):
        values = np.nan_to_num(table.to_numpy())
        errors = np.where(np.eye(len(values), dtype=bool), 0, values)
        plot.imshow(errors, cmap="Oranges", vmin=0, vmax=1.6 * max(errors.max(), 1), aspect="auto")
        for row, column in np.argwhere(values >= 0.5):
            number = f"{values[row, column]:.0f}"
            plot.text(column, row, number, ha="center", va="center", size=size, in_layout=False)
        plot.set_xticks(range(len(names)), names, rotation=90 * (sum(map(len, names)) > 32))
        plot.set_yticks(range(len(names)), names)
        plot.set(xlabel=title, ylabel="Class")
        plot.grid(False)
    return figure
