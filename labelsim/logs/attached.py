"""What a judgment table holds by task and not by answer, which rides in its `attrs`."""

from typing import Any

import pandas as pd


class Attached(str):
    """A table in `attrs`. It passes for its description there, since pandas copies `attrs` at
    every step, compares them, and saves them as JSON."""

    table: pd.DataFrame

    def __deepcopy__(self, memo: dict[int, Any]) -> "Attached":
        return self


def attach(log: pd.DataFrame, name: str, table: pd.DataFrame) -> None:
    log.attrs[name] = Attached(f"a table of {len(table):,} tasks")
    log.attrs[name].table = table


def attached(log: pd.DataFrame, name: str) -> pd.DataFrame | None:
    found = log.attrs.get(name)
    return found.table if isinstance(found, Attached) else None


def unanswered(log: pd.DataFrame) -> pd.DataFrame | None:
    """The tasks with a score and no answer, in those of the log's columns that describe a task."""
    tasks = attached(log, "unanswered")
    if tasks is None or not has_scores(log):
        return None
    return tasks[tasks.columns.intersection(log.columns)]


def has_scores(log: pd.DataFrame) -> bool:
    return "score" in log or attached(log, "class_scores") is not None


def without_scores(log: pd.DataFrame) -> pd.DataFrame:
    bare = log.drop(columns="score", errors="ignore")
    bare.attrs = own_attrs(log)
    return bare


def own_attrs(log: pd.DataFrame) -> dict[Any, Any]:
    """The log's `attrs` but for attached tables."""
    return {key: value for key, value in log.attrs.items() if not isinstance(value, Attached)}


def class_scores(log: pd.DataFrame) -> pd.DataFrame | None:
    """A `p_CLASS` for each of many classes, by task, for the tasks that the log still has."""
    if (scores := attached(log, "class_scores")) is None:
        return None
    return scores[scores.index.isin(with_unanswered(log.filter(["task"]))["task"])]


def with_unanswered(log: pd.DataFrame) -> pd.DataFrame:
    """The log, and after it a row with no worker or label for each of its unanswered tasks."""
    if (tasks := unanswered(log)) is None:
        return log
    # A gap would turn whole numbers into floats.
    whole = [name for name in log if name not in tasks and log[name].dtype.kind in "biu"]
    answers = log.assign(**{name: log[name].convert_dtypes() for name in whole})
    return pd.concat([answers, tasks], ignore_index=True)
