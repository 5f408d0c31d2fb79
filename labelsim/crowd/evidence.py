"""Each task's evidence, weighed by what other tasks have shown about its workers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from labelsim.crowd.answers import Answers
from labelsim.crowd.bins import Coding
from labelsim.crowd.e_step import CodedAnswers, likelihoods
from labelsim.crowd.folds import deal_folds, enough_tasks
from labelsim.crowd.likelihood import SIGNALS
from labelsim.crowd.workers import WorkerFit, fit_workers

FOLDS = 3


@dataclass(frozen=True)
class Evidence:
    likelihood: np.ndarray
    """Tasks x classes x SIGNALS: the chance of each task's answers, up to a factor. Its workers
    were learned from the other folds, so neither its answers nor its truth vouch for them."""
    pattern: np.ndarray
    """Per task: a number that is the same for tasks with the very same answers."""
    workers: WorkerFit
    counts: np.ndarray
    coding: Coding

    def of_new_task(self, workers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Classes x SIGNALS, for these answers to a task that is not in the log."""
        total = self._table[self.coding.cells(workers, values)].sum(axis=(0, 1))
        return np.exp(total - total.max()).reshape(2, -1)

    @cached_property
    def _table(self) -> np.ndarray:
        return self.workers.predictive_table(self.counts, self.workers.signal_replies(self.counts))


def weigh_evidence(answers: Answers, truth: np.ndarray, reverse: bool = False) -> Evidence:
    """Learn the workers from their agreement and from `truth`; `reverse` swaps yes and no."""
    coding = Coding(answers, reverse)
    cells = coding.cells(answers.worker, answers.value)
    coded = CodedAnswers(cells.ravel(), answers.starts * cells.shape[1], truth)
    answered = answers.votes > 0
    fit = fit_workers(coded.of(answered), coded.of(enough_tasks(answers) & answered), coding)

    fold = deal_folds(answers, FOLDS)
    parts = [coded.of(fold == number) for number in range(FOLDS)]
    counts = [fit.expect(part).counts for part in parts]
    total = np.sum(counts, axis=0)
    replies = fit.signal_replies(total)
    likelihood = np.empty((answers.tasks, 2 * len(SIGNALS)), np.float32)
    for number, part in enumerate(parts):
        table = fit.predictive_table(total - counts[number], replies)
        likelihood[fold == number] = likelihoods(part.cells, part.starts, table)
    return Evidence(likelihood.reshape(-1, 2, len(SIGNALS)), _patterns(coded), fit, total, coding)


def _patterns(answers: CodedAnswers) -> np.ndarray:
    """By a hash of each task's cells that ignores their order."""
    marks = (answers.cells + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    marks ^= marks >> np.uint64(31)
    marks *= marks | np.uint64(1)
    running = np.concatenate([np.zeros(1, np.uint64), marks.cumsum(out=marks)])
    return pd.factorize(np.diff(running[answers.starts]))[0]
