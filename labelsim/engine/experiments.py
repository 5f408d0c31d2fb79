"""How large a real experiment must be to detect the difference between a scenario's arms."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import mean_interval
from labelsim.analysis.metrics import score_groups
from labelsim.analysis.power import smallest_experiment
from labelsim.engine.orders import Order
from labelsim.engine.runner import Runner
from labelsim.engine.scoring import ScoredContest
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.sweeps import Arm

_INDIVIDUAL = ("individual", "mean")


class Units(NamedTuple):
    """What one simulated contest offers an experiment."""

    values: dict[tuple[str, str], np.ndarray]
    """By stage and method: a value for each person, or one for the contest."""
    people: int
    spend: float


def play_units(runner: Runner, arms: list[Arm], replicates: int, metric: str) -> list[list[Units]]:
    """By arm and replicate."""
    orders = [Order(arm.scenario, range(replicates), measure_units, (metric,)) for arm in arms]
    return [
        [
            Units({(stage, method): np.array(own) for stage, method, own in values}, people, spend)
            for values, people, spend in contests
        ]
        for contests in runner.play(orders)
    ]


def measure_units(scenario: Scenario, replicate: int, metric: str) -> tuple[list, int, float]:
    contest, values = ScoredContest(scenario, replicate), []
    if not contest.only_gold:
        if metric != "cost":
            by_person = _by_person(contest.table[~contest.table["gold"]], scenario.threshold)
            values.append((*_INDIVIDUAL, by_person[metric].tolist()))
        for method in contest.methods:
            # A real contest yields one set of labels, so only the first resample counts.
            scores = contest.labelling.scores(contest.probabilities(method)[:1])
            scores["cost"] = contest.cost(scores)
            values.append(("crowd", method, [scores[metric]]))
    return values, sum(int(person.trials > 0) for person in contest.outcome.people), contest.spend


def _by_person(answers: pd.DataFrame, threshold: float) -> dict[str, np.ndarray]:
    """Each person's scores, from their raw answers."""
    given = answers["probability" if "probability" in answers else "label"].to_numpy(float)
    worker, names = pd.factorize(answers["worker"], sort=True)
    return score_groups(given, answers["truth"].to_numpy(), worker, len(names), threshold)


def compare(
    baseline: list[Units], arm: list[Units], target: float, alpha: float, draws: Draws
) -> Iterator[dict[str, Any]]:
    """A row for each stage and method that both arms have. Their contests are paired."""
    both = [*baseline, *arm]
    people, paid = np.mean([(units.people, units.spend) for units in both], axis=0)
    for key in dict.fromkeys(key for units in baseline for key in units.values):
        values = [
            [units.values.get(key, np.empty(0)) for units in contests]
            for contests in (baseline, arm)
        ]
        means = np.array([[mean_interval(contest)[0] for contest in own] for own in values])
        difference, low, high = mean_interval(means[1] - means[0])
        if np.isnan(low):
            continue
        per_arm = reached = None
        if low > 0 or high < 0:
            first, second = map(np.concatenate, values)
            stream = draws.stream("power")
            per_arm, reached = smallest_experiment(first, second, target, alpha, stream)
        individual = key == _INDIVIDUAL
        # Some who are paid give no score: they leave early, or meet no task of the class.
        scored = np.isfinite(np.concatenate([*values[0], *values[1]])).sum() / len(both)
        contests = np.nan if per_arm is None else 2 * per_arm / scored
        yield {
            **dict(zip(("stage", "method"), key, strict=True)),
            **{"difference": difference, "low": low, "high": high},
            **{"unit": "people" if individual else "contests", "per_arm": per_arm},
            **{"power": np.nan if reached is None else reached},
            **{"people": np.ceil(contests * people), "spend": contests * paid},
        }
