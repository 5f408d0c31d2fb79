"""A judgment table as index arrays, with production truth kept apart from what methods see."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from labelsim.logs.attached import attached, unanswered
from labelsim.logs.names import number_in_order
from labelsim.logs.scores import has_score

UNKNOWN = -1
_OF_TASK = ["task", "truth", "gold", "reviewed", "score"]


@dataclass(frozen=True, eq=False)
class Answers:
    """All that an aggregation method may see. Rows are sorted by task."""

    task: np.ndarray
    worker: np.ndarray
    value: np.ndarray
    """A class's number (of two, 1 is positive), or the slider's probability."""
    slider: bool
    gold_truth: np.ndarray
    """Per task: the class for gold, UNKNOWN for production (int8)."""
    workers: int
    review_truth: np.ndarray
    """Per task: the class where an expert reviewed a production task, else UNKNOWN (int8)."""
    gold_marked: bool = True
    """False if the gold came from a bare `truth` column, which may really hold reviews."""
    withheld: np.ndarray | None = None
    """Per task, in cross-fitting: whether it is gold whose truth has been hidden."""
    score: np.ndarray | None = None
    """Per task: a model's output on any scale, higher for positive, or NaN. A task with a score
    may have no rows. With many classes, it is tasks x classes: the model's chance of each."""
    shown: np.ndarray | None = None
    """Per row: whether the worker had seen the model's suggestion."""
    classes: int = 2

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
        return (self.gold_truth != UNKNOWN).take(self.task)

    @cached_property
    def votes(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def yes_share(self) -> np.ndarray:
        """Per task: the share of its answers that say yes, and 0 without any."""
        return np.bincount(self.task, self.value > 0.5, self.tasks) / np.maximum(self.votes, 1)

    @cached_property
    def known_truth(self) -> np.ndarray:
        """Per task: its truth from gold or a review, else UNKNOWN."""
        return np.maximum(self.gold_truth, self.review_truth)

    @cached_property
    def gold(self) -> np.ndarray:
        """Per task: whether it is gold, withheld or not."""
        gold = self.gold_truth != UNKNOWN
        return gold if self.withheld is None else gold | self.withheld

    @cached_property
    def checked(self) -> np.ndarray:
        """Per task: whether a truth or a second answer bears on its answers."""
        return (self.known_truth != UNKNOWN) | (self.votes > 1)

    @cached_property
    def scored(self) -> np.ndarray:
        """Per task: whether a model scored it."""
        return np.zeros(self.tasks, bool) if self.score is None else has_score(self.score)

    def gold_as_reviews(self) -> "Answers":
        """The same answers, with every gold task put into the stream as a reviewed one."""
        no_gold = np.full_like(self.gold_truth, UNKNOWN)
        return replace(self, gold_truth=no_gold, review_truth=self.known_truth, withheld=None)

    def extended(
        self, tasks: ArrayLike, workers: ArrayLike, values: ArrayLike, shown: ArrayLike = False
    ) -> "Answers":
        """With more answers. A task beyond the last is a new production task."""
        task = np.append(self.task, tasks).astype(np.int32)
        worker = np.append(self.worker, workers).astype(np.int32)
        rows, new = task.argsort(kind="stable"), (0, max(task.max() + 1 - self.tasks, 0))
        seen = np.zeros(len(task), bool)
        seen[: len(self.task)] = False if self.shown is None else self.shown
        seen[len(self.task) :] = shown
        return replace(
            self,
            score=None if self.score is None else np.pad(self.score, new, constant_values=np.nan),
            shown=seen[rows] if seen.any() else None,
            task=task[rows],
            worker=worker[rows],
            value=np.append(self.value, values)[rows],
            gold_truth=np.pad(self.gold_truth, new, constant_values=UNKNOWN),
            review_truth=np.pad(self.review_truth, new, constant_values=UNKNOWN),
            workers=max(self.workers, int(worker.max()) + 1),
        )

    def of_tasks(self, kept: np.ndarray) -> "Answers":
        """Keep the tasks that a mask marks, and number them afresh."""
        some = self.only(np.repeat(kept, self.votes))
        return replace(
            some,
            task=(np.cumsum(kept, dtype=np.int32) - 1)[some.task],
            gold_truth=self.gold_truth[kept],
            review_truth=self.review_truth[kept],
            score=None if self.score is None else self.score[kept],
        )

    def only(self, rows: np.ndarray) -> "Answers":
        """Keep these rows, given as numbers or a mask. Tasks and workers keep their numbers."""
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)  # once, which is quicker than masking each column
        return replace(
            self,
            task=self.task.take(rows),
            worker=self.worker.take(rows),
            value=self.value.take(rows),
            shown=None if self.shown is None else self.shown[rows],
        )


@dataclass(frozen=True)
class IndexedLog:
    """Answers, with what only scoring and output may read."""

    answers: Answers
    truth: np.ndarray
    """Per task, production included: the class or UNKNOWN."""
    task_names: pd.Index
    worker_names: pd.Index
    table_rows: np.ndarray
    """Where each answer stands in the table."""
    class_names: pd.Index | None = None
    """Of many classes, as the log spells them."""


def offsets(counts: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(counts)))


def sort_order(codes: np.ndarray, distinct: int) -> np.ndarray:
    """A stable order for codes below `distinct`; NumPy sorts 16-bit integers by radix."""
    return np.argsort(codes.astype(np.min_scalar_type(distinct)), kind="stable")


def _numbered(names: pd.Series) -> tuple[np.ndarray, pd.Index]:
    if not (isinstance(names.dtype, np.dtype) and names.dtype.kind in "iu"):
        return pd.factorize(names, sort=True)
    codes, numbers = number_in_order(names.to_numpy())
    return codes, pd.Index(numbers)


def _codes(column: pd.Series) -> np.ndarray:
    """Each row's class, or UNKNOWN."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy()
    return np.nan_to_num(column.to_numpy(np.float32, na_value=np.nan), nan=UNKNOWN).astype(np.int8)


def _by_task(codes: np.ndarray, task: np.ndarray, tasks: int) -> np.ndarray:
    found = np.full(tasks, UNKNOWN, np.int8)
    np.maximum.at(found, task, codes)
    return found


def _scores(about: pd.DataFrame, task: np.ndarray, task_names: pd.Index) -> np.ndarray | None:
    """From a `score` column; a model's bare label among many classes gives that class 1."""
    if "score" not in about:
        return None
    if isinstance(about["score"].dtype, pd.CategoricalDtype):
        chosen = _by_task(_codes(about["score"]), task, len(task_names))
        certain = np.eye(len(about["score"].cat.categories), dtype=np.float32)[chosen]
        return np.where(chosen[:, None] == UNKNOWN, np.nan, certain)
    score = np.full(len(task_names), np.nan)
    np.fmax.at(score, task, about["score"].to_numpy(float, na_value=np.nan))
    return score


def index_log(table: pd.DataFrame) -> IndexedLog:
    """Index a clean judgment table. Tasks and workers are numbered in the order of their names."""
    waiting = unanswered(table)
    about = table  # what is known of each task, from its answers' rows or a row of its own
    if waiting is not None:
        about = pd.concat([table.filter(_OF_TASK), waiting], ignore_index=True)
    task, task_names = _numbered(about["task"])
    worker, worker_names = _numbered(table["worker"])
    slider = "probability" in table
    truth = np.full(len(task_names), UNKNOWN, np.int8)
    if "truth" in table:
        truth = _by_task(_codes(about["truth"]), task, len(task_names))

    def marked(column: str, otherwise: bool) -> np.ndarray:
        if column not in table:
            return np.full(len(truth), otherwise)
        return np.bincount(task, about[column].to_numpy(bool, na_value=False)) > 0

    score = _scores(about, task, task_names)
    if (of_classes := attached(table, "class_scores")) is not None:
        score = of_classes.reindex(task_names).to_numpy(np.float32)
    given = table["probability" if slider else "label"]
    class_names = given.cat.categories if isinstance(given.dtype, pd.CategoricalDtype) else None
    value = given.to_numpy(float) if class_names is None else _codes(given)

    reviewed = marked("reviewed", False)
    gold = marked("gold", True) & ~reviewed
    rows = sort_order(task[: len(table)], len(task_names))
    answers = Answers(
        task=task.astype(np.int32)[rows],
        worker=worker.astype(np.int32)[rows],
        value=value[rows],
        classes=2 if class_names is None else len(class_names),
        slider=slider,
        gold_truth=np.where(gold, truth, np.int8(UNKNOWN)),
        workers=len(worker_names),
        review_truth=np.where(reviewed, truth, np.int8(UNKNOWN)),
        gold_marked="gold" in table,
        score=score,
        shown=table["shown"].to_numpy(bool)[rows] if "shown" in table else None,
    )
    return IndexedLog(answers, truth, task_names, worker_names, rows, class_names)
