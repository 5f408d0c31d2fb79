"""The default method: pooled worker reliabilities, recalibrated, at the production prevalence."""

import numpy as np

from labelsim.analysis.answers import UNKNOWN, Answers
from labelsim.analysis.llo import logistic
from labelsim.analysis.methods.protocol import Estimate, each_crowd


def pooled(answers: Answers) -> Estimate:
    gold = answers.gold_truth != UNKNOWN
    votes = np.diff(answers.starts)
    production = ~gold & (votes > 0)
    belief = np.bincount(answers.task, answers.value, answers.tasks) / np.maximum(votes, 1)
    cell = answers.worker * 6 + np.minimum(answers.value * 6, 5).astype(int)
    for _ in range(5):
        held = np.where(gold, answers.gold_truth, belief)
        rates = []
        for weight in (1 - held, held):
            counts = np.bincount(cell, weight[answers.task], answers.workers * 6).reshape(-1, 6)
            counts += 8 * (counts.sum(0) + 0.1) / (counts.sum() + 0.6)
            rates.append(np.log(counts / counts.sum(1, keepdims=True)).ravel())
        evidence = np.bincount(answers.task, (rates[1] - rates[0])[cell], answers.tasks)
        evidence = evidence / (1 + 0.1 * np.maximum(votes - 1, 0))
        rate = (belief[production].sum() + 0.5) / (production.sum() + 1)
        belief = logistic(evidence + np.log(rate / (1 - rate)))
    return Estimate(np.where(votes > 0, belief, np.nan))


POOLED = each_crowd(pooled)
