"""How errors move through a schedule of blocks, and through the periods of a changing stream."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval
from labelsim.engine.results import RunTables
from labelsim.report.figures.lines import colours_for, metric_lines
from labelsim.report.names import capital, method_name
from labelsim.report.numerals import percent
from labelsim.report.page import Part
from labelsim.report.run.ranking import Choice, arm_name, ranking
from labelsim.report.run.sweeps import ERRORS, MOST_PANELS, method_lines

MOST_ARMS = 6
LEAST_SHARE = 0.1
"""Of the busiest block's production answers, for a block to be drawn."""


def schedule_findings(results: RunTables) -> Iterator[str]:
    for arm, curve in _schedules(results).groupby("arm"):
        # Most of the labels are made in this block.
        block = curve[curve["metric"] == "answers"].groupby("block")["mean"].sum().idxmax()
        own = curve[curve["block"] == block].pivot(index="at", columns="metric", values="mean")
        misses, false_alarms = (own.reindex(columns=ERRORS)[rate].dropna() for rate in ERRORS[:2])
        if len(misses) and len(false_alarms):
            course = (
                f"s ({percent(misses.iloc[0])} in the first of {len(misses)} "
                f"and {percent(misses.iloc[-1])} in the last)"
            )
            yield (
                f"{_with(results, arm)}one person misses {percent(misses.mean())} of positives in "
                f"the {block!r} block{course * (len(misses) > 1)}, and raises false alarms on "
                f"{percent(false_alarms.mean())} of negatives.{_against_first(results, arm)}"
            )
    if (periods := _periods(results)) is not None:
        best = Choice(*ranking(results).index[0])
        rows = periods.query("arm == @best.arm and stage == 'crowd' and method == @best.method")
        misses = rows[rows["metric"] == "miss_rate"].set_index("at")["mean"]
        prevalences = results.arms[best.arm].scenario.tasks.periods
        if len(misses) > 1:
            fewest, most = (
                f"{percent(misses[at])} in period {at} ({percent(prevalences[at - 1])} positive)"
                for at in (misses.idxmin(), misses.idxmax())
            )
            labels = f"{_with(results, best.arm)}the {method_name(best.method)}"
            yield f"{labels} misses from {fewest} to {most}."


def schedule_parts(results: RunTables) -> Iterator[Part]:
    if not (curve := _schedules(results)).empty:
        names = curve["arm"].map(lambda arm: capital(arm_name(results, arm)) or "One person")
        ends = curve["mean"].where(curve["metric"] == "last_trial").round()
        x = ends.groupby([curve["arm"], curve["block"], curve["at"]]).transform("max")
        points = curve.assign(panel=curve["block"], line=names, x=x)
        # The few production tasks in a burst of gold would draw only noise.
        answers = curve[curve["metric"] == "answers"].groupby("block")["mean"].sum()
        busy = answers.index[answers >= LEAST_SHARE * answers.max()]
        points = points[points["metric"].isin(ERRORS) & points["block"].isin(busy)]
        points = points[points["panel"].isin(points["panel"].unique()[:MOST_PANELS])]
        colours = colours_for(names.unique().tolist())
        text = (
            "People's errors on production tasks, each time that they meet a block, with the 95% "
            "interval of the mean. Only those who stay reach the later blocks; curves/schedule.csv "
            "says how many, and also has the blocks that hold few production tasks."
        )
        if not points.empty:
            figure = metric_lines(points, ERRORS[:2], "Trial at which the block ends", colours)
            yield Part("Block by block", [text], {"schedule": figure})
    if (periods := _periods(results)) is not None:
        by_cost = ranking(results).index.get_level_values("arm").unique()
        points = periods[periods["arm"].isin(by_cost[by_cost.isin(periods["arm"])][:MOST_PANELS])]
        points = points.assign(
            panel=points["arm"].map(lambda arm: capital(arm_name(results, arm))),
            line=method_lines(points).where(points["stage"] == "crowd", "one person"),
            x=points["at"],
        )
        figure = metric_lines(points, ERRORS, "Period", colours_for(points["line"].unique()))
        text = (
            "The labels are made from the whole contest, and scored on each period's tasks. "
            "Bands are 95% intervals of the mean."
        )
        yield Part("As the stream changes", [text], {"periods": figure})


def _schedules(results: RunTables) -> pd.DataFrame:
    """Of the first few arms with blocks in a set order, if a block comes round in any arm."""
    if (curve := results.curves_by_arm.get("schedule")) is None:
        return pd.DataFrame(columns=["arm"])
    if curve.groupby(["arm", "block"])["at"].nunique().max() == 1:
        return curve[:0]
    arms = [a for a in curve["arm"].unique() if not results.arms[a].scenario.contest.shuffle_blocks]
    return curve[curve["arm"].isin(arms[:MOST_ARMS])]


def _against_first(results: RunTables, arm: int) -> str:
    """The paired difference in one person's errors, which is what a study of schedules asks."""
    changes = []
    for rate, title in zip(ERRORS, ("miss rate", "false-alarm rate"), strict=False):
        ours, first = (
            results.tallies[a].values.get(("individual", "mean", rate)) for a in (arm, 0)
        )
        if not arm or ours is None or first is None:
            return ""
        mean, low, high = mean_interval(100 * (ours - first))
        if np.isnan(low):
            return ""
        changes.append(f"{title} by {mean:+.1f} points ({low:+.1f} to {high:+.1f})")
    return (
        f" Against {arm_name(results, 0)}, that changes the overall {' and the '.join(changes)}, "
        "with 95% intervals."
    )


def _periods(results: RunTables) -> pd.DataFrame | None:
    return None if ranking(results).empty else results.curves_by_arm.get("periods")


def _with(results: RunTables, arm: int) -> str:
    return f"With {arm_name(results, arm)}, " if results.arms[arm].settings else "Here "
