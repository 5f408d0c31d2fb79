"""Tasks from a table: which rows are production and which gold, and how hard each is."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from labelsim.agents.tasks import TaskSet
from labelsim.analysis.active.features import standardised
from labelsim.analysis.active.logistic import Logistic
from labelsim.engine.tasks.bundled_tables import (
    BUNDLED,
    FROM_SCIKIT_LEARN,
    SYNTHETIC,
    bundled_cells,
    with_synthetic_attributes,
)
from labelsim.logs.delimited import read_cells
from labelsim.logs.tables import USUAL_TARGETS, Table, parse_table
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.schema import USUAL_TASKS, Gold, Scenario, Tasks
from labelsim.sim.tasks import positives_among, synthetic_tasks

_LAYOUT_KEYS = {"target", "positive", "ignore", "levels"}
_FOLDS = 5


@dataclass(frozen=True)
class Population:
    """A table's rows, from which each replicate draws its tasks."""

    table: Table

    @cached_property
    def difficulty(self) -> np.ndarray:
        """Normal scores, within each class, of how wrong a cross-validated model is on each row."""
        truth, features = self.table.truth, standardised(self.table.attributes)
        fold = pd.Series(truth).groupby(truth).cumcount().to_numpy() % _FOLDS
        margin = np.zeros(len(truth))
        for left_out in range(_FOLDS):
            rows = np.flatnonzero(fold != left_out)
            if 0 < truth[rows].sum() < len(rows):
                scores = Logistic(features).fit(rows, truth[rows])
                margin[fold == left_out] = scores[fold == left_out]
        wrongness = pd.Series(np.where(truth, -margin, margin)).groupby(truth)
        return ndtri(((wrongness.rank() - 0.5) / wrongness.transform("size")).to_numpy())

    def tasks(self, scenario: Scenario, draws: Draws) -> TaskSet:
        truth = self.table.truth
        production, gold = class_sizes(scenario, truth)
        order = draws.stream("rows").permutation(len(truth))
        negatives, positives = order[truth[order] == 0], order[truth[order] == 1]
        # From opposite ends, so that changing the gold leaves the production tasks as they were.
        first = np.sort(np.r_[negatives[: production[0]], positives[: production[1]]])
        last = np.sort(np.r_[negatives[::-1][: gold[0]], positives[::-1][: gold[1]]])
        rows = np.r_[first, last]
        cues = self.table.attributes[rows]
        return TaskSet(
            *(len(first), len(last), truth[rows], self.difficulty[rows]),
            *(rows, np.zeros(len(rows), np.int8), cues, np.zeros(cues.shape, bool)),
        )


def check_table(scenario: Scenario) -> None:
    tasks, gold = scenario.tasks, scenario.gold
    for key, rotations in (("tasks", tasks.rotations), ("gold", gold.rotations)):
        if rotations > 1:
            raise ScenarioError(f"{key}.rotations: a table's rows cannot be rotated; set it to 1")
    wants_gold = {
        "gold.prevalence": gold.prevalence is not None,
        "gold.share": gold.share not in (0, Gold().share),
        "contest.min_score": scenario.contest.min_score,
    }
    for key, wanted in wants_gold.items():
        if wanted and scenario.deals_gold and gold.count is None:
            raise ScenarioError(f"{key} needs gold, and a table has none until gold.count is set")
    if tasks.table != SYNTHETIC:
        class_sizes(scenario, population(tasks).table.truth)
    elif given := [key for key in sorted(_LAYOUT_KEYS) if getattr(tasks, key)]:
        raise ScenarioError(f"tasks.{given[0]} does not apply to the synthetic table; remove it")


def table_tasks(scenario: Scenario, draws: Draws) -> TaskSet:
    if scenario.tasks.table != SYNTHETIC:
        return population(scenario.tasks).tasks(scenario, draws)
    size = USUAL_TASKS | scenario.tasks.model_dump(include={*USUAL_TASKS}, exclude_none=True)
    gold = size | {"count": 0} | scenario.gold.model_dump(exclude_none=True)
    sized = {
        "tasks": scenario.tasks.model_copy(update=size),
        "gold": scenario.gold.model_copy(update=gold),
    }
    tasks = synthetic_tasks(scenario.model_copy(update=sized), draws)
    return with_synthetic_attributes(tasks, draws)


def population(tasks: Tasks) -> Population:
    assert tasks.table is not None
    path = Path(tasks.table)
    status = path.stat() if tasks.table not in BUNDLED and path.is_file() else None
    version = (status.st_mtime_ns, status.st_size) if status else None
    return _population(tasks.table, version, tasks.model_dump_json(include=_LAYOUT_KEYS))


@lru_cache(maxsize=16)
def _population(table: str, version: tuple[int, int] | None, layout_json: str) -> Population:
    layout, path = Tasks.model_validate_json(layout_json), Path(table)
    if table in FROM_SCIKIT_LEARN:
        if not layout.positive and layout.target in (None, "target"):
            layout = layout.model_copy(update={"positive": FROM_SCIKIT_LEARN[table][1]})
        return Population(parse_table(bundled_cells(table), layout, f"The table {table!r}"))
    if version is None and table == path.stem:
        raise ScenarioError(f"tasks.table: no such file, and {unknown('table', table, BUNDLED)}")
    expected = [layout.target or USUAL_TARGETS[0], *layout.ignore, *layout.levels]
    return Population(parse_table(read_cells(path, expected), layout, path))


def class_sizes(scenario: Scenario, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The negatives and positives among the production tasks, and among the gold."""
    tasks, gold, offered = scenario.tasks, scenario.gold, np.bincount(truth)
    own = float(truth.mean())
    gold_count = (gold.count or 0) if scenario.deals_gold else 0
    in_gold = _split(gold_count, own if gold.prevalence is None else gold.prevalence)
    left = offered - in_gold
    if (left < 0).any() or not left.any():
        raise ScenarioError(
            f"the gold needs {_described(in_gold)}, and some rows must remain, but the table has "
            f"{_described(offered)}; lower gold.count"
        )
    if tasks.count is None and tasks.prevalence is None:
        return left, in_gold
    prevalence = own if tasks.prevalence is None else tasks.prevalence
    shares = zip(left, (1 - prevalence, prevalence), strict=True)
    count = tasks.count or max(1, int(min(rows / share for rows, share in shares if share)))
    wanted = _split(count, prevalence)
    if tasks.prevalence is None and count <= left.sum():
        # The table's own share is only a default, and gives way to what the gold has left.
        positives = np.clip(wanted[1], count - left[0], left[1])
        wanted = np.array([count - positives, positives])
    if (wanted > left).any():
        raise ScenarioError(
            f"the production tasks need {_described(wanted)}, but beside the gold the table has "
            f"{_described(left)}; lower tasks.count or remove it"
        )
    return wanted, in_gold


def _split(count: int, prevalence: float) -> np.ndarray:
    positives = positives_among(count, prevalence)
    return np.array([count - positives, positives])


def _described(sizes: np.ndarray) -> str:
    return f"{sizes[1]:,} positive and {sizes[0]:,} negative rows"
