"""Probabilities for gold tasks that never saw their own truth."""

from dataclasses import dataclass, replace

import numpy as np

from labelsim.analysis.answers import UNKNOWN, Answers
from labelsim.analysis.crowds import everyone
from labelsim.analysis.methods.protocol import Estimate, Method

FOLDS = 5
ENOUGH_ANSWERS = 50_000
ENOUGH_PER_WORKER = 40


@dataclass(frozen=True, kw_only=True)
class Withheld(Answers):
    """Answers in which some gold tasks pass for production tasks."""

    withheld: np.ndarray


def production_tasks(answers: Answers) -> np.ndarray:
    """The answered tasks that are not gold, withheld or otherwise."""
    return ~_gold_or_withheld(answers) & (np.diff(answers.starts) > 0)


def _gold_or_withheld(answers: Answers) -> np.ndarray:
    gold = answers.gold_truth != UNKNOWN
    return gold | answers.withheld if isinstance(answers, Withheld) else gold


def enough_tasks(answers: Answers) -> np.ndarray:
    """All gold, and an even sample of production tasks that is enough to learn about workers."""
    enough = max(ENOUGH_ANSWERS, ENOUGH_PER_WORKER * answers.workers)
    # Multiples of the golden ratio fall in step with no pattern in the tasks' order.
    places = np.arange(answers.tasks, dtype=np.uint32) * np.uint32(2654435769)
    return _gold_or_withheld(answers) | (places < 2**32 * enough / max(len(answers.task), 1))


def deal_folds(answers: Answers, folds: int) -> np.ndarray:
    """A fold for each task; gold and production are dealt apart.

    Tasks are dealt in the order of their mean answer, which balances the classes without reading
    any truth. Ties go by who said what, with workers known by their answers and not their names.
    """
    habit = np.sin(np.bincount(answers.worker, answers.value + np.pi))
    mark = answers.value + 1e-3 * habit[answers.worker] * (1 + answers.value)
    votes = np.maximum(np.diff(answers.starts), 1)
    rank = np.bincount(answers.task, mark, answers.tasks) / votes
    order = np.argsort(rank.round(11) + 2 * (answers.gold_truth == UNKNOWN), kind="stable")
    fold = np.empty(answers.tasks, np.int8)
    fold[order] = np.arange(answers.tasks) % folds
    return fold


def cross_fit(method: Method, answers: Answers) -> Estimate:
    """A probability per task. Production learns from all gold, and gold from the other folds."""
    whole = method.estimate(answers, everyone(answers))
    probability = whole.probability[0].copy()
    if (answers.gold_truth == UNKNOWN).all():
        return Estimate(probability, whole.notes)
    kept = enough_tasks(answers)
    rows = kept[answers.task]
    tasks = np.flatnonzero(kept)
    sample = Withheld(
        task=(np.cumsum(kept, dtype=np.int32) - 1)[answers.task[rows]],
        worker=answers.worker[rows],
        value=answers.value[rows],
        slider=answers.slider,
        gold_truth=answers.gold_truth[kept],
        workers=answers.workers,
        stopped_early=answers.stopped_early,
        withheld=np.zeros(len(tasks), bool),
    )
    fold = np.where(sample.gold_truth == UNKNOWN, -1, deal_folds(sample, FOLDS))
    for number in range(fold.max() + 1):
        withheld = fold == number
        truth = np.where(withheld, UNKNOWN, sample.gold_truth)
        blind = replace(sample, gold_truth=truth, withheld=withheld)
        estimate = method.estimate(blind, everyone(blind))
        probability[tasks[withheld]] = estimate.probability[0, withheld]
    return Estimate(probability, whole.notes)
