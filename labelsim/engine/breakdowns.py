"""Errors on parts of a contest: by stretch, by period, and where the assistant is right or wrong.

People's rates pool all the answers in a part, since one person meets few positives there.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from labelsim.agents.tasks import TaskSet
from labelsim.analysis.metrics import decide, score, score_rows
from labelsim.engine.records import Record
from labelsim.engine.scoring import Labelling

MOST_STRETCHES = 200
WHERE_RIGHT, WHERE_WRONG = "error_where_assistant_right", "error_where_assistant_wrong"


def by_stretch(table: pd.DataFrame) -> Iterator[Record]:
    """People's production errors at each place in their schedule, and how many got that far."""
    rows = table[table["stretch"].between(1, MOST_STRETCHES)]
    errors = _errors(rows["label"] == 1, rows["truth"].mask(rows["gold"]))
    places = [rows["stretch"], rows["block"]]
    rates = errors.groupby(places, observed=True).mean()
    rates["people"] = rows["worker"].groupby(places, observed=True).nunique()
    rates["answers"] = (~rows["gold"]).groupby(places, observed=True).sum()
    rates["last_trial"] = rows["trial"].groupby(places, observed=True).max()
    for (place, block, metric), value in rates.stack().items():
        yield Record("individual", "mean", metric, value, "schedule", int(place), str(block))


def people_by_part(table: pd.DataFrame, tasks: TaskSet, threshold: float) -> Iterator[Record]:
    """People's answers to production tasks, and the assistant's own labels."""
    if tasks.period is None and tasks.score is None:
        return
    rows = table[~table["gold"]]
    yes = decide(rows.get("probability", rows["label"]), threshold)
    if tasks.period is not None:
        rates = _errors(yes, rows["truth"]).groupby(rows["period"]).mean()
        for (period, metric), value in rates.stack().items():
            yield Record("individual", "mean", metric, value, "periods", int(period))
    if tasks.score is not None:
        task = rows["task"].to_numpy()
        yield from _by_assistant("individual", "mean", np.asarray(yes), task, tasks)
        scores, truth = tasks.score[: tasks.production], tasks.truth[: tasks.production]
        alone = score(scores, truth)
        for metric in ("miss_rate", "false_alarm_rate", "auc"):
            yield Record("assistant", "alone", metric, alone[metric])


def labels_by_part(labelling: Labelling, method: str, probability: np.ndarray) -> Iterator[Record]:
    """The labels that a method made from the whole contest, scored part by part."""
    tasks, scored, threshold = (
        labelling.tasks,
        labelling.scored,
        labelling.threshold_of(probability),
    )
    if tasks.score is not None:
        yes = decide(probability[:, scored], threshold)
        yield from _by_assistant("crowd", method, yes, scored, tasks)
    if tasks.period is not None:
        for period, own in pd.Series(scored).groupby(tasks.period[scored]):
            by_resample = score_rows(probability[:, own], tasks.truth[own], threshold)
            for metric, values in by_resample.items():
                yield Record("crowd", method, metric, float(values.mean()), "periods", int(period))


def _errors(yes: pd.Series, truth: pd.Series) -> pd.DataFrame:
    """Per answer: 1 for that error, 0 for a chance of it not taken, and otherwise NaN."""
    yes = yes.astype(float)
    return pd.DataFrame(
        {"miss_rate": (1 - yes).where(truth == 1), "false_alarm_rate": yes.where(truth == 0)}
    )


def _by_assistant(
    stage: str, method: str, yes: np.ndarray, task: np.ndarray, tasks: TaskSet
) -> Iterator[Record]:
    assert tasks.score is not None
    positive = tasks.truth[task] == 1
    wrong, assistant_wrong = yes != positive, (tasks.score[task] > 0.5) != positive
    for metric, where in ((WHERE_RIGHT, ~assistant_wrong), (WHERE_WRONG, assistant_wrong)):
        error = float(wrong[..., where].mean()) if where.any() else np.nan
        yield Record(stage, method, metric, error)
