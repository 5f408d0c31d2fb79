"""Tasks that wait for another answer, oldest first, each from someone who has not given one."""

import numpy as np

from labelsim.compiled import kernel, unchecked
from labelsim.crowd.filtering import NONE
from labelsim.crowd.online import Beliefs

_TASK, _NEXT = 0, 1


class Backlog:
    """A list that only grows. Each worker keeps their place in it, and taken entries point onward,
    so that nobody reads an entry twice."""

    def __init__(self, beliefs: Beliefs) -> None:
        self.beliefs = beliefs
        self.entries = np.full((beliefs.count, 2), NONE, np.int32)
        self.places = np.zeros(len(beliefs.answers), np.int32)
        self.end = self.waiting = 0
        examples = self.entries, beliefs.tasks, beliefs.rows, self.places
        self._take = unchecked(_take, [self.places], *examples, int, int)

    def add(self, tasks: np.ndarray) -> None:
        start, self.end = self.end, self.end + len(tasks)
        if self.end > len(self.entries):
            self.entries = np.concatenate([self.entries, np.full((self.end, 2), NONE, np.int32)])
        self.entries[start : self.end, _TASK] = tasks
        self.waiting += len(tasks)

    def take(self, worker: int, count: int) -> np.ndarray:
        tasks, beliefs = np.empty(count, np.int32), self.beliefs
        found = self._take(self.entries, beliefs.tasks, beliefs.rows, tasks, worker, self.end)
        self.waiting -= found
        return tasks[:found]

    def holds_work_for(self, worker: int) -> bool:
        self.take(worker, 0)
        return bool(self.places[worker] < self.end)


@kernel()
def _take(
    places: np.ndarray,
    entries: np.ndarray,
    tasks: np.ndarray,
    rows: np.ndarray,
    taken: np.ndarray,
    worker: int,
    end: int,
) -> int:
    """Fill `taken`, and leave the worker's place at the next entry that they could take."""
    found, place = 0, places[worker]
    while place < end:
        onward = entries[place, _NEXT]
        if onward != NONE:
            if onward < end and entries[onward, _NEXT] != NONE:
                entries[place, _NEXT] = entries[onward, _NEXT]
            place = onward
            continue
        task = tasks[entries[place, _TASK]]
        row = task["latest"] if task["met_by"] >> (worker & 63) & 1 else NONE
        while row != NONE and rows[row]["worker"] != worker:
            row = rows[row]["earlier"]
        if row == NONE:
            if found == len(taken):
                break
            taken[found], entries[place, _NEXT] = entries[place, _TASK], place + 1
            found += 1
        place += 1
    places[worker] = place
    return found
