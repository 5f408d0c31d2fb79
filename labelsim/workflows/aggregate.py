"""Labelling a real log."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from labelsim.analysis.labelled_log import LabelledLog
from labelsim.analysis.methods import METHODS
from labelsim.crowd.answers import index_log
from labelsim.logs.attached import unanswered
from labelsim.logs.cells import counted
from labelsim.logs.errors import InputError
from labelsim.logs.reading import read_log
from labelsim.logs.sources import Sources, name_of
from labelsim.report.aggregate.notes import log_notes

if TYPE_CHECKING:
    from labelsim.report.page import Report


class Aggregation(LabelledLog):
    """A labelled log's tables, with the notes and page that are made from them."""

    def __repr__(self) -> str:
        return f"<Aggregation of {self.log.answers.tasks:,} tasks by {self.method}>"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was read and dropped, how truths were taken, and what the method could not do."""
        return log_notes(self)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """One row per task, in the order of their names, with the notes in `attrs`."""
        labels = super().labels
        labels.attrs["notes"] = list(self.notes)
        return labels

    @cached_property
    def report(self) -> "Report":
        """The page: `report.write(path)` saves it, and `report.figures` holds its figures."""
        from labelsim.report.aggregate.page import crowd_report

        return crowd_report(self)


def aggregate(
    log: Sources,
    method: str = "pooled",
    *,
    miss_cost: float = 1.0,
    false_alarm_cost: float = 1.0,
    threshold: float | None = None,
    **read_options: Any,
) -> pd.DataFrame:
    """Label a log, given as a path or a DataFrame, with one row for each task.

    `probability` is a task's truth where gold or a review gives it, and `source` says which. Else
    it is `crowd_probability`, which never uses the task's own truth. `label` is 1 above
    `threshold`, which unset is `false_alarm_cost / (false_alarm_cost + miss_cost)`. Other
    keywords, such as `gold` and `reviews`, go to `read_log`. `analyse` takes the same arguments,
    and also gives the prevalence, error rates, workers and a report.

    >>> labels = labelsim.aggregate("examples/pilot.csv", positive="blast", miss_cost=10)
    """
    return analyse(
        log,
        method,
        miss_cost=miss_cost,
        false_alarm_cost=false_alarm_cost,
        threshold=threshold,
        **read_options,
    ).labels


def analyse(
    log: Sources,
    method: str = "pooled",
    *,
    miss_cost: float = 1.0,
    false_alarm_cost: float = 1.0,
    threshold: float | None = None,
    **read_options: Any,
) -> Aggregation:
    """Label a log as `aggregate` does. The rest of the result is computed when first read.

    >>> result = labelsim.analyse("examples/pilot.csv", positive="blast")
    >>> estimate, low, high = result.estimates.loc["miss_rate"]
    """
    for name, cost in (("miss", miss_cost), ("false alarm", false_alarm_cost)):
        if not 0 < cost < math.inf:
            raise InputError(f"The cost of a {name} is {cost}. Give a number above 0.")
    if threshold is not None and not 0 < threshold < 1:
        raise InputError(f"The threshold is {threshold}. Give a number between 0 and 1.")
    chosen = METHODS[method]
    table = read_log(log, **read_options)
    if chosen.needs_slider and "probability" not in table:
        raise InputError(
            f"{name_of(log)} has yes/no answers, and method {method!r} recalibrates slider "
            "answers. Name the slider's column with --probability, or use pooled or crowd-llo."
        )
    threshold = threshold or false_alarm_cost / (false_alarm_cost + miss_cost)
    return label_table(table, method, miss_cost, false_alarm_cost, threshold)


def label_table(
    table: pd.DataFrame, method: str, miss_cost: float, false_alarm_cost: float, threshold: float
) -> Aggregation:
    """Label a judgment table that has been read."""
    notes = table.attrs["notes"]
    if "score" in table and not METHODS[method].uses_scores:
        lost = unanswered(table)
        unlabelled = "" if lost is None else f", so {counted(len(lost), 'task')} got no label"
        notes = [
            *notes,
            f"Method {method!r} does not use a model's scores{unlabelled}; pooled does.",
        ]
        table = table.drop(columns="score")
        table.attrs.pop("unanswered", None)
    return Aggregation(
        method=method,
        miss_cost=miss_cost,
        false_alarm_cost=false_alarm_cost,
        threshold=threshold,
        reading_notes=tuple(notes),
        log=index_log(table),
        order=table.get("trial", table.get("time")),
    )
