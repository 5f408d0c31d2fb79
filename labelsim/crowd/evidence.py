"""Each task's evidence, weighed by what other tasks have shown about its workers."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from labelsim.crowd.answers import Answers
from labelsim.crowd.bins import Coding
from labelsim.crowd.e_step import CodedAnswers, likelihoods
from labelsim.crowd.folds import deal_folds, enough_tasks
from labelsim.crowd.groups import Groups, group_tasks, mean_signal
from labelsim.crowd.likelihood import SIGNALS
from labelsim.crowd.workers import fit_workers

FOLDS = 3


class Judges:
    """A log's workers, as each fold of its tasks may know them: from the other folds.

    They are learned from their agreement and from `truth`. `reverse` swaps yes and no.
    """

    def __init__(self, answers: Answers, truth: np.ndarray, reverse: bool = False) -> None:
        self.coding, self.fold = Coding(answers, reverse), deal_folds(answers, FOLDS)
        coded, answered = self._coded(answers, truth), answers.votes > 0
        sample = coded.of(enough_tasks(answers) & answered)
        self.fit = fit_workers(coded.of(answered), sample, self.coding)
        counts = [self.fit.expect(coded.of(self.fold == number)).counts for number in range(FOLDS)]
        self.counts = sum(counts[1:], counts[0])
        self.replies = self.fit.signal_replies(self.counts)
        tables = [self.fit.predictive_table(self.counts - own, self.replies) for own in counts]
        self.tables = np.concatenate(tables)

    def weigh(self, answers: Answers) -> "Evidence":
        """Any answers by these workers to the log's tasks."""
        coded = self._coded(answers, answers.known_truth)
        firsts = (self.coding.size * self.fold.astype(np.uint32)).repeat(np.diff(coded.starts))
        likelihood = likelihoods(firsts + coded.cells, coded.starts, self.tables)
        return Evidence(likelihood.reshape(-1, 2, len(SIGNALS)), _patterns(coded), self)

    def of_new_task(self, workers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Classes x SIGNALS, for these answers to a task that is not in the log."""
        total = self._table[self.coding.cells(workers, values)].sum(axis=(0, 1))
        return np.exp(total - total.max()).reshape(2, -1)

    @cached_property
    def _table(self) -> np.ndarray:
        return self.fit.predictive_table(self.counts, self.replies)

    def _coded(self, answers: Answers, truth: np.ndarray) -> CodedAnswers:
        cells = self.coding.cells(answers.worker, answers.value)
        return CodedAnswers(cells.ravel(), answers.starts * cells.shape[1], truth)


@dataclass(frozen=True)
class Evidence:
    likelihood: np.ndarray
    """Tasks x classes x SIGNALS: the chance of each task's answers, up to a factor. Its workers
    were learned from the other folds, so neither its answers nor its truth vouch for them."""
    pattern: np.ndarray
    """Per task: a number that is the same for tasks with the very same answers."""
    judges: Judges
    _groups: dict[bytes, Groups] = field(default_factory=dict)

    @cached_property
    def signal(self) -> np.ndarray:
        """Each task's mean."""
        return mean_signal(self.likelihood)

    def groups(self, tasks: np.ndarray) -> Groups:
        """Of the marked tasks. The test of the gold and each fit of the stream want the same."""
        if (key := np.packbits(tasks).tobytes()) not in self._groups:
            self._groups[key] = group_tasks(self.likelihood, self.signal, tasks)
        return self._groups[key]


def weigh_evidence(answers: Answers, truth: np.ndarray, reverse: bool = False) -> Evidence:
    return Judges(answers, truth, reverse).weigh(answers)


def _patterns(answers: CodedAnswers) -> np.ndarray:
    """By a hash of each task's cells that ignores their order."""
    marks = (answers.cells + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    marks ^= marks >> np.uint64(31)
    marks *= marks | np.uint64(1)
    running = np.concatenate([np.zeros(1, np.uint64), marks.cumsum(out=marks)])
    return np.unique(np.diff(running[answers.starts]), return_inverse=True)[1]
