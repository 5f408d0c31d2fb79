"""Where feedback, suggestions and pay are expected to have put the criterion at each answer.

The steps follow from the errors that the model expects, not from those that the worker made. Real
people also repeat their last answers, which would hide the steps from a regression on their own.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from labelsim.agents.protocol import NO_FEEDBACK
from labelsim.compiled import compiled
from labelsim.workflows.fit.pilot import DEFAULTS, History


class Criteria(NamedTuple):
    """Per sampled answer, apart from the worker's own lean."""

    mean: np.ndarray
    variance: np.ndarray
    """From the luck of the errors that came before."""


def expected_criteria(
    history: History, crowd: Mapping[str, float], sensitivity: np.ndarray, widening: float = 0.0
) -> Criteria:
    """`sensitivity` is per worker. `widening` parts the classes, with no more spread in each."""
    own = np.repeat(sensitivity, np.diff(history.starts))
    mean = crowd["bias"] - crowd["suggestion_weight"] * history.suggestion
    mean += DEFAULTS.evidence_pull * (own + widening) * history.recent
    variance = np.zeros(len(mean))
    if history.taught:
        spread = own * crowd["difficulty"]
        step = crowd["feedback_step"] * np.sqrt(1 + spread**2) * history.novelty
        side = np.where(history.feedback == 1, 1, -1)
        spread *= 1 + side * crowd["difficulty_contrast"]
        trials = history.starts, history.feedback, side * (own + widening) / 2, spread, step
        _add_steps(mean, variance, *trials, crowd["misleading"], crowd["feedback_fade"])
    mean -= DEFAULTS.prevalence_weight * crowd["payoff_weight"] * history.pay
    return Criteria(mean[history.places], variance[history.places])


@compiled(error_model="numpy")
def _add_steps(
    mean: np.ndarray,
    variance: np.ndarray,
    starts: np.ndarray,
    feedback: np.ndarray,
    looks: np.ndarray,
    spread: np.ndarray,
    step: np.ndarray,
    misleading: float,
    fade: float,
) -> None:
    """The mean and variance of the sum of a person's steps, taking that sum to be normal."""
    for worker in range(len(starts) - 1):
        steps, doubt = 0.0, 0.0
        for i in range(starts[worker], starts[worker + 1]):
            mean[i] += steps
            variance[i] = doubt
            if feedback[i] == NO_FEEDBACK:
                steps *= 1 - fade
                doubt *= (1 - fade) ** 2
                continue
            noise, yes, density = math.sqrt(1 + doubt + spread[i] ** 2), 0.0, 0.0
            for evidence, share in ((looks[i], 1 - misleading), (-looks[i], misleading)):
                margin = (evidence - mean[i]) / noise
                yes += share * math.erfc(-margin / math.sqrt(2)) / 2
                density += share * math.exp(-(margin**2) / 2) / (noise * math.sqrt(2 * math.pi))
            steps += step[i] * (yes - feedback[i])
            doubt = max(doubt * (1 - 2 * step[i] * density) + step[i] ** 2 * yes * (1 - yes), 0.0)
