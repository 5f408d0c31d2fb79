"""A log's labels, and tables of what can be said about them and the crowd behind them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from labelsim.analysis import error_rates
from labelsim.analysis.labelled import GOLD, OTHERS, Labelled, plain
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.pooled import POOLED
from labelsim.analysis.metrics import decide
from labelsim.analysis.trends import Trend, Trends
from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.estimates import COUNTS, RATES, estimate_errors
from labelsim.crowd.folds import enough_tasks
from labelsim.crowd.model import CrowdModel
from labelsim.crowd.selection import Reading, infer_selection
from labelsim.scenarios.schema import Costs


@dataclass(frozen=True)
class Prevalence:
    """The share of production tasks that is positive, and its 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, repr=False, eq=False)
class LabelledLog(Labelled):
    """Of two classes."""

    miss_cost: float
    false_alarm_cost: float
    threshold: float
    order: pd.Series | None
    """The log's `trial` or `time` column."""

    @cached_property
    def model(self) -> CrowdModel:
        return CrowdModel.fit(self.log.answers)

    @property
    def reading(self) -> Reading:
        return self.truth_reader.reading

    @cached_property
    def probability(self) -> np.ndarray:
        """Per task: its truth where that is known, else the method's probability."""
        truth = self.log.answers.known_truth
        return np.where(truth == UNKNOWN, self._estimate.probability, truth)

    def _labels(self) -> pd.DataFrame:
        label = self._positive(self.threshold).astype(int)
        return self._table(self.probability, label, self.crowd_probability)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The production tasks' prevalence and their labels' error rates, with 95% intervals.

        Where every task is gold, they are what the crowd would give on more such tasks.
        """
        return self._errors.loc[RATES]

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The same as numbers of tasks: `positives`, `missed` and `false_alarms`."""
        return self._errors.loc[COUNTS]

    @cached_property
    def prevalence(self) -> Prevalence:
        return Prevalence(*self.estimates.loc["prevalence"].tolist())

    @cached_property
    def trade_off(self) -> pd.DataFrame:
        """By threshold: the expected error rates, share labelled positive and cost per task.

        They are for production tasks, or for new tasks like these where every task is gold.
        """
        if self.production.any():
            probability, belief = (
                self.probability[self.production],
                self.model.belief[self.production],
            )
        else:
            probability, belief = self.crowd_probability, self.model.belief
        curve = error_rates.trade_off(probability, belief, self.threshold)
        share = belief.mean()
        misses, false_alarms = share * curve["miss_rate"], (1 - share) * curve["false_alarm_rate"]
        return curve.assign(cost=self._price(misses.fillna(0), false_alarms.fillna(0)))

    @cached_property
    def expected(self) -> pd.Series:
        """The row of `trade_off` at the threshold in use."""
        return self.trade_off.set_index("threshold").loc[self.threshold]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Measured error rates with 95% intervals, ECE, Brier and AUC.

        Only truths that stand for the stream are scored, so it may be empty. For ECE and Brier,
        gold is weighted to the production prevalence.
        """
        rows = {name: error_rates.measured(*known, self.threshold) for name, known in self._known}
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="scored on"))

    @cached_property
    def calibration(self) -> dict[str, pd.DataFrame]:
        """For each row of `scores`, the share truly positive by bin of probability."""
        return {name: error_rates.calibration(*known) for name, known in self._known}

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's recall, false-alarm rate, sensitivity (d') and bias, and any flag."""
        table = self.model.workers.table()
        table.insert(0, "worker", plain(self.log.worker_names))
        return table

    @cached_property
    def drift(self) -> Trend | None:
        """The crowd over its members' trials; None if the log cannot show it."""
        return None if self._trends is None else self._trends.drift()

    @cached_property
    def prevalence_effect(self) -> Trend | None:
        """The crowd against the prevalence just met; None if the log cannot show it."""
        return None if self._trends is None else self._trends.prevalence_effect()

    @cached_property
    def doubtful(self) -> pd.DataFrame:
        """Tasks without a truth, those that most deserve another judgment first."""
        belief = self.model.belief
        return self._by_priority(np.minimum(self._price(belief, 0), self._price(0, 1 - belief)))

    def errors_at(self, threshold: float) -> pd.DataFrame:
        """The rows of `estimates` and `counts`, for labels made at any threshold."""
        if self.production.any():
            return estimate_errors(self.model, self.production, self._positive(threshold))
        return error_rates.counted(decide(self.crowd_probability, threshold), self.log.truth)

    def _price(self, misses: Any, false_alarms: Any) -> Any:
        costs = Costs.model_construct(miss=self.miss_cost, false_alarm=self.false_alarm_cost)
        return costs.of_errors(misses, false_alarms)

    def _positive(self, threshold: float) -> np.ndarray:
        truth = self.log.answers.known_truth
        return np.where(truth == UNKNOWN, decide(self.probability, threshold), truth == 1)

    @cached_property
    def truth_reader(self) -> CrowdModel:
        """The fit that tells how truths were picked. The quick methods wait only for a sample's."""
        if METHODS[self.method] is POOLED or (sample := enough_tasks(self.log.answers)).all():
            return self.model
        return CrowdModel.fit(self.log.answers.of_tasks(sample))

    @cached_property
    def _trends(self) -> Trends | None:
        if self.order is None:
            return None
        return Trends(self.model.workers, self.order.to_numpy(float)[self.log.table_rows])

    @cached_property
    def _errors(self) -> pd.DataFrame:
        return self.errors_at(self.threshold)

    @cached_property
    def _known(self) -> list[tuple[str, tuple[np.ndarray, np.ndarray, np.ndarray]]]:
        """Each set of truths that can be scored: its name, probabilities, truths and weights."""
        answers, evidence = self.answers, self.model.evidence
        others = np.where(answers.known_truth == UNKNOWN, self.log.truth, UNKNOWN)
        fair = {
            GOLD: answers.gold & (self.model.reading is Reading.GOLD),
            OTHERS: (others != UNKNOWN)
            & (infer_selection(answers, evidence, others, marked=True).trust == 1),
        }
        sets = []
        for name, tasks in fair.items():
            if tasks.any():
                truth = self.log.truth[tasks]
                rate = self.prevalence.estimate if name == GOLD else truth.mean()
                given = self.crowd_probability if name == GOLD else self.probability
                sets.append((name, (given[tasks], truth, error_rates.at_prevalence(truth, rate))))
        return sets
