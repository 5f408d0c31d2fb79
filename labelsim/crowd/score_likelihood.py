"""How a task's class and signal show in a model's score, and how its suggestion moves people.

The chance of each bin of scores is tilted by the class, which is the model's skill, and by the
signal, which is how far it is misled by what misleads people. Those who are shown its label move
the task's signal toward it. All this is fitted together with the stream's mixture.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelsim.crowd.groups import Groups
from labelsim.crowd.likelihood import SIGNALS, smooth_terms
from labelsim.crowd.scores import ScoreCells


class ScorePrior(NamedTuple):
    skill: float
    """The class's log-odds per normal quantile of the score."""
    skill_spread: float
    skill_bend: float
    """The deviation of those log-odds from a straight line."""
    overlap: float
    """The tilt per quantile and unit of signal."""
    overlap_spread: float
    overlap_bend: float


OWN_JUDGE = ScorePrior(1.5, 1.5, 0.8, overlap=0.1, overlap_spread=0.15, overlap_bend=0.4)
ECHO = ScorePrior(0.5, 1.0, 0.5, overlap=0.4, overlap_spread=0.4, overlap_bend=2.5)
"""A model mostly errs in its own way, or mostly repeats the crowd, as one trained on its labels
does. The data weigh the two. Under the first alone, an echo's errors would pass for positives."""
PRIORS = (OWN_JUDGE, ECHO)
QUANTILE_LENGTH, SIGNAL_LENGTH, BEND_TERMS = 1.2, 2.5, 4
"""Over how many quantiles, and how much signal, the tilts bend."""
SHARE_SPREAD = 1.5
"""Of the logarithm of each bin's share, beside those tilts."""
PULL, PULL_SPREAD, PULL_BLUR = 1.0, 0.9, 0.5
"""How far a suggestion moves the signal: its median, the deviation of its logarithm, and how much
it differs between tasks."""
_STEP, _FLOOR = 1e-4, 25
_STATES = 2 * len(SIGNALS)


class ScoreLikelihood:
    """Parameters are standard normal under the prior. The first is the suggestion's pull."""

    def __init__(self, cells: ScoreCells, prior: ScorePrior) -> None:
        self.pushes, self.bins = cells.pushes, len(cells.shares) + 1
        quantile, bends = (
            cells.quantiles[:, None],
            smooth_terms(cells.quantiles, QUANTILE_LENGTH, BEND_TERMS),
        )
        positive, signal = np.repeat([[0], [1]], len(SIGNALS), axis=0), np.tile(SIGNALS, 2)[:, None]
        signal_bends = np.tile(smooth_terms(SIGNALS, SIGNAL_LENGTH, BEND_TERMS), (2, 1))
        terms = [
            (quantile, np.zeros_like(signal)),
            (quantile, prior.skill_spread * positive),
            (bends, prior.skill_bend * positive),
            (quantile, prior.overlap_spread * signal),
            (bends, prior.overlap_bend * signal_bends),
            (np.eye(len(quantile)), np.full_like(signal, SHARE_SPREAD)),
        ]
        self.design = np.dstack([np.kron(by_bin[:, None], by_state) for by_bin, by_state in terms])
        """Bins x states x parameters: the slopes of the bins' logits."""
        self.centre = (
            np.log(cells.shares)[:, None]
            + quantile * (prior.skill * positive + prior.overlap * signal).T
        )
        self.parameters = self.design.shape[2]

    def at(self, parameters: np.ndarray) -> "ScoreModels":
        return ScoreModels(self, parameters)


class ScoreModels:
    """The models that rows of parameters stand for."""

    def __init__(self, form: ScoreLikelihood, parameters: np.ndarray) -> None:
        self.form, self.parameters = form, parameters
        design = form.design.reshape(-1, form.parameters).astype(parameters.dtype, copy=False)
        logits = (parameters @ design.T).reshape(-1, *form.centre.shape)
        logits += form.centre.astype(parameters.dtype)
        self.chances = np.ones((len(logits), form.bins, _STATES), parameters.dtype)
        self.chances[:, 1:] = _softmax(logits)
        """Rows x bins x states, beginning with the certainty of having no score."""

    @cached_property
    def moves(self) -> np.ndarray:
        """Rows x pushes but the first x SIGNALS x SIGNALS: to people's signal, from their own."""
        pull = PULL * np.exp(PULL_SPREAD * self.parameters[:, :1])
        gaps = np.subtract.outer(SIGNALS, SIGNALS).astype(pull.dtype)
        misses = gaps - (pull * self.form.pushes[1:]).astype(pull.dtype)[:, :, None, None]
        return _softmax(misses**2 * (-0.5 / PULL_BLUR**2))

    def likelihood(self, groups: Groups) -> np.ndarray:
        """Rows x groups x states: the chance of each group's answers and score."""
        push, place = np.divmod(groups.cell, self.form.bins)
        likelihood = np.tile(groups.likelihood.reshape(-1, _STATES), (len(self.chances), 1, 1))
        for number in np.unique(push[push > 0]):
            own = groups.likelihood[push == number].reshape(-1, len(SIGNALS))
            moved = own @ self.moves[:, number - 1]
            likelihood[:, push == number] = moved.reshape(len(moved), -1, _STATES)
        likelihood *= self.chances.take(place, axis=1)
        return likelihood

    def gradient(self, groups: Groups, states: np.ndarray, joint: np.ndarray) -> np.ndarray:
        """Rows x groups x parameters, of each group's log-chance, the sum of `joint`'s states."""
        place, chance = groups.cell % self.form.bins, joint.sum(axis=2, keepdims=True)
        usual = (self.chances[:, 1:].transpose(2, 0, 1) @ self.form.design.swapaxes(0, 1)).swapaxes(
            0, 1
        )
        posterior = joint * ((place > 0)[:, None] / chance)
        gradient = posterior @ -usual
        for number in np.unique(place[place > 0]):
            own = np.flatnonzero(place == number)
            gradient[:, own] += posterior.take(own, axis=1) @ self.form.design[number - 1]
        if len(self.form.pushes) > 1:
            harder = self.form.at(self.parameters + _STEP * np.eye(1, self.form.parameters))
            changed = harder.likelihood(groups) @ states[:, :, None]
            gradient[..., :1] = np.log(changed / chance) / _STEP
        return gradient

    def by_cell(self, states: np.ndarray) -> np.ndarray:
        """Rows x cells x states: the chance of each bin, class and signal as people gave it."""
        joint = self.chances * states.astype(self.chances.dtype)[:, None]
        moved = joint.reshape(len(states), 1, -1, len(SIGNALS)) @ self.moves.mT
        return np.hstack([joint, moved.reshape(len(states), -1, _STATES)])


def _softmax(logits: np.ndarray) -> np.ndarray:
    """In place, along the last axis but one. The floor keeps clear of slow denormal numbers."""
    logits -= logits.max(axis=-2, keepdims=True)
    np.exp(np.maximum(logits, -_FLOOR, out=logits), out=logits)
    logits /= logits.sum(axis=-2, keepdims=True)
    return logits
