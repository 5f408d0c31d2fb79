"""What each level of spend can buy."""

import numpy as np

from labelsim.study.planner.landscape import Outlook
from labelsim.study.planner.rules import Rule, judge
from labelsim.study.planner.search import Search
from labelsim.study.planner.space import Policy, distinct

POINTS = 7


def frontier_policies(search: Search) -> dict[Policy, Rule]:
    """Policies foreseen to make the cheapest errors for their spend, each with its best rule."""
    policies = [search.space.policies[row] for row in _efficient(search.outlook)]
    scores = search.trials.first(policies, search.heat // 2)
    return {
        policy: judge(own, search.scenario, search.share).rule for policy, own in scores.items()
    }


def undominated(spend: np.ndarray, error_cost: np.ndarray) -> np.ndarray:
    """Marks each point that no other matches on both counts while beating it on one."""
    no_worse = (spend[:, None] <= spend) & (error_cost[:, None] <= error_cost)
    return ~(no_worse & ~no_worse.T).any(axis=0)


def _efficient(outlook: Outlook) -> list[int]:
    spend, errors = outlook.spend, outlook.error_cost
    # Where answers are free, every level of spend is the same one.
    levels = np.geomspace(spend.min() + 1e-9, spend[errors.argmin()] + 1e-9, POINTS) * (1 + 1e-9)
    return distinct([int(np.where(spend <= level, errors, np.inf).argmin()) for level in levels])
