"""Figures for a plan: what each spend buys, and how single contests fall."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from labelsim.report.figures.lines import percent_tick
from labelsim.report.figures.style import PALETTE, panels, styled

_FRONTIER, _GIVEN, _PLAN, _LIMIT = PALETTE[0], PALETTE[1], PALETTE[2], PALETTE[3]


@styled
def frontier_figure(
    frontier: pd.DataFrame, given: pd.Series, budget: float | None, hold: float
) -> Figure:
    """The price of errors and the miss rate against spend. Hollow points break a limit."""
    figure, axes = panels(1, 2, 3.6, sharex=True)
    chosen, line = frontier[frontier["recommended"]], frontier[frontier["efficient"]]
    broken = line[line["limits_held"] < hold]
    for plot, metric in zip(axes[0], ("error_cost", "miss_rate"), strict=True):
        plot.plot(line["spend"], line[metric], "o-", color=_FRONTIER, label="frontier")
        if len(broken):
            hollow = {"color": _FRONTIER, "markerfacecolor": "white", "label": "breaks a limit"}
            plot.plot(broken["spend"], broken[metric], "o", **hollow)
        plot.plot(given["spend"], given[metric], "s", color=_GIVEN, ms=8, label="as given")
        plot.plot(chosen["spend"], chosen[metric], "*", color=_PLAN, ms=16, label="the plan")
        if budget:
            plot.axvline(budget, color=_LIMIT, linestyle="--", label="budget")
        plot.set_xlabel("Spend on answers, gold, prizes and reviews")
        top = 1.3 * pd.concat([frontier[metric], given[[metric]]]).max()
        plot.set_ylim(0, top if top > 0 else None)
    spends = pd.concat([frontier["spend"], given[["spend"]]])
    if 0 < 4 * spends.min() < spends.max():
        axes[0, 0].set_xscale("log")
        axes[0, 0].xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes[0, 0].xaxis.set_major_formatter("{x:,g}")
        axes[0, 0].xaxis.set_minor_formatter(NullFormatter())
    axes[0, 0].set_ylabel("Cost of errors")
    axes[0, 1].set_ylabel("Miss rate")
    axes[0, 1].yaxis.set_major_formatter(percent_tick)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


@styled
def contest_scatter(
    contests: pd.DataFrame, max_miss_rate: float | None, max_false_alarm_rate: float | None
) -> Figure:
    """A dot for each contest of each `plan`, the recommended one first."""
    figure, axes = panels(1, 2, 3.4)
    rates, money = axes[0]
    plans = contests.groupby("plan", sort=False)
    for (_, own), name, colour in zip(
        plans, ("the plan", "as given"), (_PLAN, _GIVEN), strict=True
    ):
        dots = {"color": colour, "alpha": 0.45, "markersize": 4, "markeredgewidth": 0}
        rates.plot(own["false_alarm_rate"], own["miss_rate"], "o", label=name, **dots)
        money.plot(own["spend"], own["error_cost"], "o", **dots)
    if max_miss_rate is not None:
        rates.axhline(max_miss_rate, color=_LIMIT, linestyle="--", label="limit on misses")
    if max_false_alarm_rate is not None:
        rates.axvline(max_false_alarm_rate, color=_LIMIT, linestyle=":", label="on false alarms")
    rates.set(xlabel="False-alarm rate", ylabel="Miss rate")
    for axis in (rates.xaxis, rates.yaxis):
        axis.set_major_formatter(percent_tick)
    money.set(xlabel="Spend", ylabel="Cost of errors")
    for plot in (rates, money):
        plot.update_datalim([(0, 0)])
        plot.autoscale_view()
    figure.legend(loc="outside lower center", ncols=4, markerscale=1.8)
    return figure
