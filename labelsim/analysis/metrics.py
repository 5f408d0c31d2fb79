"""Scores of probabilities against the truth, for many groups at once."""

from typing import NamedTuple

import numpy as np

ECE_BINS = 10
CURVE_BINS = 7
# Sums of slider values land a rounding error either side of an edge that they really equal.
_SLACK = 1e-9


def decide(probability: np.ndarray, threshold: float | np.ndarray = 0.5) -> np.ndarray:
    """Positive above the threshold; a tie is negative."""
    return probability > threshold + _SLACK


def lowered(
    threshold: float | np.ndarray, share: float | np.ndarray, probability: np.ndarray
) -> np.ndarray:
    """The threshold, or a lower one that has this share of tasks above it, less any that tie."""
    if not np.any(share) or not probability.size:
        return np.full(np.shape(share), threshold)
    ranked = np.append(np.sort(probability, axis=None)[::-1], -1.0)
    return np.minimum(threshold, ranked[np.rint(share * probability.size).astype(int)])


def bin_of(probability: np.ndarray, bins: int) -> np.ndarray:
    """Equal bins that hold their lower edge; the last also holds 1."""
    return np.minimum((probability * bins + _SLACK).astype(np.intp), bins - 1)


def score_groups(
    probability: np.ndarray,
    truth: np.ndarray,
    group: np.ndarray,
    groups: int,
    threshold: float = 0.5,
) -> dict[str, np.ndarray]:
    """Score each group, numbered below `groups`. A rate whose class is absent is NaN."""
    positive = truth == 1
    cell = 4 * group + 2 * positive + decide(probability, threshold)
    rejections, false_alarms, misses, hits = (
        np.bincount(cell, minlength=4 * groups).reshape(-1, 4).T
    )
    positives, negatives = misses + hits, false_alarms + rejections
    sizes, error = positives + negatives, probability - positive
    gaps = np.bincount(group * ECE_BINS + bin_of(probability, ECE_BINS), error, groups * ECE_BINS)
    with np.errstate(invalid="ignore"):
        return {
            "miss_rate": misses / positives,
            "false_alarm_rate": false_alarms / negatives,
            "ece": np.abs(gaps).reshape(groups, ECE_BINS).sum(axis=1) / sizes,
            "brier": np.bincount(group, error * error, groups) / sizes,
            "auc": _pairs_in_order(probability, positive, group, negatives)
            / (positives * negatives),
        }


def score_rows(
    probability: np.ndarray, truth: np.ndarray, threshold: float = 0.5
) -> dict[str, np.ndarray]:
    """Score each row of a datasets x tasks array against one truth."""
    datasets, tasks = probability.shape
    group = np.arange(datasets).repeat(tasks)
    return score_groups(probability.ravel(), np.tile(truth, datasets), group, datasets, threshold)


def score(probability: np.ndarray, truth: np.ndarray, threshold: float = 0.5) -> dict[str, float]:
    """Score one set of probabilities."""
    scores = score_rows(probability[None], truth, threshold)
    return {metric: float(values[0]) for metric, values in scores.items()}


def _pairs_in_order(
    probability: np.ndarray, positive: np.ndarray, group: np.ndarray, negatives: np.ndarray
) -> np.ndarray:
    """Per group: the pairs in which the positive outscores the negative, with a half for a tie."""
    # Floats from zero up sort as their bits do. The group goes in front, so one sort serves all.
    lifted = np.subtract(probability, probability.min(initial=0), dtype=float) + 0.0
    width = (len(negatives) - 1).bit_length()
    keys = group.astype(np.int64) << (63 - width) | lifted.view(np.int64) >> width
    yes, no = np.sort(keys.compress(positive)), np.sort(keys.compress(~positive))
    below = (no.searchsorted(yes, "left") + no.searchsorted(yes, "right")) / 2
    own = yes >> (63 - width)
    return np.bincount(own, below - (negatives.cumsum() - negatives)[own], len(negatives))


class CalibrationCurve(NamedTuple):
    """Per bin; NaN where a bin is empty."""

    predicted: np.ndarray
    observed: np.ndarray
    share: np.ndarray


def calibration_curve(
    probability: np.ndarray, truth: np.ndarray, bins: int = CURVE_BINS
) -> CalibrationCurve:
    which = bin_of(probability, bins)
    counts = np.bincount(which, minlength=bins)
    with np.errstate(invalid="ignore"):
        return CalibrationCurve(
            np.bincount(which, probability, bins) / counts,
            np.bincount(which, truth, bins) / counts,
            counts / len(probability),
        )
