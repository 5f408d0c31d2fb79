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
"""The shift's prior scale, when the answers tell the classes well apart and when not at all."""
TAILS = 2
"""The prior's degrees of freedom: so few that clear gold overrules it."""
ALLOWANCE = 1.25
"""Widens the prevalence's interval for what the model leaves out, such as a drifting criterion."""

_STEPS = np.linspace(-2.7, 2.7, 21)
_CANDIDATES = np.reshape(np.meshgrid(_STEPS / 2, 0.6 * np.sinh(_STEPS)), (2, -1))
"""Rows of log-slopes and shifts, closest together where the prior is highest."""
_LOG_WIDTHS = np.repeat(np.log(np.cosh(_STEPS)), len(_STEPS))
_CLOSE_UP = np.reshape(np.meshgrid(_STEPS[::2], _STEPS[::2]), (2, -1))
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
    """Every task's probability, and the prevalence among the tasks that `production` marks.

    Without any such task, probabilities are at the gold's own prevalence.
    """
    tasks = np.count_nonzero(production)
    seen = np.concatenate([evidence.tasks, evidence.gold, [-1, 1]])
    knots = np.linspace(seen.min(), seen.max(), _KNOTS)
    negatives, positives = (
        _tally(evidence.gold, evidence.gold_weight * (evidence.gold_truth == side), knots)
        for side in (0, 1)
    )
    gold_odds = (positives.sum() + 0.5) / (negatives.sum() + 0.5)
    if tasks:
        stream = _tally(evidence.tasks[production], 1.0, knots)
        believed = _mixture(np.exp(knots), stream)
    else:
        stream, believed = negatives + positives, knots + np.log(gold_odds)
    shift_scale = _shift_scale(expit(believed), stream)

    def weigh(candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's log-posterior, and the log-odds of its prevalence."""
        log_slopes, shifts = candidates
        moved = SLOPE * np.exp(log_slopes)[:, None] * believed + shifts[:, None]
        odds = np.exp(moved.clip(-_LIMIT, _LIMIT))
        rates = logit((odds / (1 + odds) @ stream + 0.5) / (stream.sum() + 1))
        distance = (log_slopes / SLOPE_SCALE) ** 2 + (shifts / shift_scale) ** 2
        fit = -(TAILS + 2) / 2 * np.log1p(distance / TAILS)
        if positives.any() and negatives.any():
            if tasks:
                odds *= gold_odds / np.exp(rates)[:, None]
            fit += np.log(odds) @ positives - np.log(1 + odds) @ (positives + negatives)
        return fit, rates

    candidates = _CANDIDATES
    fit, rates = weigh(candidates)
    weights = _normalised(fit + _LOG_WIDTHS)
    if weights.max() > 0.2:  # so much gold that the candidates are too far apart
        centre = (candidates @ weights)[:, None]
        spread = np.sqrt((candidates - centre) ** 2 @ weights + 0.06**2)
        candidates = centre + 1.2 * spread[:, None] * _CLOSE_UP
        fit, rates = weigh(candidates)
        weights = _normalised(fit)

    log_slope, shift = candidates @ weights
    final = SLOPE * np.exp(log_slope) * np.interp(evidence.tasks, knots, believed) + shift
    probability = expit(final.clip(-_LIMIT, _LIMIT))
    doubt = weights @ (rates - weights @ rates) ** 2
    return probability, _prevalence(probability[production], doubt)


def _shift_scale(probability: np.ndarray, tasks: np.ndarray) -> float:
    """Wider, the more of the truth's variance the answers leave unexplained."""
    rate = (tasks @ probability + 0.5) / (tasks.sum() + 1)
    left = tasks @ (probability * (1 - probability)) / ((tasks.sum() + 1) * rate * (1 - rate))
    return SHIFT_SCALE + (SHIFT_SCALE_IF_BLIND - SHIFT_SCALE) * left**4


def _mixture(ratio: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """The log-odds at each likelihood ratio, in a stream with so many tasks at each.

    They are averaged over the prevalence's posterior from Jeffreys's prior, so that in a short or
    nearly empty stream a task does not vouch for itself.
    """
    no, yes = 1 - _RATES[:, None], _RATES[:, None] * ratio
    weights = _normalised(np.log(no + yes) @ tasks + 0.5 * np.log(_RATES * (1 - _RATES)))
    return np.log(weights @ (yes / (no + yes))) - np.log(weights @ (no / (no + yes)))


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
    half = 1.96 * ALLOWANCE * np.sqrt(variance)
    low, high = tasks * expit(logit(rate) + np.array([-half, half]))
    return Prevalence(float(rate), float(np.floor(low) / tasks), float(np.ceil(high) / tasks))
