"""The order in which people read cues: hide those found so far, and see which decides next."""

import math
from collections import Counter, defaultdict

import numpy as np

from labelsim.analysis.active.decision_strategy import (
    InferredTree,
    agreement,
    likeliest_tree,
    weighing_evidence,
)

_MOST_CUES = 12
# The search ends where this many probes have found no further cue.
_PATIENCE = 40
# In log-odds: a reading's lead over its rivals, and over luck if it has a twin.
_ENOUGH_LEAD, _TWINS_LEAD = 1.5, 3.0
# Where no one reading leads, a tree is sought from this many probes on, at this spacing.
_FIRST_TREE, _TREE_SPACING = 12, 4


class CueOrder:
    """A probe is a query with the cues found so far hidden."""

    def __init__(self, distances: np.ndarray, features: np.ndarray, tree: InferredTree) -> None:
        self.distances, self.features = distances, features
        self.usable: np.ndarray = np.any(distances, axis=0)
        self.tree = tree
        """What is read when everything is in view. For take-the-best it is one cue."""
        # These three go by what was hidden, so a change of tree loses nothing that still applies.
        self.posed: Counter[frozenset[int]] = Counter()
        self.answered: dict[frozenset[int], list[tuple[int, int]]] = defaultdict(list)
        self.following: dict[frozenset[int], list[int]] = {}

    @property
    def readings(self) -> list[int]:
        """The tree's, and then those that decide when all before them are hidden."""
        readings = list(dict.fromkeys(self.tree.readings))
        while following := self.following.get(self._cues(readings)):
            readings += following
        return readings

    def to_hide(self) -> frozenset[int]:
        """What the next probe would hide; nothing once the search is over."""
        cues = self._cues(self.readings)
        over = len(cues) >= min(_MOST_CUES, self.usable.sum()) or self.posed[cues] >= _PATIENCE
        return frozenset() if over else cues

    def suspense(self, row: int, hidden: frozenset[int]) -> float:
        """From 0 to 1: how far the likely next readings disagree on this row."""
        evidence = self._evidence(hidden)
        odds = np.exp(evidence - evidence.max())
        high, low = odds.reshape(2, -1) / odds.sum()
        says = np.tanh(self.distances[row] / (2 * self.tree.blur))
        return float((high + low) @ says**2 - ((high - low) @ says) ** 2)

    def learn(self, row: int, hidden: frozenset[int], answer: int) -> None:
        self.answered[hidden].append((row, answer))
        rows, answers = np.transpose(self.answered[hidden])
        tree_is_due = len(rows) >= _FIRST_TREE and len(rows) % _TREE_SPACING == 0
        if np.ptp(answers) and (tree_is_due or self._one_leads(hidden)):
            shown = self._shown(hidden)
            tree = likeliest_tree(self.distances[rows] * shown, answers)
            if tree.evidence > weighing_evidence(self.features[rows], answers):
                readings = dict.fromkeys(tree.readings)
                self.following[hidden] = [one for one in readings if shown[one % len(shown)]]

    def _one_leads(self, hidden: frozenset[int]) -> bool:
        """It must outdo chance and all its rivals, or, as twins never part, luck by far."""
        *others, best = np.sort(self._evidence(hidden))
        luck = math.log(self._shown(hidden).sum())
        return best > min(np.logaddexp.reduce([0, *others]), luck + _TWINS_LEAD) + _ENOUGH_LEAD

    def _evidence(self, hidden: frozenset[int]) -> np.ndarray:
        rows, answers = np.array(self.answered[hidden], int).reshape(-1, 2).T
        evidence = agreement(self.distances[rows], answers, self.tree.blur).sum(axis=0)
        return np.where(np.tile(self._shown(hidden), 2), evidence, -np.inf)

    def _shown(self, hidden: frozenset[int]) -> np.ndarray:
        shown = self.usable.copy()
        shown[list(hidden)] = False
        return shown

    def _cues(self, readings: list[int]) -> frozenset[int]:
        return frozenset(reading % len(self.usable) for reading in readings)
