"""Every answer of a contest, scored as it comes in and kept as the judgment table's columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numba import njit

from labelsim.agents.protocol import NO_FEEDBACK
from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Contest
from labelsim.sim.people import Person

MAX_JUDGMENTS = 100_000_000
# Columns of one type share an array, because each argument of a compiled call costs time.
_TASK, _WORKER, _TRIAL = range(3)
_ANSWER, _TIME, _DURATION = range(3)
_FEEDBACK, _BLOCK = range(2)


class Ledger:
    def __init__(self, rules: Contest, tasks: TaskSet, workers: int, expected: int) -> None:
        self.tasks = tasks
        self.binary = rules.response == "binary"
        self.rows = 0
        self.last_answer = 0.0
        self.key = np.zeros((len(tasks), 2), np.float32)
        """Per task: its truth and its weight in a score, both 0 for production tasks."""
        gold_truth = tasks.truth[tasks.production :]
        self.key[tasks.production :, 0] = gold_truth
        self.key[tasks.production :, 1] = np.where(gold_truth, rules.miss_weight, 1)
        self.tallies = np.zeros((workers, 2))
        self._reserve(expected)

    def _reserve(self, rows: int) -> None:
        # Memory that is never written to costs nothing, so room is cheap.
        self.room = rows
        self.numbers = np.empty((3, rows), np.int32)
        self.measures = np.empty((3, rows))
        self.marks = np.empty((2, rows), np.int16)

    def record(self, person: Person, page: np.ndarray, now: float, block: int) -> float:
        """Enter an answered page that began at `now`, and return the seconds that it takes."""
        rows, count = self.rows, len(page)
        if rows + count > self.room:
            self._grow(rows + count)
        seconds, gold_trials, person.score = _record(
            *(page, self.binary, self.key, self.tallies, person.worker, person.trials, now, block),
            *(self.numbers, self.measures, self.marks, rows),
        )
        if gold_trials < 0:
            raise ScenarioError(
                f"crowd.{person.group}: its model must set page['answer'] between 0 and 1"
            )
        person.trials += count
        person.gold_trials += gold_trials
        self.rows = rows + count
        if now + seconds > self.last_answer:
            self.last_answer = now + seconds
        return seconds

    def _grow(self, rows: int) -> None:
        if rows > MAX_JUDGMENTS:
            raise ScenarioError(f"the contest passed {MAX_JUDGMENTS:,} judgments; make it smaller")
        kept, filled = (self.numbers, self.measures, self.marks), np.s_[:, : self.rows]
        self._reserve(2 * rows)
        self.numbers[filled], self.measures[filled], self.marks[filled] = (
            old[filled] for old in kept
        )

    def close(self, counted: np.ndarray, blocks: Sequence[str] | None) -> pd.DataFrame:
        """The judgment table, with only the workers that `counted` marks."""
        rows = self.rows
        if not counted.all():
            rows = _keep(counted, self.numbers, self.measures, self.marks, rows)
        task, worker, trial = self.numbers[:, :rows]
        answer, time, duration = self.measures[:, :rows]
        feedback, block = self.marks[:, :rows]
        columns = {
            "task": task,
            "worker": worker,
            "label": (answer > 0.5).view(np.int8),
            "probability": answer,
            "truth": _look_up(self.tasks.truth, task, np.empty(rows, np.float32)),
            "gold": task >= self.tasks.production,
            "feedback": feedback != NO_FEEDBACK,
            "trial": trial,
            "time": time,
            "duration": duration,
        }
        if self.binary:
            del columns["probability"]
        if blocks is not None:
            columns["block"] = pd.Categorical.from_codes(block, blocks).remove_unused_categories()
        return pd.DataFrame(columns, copy=False)


@njit(cache=True, error_model="numpy")
def _record(
    page: np.ndarray,
    binary: bool,
    key: np.ndarray,
    tallies: np.ndarray,
    worker: int,
    trials: int,
    now: float,
    block: int,
    numbers: np.ndarray,
    measures: np.ndarray,
    marks: np.ndarray,
    first: int,
) -> tuple[float, int, float]:
    """Returns the seconds, the gold trials (-1 for an impossible answer) and the running score."""
    earned, possible = tallies[worker, 0], tallies[worker, 1]
    seconds, gold_trials, valid = 0.0, 0, True
    for i in range(len(page)):
        trial, row = page[i], np.uint64(first + i)
        answer, task = trial["answer"], np.uint32(trial["task"])
        valid &= (answer >= 0) & (answer <= 1)
        if binary:
            answer = trial["answer"] = 1.0 * (answer > 0.5)
        # The chance of winning the binarized quadratic lottery; for yes and no, accuracy.
        earned += key[task, 1] * (1 - (answer - key[task, 0]) ** 2)
        possible += key[task, 1]
        gold_trials += key[task, 1] > 0
        seconds += trial["duration"]
        numbers[_TASK, row] = task
        numbers[_WORKER, row] = worker
        numbers[_TRIAL, row] = trials + i + 1
        measures[_ANSWER, row] = answer
        measures[_TIME, row] = now + seconds
        measures[_DURATION, row] = trial["duration"]
        marks[_FEEDBACK, row] = trial["feedback"]
        marks[_BLOCK, row] = block
    tallies[worker, 0], tallies[worker, 1] = earned, possible
    return seconds, gold_trials if valid else -1, earned / possible


@njit(cache=True)
def _keep(
    counted: np.ndarray, numbers: np.ndarray, measures: np.ndarray, marks: np.ndarray, rows: int
) -> int:
    kept = np.uint64(0)
    for row in range(rows):
        if counted[numbers[_WORKER, row]]:
            for column in range(3):
                numbers[column, kept] = numbers[column, row]
                measures[column, kept] = measures[column, row]
            for column in range(2):
                marks[column, kept] = marks[column, row]
            kept += np.uint64(1)
    return np.int64(kept)  # type: ignore[return-value]


@njit(cache=True)
def _look_up(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> np.ndarray:
    """`values[places]`, without the 64-bit copy of `places` that NumPy would make."""
    for i in range(len(places)):
        out[i] = values[np.uint32(places[i])]
    return out
