"""Probabilities for the tasks with a truth, from fits that never saw it."""

from dataclasses import replace
from functools import partial

import numpy as np

from labelsim.analysis.crowds import everyone
from labelsim.analysis.methods.pooled import POOLED, refitter
from labelsim.analysis.methods.protocol import Method
from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.folds import deal_folds, enough_tasks

FOLDS = 5


def cross_fit(method: Method, answers: Answers, probability: np.ndarray) -> np.ndarray:
    """The whole fit's `probability`, with that of each known task from the other folds' truths."""
    probability = probability.copy()
    if (answers.known_truth == UNKNOWN).all():
        return probability
    kept = enough_tasks(answers)
    sample, tasks = answers.of_tasks(kept), np.flatnonzero(kept)
    known = sample.known_truth != UNKNOWN
    fold = np.where(known, deal_folds(sample, FOLDS, known), -1)
    refit = refitter(sample) if method is POOLED else partial(_afresh, method)
    for number in range(fold.max() + 1):
        hidden = fold == number
        blind = replace(
            sample,
            gold_truth=np.where(hidden, UNKNOWN, sample.gold_truth),
            review_truth=np.where(hidden, UNKNOWN, sample.review_truth),
            withheld=hidden & sample.gold,
        )
        probability[tasks[hidden]] = refit(blind)[hidden]
    return probability


def _afresh(method: Method, answers: Answers) -> np.ndarray:
    return method.estimate(answers, everyone(answers)).probability[0]
