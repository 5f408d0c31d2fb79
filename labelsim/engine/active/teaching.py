"""Turning the crowd's answers so far into a learner's labels."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from labelsim.analysis.active.learner import Learner
from labelsim.analysis.crowds import everyone
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.averages import MEAN
from labelsim.analysis.methods.protocol import Method
from labelsim.analysis.metrics import decide
from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.schema import Scenario

_ANSWER = np.dtype(
    [("task", np.int32), ("worker", np.int32), ("value", np.float64), ("truth", np.int8)]
)


class Teacher(Protocol):
    def hear(self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray) -> None:
        """Take in a page. `truth` is 0 or 1 on gold, and -1 on production tasks."""

    def label(self, learner: Learner) -> None:
        """Fill in the learner's labels."""


def teaching_method(scenario: Scenario) -> str:
    """The aggregation whose labels the learner is taught."""
    assert scenario.active is not None
    named = scenario.active.method
    if named is not None and named not in METHODS:
        raise ScenarioError(f"active.method: {unknown('method', named, METHODS.names())}")
    candidates = scenario.labels.methods if named is None else [named]
    for method in candidates:
        if scenario.contest.response == "probability" or not METHODS[method].needs_slider:
            return method
    raise ScenarioError(
        f"active.method: {candidates[0]!r} needs a slider; choose another, or set "
        'contest.response = "probability"'
    )


def teacher_for(scenario: Scenario, tasks: int, scores: np.ndarray | None) -> Teacher:
    """`tasks` counts the gold too, and `scores` are the assistant's."""
    method = METHODS[teaching_method(scenario)]
    if method is MEAN:
        return RunningMean(scenario, tasks)
    return Refitting(scenario, tasks, method, scores)


class RunningMean:
    """A plain mean ignores the other tasks, so a round need not go over every answer again."""

    def __init__(self, scenario: Scenario, tasks: int) -> None:
        self.threshold = scenario.threshold
        self.totals, self.votes = np.zeros((2, tasks))

    def hear(self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray) -> None:
        self.totals[tasks] += answers
        self.votes[tasks] += 1

    def label(self, learner: Learner) -> None:
        rows = learner.queried[: learner.asked]
        means = self.totals[rows] / np.maximum(self.votes[rows], 1)
        learner.labels[: learner.asked] = decide(means, self.threshold)


class Refitting:
    """Any method, fitted afresh each round: every new gold answer can change earlier labels."""

    def __init__(
        self, scenario: Scenario, tasks: int, method: Method, scores: np.ndarray | None
    ) -> None:
        self.scenario, self.tasks, self.method, self.scores = scenario, tasks, method, scores
        self.pages: list[np.ndarray] = []

    def hear(self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray) -> None:
        page = np.empty(len(tasks), _ANSWER)
        page["task"], page["worker"], page["value"], page["truth"] = tasks, worker, answers, truth
        # As bytes, which NumPy joins and reorders many times faster than records.
        self.pages.append(page.view(f"V{_ANSWER.itemsize}"))

    def label(self, learner: Learner) -> None:
        raw = np.concatenate(self.pages)
        self.pages = [raw[raw.view(_ANSWER)["task"].argsort(kind="stable")]]
        given, rules = self.pages[0].view(_ANSWER), self.scenario.contest
        starts_task = np.diff(given["task"], prepend=-1) > 0
        worker_numbers = (np.bincount(given["worker"]) > 0).cumsum(dtype=np.int32) - 1
        answers = Answers(
            task=starts_task.cumsum(dtype=np.int32) - 1,
            worker=worker_numbers[given["worker"]],
            value=given["value"].copy(),
            slider=rules.response == "probability",
            gold_truth=given["truth"][starts_task],
            workers=int(worker_numbers[-1]) + 1,
            review_truth=np.full(np.count_nonzero(starts_task), UNKNOWN, np.int8),
        )
        if self.scores is not None and (assistant := self.scenario.assistant):
            score = self.scores[given["task"][starts_task]]
            answers = replace(answers, score=score, shown=np.full(len(given), assistant.show))
        estimate = self.method.estimate(answers, everyone(answers))
        probability = np.zeros(self.tasks)
        probability[given["task"][starts_task]] = estimate.probability[0]
        rows = learner.queried[: learner.asked]
        learner.labels[: learner.asked] = decide(probability[rows], self.scenario.threshold)
