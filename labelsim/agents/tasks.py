"""The tasks of one contest, as annotators meet them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TaskSet:
    """One array entry per task: production first, then gold, then a monitor's or pilot's.

    Only annotators and the final scoring may read a production task's `truth` and `difficulty`.
    """

    production: int
    gold: int
    truth: np.ndarray
    """0 or 1 (int8)."""
    difficulty: np.ndarray
    """Standard normal within each class; higher looks more like the other class."""
    source: np.ndarray
    """The image or table row behind the task, which its rotations share."""
    rotation: np.ndarray
    """Quarter turns."""
    cues: np.ndarray | None = None
    """Tasks x attributes for a table, with NaN where one is missing."""
    hidden: np.ndarray | None = None
    """Tasks x attributes: what the platform withholds. It may change while the contest runs."""
    score: np.ndarray | None = None
    """The assistant's score, from 0 to 1, if there is an assistant."""
    period: np.ndarray | None = None
    """In a stream that changes, the period in which a production task is posted, from 1; else 0."""

    def posted(self, period: int) -> np.ndarray:
        """The production tasks of one period."""
        return np.flatnonzero(self.period == period)

    def __len__(self) -> int:
        return len(self.truth)
