"""Every answer as a bin, reached by yes/no questions, so that sliders and labels share one model.

The first question is whether the answer is above 0.5. Each later one asks whether it lies in the
upper half of what is left of that worker's answers, so habits of slider use drop out.
Among sliders, someone who only ever says yes or no answers the first question alone.
"""

from functools import cache

import numpy as np

SLIDER_BINS = 16
CROWD_ANSWERS = 10
"""How many answers' worth of the crowd's slider use is blended into each worker's."""
_LEVELS_PER_SIDE = 48
_SUREST = 0.001


def levels(values: np.ndarray, slider: bool) -> np.ndarray:
    """Each answer's place on a fine scale that is the same for all workers."""
    yes = values > 0.5
    if not slider:
        return yes.view(np.uint8)
    held = values.astype(np.float32).clip(_SUREST, 1 - _SUREST)
    sureness = np.sqrt(np.abs(np.log(held / (1 - held))) / 7) * _LEVELS_PER_SIDE
    return (_LEVELS_PER_SIDE + np.where(yes, sureness, -0.01 - sureness)).astype(np.uint8)


def bins_by_level(worker: np.ndarray, level: np.ndarray, workers: int, slider: bool) -> np.ndarray:
    """Workers x levels: the bin, from surest no to surest yes, that each level is for them."""
    if not slider:
        return np.tile(np.array([0, 1], np.uint8), (workers, 1))
    cells = worker * (2 * _LEVELS_PER_SIDE) + level
    used = np.bincount(cells, minlength=workers * 2 * _LEVELS_PER_SIDE)
    surest_no, surest_yes = levels(np.array([0, 1]), slider)
    slides = used.reshape(workers, -1)[:, surest_no + 1 : surest_yes].any(axis=1)
    used = used.reshape(workers, 2, _LEVELS_PER_SIDE)
    crowd = used[slides].sum(axis=0) + 1e-9
    used = used + CROWD_ANSWERS * crowd / crowd.sum(axis=1, keepdims=True)
    below = used.cumsum(axis=2)
    rank = (below - used / 2) / below[:, :, -1:]
    per_side = SLIDER_BINS // 2
    bins = 1 + np.minimum(rank * per_side, per_side - 1).astype(np.uint8)
    bins[:, 1] += per_side
    bins[~slides] = [[0], [SLIDER_BINS + 1]]
    return bins.reshape(workers, -1)


def bin_count(slider: bool) -> int:
    """With sliders, the first and last bins are a plain no and yes."""
    return SLIDER_BINS + 2 if slider else 2


@cache
def paths(bins: int) -> np.ndarray:
    """Replies x bins: row 2q marks the bins that say no to question q, and 2q + 1 those for yes."""
    if bins > SLIDER_BINS:
        plain = np.eye(2 * SLIDER_BINS - 2, 2, dtype=np.float32)
        return np.hstack([plain[:, :1], paths(SLIDER_BINS), plain[:, 1:]])
    replies = np.zeros((2 * bins, bins), np.float32)
    replies[bins:] = np.eye(bins)
    for node in range(bins - 1, 1, -1):
        replies[node] = replies[2 * node] + replies[2 * node + 1]
    return replies[2:]
