"""Fitting workers and the looks of tasks together, by variational expectation-maximisation."""

from dataclasses import dataclass

import numpy as np

from labelsim.analysis.answers import UNKNOWN, Answers, offsets, sort_order
from labelsim.analysis.cross_fitting import deal_folds, enough_tasks
from labelsim.analysis.methods.pooled.questions import bin_answers
from labelsim.analysis.methods.pooled.sweep import NODES, WEIGHTS, Sheet, Sweep, sweep
from labelsim.analysis.methods.pooled.workers import (
    ALIKE,
    PRIOR_WORKERS,
    VARIED,
    Kinds,
    learn_workers,
)

OPENING_ROUNDS, MIDDLE_ROUNDS, LAST_ROUNDS = 2, 20, 2
SETTLED = 0.012
"""The middle rounds end when the looks' centres and spreads move less than this."""
STRIDE = 1.7
"""Those move this many times as far as plain expectation-maximisation, which creeps, would go."""
SPREAD, SPREAD_TASKS, CENTRE_TASKS = 0.55, 10, 3
"""The prior spread of looks, and the weights of the priors for spread and centre, in tasks."""
UNLABELLED_TASKS = 120
"""However many, production tasks shape the classes only as much as this many gold tasks would."""
FOLDS = 3


@dataclass(frozen=True)
class Evidence:
    """Log-likelihood ratios."""

    tasks: np.ndarray
    gold: np.ndarray
    """For groups of gold answers, as large as a production task's, with their truth withheld."""
    gold_truth: np.ndarray
    gold_weight: np.ndarray
    """The groups of one task weigh 1 together."""


class Model:
    """What has been learned so far."""

    def __init__(self, workers: int, bins: int) -> None:
        self.bins = bins
        self.centre, self.spread = np.zeros(2), np.full(2, SPREAD)
        self.prevalence = 0.5
        self.kinds = ALIKE
        self.shares = np.tile(ALIKE.prior, bins - 1)
        self.replies = ALIKE.log_replies(self.looks)
        typical = (ALIKE.prior.T @ self.replies).reshape(2, -1)
        self.table = np.repeat(typical, workers * bins // 2, axis=0)

    @property
    def looks(self) -> np.ndarray:
        return self.centre[:, None] + self.spread[:, None] * NODES

    def read(self, sheet: Sheet) -> Sweep:
        return sweep(sheet, self.table, self.prevalence)

    def refine(self, kinds: Kinds) -> None:
        """Split each kind evenly among the finer `kinds`."""
        parts = len(kinds.prior) // len(self.kinds.prior)
        self.kinds, self.shares = kinds, np.repeat(self.shares / parts, parts, axis=0)
        self.replies = kinds.log_replies(self.looks)

    def learn(self, sheet: Sheet, reshape: bool = True) -> float:
        """One round. Returns how far the looks moved."""
        found = self.read(sheet)
        ratio = found.ratio[sheet.truth == UNKNOWN]
        for _ in range(3):
            positives = (ratio / (ratio + (1 - self.prevalence) / self.prevalence)).sum()
            self.prevalence = float(positives + 0.5) / (len(ratio) + 1)
        before, moved = self.replies, self._reshape(*found.states) if reshape else 0.0
        self.replies = self.kinds.log_replies(self.looks)
        self.table, members = learn_workers(
            found.counts, self.bins, self.shares, before, self.replies
        )
        members += PRIOR_WORKERS * self.kinds.prior
        self.shares = members / members.sum(axis=0)
        return moved

    def _reshape(self, production: np.ndarray, gold: np.ndarray) -> float:
        weight = min(1, UNLABELLED_TASKS / max(production.sum(), 1))
        tasks, looks = (weight * production + gold).reshape(2, -1), self.looks
        centre = (tasks * looks).sum(axis=1) / (tasks.sum(axis=1) + CENTRE_TASKS)
        squares = (tasks * (looks - centre[:, None]) ** 2).sum(axis=1) / (WEIGHTS @ NODES**2)
        spread = np.sqrt((squares + SPREAD_TASKS * SPREAD**2) / (tasks.sum(axis=1) + SPREAD_TASKS))
        moved = max(np.abs(centre - self.centre).max(), np.abs(spread - self.spread).max())
        self.centre += STRIDE * (centre - self.centre)
        self.spread *= (spread / self.spread) ** STRIDE
        return moved


def weigh_evidence(answers: Answers, production: np.ndarray) -> Evidence:
    chosen, bins = bin_answers(answers)
    cells = chosen * np.uint32(answers.workers) + answers.worker.astype(np.uint32)
    sheet = Sheet(cells, answers.starts, answers.gold_truth)
    answered = np.diff(answers.starts) > 0
    model = Model(answers.workers, bins)
    sample = sheet.of(enough_tasks(answers) & answered)
    # Until workers' biases are known, they would be mistaken for the looks of tasks.
    for _ in range(OPENING_ROUNDS):
        model.learn(sample, reshape=False)
    for _ in range(MIDDLE_ROUNDS):
        if model.learn(sample) < SETTLED:
            break
    # Only now may workers differ in exposure: sooner, a second trait could pass for the class.
    model.refine(VARIED)
    whole = sheet.of(answered)
    for _ in range(LAST_ROUNDS):
        model.learn(whole)
    found = model.read(sheet)

    votes = np.diff(answers.starts)
    size = votes[production].mean() if production.any() else np.inf
    fold = deal_folds(answers, FOLDS)
    parts = [(np.empty(0), np.empty(0, np.int8), np.empty(0))]
    for number in range(fold.max(initial=-1) + 1):
        gold = sheet.of((fold == number) & answered)
        rest = found.counts - model.read(gold).counts
        table, _ = learn_workers(rest, bins, model.shares, model.replies, model.replies)
        groups, weight = _regroup(gold, size, answers.workers)
        parts.append((np.log(sweep(groups, table, 0.5).ratio), groups.truth, weight))
    return Evidence(np.log(found.ratio), *map(np.concatenate, zip(*parts, strict=True)))


def _regroup(gold: Sheet, size: float, workers: int) -> tuple[Sheet, np.ndarray]:
    """Split much-answered tasks by worker into groups of about `size` answers, with weights."""
    votes = np.diff(gold.starts)
    parts = np.maximum(np.round(votes / size - 0.2), 1).astype(np.intp)
    first = offsets(parts)
    group = np.repeat(first[:-1], votes) + gold.cells % workers % np.repeat(parts, votes)
    starts = offsets(np.bincount(group, minlength=first[-1]))
    groups = Sheet(gold.cells[sort_order(group, first[-1])], starts, np.repeat(gold.truth, parts))
    return groups, np.diff(starts) / np.repeat(votes, parts)
