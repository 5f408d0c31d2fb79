"""The pool of unlabelled rows, and the strategies that choose from it."""

import math

import numpy as np

from labelsim.compiled import compiled
from labelsim.scenarios.active import Active

LARGEST_EXACT_POOL = 10_000
SAMPLED_NEIGHBOURS = 2_500
"""In a larger pool, density is measured against a random sample of this many rows."""

_SIMILARITIES = ("inverse", "gaussian", "cosine")
_INVERSE, _GAUSSIAN, _COSINE = range(3)


class Pool:
    """`rows` come in a random order, which is the order of random queries and breaks ties."""

    def __init__(self, features: np.ndarray, rows: np.ndarray, settings: Active) -> None:
        self.rows = rows.astype(np.int64)
        self.informed = settings.strategy != "random"
        self.open = np.ones(len(rows), bool)
        self.similarity = _SIMILARITIES.index(settings.similarity)
        self.neighbours = len(rows) if len(rows) <= LARGEST_EXACT_POOL else SAMPLED_NEIGHBOURS
        self.columns, self.density = np.empty((0, 0)), np.empty((2, 0))
        if settings.strategy == "density":
            points = features[rows]
            if self.similarity == _COSINE:
                points = points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)
            self.columns = np.ascontiguousarray(points.T)
            # Each row's summed similarity to the rows still open, and room to work in.
            self.density = np.zeros((2, len(rows)))
            _add_neighbours(self.columns, 0, self.neighbours, self.similarity, 1.0, self.density)

    def close(self) -> None:
        self.open[:], self.density[:] = False, 0

    def add(self, rows: np.ndarray) -> None:
        """Open those of these rows that belong to the pool."""
        places = np.flatnonzero(np.isin(self.rows, rows))
        self.open[places] = True
        if len(self.columns):
            for place in places[places < self.neighbours].tolist():
                _add_neighbours(self.columns, place, place + 1, self.similarity, 1.0, self.density)

    def take(self, scores: np.ndarray, trained: bool, out: np.ndarray) -> None:
        """Fill `out` with the next rows to query, given every row's log-odds."""
        informed = trained and self.informed
        density = self.columns, self.similarity, self.neighbours, self.density
        _take(self.rows, self.open, scores, informed, *density, out)


@compiled(fastmath=True, error_model="numpy")
def _add_neighbours(
    columns: np.ndarray, first: int, end: int, similarity: int, sign: float, density: np.ndarray
) -> None:
    """Add every row's similarity to the rows from `first` to `end`, or take it away."""
    total, squared = density[0], density[1]
    for neighbour in range(first, end):
        for i in range(len(total)):
            squared[i] = 0.0
        for j in range(len(columns)):
            column, own = columns[j], columns[j, neighbour]
            for i in range(len(total)):
                squared[i] += (column[i] - own) ** 2
        if similarity == _INVERSE:
            for i in range(len(total)):
                total[i] += sign / (1 + math.sqrt(squared[i]))
        elif similarity == _GAUSSIAN:
            for i in range(len(total)):
                total[i] += sign * math.exp(-squared[i] / len(columns))
        else:
            for i in range(len(total)):
                total[i] += sign * (1 - squared[i] / 4)


@compiled(error_model="numpy")
def _least_certain(rows: np.ndarray, is_open: np.ndarray, scores: np.ndarray) -> int:
    """With two classes, entropy is highest where the log-odds are nearest zero."""
    chosen, least = -1, math.inf
    for place in range(len(rows)):
        margin = abs(scores[np.uint64(rows[place])])
        if (margin < least) & is_open[place]:
            chosen, least = place, margin
    return chosen


@compiled(error_model="numpy")
def _most_informative(
    rows: np.ndarray, is_open: np.ndarray, scores: np.ndarray, density: np.ndarray
) -> int:
    chosen, most = -1, -math.inf
    for place in range(len(rows)):
        margin = abs(scores[np.uint64(rows[place])])
        # Entropy never exceeds log 2 / (1 + margin^2 / 6), which spares most rows the logarithm.
        if (math.log(2) * density[place] > most * (1 + margin * margin / 6)) & is_open[place]:
            odds = math.exp(-margin)
            value = (math.log1p(odds) + margin * odds / (1 + odds)) * max(density[place], 0.0)
            if value > most:
                chosen, most = place, value
    return chosen


@compiled(error_model="numpy")
def _take(
    rows: np.ndarray,
    is_open: np.ndarray,
    scores: np.ndarray,
    informed: bool,
    columns: np.ndarray,
    similarity: int,
    neighbours: int,
    density: np.ndarray,
    out: np.ndarray,
) -> None:
    place = 0
    for query in range(len(out)):
        if not informed:
            while not is_open[place]:
                place += 1
        elif len(columns):
            place = _most_informative(rows, is_open, scores, density[0])
        else:
            place = _least_certain(rows, is_open, scores)
        is_open[place] = False
        out[query] = rows[place]
        if len(columns) and place < neighbours:
            _add_neighbours(columns, place, place + 1, similarity, -1.0, density)
