"""A run's options, which are its arms and methods, cheapest first and in words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from labelsim.engine.results import RunTables
from labelsim.report import names
from labelsim.report.numerals import amount, count, count_between, count_of, percent
from labelsim.scenarios.overrides import linked_keys

SHORT_ROWS = 16
RATES = ("miss_rate", "false_alarm_rate")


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


def choices_of(ranked: pd.DataFrame) -> list[Choice]:
    return [Choice(*entry) for entry in ranked.index]


def telling_keys(axis: str, steps: list[Any]) -> list[str]:
    """Of keys that are swept together, those that tell more steps apart than the keys before."""
    if len(keys := linked_keys(axis)) == 1:
        return keys
    told = [len({str(step[:n]) for step in steps}) for n in range(len(keys) + 1)]
    return [key for n, key in enumerate(keys) if told[n + 1] > told[n]] or keys[:1]


def telling_settings(results: RunTables, arm: int) -> dict[str, Any]:
    keys = (key for axis in results.scenario.sweep.items() for key in telling_keys(*axis))
    return {key: results.arms[arm].settings[key] for key in keys}


def arm_name(results: RunTables, arm: int) -> str:
    return names.described(telling_settings(results, arm))


def choice_name(
    results: RunTables, choice: Choice, in_full: bool = False, without: Sequence[str] = ()
) -> str:
    """The method is left out where every option has the same. `in_full` says what it is for."""
    settings = telling_settings(results, choice.arm).items()
    said = [names.phrase(*one) for one in settings if one[0] not in ("labels.methods", *without)]
    methods = {method for arm in results.arms for method in arm.scenario.labels.methods}
    if len(methods) == 1 and said:
        return names.joined(said)
    method = f"the {names.method_name(choice.method)}"
    if not in_full:
        return names.joined([*said, method])
    return f"{names.joined(said)}{', with ' * bool(said)}answers combined by {method}"


def choice_settings(results: RunTables, choice: Choice) -> list[str]:
    settings = results.arms[choice.arm].settings
    return names.assignments(settings | {"labels.methods": choice.method})


def cases(results: RunTables, arm: int) -> np.ndarray:
    """The positives and negatives of a usual contest."""
    return (
        np.array([results.tallies[arm].cases[rate] for rate in RATES]) / results.scenario.replicates
    )


def error_counts(results: RunTables, ranked: pd.DataFrame, choice: Choice) -> np.ndarray:
    """Of misses and false alarms."""
    return np.nan_to_num(ranked.loc[choice][list(RATES)].to_numpy()) * cases(results, choice.arm)


def errors_in_words(results: RunTables, ranked: pd.DataFrame, choice: Choice) -> str:
    missed, false_alarms = error_counts(results, ranked, choice)
    positives, _ = cases(results, choice.arm)
    misses = f"about {count(missed)} of {count_of(positives, 'positive')} missed"
    raised = count_of(false_alarms, "false alarm")
    return f"{misses if positives else 'no positives to find'} and {raised}"


def with_words(results: RunTables, table: pd.DataFrame) -> pd.DataFrame:
    """Replace the `arm` column by that arm's swept values, and name them and any `method`."""
    table = table.reset_index(drop=True)
    if "method" in table:
        table["method"] = table["method"].map(names.method_name)
    swept = {
        names.keyed(key): [
            names.value_name(key, results.arms[arm].settings[key]) for arm in table["arm"]
        ]
        for key in telling_settings(results, 0)
    }
    return pd.concat([pd.DataFrame(swept), table.drop(columns="arm")], axis=1)


def choices_table(results: RunTables, ranked: pd.DataFrame) -> pd.DataFrame:
    """Errors as counts, with the range of a single contest."""
    if ranked.empty:
        return pd.DataFrame()
    crowd = results.by_arm[results.by_arm["stage"] == "crowd"]
    by_metric = dict(list(crowd.set_index(["arm", "method"]).groupby("metric")))
    table = ranked.index.to_frame(index=False)
    met = np.array([cases(results, arm) for arm in table["arm"]]).T
    for title, rate, tasks in zip(("positives missed", "false alarms"), RATES, met, strict=True):
        chosen = by_metric[rate].loc[ranked.index, ["mean", "run_low", "run_high"]]
        table[title] = [count_between(*row) for row in chosen.to_numpy() * tasks[:, None]]
    if "reviews" in ranked:
        table["reviews"] = [count(reviews) for reviews in ranked["reviews"].fillna(0)]
    for title, metric, shown in (
        ("spend", "spend", amount),
        ("total cost", "cost", amount),
        ("miss rate", "miss_rate", percent),
        ("false-alarm rate", "false_alarm_rate", percent),
        ("calibration error", "ece", "{:.3f}".format),
        ("answers per task", "judgments_per_task", "{:.3g}".format),
        ("hours", "hours", amount),
    ):
        table[title] = ranked[metric].map(shown, "ignore").to_numpy()
    return with_words(results, table)


def short_table(results: RunTables) -> pd.DataFrame:
    """For a terminal: every option if they are few, or else each arm's cheapest method."""
    ranked = ranking(results)
    if len(ranked) > SHORT_ROWS:
        ranked = ranked.groupby("arm").head(1)[:SHORT_ROWS]
    return choices_table(results, ranked).loc[:, :"total cost"] if len(ranked) else ranked
