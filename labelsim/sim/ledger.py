"""Every answer of a contest, scored as it comes in and kept as the judgment table's columns."""

import numpy as np
import pandas as pd

from labelsim.agents.protocol import NO_FEEDBACK, TRIAL
from labelsim.agents.tasks import TaskSet
from labelsim.compiled import kernel, unchecked
from labelsim.logs.attached import attach
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Contest
from labelsim.sim.blocks import Programme
from labelsim.sim.people import Person

MAX_JUDGMENTS = 100_000_000
_PART = 2**14
# Columns of one type share an array, because each argument of a compiled call costs time.
_TASK, _WORKER, _TRIAL, _MARK = range(4)
"""A row's mark is twice its stretch's, plus one if it gave feedback."""
_ANSWER, _TIME, _DURATION = range(3)


class Ledger:
    def __init__(self, rules: Contest, tasks: TaskSet, workers: int, expected: int) -> None:
        self.tasks = tasks
        self.binary = rules.response == "binary"
        self.rows = 0
        self.last_answer = 0.0
        self.key = np.zeros((len(tasks), 2), np.float32)
        """Per task: its truth and whether it is scored, both 0 for production tasks."""
        self.key[tasks.production :, 0] = tasks.truth[tasks.production :]
        self.key[tasks.production :, 1] = 1
        self.tallies = np.zeros((workers, 2))
        self._reserve(expected)

    def _reserve(self, rows: int) -> None:
        # Memory that is never written to costs nothing, so room is cheap.
        self.room = rows
        self.numbers = np.empty((4, rows), np.int32)
        self.measures = np.empty((3, rows))
        self.arrays = self.key, self.tallies, self.numbers, self.measures
        page = np.empty(0, TRIAL)
        self._record = unchecked(_record, self.arrays, page, bool, int, int, int, int, float, float)

    def record(self, person: Person, page: np.ndarray, now: float) -> float:
        """Enter an answered page that began at `now`, and return the seconds that it takes."""
        first, stretch, length = self.rows, person.stretch, len(page)
        if first + length > self.room:
            self._grow(first + length)
        seconds, gold_trials, person.score = self._record(
            page, self.binary, first, person.worker, person.trials,
            stretch.mark, stretch.miss_weight, now,
        )  # fmt: skip
        if gold_trials < 0:
            raise _impossible_answer(person)
        person.trials += length
        person.gold_trials += gold_trials
        self.rows += length
        if now + seconds > self.last_answer:
            self.last_answer = now + seconds
        return seconds

    def record_visits(self, people: list[Person], visits: np.ndarray, pages: np.ndarray) -> None:
        """Enter the first pages of several people, and set how each visit went."""
        if self.rows + len(pages) > self.room:
            self._grow(self.rows + len(pages))
        mark, miss_weight = people[0].stretch.mark, people[0].stretch.miss_weight
        _record_visits(*self.arrays, pages, visits, self.binary, self.rows, mark, miss_weight)
        results = (visits["end"] - visits["first"], visits["gold_trials"], visits["score"])
        for person, trials, gold_trials, score in zip(
            people, *(r.tolist() for r in results), strict=True
        ):
            if gold_trials < 0:
                raise _impossible_answer(person)
            person.trials, person.gold_trials, person.score = trials, gold_trials, score
        self.rows += len(pages)
        self.last_answer = max(
            self.last_answer, float((visits["arrival"] + visits["seconds"]).max())
        )

    def _grow(self, rows: int) -> None:
        if rows > MAX_JUDGMENTS:
            raise ScenarioError(f"the contest passed {MAX_JUDGMENTS:,} judgments; make it smaller")
        kept, filled = (self.numbers, self.measures), np.s_[:, : self.rows]
        self._reserve(2 * rows)
        self.numbers[filled], self.measures[filled] = (old[filled] for old in kept)

    def close(self, counted: np.ndarray, programme: Programme) -> pd.DataFrame:
        """The judgment table, with only the workers that `counted` marks."""
        rows = self.rows
        if not counted.all():
            rows = _keep(counted, self.numbers, self.measures, rows)
        task, worker, trial, mark = self.numbers[:, :rows]
        answer, time, duration = self.measures[:, :rows]
        columns = {
            "task": task,
            "worker": worker,
            "label": (answer > 0.5).view(np.int8),
            "probability": answer,
            "truth": _look_up(self.tasks.truth, task, np.float32),
            "gold": task >= self.tasks.production,
            "feedback": (mark.astype(np.int8) & 1).view(bool),
            "trial": trial,
            "time": time,
            "duration": duration,
        }
        if self.binary:
            del columns["probability"]
        if programme.blocks:
            columns |= programme.columns(mark >> 1)
        if self.tasks.period is not None:
            columns["period"] = self.tasks.period[task]
        table = pd.DataFrame(columns, copy=False)
        if assistant := programme.scenario.assistant:
            self._add_scores(table, assistant.show)
        return table

    def _add_scores(self, table: pd.DataFrame, shown: bool) -> None:
        """As in a real log, tasks with a score and no answer ride along with the table."""
        tasks, task = self.tasks, table["task"].to_numpy()
        assert tasks.score is not None
        table["score"], table["shown"] = _look_up(tasks.score, task, np.float64), shown
        votes = np.bincount(task, minlength=len(tasks))[: tasks.production]
        if len(left := np.flatnonzero(votes == 0).astype(np.int32)):
            about = {"task": left, "truth": tasks.truth[left].astype(np.float32), "gold": False}
            attach(table, "unanswered", pd.DataFrame(about | {"score": tasks.score[left]}))


def _impossible_answer(person: Person) -> ScenarioError:
    return ScenarioError(f"crowd.{person.group}: its model must set page['answer'] between 0 and 1")


@kernel()
def _record(
    key: np.ndarray,
    tallies: np.ndarray,
    numbers: np.ndarray,
    measures: np.ndarray,
    page: np.ndarray,
    binary: bool,
    first: int,
    worker: int,
    trials: int,
    mark: int,
    miss_weight: float,
    now: float,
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
        weight = key[task, 1] + key[task, 0] * (miss_weight - 1)
        error = answer - key[task, 0]
        earned += weight * (1 - error * error)
        possible += weight
        gold_trials += key[task, 1] > 0
        seconds += trial["duration"]
        numbers[_TASK, row] = task
        numbers[_WORKER, row] = worker
        numbers[_TRIAL, row] = trials + i + 1
        measures[_ANSWER, row] = answer
        measures[_TIME, row] = now + seconds
        measures[_DURATION, row] = trial["duration"]
        numbers[_MARK, row] = 2 * mark + (trial["feedback"] != NO_FEEDBACK)
    tallies[worker, 0], tallies[worker, 1] = earned, possible
    return seconds, gold_trials if valid else -1, earned / possible


@kernel()
def _record_visits(
    key: np.ndarray,
    tallies: np.ndarray,
    numbers: np.ndarray,
    measures: np.ndarray,
    pages: np.ndarray,
    visits: np.ndarray,
    binary: bool,
    first: int,
    mark: int,
    miss_weight: float,
) -> None:
    for i in range(len(visits)):
        visit = visits[i]
        page = pages[visit["first"] : visit["end"]]
        visit["seconds"], visit["gold_trials"], visit["score"] = _record(
            key, tallies, numbers, measures, page, binary, first + visit["first"], visit["worker"],
            visit["trials"], mark, miss_weight, visit["arrival"],
        )  # fmt: skip


@kernel()
def _keep(counted: np.ndarray, numbers: np.ndarray, measures: np.ndarray, rows: int) -> int:
    kept = np.uint64(0)
    for row in range(rows):
        if counted[numbers[_WORKER, row]]:
            for column in range(4):
                numbers[column, kept] = numbers[column, row]
            for column in range(3):
                measures[column, kept] = measures[column, row]
            kept += np.uint64(1)
    return np.int64(kept)  # type: ignore[return-value]


def _look_up(values: np.ndarray, places: np.ndarray, kind: type) -> np.ndarray:
    """`values[places]`, in parts, because NumPy makes a 64-bit copy of `places`."""
    values = values.astype(kind)
    found = np.empty(len(places), values.dtype)
    for first in range(0, len(places), _PART):
        part = slice(first, first + _PART)
        values.take(places[part], out=found[part], mode="clip")
    return found
