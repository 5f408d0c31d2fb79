"""Each class's share of some tasks, with a 95% interval.

Answers alone cannot tell a class from the hard tasks of another that look like it. So besides each
task's own luck, the interval allows that all of a class's log-odds are off by one shift.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.classes.model import ClassModel

SHIFT_DOUBT = 0.7
"""The standard deviation of that shift without any truth, as real logs show it."""
LEAST_DOUBT = 0.6
"""What is left with any number of truths, since no one shift fits every task."""
RARITY_LEAN = 2.0
"""A rare class gains more from common ones' hard tasks than it loses to them. So the shift reaches
further down, by this times the log of how much rarer it is than a typical task's class."""
GOLD_WORTH = 0.2
"""What gold tells of the shift, beside as many reviews."""


def estimate_shares(model: ClassModel, tasks: np.ndarray) -> pd.DataFrame:
    """`estimate`, `low` and `high` of each class, among the marked tasks."""
    answers, total = model.answers, model.belief[tasks].sum(axis=0, dtype=float)
    unknown = model.probability[tasks & (answers.known_truth == UNKNOWN)]
    weight = np.where(answers.gold, GOLD_WORTH, 1)[model.trusted]
    learned = weight @ (model.probability * (1 - model.probability))[model.trusted]
    left = 1 / np.sqrt(1 + learned * SHIFT_DOUBT**2)
    doubt = np.hypot(left * SHIFT_DOUBT, LEAST_DOUBT)
    shares = (total + 1) / (total + 1).sum()
    lean = left * RARITY_LEAN * np.log(shares / (shares @ shares))
    luck = np.sqrt((unknown * (1 - unknown)).sum(axis=0, dtype=float))
    columns, z = {"estimate": total}, ndtri(0.975)
    log_odds, expected = logit(unknown), unknown.sum(axis=0, dtype=float)
    for end, side in (("low", -1), ("high", 1)):
        shift = side * (z * doubt + np.maximum(side * lean, 0))
        shifted = expit(log_odds + shift.astype(np.float32)).sum(axis=0, dtype=float)
        room = expected if side < 0 else len(unknown) - expected
        reach = np.minimum(np.hypot(shifted - expected, z * luck), room)
        columns[end] = total + side * reach
    return (pd.DataFrame(columns) / tasks.sum()).clip(0, 1)
