"""Whether the stream's signals could be a mixture of those of the gold's two classes.

This compares signals and not answers, so it serves where gold got more votes than other tasks.
"""

import numpy as np
from scipy.special import expit

from labelsim.crowd.groups import Groups
from labelsim.crowd.likelihood import SIGNALS

MOST_GOLD, MOST_STREAM = 200, 1000
"""Tasks count as no more than these, so that a difference too small to matter is let pass."""
ROUNDS = 20
_MIXTURES = expit(np.linspace(-6, 6, 25)[:, None] * [-1, 1])


def deviance(sources: list[Groups], enough: float) -> float:
    """How much better the stream and each class of gold fit apart than as a mixture.

    Both fits are free in the shape of the classes, so an unusual crowd does not raise this. The
    search for the mixture ends once the deviance is down to `enough`.
    """
    stream, negatives, positives = sources
    gold_weight = min(1, MOST_GOLD / (negatives.tasks.sum() + positives.tasks.sum()))
    weights = (min(1, MOST_STREAM / stream.tasks.sum()), gold_weight, gold_weight)
    likelihood = (stream + negatives + positives).by_signal().likelihood[:, 0]
    source = np.repeat(np.arange(3), [len(groups.tasks) for groups in sources])
    tasks = np.diag(weights)[:, source] * np.concatenate([groups.tasks for groups in sources])

    by_signal, shares = np.ascontiguousarray(likelihood.T), _normalised(tasks)
    apart = np.full((3, len(SIGNALS)), 1 / len(SIGNALS))
    for _ in range(ROUNDS):
        apart *= (shares / apart.dot(by_signal)).dot(likelihood)
    # The mixture converges slowly, so it starts from the best prevalence for the separate fits.
    classes = 0.9 * apart[1:] + 0.1 * apart[0]
    best = np.argmax(np.log(_MIXTURES @ classes @ by_signal) @ tasks[0])
    mixing, chances_apart = np.vstack([_MIXTURES[best], np.eye(2)]), apart @ by_signal
    for _ in range(ROUNDS + 1):
        chances = mixing @ classes @ by_signal
        if (gain := float(np.vdot(tasks, np.log(chances_apart / chances)))) <= enough:
            break
        factor = (tasks / chances) @ likelihood
        classes, mixing[0] = (
            _normalised(classes * (mixing.T @ factor)),
            _normalised(mixing[0] * (classes @ factor[0])),
        )
    return gain


def _normalised(weights: np.ndarray) -> np.ndarray:
    weights = weights + 1e-9
    return weights / weights.sum(axis=-1, keepdims=True)
