"""The fitted crowd of a log with many classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.classes import ambiguity
from labelsim.crowd.classes.cells import with_truths
from labelsim.crowd.classes.fitting import JointFit
from labelsim.crowd.classes.recalibration import recalibrated
from labelsim.crowd.classes.selection import read_truths
from labelsim.crowd.selection import Reading, as_read


@dataclass(frozen=True, repr=False, eq=False)
class ClassModel:
    """Workers, the shares of the classes and any model's scores are learned together.

    Tasks and classes go by their numbers in `answers`. The workers' tables are those of Dawid and
    Skene (1979), with a prior from the crowd.
    """

    given: Answers
    reading: Reading
    """What the gold, if any, was taken for."""
    probability: np.ndarray
    """Tasks x classes: for a production task with these answers and score. NaN with neither."""
    trusted: np.ndarray
    """Per task: whether its truth was learned from."""
    correlation: float
    """Of a task's answers, given its class."""
    score_skill: float
    """From 0 for useless or absent scores to 1 for perfect ones."""

    @classmethod
    def fit(cls, given: Answers) -> "ClassModel":
        reading = read_truths(given, given.gold_truth, given.gold_marked)
        answers = as_read(given, reading)
        # Truths that were picked for their outcome would misjudge the crowd.
        truth = np.full_like(given.gold_truth, UNKNOWN)
        if reading in (Reading.GOLD, Reading.REVIEWS):
            truth = given.gold_truth
        if read_truths(given, given.review_truth, marked=False) is not Reading.CORRECTIONS:
            truth = np.maximum(truth, given.review_truth)
        fit = JointFit(answers, truth)
        fit.learn()
        correlation = ambiguity.correlation(fit.workers, fit.prior())
        probability = recalibrated(*fit.probability(correlation), truth, answers.gold, fit.stream)
        probability[~fit.has_evidence] = np.nan
        return cls(given, reading, probability, truth != UNKNOWN, correlation, fit.score_skill())

    def __repr__(self) -> str:
        return f"<ClassModel of {self.given.classes} classes and {self.given.tasks:,} tasks>"

    @cached_property
    def answers(self) -> Answers:
        """The answers as given, but with bare truths as reviews if they were read so."""
        return as_read(self.given, self.reading)

    @cached_property
    def belief(self) -> np.ndarray:
        """Tasks x classes: a task's truth where gold or a review gives it, else its probability."""
        return with_truths(self.probability.copy(), self.given.known_truth)
