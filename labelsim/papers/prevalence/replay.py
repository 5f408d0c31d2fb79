"""Simulated people put through the very trials that real people met."""

from collections.abc import Mapping
from copy import deepcopy
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from labelsim.agents.protocol import NO_FEEDBACK, TRIAL, Cohort
from labelsim.agents.signal_detection import SignalDetection, SignalDetectionSettings
from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws

_TRIALS_SIMULATED = 1_000_000
_BOUNDS = {
    "sensitivity": (0.0, 20.0),
    "bias": (-10.0, 10.0),
    "bias_spread": (0.0, 3.0),
    "feedback_step": (0.0, 1.0),
    "payoff_weight": (0.0, 3.0),
    "told_weight": (0.0, 3.0),
    "evidence_pull": (0.0, 1.0),
}


class Replay:
    """`trials` has `worker`, `truth` and `label`, with each worker's rows together and in order.

    It may have `feedback`, `told` (an announced prevalence), `payoff` (a miss weight) and
    `difficulty`.
    """

    def __init__(self, trials: pd.DataFrame, draws: Draws) -> None:
        self.trials, self.draws = trials, draws
        count, truth = len(trials), trials["truth"].to_numpy(np.int8)
        drawn = draws.stream("difficulty").standard_normal(count)
        difficulty = trials["difficulty"].to_numpy() if "difficulty" in trials else drawn
        self.tasks = TaskSet(
            count, 0, truth, difficulty, np.arange(count), np.zeros(count, np.int8)
        )
        self.pages = np.zeros((max(1, _TRIALS_SIMULATED // count), count), TRIAL)
        self.pages["task"] = np.arange(count)
        self.pages["noise"] = draws.stream("noise").standard_normal(self.pages.shape)
        self.pages["feedback"] = np.where(trials.get("feedback", 0), truth, NO_FEEDBACK)
        worker = pd.factorize(trials["worker"])[0]
        self.starts = np.flatnonzero(np.diff(worker, prepend=-1, append=-1))
        self.told = trials["told"].to_numpy() if "told" in trials else None
        self.payoff = trials["payoff"].to_numpy() if "payoff" in trials else np.ones(count)

    def yes_rate(self, parameters: Mapping[str, float]) -> np.ndarray:
        """For each trial, the share of simulated people who say yes."""
        cohort = Cohort("replay", len(self.pages), self.tasks, self.draws)
        fresh = SignalDetection(SignalDetectionSettings(**parameters), cohort)
        # Feedback would not remove a lean that so few people share by chance.
        fresh.own_lean -= fresh.own_lean.mean()
        # The same simulated people stand in for each real one, so conditions differ by design only.
        for first, end in pairwise(self.starts):
            people = deepcopy(fresh)
            for member, page in enumerate(self.pages):
                if self.told is not None:
                    people.tell(member, self.told[first])
                people.offer(member, self.payoff[first])
                people.answer(member, page[first:end])
        return (self.pages["answer"] > 0.5).mean(axis=0)

    def fit(
        self, start: Mapping[str, float], held: Mapping[str, float], cells: pd.Series
    ) -> dict[str, float]:
        """Match the yes rate in each cell. Trials whose cell is missing are not looked at."""
        cell = pd.factorize(cells)[0]
        used = cell >= 0
        weight = np.bincount(cell[used]) ** -0.5
        label = self.trials["label"].to_numpy()

        def parameters(values: np.ndarray) -> dict[str, float]:
            return {**held, **dict(zip(start, values.tolist(), strict=True))}

        def residuals(values: np.ndarray) -> np.ndarray:
            gap = self.yes_rate(parameters(values)) - label
            return np.bincount(cell[used], gap[used]) * weight

        low, high = np.array([_BOUNDS[key] for key in start]).T

        def slopes(values: np.ndarray) -> np.ndarray:
            # Wide steps, since simulated rates move in small jumps.
            steps = np.maximum(0.1 * np.abs(values), 0.02) * np.where(values > 0.8 * high, -1, 1)
            here = residuals(values)
            return np.array([residuals(values + step) - here for step in np.diag(steps)]).T / steps

        best = least_squares(residuals, list(start.values()), slopes, (low, high), max_nfev=5)
        return parameters(best.x)
