"""Refusing a contest that could not finish, or would not fit in memory."""

from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario
from labelsim.sim.ledger import MAX_JUDGMENTS
from labelsim.sim.people import share_reaching


def expected_judgments(scenario: Scenario, tasks: TaskSet, most_trials: float) -> float:
    if scenario.contest.routing == "open":
        return sum(
            group.count * min(group.trials, most_trials) for group in scenario.crowd.values()
        )
    production_share = 1 - scenario.gold.share - scenario.monitor.share
    return tasks.production * min(scenario.labels.votes, scenario.people) / production_share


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
        if most_trials < rules.min_trials:
            cause = f"the tasks last a person only about {most_trials:.0f} trials"
        raise ScenarioError(
            f"nobody would reach contest.min_trials = {rules.min_trials}, so no answer would "
            f"count: {cause}; lower contest.min_trials"
        )
