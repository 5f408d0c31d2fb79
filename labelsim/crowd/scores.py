"""A model's scores, read by their ranks, so that their scale and calibration do not matter.

Tasks fall into cells, by the bin of their score and by how hard its suggestion pushed the people
who answered them. Cell 0 has the tasks without a score.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from labelsim.crowd.answers import UNKNOWN, Answers

_EDGES = np.array([-2.2, -1.5, -0.8, 0.0, 0.5, 0.9, 1.25, 1.55, 1.85, 2.15, 2.5, 2.9])
"""Of the bins, as normal quantiles. They are finer at the top, where rare positives lie."""
TELLING, TELLING_REVERSED = 2.0, 3.0
"""The standard errors by which a score must go with the answers and truths, or against them."""
_PUSH_STEPS = 2
"""The share of a task's people who were shown the suggestion is rounded to halves."""


@dataclass(frozen=True)
class ScoreCells:
    place: np.ndarray
    """Per task: its bin from 1, with a fraction toward the next. 0 without a score."""
    push: np.ndarray
    """Per task: its place in `pushes`."""
    quantiles: np.ndarray
    """Per bin: the mean normal quantile of its scores' ranks."""
    shares: np.ndarray
    """Per bin: of the tasks with a score."""
    pushes: np.ndarray
    """The share of people shown a suggestion, negative if it was no. The first is 0."""
    reversed: bool
    """Whether lower scores speak for a positive. Bins then run from the highest scores down."""

    def cell(self, place: np.ndarray | None = None) -> np.ndarray:
        """Per task: the cell of its own bin, or of the one in `place`."""
        place = self.place.round() if place is None else place
        return self.push * (len(self.shares) + 1) + place.astype(np.intp)


def suggests_yes(score: np.ndarray) -> np.ndarray:
    """The model's label: a probability above one half, or a margin above zero."""
    return score > (0 if ((score < 0) | (score > 1)).any() else 0.5)


def score_cells(answers: Answers, probability: np.ndarray) -> ScoreCells | None:
    """None if the scores go neither with nor against the truths and the answers' `probability`."""
    if answers.score is None:
        return None
    scored = ~np.isnan(answers.score)
    ranks = pd.Series(answers.score[scored]).rank().to_numpy()
    quantile = ndtri((ranks - 0.5) / len(ranks))
    belief = np.where(answers.known_truth == UNKNOWN, probability, answers.known_truth)
    association = _association(quantile, belief[scored])
    if -TELLING_REVERSED < association < TELLING:
        return None
    quantile *= np.sign(association)
    _, bins, counts = np.unique(
        _EDGES.searchsorted(quantile), return_inverse=True, return_counts=True
    )
    quantiles, place = np.bincount(bins, quantile) / counts, np.zeros(answers.tasks)
    place[scored] = 1 + np.interp(quantile, quantiles, np.arange(len(counts)))

    steps = np.zeros(answers.tasks, int)
    if answers.shown is not None:
        shown = np.bincount(answers.task, answers.shown, answers.tasks) / answers.votes.clip(1)
        side = scored * np.where(suggests_yes(answers.score), 1, -1)
        steps = side * np.floor(_PUSH_STEPS * shown + 0.5).astype(int)
    push, used = pd.factorize(np.append(0, steps))
    return ScoreCells(
        place, push[1:], quantiles, counts / len(ranks), used / _PUSH_STEPS, association < 0
    )


def _association(quantile: np.ndarray, belief: np.ndarray) -> float:
    """Their correlation, in standard errors, over the tasks with a belief."""
    pairs = np.stack([quantile, belief])[:, ~np.isnan(belief)]
    if pairs.shape[1] < 2 or not np.ptp(pairs, axis=1).all():
        return 0.0
    return float(np.corrcoef(pairs)[0, 1] * np.sqrt(pairs.shape[1] - 1))
