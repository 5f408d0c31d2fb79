"""Signs that the stream or the crowd is no longer what the plan assumed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, stdtrit

from labelsim.crowd.folds import enough_tasks
from labelsim.engine.contests import play
from labelsim.engine.loading import arm_scenario
from labelsim.report.next import CrowdDrift, StreamDrift
from labelsim.report.numerals import percent
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.aggregate import Aggregation
from labelsim.workflows.next.job import Job

PREVALENCE_MARGIN = 0.3
"""The log-odds by which the plan's prevalence must lie outside the stream's 95% interval."""
RATE_MARGIN, CONFIDENCE = 0.02, 0.985
"""An error rate must exceed the plan's by the first, with this confidence."""
FEWEST_TASKS, FEWEST_WORKERS = 10, 3
"""Of a class, for its error rate to be judged."""
FULL_RECORD = 5
"""A person counts by their answers up to so many, or the busiest would stand for the crowd."""
CONTESTS, MOST_PEOPLE, TRIALS = 2, 75, 60
"""The size of the simulation that shows how the plan's crowd answers."""
_FELT = {"response", "practice", "told", "miss_weight"}
"""The rules that bear on how people answer."""


class Rates(NamedTuple):
    """Of misses, of false alarms, and their mean, in which people's leanings cancel."""

    means: np.ndarray
    errors: np.ndarray


def drift_warnings(job: Job, expected: pd.DataFrame | None) -> list[str]:
    """`expected` has the estimate of the job's prevalence."""
    stream = () if expected is None else _of_stream(job.plan, *expected.loc["prevalence"])
    return [*stream, *(() if job.log is None else _of_crowd(job.plan, job.log, job.time))]


def _of_stream(plan: Scenario, estimate: float, low: float, high: float) -> Iterator[str]:
    if (planned := plan.tasks.prevalence) is None:
        return
    if not logit(low) - PREVALENCE_MARGIN <= logit(planned) <= logit(high) + PREVALENCE_MARGIN:
        yield StreamDrift(
            "The stream has drifted from the plan: {} of tasks are positive ({} to {}), and the "
            "plan assumed {}. Plan again with that prevalence.",
            *map(percent, (estimate, low, high, planned)),
        )


def _of_crowd(plan: Scenario, log: Aggregation, time: np.ndarray | None) -> Iterator[str]:
    """The typical person's errors on gold, or without gold on tasks that others answered too."""
    answers = log.answers
    tasks = answers.gold if answers.gold.any() else answers.checked & enough_tasks(answers)
    rows = np.flatnonzero(tasks[answers.task])
    if plan.tasks.from_data or not len(rows):  # its people answer the plan's data, not this job's
        return
    positive = log.model.belief[answers.task[rows]]
    real = pd.DataFrame({"task": answers.task[rows], "worker": answers.worker[rows]})
    real = real.assign(label=answers.value[rows] > 0.5, truth=positive)
    spans = {"": real}
    if time is not None:
        latest = pd.Series(time[rows]).rank(pct=True) > 2 / 3
        spans["in the latest third of the answers, "] = real[latest]
    planned = _error_rates(_planned_answers(plan))
    for span, table in spans.items():
        found = _error_rates(table)
        reach = stdtrit(table["worker"].nunique() - 1, CONFIDENCE)
        allowed = RATE_MARGIN + reach * np.hypot(found.errors, planned.errors)
        if (found.means - planned.means > allowed).any():
            yield CrowdDrift(
                "The crowd has drifted from the plan: {}the typical person misses {} of positives "
                "and flags {} of negatives, and the plan assumed {} and {}. Check the "
                "instructions, or fit this log and plan again.",
                *(span, *map(percent, [*found.means[:2], *planned.means[:2]])),
            )
            return


def _planned_answers(plan: Scenario) -> pd.DataFrame:
    """Of a few small contests, in which everybody answers."""
    shrink = min(1, MOST_PEOPLE / plan.people)
    counts = {name: int(np.ceil(group.count * shrink)) for name, group in plan.crowd.items()}
    settings = {f"crowd.{name}.count": count for name, count in counts.items()} | {
        "tasks.count": TRIALS * sum(counts.values()),
        "tasks.periods": [],
        "labels": {"votes": 1},
        "contest": {
            "routing": "fixed",
            "hours": 0.0,
            "batch": TRIALS,
            **plan.contest.model_dump(include=_FELT),
        },
    }
    small = arm_scenario(
        plan.model_copy(update=dict.fromkeys(("model", "review", "pilot"))), settings
    )
    tables = [play(small, replicate).outcome.table for replicate in range(CONTESTS)]
    apart = [
        table.assign(**{name: table[name] * CONTESTS + number for name in ("task", "worker")})
        for number, table in enumerate(tables)
    ]
    return pd.concat(apart)


def _error_rates(table: pd.DataFrame) -> Rates:
    """A task belongs to each class by the share that its `truth` says.

    The standard errors allow for both the people and the tasks being a sample.
    """
    task, worker, label = (table[name].to_numpy() for name in ("task", "worker", "label"))
    positive = table["truth"].to_numpy(float)
    means, residuals = np.full(2, np.nan), np.zeros((2, len(table)))
    for number, (weight, wrong) in enumerate([(positive, label == 0), (1 - positive, label == 1)]):
        tasks = (np.bincount(task, weight) / np.bincount(task).clip(1)).sum()
        met = np.bincount(worker, weight)
        if tasks >= FEWEST_TASKS and np.count_nonzero(met >= 1) >= FEWEST_WORKERS:
            shares = weight / met.clip(FULL_RECORD)[worker]
            means[number] = np.average(wrong, weights=shares)
            residuals[number] = shares / shares.sum() * (wrong - means[number])
    variances = [
        sum((np.bincount(unit, residual) ** 2).sum() for unit in (task, worker))
        for residual in (*residuals, residuals.mean(axis=0))
    ]
    return Rates(np.append(means, means.mean()), np.sqrt(variances))
