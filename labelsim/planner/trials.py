"""Playing contests under a policy, and counting the errors of every method and threshold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from labelsim.analysis.metrics import decide, lowered
from labelsim.engine.loading import arm_scenario
from labelsim.engine.orders import Order
from labelsim.engine.runner import Runner
from labelsim.engine.scoring import ScoredContest
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario

BUSIEST = 5
_LAST_TRIAL = 0.05
"""The hours by which a trial that began in time may end late."""

Contests = dict[str, np.ndarray]
"""By metric: contests x rules, where a rule is a method and a cut. A metric that no rule
changes has one column."""

Cut = tuple[float | None, float | None]
"""A threshold and a flagged share. None leaves the scenario's."""


def limits_of(scenario: Scenario) -> dict[str, float]:
    """The most that each limited metric may be."""
    wanted, deadline = scenario.plan, scenario.contest.deadline
    capped = any(group.max_answers and not group.replaced for group in scenario.crowd.values())
    limits = {
        "miss_rate": wanted.max_miss_rate,
        "false_alarm_rate": wanted.max_false_alarm_rate,
        "spend": wanted.budget,
        "hours": None if deadline is None else deadline + _LAST_TRIAL,
        "unfinished": 0 if capped or deadline is not None else None,
    }
    return {metric: limit for metric, limit in limits.items() if limit is not None}


def order_of(
    scenario: Scenario,
    settings: Mapping[str, Any],
    replicates: range,
    cuts: Sequence[Cut] = ((None, None),),
) -> Order:
    """Replicates of a scenario with some keys set."""
    arm = arm_scenario(scenario, settings)
    thresholds = [threshold or arm.threshold for threshold, _ in cuts]
    shares = [arm.labels.flagged_share if share is None else share for _, share in cuts]
    return Order(arm, replicates, measure_policy, (thresholds, shares))


def measure_policy(
    scenario: Scenario, replicate: int, thresholds: list[float], shares: list[float]
) -> dict[str, Any]:
    contest = ScoredContest(scenario, replicate)
    labelling, outcome = contest.labelling, contest.outcome
    positive = labelling.truth == 1
    misses, false_alarms = [], []
    for method in contest.methods:
        probability = contest.probabilities(method)[0]
        column = lowered(np.array(thresholds), np.array(shares), probability)[:, None]
        misses += (~decide(probability[positive], column)).sum(axis=1).tolist()
        false_alarms += decide(probability[~positive], column).sum(axis=1).tolist()
    workloads = np.sort([person.trials for person in outcome.people])
    totals = {
        "positives": positive.sum(),
        "negatives": (~positive).sum(),
        "gold_positives": contest.gold_obtained.sum(),
        "judgments_per_task": labelling.judgments_per_task(labelling.crowds),
        "unanswered": len(positive) - len(labelling.answered),
        "reviews": contest.reviews,
        "spend": contest.spend,
        "wages": contest.wages,
        "prizes": outcome.board.paid,
        "score_fees": contest.score_fees,
        "review_fees": contest.review_fees,
        "hours": outcome.hours,
        "unfinished": not outcome.finished,
        "people": np.count_nonzero(workloads),
        "most_answers": workloads[-1],
        "busiest_share": workloads[-BUSIEST:].sum() / max(workloads.sum(), 1),
    }
    counts = {"misses": misses, "false_alarms": false_alarms}
    return counts | {name: [float(total)] for name, total in totals.items()}


def play(runner: Runner, orders: list[Order]) -> list[Contests]:
    """Of orders that `order_of` made."""
    found = []
    for order, played in zip(orders, runner.play(orders), strict=True):
        rows, costs = list(played), order.scenario.costs
        own = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
        with np.errstate(invalid="ignore"):
            own["miss_rate"] = own["misses"] / own["positives"]
            own["false_alarm_rate"] = own["false_alarms"] / own["negatives"]
        own["error_cost"] = costs.of_errors(own["misses"], own["false_alarms"])
        own["cost"] = costs.total(own["spend"], own["hours"], own["error_cost"])
        broken = np.zeros(own["cost"].shape, bool)
        for metric, limit in limits_of(order.scenario).items():
            broken |= own[metric] > limit + 1e-9
        found.append(own | {"limits_held": 1.0 - broken})
    return found


def under_rule(contests: Contests, rule: int = 0) -> pd.DataFrame:
    """One row per contest."""
    return pd.DataFrame(
        {name: values[:, min(rule, values.shape[1] - 1)] for name, values in contests.items()}
    )


def best_rule(contests: Contests, assurance: float) -> int:
    """The cheapest that keeps the limits, or else of those that keep them most often."""
    held = contests["limits_held"].mean(axis=0).clip(max=assurance)
    return int(np.where(held == held.max(), contests["cost"].mean(axis=0), np.inf).argmin())


def reseeded(scenario: Scenario, *purpose: str | int) -> Scenario:
    """The scenario with a seed that no other stage of the plan uses."""
    return scenario.model_copy(update={"seed": Draws(scenario.seed).key("plan", *purpose) >> 24})
