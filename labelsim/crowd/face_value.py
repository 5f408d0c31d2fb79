"""Logs in which nearly every task has one answer, and nothing else to go by.

The model could put all the rarer answers of such a log down to error, since hardly anything would
gainsay that. Unless gold shows it, the answers are believed instead.
"""

import numpy as np

from labelsim.crowd.answers import UNKNOWN, Answers

FACE_VALUE = 0.8
"""How likely an answer is to be right when nothing speaks against it."""
MOSTLY, FEW_CHECKS = 0.8, 10


def is_unchecked(answers: Answers) -> bool:
    """Whether second answers and reviews bear on few production answers of the rarer kind."""
    production = answers.votes * ~answers.gold
    if production @ ~answers.checked <= MOSTLY * production.sum():
        return False
    yes = (production * answers.yes_share).round()
    rarer = yes if 2 * yes.sum() < production.sum() else production - yes
    return bool(rarer @ answers.checked < FEW_CHECKS)


def at_face_value(answers: Answers, probability: np.ndarray) -> np.ndarray:
    """The model's `probability`, moved to each lone answer's side, in a log that is unchecked."""
    lone = np.flatnonzero((answers.votes == 1) & ~answers.gold)
    value, believed = answers.value[answers.starts[lone]], probability.copy()
    for yes in (False, True):
        gave = (value > 0.5) == yes
        own, right = probability[lone[gave]], FACE_VALUE
        if (answers.gold_truth != UNKNOWN).any():
            if not gave.any() or np.mean((own > 0.5) == yes) > 0.5:
                continue  # the model believes these already, and knows better how far
            wrong = (answers.value[answers.gold_truth[answers.task] == (not yes)] > 0.5) == yes
            right = min(right, 1 - wrong.sum() / max(len(wrong), 1) / gave.mean())
        if right > 0.5:
            face = 0.5 + (2 * right - 1) * (value[gave] - 0.5)
            believed[lone[gave]] = np.maximum(own, face) if yes else np.minimum(own, face)
    return believed
