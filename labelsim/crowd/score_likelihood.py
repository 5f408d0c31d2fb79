"""How a task's class and signal show in a model's score, and how its suggestion moves people.

The chance of each bin of scores is tilted by the class, which is the model's skill, and by the
signal, which is how far it is misled by what misleads people. Those who are shown its label move
the task's signal toward it. All this is fitted together with the stream's mixture.
"""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from labelsim.crowd.groups import Groups
from labelsim.crowd.likelihood import SIGNALS
from labelsim.crowd.scores import ScoreCells

SKILL, SKILL_SPREAD = 1.5, 1.5
"""The prior of the class's log-odds per normal quantile of the score."""
SKILL_BEND, BEND_LENGTH = 0.8, 1.0
"""The deviation of those log-odds from a straight line, and over how many quantiles it bends."""
OVERLAP, OVERLAP_SPREAD = 0.1, 0.15
"""The prior of the tilt per unit of signal."""
SHARE_SPREAD = 1.5
"""Of the logarithm of each bin's share, beside those tilts."""
PULL, PULL_SPREAD, PULL_BLUR = 1.0, 0.9, 0.5
"""How far a suggestion moves the signal: its median, the deviation of its logarithm, and how much
it differs between tasks."""
_STEP = 1e-4
_STATES = 2 * len(SIGNALS)


class ScoreLikelihood:
    """Parameters are standard normal under the prior. The first is the suggestion's pull."""

    def __init__(self, cells: ScoreCells) -> None:
        self.pushes, self.bins = cells.pushes, len(cells.shares) + 1
        quantile, positive = cells.quantiles, np.repeat([0.0, 1.0], len(SIGNALS))
        by_class, by_signal = np.outer(quantile, positive), np.outer(quantile, np.tile(SIGNALS, 2))
        kernel = np.exp(-0.5 * ((quantile[:, None] - quantile) / BEND_LENGTH) ** 2)
        bends = SKILL_BEND * np.linalg.cholesky(kernel + 1e-6 * np.eye(len(quantile)))
        self.centre = np.log(cells.shares)[:, None] + SKILL * by_class + OVERLAP * by_signal
        self.design = np.dstack(
            [
                np.zeros_like(by_class),
                SKILL_SPREAD * by_class,
                OVERLAP_SPREAD * by_signal,
                bends[:, None] * positive[:, None],
                SHARE_SPREAD * np.eye(len(quantile))[:, None].repeat(_STATES, axis=1),
            ]
        )
        """Bins x states x parameters: the slopes of the bins' logits."""
        self.parameters = self.design.shape[2]

    def at(self, parameters: np.ndarray) -> "ScoreModels":
        return ScoreModels(self, parameters)


class ScoreModels:
    """The models that rows of parameters stand for."""

    def __init__(self, form: ScoreLikelihood, parameters: np.ndarray) -> None:
        self.form, self.parameters = form, parameters
        chances = softmax(form.centre + np.tensordot(parameters, form.design, (1, 2)), axis=1)
        self.chances = np.insert(chances, 0, 1, axis=1)
        """Rows x bins x states, beginning with the certainty of having no score."""

    @cached_property
    def moves(self) -> np.ndarray:
        """Rows x pushes x SIGNALS x SIGNALS: where people's signal goes, from their own."""
        pull = PULL * np.exp(PULL_SPREAD * self.parameters[:, :1])
        target = SIGNALS + (pull * self.form.pushes[1:])[:, :, None]
        moves = softmax(-0.5 * ((SIGNALS - target[..., None]) / PULL_BLUR) ** 2, axis=3)
        return np.insert(moves, 0, np.eye(len(SIGNALS)), axis=1)

    def likelihood(self, groups: Groups) -> np.ndarray:
        """Rows x groups x states: the chance of each group's answers and score."""
        push, place = np.divmod(groups.cell, self.form.bins)
        likelihood = self.chances[:, place]
        for number in range(len(self.form.pushes)):
            own = groups.likelihood[push == number].reshape(-1, len(SIGNALS))
            moved = own @ self.moves[:, number].mT if number else own[None]
            likelihood[:, push == number] *= moved.reshape(len(moved), -1, _STATES)
        return likelihood

    def gradient(self, groups: Groups, states: np.ndarray, joint: np.ndarray) -> np.ndarray:
        """Rows x groups x parameters, of each group's log-chance, the sum of `joint`'s states."""
        place, chance = groups.cell % self.form.bins, joint.sum(axis=2, keepdims=True)
        usual = np.einsum("rbs,bsp->rsp", self.chances[:, 1:], self.form.design, optimize=True)
        posterior, gradient = joint / chance, np.zeros((*joint.shape[:2], self.form.parameters))
        for number, design in enumerate(self.form.design, start=1):
            gradient[:, place == number] = posterior[:, place == number] @ (design - usual)
        if len(self.form.pushes) > 1:
            harder = self.form.at(self.parameters + _STEP * np.eye(1, self.form.parameters))
            changed = harder.likelihood(groups) @ states[:, :, None]
            gradient[..., :1] = np.log(changed / chance) / _STEP
        return gradient

    def by_cell(self, states: np.ndarray) -> np.ndarray:
        """Rows x cells x states: the chance of each bin, class and signal as people gave it."""
        joint = (self.chances * states[:, None]).reshape(len(states), 1, -1, len(SIGNALS))
        return (joint @ self.moves).reshape(len(states), -1, _STATES)
