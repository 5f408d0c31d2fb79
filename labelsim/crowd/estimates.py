"""What the production tasks hold, and what their labels get wrong, with 95% intervals."""

import numpy as np
import pandas as pd

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.groups import group_tasks
from labelsim.crowd.model import CrowdModel

RATES, COUNTS = (
    ["prevalence", "miss_rate", "false_alarm_rate"],
    ["positives", "missed", "false_alarms"],
)


def draw_positives(model: CrowdModel, tasks: np.ndarray, seed: int = 0) -> np.ndarray:
    """Posterior draws of how many of the marked tasks are positive.

    They cover both the doubt about the stream and each task's own luck.
    """
    truth = model.given.known_truth
    unknown = tasks & (truth == UNKNOWN) & ~np.isnan(model.probability)
    cell = model.cells.cell() if model.cells else None
    evidence = model.evidence
    groups = group_tasks(
        evidence.likelihood, evidence.signal, unknown, model.stream.states[0], cell
    )
    chances = model.stream.chances(groups)
    if unknown.any() and model.unchecked:
        # The answers may be right as they stand, or the model may.
        chances[::2] = np.mean(model.belief[unknown] > 0.5)
    drawn = np.random.default_rng(seed).binomial(groups.tasks, chances)
    return drawn.sum(axis=1) + np.count_nonzero(truth[tasks] == 1)


def estimate_errors(
    model: CrowdModel, production: np.ndarray, labelled_positive: np.ndarray
) -> pd.DataFrame:
    """`estimate`, `low` and `high` of RATES and COUNTS, among the production tasks."""
    flagged, passed = production & labelled_positive, production & ~labelled_positive

    def measures(found: np.ndarray, missed: np.ndarray) -> np.ndarray:
        positives, false_alarms = found + missed, flagged.sum() - found
        with np.errstate(invalid="ignore"):
            miss_rate = missed / positives
            false_alarm_rate = false_alarms / (production.sum() - positives)
        prevalence = positives / production.sum()
        return np.array([prevalence, miss_rate, false_alarm_rate, positives, missed, false_alarms])

    estimate = measures(model.belief[flagged].sum(), model.belief[passed].sum())
    draws = pd.DataFrame(
        measures(draw_positives(model, flagged, 0), draw_positives(model, passed, 1)).T
    )
    columns = {
        "estimate": estimate,
        "low": np.fmin(draws.quantile(0.025, interpolation="lower"), estimate),
        "high": np.fmax(draws.quantile(0.975, interpolation="higher"), estimate),
    }
    return pd.DataFrame(columns).set_axis(RATES + COUNTS)
