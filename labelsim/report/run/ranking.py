"""A run's arms and methods, cheapest first."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from labelsim.engine.results import RunTables
from labelsim.report.numerals import amount, percent

SHORT_ROWS = 16


class Choice(NamedTuple):
    arm: int
    method: str


def mean_scores(results: RunTables, stage: str) -> pd.DataFrame:
    """A row per arm and method, and a column per metric."""
    rows = results.by_arm[results.by_arm["stage"] == stage]
    return rows.pivot(index=["arm", "method"], columns="metric", values="mean")


def ranking(results: RunTables, stage: str = "crowd", by: str = "cost") -> pd.DataFrame:
    means = mean_scores(results, stage)
    return means.sort_values(by, kind="stable") if by in means else means


def choices_table(results: RunTables, rows: int | None = None) -> pd.DataFrame:
    """Each arm and method, cheapest first, with the range of a single contest beside each rate."""
    return _table(results, ranking(results)[:rows])


def short_table(results: RunTables) -> pd.DataFrame:
    """For a terminal: every choice if they are few, or else each arm's cheapest method."""
    ranked = ranking(results)
    if len(ranked) <= SHORT_ROWS or len(results.arms) == 1:
        return _table(results, ranked.sort_index(level="arm", sort_remaining=False))
    cheapest = ranked.groupby("arm").head(1)[:SHORT_ROWS].sort_index()
    table = _table(results, cheapest).drop(columns=["votes", "hours", "spend"])
    plain = ranked.reindex([(arm, "mean") for arm, _ in cheapest.index])
    if plain["cost"].notna().all():
        rates = zip(plain["miss_rate"], plain["false_alarm_rate"], strict=True)
        errors = [f"{percent(miss)} / {percent(false_alarm)}" for miss, false_alarm in rates]
        table.insert(len(results.settings.columns), "mean: misses / alarms", errors)
    return table.rename(columns={"method": "best method"})


def _table(results: RunTables, ranked: pd.DataFrame) -> pd.DataFrame:
    if ranked.empty:
        return pd.DataFrame()
    crowd = results.by_arm[results.by_arm["stage"] == "crowd"]
    by_metric = dict(list(crowd.set_index(["arm", "method"]).groupby("metric")))
    table = ranked.index.to_frame(index=False)
    for title, metric in (("misses", "miss_rate"), ("false alarms", "false_alarm_rate")):
        chosen = by_metric[metric].loc[ranked.index, ["mean", "run_low", "run_high"]]
        table[title] = [_rate_with_range(*row) for row in chosen.to_numpy()]
    table["ECE"] = ranked["ece"].to_numpy()
    table["votes"] = [f"{votes:.3g}" for votes in ranked["judgments_per_task"]]
    if "reviews" in ranked:
        table["reviews"] = [f"{count:,.0f}" for count in ranked["reviews"].fillna(0)]
    for metric in ("hours", "spend", "cost"):
        table[metric] = [amount(value) for value in ranked[metric]]
    return results.with_settings(table).astype(dict.fromkeys(results.settings, str))


def _rate_with_range(mean: float, low: float, high: float) -> str:
    if np.isnan(mean):
        return ""
    return f"{mean:.1%}" if np.isnan(low) else f"{mean:.1%} ({100 * low:.1f}-{100 * high:.1f})"
