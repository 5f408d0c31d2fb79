"""Where drop-out works: tables that meet the paper's assumptions, and break each in turn."""

from typing import NamedTuple

import numpy as np

from labelsim.engine.orders import Order
from labelsim.engine.tasks.tables import Population, table_tasks
from labelsim.logs.tables import Table
from labelsim.papers.dropout.experiment import HEURISTICS, Treatment, trace_arms
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario, Tasks

ROWS, TABLES_EACH = 300, 20
POLICIES = ("none", "dropout", "random")
KNOWN_ROWS, LEAST_GAIN = 200, 1.0
"""Drop-out is worth trying where it adds more points than this on so many rows of known class."""
_REHEARSALS = 3


class World(NamedTuple):
    """By default the classes are parted by a plane through the medians, facing any way."""

    attributes: int = 5
    overlap: float = 0.0
    """The noise in the class, as a multiple of the attributes' weighted sum."""
    bend: float = 0.0
    """The weight of the product of the two heaviest attributes."""
    prevalence: float = 0.5
    dominance: float = 1.0
    """The heaviest weight is multiplied by this."""
    correlation: float = 0.0
    skewed: bool = False
    binary: bool = False


WORLDS = {
    "all assumptions met": World(),
    "all met, two attributes": World(attributes=2),
    "classes overlap": World(overlap=1.0),
    "curved boundary": World(bend=1.0),
    "20% positive": World(prevalence=0.2),
    "one attribute dominates": World(dominance=5.0),
    "correlated attributes": World(correlation=0.7),
    "skewed attributes": World(skewed=True),
    "yes/no attributes": World(binary=True),
}


def draw_table(world: World, draws: Draws) -> Table:
    stream = draws.stream("world")
    weights = np.sort(np.abs(stream.standard_normal(world.attributes)))[::-1]
    weights[0] *= world.dominance
    shared, noise = stream.standard_normal((2, ROWS))
    attributes = np.sqrt(1 - world.correlation) * stream.standard_normal((ROWS, world.attributes))
    attributes += np.sqrt(world.correlation) * shared[:, None]
    if world.skewed:
        attributes = np.exp(attributes)
    if world.binary:
        attributes = np.sign(attributes)
    score = attributes @ weights / np.linalg.norm(weights)
    score += world.overlap * noise + world.bend * attributes[:, 0] * attributes[:, 1]
    truth = score > np.quantile(score, 1 - world.prevalence)
    return Table(list(map(str, range(world.attributes))), attributes, truth.astype(np.int8))


def world_orders(seed: int) -> list[Order]:
    return [
        Order(Scenario(seed=seed), range(TABLES_EACH), measure_world, (name,)) for name in WORLDS
    ]


def measure_world(scenario: Scenario, number: int, name: str) -> list[dict[str, object]]:
    """For each heuristic, the points of mean accuracy under each policy, with entropy sampling."""
    draws = Draws(scenario.seed, number)
    tasks = Population(draw_table(WORLDS[name], draws)).tasks(scenario, draws)
    arms = [Treatment("entropy", hide) for hide in POLICIES]
    rows: list[dict[str, object]] = []
    for heuristic in HEURISTICS:
        traces = trace_arms(tasks, {"model": heuristic}, arms, draws)
        points = {arm.hide: 100 * trace.accuracy.mean() for arm, trace in traces.items()}
        rows.append({"world": name, "heuristic": heuristic, **points})
    return rows


def rehearsed_gain(table: Tasks, heuristic: str, seed: int) -> float:
    """The points that drop-out adds on a sample of known rows, which is at most half the table."""
    rows = min(KNOWN_ROWS, len(table_tasks(Scenario(tasks=table), Draws(seed))) // 2)
    sample = table_tasks(Scenario(tasks=table.model_copy(update={"count": rows})), Draws(seed))
    arms, gains = [Treatment("entropy", hide) for hide in ("none", "dropout")], []
    for run in range(_REHEARSALS):
        plain, hiding = trace_arms(sample, {"model": heuristic}, arms, Draws(seed, run)).values()
        gains.append(100 * (hiding.accuracy - plain.accuracy).mean())
    return float(np.mean(gains))
