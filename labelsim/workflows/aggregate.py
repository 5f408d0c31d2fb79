"""Labelling a real log."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from labelsim.analysis.labelled import Labelled
from labelsim.analysis.labelled_classes import LabelledClasses
from labelsim.analysis.labelled_log import LabelledLog
from labelsim.analysis.methods import METHODS
from labelsim.crowd.answers import IndexedLog, index_log
from labelsim.logs.attached import has_scores, unanswered, without_scores
from labelsim.logs.cells import counted, listed, quoted, spelled, suggestion
from labelsim.logs.class_spellings import class_key
from labelsim.logs.errors import InputError
from labelsim.logs.options import option
from labelsim.logs.reading import read_log
from labelsim.logs.sources import Sources, name_of
from labelsim.report.aggregate import class_findings, findings
from labelsim.report.aggregate.notes import caveats, log_notes
from labelsim.workflows.reported import Reported

if TYPE_CHECKING:
    from labelsim.report.page import Report


class _Explained(Labelled, Reported):
    """Adds the sentences and page that are made from a labelled log's tables."""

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
    def caveats(self) -> list[str]:
        return caveats(self, self.notes)


class Aggregation(_Explained, LabelledLog):
    """A labelled log of two classes."""

    @cached_property
    def findings(self) -> list[str]:
        return [*findings.label_findings(self), findings.worker_finding(self)]

    @cached_property
    def shown_errors(self) -> pd.DataFrame:
        """The errors at a few thresholds, as the terminal and the page show them."""
        return findings.trade_off_table(self)

    def _report(self) -> "Report":
        from labelsim.report.aggregate.page import two_class_report

        return two_class_report(self, self.findings, self.caveats, self.notes, self.shown_errors)


class ClassAggregation(_Explained, LabelledClasses):
    """A labelled log of many classes."""

    @cached_property
    def findings(self) -> list[str]:
        return [*class_findings.label_findings(self), class_findings.worker_finding(self)]

    @cached_property
    def shown_errors(self) -> pd.DataFrame:
        """The errors of each class, as the terminal and the page show them."""
        return class_findings.class_table(self)

    def _report(self) -> "Report":
        from labelsim.report.aggregate.page import class_report

        return class_report(self, self.findings, self.caveats, self.notes, self.shown_errors)


def aggregate(
    log: Sources,
    method: str = "pooled",
    *,
    miss_cost: float | Mapping[Any, float] = 1.0,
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

    Without `positive`, a log of three or more classes gets a `p_CLASS` for each. `label` is then
    the class, and `miss_cost` may give the cost of missing some, as in `{"fraud": 10}`.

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
    miss_cost: float | Mapping[Any, float] = 1.0,
    false_alarm_cost: float = 1.0,
    threshold: float | None = None,
    **read_options: Any,
) -> Aggregation | ClassAggregation:
    """Label a log as `aggregate` does. The rest of the result is computed when first read.

    The result has `labels`, `estimates`, `workers`, `doubtful`, `findings`, `figures` and `report`,
    and with many classes `confusions`. `read_options` are those of `read_log`, such as `positive`,
    `gold`, `reviews`, `scores`, and the columns' names as `task`, `worker` and `label`.

    >>> result = labelsim.analyse("examples/pilot.csv", positive="blast")
    >>> estimate, low, high = result.estimates.loc["miss_rate"]
    """
    by_class = {} if isinstance(miss_cost, Real) else dict(cast(Mapping[Any, float], miss_cost))
    usual = float(miss_cost) if isinstance(miss_cost, Real) else 1.0
    misses = [("miss", cost) for cost in (usual, *by_class.values())]
    for name, cost in (*misses, ("false alarm", false_alarm_cost)):
        if not 0 < cost <= 1e12:  # as in a scenario; far larger costs overflow when added
            raise InputError(f"The cost of a {name} is {cost}. Give a number above 0, up to 1e12.")
    if threshold is not None and not 0 < threshold < 1:
        raise InputError(f"The threshold is {threshold}. Give a number between 0 and 1.")
    chosen = METHODS[method]
    read_options.setdefault("classes", "auto")
    table = read_log(log, **read_options)
    if classes := table.attrs["classes"].get("all"):
        if threshold is not None or usual != 1 or false_alarm_cost != 1:
            raise InputError(
                f"{name_of(log)} has {len(classes)} classes, so it takes no threshold and no cost "
                f"without a class. Give the cost of missing a class, as in "
                f"{option('miss-cost', f'{classes[-1]}=10')} (in Python, "
                f"miss_cost={ {classes[-1]: 10} }), or name one with --positive."
            )
        if not chosen.many_classes:
            raise InputError(
                f"{name_of(log)} has {len(classes)} classes, and method {method!r} takes two. Use "
                "pooled, dawid-skene or mean, or name the class to find with --positive."
            )
        return ClassAggregation(method, *_indexed(table, method), _miss_costs(by_class, classes))
    if by_class:
        raise InputError(
            f"{name_of(log)} is read as two classes, so give --miss-cost as one number, and the "
            "cost of missing a negative as --false-alarm-cost."
        )
    if chosen.needs_slider and "probability" not in table:
        raise InputError(
            f"{name_of(log)} has yes/no answers, and method {method!r} recalibrates slider "
            "answers. Name the slider's column with --probability, or use pooled or crowd-llo."
        )
    threshold = threshold or false_alarm_cost / (false_alarm_cost + usual)
    return label_table(table, method, usual, false_alarm_cost, threshold)


def label_table(
    table: pd.DataFrame, method: str, miss_cost: float, false_alarm_cost: float, threshold: float
) -> Aggregation:
    """Label a judgment table of two classes that has been read."""
    order = table.get("trial", table.get("time"))
    return Aggregation(
        method, *_indexed(table, method), miss_cost, false_alarm_cost, threshold, order
    )


def _indexed(table: pd.DataFrame, method: str) -> tuple[tuple[str, ...], IndexedLog]:
    """The notes on a table, and as much of it as the method can use."""
    notes = tuple(table.attrs["notes"])
    if not has_scores(table) or METHODS[method].uses_scores:
        return notes, index_log(table)
    lost = unanswered(table)
    unlabelled = "" if lost is None else f", so {counted(len(lost), 'task')} got no label"
    unused = f"Method {method!r} does not use a model's scores{unlabelled}; pooled does."
    return (*notes, unused), index_log(without_scores(table))


def _miss_costs(given: dict[Any, float], classes: list[Any]) -> pd.Series:
    costs = pd.Series(1.0, pd.Index(classes, name="class"))
    by_key = {class_key(name): name for name in classes}
    for name, cost in given.items():
        if (key := class_key(spelled(name))) not in by_key:
            raise InputError(
                f"--miss-cost names {quoted(name)}, which is no class. "
                f"{suggestion(str(name), map(str, classes))}The classes are {listed(classes)}."
            )
        costs.loc[by_key[key]] = cost
    return costs
