"""What a plan is expected to bring, beyond its decision."""

from collections.abc import Iterator

import pandas as pd

from labelsim.analysis.intervals import mean_interval
from labelsim.planner.result import RECOMMENDED, PlanTables
from labelsim.planner.sensitivity import Offer
from labelsim.planner.trials import BUSIEST, limits_of
from labelsim.report.names import joined, keyed, keyed_method, title
from labelsim.report.numerals import amount, percent, share
from labelsim.report.plan.instructions import describe_lever
from labelsim.scenarios.schema import Scenario

DEAR_LIMITS = 0.8
"""The share of the plan's cost below which a plan without limits is worth telling of."""
_LIMITED = {"miss_rate": "misses", "false_alarm_rate": "false alarms", "spend": "spend"}


def outcomes(plan: PlanTables) -> Iterator[str]:
    yield _spend(plan)
    if limits_of(plan.given):
        held = plan.summary.set_index(["plan", "metric"]).loc[RECOMMENDED, "limits_held"]
        yield (
            f"It kept {_limits(plan.given)} in {percent(held['mean'])} of {held['n']} fresh "
            f"contests (95% interval {percent(held['low'])} to {percent(held['high'])})."
        )
    free, cost = plan.unlimited, plan.chosen["cost"].mean()
    if free["limits_held"] < plan.given.plan.assurance and free["cost"] < DEAR_LIMITS * cost:
        yield _price_of_limits(plan)
    if plan.without_pilot is not None:
        yield _without_pilot(plan, plan.without_pilot.mean())
    yield _workload(plan)
    yield _gain(plan)
    if plan.given.plan.miss_rate_to_certify:
        yield _audit(plan)
    yield from (_offer(plan, offer) for offer in plan.offers)


def limits_missed(plan: PlanTables) -> str:
    return (
        f"Neither a search of {plan.policies:,} policies nor the dearest and the cheapest of them "
        f"kept {_limits(plan.given)} in {share(plan.given.plan.assurance)} of contests. This is "
        f"the nearest plan, which would keep {_reachable(plan)}."
    )


def _spend(plan: PlanTables) -> str:
    means = plan.chosen.mean()
    parts = {"answers": means["wages"], "prizes": means["prizes"], "reviews": means["review_fees"]}
    parts["scores"] = means["score_fees"]
    parts["gold tasks"] = means["spend"] - sum(parts.values())
    parts |= {"errors": means["error_cost"], "waiting": plan.given.costs.hour * means["hours"]}
    spent = joined(f"{amount(value)} for {name}" for name, value in parts.items() if value > 1e-6)
    return f"The total cost is {amount(means['cost'])}{f': {spent}' if spent else ''}."


def _price_of_limits(plan: PlanTables) -> str:
    other = plan.unlimited
    doubt = " A larger pilot would leave less doubt to pay for." * bool(plan.given.uncertainty)
    return (
        f"The limits are dear. Without them, the search forecasts a total of "
        f"{amount(other['cost'])} with {percent(other['miss_rate'])} of positives missed, and they "
        f"would hold in {other['limits_held']:.0%} of contests. For a plan in between, loosen them "
        f"or lower the {keyed('plan.assurance')}.{doubt}"
    )


def _without_pilot(plan: PlanTables, means: pd.Series) -> str:
    flagged = (plan.scenario.pilot and plan.scenario.pilot.flagged_without) or 0
    more = f"`labelsim next` flags at least {share(flagged)} of the tasks, "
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
        f": up to {plan.given.people:,} at a time, and a newcomer for each who has given their most"
    ) * bool(means["people"] > plan.given.people)
    return (
        f"About {means['people']:,.0f}{of_all} people share the work{newcomers}. The busiest gives "
        f"{means['most_answers']:,.0f} answers{busiest * bool(means['people'] > BUSIEST)}."
        + " If nobody would do so much, limit what one person gives (max_answers)."
        * (not capped)
    )


def _gain(plan: PlanTables) -> str:
    given = plan.baseline.mean()
    gain, low, high = mean_interval(plan.baseline["cost"] - plan.chosen["cost"])
    said = f"As given, with the {keyed_method(plan.baseline_method)}, the total is "
    said += f"{amount(given['cost'])}."
    if low > 0:
        return (
            f"{said} The plan saves {amount(gain)} a contest (95% interval {amount(low)} to "
            f"{amount(high)}), or {gain / given['cost']:.0%}."
        )
    if high >= 0:
        return f"{said} The plan's cannot be told from that."
    advice = (
        ": keep the scenario as given" if given["limits_held"] >= plan.given.plan.assurance else ""
    )
    if plan.given.contest.routing == "adaptive" and plan.given.adaptive.best_share < 1:
        advice = (
            ". As given, workers are passed over; if your platform can, say so (plan.best_shares)"
        )
    return f"{said} The plan costs {amount(-gain)} more a contest{advice}."


def _audit(plan: PlanTables) -> str:
    wanted = plan.given.plan
    bound = share(wanted.miss_rate_to_certify or 0)
    if plan.audit_size is None:
        return (
            f"No closing audit is likely to certify a miss rate below {bound}, by the labels' own "
            "probabilities. To size one, give a looser bound (plan.audit_miss_rate)."
        )
    price = wanted.audit_price
    return (
        f"A closing audit of about {plan.audit_size:,} tasks is likely to certify a miss rate "
        f"below {bound}. "
        + (
            f"Its price of {amount(price * plan.audit_size)} counted in choosing the plan, and "
            "comes on top of the spend."
            if price
            else "To count its price in the choice, give that of a check (plan.audit_price)."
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
        f"crowd does. A pilot that measures the {title(offer.parameter.key)} would tell."
    )


def _limits(scenario: Scenario) -> str:
    said = []
    for metric, limit in limits_of(scenario).items():
        if metric in _LIMITED:
            most = f"{limit:,.10g}" if metric == "spend" else share(limit)
            said.append(f"{_LIMITED[metric]} at most {most}")
        elif metric == "unfinished":
            deadline = scenario.contest.deadline
            within = "what people will give" if deadline is None else f"{deadline:g} hours"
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
