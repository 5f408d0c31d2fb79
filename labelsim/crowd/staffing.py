"""Whom adaptive routing asks, by each person's chance of being among the best."""

import numpy as np

from labelsim.crowd.answers import Answers
from labelsim.scenarios.adaptive import Adaptive

PROVEN = 0.3
"""The chance of being among the best from which a person gets the doubtful tasks first."""
WRITTEN_OFF = 0.8
"""A person is passed over once that chance falls below this share of a newcomer's."""


def least_standing(adaptive: Adaptive) -> float:
    return WRITTEN_OFF * adaptive.best_share


def first_free(answers: Answers, ranking: np.ndarray) -> np.ndarray:
    """Per task: the first place in a ranking of workers whose holder has not answered it."""
    place = np.full(answers.workers, answers.workers + 1)
    place[ranking] = np.arange(len(ranking))
    # Only so many places can be taken as the task has answers.
    near = np.flatnonzero(place[answers.worker] < answers.votes[answers.task])
    starts = answers.starts[:-1] + np.arange(answers.tasks)
    taken = np.zeros(len(answers.task) + answers.tasks, bool)
    taken[starts[answers.task[near]] + place[answers.worker[near]]] = True
    free = np.flatnonzero(~taken)
    return free[free.searchsorted(starts)] - starts
