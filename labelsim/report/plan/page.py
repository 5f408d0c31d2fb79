"""The report of a plan."""

import numpy as np
import pandas as pd

from labelsim.analysis.power import MOST
from labelsim.planner.result import AS_GIVEN, RECOMMENDED, PlanTables
from labelsim.planner.sensitivity import WORTH_CHANGING
from labelsim.planner.trials import limits_of
from labelsim.report.figures.plans import contest_scatter, frontier_figure
from labelsim.report.numerals import amount, percent
from labelsim.report.page import Part, Report
from labelsim.report.plan.caveats import caveats
from labelsim.report.plan.decision import decision, why
from labelsim.report.plan.findings import assumptions, describe_pilot, recommendation, robustness
from labelsim.scenarios.files import scenario_text

_TITLES = {
    "contest.response": "response",
    "gold.feedback": "feedback",
    "gold.prevalence": "gold prevalence",
    "gold.share": "gold share",
    "gold.count": "gold tasks",
    "contest.routing": "routing",
    "adaptive.confidence": "confidence",
    "adaptive.best_share": "share asked",
    "pilot.reuse": "pilot reused",
    "score": "scores used",
    "assistant.show": "label shown",
    "review.budget": "most reviews",
    "labels.threshold": "threshold",
    "labels.flagged_share": "share flagged",
    "judgments_per_task": "votes",
    "miss_rate": "misses",
    "false_alarm_rate": "false alarms",
    "error_cost": "price of errors",
    "limits_held": "limits held",
    "per_arm": "contests per arm",
}
_RATES = ("miss_rate", "false_alarm_rate", "limits_held")
_AMOUNTS = ("judgments_per_task", "hours", "spend", "error_cost", "cost")


def plan_report(plan: PlanTables) -> Report:
    parts = [_fresh_contests(plan), _frontier(plan)]
    if plan.parameters:
        parts.append(_robustness(plan))
    parts += [
        _experiment(plan),
        Part(
            "Every policy played",
            [
                f"The search played {len(plan.candidates)} of {plan.policies:,} policies, most of "
                "them once. These figures are its forecasts from all those contests together."
            ],
            table=readable(plan, plan.candidates),
        ),
        Part("The scenario to run", code=scenario_text(plan.scenario)),
    ]
    said = [decision(plan), *recommendation(plan)]
    return Report(plan.scenario.name or "", said, parts, list(caveats(plan)), why(plan))


def comparison(plan: PlanTables) -> pd.DataFrame:
    """The means of the plan and of the scenario as given, side by side."""
    means = plan.contests.drop(columns="replicate").groupby("plan", sort=False).mean()
    means = means.rename(index={} if plan.limits_met else {RECOMMENDED: "nearest"})
    return readable(plan, means.reset_index())


def readable(plan: PlanTables, table: pd.DataFrame) -> pd.DataFrame:
    unwanted = ["labels.votes", "adaptive.threshold", RECOMMENDED, "efficient"]
    unwanted += [] if limits_of(plan.given) else ["limits_held"]
    table = table.drop(columns=unwanted, errors="ignore")
    for name in table.select_dtypes("float"):
        shown = percent if name in _RATES else amount if name in _AMOUNTS else "{:.4g}".format
        table[name] = ["" if np.isnan(value) else shown(value) for value in table[name]]
    return table.rename(columns=_TITLES)


def _fresh_contests(plan: PlanTables) -> Part:
    limits = plan.given.plan
    text = (
        f"Each dot is one of {plan.scenario.replicates} simulated contests that the search never "
        "saw. Running recommended.toml plays the same ones."
    )
    figure = contest_scatter(plan.contests, limits.max_miss_rate, limits.max_false_alarm_rate)
    return Part("Fresh contests", [text], {"contests": figure}, comparison(plan))


def _frontier(plan: PlanTables) -> Part:
    text = (
        "The least price of errors that was found at each level of spend, scored on fresh "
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
    text = [*assumptions(plan), *map(describe_pilot, plan.proposed), method]
    table = robustness(plan).drop(columns=["recommendation", "better", "saving"])
    table["survives"] = np.where(table["survives"], "yes", "no")
    return Part("What the plan assumes", text, table=readable(plan, table))


def _experiment(plan: PlanTables) -> Part:
    text = (
        "The contests per arm, each with new people and tasks, in which a real experiment would "
        "tell the plan from the scenario as given four times in five (two-sided Welch test at the "
        "5% level). The command labelsim power sizes other comparisons."
    )
    sizes = [f"over {MOST:,}" if pd.isna(size) else size for size in plan.experiment["per_arm"]]
    table = plan.experiment.drop(columns="power").assign(per_arm=sizes)
    table["metric"] = table["metric"].replace(_TITLES)
    return Part("Checking it for real", [text], table=readable(plan, table))
