"""The posterior of the production stream, and what it says of any task's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit, softmax

from labelsim.crowd.groups import Groups, mean_signal
from labelsim.crowd.mixture import fit_mixture
from labelsim.crowd.score_likelihood import PRIORS, ScoreLikelihood
from labelsim.crowd.scores import ScoreCells

MOST_OF_RARER_SIDE = 100
"""However long, the stream counts as no more than this many tasks on the rarer side of zero, or
a slight misfit in the classes' shapes would pass for knowledge of the prevalence."""
ANCHORING_TRUTHS = 10
"""Of each class. With fewer, the classes are told apart by their signals alone."""
SHIFT_DOUBT, SLOPE_DOUBT = 0.3, 0.1
"""Added to each draw's log-odds for what the model leaves out, such as a drifting criterion."""
FEWEST_DRAWS = 40
"""Reweighted draws must be worth so many."""
_LIMIT = 20


@dataclass(frozen=True)
class Stream:
    draws: np.ndarray
    """Draws x cells x classes x SIGNALS: the joint distribution of a production task's score, class
    and signal. Cell 0 leaves the score out, and is the only one where there are no scores."""
    states: np.ndarray
    """Cells x classes x SIGNALS: the one distribution that probabilities are taken from."""

    @property
    def prevalence(self) -> float:
        """Among further tasks of this stream."""
        return float(self.states[0, 1].sum())

    def blended(self, other: "Stream", share: float) -> "Stream":
        """A posterior in which `other` has that share."""
        states = (1 - share) * self.states + share * other.states
        return Stream(self.widened(other, share).draws, states)

    def widened(self, other: "Stream", share: float) -> "Stream":
        """The same probabilities, with intervals that allow for `other`."""
        theirs = np.diff(np.floor(share * np.arange(len(self.draws) + 1))) > 0
        return Stream(np.where(theirs[:, None, None, None], other.draws, self.draws), self.states)

    def reweighted(self, before: Groups, after: Groups) -> "Stream | None":
        """With the probabilities that follow if the stream shows `after` in place of `before`.

        This is importance sampling, so it gives None if the posterior moves too far.
        """
        draws = self.draws[:, 0].reshape(len(self.draws), -1)
        old, new = (
            np.log(draws @ groups.likelihood.reshape(-1, draws.shape[1]).T) @ groups.tasks
            for groups in map(_discounted, (before, after))
        )
        weights = softmax(new - old)
        states = (weights @ draws).reshape(self.states.shape)
        return Stream(self.draws, states) if weights @ weights < 1 / FEWEST_DRAWS else None

    def log_odds(self, likelihood: np.ndarray, cell: np.ndarray | None = None) -> np.ndarray:
        """Per task, from tasks x classes x SIGNALS."""
        states = self.states.astype(np.float32)
        if cell is None:
            no, yes = (likelihood[:, side] @ states[0, side] for side in (0, 1))
        else:
            no, yes = np.einsum("tcs,tcs->ct", likelihood, states[cell])
        return (np.log(yes, dtype=float) - np.log(no, dtype=float)).clip(-_LIMIT, _LIMIT)

    def chances(self, groups: Groups) -> np.ndarray:
        """Draws x groups: the share of each group that is positive."""
        no, yes = np.einsum("dgcs,gcs->cdg", self.draws[:, groups.cell], groups.likelihood)
        chances = (yes / (no + yes)).clip(1e-9, 1 - 1e-9)
        shift, slope = np.random.default_rng(0).standard_normal((2, len(chances), 1))
        usual = logit(chances.mean(axis=0)).clip(-4, 4)
        return expit(logit(chances) + SHIFT_DOUBT * shift + SLOPE_DOUBT * slope * usual)


def fit_stream(
    stream: Groups, gold: Sequence[Groups], reviewed: Sequence[Groups], cells: ScoreCells | None
) -> Stream:
    """`stream` has every production task. The others have the negatives, then the positives."""
    stream = _discounted(stream)
    if min((reviewed[side] + gold[side]).tasks.sum() for side in (0, 1)) < ANCHORING_TRUTHS:
        stream = stream.by_signal()
    seen, picked = stream, stream.blank()
    for side in (0, 1):
        # A review was picked for its answers or score, and gold for its class.
        seen += reviewed[side].of_class(side) + gold[side].of_class(side)
        picked += reviewed[side] + gold[side].blank().of_class(side)
    scores = [ScoreLikelihood(cells, prior) for prior in PRIORS] if cells else []
    draws = fit_mixture(seen, picked, scores)
    states = draws.mean(axis=0)
    return Stream(draws, _rising(states, len(cells.shares)) if cells else states)


def _rising(states: np.ndarray, bins: int) -> np.ndarray:
    """Pool the bins in which a safer score would make a task likelier to be positive.

    Least is known of the outermost bins, so the mean of the draws turns back there.
    """
    by_class = states[1 : bins + 1].sum(axis=2, dtype=float)
    shares = by_class.sum(axis=1)
    positive = isotonic_regression(by_class[:, 1] / shares, weights=shares).x
    scale = np.column_stack([1 - positive, positive]) * shares[:, None] / by_class
    by_push = states.reshape(-1, bins + 1, *states.shape[1:]).copy()
    by_push[:, 1:] *= scale[:, :, None]
    return by_push.reshape(states.shape)


def _discounted(stream: Groups) -> Groups:
    yes_side = stream.tasks @ (mean_signal(stream.likelihood) > 0)
    rarer_side = min(yes_side, stream.tasks.sum() - yes_side)
    return stream.weighing(1 / (1 + rarer_side / MOST_OF_RARER_SIDE))
