"""The errors that a set of labels should make, and those that it made where the truth is known."""

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import rate_interval
from labelsim.analysis.metrics import ECE_BINS, bin_of, decide, score
from labelsim.crowd.estimates import COUNTS, RATES

THRESHOLDS = np.r_[0.001, 0.002, 0.005, np.arange(1, 100) / 100, 0.995, 0.998, 0.999]


def trade_off(probability: np.ndarray, belief: np.ndarray, threshold: float) -> pd.DataFrame:
    """What to expect from labelling by `probability` at each threshold, `threshold` among them.

    `belief` is each task's calibrated chance of being positive, which stands in for its truth.
    """
    thresholds = np.union1d(THRESHOLDS, [threshold])
    negative = np.array([(~decide(probability, cut)).sum() for cut in thresholds])
    misses = np.r_[0, belief[np.argsort(probability)].cumsum()][negative]
    flagged, positives = len(belief) - negative, belief.sum()
    with np.errstate(invalid="ignore"):
        miss_rate = misses / positives
        false_alarm_rate = (flagged - positives + misses) / (1 - belief).sum()
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "miss_rate": miss_rate.clip(0, 1),
            "false_alarm_rate": false_alarm_rate.clip(0, 1),
            "labelled_positive": flagged / len(belief),
        }
    )


def counted(labelled_positive: np.ndarray, truth: np.ndarray) -> pd.DataFrame:
    """The table of `estimate_errors`, for tasks whose truths are all known."""
    positive = truth == 1
    events = np.sum(
        [positive, positive & ~labelled_positive, ~positive & labelled_positive], axis=1
    )
    trials = np.array([len(truth), positive.sum(), (~positive).sum()])
    with np.errstate(invalid="ignore"):
        rates = np.column_stack([events / trials, *rate_interval(events, trials)])
    values = np.vstack([rates, np.nan_to_num(rates * trials[:, None])])
    return pd.DataFrame(values, RATES + COUNTS, ["estimate", "low", "high"])


def calibration(probability: np.ndarray, truth: np.ndarray, weight: np.ndarray) -> pd.DataFrame:
    """A row per occupied bin: its tasks, share of the weight, and weighted means."""
    which = bin_of(probability, ECE_BINS)
    tasks, total, given, positive = (
        np.bincount(which, values, ECE_BINS)
        for values in (None, weight, weight * probability, weight * truth)
    )
    used = total > 0
    return pd.DataFrame(
        {
            "tasks": tasks[used],
            "share": total[used] / total.sum(),
            "predicted": given[used] / total[used],
            "observed": positive[used] / total[used],
        }
    )


def calibration_error(bins: pd.DataFrame) -> float:
    return float(bins["share"] @ (bins["predicted"] - bins["observed"]).abs())


def at_prevalence(truth: np.ndarray, prevalence: float) -> np.ndarray:
    """Weights under which these tasks have that prevalence; equal if a class is absent."""
    share = truth.mean()
    if share in (0, 1):
        return np.ones(len(truth))
    return np.where(truth == 1, prevalence / share, (1 - prevalence) / (1 - share))


def measured(
    probability: np.ndarray, truth: np.ndarray, weight: np.ndarray, threshold: float
) -> dict[str, float]:
    """Scores against known truths. `weight` may differ only between the classes."""
    scores = score(probability, truth, threshold)
    found: dict[str, float] = {"tasks": len(truth)}
    for rate, side in (("miss_rate", 1), ("false_alarm_rate", 0)):
        count = np.count_nonzero(truth == side)
        low, high = rate_interval(scores[rate] * count, count)
        found |= {rate: scores[rate], f"{rate}_low": float(low), f"{rate}_high": float(high)}
    return found | {
        "ece": calibration_error(calibration(probability, truth, weight)),
        "brier": np.average((probability - truth) ** 2, weights=weight),
        "auc": scores["auc"],
    }
