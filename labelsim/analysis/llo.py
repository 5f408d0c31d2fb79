"""Linear-in-log-odds recalibration: many two-parameter logistic fits in one compiled loop."""

import math
from dataclasses import dataclass

import numpy as np

from labelsim.compiled import kernel

CLIP = 0.001
"""Probabilities are kept this far from 0 and 1 before their log-odds are taken."""

FITTED, SEPARABLE, UNIDENTIFIED = 0, 1, 2


def log_odds(probability: np.ndarray) -> np.ndarray:
    clipped = np.clip(probability, CLIP, 1 - CLIP)
    return np.log(clipped / (1 - clipped))


def logistic(log_odds: np.ndarray) -> np.ndarray:
    # Beyond 36, a double would round the probability to exactly 1.
    return 1 / (1 + np.exp(-np.clip(log_odds, -36, 36)))


@dataclass(frozen=True)
class LLO:
    """One fit per group. An UNIDENTIFIED group met one class only, or gave one answer only."""

    slope: np.ndarray
    intercept: np.ndarray
    status: np.ndarray

    def apply(self, probability: np.ndarray, group: np.ndarray) -> np.ndarray:
        moved = logistic(self.slope[group] * log_odds(probability) + self.intercept[group])
        np.copyto(moved, probability, where=(self.status == UNIDENTIFIED)[group])
        return moved


def fit_llo(probability: np.ndarray, truth: np.ndarray, starts: np.ndarray) -> LLO:
    """Fit each run `starts[g]:starts[g + 1]` by maximum likelihood.

    Where the classes do not overlap no maximum exists, and the targets become Platt's:
    (n + 1) / (n + 2) for n positives, and 1 / (n + 2) for n negatives.
    """
    groups = len(starts) - 1
    fit = LLO(np.ones(groups), np.zeros(groups), np.full(groups, UNIDENTIFIED))
    _fit(log_odds(probability), truth.astype(np.int8), starts, fit.slope, fit.intercept, fit.status)
    return fit


@kernel()
def _fit(
    x: np.ndarray,
    y: np.ndarray,
    starts: np.ndarray,
    slopes: np.ndarray,
    intercepts: np.ndarray,
    status: np.ndarray,
) -> None:
    for group in range(len(starts) - 1):
        first, end = starts[group], starts[group + 1]
        positives, centre = 0, 0.0
        low_no, high_no, low_yes, high_yes = math.inf, -math.inf, math.inf, -math.inf
        for i in range(first, end):
            value = x[i]
            centre += value / (end - first)
            if y[i]:
                positives += 1
                low_yes = value if value < low_yes else low_yes
                high_yes = value if value > high_yes else high_yes
            else:
                low_no = value if value < low_no else low_no
                high_no = value if value > high_no else high_no
        negatives = end - first - positives
        alike = high_no - low_yes < 1e-9 and high_yes - low_no < 1e-9
        if not positives or not negatives or alike:
            continue
        separable = high_no <= low_yes + 1e-9 or high_yes <= low_no + 1e-9
        status[group] = SEPARABLE if separable else FITTED
        yes = (positives + 1) / (positives + 2) if separable else 1.0
        no = 1 / (negatives + 2) if separable else 0.0

        # The first step is to the discriminant's line, which is usually close and saves rounds.
        gap = spread = 0.0
        for i in range(first, end):
            centred = x[i] - centre
            gap += centred * y[i] * (1 / positives + 1 / negatives)
            spread += centred * centred / (end - first)
        share = positives / (end - first)
        within = spread - share * (1 - share) * (gap * gap)
        slope = step_slope = gap / (within if within > 0.1 * spread else 0.1 * spread)
        step_level = -slope * gap * (0.5 - share)
        level = math.log(positives / negatives) + step_level
        promised = step_slope * gap * positives * (1 - share)
        for _ in range(200):
            g_slope = g_level = h_slope = h_cross = h_level = 0.0
            for i in range(first, end):
                centred = x[i] - centre
                p = 1 / (1 + math.exp(-slope * centred - level))
                residual, weight = (yes if y[i] else no) - p, p * (1 - p)
                g_slope += residual * centred
                g_level += residual
                h_slope += weight * centred * centred
                h_cross += weight * centred
                h_level += weight
            determinant = h_slope * h_level - h_cross * h_cross
            overshot = g_slope * step_slope + g_level * step_level < -0.1 * promised
            if overshot or not determinant > 0:
                step_slope, step_level, promised = step_slope / 2, step_level / 2, promised / 2
                slope, level = slope - step_slope, level - step_level
                continue
            step_slope = (h_level * g_slope - h_cross * g_level) / determinant
            step_level = (h_slope * g_level - h_cross * g_slope) / determinant
            slope, level = slope + step_slope, level + step_level
            promised = g_slope * step_slope + g_level * step_level
            if promised < 1e-7:
                break
        slopes[group], intercepts[group] = slope, level - slope * centre
