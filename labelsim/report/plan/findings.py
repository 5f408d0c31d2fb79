"""A plan in plain words."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval, single_range
from labelsim.planner.pilots import ProposedPilot
from labelsim.planner.result import AS_GIVEN, RECOMMENDED, PlanTables
from labelsim.planner.rules import HOLD, has_limits
from labelsim.planner.sensitivity import SensitivityCheck
from labelsim.planner.space import Policy
from labelsim.report.numerals import amount, percent
from labelsim.scenarios.schema import Scenario


def findings(plan: PlanTables) -> Iterator[str]:
    yield from recommendation(plan)
    yield from assumptions(plan)
    yield from map(describe_pilot, plan.proposed)


def recommendation(plan: PlanTables) -> Iterator[str]:
    if not plan.limits_met:
        close = plan.column(RECOMMENDED, "limits_held").mean() >= HOLD
        yield (
            f"The limits cannot be met{' with a safe margin' * bool(close)}: no policy searched "
            f"was shown to keep {_limits(plan.given)} in {HOLD:.0%} of contests. The nearest "
            f"plan follows; it would keep {_reachable(plan)}."
        )
    yield _instructions(plan)
    yield _expectation(plan)
    if has_limits(plan.given):
        held = plan.summary.set_index(["plan", "metric"]).loc[RECOMMENDED, "limits_held"]
        yield (
            f"It kept {_limits(plan.given)} in {percent(held['mean'])} of {held['n']} fresh "
            f"contests (95% interval {percent(held['low'])} to {percent(held['high'])})."
        )
    yield _gain(plan)


def describe_lever(policy: Policy, lever: str) -> str:
    if lever == "response":
        return "a slider" if policy.response == "probability" else "yes/no answers"
    if lever == "effort":
        if policy.adaptive:
            return f"stopping at {share(policy.effort)} confidence"
        return f"{policy.effort} answer{'s' * (policy.effort != 1)} per task"
    if not policy.gold_share:
        return "no gold"
    if lever == "gold_share":
        return f"gold on {share(policy.gold_share)} of trials"
    return f"{'feedback' if policy.feedback else 'no feedback'} on {_describe_gold(policy)}"


def _describe_gold(policy: Policy) -> str:
    if policy.gold_prevalence is None:
        return "gold at the data's own prevalence"
    return f"gold that is {share(policy.gold_prevalence)} positive"


def share(value: float) -> str:
    return f"{100 * value:.4g}%"


def _instructions(plan: PlanTables) -> str:
    (policy, rule, scores), scenario = plan.chosen, plan.scenario
    gold = "Deal no gold."
    if policy.gold_share:
        positives = round(scores.contests["gold_positives"].mean())
        count = f"{policy.gold_count:,} tasks of " if policy.gold_count else ""
        gold = (
            f"Prepare {count}{_describe_gold(policy)} (known positives needed: {positives:,}), and "
            f"deal {describe_lever(policy, 'gold_share')} until a person has seen it all, "
            f"{'with' if policy.feedback else 'without'} feedback."
        )
    buying = f"Buy {describe_lever(policy, 'effort')}"
    if policy.adaptive:
        buying = (
            f"Route tasks adaptively, {describe_lever(policy, 'effort')} or "
            f"{scenario.labels.votes} answers "
            f"({plan.column(RECOMMENDED, 'judgments_per_task').mean():.1f} on average)"
        )
    elif policy.routing != "fixed":
        buying = f"Use {policy.routing} routing with {describe_lever(policy, 'effort')}"
    return (
        f"Ask for answers with {'a slider' if policy.response == 'probability' else 'yes or no'}. "
        f"{gold} {buying}. Aggregate with {rule.method}, and label a task positive when its "
        f"probability is above {rule.threshold:g}."
    )


def _expectation(plan: PlanTables) -> str:
    spend, errors = (plan.column(RECOMMENDED, name).mean() for name in ("spend", "error_cost"))
    contests = plan.chosen.scores.contests
    answers, prizes = contests["wages"].mean(), contests["prizes"].mean()
    parts = {"answers": answers, "prizes": prizes, "reviews": contests["review_fees"].mean()}
    parts["gold tasks"] = spend - sum(parts.values())
    spent = ", ".join(f"{amount(value)} on {name}" for name, value in parts.items() if value > 1e-6)
    return (
        f"Expect to spend {amount(spend)}{f' ({spent})' if spent else ''} over "
        f"{amount(plan.column(RECOMMENDED, 'hours').mean())} hours, to miss "
        f"{_ranged(plan.column(RECOMMENDED, 'miss_rate'))} of positives and to raise false alarms "
        f"on {_ranged(plan.column(RECOMMENDED, 'false_alarm_rate'))} of negatives; the ranges hold "
        f"nine contests in ten. Those errors cost {amount(errors)}, so the total is "
        f"{amount(spend + errors)}."
    )


def _gain(plan: PlanTables) -> str:
    def given(metric: str) -> float:
        return mean_interval(plan.column(AS_GIVEN, metric))[0]

    gain, low, high = mean_interval(
        plan.column(AS_GIVEN, "cost") - plan.column(RECOMMENDED, "cost")
    )
    kept = f", and keeps the limits in {given('limits_held'):.0%} of contests"
    said = (
        f"As given (with {plan.baseline.rule.method}), the scenario spends "
        f"{amount(given('spend'))}, misses {percent(given('miss_rate'))}, has "
        f"{percent(given('false_alarm_rate'))} false alarms and errors that cost "
        f"{amount(given('error_cost'))}{kept * has_limits(plan.given)}."
    )
    if low > 0:
        return (
            f"{said} The plan saves {amount(gain)} a contest (95% interval {amount(low)} to "
            f"{amount(high)}), or {gain / given('cost'):.0%} of the total."
        )
    if high < 0:
        advice = ": keep the scenario as given" if given("limits_held") >= HOLD else ""
        return f"{said} The plan costs {amount(-gain)} more a contest{advice}."
    return f"{said} The plan's total cost cannot be told from that."


def _limits(scenario: Scenario) -> str:
    limits = scenario.plan
    rates = {"misses": limits.max_miss_rate, "false alarms": limits.max_false_alarm_rate}
    said = [f"{name} at most {share(rate)}" for name, rate in rates.items() if rate is not None]
    budget = [] if limits.budget is None else [f"spend at most {limits.budget:,.10g}"]
    return " and ".join(said + budget)


def _reachable(plan: PlanTables) -> str:
    """The limits that the nearest plan does keep, each in 90% of contests."""
    limits, said = plan.given.plan, []
    for name, metric, limit in (
        ("misses", "miss_rate", limits.max_miss_rate),
        ("false alarms", "false_alarm_rate", limits.max_false_alarm_rate),
        ("spend", "spend", limits.budget),
    ):
        if limit is not None:
            high = float(np.quantile(plan.column(RECOMMENDED, metric), HOLD, method="higher"))
            said.append(f"{name} at most {amount(high) if metric == 'spend' else percent(high)}")
    return " and ".join(said)


def _ranged(rates: np.ndarray) -> str:
    if np.isnan(rates).all():
        return "none"
    low, high = np.clip(single_range(rates), 0, 1)
    return f"{percent(np.nanmean(rates))} ({percent(low)} to {percent(high)})"


def assumptions(plan: PlanTables) -> Iterator[str]:
    """One paragraph for each recommendation that rests on undetermined parameters."""
    source = "which the pilot could not determine"
    if "undetermined" not in plan.given.model_fields_set:
        source = "taken from the default crowd, which was fitted to another task"
    checks = sorted(plan.checks, key=lambda check: Policy._fields.index(check.parameter.lever))
    for lever, own in groupby(checks, lambda check: check.parameter.lever):
        tests = list(own)
        keys = dict.fromkeys(
            f"{check.parameter.key} = {check.parameter.value:.3g}" for check in tests
        )
        failed = [_failure(plan, check) for check in tests if not check.survives]
        outcome = f"It survives halving and doubling {'each' if len(keys) > 1 else 'that'}."
        if (fewest := min(len(check.outcomes) for check in tests)) < 20:
            outcome += f" Tests of as few as {fewest} contests find only large effects."
        if failed:
            rest = " It survives the other halvings and doublings." * (len(tests) - len(failed) > 0)
            outcome = f"It does not survive: {'; '.join(failed)}.{rest}"
        yield (
            f"The choice of {describe_lever(plan.chosen.policy, lever)} rests on "
            f"{', '.join(keys)}, {source}. {outcome}"
        )
    if zeros := [parameter.key for parameter in plan.parameters if not parameter.value]:
        yield f"Also undetermined, but zero and so neither halved nor doubled: {', '.join(zeros)}."


def _failure(plan: PlanTables, check: SensitivityCheck) -> str:
    said = []
    if check.breaks_limits:
        said.append(f"the limits hold in {check.outcomes['limits_held'].mean():.0%} of contests")
    if check.better is not None:
        gain = f"saves {amount(check.saving)}" if check.saving > 0 else "keeps the limits"
        said.append(f"{describe_lever(check.better, check.parameter.lever)} {gain}")
    change = "halved" if check.factor < 1 else "doubled"
    return f"with {check.parameter.name} {change}, {' and '.join(said)}"


def describe_pilot(pilot: ProposedPilot) -> str:
    design, names = pilot.design, dict.fromkeys(parameter.name for parameter in pilot.parameters)
    power = ", which finds the assumed gap in their miss rates four times in five" * pilot.sized
    return (
        f"To measure {', '.join(names)}, run a two-arm pilot (pilots/{design.name}.toml): "
        f"{design.description}. In each arm {pilot.scenario.people} people answer "
        f"{pilot.trials} tasks whose truth you know{power}. The answers cost "
        f"{amount(pilot.spend)}. {design.afterwards}"
    )


def robustness(plan: PlanTables) -> pd.DataFrame:
    """The plan as written, with each undetermined parameter halved and doubled."""
    means = ["miss_rate", "false_alarm_rate", "spend", "cost", "limits_held"]
    tested = ["parameter", "factor", "value", "recommendation", "survives", "better", "saving"]
    rows = [
        [
            *(check.parameter.key, check.factor, check.parameter.times(check.factor)),
            *(describe_lever(plan.chosen.policy, check.parameter.lever), check.survives),
            describe_lever(check.better, check.parameter.lever) if check.better else "",
            *(check.saving, *check.outcomes[means].mean(), len(check.outcomes)),
        ]
        for check in plan.checks
    ]
    return pd.DataFrame(rows, columns=[*tested, *means, "contests"])
