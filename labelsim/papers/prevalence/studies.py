"""The prevalence paper's studies, run with every replicate's numbers kept for paired tests."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from labelsim.engine.loading import arms_of, load_scenario
from labelsim.engine.orders import Order
from labelsim.engine.runner import Runner
from labelsim.scenarios.schema import Scenario

MISS, FALSE_ALARM = "miss_rate", "false_alarm_rate"
BLOCKS = {"study1a": ("25%", "50%", "75%"), "study1b": ("10%", "50%", "90%")}
GOLD = (0.2, 0.5)
# Some claims turn on differences of 0.005. More contests settle those sooner than more resamples.
REPLICATES = {"study1a": 40, "study1b": 500, "study2": 100}
RESAMPLES = 10


class Variant(NamedTuple):
    response: str
    method: str


BC, EB, REB, REB_CR = "BC", "EB", "rEB", "rEB with crowd recalibration"
VARIANTS = {
    BC: Variant("binary", "mean"),
    EB: Variant("probability", "mean"),
    REB: Variant("probability", "worker-llo"),
    REB_CR: Variant("probability", "worker-crowd-llo"),
}

Condition = str | tuple[str, float]
"""A part of Study 1 by name, or Study 2's response mode and gold prevalence."""


def conditions(overrides: Mapping[str, Any] | None = None) -> dict[Condition, Scenario]:
    def study(name: str) -> Scenario:
        effort = {"replicates": REPLICATES[name], "labels.resamples": RESAMPLES}
        return load_scenario(name, {**effort, **(overrides or {})})

    found: dict[Condition, Scenario] = {name: study(name) for name in BLOCKS}
    for arm in arms_of(study("study2")):
        found[arm.settings["contest.response"], arm.settings["gold.prevalence"]] = arm.scenario
    return found


class Studies:
    """Each accessor gives one value per replicate."""

    def __init__(self, scenarios: Mapping[Condition, Scenario], runner: Runner) -> None:
        self.scenarios = scenarios
        self._values: defaultdict[tuple, list[float]] = defaultdict(list)
        played = runner.play([Order(each, range(each.replicates)) for each in scenarios.values()])
        for name, contests in zip(scenarios, played, strict=True):
            for records, _, _ in contests:
                for stage, method, metric, value, curve, at, block in records:
                    self._values[name, stage, method, metric, curve, at, block].append(value)

    def lab(self, study: str, block: str, stage: str, metric: str, size: int = 0) -> np.ndarray:
        where = ("sizes", size) if size else ("blocks", "")
        return self._get(study, stage, "mean", metric, *where, block)

    def field(
        self, variant: str, gold: float, stage: str, metric: str, size: int = 0
    ) -> np.ndarray:
        response, method = VARIANTS[variant]
        where = ("sizes", size) if size else ("", "")
        return self._get((response, gold), stage, method, metric, *where, "")

    def calibration(self, variant: str, gold: float, metric: str, bin_number: int) -> np.ndarray:
        response, method = VARIANTS[variant]
        return self._get((response, gold), "crowd", method, metric, "calibration", bin_number, "")

    def _get(self, *key: object) -> np.ndarray:
        if key not in self._values:
            raise KeyError(key)
        return np.array(self._values[key])
