"""The fitted crowd: one object that labels tasks, measures workers and estimates the stream."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.evidence import Evidence, weigh_evidence
from labelsim.crowd.face_value import at_face_value, is_unchecked
from labelsim.crowd.groups import Groups, group_tasks
from labelsim.crowd.scores import ScoreCells, score_cells
from labelsim.crowd.selection import Reading, Selection, as_read, contradicts, infer_selection
from labelsim.crowd.stream import ANCHORING_TRUTHS, Stream, fit_stream
from labelsim.crowd.worker_measures import WorkerMeasures

ADDED = 0.3
"""The chance that clear gold was added to the stream, and not taken out of it. The answers cannot
tell, so it only widens the intervals."""


@dataclass(frozen=True, repr=False, eq=False)
class CrowdModel:
    """Workers are learned first, from agreement and truths, and then the stream that they met.

    Tasks and workers go by their numbers in `answers`.

    >>> model = CrowdModel.fit(index_log(log).answers)
    >>> model.probability, model.ask(workers=[0, 3], values=[1, 1])
    """

    given: Answers
    reading: Reading
    """What the gold, if any, was taken for."""
    evidence: Evidence
    stream: Stream
    cells: ScoreCells | None = None
    """A model's scores, if they tell anything."""

    @classmethod
    def fit(cls, answers: Answers, evidence: Evidence | None = None) -> "CrowdModel":
        """`evidence` may come from workers who were learned already."""
        evidence, selection = _weigh(answers, evidence)
        stream = _fit_stream(answers, evidence, selection)
        model = cls(answers, selection.reading, evidence, stream)
        if answers.score is not None and (cells := score_cells(answers, model.probability)):
            stream = _fit_stream(answers, evidence, selection, cells)
            return replace(model, stream=stream, cells=cells)
        return model

    def __repr__(self) -> str:
        return f"<CrowdModel of {self.given.workers:,} workers and {self.given.tasks:,} tasks>"

    @cached_property
    def answers(self) -> Answers:
        """The answers as given, but with bare truths as reviews if they were read so."""
        return as_read(self.given, self.reading)

    @cached_property
    def unchecked(self) -> bool:
        """Whether hardly anything checks the answers, which are then taken at face value."""
        return not self.uses_score and is_unchecked(self.answers)

    @property
    def uses_score(self) -> bool:
        return self.cells is not None

    @cached_property
    def score_auc(self) -> float:
        """The chance that a positive task outscores a negative one. NaN if the score is unused."""
        if self.cells is None:
            return np.nan
        by_bin = self.stream.states[1 : len(self.cells.shares) + 1].sum(axis=2)
        negative, positive = (by_bin / by_bin.sum(axis=0)).T
        auc = float(positive @ (negative.cumsum() - negative / 2))
        return 1 - auc if self.cells.reversed else auc

    @cached_property
    def score_evidence(self) -> np.ndarray:
        """Per task: how far a model's score moves the log-odds that its answers give."""
        if self.cells is None:
            return np.zeros(self.given.tasks)
        likelihood, place = self.evidence.likelihood, self.cells.place
        below, above = (
            self.stream.log_odds(likelihood, self.cells.cell(whole))
            for whole in (np.floor(place), np.ceil(place))
        )
        return below + place % 1 * (above - below) - self.stream.log_odds(likelihood)

    @cached_property
    def probability(self) -> np.ndarray:
        """Per task: that a production task with these answers and this score is positive.

        NaN for a task with neither.
        """
        odds, alike = self.stream.log_odds(self.evidence.likelihood), self.evidence.pattern
        # Tasks with the very same answers get their mean, whichever folds they fell in.
        odds = (np.bincount(alike, odds) / np.bincount(alike))[alike]
        seen = self.given.votes > 0
        if self.given.score is not None:
            seen |= ~np.isnan(self.given.score)
        probability = np.where(seen, expit(odds + self.score_evidence), np.nan)
        return at_face_value(self.answers, probability) if self.unchecked else probability

    @cached_property
    def belief(self) -> np.ndarray:
        """Per task: its truth where gold or a review gives it, else its probability."""
        truth = self.given.known_truth
        return np.where(truth == UNKNOWN, self.probability, truth)

    @cached_property
    def workers(self) -> WorkerMeasures:
        return WorkerMeasures(self.answers, self.belief)

    def ask(self, workers: ArrayLike, values: ArrayLike) -> float:
        """The probability of a further task to which these workers gave these answers."""
        likelihood = self.evidence.judges.of_new_task(
            np.asarray(workers), np.asarray(values, float)
        )
        return float(expit(self.stream.log_odds(likelihood[None])[0]))

    def draw_classes(self, tasks: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Whether each of these tasks is positive, in one draw from the posterior."""
        drawn = replace(self.stream, states=random.choice(self.stream.draws))
        seen = self.evidence.likelihood[tasks], self.cells.cell()[tasks] if self.cells else None
        shift = drawn.log_odds(*seen) - self.stream.log_odds(*seen)
        return random.random(len(tasks)) < expit(logit(self.belief[tasks]) + shift)

    def updated(self, tasks: ArrayLike, workers: ArrayLike, values: ArrayLike) -> "CrowdModel":
        """The model after more answers, which may be of new tasks and by new workers."""
        return self.fit(self.given.extended(tasks, workers, values))


def _weigh(answers: Answers, evidence: Evidence | None) -> tuple[Evidence, Selection]:
    """The evidence, and how the gold was picked; each bears on the other."""
    gold, marked = answers.gold_truth, answers.gold_marked
    evidence, known = evidence or weigh_evidence(answers, answers.known_truth), gold != UNKNOWN
    # Agreement alone cannot tell a crowd that is right from one that answers in reverse.
    both_classes = np.bincount(gold[known], minlength=2).min() >= ANCHORING_TRUTHS
    # The votes count too, since a fit that is torn between gold and agreement shows neither.
    signs = evidence.signal[known], answers.yes_share[known]
    if both_classes and any(contradicts(sign, gold[known]) for sign in signs):
        turned = weigh_evidence(answers, answers.known_truth, reverse=True)
        mirrored = replace(answers, value=1 - answers.value)
        selection = infer_selection(mirrored, turned, gold, marked)
        if selection.reading is Reading.GOLD:
            return turned, selection
    selection = infer_selection(answers, evidence, gold, marked)
    # Truths that were picked for their outcome would misjudge the workers too.
    if selection.trust == 0 and selection.otherwise is not Reading.REVIEWS and selection.same_votes:
        return weigh_evidence(answers, answers.review_truth), selection
    return evidence, selection


def _fit_stream(
    answers: Answers, evidence: Evidence, selection: Selection, cells: ScoreCells | None = None
) -> Stream:
    """With each truth used as it was picked."""
    cell, nothing = cells.cell() if cells else None, np.full(answers.tasks, UNKNOWN)
    seen = answers.votes > 0 if cell is None else (answers.votes > 0) | (cell > 0)
    production, reviews = seen & ~answers.gold, answers.review_truth

    def grouped(tasks: np.ndarray) -> Groups:
        if cell is None:
            return evidence.groups(tasks)
        return group_tasks(evidence.likelihood, evidence.signal, tasks, cell=cell)

    def fit(tasks: np.ndarray, reviews: np.ndarray, gold: np.ndarray = nothing) -> Stream:
        reviewed, golden = (
            [grouped(seen & (truth == side)) for side in (0, 1)] for truth in (reviews, gold)
        )
        return fit_stream(grouped(tasks), golden, reviewed, cells)

    def unless_gold() -> Stream:
        if selection.otherwise is Reading.REVIEWS:
            return fit(seen, answers.known_truth)
        if selection.otherwise is Reading.CORRECTIONS:
            return fit(seen, reviews)
        apart = fit(production, reviews)
        return fit(seen, reviews).widened(apart, ADDED) if selection.same_votes else apart

    if not production.any():
        return fit(seen, answers.known_truth)
    if selection.trust == 0:
        return unless_gold()
    stream = fit(production, reviews, answers.gold_truth)
    return stream.blended(unless_gold(), 1 - selection.trust) if selection.trust < 1 else stream
