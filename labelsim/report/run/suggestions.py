"""Whether showing the assistant's label helps, from arms that differ in nothing else."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval
from labelsim.engine.breakdowns import WHERE_RIGHT, WHERE_WRONG
from labelsim.engine.results import RunTables
from labelsim.report.figures.lines import colours_for
from labelsim.report.names import described, method_name
from labelsim.report.numerals import percent
from labelsim.report.page import Part
from labelsim.report.run.ranking import ranking
from labelsim.report.run.sweeps import against_sweep, sweep_figure

SHOW = "assistant.show"
MOST_PAIRS = 4


def suggestion_findings(results: RunTables) -> Iterator[str]:
    if SHOW not in results.settings or (ranked := ranking(results)).empty:
        return
    pairs: dict[str, dict[bool, int]] = {}
    for arm in sorted(set(ranked.index.get_level_values("arm"))):
        settings = dict(results.arms[arm].settings)
        shown = settings.pop(SHOW)
        pairs.setdefault(f"With {described(settings)}, showing" if settings else "Showing", {})[
            shown
        ] = arm
    for opening, arms in list(pairs.items())[:MOST_PAIRS]:
        if len(arms) == 2:
            effect = _effect(results, ranked, arms[False], arms[True])
            yield f"{opening} the assistant's label {effect}"


def _effect(results: RunTables, ranked: pd.DataFrame, hidden: int, shown: int) -> str:
    def values(stage: str, method: str, metric: str) -> list[np.ndarray]:
        tallies = (results.tallies[arm].values for arm in (hidden, shown))
        return [tally.get((stage, method, metric), np.full(1, np.nan)) for tally in tallies]

    def moves(stage: str, method: str, metric: str) -> str:
        before, after = (mean_interval(own)[0] for own in values(stage, method, metric))
        return f"{percent(before)} to {percent(after)}"

    def verdict(method: str) -> str:
        before, after = values("crowd", method, "cost")
        extra, low, high = mean_interval(after - before)
        effect = "helps" if high < 0 else "hurts" if low > 0 else "makes no clear difference to"
        return (
            f"{effect} the {method_name(method)} "
            f"(misses {moves('crowd', method, 'miss_rate')}, false alarms "
            f"{moves('crowd', method, 'false_alarm_rate')}, cost {extra:+,.1f})"
        )

    by_cost = ranked.loc[hidden].index
    methods = dict.fromkeys([by_cost[0], *by_cost.intersection(["mean"])])
    return (
        f"{' and '.join(map(verdict, methods))}. One person's errors go from "
        f"{moves('individual', 'mean', WHERE_RIGHT)} where the assistant is right, and from "
        f"{moves('individual', 'mean', WHERE_WRONG)} where it is wrong."
    )


def suggestion_parts(results: RunTables) -> Iterator[Part]:
    if all(arm.scenario.assistant is None for arm in results.arms):
        return
    people, labels = (against_sweep(results, s) for s in ("individual", "crowd"))
    points = pd.concat([people[people["method"] == "mean"].assign(line="one person"), labels])
    if not results.scenario.sweep:
        points["x"] = points["method"].where(points["stage"] == "crowd", "one person")
    points = points[points["metric"].isin([WHERE_RIGHT, WHERE_WRONG])]
    if points["panel"].nunique() > 1:
        # Settings such as `assistant.show` are easier to compare within a panel.
        points = points.rename(columns={"line": "panel", "panel": "line"})
    if not points.empty:
        colours = colours_for(points["line"].unique().tolist())
        text = (
            "Errors on the tasks that the assistant labels rightly, and on those that it labels "
            "wrongly. People who follow a suggestion err together, which more votes cannot undo. "
            "Bands and bars hold nine contests in ten."
        )
        figure = sweep_figure(results, points, [WHERE_RIGHT, WHERE_WRONG], colours)
        yield Part("Where the assistant is right, and wrong", [text], {"assistant": figure})
