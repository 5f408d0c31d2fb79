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
            & (np.greater_equal(np.where(yeses > 0, negatives, positives), 5)),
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
        first, last = np.quantile(x, [0.1, 0.9])
        edges = np.unique(np.quantile(x, np.arange(1, STRETCHES) / STRETCHES))
        stretch = np.unique(edges.searchsorted(x), return_inverse=True)[1]
        worker, yes, belief = self.answers.worker[rows], self.yes[rows], self.belief[rows]
        hit, false_alarm = (_movement(worker, yes, s, x, stretch) for s in (belief, 1 - belief))
        information = hit.information + false_alarm.information
        if last - first < 1e-6 or information.sum() < 1e-6:
            return None

        half = Z * np.sqrt(hit.variance + false_alarm.variance)
        sensitivity = self.crowd.sensitivity + hit.shift - false_alarm.shift
        criterion = self.crowd.criterion - (hit.shift + false_alarm.shift) / 2
        curve = pd.DataFrame(
            {
                "x": np.bincount(stretch, x) / np.bincount(stretch),
                **_with_interval("sensitivity", sensitivity, half),
                **_with_interval("criterion", criterion, half / 2),
            }
        )
        scores = hit.scores + false_alarm.scores
        slope = scores.sum() / information.sum()
        # People differ in how they move; with few of them, chance alone may be the larger doubt.
        variance = max(((scores - slope * information) ** 2).sum(), hit.noise + false_alarm.noise)
        change = -slope * (last - first)
        doubt = Z * np.sqrt(variance) / information.sum() * (last - first)
        return Trend(curve, (first, last), change, change - doubt, change + doubt)


class _Movement(NamedTuple):
    """One scoring step of a probit regression on one class, with a level for each worker."""

    shift: np.ndarray
    """Of the normal score of saying yes, by stretch; `variance` goes with it."""
    variance: np.ndarray
    scores: np.ndarray
    """For a slope in x, by worker; `information` goes with it, and `noise` with their sum."""
    information: np.ndarray
    noise: float


def _movement(
    worker: np.ndarray, yes: np.ndarray, share: np.ndarray, x: np.ndarray, stretch: np.ndarray
) -> _Movement:
    met = np.bincount(worker, share) + 1e-9
    yeses = np.bincount(worker, share * yes)
    surplus = share * (yes - (yeses / met)[worker])
    centred = x - (np.bincount(worker, share * x) / met)[worker]
    rate = (yeses + 0.5) / (met + 1)
    steepness, noise = share * _density(rate)[worker], share * (rate * (1 - rate))[worker]

    stretches = stretch.max() + 1
    cells = np.bincount(worker * stretches + stretch, steepness, len(met) * stretches)
    cells = cells.reshape(-1, stretches)
    # Half an answer at no shift keeps an empty stretch finite.
    totals = cells.sum(axis=0) + 0.2
    within = np.diag(totals) - cells.T @ (cells / (cells.sum(axis=1, keepdims=True) + 1e-9))
    shift = np.linalg.solve(within, np.bincount(stretch, surplus))
    return _Movement(
        shift=shift - np.average(shift, weights=totals),
        variance=(np.bincount(stretch, noise) + 0.125) / totals**2,
        scores=np.bincount(worker, centred * surplus),
        information=np.bincount(worker, centred**2 * steepness),
        noise=centred**2 @ noise,
    )


def _density(rate: np.ndarray) -> np.ndarray:
    """How fast a rate moves with its normal score."""
    return np.exp(-(ndtri(rate) ** 2) / 2) / np.sqrt(2 * np.pi)


def _z_variance(events: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Of a corrected rate's normal score, by the delta method."""
    rate = (events + 0.5) / (trials + 1)
    return rate * (1 - rate) / ((trials + 1) * _density(rate) ** 2)


def _with_interval(name: str, value: np.ndarray, half: np.ndarray) -> dict[str, np.ndarray]:
    return {name: value, f"{name}_low": value - half, f"{name}_high": value + half}
