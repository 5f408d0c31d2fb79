"""Splitting and sampling a log's tasks, without reading a truth or a name."""

import numpy as np

from labelsim.crowd.answers import UNKNOWN, Answers

ENOUGH_ANSWERS = 50_000
ENOUGH_PER_WORKER = 40


def enough_tasks(answers: Answers) -> np.ndarray:
    """Every task with a truth, and an even sample of the rest that is enough to learn workers."""
    enough = max(ENOUGH_ANSWERS, ENOUGH_PER_WORKER * answers.workers)
    # Multiples of the golden ratio fall in step with no pattern in the tasks' order.
    places = np.arange(answers.tasks, dtype=np.uint32) * np.uint32(2654435769)
    sampled = places < 2**32 * enough / max(len(answers.task), 1)
    return answers.gold | (answers.review_truth != UNKNOWN) | sampled


def deal_folds(answers: Answers, folds: int, apart: np.ndarray | None = None) -> np.ndarray:
    """A fold for each task. Those that `apart` marks are dealt first, by themselves.

    Tasks are dealt in the order of their mean answer, which balances the classes. Ties go by who
    said what, with workers known by their answers and not their names.
    """
    signature = np.sin(np.bincount(answers.worker, answers.value + np.pi))
    mark = answers.value + 1e-3 * signature[answers.worker] * (1 + answers.value)
    rank = np.bincount(answers.task, mark, answers.tasks) / np.maximum(answers.votes, 1)
    rank = rank.round(11) + answers.classes * (2 - (0 if apart is None else apart))
    # Positive floats sort as their bits do. The task's number goes last, to break ties.
    last_bits = 2 ** answers.tasks.bit_length() - 1
    order = np.sort(rank.view(np.int64) & ~last_bits | np.arange(answers.tasks)) & last_bits
    fold = np.empty(answers.tasks, np.int8)
    fold[order] = np.arange(answers.tasks) % folds
    return fold
