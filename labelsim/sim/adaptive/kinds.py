"""The kinds of worker that a platform considers possible, and how each would answer.

A kind compares noisy evidence with a criterion. On a slider it also has a gain on each side, so
bold and timid use of the slider are told apart from skill.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, ndtr

SKILLS = {-1.2: 0.02, 0.0: 0.14, 0.6: 0.16, 1.2: 0.2, 1.8: 0.2, 2.4: 0.15, 3.0: 0.09, 3.7: 0.04}
"""Each d', and its share of a crowd that nothing is known about."""
CRITERIA = (-2.0, -1.1, -0.5, 0.0, 0.45, 0.9, 1.4, 2.2)
GAINS = (0.6, 1.2, 2.1, 3.3, 5.5, 30.0)
YES_GAINS = (1.0, 2.2)
SURENESS = np.array([0.9, 2.0, 3.8, 6.5, 11.0])
"""The log-odds that part a slider's bins, on either side of one half."""
LAPSE = 0.01
SUREST = 4
CHANCES = np.concatenate([[0], expit(np.arange(-SUREST, SUREST + 1)), [1]])
"""How likely a task may be to be positive, apart from the answer at hand. The ends are gold."""


@dataclass(frozen=True)
class Kinds:
    """Sorted from the most informative to the least."""

    edges: np.ndarray
    """An answer's bin is the number of these that it exceeds."""
    prior: np.ndarray
    answers: np.ndarray
    """Classes x bins x kinds: the chance of each answer."""
    log_answers: np.ndarray
    """CHANCES x bins x kinds."""


@cache
def kinds_of(slider: bool) -> Kinds:
    edges = np.concatenate([-SURENESS[::-1], [0], SURENESS]) if slider else np.zeros(1)
    habits = (GAINS, YES_GAINS) if slider else ([1], [1])
    axes = np.meshgrid(list(SKILLS), CRITERIA, *habits, indexing="ij")
    skill, criterion, gain, yes_gain = (axis.ravel() for axis in axes)
    prior = np.array([SKILLS[value] for value in skill]) * (np.exp(-(criterion**2)) + 0.02)

    cuts = criterion + edges[:, None] / (gain * np.where(edges[:, None] > 0, yes_gain, 1))
    below = ndtr(np.stack([cuts + skill / 2, cuts - skill / 2]))
    answers = (1 - LAPSE) * np.diff(below, axis=1, prepend=0, append=1) + LAPSE / (len(edges) + 1)
    order = np.argsort(np.sqrt(answers[0] * answers[1]).sum(axis=0), kind="stable")
    answers, chances = answers[:, :, order], CHANCES[:, None, None]
    return Kinds(
        expit(edges),
        (prior[order] / prior.sum()).astype(np.float32),
        np.ascontiguousarray(answers, np.float32),
        np.ascontiguousarray(np.log((1 - chances) * answers[0] + chances * answers[1]), np.float32),
    )
