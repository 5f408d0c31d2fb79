"""Display policies: which attributes of a row the annotator is not shown."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from labelsim.analysis.active.features import medians, standardised
from labelsim.scenarios.active import Display


def mislabelling_probability(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """The chance that one of two attributes misleads, given their distances from their medians.

    It is one half where both are zero, as it is where either is.
    """
    return 0.5 - np.degrees(np.arctan2(np.minimum(a, b), np.maximum(a, b))) / 90


def standing_masks(attributes: np.ndarray, settings: Display, tickets: np.ndarray) -> np.ndarray:
    """What a policy that needs no labels hides of every row. `tickets` are uniform, one a cell."""
    missing = np.isnan(attributes)
    room = np.minimum(settings.limit, np.count_nonzero(~missing, axis=1) - 1)
    if settings.hide == "random":
        return lowest(np.where(missing, np.inf, tickets), room)
    deviation = _deviations(attributes, settings)
    # An attribute's worst pair is the one with the row's largest deviation.
    largest = np.fmax.reduce(deviation, axis=1, keepdims=True)
    candidate = mislabelling_probability(deviation, largest) > settings.threshold
    if settings.both_zero == "show":
        candidate &= largest > 0
    return lowest(np.where(candidate, deviation, np.inf), room)


def lowest(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mark each row's lowest finite values; of equal ones, the leftmost."""
    place = values.argsort(axis=1, kind="stable").argsort(axis=1)
    return (place < counts[:, None]) & np.isfinite(values)


def _deviations(attributes: np.ndarray, settings: Display) -> np.ndarray:
    if settings.deviations == "rank":
        attributes = pd.DataFrame(attributes).rank(pct=True).to_numpy()
    elif settings.deviations == "standard":
        attributes = np.where(np.isnan(attributes), np.nan, standardised(attributes))
    # Rounded, so that distances that are equal on paper tie, whatever the arithmetic left over.
    return np.abs(attributes - medians(attributes)).astype(np.float32).astype(float)
