"""Who said what, as the only rows that a table of workers' confusions needs.

A full table has workers x classes x classes numbers. One with a row for each cell, a worker and a
class that they really gave, has no more rows than the log has answers.
"""

from dataclasses import dataclass

import numpy as np

from labelsim.compiled import compiled
from labelsim.crowd.answers import Answers, offsets


@dataclass(frozen=True)
class Cells:
    of_row: np.ndarray
    worker: np.ndarray
    """Per cell, in order."""
    said: np.ndarray
    answers: np.ndarray
    starts: np.ndarray
    """Worker w owns cells `starts[w]` to `starts[w + 1]`."""

    @classmethod
    def of(cls, answers: Answers) -> "Cells":
        pairs = answers.worker.astype(np.intp) * answers.classes + answers.value
        given = np.bincount(pairs)
        used = np.flatnonzero(given)
        worker, said = np.divmod(used, answers.classes)
        number = (np.cumsum(given > 0) - 1).astype(np.uint32)
        starts = offsets(np.bincount(worker, minlength=answers.workers))
        return cls(
            number[pairs], worker.astype(np.uint32), said.astype(np.uint32), given[used], starts
        )

    def by_worker(self, values: np.ndarray) -> np.ndarray:
        """Sums of one value for each cell."""
        return np.bincount(self.worker, values, len(self.starts) - 1)


def vote_shares(answers: Answers) -> np.ndarray:
    """Tasks x classes: the share of a task's answers that give each, and 0 without any."""
    votes = tally(answers, np.ones(len(answers.task), np.float32))
    votes /= answers.votes.clip(1).astype(np.float32)[:, None]
    return votes


def tally(answers: Answers, weight: np.ndarray) -> np.ndarray:
    """Tasks x classes: the weights of the answers that give each."""
    return _tally(answers.task, answers.value, weight, answers.tasks, answers.classes)


@compiled()
def _tally(
    task: np.ndarray, said: np.ndarray, weight: np.ndarray, tasks: int, classes: int
) -> np.ndarray:
    votes = np.zeros((tasks, classes), np.float32)
    for row in range(len(task)):
        votes[task[row], said[row]] += weight[row]
    return votes


def normalised(weights: np.ndarray) -> np.ndarray:
    """Rows that sum to 1. A product with ones is many times faster than `sum` over short rows."""
    return weights / (weights @ np.ones(weights.shape[-1], weights.dtype))[..., None]


def with_truths(probability: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Sets each known task's row to its truth, in place."""
    known = np.flatnonzero(truth >= 0)
    probability[known] = 0
    probability[known, truth[known]] = 1
    return probability
