"""What known truths show of the probabilities themselves: a small multinomial regression.

It predicts a task's truth from its answers, which stays valid however reviews were picked by
those. Gold was picked by its class, so it is predicted at the gold's own shares of the classes.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from labelsim.crowd.classes.cells import normalised

WEIGHT_DOUBT, SHIFT_DOUBT = 0.15, 0.7
"""The prior standard deviations of each part's weight, and of each class's log-odds."""
MOST_DEVIATIONS = 0.5
MOST_TRUTHS = 3000
_FLOOR, _NONE = 1e-3, 1e-12
_SHARE_STEPS = 2


def recalibrated(
    probability: np.ndarray,
    parts: list[np.ndarray],
    truth: np.ndarray,
    gold: np.ndarray,
    stream: np.ndarray,
) -> np.ndarray:
    """Tasks x classes. `parts` are the probabilities that went into it, whose weights may move."""
    known, classes = np.flatnonzero(truth >= 0), probability.shape[1]
    if not len(known):
        return probability
    known = known[:: len(known) // MOST_TRUTHS + 1]
    features = np.log(np.stack([part[known] for part in parts], axis=2) + _FLOOR, dtype=float)
    is_true = np.eye(classes)[truth[known]]
    gold_shares = normalised(is_true[gold[known]].sum(axis=0) + _NONE)
    doubt = np.repeat([WEIGHT_DOUBT, SHIFT_DOUBT], [len(parts), classes])

    def loss(values: np.ndarray, base: np.ndarray) -> tuple[float, np.ndarray]:
        weights, shifts = np.split(values * doubt, [len(parts)])
        logs = log_softmax(base + features @ weights + shifts, axis=1)
        error = np.exp(logs) - is_true
        slopes = np.r_[np.tensordot(error, features), error.sum(axis=0)]
        return values @ values / 2 - np.vdot(logs, is_true), values + slopes * doubt

    # Truths that lean toward the crowd's errors, unnoticed, must not flatten every probability.
    bounds = [(-MOST_DEVIATIONS, MOST_DEVIATIONS)] * len(parts) + [(-np.inf, np.inf)] * classes
    values, result = np.zeros(len(doubt)), probability
    for _ in range(_SHARE_STEPS if gold[known].any() else 1):
        shares = normalised(stream.astype(np.float32) @ result + 0.1)
        picked = np.outer(gold[known], np.log(gold_shares / shares))
        base = np.log(probability[known] + _FLOOR / classes) + picked
        values = minimize(loss, values, (base,), "L-BFGS-B", jac=True, bounds=bounds).x
        weights, shifts = np.split((values * doubt).astype(np.float32), [len(parts)])
        moved = shifts + sum(
            w * np.log(part + _FLOOR) for w, part in zip(weights, parts, strict=True)
        )
        result = normalised(probability * np.exp(moved))
    return result
