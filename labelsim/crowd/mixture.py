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
"""Newton's method leaves a prevalence once it gains less than SETTLED in log-density, and drops
those that lie NEGLIGIBLE below the best."""
DRAWS = 600


def _terms() -> np.ndarray:
    """States x terms, of the log-densities: each class's beta, then the Gaussian process."""
    scales = np.array([[OWN_BEND, 0, SHARED_BEND], [0, OWN_BEND, SHARED_BEND]])
    betas = [np.kron(np.eye(2), term[:, None]) for term in (SIGNALS, log_expit(-SIGNALS))]
    return np.hstack([*betas, np.kron(scales, smooth_terms(SIGNALS, BEND_LENGTH, BEND_TERMS))])


# Parameters are standard normal under the prior: the prevalence, the betas, then the bends.
_TERMS = _terms()
_STATES, _PARAMETERS = len(_TERMS), 1 + _TERMS.shape[1]
_MEANS, _CONCENTRATIONS, _BENT = slice(1, 3), slice(3, 5), slice(5, _PARAMETERS)
_CONCENTRATION_FACTOR = CONCENTRATION_SPREAD * np.linalg.cholesky(
    np.array([[1, CONCENTRATION_CORRELATION], [CONCENTRATION_CORRELATION, 1]])
)
_SIDES, _UNCHANGED = np.array([-1.0, 1.0]), np.eye(_PARAMETERS)[1:]


@cache
def _luck(parameters: int) -> np.ndarray:
    """Fixed and mirrored, so that a log always gives the same result."""
    half = np.random.default_rng(0).standard_normal((DRAWS // 2, 1, parameters))
    return (half * [[1], [-1]]).reshape(DRAWS, parameters)


class _Classes:
    """The distributions that rows of parameters stand for."""

    def __init__(self, parameters: np.ndarray, centres: np.ndarray) -> None:
        self.mean = expit(MEAN + MEAN_SPREAD * parameters[:, _MEANS])
        self.excess = np.exp(
            CONCENTRATION + parameters[:, _CONCENTRATIONS] @ _CONCENTRATION_FACTOR.T
        )
        self.concentration = self.excess + LEAST_CONCENTRATION
        weights = (self.concentration * self.mean, self.concentration, parameters[:, _BENT])
        # Rows come last here, because NumPy is slow to reduce along a short last axis.
        logs = (_TERMS @ np.concatenate(weights, axis=1).T).reshape(2, len(SIGNALS), -1)
        logs -= logs.max(axis=1, keepdims=True)
        density = np.exp(np.maximum(logs, -40, out=logs), out=logs)
        density /= density.sum(axis=1, keepdims=True)
        self.density = density.transpose(2, 0, 1)
        """Rows x classes x SIGNALS."""
        self.shares = expit((centres + PREVALENCE_SPREAD * parameters[:, 0])[:, None] * _SIDES)
        self.states = (self.shares[:, :, None] * self.density).reshape(len(parameters), -1)
        """Rows x (classes x SIGNALS): the joint distribution in the stream."""

    def slopes(self) -> np.ndarray:
        """Rows x states x parameters: the derivatives of the logarithm of `states`."""
        chain = np.zeros((len(self.mean), _PARAMETERS - 1, _PARAMETERS)) + _UNCHANGED
        by_mean = self.concentration * self.mean * (1 - self.mean) * MEAN_SPREAD
        chain[:, 0, 1], chain[:, 1, 2] = by_mean.T
        chain[:, 2:4, _CONCENTRATIONS] = self.excess[:, :, None] * _CONCENTRATION_FACTOR
        chain[:, :2, _CONCENTRATIONS] = self.mean[:, :, None] * chain[:, 2:4, _CONCENTRATIONS]
        slopes = (_TERMS @ chain).reshape(*self.density.shape, _PARAMETERS)
        slopes -= np.ascontiguousarray(self.density)[:, :, None] @ slopes
        slopes[..., 0] = (PREVALENCE_SPREAD * _SIDES * self.shares[:, ::-1])[:, :, None]
        return slopes.reshape(len(slopes), -1, _PARAMETERS)


@dataclass(frozen=True)
class _Data:
    """Each group counts by the chance of what was seen, given what it was picked for."""

    seen: Groups
    picked: Groups
    picked_for: np.ndarray
    """Per group that was seen: its place in `picked`, which many share."""
    scores: ScoreLikelihood | None
    """Its parameters follow the mixture's."""

    def newton(self, parameters: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each row: the log-density, a step uphill, and the information there."""
        classes, tasks = _Classes(parameters, centres), self.seen.tasks
        slopes, states = classes.slopes(), classes.states[:, :, None]
        models = self.scores.at(parameters[:, _PARAMETERS:]) if self.scores else None
        seen, picked = (
            models.likelihood(groups) if models else groups.likelihood.reshape(-1, _STATES)
            for groups in (self.seen, self.picked)
        )
        chances = seen @ states, picked @ states
        by_group = np.log(chances[0] / chances[1][:, self.picked_for])[..., 0]
        height = by_group @ tasks - (parameters**2).sum(axis=1) / 2
        seen, picked = seen * states.mT, picked * states.mT
        surprise = seen / chances[0] - (picked / chances[1]).take(self.picked_for, axis=1)
        gradients = surprise @ slopes
        if models:
            by_scores = models.gradient(self.seen, classes.states, seen)
            by_scores -= models.gradient(self.picked, classes.states, picked)[:, self.picked_for]
            gradients = np.dstack([gradients, by_scores])
        information = gradients.mT @ (gradients * tasks[:, None]) + np.eye(parameters.shape[1])
        # States that are expected but not seen add curvature that no group's gradient shows.
        unseen, curvature = np.maximum(-tasks @ surprise, 0)[:, :, None], information.copy()
        curvature[:, :_PARAMETERS, :_PARAMETERS] += slopes.mT @ (slopes * unseen)
        gradient = tasks @ gradients - parameters
        step = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        return height, step, information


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
    rows = np.column_stack([picked.likelihood.reshape(-1, _STATES), picked.cell])
    fresh = np.diff(rows, axis=0, prepend=-1).any(axis=1)
    picked = Groups(picked.likelihood[fresh], picked.tasks[fresh], picked.cell[fresh])
    accounts: Sequence[ScoreLikelihood | None] = scores or (None,)
    peaks = [_climb(_Data(seen, picked, fresh.cumsum() - 1, one)) for one in accounts]
    centres, modes, root, log_mass = map(np.concatenate, zip(*peaks, strict=True))
    mass = np.exp(log_mass - log_mass.max()).cumsum()
    row = np.searchsorted(mass / mass[-1], (np.arange(DRAWS) + 0.5) / DRAWS)
    luck = np.split(_luck(modes.shape[1]), row.searchsorted(np.arange(1, len(root))))
    drawn = modes[row] + np.concatenate(list(map(np.matmul, luck, np.linalg.inv(root))))
    states = _Classes(drawn, centres[row]).states
    if scores:
        account = np.repeat(range(len(scores)), [len(one.centres) for one in peaks])[row]
        states = np.concatenate(
            [
                scores[number]
                .at(drawn[account == number, _PARAMETERS:].astype(np.float32))
                .by_cell(states[account == number])
                for number in np.unique(account)
            ]
        )
    return states.reshape(DRAWS, -1, 2, len(SIGNALS))


def _climb(data: _Data) -> _Peaks:
    size = _PARAMETERS + (data.scores.parameters if data.scores else 0)
    rows, modes = np.arange(len(PREVALENCES)), np.zeros((len(PREVALENCES), size))
    (height, step, information), stride = data.newton(modes, PREVALENCES), np.ones(len(rows))
    for _ in range(ROUNDS):
        moved = modes[rows] + stride[:, None] * step[rows]
        there = data.newton(moved, PREVALENCES[rows])
        gain = there[0] - height[rows]
        better = gain > 0
        for old, new in zip((modes, height, step, information), (moved, *there), strict=True):
            old[rows[better]] = new[better]
        stride = np.where(better, np.minimum(1.5 * stride, 1.5), stride / 3)
        # One that is still climbing fast may yet catch up.
        matters = height[rows] + 3 * np.abs(gain) > height.max() - NEGLIGIBLE
        climbing = matters & (np.abs(gain) > SETTLED)
        rows, stride = rows[climbing], stride[climbing]
        if not len(rows):
            break

    kept = height > height.max() - NEGLIGIBLE
    centres, modes, height, information = (
        values[kept] for values in (PREVALENCES, modes, height, information)
    )
    root = np.linalg.cholesky(information)
    log_prior = PREVALENCE_PRIOR @ log_expit([centres, -centres])
    log_mass = height + log_prior - np.log(np.linalg.diagonal(root)).sum(axis=1)
    return _Peaks(centres, modes, root, log_mass)
