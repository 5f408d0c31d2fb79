"""Each task's evidence, weighed by what other tasks have shown about its workers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsim.analysis.answers import UNKNOWN, Answers, offsets, sort_order
from labelsim.analysis.cross_fitting import deal_folds, enough_tasks
from labelsim.analysis.methods.pooled.model import fit_model
from labelsim.analysis.methods.pooled.questions import bin_answers
from labelsim.analysis.methods.pooled.sweep import Sheet, log_ratios

FOLDS = 3
APART = 2 / 3
"""The weight of a task's out-of-fold evidence, which knows its workers less well. The rest comes
from the whole fit, in which a worker with few answers vouches for their own."""


@dataclass(frozen=True)
class Evidence:
    """Log-likelihood ratios."""

    tasks: np.ndarray
    gold: np.ndarray
    """For groups of gold answers, as large as a production task's, with their truth withheld."""
    gold_truth: np.ndarray
    gold_weight: np.ndarray
    """The groups of one task weigh 1 together."""


def weigh_evidence(answers: Answers, production: np.ndarray) -> Evidence:
    chosen, bins = bin_answers(answers)
    evidence = _fit(answers, production, chosen, bins)
    if _contradicts_gold(evidence):
        # Agreement alone cannot tell a crowd that is right from one that answers in reverse.
        return _fit(answers, production, bins - 1 - chosen, bins)
    return evidence


def _contradicts_gold(evidence: Evidence) -> bool:
    """Whether evidence and truth correlate negatively, by more than two standard errors."""
    weight, truth = evidence.gold_weight, evidence.gold_truth
    if not 0 < weight @ truth < weight.sum() - 1e-6:
        return False
    spread = np.cov(evidence.gold, truth, aweights=weight, bias=True)
    return bool(spread[0, 1] < -2 * np.sqrt(spread[0, 0] * spread[1, 1] / weight.sum()))


def _fit(answers: Answers, production: np.ndarray, chosen: np.ndarray, bins: int) -> Evidence:
    cells = chosen * np.uint32(answers.workers) + answers.worker.astype(np.uint32)
    sheet = Sheet(cells, answers.starts, answers.gold_truth)
    answered = np.diff(answers.starts) > 0
    sample = sheet.of(enough_tasks(answers) & answered)
    model = fit_model(sheet.of(answered), sample, answers.workers, bins)
    found = model.read(sheet)

    size = np.diff(answers.starts)[production].mean() if production.any() else np.inf
    fold, gold = deal_folds(answers, FOLDS), answers.gold_truth != UNKNOWN
    apart, parts = np.empty(answers.tasks), []
    for number in range(FOLDS):
        tasks = sheet.of(fold == number)
        table = model.table_from(found.counts - model.read(tasks).counts)
        apart[fold == number] = log_ratios(tasks, table)
        groups, weight = _regroup(
            tasks.of((gold & answered)[fold == number]), size, answers.workers
        )
        parts.append((log_ratios(groups, table), groups.truth, weight))
    blended = APART * apart + (1 - APART) * np.log(found.ratio)
    return Evidence(_equalise(blended, sheet), *map(np.concatenate, zip(*parts, strict=True)))


def _equalise(evidence: np.ndarray, sheet: Sheet) -> np.ndarray:
    """Give tasks with the very same answers their mean, whichever folds they fell in."""
    marks = (sheet.cells + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    marks ^= marks >> np.uint64(31)
    marks *= marks | np.uint64(1)
    running = np.concatenate([np.zeros(1, np.uint64), marks.cumsum(out=marks)])
    alike, _ = pd.factorize(np.diff(running[sheet.starts]))
    return (np.bincount(alike, evidence) / np.bincount(alike))[alike]


def _regroup(gold: Sheet, size: float, workers: int) -> tuple[Sheet, np.ndarray]:
    """Split much-answered tasks by worker into groups of about `size` answers, with weights."""
    votes = np.diff(gold.starts)
    parts = np.maximum(np.round(votes / size - 0.2), 1).astype(np.intp)
    first = offsets(parts)
    group = np.repeat(first[:-1], votes) + gold.cells % workers % np.repeat(parts, votes)
    starts = offsets(np.bincount(group, minlength=first[-1]))
    groups = Sheet(gold.cells[sort_order(group, first[-1])], starts, np.repeat(gold.truth, parts))
    return groups, np.diff(starts) / np.repeat(votes, parts)
