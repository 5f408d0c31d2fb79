"""The default method: pooled workers, shared errors, and the production stream's own prevalence."""

from dataclasses import dataclass

import numpy as np

from labelsim.analysis.answers import Answers
from labelsim.analysis.cross_fitting import production_tasks
from labelsim.analysis.methods.pooled.calibration import Prevalence, calibrate
from labelsim.analysis.methods.pooled.evidence import weigh_evidence
from labelsim.analysis.methods.protocol import Estimate, each_crowd


@dataclass(frozen=True, kw_only=True)
class PooledEstimate(Estimate):
    prevalence: Prevalence


def pooled(answers: Answers) -> PooledEstimate:
    production = production_tasks(answers)
    evidence = weigh_evidence(answers, production)
    probability, prevalence = calibrate(evidence, production)
    probability[np.diff(answers.starts) == 0] = np.nan
    notes: tuple[str, ...] = ()
    if len(set(evidence.gold_truth.tolist())) < 2:
        notes = (
            "Without gold of both classes, pooled was not recalibrated: it trusts the crowd to be "
            "right more often than wrong, and can put a rare prevalence several times too high.",
        )
    return PooledEstimate(probability, notes, prevalence=prevalence)


POOLED = each_crowd(pooled)
