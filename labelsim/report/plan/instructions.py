"""A plan's policy as steps to take, and as the settings that it changes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from labelsim.planner.evidence import untested_levers
from labelsim.planner.result import PlanTables
from labelsim.planner.space import KEYS, Policy
from labelsim.report import names
from labelsim.report.numerals import share
from labelsim.scenarios.overrides import dotted
from labelsim.scenarios.schema import Scenario

_NOT_SETTINGS = {"name", "sweep", "uncertainty", "undetermined"}


def describe_lever(policy: Policy, lever: str) -> str:
    if lever.startswith(("gold", "feedback")) and not policy.gold_share:
        return "no gold"
    if lever in ("gold_prevalence", "feedback"):
        return f"{'feedback' if policy.feedback else 'no feedback'} on {_gold(policy)}"
    return names.phrase(KEYS[lever], getattr(policy, lever))


def _gold(policy: Policy) -> str:
    if policy.gold_prevalence is None:
        return "gold at the data's own prevalence"
    return names.phrase("gold.prevalence", policy.gold_prevalence)


def instructions(plan: PlanTables) -> Iterator[str]:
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
    if plan.scenario.contest.blocks:
        yield f"Keep the scenario's {names.keyed('contest.blocks')}: the forecast counts on them."
    if plan.scenario.deals_gold:
        dealt = "gold only in the qualification or blocks that the scenario sets"
        count = f"{policy.gold_count:,} tasks of " if policy.gold_count else ""
        yield (
            f"Prepare {count}{_gold(policy)} ({means['gold_positives']:,.0f} known positives). "
            f"Deal {describe_lever(policy, 'gold_share') if policy.gold_share else dealt}, and "
            f"{'show' if policy.feedback else 'do not show'} people the right answer after each."
        )
    else:
        yield "Deal no gold."
    yield _effort(policy, means)
    if policy.show is not None and policy.method == "pooled":
        alone = f", which settle about {means['unanswered']:,.0f} tasks with no answer"
        yield f"Give labelsim the model's scores{alone * bool(means['unanswered'] >= 1)}."
    more = (
        f" If that flags less than {share(policy.flagged or 0)} of the tasks, flag the next "
        "likeliest up to that share, as `labelsim next` does."
    )
    yield (
        f"Combine the answers by the {names.keyed_method(policy.method or '')}, and flag a task as "
        f"positive if its chance is above {share(policy.threshold or 0)}."
        + more
        * bool(policy.flagged)
    )
    if policy.reviews:
        yield (
            f"Have the expert review the tasks where that saves most: about "
            f"{means['reviews']:,.0f}, and at most {policy.reviews:,}."
        )
    elif policy.reviews is not None:
        yield "Have nothing reviewed."


def _effort(policy: Policy, means: pd.Series) -> str:
    effort = describe_lever(policy, policy.effort)
    if policy.best_share is None:
        return f"Buy {effort}{f', under {policy.routing} routing' * (policy.routing != 'fixed')}."
    whom = "Ask whoever comes"
    if policy.best_share < 1:
        whom = f"Pass over everyone who seems not to be in the best {share(policy.best_share)}"
    return (
        f"Buy answers to each task one by one, {effort} or {policy.votes} answers "
        f"({means['judgments_per_task']:.1f} on average). {whom}."
    )


def borrowed(plan: PlanTables) -> Iterator[str]:
    """What the plan does although no pilot has tested it."""
    policy = plan.policy
    set_on = {"response": policy.response == "probability"}
    set_on |= {"feedback": bool(policy.feedback and policy.gold_share), "show": bool(policy.show)}
    for lever in filter(set_on.get, untested_levers(plan.given)):
        yield (
            f"Your scenario allows {describe_lever(policy, lever)}, but the pilot did not measure "
            "what that does, so these figures borrow it from the default crowd."
        )


def changes(plan: PlanTables) -> pd.DataFrame:
    """Every setting in which the plan differs from the scenario as given."""

    def flat(scenario: Scenario) -> dict[str, Any]:
        return dotted(scenario.model_dump(exclude=_NOT_SETTINGS))

    before, after = flat(plan.given), flat(plan.scenario)
    rows = [
        [names.title(key), names.value_name(key, value), was, *names.assignments({key: value})]
        for key, value in after.items()
        if value != before.get(key) or (key == "assistant" and key not in before)
        for was in ["present" if key == "assistant" else names.value_name(key, before.get(key))]
    ]
    return pd.DataFrame(rows, columns=["setting", "the plan", "as given", "in the file"])


def steps(plan: PlanTables) -> list[str]:
    return [f"{number}. {step}" for number, step in enumerate(instructions(plan), 1)]
