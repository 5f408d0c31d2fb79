"""A log as the fit sees it: a sample of answers, each with what its worker had met before."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from labelsim.agents.protocol import NO_FEEDBACK
from labelsim.agents.signal_detection import SignalDetectionSettings
from labelsim.crowd.answers import UNKNOWN, IndexedLog, offsets
from labelsim.crowd.model import CrowdModel
from labelsim.crowd.scores import suggests_yes
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import MAX_MISS_WEIGHT

DEFAULTS = SignalDetectionSettings()
MOST_ANSWERS = 45_000
# Beyond this, another task says more than another answer to the same one.
ENOUGH_VOTES = 20


@dataclass(frozen=True)
class History:
    """Every trial of the sampled workers, each worker's together and in order."""

    starts: np.ndarray
    """Per worker."""
    places: np.ndarray
    """Per sampled answer: its trial."""
    feedback: np.ndarray
    suggestion: np.ndarray
    pay: np.ndarray
    """The logarithm of the miss weight."""
    recent: np.ndarray
    """The mean of the worker's recent evidence, per unit of sensitivity."""

    @cached_property
    def taught(self) -> bool:
        return bool((self.feedback != NO_FEEDBACK).any())

    @cached_property
    def novelty(self) -> np.ndarray:
        """How many times the usual length a step would be."""
        lessons = np.cumsum(np.append(0, self.feedback != NO_FEEDBACK))
        earlier = lessons[:-1] - np.repeat(lessons[self.starts[:-1]], np.diff(self.starts))
        return 1 + DEFAULTS.feedback_novelty / np.sqrt(earlier + 1)


@dataclass(frozen=True)
class Pilot:
    """The sampled answers. Their tasks and workers are numbered afresh."""

    log: IndexedLog
    table: pd.DataFrame
    draws: Draws
    rows: np.ndarray
    """Where each stands among `log.answers`."""
    task: np.ndarray
    worker: np.ndarray
    truth: np.ndarray
    """Per task: 0, 1 or UNKNOWN."""
    tasks: np.ndarray
    """Per task: its number in `log`."""
    model: CrowdModel | None
    """Of the whole log, for the classes of tasks without a truth, if there are any."""

    @cached_property
    def value(self) -> np.ndarray:
        return self.log.answers.value[self.rows]

    @cached_property
    def yes(self) -> np.ndarray:
        """The `label`, which a log may have asked for apart from the slider."""
        return self.table["label"].to_numpy(bool)[self.log.table_rows[self.rows]]

    @cached_property
    def workload(self) -> np.ndarray:
        return np.bincount(self.worker)

    @cached_property
    def votes(self) -> np.ndarray:
        return np.bincount(self.task)

    @cached_property
    def seems_positive(self) -> np.ndarray:
        """Per task: its truth, or failing that the majority's answer."""
        majority = np.bincount(self.task, self.yes) > self.votes / 2
        return np.where(self.truth == UNKNOWN, majority, self.truth == 1)

    @cached_property
    def order(self) -> np.ndarray | None:
        """The log's `trial` or `time`, whichever has fewer blanks."""
        given = [self.table[name] for name in ("trial", "time") if name in self.table]
        return min(given, key=lambda column: column.isna().sum()).to_numpy() if given else None

    @cached_property
    def shown(self) -> np.ndarray:
        """Per answer of the whole log: whether the worker was then shown the truth."""
        if "feedback" not in self.table:
            return np.zeros(len(self.table), bool)
        known = self.log.truth[self.log.answers.task] != UNKNOWN
        return self.table["feedback"].to_numpy(bool)[self.log.table_rows] & known

    @cached_property
    def advice(self) -> np.ndarray:
        """Per answer of the whole log: 1 where the model says yes, -1 no, and 0 without a score."""
        answers = self.log.answers
        if answers.score is None:
            return np.zeros(len(answers.task))
        return (np.where(suggests_yes(answers.score), 1.0, -1.0) * ~np.isnan(answers.score))[
            answers.task
        ]

    @cached_property
    def suggestion(self) -> np.ndarray:
        """The same, and 0 wherever the worker did not see it."""
        return self.advice * (0 if self.log.answers.shown is None else self.log.answers.shown)

    @cached_property
    def pay(self) -> np.ndarray:
        """Per answer of the whole log: the logarithm of its miss weight, and 0 without one."""
        if "miss_weight" not in self.table:
            return np.zeros(len(self.table))
        weight = self.table["miss_weight"].to_numpy(float)[self.log.table_rows]
        return np.log(np.where((weight > 0) & (weight <= MAX_MISS_WEIGHT), weight, 1))

    @cached_property
    def misled(self) -> np.ndarray:
        """(No, yes) class x task: how far the model errs if the task is of that class.

        A standard normal rank within the class, and 0 for a task without a score.
        """
        misled, answers = np.zeros((2, len(self.tasks))), self.log.answers
        if answers.score is None:
            return misled
        score = answers.score[self.tasks]
        scored = ~np.isnan(score)
        for truth, side in enumerate((-1, 1)):
            own = np.sort(score[scored & (self.seems_positive == truth)])
            places = sum(np.searchsorted(own, score[scored], end) for end in ("left", "right"))
            misled[truth, scored] = -side * ndtri((places / 2 + 0.5) / (len(own) + 1))
        return misled

    @cached_property
    def history(self) -> History:
        answers, truth = self.log.answers, self.log.truth
        if self.order is None:
            # A file's own order may be by class, which nobody met.
            when = self.draws.stream("order").random(len(answers.task))
        else:
            when = self.order[self.log.table_rows]
        played = np.flatnonzero(np.isin(answers.worker, answers.worker[self.rows]))
        played = played[
            np.lexsort((self.log.table_rows[played], when[played], answers.worker[played]))
        ]
        task = answers.task[played]
        places = np.zeros(len(answers.task), int)
        places[played] = np.arange(len(played))
        counts = np.bincount(answers.worker[played])
        starts = offsets(counts[counts > 0])
        looks = np.where(truth == UNKNOWN, answers.yes_share, truth)[task] - 0.5
        worker = answers.worker[played]
        before = pd.Series(looks).groupby(worker).shift(fill_value=0.0).groupby(worker)
        recent = before.ewm(alpha=DEFAULTS.evidence_rate, adjust=False).mean()
        feedback = np.where(self.shown[played], truth[task], NO_FEEDBACK).astype(np.int8)
        seen = feedback, self.suggestion[played], self.pay[played]
        return History(starts, places[self.rows], *seen, recent.to_numpy(copy=True))


def sample_pilot(table: pd.DataFrame, log: IndexedLog, draws: Draws) -> Pilot:
    model = None
    if (log.truth == UNKNOWN).any():
        # A twin may learn from every truth, so those outside gold count as reviews.
        outside_gold = np.where(log.answers.gold, np.int8(UNKNOWN), log.truth)
        model = CrowdModel.fit(replace(log.answers, review_truth=outside_gold))
        log = replace(log, answers=model.answers)
    rows = np.arange(len(table)) if len(table) <= MOST_ANSWERS else _sample(log, draws)
    tasks, task = np.unique(log.answers.task[rows], return_inverse=True)
    worker = np.unique(log.answers.worker[rows], return_inverse=True)[1]
    return Pilot(log, table, draws, rows, task, worker, log.truth[tasks], tasks, model)


def _sample(log: IndexedLog, draws: Draws) -> np.ndarray:
    """Random tasks, with equal room for positive, negative and unknown ones: positives are rare."""
    answers = log.answers
    votes = answers.votes
    kept_votes = np.minimum(votes, max(ENOUGH_VOTES, MOST_ANSWERS / answers.tasks))
    # Reviews were picked by their answers, and would not stand for their class.
    truth = np.where(answers.review_truth == UNKNOWN, log.truth, UNKNOWN)
    classes = sorted((kept_votes[truth == side].sum(), side) for side in np.unique(truth).tolist())
    chance, room = np.zeros(answers.tasks), float(MOST_ANSWERS)
    for place, (size, side) in enumerate(classes):
        taken = min(size, room / (len(classes) - place))
        chance[truth == side], room = taken / size, room - taken
    chosen = draws.stream("tasks").random(answers.tasks) < chance
    luck = draws.stream("answers").random(len(answers.task))
    return np.flatnonzero(luck < (chosen * kept_votes / votes)[answers.task])
