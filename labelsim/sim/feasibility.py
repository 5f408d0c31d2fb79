"""Refusing a contest that could not finish, or would not fit in memory."""

import math
from collections.abc import Iterator

import numpy as np

from labelsim.agents.tasks import TaskSet
from labelsim.notes import Note
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario
from labelsim.sim.ledger import MAX_JUDGMENTS
from labelsim.sim.people import share_reaching


def expected_judgments(scenario: Scenario, tasks: TaskSet, most_trials: float) -> float:
    if scenario.contest.routing == "open":
        return sum(
            group.count * min(group.trials, most_trials, group.max_answers or math.inf)
            for group in scenario.crowd.values()
        )
    production_share = 1 - scenario.gold.share - scenario.monitor.share
    return tasks.production * min(scenario.labels.votes, scenario.people) / production_share


def most_votes(scenario: Scenario, gold_share: float) -> float:
    """The answers per task that `max_answers` leaves room for, beside this share of gold."""
    rules, count = scenario.contest, scenario.tasks.count
    if count is None or scenario.active is not None:
        return math.inf
    shares = [gold_share, *(b.gold_share for b in rules.blocks if b.gold_share is not None)]
    production_share = 1 - (min(shares) if scenario.gold.count else 0) - scenario.monitor.share
    votes = 0.0
    for group in scenario.crowd.values():
        if group.max_answers is None:
            votes += group.count
        elif group.replaced and group.count:
            return math.inf
        else:
            answers = max(group.max_answers - rules.qualification, 0) * production_share
            votes += group.count * min(answers / count, 1)
    return round(votes, 9)


def absent_classes(scenario: Scenario, tasks: TaskSet) -> Iterator[Note]:
    """A prevalence is met to the nearest task, which in a small stream may be none."""
    streams = np.split(tasks.truth, np.cumsum([tasks.production, tasks.gold]))
    for name, truth in zip(("tasks", "gold", "monitor"), streams, strict=True):
        prevalence = getattr(scenario, name).prevalence or 0
        if name == "monitor" and scenario.reused_pilot:
            continue
        if len(truth) and 0 < prevalence < 1 and truth.min() == truth.max():
            yield Note(
                "At a prevalence of {1:g}, {2} tasks are too few to hold both classes; "
                "use more ({0}.count).",
                *(name, prevalence, len(truth)),
            )


def refuse_impossible(scenario: Scenario, tasks: TaskSet, most_trials: float) -> None:
    rules = scenario.contest
    if (judgments := expected_judgments(scenario, tasks, most_trials)) > MAX_JUDGMENTS:
        raise ScenarioError(
            f"one contest would make about {judgments:,.0f} judgments, and the limit is "
            f"{MAX_JUDGMENTS:,}; lower tasks.count, labels.votes, or the crowd's count or trials"
        )
    if rules.qualification > tasks.gold:
        raise ScenarioError(
            f"contest.qualification is {rules.qualification} trials, but there are only "
            f"{tasks.gold} gold tasks; raise gold.count"
        )
    if rules.routing != "open":
        return
    qualifiers = sum(
        group.count * share_reaching(group, most_trials, rules.min_trials)
        for group in scenario.crowd.values()
    )
    if qualifiers < 0.4:
        cause = "the crowd gives too few trials"
        if all((g.max_answers or math.inf) < rules.min_trials for g in scenario.crowd.values()):
            cause = "max_answers is lower"
        elif most_trials < rules.min_trials:
            cause = f"the tasks last a person only about {most_trials:.0f} trials"
        raise ScenarioError(
            f"nobody would reach contest.min_trials = {rules.min_trials}, so no answer would "
            f"count: {cause}; lower contest.min_trials"
        )
