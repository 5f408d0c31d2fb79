"""How a worker answers a task: the one likelihood behind batch and online inference.

A task's state is its class (-1 or 1) and its look: how far it misleads everyone toward yes. A
worker says yes with log-odds `skill * class + exposure * look + bias`, which is a two-parameter
item response model where exposure equals skill. Workers come from a grid of such types.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

SKILLS = (-1.6, -0.7, 0.0, 0.55, 1.1, 1.7, 2.5, 3.6)
BIASES = (-3.6, -2.3, -1.4, -0.65, 0.0, 0.65, 1.4, 2.3, 3.6)
EXPOSURES = (-0.35, 0.0, 0.35)
"""How much more a worker follows a task's look than their skill implies."""
USUAL_SKILL = ((2.2, 1.3), (0.7, 0.6), (0.3, 0.4), (0.15, 0.3))
"""The prior centre and spread of skill on a slider's first to fourth question. Each says
less than the one before, or a hesitant yes would count for less than a hesitant no."""
LAPSE = 0.003
PRIOR_WORKERS = 12
"""The weight of the prior shares of types, as a number of workers."""

SIGNALS = np.linspace(-7, 7, 20)
"""A task's signal is the log-odds that a typical skilled worker of this crowd says yes to it."""
TYPICAL_POWER = 0.7
"""A worker counts toward the typical one by their answers times their skill to this power."""


def smooth_terms(points: np.ndarray, length: float, terms: int) -> np.ndarray:
    """Points x terms: the leading eigenfunctions of a Gaussian process with unit variance."""
    values, vectors = np.linalg.eigh(np.exp(-0.5 * ((points[:, None] - points) / length) ** 2))
    vectors *= np.sign(vectors[0])  # libraries differ in their signs
    return vectors[:, -terms:] * np.sqrt(values[-terms:].clip(0))


@dataclass(frozen=True)
class WorkerTypes:
    skill: np.ndarray
    exposure: np.ndarray
    bias: np.ndarray
    prior: np.ndarray
    """A slider's questions, the first of which is yes or no, x types."""

    def log_odds(self, looks: np.ndarray) -> np.ndarray:
        """Types x states, of a yes. `looks` has a row for each class."""
        side = np.repeat([-1, 1], looks.shape[1])
        return np.outer(self.skill, side) + np.outer(self.exposure, looks) + self.bias[:, None]

    def replies(self, looks: np.ndarray) -> np.ndarray:
        """Types x (no, yes) x states: each reply's chance, lapses included."""
        yes = LAPSE + (1 - 2 * LAPSE) * expit(self.log_odds(looks), dtype=np.float32)
        return np.stack([1 - yes, yes], axis=1)

    def shares(self, members: np.ndarray) -> np.ndarray:
        """Questions x types: a crowd's make-up, given so many expected members of each type."""
        members = members + PRIOR_WORKERS * self.prior[: len(members)]
        return members / members.sum(axis=1, keepdims=True)

    def looks_at_signals(self, answers: np.ndarray) -> np.ndarray:
        """Classes x SIGNALS: the look that gives each signal, with so many answers by each type."""
        weight = (answers + self.prior[0]) * np.maximum(self.skill, 0) ** TYPICAL_POWER
        weight /= weight.sum()
        by_class = np.array([[-1], [1]]) * (weight @ self.skill)
        return (SIGNALS - weight @ self.bias - by_class) / (weight @ self.exposure)


def _grid_of_types(exposures: tuple[float, ...]) -> WorkerTypes:
    grid = np.meshgrid(SKILLS, BIASES, exposures, indexing="ij")
    skill, bias, extra = (axis.ravel() for axis in grid)
    usual, spread = np.repeat(USUAL_SKILL, [1, 2, 4, 8], axis=0).T[:, :, None]
    earnest = np.exp(-0.5 * ((skill - usual) / spread) ** 2)
    leaning = np.exp(-0.5 * bias**2) + 0.01
    careless = np.exp(-0.5 * (bias / 2.5) ** 2)
    prior = np.select([skill > 0, skill < 0], [earnest * leaning, 0.03 * leaning], careless)
    prior /= prior.sum(axis=1, keepdims=True)
    return WorkerTypes(skill, skill + extra, bias, prior.astype(np.float32))


EQUAL_EXPOSURE, VARIED_EXPOSURE = _grid_of_types((0.0,)), _grid_of_types(EXPOSURES)
