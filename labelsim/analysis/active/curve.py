"""Scoring a learner against the truth, after each retraining."""

import numpy as np
from scipy.special import expit

from labelsim.analysis.active.learner import Learner
from labelsim.analysis.metrics import score
from labelsim.compiled import compiled

_UNSCORED = -1
CURVE_POINTS = 60


class Curve:
    """A learning curve. Between retrainings, and after a contest that ends early, it stays flat."""

    def __init__(self, learner: Learner, truth: np.ndarray, hidden: np.ndarray | None) -> None:
        self.learner, self.truth, self.hidden = learner, truth, hidden
        self.key = np.where(learner.scored, truth, _UNSCORED).astype(np.int8)
        self.marks: list[tuple[int, int, int]] = []
        """Labels bought, misses and false alarms."""
        self.guess_errors: list[int] = []
        """Of `auto`'s guess at each mark; the model stands in while there is none."""

    def mark(self) -> None:
        misses, false_alarms = _errors(self.learner.scores, self.key)
        self.marks.append((self.learner.taught, misses, false_alarms))
        if auto := self.learner.auto_display:
            errors = (misses, false_alarms) if auto.guess is None else _errors(auto.guess, self.key)
            self.guess_errors.append(sum(errors))

    def at(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        """Every score once that many tasks were labelled. Labels are judged as they end up."""
        learner = self.learner
        bought, misses, false_alarms = np.array(self.marks)[self._latest_marks(labels)].T
        negatives, positives = (np.count_nonzero(self.key == truth) for truth in (0, 1))
        rows = learner.queried[: learner.taught]

        def so_far(values: np.ndarray) -> np.ndarray:
            return values.cumsum()[bought - 1] / bought

        hidden = np.zeros(len(rows)) if self.hidden is None else self.hidden[rows].sum(axis=1)
        return {
            "accuracy": 1 - (misses + false_alarms) / (positives + negatives),
            "miss_rate": misses / (positives or np.nan),
            "false_alarm_rate": false_alarms / (negatives or np.nan),
            "label_accuracy": so_far(learner.labels[: len(rows)] == self.truth[rows]),
            "queried_prevalence": so_far(self.truth[rows]),
            "hidden_per_task": so_far(hidden),
        }

    def after_each_query(self) -> dict[str, np.ndarray]:
        return self.at(np.arange(self.learner.first, self.learner.budget) + 1)

    def summary(self) -> dict[str, float]:
        """The area under the curve, which leaves out the first set, and the scores at its end."""
        scores = self.after_each_query()
        area = {"aulc": scores["accuracy"].sum(), "mean_accuracy": scores["accuracy"].mean()}
        if self.guess_errors:
            bought = np.arange(self.learner.first, self.learner.budget) + 1
            errors = np.take(self.guess_errors, self._latest_marks(bought))
            area["guess_accuracy"] = 1 - errors.mean() / np.count_nonzero(self.learner.scored)
        final = {metric: values[-1] for metric, values in scores.items()}
        scored = self.learner.scored
        model = score(expit(self.learner.scores[scored]), self.truth[scored])
        return {metric: float(value) for metric, value in (area | model | final).items()}

    def points(self) -> np.ndarray:
        """Label counts at which to draw the curve: dense at first, and alike in every replicate."""
        ends = self.learner.first, self.learner.planned
        return np.unique(np.geomspace(*ends, CURVE_POINTS).round().astype(int))

    def _latest_marks(self, labels: np.ndarray) -> np.ndarray:
        return np.searchsorted([mark[0] for mark in self.marks], labels, "right") - 1


@compiled()
def _errors(scores: np.ndarray, key: np.ndarray) -> tuple[int, int]:
    misses = false_alarms = 0
    for row in range(len(key)):
        misses += (key[row] == 1) & (scores[row] <= 0)
        false_alarms += (key[row] == 0) & (scores[row] > 0)
    return misses, false_alarms
