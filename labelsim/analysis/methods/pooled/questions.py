"""Every answer as a path of yes/no questions, so that sliders and labels share one model.

The first question is whether the answer is above 0.5. Each later one asks whether it lies in the
upper half of what is left of that worker's answers, so habits of slider use drop out.
"""

import numpy as np

from labelsim.analysis.answers import Answers
from labelsim.analysis.llo import log_odds

SLIDER_BINS = 16
CROWD_ANSWERS = 10
"""How many answers' worth of the crowd's slider use is blended into each worker's."""
_LEVELS = 48


def bin_answers(answers: Answers) -> tuple[np.ndarray, int]:
    """Each answer's bin, from surest no to surest yes, and the number of bins."""
    yes = answers.value > 0.5
    if not answers.slider:
        return yes.view(np.uint8), 2
    odds = log_odds(answers.value.astype(np.float32))
    sureness = np.sqrt(np.abs(odds) / 7) * _LEVELS
    level = np.where(yes, _LEVELS + sureness, _LEVELS - 0.01 - sureness).astype(np.int32)
    level += answers.worker * (2 * _LEVELS)
    used = np.bincount(level, minlength=answers.workers * 2 * _LEVELS).reshape(-1, 2, _LEVELS)
    crowd = used.sum(axis=0) + 1e-9
    used = used + CROWD_ANSWERS * crowd / crowd.sum(axis=1, keepdims=True)
    below = used.cumsum(axis=2)
    rank = (below - used / 2) / below[:, :, -1:]
    per_side = SLIDER_BINS // 2
    bins = np.minimum(rank * per_side, per_side - 1).astype(np.uint8)
    bins[:, 1] += per_side
    return bins.ravel()[level], SLIDER_BINS


def paths(bins: int) -> np.ndarray:
    """Replies x bins: row 2q marks the bins that say no to question q, and 2q + 1 those for yes."""
    replies = np.zeros((2 * bins, bins), np.float32)
    replies[bins:] = np.eye(bins)
    for node in range(bins - 1, 1, -1):
        replies[node] = replies[2 * node] + replies[2 * node + 1]
    return replies[2:]
