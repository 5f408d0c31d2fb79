"""Every reading of the choices that the paper leaves open, each run once on each table."""

from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from labelsim.agents import ANNOTATORS
from labelsim.agents.protocol import NO_FEEDBACK, TRIAL, Annotators, Cohort
from labelsim.agents.tasks import TaskSet
from labelsim.analysis.active.curve import Curve
from labelsim.analysis.active.display import standing_masks
from labelsim.analysis.active.features import standardised
from labelsim.analysis.active.learner import Learner
from labelsim.analysis.active.logistic import Logistic
from labelsim.engine.orders import Order
from labelsim.engine.tasks.tables import table_tasks
from labelsim.papers.dropout.experiment import HEURISTICS, PAPER_ARMS, STRATEGIES, Treatment
from labelsim.scenarios.active import Active, Display
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario, Tasks

# Each choice is a scenario key, and its first value is the default reading's.
CROSSED: dict[str, tuple[Any, ...]] = {
    "deviations": ("standard", "raw", "rank"),
    "both_zero": ("hide", "show"),
    "depth": (3, 2, 5),
    "exits": ("zigzag", "reliable", "fitted"),
    "regrows": (False, True),
    "directions": ("learned", "high"),
    "ties": ("low", "high"),
}
FIRST_SETS, SIMILARITIES = (10, 4, 40), ("inverse", "gaussian", "cosine")
CHOICES = CROSSED | {"first": FIRST_SETS, "similarity": SIMILARITIES}


def _readings() -> list[dict[str, Any]]:
    """The last two choices change no label. They follow a Graeco-Latin square over depth and exits,
    so that any two choices still meet in all their values equally often, at a ninth of the cost."""
    readings = [dict(zip(CROSSED, row, strict=True)) for row in product(*CROSSED.values())]
    for reading in readings:
        row, column = (CROSSED[choice].index(reading[choice]) for choice in ("depth", "exits"))
        reading["first"] = FIRST_SETS[(row + column) % len(FIRST_SETS)]
        reading["similarity"] = SIMILARITIES[(row - column) % len(SIMILARITIES)]
    return readings


READINGS = _readings()


def reading_orders(tables: Mapping[str, Tasks], seed: int) -> list[Order]:
    return [
        Order(Scenario(tasks=tasks, seed=seed), range(1), measure_readings, (heuristic,))
        for tasks, heuristic in product(tables.values(), HEURISTICS)
    ]


class ReadingScores(NamedTuple):
    aulc: list[float]
    """Of each of the paper's arms."""
    gain: float
    """Points of mean accuracy that drop-out adds, averaged over the strategies."""
    least_lift: float
    """The share of queries at which it lifts the curve, with the strategy where that is lower."""


def measure_readings(scenario: Scenario, run: int, heuristic: str) -> list[ReadingScores]:
    draws = Draws(scenario.seed, run)
    curves, scores = _Curves(table_tasks(scenario, draws), heuristic, draws), []
    for reading in READINGS:
        accuracy = {arm: curves.accuracy(reading | arm._asdict()) for arm in PAPER_ARMS}
        hiding, plain = (
            np.array([accuracy[Treatment(strategy, hide)] for strategy in STRATEGIES])
            for hide in ("dropout", "none")
        )
        lifts = hiding - plain
        aulc = [float(curve.sum()) for curve in accuracy.values()]
        scores.append(ReadingScores(aulc, 100 * lifts.mean(), (lifts > 0).mean(axis=1).min()))
    return scores


class _Curves:
    """A noiseless oracle's labels decide a curve, so readings that label alike share one."""

    def __init__(self, tasks: TaskSet, heuristic: str, draws: Draws) -> None:
        assert tasks.cues is not None
        self.tasks, self.draws, self.model = tasks, draws, ANNOTATORS[heuristic]
        self.features = standardised(tasks.cues)
        self.oracle, self.masks = cache(self._oracle), cache(self._masks)
        self.labels, self.curve = cache(self._labels), cache(self._curve)

    def accuracy(self, keys: dict[str, Any]) -> np.ndarray:
        def section(kind: Any) -> Any:
            return kind(**{key: keys[key] for key in keys.keys() & kind.model_fields})

        if keys["strategy"] != "density":
            keys = keys | {"similarity": SIMILARITIES[0]}
        labels = self.labels(section(self.model.Settings), self.masks(section(Display)))
        return self.curve(labels, section(Active))

    def _oracle(self, settings: Any) -> Annotators:
        return self.model(settings, Cohort("oracle", 1, self.tasks, self.draws))

    def _masks(self, display: Display) -> bytes:
        cues, hides = self.tasks.cues, display.hide == "dropout"
        assert cues is not None
        return (standing_masks(cues, display, np.empty(0)) & hides).tobytes()

    def _labels(self, settings: Any, masks: bytes) -> bytes:
        assert self.tasks.hidden is not None
        self.tasks.hidden[:] = np.frombuffer(masks, bool).reshape(self.features.shape)
        trials = np.zeros(len(self.tasks), TRIAL)
        trials["task"], trials["feedback"] = np.arange(len(trials)), NO_FEEDBACK
        self.oracle(settings).answer(0, trials)
        return (trials["answer"] > 0.5).tobytes()

    def _curve(self, labels: bytes, settings: Active) -> np.ndarray:
        learner, given = (
            Learner(self.features, settings, Logistic, self.draws),
            np.frombuffer(labels, np.int8),
        )
        curve = Curve(learner, self.tasks.truth, None)
        while len(rows := learner.query()):
            learner.labels[learner.taught : learner.asked] = given[rows]
            learner.retrain()
            curve.mark()
        return curve.after_each_query()["accuracy"]
