"""Figures about a log of many classes: its confusions and its workers."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from labelsim.report.figures.style import PALETTE, panels, styled

_MOST_WORKERS = 500
_LONGEST_NAME = 14


@styled
def confusions(answers: pd.DataFrame, labels: pd.DataFrame) -> Figure:
    """Shaded by each row's errors, since the right answers would outshine them."""
    figure, (axes,) = panels(1, 2, min(2.6 + 0.15 * len(labels), 4.6))
    names = [_short(str(name)) for name in labels.index]
    tables = {"Answer (% of the class's answers)": 100 * answers, "Label (tasks)": labels}
    for plot, (title, table) in zip(axes, tables.items(), strict=True):
        values = np.nan_to_num(table.to_numpy())
        errors = np.where(np.eye(len(values), dtype=bool), 0, values)
        sns.heatmap(
            errors,
            annot=np.where(values >= 0.5, np.char.mod("%.0f", values), ""),
            fmt="",
            annot_kws={"size": min(9, 100 / len(values))},
            cmap="Oranges",
            vmin=0,
            vmax=max(errors.max(), 1),
            cbar=False,
            linewidths=0.5,
            xticklabels=names,
            yticklabels=names,
            ax=plot,
        )
        plot.set(xlabel=title, ylabel="Class")
        plot.tick_params("x", labelrotation=90 * (sum(map(len, names)) > 32))
        plot.tick_params("y", labelrotation=0)
    return figure


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


@styled
def workers(table: pd.DataFrame) -> Figure:
    shown = table.dropna(subset="accuracy").nlargest(_MOST_WORKERS, "answers")
    figure, ((plot,),) = panels(1, 1, 3.2)
    for flagged, group in shown.groupby(shown["flag"] != ""):
        colour, label = (PALETTE[3], "Flagged") if flagged else (PALETTE[0], "Not flagged")
        plot.scatter(
            group["answers"], group["accuracy"], 22, color=colour, alpha=0.6, lw=0, label=label
        )
    plot.set(xscale="log", xlabel="Answers given", ylabel="Accuracy", ylim=(-0.04, 1.04))
    plot.set_xlim(0.8, 1.5 * shown["answers"].max())
    plot.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    plot.yaxis.set_major_formatter(PercentFormatter(1))
    plot.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
