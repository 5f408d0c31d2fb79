"""How many units an experiment needs, found by repeating it on simulated units."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

FEWEST, MOST = 3, 5000
EXPERIMENTS = 2000
_SIZES = np.unique(np.geomspace(FEWEST, MOST, 150).round().astype(int)).tolist()


class Size(NamedTuple):
    per_arm: int | None
    """None if even MOST units are too few."""
    power: float


def smallest_experiment(
    first: np.ndarray, second: np.ndarray, power: float, alpha: float, stream: np.random.Generator
) -> Size:
    """The fewest units per arm at which a two-sided Welch test finds the arms' difference.

    Each experiment draws its units afresh from each arm's values. A significant result of the
    wrong sign does not count.
    """
    arms = [values[~np.isnan(values)] for values in (first, second)]
    direction = np.sign(arms[1].mean() - arms[0].mean())
    centre = arms[0].mean()
    totals, squares = np.zeros((2, 2, EXPERIMENTS))
    drawn, reached = 0, 0.0
    for size in _SIZES:
        for arm, values in enumerate(arms):
            more = stream.choice(values, (EXPERIMENTS, size - drawn)) - centre
            totals[arm] += more.sum(axis=1)
            squares[arm] += (more * more).sum(axis=1)
        drawn = size
        errors = np.maximum(squares - totals**2 / size, 1e-24) / (size - 1) / size
        t = direction * (totals[1] - totals[0]) / size / np.sqrt(errors.sum(axis=0))
        freedom = (size - 1) * errors.sum(axis=0) ** 2 / (errors**2).sum(axis=0)
        reached = float(np.mean(stdtr(freedom, -t) < alpha / 2))
        if reached >= power:
            return Size(size, reached)
    return Size(None, reached)
