"""The drop-out paper's experiment: tables x heuristics x strategies x runs, and its controls."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from labelsim.agents.tasks import TaskSet
from labelsim.engine.active.learners import ask_oracle, oracle_scenario
from labelsim.engine.orders import Order
from labelsim.engine.runner import Runner
from labelsim.engine.tasks.bundled_tables import BUNDLED
from labelsim.engine.tasks.tables import check_table, table_tasks
from labelsim.logs.errors import InputError
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario, Tasks
from labelsim.scenarios.validation import validated

HEURISTICS = ("take-the-best", "frugal-tree")
STRATEGIES = ("entropy", "density")
RUNS = 10


class Treatment(NamedTuple):
    strategy: str
    hide: str


PAPER_ARMS = [
    Treatment("random", "none"),
    *map(Treatment._make, product(STRATEGIES, ("none", "dropout"))),
]
ARMS = [*PAPER_ARMS, *map(Treatment._make, product(STRATEGIES, ("random", "auto")))]


@dataclass(frozen=True)
class DropoutRuns:
    scores: pd.DataFrame
    """One row per table, heuristic, arm and run."""
    curves: dict[tuple[str, str, Treatment], np.ndarray]
    """By table, heuristic and arm: runs x queries of accuracy."""

    def pairs(self, metric: str) -> pd.DataFrame:
        """Means over runs: a row per table and heuristic, and a column per strategy and policy."""
        return self.scores.pivot_table(
            metric, ["table", "heuristic"], ["strategy", "hide"], sort=False
        )

    def points(self, metric: str = "mean_accuracy") -> pd.DataFrame:
        """The same in points, averaged over the two strategies: a column per policy."""
        pairs = self.pairs(metric)
        return 100 * (pairs[STRATEGIES[0]] + pairs[STRATEGIES[1]]) / 2


def study_tables(data: Path | None) -> dict[str, Tasks]:
    """The tables that `tables/tables.json` describes, or without a folder the bundled ones."""
    if data is None:
        return {name: Tasks(table=name) for name in BUNDLED}
    index = (data / "tables" / "tables.json").resolve()
    try:
        layouts = json.loads(index.read_text(encoding="utf-8-sig"))
        tables = {
            name: validated(Tasks, {**layout, "table": str(index.with_name(f"{name}.csv"))})
            for name, layout in layouts.items()
        }
    except (OSError, ValueError, TypeError, AttributeError, ScenarioError) as fault:
        raise InputError(
            f"{index} cannot be used ({fault}). For each CSV file beside it, it should give "
            "target, positive, ignore and levels under the file's name."
        ) from None
    if not tables:
        raise InputError(f"{index} lists no table. Add one, or leave out --data.")
    return tables


def run_experiment(tables: Mapping[str, Tasks], seed: int, runner: Runner) -> DropoutRuns:
    for tasks in tables.values():
        check_table(Scenario(tasks=tasks))
    pairs = list(product(tables, HEURISTICS))
    orders = [
        Order(Scenario(tasks=tables[table], seed=seed), range(RUNS), measure_run, (heuristic,))
        for table, heuristic in pairs
    ]
    rows = []
    curves: dict[tuple[str, str, Treatment], list[np.ndarray]] = {}
    for run, by_pair in enumerate(zip(*runner.play(orders), strict=True)):
        for (table, heuristic), traces in zip(pairs, by_pair, strict=True):
            for arm, (summary, accuracy) in zip(ARMS, traces, strict=True):
                names = {"table": table, "heuristic": heuristic, **arm._asdict(), "run": run}
                rows.append(names | summary)
                curves.setdefault((table, heuristic, arm), []).append(np.array(accuracy))
    return DropoutRuns(pd.DataFrame(rows), {key: np.array(runs) for key, runs in curves.items()})


def measure_run(
    scenario: Scenario, run: int, heuristic: str
) -> list[tuple[dict[str, float], list[float]]]:
    """Each arm's summary, and its accuracy after each query."""
    draws = Draws(scenario.seed, run)
    traces = trace_arms(table_tasks(scenario, draws), {"model": heuristic}, ARMS, draws)
    return [(summary, accuracy.tolist()) for summary, accuracy in traces.values()]


class Trace(NamedTuple):
    summary: dict[str, float]
    accuracy: np.ndarray


def trace_arms(
    tasks: TaskSet, oracle: Mapping[str, Any], arms: Sequence[Treatment], draws: Draws
) -> dict[Treatment, Trace]:
    """One run of each arm."""
    assert tasks.hidden is not None
    settings = {f"crowd.oracle.{key}": value for key, value in oracle.items()}
    traces = {}
    for arm in arms:
        tasks.hidden[:] = False
        keys = settings | {"active.strategy": arm.strategy, "display.hide": arm.hide}
        curve = ask_oracle(oracle_scenario(keys), tasks, draws)
        traces[arm] = Trace(curve.summary(), curve.after_each_query()["accuracy"])
    return traces
