"""Who is asked about which task. A task is with one person at a time."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np
import simpy

from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.screening import sampled, wave
from labelsim.crowd.staffing import PROVEN, least_standing
from labelsim.crowd.stopping import Stopping
from labelsim.sim.adaptive.backlog import Backlog
from labelsim.sim.people import HOUR
from labelsim.sim.routing import OFF_DUTY, Platform

AUDITION, PROVEN_PAGE = 7, 30
"""A person is assessed after so many tasks, until and once proven, or a third of their answers if
that is more."""
_NOTHING = np.empty(0, np.int32)


class AdaptiveVotes:
    def __init__(self, platform: Platform, queue_all: bool = True) -> None:
        scenario, self.clock = platform.scenario, platform.clock
        # Only `pooled` can label a task from its score, and a learner needs its queries answered.
        screens = "pooled" in scenario.labels.methods and not scenario.steered
        scores = platform.scores if screens else None
        self.stopping = Stopping(scenario, platform.tasks, platform.workers, scores)
        self.held = _NOTHING
        """Tasks that have not been sent for an answer, because their score may be enough."""
        if scores is not None:
            self.sampled = sampled(platform.draws.stream("sample").random(platform.tasks))
        self.beliefs = self.stopping.beliefs
        self.fresh, self.doubtful = Backlog(self.beliefs), Backlog(self.beliefs)
        self.under_way = self.answered = self.due_later = 0
        self.least_standing = least_standing(scenario.adaptive)
        self.patience = scenario.adaptive.patience * HOUR
        deadline = scenario.contest.deadline
        self.half_time = math.inf if deadline is None else deadline * HOUR / 2
        self.passed_over: set[int] = set()
        self.recalled: set[int] = set()
        self.choosy = False
        """Whether weak workers are passed over: only while something is sure to call them again."""
        self.watching = False
        self.last_page = 0.0
        if queue_all:
            self.queue(platform.draws.stream("queue").permutation(platform.tasks))

    def queue(self, tasks: np.ndarray) -> None:
        """Open tasks that have not been queued before. Those of a finished round stay closed."""
        if self.finished:
            self.stopping.settled[:] = False
        if self.stopping.scores is None:
            self.fresh.add(tasks)
        else:
            self.held = np.concatenate([self.held, tasks])
            self.due_later += len(tasks)
            self._send_wave()

    def _send_wave(self) -> None:
        """Once half of the last wave is back: the sample, then the likeliest positives."""
        room = wave(self.answered) - (self.fresh.end - self.answered)
        if not len(self.held) or 2 * room < wave(self.answered):
            return
        owed = self.sampled[self.held]
        due = np.flatnonzero(owed | self.stopping.wanting(self.held))
        due = due[np.lexsort([-self.stopping.score_evidence[self.held[due]], ~owed[due]])]
        self.fresh.add(self.held[due[:room]])
        self.held, self.due_later = np.delete(self.held, due[:room]), len(due[room:])

    @property
    def wanting(self) -> bool:
        return self.fresh.waiting + self.doubtful.waiting > 0

    @property
    def finished(self) -> bool:
        return not self.wanting and not self.under_way

    def deal(self, worker: int, count: int) -> np.ndarray:
        standing = self.beliefs.standing.item(worker)
        if self.choosy and standing < self.least_standing and worker not in self.recalled:
            self.passed_over.add(worker)
            return OFF_DUTY
        first, second = self.fresh, self.doubtful
        if count > (fewest := AUDITION if standing < PROVEN else PROVEN_PAGE):
            count = min(count, max(fewest, self.beliefs.answers.item(worker) // 3))
        if standing >= PROVEN and self._on_schedule():
            first, second = second, first
        tasks = first.take(worker, count) if first.waiting else _NOTHING
        if len(tasks) < count and second.waiting:
            tasks = np.concatenate([tasks, second.take(worker, count - len(tasks))])
        self.under_way += len(tasks)
        return tasks

    def observe(
        self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray
    ) -> Generator[simpy.Event, Any, None] | None:
        self.passed_over.discard(worker)
        self.last_page = self.clock.now
        self.under_way -= int(np.count_nonzero(truth == UNKNOWN))
        self.doubtful.add(self.stopping.hear(worker, tasks, answers, truth))
        if self.stopping.scores is not None:
            self.answered += int(np.count_nonzero(self.beliefs.votes[tasks[truth < 0]] == 1))
        if self.due_later and not self.fresh.waiting:
            self._send_wave()
        if self.finished:
            self.doubtful.add(self.stopping.second_look())
            self._send_wave()

        was_choosy = self.choosy
        # A learner's next round must not wait for a watch that began as its last one ended.
        self.choosy = self._on_schedule() and (self.watching or not self.finished)
        if self.choosy and not self.watching:
            self.watching = True
            return self._watch_for_stall()
        return self._call_everyone() if was_choosy and not self.choosy else None

    def _on_schedule(self) -> bool:
        """Whether every task is on course for a first answer by half-time."""
        waiting, total = self.fresh.waiting + self.due_later, self.fresh.end + self.due_later
        now = self.clock.now
        return now < self.half_time and waiting <= total * (1 - now / self.half_time)

    def _call_everyone(self) -> Generator[simpy.Event, Any, None]:
        """The contest does so whenever a policy's work ends."""
        yield self.clock.timeout(0)

    def _watch_for_stall(self) -> Generator[simpy.Event, Any, None]:
        """Once work has stood still, recall the best of those passed over, more each time."""
        while (left := min(self.last_page + self.patience, self.half_time) - self.clock.now) > 1:
            yield self.clock.timeout(left)
        able = [
            worker
            for worker in sorted(self.passed_over, key=lambda one: -self.beliefs.standing[one])
            if self.fresh.holds_work_for(worker) or self.doubtful.holds_work_for(worker)
        ]
        self.recalled.update(able[: len(self.recalled) + 1])
        # Someone must now be dealt a page, or nothing would start the next watch.
        self.choosy, self.watching = bool(able) and self._on_schedule(), False
