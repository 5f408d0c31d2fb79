"""The first screen of a plan: what to do, what to expect, and the bars that show why."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval, single_range
from labelsim.planner.result import PlanTables
from labelsim.planner.trials import limits_of
from labelsim.report import names
from labelsim.report.decision import Decision
from labelsim.report.numerals import amount, count, count_of, share

if TYPE_CHECKING:
    from labelsim.report.page import Part


def decision(plan: PlanTables) -> Decision:
    means, held = plan.chosen.mean(), plan.chosen["limits_held"]
    missed, false_alarms = _errors(plan, plan.chosen)
    low, high = means["positives"] * np.clip(single_range(plan.chosen["miss_rate"]), 0, 1)
    order = _order(plan, means)
    return Decision(
        names.capital(order) if plan.limits_met else f"The limits cannot be met. At best, {order}",
        f"Expect about {count(missed)} of {count_of(means['positives'], 'positive')} missed and "
        f"{count_of(false_alarms, 'false alarm')}, at a spend of {amount(means['spend'])}.",
        "" if np.isnan(low) else f"Nine contests in ten would miss {low:,.0f} to {high:,.0f}.",
        f"Your limits held in {held.sum():.0f} of {len(held)} tried."
        if limits_of(plan.given)
        else "",
        _saving(plan),
    )


def _order(plan: PlanTables, means: pd.Series) -> str:
    policy = plan.policy
    answers = names.phrase("labels.votes", policy.votes)
    if policy.adaptive:
        answers = f"about {means['judgments_per_task']:.1f} answers per task, more where in doubt"
    gold = "gold only at set trials" if plan.scenario.deals_gold else "no gold"
    if policy.gold_share:
        gold = names.phrase("gold.share", policy.gold_share)
    slider = ["a slider"] * (policy.response == "probability")
    reviews = [f"about {count_of(means['reviews'], 'expert review')}"] if policy.reviews else []
    flag = f", and flag the likeliest {share(policy.flagged)} of tasks" if policy.flagged else ""
    return f"buy {answers}, with {names.joined([*slider, gold, *reviews])}{flag}."


def _saving(plan: PlanTables) -> str:
    gain, low, high = mean_interval(plan.baseline["cost"] - plan.chosen["cost"])
    if low > 0:
        return f"That saves {gain / plan.baseline['cost'].mean():.0%} of the total cost."
    held = plan.baseline["limits_held"].mean()
    breaks = f", which keeps them in only {held:.0%}" * bool(held < plan.given.plan.assurance)
    return f"That costs {amount(-gain)} more than the scenario as given{breaks}." * bool(high < 0)


def _errors(plan: PlanTables, contests: pd.DataFrame) -> tuple[float, float]:
    """Misses and false alarms in an average contest."""
    costs = plan.given.costs
    missed = (contests["miss_rate"] * contests["positives"]).fillna(0).mean()
    return missed, max(contests["error_cost"].mean() - missed * costs.miss, 0) / costs.false_alarm


def why(plan: PlanTables) -> "Part":
    from labelsim.report.costs import Option, cost_part

    def effort(contests: pd.DataFrame) -> float:
        return contests["judgments_per_task"].mean()

    shown = {"The plan": plan.chosen, "The scenario as given": plan.baseline}
    by_effort = sorted(plan.finalists.values(), key=effort)
    for words, contests in {"Fewer": by_effort[0], "More": by_effort[-1]}.items():
        if abs(effort(contests) - effort(plan.chosen)) > 0.1:
            shown[f"{words} answers: {effort(contests):.3g} a task"] = contests
    options = []
    for name, contests in shown.items():
        means, errors = contests.mean(), _errors(plan, contests)
        held = f" (limits held in {means['limits_held']:.0%})" * bool(limits_of(plan.given))
        options.append(Option(name + held, *errors, plan.given.costs, means["cost"]))
    return cost_part(options)
