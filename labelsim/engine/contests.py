"""One contest of a scenario, from its tasks to its judgment table."""

from typing import NamedTuple

from labelsim.agents.tasks import TaskSet
from labelsim.engine.active.steering import play_steered
from labelsim.engine.loading import with_draw
from labelsim.engine.records import Record
from labelsim.engine.tasks.images import image_tasks
from labelsim.engine.tasks.tables import table_tasks
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.sim.assistant import with_scores
from labelsim.sim.contest import Outcome, play_contest
from labelsim.sim.tasks import in_periods, synthetic_tasks


class Played(NamedTuple):
    outcome: Outcome
    records: list[Record]
    """What a learner measured while the contest ran."""


def play(scenario: Scenario, replicate: int) -> Played:
    """Play one replicate of a resolved arm."""
    if scenario.uncertainty:
        draw = scenario.uncertainty[replicate % len(scenario.uncertainty)]
        scenario = with_draw(scenario, draw)
    draws = Draws(scenario.seed, replicate)
    tasks = build_tasks(scenario, draws)
    if scenario.tasks.periods:
        tasks = in_periods(tasks, scenario.tasks.periods, draws)
    if scenario.assistant is not None:
        tasks = with_scores(tasks, scenario.assistant, draws)
    if scenario.steered:
        return Played(*play_steered(scenario, tasks, draws))
    return Played(play_contest(scenario, tasks, draws), [])


def build_tasks(scenario: Scenario, draws: Draws) -> TaskSet:
    if scenario.tasks.table is not None:
        return table_tasks(scenario, draws)
    if scenario.tasks.images is not None:
        return image_tasks(scenario, draws)
    return synthetic_tasks(scenario, draws)
