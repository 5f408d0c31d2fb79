"""What an aggregation method is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps

import numpy as np

from labelsim.analysis.crowds import Crowds
from labelsim.crowd.answers import Answers


@dataclass(frozen=True)
class Estimate:
    """A probability per task; from a `Method`, resamples x tasks.

    Only production tasks' values are fit to use: a gold task's may have seen its own truth.
    """

    probability: np.ndarray
    notes: tuple[str, ...] = ()
    """What a user should know, such as a recalibration that could not be fitted."""


@dataclass(frozen=True)
class Method:
    estimate: Callable[[Answers, Crowds], Estimate]
    needs_slider: bool = False
    uses_scores: bool = False
    """Whether it reads `Answers.score`, and so can label a task that nobody answered."""
    many_classes: bool = False
    """Whether it takes more than two classes. Its probabilities then have a last axis of them."""
    nested: Callable[[Answers, list[Crowds]], list[np.ndarray]] | None = None
    """A quicker way to the probabilities of several crowds, each of which holds the one before."""


def datasets(answers: Answers, crowds: Crowds) -> Iterator[Answers]:
    """Each resample's production answers, with every gold answer."""
    for rows in crowds.rows.T:
        kept = answers.on_gold.copy()
        kept[rows] = True
        yield answers.only(kept)


def each_crowd(
    estimate: Callable[[Answers], Estimate],
    needs_slider: bool = False,
    uses_scores: bool = False,
    many_classes: bool = False,
) -> Method:
    """Make a method of a function that labels one dataset.

    It is given each resample's production answers, and every gold answer.
    """

    @wraps(estimate)
    def estimate_all(answers: Answers, crowds: Crowds) -> Estimate:
        if len(crowds.rows) == len(answers.task):
            estimates = [estimate(answers)] * crowds.rows.shape[1]
        else:
            estimates = [estimate(some) for some in datasets(answers, crowds)]
        return Estimate(np.stack([one.probability for one in estimates]), estimates[0].notes)

    return Method(estimate_all, needs_slider, uses_scores, many_classes)
