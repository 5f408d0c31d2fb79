"""The default method: the probabilities of the crowd model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labelsim.analysis.crowds import Crowds
from labelsim.analysis.methods.protocol import Estimate, datasets, each_crowd
from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.classes.model import ClassModel
from labelsim.crowd.evidence import weigh_evidence
from labelsim.crowd.growing import growing_probabilities
from labelsim.crowd.model import CrowdModel
from labelsim.crowd.selection import contradicts
from labelsim.crowd.stream import ANCHORING_TRUTHS

FEW_TRUTHS = 0.05
"""Truths behind a smaller share of the answers that can be checked add little to agreement."""


def pooled(answers: Answers) -> Estimate:
    model = CrowdModel if answers.classes == 2 else ClassModel
    return Estimate(model.fit(answers).probability)


def refitter(answers: Answers) -> Callable[[Answers], np.ndarray]:
    """Gives the probabilities of these answers with some truths hidden.

    Where truths are few, one fit of the workers that sees none of them serves every fold.
    """
    on_known = answers.votes @ (answers.known_truth != UNKNOWN)
    if answers.classes > 2 or on_known > FEW_TRUTHS * (answers.votes @ answers.checked):
        return lambda blind: pooled(blind).probability
    evidence = weigh_evidence(answers, np.full_like(answers.gold_truth, UNKNOWN))

    def refit(blind: Answers) -> np.ndarray:
        known = blind.gold_truth != UNKNOWN
        truth = blind.gold_truth[known]
        anchored = np.bincount(truth, minlength=2).min() >= ANCHORING_TRUTHS
        # Unless gold bears agreement out, many may have answered in reverse.
        borne_out = not anchored or contradicts(-evidence.signal[known], truth)
        return CrowdModel.fit(blind, evidence if borne_out else None).probability

    return refit


def _nested(answers: Answers, crowds: list[Crowds]) -> list[np.ndarray]:
    by_resample = zip(*(datasets(answers, crowd) for crowd in crowds), strict=True)
    by_size = zip(*map(growing_probabilities, by_resample), strict=True)
    return [np.stack(resamples) for resamples in by_size]


POOLED = replace(each_crowd(pooled, uses_scores=True, many_classes=True), nested=_nested)
