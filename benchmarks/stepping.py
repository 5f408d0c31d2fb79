"""A simulated contest in which `next_batch` does the routing, for a benchmark and a test."""

import numpy as np
import pandas as pd

import labelsim
from labelsim.sim.people import HOUR
from labelsim.sim.routing import Platform


class BatchByBatch:
    """Hands out the rows of a batch, and takes a step when they have all come back.

    People whom the step rests or removes get nothing, unless the plan asks everyone. The contest
    mixes in the gold itself.
    """

    def __init__(self, platform: Platform, size: int | None = None) -> None:
        self.platform, self.size = platform, size
        self.tasks = pd.DataFrame({"task": np.arange(platform.tasks)})
        self.pages: list[pd.DataFrame] = []
        self.met: list[set[int]] = [set() for _ in range(platform.workers)]
        self.under_way = self.steps = 0
        self._step()

    @property
    def wanting(self) -> bool:
        return bool(self.waiting)

    def deal(self, worker: int, count: int) -> np.ndarray:
        count = min(count, 7 if len(self.met[worker]) < 21 else count)
        free = [] if worker in self.off else [t for t in self.waiting if t not in self.met[worker]]
        for task in free[:count]:
            del self.waiting[task]
        self.under_way += len(free[:count])
        return np.array(free[:count], int)

    def observe(self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray):
        column = "label" if self.platform.scenario.contest.response == "binary" else "probability"
        page = {"task": tasks, "worker": worker, column: answers, "gold": truth >= 0}
        page |= {"truth": np.where(truth < 0, np.nan, truth), "time": self.platform.clock.now}
        self.pages.append(pd.DataFrame(page))
        self.met[worker].update(tasks.tolist())
        self.under_way -= np.count_nonzero(truth < 0)
        if not self.waiting and not self.under_way:
            self._step()
        return self._step_if_stalled(len(self.pages))

    def _step_if_stalled(self, pages: int):
        yield self.platform.clock.timeout(self.platform.scenario.adaptive.patience * HOUR)
        if self.waiting and not self.under_way and len(self.pages) == pages:
            self._step()

    def _step(self) -> None:
        log, plan = pd.concat(self.pages) if self.pages else None, self.platform.scenario
        self.step = labelsim.next_batch(log, tasks=self.tasks, plan=plan, size=self.size)
        self.waiting = dict.fromkeys(t for t in self.step.batch["task"] if t < self.platform.tasks)
        resting = self.step.workers.query("action != 'ask'")["worker"]
        self.off = set(resting) if plan.adaptive.best_share < 1 else set()
        self.steps += 1
