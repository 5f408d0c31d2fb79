"""Playing contests under a policy, and counting the errors of every method and threshold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelsim.analysis.metrics import decide
from labelsim.engine.loading import arm_scenario
from labelsim.engine.orders import Order
from labelsim.engine.runner import Runner
from labelsim.engine.scoring import ScoredContest, applicable_methods
from labelsim.planner.space import Policy, Space
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario

CONTEST = np.dtype(
    [
        (name, float)
        for name in (
            *("positives", "negatives", "gold_positives"),
            *("spend", "prizes", "wages", "review_fees", "votes", "hours"),
        )
    ]
)


@dataclass(frozen=True)
class Scores:
    """Contests of one scenario, each labelled by every method at every threshold."""

    methods: list[str]
    thresholds: np.ndarray
    contests: np.ndarray
    """One CONTEST record each."""
    misses: np.ndarray
    """Contests x methods x thresholds."""
    false_alarms: np.ndarray

    def __len__(self) -> int:
        return len(self.contests)

    def __getitem__(self, rows: slice | np.ndarray) -> "Scores":
        counts = (self.contests[rows], self.misses[rows], self.false_alarms[rows])
        return Scores(self.methods, self.thresholds, *counts)


def joined(parts: Sequence[Scores]) -> Scores:
    counts = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("contests", "misses", "false_alarms")
    )
    return Scores(parts[0].methods, parts[0].thresholds, *counts)


def order_of(
    scenario: Scenario, settings: Mapping[str, Any], thresholds: Iterable[float], replicates: range
) -> Order:
    """Replicates of a scenario with some keys set, to be labelled at each threshold."""
    options = ([float(threshold) for threshold in thresholds],)
    return Order(arm_scenario(scenario, settings), replicates, count_errors, options)


def count_errors(scenario: Scenario, replicate: int, thresholds: list[float]) -> list[list[Any]]:
    """A CONTEST record, then the misses and the false alarms as methods x thresholds."""
    contest = ScoredContest(scenario, replicate)
    labelling, outcome = contest.labelling, contest.outcome
    positive, column = labelling.truth == 1, np.array(thresholds)[:, None]
    misses, false_alarms = [], []
    for method in contest.methods:
        labels = decide(contest.probabilities(method)[0], column)
        misses.append((~labels[:, positive]).sum(axis=1).tolist())
        false_alarms.append(labels[:, ~positive].sum(axis=1).tolist())
    gold = outcome.tasks.truth[outcome.tasks.production :]
    record = (
        *(positive.sum(), (~positive).sum(), gold.sum()),
        *(contest.spend, outcome.board.paid, outcome.wages, contest.review_fees),
        *(labelling.judgments_per_task(labelling.crowds), outcome.hours),
    )
    return [list(map(float, record)), misses, false_alarms]


def scores_of(runner: Runner, orders: list[Order]) -> list[Scores]:
    """Of orders that `order_of` made."""
    found = []
    for order, played in zip(orders, runner.play(orders), strict=True):
        records, misses, false_alarms = zip(*played, strict=True)
        found.append(
            Scores(
                applicable_methods(order.scenario),
                np.array(order.options[0]),
                np.array(list(map(tuple, records)), CONTEST),
                np.array(misses, np.int32),
                np.array(false_alarms, np.int32),
            )
        )
    return found


class Trials:
    """The contests played so far under each policy. All policies meet the same crowds."""

    def __init__(self, scenario: Scenario, space: Space, runner: Runner) -> None:
        self.scenario, self.space, self.runner = scenario, space, runner
        self.scores: dict[Policy, Scores] = {}

    def order(self, policy: Policy, replicates: range) -> Order:
        settings = self.space.settings(policy) | {"labels.methods": self.space.methods}
        return order_of(self.scenario, settings, self.space.thresholds(policy), replicates)

    def first(self, policies: Iterable[Policy], contests: int) -> dict[Policy, Scores]:
        """Each policy's first contests, playing those that are missing."""
        have = {policy: len(self.scores.get(policy, ())) for policy in policies}
        short = [policy for policy, played in have.items() if played < contests]
        orders = [self.order(policy, range(have[policy], contests)) for policy in short]
        for policy, more in zip(short, scores_of(self.runner, orders), strict=True):
            self.scores[policy] = joined([self.scores[policy], more]) if have[policy] else more
        return {policy: self.scores[policy][:contests] for policy in have}


def reseeded(scenario: Scenario, *purpose: str | int) -> Scenario:
    """The scenario with a seed that no other stage of the plan uses."""
    return scenario.model_copy(update={"seed": Draws(scenario.seed).key("plan", *purpose) >> 24})
