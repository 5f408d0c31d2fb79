"""Workers as a mixture of kinds, whose shares in this crowd are learned from all of them.

A task has a class (-1 or 1) and a look: how far it misleads everyone toward yes. A worker says yes
with log-odds `skill * class + exposure * look + bias`. Every worker holds a posterior over a grid
of such kinds, so one with few answers resembles the crowd, and a careless one counts for nothing.
"""

from dataclasses import dataclass

import numpy as np

from labelsim.analysis.methods.pooled.questions import paths

SKILLS = (-1.6, -0.7, 0.0, 0.55, 1.1, 1.7, 2.5, 3.6)
BIASES = (-3.6, -2.3, -1.4, -0.65, 0.0, 0.65, 1.4, 2.3, 3.6)
EXPOSURES = (-0.35, 0.0, 0.35)
"""How much more a worker follows a task's look than their skill implies."""
USUAL_SKILL = ((2.2, 1.3), (0.7, 0.6), (0.3, 0.4), (0.15, 0.3))
"""The prior centre and spread of skill on a slider's first to fourth question. Each says
less than the one before, or a hesitant yes would count for less than a hesitant no."""
LAPSE = 0.003
MOST_ANSWERS = 500
"""A worker's answers count as no more than this, so that a busy one can lie between kinds."""
PRIOR_WORKERS = 12
"""The weight of the prior shares of kinds, as a number of workers."""
_BLOCK = 512


@dataclass(frozen=True)
class Kinds:
    skill: np.ndarray
    exposure: np.ndarray
    bias: np.ndarray
    prior: np.ndarray
    """Kinds x a slider's questions, the first of which is yes or no."""

    def log_replies(self, looks: np.ndarray) -> np.ndarray:
        """Kinds x (no in each state, then yes in each). `looks` has a row for each class."""
        side = np.repeat(np.array([-1, 1], np.float32), looks.shape[1])
        odds = self.skill * side + self.exposure * looks.ravel().astype(np.float32) + self.bias
        yes = LAPSE + (1 - 2 * LAPSE) / (1 + np.exp(-odds))
        return np.log(np.hstack([1 - yes, yes]))


def grid_of_kinds(exposures: tuple[float, ...]) -> Kinds:
    grid = np.meshgrid(SKILLS, BIASES, exposures, indexing="ij")
    skill, bias, extra = (axis.reshape(-1, 1).astype(np.float32) for axis in grid)
    usual, spread = np.repeat(USUAL_SKILL, [1, 2, 4, 8], axis=0).T.astype(np.float32)
    earnest = np.exp(-0.5 * ((skill - usual) / spread) ** 2)
    leaning = np.exp(-0.5 * bias**2) + 0.01
    careless = np.exp(-0.5 * (bias / 2.5) ** 2)
    prior = np.select([skill > 0, skill < 0], [earnest * leaning, 0.03 * leaning], careless)
    return Kinds(skill, skill + extra, bias, prior / prior.sum(axis=0))


ALIKE, VARIED = grid_of_kinds((0.0,)), grid_of_kinds(EXPOSURES)


def learn_workers(
    counts: np.ndarray, bins: int, shares: np.ndarray, before: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's expected log-likelihood by state, and the expected workers of each kind.

    `counts` were found under the log-replies `before`, and the table is made for those `after`.
    Each question of a slider has kinds and `shares` (kinds x questions) of its own.
    """
    questions, states, path = bins - 1, counts.shape[1], paths(bins)
    counts = counts.reshape(bins, -1, states)
    table, members = np.empty_like(counts), np.zeros_like(shares)
    for first in range(0, counts.shape[1], _BLOCK):
        block = slice(first, first + _BLOCK)
        replies = (path @ counts[:, block].reshape(bins, -1)).reshape(questions, 2, -1, states)
        given = replies.swapaxes(1, 2).reshape(-1, 2 * states)
        given /= 1 + given @ np.full((2 * states, 1), 1 / MOST_ANSWERS, np.float32)
        fit = before @ given.T
        posterior = fit.reshape(len(shares), questions, -1)
        posterior += np.log(shares)[:, :, None]
        fit -= fit.max(axis=0)
        np.exp(np.maximum(fit, -30, out=fit), out=fit)
        # Normalising the small results is cheaper than normalising the posterior.
        scale = (1 / (np.ones(len(fit), np.float32) @ fit))[:, None]
        members += (posterior.swapaxes(0, 1) @ scale.reshape(questions, -1, 1))[:, :, 0].T
        expected = (fit.T @ after * scale).reshape(questions, -1, 2, states).swapaxes(1, 2)
        table[:, block] = (path.T @ expected.reshape(2 * questions, -1)).reshape(bins, -1, states)
    return table.reshape(-1, states), members
