"""The learner: it queries rows, is taught their labels, and never sees a truth."""

import math

import numpy as np
import pandas as pd

from labelsim.analysis.active.auto_display import AutoDisplay
from labelsim.analysis.active.classifiers import build_model
from labelsim.analysis.active.querying import Pool
from labelsim.scenarios.active import Active
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError

MOST_PREDICTIONS = 10**10


class Learner:
    def __init__(
        self,
        features: np.ndarray,
        settings: Active,
        classifier: object,
        draws: Draws,
        auto_display: AutoDisplay | None = None,
    ) -> None:
        held_out = _held_out(features, settings.holdout, draws)
        order = draws.stream("pool").permutation(len(features))
        pool = order[~held_out[order]]
        self.first, self.batch = settings.first, settings.batch
        room = len(features) - math.ceil(settings.holdout * len(features))
        self.planned = min(settings.budget or room, room)
        self.budget = min(self.planned, len(pool))
        """Less than planned only where holding out repeated rows together left a smaller pool."""
        if self.budget <= self.first:
            raise ScenarioError(
                f"active.first = {self.first} leaves nothing to query among {self.budget} tasks; "
                "lower it, or allow more tasks"
            )
        if self.budget * len(features) > MOST_PREDICTIONS * self.batch:
            raise ScenarioError(
                f"retraining {self.budget // self.batch:,} times on {len(features):,} tasks is "
                f"past the limit of {MOST_PREDICTIONS:,} predictions; set active.budget or "
                "active.batch"
            )
        self.scored = held_out if settings.holdout else ~held_out
        """The rows on which the model is to be judged."""
        self.scores = np.zeros(len(features))
        """The model's log-odds for every row."""
        self.queried = np.empty(self.budget, np.int64)
        self.labels = np.zeros(self.budget, np.int8)
        self.asked = self.taught = 0
        self.allowed = self.budget
        """The part of the budget that may be spent by now."""
        self.auto_display = auto_display
        self.trained = False
        self.pool = Pool(features, pool, settings)
        self.model = build_model(classifier, features, draws.key("classifier"))

    def withhold(self) -> None:
        """For a stream: no row can be queried until it is posted."""
        self.pool.close()
        self.allowed = 0

    def post(self, rows: np.ndarray) -> None:
        """Rows join the pool, and bring their share of the budget with them."""
        self.pool.add(rows)
        posted = self.asked + np.count_nonzero(self.pool.open)
        self.allowed = self.budget * int(posted) // len(self.pool.rows)

    def query(self) -> np.ndarray:
        """The next rows to label, or none once the budget is spent.

        They are random until the labels hold both classes.
        """
        start = self.asked
        self.asked = min(start + self.batch if start else self.first, self.allowed)
        rows = self.queried[start : self.asked]
        self.pool.take(self.scores, self.trained, rows)
        if self.auto_display:
            self.auto_display.hide(rows)
        return rows

    def retrain(self) -> None:
        """Learn from `labels`, which the caller has filled in for every row queried so far.

        `auto` may train on others in their place.
        """
        labels = self.labels[: self.asked]
        if self.auto_display:
            labels = self.auto_display.infer(self.queried[: self.asked], labels)
        self.taught = self.asked
        self.trained = 0 < int(np.count_nonzero(labels)) < self.asked
        if self.trained:
            self.scores = self.model.fit(self.queried[: self.asked], labels)
        else:
            self.scores = np.full(len(self.scores), 2.0 * labels[0] - 1)


def _held_out(features: np.ndarray, share: float, draws: Draws) -> np.ndarray:
    """Identical rows stay on one side, or the model would be tested on rows that it learned."""
    if not share:
        return np.zeros(len(features), bool)
    kind = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(features), index=False))[0]
    order = draws.stream("holdout").permutation(kind.max() + 1)
    sizes = np.bincount(kind)[order]
    return np.isin(kind, order[sizes.cumsum() - sizes < share * len(features)])
