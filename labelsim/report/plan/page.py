"""The report of a plan."""

from functools import partial

import numpy as np
import pandas as pd

from labelsim.analysis.power import MOST
from labelsim.planner.result import AS_GIVEN, RECOMMENDED, PlanTables
from labelsim.planner.sensitivity import WORTH_CHANGING
from labelsim.planner.trials import limits_of
from labelsim.report import names
from labelsim.report.figures.plans import contest_scatter, frontier_figure
from labelsim.report.numerals import amount, percent
from labelsim.report.page import Part, Report, settings_part
from labelsim.report.plan.assumptions import assumptions, robustness
from labelsim.report.plan.decision import why
from labelsim.report.plan.findings import outcomes
from labelsim.report.plan.instructions import changes, steps

SHOWN_POLICIES = 15
_TITLES = {
    "score": "scores used",
    "judgments_per_task": "answers per task",
    "miss_rate": "miss rate",
    "false_alarm_rate": "false-alarm rate",
    "error_cost": "cost of errors",
    "cost": "total cost",
    "limits_held": "limits held",
    "per_arm": "contests per arm",
}
_RATES = ("miss_rate", "false_alarm_rate", "limits_held")
_AMOUNTS = ("judgments_per_task", "hours", "spend", "error_cost", "cost")


def plan_report(plan: PlanTables, findings: list[str], caveats: list[str]) -> Report:
    parts = [Part("How to run it", steps(plan)), _fresh_contests(plan), _frontier(plan)]
    if plan.parameters or plan.proposed:
        parts.append(_robustness(plan))
    search = (
        f"The search played {len(plan.candidates)} of {plan.policies:,} policies, most of them "
        "once. These are its forecasts for the best; candidates.csv has the rest."
    )
    parts += [
        _experiment(plan),
        Part("Other policies", [search], table=readable(plan, plan.candidates[:SHOWN_POLICIES])),
        Part("Settings that change", table=changes(plan)),
        settings_part("The scenario to run", plan.scenario),
    ]
    return Report(plan.scenario.name or "", findings[:1], parts, caveats, why(plan))


def comparison(plan: PlanTables) -> pd.DataFrame:
    """The means of the plan and of the scenario as given, side by side."""
    means = plan.contests.drop(columns="replicate").groupby("plan", sort=False).mean()
    means = means.rename(index={} if plan.limits_met else {RECOMMENDED: "nearest"})
    return readable(plan, means.reset_index())


def readable(plan: PlanTables, table: pd.DataFrame) -> pd.DataFrame:
    unwanted = ["labels.votes", "adaptive.threshold", RECOMMENDED, "efficient"]
    unwanted += [] if limits_of(plan.given) else ["limits_held"]
    alike = [name for name in table if "." in name and table[name].nunique(dropna=False) == 1]
    table = table.drop(columns=[*unwanted, *alike], errors="ignore")
    for name in table:
        if "." in name:
            table[name] = table[name].astype(object).map(partial(names.value_name, name), "ignore")
        elif name == "method":
            table[name] = table[name].map(names.method_name)
        elif table[name].dtype == float:
            shown = percent if name in _RATES else amount if name in _AMOUNTS else "{:.4g}".format
            table[name] = table[name].map(shown, "ignore")
    titles = _TITLES | {name: names.keyed(name) for name in table if "." in name}
    return table.astype(object).fillna("").rename(columns=titles)


def _fresh_contests(plan: PlanTables) -> Part:
    limits = plan.given.plan
    text = (
        f"Each dot is one of {plan.scenario.replicates} simulated contests that the search never "
        "saw. Running recommended.toml plays the same ones."
    )
    figure = contest_scatter(plan.contests, limits.max_miss_rate, limits.max_false_alarm_rate)
    return Part("What to expect", [*outcomes(plan), text], {"contests": figure}, comparison(plan))


def _frontier(plan: PlanTables) -> Part:
    text = (
        "The least cost of errors that was found at each level of spend, scored on fresh "
        "contests. The plan has the lowest total cost of those that keep the limits, so it lies "
        "above the line where a limit forces dearer errors."
    )
    given = plan.contests[plan.contests["plan"] == AS_GIVEN].mean(numeric_only=True)
    figure = frontier_figure(
        plan.frontier, given, plan.given.plan.budget, plan.given.plan.assurance
    )
    leading = ["spend", "error_cost", "miss_rate", "false_alarm_rate", "limits_held"]
    rest = plan.frontier.columns.drop([*leading, "cost", "contests", "hours"])
    table = readable(plan, plan.frontier[[*leading, *rest]])
    return Part("What each spend buys", [text], {"frontier": figure}, table)


def _robustness(plan: PlanTables) -> Part:
    method = (
        "Each row plays the plan as written with one parameter changed. A choice survives unless "
        f"the limits clearly fail, or a nearby choice clearly saves over {WORTH_CHANGING:.0%}."
    )
    text = [*assumptions(plan), method]
    table = robustness(plan).drop(columns=["recommendation", "better", "saving"])
    table["parameter"] = table["parameter"].map(names.keyed)
    table["survives"] = np.where(table["survives"], "yes", "no")
    return Part("What the plan assumes", text, table=readable(plan, table))


def _experiment(plan: PlanTables) -> Part:
    text = (
        "The contests per arm, each with new people and tasks, in which a real experiment would "
        "tell the plan from the scenario as given four times in five (two-sided Welch test at the "
        "5% level). The command `labelsim power` sizes other comparisons."
    )
    sizes = [f"over {MOST:,}" if pd.isna(size) else size for size in plan.experiment["per_arm"]]
    table = plan.experiment.drop(columns="power").assign(per_arm=sizes)
    table["metric"] = table["metric"].replace(_TITLES)
    return Part("Checking it for real", [text], table=readable(plan, table))
