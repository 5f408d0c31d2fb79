"""Active learning inside the contest: the learner chooses tasks, and the crowd labels them."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import simpy

from labelsim.agents.tasks import TaskSet
from labelsim.analysis.active.classifiers import CLASSIFIERS
from labelsim.analysis.active.curve import Curve
from labelsim.engine.active.learners import apply_display, start_curve
from labelsim.engine.active.teaching import Teacher, teacher_for, teaching_method
from labelsim.engine.records import Record
from labelsim.engine.tasks.bundled_tables import with_synthetic_attributes
from labelsim.notes import Note
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.scenarios.schema import Scenario
from labelsim.sim.contest import Outcome, play_contest
from labelsim.sim.routing import ROUTERS, Platform, queued

Process = Generator[simpy.Event, Any, None]

_QUEUED_ROUTINGS = ("fixed", "adaptive")
_BLIND_MODELS = ("signal-detection", "guesser")


def check_steering(scenario: Scenario) -> None:
    active, hide = scenario.active, scenario.display.hide
    if hide != "none" and scenario.tasks.images is not None:
        raise ScenarioError('display.hide hides attributes, which images lack; set it to "none"')
    if active is None:
        if hide == "auto":
            raise ScenarioError(
                'display.hide = "auto" learns from the labels as they come in, so it needs '
                '[active]; active.strategy = "random" keeps the order of tasks random'
            )
        return
    if scenario.contest.routing not in _QUEUED_ROUTINGS:
        raise ScenarioError('with [active], contest.routing must be "fixed" or "adaptive"')
    if active.classifier not in CLASSIFIERS:
        fault = unknown("classifier", active.classifier, CLASSIFIERS.names())
        raise ScenarioError(f"active.classifier: {fault}")
    if active.budget is not None and active.budget <= active.first:
        raise ScenarioError(
            f"active.budget = {active.budget} includes the {active.first} tasks of active.first, "
            "which leaves nothing to query; raise it"
        )
    teaching_method(scenario)


def play_steered(scenario: Scenario, tasks: TaskSet, draws: Draws) -> tuple[Outcome, list[Record]]:
    if not scenario.tasks.from_data:
        tasks = with_synthetic_attributes(tasks, draws)
    apply_display(scenario, tasks, draws)
    records: list[Record] = []
    if scenario.active is None:
        outcome = play_contest(scenario, tasks, draws)
    else:
        curve = start_curve(scenario, tasks, draws)
        teacher = teacher_for(scenario, len(tasks), tasks.score)
        router = partial(Steered, curve=curve, teacher=teacher)
        outcome = play_contest(scenario, tasks, draws, router)
        records += _records(curve, teaching_method(scenario))
    notes = list(outcome.notes)
    if scenario.display.hide != "none" and any(
        group.count and group.model in _BLIND_MODELS for group in scenario.crowd.values()
    ):
        notes.append(Note("Signal-detection people and guessers answer alike whatever is hidden."))
    if scenario.active is not None and not curve.learner.trained:
        notes.append(Note("The labels never held both classes, so no model could be trained."))
    return replace(outcome, notes=notes), records


class Steered:
    """Opens the learner's queries to the crowd, and retrains it once they are all answered."""

    def __init__(
        self, platform: Platform, curve: Curve, teacher: Teacher, queue_all: bool = True
    ) -> None:
        scenario = platform.scenario
        assert scenario.active is not None
        self.clock, self.teacher = platform.clock, teacher
        self.curve, self.learner = curve, curve.learner
        self.retrain_seconds = scenario.active.retrain_seconds
        self.router = queued(ROUTERS[scenario.contest.routing], platform)
        self.unanswered = 0
        self.round_open = self.retraining = False
        if queue_all:
            self._open_round()
        else:
            self.learner.withhold()

    def queue(self, tasks: np.ndarray) -> None:
        self.learner.post(tasks)
        if not self.round_open and not self.retraining:
            self._open_round()

    @property
    def wanting(self) -> bool:
        return self.router.wanting

    def deal(self, worker: int, count: int) -> np.ndarray:
        tasks = self.router.deal(worker, count)
        self.unanswered += len(tasks)
        return tasks

    def observe(
        self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray
    ) -> Process | None:
        self.teacher.hear(worker, tasks, answers, truth)
        self.unanswered -= int(np.count_nonzero(truth < 0))
        upkeep = self.router.observe(worker, tasks, answers, truth)
        return self._follow_up(upkeep) if upkeep is not None or self._round_answered() else None

    def _round_answered(self) -> bool:
        return self.round_open and not self.unanswered and not self.router.wanting

    def _open_round(self) -> None:
        tasks = self.learner.query()
        self.round_open = len(tasks) > 0
        if self.round_open:
            self.router.queue(tasks)

    def _follow_up(self, upkeep: Process | None) -> Process:
        yield from upkeep or ()
        if self._round_answered():
            self.round_open, self.retraining = False, True
            if self.retrain_seconds:
                yield self.clock.timeout(self.retrain_seconds)
            self.teacher.label(self.learner)
            self.learner.retrain()
            self.curve.mark()
            self.retraining = False
            self._open_round()


def _records(curve: Curve, method: str) -> Iterator[Record]:
    if not curve.marks:
        return
    yield from (Record("active", method, *entry) for entry in curve.summary().items())
    points = curve.points()
    for metric, values in curve.at(points).items():
        for labels, value in zip(points.tolist(), values.tolist(), strict=True):
            yield Record("active", method, metric, value, "learning", labels)
