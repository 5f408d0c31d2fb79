"""Fitting workers and the looks of tasks together, by variational expectation-maximisation."""

import numpy as np

from labelsim.analysis.answers import UNKNOWN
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
"""Looks move this many times as far as plain expectation-maximisation, which creeps, would go."""
SPREAD, SPREAD_TASKS, CENTRE_TASKS = 0.55, 10, 3
"""The prior spread of looks, and the weights of the priors for spread and centre, in tasks."""
UNLABELLED_TASKS = 120
"""However many, production tasks shape the classes only as much as this many gold tasks would."""
EVEN_TASKS = 20
"""Tasks of each class added to the prevalence while learning, but not to the final estimate.
Without them a weak crowd on a short log is explained as a stream of one class."""
LEAST_GAP = 0.3
ORDERED_WITHIN = 4.0
"""The standard deviations of the narrower class within which evidence keeps its direction."""


def fit_model(whole: Sheet, sample: Sheet, workers: int, bins: int) -> "Model":
    """What the crowd has in common is learned on `sample`, and each worker finally on `whole`."""
    model = Model(workers, bins)
    # Until workers' biases are known, they would be mistaken for the looks of tasks.
    for _ in range(OPENING_ROUNDS):
        model.learn(sample, reshape=False)
    for _ in range(MIDDLE_ROUNDS):
        if model.learn(sample) < SETTLED:
            break
    # Only now may workers differ in exposure: sooner, a second trait could pass for the class.
    # On a slider's many questions it would add more noise than it explains.
    if bins == 2:
        model.refine(VARIED)
    for _ in range(LAST_ROUNDS):
        model.learn(whole)
    return model


class Model:
    """What has been learned so far."""

    def __init__(self, workers: int, bins: int) -> None:
        self.bins = bins
        self.centre, self.spread = np.zeros(2), np.full(2, SPREAD)
        self.prevalence = 0.5
        self.kinds = ALIKE
        self.shares = ALIKE.prior[:, : bins - 1]
        self.replies = ALIKE.log_replies(self.looks)
        typical = (ALIKE.prior[:, :1].T @ self.replies).reshape(2, -1)
        self.table = np.repeat(typical, workers * bins // 2, axis=0)

    @property
    def looks(self) -> np.ndarray:
        return self.centre[:, None] + self.spread[:, None] * NODES

    def read(self, sheet: Sheet) -> Sweep:
        return sweep(sheet, self.table, self.prevalence)

    def table_from(self, counts: np.ndarray) -> np.ndarray:
        """The table that these counts alone would give the workers."""
        return learn_workers(counts, self.bins, self.shares, self.replies, self.replies)[0]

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
            self.prevalence = float(positives + EVEN_TASKS) / (len(ratio) + 2 * EVEN_TASKS)
        before, moved = self.replies, self._reshape(*found.states) if reshape else 0.0
        self.replies = self.kinds.log_replies(self.looks)
        self.table, members = learn_workers(
            found.counts, self.bins, self.shares, before, self.replies
        )
        members += PRIOR_WORKERS * self.kinds.prior[:, : self.bins - 1]
        self.shares = members / members.sum(axis=0)
        return moved

    def _reshape(self, production: np.ndarray, gold: np.ndarray) -> float:
        weight = min(1, UNLABELLED_TASKS / max(production.sum(), 1))
        tasks, looks = (weight * production + gold).reshape(2, -1), self.looks
        centre = (tasks * looks).sum(axis=1) / (tasks.sum(axis=1) + CENTRE_TASKS)
        squares = (tasks * (looks - centre[:, None]) ** 2).sum(axis=1) / (WEIGHTS @ NODES**2)
        spread = np.sqrt((squares + SPREAD_TASKS * SPREAD**2) / (tasks.sum(axis=1) + SPREAD_TASKS))
        centre, spread = _in_order(
            self.centre + STRIDE * (centre - self.centre),
            self.spread * (spread / self.spread) ** STRIDE,
        )
        moved = max(np.abs(centre - self.centre).max(), np.abs(spread - self.spread).max())
        self.centre, self.spread = centre, spread
        return moved


def _in_order(centre: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest classes under which a more positive look stays evidence for a positive.

    A much wider class would also claim the tasks at the far end of the narrow one.
    """
    gap = 2 + centre[1] - centre[0]
    centre = centre + max(LEAST_GAP - gap, 0) * np.array([-0.5, 0.5])
    variance = spread**2
    allowed = max(gap, LEAST_GAP) * spread.min() / ORDERED_WITHIN
    excess = variance - variance.mean()
    return centre, np.sqrt(variance.mean() + excess.clip(-allowed / 2, allowed / 2))
