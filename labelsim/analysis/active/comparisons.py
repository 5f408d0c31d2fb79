"""Comparing learning curves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from labelsim.analysis.intervals import mean_interval


class Paired(NamedTuple):
    gain: float
    low: float
    high: float
    t: float
    p: float
    """One-sided: small when the gain is above zero."""


def paired_test(ours: ArrayLike, baseline: ArrayLike) -> Paired:
    gains = np.subtract(ours, baseline, dtype=float)
    gains = gains[~np.isnan(gains)]
    if len(gains) < 2:
        return Paired(*mean_interval(gains), np.nan, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = float(gains.mean() / gains.std(ddof=1) * np.sqrt(len(gains)))
    return Paired(*mean_interval(gains), t, float(stdtr(len(gains) - 1, -t)))


def effectiveness(hiding: float, plain: float, random: float) -> float:
    """What hiding adds to a strategy, as a share of what the strategy adds to random queries.

    NaN unless the strategy does beat random queries: two losses would read as a gain.
    """
    return (hiding - plain) / (plain - random) if plain > random else np.nan
