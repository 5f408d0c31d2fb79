"""What experience has taught a person about a table's attributes, and the trees built from it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from labelsim.agents.tasks import TaskSet

Splits = Literal["median", "best"]
Ties = Literal["low", "high"]
Directions = Literal["learned", "high"]
Exits = Literal["zigzag", "reliable", "fitted"]

NO, YES = 0, 1


@dataclass(frozen=True)
class Cues:
    evidence: np.ndarray
    """Tasks x cues: normal scores beyond the split, above zero for yes; NaN where missing."""
    accuracy: np.ndarray
    """Of each cue by itself, on the production tasks that have it."""
    ranking: np.ndarray
    """The cues that tell tasks apart, the most accurate first."""


class Tree(NamedTuple):
    """Cues in the order in which they are read, and the answer on which each ends the search."""

    cues: list[int]
    exits: list[int]


def learn_cues(tasks: TaskSet, splits: Splits, ties: Ties, directions: Directions) -> Cues:
    assert tasks.cues is not None
    evidence = np.full(tasks.cues.shape, np.nan, np.float32)
    accuracy = np.full(tasks.cues.shape[1], np.nan)
    for cue, column in enumerate(tasks.cues.T):
        known = np.flatnonzero(~np.isnan(column[: tasks.production]))
        values, level, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        if len(values) < 2:
            continue
        # Entry k is for the split that calls the values up to the k-th low.
        low = counts.cumsum()[:-1]
        low_positives = np.bincount(level, tasks.truth[known]).cumsum()
        right = (low - 2 * low_positives[:-1] + low_positives[-1]) / len(known)
        merit = np.maximum(right, 1 - right) if directions == "learned" else right
        if splits == "best":
            split = int(merit.argmax())
        else:
            side: Literal["left", "right"] = "right" if ties == "low" else "left"
            below = int(np.searchsorted(values, np.median(column[known]), side))
            # Where the median is the highest or lowest value, it stands alone on its side.
            split = min(max(below - 1, 0), len(low) - 1)
        scores = ndtri((counts.cumsum() - counts / 2) / len(known)) - ndtri(low[split] / len(known))
        direction = 1 if merit[split] == right[split] else -1
        evidence[:, cue] = direction * np.interp(column, values, scores)
        accuracy[cue] = merit[split]
    ranking = np.argsort(-accuracy, kind="stable")[: np.count_nonzero(~np.isnan(accuracy))]
    return Cues(evidence, accuracy, ranking)


def grow_tree(
    evidence: np.ndarray, truth: np.ndarray, ranking: list[int], depth: int, exits: Exits
) -> Tree:
    """A tree of at most `depth` of the ranked cues."""
    if exits == "fitted":
        return _fitted(evidence, truth.astype(bool), ranking, depth)[1]
    cues = ranking[:depth]
    sides = [_reliable_side(evidence[:, cue], truth) for cue in cues]
    if exits == "zigzag":
        sides = [(sides[0] + node) % 2 for node in range(len(cues))]
    return Tree(cues, sides)


def _reliable_side(evidence: np.ndarray, truth: np.ndarray) -> int:
    """The answer that is more often right when this cue gives it."""
    return YES if truth[evidence > 0].mean() > 1 - truth[evidence < 0].mean() else NO


def _fitted(
    evidence: np.ndarray, truth: np.ndarray, cues: list[int], depth: int
) -> tuple[int, Tree]:
    """The right answers of the best tree whose every cue best sorts the tasks that reach it."""
    right = np.where(truth[:, None], evidence[:, cues] > 0, evidence[:, cues] < 0)
    place = int(right.sum(axis=0).argmax())
    cue, others = cues[place], cues[:place] + cues[place + 1 :]
    best = int(right[:, place].sum()), Tree([cue], [NO])
    for side in (NO, YES) if depth > 1 and others else ():
        leaves = evidence[:, cue] > 0 if side == YES else evidence[:, cue] < 0
        later, rest = _fitted(evidence[~leaves], truth[~leaves], others, depth - 1)
        total = later + int(right[leaves, place].sum())
        if total > best[0]:
            best = total, Tree([cue, *rest.cues], [side, *rest.exits])
    return best
