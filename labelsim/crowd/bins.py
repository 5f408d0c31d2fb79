"""Every answer as replies to yes/no questions, so that sliders and labels share one model.

The first question is whether the answer is above 0.5. Each later one asks whether it lies in the
upper half of what is left of that worker's answers, so habits of slider use drop out.
Among sliders, someone who only ever says yes or no answers the first question alone.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from labelsim.crowd.answers import Answers

SLIDER_BINS = 16
CROWD_ANSWERS = 10
"""How many answers' worth of the crowd's slider use is blended into each worker's."""
FEWEST_ANSWERS, FEWEST_SLIDES = 4, 8
"""Someone with fewer answers is a stranger: on the first question, and on the later ones."""
_LEVELS_PER_SIDE = 48
_SUREST = 0.001


class Panel(NamedTuple):
    """Some of the questions, and the cells of those who answer them: one for each bin."""

    questions: slice
    strangers: slice
    people: slice
    paths: np.ndarray
    """Replies x bins: row 2q marks the bins that say no to question q, and 2q + 1 those for yes."""


class Coding:
    """An answer's cells: one for its author and side, and on a slider one for its author and bin.

    With `reverse`, yes and no change places.
    """

    def __init__(self, answers: Answers, reverse: bool = False) -> None:
        given = np.bincount(answers.worker, minlength=answers.workers)
        known = given >= FEWEST_ANSWERS
        self._reverse, self._first = reverse, (2 * known * known.cumsum()).astype(np.uint32)
        self.size = 2 + 2 * int(known.sum())
        self.panels = [Panel(slice(1), slice(2), slice(2, self.size), _paths(2))]
        if answers.slider:
            self._person, bins = _rank_levels(answers, given >= FEWEST_SLIDES)
            firsts = self.size + SLIDER_BINS * np.arange(len(bins) + 1)
            self._by_level = firsts[:-1, None] + (SLIDER_BINS - 1 - bins if reverse else bins)
            # The cells of a plain yes or no belong to no panel, so they count for nothing.
            self.size = int(firsts[-1])
            cells = slice(*firsts[1:3]), slice(firsts[2], self.size)
            self.panels.append(Panel(slice(1, SLIDER_BINS - 1), *cells, _paths(SLIDER_BINS)[2:]))

    def cells(self, worker: np.ndarray, value: np.ndarray) -> np.ndarray:
        """Answers x panels."""
        cells = np.empty((len(worker), len(self.panels)), np.uint32)
        cells[:, 0] = self._first.take(worker) + ((value > 0.5) != self._reverse)
        if len(self.panels) > 1:
            rows = self._person.take(worker) * (2 * _LEVELS_PER_SIDE)
            cells[:, 1] = self._by_level.take(rows + _levels(value))
        return cells


def _levels(values: np.ndarray) -> np.ndarray:
    """Each slider answer's place on a fine scale that is the same for all workers."""
    held = values.astype(np.float32).clip(_SUREST, 1 - _SUREST)
    sureness = np.sqrt(np.abs(np.log(held / (1 - held))) / 7) * _LEVELS_PER_SIDE
    below = (_LEVELS_PER_SIDE - (0.01 + sureness)).astype(np.uint8)
    above = (_LEVELS_PER_SIDE + sureness).astype(np.uint8)
    return below + (values > 0.5) * (above - below)


def _rank_levels(answers: Answers, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each worker's person, and persons x levels: the bin, from surest no to surest yes.

    Person 0 stands for those who only say yes or no, and person 1 for the other strangers.
    """
    worker, level = answers.worker, _levels(answers.value)
    surest_no, surest_yes = _levels(np.array([0, 1]))
    slides = np.bincount(worker, (surest_no < level) & (level < surest_yes), answers.workers) > 0
    known = known & slides
    person = (slides + known * known.cumsum()).astype(np.int32)
    shape = (2 + int(known.sum()), 2, _LEVELS_PER_SIDE)
    cells = person.take(worker) * (2 * _LEVELS_PER_SIDE) + level
    used = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    crowd = used[1:].sum(axis=0) + 1e-9
    used = used + CROWD_ANSWERS * crowd / crowd.sum(axis=1, keepdims=True)
    below = used.cumsum(axis=2)
    rank = (below - used / 2) / below[:, :, -1:]
    per_side = SLIDER_BINS // 2
    bins = np.minimum(rank * per_side, per_side - 1).astype(np.uint8)
    bins[:, 1] += per_side
    return person, bins.reshape(len(bins), -1)


@cache
def _paths(bins: int) -> np.ndarray:
    replies = np.zeros((2 * bins, bins), np.float32)
    replies[bins:] = np.eye(bins)
    for node in range(bins - 1, 1, -1):
        replies[node] = replies[2 * node] + replies[2 * node + 1]
    return replies[2:]
