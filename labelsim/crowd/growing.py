"""The probabilities of ever larger crowds, most of which need no fit of their own."""

from collections.abc import Iterable, Iterator

import numpy as np

from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.deviance import deviance
from labelsim.crowd.model import CrowdModel
from labelsim.crowd.selection import DOUBTFUL_DEVIANCE, Reading
from labelsim.crowd.stream import ANCHORING_TRUTHS

GROWTH = 1.5
"""Workers are learned again once the answers that can be checked have grown by this factor."""


def growing_probabilities(logs: Iterable[Answers]) -> Iterator[np.ndarray]:
    """For the production tasks of logs that each add production answers to the one before.

    A log builds only on earlier ones, so it never learns from answers that it lacks.
    """
    model, learned_from = None, 0
    for answers in logs:
        checked = answers.votes @ answers.checked
        quick = _reweighted(model, answers) if model and checked <= GROWTH * learned_from else None
        if quick is None:
            model, learned_from = CrowdModel.fit(answers), checked
            yield model.probability
        else:
            yield quick


def _reweighted(model: CrowdModel, answers: Answers) -> np.ndarray | None:
    """From the model's own posterior, where it rests on gold that still stands for the stream."""
    answered = answers.votes > 0
    gold = [model.evidence.groups(answered & (answers.gold_truth == side)) for side in (0, 1)]
    anchored = min(groups.tasks.sum() for groups in gold) >= ANCHORING_TRUTHS
    plain = answers.score is None and (answers.review_truth == UNKNOWN).all()
    production = answered & ~answers.gold
    if not (anchored and plain and model.reading is Reading.GOLD and production.any()):
        return None
    stream_only = answers.only(~answers.on_gold)
    evidence = model.evidence.judges.weigh(stream_only)
    before, after = model.evidence.groups(production), evidence.groups(production)
    stream = model.stream.reweighted(before, after)
    if stream is None or deviance([after, *gold], DOUBTFUL_DEVIANCE[0]) > DOUBTFUL_DEVIANCE[0]:
        return None
    grown = CrowdModel(stream_only, model.reading, evidence, stream)
    return None if grown.unchecked else grown.probability
