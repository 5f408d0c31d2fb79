"""Each worker's record among many classes: their accuracy, taste and confusions.

A task without a known truth counts as the share of each class that its probabilities say.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from labelsim.analysis.intervals import rate_interval
from labelsim.crowd.answers import Answers
from labelsim.crowd.classes.cells import Cells

CARELESS, CARELESS_AT_MOST = 0.2, 0.4
"""A careless worker's kappa is below the first, and its whole interval below the second."""
HABITUAL, HABITUAL_ANSWERS = 0.1, 3
"""A habit is named if it accounts for this share of the answers in question, and this many."""
OTHER_TASKS = 5
"""Always giving one answer is a fault only after so many tasks of other classes."""


class WorkerHabits:
    """An answer that no truth, other person or score bears on is left out."""

    def __init__(self, answers: Answers, belief: np.ndarray) -> None:
        self.answers, self.cells = answers, Cells.of(answers)
        cells, checked = self.cells, answers.checked | answers.scored
        shape = (answers.tasks, len(cells.said))
        in_use = checked[answers.task].astype(np.float32)
        self.counts = csr_array((in_use, cells.of_row, answers.starts), shape).T @ belief
        """Cells x classes."""
        self.met = np.add.reduceat(self.counts, cells.starts[:-1])
        """Workers x classes."""

    @property
    def crowd(self) -> np.ndarray:
        """Classes x answers: the chance of each answer. NaN for a class that nobody met."""
        by_answer = np.zeros((self.answers.classes,) * 2)
        np.add.at(by_answer, self.cells.said, self.counts)
        with np.errstate(invalid="ignore"):
            return (by_answer / by_answer.sum(axis=0)).T

    def table(self, classes: pd.Index) -> pd.DataFrame:
        """A row per worker. Those whom nothing checks have no measures."""
        answers, cells = self.answers, self.cells
        given, right = self.counts.sum(axis=1), self.counts[np.arange(len(cells.said)), cells.said]
        checked = np.where((total := cells.by_worker(given).round()) > 0, total, np.nan)
        due = self.met[cells.worker, cells.said]
        hits = np.minimum(cells.by_worker(right), checked)
        accuracy, (low, high) = hits / checked, rate_interval(hits, checked)
        by_luck = np.minimum(cells.by_worker(given * due) / checked**2, 1 - 1e-6)
        kappa, kappa_high = ((rate - by_luck) / (1 - by_luck) for rate in (accuracy, high))

        def habit(names: np.ndarray, count: np.ndarray, among: np.ndarray) -> pd.Series:
            is_habit = (count >= HABITUAL_ANSWERS) & (count >= HABITUAL * among)
            return pd.Series(classes[names]).convert_dtypes().where(is_habit)

        favourite = self._largest(given - due)
        excess = (given - due)[favourite]
        errors = self.counts * (np.arange(answers.classes) != cells.said[:, None])
        worst = self._largest(errors.max(axis=1))
        mistaken = errors[worst].argmax(axis=1)
        confused, met = errors[worst, mistaken], self.met[np.arange(answers.workers), mistaken]
        overused, mistakes = (
            habit(cells.said[favourite], excess, checked),
            habit(mistaken, confused, met),
        )
        is_constant = np.diff(cells.starts) == 1
        flags = {
            "always one answer": is_constant & (checked - hits >= OTHER_TASKS) & (checked > 0),
            "careless": (kappa < CARELESS) & (kappa_high < CARELESS_AT_MOST),
        }
        return pd.DataFrame(
            {
                "answers": cells.by_worker(cells.answers).astype(int),
                "gold_answers": np.bincount(answers.worker, answers.on_gold).astype(int),
                "accuracy": accuracy,
                "accuracy_low": low,
                "accuracy_high": high,
                "kappa": kappa,
                "overuses": overused,
                "overuse": np.where(overused.notna(), excess / checked, np.nan),
                "mistakes": mistakes,
                "mistakes_for": habit(cells.said[worst], confused, met),
                "mistake_rate": confused / np.where(mistakes.notna(), met, np.nan),
                "flag": np.select(list(flags.values()), list(flags), ""),
            }
        )

    def _largest(self, values: np.ndarray) -> np.ndarray:
        """Per worker: their cell with the largest value."""
        return np.lexsort([-values, self.cells.worker])[self.cells.starts[:-1]]
