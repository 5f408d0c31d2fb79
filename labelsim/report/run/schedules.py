"""How errors move through a schedule of blocks, and through the periods of a changing stream."""

from collections.abc import Iterator

import pandas as pd

from labelsim.engine.results import RunTables
from labelsim.report.figures.lines import colours_for, metric_lines
from labelsim.report.names import capital, method_name
from labelsim.report.numerals import percent
from labelsim.report.page import Part
from labelsim.report.run.ranking import Choice, arm_name, ranking
from labelsim.report.run.sweeps import ERRORS, MOST_PANELS, method_lines

MOST_ARMS = 6


def schedule_findings(results: RunTables) -> Iterator[str]:
    for arm, curve in _schedules(results).groupby("arm"):
        # Most of the labels are made in this block.
        block = curve[curve["metric"] == "answers"].groupby("block")["mean"].sum().idxmax()
        own = curve[curve["block"] == block].pivot(index="at", columns="metric", values="mean")
        misses, false_alarms = (own.reindex(columns=ERRORS)[rate].dropna() for rate in ERRORS[:2])
        if len(misses) and len(false_alarms):
            yield (
                f"{_with(results, arm)}one person misses {percent(misses.mean())} of positives in "
                f"the {block!r} blocks ({percent(misses.iloc[0])} in the first of {len(misses)} "
                f"and {percent(misses.iloc[-1])} in the last), and raises false alarms on "
                f"{percent(false_alarms.mean())} of negatives."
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
        points = curve.assign(panel=curve["block"], line=names, x=curve["at"])
        points = points[points["metric"].isin(ERRORS)]
        points = points[points["panel"].isin(points["panel"].unique()[:MOST_PANELS])]
        colours = colours_for(names.unique().tolist())
        text = (
            "People's errors on production tasks, each time that they meet a block, with the 95% "
            "interval of the mean. Only those who stay reach the later blocks; curves/schedule.csv "
            "says how many."
        )
        if not points.empty:
            figure = metric_lines(points, ERRORS[:2], "Place in the schedule", colours)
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
    """Of the first few arms in which a block comes round in a set order."""
    if (curve := results.curves_by_arm.get("schedule")) is None:
        return pd.DataFrame(columns=["arm"])
    curve = curve[curve.groupby(["arm", "block"])["at"].transform("nunique") > 1]
    arms = [a for a in curve["arm"].unique() if not results.arms[a].scenario.contest.shuffle_blocks]
    return curve[curve["arm"].isin(arms[:MOST_ARMS])]


def _periods(results: RunTables) -> pd.DataFrame | None:
    return None if ranking(results).empty else results.curves_by_arm.get("periods")


def _with(results: RunTables, arm: int) -> str:
    return f"With {arm_name(results, arm)}, " if results.arms[arm].settings else "Here "
