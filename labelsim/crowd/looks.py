"""How far tasks mislead everyone alike: normal within each class, while workers are learned."""

import numpy as np

NODES = np.linspace(-2.3, 2.3, 8)
"""A task's state is its class and one of these looks, in standard deviations."""
WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()

STRIDE = 1.7
"""Looks move this many times as far as plain expectation-maximisation, which creeps, would go."""
SPREAD, SPREAD_TASKS, CENTRE_TASKS = 0.55, 10, 3
"""The prior spread of looks, and the weights of the priors for spread and centre, in tasks."""
MOST_TASKS = 240
"""However many, the tasks shape the looks only as much as this many would."""
LEAST_GAP = 0.3
ORDERED_WITHIN = 4.0
"""The standard deviations of the narrower class within which evidence keeps its direction."""


class Looks:
    def __init__(self) -> None:
        self.centre, self.spread = np.zeros(2), np.full(2, SPREAD)

    @property
    def values(self) -> np.ndarray:
        """Classes x NODES."""
        return self.centre[:, None] + self.spread[:, None] * NODES

    def move(self, states: np.ndarray) -> float:
        """Toward so many expected tasks in each state. Returns how far they moved."""
        tasks, looks = (
            min(1, MOST_TASKS / max(states.sum(), 1)) * states.reshape(2, -1),
            self.values,
        )
        centre = (tasks * looks).sum(axis=1) / (tasks.sum(axis=1) + CENTRE_TASKS)
        squares = (tasks * (looks - centre[:, None]) ** 2).sum(axis=1) / (WEIGHTS @ NODES**2)
        spread = np.sqrt((squares + SPREAD_TASKS * SPREAD**2) / (tasks.sum(axis=1) + SPREAD_TASKS))
        centre, spread = _in_order(
            self.centre + STRIDE * (centre - self.centre),
            self.spread * (spread / self.spread) ** STRIDE,
        )
        moved = max(np.abs(centre - self.centre).max(), np.abs(spread - self.spread).max())
        self.centre, self.spread = centre, spread
        return moved


def _in_order(centre: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest classes under which a more positive look stays evidence for a positive.

    A much wider class would also claim the tasks at the far end of the narrow one.
    """
    gap = 2 + centre[1] - centre[0]
    centre = centre + max(LEAST_GAP - gap, 0) * np.array([-0.5, 0.5])
    variance = spread**2
    allowed = max(gap, LEAST_GAP) * spread.min() / ORDERED_WITHIN
    excess = variance - variance.mean()
    return centre, np.sqrt(variance.mean() + excess.clip(-allowed / 2, allowed / 2))
