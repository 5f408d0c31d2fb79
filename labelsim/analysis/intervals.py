"""95% intervals for means and rates, and the range of single contests."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit


def half_width(deviation: ArrayLike, count: ArrayLike) -> np.ndarray:
    """Of Student's interval for a mean; NaN for fewer than two values."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return stdtrit(np.subtract(count, 1), 0.975) * np.divide(deviation, np.sqrt(count))


def mean_interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean of the values that are not NaN, and its interval."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if len(known) < 2:
        return (float(known[0]) if len(known) else np.nan), np.nan, np.nan
    mean, half = float(known.mean()), float(half_width(known.std(ddof=1), len(known)))
    return mean, mean - half, mean + half


def single_range(values: ArrayLike) -> tuple[float, float]:
    """Where nine in ten further values will fall; NaN for fewer than two values.

    From 19 values on, order statistics give that whatever the distribution. Fewer cannot, so there
    it is Student's prediction interval.
    """
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if (count := len(known)) < 2:
        return np.nan, np.nan
    if count >= 19:
        low, high = np.quantile(known, [0.05, 0.95], method="weibull")
        return float(low), float(high)
    half = stdtrit(count - 1, 0.95) * known.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(known.mean() - half), float(known.mean() + half)


def rate_interval(events: ArrayLike, trials: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval, which keeps its width when no event was seen."""
    z, k, n = ndtri(0.975), np.asarray(events, float), np.asarray(trials, float)
    with np.errstate(invalid="ignore", divide="ignore"):
        half = z * np.sqrt(k * (n - k) / n + z * z / 4)
    centre, total = k + z * z / 2, n + z * z
    return np.maximum((centre - half) / total, 0), np.minimum((centre + half) / total, 1)
