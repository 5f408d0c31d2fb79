"""A judgment table as index arrays, with production truth kept apart from what methods see."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

UNKNOWN = -1


@dataclass(frozen=True)
class Answers:
    """All that an aggregation method may see. Rows are sorted by task."""

    task: np.ndarray
    worker: np.ndarray
    value: np.ndarray
    """0 or 1, or the slider's probability."""
    slider: bool
    gold_truth: np.ndarray
    """Per task: 0 or 1 for gold, UNKNOWN for production (int8)."""
    workers: int
    stopped_early: bool = False
    """Whether the answers themselves decided how many a production task got."""

    @property
    def tasks(self) -> int:
        return len(self.gold_truth)

    @cached_property
    def starts(self) -> np.ndarray:
        """Task t owns rows `starts[t]` to `starts[t + 1]`."""
        return offsets(np.bincount(self.task, minlength=self.tasks))

    @cached_property
    def on_gold(self) -> np.ndarray:
        """Per row: whether it answers a gold task."""
        return self.gold_truth[self.task] != UNKNOWN

    def only(self, rows: np.ndarray) -> "Answers":
        """Keep the rows that a mask marks. Tasks and workers keep their numbers."""
        return replace(self, task=self.task[rows], worker=self.worker[rows], value=self.value[rows])


@dataclass(frozen=True)
class IndexedLog:
    """Answers, with what only scoring and output may read."""

    answers: Answers
    truth: np.ndarray
    """Per task, production included: 0, 1 or UNKNOWN."""
    task_names: pd.Index
    worker_names: pd.Index
    table_rows: np.ndarray
    """Where each answer stands in the table."""


def offsets(counts: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(counts)))


def sort_order(codes: np.ndarray, distinct: int) -> np.ndarray:
    """A stable order for codes below `distinct`; NumPy sorts 16-bit integers by radix."""
    return np.argsort(codes.astype(np.min_scalar_type(distinct)), kind="stable")


def _numbered(names: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """`pd.factorize` in sorted order; a simulated log's small numbers need no hashing."""
    if names.dtype != np.int32 or not 0 <= names.min() <= names.max() < len(names):
        return pd.factorize(names, sort=True)
    numbers = names.to_numpy(np.intp)
    present = np.bincount(numbers) > 0
    codes = numbers if present.all() else (present.cumsum() - 1)[numbers]
    return codes, pd.Index(np.flatnonzero(present).astype(np.int32))


def index_log(table: pd.DataFrame) -> IndexedLog:
    """Index a clean judgment table. Tasks and workers are numbered in the order of their names."""
    task, task_names = _numbered(table["task"])
    worker, worker_names = _numbered(table["worker"])
    slider = "probability" in table
    truth = np.full(len(task_names), UNKNOWN, np.int8)
    if "truth" in table:
        known = table["truth"].to_numpy(np.float32, na_value=np.nan)
        for value in (0, 1):
            truth[np.bincount(task, known == value) > 0] = value
    gold_truth = truth
    if "gold" in table:
        gold = np.bincount(task, table["gold"].to_numpy(bool)) > 0
        gold_truth = np.where(gold, truth, UNKNOWN).astype(np.int8)
    rows = sort_order(task, len(task_names))
    answers = Answers(
        task=task.astype(np.int32)[rows],
        worker=worker.astype(np.int32)[rows],
        value=table["probability" if slider else "label"]
        .to_numpy()[rows]
        .astype(float, copy=False),
        slider=slider,
        gold_truth=gold_truth,
        workers=len(worker_names),
    )
    return IndexedLog(answers, truth, task_names, worker_names, rows)
