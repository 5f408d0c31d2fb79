"""The labels of a log with many classes, and tables about them and the crowd behind them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from labelsim.analysis import error_rates
from labelsim.analysis.intervals import rate_interval
from labelsim.analysis.labelled import GOLD, OTHERS, Labelled, plain
from labelsim.analysis.worker_habits import WorkerHabits
from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.classes.cells import with_truths
from labelsim.crowd.classes.model import ClassModel
from labelsim.crowd.classes.selection import read_truths
from labelsim.crowd.classes.shares import estimate_shares
from labelsim.crowd.selection import Reading


@dataclass(frozen=True, repr=False, eq=False)
class LabelledClasses(Labelled):
    """Tables of tasks are about production tasks, or about all where every task is gold."""

    miss_costs: pd.Series
    """By class: the cost of giving one of its tasks another label."""

    @property
    def classes(self) -> pd.Index:
        return self.miss_costs.index

    @cached_property
    def model(self) -> ClassModel:
        return ClassModel.fit(self.log.answers)

    @cached_property
    def reading(self) -> Reading:
        given = self.log.answers
        return read_truths(given, given.gold_truth, given.gold_marked)

    @cached_property
    def probability(self) -> np.ndarray:
        """Tasks x classes: a task's truth where that is known, else the method's probabilities."""
        found = self._estimate.probability.astype(float)
        found /= (found @ np.ones(len(self.classes)))[:, None]
        return with_truths(found, self.log.answers.known_truth)

    def _labels(self) -> pd.DataFrame:
        probability = np.take_along_axis(self.probability, self._chosen[:, None], 1)[:, 0]
        by_crowd, known = probability.copy(), np.flatnonzero(self.answers.known_truth != UNKNOWN)
        by_crowd[known] = self.crowd_probability[known, self._chosen[known]]
        labels = self._table(probability, self.classes.rename(None)[self._chosen], by_crowd)
        columns = [f"p_{name}" for name in self.classes]
        by_class = pd.DataFrame(self.probability.copy(), columns=columns, copy=False)
        return pd.concat([labels, by_class], axis=1)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Each class's share of the tasks, with a 95% interval."""
        return estimate_shares(self.model, self._described).set_axis(self.classes)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The same as numbers of tasks."""
        return self.estimates * self._described.sum()

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """The expected number of tasks of each class (rows) that got each label (columns).

        Where every task is gold, the labels are those that the crowd alone would give.
        """
        chosen = self._chosen if self.production.any() else self._choose(self.crowd_probability)
        belief = pd.DataFrame(self.model.belief[self._described], dtype=float)
        by_label = belief.groupby(chosen[self._described]).sum()
        counts = by_label.reindex(range(len(self.classes)), fill_value=0).to_numpy().T
        return pd.DataFrame(counts, self.classes, self.classes.rename("label"))

    @cached_property
    def errors(self) -> pd.DataFrame:
        """By class: the tasks `labelled` so, and how many to expect `missed` or `wrong`ly so."""
        counts = self.confusions.to_numpy()
        labelled, missed = counts.sum(axis=0), counts.sum(axis=1) - counts.diagonal()
        columns = {"labelled": labelled.round().astype(int), "missed": missed}
        columns |= {"wrong": labelled - counts.diagonal(), "cost": missed * self.miss_costs}
        return pd.DataFrame(columns, self.classes)

    @cached_property
    def answer_confusions(self) -> pd.DataFrame:
        """Of the answers to each class (rows), the share that gave each class (columns)."""
        return pd.DataFrame(self._habits.crowd, self.classes, self.classes.rename("answer"))

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's accuracy, overused answer, main confusion and any flag."""
        table = self._habits.table(self.classes)
        table.insert(0, "worker", plain(self.log.worker_names))
        return table

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Measured accuracy with a 95% interval, Brier, and the ECE of the likeliest class.

        Only truths that stand for the stream are scored, so it may be empty. Gold is weighted to
        the estimated shares.
        """
        rows = {}
        for name, (probability, truth, weight) in self._known.items():
            accuracy = np.average(self._choose(probability) == truth, weights=weight)
            worth = weight.sum() ** 2 / (weight @ weight)
            low, high = rate_interval(accuracy * worth, worth)
            missed = probability - np.eye(len(self.classes))[truth]
            rows[name] = {
                "tasks": len(truth),
                "accuracy": accuracy,
                "accuracy_low": float(low),
                "accuracy_high": float(high),
                "ece": error_rates.calibration_error(self.calibration[name]),
                "brier": np.average((missed**2).sum(axis=1), weights=weight),
            }
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="scored on"))

    @cached_property
    def calibration(self) -> dict[str, pd.DataFrame]:
        """For each row of `scores`, how often the likeliest class is right, by its probability."""
        return {
            name: error_rates.calibration(given.max(axis=1), given.argmax(axis=1) == truth, weight)
            for name, (given, truth, weight) in self._known.items()
        }

    @cached_property
    def doubtful(self) -> pd.DataFrame:
        """Tasks without a truth, those that most deserve another judgment first."""
        at_stake = self.model.belief * self.miss_costs.to_numpy(np.float32)
        return self._by_priority(at_stake.sum(axis=1) - at_stake.max(axis=1))

    def _choose(self, probability: np.ndarray) -> np.ndarray:
        """The label of least expected cost: the class that would be dearest to miss."""
        costs = self.miss_costs.to_numpy()
        return np.argmax(probability * costs if np.ptp(costs) else probability, axis=1)

    @cached_property
    def _chosen(self) -> np.ndarray:
        return self._choose(self.probability)

    @cached_property
    def _described(self) -> np.ndarray:
        return self.production if self.production.any() else ~self.production

    @cached_property
    def _habits(self) -> WorkerHabits:
        return WorkerHabits(self.answers, self.model.belief)

    @cached_property
    def _known(self) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each set of truths that can be scored: its probabilities, truths and weights."""
        answers, sets = self.answers, {}
        if answers.gold.any() and self.reading is Reading.GOLD:
            truth = self.log.truth[answers.gold]
            weight = self.estimates["estimate"].to_numpy()[truth] / np.bincount(truth)[truth]
            sets[GOLD] = (self.crowd_probability[answers.gold].astype(float), truth, weight)
        others = np.where(answers.known_truth == UNKNOWN, self.log.truth, UNKNOWN)
        unreviewed = replace(answers, gold_truth=answers.known_truth)
        if (tasks := others != UNKNOWN).any() and read_truths(
            unreviewed, others, True
        ) is Reading.GOLD:
            sets[OTHERS] = (self.probability[tasks], others[tasks], np.ones(tasks.sum()))
        return sets
