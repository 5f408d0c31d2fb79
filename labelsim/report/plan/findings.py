"""A plan in plain words."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval, single_range
from labelsim.planner.evidence import untested_levers
from labelsim.planner.pilots import ProposedPilot
from labelsim.planner.result import RECOMMENDED, PlanTables
from labelsim.planner.sensitivity import Offer, SensitivityCheck
from labelsim.planner.space import Policy
from labelsim.planner.trials import BUSIEST, limits_of
from labelsim.report.numerals import amount, percent
from labelsim.scenarios.overrides import dotted
from labelsim.scenarios.schema import Scenario

DEAR_LIMITS = 0.8
"""The share of the plan's cost below which a plan without limits is worth telling of."""
_LIMITED = {"miss_rate": "misses", "false_alarm_rate": "false alarms", "spend": "spend"}
_NOT_SETTINGS = {"name", "sweep", "uncertainty", "undetermined"}


def findings(plan: PlanTables) -> Iterator[str]:
    yield from recommendation(plan)
    yield from assumptions(plan)
    yield from map(describe_pilot, plan.proposed)


def recommendation(plan: PlanTables) -> Iterator[str]:
    if not plan.limits_met:
        yield (
            f"The limits cannot be met: neither a search of {plan.policies:,} policies nor the "
            f"dearest and the cheapest of them kept {_limits(plan.given)} in "
            f"{share(plan.given.plan.assurance)} of contests. The nearest plan follows; it would "
            f"keep {_reachable(plan)}."
        )
    yield " ".join(_instructions(plan))
    yield _changes(plan)
    yield _expectation(plan)
    if limits_of(plan.given):
        held = plan.summary.set_index(["plan", "metric"]).loc[RECOMMENDED, "limits_held"]
        yield (
            f"It kept {_limits(plan.given)} in {percent(held['mean'])} of {held['n']} fresh "
            f"contests (95% interval {percent(held['low'])} to {percent(held['high'])})."
        )
    free = plan.unlimited
    if (
        free["limits_held"] < plan.given.plan.assurance
        and free["cost"] < DEAR_LIMITS * plan.chosen["cost"].mean()
    ):
        yield _price_of_limits(plan)
    if plan.without_pilot is not None:
        yield _without_pilot(plan, plan.without_pilot.mean())
    yield _workload(plan)
    yield _gain(plan)
    if plan.given.plan.miss_rate_to_certify:
        yield _audit(plan)
    yield from (_offer(plan, offer) for offer in plan.offers)


def describe_lever(policy: Policy, lever: str) -> str:
    if lever == "response":
        return "a slider" if policy.response == "probability" else "yes/no answers"
    if lever == "show":
        return f"{'showing' if policy.show else 'hiding'} the model's label"
    if lever == "confidence":
        return f"stopping at {share(policy.confidence or 0)} confidence"
    if lever == "votes":
        return f"{policy.votes} answer{'s' * (policy.votes != 1)} per task"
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


def _instructions(plan: PlanTables) -> Iterator[str]:
    policy, means = plan.policy, plan.chosen.mean()
    yield f"Ask for answers with {'a slider' if policy.response == 'probability' else 'yes or no'}."
    if policy.pilot and (pilot := plan.scenario.pilot):
        yield (
            f"Keep the pilot's answers in the log, with the truths of its {pilot.count:,} tasks: "
            "they show how your people err."
        )
    if policy.score is False:
        yield "Do not buy the model's scores."
    if policy.show is not None:
        yield f"{'Show' if policy.show else 'Do not show'} people the model's label."
    if policy.gold_share:
        count = f"{policy.gold_count:,} tasks of " if policy.gold_count else ""
        yield (
            f"Prepare {count}{_describe_gold(policy)} (known positives needed: "
            f"{means['gold_positives']:,.0f}), and deal {describe_lever(policy, 'gold_share')}, "
            f"{'with' if policy.feedback else 'without'} feedback."
        )
    else:
        yield "Deal no gold."
    effort = describe_lever(policy, policy.effort)
    if policy.best_share is not None:
        whom = "Ask whoever comes"
        if policy.best_share < 1:
            whom = f"Pass over everyone who seems not to be in the best {share(policy.best_share)}"
        yield (
            f"Route tasks adaptively, {effort} or {policy.votes} answers "
            f"({means['judgments_per_task']:.1f} on average). {whom}."
        )
    else:
        yield (
            f"Buy {effort}."
            if policy.routing == "fixed"
            else f"Use {policy.routing} routing with {effort}."
        )
    if policy.show is not None and policy.method == "pooled":
        alone = f", which settle about {means['unanswered']:,.0f} tasks with no answer"
        yield f"Give labelsim the model's scores{alone * bool(means['unanswered'] >= 1)}."
    yield (
        f"Aggregate with {policy.method}, and label a task positive when its probability is above "
        f"{policy.threshold:g}."
    )
    if policy.flagged:
        yield (
            f"If that flags less than {share(policy.flagged)} of the tasks, flag the next "
            "likeliest up to that share, as labelsim next does."
        )
    if policy.reviews:
        yield (
            f"Have the expert review the tasks where that saves most: about "
            f"{means['reviews']:,.0f}, and at most {policy.reviews:,}."
        )
    elif policy.reviews is not None:
        yield "Have nothing reviewed."
    set_on = {"response": policy.response == "probability"}
    set_on |= {"feedback": bool(policy.feedback and policy.gold_share), "show": bool(policy.show)}
    for lever in filter(set_on.get, untested_levers(plan.given)):
        yield (
            f"Your scenario allows {describe_lever(policy, lever)}, but the pilot did not measure "
            "what that does, so these figures borrow it from the default crowd."
        )


def _changes(plan: PlanTables) -> str:
    def flat(scenario: Scenario) -> dict[str, Any]:
        return dotted(scenario.model_dump(exclude=_NOT_SETTINGS))

    def shown(value: Any) -> str:
        return "unset" if value is None else json.dumps(value)

    before, after = flat(plan.given), flat(plan.scenario)
    changes = (
        f"{key} = {shown(value)} (was {shown(before.get(key))})"
        if key != "assistant"
        else "no [assistant]"
        for key, value in after.items()
        if value != before.get(key) or (key == "assistant" and key not in before)
    )
    return f"The settings that differ from the scenario: {'; '.join(changes)}."


def _expectation(plan: PlanTables) -> str:
    means = plan.chosen.mean()
    parts = {"answers": means["wages"], "prizes": means["prizes"], "reviews": means["review_fees"]}
    parts["scores"] = means["score_fees"]
    parts["gold tasks"] = means["spend"] - sum(parts.values())
    spent = ", ".join(f"{amount(value)} on {name}" for name, value in parts.items() if value > 1e-6)
    errors = (
        _ranged(plan.chosen["miss_rate"], "to miss {} of positives"),
        _ranged(plan.chosen["false_alarm_rate"], "to raise false alarms on {} of negatives"),
    )
    waiting = plan.given.costs.hour * means["hours"]
    return (
        f"Expect to spend {amount(means['spend'])}{f' ({spent})' if spent else ''} over "
        f"{amount(means['hours'])} hours, {' and '.join(filter(None, errors))}; the ranges hold "
        f"nine contests in ten. Those errors cost {amount(means['error_cost'])}"
        f"{f' and the time {amount(waiting)}' if waiting else ''}, so the total is "
        f"{amount(means['cost'])}."
    )


def _price_of_limits(plan: PlanTables) -> str:
    other = plan.unlimited
    doubt = " A larger pilot would leave less doubt to pay for." * bool(plan.given.uncertainty)
    return (
        f"The limits are dear. Without them, the search forecasts a total of "
        f"{amount(other['cost'])} with {percent(other['miss_rate'])} of positives missed, and they "
        f"would hold in {other['limits_held']:.0%} of contests. For a plan in between, loosen them "
        f"or lower plan.assurance.{doubt}"
    )


def _without_pilot(plan: PlanTables, means: pd.Series) -> str:
    flagged = (plan.scenario.pilot and plan.scenario.pilot.flagged_without) or 0
    more = f"labelsim next flags at least {share(flagged)} of the tasks, "
    return (
        f"If the log lacks the pilot's answers, {more * (flagged > 0)}the total is "
        f"{amount(means['cost'])}, and the limits hold in {means['limits_held']:.0%} of contests."
    )


def _workload(plan: PlanTables) -> str:
    means = plan.chosen.mean()
    capped = all(group.max_answers for group in plan.given.crowd.values())
    busiest = f", and the busiest {BUSIEST} give {means['busiest_share']:.0%} of all"
    of_all = f" of the {plan.given.people:,}" * (round(means["people"]) < plan.given.people)
    newcomers = (
        f": up to {plan.given.people:,} at a time, and a newcomer for each who reaches the crowd's "
        "max_answers"
    ) * bool(means["people"] > plan.given.people)
    return (
        f"About {means['people']:,.0f}{of_all} people share the work{newcomers}. The busiest gives "
        f"{means['most_answers']:,.0f} answers{busiest * bool(means['people'] > BUSIEST)}."
        + " If nobody would do so much, set the crowd's max_answers."
        * (not capped)
    )


def _gain(plan: PlanTables) -> str:
    given = plan.baseline.mean()
    gain, low, high = mean_interval(plan.baseline["cost"] - plan.chosen["cost"])
    errors = [
        f"{percent(given[metric])} {_LIMITED[metric]}"
        for metric in ("miss_rate", "false_alarm_rate")
        if not np.isnan(given[metric])
    ]
    kept = f", and keeps the limits in {given['limits_held']:.0%} of contests"
    said = (
        f"As given (with {plan.baseline_method}), the scenario spends {amount(given['spend'])}, "
        f"has {' and '.join(errors)}, which cost {amount(given['error_cost'])}"
        f"{kept * bool(limits_of(plan.given))}."
    )
    if low > 0:
        return (
            f"{said} The plan saves {amount(gain)} a contest (95% interval {amount(low)} to "
            f"{amount(high)}), or {gain / given['cost']:.0%} of the total."
        )
    if high >= 0:
        return f"{said} The plan's total cost cannot be told from that."
    advice = (
        ": keep the scenario as given" if given["limits_held"] >= plan.given.plan.assurance else ""
    )
    if plan.given.contest.routing == "adaptive" and plan.given.adaptive.best_share < 1:
        advice = ". As given, workers are passed over; if your platform can, set plan.best_shares"
    return f"{said} The plan costs {amount(-gain)} more a contest{advice}."


def _audit(plan: PlanTables) -> str:
    wanted = plan.given.plan
    bound = share(wanted.miss_rate_to_certify or 0)
    if plan.audit_size is None:
        return (
            f"No closing audit is likely to certify a miss rate below {bound}, by the labels' own "
            "probabilities. Set plan.audit_miss_rate to size one for a looser bound."
        )
    price = wanted.audit_price
    return (
        f"A closing audit of about {plan.audit_size:,} tasks is likely to certify a miss rate "
        f"below {bound}. "
        + (
            f"Its price of {amount(price * plan.audit_size)} counted in choosing the plan, and "
            "comes on top of the spend."
            if price
            else "To choose a plan with its price in mind, set plan.audit_price."
        )
    )


def _offer(plan: PlanTables, offer: Offer) -> str:
    lever, part = (
        describe_lever(offer.policy, offer.lever),
        offer.saving / plan.chosen["cost"].mean(),
    )
    return (
        f"Not in the plan, because no pilot has tested it: {lever} would save "
        f"{amount(offer.saving)} a contest ({part:.0%}) if your people took to it as the default "
        f"crowd does. The pilot that measures {offer.parameter.name} would tell."
    )


def _limits(scenario: Scenario) -> str:
    said = []
    for metric, limit in limits_of(scenario).items():
        if metric in _LIMITED:
            most = f"{limit:,.10g}" if metric == "spend" else share(limit)
            said.append(f"{_LIMITED[metric]} at most {most}")
        elif metric == "unfinished":
            deadline = scenario.contest.deadline
            within = "the crowd's max_answers" if deadline is None else f"{deadline:g} hours"
            said.append(f"the work within {within}")
    return " and ".join(said)


def _reachable(plan: PlanTables) -> str:
    """The limits that the nearest plan does keep, each with the wanted assurance."""
    bad, said = plan.chosen.quantile(plan.given.plan.assurance, interpolation="higher").dropna(), []
    for metric in limits_of(plan.given):
        if metric in _LIMITED and metric in bad:
            most = amount(bad[metric]) if metric == "spend" else percent(bad[metric])
            said.append(f"{_LIMITED[metric]} at most {most}")
        elif metric == "unfinished":
            said.append(f"the work finished in {1 - plan.chosen[metric].mean():.0%} of contests")
    return " and ".join(said)


def _ranged(rates: pd.Series, phrase: str) -> str:
    """Nothing for a stream that lacks the class."""
    if rates.isna().all():
        return ""
    low, high = np.clip(single_range(rates), 0, 1)
    return phrase.format(f"{percent(rates.mean())} ({percent(low)} to {percent(high)})")


def assumptions(plan: PlanTables) -> Iterator[str]:
    """One paragraph for each recommendation that rests on undetermined parameters."""
    source = "which the pilot could not determine"
    if "undetermined" not in plan.given.model_fields_set:
        source = "taken from the default crowd, which was fitted to another task"

    def lever_of(check: SensitivityCheck) -> str:
        return check.parameter.lever(plan.policy)

    for lever, own in groupby(sorted(plan.checks, key=lever_of), lever_of):
        tests = list(own)
        keys = dict.fromkeys(
            f"{check.parameter.key} = {check.parameter.value:.3g}" for check in tests
        )
        failed = [_failure(check, lever) for check in tests if not check.survives]
        outcome = f"It survives halving and doubling {'each' if len(keys) > 1 else 'that'}."
        if (fewest := min(len(check.outcomes) for check in tests)) < 20:
            outcome += f" Tests of as few as {fewest} contests find only large effects."
        if failed:
            rest = " It survives the other halvings and doublings." * (len(tests) - len(failed) > 0)
            outcome = f"It does not survive: {'; '.join(failed)}.{rest}"
        yield (
            f"The choice of {describe_lever(plan.policy, lever)} rests on "
            f"{', '.join(keys)}, {source}. {outcome}"
        )
    if zeros := [parameter.key for parameter in plan.parameters if not parameter.value]:
        yield f"Also undetermined, but zero and so neither halved nor doubled: {', '.join(zeros)}."


def _failure(check: SensitivityCheck, lever: str) -> str:
    said = []
    if check.breaks_limits:
        said.append(f"the limits hold in {check.outcomes['limits_held'].mean():.0%} of contests")
    if check.better is not None:
        said.append(f"{describe_lever(check.better, lever)} saves {amount(check.saving)}")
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
            *(describe_lever(plan.policy, lever), check.survives),
            describe_lever(check.better, lever) if check.better else "",
            *(check.saving, *check.outcomes[means].mean(), len(check.outcomes)),
        ]
        for check in plan.checks
        for lever in [check.parameter.lever(plan.policy)]
    ]
    return pd.DataFrame(rows, columns=[*tested, *means, "contests"])
