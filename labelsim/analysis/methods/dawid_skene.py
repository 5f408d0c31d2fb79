"""Dawid and Skene's model: each worker has two error rates, and all errors are independent."""

import math

import numpy as np

from labelsim.analysis.methods.dawid_skene_classes import fit_classes
from labelsim.analysis.methods.protocol import Estimate, each_crowd
from labelsim.compiled import compiled
from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.classes.cells import Cells, vote_shares
from labelsim.notes import Note

ROUNDS = 100
TOLERANCE = 1e-5
"""Fitting stops once a round gains less log-likelihood than this per answer."""
SMOOTHING = 0.01
"""Answers added to every cell of a worker's table, so that no rate is 0 or 1."""
_MARGIN = 1e-12


def dawid_skene(answers: Answers) -> Estimate:
    """Fit by expectation-maximisation from the vote shares, with gold held at its truth."""
    if answers.classes > 2:
        belief, said = vote_shares(answers), Cells.of(answers)
        rows = (said.of_row, answers.starts, answers.gold_truth, said.starts)
        fit_classes(belief, *rows, SMOOTHING, ROUNDS, TOLERANCE)
        return Estimate(belief)
    cells = 2 * answers.worker.astype(np.uint32) + (answers.value > 0.5)
    probability = _fit(cells, answers.starts, answers.gold_truth, answers.workers, TOLERANCE)
    notes = (Note("Dawid-Skene read each slider answer as yes above {}, otherwise no.", 0.5),)
    return Estimate(probability, notes if answers.slider else ())


DAWID_SKENE = each_crowd(dawid_skene, many_classes=True)


@compiled(error_model="numpy")
def _fit(
    cells: np.ndarray, starts: np.ndarray, gold_truth: np.ndarray, workers: int, tolerance: float
) -> np.ndarray:
    probability = np.empty(len(gold_truth))
    # By worker and answer: how often it was given, and how often to a positive task.
    given, on_positive = np.zeros(2 * workers), np.zeros(2 * workers)
    ratio = np.empty(2 * workers)
    production = positives = 0.0
    for task in range(len(gold_truth)):
        first, end = np.uint64(starts[task]), np.uint64(starts[task + 1])
        if first == end:
            probability[task] = np.nan
            continue
        belief = float(gold_truth[task])
        if gold_truth[task] == UNKNOWN:
            belief = 0.0
            for row in range(first, end):
                belief += cells[row] & 1
            belief /= end - first
            production += 1
            positives += belief
        for row in range(first, end):
            given[cells[row]] += 1
            on_positive[cells[row]] += belief

    previous = -math.inf
    for _ in range(ROUNDS):
        prevalence = (positives + 0.5) / (production + 1)
        # The likelihood if every task were negative; each task below multiplies it by its own gain.
        likelihood = production * math.log(1 - prevalence)
        for no in range(0, 2 * workers, 2):
            met_positive = on_positive[no] + on_positive[no + 1] + 2 * SMOOTHING
            met_negative = given[no] + given[no + 1] - met_positive + 4 * SMOOTHING
            for cell in range(no, no + 2):
                if_negative = (given[cell] - on_positive[cell] + SMOOTHING) / met_negative
                ratio[cell] = (on_positive[cell] + SMOOTHING) / met_positive / if_negative
                likelihood += given[cell] * math.log(if_negative)
                on_positive[cell] = 0.0
        positives, gain = 0.0, 1.0
        for task in range(len(gold_truth)):
            first, end = np.uint64(starts[task]), np.uint64(starts[task + 1])
            if first == end:
                continue
            # Products are much cheaper than logarithms, which are taken only near overflow.
            odds, spilled = 1.0, 0.0
            for row in range(first, end):
                odds *= ratio[cells[row]]
                if not 1e-100 < odds < 1e100:
                    odds, spilled = 1.0, spilled + math.log(odds)
            if spilled:
                exponent = spilled + math.log(odds)
                odds = math.exp(min(max(exponent, -230.0), 230.0))
                if (exponent > 230 and gold_truth[task] != 0) or gold_truth[task] == 1:
                    likelihood += exponent - math.log(odds)
            posterior = odds * prevalence / (1 - prevalence)
            belief = posterior / (1 + posterior)
            probability[task] = min(max(belief, _MARGIN), 1 - _MARGIN)
            if gold_truth[task] == UNKNOWN:
                positives += belief
                gain *= 1 + posterior
            else:
                belief = float(gold_truth[task])
                gain *= odds if belief else 1.0
            if not 1e-100 < gain < 1e100:
                gain, likelihood = 1.0, likelihood + math.log(gain)
            for row in range(first, end):
                on_positive[cells[row]] += belief
        likelihood += math.log(gain)
        if likelihood - previous < tolerance * len(cells):
            break
        previous = likelihood
    return probability
