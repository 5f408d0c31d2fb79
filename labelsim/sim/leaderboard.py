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
        self.scores: list[float] = []

    def post(self, person: Person) -> float:
        """Update a score. Returns the standing, from 0 (last) to 1 (first); 0.5 if unranked."""
        scores, score = self.scores, person.score
        if person.worker in self.posted:
            del scores[bisect_left(scores, self.posted.pop(person.worker))]
        if person.trials < self.min_trials or person.removed or math.isnan(score):
            return 0.5
        self.posted[person.worker] = score
        insort(scores, score)
        return (bisect_left(scores, score) + bisect_right(scores, score)) / (2 * len(scores))

    @property
    def paid(self) -> float:
        return float(sum(self.prizes[: len(self.scores)]))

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
