"""Sizing a real experiment on a scenario's arms."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from labelsim.engine.experiments import compare, play_units
from labelsim.engine.loading import ScenarioSource, arms_of, as_scenario
from labelsim.logs.exporting import write_csv
from labelsim.progress import Progress
from labelsim.report.power import findings
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.workflows.studies import open_study, scenario_inputs

METRICS = ("miss_rate", "false_alarm_rate", "ece", "brier", "auc", "cost")
LEAST_REPLICATES = 100


@dataclass(frozen=True, repr=False)
class Experiment:
    sizes: pd.DataFrame
    """A row per arm, stage and method. `per_arm` counts people or whole contests, as `unit` says,
    and is blank where the simulation shows no difference to detect."""
    findings: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.findings)


def power(
    scenario: ScenarioSource,
    metric: str = "miss_rate",
    *,
    target: float = 0.8,
    alpha: float = 0.05,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Experiment:
    """Size an experiment that tells each arm of a sweep from the first, with chance `target`.

    People are assigned to arms at random. A difference in individuals' answers is tested over
    people; one in the crowd's labels over whole contests, each with new people and tasks. `out`,
    which gets `sizes.csv`, and the keywords after it are those of `run`.

    >>> arms = {"sweep.labels.votes": [3, 5], "labels.methods": ["mean"], "tasks.count": 200}
    >>> sizes = labelsim.power("plan", "miss_rate", overrides=arms).sizes
    """
    loaded = as_scenario(scenario, overrides)
    if metric not in METRICS:
        raise ScenarioError(unknown("metric", metric, METRICS))
    if not 0 < alpha < target < 1:
        raise ScenarioError("give 0 < alpha < power < 1, such as alpha 0.05 and power 0.8")
    arms = arms_of(loaded)
    if len(arms) < 2:
        raise ScenarioError(
            "an experiment compares arms, and this scenario has one; add a sweep, such as "
            "--set 'sweep.gold.prevalence=[0.2, 0.5]'"
        )
    replicates, draws = max(loaded.replicates, LEAST_REPLICATES), Draws(loaded.seed)
    inputs = scenario_inputs(scenario, loaded)
    with open_study(
        "power",
        out,
        ["sizes.csv"],
        inputs,
        jobs=jobs,
        scheduler=scheduler,
        force=force,
        progress=progress,
    ) as (runner, folder):
        baseline, *others = play_units(runner, arms, replicates, metric)
        sizes = pd.DataFrame(
            {"arm": arm.name, "baseline": arms[0].name, "metric": metric, **row}
            for arm, contests in zip(arms[1:], others, strict=True)
            for row in compare(baseline, contests, target, alpha, draws)
        )
        if sizes.empty:
            raise ScenarioError(
                f"no two arms share a method that has a {metric}; choose another metric"
            )
        sizes = sizes.astype({"per_arm": "Int64"})
        if folder is not None:
            write_csv(sizes, folder / "sizes.csv")
    return Experiment(sizes, findings(sizes, arms, target, alpha))
