"""Tasks that are only a truth and a difficulty, and the periods in which tasks are posted."""

import math
from dataclasses import replace

import numpy as np

from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario


def positives_among(count: int, prevalence: float) -> int:
    return math.floor(count * prevalence + 0.5)


def in_periods(tasks: TaskSet, prevalences: list[float], draws: Draws) -> TaskSet:
    """Share out each class of the production stream among equal periods."""
    if tasks.production < 2 * len(prevalences):
        raise ScenarioError(
            f"{len(prevalences)} tasks.periods need at least {2 * len(prevalences)} production "
            "tasks; raise tasks.count"
        )
    period = np.zeros(len(tasks), np.int16)
    order = draws.stream("periods").random(tasks.production).argsort()
    for truth, shares in enumerate((1 - np.array(prevalences), np.array(prevalences))):
        members = order[tasks.truth[order] == truth]
        if len(members):
            ends = len(members) * shares.cumsum() / shares.sum()
            period[members] = 1 + ends.searchsorted(np.arange(len(members)) + 0.5)
    return replace(tasks, period=period)


def synthetic_tasks(scenario: Scenario, draws: Draws) -> TaskSet:
    """Exactly the stated number of positives in each stream, in places that do not betray them."""
    tasks, gold, monitor = scenario.tasks, scenario.gold, scenario.monitor
    wanted = [
        ("production", tasks.count, tasks.prevalence, tasks.rotations),
        ("gold", gold.count if scenario.deals_gold else 0, gold.prevalence, gold.rotations),
        ("monitor", monitor.count if monitor.share else 0, monitor.prevalence, 1),
    ]
    if pilot := scenario.reused_pilot:
        wanted[-1] = ("pilot", pilot.count, pilot.prevalence, 1)
    streams, first = [], 0
    for name, count, prevalence, rotations in wanted:
        assert count is not None and prevalence is not None, "the scenario is not resolved"
        if name == "monitor" and not count:
            break
        order = draws.stream("truth", name).random(count).argsort()
        negatives = order[positives_among(count, prevalence) :][::-1]
        truth = np.ones(count, np.int8)
        truth[negatives] = 0
        turns = np.arange(len(negatives)) % rotations
        source, rotation = np.arange(count), np.zeros(count, np.int8)
        source[negatives] = negatives[np.arange(len(negatives)) - turns]
        rotation[negatives] = turns
        difficulty = draws.stream("difficulty", name).standard_normal(count)[source]
        streams.append((truth, difficulty, source + first, rotation))
        first += count
    columns = (np.concatenate(column) for column in zip(*streams, strict=True))
    return TaskSet(len(streams[0][0]), len(streams[1][0]), *columns)
