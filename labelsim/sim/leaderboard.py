"""Live ranks during the contest, and prizes at its end."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence

import numpy as np
import pandas as pd

from labelsim.sim.people import Person


class Leaderboard:
    """Ranks those who have a gold score, have given `min_trials` and have not been removed."""

    def __init__(self, min_trials: int, prizes: Sequence[float]) -> None:
        self.min_trials, self.prizes = min_trials, prizes
        self.posted: dict[int, float] = {}
        # Ranks are asked for less often than scores are posted, so they are sorted on demand.
        self._changed: set[int] = set()
        self._ranked: dict[int, float] = {}
        self._scores: list[float] = []

    def post(self, person: Person) -> None:
        if person.trials < self.min_trials or person.removed or math.isnan(person.score):
            self.posted.pop(person.worker, None)
        else:
            self.posted[person.worker] = person.score
        self._changed.add(person.worker)

    def standing(self, person: Person) -> float:
        """From 0 (last) to 1 (first); 0.5 if unranked."""
        if (score := self.posted.get(person.worker)) is None:
            return 0.5
        scores, ranked = self._scores, self._ranked
        for worker in self._changed:
            if worker in ranked:
                del scores[bisect_left(scores, ranked.pop(worker))]
            if worker in self.posted:
                ranked[worker] = self.posted[worker]
                insort(scores, ranked[worker])
        self._changed.clear()
        return (bisect_left(scores, score) + bisect_right(scores, score)) / (2 * len(scores))

    @property
    def paid(self) -> float:
        return float(sum(self.prizes[: len(self.posted)]))

    def table(self, people: Sequence[Person]) -> pd.DataFrame:
        """Everyone who played, best first. A tie shares the prizes of the places that it fills."""
        columns = ["worker", "group", "trials", "gold_trials", "score", "removed"]
        rows = [[getattr(person, name) for name in columns] for person in people if person.trials]
        table = pd.DataFrame(rows, columns=columns)
        ranked = table["worker"].map(self.posted).astype(float).round(12)
        table.insert(0, "rank", ranked.rank(method="min", ascending=False).astype("Int64"))
        table = table.sort_values(["rank", "worker"], ignore_index=True)
        by_place = np.zeros(len(table))
        by_place[: len(self.prizes)] = self.prizes[: len(table)]
        table["prize"] = pd.Series(by_place).groupby(table["rank"]).transform("mean").fillna(0.0)
        return table
