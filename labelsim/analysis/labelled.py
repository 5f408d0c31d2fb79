"""What every labelled log has, whether of two classes or of many."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from labelsim.analysis.cross_fitting import cross_fit
from labelsim.analysis.crowds import everyone
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.pooled import POOLED
from labelsim.analysis.methods.protocol import Estimate
from labelsim.crowd.answers import UNKNOWN, Answers, IndexedLog
from labelsim.crowd.classes.model import ClassModel
from labelsim.crowd.model import CrowdModel
from labelsim.crowd.selection import Reading, as_read

GOLD, OTHERS = "gold, cross-fitted", "other tasks with a truth"


@dataclass(frozen=True, repr=False, eq=False)
class Labelled(ABC):
    """Whatever the method, what is estimated about the log comes from `model`."""

    method: str
    reading_notes: tuple[str, ...]
    log: IndexedLog

    @cached_property
    @abstractmethod
    def model(self) -> CrowdModel | ClassModel: ...

    @property
    @abstractmethod
    def reading(self) -> Reading:
        """What the gold was taken for."""

    @abstractmethod
    def _labels(self) -> pd.DataFrame: ...

    @cached_property
    def labels(self) -> pd.DataFrame:
        """One row per task, in the order of their names."""
        return self._labels()

    @cached_property
    def answers(self) -> Answers:
        """With the truths as they were read."""
        given = self.log.answers
        is_bare = given.gold.any() and not given.gold_marked
        return as_read(given, self.reading) if is_bare else given

    @property
    def method_notes(self) -> tuple[str, ...]:
        """What the method could not do."""
        return self._estimate.notes

    @cached_property
    def crowd_probability(self) -> np.ndarray:
        """Per task, by the method, and never from the task's own truth."""
        method = METHODS[self.method]
        answers = self.log.answers if method is POOLED else self.answers
        return cross_fit(method, answers, self._estimate.probability)

    @cached_property
    def production(self) -> np.ndarray:
        """Per task: whether it is not gold."""
        return ~self.answers.gold

    def _table(
        self, probability: np.ndarray, label: np.ndarray | pd.Index, by_crowd: np.ndarray
    ) -> pd.DataFrame:
        answers = self.answers
        source = answers.gold + 2 * (answers.review_truth != UNKNOWN)
        return pd.DataFrame(
            {
                "task": plain(self.log.task_names),
                "probability": probability,
                "label": label,
                "votes": answers.votes,
                "source": pd.Index(["crowd", "gold", "review"])[source],
                "crowd_probability": by_crowd,
            }
        )

    def _by_priority(self, risk: np.ndarray) -> pd.DataFrame:
        """The tasks without a truth, given the expected cost of each one's label."""
        # One more answer moves a task less, the more it has had.
        tasks = self.labels.assign(priority=risk / np.sqrt(self.labels["votes"] + 1))
        ranked = tasks[tasks["source"] == "crowd"].sort_values(
            "priority", ascending=False, kind="stable"
        )
        return ranked.reset_index(drop=True)

    @cached_property
    def _estimate(self) -> Estimate:
        if (method := METHODS[self.method]) is POOLED:
            return Estimate(self.model.probability)
        estimate = method.estimate(self.answers, everyone(self.answers))
        return Estimate(estimate.probability[0], estimate.notes)


def plain(names: pd.Index) -> pd.Index:
    return names.astype(names.categories.dtype) if isinstance(names, pd.CategoricalIndex) else names
