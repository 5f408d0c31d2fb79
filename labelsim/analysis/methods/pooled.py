"""The default method: the probabilities of the crowd model."""

from labelsim.analysis.methods.protocol import Estimate, each_crowd
from labelsim.crowd.answers import Answers
from labelsim.crowd.model import CrowdModel


def pooled(answers: Answers) -> Estimate:
    return Estimate(CrowdModel.fit(answers).probability)


POOLED = each_crowd(pooled, uses_scores=True)
