"""From evidence to probabilities at the production prevalence, recalibrated on gold.

The model's log-odds get a slope and a shift. Each candidate pair implies a prevalence, namely its
mean probability over production, and so a likelihood ratio that gold of any balance can test.
The candidates are averaged by how well they pass, so thin gold moves little.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from labelsim.analysis.methods.pooled.evidence import Evidence, likeliest_prevalence

SLOPE, SLOPE_SCALE, SHIFT_SCALE = 0.87, 0.2, 0.4
"""Of the heavy-tailed prior. A fitted model is usually a little too sure, hence the slope."""
TAILS = 2
_LOG_SLOPES, _SHIFTS = (
    axis.reshape(-1, 1)
    for axis in np.meshgrid(np.linspace(-1.4, 1.0, 17), np.sinh(np.linspace(-2.7, 2.7, 29)) * 0.6)
)
_KNOTS = 48
_LIMIT = 20


@dataclass(frozen=True)
class Prevalence:
    """The share of production tasks that is positive, and its 95% interval."""

    estimate: float
    low: float
    high: float


def calibrate(evidence: Evidence, production: np.ndarray) -> tuple[np.ndarray, Prevalence]:
    """Every task's probability, and the prevalence among the tasks that `production` marks."""
    tasks = np.count_nonzero(production)
    seen = np.concatenate([evidence.tasks, evidence.gold, [-1, 1]])
    knots = np.linspace(seen.min(), seen.max(), _KNOTS)
    stream = _tally(evidence.tasks[production], 1.0, knots)
    negatives, positives = (
        _tally(evidence.gold, evidence.gold_weight * (evidence.gold_truth == side), knots)
        for side in (0, 1)
    )
    rate = _settle(np.exp(knots), stream)

    odds = np.exp(
        np.clip(SLOPE * np.exp(_LOG_SLOPES) * (knots + logit(rate)) + _SHIFTS, -_LIMIT, _LIMIT)
    )
    curves = odds / (1 + odds)
    rates = (curves @ stream + 0.5) / (tasks + 1)
    distance = (_LOG_SLOPES / SLOPE_SCALE) ** 2 + (_SHIFTS / SHIFT_SCALE) ** 2
    belief = (
        0.5 * np.log(_SHIFTS**2 + 0.36) - (TAILS + 2) / 2 * np.log1p(distance / TAILS)
    ).ravel()
    if positives.any() and negatives.any():
        odds *= ((1 - rates) / rates * positives.sum() / negatives.sum())[:, None]
        belief += np.log(odds) @ positives - np.log1p(odds) @ (positives + negatives)
    weights = np.exp(belief - belief.max())
    weights /= weights.sum()
    probability = expit(np.interp(evidence.tasks, knots, logit(weights @ curves)))
    doubt = weights @ (logit(rates) - weights @ logit(rates)) ** 2
    return probability, _prevalence(probability[production], doubt)


def _settle(ratio, stream):
    rates = expit(np.linspace(-10, 10, 161))
    fit = np.log(rates[:, None] * ratio + 1 - rates[:, None]) @ stream + 0.5 * np.log(
        rates * (1 - rates)
    )
    w = np.exp(fit - fit.max())
    return w @ rates / w.sum()


def _tally(values: np.ndarray, weights: np.ndarray | float, knots: np.ndarray) -> np.ndarray:
    """Share each value's weight between the knots either side of it."""
    place = (values - knots[0]) / (knots[1] - knots[0])
    below = np.minimum(place.astype(np.intp), len(knots) - 2)
    upper = (place - below) * weights
    return np.bincount(below, weights - upper, len(knots)) + np.bincount(
        below + 1, upper, len(knots)
    )


def _prevalence(probability: np.ndarray, doubt: float) -> Prevalence:
    """`doubt` is the variance of the prevalence's log-odds between candidate calibrations."""
    tasks = len(probability)
    if not tasks:
        return Prevalence(np.nan, np.nan, np.nan)
    rate = probability.mean()
    unsure = probability @ (1 - probability)
    information = tasks * probability.var() + 0.25
    variance = doubt + unsure * (1 + unsure / information) / (tasks * rate * (1 - rate)) ** 2
    low, high = tasks * expit(logit(rate) + 1.96 * np.sqrt(variance) * np.array([-1, 1]))
    return Prevalence(float(rate), float(np.floor(low) / tasks), float(np.ceil(high) / tasks))
