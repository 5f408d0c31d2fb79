"""From evidence to probabilities at the production prevalence, recalibrated on gold.

The model's log-odds get a slope and a shift. Each candidate pair implies a prevalence, namely its
mean probability over production, and so a likelihood ratio that gold of any balance can test.
The candidates are averaged by how well they pass, so thin gold moves little.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from labelsim.analysis.methods.pooled.evidence import Evidence

SLOPE, SLOPE_SCALE = 0.9, 0.2
"""The prior slope, below 1 because a fitted model is a little too sure, and its log's scale."""
SHIFT_SCALE, SHIFT_SCALE_IF_BLIND = 0.3, 1.8
"""The prior scale of the shift, when the answers tell the classes well apart and when not at all."""
TAILS = 2
"""The prior's degrees of freedom: so few that clear gold overrules it."""

_STEPS = np.linspace(-2.7, 2.7, 29)
_LOG_SLOPES = np.tile(np.linspace(-1.4, 1.4, 19), len(_STEPS))
_SHIFTS = np.repeat(0.6 * np.sinh(_STEPS), 19)
_LOG_WIDTHS = np.repeat(np.log(np.cosh(_STEPS)), 19)
_RATES = expit(np.linspace(-14, 14, 281))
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
    rate = _mixture_rate(np.exp(knots), stream)
    believed = knots + logit(rate)

    candidates = SLOPE * np.exp(_LOG_SLOPES)[:, None] * believed + _SHIFTS[:, None]
    odds = np.exp(candidates.clip(-_LIMIT, _LIMIT))
    rates = (odds / (1 + odds) @ stream + 0.5) / (tasks + 1)
    unexplained = stream @ (expit(believed) * expit(-believed)) / max(tasks, 1) / rate / (1 - rate)
    belief = _log_prior(min(unexplained, 1))
    if positives.any() and negatives.any():
        odds *= ((1 - rates) / rates * positives.sum() / negatives.sum())[:, None]
        belief += np.log(odds) @ positives - np.log(1 + odds) @ (positives + negatives)
    weights = _normalised(belief)

    slope, shift = SLOPE * np.exp(weights @ _LOG_SLOPES), weights @ _SHIFTS
    probability = expit((slope * (evidence.tasks + logit(rate)) + shift).clip(-_LIMIT, _LIMIT))
    doubt = weights @ (logit(rates) - weights @ logit(rates)) ** 2
    return probability, _prevalence(probability[production], doubt)


def _log_prior(unexplained: float) -> np.ndarray:
    """`unexplained` is the share of the truth's variance that the answers leave open."""
    shift_scale = SHIFT_SCALE + (SHIFT_SCALE_IF_BLIND - SHIFT_SCALE) * unexplained**4
    distance = (_LOG_SLOPES / SLOPE_SCALE) ** 2 + (_SHIFTS / shift_scale) ** 2
    return _LOG_WIDTHS - (TAILS + 2) / 2 * np.log1p(distance / TAILS)


def _mixture_rate(ratio: np.ndarray, tasks: np.ndarray) -> float:
    """The posterior mean prevalence, from Jeffreys's prior, of so many tasks at each ratio."""
    fit = np.log(1 + _RATES[:, None] * (ratio - 1)) @ tasks
    return float(_normalised(fit + 0.5 * np.log(_RATES * (1 - _RATES))) @ _RATES)


def _normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _tally(values: np.ndarray, weights: np.ndarray | float, knots: np.ndarray) -> np.ndarray:
    """Share each value's weight between the knots either side of it."""
    place = (values - knots[0]) / (knots[1] - knots[0])
    below = np.minimum(place.astype(np.intp), _KNOTS - 2)
    upper = (place - below) * weights
    return np.bincount(below, weights - upper, _KNOTS) + np.bincount(below + 1, upper, _KNOTS)


def _prevalence(probability: np.ndarray, doubt: float) -> Prevalence:
    """`doubt` is the variance of the prevalence's log-odds between candidate calibrations."""
    tasks = len(probability)
    if not tasks:
        return Prevalence(np.nan, np.nan, np.nan)
    rate = probability.mean()
    # Each task may go either way, and together they move the rate that all of them lean on.
    unsure = probability @ (1 - probability)
    information = tasks * probability.var() + 0.25
    variance = doubt + unsure * (1 + unsure / information) / (tasks * rate * (1 - rate)) ** 2
    low, high = tasks * expit(logit(rate) + 1.96 * np.sqrt(variance) * np.array([-1, 1]))
    return Prevalence(float(rate), float(np.floor(low) / tasks), float(np.ceil(high) / tasks))
