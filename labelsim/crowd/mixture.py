"""The stream as a mixture of two classes: its prevalence, and the signals that each class gives.

Within a class, the chance of a yes follows a beta distribution, bent by a smooth Gaussian process.
Its tail is heavier than a normal's, because real hard negatives look like positives. Gold shows
each class's signals, the stream their mixture, and a review the class behind a signal.

The posterior is a Laplace approximation around each of several prevalences. Where the data cannot
tell hard negatives from positives, it spreads over all of those, and intervals are wide.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from labelsim.crowd.groups import Groups
from labelsim.crowd.likelihood import SIGNALS, smooth_terms
from labelsim.crowd.score_likelihood import ScoreLikelihood

MEAN, MEAN_SPREAD = np.array([-2.1, 1.0]), np.array([0.9, 0.8])
"""By class: the prior of the log-odds of the mean chance of a yes."""
CONCENTRATION, CONCENTRATION_SPREAD, LEAST_CONCENTRATION = np.array([1.4, 1.5]), 1.1, 0.5
"""By class: the prior of the logarithm of the beta's concentration, beyond its least."""
CONCENTRATION_CORRELATION = 0.5
"""Tasks that differ widely in one class tend to do so in the other."""
OWN_BEND, SHARED_BEND, BEND_LENGTH, BEND_TERMS = 0.5, 0.7, 2.0, 5
"""The deviation of the log-densities from the betas', for each class and for both alike."""
PREVALENCES, PREVALENCE_SPREAD = np.linspace(-9, 7, 17), 0.55
"""Log-odds. Normal curves around these add up to the prior."""
PREVALENCE_PRIOR = np.array([0.6, 2.0])
"""A beta that leans to the rare, or a weak crowd's stream could pass for all positive."""
ROUNDS, SETTLED, NEGLIGIBLE = 14, 0.02, 9.0
"""Newton's method ends when no prevalence gains SETTLED in log-density, and drops those that lie
NEGLIGIBLE below the best."""
DRAWS = 600


def _bends() -> np.ndarray:
    """Classes x SIGNALS x terms: the Gaussian process's leading eigenfunctions."""
    scales = np.array([[OWN_BEND, 0, SHARED_BEND], [0, OWN_BEND, SHARED_BEND]])
    return np.kron(scales[:, None], smooth_terms(SIGNALS, BEND_LENGTH, BEND_TERMS))


# Parameters are standard normal under the prior: the prevalence, the betas, then the bends.
_BENDS = _bends()
_PARAMETERS, _STATES = 5 + _BENDS.shape[2], 2 * len(SIGNALS)
_MEANS, _CONCENTRATIONS, _BENT = slice(1, 3), slice(3, 5), slice(5, _PARAMETERS)
_CONCENTRATION_FACTOR = CONCENTRATION_SPREAD * np.linalg.cholesky(
    np.array([[1, CONCENTRATION_CORRELATION], [CONCENTRATION_CORRELATION, 1]])
)
_LOG_NO = log_expit(-SIGNALS)
_LOG_PRIOR = PREVALENCE_PRIOR @ log_expit([PREVALENCES, -PREVALENCES])


@cache
def _luck(parameters: int) -> np.ndarray:
    """Fixed and mirrored, so that a log always gives the same result."""
    half = np.random.default_rng(0).standard_normal((DRAWS // 2, 1, parameters))
    return (half * [[1], [-1]]).reshape(DRAWS, 1, parameters)


class _Classes:
    """The distributions that rows of parameters stand for."""

    def __init__(self, parameters: np.ndarray, centres: np.ndarray) -> None:
        self.mean = expit(MEAN + MEAN_SPREAD * parameters[:, _MEANS])[:, :, None]
        logarithm = CONCENTRATION + parameters[:, _CONCENTRATIONS] @ _CONCENTRATION_FACTOR.T
        self.concentration = np.exp(logarithm)[:, :, None] + LEAST_CONCENTRATION
        self.kernel = self.mean * SIGNALS + _LOG_NO
        bend = parameters[:, _BENT] @ _BENDS.reshape(-1, _BENDS.shape[2]).T
        logs = self.concentration * self.kernel + bend.reshape(self.kernel.shape)
        density = np.exp(np.maximum(logs - logs.max(axis=2, keepdims=True), -40))
        self.density = density / density.sum(axis=2, keepdims=True)
        """Rows x classes x SIGNALS."""
        prevalence = expit(centres + PREVALENCE_SPREAD * parameters[:, 0])
        self.shares = np.stack([1 - prevalence, prevalence], axis=1)
        self.states = (self.shares[:, :, None] * self.density).reshape(len(parameters), -1)
        """Rows x (classes x SIGNALS): the joint distribution in the stream."""

    def slopes(self) -> np.ndarray:
        """Rows x states x parameters: the derivatives of the logarithm of `states`."""
        slopes = np.zeros((*self.density.shape, _PARAMETERS))
        by_mean = self.concentration * self.mean * (1 - self.mean) * SIGNALS
        slopes[..., _MEANS] = by_mean[..., None] * np.diag(MEAN_SPREAD)[:, None]
        by_concentration = (self.concentration - LEAST_CONCENTRATION) * self.kernel
        slopes[..., _CONCENTRATIONS] = by_concentration[..., None] * _CONCENTRATION_FACTOR[:, None]
        slopes[..., _BENT] = _BENDS
        slopes -= self.density[:, :, None] @ slopes
        slopes[..., 0] = PREVALENCE_SPREAD * ([0, 1] - self.shares[:, 1:])[:, :, None]
        return slopes.reshape(len(slopes), -1, _PARAMETERS)


@dataclass(frozen=True)
class _Data:
    """Each group counts by the chance of what was seen, given what it was picked for."""

    seen: Groups
    picked: Groups
    scores: ScoreLikelihood | None
    """Its parameters follow the mixture's."""

    def log_density(self, parameters: np.ndarray, centres: np.ndarray) -> np.ndarray:
        states = _Classes(parameters, centres).states[:, :, None]
        seen, picked = (rows @ states for rows in self._likelihoods(parameters))
        return np.log(seen / picked)[..., 0] @ self.seen.tasks - (parameters**2).sum(axis=1) / 2

    def newton(self, parameters: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A step uphill for each row, and the information there, from the groups' gradients."""
        classes, tasks = _Classes(parameters, centres), self.seen.tasks
        slopes = classes.slopes()
        seen, picked = (classes.states[:, None] * rows for rows in self._likelihoods(parameters))
        surprise = seen / seen.sum(axis=2, keepdims=True)
        surprise -= picked / picked.sum(axis=2, keepdims=True)
        gradients = surprise @ slopes
        if self.scores:
            models = self.scores.at(parameters[:, _PARAMETERS:])
            by_scores = models.gradient(self.seen, classes.states, seen)
            by_scores -= models.gradient(self.picked, classes.states, picked)
            gradients = np.dstack([gradients, by_scores])
        information = gradients.mT @ (gradients * tasks[:, None]) + np.eye(parameters.shape[1])
        # States that are expected but not seen add curvature that no group's gradient shows.
        unseen, curvature = np.maximum(-tasks @ surprise, 0)[:, :, None], information.copy()
        curvature[:, :_PARAMETERS, :_PARAMETERS] += slopes.mT @ (slopes * unseen)
        gradient = tasks @ gradients - parameters
        return np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0], information

    def _likelihoods(self, parameters: np.ndarray) -> list[np.ndarray]:
        """(Rows x) groups x states, of what was seen and of what it was picked for."""
        if not self.scores:
            return [groups.likelihood.reshape(-1, _STATES) for groups in (self.seen, self.picked)]
        models = self.scores.at(parameters[:, _PARAMETERS:])
        return [models.likelihood(groups) for groups in (self.seen, self.picked)]


class _Peaks(NamedTuple):
    """Normal approximations of the posterior, one around each prevalence that is not negligible."""

    centres: np.ndarray
    modes: np.ndarray
    root: np.ndarray
    """The Cholesky factor of the information."""
    log_mass: np.ndarray


def fit_mixture(seen: Groups, picked: Groups, scores: Sequence[ScoreLikelihood] = ()) -> np.ndarray:
    """Draws x cells x classes x SIGNALS: the stream's joint distribution, from its posterior.

    `picked` has the same groups as `seen`, with the likelihood of what they were picked for.
    `scores` are rival accounts of a model's scores, which are equally likely beforehand.
    """
    accounts = [_Data(seen, picked, account) for account in scores] or [_Data(seen, picked, None)]
    peaks = [_climb(data) for data in accounts]
    centres, modes, root, log_mass = map(np.concatenate, zip(*peaks, strict=True))
    mass = np.exp(log_mass - log_mass.max()).cumsum()
    row = np.searchsorted(mass / mass[-1], (np.arange(DRAWS) + 0.5) / DRAWS)
    drawn = modes[row] + (_luck(modes.shape[1]) @ np.linalg.inv(root)[row])[:, 0]
    states = _Classes(drawn, centres[row]).states
    if scores:
        account = np.repeat(range(len(scores)), [len(one.centres) for one in peaks])[row]
        states = np.concatenate(
            [
                scores[number]
                .at(drawn[account == number, _PARAMETERS:])
                .by_cell(states[account == number])
                for number in np.unique(account)
            ]
        )
    return states.reshape(DRAWS, -1, 2, len(SIGNALS))


def _climb(data: _Data) -> _Peaks:
    size = _PARAMETERS + (data.scores.parameters if data.scores else 0)
    rows, modes = np.arange(len(PREVALENCES)), np.zeros((len(PREVALENCES), size))
    height, stride = data.log_density(modes, PREVALENCES), np.ones(len(rows))
    for _ in range(ROUNDS):
        step, information = data.newton(modes, PREVALENCES[rows])
        moved = modes + stride[:, None] * step
        gain = data.log_density(moved, PREVALENCES[rows]) - height
        better = gain > 0
        modes[better], height[better] = moved[better], (height + gain)[better]
        stride = np.where(better, np.minimum(1.5 * stride, 1.5), stride / 3)
        # One that is still climbing fast may yet catch up.
        kept = height + 3 * np.abs(gain) > height.max() - NEGLIGIBLE
        rows, modes, height, stride, information = (
            values[kept] for values in (rows, modes, height, stride, information)
        )
        if np.abs(gain[kept]).max() < SETTLED:
            break

    root = np.linalg.cholesky(information)
    log_mass = height + _LOG_PRIOR[rows] - np.log(np.linalg.diagonal(root)).sum(axis=1)
    return _Peaks(PREVALENCES[rows], modes, root, log_mass)
