"""How a sweep is laid out in a figure."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from labelsim.engine.results import RunTables
from labelsim.report import names
from labelsim.report.figures.lines import colours_for, metric_lines
from labelsim.report.run.ranking import ranking, telling_keys, telling_settings

ERRORS = ("miss_rate", "false_alarm_rate", "ece")
MOST_PANELS = 4
MOST_CATEGORIES = 12
MOST_ROWS = 200


def method_lines(points: pd.DataFrame) -> pd.Series:
    return points["method"].map(names.keyed_method)


def method_colours(results: RunTables) -> dict[object, str]:
    """By the name of each method's line, the same in every figure."""
    methods = results.by_arm.loc[results.by_arm["stage"] == "crowd", "method"]
    return colours_for([*dict.fromkeys(map(names.keyed_method, [*methods, "mean", "worker-llo"]))])


def longest_sweep(results: RunTables) -> list[str]:
    """The keys that it moves."""
    sweep = results.scenario.sweep
    return telling_keys(*max(sweep.items(), key=lambda axis: len(axis[1]))) if sweep else []


def against_sweep(results: RunTables, stage: str) -> pd.DataFrame:
    """A stage's scores as points for `sweep_figure`, with the single-contest range.

    The longest sweep runs along x; the other settings make the panels, the cheapest if many.
    """
    points = results.by_arm[results.by_arm["stage"] == stage]
    points = points.assign(
        line=method_lines(points), low=points["run_low"], high=points["run_high"]
    )
    if not (along := longest_sweep(results)):
        return points.assign(x=points["method"], panel="")
    settings = [telling_settings(results, arm) for arm in range(len(results.arms))]
    others = ({key: value for key, value in own.items() if key not in along} for own in settings)
    panel = pd.Series([names.capital(names.described(own)) for own in others])
    x = results.settings[along[0]]
    if x.dtype.kind not in "if" or pd.concat([x, panel], axis=1).duplicated().any():
        x = pd.Series([", ".join(names.value_name(k, own[k]) for k in along) for own in settings])
    cheapest = [*ranking(results).index.get_level_values("arm"), *x.index]
    shown = panel.isin(panel[cheapest].unique()[:MOST_PANELS])
    if x.dtype.kind not in "if":
        shown &= x.isin(x[cheapest].unique()[:MOST_CATEGORIES])
    points = points[points["arm"].map(shown)]
    return points.assign(x=points["arm"].map(x), panel=points["arm"].map(panel))


def sweep_figure(
    results: RunTables, points: pd.DataFrame, metrics: Sequence[str], colours: Mapping[object, str]
) -> Figure:
    if not (along := longest_sweep(results)):
        return metric_lines(points, metrics, "", colours)
    title = names.capital(names.keyed(along[0]))
    if along[1:] and points["x"].dtype.kind not in "if":
        title = names.capital(", ".join(map(names.title, along)))
    return metric_lines(points, metrics, title, colours, x_name=partial(names.value_name, along[0]))
