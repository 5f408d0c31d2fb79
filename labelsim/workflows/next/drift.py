"""Signs that the stream or the crowd is no longer what the plan assumed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from labelsim.engine.contests import play
from labelsim.engine.loading import arm_scenario
from labelsim.report.next import CrowdDrift, StreamDrift
from labelsim.report.numerals import percent
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.aggregate import Aggregation
from labelsim.workflows.next.job import Job

PREVALENCE_MARGIN = 0.3
"""The log-odds by which the plan's prevalence must lie outside the stream's 95% interval."""
RATE_MARGIN, STANDARD_ERRORS = 0.05, 2.5
"""An error rate must exceed the plan's by the first, beyond so many standard errors."""
FEWEST_TASKS, FEWEST_WORKERS = 10, 3
"""Of a class, for its error rate to be judged."""
FULL_RECORD = 10
"""A person counts by their answers up to so many, or the busiest would stand for the crowd."""
CONTESTS, MOST_PEOPLE, TRIALS = 2, 50, 80
"""The size of the simulation that shows how the plan's crowd answers."""
_FELT = {"response", "practice", "told", "miss_weight"}
"""The rules that bear on how people answer."""


class Rate(NamedTuple):
    mean: float
    error: float


def drift_warnings(job: Job) -> list[str]:
    if job.log is None:
        return []
    return [*_of_stream(job.plan, job.log), *_of_crowd(job.plan, job.log, job.time)]


def _of_stream(plan: Scenario, log: Aggregation) -> Iterator[str]:
    planned = plan.tasks.prevalence
    if planned is None or not log.answers.votes[log.production].any():
        return
    found = log.prevalence
    low, high = logit([found.low, found.high])
    if not low - PREVALENCE_MARGIN <= logit(planned) <= high + PREVALENCE_MARGIN:
        yield StreamDrift(
            "The stream has drifted from the plan: {} of tasks are positive ({} to {}), and the "
            "plan assumed {}. Plan again with that prevalence.",
            *map(percent, (found.estimate, found.low, found.high, planned)),
        )


def _of_crowd(plan: Scenario, log: Aggregation, time: np.ndarray | None) -> Iterator[str]:
    """The typical person's errors on gold, or without gold on tasks that others answered too."""
    answers = log.answers
    rows = np.flatnonzero(answers.on_gold if answers.gold.any() else log.model.workers.checked)
    if plan.tasks.from_data or not len(rows):  # its people answer the plan's data, not this job's
        return
    positive = log.model.belief[answers.task[rows]]
    real = pd.DataFrame({"task": answers.task[rows], "worker": answers.worker[rows]})
    real = real.assign(label=answers.value[rows] > 0.5, truth=positive)
    spans = {"": real}
    if time is not None:
        latest = pd.Series(time[rows]).rank(pct=True) > 2 / 3
        spans["in the latest third of the answers, "] = real[latest]
    simulated = _planned_answers(plan)
    for side, errors in ((1, "misses {} of positives"), (0, "flags {} of negatives")):
        planned = _error_rate(simulated, side)
        for span, table in spans.items():
            found = _error_rate(table, side)
            allowed = RATE_MARGIN + STANDARD_ERRORS * np.hypot(found.error, planned.error)
            if found.mean - planned.mean > allowed:
                yield CrowdDrift(
                    f"The crowd has drifted from the plan: {{}}the typical person {errors}, and "
                    "the plan assumed {}. Check the instructions, or fit this log and plan again.",
                    *(span, percent(found.mean), percent(planned.mean)),
                )
                break


def _planned_answers(plan: Scenario) -> pd.DataFrame:
    """Of a few small contests, in which everybody answers."""
    shrink = min(1, MOST_PEOPLE / plan.people)
    counts = {name: int(np.ceil(group.count * shrink)) for name, group in plan.crowd.items()}
    settings = {f"crowd.{name}.count": count for name, count in counts.items()} | {
        "tasks.count": TRIALS * sum(counts.values()),
        "labels": {"votes": 1},
        "contest": {
            "routing": "fixed",
            "hours": 0.0,
            "batch": TRIALS,
            **plan.contest.model_dump(include=_FELT),
        },
    }
    small = arm_scenario(plan.model_copy(update={"model": None, "review": None}), settings)
    tables = [play(small, replicate).outcome.table for replicate in range(CONTESTS)]
    apart = [
        table.assign(**{name: table[name] * CONTESTS + number for name in ("task", "worker")})
        for number, table in enumerate(tables)
    ]
    return pd.concat(apart)


def _error_rate(table: pd.DataFrame, side: int) -> Rate:
    """On one class, to which a task belongs by the share that its `truth` says.

    The standard error allows for both the people and the tasks being a sample.
    """
    task, worker = table["task"].to_numpy(), table["worker"].to_numpy()
    weight = table["truth"].to_numpy(float) if side else 1 - table["truth"].to_numpy(float)
    tasks = (np.bincount(task, weight) / np.bincount(task).clip(1)).sum()
    met = np.bincount(worker, weight)
    if tasks < FEWEST_TASKS or np.count_nonzero(met >= 1) < FEWEST_WORKERS:
        return Rate(np.nan, np.nan)
    weight = weight * (FULL_RECORD / met.clip(FULL_RECORD))[worker]
    weight /= weight.sum()
    wrong = table["label"].to_numpy() != side
    residual = weight * (wrong - (mean := weight @ wrong))
    variance = sum((np.bincount(unit, residual) ** 2).sum() for unit in (task, worker))
    return Rate(mean, np.sqrt(variance))
