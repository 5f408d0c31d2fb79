"""A simulated model that scores every task, and errs in part where people do."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtri

from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Assistant

_WIDEST_GAP = 20.0
"""Between the classes, in standard deviations: no two tasks are then in the wrong order."""


def with_scores(tasks: TaskSet, assistant: Assistant, draws: Draws) -> TaskSet:
    """Scores whose log-odds are normal within each class, with a standard deviation of 1."""
    gap = np.clip(math.sqrt(2) * ndtri(assistant.auc), -_WIDEST_GAP, _WIDEST_GAP)
    monitor = len(tasks) - tasks.production - tasks.gold
    sizes = {"production": tasks.production, "gold": tasks.gold, "monitor": monitor}
    own = np.concatenate(
        [draws.stream("assistant", name).standard_normal(size) for name, size in sizes.items()]
    )
    misled = assistant.overlap * tasks.difficulty + math.sqrt(1 - assistant.overlap**2) * own
    side = 2.0 * tasks.truth - 1
    return replace(tasks, score=expit(side * (gap / 2 - misled) - assistant.bias))
