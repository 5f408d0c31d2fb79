"""Sensitivity and criterion as signal detection measures them, and their course over trials."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

# Narrow at first, where people learn fastest. The last edge is beyond any contest.
TRIAL_EDGES = np.unique(np.round(10 * 1.5 ** np.arange(42), -1))


class Detection(NamedTuple):
    sensitivity: np.ndarray
    criterion: np.ndarray


def detection(
    hits: ArrayLike, positives: ArrayLike, false_alarms: ArrayLike, negatives: ArrayLike
) -> Detection:
    """d' and c with the log-linear correction, which keeps a perfect worker's finite."""
    hit = ndtri(np.add(hits, 0.5) / np.add(positives, 1))
    false_alarm = ndtri(np.add(false_alarms, 0.5) / np.add(negatives, 1))
    return Detection(hit - false_alarm, -(hit + false_alarm) / 2)


def criterion_by_trial(trial: np.ndarray, label: np.ndarray, truth: np.ndarray) -> dict[int, float]:
    """The crowd's criterion in each stretch of trials with enough of both classes, by its end."""
    stretch = TRIAL_EDGES.searchsorted(np.arange(trial.max(initial=0) + 1))[trial]
    cell = 4 * stretch + 2 * (truth == 1) + label
    counts = np.bincount(cell, minlength=4 * len(TRIAL_EDGES)).reshape(-1, 2, 2)
    negatives, positives = counts.sum(axis=2).T
    criterion = detection(counts[:, 1, 1], positives, counts[:, 0, 1], negatives).criterion
    enough = np.flatnonzero(np.minimum(positives, negatives) >= 10)
    return {int(TRIAL_EDGES[i]): float(criterion[i]) for i in enough}
