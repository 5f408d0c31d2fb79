"""Fixed routing: every task gets the same number of answers, each from a different person."""

import numpy as np

from labelsim.compiled import kernel, unchecked
from labelsim.sim.routing import OFF_DUTY, Platform


class FixedVotes:
    """Tasks wait in a ring; one that needs more answers goes to the back."""

    def __init__(self, platform: Platform, queue_all: bool = True) -> None:
        self.dealt_to = np.full((platform.tasks, platform.scenario.labels.votes), -1, np.int32)
        self.ring = np.empty(platform.tasks, np.int32)
        self.front = self.waiting = 0
        self.seen_all: set[int] = set()
        self._take = unchecked(_take, (self.ring, self.dealt_to), self.ring, int, int, int)
        self.nothing = OFF_DUTY if queue_all else np.empty(0, np.int32)
        """For someone who has seen every open task, and need ask again only if more may come."""
        if queue_all:
            self.queue(platform.draws.stream("queue").permutation(platform.tasks))

    def queue(self, tasks: np.ndarray) -> None:
        """Open tasks that have not been queued before."""
        back = self.front + self.waiting
        self.ring[np.arange(back, back + len(tasks)) % len(self.ring)] = tasks
        self.waiting += len(tasks)
        self.seen_all.clear()

    @property
    def wanting(self) -> bool:
        return self.waiting > 0

    def deal(self, worker: int, count: int) -> np.ndarray:
        if worker in self.seen_all:
            return self.nothing
        tasks = np.empty(count, np.int32)
        found, self.front, self.waiting = self._take(tasks, worker, self.front, self.waiting)
        if found == count:
            return tasks
        self.seen_all.add(worker)
        return tasks[:found]

    def observe(
        self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray
    ) -> None:
        """The answers change nothing."""


@kernel()
def _take(
    ring: np.ndarray, dealt_to: np.ndarray, tasks: np.ndarray, worker: int, front: int, waiting: int
) -> tuple[int, int, int]:
    found, votes = 0, dealt_to.shape[1]
    for _ in range(waiting):
        if found == len(tasks):
            break
        task = ring[front]
        front, waiting = (front + 1) % len(ring), waiting - 1
        place = 0
        while dealt_to[task, place] != worker and dealt_to[task, place] >= 0:
            place += 1
        if dealt_to[task, place] < 0:
            dealt_to[task, place] = worker
            tasks[found] = task
            found += 1
        if dealt_to[task, votes - 1] < 0:
            ring[(front + waiting) % len(ring)] = task
            waiting += 1
    return found, front, waiting
