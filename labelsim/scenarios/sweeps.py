"""From a sweep to its arms."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.overrides import linked_keys, refuse_ragged
from labelsim.scenarios.schema import Scenario

MAX_ARMS = 5_000
MAX_CONTESTS = 2_000_000
_NOT_SWEPT = ("sweep", "replicates", "format", "uncertainty", "undetermined")


@dataclass(frozen=True)
class Arm:
    settings: dict[str, Any]
    """The swept keys, and their values here."""
    scenario: Scenario

    @property
    def name(self) -> str:
        return describe(self.settings)


def describe(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in settings.items()) or "as given"


def swept_keys(scenario: Scenario) -> list[str]:
    return [key for axis in scenario.sweep for key in linked_keys(axis)]


def combinations(scenario: Scenario) -> Iterator[dict[str, Any]]:
    """Each arm's swept values; the last key changes fastest. Without a sweep there is one arm."""
    _refuse_faulty(scenario)
    axes = [
        [dict(zip(keys, step if len(keys) > 1 else [step], strict=True)) for step in steps]
        for axis, steps in scenario.sweep.items()
        for keys in [linked_keys(axis)]
    ]
    for steps in product(*axes):
        yield {key: value for step in steps for key, value in step.items()}


def _refuse_faulty(scenario: Scenario) -> None:
    arms = math.prod(map(len, scenario.sweep.values()))
    if arms > MAX_ARMS:
        raise ScenarioError(f"the sweep makes more than {MAX_ARMS:,} arms; sweep fewer values")
    if arms * scenario.replicates > MAX_CONTESTS:
        raise ScenarioError(f"arms x replicates exceeds {MAX_CONTESTS:,}; lower replicates")
    keys = swept_keys(scenario)
    for key in keys:
        if key in _NOT_SWEPT:
            raise ScenarioError(f"sweep {key!r}: this key cannot be swept; set it once")
        if sum(f"{other}.".startswith(f"{key}.") for other in keys) > 1:
            raise ScenarioError(f"sweep {key!r}: it is swept twice; keep one")
    for axis, steps in scenario.sweep.items():
        if not steps:
            raise ScenarioError(f"sweep {axis!r}: give at least one value")
        if len(linked_keys(axis)) > 1:
            refuse_ragged(axis, steps)
        if any(step in steps[:number] for number, step in enumerate(steps)):
            raise ScenarioError(f"sweep {axis!r}: a value is listed twice; remove one")
