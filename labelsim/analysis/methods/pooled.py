"""The default method: the probabilities of the crowd model."""

from labelsim.analysis.methods.protocol import Estimate, each_crowd
from labelsim.crowd.answers import Answers
from labelsim.crowd.classes.model import ClassModel
from labelsim.crowd.model import CrowdModel


def pooled(answers: Answers) -> Estimate:
    model = CrowdModel if answers.classes == 2 else ClassModel
    return Estimate(model.fit(answers).probability)


POOLED = each_crowd(pooled, uses_scores=True, many_classes=True)
