"""Each worker's sensitivity and bias, and how the crowd's move with practice and prevalence.

Where a task has no gold truth, its calibrated probability counts as that share of a positive.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from labelsim.analysis.answers import UNKNOWN, Answers, offsets
from labelsim.analysis.drift import Detection, detection

Z = float(ndtri(0.975))
CARELESS, CARELESS_AT_MOST = 0.4, 0.9
"""A careless worker's sensitivity is below the first, and its whole interval below the second."""
RECENT = 30
"""The trials over which a worker's recent prevalence is taken."""
STRETCHES = 8
LEAST_ANSWERS = 100


class Trend(NamedTuple):
    """How the criterion moves within workers as something else does."""

    curve: pd.DataFrame
    """By stretch of `x`: sensitivity and criterion, each with `_low` and `_high`."""
    span: tuple[float, float]
    """The 10th and 90th percentiles of `x`."""
    change: float
    """Of the criterion over that span; `low` and `high` are its 95% interval."""
    low: float
    high: float


@dataclass(frozen=True)
class WorkerChecks:
    answers: Answers
    probability: np.ndarray
    """Per task, calibrated."""
    when: np.ndarray | None
    """Per answer, anything that puts each worker's in order."""

    @cached_property
    def yes(self) -> np.ndarray:
        return self.answers.value > 0.5

    @cached_property
    def belief(self) -> np.ndarray:
        truth = self.answers.gold_truth
        return np.where(truth == UNKNOWN, self.probability, truth)[self.answers.task]

    @cached_property
    def checked(self) -> np.ndarray:
        """Per answer: whether gold or another person bears on it."""
        return self.answers.on_gold | (np.diff(self.answers.starts) > 1)[self.answers.task]

    def _by_worker(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.answers.worker, values, self.answers.workers)

    @cached_property
    def _met(self) -> np.ndarray:
        """Rows of hits, positives, false alarms and negatives, by worker."""
        positive, negative = self.checked * self.belief, self.checked * (1 - self.belief)
        counted = (positive * self.yes, positive, negative * self.yes, negative)
        return np.array([self._by_worker(values) for values in counted])

    def table(self) -> pd.DataFrame:
        """A row per worker. Those whom nothing checks have no sensitivity or bias."""
        hits, positives, false_alarms, negatives = self._met
        checked = np.round(positives + negatives)
        found = Detection(*np.where(checked > 0, detection(*self._met), np.nan))
        # A doubtful task tells less about a worker than one whose truth is known.
        doubt = self._by_worker(self.checked * self.belief * (1 - self.belief))
        known = 1 - doubt * (checked + 1) / ((positives + 0.5) * (negatives + 0.5))
        variance = _z_variance(hits, positives) + _z_variance(false_alarms, negatives)
        half = Z * np.sqrt(variance / np.maximum(known, 0.01))
        given, yeses = self._by_worker(np.ones(len(self.yes))), self._by_worker(self.yes)
        remarks = {
            "always one answer": (yeses % given == 0)
            & (np.where(yeses, negatives, positives) >= 5),
            "contrary": found.sensitivity + half < -CARELESS,
            "careless": (found.sensitivity < CARELESS)
            & (found.sensitivity + half < CARELESS_AT_MOST),
        }
        return pd.DataFrame(
            {
                "answers": given.astype(int),
                "gold_answers": self._by_worker(self.answers.on_gold).astype(int),
                "yes_share": yeses / given,
                **_with_interval("sensitivity", found.sensitivity, half),
                **_with_interval("bias", found.criterion, half / 2),
                "flag": np.select(list(remarks.values()), list(remarks), ""),
            }
        )

    @cached_property
    def crowd(self) -> Detection:
        """Of all checked answers together."""
        return detection(*self._met.sum(axis=1))

    def drift(self) -> Trend | None:
        """Against the worker's running count of answers."""
        if self.when is None:
            return None
        order, place = self._sequence
        return self._trend(order, place + 1.0)

    def prevalence_effect(self) -> Trend | None:
        """Against the share of positives among the worker's last `RECENT` tasks."""
        if self.when is None:
            return None
        order, place = self._sequence
        total = np.r_[0, self.belief[order].cumsum()]
        late = np.flatnonzero(place >= RECENT)
        return self._trend(order[late], (total[late] - total[late - RECENT]) / RECENT)

    @cached_property
    def _sequence(self) -> tuple[np.ndarray, np.ndarray]:
        """The dated answers by worker and time, and each one's place in its worker's run."""
        assert self.when is not None
        dated = np.flatnonzero(~np.isnan(self.when))
        order = dated[np.lexsort((self.when[dated], self.answers.worker[dated]))]
        counts = np.bincount(self.answers.worker[order])
        return order, np.arange(len(order)) - np.repeat(offsets(counts)[:-1], counts)

    def _trend(self, rows: np.ndarray, x: np.ndarray) -> Trend | None:
        """Answers are set against their own worker's rates, so who stays on plays no part."""
        rows, x = rows[self.checked[rows]], x[self.checked[rows]]
        if len(rows) < LEAST_ANSWERS or not self._met[1::2].sum(axis=1).min() >= 10:
            return None
        worker, yes, belief = self.answers.worker[rows], self.yes[rows], self.belief[rows]
        edges = np.unique(np.quantile(x, np.arange(1, STRETCHES) / STRETCHES))
        stretch = np.unique(edges.searchsorted(x), return_inverse=True)[1]
        surplus, slope, noise = np.zeros((3, len(rows)))
        shifts, variance = [], 0.0
        for share in (belief, 1 - belief):
            met = np.bincount(worker, share)
            rate = (np.bincount(worker, share * yes) / np.maximum(met, 1e-9))[worker]
            smoothed = (rate * met[worker] + 0.5) / (met[worker] + 1)
            parts = (
                share * (yes - rate),
                share * _density(smoothed),
                share * smoothed * (1 - smoothed),
            )
            extra, steepness, spread = (np.bincount(stretch, part) for part in parts)
            shifts.append(extra / (steepness + 0.4))
            variance += (spread + 0.25) / (steepness + 0.4) ** 2
            surplus, slope, noise = surplus + parts[0], slope + parts[1], noise + parts[2]
        half = Z * np.sqrt(variance)
        curve = pd.DataFrame(
            {
                "x": np.bincount(stretch, x) / np.bincount(stretch),
                **_with_interval(
                    "sensitivity", self.crowd.sensitivity + shifts[0] - shifts[1], half
                ),
                **_with_interval("criterion", self.crowd.criterion - sum(shifts) / 2, half / 2),
            }
        )
        centred = x - (np.bincount(worker, x) / np.maximum(np.bincount(worker), 1))[worker]
        first, last = np.quantile(x, [0.1, 0.9])
        if last - first < 1e-6 or not centred.std() > 1e-6:
            return None
        scale = (last - first) / (centred**2 @ slope)
        scores = np.bincount(worker, centred * surplus)
        expected = np.bincount(worker, centred**2 * slope) * scores.sum() / (centred**2 @ slope)
        # People differ in how they move; with few of them, chance alone may be the larger doubt.
        doubt = Z * scale * np.sqrt(max(((scores - expected) ** 2).sum(), centred**2 @ noise))
        change = -scale * scores.sum()
        return Trend(curve, (first, last), change, change - doubt, change + doubt)


def _density(rate: np.ndarray) -> np.ndarray:
    """How fast a rate moves with its normal score."""
    return np.exp(-(ndtri(rate) ** 2) / 2) / np.sqrt(2 * np.pi)


def _z_variance(events: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Of a corrected rate's normal score, by the delta method."""
    rate = (events + 0.5) / (trials + 1)
    return rate * (1 - rate) / ((trials + 1) * _density(rate) ** 2)


def _with_interval(name: str, value: np.ndarray, half: np.ndarray) -> dict[str, np.ndarray]:
    return {name: value, f"{name}_low": value - half, f"{name}_high": value + half}
