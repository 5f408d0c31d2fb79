"""The model behind a log's scores. Its `overlap` is fitted with the crowd's difficulty."""

import math
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.detection import detection
from labelsim.crowd.scores import suggests_yes
from labelsim.scenarios.schema import MOST_ASSISTANT_BIAS
from labelsim.workflows.fit.pilot import Pilot


def assistant(pilot: Pilot) -> tuple[dict[str, Any], list[str]]:
    """Dotted keys, and notes on where the twin departs from the log."""
    answers = pilot.log.answers
    if answers.score is None or np.isnan(answers.score).all():
        return {}, []
    scored = ~np.isnan(answers.score)
    score, positive = answers.score[scored], _chance_positive(pilot)[scored]
    if min(positive.sum(), (1 - positive).sum()) < 1:
        return {}, ["The scored tasks are all of one class, so the twin has no assistant."]
    notes = []
    auc, suggested = _weighted_auc(score, positive), suggests_yes(score)
    if len(np.unique(score)) == 2:
        suggested = score == score.max()
        classes = (positive, 1 - positive)
        counts = (count for own in classes for count in (own[suggested].sum(), own.sum()))
        auc = float(ndtr(detection(*counts).sensitivity / math.sqrt(2)))
        notes.append(
            "The scores are bare labels. The twin's assistant gives labels that are right as "
            "often, but also graded scores, which say more."
        )
    shown = 0.0 if answers.shown is None else float(answers.shown[scored[answers.task]].mean())
    if 0 < shown < 1:
        notes.append(
            f"{shown:.0%} of the answers followed a suggestion; in the twin "
            f"{'all do' if shown > 0.5 else 'none does'} (assistant.show)."
        )
    bias = _bias(auc, float(positive.mean()), (suggested.sum() + 0.5) / (len(score) + 1))
    return {"assistant.auc": auc, "assistant.bias": bias, "assistant.show": shown > 0.5}, notes


def _chance_positive(pilot: Pilot) -> np.ndarray:
    truth = pilot.log.truth
    if pilot.model is None:
        return truth.astype(float)
    return np.where(truth == UNKNOWN, pilot.model.probability, truth)


def _weighted_auc(score: np.ndarray, positive: np.ndarray) -> float:
    """Each task counts as a positive by its chance of being one, and as a negative by the rest."""
    rank = np.unique(score, return_inverse=True)[1]
    positives, negatives = np.bincount(rank, positive), np.bincount(rank, 1 - positive)
    below = negatives.cumsum() - negatives / 2
    return float(np.clip(positives @ below / (positives.sum() * negatives.sum()), 0, 1))


def _bias(auc: float, prevalence: float, yes_share: float) -> float:
    """The criterion at which the simulated model suggests yes as often as the real one."""
    half_gap = ndtri(auc) / math.sqrt(2)

    def excess(bias: float) -> float:
        hits, false_alarms = ndtr(half_gap - bias), ndtr(-half_gap - bias)
        return prevalence * hits + (1 - prevalence) * false_alarms - yes_share

    if not excess(-MOST_ASSISTANT_BIAS) > 0 > excess(MOST_ASSISTANT_BIAS):
        return 0.0  # the classes are so far apart that no criterion errs
    return brentq(excess, -MOST_ASSISTANT_BIAS, MOST_ASSISTANT_BIAS)
