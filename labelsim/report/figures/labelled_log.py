"""Figures about one log: the trade-off between its errors, its workers, and their drift."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from labelsim.report.figures.lines import METRIC_TITLES
from labelsim.report.figures.style import PALETTE, panels, styled

_MOST_WORKERS = 500


@styled
def trade_off(curve: pd.DataFrame, threshold: float) -> Figure:
    figure, ((by_threshold, against),) = panels(1, 2)
    for rate in ("miss_rate", "false_alarm_rate"):
        by_threshold.plot(curve["threshold"], curve[rate], label=METRIC_TITLES[rate])
    by_threshold.axvline(threshold, color="0.3", linestyle=":", label="In use")
    by_threshold.set(xlabel="Threshold", ylabel="Expected rate", xlim=(0, 1), ylim=(0, 1))
    by_threshold.legend()
    chosen = curve[curve["threshold"] == threshold]
    against.plot(curve["false_alarm_rate"], curve["miss_rate"], color=PALETTE[2])
    against.plot(chosen["false_alarm_rate"], chosen["miss_rate"], "o", color="0.2", label="In use")
    against.set(xlabel=METRIC_TITLES["false_alarm_rate"], ylabel=METRIC_TITLES["miss_rate"])
    against.legend()
    for axis in (by_threshold.yaxis, against.xaxis, against.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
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
    """The busiest workers' recall against their false alarms; a dot's area follows its answers."""
    measured = table.dropna(subset=["recall", "false_alarm_rate"])
    shown = measured.nlargest(_MOST_WORKERS, "answers")
    figure, ((plot,),) = panels(1, 1, 3.6)
    plot.plot([0, 1], [0, 1], color="0.5", linestyle=":", label="Guessing")
    for flagged, group in shown.groupby(shown["flag"] != ""):
        colour, label = (PALETTE[3], "Flagged") if flagged else (PALETTE[0], "Not flagged")
        area = 8 + 160 * group["answers"] / shown["answers"].max()
        rates = group["false_alarm_rate"], group["recall"]
        plot.scatter(*rates, area, color=colour, alpha=0.6, linewidths=0, label=label)
    widest = min(1.1 * shown["false_alarm_rate"].to_numpy().max(initial=0.1), 1.03)
    plot.set(xlim=(-0.03 * widest, widest), ylim=(-0.04, 1.04))
    plot.set(xlabel=METRIC_TITLES["false_alarm_rate"], ylabel="Recall (positives caught)")
    if len(shown) < len(measured):
        plot.set_title(f"The {len(shown)} busiest workers")
    for axis in (plot.xaxis, plot.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    plot.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


@styled
def trend(curve: pd.DataFrame, x_title: str) -> Figure:
    figure, (axes,) = panels(1, 2, 2.7)
    titles = {"criterion": METRIC_TITLES["criterion"], "sensitivity": "Sensitivity (d')"}
    for plot, (name, title) in zip(axes, titles.items(), strict=True):
        plot.plot(curve["x"], curve[name], "o-", markersize=4)
        plot.fill_between(curve["x"], curve[f"{name}_low"], curve[f"{name}_high"], alpha=0.15, lw=0)
        plot.set(xlabel=x_title, ylabel=title)
    return figure
