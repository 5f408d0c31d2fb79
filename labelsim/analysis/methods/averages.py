"""The mean answer, recalibrated on gold for each worker, for the crowd, or both."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from labelsim.analysis.crowds import Crowds
from labelsim.analysis.llo import SEPARABLE, UNIDENTIFIED, fit_llo
from labelsim.analysis.methods.protocol import Estimate, Method, each_crowd
from labelsim.crowd.answers import UNKNOWN, Answers, offsets, sort_order
from labelsim.crowd.classes.cells import vote_shares
from labelsim.notes import Note

_RECALIBRATED: WeakKeyDictionary[Answers, Estimate] = WeakKeyDictionary()
"""One fit serves every method and crowd size, for as long as its answers are in use."""


def recalibrate_workers(answers: Answers) -> Estimate:
    """Every answer, passed through its worker's own fit to their gold answers."""
    if answers in _RECALIBRATED:
        return _RECALIBRATED[answers]
    gold = np.flatnonzero(answers.on_gold)
    gold = gold[sort_order(answers.worker[gold], answers.workers)]
    starts = offsets(np.bincount(answers.worker[gold], minlength=answers.workers))
    fit = fit_llo(answers.value[gold], answers.gold_truth[answers.task[gold]], starts)
    remarks = {
        SEPARABLE: "told the gold's classes apart perfectly, so their correction was softened",
        UNIDENTIFIED: "had too little gold to be recalibrated, so their answers stand as given",
    }
    notes = tuple(
        Note("{} of {} workers " + remark + ".", count, answers.workers)
        for status, remark in remarks.items()
        if (count := np.count_nonzero(fit.status == status))
    )
    _RECALIBRATED[answers] = Estimate(fit.apply(answers.value, answers.worker), notes)
    return _RECALIBRATED[answers]


def recalibrate_crowds(means: np.ndarray, votes: np.ndarray, gold_truth: np.ndarray) -> Estimate:
    """Each resample's task means, passed through a fit to that resample's gold tasks."""
    gold = np.flatnonzero((gold_truth != UNKNOWN) & (votes > 0))
    production = votes[(gold_truth == UNKNOWN) & (votes > 0)]
    gold_means, truth, notes = means[:, gold], gold_truth[gold], []
    # A line fitted to means of two votes is far too flat for means of nine.
    if (
        len(gold)
        and len(production)
        and (joined := int(production.mean() / votes[gold].mean())) > 1
    ):
        gold_means, truth = _join(gold_means, votes[gold], truth, joined)
        notes.append(
            Note(
                "Gold tasks had far fewer votes than production tasks, so the crowd was "
                "recalibrated on runs of {} gold tasks of one class.",
                joined,
            )
        )
    starts = np.arange(len(means) + 1) * len(truth)
    fit = fit_llo(gold_means.ravel(), np.tile(truth, len(means)), starts)
    if (fit.status == UNIDENTIFIED).any():
        notes = [Note("The gold says too little to recalibrate the crowd, so that was not done.")]
    return Estimate(fit.apply(means, np.arange(len(means))[:, None]), tuple(notes))


def _join(
    means: np.ndarray, votes: np.ndarray, truth: np.ndarray, run: int
) -> tuple[np.ndarray, np.ndarray]:
    """The means and truths of runs of tasks of one class, as if each run were one task."""
    order, negatives = truth.argsort(kind="stable"), np.count_nonzero(truth == 0)
    firsts = np.r_[0:negatives:run, negatives : len(truth) : run]
    totals = np.add.reduceat((means * votes)[:, order], firsts, axis=1)
    return totals / np.add.reduceat(votes[order], firsts), truth[order][firsts]


def _average(answers: Answers, crowds: Crowds, workers: bool, crowd: bool) -> Estimate:
    given = recalibrate_workers(answers) if workers else Estimate(answers.value)
    means = crowds.mean(given.probability)
    final = (
        recalibrate_crowds(means, crowds.votes, answers.gold_truth) if crowd else Estimate(means)
    )
    return Estimate(final.probability, given.notes + final.notes)


def _mean(answers: Answers, crowds: Crowds) -> Estimate:
    if answers.classes == 2:
        return Estimate(crowds.mean(answers.value))
    return each_crowd(lambda some: Estimate(vote_shares(some))).estimate(answers, crowds)


MEAN = Method(_mean, many_classes=True)
CROWD_LLO = Method(partial(_average, workers=False, crowd=True))
WORKER_LLO = Method(partial(_average, workers=True, crowd=False), needs_slider=True)
WORKER_CROWD_LLO = Method(partial(_average, workers=True, crowd=True), needs_slider=True)
