"""How each worker answers each class, learned with the whole crowd as its prior.

A worker has three habits: to know the class, to confuse it as the crowd does, or to guess by their
own taste. Their table of confusions departs from that mixture only as far as their answers show, so
one with few answers resembles the crowd, and one who always guesses counts for nothing. Someone who
is shown a model's suggestion may also just copy it.
"""

import numpy as np

from labelsim.compiled import compiled
from labelsim.crowd.answers import Answers
from labelsim.crowd.classes.cells import Cells, normalised, tally
from labelsim.crowd.classes.e_step import Confusions, Rows, count, weigh

HABITS = np.array([0.5, 0.35, 0.15])
"""The prior shares of knowing, confusing and guessing."""
CROWD_RIGHT = 0.7
"""The prior share of the crowd's usual answers that are right for another reason than luck."""
PRIOR_ANSWERS = 8.0
"""What a prior is worth in answers, or for the crowd's habits in workers."""
TRUST, TRUST_RANGE = 32.0, (2.0, 512.0)
COPYING = 0.4
"""The prior chance of copying a suggestion."""
PROBED_ANSWERS = 5000


class ConfusionFit:
    """What has been learned so far."""

    def __init__(self, answers: Answers) -> None:
        self.answers, self.cells = answers, Cells.of(answers)
        self.shown = self.agrees = np.zeros(len(answers.task), bool)
        """Per row: whether the worker saw a suggestion, and whether they then gave its class."""
        if answers.score is not None and answers.shown is not None:
            self.shown = answers.shown & answers.scored[answers.task]
            self.agrees = self.shown & (answers.value == answers.score.argmax(axis=1)[answers.task])
        cells, classes = self.cells, answers.classes
        self.said_share = normalised(np.bincount(cells.said, cells.answers, classes) + 1.0)
        self.crowd_habits, self.habits = HABITS, np.tile(HABITS, (answers.workers, 1))
        self.crowd = self._crowd_prior(CROWD_RIGHT)
        """Answers x classes: the chance of each answer from someone who confuses as others do."""
        self.taste = self.said_share[cells.said]
        """Per cell: the chance that the worker's guess is this answer."""
        self.copying = np.full(answers.workers, COPYING)
        self.rows = Rows(cells.of_row, answers.starts, self._copied())
        counts = np.zeros((len(cells.said), classes), np.float32)
        met = np.zeros((answers.workers, classes), np.float32)
        self.table = Confusions(
            cells.worker, cells.said, counts, met, np.empty_like(counts), np.float32(TRUST)
        )
        _explain(self.table, self.habits, self.crowd, self.taste)
        self.counted = np.zeros((answers.tasks, classes), np.float32)

    def weigh(self, power: np.ndarray | float = 1) -> np.ndarray:
        """Tasks x classes: the likelihood of the answers, to a `power`."""
        powers = np.full(self.answers.tasks, power, np.float32)
        return weigh(self.rows, self.table, self.counted, powers)

    def chances(self, rows: np.ndarray, trust: float | None = None) -> np.ndarray:
        """Rows x classes: each of these answers' chance, by the worker's other answers."""
        alone = Rows(self.rows.cell[rows], np.arange(len(rows) + 1), self.rows.copied[rows])
        table = self.table._replace(trust=np.float32(trust or self.table.trust))
        counted = self.counted[self.answers.task[rows]]
        return weigh(alone, table, counted, np.ones(len(rows), np.float32))

    def learn(self, belief: np.ndarray) -> None:
        """One round, from each task's chance of each class. A row of zeros leaves a task out."""
        counts, met, copies = count(self.rows, self.table, belief)
        self.table, self.counted = self.table._replace(counts=counts, met=met), belief
        if self.shown.any():
            self._learn_copying(copies)
        self._learn_habits()
        _explain(self.table, self.habits, self.crowd, self.taste)
        self._learn_trust()

    def votes(self, shares: np.ndarray) -> np.ndarray:
        """Tasks x classes: the answers, each weighted by what it tells, and on average by 1."""
        weight = _informedness(self.table, shares)
        weight /= max(weight @ self.cells.answers / len(self.answers.task), 1e-9)
        return tally(self.answers, weight[self.rows.cell] * (1 - self.rows.copied))

    def _learn_habits(self) -> None:
        cells = self.cells
        by_habit, confused = _explain(self.table, self.habits, self.crowd, self.taste)
        by_worker = np.column_stack([cells.by_worker(answers) for answers in by_habit.T])
        self.habits = normalised(by_worker + PRIOR_ANSWERS * self.crowd_habits)
        self.crowd_habits = normalised(self.habits.sum(axis=0) + PRIOR_ANSWERS * HABITS)
        guessed = by_habit[:, 2] + PRIOR_ANSWERS * self.said_share[cells.said]
        self.taste = guessed / (by_worker[cells.worker, 2] + PRIOR_ANSWERS)
        by_luck = self.said_share @ confused.sum(axis=0)
        right = max(np.trace(confused) - by_luck, 0) + PRIOR_ANSWERS * CROWD_RIGHT
        prior = self._crowd_prior(right / (confused.sum() - by_luck + PRIOR_ANSWERS))
        confused += PRIOR_ANSWERS * prior
        self.crowd = (confused / confused.sum(axis=0)).astype(np.float32)

    def _crowd_prior(self, right: float) -> np.ndarray:
        """Errors follow the answers' shares, so that a rare answer is not put down to error."""
        prior = right * np.eye(self.answers.classes) + (1 - right) * self.said_share[:, None]
        return prior.astype(np.float32)

    def _learn_trust(self) -> None:
        """Halve or double it, if that predicts each answer better from the worker's others."""
        rows = np.arange(0, len(self.answers.task), len(self.answers.task) // PROBED_ANSWERS + 1)
        belief = self.counted[self.answers.task[rows]]
        tried = (self.table.trust * np.array([1, 0.5, 2])).clip(*TRUST_RANGE)
        fits = [np.vdot(belief, np.log(self.chances(rows, trust))) for trust in tried]
        self.table = self.table._replace(trust=np.float32(tried[np.argmax(fits)]))

    def _learn_copying(self, copies: np.ndarray) -> None:
        answers = self.answers
        in_use = self.counted.sum(axis=1)[answers.task] * self.shown
        shown = np.bincount(answers.worker, in_use, answers.workers)
        usual = (copies.sum() + PRIOR_ANSWERS * COPYING) / (shown.sum() + PRIOR_ANSWERS)
        self.copying = (copies + PRIOR_ANSWERS * usual) / (shown + PRIOR_ANSWERS)
        self.rows = self.rows._replace(copied=self._copied())

    def _copied(self) -> np.ndarray:
        if not self.shown.any():
            return np.zeros(len(self.answers.task), np.float32)
        return (self.copying[self.answers.worker] * self.agrees).astype(np.float32)


@compiled(error_model="numpy", fastmath=True)
def _explain(
    table: Confusions, habits: np.ndarray, crowd: np.ndarray, taste: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sets `table.usual`. Returns cells x habits, and the confused answers by answer and class."""
    counts, usual = table.counts, table.usual
    by_habit, confused = np.empty((len(counts), 3)), np.zeros(crowd.shape)
    for cell in range(len(counts)):
        worker, said = table.worker[cell], table.said[cell]
        knows, confuses = np.float32(habits[worker, 0]), np.float32(habits[worker, 1])
        guesses = np.float32(habits[worker, 2] * taste[cell])
        for k in range(len(crowd)):
            usual[cell, k] = confuses * crowd[said, k] + guesses
        usual[cell, said] += knows
        as_others = by_taste = np.float32(0)
        for k in range(len(crowd)):
            ratio = counts[cell, k] / usual[cell, k]
            confused[said, k] += ratio * confuses * crowd[said, k]
            as_others += ratio * confuses * crowd[said, k]
            by_taste += ratio * guesses
        by_habit[cell, 0] = knows * counts[cell, said] / usual[cell, said]
        by_habit[cell, 1], by_habit[cell, 2] = as_others, by_taste
    return by_habit, confused


@compiled(error_model="numpy", fastmath=True)
def _informedness(table: Confusions, shares: np.ndarray) -> np.ndarray:
    """Per cell: how much likelier the answer is on its own class than on others (Youden's J)."""
    gap = np.empty(len(table.counts), np.float32)
    for cell in range(len(gap)):
        worker, said = table.worker[cell], table.said[cell]
        on_own = on_any = 0.0
        for k in range(len(shares)):
            given = table.counts[cell, k] + table.trust * table.usual[cell, k]
            chance = given / (table.met[worker, k] + table.trust)
            on_any += shares[k] * chance
            on_own += chance * (k == said)
        gap[cell] = max(on_own - on_any, 0) / (1 - shares[said])
    return gap
